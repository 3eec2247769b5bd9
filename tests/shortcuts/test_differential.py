"""Every shortcut in the registry against separate fits, on awkward data."""

import os
import zlib
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators
from sklearn.utils.validation import has_fit_parameter

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, LeaveOneOutSplit
from cvkit.shortcuts.registry import SHORTCUTS
from tests.support import assert_same_scores

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = int(os.environ.get("CVKIT_ROUNDS", "1"))
SERVED = {name: shortcut for shortcut in SHORTCUTS for name in shortcut.types}
VALUES = {
    "n_neighbors": [1, 2, 5, 12, 20],
    "weights": ["uniform", "distance"],
    "alpha": [1e-3, 0.05, 3.0],
    "l1_ratio": [0.3, 1.0],
    "C": [0.3, 5.0],
    "gamma": [0.05, 0.4],
    "n_estimators": [4, 1, 3],
    "max_iter": [4, 1, 3],
    "k": [1, 3, "all"],
    "percentile": [30, 60, 100],
    "n_components": [1, 3, 0.8, None],
}
FIXED = {"random_state": 0, "min_samples_leaf": 2, "min_child_samples": 2, "n_jobs": 1}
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
    "RandomForest": [{"max_samples": 0.6}],
    "PCA": [{"whiten": True}, {"svd_solver": "covariance_eigh"}],
}
KINDS = [
    *("plain", "ties", "duplicates", "collinear", "constant", "offset", "float32", "weights"),
    *("rare", "wide", "sparse", "frame", "outputs", "outlier", "bootstrap", "leave-one-out"),
]


def build(name):
    package, _, kind = name.partition(".")
    made = (dict(all_estimators()) if package == "sklearn" else vars(import_module(package)))[
        kind
    ]()
    made.set_params(**{key: value for key, value in FIXED.items() if key in made.get_params()})
    return made.set_params(verbose=-1) if package == "lightgbm" else made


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


def search_for(name, kind, rng):
    """A search of the served class on one kind of data, plain or with another setting drawn."""
    model = build(name)
    variants = next((v for key, v in VARIANTS.items() if name.split(".")[1].startswith(key)), [])
    if kind != "plain":
        model.set_params(**rng.choice([{}, *variants]))
    grid = {f"m__{key}": VALUES[key] for key in SERVED[name].types[name] if key in VALUES}
    steps = [("m", model)] + [("last", LinearRegression())] * (not hasattr(model, "predict"))
    if kind not in ("sparse", "offset") and rng.random() < 0.3:
        steps.insert(0, ("scale", StandardScaler()))
    classifier = is_classifier(model)
    X, y = awkward(kind, classifier, rng)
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
    if kind in ("weights", "leave-one-out") and has_fit_parameter(steps[-1][1], "sample_weight"):
        params[f"{steps[-1][0]}__sample_weight"] = rng.choice([0.0, 0.5, 1, 1, 4], len(y))
    return CVTuner(Pipeline(steps), grid, **options), (X, y), params


def outcome(tuner, data, params):
    try:
        return tuner.fit(*data, **params)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("turn", range(ROUNDS))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SERVED)
def test_a_shortcut_never_changes_the_answer(name, kind, turn):
    def run(shortcuts):
        rng = np.random.default_rng([zlib.crc32(f"{name}{kind}".encode()), turn])
        tuner, data, params = search_for(name, kind, rng)
        return outcome(tuner.set_params(shortcuts=shortcuts), data, params)

    shared, separate = run(True), run(False)
    if isinstance(separate, str):
        assert kind != "plain"
        assert shared == separate
        return
    assert_same_scores(shared, separate, 1e-4 if kind == "float32" else 1e-7)
    if kind == "plain":
        summary = " ".join(shared.summary().split())
        assert SERVED[name].shares in summary
        assert "fitted separately" not in summary
