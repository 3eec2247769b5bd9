"""Reading a column of times, however it is stored, and lengths of time."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from cvkit.utils.rows import as_column, encode, find_missing, take
from cvkit.utils.types import Array

ISO_DATE = re.compile(r"(1[89]|2[01])\d\d-(0[1-9]|1[0-2])(-\d\d([T ].*)?)?")
DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)?\s*([a-zA-Z]+)\s*")
UNITS = {
    spelling: unit
    for unit, spellings in {
        "weeks": "W w week weeks",
        "days": "D d day days",
        "hours": "H h hour hours",
        "minutes": "min minute minutes",
        "seconds": "s sec second seconds",
        "milliseconds": "ms",
    }.items()
    for spelling in spellings.split()
}
DAY = np.timedelta64(1, "D")
PEEKED_ROWS = 100
"""A column whose first rows are all missing is not taken for dates."""


@dataclass(frozen=True)
class Times:
    """When each row happened."""

    codes: Array
    """Each row's rank among the distinct times."""
    instants: Array | None = None
    """The distinct times, if they are dates or elapsed times. With a zone, in UTC."""
    local: Array | None = None
    """The same on the local clock, where a day can have 23 or 25 hours."""

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def of_rows(self) -> Array:
        """In a form that `read_times` takes."""
        return self.codes if self.instants is None else self.instants[self.codes]

    def clock(self, duration: np.timedelta64) -> Array:
        """The distinct times, as this duration is to be measured."""
        if self.instants is None:
            raise ValueError(
                "A duration needs dates, but these times are numbers or row positions. Give "
                "horizon, gap and window as counts, or name a column of dates with time=."
            )
        if self.local is None or duration % DAY:
            return self.instants
        return np.maximum.accumulate(self.local)

    def contradicts(self, other: "Times") -> bool:
        """Whether some row is earlier than another by one, and later by the other."""
        return bool((np.diff(other.codes[np.lexsort((other.codes, self.codes))]) < 0).any())


def holds_dates(values: Any) -> bool:
    """Whether they look like dates, periods or ISO 8601 text."""
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biufc":
        return False
    first = as_column(take(values, np.arange(min(len(values), PEEKED_ROWS))))
    if first.ndim != 1 or not len(first := first[~find_missing(first)]):
        return False
    if isinstance(first[0], str):
        return all(isinstance(text, str) and ISO_DATE.fullmatch(text) for text in first)
    return isinstance(first[0], date | np.datetime64) or hasattr(first[0], "to_timestamp")


def read_times(values: Any, name: str) -> Times:
    """From numbers, dates, periods, ISO 8601 text or an ordered categorical."""
    dtype: Any = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None):
        return _read_zoned(values, name)
    labels, codes = encode(as_column(values), name)
    if getattr(dtype, "ordered", False) and not holds_dates(labels):
        return Times(np.unique(dtype.categories.get_indexer(labels), return_inverse=True)[1][codes])
    if labels.dtype.kind in "mM":
        return Times(
            codes, labels.astype(f"{labels.dtype.kind}8[us]") if _is_coarse(labels) else labels
        )
    if not (isinstance(labels[0], str | date) or hasattr(labels[0], "to_timestamp")):
        return Times(codes)
    moments = [_as_datetime(label, name) for label in labels.tolist()]
    utc = [m.astimezone(UTC).replace(tzinfo=None) if m.tzinfo else m for m in moments]
    instants, first, rank = np.unique(
        np.array(utc, "M8[us]"), return_index=True, return_inverse=True
    )
    local = np.array([moments[index].replace(tzinfo=None) for index in first], "M8[us]")
    return Times(rank[codes], instants, local)


def _is_coarse(labels: Array) -> bool:
    """Months and years have no fixed length, so numpy cannot subtract days from them."""
    return np.datetime_data(labels.dtype)[0] in ("Y", "M")


def _read_zoned(values: Any, name: str) -> Times:
    parts = getattr(values, "dt", values)
    if hasattr(parts, "tz_localize"):
        utc, local = parts.tz_convert(None), parts.tz_localize(None)
    else:
        utc, local = values, parts.replace_time_zone(None)
    instants, codes = encode(utc.to_numpy(), name)
    on_clock = np.empty_like(instants)
    on_clock[codes] = local.to_numpy()
    return Times(codes, instants, on_clock)


def _as_datetime(label: Any, name: str) -> datetime:
    if isinstance(label, str):
        try:
            return datetime.fromisoformat(label + "-01" * {4: 2, 7: 1}.get(len(label), 0))
        except ValueError as error:
            raise ValueError(
                f"The order in time of text such as {label!r} in {name} is ambiguous. Pass times "
                "as numbers, dates, ISO 8601 text or an ordered categorical."
            ) from error
    label = label.to_timestamp() if hasattr(label, "to_timestamp") else label
    return label if isinstance(label, datetime) else datetime(label.year, label.month, label.day)


def as_duration(name: str, value: Any) -> np.timedelta64 | None:
    """A length of time, or None for anything that is not meant as one."""
    if isinstance(value, str):
        match = DURATION.fullmatch(value)
        if match is None or match[2] not in UNITS:
            raise ValueError(
                f"{name}={value!r} is no length of time. Use a number and one of W, D, h, min, s "
                "or ms, as in '90D'. Months and years vary in length: count distinct times instead."
            )
        value = timedelta(**{UNITS[match[2]]: float(match[1] or 1)})
    return (
        np.timedelta64(value).astype("m8[us]")
        if isinstance(value, timedelta | np.timedelta64)
        else None
    )
