"""What a search found: numbers and facts, with nothing per row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from cvkit.execution.jobs import Sharing
from cvkit.inference.optimism import NO_ESTIMATE, OptimismEstimate
from cvkit.metrics.bound import Aggregation
from cvkit.metrics.scorers import LossScale
from cvkit.planning.candidates import Candidate
from cvkit.splitters.choice import SplitReason
from cvkit.utils.types import Array, MetricName


class Selection(Enum):
    LOWEST = auto()
    ONE_SE = auto()
    NO_STANDARD_ERROR = auto()
    """The one-standard-error rule was asked for, and could only take the lowest loss."""
    FUNCTION = auto()


class Method(Enum):
    """How an estimate was made, or why there is none."""

    BOOTSTRAP = auto()
    NESTED = auto()
    NO_SPREAD = auto()
    NOT_ASKED = auto()
    BY_FUNCTION = auto()
    TOO_FEW_UNITS = auto()
    NO_INNER_WINNER = auto()
    NOT_RESAMPLED = auto()
    """The metric has neither sums over rows nor a value on each fold."""


@dataclass(frozen=True)
class Correction:
    """The winner's loss, corrected for its selection."""

    method: Method
    estimate: OptimismEstimate = NO_ESTIMATE
    unit: str | None = None
    n_units: int = 0


@dataclass(frozen=True)
class MetricResult:
    """Every candidate's loss under one metric. NaN marks those that cannot win."""

    scale: LossScale
    losses: Array
    errors: Array
    training_losses: Array | None
    aggregation: Aggregation
    n_counted: int
    """The splits whose scores count towards the mean."""
    supported: bool
    """Whether each of those can estimate the metric by itself."""
    ranking: bool
    correction: Correction


@dataclass(frozen=True)
class FailureCause:
    candidate: int
    place: str
    metric: MetricName
    cause: str


@dataclass(frozen=True)
class SplitFacts:
    count: int
    splitter: str | None
    """Its repr, or None for a list of splits."""
    reason: SplitReason
    ordered: bool


@dataclass(frozen=True)
class WorkFacts:
    n_fits: int
    n_pairs: int
    """Of a candidate and a training set."""
    n_resumed: int
    sharing: tuple[Sharing, ...]


@dataclass(frozen=True)
class SearchResult:
    candidates: Sequence[Candidate]
    metric: MetricResult | None
    """The one that decides. None if there are several and refit names none."""
    best: int | None
    selection: Selection
    confidence_level: float
    splits: SplitFacts
    work: WorkFacts
    failed: Array
    causes: tuple[FailureCause, ...]
    dropped: Array

    @property
    def losses(self) -> Array:
        return np.full(len(self.candidates), np.nan) if self.metric is None else self.metric.losses

    @property
    def best_loss(self) -> float:
        return math.nan if self.best is None else float(self.losses[self.best])

    @property
    def estimate(self) -> OptimismEstimate:
        return NO_ESTIMATE if self.metric is None else self.metric.correction.estimate
