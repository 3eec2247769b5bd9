"""What is sent to a worker, and what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

from cvkit.execution.boosters import Stop
from cvkit.execution.failures import Failure
from cvkit.metrics.bound import BoundMetric, Scores
from cvkit.metrics.target import Target
from cvkit.planning.candidates import Candidate
from cvkit.planning.plan import Plan
from cvkit.shortcuts.base import Shared
from cvkit.splitters.splits import Folds, Split
from cvkit.splitters.validation import ValidationRows
from cvkit.utils.types import Array, Data, Estimator, MetricName, Params


class Rows(Enum):
    """The rows on which a fit is scored."""

    TEST = "test"
    TRAIN = "train"
    ALL = "all"


SetName: TypeAlias = Rows | int
"""Which scores these are. A number stands for the inner search of that outer fold."""


@dataclass(frozen=True)
class FitContext:
    """Everything that all jobs of a search have in common."""

    estimator: Estimator
    candidates: Sequence[Candidate]
    plan: Plan
    X: Data
    target: Target
    fit_params: Params
    metrics: Mapping[SetName, Mapping[MetricName, BoundMetric]]
    offsets: Mapping[str, str] = field(default_factory=dict)
    """For each keyword that predicting needs, its name among the fit parameters."""
    validation: ValidationRows | None = None
    keep: bool = False
    redraw: bool = False
    """Whether seeded estimators may share work as unseeded ones do."""
    raise_errors: bool = False
    inspect: Callable[[Any], Any] | None = None
    prepared: Mapping[int, Any] = field(default_factory=dict)
    """By a final node's key: what its shortcut computed for all splits."""


@dataclass(frozen=True)
class EvalSet:
    """Rows on which a fit is scored, and where the scores are entered."""

    name: SetName
    split: int
    rows: Array | None = None
    """None for the training rows or all rows, which the worker can work out."""

    def folds(self, split: Split, target: Target) -> Folds:
        if self.rows is not None:
            return Folds.of(self.split, self.rows)
        rows = split.train if self.name is Rows.TRAIN else np.arange(split.n_rows)
        return Folds.of(self.split, target.scored(rows))


@dataclass(frozen=True)
class Job:
    """One training set, and all that its fits are scored on."""

    index: int
    split: Split
    eval_sets: tuple[EvalSet, ...]
    label: str


@dataclass(frozen=True)
class SetScores:
    """A block of candidates' results on one set of rows."""

    name: SetName
    splits: Array
    scores: Mapping[MetricName, Scores] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    seconds: float = 0.0
    rows: Array | None = None
    responses: Mapping[str, Array] = field(default_factory=dict)

    def select(self, columns: Array) -> "SetScores":
        scores = {name: one.select(columns) for name, one in self.scores.items()}
        responses = {method: array[:, columns] for method, array in self.responses.items()}
        return replace(self, scores=scores, responses=responses)


@dataclass(frozen=True)
class Sharing:
    """What work was shared at a step, or why none was."""

    step: str
    kind: Shared
    detail: str | None = None


@dataclass(frozen=True)
class FitResult:
    """A finished piece of work: some candidates on one job."""

    job: int | None
    """None if one fit served the leave-one-out splits that its scores name."""
    candidates: Array
    sets: tuple[SetScores, ...]
    seconds: float = 0.0
    n_fits: int = 0
    sharing: tuple[Sharing, ...] = ()
    inspected: tuple[Any, ...] = ()
    crashes: tuple[Failure, ...] = ()
    """Errors that a shortcut raised before these candidates were fitted separately."""
    resumed: bool = False
    stop: Stop | None = None
