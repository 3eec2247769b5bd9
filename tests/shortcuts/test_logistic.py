"""Logistic regression against separate fits, where they do not converge and on large data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.linear_model import LogisticRegression

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Step, TrainingData
from cvkit.shortcuts.linear import logistic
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


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_large_fit_does_not_depend_on_how_workers_divide_its_group(n_classes):
    X, y = make_classification(3000, 90, n_informative=3, n_classes=n_classes, random_state=0)
    model, rows = LogisticRegression(solver="lbfgs"), np.arange(len(y))
    steps = [Step(model, model.get_params(), {"C": C}) for C in np.logspace(-4, 1, 9)]
    data = TrainingData(lambda: X, Target.of(y, classifier=True).at(rows), {}, peers=steps)

    def outputs(part):
        (models,) = logistic.Logistic().fit(steps[part], data)
        return models.on(X, rows)("decision_function", slice(0, 9))

    for part in np.s_[:1], np.s_[1:4], np.s_[::2]:
        assert_array_equal(outputs(part), outputs(np.s_[:])[:, part])
