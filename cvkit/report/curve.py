"""The plot of a search: CV loss against a parameter."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvkit.inference.selection import SelectionRule
from cvkit.planning.candidates import levels
from cvkit.report.axes import ACCENT, add_legend, get_axes, ink, plain
from cvkit.report.display import number, percent
from cvkit.report.margin import cut_outliers, mark_top
from cvkit.report.ticks import NOT_SET, place, show_setting, tell_apart
from cvkit.results.records import MetricResult, SearchResult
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
    if (metric := result.metric) is None:
        raise ValueError("There is no one loss to plot: set refit to the name of a metric.")
    codes = levels(result.candidates)
    param = _choose_param(result, codes, param)
    ax = get_axes(ax)
    absent = NOT_SET if param else "the estimator as given"
    x, joined = place(ax, param, [c.get(param, absent) for c in result.candidates])
    others = {name: code for name, code in codes.items() if name != param}
    curves = _curves(result, others, x, joined)
    for index, curve in enumerate(curves):
        x[curve.members[~curve.joined]] += (index - (len(curves) - 1) / 2) * 0.5 / len(curves)
    # The curves come first, so that they stand together in the legend.
    colours = [_draw_losses(ax, result, x, curve) for curve in curves]
    for curve, colour in zip(curves, colours, strict=True):
        _draw_beside(ax, metric, x, curve, colour)
    _mark_choices(ax, metric, result.best, x, complexity)
    _mark_absent(ax, result, metric, x, np.concatenate([curve.members for curve in curves]))
    _mark_estimate(ax, result, x)
    ax.set_ylabel(plain(f"loss ({metric.scale.label})", 44))
    add_legend(ax)
    return ax


def _choose_param(result: SearchResult, codes: dict[str, Array], param: str | None) -> str:
    names = list(dict.fromkeys(name for candidate in result.candidates for name in candidate))
    if param is None:
        return max(names, key=lambda n: codes[n].max() if n in codes else -1, default="")
    if param not in names:
        raise ValueError(f"param must be one of {names}, got {param!r}.")
    return param


def _curves(result: SearchResult, others: dict[str, Array], x: Array, joined: Array) -> list[Curve]:
    """One curve for each value of the other parameter, or one for the best at each position."""

    def curve(label: str, members: Array) -> Curve:
        members = members[np.lexsort((result.losses[members], x[members]))]
        members = members[np.unique(x[members], return_index=True)[1]]
        return Curve(label, members, joined[members])

    everyone = np.arange(len(x))
    if not others:
        return [curve("CV loss", everyone)]
    (name, codes), *rest = others.items()
    if not rest and len(distinct := dict.fromkeys(codes.tolist())) <= MOST_CURVES:
        groups = [np.flatnonzero(codes == code) for code in distinct]
        values = (result.candidates[int(group[0])].get(name, NOT_SET) for group in groups)
        start = plain(name if len(name) <= 20 else name.rpartition("__")[2] or name, 20)
        labels = tell_apart([f"{start}={plain(show_setting(v), 40).lstrip()}" for v in values])
        return list(map(curve, labels, groups))
    best = curve("CV loss, best of the other settings", everyone)
    if len(best.members) < len(x):
        return [best]
    # As in a random search: neighbours differ in other settings too, so a line would mislead.
    return [Curve("CV loss, other settings vary", best.members, np.zeros(len(x), dtype=bool))]


def _draw_losses(ax: Axes, result: SearchResult, x: Array, curve: Curve) -> Any:
    """Returns the curve's colour."""
    size = 5 if not curve.joined.any() else 3
    marker = "o" if curve.joined.sum() <= MOST_MARKERS or result.dropped.any() else ""
    line = {"marker": marker, "markersize": size, "linestyle": "-"}
    return _trace(ax, x, result.losses, curve, curve.label, line, {"marker": "o", "ms": size})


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
    """The standard error, as a band along the line and as bars elsewhere, and the training loss."""
    losses, errors = metric.losses[curve.members], metric.errors[curve.members]
    known = np.isfinite(losses) & np.isfinite(errors)
    low, high = (np.where(known, losses, np.nan) + sign * errors for sign in (-1, 1))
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
        name = _once(ax, "training loss")
        _trace(ax, x, metric.training_losses, curve, name, line, {"marker": "+"}, colour)


def _mark_choices(
    ax: Axes, metric: MetricResult, best: int | None, x: Array, complexity: Array | None
) -> None:
    losses, offset = metric.losses, metric.scale.offset

    def mark(index: int, marker: str, label: str, fill: Any = "none") -> int:
        look = {"linestyle": "none", "color": ink(ax), "markersize": 11, "zorder": 4}
        ax.plot(x[index], losses[index], marker=marker, markerfacecolor=fill, label=label, **look)
        return index

    marked = [mark(int(SelectionRule(offset).pick(losses)), "*", "minimum", ink(ax))]
    if complexity is not None and len(losses) > 1:
        simple = int(SelectionRule(offset, complexity, metric.errors).pick(losses))
        marked.append(mark(simple, "s", "one-SE choice"))
    if best is not None and best not in marked:
        mark(best, "o", "winner")


def _mark_absent(
    ax: Axes, result: SearchResult, metric: MetricResult, x: Array, drawn: Array
) -> None:
    """Say why a drawn candidate has no point."""
    x, losses, errors = x[drawn], result.losses[drawn], metric.errors[drawn]
    failed, dropped = result.failed[drawn], result.dropped[drawn]
    mark_top(ax, x[failed], "x", "failed")
    mark_top(ax, x[dropped & ~failed], "|", "dropped by the race")
    mark_top(ax, x[~(np.isfinite(losses) | failed | dropped)], "d", "loss not finite")
    if math.isinf(metric.scale.bounds[1]):
        losses = np.where(np.isfinite(losses), losses, np.nan)
        others = [losses - errors, losses + errors]
        if metric.training_losses is not None:
            others.append(metric.training_losses[drawn])
        estimate = result.estimate
        keep = result.best_loss, estimate.corrected, *estimate.interval
        cut_outliers(ax, x, losses, others, keep)


def _mark_estimate(ax: Axes, result: SearchResult, x: Array) -> None:
    corrected, (low, high) = result.estimate.corrected, result.estimate.interval
    if not math.isfinite(corrected):
        return
    label, reach = "corrected loss", None
    if not ax.get_autoscaley_on() and corrected > ax.get_ylim()[1]:
        label += f" {number(corrected)} (off the scale)"
    if math.isfinite(high - low):
        label += f", {percent(result.confidence_level)} interval"
        reach = [[max(0, corrected - low)], [max(0, high - corrected)]]
    # Wider than the star, which would hide a dot when the optimism is small.
    look = {"marker": "_", "markersize": 18, "markeredgewidth": 2, "linestyle": "none"}
    ax.errorbar(x[result.best], corrected, reach, color=ACCENT, label=label, zorder=3, **look)
