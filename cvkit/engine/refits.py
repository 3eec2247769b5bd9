"""Fitting one estimator on many training sets, with no scoring."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cvkit.engine.chains import make_chains
from cvkit.engine.notices import catch_notices, show_notices
from cvkit.engine.plan import make_plan
from cvkit.engine.schedule import Runner, Task
from cvkit.engine.work import TEST, Job, Work
from cvkit.metrics.target import Target
from cvkit.splitters.rows import Array, count_rows
from cvkit.splitters.splits import Split


@contextmanager
def refitter(
    estimator: Any,
    X: Any,
    y: Any,
    params: Mapping[str, Any],
    inspect: Callable[[Any], Any],
    n_jobs: int | None,
) -> Iterator[Callable[[list[Array], str], list[Any]]]:
    """A function from training sets, and a name for them in errors, to `inspect` of each fit."""
    plan = make_plan(make_chains(estimator, [{}], [estimator], params, open_up=False), refusal="-")
    work = Work(X, Target(y), params, plan, [{}], {TEST: {}}, raise_errors=True, inspect=inspect)
    n_rows, nothing = count_rows(X), np.empty(0, dtype=np.intp)

    def refit(trains: list[Array], label: str) -> list[Any]:
        jobs = (Job(i, Split(n_rows, nothing, train), (), label) for i, train in enumerate(trains))
        outcomes = runner.run((Task(job, np.array([0])) for job in jobs), len(trains))
        return [outcome.inspected[0] for outcome in outcomes]

    with catch_notices() as notices, Runner(work, None, notices, n_jobs, "2*n_jobs") as runner:
        yield refit
    show_notices(notices)
