"""What is sent to a worker, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvkit.engine.failures import Failure
from cvkit.engine.plan import Node
from cvkit.metrics.measure import Marks, Measure
from cvkit.metrics.target import Target
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Folds, Split

TEST, TRAIN, ALL_ROWS = "test", "train", "all"
"""Books: separate sets of scores. Nested cross-validation adds one for each outer fold."""


@dataclass(frozen=True)
class Work:
    """Everything that all tasks of a search have in common."""

    X: Any
    target: Target
    fit_params: Mapping[str, Any]
    plan: tuple[Node, ...]
    candidates: Any
    books: Mapping[str, Mapping[str, Measure]]
    keep: bool = False
    raise_errors: bool = False
    inspect: Callable[[Any], Any] | None = None
    offsets: Mapping[str, str] = field(default_factory=dict)
    """For each keyword that predicting needs, its name among the fit parameters."""
    prepared: Mapping[int, Any] = field(default_factory=dict)
    """By a final node's key: what its shortcut computed for all splits."""


@dataclass(frozen=True)
class Probe:
    """Rows on which a fit is scored, and where the scores are entered."""

    book: str
    split: int
    rows: Array | str
    """Positions, or TRAIN or ALL_ROWS, which the worker can work out."""

    def folds(self, split: Split, target: Target) -> Folds:
        if isinstance(self.rows, str):
            rows = split.train if self.rows == TRAIN else np.arange(split.n_rows)
            return Folds.of(self.split, target.scored(rows))
        return Folds.of(self.split, self.rows)


@dataclass(frozen=True)
class Job:
    """One training set, and all that its fits are scored on."""

    index: int
    split: Split
    probes: tuple[Probe, ...]
    label: str


@dataclass(frozen=True)
class Sheet:
    """A block of candidates' results on one probe."""

    book: str
    splits: Array
    marks: Mapping[str, Marks] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    seconds: float = 0.0
    rows: Array | None = None
    responses: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """A finished piece of work: some candidates on one job."""

    job: int
    candidates: Array
    sheets: tuple[Sheet, ...]
    seconds: float = 0.0
    n_fits: int = 0
    notes: tuple[str, ...] = ()
    """What was shared, or why not."""
    inspected: tuple[Any, ...] = ()
    crashes: tuple[Failure, ...] = ()
    """Errors that a shortcut raised before these candidates were fitted separately."""
