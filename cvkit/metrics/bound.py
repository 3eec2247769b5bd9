"""A metric bound to the data and splits of one search, with its way of aggregating folds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from functools import partial
from typing import Any

import numpy as np

from cvkit.metrics.base import Cells, FoldMetric, Metric, SumMetric, add_cells
from cvkit.metrics.functions import as_score
from cvkit.metrics.regression import RSquared
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import ScorerInfo
from cvkit.metrics.target import Target
from cvkit.splitters.splits import Folds, Splits
from cvkit.splitters.units import Units
from cvkit.utils import memory
from cvkit.utils.rows import renumber, slice_params
from cvkit.utils.types import Array, Data, Estimator, Params

MOST_SUMS = 2**18
"""For one candidate. Resampling more would take longer than a quick fit."""
N_TERMS = 4
"""A and B, which add up to each fold's score; and a pair whose ratio over all folds lacks the bias
of small ones, such as a precision of 0 where nothing is predicted. It is weighted by support."""


class Aggregation(Enum):
    """How folds become one number."""

    FOLDS = auto()
    WEIGHTED = auto()
    """The mean of the folds, weighted by their rows."""
    ROOT = auto()
    """The root of the mean of the folds' squares."""
    POOLED = auto()


class Pooling(IntEnum):
    """The metrics that a plain mean of some splits would distort. A level includes those below."""

    NONE = 0
    R_SQUARED = 1
    """Default folds: the winner then has the least MSE."""
    RELATIVE = 2
    """Default folds in row order, each of which spans a narrow range of y."""
    ALL = 3
    """cvkit's splits of groups, which differ in size and in y: every row counts equally."""


@dataclass(frozen=True)
class Scores:
    """One metric's result for a block of candidates on some folds."""

    scores: Array
    """(folds, candidates)"""
    units: Array | None = None
    sums: Array | None = None
    """(units, candidates, statistics), each row weighted as the aggregate weighs it. Without
    `units` they are known only in total. For a linearised metric they are its terms."""

    def select(self, columns: Array) -> "Scores":
        sums = None if self.sums is None else self.sums[:, columns]
        return Scores(self.scores[:, columns], self.units, sums)


@dataclass(frozen=True)
class BoundMetric:
    """Scores folds. Without `units` it gives fold scores only."""

    info: ScorerInfo
    target: Target
    params: Params
    weight: Array
    aggregation: Aggregation = Aggregation.FOLDS
    units: Units | None = None
    usable: Array | None = None
    """Which splits count towards the mean; all, if None."""
    supported: bool = True
    """Whether every fold that counts can estimate the metric by itself."""
    fold_weights: Array | None = None
    """What each split that counts weighs in the mean; the same, if None."""
    linearised: bool = False
    """Whether it is a mean over folds, for which each unit's terms are kept."""

    @property
    def needs_responses(self) -> bool:
        """Whether the aggregate can only be computed from all the predictions."""
        return self.aggregation is Aggregation.POOLED and isinstance(self.info.metric, FoldMetric)

    @property
    def n_sums(self) -> int:
        """How many sums are kept for a candidate."""
        metric = self.info.metric
        width = metric.width(self.target) if isinstance(metric, SumMetric) else 0
        width = N_TERMS if self.linearised else width
        return width * (1 if self.units is None else self.units.count)

    def within_budget(self, n_candidates: int) -> "BoundMetric":
        """With units merged, if there are many statistics or candidates."""
        if self.units is None or not self.n_sums:
            return self
        room = min(MOST_SUMS, memory.cells(memory.UNIT_SUMS) // n_candidates)
        return replace(self, units=self.units.merged(self.units.count * room // self.n_sums))

    @property
    def works_in_squares(self) -> bool:
        """Whether the loss is the root of a mean over all folds, and so is corrected squared."""
        metric = self.info.metric
        root = metric is not None and metric.root and self.info.sign < 0
        return root and self.aggregation is not Aggregation.FOLDS

    def per_fold(self) -> "BoundMetric":
        """The same metric as a plain mean of folds, for rows other than the test sets."""
        return BoundMetric(self.info, self.target, self.params, self.weight)

    def scorer(self, folds: Folds) -> Callable[[Responses], Scores]:
        """A function that scores responses on these folds, with their common work done once."""
        metric = self.info.metric
        if isinstance(metric, SumMetric) and not self.linearised:
            return self._sum_scorer(metric, folds)
        return partial(self._score_whole_fold, folds)

    def counts(self, split: int) -> bool:
        """Whether a split counts towards the mean."""
        return self.usable is None or bool(self.usable[split])

    def score(self, folds: Folds, responses: Responses) -> Scores:
        return self.scorer(folds)(responses)

    def evaluate(self, rows: Array, responses: Responses) -> Array:
        """A fold metric's score for each candidate on these rows."""
        assert isinstance(self.info.metric, FoldMetric)
        params = slice_params(self.params, len(self.weight), rows)
        values = self.info.metric.evaluate(self.target.at(rows), responses, params)
        return self.info.sign * values

    def terms(self, rows: Array, responses: Responses) -> Scores:
        """The scores on these rows, with each unit's terms. They add up to exactly those scores."""
        metric, truth = self.info.metric, self.target.at(rows)
        assert self.units is not None
        units, of_row = renumber(self.units.of_row[rows])
        cells = Cells(of_row, len(units), self.weight[rows])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if isinstance(metric, SumMetric):
                sums, terms = metric.terms(truth, responses, cells)
                totals = metric.totals(truth, Cells.single(cells.weight))
                values = metric.finish(_checked(add_cells(sums)[None]), totals)[0]
                support = metric.support(sums.sum(axis=0), totals[0])[:, None]
            else:
                assert isinstance(metric, FoldMetric)
                support = np.ones(1)
                params = slice_params(self.params, len(self.weight), rows)
                values, terms = metric.terms(truth, responses, params, cells)
            terms = terms[..., [0, 1, 2 if terms.shape[-1] > 2 else 0, 1]]
            terms[..., 2:] *= support
            # Where a denominator is zero the score is a convention, which all rows share.
            above, below = terms[..., 0], terms[..., 1]
            below[:, ~below.any(axis=0)] = cells.weights[:, None] / cells.weight.sum()
            above += below * (values - add_cells(above) / add_cells(below))
        terms[..., ::2] *= self.info.sign
        terms *= cells.weight.sum() if self.aggregation is Aggregation.WEIGHTED else 1.0
        return Scores(self.info.sign * values[None], units, terms)

    def call_scorer(self, rows: Array, estimator: Estimator, X: Data) -> float | dict[str, float]:
        """An opaque scorer's result."""
        y = () if self.target.given is None else (self.target.at(rows).original,)
        params = slice_params(self.params, len(self.weight), rows)
        result = self.info.scorer(estimator, X, *y, **params)
        if isinstance(result, dict):
            return {name: as_score(value) for name, value in result.items()}
        return as_score(result)

    def unit_totals(self, tested: Iterable[Folds]) -> Array:
        """The truth's statistics for each unit, to go with the summed `Scores` of these folds."""
        assert self.info.metric is not None
        assert self.units is not None
        row_weight = np.zeros(len(self.weight))
        for folds in tested:
            weight = self.weight[folds.rows].reshape(-1, folds.size)
            shares = weight * _shares(self.aggregation, weight.sum(axis=1))[:, None]
            np.add.at(row_weight, folds.rows, shares.ravel())
        rows = np.flatnonzero(row_weight)
        cells = Cells(self.units.of_row[rows], self.units.count, row_weight[rows])
        truth = self.target if len(rows) == len(row_weight) else self.target.at(rows)
        return (Metric() if self.linearised else self.info.metric).totals(truth, cells)

    def finish(self, sums: Array, totals: Array) -> Array:
        """Scores from summed statistics."""
        assert isinstance(self.info.metric, SumMetric)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.info.sign * self.info.metric.finish(sums, totals)

    def _score_whole_fold(self, folds: Folds, responses: Responses) -> Scores:
        (split,) = folds.splits
        try:
            if self.counts(split) and self.linearised:
                return self.terms(folds.rows, responses)
            if self.counts(split):
                return Scores(self.evaluate(folds.rows, responses)[None])
        except ValueError:
            if self.aggregation is not Aggregation.POOLED or self.supported:
                raise
        return Scores(np.full((1, responses.count), np.nan))

    def _sum_scorer(self, metric: SumMetric, folds: Folds) -> Callable[[Responses], Scores]:
        truth, weight = self.target.at(folds.rows), self.weight[folds.rows]
        cells = Cells(np.arange(len(weight)) // folds.size, len(folds.splits), weight)
        totals, units, to_units = metric.totals(truth, cells), None, None
        share = _shares(self.aggregation, totals[:, 0, 0])
        if self.units is not None:
            units, of_row = renumber(self.units.of_row[folds.rows])
            if cells.count == 1:  # one fold, which is the sum of its units
                cells = Cells(of_row, len(units), weight)
            else:  # a fold for each row, and units that are sums of folds
                to_units = Cells(of_row, len(units), share)

        def score(responses: Responses) -> Scores:
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                sums = metric.sums(truth, responses, cells)
                by_fold = add_cells(sums)[None] if len(totals) == 1 else sums
                scores = self.info.sign * metric.finish(_checked(by_fold), totals)
            if units is None:
                return Scores(scores)
            return Scores(scores, units, sums * share if to_units is None else to_units.sum(sums))

        return score


def _checked(sums: Array) -> Array:
    if not np.isfinite(sums).all():
        raise ValueError("The predictions, or their losses, contain NaN or infinity.")
    return sums


def _shares(how: Aggregation, fold_weights: Array) -> Array:
    """What a row's weight is multiplied by: under a mean of folds, each fold weighs one."""
    if how in (Aggregation.POOLED, Aggregation.WEIGHTED):
        return np.ones_like(fold_weights)
    return np.divide(1, fold_weights, out=np.zeros_like(fold_weights), where=fold_weights != 0)


def bind(
    loose: BoundMetric, splits: Splits, units: Units, aggregate: str, pooling: Pooling
) -> BoundMetric:
    """Decide how `loose` aggregates these splits, or refuse before anything is fitted."""
    metric = loose.info.metric
    if metric is None and aggregate == "pooled":
        raise ValueError(
            "aggregate='pooled' needs a metric of the predictions, but this scorer needs the "
            "fitted estimator. Use loss, a scorer's name or make_scorer."
        )

    def counted(rows: Array) -> Target:
        return loose.target.at(rows[loose.weight[rows] != 0])

    everywhere = counted(np.flatnonzero(splits.tested))
    supports = _per_split(
        splits, lambda f: metric is None or metric.supports(counted(f.rows[: f.size]), everywhere)
    ).astype(bool)
    weights = _per_split(splits, lambda f: np.abs(loose.weight[f.rows]).reshape(-1, f.size).sum(1))
    usable = (weights > 0) | (aggregate == "folds" or metric is None)
    how = Aggregation.POOLED if aggregate == "pooled" else Aggregation.FOLDS
    if metric is not None and metric.ranking and aggregate != "pooled":
        if not supports.any():
            raise ValueError(
                f"No test set holds every class, so {loose.info.scale.name} is undefined in "
                "each. Use larger, stratified folds, such as cv=KFoldSplit(5, stratify=True)."
            )
        usable &= supports | (aggregate == "folds")
    if aggregate == "auto":
        how = _automatic(metric, pooling, bool(supports[usable].all()))
    if how is Aggregation.WEIGHTED and not np.ptp(weights[usable]):
        how = Aggregation.FOLDS
    root = metric is not None and metric.root
    summed, has_terms = isinstance(metric, SumMetric), metric is not None and metric.has_terms
    averaged = how in (Aggregation.FOLDS, Aggregation.WEIGHTED)
    # With one split, or one row in each, the sums themselves serve or nothing does.
    sums_serve = summed and (len(splits) == 1 or splits.leave_one_out)
    return replace(
        loose,
        aggregation=how,
        units=units if summed or has_terms else None,
        linearised=has_terms and averaged and not sums_serve,
        usable=None if usable.all() else usable,
        supported=bool(supports[usable].all()) and not (root and splits.leave_one_out),
        fold_weights=weights[usable] if how is Aggregation.WEIGHTED else None,
    )


def _automatic(metric: Metric | None, pooling: Pooling, supported: bool) -> Aggregation:
    """The mean of the folds, except where that would not estimate the metric."""
    if metric is not None:
        least = Pooling.RELATIVE if metric.relative else Pooling.ALL
        least = Pooling.R_SQUARED if isinstance(metric, RSquared) else least
        pools = isinstance(metric, SumMetric) or metric.relative
        if not supported or (pools and pooling >= least):
            return Aggregation.POOLED
        if metric.root:
            return Aggregation.ROOT
    return Aggregation.WEIGHTED if pooling is Pooling.ALL else Aggregation.FOLDS


def _per_split(splits: Splits, compute: Callable[[Folds], Any]) -> Array:
    result = np.empty(len(splits))
    for folds in splits.folds():
        result[folds.splits] = compute(folds)
    return result
