"""Candidates that are the same model, by rule or by a limit not reached, are fitted once."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from cvkit import CVTuner
from tests.support import assert_matches_grid_search, prose

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = load_iris(return_X_y=True)
NETWORK = MLPClassifier((4,), max_iter=9, random_state=0, batch_size=20)
BOOSTING = GradientBoostingClassifier(n_estimators=2, min_samples_leaf=3, random_state=0)
NETWORK_SETTINGS = {
    "learning_rate": ["constant", "invscaling"],
    "nesterovs_momentum": [True, False],
    **{
        name: [0.3, 0.6]
        for name in ("power_t", "momentum", "beta_1", "beta_2", "epsilon", "learning_rate_init")
    },
}


@pytest.mark.parametrize(
    ("model", "grid", "distinct"),
    [
        (SVC(), {"kernel": ["linear", "rbf"], "gamma": [0.1, 1]}, 3),
        (SVC(), {"kernel": ["linear", "rbf", "sigmoid", "poly"], "degree": [1, 2]}, 5),
        (SVC(), {"kernel": ["linear", "rbf", "sigmoid", "poly"], "coef0": [0, 2]}, 6),
        (BOOSTING, {"min_samples_split": [2, 6, 7]}, 2),
        (KNeighborsClassifier(), {"metric": ["cosine", "minkowski"], "p": [1, 2]}, 3),
        (KNeighborsClassifier(algorithm="brute"), {"leaf_size": [5, 9]}, 1),
        (make_pipeline(StandardScaler(), SVC(kernel="linear")), {"svc__gamma": [1, 2]}, 1),
    ],
)
def test_an_unused_parameter(model, grid, distinct):
    tuner = assert_matches_grid_search(model, grid, X, Y, cv=2)
    assert tuner.n_fits_ == 2 * distinct
    assert f"{list(grid)[-1].split('__')[-1]} made no difference" in prose(tuner)


@pytest.mark.parametrize("name", NETWORK_SETTINGS)
def test_each_solver_of_a_network(name):
    grid = {"solver": ["adam", "sgd", "lbfgs"], name: NETWORK_SETTINGS[name]}
    assert (
        assert_matches_grid_search(NETWORK, grid, X, Y, cv=2, scoring="neg_log_loss").n_fits_ < 12
    )


@pytest.mark.skipif("penalty" not in LogisticRegression().get_params(), reason="gone in 1.10")
@pytest.mark.filterwarnings("ignore")
def test_no_penalty():
    model = LogisticRegression(penalty=None, solver="newton-cg")
    assert assert_matches_grid_search(model, {"C": [1, 9]}, X, Y, cv=2).n_fits_ == 2


def test_a_setting_that_the_grid_leaves_out_is_not_taken_for_unused():
    model = GradientBoostingClassifier(n_estimators=2, min_samples_split=70, random_state=0)
    grid = [{}, {"min_samples_split": [2]}]
    assert assert_matches_grid_search(model, grid, X, Y, cv=2, scoring="neg_log_loss").n_fits_ == 4


def test_an_invalid_value_fails_although_it_is_unused():
    with pytest.warns(match="2 fits failed"):
        tuner = CVTuner(SVC(kernel="linear"), {"gamma": [1, -1, 2]}, cv=2).fit(X, Y)
    assert np.isnan(tuner.cv_results_["mean_test_score"]).tolist() == [False, True, False]


def test_shortcuts_false_merges_nothing():
    tuner = CVTuner(SVC(kernel="linear"), {"gamma": [1, 2]}, cv=2, shortcuts=False).fit(X, Y)
    assert tuner.n_fits_ == 4


@pytest.mark.parametrize(
    ("model", "distinct"),
    [
        (LinearSVC(random_state=0), 2),
        (LogisticRegression(solver="newton-cg"), 2),
        (LogisticRegression(solver="lbfgs"), 1),
        (MLPClassifier((3,), solver="lbfgs", tol=0.01, random_state=0), 2),
        (MLPClassifier((3,), tol=0.1, random_state=0), 1),
    ],
)
def test_a_limit_on_iterations_that_is_not_reached(model, distinct):
    scoring = "neg_log_loss" if hasattr(model, "predict_proba") else None
    grid = {"max_iter": [2, 5000, 9000]}
    tuner = assert_matches_grid_search(model, grid, X, Y, cv=2, scoring=scoring)
    assert tuner.n_fits_ == 2 * distinct
    assert "values of max_iter gave the very same fit" in prose(tuner)


@pytest.mark.parametrize(
    "model", [LogisticRegression(solver="lbfgs"), MLPClassifier((3,), tol=0.1)]
)
def test_a_run_that_is_cut_short_still_warns(model):
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        CVTuner(model, {"max_iter": [2, 9000]}, cv=2, refit=False).fit(X, Y)


def test_candidates_that_share_a_fit_predict_once(monkeypatch):
    calls, predict = [], LinearSVC.predict
    monkeypatch.setattr(LinearSVC, "predict", lambda *given: calls.append(1) or predict(*given))
    CVTuner(LinearSVC(), {"max_iter": [5000, 7000, 9000]}, cv=2, refit=False).fit(X, Y)
    assert len(calls) == 2
