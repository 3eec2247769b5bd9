"""Every shortcut in the registry against separate fits, on awkward data."""

import os
import zlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, LeaveOneOutSplit
from cvkit.shortcuts.registry import SERVED
from tests.shortcuts.settings import build, other_settings, varied
from tests.support import assert_same_scores

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = int(os.environ.get("CVKIT_ROUNDS", "1"))
MOST_CHECKED = int(os.environ.get("CVKIT_CHECKED", "0")) or None
"""Separate fits take most of the time. With a limit, the shortcut still serves the whole grid, and
each test draws its own candidates to check."""
VARIANTS = {
    "KNeighbors": [
        {"p": 1},
        {"algorithm": "brute"},
        {"metric": "cosine"},
        {"algorithm": "ball_tree"},
        {"metric": "chebyshev"},
    ],
    "RidgeClassifier": [{"class_weight": "balanced"}, {"class_weight": {0: 3.0}}],
    "Ridge": [{"fit_intercept": False}],
    "LinearRegression": [{"fit_intercept": False}],
    "Lasso": [{"positive": True}, {"fit_intercept": False}],
    "SV": [{"shrinking": False}],
    "KernelRidge": [{"kernel": "rbf"}, {"kernel": "poly"}],
    "GradientBoosting": [{"subsample": 0.7}, {"n_iter_no_change": 1, "validation_fraction": 0.3}],
    "LGBM": [
        {"subsample": 0.5, "subsample_freq": 1, "min_child_weight": 2},
        {"colsample_bytree": 0.3, "min_split_gain": 3, "reg_alpha": 2},
    ],
    "XGB": [
        {"subsample": 0.5, "min_child_weight": 2},
        {"colsample_bytree": 0.3, "colsample_bynode": 0.5, "gamma": 3, "reg_alpha": 2},
    ],
    "RandomForestClassifier": [
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample"},
        {"class_weight": "balanced_subsample", "bootstrap": False},
    ],
    "RandomForest": [{"max_samples": 0.6}],
    "DecisionTreeClassifier": [{"class_weight": "balanced"}, {"splitter": "random"}],
    "Logistic": [{"class_weight": "balanced"}, {"fit_intercept": False}],
    "MLP": [{"solver": "sgd"}, {"shuffle": False}],
    "PCA": [{"whiten": True}, {"svd_solver": "covariance_eigh"}],
}
KINDS = [
    *("plain", "ties", "duplicates", "collinear", "constant", "offset", "float32", "weights"),
    *("zero weights", "missing"),
    *("rare", "wide", "sparse", "frame", "outputs", "outlier", "bootstrap", "leave-one-out"),
]


DECLINES = {
    "sklearn.Ridge": {"sparse"},
    "sklearn.RidgeClassifier": {"sparse"},
    "sklearn.LinearRegression": {"sparse", "collinear", "constant", "wide", "float32"},
    "sklearn.Lasso": {"sparse"},
    "sklearn.ElasticNet": {"sparse"},
    "sklearn.SVC": {"offset", "zero weights"},
    "sklearn.SVR": {"offset", "zero weights"},
    "sklearn.KernelRidge": {"offset", "float32"},
    "sklearn.LogisticRegression": {"float32"},
    "sklearn.PCA": {"sparse"},
}
"""The kinds of data that a shortcut is not meant to serve. It has to serve all the others."""


def awkward(kind, classifier, rng):
    n = 24 if kind == "leave-one-out" else 48
    X = rng.normal(size=(n, 60 if kind == "wide" else 5))
    X = X.round() if kind in ("ties", "sparse") else X
    if kind == "duplicates":
        X = X[rng.integers(n // 3, size=n)]
    signal = X[:, 0] + X[:, 1] + rng.normal(size=n)
    y = np.digitize(signal, np.quantile(signal, rng.choice([[0.5, 0.5], [0.33, 0.67]])))
    y = np.unique(y, return_inverse=True)[1] if classifier else signal
    if kind == "collinear":
        X[:, 2] = X[:, 0] - 2 * X[:, 1]
    if kind == "constant":
        X[:, 3], X[1:, 4] = 0.1, 0
    if kind == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    if kind == "outlier":
        X[0, 0] = 1e3
    if kind == "rare" and classifier:
        y[0] = y.max() + 1
    if kind == "outputs" and not classifier:
        y = np.column_stack([y, X[:, 2] - y])
    X = {"offset": X + 1e5, "float32": X.astype(np.float32), "sparse": sparse.csr_array(X)}.get(
        kind, X
    )
    if kind == "frame":
        X = pd.DataFrame(X, index=rng.integers(9, size=n)).add_prefix("x")
        y = pd.Series(np.array(list("cab"))[y] if classifier else y, X.index)
    return X, y


def draw_grid(name, rng):
    """All the parameters that may vary, or three of them."""
    values = varied(name)
    keys = list(values)
    keys = keys if len(keys) < 5 else [keys[0], *rng.choice(keys[1:], 2, replace=False)]
    return {f"m__{key}": values[key] for key in keys}


def search_for(name, kind, rng, settings=None):
    """A search of the served class on one kind of data, plain or with another setting drawn."""
    model = build(name)
    variants = next((v for key, v in VARIANTS.items() if name.split(".")[1].startswith(key)), [])
    model.set_params(**(settings or {}) if kind == "plain" else rng.choice([{}, *variants]))
    grid = draw_grid(name, rng)
    steps = [("m", model)] + [("last", LinearRegression())] * (not hasattr(model, "predict"))
    if kind not in ("sparse", "offset") and rng.random() < 0.3:
        steps.insert(0, ("scale", StandardScaler()))
    classifier = is_classifier(model)
    X, y = awkward(kind, classifier, rng)
    y = np.minimum(y, 1) if settings and classifier else y  # some settings are for two classes
    if name == "sklearn.MultinomialNB":
        X, steps = abs(X), steps[-1:]
    scoring = ["neg_mean_squared_error", "neg_mean_absolute_error"]
    if classifier:
        scoring = ["accuracy", "f1_macro"] + ["neg_brier_score"] * hasattr(model, "predict_proba")
        scoring += ["roc_auc"] * (len(set(y)) == 2 and kind in ("plain", "weights", "frame"))
    cv = {"bootstrap": BootstrapSplit(5), "leave-one-out": LeaveOneOutSplit()}.get(kind)
    options = {
        "cv": cv or KFoldSplit(3, stratify=classifier),
        "scoring": scoring,
        "refit": False,
        "return_train_score": kind != "leave-one-out" and bool(rng.random() < 0.3),
    }
    params = {}
    weighted = kind in ("weights", "zero weights", "leave-one-out")
    if weighted and has_fit_parameter(steps[-1][1], "sample_weight"):
        least = 0.0 if kind == "zero weights" else 0.1
        params[f"{steps[-1][0]}__sample_weight"] = rng.choice([least, 0.5, 1, 1, 4], len(y))
    return CVTuner(Pipeline(steps), grid, **options), (X, y), params


def outcome(tuner, data, params):
    try:
        return tuner.fit(*data, **params)
    except ValueError as error:
        return str(error)


def compare(name, kind, turn=0, settings=None):
    def run(**options):
        rng = np.random.default_rng([zlib.crc32(f"{name}{kind}".encode()), turn])
        tuner, data, params = search_for(name, kind, rng, settings)
        return outcome(tuner.set_params(**options), data, params)

    shared = run()
    if isinstance(shared, str):
        assert kind != "plain"
        assert shared == run(shortcuts=False)
        return
    candidates = shared.cv_results_["params"]
    rng = np.random.default_rng([zlib.crc32(f"{name}{kind}{[*(settings or ())]}".encode()), turn])
    checked = rng.permutation(len(candidates))[:MOST_CHECKED]
    grid = [{key: [value] for key, value in candidates[index].items()} for index in checked]
    separate = run(shortcuts=False, param_grid=grid)
    assert not isinstance(separate, str), separate
    columns = {k: np.asarray(v)[checked] for k, v in shared.cv_results_.items()}
    tolerance = 1e-4 if kind == "float32" else 1e-7
    assert_same_scores(SimpleNamespace(cv_results_=columns), separate, tolerance)
    summary = " ".join(shared.summary().split())
    # Without an intercept, columns with a large offset are nearly dependent.
    dependent = kind == "offset" and shared.estimator.get_params().get("m__fit_intercept") is False
    if kind not in DECLINES.get(name, ()) and not dependent:
        assert SERVED[name].shares in summary or "one fit for all leave-one-out" in summary
    if kind == "plain":
        assert "fitted separately" not in summary


@pytest.mark.parametrize("turn", range(ROUNDS))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SERVED)
def test_a_shortcut_shares_work_and_never_changes_the_answer(name, kind, turn):
    compare(name, kind, turn)


def common_parameters():
    for name, shortcut in SERVED.items():
        judged, present = shortcut.types[name], set(build(name).get_params())
        # LightGBM and XGBoost also take keywords that their signatures do not list.
        taken = present if name.startswith("sklearn") else judged.understood
        if name.startswith("catboost"):  # test_boosting.py has the data for cat_features
            of_classes = {"auto_class_weights", "class_weights", "scale_pos_weight"}
            taken -= {"cat_features", *(of_classes if name.endswith("Regressor") else ())}
        yield from ((name, key) for key in sorted(judged.understood & taken - {*judged.varies}))


@pytest.mark.parametrize(("name", "parameter"), list(common_parameters()))
def test_each_parameter_that_is_understood(name, parameter):
    compare(name, "plain", settings=other_settings(name, parameter))
