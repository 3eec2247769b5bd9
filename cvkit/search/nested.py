"""Nested cross-validation in which each fit serves two pairs of folds.

The inner folds of outer fold i are the other K - 1 folds. The fit that omits folds i and j is
then inner split j of outer fold i, and inner split i of outer fold j.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from cvkit.execution.jobs import EvalSet, Job
from cvkit.inference.selection import SelectionRule
from cvkit.search.statistics import standard_errors
from cvkit.search.table import Request, ScoreTable, SetTable
from cvkit.splitters.splits import Split, Splits, collect
from cvkit.utils.types import Array, MetricName


class Nested:
    """Every candidate on every inner split."""

    def ask(self, table: ScoreTable) -> Request | None:
        pairs = ~table.done & table.entrants
        return Request(pairs) if pairs.any() else None


def check_nestable(splits: Splits) -> None:
    if not splits.partitions or min(map(len, splits.rounds)) < 3:
        raise ValueError(
            "optimism='nested' needs K-fold splits with K ≥ 3: each row tested once per repeat, "
            "and trained on otherwise. Use KFoldSplit, or optimism='bootstrap'."
        )


def inner_splits(splits: Splits) -> Iterator[tuple[int, Splits]]:
    """For each outer fold, its number and the test sets of its inner search."""
    outer = list(splits)
    for folds in splits.rounds:
        for i in folds:
            yield (
                i,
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
        eval_sets = (
            EvalSet(i, j - start - 1, _within(outer[j], outer[i])),
            EvalSet(j, i - start, _within(outer[i], outer[j])),
        )
        both = outer[i], outer[j]
        listed = any(one.listed_train is not None for one in both)
        train = np.intersect1d(outer[i].train, outer[j].train) if listed else None
        split = Split(splits.n_rows, np.concatenate([one.test for one in both]), train)
        yield Job(index, split, eval_sets, f"the inner split without folds {i} and {j}")


def follow_inner_winners(
    table: ScoreTable, name: MetricName, rule: SelectionRule
) -> SetTable | None:
    """The scores of each outer fold's inner winner. None if some inner search has no winner."""
    followed = SetTable(table.test.bound, table.test.splits, 1)
    choices = np.empty(len(table.test.splits), dtype=np.intp)
    for outer in range(len(choices)):
        inner = table.sets[outer][name]
        if not np.isfinite(losses := inner.losses()).any():
            return None
        errors = None if rule.complexity is None else standard_errors(inner)
        choices[outer] = replace(rule, errors=errors).pick(losses)
    for candidates, block in table.test.kept:
        if len(column := np.flatnonzero(candidates == choices[block.splits[0]])):
            followed.add(np.array([0]), block.select(column))
    return followed
