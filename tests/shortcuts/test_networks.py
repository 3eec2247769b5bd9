"""Networks against separate fits, over runs that are long enough to stall."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier, MLPRegressor

from cvkit.shortcuts import self_check
from cvkit.shortcuts.networks.mlp import Networks
from cvkit.utils.private import NetworkParts
from tests.support import assert_matches_grid_search, prose

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = make_classification(130, 7, n_informative=4, n_classes=3, random_state=0)
SETTINGS = {"learning_rate_init": 0.05, "tol": 0.02, "n_iter_no_change": 2, "random_state": 0}
GRID = {"learning_rate": ["constant", "adaptive", "invscaling"], "max_iter": [3, 14, 90]}
WEIGHTS = {"sample_weight": np.random.default_rng(0).random(len(Y))}


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize(
    ("rows", "y", "settings", "params"),
    [
        (X, Y, {}, {}),
        (X, Y, {"hidden_layer_sizes": (95, 90)}, {}),
        (X, Y % 2, {"activation": "logistic", "batch_size": 16}, WEIGHTS),
        (X, Y, {"early_stopping": True, "batch_size": 16}, WEIGHTS),
        (X, np.column_stack([Y == 0, Y > 0, Y < 2]), {"early_stopping": True}, {}),
        (np.asfortranarray(X), X[:, :2], {"activation": "tanh", "shuffle": False}, {}),
        (X, Y + 1.0, {"loss": "poisson", "learning_rate_init": 0.01}, {}),
        (sparse.csr_array(X.round()), Y, {"activation": "identity", "batch_size": 500}, {}),
        (X.astype(np.float32), Y, {}, {}),
        (X.astype(np.float32), X[:, 0], {"early_stopping": True}, {}),
    ],
)
def test_one_run_serves_constant_and_adaptive_rates(solver, rows, y, settings, params):
    kind, scoring = (MLPRegressor, "r2") if y.dtype == float else (MLPClassifier, "neg_log_loss")
    model = kind(solver=solver, **{"hidden_layer_sizes": (6, 5)} | SETTINGS | settings)
    options = {"cv": 2, "scoring": scoring, "params": params, "refit": False}
    tolerance = 1e-12 if rows.dtype == float else 1e-6
    tuner = assert_matches_grid_search(model, GRID, rows, y, tolerance=tolerance, **options)
    assert tuner.n_fits_ == 2 * (2 if solver == "sgd" else 1)
    assert Networks.shares in prose(tuner)


def test_a_stopping_rule_that_has_changed_is_noticed(monkeypatch, crashes):
    monkeypatch.setattr(NetworkParts, "slow_down", lambda self: False)
    monkeypatch.setattr(self_check, "agrees", self_check.agrees.__wrapped__)
    model = MLPClassifier((3,), solver="sgd", learning_rate="adaptive", **SETTINGS)
    assert "unknown way" in prose(assert_matches_grid_search(model, {"alpha": [1]}, X, Y, cv=2))
    crashes.clear()
