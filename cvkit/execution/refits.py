"""Fitting one estimator on many training sets, with no scoring."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cvkit.execution.jobs import FitContext, Job
from cvkit.execution.workers import Runner, Task
from cvkit.metrics.target import Target
from cvkit.planning.chains import Depth, make_chains
from cvkit.planning.plan import make_plan
from cvkit.splitters.splits import Split
from cvkit.utils.notices import catch_notices, show_notices
from cvkit.utils.rows import count_rows
from cvkit.utils.types import Array, Data, Estimator, Params


@contextmanager
def refitter(
    estimator: Estimator,
    X: Data,
    y: Data,
    params: Params,
    inspect: Callable[[Any], Any],
    n_jobs: int | None,
) -> Iterator[Callable[[list[Array], str], list[Any]]]:
    """A function from training sets, and a name for them in errors, to `inspect` of each fit."""
    plan = make_plan(
        make_chains(estimator, [{}], [estimator], params, Depth.CLOSED),
        refusal="each fit is inspected",
    )
    context = FitContext(
        estimator, [{}], plan, X, Target(y), params, {}, raise_errors=True, inspect=inspect
    )
    n_rows, nothing = count_rows(X), np.empty(0, dtype=np.intp)

    def refit(trains: list[Array], label: str) -> list[Any]:
        jobs = (Job(i, Split(n_rows, nothing, train), (), label) for i, train in enumerate(trains))
        results = runner.run((Task(job, np.array([0])) for job in jobs), len(trains))
        return [result.inspected[0] for result in results]

    with catch_notices() as notices, Runner(context, None, notices, n_jobs, "2*n_jobs") as runner:
        yield refit
    show_notices(notices)
