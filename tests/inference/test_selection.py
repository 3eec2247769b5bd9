"""Ties, ranks and the one-standard-error rule."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.feature_selection import SelectFpr, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from cvkit import CVTuner
from cvkit.inference.selection import SelectionRule, rank
from tests.inference.support import regression, tune_matrix
from tests.support import Unfittable


def test_rounding_is_a_tie_and_the_first_wins():
    assert SelectionRule().pick(np.array([0.1 + 0.2, 0.3])) == 0
    assert SelectionRule().pick(np.array([0.3 + 1e-9, 0.3])) == 1
    assert SelectionRule().pick(np.array([np.nan, -np.inf, 5.0])) == 2


def test_ties_share_a_rank_and_nan_comes_last():
    assert_array_equal(rank(np.array([0.3, np.nan, 0.1 + 0.2, 0.5, 0.1])), [2, 5, 2, 1, 4])


@pytest.mark.parametrize(("direction", "expected"), [("larger", 1), ("smaller", 0)])
def test_the_simplest_within_one_standard_error_of_the_best(direction, expected):
    losses = np.transpose([[1, 3, 1, 3], [2.5] * 4, [2.9] * 4])
    tuner = tune_matrix(losses, cv=KFold(4), selection="one_se", simpler={"column": direction})
    assert_allclose(tuner.cv_standard_errors_, [0.57735, 0, 0], atol=1e-5)
    assert tuner.best_index_ == expected
    assert tuner.best_loss_ == -tuner.best_score_ == losses[:, expected].mean()


def simplest(estimator, grid, **options):
    """The winner where every candidate ties."""
    options |= {"scoring": lambda *_: 0.0, "selection": "one_se", "cv": 2, "refit": False}
    return CVTuner(estimator, grid, **options).fit(*regression(20)).best_params_


@pytest.mark.parametrize(
    ("estimator", "name", "values", "expected"),
    [
        (KNeighborsRegressor(), "n_neighbors", [1, 5, 3], 5),
        (Ridge(), "alpha", [1, 100, 10], 100),
        (SVR(), "C", [1, 0.1, 10], 0.1),
        (SVR(), "gamma", [1, 0.1, 10], 0.1),
        (DecisionTreeRegressor(), "max_depth", [None, 2, 5], 2),
        (DecisionTreeRegressor(), "min_samples_leaf", [1, 4, 2], 4),
        (make_pipeline(PolynomialFeatures(), Ridge()), "polynomialfeatures__degree", [3, 1, 2], 1),
    ],
)
def test_known_directions(estimator, name, values, expected):
    assert simplest(estimator, {name: values}) == {name: expected}
    flipped = "smaller" if expected == max(v or 0 for v in values) else "larger"
    assert simplest(estimator, {name: values}, simpler={name: flipped}) != {name: expected}


def test_the_first_key_of_simpler_decides_first():
    grid = [{"C": [1], "gamma": [2]}, {"C": [2], "gamma": [1]}]
    assert simplest(SVR(), grid, simpler={"C": "smaller", "gamma": "smaller"})["C"] == 1
    assert simplest(SVR(), grid, simpler={"gamma": "smaller", "C": "smaller"})["C"] == 2


def test_among_the_equally_simple_the_lowest_loss_wins():
    rule = SelectionRule(complexity=np.array([1, 0, 0]), errors=np.ones(3))
    assert rule.pick(np.array([1.0, 1.9, 1.5])) == 2


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "message"),
    [
        (Unfittable(), {"setting": [1, 2]}, {}, "which values of 'setting' are simpler"),
        (GradientBoostingRegressor(), {"alpha": [0.1, 0.9]}, {}, "which values of 'alpha'"),
        (Unfittable(), {"setting": [1, 2]}, {"simpler": {"other": "larger"}}, "not in param_grid"),
        (Unfittable(), {"setting": [1, 2]}, {"simpler": {"setting": "up"}}, "'larger' or"),
        (Unfittable(), {"setting": [1, "a"]}, {"simpler": {"setting": "larger"}}, "not a number"),
        (Unfittable(), {"setting": [1, 2]}, {"refit": lambda results: 0}, "callable refit"),
        (Unfittable(), {"setting": [1, 2]}, {"race": True}, "race=True"),
    ],
)
def test_an_unknown_order_is_refused_before_any_fit(estimator, grid, options, message):
    with pytest.raises(ValueError, match=message):
        CVTuner(estimator, grid, selection="one_se", **options).fit(*regression())


@pytest.mark.parametrize(
    ("estimator", "name", "values", "expected"),
    [
        (LGBMRegressor(verbose=-1), "max_depth", [0, -1, 3, 6], 3),
        (XGBRegressor(n_estimators=1), "max_depth", [0, 9, None], None),
        (XGBRegressor(n_estimators=1), "reg_alpha", [None, 1], 1),
        (SVR(), "max_iter", [-1, 500], 500),
        (make_pipeline(SelectFpr(f_regression), Ridge()), "selectfpr__alpha", [1, 0.9], 0.9),
    ],
)
def test_values_that_lift_a_limit_or_stand_for_a_default(estimator, name, values, expected):
    assert simplest(estimator, {name: values}) == {name: expected}
