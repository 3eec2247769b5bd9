"""The state of every pair of a candidate and a split, and the scores of those that are done."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from cvkit.execution.boosters import Stop
from cvkit.execution.failures import Failure, FailureLog
from cvkit.execution.jobs import FitResult, Rows, SetName, SetScores, Sharing
from cvkit.execution.timings import Timings
from cvkit.metrics.bound import Aggregation, BoundMetric, Scores
from cvkit.metrics.responses import METHODS, Responses
from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.types import Array, MetricName


@dataclass(frozen=True)
class Drop:
    """Candidates that left a race after `n_done` splits, and how things stood by then."""

    candidates: Array
    leader: int
    n_done: int
    losses: Array
    """Every candidate's; NaN for those that were not running."""


@dataclass(frozen=True)
class Request:
    """What a strategy asks for."""

    pairs: Array
    """A (jobs, candidates) mask. The jobs are the splits, and then any of nested CV."""
    drops: tuple[Drop, ...] | None = None
    """The drops that stand from now on, if they change."""
    until: float = math.inf
    """The `time.time()` after which no fit but the first need start."""


class MetricTable:
    """One metric's fold scores on one set of rows, and its sums for each unit."""

    def __init__(self, metric: BoundMetric, owner: "SetTable") -> None:
        self.metric, self.splits, self.entered = metric, owner.splits, owner.entered
        self.kept, self._all_failed = owner.kept, owner.failed
        self.scores = np.full(owner.entered.shape, np.nan)
        """(candidates, splits)"""
        self.own_failed = np.zeros_like(owner.failed)
        self.sums: Array | None = None
        """(units, candidates, statistics)"""
        self.by_unit = True
        """False once some sums are missing, or known only in total."""
        self.leaders: dict[int, Array] = {}
        """By the number of splits done, the sums of the candidate that then led a race."""

    def add(self, candidates: Array, splits: Array, scores: Scores) -> None:
        self.scores[candidates[:, None], splits] = scores.scores.T
        if scores.sums is None or self.metric.units is None:
            self.by_unit &= not self.metric.counts(splits[0])
            return
        if self.sums is None:
            self.sums = np.zeros((self.metric.units.count, len(self.scores), scores.sums.shape[2]))
        self.by_unit &= scores.units is not None
        units = np.zeros(1, dtype=np.intp) if scores.units is None else scores.units
        self.sums[units[:, None], candidates] += scores.sums

    @cached_property
    def totals(self) -> Array:
        """The truth's statistics for each unit, over all the splits."""
        return self.metric.unit_totals(self.splits.folds())

    @cached_property
    def n_informative(self) -> float:
        """How many rows are tested; for a mean over folds of a metric of classes, of the rarest."""
        tested, metric = self.splits.tested, self.metric
        if not (metric.linearised and metric.info.metric and metric.info.metric.of_classes):
            return float(tested.sum())
        rows, labels = metric.target.memberships
        sizes = np.bincount(labels, tested[rows])
        return float(sizes[sizes > 0].min(initial=tested.sum()))

    @property
    def failed(self) -> Array:
        """(candidates, splits)"""
        return np.asarray(self._all_failed | self.own_failed)

    @property
    def complete(self) -> Array:
        """The candidates that were scored on every split."""
        return np.asarray((self.entered & ~self.failed).all(axis=1))

    @property
    def counted(self) -> Array:
        """The fold scores that count towards the mean, in C order as scikit-learn averages them."""
        usable = self.metric.usable
        return self.scores if usable is None else self.scores.compress(usable, axis=1)

    def aggregate(self) -> Array:
        """Each candidate's cross-validated score; NaN unless it is complete."""
        metric, complete = self.metric, self.complete
        if metric.aggregation in (Aggregation.FOLDS, Aggregation.WEIGHTED) or not complete.any():
            with np.errstate(invalid="ignore"):
                scores = np.average(self.counted, axis=1, weights=metric.fold_weights)
        elif self.sums is None:
            scores = np.full(len(complete), np.nan)
            for candidate, folds, responses in self.responses():
                scores[candidate] = metric.evaluate(folds.rows, responses)[0]
        else:
            scores = metric.finish(self.sums.sum(axis=0), self.totals.sum(axis=0))
        return np.where(complete, scores, np.nan)

    def losses(self) -> Array:
        return np.asarray(self.metric.info.scale.offset - self.aggregate())

    def responses(self) -> Iterator[tuple[int, Folds, Responses]]:
        """The kept responses of each complete candidate."""
        own: dict[int, list[Block]] = {}
        for block in self.kept:
            for candidate in block[0].tolist():
                own.setdefault(candidate, []).append(block)
        for candidate in np.flatnonzero(self.complete).tolist():
            yield candidate, *join_responses(own[candidate], candidate, self.metric.target.classes)


Block: TypeAlias = tuple[Array, SetScores]
"""Some candidates, and their results."""


class SetTable:
    """All metrics on one set of rows. It keeps the blocks with responses, or if `retain` all."""

    def __init__(
        self,
        metrics: Mapping[MetricName, BoundMetric],
        splits: Splits,
        n_candidates: int,
        *,
        retain: bool = False,
    ) -> None:
        self.bound, self.splits, self._retain = metrics, splits, retain
        self.entered = np.zeros((n_candidates, len(splits)), dtype=bool)
        self.failed = np.zeros_like(self.entered)
        self.kept: list[Block] = []
        self.metrics: dict[MetricName, MetricTable] = {
            n: MetricTable(m, self) for n, m in metrics.items() if n is not None
        }
        """A callable scorer may name several only when it is called."""

    def __getitem__(self, name: MetricName) -> MetricTable:
        if name not in self.metrics:
            self.metrics[name] = MetricTable(self.bound[name if name in self.bound else None], self)
        return self.metrics[name]

    def add(self, candidates: Array, block: SetScores) -> None:
        cells = candidates[:, None], block.splits
        self.entered[cells] = True
        for failure in block.failures:
            (self.failed if failure.metric is None else self[failure.metric].own_failed)[cells] = (
                True
            )
        for name, scores in block.scores.items():
            self[name].add(candidates, block.splits, scores)
        if self._retain or block.responses:
            kept = block.scores if self._retain else {}
            self.kept.append((candidates, replace(block, scores=kept, failures=())))

    def note_leader(self, drop: Drop) -> None:
        """To be called when the drop's splits have been entered, and no later ones."""
        for table in self.metrics.values():
            if table.sums is not None and drop.n_done not in table.leaders:
                table.leaders[drop.n_done] = table.sums[:, [drop.leader]]

    def deciding(self, name: MetricName) -> MetricTable | None:
        """The lone metric, else the one of this name."""
        return self.metrics.get(None) or self.metrics.get(name)


class ScoreTable:
    """Everything that has come of a search so far."""

    def __init__(
        self,
        sets: Mapping[SetName, SetTable],
        job_count: int,
        deciding: MetricName,
        *,
        budgeted: bool,
    ) -> None:
        self.sets, self.test, self._deciding = sets, sets[Rows.TEST], deciding
        self.done = np.zeros((job_count, len(self.test.entered)), dtype=bool)
        self.entrants = np.full(len(self.test.entered), not budgeted)
        """The candidates that take part: under a time budget, those that have started."""
        self.stops: dict[int, list[Stop]] = {}
        """For each candidate that stops early, where it did so on each split."""
        self.drops: tuple[Drop, ...] = ()
        self.failures = FailureLog()
        self.timings = Timings(len(self.test.entered))
        self.n_fits = self.n_resumed = 0
        self.sharing: dict[Sharing, None] = {}
        self.crashes: list[Failure] = []
        self.inspected: list[Any] = []

    @property
    def deciding(self) -> MetricTable | None:
        return self.test.deciding(self._deciding)

    @property
    def dropped(self) -> Array:
        dropped = ~self.entrants
        for drop in self.drops:
            dropped[drop.candidates] = True
        return dropped

    def add(self, request: Request, results: Iterable[FitResult]) -> None:
        """Results come in order of split, so that sums round alike however the search ran."""
        self.drops = self.drops if request.drops is None else request.drops
        for drop in self.drops:
            self.test.note_leader(drop)
        for result in results:
            first, candidates = result.sets[0], result.candidates
            self.done[first.splits[:, None] if result.job is None else result.job, candidates] = (
                True
            )
            self.entrants[candidates] = True
            for block in result.sets:
                self.sets[block.name].add(candidates, block)
            for failure in [failure for block in result.sets for failure in block.failures][:1]:
                self.failures.add(failure)
            if first.name is Rows.TEST:
                self.timings.add(candidates, len(first.splits), result.seconds, first.seconds)
            if first.name is Rows.TEST and result.stop is not None:
                for candidate in candidates.tolist():
                    self.stops.setdefault(candidate, []).append(result.stop)
            self.n_fits += result.n_fits
            self.n_resumed += len(candidates) * result.resumed
            self.sharing |= dict.fromkeys(result.sharing)
            self.crashes += [one for one in result.crashes if one.candidates[0] in candidates]
            self.inspected += result.inspected


def join_responses(
    kept: Iterable[Block], candidate: int, classes: Array | None
) -> tuple[Folds, Responses]:
    """One candidate's kept responses in order of split, with a split named for every row."""
    rows, splits, sources = [], [], []
    for candidates, block in kept:
        if block.rows is not None and candidate in candidates:
            own = {m: array[:, candidates == candidate] for m, array in block.responses.items()}
            sources.append(Responses.from_arrays(own, classes))
            rows.append(block.rows)
            splits.append(np.repeat(block.splits, len(block.rows) // len(block.splits)))
    if not sources:
        raise ValueError(
            f"Candidate {candidate} has no held-out predictions, because it failed or did not run."
        )
    order = np.argsort(np.concatenate(splits), kind="stable")
    methods = [method for method in METHODS if sources[0].offers(method)]
    arrays = {m: np.concatenate([source.block(m) for source in sources])[order] for m in methods}
    folds = Folds(np.concatenate(splits)[order], np.concatenate(rows)[order])
    return folds, Responses.from_arrays(arrays, classes)
