"""A metric's table as the statistics that inference resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cvkit.inference.errors import fold_errors, unit_errors
from cvkit.inference.units import UnitStatistics
from cvkit.metrics.base import Cells, SumMetric
from cvkit.metrics.bound import N_TERMS, Aggregation
from cvkit.search.table import MetricTable
from cvkit.splitters.splits import Folds, Splits
from cvkit.splitters.units import Units
from cvkit.utils.types import Array


@dataclass(frozen=True)
class Partition:
    """What is drawn, so that several metrics or searches can share their draws."""

    units: Units | None
    """None where folds are drawn."""
    present: Array
    """A mask of the units, or of the splits, that take part."""

    @property
    def name(self) -> str:
        return "folds" if self.units is None else self.units.name


def has_unit_sums(table: MetricTable) -> bool:
    return table.sums is not None and table.by_unit


def resamples_units(table: MetricTable) -> bool:
    """Whether the aggregate can be recomputed from reweighted units, at least to first order."""
    metric, kind = table.metric, table.metric.info.metric
    if kind is None or metric.units is None:
        return False
    exact = kind.row_mean or metric.aggregation is not Aggregation.FOLDS or len(table.splits) == 1
    return metric.needs_responses or (has_unit_sums(table) and (exact or metric.linearised))


def find_partition(tables: Sequence[MetricTable]) -> Partition | None:
    """The finest that serves all these tables of the same splits, if any does."""
    if all(map(resamples_units, tables)):
        own = [table.metric.units for table in tables if table.metric.units is not None]
        units = min(own, key=lambda one: one.count)
        weights = [_merged(table.totals[:, 0, 0], table, units) for table in tables]
        return Partition(units, np.any(weights, axis=0))
    metrics, splits = [table.metric for table in tables], range(len(tables[0].splits))
    if any(one.aggregation is Aggregation.POOLED and not one.supported for one in metrics):
        return None
    return Partition(None, np.array([all(one.counts(i) for one in metrics) for i in splits]))


def statistics_of(table: MetricTable, partition: Partition) -> UnitStatistics:
    if partition.units is None:
        return _by_fold(table, partition.present)
    sums = _pooled_terms(table) if table.metric.needs_responses else table.sums
    assert sums is not None
    sums, totals = (_merged(one, table, partition.units) for one in (sums, table.totals))
    return _by_unit(table, sums, totals, partition.present, len(table.splits))


def statistics_so_far(table: MetricTable, n_splits: int) -> UnitStatistics:
    """For the units tested in the first `n_splits` splits."""
    assert table.sums is not None
    tested = (Folds.of(i, split.test) for i, split in enumerate(islice(table.splits, n_splits)))
    totals = table.metric.unit_totals(tested)
    return _by_unit(table, table.sums, totals, totals[:, 0, 0] != 0, n_splits)


def small_fold_bias(table: MetricTable, candidate: int) -> float:
    """By about how much averaging over folds raises a candidate's loss."""
    if not table.metric.linearised or table.sums is None or not table.by_unit:
        return 0.0
    above, below = table.sums[:, candidate, 2:].sum(axis=0)
    losses, weights = fold_losses(table, len(table.splits))
    loss = losses[candidate] @ weights / weights.sum()
    return float(loss - (table.metric.info.scale.offset - above / below)) if below else 0.0


def support_of(table: MetricTable, candidate: int) -> float:
    """The share of its class's rows, at most 1, on which a candidate's score rests."""
    kind = table.metric.info.metric
    if table.sums is None or not table.by_unit:
        return 1.0
    sums = table.sums[:, candidate].sum(axis=0)
    if table.metric.linearised:
        return min(1.0, float(sums[3] / fold_losses(table, len(table.splits))[1].sum()))
    assert isinstance(kind, SumMetric)
    return min(1.0, float(kind.support(sums, table.totals.sum(axis=0)[0])))


def fold_losses(table: MetricTable, n_splits: int) -> tuple[Array, Array]:
    """The (candidates, folds) losses that count among the first splits, and their weights."""
    metric = table.metric
    n_counted = n_splits if metric.usable is None else int(metric.usable[:n_splits].sum())
    weights = np.ones(n_counted) if metric.fold_weights is None else metric.fold_weights[:n_counted]
    return metric.info.scale.offset - table.counted[:, :n_counted], weights


def _by_unit(
    table: MetricTable, sums: Array, totals: Array, present: Array, n_splits: int
) -> UnitStatistics:
    metric, offset = table.metric, table.metric.info.scale.offset
    sums, totals = (sums, totals) if present.all() else (sums[present], totals[present])
    if isinstance(metric.info.metric, SumMetric) and not metric.linearised:
        return UnitStatistics(sums, totals, lambda s, t: offset - metric.finish(s, t))
    above, below = sums[..., 0], sums[..., 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = above.sum(axis=0) / below.sum(axis=0)
        losses, influence = offset - scores, scores * below - above
        if metric.linearised:
            by_fold, weights = fold_losses(table, n_splits)
            losses, influence = by_fold @ weights / weights.sum(), influence / weights.sum()
        return UnitStatistics.of_influence(losses, influence, totals[:, 0, 0])


def _pooled_terms(table: MetricTable) -> Array:
    terms = np.zeros((len(table.totals), len(table.scores), N_TERMS))
    for candidate, folds, responses in table.responses():
        found = table.metric.terms(folds.rows, responses)
        assert found.sums is not None
        terms[found.units, candidate] = found.sums[:, 0]
    return terms


def _merged(values: Array, table: MetricTable, units: Units) -> Array:
    """Values for the table's own units, added up in `units`, which are blocks of them."""
    own = table.metric.units
    assert own is not None
    if own.count == units.count:
        return values
    block, rows = np.zeros(own.count, dtype=np.intp), np.flatnonzero(table.splits.tested)
    block[own.of_row[rows]] = units.of_row[rows]
    return Cells(block, units.count, np.ones(own.count)).sum(values)


def _by_fold(table: MetricTable, present: Array) -> UnitStatistics:
    """Shifted where need be, so that their mean is the table's loss."""
    losses, weights = fold_losses(table, len(table.splits))
    present = present if table.metric.usable is None else present[table.metric.usable]
    losses, weights = losses[:, present], weights[present]
    if not present.all() or table.metric.aggregation in (Aggregation.ROOT, Aggregation.POOLED):
        losses = losses + np.nan_to_num(table.losses() - losses @ weights / weights.sum())[:, None]
    return UnitStatistics.of_losses(losses.T, rounds(table.splits, len(weights)), weights)


def rounds(splits: Splits, n_folds: int) -> Array:
    """The folds in sets that together test each row about once: the repeats of K-fold."""
    size = round(n_folds * np.count_nonzero(splits.tested) / splits.tested.sum())
    size = min(n_folds, max(size, 2 if splits.partitions else 3))
    return np.arange(-(-n_folds // size) * size).reshape(-1, size) % n_folds


def standard_errors(table: MetricTable) -> Array:
    """From the folds where they are disjoint and each estimates the metric, else from the units."""
    metric, splits, kind = table.metric, table.splits, table.metric.info.metric
    disjoint = len(splits) > 1 and (splits.partitions or len(splits.rounds) == 1)
    uneven = metric.units is not None and metric.units.groups is not None
    pooled = (
        metric.aggregation is Aggregation.POOLED
        and kind is not None
        and (uneven or not kind.row_mean)
    )
    partition = find_partition([table]) if pooled or not (disjoint and metric.supported) else None
    if partition is not None and partition.units is not None:
        errors = unit_errors(statistics_of(table, partition))
    elif metric.needs_responses and not metric.supported:
        errors = np.full(len(table.scores), np.nan)
    else:
        errors = fold_errors(
            table.counted, rounds(splits, table.counted.shape[1]), metric.fold_weights
        )
    return np.where(table.complete, errors, np.nan)
