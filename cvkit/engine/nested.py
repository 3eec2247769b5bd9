"""Nested cross-validation in which each fit serves two pairs of folds.

The inner folds of outer fold i are the other K - 1 folds. The fit that omits folds i and j is
then inner split j of outer fold i, and inner split i of outer fold j.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cvkit.engine.work import Job, Probe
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
            yield inner_book(i), collect((outer[j] for j in folds if j != i), splits.n_rows)


def count_jobs(splits: Splits) -> int:
    return sum(len(folds) * (len(folds) - 1) // 2 for folds in splits.rounds)


def inner_jobs(splits: Splits) -> Iterator[Job]:
    """One job for each pair of folds, numbered after the outer ones."""
    tests = [split.test for split in splits]
    pairs = ((folds.start, *pair) for folds in splits.rounds for pair in combinations(folds, 2))
    for index, (start, i, j) in enumerate(pairs, len(splits)):
        probes = (
            Probe(inner_book(i), j - start - 1, tests[j]),
            Probe(inner_book(j), i - start, tests[i]),
        )
        split = Split(splits.n_rows, np.concatenate([tests[i], tests[j]]))
        yield Job(index, split, probes, f"the inner split without folds {i} and {j}")
