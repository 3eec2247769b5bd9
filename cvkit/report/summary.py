"""The tuner's summary."""

from collections.abc import Iterator

import numpy as np

from cvkit.inference.selection import SelectionRule
from cvkit.metrics.bound import Aggregation
from cvkit.report.direction import direction
from cvkit.report.display import Layout, Report, count, number
from cvkit.report.estimates import estimate_facts, metric_table
from cvkit.report.notes import is_ill_conditioned, list_notes
from cvkit.report.splitting import show_splits
from cvkit.results.records import MetricResult, SearchResult, Selection
from cvkit.shortcuts.base import Shared
from cvkit.utils.text import show_candidate

SELECTIONS = {
    Selection.LOWEST: "the {} CV {}",
    Selection.ONE_SE: "the one-standard-error rule",
    Selection.NO_STANDARD_ERROR: "the {} CV {}, since these splits give this metric no "
    "standard error",
    Selection.FUNCTION: "the refit function",
}
AGGREGATIONS = {
    Aggregation.FOLDS: "the mean of the fold scores",
    Aggregation.WEIGHTED: "the mean of the fold scores, weighted by their rows",
    Aggregation.ROOT: "the root of the mean over folds",
    Aggregation.POOLED: "all held-out rows pooled",
}
SHARINGS = {
    Shared.PREFIX: "fitted once per split for all candidates behind it",
    Shared.SHORTCUT: "{}",
    Shared.LEAVE_ONE_OUT: "one fit for all leave-one-out splits",
    Shared.DECLINED: "fitted separately, because {}",
    Shared.CRASHED: "fitted separately, because the shared fit raised {}",
    Shared.UNUSED: "{} made no difference where the other settings leave it unused",
    Shared.NOT_REACHED: "some values of {} gave the very same fit",
    Shared.CUT: "one deep tree was cut for every {}",
    Shared.SEEDED: 'the seed keeps one deep tree from serving every {}; shortcuts="redraw" would '
    "share it",
}


def summarise(result: SearchResult) -> Report:
    size = count(len(result.candidates), "candidate"), count(result.splits.count, "split")
    # The other candidates may all have failed, or never have started.
    selected = (
        int((np.isfinite(result.losses) | result.dropped).sum()) - result.work.n_unstarted != 1
    )
    facts, table = [*_results(result, selected=selected), *_work(result)], []
    if len(result.winner) > 1:
        table = metric_table(result.winner, result.confidence_level, selected=selected)
    return Report.of(Layout(f"CVTuner: {', '.join(size)}", facts, table, [*list_notes(result)]))


def _results(result: SearchResult, *, selected: bool) -> Iterator[tuple[str, str]]:
    best, decided = result.best, result.decided
    if best is None:
        yield "Winner", "none"
    else:
        how = f"by {_show_selection(result)}" if selected else "the only one: nothing was selected"
        yield "Winner", f"{show_candidate(result.candidates[best])}, {how}"
    if decided is None:
        yield "Optimism", "not estimated: there are several metrics, and refit names none of them"
    else:
        yield from estimate_facts(decided, result.confidence_level, selected=selected)


def _show_selection(result: SearchResult) -> str:
    text, metric = SELECTIONS[result.selection], result.metric
    if metric is None:
        return text
    if result.selection is Selection.ONE_SE:
        lowest = SelectionRule(metric.scale.offset).pick(metric.losses)
        return f"{text} (the best candidate's standard error is {number(metric.errors[lowest])})"
    return text.format(direction(metric.scale).winning, direction(metric.scale).noun)


def _work(result: SearchResult) -> Iterator[tuple[str, str]]:
    splits, work = result.splits, result.work
    yield "Splits", show_splits(splits)
    if result.metric is not None:
        yield "Aggregate", _show_aggregation(result.metric, splits.count)
    if result.stops is not None and (rounds := result.stops.rounds):
        yield (
            "Rounds",
            f"{min(rounds):,} to {max(rounds):,} by early stopping; median {np.median(rounds):,g}",
        )
    fits = f"{work.n_fits:,}"
    if work.n_fits != work.n_pairs:
        fits += f", where separate fits take {work.n_pairs:,}"
    if work.n_resumed:
        fits += f"; {count(work.n_resumed, 'result')} came from the checkpoint"
    yield "Fits", fits
    shared = [
        f"{one.step}: {SHARINGS[one.kind].format(one.detail)}"
        for one in work.sharing
        if not is_ill_conditioned(one)
    ]
    for index, line in enumerate(shared or ["none"]):
        yield "" if index else "Work shared", line


def _show_aggregation(metric: MetricResult, n_splits: int) -> str:
    text, pooled = AGGREGATIONS[metric.aggregation], metric.aggregation is Aggregation.POOLED
    if pooled and metric.ranking:
        return f"{text}, although scores of different fits may not be comparable"
    if pooled and not metric.supported:
        return f"{text}, since some folds cannot support the metric"
    if metric.n_counted < n_splits and not pooled:
        return (
            f"{text}, over the {metric.n_counted} of {n_splits} folds that can support the metric"
        )
    return text
