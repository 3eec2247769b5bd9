"""The boosting libraries against GridSearchCV, which fits their own estimators one by one."""

import zlib

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from scipy import sparse
from sklearn.metrics import make_scorer
from xgboost import XGBClassifier, XGBRegressor

from cvkit import CVTuner
from tests.support import assert_identical, assert_matches_grid_search, prose

RNG = np.random.default_rng(0)
X = RNG.normal(size=(160, 4))
FRAME = pd.DataFrame(X).add_prefix("x")
FRAME = FRAME.assign(**{name: pd.Categorical(RNG.choice(list("pqrs"), 160)) for name in "ab"})
Y = X[:, 0] + 3 * (FRAME.a == FRAME.b).to_numpy() + RNG.normal(size=160)
TWO, THREE = np.digitize(Y, [0.5]), np.digitize(Y, [0, 1.5])
WEIGHTS = RNG.choice([0, 0.5, 1, 4], 160)
GAPS = np.where(RNG.random(X.shape) < 0.3, np.nan, X)
SETTINGS = {"n_estimators": [5, 2], "max_depth": [2, 4], "subsample": [0.6]}


def search(model, grid, X, y, **options):
    """Compare the outputs themselves, to the last bit."""
    labels = type(model).__name__.endswith("Classifier")
    methods = ["predict", "predict_proba"] if labels else ["predict"]
    scoring = {method: make_scorer(checksum, response_method=method) for method in methods}
    return assert_matches_grid_search(
        model, grid, X, y, scoring=scoring, refit=False, tolerance=0, **{"cv": 2, **options}
    )


def checksum(y, output, sample_weight=None):
    return zlib.crc32(repr(np.ravel(output).tolist()).encode())


@pytest.fixture
def binnings(monkeypatch):
    """One entry for each time that XGBoost bins some rows."""
    built, init = [], xgboost.QuantileDMatrix.__init__

    def counted(self, *args, **kwargs):
        init(self, *args, **kwargs)
        built.append(None)

    monkeypatch.setattr(xgboost.QuantileDMatrix, "__init__", counted)
    return built


def xgb(y, **settings):
    kind = XGBRegressor if y.dtype.kind == "f" else XGBClassifier
    return kind(n_jobs=1, colsample_bylevel=0.7, **settings)


@pytest.mark.parametrize(
    ("X", "y", "settings", "params"),
    [
        (X, Y, {}, {}),
        (X, TWO, {}, {"sample_weight": WEIGHTS}),
        (X, TWO == 1, {"eval_metric": "auc", "max_bin": 8}, {}),
        (GAPS, THREE, {"num_parallel_tree": 2}, {}),
        (X, THREE, {"objective": "multi:softprob", "random_state": 3}, {}),
        (X.round(), Y, {"missing": 0.0, "objective": "reg:absoluteerror"}, {}),
        (X, np.column_stack([Y, -Y]), {"multi_strategy": "multi_output_tree"}, {}),
        (X, Y[:, None], {}, {}),
        (sparse.csr_array(X.round()), TWO, {}, {}),
        (FRAME, THREE, {"enable_categorical": True}, {}),
        (FRAME.iloc[:, :4].astype({"x1": int, "x2": bool}), TWO, {}, {}),
        (FRAME.iloc[:, :4], Y, {"monotone_constraints": {"x0": -1}}, {}),
        (FRAME.iloc[:, :4], Y, {"interaction_constraints": [["x0", "x2"]]}, {}),
        (abs(X).round(), Y, {"enable_categorical": True, "feature_types": list("qcqc")}, {}),
    ],
)
def test_xgboost_bins_each_split_once(binnings, X, y, settings, params):
    tuner = search(xgb(y, **settings), SETTINGS, X, y, params=params, return_train_score=True)
    assert tuner.n_fits_ == 4
    assert len(binnings) == 8 + 2  # GridSearchCV's, then the tuner's


@pytest.mark.parametrize(
    ("y", "settings", "params"),
    [
        (Y, {"tree_method": "exact"}, {}),
        (Y, {"tree_method": "approx"}, {}),
        (Y, {"objective": lambda y, p: (p - y, np.ones(len(y)))}, {}),
        (Y, {"feature_weights": np.arange(1.0, 5)}, {}),
        (Y, {}, {"eval_set": [(X, Y)], "verbose": False}),
        (THREE, {"objective": "multi:softmax"}, {}),
        (TWO, {"objective": "binary:hinge"}, {}),
    ],
)
def test_xgboost_shares_only_rounds_where_its_estimator_does_more(y, settings, params):
    assert search(xgb(y, **settings), SETTINGS, X, y, params=params).n_fits_ == 4


def test_xgboost_with_several_labels():
    y = np.column_stack([TWO, THREE == 1])
    assert assert_matches_grid_search(xgb(y), SETTINGS, X, y, cv=2).n_fits_ == 4


def test_xgboost_with_its_default_number_of_rounds(binnings):
    grid = {"n_estimators": [None, 3, 70], "max_depth": [1, 2]}
    assert search(xgb(Y), grid, X, Y).n_fits_ == 4
    assert len(binnings) == 12 + 2


def test_xgboost_says_when_it_has_nothing_to_share():
    model = xgb(Y, n_estimators=2, tree_method="exact")
    assert "does not bin" in prose(CVTuner(model, {"max_depth": [1, 2]}, cv=2).fit(X, Y))


def test_xgboost_offsets_reach_the_fit_and_the_predictions():
    shared, separate = (
        CVTuner(xgb(Y), SETTINGS, cv=2, shortcuts=on).fit(X, Y, base_margin=X[:, 0])
        for on in (True, False)
    )
    assert_identical(shared, separate)
    assert shared.n_fits_ == 4


def test_xgboost_scores_infinities_that_it_was_not_fitted_on():
    far = np.vstack([X[:-1], np.full(4, np.inf)])
    search(xgb(Y), SETTINGS, far, Y, cv=[(np.arange(100), np.arange(100, 160))])


@pytest.mark.filterwarnings("ignore")
def test_an_invalid_setting_fails_alone():
    tuner = search(xgb(Y), {"n_estimators": [2, 3], "subsample": [7, 0.5]}, X, Y)
    assert tuner.n_fits_ == 2 * (2 + 1)


def test_xgboost_still_refuses_classes_that_do_not_start_at_zero():
    with pytest.raises(ValueError, match="Invalid classes"):
        CVTuner(xgb(TWO), SETTINGS, cv=2, error_score="raise", refit=False).fit(X, THREE + 1)


@pytest.mark.parametrize(
    ("X", "y", "settings", "params"),
    [
        (X, Y, {"objective": "poisson"}, {"init_score": X[:, 1]}),
        (X, np.array(["no", "yes"])[TWO], {"class_weight": "balanced"}, {"sample_weight": WEIGHTS}),
        (X, TWO, {"objective": "cross_entropy"}, {}),
        (GAPS, THREE + 1, {"random_state": np.random.RandomState(0), "max_bin": 9}, {}),
        (sparse.csr_array(X.round()), TWO, {"feature_fraction": 0.6}, {}),
        (X.astype(object), Y, {}, {}),
        (FRAME, THREE, {"min_data_in_leaf": 4}, {}),
        (abs(X).round(), Y, {}, {"categorical_feature": [1]}),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_lightgbm_bins_each_split_once(monkeypatch, X, y, settings, params):
    built, init = [], lightgbm.Dataset.__init__
    monkeypatch.setattr(
        lightgbm.Dataset, "__init__", lambda *given, **named: built.append(init(*given, **named))
    )
    kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
    model = kind(n_jobs=1, verbose=-1, min_child_samples=3, subsample_freq=1, **settings)
    grid = SETTINGS | {"subsample": [0.4, 1], "colsample_bytree": [0.5, 1]}
    tuner = search(model, grid, X, abs(y) if y is Y else y, params=params)
    assert (tuner.n_fits_, len(built)) == (16, 32 + 2)


def test_lightgbm_shares_only_rounds_under_an_objective_of_the_users():
    model = lightgbm.LGBMRegressor(objective=lambda y, p: (p - y, np.ones(len(y))), verbose=-1)
    assert search(model.set_params(n_jobs=1), SETTINGS, X, Y).n_fits_ == 4


def cat(y, **settings):
    kind = CatBoostRegressor if y.dtype.kind == "f" else CatBoostClassifier
    return kind(depth=2, thread_count=1, verbose=0, allow_writing_files=False, **settings)


@pytest.mark.parametrize("y", [Y, np.array(["no", "yes"])[TWO], THREE])
def test_catboost_shares_rounds_on_each_side_of_its_change_of_defaults(y):
    params = {"cat_features": ["a", "b"], "sample_weight": WEIGHTS}
    grid = {"iterations": [199, 1, 201, 200]}
    assert search(cat(y, learning_rate=0.1), grid, FRAME, y, params=params).n_fits_ == 4


@pytest.mark.parametrize(
    ("length", "settings"),
    [
        ("iterations", {"eta": 0.2}),
        ("n_estimators", {"l2_leaf_reg": 3}),
        ("num_trees", {"reg_lambda": 3}),
        ("num_boost_round", {"leaf_estimation_iterations": 2}),
        ("iterations", {"leaf_estimation_method": "Newton"}),
    ],
)
@pytest.mark.parametrize("y", [Y, TWO, THREE])
def test_catboost_settings_that_fix_its_learning_rate(y, length, settings):
    assert search(cat(y, **settings), {length: [3, 40]}, GAPS, y).n_fits_ == 2


@pytest.mark.parametrize(
    ("settings", "longest", "params", "reason"),
    [
        ({"learning_rate": None}, 40, {}, "default learning_rate"),
        ({"model_shrink_rate": 0.1}, 9, {}, "model_shrink_rate"),
        ({"monotone_constraints": "(1,0,0,0)"}, 9, {}, "monotone_constraints"),
        ({"posterior_sampling": True}, 9, {}, "posterior_sampling"),
        ({}, 9, {"eval_set": (X, -Y)}, "eval_set"),
        ({}, 200, {}, "defaults change"),
    ],
)
def test_catboost_declines_where_rounds_are_no_prefix(settings, longest, params, reason):
    model, grid = cat(Y, **{"learning_rate": 0.1, **settings}), {"iterations": [3, longest]}
    tuner = search(model, grid, X, Y, params=params)
    assert tuner.n_fits_ == 4
    assert reason in prose(tuner)


def test_catboost_with_categories_named_in_its_constructor():
    model = cat(Y, learning_rate=0.1, cat_features=("a", "b"))
    assert search(model, {"iterations": [3, 20]}, FRAME, Y).n_fits_ == 2


def test_catboost_still_refuses_two_names_for_its_rounds():
    tuner = CVTuner(cat(Y, eta=0.1, iterations=2), {"n_estimators": [2, 3]}, cv=2, refit=False)
    with pytest.raises(Exception, match="only one of the parameters"):
        tuner.fit(X, Y)
