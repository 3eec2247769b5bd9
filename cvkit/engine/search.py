"""Running a posed problem to the end."""

import heapq
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from sklearn import get_config

from cvkit.engine import across, nested, race
from cvkit.engine.checkpoint import Store
from cvkit.engine.clock import Clock
from cvkit.engine.failures import Failure, FailureLog
from cvkit.engine.fingerprint import fingerprint
from cvkit.engine.ledger import Ledger
from cvkit.engine.notices import catch_notices, show_notices
from cvkit.engine.problem import Problem
from cvkit.engine.progress import Progress
from cvkit.engine.schedule import Runner, Task
from cvkit.engine.work import TEST, Job, Outcome, Probe, Work
from cvkit.metrics.measure import How, Measure
from cvkit.metrics.scorers import SINGLE
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Split

LOG = logging.getLogger("cvkit")


@dataclass(frozen=True)
class Options:
    metric: str | None = None
    """The metric that chooses the winner, if there are several."""
    extra_books: tuple[str, ...] = ()
    """TRAIN and ALL_ROWS score each fit on those rows too."""
    keep: bool = False
    inspect: Callable[[Any], Any] | None = None
    """Called with each fitted estimator. It needs a plan without shortcuts."""
    nested: bool = False
    race: bool = False
    raise_errors: bool = False
    checkpoint: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"
    verbose: int = 0


class Search:
    """Runs every job, and holds what came of it."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options = problem, options
        self.splits = problem.scheme.splits
        n_candidates = len(problem.candidates)
        self.ledgers = dict(self._open_books())
        self.ledger = self.ledgers[TEST]
        self.failures = FailureLog(problem.candidates)
        self.dropped = np.zeros(n_candidates, dtype=bool)
        self.crashes: list[Failure] = []
        self.n_fits = 0
        self.n_resumed = 0
        self.inspected: list[Any] = []
        self.notes: dict[str, None] = {}
        self.clock = Clock(n_candidates)
        n_jobs = len(self.splits) + (nested.count_jobs(self.splits) if options.nested else 0)
        self._claimed = np.zeros((n_jobs, n_candidates), dtype=bool)
        self._saved: list[Outcome] = []

    @property
    def n_attempts(self) -> int:
        """How many pairs of a candidate and a training set the search has."""
        return int(self._claimed.size)

    def run(self) -> "Search":
        problem, options = self.problem, self.options
        books = {name: ledger.measures for name, ledger in self.ledgers.items()}
        data = problem.X, problem.target, problem.fit_params, problem.plan, problem.candidates
        work = Work(
            *data, books, options.keep, options.raise_errors, options.inspect, problem.offsets
        )
        store = None
        if options.checkpoint is not None:
            store = Store.open(options.checkpoint, fingerprint(self._identity()))
        self._progress = Progress(
            options.verbose, self.n_attempts, problem.candidates, self.ledger, options.metric
        )
        early: list[Failure] = []
        try:
            with catch_notices() as notices:
                if self.splits.leave_one_out and len(books) == 1:
                    self._enter(across.leave_one_out(work, early))
                racing = options.race and not self._claimed.any()
                if store is not None:
                    self._resume(store)
                if not self._claimed.all():
                    work = replace(work, prepared=across.prepare(work, self.splits, early))
                with Runner(work, store, notices, options.n_jobs, options.pre_dispatch) as runner:
                    self._run_jobs(runner, racing)
        finally:
            self._progress.close()
        show_notices(notices)
        for crash in filter(self._is_shortcuts_fault, early):
            self.notes[f"Nothing across splits, because the shared fit raised {crash.cause}"] = None
        for crash in filter(self._is_shortcuts_fault, [*early, *self.crashes]):
            LOG.info("A shortcut crashed on %s.", crash.place, exc_info=crash.error)
        return self

    def _is_shortcuts_fault(self, crash: Failure) -> bool:
        """Whether every separate fit that replaced it succeeded."""
        return self.failures.failed.isdisjoint(crash.candidates)

    def _open_books(self) -> Iterator[tuple[str, Ledger]]:
        problem, options = self.problem, self.options
        n_candidates = len(problem.candidates)
        measures = {name: self._lean(name, measure) for name, measure in problem.measures.items()}
        yield TEST, Ledger(measures, self.splits, n_candidates, retain=options.nested)
        for book in options.extra_books:
            loose = {name: measure.per_fold() for name, measure in measures.items()}
            yield book, Ledger(loose, self.splits, n_candidates, retain=False)
        if options.nested:
            nested.check_nestable(self.splits)
            name = options.metric if options.metric in measures else SINGLE
            for book, splits in nested.inner_splits(self.splits):
                inner = {name: problem.scheme.bind(measures[name].per_fold(), splits)}
                yield book, Ledger(inner, splits, n_candidates, retain=False)

    def _lean(self, name: str, measure: Measure) -> Measure:
        """The measure, without sums for each unit where nothing will read them."""
        chooses = name in (SINGLE, self.options.metric)
        read = chooses and (measure.by_unit or self.options.race or len(self.splits) == 1)
        return measure if read or measure.how is not How.FOLDS else replace(measure, units=None)

    def _identity(self) -> Iterator[tuple[str, Any]]:
        problem, options = self.problem, self.options
        yield "X", problem.X
        yield "y", problem.target.given
        yield "a fit parameter", sorted(problem.fit_params.items())
        yield "param_grid", problem.candidates
        yield "the estimator", list({id(model): model for model in problem.models}.values())
        for name, measure in sorted(self.ledger.measures.items()):
            yield "the metric", (name, problem.scorers[name], measure.params, measure.how.name)
            yield "the units", None if measure.units is None else measure.units.of_row
        yield "the options", (options.metric, options.extra_books, options.keep, options.nested)
        yield "the options", (options.race, problem.shortcuts, problem.scheme.aggregate)
        yield "the configuration", sorted(get_config().items())
        if self.splits.leave_one_out:
            yield "cv", "leave one out"
        else:
            yield from (("cv", (split.test, split.listed_train)) for split in self.splits)

    def _resume(self, store: Store) -> None:
        for outcome in store.load():
            if not self._claimed[outcome.job, outcome.candidates].any():
                self._claimed[outcome.job, outcome.candidates] = True
                self._saved.append(outcome)
                self.n_resumed += len(outcome.candidates)
        self._saved.sort(key=lambda outcome: outcome.job)

    def _jobs(self) -> Iterator[Job]:
        splits: Iterable[tuple[int, Split]] = enumerate(self.splits)
        if self.splits.leave_one_out and not self.options.race:
            rows = np.flatnonzero(~self._claimed[: len(self.splits)].all(axis=1))
            splits = ((int(row), Split(len(self.splits), np.array([row]))) for row in rows)
        for index, split in splits:
            probes = [Probe(TEST, index, split.test)]
            probes += [Probe(book, index, book) for book in self.options.extra_books]
            yield Job(index, split, tuple(probes), f"split {index}")

    def _run_jobs(self, runner: Runner, racing: bool) -> None:
        jobs = chain(self._jobs(), nested.inner_jobs(self.splits) if self.options.nested else ())
        start = 0
        for stop in race.looks(len(self.splits)) if racing else [len(self._claimed)]:
            wanted = ~self._claimed[start:stop] & ~self.dropped
            stage = islice(jobs, stop - start) if racing else jobs
            fresh = _run_wanted(runner, stage, wanted, start)
            saved = [outcome for outcome in self._saved if start <= outcome.job < stop]
            # Sums are added in order of split, so that they round alike however the search ran.
            self._enter(heapq.merge(saved, fresh, key=lambda outcome: outcome.job))
            if stop < len(self._claimed):
                self._drop_losers(stop)
            start = stop
        if racing:
            self._revive(runner)

    def _revive(self, runner: Runner) -> None:
        """Candidates whose drop no longer stands run their missing splits."""
        name = self.ledger.resolve(self.options.metric)
        while name is not None and len(revived := self.ledger.undo_unfounded_drops(name)):
            self.dropped[revived] = False
            wanted = ~self._claimed & ~self.dropped
            self._progress.skip(-int(wanted.sum()))
            self._enter(_run_wanted(runner, self._jobs(), wanted, 0))

    def _drop_losers(self, n_done: int) -> None:
        name, by_fold = self.ledger.resolve(self.options.metric), self.problem.scheme.ordered
        if name is None:
            return
        lost = race.losers(self.ledger, name, ~self.dropped, n_done, by_fold=by_fold)
        self.dropped |= lost
        self._progress.skip(int(lost.sum()) * (len(self.splits) - n_done))

    def _enter(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            first = outcome.sheets[0]
            jobs = first.splits[:, None] if outcome.job == across.CLOSED_FORM else outcome.job
            self._claimed[jobs, outcome.candidates] = True
            for sheet in outcome.sheets:
                self.ledgers[sheet.book].add(outcome.candidates, sheet)
            failed = next((sheet.failures for sheet in outcome.sheets if sheet.failures), ())
            for failure in failed[:1]:
                self.failures.add(failure)
            if first.book == TEST:
                self.clock.add(
                    outcome.candidates, len(first.splits), outcome.seconds, first.seconds
                )
            self.inspected += outcome.inspected
            self.crashes += [c for c in outcome.crashes if c.candidates[0] in outcome.candidates]
            self.n_fits += outcome.n_fits
            self.notes.update(dict.fromkeys(outcome.notes))
            self._progress.advance(outcome)


def _run_wanted(
    runner: Runner, jobs: Iterable[Job], wanted: Array, first: int
) -> Iterator[Outcome]:
    """`wanted` is a (jobs, candidates) mask whose top row is job number `first`."""
    tasks = (Task(job, np.flatnonzero(wanted[job.index - first])) for job in jobs)
    return runner.run(
        (task for task in tasks if len(task.candidates)), int(wanted.any(axis=1).sum())
    )
