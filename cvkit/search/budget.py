"""A time budget, under which candidates run whole."""

from dataclasses import dataclass
from time import time

import numpy as np

from cvkit.search.table import Request, ScoreTable


@dataclass(frozen=True)
class Budget:
    """Lets candidates start on one split, for that split's share of the time that is left.

    The other strategies then finish those that started. So whatever candidates share, they share
    as they would without a budget, and none that starts is left half done.
    """

    deadline: float
    split: int

    def ask(self, table: ScoreTable) -> Request | None:
        waiting, now = ~table.entrants, time()
        if not waiting.any() or (now >= self.deadline and self._has_winner(table)):
            return None
        pairs = np.zeros_like(table.done)
        pairs[self.split] = waiting
        return Request(pairs, until=now + (self.deadline - now) / len(pairs))

    def _has_winner(self, table: ScoreTable) -> bool:
        metrics = [table.deciding] if table.deciding else table.test.metrics.values()
        return any(np.isfinite(one.losses()).any() for one in metrics)
