"""What a search found: numbers and facts, with nothing per row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from cvkit.execution.jobs import Sharing
from cvkit.inference.optimism import NO_ESTIMATE, OptimismEstimate
from cvkit.inference.selection import TIE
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
    NO_SCORE = auto()
    """The winner has no finite score under a metric that did not choose it."""


@dataclass(frozen=True)
class Correction:
    """The winner's loss, corrected for its selection."""

    method: Method
    estimate: OptimismEstimate = NO_ESTIMATE
    unit: str | None = None
    n_units: int = 0


@dataclass(frozen=True)
class WinnerResult:
    """The winner under one metric."""

    name: str
    """The user's name for the metric."""
    scale: LossScale
    loss: float
    correction: Correction
    baseline: float
    """The loss of predicting from y alone."""
    decides: bool = False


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
    n_groups: int | None = None
    """If the splits keep groups whole."""


@dataclass(frozen=True)
class WorkFacts:
    n_fits: int
    n_pairs: int
    """Of a candidate and a training set."""
    n_resumed: int
    sharing: tuple[Sharing, ...]
    n_unstarted: int = 0
    """Candidates for which the time ran out."""


@dataclass(frozen=True)
class StopFacts:
    """How the fits stopped early."""

    rounds: tuple[int, ...]
    """The winner's, on each split."""
    n_winner_at_limit: int
    n_at_limit: int
    n_fits: int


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
    winner: tuple[WinnerResult, ...]
    """For each metric. Empty without a winner."""
    seed: int = 0
    edges: Mapping[str, tuple[float, float]] | None = None
    """In a random search, the values at which each numeric parameter nears the end of its range."""
    stops: StopFacts | None = None

    @property
    def counts(self) -> "CandidateCounts":
        unstarted, at_limit = (
            self.work.n_unstarted,
            bool(self.stops and self.stops.n_winner_at_limit),
        )
        return CandidateCounts(
            len(self.candidates) - unstarted, unstarted, int(self.failed.sum()), at_limit
        )

    @property
    def decided(self) -> WinnerResult | None:
        """The winner under the metric that chose it."""
        return next((one for one in self.winner if one.decides), None)

    @property
    def losses(self) -> Array:
        return np.full(len(self.candidates), np.nan) if self.metric is None else self.metric.losses

    @property
    def best_loss(self) -> float:
        return math.nan if self.best is None else float(self.losses[self.best])

    @property
    def estimate(self) -> OptimismEstimate:
        return NO_ESTIMATE if self.decided is None else self.decided.correction.estimate


@dataclass(frozen=True)
class CandidateCounts:
    run: int
    unstarted: int
    failed: int
    winner_at_limit: bool
    """Whether some of the winner's fits ran into their limit of rounds."""


@dataclass(frozen=True)
class ComparisonResult:
    names: tuple[Any, ...]
    winners: tuple[tuple[WinnerResult, ...], ...]
    """For each model and metric."""
    searches: tuple[CandidateCounts, ...]
    margins: Array
    """(metrics, models, models): half the interval of each difference."""
    splits: SplitFacts
    confidence_level: float

    def place(self, metric: str | None) -> int:
        """Of a metric, by default the one that decides."""
        names = [one.name for one in self.winners[0]]
        if metric is None:
            return [one.decides for one in self.winners[0]].index(True)
        if metric not in names and f"neg_{metric}" in names:  # as a table prints it
            return names.index(f"neg_{metric}")
        if metric not in names:
            raise KeyError(f"There is no metric {metric!r}. The names are {names}.")
        return names.index(metric)

    def difference(self, a: int, b: int, place: int) -> tuple[float, float, float]:
        """One model's corrected score minus another's, with its interval."""
        first, second = (self.winners[i][place].correction.estimate.corrected for i in (a, b))
        same = abs(second - first) <= TIE * max(abs(first), self.winners[a][place].scale.offset)
        estimate, margin = 0.0 if same else second - first, float(self.margins[place, a, b])
        return estimate, estimate - margin, estimate + margin
