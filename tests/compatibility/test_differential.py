"""Random searches against GridSearchCV. Set CVKIT_DRAWS for a longer run."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context, metrics
from sklearn import model_selection as ms
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

import cvkit
from tests.support import assert_matches_grid_search

pytestmark = pytest.mark.filterwarnings("ignore")
NEIGHBOURS = {"n_neighbors": [1, 2, 4, 9], "weights": ["uniform", "distance"], "p": [1, 2]}
CLASSIFIERS = [
    (KNeighborsClassifier(), NEIGHBOURS),
    (LogisticRegression(), {"C": [0.1, 10], "class_weight": [None, "balanced"]}),
    (RidgeClassifier(), {"alpha": [0.1, 1, 30.0], "fit_intercept": [True, False]}),
    (SVC(), {"C": [0.5, 5], "gamma": ["scale", 0.1], "kernel": ["rbf", "poly"]}),
    (DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3, None]}),
    (RandomForestClassifier(3, random_state=0), {"n_estimators": [2, 5], "max_features": [1, 1.0]}),
    (BernoulliNB(), {"alpha": [0.1, 2.0]}),
]
REGRESSORS = [
    (KNeighborsRegressor(), NEIGHBOURS),
    (Ridge(), {"alpha": [0.01, 1, 100.0], "solver": ["auto", "svd"]}),
    (ElasticNet(), {"alpha": [0.01, 0.3], "l1_ratio": [0.2, 1.0]}),
    (SVR(), {"C": [0.5, 5], "epsilon": [0.1, 0.5]}),
    (KernelRidge(kernel="rbf"), {"alpha": [0.1, 1], "gamma": [None, 0.5]}),
    (DecisionTreeRegressor(random_state=0), {"min_samples_leaf": [1, 5]}),
    (ExtraTreesRegressor(3, random_state=0), {"n_estimators": [4, 2]}),
]


def by_hand(estimator, X, y):
    return np.mean(np.asarray(estimator.predict(X)) == np.asarray(y))


def two_by_hand(estimator, X, y):
    return {"first": estimator.score(X, y), "second": -estimator.score(X, y)}


def pick(rng, options):
    return options[rng.integers(len(options))]


def some(rng, grid, prefix):
    names = [name for name in grid if rng.random() < 0.6] or list(grid)[:1]
    return {prefix + name: grid[name] for name in names[:2]}


def draw_model(rng, classifier, is_sparse):
    family = CLASSIFIERS if classifier else REGRESSORS
    model, grid = pick(rng, family)
    if is_sparse and isinstance(model, Ridge):
        grid = {"alpha": grid["alpha"]}
    if rng.random() < 0.4:
        return model, some(rng, grid, ""), ""
    steps = [
        (MaxAbsScaler(), {"": ["passthrough", Normalizer()]}),
        (Normalizer(), {"__norm": ["l1", "l2"]}),
        (PolynomialFeatures(1), {"__degree": [1, 2]}),
        (SelectKBest(f_classif if classifier else f_regression, k=3), {"__k": [2, 4]}),
    ]
    steps += [(StandardScaler(), {}), (PCA(3), {"__n_components": [2, 3]})] * (not is_sparse)
    step, own = pick(rng, steps)
    grids = some(rng, grid, "m__") | {f"t{key}": values for key, values in own.items()}
    if rng.random() < 0.2:
        grids = [grids, {"m": [family[0][0].__class__(3), model]}]
    return Pipeline([("t", step), ("m", model)]), grids, "m__"


def draw_scoring(rng, classifier, binary, proba):
    names = ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "explained_variance"]
    names += [
        "neg_median_absolute_error",
        make_scorer(metrics.mean_pinball_loss, alpha=0.2, greater_is_better=False),
    ]
    if classifier:
        names = ["accuracy", "balanced_accuracy", "f1_weighted", "precision_macro", by_hand]
        names += [make_scorer(metrics.cohen_kappa_score)] + ["roc_auc"] * 2 * binary
        names += ["neg_log_loss"] * proba + ["neg_brier_score"] * (proba and not binary)
    form = rng.integers(8)
    if form == 0:
        return {"scoring": two_by_hand, "refit": "first"}
    if form < 3:
        return {
            "scoring": {"a": pick(rng, names), "b": pick(rng, names)},
            "refit": pick(rng, ["b", False]),
        }
    return {"scoring": None if form == 3 else pick(rng, names), "refit": bool(rng.random() < 0.5)}


def draw_cv(rng, X, y, classifier):
    """A splitter whose every test set holds all classes, so that GridSearchCV is right."""
    groups = rng.permutation(len(y)) % 6
    plain = [
        3,
        ms.KFold(3, shuffle=True, random_state=1),
        ms.ShuffleSplit(2, test_size=0.4, random_state=2),
        ms.RepeatedKFold(n_splits=2, n_repeats=2, random_state=3),
        ms.TimeSeriesSplit(2),
        cvkit.BootstrapSplit(3, stratify=True),
        cvkit.HoldoutSplit(0.4, stratify=True),
        [(np.arange(len(y)) % 2 == side, np.arange(len(y)) % 2 != side) for side in (0, 1)],
    ]
    while True:
        cv, given = (
            (pick(rng, plain), None)
            if rng.random() < 0.8
            else (pick(rng, [ms.GroupKFold(3), cvkit.KFoldSplit(2)]), groups)
        )
        splits = ms.check_cv(cv, y, classifier=classifier).split(X, y, given)
        if not classifier or all(set(y[a]) == set(y[b]) == set(y) for a, b in splits):
            return cv, given


@pytest.mark.parametrize("seed", range(int(os.environ.get("CVKIT_DRAWS", "80"))))
def test_a_random_search_gives_grid_search_results(seed):
    rng = np.random.default_rng(seed)
    n, classifier, n_classes = rng.integers(50, 80), rng.random() < 0.5, int(rng.integers(2, 4))
    X = rng.normal(size=(n, 5)).round(pick(rng, [0, 1, 9]))
    y = X[:, 0] - X[:, 1] + rng.normal(size=n)
    if classifier:
        codes = y.argsort().argsort() * n_classes // n
        y = np.array(pick(rng, [[0, 1, 2], ["yes", "no", "maybe"], [-1.0, 1.0, 7.0]]))[codes]
    container = pick(rng, ["array", "array", "list", "pandas", "polars", "sparse"])
    estimator, grid, prefix = draw_model(rng, classifier, container == "sparse")
    final = estimator[-1] if prefix else estimator
    options = draw_scoring(rng, classifier, n_classes == 2, hasattr(final, "predict_proba"))
    cv, groups = draw_cv(rng, X, y, classifier)
    params, routing = {} if groups is None else {"groups": groups}, rng.random() < 0.2
    if (
        not prefix
        and not routing
        and has_fit_parameter(final, "sample_weight")
        and rng.random() < 0.6
    ):
        params["sample_weight"] = pick(rng, [np.asarray, list, pd.Series])(rng.uniform(0.2, 3, n))
    if isinstance(options["scoring"], dict) and by_hand in options["scoring"].values():
        params.pop("sample_weight", None)  # GridSearchCV itself crashes on this pair
    index = rng.permutation(n) * 3
    X, y = {
        "array": lambda: (X, y),
        "list": lambda: (X.tolist(), y.tolist()),
        "pandas": lambda: (pd.DataFrame(X, index).add_prefix("x"), pd.Series(y, index)),
        "polars": lambda: (pl.DataFrame(X), pl.Series(y)),
        "sparse": lambda: (sparse.coo_array(X), y),
    }[container]()
    if isinstance(cv, list) and container != "array":
        cv = [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in cv]
    own = {"aggregate": "folds", "shortcuts": bool(rng.random() < 0.85)}
    options |= {"cv": cv, "return_train_score": bool(rng.random() < 0.3)}
    with config_context(enable_metadata_routing=routing):
        assert_matches_grid_search(estimator, grid, X, y, params=params, own=own, **options)
