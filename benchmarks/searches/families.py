"""Searches that each isolate one way of saving work, with an aim for each family of models."""

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from benchmarks.searches.data import numeric, standardised
from benchmarks.searches.search import Aim, Search
from benchmarks.searches.surveyed import NODE_SIZES
from benchmarks.workloads import bundled, classes

AIMS = [
    Aim("forest grid, small data, minimum", 15, "^forest grid, small", statistic=min),
    Aim("forest grid, 5,000 × 20", 4.5, "^forest grid, 5,000"),
    Aim("forest grid, unseeded, minimum", 20, "^forest grid", "unseeded", min),
    Aim("forest grid, redrawn, minimum", 20, "^forest grid", "redraw", min),
    Aim("a tree, pruning or leaf counts, minimum", 8, "^tree", statistic=min),
    Aim("logistic, 569 × 30, minimum", 3, "^logistic.*cancer", statistic=min),
    Aim("logistic, 20,000 × 200", 4, "^logistic.*20,000"),
    Aim("SVC, polynomial and sigmoid, geometric mean", 2, "^SVC"),
    *(
        Aim(f"wrapped {model}, over plain", 0.8, f"^wrapped {model}", relative_to=f"plain {model}")
        for model in ("KNN", "ridge", "forest")
    ),
    Aim("20 thresholds, splits for each fit", 1, "^20 thresholds", "splits a fit"),
    Aim("n_jobs=-1 in a fresh process", 10, "^n_jobs=-1"),
]


def searches(full):
    yield from forests(full)
    yield from trees()
    yield from logistic()
    yield from kernels()
    yield from wrappers()
    yield Search(
        "n_jobs=-1 in a fresh process, iris",
        bundled("iris"),
        DecisionTreeClassifier(random_state=0),
        {"min_samples_leaf": [1, 2, 4]},
        n_jobs=-1,
        variants=(),
        fresh=True,
    )


def forests(full):
    """The commonest grid, with 10 to 30 trees. A short run gives the large data one split."""
    grid = {"n_estimators": [10, 20, 30], "max_depth": [None, 10, 20, 30], **NODE_SIZES}
    splits, cv = (
        ("five folds", 5) if full else ("one split", ShuffleSplit(1, test_size=0.2, random_state=0))
    )
    for name, data, folds in [
        ("small, breast cancer", bundled("breast_cancer"), 5),
        ("small, orange juice", numeric("orange juice"), 5),
        (f"5,000 × 20, {splits}", classes(5000, 20), cv),
    ]:
        yield Search(
            f"forest grid, {name}",
            data,
            RandomForestClassifier(random_state=0),
            grid,
            cv=folds,
            variants=("unseeded", "redraw"),
        )


def trees():
    tree, data = DecisionTreeClassifier(random_state=0), numeric("credit")
    for name, values in [
        ("ccp_alpha", np.logspace(-4, -1.5, 20)),
        ("max_leaf_nodes", range(5, 101, 5)),
    ]:
        yield Search(f"tree, 20 {name}, credit", data, tree, {name: values}, variants=())


def logistic():
    cancer, grid = bundled("breast_cancer"), {"C": np.logspace(-4, 4, 20)}
    for name, data in [
        ("breast cancer", cancer),
        ("scaled breast cancer", standardised(cancer)),
        ("20,000 × 200", classes(20_000, 200)),
    ]:
        yield Search(f"logistic, 20 C, {name}", data, LogisticRegression(), grid, variants=())


def kernels():
    for name, n_rows in [("cells", 2000), ("churn", 4500)]:
        data = standardised(numeric(name, n_rows))
        for kernel in ("poly", "sigmoid"):
            svc, grid = SVC(kernel=kernel), {"C": [0.1, 1, 10]}
            yield Search(f"SVC, {kernel}, 3 C, {name}", data, svc, grid, variants=())


def wrappers():
    """Three models with a shortcut, each plain and then wrapped; and a wrapper's own setting."""
    cancer, prices = bundled("breast_cancer"), numeric("diamond prices", 10_000)
    knn = make_pipeline(StandardScaler(), KNeighborsClassifier())
    nested = make_pipeline(StandardScaler(), make_pipeline(KNeighborsClassifier()))
    logged = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    forest = RandomForestClassifier(30, random_state=0)
    cut = FixedThresholdClassifier(forest, threshold=0.3)
    ks, alphas, sizes = range(1, 31), np.logspace(-2, 4, 50), range(5, 51, 5)
    for name, data, estimator, setting, values in [
        ("plain KNN", cancer, knn, "kneighborsclassifier__n_neighbors", ks),
        (
            "wrapped KNN, a nested pipeline",
            cancer,
            nested,
            "pipeline__kneighborsclassifier__n_neighbors",
            ks,
        ),
        ("plain ridge", prices, Ridge(), "alpha", alphas),
        ("wrapped ridge, a log target", prices, logged, "regressor__alpha", alphas),
        ("plain forest", cancer, forest, "n_estimators", sizes),
        ("wrapped forest, a threshold", cancer, cut, "estimator__n_estimators", sizes),
        ("20 thresholds of a forest", cancer, cut, "threshold", np.linspace(0.025, 0.975, 20)),
    ]:
        scoring = "r2" if data is prices else "accuracy"
        yield Search(name, data, estimator, {setting: values}, scoring=scoring, variants=())
