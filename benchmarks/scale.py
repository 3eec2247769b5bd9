"""Time and peak memory of large searches. Each runs in a process of its own.

Run `python -m benchmarks.scale` on Linux.
"""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from benchmarks.timing import duration, machine, print_table, race
from cvkit import CVTuner, LeaveOneOutSplit

RIDGE = Ridge(), {"alpha": np.logspace(-2, 6, 100)}
KNN = KNeighborsRegressor(), {"n_neighbors": range(1, 51)}
SEARCHES = [
    ("Ridge, 100 alphas", RIDGE, (100_000, 50), None, 3),
    ("Ridge, 100 alphas", RIDGE, (1_000_000, 50), None, 3),
    ("KNN, 50 k", KNN, (100_000, 8), None, 1),
    ("Ridge, 100 alphas, leave-one-out", RIDGE, (100_000, 50), LeaveOneOutSplit(), 1),
    ("Ridge, 100 alphas, leave-one-out", RIDGE, (200_000, 50), LeaveOneOutSplit(), 1),
]


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(search, shape, cv, repeats):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    y = X[:, 0] + rng.normal(size=len(X))
    before = megabytes("VmRSS")
    with threadpool_limits(1):
        seconds, _ = race({"ours": lambda: CVTuner(*search, cv=cv).fit(X, y)}, repeats)
    return (
        duration(seconds["ours"]),
        f"{X.nbytes / 1e6:.0f} MB",
        f"{megabytes('VmHWM') - before:.0f} MB",
    )


def main():
    rows = []
    for name, search, shape, cv, repeats in SEARCHES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(measure, search, shape, cv, repeats).result()
        rows.append([name, f"{shape[0]:,} × {shape[1]}", *figures])
    print_table(
        ["search, with its refit", "data", "time", "size of X", "peak beyond the data"], rows
    )
    print(machine())


if __name__ == "__main__":
    main()
