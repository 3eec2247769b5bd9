"""Dividing the work into tasks, and running them through joblib."""

import sys
import uuid
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from socket import gethostname
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from cvkit.execution.checkpoint import Checkpoint
from cvkit.execution.fitting import run_job
from cvkit.execution.jobs import FitContext, FitResult, Job
from cvkit.planning.plan import Node, leaves, restrict
from cvkit.utils.notices import Notice, catch_notices
from cvkit.utils.types import Array

TASKS_PER_WORKER = 8
"""Enough for uneven tasks to even out, and few enough for their overhead not to count."""


@dataclass(frozen=True)
class Task:
    job: Job
    candidates: Array


def divide(jobs: Iterable[Task], n_jobs: int, plan: Sequence[Node], workers: int) -> Iterator[Task]:
    """Cut `n_jobs` jobs into enough tasks to keep the workers busy.

    Parts of the plan that share nothing are dealt out freely. What shares a prefix stays together,
    except in the last tasks, where workers would otherwise stand idle.
    """
    roots = [np.array(node.candidates) for node in plan]
    n_shares = min(len(roots), -(-TASKS_PER_WORKER * workers // n_jobs))
    shares = [np.concatenate(roots[share::n_shares]) for share in range(n_shares)]
    atoms = np.empty(sum(map(len, roots)), dtype=np.intp)
    for _, node in leaves(plan):
        parts: dict[Hashable, int] = {}
        for branch in node.branches:
            part = node.shortcut.part(branch.step)
            atoms[list(branch.candidates)] = parts.setdefault(part, branch.candidates[0])
    n_tasks = n_jobs * n_shares
    n_last = n_tasks % workers
    for position, task in enumerate(jobs):
        for number, share in enumerate(shares, position * n_shares):
            candidates = np.intersect1d(share, task.candidates, assume_unique=True)
            pieces = -(-workers // n_last) if number >= n_tasks - n_last else 1
            piece = np.unique(atoms[candidates], return_inverse=True)[1] % pieces
            yield from (replace(task, candidates=candidates[piece == i]) for i in np.unique(piece))


def _results(context: FitContext, task: Task, checkpoint: Checkpoint | None) -> Iterator[FitResult]:
    everyone = len(task.candidates) == len(context.candidates)
    plan = context.plan if everyone else restrict(context.plan, set(task.candidates.tolist()))
    for result in run_job(context, task.job, plan):
        if checkpoint is not None:
            checkpoint.save(task.job, result)
        yield result


def run_task(
    context: FitContext, task: Task, checkpoint: Checkpoint | None, host: str
) -> tuple[list[FitResult], list[Notice], Job | None]:
    """A worker's side of a task: its results, its warnings, and its job if they are unsaved."""
    wanted = checkpoint is not None
    checkpoint = checkpoint if checkpoint is not None and checkpoint.folder.is_dir() else None
    with catch_notices() as notices:
        results = list(_results(context, task, checkpoint))
    saved = not wanted or (checkpoint is not None and gethostname() == host)
    return results, list(notices), None if saved else task.job


class Runner:
    """Runs tasks in this process or on joblib's workers, and yields results in task order."""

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

    def __enter__(self) -> Self:
        """The same workers serve every `run`."""
        self._parallel.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._parallel.__exit__(*error)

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

    def run(self, jobs: Iterable[Task], n_jobs: int) -> Iterator[FitResult]:
        if self._workers == 1 or not n_jobs:
            for task in jobs:
                yield from _results(self._context, task, self._checkpoint)
            return
        tasks = divide(jobs, n_jobs, self._context.plan, self._workers)
        context, host = self._sent_context, gethostname()
        calls = (delayed(run_task)(context, task, self._checkpoint, host) for task in tasks)
        for results, notices, unsaved in self._parallel(calls):
            self._notices.update(dict.fromkeys(notices))
            for result in results:
                if self._checkpoint is not None and unsaved is not None:
                    self._checkpoint.save(unsaved, result)
                yield result
