"""The searches of the calibration study, and the gates that some of them must pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.calibration import populations as draw
from cvkit import BootstrapSplit, HoldoutSplit, KFoldSplit, RollingOriginSplit


@dataclass(frozen=True)
class Gate:
    """Limits on an estimate's figures, for a design's full number of data sets."""

    bias: tuple[float, float] = (-math.inf, math.inf)
    rmse: float = math.inf
    coverage: float = 0.0
    width: float = math.inf


@dataclass(frozen=True)
class Design:
    name: str
    population: Callable
    model: tuple
    """An estimator and its grid."""
    n_sets: int
    n_nested: int = 0
    """On how many of the data sets nested CV is run too."""
    options: dict = field(default_factory=dict)
    """For CVTuner. The splitter is KFoldSplit(10) unless one is given."""
    gate: Gate | None = None
    least_coverage: float = 0.93


class SubsetClassifier(ClassifierMixin, BaseEstimator):
    """Least squares on some columns, thresholded at one half."""

    def __init__(self, columns=(0,)):
        self.columns = columns

    def _design(self, X):
        design = X[:, (0, *self.columns)]
        design[:, 0] = 1
        return design

    def fit(self, X, y):
        design, self.classes_ = self._design(X), np.arange(2)
        self.coef_ = np.linalg.solve(design.T @ design, design.T @ y)
        return self

    def predict_proba(self, X):
        share = (self._design(X) @ self.coef_).clip(0, 1)
        return np.column_stack([1 - share, share])

    def predict(self, X):
        return (self._design(X) @ self.coef_ > 0.5).astype(int)


def triples(count, n_features=100):
    rng = np.random.default_rng(0)
    return [tuple(rng.choice(n_features, 3, replace=False).tolist()) for _ in range(count)]


ODD = range(1, 30, 2)
VOTES = KNeighborsClassifier(algorithm="brute"), {"n_neighbors": ODD}
MEANS = KNeighborsRegressor(algorithm="brute"), {"n_neighbors": range(1, 31)}
SCALED = make_pipeline(StandardScaler(), VOTES[0]), {"kneighborsclassifier__n_neighbors": ODD}
RIDGE = Ridge(), {"alpha": np.logspace(-1, 4, 20)}
POLYNOMIALS = (
    make_pipeline(PolynomialFeatures(), StandardScaler(), LinearRegression()),
    {"polynomialfeatures__degree": range(1, 11)},
)
SUBSETS = SubsetClassifier(), {"columns": triples(150)}
TREES = (
    DecisionTreeClassifier(random_state=0),
    {"max_depth": [1, 3, 8], "min_samples_leaf": [1, 5, 15]},
)
CUT_TREES = (
    DecisionTreeClassifier(random_state=0),
    {"max_depth": [1, 2, 3, 5, 8], "min_samples_split": [2, 10, 30]},
)
BOOSTING = (
    LGBMClassifier(
        n_estimators=500, early_stopping_round=10, min_child_samples=5, verbose=-1, n_jobs=1
    ),
    {"num_leaves": [2, 4, 16], "learning_rate": [0.1, 0.3]},
)
EARLY = {"validation_size": 0.2, "cv": KFoldSplit(5)}
BAYES = GaussianNB(), {"var_smoothing": [1e-9, 0.3, 1, 3]}
LDA = LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.0, 0.3, 0.9]}

MSE, STRATIFIED = {"loss": "mse"}, {"cv": None}
ONE_SE, RACE = {"selection": "one_se"}, {"race": True}
wide_noise = partial(draw.noise, n_features=100)

GATED = [
    Design("KNN noise", draw.noise, VOTES, 400, 200, gate=Gate((-0.015, 0.008), 0.064, 0.95, 0.29)),
    Design("KNN signal", draw.classes, VOTES, 400, 200, gate=Gate((-0.007, 0.015))),
    Design(
        "KNN regression", draw.curve, MEANS, 1000, 100, MSE, Gate((-0.01, 0.1), math.inf, 0.94, 2.1)
    ),
    Design("subsets noise", wide_noise, SUBSETS, 200, 20, gate=Gate((-0.039, 0.01))),
    Design(
        "KNN noise, 5 × 10-fold",
        draw.noise,
        VOTES,
        400,
        options={"cv": KFoldSplit(10, n_repeats=5)},
        gate=Gate(coverage=0.94),
    ),
    Design("KNN regression, groups", draw.grouped, MEANS, 400, 50, MSE, Gate(coverage=0.91)),
]
FEW_GROUPS = [
    Design(
        f"{n_groups} groups, {name}",
        partial(draw.patients, n_groups=n_groups, binary=model is not RIDGE),
        model,
        300,
        options={"cv": None} | options,
        least_coverage=0.9,
    )
    for n_groups in (8, 10, 20)
    for name, model, options in (
        ("one label each", VOTES, {}),
        ("one label each, Brier", BAYES, {"loss": "brier"}),
        ("one level each, MSE", RIDGE, MSE),
        ("one level each, R²", RIDGE, {}),
    )
]
DESIGNS = [
    *GATED,
    *FEW_GROUPS,
    Design("ridge", draw.plane, RIDGE, 300, 50, MSE),
    Design("polynomials", draw.parabola, POLYNOMIALS, 300, options=MSE),
    Design("trees noise", draw.noise, TREES, 150, 50),
    Design("trees signal", draw.classes, TREES, 150, 50),
    Design("cut trees, noise", draw.noise, CUT_TREES, 300, options={"shortcuts": "redraw"}),
    Design("cut trees, signal", draw.classes, CUT_TREES, 300, options={"shortcuts": "redraw"}),
    Design("early stopping, noise", draw.noise, BOOSTING, 300, options=EARLY, least_coverage=0.92),
    *(
        Design(
            f"early stopping, {name}",
            partial(draw.classes, n_rows=200),
            BOOSTING,
            300,
            options=EARLY | metric,
            least_coverage=0.92,
        )
        for name, metric in (
            ("0/1 loss", {}),
            ("log loss", {"loss": "log_loss"}),
            ("AUC", {"scoring": "roc_auc"}),
        )
    ),
    Design(
        "early stopping, groups",
        partial(draw.grouped, binary=True),
        BOOSTING,
        300,
        options=EARLY | {"loss": "brier"},
        least_coverage=0.92,
    ),
    Design("stratified, noise", draw.noise, VOTES, 300, 100, STRATIFIED),
    Design("stratified, signal", draw.classes, VOTES, 300, 100, STRATIFIED),
    Design("one-SE, noise", draw.noise, VOTES, 300, 100, ONE_SE),
    Design("one-SE, signal", draw.classes, VOTES, 300, 100, ONE_SE),
    Design("one-SE, regression", draw.curve, MEANS, 300, 50, ONE_SE | MSE),
    Design("racing, noise", draw.noise, VOTES, 300, 0, RACE),
    Design("racing, signal", draw.classes, VOTES, 300, 0, RACE),
    Design("racing, regression", draw.curve, MEANS, 300, 0, RACE | MSE),
    Design("racing, subsets noise", wide_noise, SUBSETS, 100, 0, RACE),
    Design(
        "F1, 30% positive",
        partial(draw.classes, shift=-1.3),
        VOTES,
        300,
        100,
        STRATIFIED | {"scoring": "f1"},
    ),
    Design(
        "F1, 10% positive",
        partial(draw.classes, shift=-3.2),
        VOTES,
        300,
        100,
        STRATIFIED | {"scoring": "f1"},
    ),
    Design(
        "AUC, 7% positive",
        partial(draw.classes, n_rows=150, shift=-3.7),
        VOTES,
        300,
        100,
        STRATIFIED | {"scoring": "roc_auc"},
    ),
    Design("log loss", partial(draw.classes, n_features=10), LDA, 200, 30, {"loss": "log_loss"}),
    Design("0/1 loss, groups", partial(draw.grouped, binary=True), VOTES, 300, 100),
    Design("groups of uneven size", partial(draw.grouped, uneven=True), RIDGE, 300, 50, MSE),
    Design("weights, regression", draw.weighted, RIDGE, 600, 50, MSE),
    Design("weights, 0/1 loss", partial(draw.weighted, binary=True), BAYES, 200, 50),
    Design("bootstrap splits", draw.classes, VOTES, 200, options={"cv": BootstrapSplit(50)}),
    Design("one hold-out", draw.classes, VOTES, 300, options={"cv": HoldoutSplit()}),
    Design("forward splits", draw.series, RIDGE, 300, options=MSE | {"cv": RollingOriginSplit()}),
    Design(
        "breast cancer, 60 rows",
        partial(draw.real, name="breast_cancer", n_rows=60),
        SCALED,
        300,
        100,
        STRATIFIED,
    ),
    Design(
        "digits, 150 rows",
        partial(draw.real, name="digits", n_rows=150),
        VOTES,
        200,
        50,
        STRATIFIED,
    ),
    Design(
        "wine, 50 rows", partial(draw.real, name="wine", n_rows=50), SCALED, 300, 100, STRATIFIED
    ),
    Design(
        "diabetes, 60 rows, R²",
        partial(draw.real, name="diabetes", n_rows=60),
        (Ridge(), {"alpha": np.logspace(-4, 1, 20)}),
        300,
        50,
        {"cv": KFoldSplit(10), "scoring": "r2", "aggregate": "pooled"},
    ),
]
