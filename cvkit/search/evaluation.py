"""Answering a request: from one fit for all splits, from saved work, or by fitting."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cvkit.execution import across
from cvkit.execution.failures import Failure
from cvkit.execution.jobs import EvalSet, FitContext, FitResult, Job, Rows
from cvkit.execution.workers import Runner, Task
from cvkit.planning.plan import restrict
from cvkit.search import nested
from cvkit.search.table import Request
from cvkit.splitters.splits import Splits
from cvkit.utils.types import Array

Saved: TypeAlias = Callable[[Job], Iterable[FitResult]]
"""Gives what is on disk for a job."""


class Evaluator:
    def __init__(
        self,
        context: FitContext,
        splits: Splits,
        sources: Sequence[Saved],
        start_runner: Callable[[FitContext], Runner],
    ) -> None:
        self._context, self._splits, self._sources = context, splits, sources
        self._start_runner = start_runner
        self.crashes: list[tuple[str, Failure]] = []
        """Of work across splits, each with the name of its step."""

    @cached_property
    def _runner(self) -> Runner:
        """Work across splits is prepared, and workers start, only once a fit is needed."""
        prepared, crashes = across.prepare(self._context, self._splits)
        self.crashes += crashes
        return self._start_runner(replace(self._context, prepared=prepared))

    def evaluate(self, request: Request) -> Iterator[FitResult]:
        """The results that are asked for, in order of job.

        Where one fit serves all leave-one-out splits, a candidate's first request gets them all.
        """
        pairs, context = request.pairs.copy(), self._context
        if self._splits.leave_one_out and len(context.metrics) == 1 and pairs[0].any():
            plan = restrict(context.plan, set(np.flatnonzero(pairs[0]).tolist()))
            for result in across.leave_one_out(context, plan, self.crashes):
                pairs[result.sets[0].splits[:, None], result.candidates] = False
                yield result
        saved = (
            [one for job in self._jobs(pairs) for one in self._load(job, pairs)]
            if self._sources
            else []
        )
        fresh: Iterable[FitResult] = ()
        if job_count := int(pairs.any(axis=1).sum()):
            tasks = (
                Task(job, np.flatnonzero(pairs[job.index]), until=request.until)
                for job in self._jobs(pairs)
            )
            fresh = self._runner.run(tasks, job_count)
        yield from heapq.merge(saved, fresh, key=lambda result: result.job or 0)

    def _load(self, job: Job, pairs: Array) -> Iterator[FitResult]:
        """Saved results that are asked for. They are struck from `pairs`."""
        for result in (result for source in self._sources for result in source(job)):
            candidates, columns = np.unique(result.candidates, return_index=True)
            wanted = pairs[job.index, candidates]
            if wanted.any():
                pairs[job.index, candidates] = False
                sets = tuple(one.select(columns[wanted]) for one in result.sets)
                yield replace(result, candidates=candidates[wanted], sets=sets)

    def _jobs(self, pairs: Array) -> Iterator[Job]:
        wanted, splits = np.asarray(pairs.any(axis=1)), self._splits
        extra = [name for name in self._context.metrics if name in (Rows.TRAIN, Rows.ALL)]
        for index, split in splits.among(np.flatnonzero(wanted[: len(splits)])):
            eval_sets = EvalSet(Rows.TEST, index, split.test), *(EvalSet(n, index) for n in extra)
            yield Job(index, split, eval_sets, f"split {index}")
        if wanted[len(splits) :].any():
            yield from (job for job in nested.inner_jobs(splits) if wanted[job.index])
