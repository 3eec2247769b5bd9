"""Dividing the work into tasks, and running them through joblib."""

import math
import sys
import uuid
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from socket import gethostname
from time import time
from typing import Any, Self, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from cvkit.execution import handover
from cvkit.execution.checkpoint import Checkpoint
from cvkit.execution.fitting import run_job
from cvkit.execution.jobs import FitContext, FitResult, Job
from cvkit.planning.plan import Node, leaves, restrict
from cvkit.utils.notices import Notice, catch_notices
from cvkit.utils.types import Array

TASKS_PER_WORKER = 8
"""Enough for uneven tasks to even out, and few enough for their overhead not to count."""
Output: TypeAlias = tuple[list[FitResult], list[Notice], Job | None]


@dataclass(frozen=True)
class Task:
    job: Job
    candidates: Array
    share: float = 1.0
    """The part of its job's candidates that it has."""
    until: float = math.inf
    """The `time.time()` after which it starts no further fit."""
    must_start: bool = True
    """Whether it makes one fit even so."""


def divide(
    jobs: Iterable[Task], job_count: int, plan: Sequence[Node], workers: int
) -> Iterator[Task]:
    """Cut the jobs into enough tasks to keep the workers busy.

    Parts of the plan that share nothing are dealt out freely. What shares a prefix stays together,
    except in the last tasks, where workers would otherwise stand idle. Even there, the branches
    that a shortcut puts in one part stay together.
    """
    roots = [np.array(node.candidates) for node in plan]
    n_shares = min(len(roots), -(-TASKS_PER_WORKER * workers // job_count))
    shares = [np.concatenate(roots[share::n_shares]) for share in range(n_shares)]
    atoms = np.empty(sum(map(len, roots)), dtype=np.intp)
    for _, node in leaves(plan):
        firsts: dict[Hashable, int] = {}
        for branch in node.branches:
            part = node.shortcut.part(branch.step)
            atoms[list(branch.candidates)] = firsts.setdefault(part, branch.candidates[0])
    n_tasks = job_count * n_shares
    n_last, first = n_tasks % workers, True
    for position, task in enumerate(jobs):
        for number, share in enumerate(shares, position * n_shares):
            candidates = np.intersect1d(share, task.candidates, assume_unique=True)
            pieces = -(-workers // n_last) if number >= n_tasks - n_last else 1
            piece = np.unique(atoms[candidates], return_inverse=True)[1] % pieces
            for own in (candidates[piece == i] for i in np.unique(piece)):
                yield Task(task.job, own, len(own) / len(task.candidates), task.until, first)
                first = False


def _results(context: FitContext, task: Task, checkpoint: Checkpoint | None) -> Iterator[FitResult]:
    if not task.must_start and time() >= task.until:
        return
    everyone = len(task.candidates) == len(context.candidates)
    plan = context.plan if everyone else restrict(context.plan, set(task.candidates.tolist()))
    for result in run_job(context, task.job, plan):
        if checkpoint is not None:
            checkpoint.save(task.job, result)
        yield result
        if time() >= task.until:
            return


def run_task(context: FitContext, task: Task, checkpoint: Checkpoint | None, host: str) -> Output:
    """A worker's side of a task: its results, its warnings, and its job if they are unsaved."""
    wanted = checkpoint is not None
    checkpoint = checkpoint if checkpoint is not None and checkpoint.folder.is_dir() else None
    with catch_notices() as notices:
        results = list(_results(context, task, checkpoint))
    saved = not wanted or (checkpoint is not None and gethostname() == host)
    return results, list(notices), None if saved else task.job


class Runner:
    """Runs tasks in this process or on joblib's workers, and yields results in task order.

    With joblib's default backend it starts in this process, and turns to workers once they pay.
    """

    def __init__(
        self,
        context: FitContext,
        checkpoint: Checkpoint | None,
        notices: dict[Notice, None],
        n_jobs: int | None,
        pre_dispatch: int | str,
    ) -> None:
        self._context, self._checkpoint, self._notices = context, checkpoint, notices
        self._workers = effective_n_jobs(n_jobs)
        self._backend = get_active_backend()[0]
        mode = "generator" if self._backend.supports_return_generator else "list"
        self._parallel = Parallel(n_jobs, pre_dispatch=pre_dispatch, return_as=mode)
        self._pool, self._started = ExitStack(), False
        self._handover: handover.Handover[Task] | None = None
        self._may_wait = self._workers > 1 and handover.may_start_here()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        with self._pool:
            if self._handover is not None:
                self._handover.close()
        self._handover = None  # it refers back to this, and the cycle would keep the data alive
        if self._started and self._may_wait and error[0] is None:
            handover.POOL.used(self._workers)

    def _dispatch(self, calls: Iterable[Any]) -> Any:
        """The same workers serve every `run`."""
        if not self._started:
            self._started = True
            self._pool.enter_context(self._parallel)
        return self._parallel(calls)

    @cached_property
    def _sent_context(self) -> Any:
        """On Dask, a handle to a task that yields it, so that it is sent once.

        joblib would scatter it anew at each stage of a race. And scattered data is lost with the
        last worker that holds it, whereas the scheduler can run a task again.
        """
        client: Any = getattr(self._backend, "client", None)
        context = self._context
        if not hasattr(client, "submit"):
            return context
        from dask import config

        with config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            return client.submit(lambda: context, key=f"cvkit-data-{uuid.uuid4().hex}")

    def run(self, jobs: Iterable[Task], job_count: int) -> Iterator[FitResult]:
        if self._workers == 1:
            for task in jobs:
                yield from _results(self._context, task, self._checkpoint)
            return
        tasks = divide(jobs, job_count, self._context.plan, self._workers)
        if self._may_wait and not self._started:
            outputs = self._starting_here(tasks, job_count)
        else:
            context, host = self._sent_context, gethostname()
            outputs = self._dispatch(
                delayed(run_task)(context, task, self._checkpoint, host) for task in tasks
            )
        for results, notices, unsaved in outputs:
            self._notices.update(dict.fromkeys(notices))
            for result in results:
                if self._checkpoint is not None and unsaved is not None:
                    self._checkpoint.save(unsaved, result)
                yield result

    @cached_property
    def _as_worker(self) -> handover.WorkerSettings:
        return handover.WorkerSettings(self._workers)

    @cached_property
    def _detached(self) -> tuple[FitContext, Checkpoint | None]:
        return handover.detached((self._context, self._checkpoint))

    def _starting_here(self, tasks: Iterator[Task], job_count: int) -> Iterator[Output]:
        """The tasks are the same wherever they run, and so are their results."""
        (context, checkpoint), host = self._detached, gethostname()
        as_worker, call = self._as_worker, delayed(handover.CallerSettings().call)
        self._handover = handover.Handover(
            ((task, task.share / job_count) for task in tasks),
            self._workers,
            lambda rest: self._dispatch(
                call(run_task, context, task, checkpoint, host) for task in rest
            ),
        )
        for task in self._handover.own_tasks():
            with as_worker.applied():
                output = run_task(self._context, task, self._checkpoint, host)
            yield output
        # `yield from` would close joblib's generator with this one, which is left to the handover.
        for output in self._handover.outputs():
            yield output
