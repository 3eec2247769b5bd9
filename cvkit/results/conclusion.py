"""From a finished table to a winner."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cvkit.execution.failures import Failure
from cvkit.execution.jobs import Rows
from cvkit.inference.selection import SelectionRule
from cvkit.results.correction import Selector
from cvkit.results.estimates import judge_winner
from cvkit.results.records import (
    FailureCause,
    Method,
    MetricResult,
    SearchResult,
    Selection,
    SplitFacts,
    StopFacts,
    WinnerResult,
    WorkFacts,
)
from cvkit.search.nested import follow_inner_winners
from cvkit.search.problem import SearchProblem
from cvkit.search.statistics import standard_errors
from cvkit.search.table import ScoreTable
from cvkit.splitters.choice import Basis
from cvkit.splitters.order import RowOrder
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.utils.identity import class_of
from cvkit.utils.private import is_list_of_splits
from cvkit.utils.text import shorten, show_candidate
from cvkit.utils.types import Array, MetricName


def make_selector(
    problem: SearchProblem, table: ScoreTable, complexity: Array | None = None
) -> Selector | None:
    """None if no one metric decides. With `complexity`, it follows the one-standard-error rule."""
    if (scores := table.deciding) is None:
        return None
    rule = SelectionRule(scores.metric.info.scale.offset, complexity, standard_errors(scores))
    return Selector(
        scores, scores.losses(), rule, table.drops, problem.resampling.units, problem.seed
    )


def conclude(
    problem: SearchProblem,
    table: ScoreTable,
    selector: Selector | None,
    *,
    chosen: int | None = None,
    estimate: bool = True,
    edges: Mapping[str, tuple[float, float]] | None = None,
    confidence_level: float,
) -> SearchResult:
    """Take the selector's winner, unless the user's function has `chosen` one, and judge it."""
    counted = table.test.metrics.values() if selector is None else [selector.deciding]
    failed = np.any([one.failed.any(axis=1) for one in counted], axis=0)
    best, selection, centres = chosen, Selection.FUNCTION, None
    corrects: Selector | Method = Method.BY_FUNCTION
    if selector is not None and chosen is None:
        best, selection = selector.winner, _selection(selector)
        corrects = selector if estimate else Method.NOT_ASKED
        centres = _nested_losses(problem, table, selector) if 0 in table.sets else None
    elif selector is not None and failed[chosen]:
        settings = show_candidate(problem.context.candidates[chosen or 0])
        raise ValueError(f"The refit function chose {settings}, which failed on some split.")
    winner: tuple[WinnerResult, ...] = ()
    if best is not None:
        judged = judge_winner(
            table.test, problem.metric_name, best, corrects, confidence_level, centres
        )
        winner = tuple(
            replace(one, decides=scores is table.deciding)
            for one, scores in zip(judged, table.test.metrics.values(), strict=True)
        )
    return SearchResult(
        problem.context.candidates,
        None if selector is None else _metric_result(problem, table, selector),
        best,
        selection,
        confidence_level,
        _split_facts(problem),
        _work_facts(table),
        np.asarray(failed),
        tuple(map(cause_of, table.failures.first.values())),
        table.dropped,
        winner,
        problem.seed,
        edges,
        _stop_facts(table, best) if table.stops else None,
    )


def _work_facts(table: ScoreTable) -> WorkFacts:
    n_pairs, n_unstarted = len(table.done) * int(table.entrants.sum()), int((~table.entrants).sum())
    return WorkFacts(table.n_fits, n_pairs, table.n_resumed, tuple(table.sharing), n_unstarted)


def _stop_facts(table: ScoreTable, best: int | None) -> StopFacts:
    own = [] if best is None else table.stops.get(best, [])
    at_limit = [stop.at_limit for stops in table.stops.values() for stop in stops]
    rounds = tuple(stop.rounds for stop in own)
    return StopFacts(rounds, sum(stop.at_limit for stop in own), sum(at_limit), len(at_limit))


def _selection(selector: Selector) -> Selection:
    rule = selector.rule
    if rule.complexity is None or rule.errors is None:
        return Selection.LOWEST
    return (
        Selection.NO_STANDARD_ERROR if np.isnan(rule.errors[selector.winner]) else Selection.ONE_SE
    )


def _nested_losses(
    problem: SearchProblem, table: ScoreTable, selector: Selector
) -> dict[MetricName, float]:
    names = table.test.metrics
    followed = follow_inner_winners(
        table, None if None in names else problem.deciding, selector.rule
    )
    return {
        name: np.nan if followed is None else float(followed[name].losses()[0]) for name in names
    }


def _metric_result(problem: SearchProblem, table: ScoreTable, selector: Selector) -> MetricResult:
    scores, bound = selector.deciding, selector.deciding.metric
    training = (
        table.sets[Rows.TRAIN].deciding(problem.deciding) if Rows.TRAIN in table.sets else None
    )
    assert selector.rule.errors is not None
    return MetricResult(
        bound.info.scale,
        selector.losses,
        selector.rule.errors,
        None if training is None else training.losses(),
        bound.aggregation,
        scores.counted.shape[1],
        bound.supported,
        bound.info.metric is not None and bound.info.metric.ranking,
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
    groups = problem.resampling.units.groups
    n_groups = None if groups is None else int(groups.max()) + 1
    return SplitFacts(len(splits), shown, reason, problem.resampling.ordered, n_groups)
