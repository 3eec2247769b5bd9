"""`assess` against scikit-learn, naive loops and theory."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, assess
from cvkit.inference.corrections import point632_plus
from tests.inference.support import regression
from tests.support import shuffled

X, Y = regression(62)
MSE, GRID = "neg_mean_squared_error", {"n_neighbors": [1, 4, 8, 15]}


def error(model, train, test=slice(None)):
    return np.mean((model.fit(X[train], Y[train]).predict(X[test]) - Y[test]) ** 2)


def test_against_cross_val_score():
    result = assess(Ridge(), X, Y, loss="mse", cv=shuffled())
    expected = -cross_val_score(Ridge(), X, Y, scoring=MSE, cv=shuffled())
    assert_allclose(result.fold_losses, expected)
    assert_allclose(result.loss, expected.mean())
    assert_allclose(result.standard_error, expected.std(ddof=1) / np.sqrt(5))
    assert_allclose(result.training_loss, error(Ridge(), slice(None)))
    assert result.corrected_loss is result.selected is None
    tuner = CVTuner(Ridge(), {"alpha": [1.0]}, loss="mse", cv=shuffled()).fit(X, Y)
    assert_allclose(result.interval, tuner.loss_interval_)


def test_weights_reach_the_fit_and_the_loss():
    weight = np.random.default_rng(0).uniform(size=len(Y))
    result = assess(Ridge(), X, Y, loss="mse", cv=shuffled(), params={"sample_weight": weight})
    for (train, test), loss in zip(shuffled().split(X), result.fold_losses, strict=True):
        predicted = Ridge().fit(X[train], Y[train], weight[train]).predict(X[test])
        assert_allclose(loss, np.average((predicted - Y[test]) ** 2, weights=weight[test]))


@pytest.mark.parametrize("search", [CVTuner, GridSearchCV])
@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=["alone", "last step"])
def test_a_search_is_assessed_by_nested_cross_validation(search, steps):
    def build(kind, **options):
        final = kind(KNeighborsRegressor(), GRID, scoring=MSE, cv=shuffled(3), **options)
        return make_pipeline(*steps, final) if steps else final

    expected = cross_validate(build(GridSearchCV), X, Y, cv=shuffled(4), return_estimator=True)
    given = build(search, refit=False)
    result = assess(given, X, Y, cv=shuffled(4))
    assert_allclose(result.fold_losses, -expected["test_score"])
    assert result.selected == [(m[-1] if steps else m).best_params_ for m in expected["estimator"]]
    assert (given[-1] if steps else given).refit is False


class Spy(RegressorMixin, BaseEstimator):
    """Its one feature is a label. It records whether it predicts for a label it was trained on."""

    leaks: ClassVar[list] = []

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return self

    def predict(self, X):
        if len(set(X[:, 0])) < 12:  # not the training loss, which is of all twelve
            self.leaks.append(bool(self.seen_ & set(X[:, 0])))
        return np.zeros(len(X))


@pytest.fixture
def leaks(monkeypatch):
    monkeypatch.setattr(Spy, "leaks", [])
    return Spy.leaks


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    ("search", "cv"), [(CVTuner, None), (CVTuner, 3), (GridSearchCV, GroupKFold(3))]
)
def test_groups_given_once_are_kept_whole_in_both_loops(search, cv, in_pipeline, routing, leaks):
    groups = np.arange(len(Y)) % 12
    model = search(Spy(), {"setting": [0, 1]}, scoring=MSE, cv=cv)
    model = make_pipeline(FunctionTransformer(), model) if in_pipeline else model
    with config_context(enable_metadata_routing=routing):
        assess(model, groups[:, None], Y, groups=groups, cv=3)
    assert len(leaks) >= 3 + 4 * 2 * 3
    assert not any(leaks)


def test_without_groups_the_spy_sees_a_leak(leaks):
    assess(CVTuner(Spy(), {"setting": [0, 1]}), np.arange(len(Y))[:, None] % 12, Y, cv=10)
    assert any(leaks)


def test_copies_in_a_bootstrap_resample_stay_on_one_side_of_the_inner_splits(leaks):
    tuner = CVTuner(Spy(), {"setting": [0]}, cv=KFoldSplit(3), loss="mse")
    assess(tuner, np.arange(12)[:, None], Y[:12], cv=BootstrapSplit(5))
    assert leaks
    assert not any(leaks)


@pytest.mark.parametrize(("loss", "power"), [("mse", 1), ("rmse", 2)])
@pytest.mark.parametrize("aggregate", ["auto", "pooled"])
def test_burman_against_a_naive_loop(aggregate, loss, power):
    splits, model = list(shuffled().split(X)), LinearRegression()
    sizes = [len(test) for _, test in splits] if aggregate == "pooled" else None
    gaps = [error(model, train, test) - error(model, train) for train, test in splits]
    result = assess(model, X, Y, loss=loss, cv=splits, aggregate=aggregate, correction="burman")
    expected = error(model, slice(None)) + np.average(gaps, weights=sizes)
    assert_allclose(result.corrected_loss**power, expected)


def test_the_632_estimates_against_their_formulas():
    model, cv = KNeighborsRegressor(3), BootstrapSplit(20)
    out_of_bag = np.mean([error(model, *split) for split in cv.split(X)])
    training = error(model, slice(None))
    no_information = np.mean((Y[:, None] - model.predict(X)) ** 2)
    overfit = (out_of_bag - training) / (no_information - training)
    assert 0 < overfit < 1
    for correction, share in (".632", 0.632), (".632+", 0.632 / (1 - 0.368 * overfit)):
        result = assess(model, X, Y, loss="mse", cv=cv, correction=correction)
        assert_allclose(result.corrected_loss, share * out_of_bag + (1 - share) * training)


def test_632_plus_at_its_limits():
    assert point632_plus(0.1, 0.2, 0.5) == pytest.approx(0.632 * 0.1 + 0.368 * 0.2)
    assert point632_plus(0.6, 0.0, 0.5) == pytest.approx(0.632 * 0.6 + 0.368 * 0.5)


@pytest.mark.parametrize(("correction", "expected"), [(".632", 0.316), (".632+", 0.5)])
def test_only_632_plus_sees_through_one_neighbour_on_noise(correction, expected):
    noise = np.random.default_rng(0).normal(size=(600, 3))
    result = assess(KNeighborsClassifier(1), noise, np.arange(600) % 2, correction=correction)
    assert (result.training_loss, len(result.fold_losses)) == (0, 200)
    assert result.corrected_loss == pytest.approx(expected, abs=0.04)
