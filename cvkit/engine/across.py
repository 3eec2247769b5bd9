"""Work shared across splits, which is possible where no earlier step learns from the data."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.engine.failures import Failure
from cvkit.engine.marking import Exam, Paper, blocks, mark, needed_methods
from cvkit.engine.plan import Node, leaves
from cvkit.engine.work import TEST, Outcome, Work
from cvkit.metrics.base import SumMetric
from cvkit.shortcuts.base import Declined, Models, Sample, Step, once
from cvkit.shortcuts.ordinary import transformed
from cvkit.shortcuts.stateless import is_scaler, is_stateless
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Folds, Splits

MOST_PREPARED_BYTES = 2**26
CLOSED_FORM = -1
"""The job number of outcomes that span many splits."""


def _whole(work: Work, prefix: Sequence[Step], node: Node) -> Sample:
    """All rows, behind a stateless prefix."""

    def load() -> Any:
        X = work.X
        for step in prefix:
            if not step.skipped:
                X = transformed(step, X, work.target)
        return X

    params = {key: work.fit_params[name] for key, name in node.steps[0].routes.items()}
    return Sample(load, work.target, params)


@contextlib.contextmanager
def _attempt(node: Node, crashes: list[Failure]) -> Iterator[None]:
    """What is declined or crashes here is left to the fits on each split."""
    try:
        yield
    except Declined:
        pass
    except Exception as error:
        crashes.append(Failure(tuple(node.candidates), "all rows", error))


def prepare(work: Work, splits: Splits, crashes: list[Failure]) -> dict[int, Any]:
    """What each shortcut computes once for all splits."""
    prepared, room = {}, max(MOST_PREPARED_BYTES, getattr(work.X, "nbytes", 0))
    for prefix, node in leaves(work.plan):
        if room > 0 and len(splits) > 1 and not node.pairwise and all(map(is_stateless, prefix)):
            with _attempt(node, crashes):
                state = node.shortcut.prepare(node.steps, _whole(work, prefix, node), splits)
                if state is not None:
                    prepared[node.key] = state
                    room -= _size(list(vars(state).values()), work.X)
    return prepared


def _size(value: Any, shared: Any) -> int:
    """The bytes in a state's arrays, apart from the data that the search holds anyway."""
    if isinstance(value, list | tuple):
        return sum(_size(part, shared) for part in value)
    return value.nbytes if isinstance(value, np.ndarray) and value is not shared else 0


def leave_one_out(work: Work, crashes: list[Failure]) -> Iterator[Outcome]:
    """Leave-one-out results from one fit on all rows. What this leaves out is fitted as usual."""
    for full_prefix, node in leaves(work.plan):
        prefix = [step for step in full_prefix if not step.skipped]
        scaler = prefix.pop() if prefix and is_scaler(prefix[-1]) else None
        if node.pairwise or not all(map(is_stateless, prefix)):
            continue
        whole, methods = _whole(work, prefix, node), needed_methods(work)
        with _attempt(node, crashes):
            start = perf_counter()
            for rows, models in node.shortcut.leave_one_out(node.steps, whole, methods, scaler):
                models = models.as_if(node.steps[0].methods)
                yield from _outcomes(work, node, rows, models, perf_counter() - start)
                start = perf_counter()


def _outcomes(
    work: Work, node: Node, rows: Array, models: Models, seconds: float
) -> Iterator[Outcome]:
    if not len(rows):
        return
    together = all(isinstance(m.reading.metric, SumMetric) for m in work.books[TEST].values())
    ids = np.array(node.candidates)[models.members]
    note = f"{type(node.steps[0].template).__name__}: one fit for all leave-one-out splits"
    seconds, n_fits = seconds / len(ids) / len(rows), models.n_fits
    for part in [rows] if together else rows[:, None]:
        exam = Exam(Paper(work, TEST, Folds(part, part)), once(partial(models.on, None, part)))
        for block in blocks(work, len(ids), len(part)):
            sheet = mark(work, exam, models, block, ids[block])
            yield Outcome(CLOSED_FORM, ids[block], (sheet,), seconds, n_fits, (note,))
            n_fits = 0
