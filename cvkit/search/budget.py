"""A time budget, under which candidates run whole."""

from dataclasses import dataclass
from time import time

import numpy as np

from cvkit.search.resampling import Resampling
from cvkit.search.table import Request, ScoreTable


@dataclass(frozen=True)
class Budget:
    """Lets candidates start on one split, for that split's share of the time that is left.

    The other strategies then finish those that started. So whatever candidates share, they share
    as they would without a budget, and none that starts is left half done.
    """

    deadline: float
    split: int
    share: float
    """That split's, in a candidate's time."""

    @classmethod
    def of(cls, seconds: float, resampling: Resampling, job_count: int, *, race: bool) -> "Budget":
        """A race has to begin with the first split. Otherwise the last serves better: a checkpoint
        that holds it holds the others too, and of forward splits it takes longest."""
        splits, deadline = resampling.splits, time() + seconds
        if not (race or splits.leave_one_out):
            return cls(deadline, len(splits) - 1, 1 / job_count)
        if resampling.times is None:
            return cls(deadline, 0, 1 / job_count)
        costs = [len(split.train) ** 2 for split in splits]  # as for a kernel, to be safe
        return cls(deadline, 0, costs[0] / sum(costs))

    def ask(self, table: ScoreTable) -> Request | None:
        waiting, now = ~table.entrants, time()
        if not waiting.any() or (now >= self.deadline and self._has_winner(table)):
            return None
        pairs = np.zeros_like(table.done)
        pairs[self.split] = waiting
        return Request(pairs, until=now + (self.deadline - now) * self.share)

    def _has_winner(self, table: ScoreTable) -> bool:
        metrics = [table.deciding] if table.deciding else table.test.metrics.values()
        return any(np.isfinite(one.losses()).any() for one in metrics)
