"""What racing saves, and how often it costs the winner. Run `python -m benchmarks.racing`."""

import argparse
import itertools
import time

import numpy as np
from scipy.stats import gmean
from sklearn import datasets
from sklearn.base import clone
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.workloads import bundled
from cvkit import CVTuner

SPEED_TARGET, WINNER_TARGET = 2.5, 0.99
ACCURACY, MSE = "accuracy", "neg_mean_squared_error"

TREE_GRID = {"max_depth": [1, 2, 4, 6, 10], "min_samples_leaf": [1, 5, 20, 50]}
KERNEL_GRID = {"C": np.logspace(-1, 2, 4), "gamma": np.logspace(-4, 0, 5)}
TREE = DecisionTreeClassifier(random_state=0), TREE_GRID
REGRESSION_TREE = DecisionTreeRegressor(random_state=0), TREE_GRID
CLASSIFIERS = [
    TREE,
    (SVC(), KERNEL_GRID),
    (KNeighborsClassifier(), {"n_neighbors": range(1, 50, 2)}),
]
REGRESSORS = [
    REGRESSION_TREE,
    (SVR(), KERNEL_GRID),
    (KNeighborsRegressor(), {"n_neighbors": range(1, 31)}),
    (Ridge(), {"alpha": np.logspace(-2, 4, 25)}),
]
POLYNOMIALS = (
    make_pipeline(PolynomialFeatures(), StandardScaler(), LinearRegression()),
    {"polynomialfeatures__degree": range(1, 9)},
)
"""Wild candidates: on an extreme row, a high degree makes an enormous error."""


def prepared(data, scoring, n_rows=None, seed=0):
    """Standardised features, and a standardised y for a regression, on a sample of the rows."""
    rows = np.random.default_rng(seed).permutation(len(data[1]))[:n_rows]
    X, y = (part[rows] for part in data)
    return scale(X), scale(y) if scoring == MSE else y


def workloads():
    """The timed searches, by name: a model, its metric and its data."""
    friedman = datasets.make_friedman1(600, noise=1, random_state=0)
    leaves = TREE[0], {"min_samples_leaf": range(1, 61, 3)}
    return {
        "tree, breast cancer": (leaves, ACCURACY, bundled("breast_cancer")),
        "tree, digits": (TREE, ACCURACY, bundled("digits")),
        "tree, Friedman": (REGRESSION_TREE, MSE, friedman),
        "SVC, breast cancer": ((SVC(), KERNEL_GRID), ACCURACY, bundled("breast_cancer")),
        "SVC, 600 digits": ((SVC(), KERNEL_GRID), ACCURACY, bundled("digits", 600)),
        "SVR, diabetes": ((SVR(), KERNEL_GRID), MSE, bundled("diabetes")),
        "SVR, Friedman": ((SVR(), KERNEL_GRID), MSE, friedman),
    }


def varied_searches(seed):
    """Endless searches: each model on each kind of data, with 100 to 500 rows.

    The folds are shuffled or in row order, and the metric is a mean over rows or is not.
    """
    rng = np.random.default_rng(seed)
    while True:
        state = {"random_state": int(rng.integers(2**31))}
        labelled = [
            *map(bundled, ("breast_cancer", "digits", "wine")),
            datasets.make_classification(500, 10, n_informative=4, flip_y=0.2, **state),
            datasets.make_classification(500, 10, weights=[0.9], **state),
            datasets.make_moons(500, noise=0.3, **state),
            (rng.normal(size=(500, 5)), rng.integers(2, size=500)),
        ]
        X = rng.normal(size=(500, 5))
        numeric = [
            bundled("diabetes"),
            datasets.make_friedman1(500, noise=1, **state),
            datasets.make_regression(500, 30, noise=100, **state),
            (X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.standard_t(3, size=500)),
            (X, X[:, 0] + X[:, 1] ** 2 + rng.standard_t(1.5, size=500)),
            (np.exp(X), np.exp(X[:, 0] + 0.5 * X[:, 1] + 0.5 * rng.normal(size=500))),
        ]
        skewed = [np.exp(0.6 * X[:, :1]), rng.standard_t(3, size=(500, 1)), np.exp(0.4 * X[:, :2])]
        curves = [(x, np.sin(2 * x[:, 0]) + 0.2 * rng.normal(size=500)) for x in skewed * 2]
        for model, data, scoring in [
            *itertools.product(CLASSIFIERS, labelled, [ACCURACY]),
            *itertools.product(REGRESSORS, numeric, [MSE]),
            *itertools.product([POLYNOMIALS], curves, [MSE]),
        ]:
            n_rows, draw = rng.integers(100, 501), int(rng.integers(2**31))
            X_own, y = prepared(data, scoring, n_rows, draw)
            others = ["r2"] if scoring == MSE else ["f1_macro", "roc_auc"][: 1 + (y.max() == 1)]
            cv = 10 if rng.integers(2) else KFold(10, shuffle=True, random_state=draw)
            metric = str(rng.choice(others)) if rng.integers(2) else scoring
            yield CVTuner(*model, scoring=metric, cv=cv, refit=False), (X_own, y)


def regret(full, index):
    """How far a candidate's full CV loss is behind the best, in the best's standard errors."""
    gap = full.cv_losses_[index] - full.best_loss_
    return 0.0 if np.isclose(gap, 0) else gap / full.cv_standard_errors_[full.best_index_]


def winners(n_searches, seed=0):
    """For each search, the racing winner's regret and the share of the splits that were run."""
    rows = []
    for full, data in itertools.islice(varied_searches(seed), n_searches):
        raced = clone(full).set_params(race=True).fit(*data)
        scores = [raced.cv_results_[f"split{k}_test_score"] for k in range(raced.n_splits_)]
        rows.append((regret(full.fit(*data), raced.best_index_), np.isfinite(scores).mean()))
    return np.transpose(rows)


def report_winners(n_searches):
    regrets, shares = winners(n_searches)
    print(
        f"Of {n_searches} searches, the racing winner is within one standard error of the best in "
        f"{np.mean(regrets <= 1):.1%} (target {WINNER_TARGET:.0%}) and is the best in "
        f"{np.mean(regrets == 0):.1%}. The worst is {regrets.max():.2f} standard errors behind. "
        f"The races ran {shares.mean():.0%} of the pairs of a candidate and a split.\n"
    )


def report_speed(n_runs, clock):
    print("| search | GridSearchCV, s | racing | fits | regret | halving | regret |")
    print("|---" * 7 + "|")
    ratios = []
    for name, (model, scoring, raw) in workloads().items():
        data, folds = prepared(raw, scoring), KFold(10, shuffle=True, random_state=0)
        options = {"scoring": scoring, "cv": folds, "refit": False}
        raced = CVTuner(*model, race=True, shortcuts=False, **options)
        halving = HalvingGridSearchCV(*model, random_state=0, **options)
        searches, seconds = (GridSearchCV(*model, **options), raced, halving), []
        for search in searches * n_runs:
            start = clock()
            search.fit(*data)
            seconds.append(clock() - start)
        grid, *others = np.median(np.reshape(seconds, (n_runs, -1)), axis=0)
        ratios.append(grid / np.array(others))
        full = CVTuner(*model, **options).fit(*data)
        halved = full.cv_results_["params"].index(halving.best_params_)
        print(
            f"| {name} | {grid:.2f} | {ratios[-1][0]:.1f}× | "
            f"{raced.n_fits_} of {full.n_splits_ * len(full.cv_losses_)} | "
            f"{regret(full, raced.best_index_):.2f} | {ratios[-1][1]:.1f}× | "
            f"{regret(full, halved):.2f} |",
            flush=True,
        )
    racing, halving = gmean(ratios)
    print(
        f"\nGeometric means: racing {racing:.2f}× (target {SPEED_TARGET}×), halving {halving:.2f}×."
    )
    print("Regret is the winner's full CV loss minus the best, in standard errors of the best.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["winners", "speed"])
    parser.add_argument("--searches", type=int, default=510, help="for the winners")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each search")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.only != "speed":
            report_winners(arguments.searches)
        if arguments.only != "winners":
            clock = time.process_time if arguments.cpu_time else time.perf_counter
            report_speed(arguments.runs, clock)


if __name__ == "__main__":
    main()
