"""The default splits beside GridSearchCV's, on rows whose order matters in different ways.

Run `python -m benchmarks.row_order`. The exit status is 1 if a target is missed.
"""

import argparse
import sys
import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from threadpoolctl import threadpool_limits

from benchmarks.calibration.study import Figure
from benchmarks.timing import print_table, race
from cvkit import CVTuner, KFoldSplit
from cvkit.splitters.choice import Dataset

N = 600
"""Each kind gives twice as many rows: a sample, and then the rows that tell the truth."""


def drift(rng, *shape, memory=0.98):
    noise = rng.normal(size=(shape[0] + 200, *shape[1:]))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[200:]


def drifting(rng, memory=0.98):
    paths = drift(rng, 2 * N, 6, memory=memory)
    return paths[:, :5], paths[:, 5]


def weak_drift(rng):
    X, y = drifting(rng)
    return X, 0.35 * y + rng.normal(size=2 * N)


def with_outliers(rng):
    """A few huge values, in the sample and the later rows alike, hide the autocorrelation."""
    X, y = drifting(rng)
    return X, y + 100 * (np.arange(2 * N) % 100 == 50) * rng.choice([-1, 1], 2 * N)


def seasons(rng):
    """Each of twelve months has a level that drifts from year to year."""
    paths = drift(rng, 2 * N // 12, 12, 6, memory=0.9).reshape(2 * N, 6)
    return paths[:, :5], paths[:, 5]


def panel(rng, stacked):
    paths = drift(rng, 2 * N // 5, 5, 6)
    halves = [half.swapaxes(0, 1) if stacked else half for half in np.split(paths, 2)]
    rows = np.concatenate([half.reshape(N, 6) for half in halves])
    return rows[:, :5], rows[:, 5]


def copies(rng, share=1.0):
    source = np.repeat(np.arange(2 * N), 1 + 2 * (rng.random(2 * N) < share))[: 2 * N]
    rows = rng.normal(size=(2 * N, 6))[source]
    return rows[:, :5], rows[:, 5]


def cumulative(rng):
    return np.arange(2.0 * N)[:, None], rng.poisson(3, 2 * N).cumsum()


def independent(rng):
    X = rng.normal(size=(2 * N, 3))
    return X, X[:, 0] + 0.5 * rng.normal(size=2 * N)


def labels(kind):
    def draw(rng):
        X, y = kind(rng)
        return X, y > 0

    return draw


def in_order_of_y(kind):
    def draw(rng):
        X, y = kind(rng)
        order = np.concatenate([np.argsort(y[:N], kind="stable"), np.arange(N, 2 * N)])
        return X[order], y[order]

    return draw


KINDS = {
    "a drifting target": drifting,
    "drifting labels": labels(drifting),
    "a short memory": partial(drifting, memory=0.7),
    "a weak drift in noise": weak_drift,
    "a drift with outliers": with_outliers,
    "seasons": seasons,
    "an interleaved panel": partial(panel, stacked=False),
    "a stacked panel": partial(panel, stacked=True),
    "adjacent copies": labels(copies),
    "copies of a tenth of the rows": labels(partial(copies, share=0.1)),
    "classes in blocks, with copies": in_order_of_y(labels(copies)),
    "a sorted target, with copies": in_order_of_y(copies),
    "a cumulative series": cumulative,
    "merely sorted by the target": in_order_of_y(independent),
    "merely sorted by class": in_order_of_y(labels(independent)),
    "independent rows": independent,
}


def errors(kind, seed):
    """The CV loss less the loss on later rows: for the default, GridSearchCV, and a shuffle."""
    X, y = KINDS[kind](np.random.default_rng(seed))
    classes = y.dtype == bool
    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(3)
    scoring = "accuracy" if classes else "neg_mean_absolute_error"
    shuffled = partial(CVTuner, cv=KFoldSplit(stratify=classes))
    searches = [
        s(model, {}, scoring=scoring).fit(X[:N], y[:N]) for s in (CVTuner, GridSearchCV, shuffled)
    ]
    return searches[0].score(X[N:], y[N:]) - np.array([s.best_score_ for s in searches])


def judge(kind, n_sets):
    """The three mean errors, and whether the default meets its aim within two standard errors."""
    ours, theirs, shuffled = table = np.transpose([errors(kind, seed) for seed in range(n_sets)])
    figures = [Figure.mean_of(column) for column in table]
    behind = [Figure.mean_of(ours - other) for other in (theirs, 0)]
    met = any(gap.value >= -2 * gap.error for gap in behind)
    if kind.startswith("merely"):
        gap = Figure.mean_of(ours - shuffled)
        met = met and abs(gap.value) <= max(2 * gap.error, figures[0].error)
    return figures, met


TARGETS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy-tailed": lambda rng, n: rng.standard_cauchy(n),
    "mostly zero": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.05),
    "two classes": lambda rng, n: rng.integers(2, size=n).astype(str),
    "a class of 3%, or 2 rows": lambda rng, n: rng.permutation(n) < max(2, 0.03 * n),
    "a class of 5 rows": lambda rng, n: rng.permutation(n) < 5,
    "ten classes": lambda rng, n: rng.integers(10, size=n).astype(str),
    "four labels": lambda rng, n: rng.random((n, 4)) < [0.5, 0.2, 0.1, 0.02],
}


def share_shuffled(target, n_rows, n_sets):
    """Of data sets whose rows are independent."""
    rng, X = np.random.default_rng(n_rows), np.zeros((n_rows, 1))
    draws = (TARGETS[target](rng, n_rows) for _ in range(n_sets))
    tables = (Dataset(X, y, None, "regressor" if y.dtype == float else "classifier") for y in draws)
    return np.mean([not table.order.matters for table in tables])


def cost():
    """The test's share of a ridge search on a million rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 50))
    y = X[:, 0] + rng.normal(size=len(X))
    tuner = CVTuner(Ridge(), {"alpha": np.logspace(-2, 6, 100)})
    runs = {"test": lambda: Dataset(X, y, None, "regressor").order, "all": lambda: tuner.fit(X, y)}
    seconds, _ = race(runs, 3)
    return seconds["test"] / seconds["all"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="data sets of each kind")
    n_sets = parser.parse_args().sets
    warnings.simplefilter("ignore", UserWarning)
    verdicts = {kind: judge(kind, n_sets) for kind in KINDS}
    print_table(
        ["order", "cvkit's default", "GridSearchCV's", "shuffled", ""],
        [
            [kind, *(f"{f.value:+.3f} ± {f.error:.3f}" for f in figures), "" if met else "missed"]
            for kind, (figures, met) in verdicts.items()
        ],
    )
    sizes = {20: 1000, 50: 1000, 200: 1000, 2000: 500, 100_000: 100}
    shares = np.array([[share_shuffled(t, *size) for size in sizes.items()] for t in TARGETS])
    print_table(
        ["shuffled, of independent data sets", *(f"{n_rows:,} rows" for n_rows in sizes)],
        [[name, *(f"{s:.1%}" for s in row)] for name, row in zip(TARGETS, shares, strict=True)],
    )
    print(f"On a million rows the test takes {(share := cost()):.1%} of a ridge search.")
    return not all(met for _, met in verdicts.values()) or shares.min() < 0.95 or share > 0.05


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
