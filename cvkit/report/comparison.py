"""The table and the plot of a comparison of models."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cvkit.report.axes import ACCENT, add_legend, ink, new_figure, plain
from cvkit.report.direction import direction
from cvkit.report.display import Layout, count, number, percent, span
from cvkit.report.estimates import estimate_table, own_interval, show_method, show_name
from cvkit.report.notes import on_no_skill
from cvkit.report.splitting import notes_on_splits, show_splits
from cvkit.report.ticks import tell_apart
from cvkit.results.records import ComparisonResult
from cvkit.utils.types import Axes

LONGEST_NAME = 20


def _pairs(
    result: ComparisonResult, place: int, names: Sequence[str]
) -> Iterator[tuple[str, list[float]]]:
    """Each pair's name, and its difference and interval in the metric's own units."""
    sign = 1 if result.winners[0][place].scale.is_score else -1
    for a, b in combinations(range(len(names)), 2):
        estimate, *ends = (sign * value for value in result.difference(a, b, place))
        yield f"{names[a]} - {names[b]}", [estimate, *sorted(ends)]


def _verdicts(result: ComparisonResult, place: int) -> Iterator[str]:
    for a, b in combinations(range(len(result.names)), 2):
        _, low, high = result.difference(a, b, place)
        neither = "n/a" if np.isnan(low) else "unclear"
        yield str(result.names[a] if low > 0 else result.names[b] if high < 0 else neither)


def lay_out_comparison(result: ComparisonResult) -> Layout:
    level, metrics, deciding = result.confidence_level, result.winners[0], result.place(None)
    several, first = len(metrics) > 1, metrics[deciding]
    names, rows, differences = list(map(str, result.names)), [], []
    for place, metric in enumerate(metrics):
        label = [show_name(metric)] * several
        for name, own, counts in zip(names, result.winners, result.searches, strict=True):
            rows.append(([name, *label, f"{counts.run:,}"], own[place]))
        for (pair, values), better in zip(
            _pairs(result, place, names), _verdicts(result, place), strict=True
        ):
            differences.append([pair, *label, number(values[0]), span(values[1:]), better])
    facts = [
        (
            "Tuned by" if several else "Metric",
            f"{show_name(first)}; {direction(first.scale).better} is better",
        ),
        ("Splits", show_splits(result.splits)),
        ("Intervals", show_method(first.correction)),
    ]
    header = ["Pair", *["Metric"] * several, "Difference", f"{percent(level)} interval", "Better"]
    return Layout(
        f"Comparison: {count(len(result.names), 'model')}, {count(result.splits.count, 'split')}",
        facts,
        estimate_table(["Model", *["Metric"] * several, "Candidates"], rows, level, selected=True),
        [*_notes(result, deciding, len(differences))],
        [header, *differences],
    )


def _notes(result: ComparisonResult, deciding: int, n_differences: int) -> Iterator[str]:
    yield from notes_on_splits(result.splits.reason, in_row_order=result.splits.ordered)
    for name, own, counts in zip(result.names, result.winners, result.searches, strict=True):
        if counts.unstarted:
            yield f"{name}: max_time ran out with {count(counts.unstarted, 'candidate')} not run."
        if counts.failed:
            yield f"{name}: {count(counts.failed, 'candidate')} failed."
        if counts.winner_at_limit:
            yield f"{name}: its winner ran into the limit of rounds, and may do better with more."
        yield from on_no_skill(own[deciding], str(name))
    yield (
        "Judge a pair by its difference, not by whether the models' own intervals overlap. "
        '"Unclear" does not show that they are equally good.'
    )
    if n_differences > 1:
        miss = 1 - result.confidence_level
        joint = np.ceil((1 - miss / n_differences) * 1e4 - 1e-9) / 1e4
        yield (
            "Each interval holds by itself, not together with the others: the chance that some "
            f"of the {n_differences} miss their true difference can reach "
            f"{percent(min(1.0, n_differences * miss))}. For {percent(1 - miss)} over them all, "
            f"pass confidence_level={joint:g}. Picking the best model is a further "
            "selection, for which its score is not corrected."
        )


def plot_comparison(result: ComparisonResult, place: int) -> Any:
    names = tell_apart([_ends(str(name)) for name in result.names])
    own, pairs = [winners[place] for winners in result.winners], list(_pairs(result, place, names))
    scale, level = own[0].scale, f"{percent(result.confidence_level)} interval"
    axes = new_figure(10, 1.8 + 0.35 * max(len(own), len(pairs))).subplots(1, 2)
    estimates = [one.correction.estimate for one in own]
    values = [[scale.own_units(e.corrected), *own_interval(scale, e.interval)] for e in estimates]
    _draw_intervals(axes[0], names, values, f"corrected, {level}")
    raw = [scale.own_units(one.loss) for one in own]
    look = {
        "marker": "o",
        "ms": 10,
        "markerfacecolor": "none",
        "linestyle": "none",
        "color": ink(axes[0]),
    }
    axes[0].plot(raw, range(len(own)), label="before correction", **look)
    if np.isfinite(own[0].baseline):
        axes[0].axvline(scale.own_units(own[0].baseline), label="no skill", color="grey", ls="--")
    _draw_intervals(
        axes[1], [name for name, _ in pairs], [row for _, row in pairs], f"difference, {level}"
    )
    axes[1].axvline(0, color="grey", ls="--", label="no difference")
    name = plain(show_name(own[0]), 40)
    axes[0].set_xlabel(f"{name} ({direction(scale).better} is better)")
    axes[1].set_xlabel(f"difference in {name}")
    for ax in axes:
        add_legend(ax)
    return axes


def _ends(name: str) -> str:
    """Long names often differ only at their end."""
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _draw_intervals(
    ax: Axes, names: Sequence[str], rows: Sequence[Sequence[float]], label: str
) -> None:
    centre, low, high = np.transpose(rows)
    reach = np.nan_to_num([centre - low, high - centre]).clip(0)
    ax.errorbar(
        centre, range(len(names)), xerr=reach, fmt="o", color=ACCENT, capsize=3, label=label
    )
    ax.set_yticks(range(len(names)), [plain(name) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
