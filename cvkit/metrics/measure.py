"""A metric bound to the data and splits of one search, with its way of aggregating folds."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from functools import partial
from typing import Any

import numpy as np

from cvkit.metrics.base import Cells, FoldMetric, Metric, SumMetric
from cvkit.metrics.functions import as_score
from cvkit.metrics.regression import RSquared
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import Reading
from cvkit.metrics.target import Target
from cvkit.splitters.rows import Array, count_rows, renumber, take
from cvkit.splitters.splits import Folds, Splits
from cvkit.splitters.units import Units


class How(Enum):
    """How folds become one number."""

    FOLDS = "the mean of the fold scores"
    ROOT = "the root of the mean over folds"
    WEIGHTED = "the mean of the fold scores, weighted by their rows"
    POOLED = "all held-out rows pooled"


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
class Marks:
    """One metric's result for a block of candidates on some folds."""

    scores: Array
    """(folds, candidates)"""
    units: Array | None = None
    sums: Array | None = None
    """(units, candidates, statistics), each row weighted as the aggregate weighs it."""


def slice_params(params: Mapping[str, Any], n_rows: int, rows: Array) -> dict[str, Any]:
    """Metadata for some rows: whatever is as long as the data is sliced."""
    return {k: take(v, rows) if is_per_row(v, n_rows) else v for k, v in params.items()}


def is_per_row(value: Any, n_rows: int) -> bool:
    if isinstance(value, str | bytes | Mapping | set) or getattr(value, "shape", None) == ():
        return False
    sized = hasattr(value, "shape") or hasattr(value, "__len__")
    return sized and not hasattr(value, "fit") and count_rows(value) == n_rows


@dataclass(frozen=True)
class Measure:
    """Scores folds. Without `units` it gives fold scores only."""

    reading: Reading
    target: Target
    params: Mapping[str, Any]
    weight: Array
    how: How = How.FOLDS
    units: Units | None = None
    usable: Array | None = None
    """Which splits count towards the mean; all, if None."""
    supported: bool = True
    """Whether every fold that counts can estimate the metric by itself."""
    fold_weights: Array | None = None
    """What each split that counts weighs in the mean; the same, if None."""

    @property
    def needs_responses(self) -> bool:
        """Whether the aggregate can only be computed from all the predictions."""
        return self.how is How.POOLED and isinstance(self.reading.metric, FoldMetric)

    @property
    def by_jackknife(self) -> bool:
        """Whether it is pooled, has no sums, and is smooth enough to have pseudo-values."""
        metric = self.reading.metric
        smooth = (
            metric is not None and (metric.relative or metric.of_classes) and not metric.ranking
        )
        return self.needs_responses and smooth

    @property
    def by_unit(self) -> bool:
        """Whether the aggregate is a function of sums over rows, whatever folds they were in."""
        metric = self.reading.metric
        return isinstance(metric, SumMetric) and (metric.row_mean or self.how is not How.FOLDS)

    @property
    def works_in_squares(self) -> bool:
        """Whether the loss is the root of a mean over all folds, and so is corrected squared."""
        metric = self.reading.metric
        root = metric is not None and metric.root and self.reading.sign < 0
        return root and self.how is not How.FOLDS

    def per_fold(self) -> "Measure":
        """The same metric as a plain mean of folds, for rows other than the test sets."""
        return Measure(self.reading, self.target, self.params, self.weight)

    def marker(self, folds: Folds) -> Callable[[Responses], Marks]:
        """A function that scores responses on these folds, with their common work done once."""
        metric = self.reading.metric
        if isinstance(metric, SumMetric):
            return self._sum_marker(metric, folds)
        return partial(self._mark_whole_fold, folds)

    def mark(self, folds: Folds, responses: Responses) -> Marks:
        return self.marker(folds)(responses)

    def evaluate(self, rows: Array, responses: Responses) -> Array:
        """A fold metric's score for each candidate on these rows."""
        assert isinstance(self.reading.metric, FoldMetric)
        params = slice_params(self.params, len(self.weight), rows)
        values = self.reading.metric.evaluate(self.target.at(rows), responses, params)
        return self.reading.sign * values

    def call_scorer(self, rows: Array, estimator: Any, X: Any) -> float | dict[str, float]:
        """An opaque scorer's result."""
        y = () if self.target.given is None else (self.target.at(rows).original,)
        params = slice_params(self.params, len(self.weight), rows)
        result = self.reading.scorer(estimator, X, *y, **params)
        if isinstance(result, dict):
            return {name: as_score(value) for name, value in result.items()}
        return as_score(result)

    def unit_totals(self, tested: Iterable[Folds]) -> Array:
        """The truth's statistics for each unit, to go with the summed `Marks` of these folds."""
        assert isinstance(self.reading.metric, SumMetric)
        assert self.units is not None
        row_weight = np.zeros(len(self.weight))
        for folds in tested:
            weight = self.weight[folds.rows].reshape(-1, folds.size)
            shares = weight * _shares(self.how, weight.sum(axis=1))[:, None]
            np.add.at(row_weight, folds.rows, shares.ravel())
        rows = np.flatnonzero(row_weight)
        cells = Cells(self.units.of_row[rows], self.units.count, row_weight[rows])
        return self.reading.metric.totals(self.target.at(rows), cells)

    def finish(self, sums: Array, totals: Array) -> Array:
        """Scores from summed statistics."""
        assert isinstance(self.reading.metric, SumMetric)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.reading.sign * self.reading.metric.finish(sums, totals)

    def _mark_whole_fold(self, folds: Folds, responses: Responses) -> Marks:
        (split,) = folds.splits
        try:
            if self.usable is None or self.usable[split]:
                return Marks(self.evaluate(folds.rows, responses)[None])
        except ValueError:
            if self.how is not How.POOLED or self.supported:
                raise
        return Marks(np.full((1, responses.count), np.nan))

    def _sum_marker(self, metric: SumMetric, folds: Folds) -> Callable[[Responses], Marks]:
        truth, weight = self.target.at(folds.rows), self.weight[folds.rows]
        cells = Cells(np.arange(len(weight)) // folds.size, len(folds.splits), weight)
        totals, units, to_units = metric.totals(truth, cells), None, None
        share = _shares(self.how, totals[:, 0, 0])
        if self.units is not None:
            units, of_row = renumber(self.units.of_row[folds.rows])
            if cells.count == 1:  # one fold, which is the sum of its units
                cells = Cells(of_row, len(units), weight)
            else:  # a fold for each row, and units that are sums of folds
                to_units = Cells(of_row, len(units), share)

        def mark(responses: Responses) -> Marks:
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                sums = metric.sums(truth, responses, cells)
                by_fold = sums.sum(axis=0, keepdims=True) if len(totals) == 1 else sums
                if not np.isfinite(by_fold).all():
                    raise ValueError("The predictions, or their losses, contain NaN or infinity.")
                scores = self.reading.sign * metric.finish(by_fold, totals)
            if units is None:
                return Marks(scores)
            return Marks(scores, units, sums * share if to_units is None else to_units.sum(sums))

        return mark


def _shares(how: How, fold_weights: Array) -> Array:
    """What a row's weight is multiplied by: under a mean of folds, each fold weighs one."""
    if how is How.POOLED:
        return np.ones_like(fold_weights)
    return np.divide(1, fold_weights, out=np.zeros_like(fold_weights), where=fold_weights != 0)


def bind(loose: Measure, splits: Splits, units: Units, aggregate: str, pooling: Pooling) -> Measure:
    """Decide how `loose` aggregates these splits, or refuse before anything is fitted."""
    metric, label = loose.reading.metric, loose.reading.scale.label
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
    how = How.POOLED if aggregate == "pooled" else How.FOLDS
    if metric is not None and metric.ranking and aggregate != "pooled":
        if not supports.any():
            raise ValueError(
                f"No test set holds every class, so {label.removeprefix('1 - ')} is undefined in "
                "each. Use larger, stratified folds, such as cv=KFoldSplit(5, stratify=True)."
            )
        usable &= supports | (aggregate == "folds")
    if aggregate == "auto":
        how = _automatic(metric, pooling, bool(supports[usable].all()))
    if how is How.WEIGHTED and not np.ptp(weights[usable]):
        how = How.FOLDS
    root = metric is not None and metric.root
    return replace(
        loose,
        how=how,
        units=units if isinstance(metric, SumMetric) or how is How.POOLED else None,
        usable=None if usable.all() else usable,
        supported=bool(supports[usable].all()) and not (root and splits.leave_one_out),
        fold_weights=weights[usable] if how is How.WEIGHTED else None,
    )


def _automatic(metric: Metric | None, pooling: Pooling, supported: bool) -> How:
    """The mean of the folds, except where that would not estimate the metric."""
    if metric is not None:
        least = Pooling.RELATIVE if metric.relative else Pooling.ALL
        least = Pooling.R_SQUARED if isinstance(metric, RSquared) else least
        pools = isinstance(metric, SumMetric) or metric.relative
        if not supported or (pools and pooling >= least):
            return How.POOLED
        if metric.root:
            return How.ROOT
    return How.WEIGHTED if pooling is Pooling.ALL else How.FOLDS


def _per_split(splits: Splits, compute: Callable[[Folds], Any]) -> Array:
    result = np.empty(len(splits))
    for folds in splits.folds():
        result[folds.splits] = compute(folds)
    return result
