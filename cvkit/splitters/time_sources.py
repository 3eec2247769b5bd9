"""Finding the time of each row, wherever the user keeps it."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from cvkit.splitters.times import Times, holds_dates, read_times
from cvkit.utils.frames import columns_of, levels_of
from cvkit.utils.rows import as_column, encode, find_missing, take
from cvkit.utils.types import Array, Data

FEWEST_STEPS = 10
"""That many steps all go one way by chance once in 500 times."""
MOSTLY, SIGNIFICANT_Z = 0.65, 4.0
"""Of the steps in a panel of three periods, two in three go forward. By chance, half do."""
SCREENED_ROWS = 2000
"""A column is tried on so many rows first, since most fail there."""
TIME_NAMES = {"t", "time", "date", "period", "year", "quarter", "month", "week", "day", "hour"}


class Ordering(IntEnum):
    """How surely some dates are the rows' times."""

    UNORDERED = 0
    """A column that does not order the rows, such as a date of birth."""
    LOOSE = 1
    """A column that mostly rises, or mostly falls, from one row to the next."""
    SURE = 2
    """An index, or a column that orders the rows, overall or within each entity."""


@dataclass(frozen=True, eq=False)
class Dates:
    """A place in the data that holds dates."""

    place: str
    """For messages."""
    key: Hashable | None
    """The `time=` that names it."""
    values: Any
    ordering: Ordering = Ordering.SURE
    complete: bool = True

    @classmethod
    def find(cls, place: str, key: Hashable | None, values: Data) -> "Dates | None":
        """None unless they are dates throughout, apart from gaps."""
        if not holds_dates(values):
            return None
        present = np.flatnonzero(~_missing(values))
        try:
            read_times(take(values, present), place)
        except ValueError:  # text that only begins with dates
            return None
        return cls(place, key, values, complete=len(present) == len(values))

    @property
    def orders_rows(self) -> bool:
        return self.ordering > Ordering.UNORDERED

    def read(self) -> Times:
        return read_times(self.values, self.place)


def find_dates(X: Data, y: Data) -> list[Dates]:
    """The index levels and then the columns that hold dates, the surest first."""
    found = [*_in_index(X)] or [replace(dates, key=None) for dates in _in_index(y)]
    for name, column in columns_of(X, "biufc"):
        if dates := Dates.find(f"the column {name!r}", name, column):
            present = np.flatnonzero(~_missing(column))
            codes = read_times(take(column, present), dates.place).codes
            if codes.any():
                found.append(replace(dates, ordering=_ordering(codes, present, X, name)))
    return sorted(found, key=lambda dates: -dates.ordering)


def _missing(values: Any) -> Array:
    marks = getattr(values, "isna", None) or getattr(values, "is_null", None)
    return np.asarray(marks()) if marks else find_missing(as_column(values))


def _in_index(data: Any) -> Iterator[Dates]:
    levels = levels_of(data)
    for position, (name, level) in enumerate(levels):
        key = position if name is None and len(levels) > 1 else name
        place = "the index" if len(levels) == 1 else f"the index level {key!r}"
        if dates := Dates.find(place, key, level):
            yield dates


def _ordering(codes: Array, rows: Array, X: Data, name: Hashable) -> Ordering:
    steps = np.diff(codes)
    if _one_way(steps):
        return Ordering.SURE
    others = [*levels_of(X), *(pair for pair in columns_of(X) if pair[0] != name)]
    passes = (SCREENED_ROWS, 0), (None, max(FEWEST_STEPS, len(codes) // 4))
    for _, entities in others:
        if all(_orders_within(codes[:n], take(entities, rows[:n]), least) for n, least in passes):
            return Ordering.SURE
    n_steps = np.count_nonzero(steps)
    excess = abs(np.count_nonzero(steps > 0) - n_steps / 2)
    mostly = excess > max((MOSTLY - 0.5) * n_steps, SIGNIFICANT_Z * (n_steps / 12) ** 0.5 + 1)
    return Ordering.LOOSE if mostly else Ordering.UNORDERED


def _one_way(steps: Array) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _orders_within(codes: Array, entities: Any, fewest_steps: int) -> bool:
    """Whether the dates go one way within every entity, in at least so many steps in all."""
    try:
        owner = encode(entities, "")[1]
    except ValueError:  # gaps or mixed types: it names no entities
        return False
    order = np.argsort(owner, kind="stable")
    steps = np.diff(codes[order])[np.diff(owner[order]) == 0]
    return bool(np.count_nonzero(steps) >= fewest_steps and _one_way(steps))


def contradiction(found: list[Dates]) -> tuple[str, str] | None:
    """Two of the surest places whose times disagree, if any do."""
    sure = [dates for dates in found if dates.ordering is Ordering.SURE and dates.complete]
    first = sure[0].read() if len(sure) > 1 else None
    for other in sure[1:]:
        if first is not None and first.contradicts(other.read()):
            return sure[0].place, other.place
    return None


def named_times(X: Data, time: Hashable) -> Times:
    """Those in the column, or else the index level, of this name or position."""
    levels = levels_of(X)
    places = [*columns_of(X), *levels, *enumerate(level for _, level in levels)]
    if isinstance(X, np.ndarray) and X.ndim == 2:
        places = list(enumerate(X.T))
    for name, values in places:
        if name == time:
            return read_times(values, f"time={time!r}")
    raise ValueError(
        f"time={time!r} names no column or index level of X. If an earlier step drops it, pass the "
        "times as groups instead."
    )


def periods_in_index(X: Data, *, needed: bool) -> Dates | None:
    """In an index that holds no dates, the one level that is elapsed time or is named as a time.

    If it is `needed`, a MultiIndex that leaves that unclear is an error.
    """
    levels = levels_of(X)
    timed = [
        (n, level) for n, level in levels if str(n).lower() in TIME_NAMES or level.dtype.kind == "m"
    ]
    if len(timed) == 1 and timed[0][1].dtype.kind in "iufm":
        return Dates(f"the index level {timed[0][0]!r}", *timed[0])
    if not needed or len(levels) < 2 or len(timed) == len(levels):
        return None  # such as years and months, whose order is that of the rows
    raise ValueError(
        f"It is unclear which of the index levels {[name for name, _ in levels]} is time. Name it "
        "with time=, or reset the index if the rows are in order of time."
    )
