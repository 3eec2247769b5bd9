"""Folds that differ in size or in y, against the metric of all held-out rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.tree import DecisionTreeClassifier

from cvkit import CVTuner, KFoldSplit, LeaveOneOutSplit
from tests.support import assert_matches_grid_search, assert_same_scores


@pytest.mark.parametrize("weight", [0, 1e-30])
@pytest.mark.parametrize("start", [0, 3])
def test_huge_targets_without_weight_do_not_cancel_r2(start, weight):
    X, y = load_diabetes(return_X_y=True)
    weights = np.ones(len(y))
    y[start::7], weights[start::7] = 9999999999, weight
    grid, params = {"alpha": [100, 1, 0.01]}, {"sample_weight": weights}
    tuner = assert_matches_grid_search(Ridge(), grid, X, y, cv=5, params=params, tolerance=1e-7)
    pooled = CVTuner(Ridge(), grid, cv=KFoldSplit()).fit(X, y, **params)
    assert (tuner.best_index_, tuner.n_fits_) == (2, 5)
    assert 0.3 < pooled.score_interval_[0] < pooled.best_score_ < pooled.score_interval_[1] < 0.7


def sites():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), [413, 164, 22, 3])
    X = rng.normal(size=(602, 2))
    y = (X[:, 0] + rng.normal(size=602) > 0).astype(int)
    X[-3:, 0], y[-3:] = [4, -4, 4], [1, 0, 1]
    return X, y, groups


def own_brier(model, X, y):
    return -metrics.brier_score_loss(y, model.predict_proba(X)[:, 1])


@pytest.mark.parametrize("cv", [None, 4, KFoldSplit(4), LeaveOneOutSplit()], ids=repr)
@pytest.mark.parametrize(
    "scoring",
    [
        "neg_brier_score",
        own_brier,
        make_scorer(lambda y, p: -np.mean((y - p) ** 2), response_method="predict_proba"),
    ],
)
def test_rows_count_equally_under_own_splits_of_groups(scoring, cv):
    X, y, groups = sites()
    options = {"groups": groups, "cv": LeaveOneGroupOut(), "method": "predict_proba"}
    proba = cross_val_predict(LogisticRegression(), X, y, **options)[:, 1]
    tuner = CVTuner(LogisticRegression(), {}, scoring=scoring, cv=cv).fit(X, y, groups=groups)
    assert tuner.best_loss_ == pytest.approx(np.mean((y - proba) ** 2))
    assert tuner.cv_standard_errors_[0] < 0.02


def test_other_splits_of_groups_keep_the_mean_of_folds():
    X, y, groups = sites()
    options = {"cv": LeaveOneGroupOut(), "scoring": "neg_brier_score", "params": {"groups": groups}}
    assert_matches_grid_search(LogisticRegression(), {}, X, y, **options)


def levels(n_groups, seed=0):
    """y is nearly constant within each group."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), 20)
    level = rng.normal(size=(n_groups, 2))[groups]
    X = level[:, :1] + 0.05 * rng.normal(size=(len(groups), 1))
    return X, level @ [1, 0.35] + 0.02 * rng.normal(size=len(groups)), groups


@pytest.mark.parametrize("name", ["r2", "explained_variance", "d2_absolute_error_score"])
def test_scores_relative_to_y_are_pooled_over_groups(name):
    X, y, groups = levels(10)
    default, by_group = (
        CVTuner(Ridge(), {}, scoring=name, cv=cv).fit(X, y, groups=groups)
        for cv in (None, LeaveOneOutSplit())
    )
    predicted = cross_val_predict(Ridge(), X, y, groups=groups, cv=LeaveOneGroupOut())
    expected = metrics.get_scorer(name)._score_func(y, predicted)
    assert_allclose([default.best_score_, by_group.best_score_], expected)
    assert -2 < default.score_interval_[0] < expected < default.score_interval_[1] <= 1


@pytest.mark.parametrize("seed", range(4))
def test_r2_on_eight_groups_is_stable(seed):
    X, y, groups = levels(8, seed)
    few, many = (
        CVTuner(Ridge(), {"alpha": alphas}).fit(X, y, groups=groups)
        for alphas in ([0.1, 1, 10], [0.1, 1, 10, 1e3, 1e5])
    )
    for tuner in (few, many):
        assert tuner.best_score_ - 0.1 < tuner.corrected_score_ <= tuner.best_score_
        assert tuner.score_interval_[0] > -3
    assert few.corrected_score_ == pytest.approx(many.corrected_score_, abs=0.06)


def test_default_folds_in_row_order_pool_r2():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300).cumsum()
    X = (y + rng.normal(size=300))[:, None]
    with pytest.warns(UserWarning, match="order"):
        tuner = CVTuner(Ridge(), {}).fit(X, y)
    assert not isinstance(tuner.cv_, KFoldSplit)
    expected = metrics.r2_score(y, cross_val_predict(Ridge(), X, y, cv=tuner.cv_))
    assert tuner.best_score_ == pytest.approx(expected)


class Detector(BaseEstimator):
    def fit(self, X, y=None):
        return self

    def predict(self, X):
        return X[:, -1].astype(int)


LABELS = np.column_stack([np.arange(20) % 2, np.isin(np.arange(20), [0, 1, 5, 6])]).astype(int)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (DecisionTreeClassifier(), LABELS, "f1_macro"),
        (OneVsRestClassifier(DecisionTreeClassifier()), sparse.csr_array(LABELS), "f1_macro"),
        (Detector(), LABELS[:, 1], "recall"),
    ],
)
def test_a_fold_that_lacks_a_class_of_any_target(model, y, scoring):
    tuner = CVTuner(
        model,
        {},
        cv=[(np.r_[:i, i + 5 : 20], np.r_[i : i + 5]) for i in (0, 5, 10, 15)],
        scoring=scoring,
    )
    assert tuner.fit(LABELS, y).best_score_ == 1
    assert 0 < tuner.score_interval_[0] < 0.6
    assert CVTuner(model, {}, cv=4, scoring=scoring).fit(LABELS, y).best_score_ == 1


def test_equal_groups_need_no_weights():
    X, y, groups = levels(10)
    scoring = {"scoring": "neg_median_absolute_error"}
    auto, plain = (
        CVTuner(Ridge(), {}, aggregate=how, **scoring).fit(X, y, groups=groups)
        for how in ("auto", "folds")
    )
    assert_same_scores(auto, plain, 0)
