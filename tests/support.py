"""Comparisons and small estimators that several test files use."""

import warnings

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import GridSearchCV, KFold

from cvkit import CVTuner


def shuffled(k=5, seed=0):
    return KFold(k, shuffle=True, random_state=seed)


def assert_same_scores(actual, expected, tolerance=1e-9):
    """Every score column of two searches' `cv_results_` agrees."""
    assert list(actual.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        if key.startswith(("split", "mean_test", "mean_train")):
            assert_allclose(actual.cv_results_[key], column, tolerance, tolerance, err_msg=key)


def assert_identical(actual, expected):
    """Two tuners agree to the last bit."""
    assert_same_scores(actual, expected, 0)
    assert_array_equal(actual.loss_interval_, expected.loss_interval_)
    assert_array_equal(actual.dropped_, expected.dropped_)
    assert actual.best_index_ == expected.best_index_


def assert_matches_grid_search(
    estimator, grid, X, y, *, params=None, own=None, tolerance=1e-9, **options
):
    """CVTuner, with `own` options added, gives GridSearchCV's scores and an equally good winner."""
    expected = GridSearchCV(estimator, grid, **options).fit(X, y, **(params or {}))
    tuner = CVTuner(estimator, grid, **options, **(own or {})).fit(X, y, **(params or {}))
    assert_same_scores(tuner, expected, tolerance)
    if hasattr(expected, "best_score_"):
        assert_allclose(tuner.best_score_, expected.best_score_, tolerance, tolerance)
        name = expected.refit if expected.multimetric_ else "score"
        tied = np.isclose(
            expected.cv_results_[f"mean_test_{name}"], expected.best_score_, 1e-9, 1e-12
        )
        assert tied[tuner.best_index_]
    return tuner


def prose(tuner):
    """The summary on one line."""
    return " ".join(tuner.summary().split())


def warnings_of(function, *args, **kwargs):
    """The function's result, and every warning that it issued."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*args, **kwargs), caught


class Unfittable(RegressorMixin, BaseEstimator):
    """Proves that an error comes before any fit: fitting it fails the test."""

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y, sample_weight=None):
        raise SystemExit("a fit was attempted")

    def predict(self, X):
        return np.zeros(len(X))
