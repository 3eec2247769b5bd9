"""Searches that are large in other ways than rows, at full size and at a tenth of it.

Each runs in a process of its own, under a cap of 6 GB. Run `python -m benchmarks.growth` on Linux.
"""

import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.scale import megabytes
from benchmarks.timing import duration, machine, print_table, race
from cvkit import CVTuner

CAP = 6 * 10**9


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def ridge(n_alphas):
    return Ridge(), {"alpha": np.logspace(-2, 4, n_alphas)}


def neighbours(ks, n_classes, scoring=None):
    y = np.random.default_rng(0).permutation(10 * n_classes) % n_classes
    return KNeighborsClassifier(), {"n_neighbors": ks}, normal(len(y), 10), y, scoring


def one_hot(n_columns):
    codes = np.random.default_rng(0).integers(20, size=(n_columns // 20, 3000))
    return LinearRegression(), {}, np.hstack(np.eye(20)[codes]), normal(3000), None


def steps(count):
    model = make_pipeline(*(StandardScaler() for _ in range(count)), Ridge())
    return model, {"ridge__alpha": [1, 2]}, normal(20_000, 50), normal(20_000), None


SEARCHES = {
    "Ridge, 500 × 5, {:,} alphas": (
        250_000,
        lambda n: (*ridge(n), normal(500, 5), normal(500), None),
    ),
    "Ridge, 3 alphas, {:,} outputs": (
        10_000,
        lambda n: (*ridge(3), normal(500, 20), normal(500, n), None),
    ),
    "Ridge, 100 alphas, {:,} outputs": (
        1000,
        lambda n: (*ridge(100), normal(500, 20), normal(500, n), None),
    ),
    "KNN, 60 k, f1_macro, {:,} classes": (1000, lambda n: neighbours(range(1, 61), n, "f1_macro")),
    "KNN, k in 5, 50, 100, {:,} classes": (1000, lambda n: neighbours([5, 50, 100], n)),
    "least squares, {:,} full one-hot columns": (800, one_hot),
    "{:,} steps on 8 MB": (100, steps),
}
MOST_TO_COMPARE = 3
"""GridSearchCV is timed on the searches with at most this many candidates."""


def measure(name, size):
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    warnings.simplefilter("ignore")
    model, grid, X, y, scoring = SEARCHES[name][1](size)
    options, before = {"scoring": scoring, "refit": False}, megabytes("VmRSS")
    with threadpool_limits(1):
        runs = {"ours": lambda: CVTuner(model, grid, **options).fit(X, y).n_splits_}
        seconds, _ = race(runs, 1)
        peak, ratio = megabytes("VmHWM") - before, ""
        if all(len(values) <= MOST_TO_COMPARE for values in grid.values()):
            peer = GridSearchCV(model, grid, cv=KFold(10, shuffle=True, random_state=0), **options)
            seconds, _ = race(runs | {"peer": lambda: peer.fit(X, y)}, 1)
            ratio = f"{seconds['peer'] / seconds['ours']:.1f}×"
    return [name.format(size), duration(seconds["ours"]), ratio, f"{peak:.0f} MB"]


def main():
    rows = []
    for name, (size, _) in SEARCHES.items():
        for part in (size // 10, size):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                rows.append(process.submit(measure, name, part).result())
    print_table(["search", "time", "against GridSearchCV", "peak beyond the data"], rows)
    print(machine())


if __name__ == "__main__":
    main()
