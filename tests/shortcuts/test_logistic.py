"""Logistic regression against separate fits, where they do not converge and on large data."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.linear_model import LogisticRegression

from cvkit.shortcuts import logistic
from tests.support import assert_matches_grid_search, prose

pytestmark = pytest.mark.filterwarnings("ignore")
GRID, OPTIONS = {"C": [1e-3, 0.1, 10, 1e4]}, {"cv": 2, "scoring": "neg_log_loss"}


@pytest.mark.parametrize("large", [0, np.inf])
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_fits_that_do_not_converge(monkeypatch, load, large):
    monkeypatch.setattr(logistic, "LARGE", large)
    model, data = LogisticRegression(solver="lbfgs"), load(return_X_y=True)
    tuner = assert_matches_grid_search(model, GRID, *data, tolerance=1e-12, **OPTIONS)
    assert logistic.Logistic.shares in prose(tuner)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_data_steps_all_penalties_together(monkeypatch, n_classes, intercept):
    X, y = make_classification(
        6000, 90, n_informative=3, n_redundant=0, n_classes=n_classes, random_state=0
    )
    model = LogisticRegression(class_weight="balanced", fit_intercept=intercept, solver="lbfgs")
    params = {"sample_weight": np.random.default_rng(0).random(len(y))}
    rows, alone = [], logistic.Objective.at
    monkeypatch.setattr(
        logistic.Objective, "at", lambda self, *at: rows.append(len(self.y)) or alone(self, *at)
    )
    tuner = assert_matches_grid_search(model, GRID, X, y, params=params, **OPTIONS)
    assert logistic.Logistic.shares in prose(tuner)
    assert 3000 not in rows
