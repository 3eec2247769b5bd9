"""A model's estimates, with each metric in its own units."""

import math
from collections.abc import Iterator, Sequence

from cvkit.metrics.scorers import LossScale
from cvkit.report.direction import direction
from cvkit.report.display import interval, number, percent, span
from cvkit.results.records import Correction, Method, WinnerResult

FEWEST_UNITS = 5
"""An interval from fewer is called rough."""


def own_interval(scale: LossScale, losses: Sequence[float]) -> list[float]:
    return sorted(map(scale.own_units, losses))


def show_name(result: WinnerResult) -> str:
    """The user's name, which must not say "neg" beside a loss in its own units."""
    return result.name if result.scale.is_score else result.name.removeprefix("neg_")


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
        Method.NO_SCORE: "the winner has no score under this metric",
    }[correction.method]


def estimate_facts(
    result: WinnerResult, confidence_level: float, *, selected: bool
) -> Iterator[tuple[str, str]]:
    """Labelled lines for one metric."""
    scale, estimate, method = (
        result.scale,
        result.correction.estimate,
        show_method(result.correction),
    )
    kind, raw = direction(scale).noun, f"{number(scale.own_units(result.loss))} ({scale.name})"
    bounds = interval(own_interval(scale, estimate.interval), confidence_level)
    if not selected:
        yield f"CV {kind}", f"{raw}, {bounds} ({method})"
    elif math.isnan(estimate.optimism):
        yield f"CV {kind}", raw
        yield "Optimism", f"not estimated: {method}"
    else:
        yield f"CV {kind}", raw
        yield "Optimism", f"{number(estimate.optimism)} ({method})"
        yield f"Corrected {kind}", f"{number(scale.own_units(estimate.corrected))}, {bounds}"
    if not math.isnan(result.baseline):
        yield "No skill", f"{number(scale.own_units(result.baseline))}, predicting from y alone"


def estimate_table(
    header: Sequence[str],
    rows: Sequence[tuple[Sequence[str], WinnerResult]],
    confidence_level: float,
    *,
    selected: bool,
) -> list[list[str]]:
    """A row for each result, after the cells that label it."""
    columns = ["CV", *["Corrected"] * selected, f"{percent(confidence_level)} interval", "No skill"]
    table = [[*header, *columns]]
    for labels, result in rows:
        show, estimate = result.scale.own_units, result.correction.estimate
        values = [result.loss, *[estimate.corrected] * selected]
        bounds = span(own_interval(result.scale, estimate.interval))
        table.append(
            [*labels, *(number(show(v)) for v in values), bounds, number(show(result.baseline))]
        )
    return table


def metric_table(
    results: Sequence[WinnerResult], confidence_level: float, *, selected: bool
) -> list[list[str]]:
    rows = [([show_name(one)], one) for one in results]
    return estimate_table(["Metric"], rows, confidence_level, selected=selected)
