"""An estimate of the winner's true loss."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvkit.inference.optimism import NO_ESTIMATE, Allowance, LossLimits, estimate_optimism
from cvkit.inference.racing import close_rivals
from cvkit.inference.selection import SelectionRule
from cvkit.inference.trials import count_trials
from cvkit.inference.units import UnitStatistics
from cvkit.metrics.functions import RowLoss
from cvkit.results.records import Correction, Method
from cvkit.search.nested import nested_loss
from cvkit.search.problem import SearchProblem
from cvkit.search.race import with_stand_ins
from cvkit.search.statistics import resamples_units, statistics_of
from cvkit.search.table import MetricTable, ScoreTable
from cvkit.splitters.units import Units
from cvkit.utils.types import Array


def correct(
    problem: SearchProblem,
    table: ScoreTable,
    statistics: Callable[[], UnitStatistics],
    losses: Array,
    rule: SelectionRule,
    *,
    confidence_level: float,
    seed: int,
) -> Correction:
    """`statistics`, `losses` and `rule` are those of the deciding metric."""
    scores = table.deciding
    assert scores is not None
    assert rule.errors is not None
    metric, winner, contenders = (
        scores.metric,
        int(rule.pick(losses)),
        np.flatnonzero(np.isfinite(losses)),
    )
    loss, place, centre = float(losses[winner]), int(contenders.searchsorted(winner)), None
    if 0 in table.sets:
        centre = nested_loss(table, None if None in table.test.metrics else problem.deciding, rule)
        if not math.isfinite(centre):
            return Correction(Method.NO_INNER_WINNER)
    if metric.needs_responses and not (metric.supported or metric.by_jackknife):
        if centre is None:
            return Correction(Method.NOT_RESAMPLED)
        return Correction(
            Method.NOT_RESAMPLED, replace(NO_ESTIMATE, optimism=centre - loss, corrected=centre)
        )
    if table.drops:
        filled, dropped = with_stand_ins(scores, table.drops)
        drawn = statistics_of(filled)
        rivals = close_rivals(drawn, dropped, loss, float(rule.errors[winner]))
        contenders = np.concatenate([contenders, rivals])  # last, so that they lose every tie
    else:
        drawn = statistics()
    drawn, units = drawn.among(contenders), metric.units or problem.resampling.units
    limits = _limits(scores, drawn.sums, units)
    estimate = estimate_optimism(
        drawn,
        rule.among(contenders),
        place,
        loss,
        limits,
        confidence_level=confidence_level,
        seed=seed,
        centre=centre,
        allowance=_allowance(scores, limits),
    )
    unit = units.name if resamples_units(scores) else "folds"
    if metric.by_jackknife:
        unit = units.name if units.count == drawn.n_independent else f"sets of {units.name}"
    method = Method.BOOTSTRAP if centre is None else Method.NESTED
    if math.isnan(estimate.interval[0]):
        method = Method.TOO_FEW_UNITS if estimate is NO_ESTIMATE else Method.NO_SPREAD
    return Correction(method, estimate, unit, drawn.n_independent)


def _limits(table: MetricTable, sums: Array, units: Units) -> LossLimits:
    bound = table.metric
    metric, scale = bound.info.metric, bound.info.scale
    (low, high), miss = scale.bounds, scale.miss
    if isinstance(metric, RowLoss):
        low = low if sums[..., 1].any() else 0.0
        low, high = (low, high) if sums[..., 2].any() else (0.0, 1.0)
    elif bound.info.of_classifier:
        # By scikit-learn's convention a classifier's own score is a share of the rows.
        outside = (table.scores < 0) | (table.scores > 1)
        low, high = (low, high) if outside.any() else (-1.0, 0.0)
    nonlinear = (
        metric is not None and resamples_units(table) and not (metric.row_mean or metric.root)
    )
    limits = LossLimits(low, high, root=bound.works_in_squares, nonlinear=nonlinear)
    if math.isinf(high - low) and miss is None:
        return limits
    rows = np.flatnonzero(table.splits.tested)
    groups = units.stretches if units.groups is None else units.groups
    independent, trials = count_trials(
        bound.target.at(rows),
        bound.weight[rows],
        None if groups is None else groups[rows],
        by_class=metric is not None and metric.of_classes,
    )
    independent = trials if units.groups is None else independent
    return replace(limits, trials=0 if miss else trials, independent=independent, miss=miss or 1.0)


def _allowance(table: MetricTable, limits: LossLimits) -> Allowance:
    weight = table.metric.weight[table.splits.tested > 0]
    train = next(iter(table.splits)).listed_train
    return Allowance(
        skewed=(limits.low, limits.high) == (0, math.inf) and bool(np.ptp(weight[weight > 0])),
        distinct=1.0 if train is None else len(np.unique(train)) / len(train),
    )
