"""What a shortcut does not know it declines, and a crash inside it shows."""

import functools
import inspect

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Lasso, Ridge, enet_path
from sklearn.metrics import make_scorer
from sklearn.model_selection import LeaveOneOut
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from cvkit import CVTuner
from cvkit.planning.composites import COMPOSITES
from cvkit.shortcuts import self_check
from cvkit.shortcuts.linear import lasso
from cvkit.shortcuts.linear.ridge import Linear
from cvkit.shortcuts.parameters import Parameters, defaults_of
from cvkit.shortcuts.registry import SERVED
from cvkit.shortcuts.stateless import ROW_BY_ROW, SCALERS
from tests.shortcuts.settings import find
from tests.support import assert_matches_grid_search, prose

X, Y = load_diabetes(return_X_y=True)
CANCER = load_breast_cancer(return_X_y=True)
JUDGED = {name: shortcut.types[name] for name, shortcut in SERVED.items()}
JUDGED |= ROW_BY_ROW | SCALERS | COMPOSITES


def unjudged(kind, judged):
    required = [p for p in inspect.signature(kind).parameters.values() if p.default is p.empty]
    made = kind(*([] for p in required if p.kind is not p.VAR_KEYWORD))
    return made.get_params(deep=False).keys() - judged.understood - judged.declined


@pytest.mark.parametrize("name", JUDGED)
def test_every_installed_parameter_has_been_judged(name):
    assert not unjudged(find(name), JUDGED[name])


def test_the_check_sees_a_parameter_that_has_not():
    assert unjudged(StandardScaler, Parameters(fixed="copy", declined="with_std")) == {"with_mean"}


@pytest.fixture
def add_parameter(monkeypatch):
    """Give a class one more parameter, as a later release might."""

    def add(kind):
        old = kind.__init__

        def init(self, *args, novelty=False, **kwargs):
            old(self, *args, **kwargs)
            self.novelty = novelty

        extra = inspect.Parameter("novelty", inspect.Parameter.KEYWORD_ONLY, default=False)
        init.__signature__ = inspect.Signature([*inspect.signature(old).parameters.values(), extra])
        monkeypatch.setattr(kind, "__init__", init)
        defaults_of.cache_clear()

    yield add
    defaults_of.cache_clear()


@pytest.mark.parametrize(("novelty", "shared"), [(False, True), (True, False)])
@pytest.mark.parametrize("kind", [Ridge, Pipeline, PolynomialFeatures])
def test_a_new_parameter_is_served_only_at_its_default(add_parameter, kind, novelty, shared):
    add_parameter(kind)
    model = make_pipeline(PolynomialFeatures(1), Ridge())
    next(part for part in (model, *model) if type(part) is kind).novelty = novelty
    tuner = CVTuner(model, {"ridge__alpha": [1, 2]}, cv=LeaveOneOut()).fit(X[:20], Y[:20])
    assert (tuner.n_fits_ == 1) == shared
    assert ("novelty" in prose(tuner)) == (not shared and kind is not PolynomialFeatures)


def test_a_lasso_solver_that_reads_the_rows_is_noticed(monkeypatch, crashes):
    def solve(X, y, *, precompute, Xy, **settings):
        return enet_path(X, y, precompute=precompute, Xy=X.T @ y, **settings)

    monkeypatch.setattr(lasso, "enet_path", solve)
    monkeypatch.setattr(self_check, "agrees", self_check.agrees.__wrapped__)
    tuner = assert_matches_grid_search(Lasso(), {"alpha": [0.1, 1]}, X, Y, cv=2)
    assert "unknown way" in prose(tuner)
    crashes.clear()


def test_a_keyword_outside_the_signature_is_declined():
    model = LGBMRegressor(linear_tree=True, verbose=-1)
    tuner = assert_matches_grid_search(model, {"n_estimators": [2, 4]}, X, Y, cv=3)
    assert tuner.n_fits_ == 6
    assert "linear_tree" in prose(tuner)


def test_a_pipeline_with_its_defaults_is_opened():
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    assert (
        CVTuner(model, {"kneighborsclassifier__n_neighbors": range(1, 51)}).fit(*CANCER).n_fits_
        == 10
    )


def test_validation_rows_are_transformed_as_the_pipeline_would():
    final = HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=2)
    model, grid = Pipeline([("s", StandardScaler()), ("m", final)]), {"m__max_iter": [5, 30]}
    params = {"m__X_val": X[400:], "m__y_val": Y[400:]}
    tuner = assert_matches_grid_search(model, grid, X[:400], Y[:400], cv=3, params=params)
    assert tuner.n_fits_ == (6 if model.transform_input else 3)


@pytest.mark.skipif(
    "categorical_features" not in RandomForestRegressor().get_params(), reason="new in 1.10"
)
def test_a_forest_that_encodes_categories():
    codes = np.random.default_rng(0).choice([3, 10, 11, 25, 40], 200)
    frame = pd.DataFrame({"c": pd.Categorical(codes), "x": X[:200, 0]})
    model = RandomForestRegressor(categorical_features="from_dtype", random_state=0)
    tuner = assert_matches_grid_search(model, {"n_estimators": [3, 9]}, frame, codes % 7, cv=3)
    assert tuner.best_score_ > 0.9


def test_lightgbm_rounds_that_found_no_split_are_not_stages():
    model = LGBMClassifier(
        subsample=0.5, subsample_freq=1, min_child_weight=5, random_state=0, verbose=-1, n_jobs=1
    )
    grid = {"n_estimators": [25, 50, 100, 400]}
    tuner = assert_matches_grid_search(model, grid, *CANCER, cv=3, scoring="neg_log_loss")
    assert (tuner.best_params_, tuner.n_fits_) == ({"n_estimators": 400}, 3)


def test_a_class_that_takes_a_served_name_is_not_served():
    @functools.wraps(Ridge, updated=())
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 9

    assert assert_matches_grid_search(Shifted(), {"alpha": [1, 2]}, X, Y, cv=3).n_fits_ == 6


BOTH = make_scorer(
    lambda y, scores: np.mean(np.maximum(scores, -9)),
    response_method=("predict_log_proba", "predict_proba"),
)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (RandomForestClassifier(random_state=0), {"n_estimators": [2, 5]}),
        (GradientBoostingClassifier(random_state=0), {"n_estimators": [2, 5]}),
        (KNeighborsClassifier(), {"n_neighbors": [2, 5]}),
        (MultinomialNB(), {"alpha": [2, 5]}),
    ],
)
def test_the_first_response_method_that_the_estimator_has(model, grid):
    assert assert_matches_grid_search(model, grid, *CANCER, cv=3, scoring=BOTH).n_fits_ == 3


def test_a_response_that_a_shortcut_lacks_is_declined(monkeypatch):
    def predict_log_proba(self, X):
        return np.log(self.predict_proba(X) + 0.1)

    monkeypatch.setattr(KNeighborsClassifier, "predict_log_proba", predict_log_proba, raising=False)
    model, grid = KNeighborsClassifier(), {"n_neighbors": [2, 5]}
    assert assert_matches_grid_search(model, grid, *CANCER, cv=3, scoring=BOTH).n_fits_ == 6


def test_rescore_does_not_pass_over_a_response_that_was_not_kept():
    tuner = CVTuner(MultinomialNB(), {}, keep_predictions=True).fit(*CANCER)
    with pytest.raises(ValueError, match="predict_log_proba, which is not kept"):
        tuner.rescore(scoring=BOTH)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("method", "cv"), [("fit", 3), ("prepare", 3), ("leave_one_out", LeaveOneOut())]
)
def test_a_crash_falls_back_and_shows(monkeypatch, crashes, method, cv, n_jobs):
    monkeypatch.setattr(Linear, method, lambda *_: {}["planted"])
    options = {"cv": cv, "scoring": "neg_mean_squared_error", "own": {"n_jobs": n_jobs}}
    with parallel_config("threading"):
        tuner = assert_matches_grid_search(Ridge(), {"alpha": [1, 2]}, X[:40], Y[:40], **options)
    assert "raised KeyError: 'planted'" in prose(tuner)
    assert crashes
    crashes.clear()


def test_an_error_that_separate_fits_share_is_no_crash(crashes):
    with pytest.warns(match="3 fits failed"):
        CVTuner(Ridge(), [{"tol": [-1]}, {"alpha": [1]}], cv=3).fit(X, Y)
    assert not crashes
