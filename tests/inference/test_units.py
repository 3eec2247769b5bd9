"""What is resampled, and that the resampled sums are those of the search."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterGrid, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from cvkit import (
    BootstrapSplit,
    CVTuner,
    HoldoutSplit,
    KFoldSplit,
    LeaveOneOutSplit,
    RollingOriginSplit,
    selection_optimism,
)
from cvkit.inference.selection import SelectionRule
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import make_problem
from cvkit.search.statistics import find_partition, statistics_of
from cvkit.splitters.units import make_units
from tests.inference.support import classification, random_losses, regression, tune_matrix, width

RIDGE = Ridge(), {"alpha": [100, 1, 10]}, regression(83)
BAYES = GaussianNB(), {"var_smoothing": [5, 1e-9, 1]}, classification(83)
GROUPS, WEIGHT = np.arange(83) % 17, np.random.default_rng(0).uniform(0.2, 3, 83)
SCHEMES = {
    "folds": (KFoldSplit(5), {}),
    "weights": (KFoldSplit(5), {"sample_weight": WEIGHT}),
    "groups": (KFoldSplit(5), {"groups": GROUPS, "sample_weight": WEIGHT}),
    "repeats": (KFoldSplit(4, n_repeats=2), {}),
    "bootstrap": (BootstrapSplit(5), {}),
    "hold-out": (HoldoutSplit(), {}),
    "forward": (RollingOriginSplit(3), {}),
}


@pytest.mark.parametrize("aggregate", ["auto", "folds", "pooled"])
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("model", "scoring"),
    [
        (RIDGE, "neg_mean_squared_error"),
        (RIDGE, "neg_root_mean_squared_error"),
        (RIDGE, "r2"),
        (RIDGE, "explained_variance"),
        (BAYES, "f1"),
        (BAYES, "roc_auc"),
    ],
)
def test_every_unit_once_gives_back_the_losses_and_the_winner(model, scoring, scheme, aggregate):
    (estimator, grid, data), (cv, params) = model, SCHEMES[scheme]
    options = {"scoring": scoring, "aggregate": aggregate, "cv": cv}
    tuner = CVTuner(estimator, grid, refit=False, **options).fit(*data, **params)
    problem = make_problem(estimator, list(ParameterGrid(grid)), *data, params, **options)
    table = run_search(problem, SearchOptions()).deciding
    evidence = statistics_of(table, find_partition([table]))
    (losses,) = evidence.losses(np.ones((1, len(evidence.sums))))
    assert_allclose(losses, tuner.cv_losses_, 1e-10)
    assert SelectionRule().pick(losses) == tuner.best_index_


def opaque(model, X, y):
    return -model.predict(X).mean()


@pytest.mark.parametrize(
    ("n_rows", "options", "units"),
    [
        (100, {}, "100 rows"),
        (40, {"cv": LeaveOneOutSplit()}, "40 rows"),
        (100, {"cv": HoldoutSplit()}, "25 rows"),
        (100, {"cv": KFoldSplit(5, n_repeats=3)}, "100 rows"),
        (100, {"cv": BootstrapSplit(30)}, "100 rows"),
        (100, {"params": {"groups": np.arange(100) % 20}}, "20 groups"),
        (120, {"cv": RollingOriginSplit()}, "10 blocks of neighbouring rows"),
        (120, {"cv": TimeSeriesSplit()}, "10 blocks of neighbouring rows"),
        (120, {"cv": list(TimeSeriesSplit().split(range(120)))}, "10 blocks of neighbouring rows"),
        (5000, {}, "256 random blocks of rows"),
        (100, {"scoring": opaque}, "10 folds"),
        (100, {"scoring": opaque, "cv": KFoldSplit(5, n_repeats=3)}, "5 folds"),
        (100, {"scoring": opaque, "cv": KFoldSplit(3)}, "3 folds, which is rough"),
    ],
)
def test_the_unit_suits_the_situation(n_rows, options, units):
    summary = tune_matrix(random_losses(n_rows, 2), **options).summary()
    assert f"bootstrap of {units}" in " ".join(summary.split())


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "scoring", ["roc_auc", "f1", "average_precision", "matthews_corrcoef", "top_k_accuracy"]
)
def test_folds_are_not_the_unit_of_a_metric_that_can_be_linearised(scoring, scheme):
    cv, params = SCHEMES[scheme]
    tuner = CVTuner(*BAYES[:2], scoring=scoring, cv=cv).fit(*BAYES[2], **params)
    unit = "groups" if scheme == "groups" else "blocks" if scheme == "forward" else "rows"
    assert re.search(rf"bootstrap of \d+ {unit}", tuner.summary())
    assert tuner.score_interval_[0] < tuner.corrected_score_ <= tuner.score_interval_[1]


def test_a_median_is_drawn_by_fold():
    tuner = CVTuner(*RIDGE[:2], scoring="neg_median_absolute_error", cv=5).fit(*RIDGE[2])
    assert "bootstrap of 5 folds" in tuner.summary()


def test_one_unit_gives_nan_and_a_reason():
    tuner = tune_matrix(random_losses(), cv=HoldoutSplit(), scoring=opaque)
    assert np.isnan([tuner.optimism_, tuner.corrected_loss_, *tuner.loss_interval_]).all()
    assert "too few independent units" in " ".join(tuner.summary().split())


def test_blocks_of_time_are_contiguous_and_keep_each_time_whole():
    times = np.random.default_rng(0).permutation(np.repeat(np.arange(50), 3))
    units = make_units(np.ones(150), times=times)
    by_time = units.of_row[np.argsort(times)].reshape(50, 3)
    assert_array_equal(by_time, np.tile(np.arange(50)[:, None] // 4, 3))


def test_copies_of_a_row_in_one_group_add_nothing():
    losses = random_losses(30)
    copies = tune_matrix(np.repeat(losses, 4, axis=0), params={"groups": np.arange(120) // 4})
    assert_allclose(copies.loss_interval_, tune_matrix(losses).loss_interval_)


def test_random_blocks_estimate_what_rows_do():
    losses = random_losses(5000, 20)
    low, high = selection_optimism(losses).interval
    out_of_bag_error = np.sqrt((np.e - 1) / 5000)
    assert high - low == pytest.approx(2 * 1.97 * out_of_bag_error, rel=0.15)


@pytest.mark.parametrize("options", [{}, {"scoring": opaque}], ids=["rows", "folds"])
def test_repeats_narrow_neither_the_interval_nor_the_standard_error(options):
    def spreads(n_repeats, seed):
        cv = KFoldSplit(10, n_repeats=n_repeats)
        tuner = tune_matrix(random_losses(100, 2, seed), cv=cv, **options)
        return width(tuner), tuner.cv_standard_errors_.mean()

    once, repeated = (np.mean([spreads(n, seed) for seed in range(10)], axis=0) for n in (1, 6))
    assert_allclose(repeated, once, rtol=0.15)


def test_the_standard_error_of_k_fold_is_averaged_over_repeats():
    losses, cv = random_losses(), KFoldSplit(5, n_repeats=3)
    by_fold = np.reshape([losses[test].mean(axis=0) for _, test in cv.split(losses)], (3, 5, -1))
    expected = by_fold.std(axis=1, ddof=1).mean(axis=0) / np.sqrt(5)
    assert_allclose(tune_matrix(losses, cv=cv).cv_standard_errors_, expected)


def test_the_standard_error_of_one_test_set_is_that_of_its_rows():
    losses = random_losses()
    ((_, test),) = HoldoutSplit().split(losses)
    expected = losses[test].std(axis=0, ddof=1) / np.sqrt(len(test))
    assert_allclose(tune_matrix(losses, cv=HoldoutSplit()).cv_standard_errors_, expected)


@pytest.mark.parametrize("cv", [BootstrapSplit(100), HoldoutSplit(n_repeats=100)], ids=repr)
def test_overlapping_test_sets_have_the_standard_error_of_the_rows(cv):
    losses = random_losses(60, 2)
    expected = losses.std(axis=0, ddof=1) / np.sqrt(60)
    assert_allclose(tune_matrix(losses, cv=cv).cv_standard_errors_, expected, rtol=0.15)
