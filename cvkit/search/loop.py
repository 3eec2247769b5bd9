"""The one loop: ask the strategies for work, and enter what comes of it."""

import contextlib
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cvkit.execution.checkpoint import Checkpoint
from cvkit.execution.jobs import FitContext, Rows, SetName, Sharing
from cvkit.execution.progress import Progress
from cvkit.execution.workers import Runner
from cvkit.metrics.bound import BoundMetric
from cvkit.search import nested
from cvkit.search.budget import Budget
from cvkit.search.evaluation import Evaluator, Saved
from cvkit.search.grid import Grid, Strategy
from cvkit.search.problem import SearchProblem
from cvkit.search.race import Race, Revival
from cvkit.search.size import bytes_needed
from cvkit.search.table import ScoreTable, SetTable
from cvkit.shortcuts.base import Shared
from cvkit.splitters.splits import Splits
from cvkit.utils.memory import check_available
from cvkit.utils.notices import catch_notices, show_notices
from cvkit.utils.types import MetricName

LOG = logging.getLogger("cvkit")


@dataclass(frozen=True)
class SearchOptions:
    extra_sets: tuple[Rows, ...] = ()
    """Each fit is scored on these rows too."""
    keep: bool = False
    inspect: Callable[[Any], Any] | None = None
    """Called with each fitted estimator. It needs a plan without shortcuts."""
    nested: bool = False
    race: bool = False
    max_time: float | None = None
    raise_errors: bool = False
    checkpoint: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"
    verbose: int = 0


def run_search(
    problem: SearchProblem, options: SearchOptions, older: Saved | None = None
) -> ScoreTable:
    """`older` gives results that an earlier release saved."""
    context, table = _set_up(problem, options)
    strategies: list[Strategy] = (
        [Race(by_fold=not problem.resampling.as_if_random()), Revival()]
        if options.race
        else [Grid()]
    )
    strategies += [nested.Nested()] * options.nested
    if options.max_time is not None:
        budget = Budget.of(options.max_time, problem.resampling, len(table.done), race=options.race)
        strategies.append(budget)
    sources, checkpoint = [older] if older else [], None
    if options.checkpoint is not None:
        checkpoint = Checkpoint.open(options.checkpoint, context, problem.shortcuts)
        sources.insert(0, checkpoint.load)
    progress = Progress(
        options.verbose, table.done.size, context.candidates, partial(_best_loss, table)
    )
    with catch_notices() as notices, contextlib.closing(progress), contextlib.ExitStack() as stack:
        evaluator = Evaluator(
            context,
            problem.resampling.splits,
            sources,
            lambda ready: stack.enter_context(
                Runner(ready, checkpoint, notices, options.n_jobs, options.pre_dispatch)
            ),
        )
        while request := next(filter(None, (one.ask(table) for one in strategies)), None):
            table.add(request, progress.follow(evaluator.evaluate(request)))
            progress.expect(
                int((table.done | ~table.dropped).sum()) if table.drops else table.done.size
            )
    show_notices(notices)
    for step, crash in [*((None, one) for one in table.crashes), *evaluator.crashes]:
        # If a separate fit failed too, the error was the estimator's own.
        if table.failures.failed.isdisjoint(crash.candidates):
            LOG.info("A shortcut crashed on %s.", crash.place, exc_info=crash.error)
            table.sharing |= (
                {} if step is None else {Sharing(step, Shared.CRASHED, crash.cause): None}
            )
    return table


def _set_up(problem: SearchProblem, options: SearchOptions) -> tuple[FitContext, ScoreTable]:
    splits, size = problem.resampling.splits, len(problem.context.candidates)
    metrics = problem.metrics
    sets: dict[SetName, tuple[Mapping[MetricName, BoundMetric], Splits]] = {
        Rows.TEST: (metrics, splits)
    }
    for rows in options.extra_sets:
        sets[rows] = {name: metric.per_fold() for name, metric in metrics.items()}, splits
    if options.nested:
        nested.check_nestable(splits)
        name = problem.deciding if problem.deciding in metrics else None
        for outer, inner in nested.inner_splits(splits):
            bound = replace(problem.resampling, splits=inner).bind(metrics[name], size)
            sets[outer] = {name: bound}, inner
    context = replace(
        problem.context,
        metrics={name: bound for name, (bound, _) in sets.items()},
        keep=options.keep,
        raise_errors=options.raise_errors,
        inspect=options.inspect,
    )
    check_available(
        bytes_needed(context, splits),
        f"The scores of {size:,} candidates on {len(splits):,} splits",
    )
    tables = {
        name: SetTable(*one, size, retain=options.nested and name is Rows.TEST)
        for name, one in sets.items()
    }
    job_count = len(splits) + (nested.count_jobs(splits) if options.nested else 0)
    return context, ScoreTable(
        tables, job_count, problem.deciding, budgeted=options.max_time is not None
    )


def _best_loss(table: ScoreTable) -> float | None:
    """So far, among the candidates that have seen the most splits."""
    scores = table.deciding
    if scores is None:
        return None
    losses = scores.losses()
    if not np.isfinite(losses).any():  # none is complete, so take the mean of the folds so far
        seen = np.isfinite(scores.scores).sum(axis=1)
        if not seen.any() or not scores.metric.supported:
            return None
        losses = scores.metric.info.scale.offset - np.nanmean(
            scores.scores[seen == seen.max()], axis=1
        )
    return float(np.nanmin(losses))
