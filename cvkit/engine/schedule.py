"""Dividing the work into tasks, and running them through joblib."""

import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from socket import gethostname
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from cvkit.engine.checkpoint import Store
from cvkit.engine.fitting import run_job
from cvkit.engine.notices import Notice, catch_notices
from cvkit.engine.plan import Node, leaves, restrict
from cvkit.engine.work import Job, Outcome, Work
from cvkit.splitters.rows import Array

TASKS_PER_WORKER = 8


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
    n_hands = min(len(roots), -(-TASKS_PER_WORKER * workers // n_jobs))
    hands = [np.concatenate(roots[hand::n_hands]) for hand in range(n_hands)]
    atoms = np.empty(sum(map(len, roots)), dtype=np.intp)
    for _, node in leaves(plan):
        atoms[node.candidates] = node.candidates if node.shortcut.divisible else node.key
    n_tasks = n_jobs * n_hands
    n_last = n_tasks % workers
    for position, task in enumerate(jobs):
        for number, hand in enumerate(hands, position * n_hands):
            candidates = np.intersect1d(hand, task.candidates, assume_unique=True)
            pieces = -(-workers // n_last) if number >= n_tasks - n_last else 1
            piece = np.unique(atoms[candidates], return_inverse=True)[1] % pieces
            yield from (Task(task.job, candidates[piece == i]) for i in np.unique(piece))


def _outcomes(work: Work, task: Task, store: Store | None) -> Iterator[Outcome]:
    everyone = len(task.candidates) == len(work.candidates)
    plan = work.plan if everyone else restrict(work.plan, set(task.candidates.tolist()))
    for outcome in run_job(work, task.job, plan):
        if store is not None:
            store.save(outcome)
        yield outcome


def run_task(
    work: Work, task: Task, store: Store | None, host: str
) -> tuple[list[Outcome], list[Notice], bool]:
    """A worker's side of a task: its outcomes, its warnings, and whether it saved them."""
    store = store if store is not None and store.folder.is_dir() else None
    with catch_notices() as notices:
        outcomes = list(_outcomes(work, task, store))
    return outcomes, list(notices), store is not None and gethostname() == host


class Runner:
    """Runs tasks in this process or on joblib's workers, and yields outcomes in task order."""

    def __init__(
        self,
        work: Work,
        store: Store | None,
        notices: dict[Notice, None],
        n_jobs: int | None,
        pre_dispatch: int | str,
    ) -> None:
        self._work, self._store, self._notices = work, store, notices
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
    def _sent_work(self) -> Any:
        """On Dask, a handle to a task that yields it, so that it is sent once.

        joblib would scatter it anew at each stage of a race. And scattered data is lost with the
        last worker that holds it, whereas the scheduler can run a task again.
        """
        client: Any = getattr(self._backend, "client", None)
        work = self._work
        if not hasattr(client, "submit"):
            return work
        from dask import config

        with config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
            return client.submit(lambda: work, key=f"cvkit-data-{uuid.uuid4().hex}")

    def run(self, jobs: Iterable[Task], n_jobs: int) -> Iterator[Outcome]:
        if self._workers == 1 or not n_jobs:
            for task in jobs:
                yield from _outcomes(self._work, task, self._store)
            return
        tasks = divide(jobs, n_jobs, self._work.plan, self._workers)
        work, host = self._sent_work, gethostname()
        calls = (delayed(run_task)(work, task, self._store, host) for task in tasks)
        for outcomes, notices, saved in self._parallel(calls):
            self._notices.update(dict.fromkeys(notices))
            for outcome in outcomes:
                if self._store is not None and not saved:
                    self._store.save(outcome)
                yield outcome
