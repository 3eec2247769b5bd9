"""The plot of a search: its metric against a parameter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvkit.inference.selection import SelectionRule
from cvkit.metrics.scorers import LossScale
from cvkit.planning.candidates import levels
from cvkit.report.axes import ACCENT, add_legend, get_axes, in_view, ink, metric_label, plain
from cvkit.report.direction import direction
from cvkit.report.display import number, percent
from cvkit.report.estimates import own_interval
from cvkit.report.margin import mark_absent
from cvkit.report.ticks import NOT_SET, place, show_settings, tell_apart
from cvkit.results.records import MetricResult, SearchResult
from cvkit.utils.estimators import own_name
from cvkit.utils.types import Array, Axes

MOST_CURVES = 8
MOST_MARKERS = 100


@dataclass(frozen=True)
class Curve:
    """Candidates from left to right, and for each whether the line passes through it."""

    label: str
    members: Array
    joined: Array


def plot_curve(result: SearchResult, complexity: Array | None, param: str | None, ax: Axes) -> Any:
    """`complexity` ranks the candidates for the one-SE rule, if their order is known."""
    metric = plotted_metric(result)
    scale, codes = metric.scale, levels(result.candidates)
    param = _choose_param(result, codes, param)
    ax = get_axes(ax)
    absent = NOT_SET if param else "the estimator as given"
    x, joined = place(ax, param, [c.get(param, absent) for c in result.candidates])
    others = {name: code for name, code in codes.items() if name != param}
    curves = _curves(result, f"CV {direction(scale).noun}", others, x, joined)
    for index, curve in enumerate(curves):
        x[curve.members[~curve.joined]] += (index - (len(curves) - 1) / 2) * 0.5 / len(curves)
    # The curves come first, so that they stand together in the legend.
    colours = [_draw_curve(ax, scale, result, x, curve) for curve in curves]
    _mark_absent(ax, result, metric, x, np.concatenate([curve.members for curve in curves]))
    for curve, colour in zip(curves, colours, strict=True):
        _draw_beside(ax, metric, x, curve, colour)
    _mark_choices(ax, metric, result.best, x, complexity)
    _mark_estimate(ax, scale, result, x)
    ax.set_ylabel(metric_label(scale))
    add_legend(ax)
    return ax


def plotted_metric(result: SearchResult) -> MetricResult:
    if result.metric is None:
        raise ValueError("There is no one metric to plot: set refit to the name of a metric.")
    return result.metric


def best_at_each(x: Array, losses: Array, members: Array) -> Array:
    """From left to right, the member with the lowest loss at each position."""
    members = members[np.lexsort((losses[members], x[members]))]
    return np.asarray(members[np.unique(x[members], return_index=True)[1]])


def _choose_param(result: SearchResult, codes: dict[str, Array], param: str | None) -> str:
    names = list(dict.fromkeys(name for candidate in result.candidates for name in candidate))
    if param is None:
        return max(names, key=lambda n: codes[n].max() if n in codes else -1, default="")
    if param not in names:
        raise ValueError(f"param must be one of {names}, got {param!r}.")
    return param


def _curves(
    result: SearchResult, title: str, others: dict[str, Array], x: Array, joined: Array
) -> list[Curve]:
    """One curve for each value of the other parameter, or one for the best at each position."""

    def curve(label: str, members: Array) -> Curve:
        members = best_at_each(x, result.losses, members)
        return Curve(label, members, joined[members])

    everyone = np.arange(len(x))
    if not others:
        return [curve(title, everyone)]
    (name, codes), *rest = others.items()
    if not rest and len(distinct := dict.fromkeys(codes.tolist())) <= MOST_CURVES:
        groups = [np.flatnonzero(codes == code) for code in distinct]
        values = [result.candidates[int(group[0])].get(name, NOT_SET) for group in groups]
        start = plain(name if len(name) <= 20 else own_name(name) or name, 20)
        labels = tell_apart(
            [f"{start}={plain(text, 40).lstrip()}" for text in show_settings(values)]
        )
        return list(map(curve, labels, groups))
    best = curve(f"{title}, best of the other settings", everyone)
    if len(best.members) < len(x):
        return [best]
    # As in a random search: neighbours differ in other settings too, so a line would mislead.
    return [Curve(f"{title}, other settings vary", best.members, np.zeros(len(x), dtype=bool))]


def _draw_curve(ax: Axes, scale: LossScale, result: SearchResult, x: Array, curve: Curve) -> Any:
    """Returns the curve's colour."""
    size = 5 if not curve.joined.any() else 3
    marker = "o" if curve.joined.sum() <= MOST_MARKERS or result.dropped.any() else ""
    line = {"marker": marker, "markersize": size, "linestyle": "-"}
    values = scale.own_units(result.losses)
    return _trace(ax, x, values, curve, curve.label, line, {"marker": "o", "ms": size})


def _trace(
    ax: Axes,
    x: Array,
    values: Array,
    curve: Curve,
    label: str | None,
    line: dict[str, Any],
    dots: dict[str, Any],
    colour: Any = None,
) -> Any:
    """Draw the joined members as a line and the others as dots. Returns their colour."""
    dots = dots | {"linestyle": "none"}
    for part, look in ((curve.joined, line), (~curve.joined, dots)):
        if len(members := curve.members[part]):
            (drawn,) = ax.plot(x[members], values[members], color=colour, label=label, **look)
            colour, label = drawn.get_color(), None
    return colour


def _once(ax: Axes, label: str) -> str | None:
    """The label, unless the legend already has it."""
    return None if label in ax.get_legend_handles_labels()[1] else label


def _draw_beside(ax: Axes, metric: MetricResult, x: Array, curve: Curve, colour: Any) -> None:
    """The standard error, as a band along the line or else as bars, and the training curve."""
    scale = metric.scale
    values, errors = scale.own_units(metric.losses[curve.members]), metric.errors[curve.members]
    # The band of a point far off the scale would flood the plot.
    known = np.isfinite(values) & np.isfinite(errors) & in_view(ax, values)
    low, high = (np.where(known, values, np.nan) + sign * errors for sign in (-1, 1))
    on_line = np.pad(known & curve.joined, 1)
    band, at = on_line[1:-1] & (on_line[:-2] | on_line[2:]), x[curve.members]
    label = "± 1 standard error"
    if band.any():
        look = {"alpha": 0.18, "linewidth": 0, "label": _once(ax, label)}
        ax.fill_between(at, low, high, where=band, color=colour, **look)
    if (bars := known & ~band).any():
        look = {"alpha": 0.3, "linewidth": min(5, 100 / bars.sum()), "label": _once(ax, label)}
        ax.vlines(at[bars], low[bars], high[bars], color=colour, **look)
    if metric.training_losses is not None:
        line = {"linestyle": "--", "marker": "+" if curve.joined.sum() == 1 else ""}
        name = _once(ax, f"training {direction(scale).noun}")
        training = scale.own_units(metric.training_losses)
        _trace(ax, x, training, curve, name, line, {"marker": "+"}, colour)


def _mark_choices(
    ax: Axes, metric: MetricResult, best: int | None, x: Array, complexity: Array | None
) -> None:
    losses, offset = metric.losses, metric.scale.offset
    values, extreme = metric.scale.own_units(losses), direction(metric.scale).best

    def mark(index: int, marker: str, label: str, fill: Any = "none") -> int:
        look = {"linestyle": "none", "color": ink(ax), "markersize": 11, "zorder": 4}
        ax.plot(x[index], values[index], marker=marker, markerfacecolor=fill, label=label, **look)
        return index

    marked = [mark(int(SelectionRule(offset).pick(losses)), "*", extreme, ink(ax))]
    if complexity is not None and len(losses) > 1:
        simple = int(SelectionRule(offset, complexity, metric.errors).pick(losses))
        marked.append(mark(simple, "s", "one-SE choice"))
    if best is not None and best not in marked:
        mark(best, "o", "winner")


def _mark_absent(
    ax: Axes, result: SearchResult, metric: MetricResult, x: Array, drawn: Array
) -> None:
    losses = np.where(np.isfinite(metric.losses), metric.losses, np.nan)
    others = [losses - metric.errors, losses + metric.errors]
    if metric.training_losses is not None:
        others.append(metric.training_losses)
    keep = result.estimate.corrected, *result.estimate.interval
    mark_absent(ax, metric.scale, result, x, drawn, others, keep)


def _mark_estimate(ax: Axes, scale: LossScale, result: SearchResult, x: Array) -> None:
    if not math.isfinite(corrected := scale.own_units(result.estimate.corrected)):
        return
    low, high = own_interval(scale, result.estimate.interval)
    label, reach = f"corrected {direction(scale).noun}", None
    if not in_view(ax, corrected):
        label += f" {number(corrected)} (off the scale)"
    if math.isfinite(high - low):
        label += f", {percent(result.confidence_level)} interval"
        reach = [[max(0, corrected - low)], [max(0, high - corrected)]]
    # Wider than the star, which would hide a dot when the optimism is small.
    look = {"marker": "_", "markersize": 18, "markeredgewidth": 2, "linestyle": "none"}
    ax.errorbar(x[result.best], corrected, reach, color=ACCENT, label=label, zorder=3, **look)
