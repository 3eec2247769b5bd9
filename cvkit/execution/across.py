"""Work shared across splits, which is possible where no earlier step learns from the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.execution.failures import Failure
from cvkit.execution.jobs import FitContext, FitResult, Rows, Sharing
from cvkit.execution.scoring import SetScorer, candidate_blocks, needed_methods
from cvkit.execution.stages import Attempt, Stage
from cvkit.metrics.base import SumMetric
from cvkit.metrics.responses import KEPT_METHODS
from cvkit.planning.plan import Node, Plan, leaves
from cvkit.shortcuts.base import Declined, Respond, Role, Shared, Step, TrainingData
from cvkit.shortcuts.ordinary import ORDINARY, fit_transform
from cvkit.shortcuts.stateless import is_scaler, is_stateless
from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.lazy import once
from cvkit.utils.memory import CACHED, cells
from cvkit.utils.types import Array, Data


def _whole(context: FitContext, prefix: Sequence[Step], node: Node) -> tuple[Stage, TrainingData]:
    """All rows, behind a stateless prefix. X is transformed only if a shortcut reads it."""
    stage = Stage(lambda: context.X, context.target, ())
    for step in prefix:
        data = TrainingData(stage.train, stage.target, {})
        if step.role is Role.TARGET or step.skipped:
            stage = stage.after(step, data)
        else:
            stage = replace(stage, train=once(partial(fit_transform, step, step.build(), data)))
    params = {key: context.fit_params[name] for key, name in node.peers[0].routes.items()}
    return stage, TrainingData(stage.train, stage.target, params)


def _crashes(node: Node, attempt: Attempt) -> list[tuple[str, Failure]]:
    """What is declined or crashes here is left to the fits on each split."""
    if attempt.error is None or isinstance(attempt.error, Declined):
        return []
    return [(node.name, Failure(tuple(node.candidates), "all rows", attempt.error))]


def prepare(
    context: FitContext, splits: Splits
) -> tuple[dict[int, Any], list[tuple[str, Failure]]]:
    """What each shortcut computes once for all splits, and each crash with its step's name."""
    prepared, crashes = {}, []
    room = max(8 * cells(CACHED), getattr(context.X, "nbytes", 0))

    def state(prefix: Sequence[Step], node: Node) -> list[Any]:
        return [node.shortcut.prepare(node.steps, _whole(context, prefix, node)[1], splits)]

    for prefix, node in leaves(context.plan) if len(splits) > 1 else ():
        if room > 0 and _can_span(prefix, node):
            attempt = Attempt(partial(state, prefix, node))
            for found in filter(None, attempt):
                prepared[node.key] = found
                room -= _size(list(vars(found).values()), context.X)
            crashes += _crashes(node, attempt)
    return prepared, crashes


def _can_span(prefix: Sequence[Step], node: Node) -> bool:
    return node.shortcut is not ORDINARY and not node.pairwise and all(map(is_stateless, prefix))


def _size(value: Any, shared: Data) -> int:
    """The bytes in a state's arrays, apart from the data that the search holds anyway."""
    if isinstance(value, list | tuple):
        return sum(_size(part, shared) for part in value)
    return value.nbytes if isinstance(value, np.ndarray) and value is not shared else 0


def leave_one_out(
    context: FitContext, plan: Plan, crashes: list[tuple[str, Failure]]
) -> Iterator[FitResult]:
    """Leave-one-out results from one fit on all rows. What this leaves out is fitted as usual."""
    for full_prefix, node in leaves(plan):
        prefix = [step for step in full_prefix if not step.skipped]
        scaler = prefix.pop() if prefix and is_scaler(prefix[-1]) else None
        if _can_span(prefix, node):
            attempt = Attempt(partial(_closed_form, context, prefix, scaler, node))
            yield from attempt
            crashes += _crashes(node, attempt)


def _closed_form(
    context: FitContext, prefix: Sequence[Step], scaler: Step | None, node: Node
) -> Iterator[FitResult]:
    start, (stage, whole) = perf_counter(), _whole(context, prefix, node)
    methods = needed_methods(context) | set(KEPT_METHODS if node.branches[0].thresholds else ())
    together = all(
        isinstance(m.info.metric, SumMetric) for m in context.metrics[Rows.TEST].values()
    )
    sharing = (Sharing(node.name, Shared.LEAVE_ONE_OUT),)
    for rows, fitted in node.shortcut.leave_one_out(node.steps, whole, methods, scaler):
        (models, candidates), n_fits = stage.finished(fitted, node), fitted.n_fits
        seconds = (perf_counter() - start) / len(candidates) / max(1, len(rows))
        for part in [rows] if together and len(rows) else rows[:, None]:
            scorer, answers = (
                SetScorer(context, Rows.TEST, Folds(part, part), "all rows"),
                models.on(None, part),
            )
            for block in candidate_blocks(context, len(candidates), len(part)):
                scores = scorer.score(models, partial(_answer, answers, block), candidates[block])
                yield FitResult(None, candidates[block], (scores,), seconds, n_fits, sharing)
                n_fits = 0
        start = perf_counter()


def _answer(answers: Respond, block: slice, method: str) -> Array | list[Any]:
    return answers(method, block)
