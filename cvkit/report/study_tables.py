"""What the studies' results print."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cvkit.inference.optimism import OptimismEstimate
from cvkit.metrics.scorers import LossScale
from cvkit.planning.candidates import Candidate
from cvkit.report.direction import direction
from cvkit.report.display import Layout, interval, number, percent
from cvkit.report.estimates import estimate_facts, metric_table
from cvkit.report.notes import on_skill
from cvkit.results.records import WinnerResult
from cvkit.utils.text import show_candidate
from cvkit.utils.types import Array

MOST_SHOWN = 30
"""Of a statistic's values."""


def lay_out_assessment(
    results: Sequence[WinnerResult],
    level: float,
    n_splits: int,
    training_loss: float,
    corrected: tuple[float, str | None] | None,
    selected: Sequence[Candidate],
) -> Layout:
    """`corrected` is the loss corrected for the training sets' size, and the method's name."""
    first = next(one for one in results if one.decides)
    noun, show = direction(first.scale).noun, first.scale.own_units
    facts = [*estimate_facts(first, level, selected=False)]
    facts.append((f"Training {noun}", number(show(training_loss))))
    if corrected is not None:
        facts.append((f"Corrected {noun}", f"{number(show(corrected[0]))} ({corrected[1]})"))
    winners = Counter(map(show_candidate, selected)).most_common()
    table = [["Selected", "Splits"], *([name, str(count)] for name, count in winners)]
    return Layout(
        f"{'Nested cross-validation' if winners else 'Cross-validation'} on {n_splits:,} splits",
        facts,
        metric_table(results, level, selected=False) if len(results) > 1 else (),
        [*on_skill(first, "The model")],
        table if winners else (),
    )


def lay_out_parts(
    candidates: Sequence[Candidate], parts: Mapping[str, Array], train_size: int
) -> Layout:
    rows = [
        [show_candidate(candidate), *(number(values[index]) for values in parts.values())]
        for index, candidate in enumerate(candidates)
    ]
    return Layout(f"Bias and variance of fits on {train_size:,} rows", table=[["", *parts], *rows])


def lay_out_bootstrap(
    columns: Sequence[Any], name: Callable[[int], str], n_fits: int, level: float
) -> Layout:
    """`columns` are the estimate, its bias, its standard error and the interval's ends."""
    ends = f"{percent(level)} low", f"{percent(level)} high"
    values = np.column_stack([np.ravel(column) for column in columns])
    rows = [[name(index), *map(number, row)] for index, row in enumerate(values[:MOST_SHOWN])]
    cut = f"The first {MOST_SHOWN} of {len(values)} values are shown."
    return Layout(
        f"Bootstrap of {n_fits:,} fits",
        table=[["", "estimate", "bias", "standard error", *ends], *rows],
        notes=[cut] * (len(values) > MOST_SHOWN),
    )


def lay_out_folds(
    names: Sequence[str], columns: tuple[Array, Array, Array], scale: LossScale, *, shuffled: bool
) -> Layout:
    """`columns` are the loss, its spread and the seconds."""
    noun, (loss, *others) = direction(scale).noun, columns
    entries = zip(names, scale.own_units(loss), *others, strict=True)
    rows = [[name, *map(number, values)] for name, *values in entries]
    note = "The spread is over reshuffles of these rows. It is not the estimate's variance."
    if not shuffled:
        note = "Row order matters, and the splits keep it. Leave-one-out cannot, so it flatters."
    table = [["folds", noun, "spread", "seconds"], *rows]
    named = "" if scale.name == noun else f" ({scale.name})"
    return Layout(f"CV {noun}{named} by the number of folds", table=table, notes=[note])


def lay_out_selection(best: int, loss: float, estimate: OptimismEstimate, level: float) -> Layout:
    facts = [
        ("Best candidate", f"{best}, with loss {number(loss)}"),
        ("Optimism", number(estimate.optimism)),
        ("Corrected loss", f"{number(estimate.corrected)}, {interval(estimate.interval, level)}"),
    ]
    notes = ["It takes at least 2 rows or groups."] * math.isnan(estimate.optimism)
    if not notes and math.isnan(estimate.interval[0]):
        notes = ["Every draw has the same loss, so its spread is unknown."]
    return Layout("Selection optimism", facts, notes=notes)
