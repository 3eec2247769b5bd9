"""The one fit loop: walk the plan on one training set."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from cvkit.execution.boosters import HeldOut, find_booster
from cvkit.execution.failures import Failure
from cvkit.execution.jobs import FitContext, FitResult, Job, SetScores, Sharing
from cvkit.execution.scoring import SetScorer, candidate_blocks, fail
from cvkit.execution.stages import Attempt, Stage
from cvkit.execution.unions import Union
from cvkit.metrics.functions import ScoreTypeError
from cvkit.planning.plan import Branch, Node, Plan, restrict
from cvkit.shortcuts.base import Role, Shared, Shortcut, Step, Submodels, TrainingData
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.utils.estimators import takes_offset
from cvkit.utils.lazy import once
from cvkit.utils.rows import slice_params, take, take_columns
from cvkit.utils.types import Array, Data, Estimator

Fits: TypeAlias = Iterator[tuple[Branch, Stage | Exception, bool]]
"""Each branch of a node with what came of fitting it, and whether it is the last."""


def run_job(context: FitContext, job: Job, plan: Plan) -> Iterator[FitResult]:
    """Fit and score a plan's candidates on one job, yielding each result as it is ready."""
    walk = _Walk(context, job)
    for pairwise in sorted({node.pairwise for node in plan}):
        nodes = tuple(node for node in plan if node.pairwise == pairwise)
        for reached, outcome in walk.descend(nodes, walk.start(pairwise)):
            if isinstance(outcome, Exception):
                yield walk.failed(reached.candidates, outcome, n_fits=0)
            else:
                yield from walk.finals(reached, outcome)
            del outcome


def _facts(node: Node, models: Submodels) -> tuple[Sharing, ...]:
    unused = {name: None for member in models.members for name in node.branches[member].unused}
    facts = *((Shared.UNUSED, name) for name in unused), *models.facts
    return tuple(Sharing(node.name, kind, name) for kind, name in facts)


class _Walk:
    def __init__(self, context: FitContext, job: Job) -> None:
        self.context, self.job, self.train, self.held = context, job, job.split.train, None
        if context.validation is not None:
            self.train, self.held = context.validation.divide(job.split)
        self.scorers = [
            SetScorer(context, one.name, one.folds(job.split, context.target), job.label)
            for one in job.eval_sets
        ]
        self.params = slice_params(context.fit_params, job.split.n_rows, self.train)

    def rows(self, rows: Array, pairwise: bool) -> Data:
        X = take(self.context.X, rows)
        return take_columns(X, self.train) if pairwise else X

    def start(self, pairwise: bool) -> Stage:
        """Validation rows pass through the steps as one more test set, the last."""
        sets = [one.folds.rows for one in self.scorers] + ([] if self.held is None else [self.held])
        tests = tuple(once(partial(self.rows, rows, pairwise)) for rows in sets)
        train = once(partial(self.rows, self.train, pairwise))
        return Stage(train, self.context.target.at(self.train), tests)

    def data(self, node: Node, stage: Stage) -> TrainingData:
        params = {key: self.params[name] for key, name in node.peers[0].routes.items()}
        return TrainingData(stage.train, stage.target, params, self.job.split, peers=node.peers)

    def descend(self, plan: Plan, stage: Stage) -> Iterator[tuple[Any, Stage | Exception]]:
        """Fit the steps before the last, depth first. Yield each final node with its input, and
        each branch at which a chain of transformers ends or fails with its stage or error.

        Only what a later sibling will read stays on the stack, so a step's input is freed early.
        """
        stack: list[tuple[Node, Stage] | Fits] = [(node, stage) for node in reversed(plan)]
        del stage
        while stack:
            top = stack.pop()
            if isinstance(top, tuple) and top[0].role is Role.FINAL:
                yield top
                continue
            top = self._fit_steps(*top) if isinstance(top, tuple) else top
            branch, outcome, last = next(top)
            stack += [] if last else [top]
            del top
            if isinstance(outcome, Exception) or not branch.children:
                yield branch, outcome
            else:
                stack += [(child, outcome) for child in reversed(branch.children)]
            del outcome

    def _fit_steps(self, node: Node, stage: Stage) -> Fits:
        """Serve a node's branches by its shortcut, and whichever that leaves one by one."""
        data, waiting = self.data(node, stage), dict(enumerate(node.branches))

        def done(member: int, after: Stage, seconds: float) -> tuple[Branch, Stage, bool]:
            branch = waiting.pop(member)
            after = replace(after, seconds=after.seconds + seconds / len(branch.candidates))
            if len(branch.candidates) > 1 and not branch.step.skipped:
                after = after.noting(node, Shared.PREFIX)
            return branch, after, not waiting

        attempt = Attempt(lambda: node.shortcut.fit_transform(node.steps, data))
        if node.shortcut is not ORDINARY:
            shared = stage.noting(node, Shared.SHORTCUT, node.shortcut.shares)
            for member, fitted, train in attempt:
                after = shared.transformed(waiting[member].step, fitted, train)
                yield done(member, after, attempt.seconds)
        stage = stage.declined(
            replace(node, branches=tuple(waiting.values())), attempt.error, self.job.label
        )
        union = Union(node, stage, self.descend) if node.parts else None
        for member, branch in list(waiting.items()):
            start = perf_counter()
            try:
                after = union.fit(branch, data) if union else stage.after(branch.step, data)
            except Exception as error:
                yield waiting.pop(member), error, not waiting
            else:
                yield done(member, after, perf_counter() - start)

    def finals(self, node: Node, stage: Stage) -> Iterator[FitResult]:
        """Serve a node's candidates by its shortcut, and whichever that leaves one by one."""
        context, step = self.context, node.peers[0]
        offsets = {
            keyword: context.fit_params[name]
            for keyword, name in context.offsets.items()
            if takes_offset(step.build(), keyword)
        }
        prepared, data = context.prepared.get(node.key), self.data(node, stage)
        data = replace(data, prepared=prepared, offsets=offsets, redraw=context.redraw)
        error, served = None, set[int]()
        if node.shortcut is not ORDINARY:
            shared = stage.noting(node, Shared.SHORTCUT, node.shortcut.shares)
            error = yield from self._serve(node.shortcut, node, data, shared, served)
            waiting = set(node.candidates) - served
            if not waiting:
                return
            (node,) = restrict([node], waiting)
        stage = stage.declined(node, error, self.job.label)
        for branch in node.branches:
            alone = node if len(node.branches) == 1 else replace(node, branches=(branch,))
            if error := (yield from self._serve(ORDINARY, alone, data, stage, served)):
                yield self.failed(branch.candidates, error, n_fits=1)

    def _serve(
        self, shortcut: Shortcut, node: Node, data: TrainingData, stage: Stage, served: set[int]
    ) -> Generator[FitResult, None, Exception | None]:
        """Yield the results of the candidates served; return the error that stopped it."""
        attempt = Attempt(lambda: shortcut.fit(*self._inputs(node, data, stage)))
        booster = None if self.held is None else find_booster(node.peers[0].template)
        most_rows = max((len(one.folds.rows) for one in self.scorers), default=1)
        for fitted in attempt:
            models, candidates = stage.finished(fitted, node)
            seconds, n_fits = stage.seconds + attempt.seconds / len(candidates), models.n_fits
            sharing = stage.sharing + _facts(node, fitted)
            stop = None if booster is None else booster.read(fitted.estimator)
            scorers = [self._scorer(i, node, stage, models) for i in range(len(self.scorers))]
            for block in candidate_blocks(self.context, len(candidates), most_rows):
                try:
                    sets = tuple(score(block, candidates[block]) for score in scorers)
                except Exception as error:
                    if shortcut is ORDINARY or isinstance(error, ScoreTypeError):
                        raise
                    return error
                served.update(candidates[block].tolist())
                seen = (self.context.inspect(models.estimator),) if self.context.inspect else ()
                facts = seconds, n_fits, sharing, seen, stage.crashes
                yield FitResult(self.job.index, candidates[block], sets, *facts, stop=stop)
                n_fits = 0
        return attempt.error

    def _inputs(
        self, node: Node, data: TrainingData, stage: Stage
    ) -> tuple[Sequence[Step], TrainingData]:
        """A final node's steps and data, with any validation rows among the fit parameters."""
        if self.held is None or (booster := find_booster(node.peers[0].template)) is None:
            return node.steps, data
        (step,), y = node.steps, self.context.target.at(self.held).original
        held = slice_params(self.context.fit_params, self.job.split.n_rows, self.held)
        params = {keyword: held[name] for keyword, name in step.routes.items()}
        rows = HeldOut(step.lend(stage.tests[-1]()), y, params, data.target.original)
        keywords = booster.keywords(step.build(), rows)
        step = replace(step, changes={**step.changes, **booster.settings})
        return [step], replace(data, params={**data.params, **keywords})

    def _scorer(
        self, index: int, node: Node, stage: Stage, models: Submodels
    ) -> Callable[[slice, Array], SetScores]:
        scorer, step = self.scorers[index], node.peers[0]
        answers = once(lambda: models.on(stage.tests[index](), scorer.folds.rows))

        def whole() -> tuple[Estimator, Data]:
            steps = [
                (s.path[-1], e) for s, e in (*stage.fitted, (step, models.estimator)) if s.path
            ]
            estimator: Any = type(self.context.estimator)(steps) if steps else models.estimator  # type: ignore[call-arg]
            return estimator, self.rows(scorer.folds.rows, node.pairwise)

        def score(block: slice, candidates: Array) -> SetScores:
            return scorer.score(models, lambda method: answers()(method, block), candidates, whole)

        return score

    def failed(self, candidates: Sequence[int], error: Exception, *, n_fits: int) -> FitResult:
        failure = Failure(tuple(candidates), self.job.label, error, fitting=True)
        failures = (fail(self.context, failure),)
        sets = (SetScores(one.name, one.folds.splits, failures=failures) for one in self.scorers)
        return FitResult(self.job.index, np.array(candidates), tuple(sets), n_fits=n_fits)
