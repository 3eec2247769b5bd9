"""Memory grows no faster than the job needs."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvkit import CVTuner, LeaveOneOutSplit
from cvkit.utils.private import LEAST_SQUARES_READS_TOL
from tests.shortcuts.test_sharing import peak_bytes
from tests.support import Unfittable, assert_matches_grid_search, prose

RNG = np.random.default_rng
X = RNG(0).normal(size=(500, 5))


def test_many_candidates_take_little_each():
    with config_context(working_memory=16):
        tuner = CVTuner(Ridge(), {"alpha": np.logspace(-2, 2, 4000)})
        assert peak_bytes(tuner, X, X[:, 0] + RNG(1).normal(size=500)) < 4000 * 8000


def test_what_cannot_fit_is_refused_before_any_fit():
    tuner = CVTuner(Unfittable(), {"setting": range(50_000)}, cv=LeaveOneOutSplit())
    with pytest.raises(MemoryError, match="50,000 candidates on 1,000,000 splits would take"):
        tuner.fit(np.zeros((10**6, 1)), RNG(0).normal(size=10**6))


def test_many_outputs_need_no_square_matrix():
    y = RNG(1).normal(size=(500, 4000))
    tuner = CVTuner(Ridge(), {"alpha": [1, 2, 3]}, refit=False)
    assert peak_bytes(tuner, X, y) < 4000**2 * 8
    assert tuner.loss_interval_[0] < tuner.best_loss_ < tuner.loss_interval_[1] < 1.05


def test_sums_for_many_classes_stay_within_the_budget():
    y = RNG(1).permutation(3000) % 300
    tuner = CVTuner(KNeighborsClassifier(), {"n_neighbors": range(1, 31)}, scoring="f1_macro")
    with config_context(working_memory=32):
        assert peak_bytes(tuner, RNG(2).normal(size=(3000, 2)), y) < 32 * 2**20


def test_a_steps_input_is_freed():
    data = RNG(0).normal(size=(5000, 20))
    model = make_pipeline(*(StandardScaler() for _ in range(40)), Ridge())
    tuner = CVTuner(model, {"ridge__alpha": [1, 2]}, cv=2, refit=False, optimism=None)
    assert peak_bytes(tuner, data, data[:, 0]) < 5 * data.nbytes


@pytest.mark.skipif(not LEAST_SQUARES_READS_TOL, reason="the rank is cut at rounding error")
def test_least_squares_serves_full_sets_of_one_hot_columns():
    columns = np.hstack([np.eye(20)[RNG(seed).integers(20, size=300)] for seed in range(3)])
    columns[0, 0] = 0.5  # a direction that one training set lacks
    tuner = assert_matches_grid_search(
        LinearRegression(), {}, columns, X[:300, 0], cv=5, tolerance=1e-7
    )
    assert "separately" not in prose(tuner)
