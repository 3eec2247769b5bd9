"""Trees that are reused are those of separate fits, and cut trees are distributed as they are."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ks_2samp, randint
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.model_selection import GridSearchCV, ParameterSampler, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from cvkit import CVTuner
from cvkit.shortcuts import self_check
from cvkit.utils.private import TreeBuilder
from tests.support import assert_identical, assert_matches_grid_search, assert_same_scores, prose

X, Y = (part[:150] for part in load_diabetes(return_X_y=True))
CANCER = [part[:200] for part in load_breast_cancer(return_X_y=True)]
LIMITS = {"max_depth": [1, 3, None], "min_samples_split": [2, 12, 40]}


def some(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.fixed_dictionaries(
        {"max_depth": some(2, 3, 4, 5, None), "min_samples_split": some(2, 3, 5, 8, 0.1)},
        optional={
            "min_samples_leaf": some(1, 3),
            "max_leaf_nodes": some(None, 2, 5, 40),
            "ccp_alpha": some(0.0, 0.01),
        },
    ),
    st.integers(0, 999),
)
def test_any_limits_give_the_seeded_forest(grid, seed):
    # Few distinct values, so that many attempts at a split fail, and still draw random numbers.
    random = np.random.default_rng(seed)
    data = random.integers(3, size=(60, 4)), random.integers(2, size=60)
    model, grid = RandomForestClassifier(random_state=seed), grid | {"n_estimators": [2, 4]}
    assert_matches_grid_search(model, grid, *data, cv=2, scoring="neg_brier_score", tolerance=1e-14)


def test_a_random_search():
    space = {"n_estimators": randint(1, 9), "max_depth": randint(2, 18), "max_features": [2, 3]}
    grid = [{k: [v] for k, v in one.items()} for one in ParameterSampler(space, 15, random_state=0)]
    tuner = assert_matches_grid_search(ExtraTreesRegressor(random_state=0), grid, X, Y, cv=2)
    assert tuner.n_fits_ < 30


@pytest.mark.parametrize(
    "grid",
    [
        {"ccp_alpha": np.linspace(0, 300, 8)},
        {"max_leaf_nodes": range(2, 30, 3)},
        {"max_depth": [40, 50, None]},
        {"max_features": ["sqrt", "log2", 3]},
    ],
)
def test_one_tree_a_split(grid):
    tuner = assert_matches_grid_search(DecisionTreeRegressor(random_state=0), grid, X, Y, cv=3)
    assert tuner.n_fits_ == 3
    (name,) = grid
    assert (f"values of {name} gave the very same fit" in prose(tuner)) == (
        name in ("max_depth", "max_features")
    )


def test_the_forests_own_threads_change_nothing():
    one, two = (
        CVTuner(ExtraTreesRegressor(5, n_jobs=n, random_state=0), LIMITS, cv=2).fit(X, Y)
        for n in (1, 2)
    )
    assert_identical(one, two)


def test_cut_trees_are_the_real_ones_where_nothing_is_random():
    # With one feature there is no order of features to draw.
    grid, column = LIMITS | {"min_samples_leaf": [1, 4]}, X[:, [2]]
    tuner = assert_matches_grid_search(DecisionTreeRegressor(), grid, column, Y, cv=3)
    assert tuner.n_fits_ == 2 * 3
    assert "one deep tree was cut for every max_depth" in prose(tuner)


def test_a_seed_is_kept_unless_redrawing_is_asked_for():
    model, grid = RandomForestClassifier(random_state=0), LIMITS | {"n_estimators": [2, 5]}
    seeded = assert_matches_grid_search(model, grid, *CANCER, cv=3)
    assert 'shortcuts="redraw"' in prose(seeded)
    first, second = (CVTuner(model, grid, cv=3, shortcuts="redraw").fit(*CANCER) for _ in "ab")
    assert_identical(first, second)
    assert first.n_fits_ == 3 < seeded.n_fits_
    assert "redraw" not in prose(first)


def test_cut_forests_score_as_separate_ones_do():
    split, scores = list(ShuffleSplit(1, test_size=0.5, random_state=0).split(X)), []
    options = {"cv": split, "refit": False, "scoring": "neg_mean_absolute_error"}
    grid = {"max_depth": [1, 2, None], "min_samples_split": [2, 40]}
    for seed in range(100):
        ours = CVTuner(
            ExtraTreesRegressor(2, random_state=seed), grid, shortcuts="redraw", **options
        )
        theirs = GridSearchCV(ExtraTreesRegressor(2, random_state=1000 + seed), grid, **options)
        scores.append([one.fit(X, Y).cv_results_["mean_test_score"] for one in (ours, theirs)])
    cut, separate = np.moveaxis(scores, 1, 0)
    assert ks_2samp(cut, separate).pvalue.min() > 0.005
    assert ks_2samp(cut[:, 0], separate[:, 2]).pvalue < 0.005  # the test can tell depths apart


def test_an_invalid_limit_fails_alone():
    grid = {"min_samples_split": [1, 2], "max_depth": [0, 2, 3]}
    with pytest.warns(match="fits failed"):
        tuner = CVTuner(DecisionTreeClassifier(random_state=0), grid, cv=2).fit(*CANCER)
    assert_allclose(np.isfinite(tuner.cv_results_["mean_test_score"]), [0, 0, 0, 1, 0, 1])


def test_a_builder_that_has_changed_is_not_used(monkeypatch, crashes):
    model, grid = DecisionTreeRegressor(random_state=0), {"ccp_alpha": [0, 90]}
    expected = CVTuner(model, grid, cv=2).fit(X, Y)
    monkeypatch.setattr(TreeBuilder, "prune", lambda self, tree, alpha: tree)
    monkeypatch.setattr(self_check, "agrees", self_check.agrees.__wrapped__)
    tuner = CVTuner(model, grid, cv=2).fit(X, Y)
    assert_same_scores(tuner, expected)
    assert "fits it in an unknown way" in prose(tuner)
    assert crashes
    crashes.clear()
