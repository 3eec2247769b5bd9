"""Searches whose held-out losses are known beforehand."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from cvkit import CVTuner, KFoldSplit


class Column(RegressorMixin, BaseEstimator):
    """Predicts one column of X, whatever it was trained on. It fails on a negative value."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.is_fitted_ = True
        return self

    def predict(self, X):
        if X[:, self.column].min() < 0:
            raise ValueError("a negative value")
        return X[:, self.column]


def tune_matrix(losses, *, params=None, **options):
    """A fitted tuner whose rows × candidates losses are these."""
    losses = np.asarray(losses, dtype=float)
    options = {"cv": KFoldSplit(10), "refit": False} | options
    if "scoring" not in options:
        options.setdefault("loss", "mae")
    tuner = CVTuner(Column(), {"column": range(losses.shape[1])}, **options)
    return tuner.fit(losses, np.zeros(len(losses)), **(params or {}))


def random_losses(n_rows=60, n_candidates=8, seed=0):
    return np.random.default_rng(seed).exponential(size=(n_rows, n_candidates))


def regression(n_rows=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, X[:, 0] + rng.normal(size=n_rows)


def classification(n_rows=60, seed=0):
    X, y = regression(n_rows, seed)
    return X, (y > 0).astype(int)


def width(tuner):
    return np.ptp(tuner.loss_interval_)
