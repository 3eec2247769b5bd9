"""The form in which a fitted tuner's results are pickled: plain data, under a format number.

Records are known by their class's name alone, so they can move. Renaming one, or changing its
fields other than by adding one with a default, takes a new format and a migration.
"""

from collections.abc import Mapping
from dataclasses import fields
from enum import Enum
from typing import Any

from cvkit.execution.jobs import Rows, SetScores, Sharing
from cvkit.inference.optimism import OptimismEstimate
from cvkit.metrics.bound import Aggregation, Pooling
from cvkit.metrics.scorers import LossScale
from cvkit.metrics.target import Target
from cvkit.results.predictions import Predictions
from cvkit.results.records import (
    CandidateCounts,
    ComparisonResult,
    Correction,
    FailureCause,
    Method,
    MetricResult,
    SearchResult,
    Selection,
    SplitFacts,
    StopFacts,
    WinnerResult,
    WorkFacts,
)
from cvkit.search.table import Drop
from cvkit.shortcuts.base import Shared
from cvkit.splitters.choice import Basis, SplitReason
from cvkit.splitters.order import RowOrder
from cvkit.splitters.splits import Split
from cvkit.splitters.units import Units

FORMAT = 1
RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(SearchResult, MetricResult, Correction, FailureCause, SplitFacts, WorkFacts, Sharing),
        *(SplitReason, RowOrder, LossScale, OptimismEstimate, Predictions, SetScores, Split),
        *(Target, Units, Selection, Method, Shared, Basis, Aggregation, Pooling, Rows),
        *(WinnerResult, Drop, ComparisonResult, StopFacts, CandidateCounts),
    )
}
USERS_OWN = ("candidates", "given", "names")
"""Fields that hold the user's objects, which are stored as they are."""


def to_plain(value: Any) -> Any:
    """A record becomes {"record": its kind, "fields": ...}, and a member of an enum its name."""
    kind = type(value).__name__
    if RECORDS.get(kind) is not type(value):
        return type(value)(map(to_plain, value)) if type(value) in (list, tuple) else value
    if isinstance(value, Enum):
        return {"record": kind, "name": value.name}
    own = ((one.name, getattr(value, one.name)) for one in fields(value))
    return {"record": kind, "fields": {k: v if k in USERS_OWN else to_plain(v) for k, v in own}}


def from_plain(value: Any) -> Any:
    if type(value) is not dict or "record" not in value:
        return type(value)(map(from_plain, value)) if type(value) in (list, tuple) else value
    kind = RECORDS[value["record"]]
    if "name" in value:
        return kind[value["name"]]
    return kind(**{k: v if k in USERS_OWN else from_plain(v) for k, v in value["fields"].items()})


def pack(records: Any) -> dict[str, Any]:
    """Records, or lists and tuples of them."""
    return {"format": FORMAT, "records": to_plain(records)}


def unpack(stored: Mapping[str, Any]) -> Any:
    if stored["format"] > FORMAT:
        raise ValueError(
            f"This was stored in format {stored['format']} by a later cvkit. This one reads "
            f"formats up to {FORMAT}, so upgrade it."
        )
    return from_plain(stored["records"])
