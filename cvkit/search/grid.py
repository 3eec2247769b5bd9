"""What a strategy is, and the plainest one."""

from typing import Protocol

from cvkit.search.table import Request, ScoreTable


class Strategy(Protocol):
    """Decides what to fit next. It keeps no state and changes none: the table holds it all."""

    def ask(self, table: ScoreTable) -> Request | None:
        """More work, or None if it wants no more."""


class Grid:
    """Every candidate on every split."""

    def ask(self, table: ScoreTable) -> Request | None:
        pairs = ~table.done & table.entrants
        pairs[len(table.test.splits) :] = False
        return Request(pairs) if pairs.any() else None
