"""Sources of data. Each takes a generator and gives a small sample, and many further rows."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from sklearn import datasets

N_FRESH = 4000


@dataclass
class Rows:
    X: np.ndarray
    y: np.ndarray
    params: dict = field(default_factory=dict)


def cut(n_rows, X, y, **params):
    """The first rows, and the others."""
    parts = slice(n_rows), slice(n_rows, None)
    return tuple(Rows(X[p], y[p], {k: v[p] for k, v in params.items()}) for p in parts)


def wave(X):
    return 1.2 * np.sin(1.5 * X[:, 0]) + 0.8 * X[:, 1]


def coin(rng, log_odds):
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def classes(rng, n_rows=100, n_features=5, strength=1.5, shift=0.0):
    X = rng.normal(size=(n_rows + N_FRESH, n_features))
    return cut(n_rows, X, coin(rng, strength * wave(X) + shift))


def clusters(rng):
    """Eight classes of unequal size around random centres."""
    y = rng.choice(8, size=300 + N_FRESH, p=np.arange(4, 12) / 60)
    return cut(300, 0.7 * rng.normal(size=(8, 12))[y] + rng.normal(size=(len(y), 12)), y)


def noise(rng, n_features=5):
    """Fair coins: every classifier's error is one half, so no further rows are needed."""
    return Rows(rng.normal(size=(100, n_features)), rng.integers(2, size=100)), None


def curve(rng, n_rows=50):
    X = rng.normal(size=(n_rows + N_FRESH, 5))
    return cut(n_rows, X, wave(X) + rng.normal(size=len(X)))


def parabola(rng):
    """One normal feature, on whose extreme values high polynomials make enormous errors."""
    X = rng.normal(size=(100 + N_FRESH, 1))
    return cut(100, X, X[:, 0] + 0.3 * X[:, 0] ** 2 + rng.normal(size=len(X)))


def plane(rng):
    X = rng.normal(size=(100 + N_FRESH, 20))
    return cut(100, X, X.sum(axis=1) / np.sqrt(20) + rng.normal(size=len(X)))


def grouped(rng, binary=False, uneven=False):
    """30 groups of about 10 rows, alike in features and outcome. Further rows are new groups."""
    sizes = np.ceil(rng.lognormal(1.7, 1, 30)).astype(int) if uneven else np.full(30, 10)
    n_rows = sizes.sum()
    groups = np.concatenate([np.repeat(np.arange(30), sizes), 30 + np.arange(N_FRESH)])
    shared = rng.normal(size=(groups[-1] + 1, 6))[groups]
    X = np.sqrt(0.5) * (shared[:, :5] + rng.normal(size=(len(groups), 5)))
    mean = wave(X) + shared[:, 5]
    sample, fresh = cut(
        n_rows, X, coin(rng, 1.5 * mean) if binary else mean + rng.normal(size=len(mean))
    )
    return Rows(sample.X, sample.y, {"groups": groups[:n_rows]}), fresh


def patients(rng, n_groups, binary=True):
    """50 near-copies of each patient, who has one label or level. Further rows are new patients."""
    groups = np.concatenate([np.repeat(np.arange(n_groups), 50), n_groups + np.arange(N_FRESH)])
    traits = rng.normal(size=(groups[-1] + 1, 3))
    if binary:
        y = np.arange(len(traits)) % 2
        traits[:, 0] += 2.8 * y
    else:
        y = traits[:, 0] + 0.4 * rng.normal(size=len(traits))
    X = traits[groups] + 0.05 * rng.normal(size=(len(groups), 3))
    y = y[groups] if binary else y[groups] + 0.05 * rng.normal(size=len(groups))
    sample, fresh = cut(50 * n_groups, X, y)
    return Rows(sample.X, sample.y, {"groups": groups[: len(sample.y)]}), fresh


def weighted(rng, binary=False):
    """Log-normal weights that grow with a feature."""
    X = rng.normal(size=(100 + N_FRESH, 10))
    y = coin(rng, 1.5 * wave(X)) if binary else wave(X) + rng.normal(size=len(X))
    return cut(100, X, y, sample_weight=np.exp(0.5 * (X[:, 0] + rng.normal(size=len(X)))))


def series(rng):
    """Features and errors with autocorrelation 0.8."""
    paths = lfilter([0.6], [1, -0.8], rng.normal(size=(50 + 300 + 5 * N_FRESH, 6)), axis=0)[50:]
    return cut(300, paths[:, :5], 0.5 * paths[:, :5].sum(axis=1) + paths[:, 5])


@cache
def load(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def real(rng, name, n_rows):
    """Rows of a data set that scikit-learn bundles. The others stand for the population."""
    X, y = load(name)
    order = rng.permutation(len(y))
    return cut(n_rows, X[order], y[order])
