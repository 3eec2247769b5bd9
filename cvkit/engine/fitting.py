"""The one fit loop: walk the plan on one training set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from cvkit.engine.failures import Failure
from cvkit.engine.marking import Exam, Paper, blocks, fail, mark
from cvkit.engine.plan import Branch, Node
from cvkit.engine.work import Job, Outcome, Sheet, Work
from cvkit.metrics.functions import ScoreTypeError
from cvkit.metrics.measure import slice_params
from cvkit.shortcuts.base import Declined, Models, Sample, Shortcut, Step, once
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.splitters.rows import Array, private_copy, take, take_columns
from cvkit.utils.estimators import takes_offset

Load = Callable[[], Any]


@dataclass(frozen=True)
class _Stage:
    """The data as it leaves a fitted prefix. Each part is computed when first read, and once."""

    train: Load
    probes: tuple[Load, ...]
    raw: tuple[Load, ...]
    fitted: tuple[tuple[str | None, Any], ...] = ()
    seconds: float = 0.0
    """The prefix's fitting time, per candidate under it."""
    notes: tuple[str, ...] = ()
    crashes: tuple[Failure, ...] = ()

    def after(self, step: Step, fitted: Any, train: Any) -> "_Stage":
        def transform(load: Load) -> Any:
            return fitted.transform(step.lend(load()))

        probes = tuple(once(partial(transform, load)) for load in self.probes)
        chain = (*self.fitted, (step.name, fitted))
        return replace(self, train=lambda: train, probes=probes, fitted=chain)

    def whole(self, step: Step, final: Any, probe: int) -> tuple[Any, Any]:
        estimator = final if step.name is None else Pipeline([*self.fitted, (step.name, final)])
        return estimator, private_copy(self.raw[probe]())


class _Walk:
    def __init__(self, work: Work, job: Job) -> None:
        self.work, self.job, self.train = work, job, job.split.train
        self.papers = [
            Paper(work, p.book, p.folds(job.split, work.target), job.label) for p in job.probes
        ]
        self.most_rows = max((len(paper.folds.rows) for paper in self.papers), default=1)
        self.target = work.target.at(self.train)
        self.params = slice_params(work.fit_params, job.split.n_rows, self.train)

    def start(self, pairwise: bool) -> _Stage:
        def rows_of(rows: Array) -> Any:
            X = take(self.work.X, rows)
            return take_columns(X, self.train) if pairwise else X

        probes = tuple(once(partial(rows_of, paper.folds.rows)) for paper in self.papers)
        return _Stage(once(partial(rows_of, self.train)), probes, probes)

    def visit(self, node: Node, stage: _Stage) -> Iterator[Outcome]:
        """Serve a node's candidates by its shortcut, and whichever that leaves one by one."""
        params = {key: self.params[name] for key, name in node.steps[0].routes.items()}
        prepared = self.work.prepared.get(node.key) if node.final else None
        offsets = {
            keyword: self.work.fit_params[name]
            for keyword, name in self.work.offsets.items()
            if node.final and takes_offset(node.steps[0].build(), keyword)
        }
        split = self.job.split
        sample = Sample(stage.train, self.target, params, split, prepared, node.peers, offsets)
        serve = self._finals if node.final else self._transformers
        waiting, reason = dict(enumerate(node.branches)), node.refusal
        if node.shortcut is not ORDINARY:
            note = f"{_name(node)}: {node.shortcut.shares}"
            error = yield from serve(node.shortcut, waiting, sample, _noting(stage, note))
            reason = str(error or "")
            if error is not None and not isinstance(error, Declined):
                left = tuple(c for branch in waiting.values() for c in branch.candidates)
                crash = Failure(left, self.job.label, error)
                reason = f"the shared fit raised {crash.cause}"
                stage = replace(stage, crashes=(*stage.crashes, crash))
        if reason:
            stage = _noting(stage, f"{_name(node)}: fitted separately, because {reason}")
        for branch in waiting.values():
            error = yield from serve(ORDINARY, {0: branch}, sample, stage)
            if error is not None:
                yield self._failed(branch, error)

    def _transformers(
        self, shortcut: Shortcut, waiting: dict[int, Branch], sample: Sample, stage: _Stage
    ) -> Any:
        """Yield the outcomes under each transformer served; return the error that stopped it."""
        steps = [branch.step for branch in waiting.values()]
        if steps[0].skipped:
            skipped = replace(stage, fitted=(*stage.fitted, (steps[0].name, steps[0].template)))
            yield from self._children(waiting.pop(0), skipped, 0.0)
            return None
        attempt = _Attempt(lambda: shortcut.fit_transform(steps, sample))
        for member, fitted, train in attempt:
            after = stage.after(steps[member], fitted, train)
            yield from self._children(waiting.pop(member), after, attempt.seconds)
        return attempt.error

    def _children(self, branch: Branch, stage: _Stage, seconds: float) -> Iterator[Outcome]:
        stage = replace(stage, seconds=stage.seconds + seconds / len(branch.candidates))
        if len(branch.candidates) > 1 and not branch.step.skipped:
            name = type(branch.step.template).__name__
            stage = _noting(stage, f"{name}: fitted once per split for all candidates behind it")
        for child in branch.children:
            yield from self.visit(child, stage)

    def _finals(
        self, shortcut: Shortcut, waiting: dict[int, Branch], sample: Sample, stage: _Stage
    ) -> Any:
        """Yield the outcomes of the estimators served; return the error that stopped it."""
        steps = [branch.step for branch in waiting.values()]
        ids = np.array([branch.candidates[0] for branch in waiting.values()])
        attempt = _Attempt(lambda: shortcut.fit(steps, sample))
        for models in attempt:
            models = models if models.ordinary else models.as_if(steps[0].methods)
            exams = [self._exam(i, stage, steps[0], models) for i in range(len(self.papers))]
            seconds = stage.seconds + attempt.seconds / len(models.members)
            n_fits = models.n_fits
            for block in blocks(self.work, len(models.members), self.most_rows):
                members = models.members[block]
                try:
                    sheets = tuple(mark(self.work, e, models, block, ids[members]) for e in exams)
                except Exception as error:
                    if shortcut is ORDINARY or isinstance(error, ScoreTypeError):
                        raise
                    return error
                for member in members:
                    del waiting[member]
                seen = (self.work.inspect(models.estimator),) if self.work.inspect else ()
                tally = seconds, n_fits, stage.notes, seen, stage.crashes
                yield Outcome(self.job.index, ids[members], sheets, *tally)
                n_fits = 0
        return attempt.error

    def _exam(self, probe: int, stage: _Stage, step: Step, models: Models) -> Exam:
        paper = self.papers[probe]
        respond = once(lambda: models.on(stage.probes[probe](), paper.folds.rows))
        return Exam(paper, respond, partial(stage.whole, step, models.estimator, probe))

    def _failed(self, branch: Branch, error: Exception) -> Outcome:
        failure = fail(self.work, Failure(branch.candidates, self.job.label, error, fitting=True))
        sheets = (Sheet(p.book, np.array([p.split]), failures=(failure,)) for p in self.job.probes)
        n_fits = int(not branch.children)
        return Outcome(self.job.index, np.array(branch.candidates), tuple(sheets), n_fits=n_fits)


class _Attempt:
    """Iterates over a shortcut's fits, timing each, and stops at an error instead of raising it."""

    def __init__(self, fits: Callable[[], Iterable[Any]]) -> None:
        self._fits = fits
        self.seconds = 0.0
        self.error: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        start = perf_counter()
        try:
            for fit in self._fits():
                self.seconds = perf_counter() - start
                yield fit
                start = perf_counter()
        except Declined as declined:
            # Its traceback would keep the training rows alive until the next garbage collection.
            self.error = declined.with_traceback(None)
        except Exception as error:
            self.error = error


def _name(node: Node) -> str:
    return type(node.steps[0].template).__name__


def _noting(stage: _Stage, note: str) -> _Stage:
    return replace(stage, notes=(*stage.notes, note))


def run_job(work: Work, job: Job, plan: Sequence[Node]) -> Iterator[Outcome]:
    """Fit and score a plan's candidates on one job, yielding each result as it is ready."""
    walk = _Walk(work, job)
    start = cache(walk.start)
    for node in plan:
        yield from walk.visit(node, start(node.pairwise))
