"""Forward splits for data in time."""

import warnings
from collections.abc import Hashable
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import indexable

from cvkit.splitters.base import Pairs, Splitter
from cvkit.splitters.time_sources import (
    Dates,
    contradiction,
    find_dates,
    named_times,
    periods_in_index,
)
from cvkit.splitters.times import Times, as_duration
from cvkit.utils.rows import count_rows
from cvkit.utils.types import Data
from cvkit.utils.validation import check_count

Length: TypeAlias = int | str | timedelta | np.timedelta64


class RollingOriginSplit(Splitter):
    """Train on the past and test on what follows.

    Time comes from `time`, else from `groups`, else from dates in the index or in a column that
    orders the rows, else from row order. Two sources that contradict each other are an error. Rows
    need not be sorted, and one time is never on both sides. Each set lists its rows in order of
    time. A length is a number of distinct times, or a duration: a `timedelta`, or text like "90D".

    Parameters
    ----------
    n_splits : int, default=5
        The number of test periods. The last one ends with the data.
    horizon : int or duration, optional
        The length of each test period; by default ``times // (n_splits + 1)``.
    gap : int or duration, default=0
        The length skipped between training and testing.
    window : int or duration, optional
        Train on at most this length; by default on all the past.
    time : str or int, optional
        The column or index level of X that holds the times. `groups` are then not read.

    Examples
    --------
    >>> from cvkit import RollingOriginSplit
    >>> [(a.tolist(), b.tolist()) for a, b in RollingOriginSplit(2).split(range(6))]
    [([0, 1], [2, 3]), ([0, 1, 2, 3], [4, 5])]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: Length | None = None,
        gap: Length = 0,
        window: Length | None = None,
        time: Hashable | None = None,
    ) -> None:
        check_count("n_splits", n_splits, 1)
        for name, value, least in (("gap", gap, 0), ("horizon", horizon, 1), ("window", window, 1)):
            if (duration := as_duration(name, value)) is not None:
                if not duration >= np.timedelta64(least, "us"):
                    raise ValueError(f"{name} must be a positive length of time, got {value!r}.")
            elif value is not None or not least:
                check_count(name, value, least)
        if not isinstance(time, Hashable):
            raise ValueError("time must name a column or index level. Pass values as groups.")
        self.n_splits = n_splits
        self.horizon = horizon
        self.gap = gap
        self.window = window
        self.time = time

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of test periods."""
        return self.n_splits

    def split(self, X: Data, y: Data = None, groups: Any = None) -> Pairs:
        """Yield the row positions of each training set and its test set. `groups` are times."""
        return self._forward(self.times(*indexable(X, y, groups)))

    def times(self, X: Data, y: Data, groups: Any) -> Times:
        """The time of each row, from wherever it is kept."""
        if self.time is not None:
            return named_times(X, self.time)
        found = find_dates(X, y)
        usable = [dates for dates in found if dates.orders_rows]
        if not usable and (periods := periods_in_index(X, needed=groups is None)):
            usable = [periods]
        if groups is not None:
            usable.insert(0, Dates("groups", None, groups))
        if places := contradiction(usable):
            raise ValueError(
                f"The times in {places[0]} and in {places[1]} contradict each other. Name the one "
                "that is time with time=."
            )
        if usable:
            return usable[0].read()
        if found:
            warnings.warn(
                f"The rows are not in the order of {found[0].place}, and their own order is taken "
                f"for time. If it holds the time, pass time={found[0].key!r}.",
                UserWarning,
                stacklevel=3,
            )
        return Times(np.arange(count_rows(X)))

    def _forward(self, times: Times) -> Pairs:
        order = np.argsort(times.codes, kind="stable")
        edges = np.concatenate([[0], np.cumsum(np.bincount(times.codes))])
        horizon = self.horizon or max(1, times.count // (self.n_splits + 1))
        origins = [
            _back(times, times.count, horizon, turn) for turn in range(self.n_splits, -1, -1)
        ]
        ends = [_before(times, origin, self.gap) for origin in origins[:-1]]
        if ends[0] < 1 or min(np.diff(origins)) < 1:
            raise ValueError(
                f"n_splits={self.n_splits}, horizon={horizon!r} and gap={self.gap!r} leave a set "
                f"empty, with {times.count} distinct times. Use fewer splits or other lengths."
            )
        for origin, stop, end in zip(origins, origins[1:], ends, strict=False):
            start = _back(times, end, self.window) if self.window else 0
            train, test = order[edges[start] : edges[end]], order[edges[origin] : edges[stop]]
            yield train.copy(), test.copy()


def _back(times: Times, stop: int, length: Any, multiple: int = 1) -> int:
    """Where the stretch of distinct times begins that has this length and ends before `stop`."""
    if (duration := as_duration("", length)) is None:
        return max(0, stop - multiple * int(length))
    clock = times.clock(duration)
    return int(np.searchsorted(clock, clock[stop - 1] - multiple * duration, "right"))


def _before(times: Times, origin: int, gap: Any) -> int:
    """How many distinct times lie further than `gap` before the one at `origin`."""
    if (duration := as_duration("", gap)) is None:
        return origin - int(gap)
    clock = times.clock(duration)
    return int(np.searchsorted(clock, clock[origin] - duration, "left"))
