"""Twenty more searches, with the families in about the survey's proportions, on other data.

Each is a pipeline from a frame of 200 to 100,000 rows, and half of them have two workers.
"""

import numpy as np
from scipy.stats import loguniform, randint, uniform
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.searches.data import frame
from benchmarks.searches.search import Aim, Search
from benchmarks.workloads import bundled

AIMS = [
    Aim("seeded, geometric mean"),
    Aim("seeded, median", statistic=np.median),
    Aim("seeded, minimum", 1, statistic=min),
    Aim("seeded, two workers, geometric mean", names="n_jobs=2"),
    Aim("unseeded, geometric mean", figure="unseeded"),
    Aim("further gain of a race, geometric mean", figure="race"),
]


def piped(name, data, model, grid, **options):
    """A search of the model behind the usual treatment of numbers and of strings."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return Search(
        f"{name}, {len(data[1]):,} rows" + ", n_jobs=2" * ("n_jobs" in options),
        data,
        Pipeline([("columns", columns), ("model", model)]),
        {f"model__{setting}": values for setting, values in grid.items()},
        **options,
    )


def searches(full):
    """These have one size, whatever `full` is."""
    yield from forests()
    yield from support_vectors()
    yield from boosting()
    yield from linear_models()
    yield from others()


def forests():
    classifier = RandomForestClassifier(random_state=0)
    regressor = RandomForestRegressor(random_state=0)
    yield piped(
        "forest, Pima",
        frame("Pima"),
        classifier,
        {"n_estimators": [10, 20, 40], "max_depth": [3, 5, None], "min_samples_leaf": [1, 3]},
        scoring="roc_auc",
    )
    yield piped(
        "forest, diabetes",
        bundled("diabetes", as_frame=True),
        regressor,
        {"n_estimators": [10, 20, 30], "max_depth": [None, 10, 20], "min_samples_leaf": [1, 2, 4]},
        scoring="neg_mean_squared_error",
        n_jobs=2,
    )
    yield piped(
        "forest, random 8, Sacramento",
        frame("Sacramento"),
        regressor,
        {
            "n_estimators": randint(5, 30),
            "max_depth": randint(3, 20),
            "max_features": [0.3, "sqrt"],
        },
        n_iter=8,
    )
    yield piped(
        "forest, Titanic",
        frame("Titanic"),
        classifier,
        {"n_estimators": [15, 30], "max_depth": [5, 10, None], "min_samples_split": [2, 5, 10]},
        scoring="f1",
        n_jobs=2,
    )
    yield piped(
        "forest, mortgages",
        frame("mortgages"),
        classifier,
        {
            "n_estimators": [15, 30],
            "max_depth": [8, None],
            "criterion": ["gini", "entropy"],
            "class_weight": [None, "balanced"],
        },
        scoring="f1",
        n_jobs=2,
    )
    yield piped(
        "forest, job lengths",
        frame("job lengths"),
        classifier,
        {"n_estimators": [5, 10], "max_depth": [10, None], "max_features": ["sqrt", "log2"]},
        cv=3,
        scoring="f1_macro",
    )
    yield piped(
        "forest, fertility",
        frame("fertility", 100_000),
        classifier,
        {"n_estimators": [4, 8], "max_depth": [4, 8, None]},
        cv=3,
        scoring="roc_auc",
        n_jobs=2,
    )


def support_vectors():
    yield piped(
        "SVC, colleges",
        frame("colleges"),
        SVC(),
        {"C": [0.01, 0.1, 1, 10], "kernel": ["linear", "rbf", "poly"], "gamma": ["scale", "auto"]},
        scoring="roc_auc",
    )
    yield piped(
        "SVR, wages",
        frame("wages"),
        SVR(),
        {"C": [0.03, 0.1, 1], "kernel": ["linear", "rbf"], "epsilon": [0.1, 0.2]},
        cv=3,
        scoring="neg_mean_absolute_error",
        n_jobs=2,
    )
    yield piped(
        "SVC, spam",
        frame("spam"),
        SVC(),
        {"C": [0.1, 1, 10], "kernel": ["rbf", "sigmoid"]},
        cv=3,
        scoring="f1",
    )


def boosting():
    yield piped(
        "XGBoost, loans",
        frame("loans"),
        XGBClassifier(random_state=0, n_jobs=1),
        {"n_estimators": [20, 40], "max_depth": [3, 6], "learning_rate": [0.05, 0.2]},
        scoring="roc_auc",
        n_jobs=2,
    )
    yield piped(
        "XGBoost, random 10, earnings",
        frame("earnings"),
        XGBRegressor(random_state=0, n_jobs=1),
        {
            "n_estimators": randint(20, 80),
            "max_depth": randint(3, 8),
            "learning_rate": loguniform(0.03, 0.3),
            "subsample": uniform(0.6, 0.4),
        },
        n_iter=10,
        cv=3,
        scoring="neg_root_mean_squared_error",
    )
    yield piped(
        "boosting, car seats",
        frame("car seats"),
        GradientBoostingRegressor(random_state=0),
        {"n_estimators": [25, 50, 100], "learning_rate": [0.05, 0.2], "max_depth": [2, 3]},
    )
    yield piped(
        "histogram boosting, smokers",
        frame("smokers"),
        HistGradientBoostingClassifier(random_state=0),
        {"max_iter": [20, 40, 80], "learning_rate": [0.05, 0.2], "max_leaf_nodes": [7, 31]},
        scoring="neg_log_loss",
        n_jobs=2,
    )


def linear_models():
    logistic = LogisticRegression(max_iter=1000, random_state=0)
    yield piped(
        "logistic, telecom",
        frame("telecom"),
        logistic,
        {"C": np.logspace(-2, 2, 5), "solver": ["lbfgs", "liblinear"]},
        scoring="roc_auc",
    )
    yield piped(
        "logistic, caravans",
        frame("caravans"),
        logistic,
        {"C": np.logspace(-4, 1, 6), "class_weight": [None, "balanced"]},
        scoring="f1",
        n_jobs=2,
    )
    yield piped(
        "lasso, hitters",
        frame("hitters"),
        Lasso(max_iter=10_000),
        {"alpha": np.logspace(-1, 2, 30)},
        scoring="neg_mean_squared_error",
    )


def others():
    yield piped(
        "KNN, defaults",
        frame("defaults"),
        KNeighborsClassifier(),
        {"n_neighbors": range(1, 24, 2), "weights": ["uniform", "distance"]},
        scoring="f1",
        n_jobs=2,
    )
    yield piped(
        "tree, insurance",
        frame("insurance"),
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [3, 5, 10, None], "min_samples_leaf": [1, 5, 20]},
        scoring="roc_auc",
    )
    yield piped(
        "network, penguins",
        frame("penguins"),
        MLPClassifier(random_state=0),
        {"hidden_layer_sizes": [(20,), (50,)], "alpha": [1e-4, 0.01, 1], "max_iter": [100, 200]},
        scoring="f1_macro",
        n_jobs=2,
    )
