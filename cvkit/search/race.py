"""Racing: after each split, drop the candidates that are clearly worse than the leader."""

from dataclasses import dataclass, replace

import numpy as np

from cvkit.inference.racing import clearly_worse
from cvkit.inference.selection import SelectionRule
from cvkit.inference.units import UnitStatistics
from cvkit.search.statistics import fold_losses, has_unit_sums, rounds, statistics_so_far
from cvkit.search.table import Drop, MetricTable, Request, ScoreTable

MOST_LOOKS = 20
"""Each is a chance to err."""
FEWEST_ROWS = 20
"""On fewer, the t test does not hold for losses as coarse as 0/1."""


@dataclass(frozen=True)
class Race:
    by_fold: bool
    """The folds are no random sample of the rows: one of them can favour a candidate on all its
    rows, so only agreement between folds counts."""

    def ask(self, table: ScoreTable) -> Request | None:
        pending = ~table.done & ~table.dropped
        if not pending.any():
            return None
        n_done = int(pending.any(axis=1).argmax())
        if table.done[
            n_done:
        ].any():  # one fit has served leave-one-out, so there is little to save
            return Request(pending)
        drop = self._drop(table, n_done) if n_done else None
        pending[n_done + -(-len(pending) // MOST_LOOKS) :] = False
        if drop is None:
            return Request(pending)
        pending[:, drop.candidates] = False
        return Request(pending, (*table.drops, drop))

    def _drop(self, table: ScoreTable, n_done: int) -> Drop | None:
        scores = table.deciding
        if scores is None:
            return None
        runners = np.flatnonzero(~table.dropped & ~scores.failed.any(axis=1))
        statistics = self._so_far(scores, n_done) if len(runners) > 1 else None
        if statistics is None:
            return None
        statistics, losses = statistics.among(runners), np.full(len(scores.scores), np.nan)
        losses[runners] = statistics.overall()
        best = int(SelectionRule().pick(losses[runners]))
        to_come = 1.0 if self.by_fold else 1 - n_done / len(scores.splits)
        lost, leader = runners[clearly_worse(statistics, best, to_come)], int(runners[best])
        return Drop(lost, leader, n_done, losses) if len(lost) else None

    def _so_far(self, table: MetricTable, n_done: int) -> UnitStatistics | None:
        metric, splits = table.metric, table.splits
        losses, weights = fold_losses(table, n_done)
        if has_unit_sums(table) and not self.by_fold and len(weights):
            if table.n_informative * n_done >= FEWEST_ROWS * len(splits):
                return statistics_so_far(table, n_done)
            if not metric.linearised:
                return None
        if not (metric.supported and len(weights)):
            return None
        statistics = UnitStatistics.of_losses(losses.T, None, weights)
        return replace(statistics, rounds=rounds(splits, len(splits)))


class Revival:
    """Once a race is over, run the dropped candidates whose drop is in doubt.

    A drop stands if its leader has not failed, and the dropped one's loss so far is behind both the
    winner's at that time and the winner's final loss. A leader that later makes enormous errors
    fails that test.
    """

    def ask(self, table: ScoreTable) -> Request | None:
        scores = table.deciding
        if scores is None or not table.drops:
            return None
        final = scores.losses()
        failed = scores.failed.any(axis=1) | (scores.entered.all(axis=1) & ~np.isfinite(final))
        winner, revived, standing = int(SelectionRule().pick(final)), np.zeros_like(failed), []
        for drop in table.drops:
            ahead = drop.losses[drop.candidates] < np.fmax(final[winner], drop.losses[winner])
            doubtful = ahead | failed[drop.leader] | ~np.isfinite(final[winner])
            revived[drop.candidates[doubtful]] = True
            if not doubtful.all():
                standing.append(replace(drop, candidates=drop.candidates[~doubtful]))
        return Request(~table.done & revived, tuple(standing)) if revived.any() else None
