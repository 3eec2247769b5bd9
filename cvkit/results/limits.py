"""What the data, the splits and the metric say about the values of a loss."""

import math
from dataclasses import replace

import numpy as np

from cvkit.inference.intervals import HIGH_INSTABILITY, INSTABILITY, LossLimits
from cvkit.inference.trials import count_trials
from cvkit.metrics.base import SumMetric
from cvkit.metrics.functions import RowLoss
from cvkit.search.statistics import small_fold_bias, support_of
from cvkit.search.table import MetricTable
from cvkit.splitters.units import Units
from cvkit.utils.types import Array

FEWEST_TRIALS = 0.01
"""As good as none: the interval is then the whole range."""


def find_limits(
    table: MetricTable, candidates: Array, winner: int, units: Units, *, by_unit: bool
) -> LossLimits:
    """For the winner of a selection among `candidates`, with units drawn or else folds."""
    bound, splits = table.metric, table.splits
    metric, scale, rows = bound.info.metric, bound.info.scale, np.flatnonzero(splits.tested)
    (low, high), weight = _bounds(table, candidates), bound.weight[rows]
    summed = by_unit and isinstance(metric, SumMetric) and not bound.linearised
    train = next(iter(splits)).listed_train
    limits = LossLimits(
        low,
        high,
        scale.offset,
        power=2 if bound.works_in_squares else 1,
        nonlinear=summed and metric is not None and not (metric.row_mean or metric.root),
        bias=small_fold_bias(table, winner),
        uneven=bool(np.ptp(weight[weight != 0])),
        distinct=1.0 if train is None else len(np.unique(train)) / len(train),
    )
    if math.isinf(high - low) and scale.miss is None:
        return limits
    truth = bound.target.at(rows)
    groups = units.stretches if units.groups is None else units.groups
    independent, trials = count_trials(
        truth, weight, None if groups is None else groups[rows], metric
    )
    if by_unit and metric is not None and metric.of_classes:
        one_fit = len(splits) == len(candidates) == 1
        trials = max(FEWEST_TRIALS, trials * support_of(table, winner))
        many_classes = truth.n_present > 2 and not one_fit
        instability = HIGH_INSTABILITY if metric.one_sided or many_classes else INSTABILITY
        instability = 1.0 if one_fit else instability
        limits = replace(limits, instability=instability, many_classes=many_classes)
    return replace(
        limits,
        trials=0 if scale.miss else trials,
        independent=trials if units.groups is None else independent,
        miss=scale.miss or 1.0,
    )


def _bounds(table: MetricTable, candidates: Array) -> tuple[float, float]:
    info = table.metric.info
    if isinstance(info.metric, RowLoss) and table.sums is not None:
        _, negative, fractional = table.sums.sum(axis=0)[candidates].sum(axis=0)
        return (-math.inf if negative else 0.0, math.inf if fractional else 1.0)
    # By scikit-learn's convention a classifier's own score is a share of the rows.
    if info.of_classifier and not ((table.scores < 0) | (table.scores > 1)).any():
        return -1.0, 0.0
    return info.scale.bounds
