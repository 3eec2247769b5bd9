"""The plot of a search: CV loss against a parameter."""

from typing import Any

import numpy as np

from cvkit.engine.candidates import levels
from cvkit.engine.findings import Findings
from cvkit.inference.selection import Rule
from cvkit.report.axes import get_axes, legend_below, place, plain, show_tick
from cvkit.splitters.rows import Array

MOST_CURVES = 8


def plot_curve(findings: Findings, complexity: Array | None, param: str | None, ax: Any) -> Any:
    candidates, codes = findings.candidates, levels(findings.candidates)
    names = list(dict.fromkeys(name for candidate in candidates for name in candidate))
    if not findings.scale.label:
        raise ValueError("There is no one loss to plot: set refit to the name of a metric.")
    if param is not None and param not in names:
        raise ValueError(f"param must be one of {names}, got {param!r}.")
    if param is None:
        sizes = {name: codes[name].max() if name in codes else 0 for name in names}
        param = max(names, key=sizes.__getitem__, default="")
    ax = get_axes(ax)
    values = [candidate.get(param, "not set") for candidate in candidates]
    x, ordered = place(ax, param, values)
    others = [name for name in codes if name != param]
    series = {"CV loss" + ", best of the other settings" * bool(others): np.arange(len(x))}
    if len(others) == 1 and len(set(codes[others[0]])) <= MOST_CURVES:
        (other,), series = others, {}
        for code in dict.fromkeys(codes[other].tolist()):
            members = np.flatnonzero(codes[other] == code)
            value = show_tick(candidates[members[0]].get(other, "not set"))
            series[f"{plain(other, 24)}={value}"] = members
    for index, (label, members) in enumerate(series.items()):
        if not ordered:
            x[members] += (index - (len(series) - 1) / 2) * 0.5 / len(series)
        _draw(
            ax, findings, x, _best_at_each(x, findings.losses, members), label, ordered, not index
        )
    _mark(ax, findings, x, complexity)
    ax.set_ylabel(plain(f"loss ({findings.scale.label})"))
    legend_below(ax)
    return ax


def _best_at_each(x: Array, losses: Array, members: Array) -> Array:
    """For each position from left to right, the member with the lowest loss there."""
    members = members[np.lexsort((losses[members], x[members]))]
    members = members[np.unique(x[members], return_index=True)[1]]
    return members


def _draw(
    ax: Any, findings: Findings, x: Array, members: Array, label: str, ordered: bool, first: bool
) -> None:
    x, losses, errors = x[members], findings.losses[members], findings.errors[members]
    style = {"marker": "o", "markersize": 3 if ordered else 5}
    (line,) = ax.plot(x, losses, linestyle="-" if ordered else "none", label=label, **style)
    spread = {"color": line.get_color(), "label": "± 1 standard error" if first else None}
    if ordered and np.isfinite(losses).sum() > 1:
        ax.fill_between(x, losses - errors, losses + errors, alpha=0.15, linewidth=0, **spread)
    else:
        ax.vlines(x, losses - errors, losses + errors, alpha=0.4, linewidth=5, **spread)
    if findings.training_losses is not None:
        look = {"linestyle": "--"} if ordered else {"linestyle": "none", "marker": "x"}
        name = "training loss" if first else None
        ax.plot(x, findings.training_losses[members], color=line.get_color(), label=name, **look)


def _mark(ax: Any, findings: Findings, x: Array, complexity: Array | None) -> None:
    ink, losses, offset = ax.xaxis.label.get_color(), findings.losses, findings.scale.offset
    point = {"linestyle": "none", "color": ink, "zorder": 4}
    lowest = int(Rule(offset).pick(losses))
    ax.plot(x[lowest], losses[lowest], marker="*", markersize=11, label="minimum", **point)
    if complexity is not None:
        simple = int(Rule(offset, complexity, findings.errors).pick(losses))
        look = {"marker": "s", "markersize": 11, "markerfacecolor": "none"}
        ax.plot(x[simple], losses[simple], label="one-SE choice", **look, **point)
    estimate = findings.estimate
    if findings.best is not None and np.isfinite(estimate.interval).all():
        low, high = estimate.interval
        ax.errorbar(
            x[findings.best],
            estimate.corrected,
            [[estimate.corrected - low], [high - estimate.corrected]],
            marker="D",
            markersize=5,
            capsize=4,
            label=f"corrected loss, {100 * findings.confidence_level:g}% interval",
            **(point | {"color": "crimson", "zorder": 3}),
        )
