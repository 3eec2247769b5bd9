"""From a finished table to a winner."""

from dataclasses import replace
from functools import partial

import numpy as np

from cvkit.execution.failures import Failure
from cvkit.execution.jobs import Rows
from cvkit.inference.selection import SelectionRule
from cvkit.results.correction import correct
from cvkit.results.records import (
    Correction,
    FailureCause,
    Method,
    MetricResult,
    SearchResult,
    Selection,
    SplitFacts,
    WorkFacts,
)
from cvkit.search.problem import SearchProblem
from cvkit.search.statistics import standard_errors, statistics_of
from cvkit.search.table import ScoreTable
from cvkit.splitters.choice import Basis
from cvkit.splitters.order import RowOrder
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.utils.identity import class_of
from cvkit.utils.lazy import once
from cvkit.utils.private import is_list_of_splits
from cvkit.utils.text import shorten, show_candidate
from cvkit.utils.types import Array


def conclude(
    problem: SearchProblem,
    table: ScoreTable,
    *,
    complexity: Array | None = None,
    chosen: int | None = None,
    estimate: bool = True,
    confidence_level: float,
    seed: int,
) -> SearchResult:
    """Pick the winner, unless the user's function has `chosen` one, and correct its loss."""
    scores, best, metric = table.deciding, chosen, None
    selection = Selection.FUNCTION
    counted = table.test.metrics.values() if scores is None else [scores]
    failed = np.any([one.failed.any(axis=1) for one in counted], axis=0)
    if scores is not None:
        statistics = once(partial(statistics_of, scores))
        losses, errors = scores.losses(), standard_errors(scores, statistics)
        rule = SelectionRule(scores.metric.info.scale.offset, complexity, errors)
        correction = Correction(Method.BY_FUNCTION)
        if chosen is None:
            best, correction = int(rule.pick(losses)), Correction(Method.NOT_ASKED)
            one_se = Selection.NO_STANDARD_ERROR if np.isnan(errors[best]) else Selection.ONE_SE
            selection = Selection.LOWEST if complexity is None else one_se
            if estimate:
                options = {"confidence_level": confidence_level, "seed": seed}
                correction = correct(problem, table, statistics, losses, rule, **options)  # type: ignore[arg-type]
        elif failed[chosen]:
            settings = show_candidate(problem.context.candidates[chosen])
            raise ValueError(f"The refit function chose {settings}, which failed on some split.")
        training = (
            table.sets[Rows.TRAIN].deciding(problem.deciding) if Rows.TRAIN in table.sets else None
        )
        bound, kind = scores.metric, scores.metric.info.metric
        metric = MetricResult(
            bound.info.scale,
            losses,
            errors,
            None if training is None else training.losses(),
            bound.aggregation,
            scores.counted.shape[1],
            bound.supported,
            kind is not None and kind.ranking,
            correction,
        )
    return SearchResult(
        problem.context.candidates,
        metric,
        best,
        selection,
        confidence_level,
        _split_facts(problem),
        WorkFacts(table.n_fits, table.done.size, table.n_resumed, tuple(table.sharing)),
        np.asarray(failed),
        tuple(map(cause_of, table.failures.first.values())),
        table.dropped,
    )


def cause_of(failure: Failure) -> FailureCause:
    return FailureCause(failure.candidates[0], failure.place, failure.metric, failure.cause)


def _split_facts(problem: SearchProblem) -> SplitFacts:
    splitter, splits, reason = problem.splitter, problem.resampling.splits, problem.reason
    shown: str | None = shorten(" ".join(repr(splitter).split()), 120)
    if is_list_of_splits(splitter) or class_of(splitter) == "sklearn.PredefinedSplit":
        shown = None if is_list_of_splits(splitter) else "PredefinedSplit"  # their reprs hold rows
    settled = isinstance(splitter, RollingOriginSplit) or splits.forward or splits.leave_one_out
    if settled and reason.basis is Basis.GIVEN:
        reason = replace(reason, order=RowOrder())  # whatever the order, these splits are as meant
    return SplitFacts(len(splits), shown, reason, problem.resampling.ordered)
