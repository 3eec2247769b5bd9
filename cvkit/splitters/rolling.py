"""Forward splits for data in time."""

from typing import Any

import numpy as np

from cvkit.splitters.base import Pairs, Splitter
from cvkit.splitters.rows import Array, as_column, check_count, encode


def time_index(X: Any, y: Any) -> Any:
    """The pandas datetime or period index of X, else of y, else None."""
    for data in (X, y):
        index = getattr(data, "index", None)
        if getattr(index, "inferred_type", None) in ("datetime64", "datetime", "date", "period"):
            return index
    return None


def time_codes(X: Any, y: Any, groups: Any) -> Array | None:
    """Each row's rank among the distinct times, or None if only row order tells time."""
    times, name = (time_index(X, y), "The time index") if groups is None else (groups, "groups")
    if times is None:
        return None
    labels, codes = encode(as_column(times), name)
    if getattr(getattr(times, "dtype", None), "ordered", False):
        order = times.dtype.categories.get_indexer(labels)
    elif isinstance(labels[0], str):
        try:
            order = labels.astype("datetime64")
        except ValueError as error:
            raise ValueError(
                f"The order in time of text such as {str(labels[0])!r} is ambiguous. Pass groups "
                "as numbers, dates, ISO 8601 text or an ordered categorical."
            ) from error
    else:
        return codes
    return np.asarray(np.unique(order, return_inverse=True)[1][codes])


class RollingOriginSplit(Splitter):
    """Train on the past and test on what follows.

    Time comes from `groups`, else from a pandas datetime or period index, else from row order.
    Rows need not be sorted, and one time is never on both sides. Each set lists its rows in
    order of time.

    Parameters
    ----------
    n_splits : int, default=5
        The number of test periods. The last one ends with the data.
    horizon : int, optional
        Distinct times in each test period; by default ``times // (n_splits + 1)``.
    gap : int, default=0
        Distinct times skipped between training and testing.
    window : int, optional
        Train on at most this many distinct times; by default on all the past.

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
        horizon: int | None = None,
        gap: int = 0,
        window: int | None = None,
    ) -> None:
        check_count("n_splits", n_splits, 1)
        check_count("gap", gap, 0)
        for name, value in (("horizon", horizon), ("window", window)):
            if value is not None:
                check_count(name, value, 1)
        self.n_splits = n_splits
        self.horizon = horizon
        self.gap = gap
        self.window = window

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of test periods."""
        return self.n_splits

    def _group_codes(self, X: Any, y: Any, groups: Any) -> Array | None:
        return time_codes(X, y, groups)

    def _split(self, n_rows: int, y: Any, groups: Array | None) -> Pairs:
        times = np.arange(n_rows) if groups is None else groups
        order = np.argsort(times, kind="stable")
        edges = np.concatenate([[0], np.cumsum(np.bincount(times))])
        n_times = len(edges) - 1
        horizon = self.horizon or max(1, n_times // (self.n_splits + 1))
        needed = self.n_splits * horizon + self.gap + 1
        if n_times < needed:
            raise ValueError(
                f"n_splits={self.n_splits}, horizon={horizon} and gap={self.gap} need at least "
                f"{needed} distinct times, but there are {n_times}."
            )
        for origin in range(n_times - self.n_splits * horizon, n_times, horizon):
            end = origin - self.gap
            start = max(0, end - self.window) if self.window else 0
            train = order[edges[start] : edges[end]]
            yield train.copy(), order[edges[origin] : edges[origin + horizon]].copy()
