"""28 searches whose models and grids follow a survey of 154 calls in public code, on real data."""

import numpy as np
from scipy.stats import randint
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.searches.data import artworks, numeric, standardised
from benchmarks.searches.search import Aim, Search, counts
from benchmarks.workloads import bundled

AIMS = [
    Aim("seeded, geometric mean", 4),
    Aim("seeded, median", statistic=np.median),
    Aim("seeded, minimum", 1, statistic=min),
    Aim("unseeded, geometric mean", 5, figure="unseeded"),
    Aim("unseeded, median", figure="unseeded", statistic=np.median),
    Aim("unseeded, minimum", figure="unseeded", statistic=min),
    Aim("further gain of a race, geometric mean", 1.5, figure="race"),
    Aim("further gain of a race, median", figure="race", statistic=np.median),
    Aim("further gain of a race, minimum", figure="race", statistic=min),
    Aim("random searches of a forest, geometric mean", 3, "^forest, random"),
]
NODE_SIZES = {"min_samples_split": [2, 5, 10], "min_samples_leaf": [1, 2, 4]}


def searches(full):
    yield from forest_grids(full)
    yield from random_forest_searches(full)
    yield from support_vectors()
    yield from boosting(full)
    yield from linear_models()
    yield from neighbours()
    yield from trees()
    yield from networks(full)


def forest_grids(full):
    forest = RandomForestClassifier(random_state=0)
    yield Search(
        "forest, depth and leaf size, orange juice",
        numeric("orange juice"),
        forest,
        {
            "n_estimators": counts([100, 300], 6.25, full),
            "max_depth": [4, 6, 8, None],
            "min_samples_leaf": [1, 3, 5],
        },
    )
    yield Search(
        "forest, five settings, breast cancer",
        bundled("breast_cancer", 300),
        forest,
        {
            "n_estimators": counts([50, 100, 200], 50, full),
            "max_depth": [None, 10, 20, 30],
            **NODE_SIZES,
            "bootstrap": [True, False],
        },
        scoring="accuracy",
    )
    yield Search(
        "forest, four settings, breast cancer",
        bundled("breast_cancer", 400),
        forest,
        {
            "n_estimators": counts([100, 200, 300], 33.3, full),
            "max_depth": [10, 20, 30],
            **NODE_SIZES,
        },
    )
    yield Search(
        "forest, size and depth, credit",
        numeric("credit", 1500),
        forest,
        {"n_estimators": counts(range(50, 201, 25), 8.33, full), "max_depth": [None, 10, 20, 30]},
        scoring="accuracy",
    )
    yield Search(
        "forest, size and depth, attrition",
        numeric("attrition", 700),
        forest,
        {"n_estimators": [10, 50, 100], "max_depth": [None, 10, 20]},
        scoring="f1",
    )
    yield Search(
        "forest, n-grams, artworks",
        artworks(),
        make_pipeline(
            CountVectorizer(), TfidfTransformer(), RandomForestClassifier(10, random_state=0)
        ),
        {"countvectorizer__ngram_range": [(1, 1), (1, 2)]},
    )


def random_forest_searches(full):
    yield Search(
        "forest, random 5, cells",
        numeric("cells", 450),
        RandomForestClassifier(random_state=0),
        {
            "n_estimators": randint(1, 200),
            "max_features": randint(5, 30),
            "max_depth": randint(2, 18),
            "min_samples_leaf": randint(1, 17),
        },
        n_iter=5,
    )
    yield Search(
        "forest, random 10, churn",
        numeric("churn", 600),
        RandomForestClassifier(random_state=0),
        {"n_estimators": randint(*counts([50, 500], 10, full)), "max_depth": randint(1, 20)},
        n_iter=10,
        cv=10,
    )
    yield Search(
        "forest, random 100, Boston",
        numeric("Boston", 300),
        RandomForestRegressor(random_state=0),
        {
            "n_estimators": counts(range(100, 1001, 100), 100, full),
            "max_features": [1.0, "sqrt", "log2"],
            "max_depth": list(range(10, 101, 10)),
            **NODE_SIZES,
            "bootstrap": [True, False],
        },
        n_iter=100,
    )


def support_vectors():
    svc, powers = SVC(random_state=0), np.logspace(-4, 3, 8).tolist()
    yield Search(
        "SVC, linear and RBF with gamma, breast cancer",
        bundled("breast_cancer", 400),
        make_pipeline(StandardScaler(), svc),
        [
            {"svc__C": powers, "svc__kernel": ["linear"]},
            {"svc__C": powers, "svc__gamma": powers, "svc__kernel": ["rbf"]},
        ],
        cv=10,
        scoring="accuracy",
    )
    yield Search(
        "SVC, linear and RBF, credit",
        numeric("credit", 2700),
        make_pipeline(StandardScaler(), svc),
        {"svc__C": [0.1, 1, 10], "svc__kernel": ["linear", "rbf"]},
        scoring="accuracy",
    )
    yield Search(
        "SVC, linear and RBF, cells",
        standardised(numeric("cells")),
        svc,
        {"C": [0.1, 1, 10], "kernel": ["linear", "rbf"]},
        scoring="f1",
    )
    yield Search(
        "SVC, three kernels, churn",
        standardised(numeric("churn", 4500)),
        svc,
        {"kernel": ["rbf", "poly", "sigmoid"], "C": [0.01, 0.1, 1.0]},
        cv=4,
        scoring="f1",
    )


def boosting(full):
    yield Search(
        "XGBoost, rate, depth and rounds, concrete",
        tuple(part.to_numpy() for part in numeric("concrete", 300)),
        XGBRegressor(random_state=0, n_jobs=1),
        {
            "learning_rate": [0.1, 0.01, 0.03, 0.05, 0.07, 0.001],
            "max_depth": [5, 6, 7, 10, 15],
            "min_child_weight": [4],
            "subsample": [0.7],
            "colsample_bytree": [0.7],
            "n_estimators": counts([50, 100, 150, 200, 300, 500, 1000], 50, full),
        },
    )
    X, y = numeric("churn", 2500)
    yield Search(
        "XGBoost, rate and depth, churn in groups",
        (X, y),
        XGBClassifier(
            n_estimators=300, subsample=0.8, colsample_bytree=0.8, random_state=0, n_jobs=1
        ),
        {"max_depth": [4, 5, 6], "learning_rate": [0.01, 0.03, 0.05]},
        cv=list(GroupKFold(3).split(X, y, X.account_length)),
        scoring="accuracy",
    )
    yield Search(
        "XGBoost, TF-IDF, artworks",
        artworks(1200),
        make_pipeline(
            TfidfVectorizer(max_features=10_000, ngram_range=(1, 2)),
            XGBClassifier(random_state=0, n_jobs=1),
        ),
        {
            "xgbclassifier__max_depth": [3, 5, 7],
            "xgbclassifier__learning_rate": [0.1, 0.01],
            "xgbclassifier__n_estimators": counts([100, 200], 5, full),
        },
        cv=3,
        scoring="f1",
    )
    yield Search(
        "boosting, rounds, credit",
        numeric("credit"),
        GradientBoostingClassifier(subsample=0.8, random_state=0),
        {"n_estimators": [10, 50, 100, 200]},
        cv=3,
        scoring="f1_macro",
    )
    yield Search(
        "boosting, rate and rounds, concrete",
        numeric("concrete"),
        GradientBoostingRegressor(random_state=0),
        {
            "n_estimators": counts([10, 100, 500, 1000], 5, full),
            "learning_rate": [1, 0.1, 0.3, 0.01],
        },
        scoring=make_scorer(mean_absolute_error, greater_is_better=False),
    )


def linear_models():
    yield Search(
        "logistic, 8 C, diamond cuts",
        standardised(numeric("diamond cuts", 10_000)),
        LogisticRegression(fit_intercept=False, max_iter=100_000, random_state=0),
        {"C": np.logspace(-3, 4, 8)},
        scoring="neg_log_loss",
    )
    yield Search(
        "logistic, 15 C, digits",
        bundled("digits"),
        LogisticRegression(random_state=0),
        {"C": np.logspace(-5, 8, 15)},
    )
    yield Search(
        "ridge, 50 alphas, diamond prices",
        numeric("diamond prices", 10_000),
        make_pipeline(StandardScaler(), Ridge(random_state=0)),
        {"ridge__alpha": np.logspace(-4, 0, 50)},
        cv=10,
    )


def neighbours():
    yield Search(
        "KNN, 19 k, diamond cuts",
        standardised(numeric("diamond cuts", 8500)),
        KNeighborsClassifier(),
        {"n_neighbors": list(range(1, 20))},
        scoring="accuracy",
    )
    X, y = numeric("diamond cuts")
    yield Search(
        "KNN, 10 k, all diamond cuts",
        (X[["carat", "depth", "table", "price", "x", "y", "z"]], y),
        KNeighborsClassifier(),
        {"n_neighbors": np.arange(1, 11)},
    )
    yield Search(
        "kernel density, 20 bandwidths, diamonds",
        (standardised(numeric("diamond prices", 2500))[0], None),
        KernelDensity(),
        {"bandwidth": np.logspace(-1, 1, 20)},
        cv=2,
    )


def trees():
    tree = DecisionTreeClassifier(random_state=0)
    yield Search(
        "tree, k best and split size, credit",
        numeric("credit"),
        make_pipeline(SelectKBest(), tree),
        {
            "decisiontreeclassifier__min_samples_split": range(10, 110, 10),
            "selectkbest__k": range(1, 8),
        },
    )
    yield Search(
        "tree, depth, all diamond cuts",
        numeric("diamond cuts"),
        tree,
        {"max_depth": [1, 2, 3, 4, 5, 6, 7, None]},
    )


def networks(full):
    layers, max_iter = ((300, 300), 200) if full else ((30, 30), 50)
    yield Search(
        "network, solver and rate, digits",
        standardised(bundled("digits", 500)),
        MLPClassifier(layers, max_iter=max_iter, random_state=0),
        {
            "solver": ["adam", "sgd"],
            "learning_rate": ["constant", "adaptive"],
            "learning_rate_init": [0.001, 0.01],
            "alpha": [1e-4, 1e-3],
        },
        scoring="accuracy",
    )
    yield Search(
        "network, layers and iterations, Boston",
        standardised(numeric("Boston", 150)),
        MLPRegressor(random_state=0),
        {
            "hidden_layer_sizes": [(50, 50, 50), (50,), (100,), (150,), (200,)],
            "activation": ["tanh", "relu"],
            "max_iter": counts([200, 300, 400, 500], 20, full),
            "alpha": [1e-4, 2e-4, 0.05],
            "learning_rate": ["constant", "adaptive"],
        },
        cv=3,
    )
