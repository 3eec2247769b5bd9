"""Nested cross-validation in which each fit serves two pairs of folds.

The inner folds of outer fold i are the other K - 1 folds. The fit that omits folds i and j is
then inner split j of outer fold i, and inner split i of outer fold j.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cvkit.engine.work import Job, Probe
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Split, Splits, collect


def inner_book(outer: int) -> str:
    return f"outer fold {outer}"


def check_nestable(splits: Splits) -> None:
    if not splits.partitions or min(map(len, splits.rounds)) < 3:
        raise ValueError(
            "optimism='nested' needs K-fold splits with K ≥ 3: each row tested once per repeat, "
            "and trained on otherwise. Use KFoldSplit, or optimism='bootstrap'."
        )


def inner_splits(splits: Splits) -> Iterator[tuple[str, Splits]]:
    """For each outer fold, its book and the test sets of its inner search."""
    outer = list(splits)
    for folds in splits.rounds:
        for i in folds:
            yield (
                inner_book(i),
                collect(
                    (Split(splits.n_rows, _within(outer[j], outer[i])) for j in folds if j != i),
                    splits.n_rows,
                ),
            )


def _within(inner: Split, outer: Split) -> Array:
    """The test rows of one fold that another trains on."""
    rows = (
        inner.test if outer.listed_train is None else inner.test[np.isin(inner.test, outer.train)]
    )
    if not len(rows):
        raise ValueError("optimism='nested' needs each fold to train on some of every other fold.")
    return rows


def count_jobs(splits: Splits) -> int:
    return sum(len(folds) * (len(folds) - 1) // 2 for folds in splits.rounds)


def inner_jobs(splits: Splits) -> Iterator[Job]:
    """One job for each pair of folds, numbered after the outer ones."""
    outer = list(splits)
    pairs = ((folds.start, *pair) for folds in splits.rounds for pair in combinations(folds, 2))
    for index, (start, i, j) in enumerate(pairs, len(splits)):
        probes = (
            Probe(inner_book(i), j - start - 1, _within(outer[j], outer[i])),
            Probe(inner_book(j), i - start, _within(outer[i], outer[j])),
        )
        both = outer[i], outer[j]
        listed = any(one.listed_train is not None for one in both)
        train = np.intersect1d(outer[i].train, outer[j].train) if listed else None
        split = Split(splits.n_rows, np.concatenate([one.test for one in both]), train)
        yield Job(index, split, probes, f"the inner split without folds {i} and {j}")
