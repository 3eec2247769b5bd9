"""A metric's table as the statistics that inference resamples."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from cvkit.inference.errors import fold_errors, unit_errors
from cvkit.inference.units import UnitStatistics
from cvkit.metrics.bound import Aggregation
from cvkit.search.table import MetricTable
from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.types import Array

JACKKNIFE_SETS = 10
"""Each costs a call of the metric for every candidate, as a fold does."""


def has_unit_sums(table: MetricTable) -> bool:
    return table.sums is not None and table.by_unit


def resamples_units(table: MetricTable) -> bool:
    """Whether the aggregate can be recomputed from reweighted units."""
    return has_unit_sums(table) and (table.metric.by_unit or len(table.splits) == 1)


def statistics_of(table: MetricTable) -> UnitStatistics:
    """The losses by unit where the aggregate allows it, else by fold."""
    metric = table.metric
    if resamples_units(table):
        return unit_statistics(table)
    if metric.by_jackknife:
        return _pseudo_values(table)
    losses = metric.info.scale.offset - table.counted
    return UnitStatistics.of_losses(
        losses.T, rounds(table.splits, losses.shape[1]), metric.fold_weights
    )


def unit_statistics(table: MetricTable, n_splits: int | None = None) -> UnitStatistics:
    """Sums for each unit tested in the first `n_splits` splits."""
    assert table.sums is not None
    metric, offset = table.metric, table.metric.info.scale.offset
    if n_splits is None:
        totals = table.totals
    else:
        tested = (Folds.of(i, split.test) for i, split in enumerate(islice(table.splits, n_splits)))
        totals = metric.unit_totals(tested)
    present = totals[:, 0, 0] != 0
    sums = table.sums if present.all() else table.sums[present]
    return UnitStatistics(sums, totals[present], lambda s, t: offset - metric.finish(s, t))


def _pseudo_values(table: MetricTable) -> UnitStatistics:
    """For a pooled metric that has no sums: its jackknife pseudo-values for sets of units."""
    metric = table.metric
    assert metric.units is not None
    n_sets = min(metric.units.count, JACKKNIFE_SETS)
    of_row = metric.units.of_row % n_sets
    weights = np.bincount(of_row, metric.weight * table.splits.tested, n_sets)
    sets = np.flatnonzero(weights)
    left_out = np.full((len(sets), len(table.scores)), np.nan)
    for candidate, folds, responses in table.responses() if len(sets) > 1 else ():
        for index, omitted in enumerate(sets):
            rest = of_row[folds.rows] != omitted
            left_out[index, candidate] = metric.evaluate(folds.rows[rest], responses.at(rest))[0]
    return UnitStatistics.of_jackknife(
        table.losses(), metric.info.scale.offset - left_out, weights[sets]
    )


def rounds(splits: Splits, n_folds: int) -> Array:
    """The folds in sets that together test each row about once: the repeats of K-fold."""
    size = round(n_folds * np.count_nonzero(splits.tested) / splits.tested.sum())
    size = min(n_folds, max(size, 2 if splits.partitions else 3))
    return np.arange(-(-n_folds // size) * size).reshape(-1, size) % n_folds


def standard_errors(
    table: MetricTable, statistics: Callable[[], UnitStatistics] | None = None
) -> Array:
    """From the folds where they are disjoint and each estimates the metric, else from the units."""
    metric, splits, kind = table.metric, table.splits, table.metric.info.metric
    disjoint = len(splits) > 1 and (splits.partitions or len(splits.rounds) == 1)
    uneven = metric.units is not None and metric.units.groups is not None
    pooled = (
        metric.aggregation is Aggregation.POOLED
        and kind is not None
        and (uneven or not kind.row_mean)
    )
    if metric.by_jackknife or (
        resamples_units(table) and (pooled or not disjoint or not metric.supported)
    ):
        errors = unit_errors(statistics() if statistics else statistics_of(table))
    elif metric.needs_responses and not metric.supported:
        errors = np.full(len(table.scores), np.nan)
    else:
        errors = fold_errors(
            table.counted, rounds(splits, table.counted.shape[1]), metric.fold_weights
        )
    return np.where(table.complete, errors, np.nan)
