"""The tuner's summary."""

import math
from collections.abc import Iterator

from cvkit.metrics.bound import Aggregation
from cvkit.report.display import Layout, Report, count, interval, number
from cvkit.report.notes import list_notes
from cvkit.report.splitting import why_these_splits
from cvkit.results.records import Correction, Method, MetricResult, SearchResult, Selection
from cvkit.shortcuts.base import Shared
from cvkit.utils.text import show_candidate

FEWEST_UNITS = 5
"""An interval from fewer is called rough."""
SELECTIONS = {
    Selection.LOWEST: "the lowest CV loss",
    Selection.ONE_SE: "the one-standard-error rule",
    Selection.NO_STANDARD_ERROR: "the lowest CV loss, since these splits give this metric no "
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
    facts = [*_results(result), *_work(result)]
    return Report.of(Layout(f"CVTuner: {', '.join(size)}", facts, notes=[*list_notes(result)]))


def show_method(correction: Correction) -> str:
    """How an estimate was made, or why there is none."""
    drawn = f"bootstrap of {correction.n_units} {correction.unit}"
    rough = ", which is rough" * (correction.n_units < FEWEST_UNITS)
    return {
        Method.BOOTSTRAP: drawn + rough,
        Method.NESTED: f"nested cross-validation; interval from a {drawn}{rough}",
        Method.NO_SPREAD: f"every draw in a {drawn} has the same loss, so its spread is unknown",
        Method.NOT_ASKED: "optimism=None",
        Method.BY_FUNCTION: "the refit function cannot be replayed on resampled data",
        Method.TOO_FEW_UNITS: f"too few independent units ({correction.unit}) were tested: it "
        "takes at least 2",
        Method.NO_INNER_WINNER: "an inner search has no winner that can be scored on its "
        "outer fold",
        Method.NOT_RESAMPLED: "this metric can be computed neither from sums over rows nor on "
        "each fold",
    }[correction.method]


def _results(result: SearchResult) -> Iterator[tuple[str, str]]:
    best, metric, estimate = result.best, result.metric, result.estimate
    if best is None:
        yield "Winner", "none"
    else:
        yield (
            "Winner",
            f"{show_candidate(result.candidates[best])}, by {SELECTIONS[result.selection]}",
        )
    if metric is None or best is None:
        yield "Optimism", "not estimated: there are several metrics, and refit names none of them"
        return
    error = f"standard error {number(metric.errors[best])}"
    yield "CV loss", f"{number(result.best_loss)} ({metric.scale.label}), {error}"
    if math.isnan(estimate.optimism):
        yield "Optimism", f"not estimated: {show_method(metric.correction)}"
    else:
        yield "Optimism", f"{number(estimate.optimism)} ({show_method(metric.correction)})"
        bounds = interval(estimate.interval, result.confidence_level)
        yield "Corrected loss", f"{number(estimate.corrected)}, {bounds}"


def _work(result: SearchResult) -> Iterator[tuple[str, str]]:
    splits, work = result.splits, result.work
    yield (
        "Splits",
        ", ".join(
            filter(None, [splits.splitter or "a list of splits", why_these_splits(splits.reason)])
        ),
    )
    if result.metric is not None:
        yield "Aggregate", _show_aggregation(result.metric, splits.count)
    fits = f"{work.n_fits:,}"
    if work.n_fits != work.n_pairs:
        fits += f", where separate fits take {work.n_pairs:,}"
    if work.n_resumed:
        fits += f"; {count(work.n_resumed, 'result')} came from the checkpoint"
    yield "Fits", fits
    shared = [f"{one.step}: {SHARINGS[one.kind].format(one.detail)}" for one in work.sharing]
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
