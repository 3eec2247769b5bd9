"""Estimates of the winner's true loss, under the metric that chose it and under others."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvkit.inference.intervals import LossLimits
from cvkit.inference.optimism import NO_ESTIMATE, difference_margin, estimate_optimism
from cvkit.inference.racing import close_rivals
from cvkit.inference.replay import LeftOutLosses, Replay, judge, replay
from cvkit.inference.selection import SelectionRule
from cvkit.inference.units import UnitStatistics
from cvkit.results.limits import find_limits
from cvkit.results.records import Correction, Method
from cvkit.results.stand_ins import with_stand_ins
from cvkit.search.statistics import Partition, find_partition, statistics_of
from cvkit.search.table import Drop, MetricTable
from cvkit.splitters.units import Units
from cvkit.utils.types import Array


@dataclass(frozen=True)
class Selector:
    """A finished selection, which can be made again on resampled units."""

    deciding: MetricTable
    losses: Array
    rule: SelectionRule
    drops: Sequence[Drop]
    units: Units
    seed: int
    _replays: dict[Any, Replay] = field(default_factory=dict, init=False)

    @cached_property
    def winner(self) -> int:
        return int(self.rule.pick(self.losses))

    def correct(
        self,
        table: MetricTable,
        losses: Array,
        confidence_level: float,
        centre: float | None = None,
    ) -> Correction:
        """The winner's loss in a table of the same fits. A `centre` comes from nested CV."""
        loss, partition = float(losses[self.winner]), find_partition([self.deciding, table])
        if not math.isfinite(loss):
            return Correction(Method.NO_SCORE)
        if centre is not None and not math.isfinite(centre):
            return Correction(Method.NO_INNER_WINNER)
        if partition is None:
            if centre is None:
                return Correction(Method.NOT_RESAMPLED)
            estimate = replace(NO_ESTIMATE, optimism=centre - loss, corrected=centre)
            return Correction(Method.NOT_RESAMPLED, estimate)
        left_out, limits = self.judge(table, partition)
        estimate = estimate_optimism(left_out, loss, limits, confidence_level, centre)
        method = Method.BOOTSTRAP if centre is None else Method.NESTED
        if math.isnan(estimate.interval[0]):
            method = Method.TOO_FEW_UNITS if estimate is NO_ESTIMATE else Method.NO_SPREAD
        return Correction(method, estimate, partition.name, left_out.statistics.n_independent)

    def judge(self, table: MetricTable, partition: Partition) -> tuple[LeftOutLosses, LossLimits]:
        """Each draw chooses by the deciding metric, and its choice is judged by the table's."""
        contenders, by_unit = self._contenders, partition.units is not None
        statistics, scored = self._statistics(table, partition)
        statistics, key = statistics.among(contenders), (by_unit, partition.present.tobytes())
        if key not in self._replays:
            deciding = statistics
            if table is not self.deciding:
                deciding = self._statistics(self.deciding, partition)[0].among(contenders)
            place = int(np.flatnonzero(contenders == self.winner)[0])
            self._replays[key] = replay(deciding, self.rule.among(contenders), place, self.seed)
        limits = find_limits(table, contenders, self.winner, self.units, by_unit=by_unit)
        return judge(self._replays[key], statistics, limits, scored[contenders]), limits

    def _statistics(self, table: MetricTable, partition: Partition) -> tuple[UnitStatistics, Array]:
        """With a mask of the candidates that are complete, or have a stand-in."""
        scored = table.complete
        if self.drops:
            table, filled = with_stand_ins(table, self.drops)
            scored[filled] = True
        return statistics_of(table, partition), scored

    @cached_property
    def _contenders(self) -> Array:
        """The dropped candidates that were close come last, so that they lose every tie."""
        finishers = np.flatnonzero(np.isfinite(self.losses))
        partition = find_partition([self.deciding]) if self.drops else None
        if partition is None or self.rule.errors is None:
            return finishers
        statistics, scored = self._statistics(self.deciding, partition)
        dropped, best = np.flatnonzero(scored & ~self.deciding.complete), self.winner
        rivals = close_rivals(statistics, dropped, self.losses[best], self.rule.errors[best])
        return np.concatenate([finishers, rivals])


def paired_margin(pair: Sequence[tuple[Selector, MetricTable]], confidence_level: float) -> float:
    """Half the interval for the difference between two searches' winners.

    They need the same splits and seed. In each draw, each search chooses for itself.
    """
    partition = find_partition([one for own, table in pair for one in (own.deciding, table)])
    if partition is None:
        return math.nan
    (first, limits), (second, _) = (selector.judge(table, partition) for selector, table in pair)
    return difference_margin(first, second, limits, confidence_level)
