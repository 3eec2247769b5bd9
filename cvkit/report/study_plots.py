"""Plots of the studies' results."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from cvkit.metrics.scorers import LossScale
from cvkit.planning.candidates import Candidate, levels
from cvkit.report.axes import ACCENT, add_legend, get_axes, metric_label, plain
from cvkit.report.direction import direction
from cvkit.report.display import percent
from cvkit.report.margin import cut_outliers, mark_edge
from cvkit.report.ticks import NOT_SET, place, show_settings, tell_apart
from cvkit.utils.text import show_candidate
from cvkit.utils.types import Array, Axes

SQUARED_ERROR = LossScale("squared error")


def plot_parts(candidates: Sequence[Candidate], parts: Mapping[str, Array], ax: Axes) -> Any:
    """The squared error, which comes first in `parts`, and its parts, for each candidate."""
    ax, varying = get_axes(ax), list(levels(candidates))
    columns = [[candidate.get(name, NOT_SET) for candidate in candidates] for name in varying]
    if len(varying) == 1:
        (values,) = columns
    elif varying:
        values = tell_apart(list(map(", ".join, zip(*map(show_settings, columns), strict=True))))
    else:
        values = list(map(show_candidate, candidates))
    x, joined = place(ax, ", ".join(varying), values)
    line = np.flatnonzero(joined)[np.argsort(x[joined])]
    for (name, part), marker in zip(parts.items(), cycle("osv+")):
        look = {"marker": marker, "markersize": 4 if len(line) else 7, "linestyle": "none"}
        (dots,) = ax.plot(x, part, label=name, **look)
        ax.plot(x[line], part[line], color=dots.get_color())
    loss, *others = parts.values()
    mark_edge(ax, SQUARED_ERROR, x[np.isnan(loss)], "x", "failed")
    cut_outliers(ax, SQUARED_ERROR, x, loss, others)
    ax.set_ylabel(SQUARED_ERROR.name)
    add_legend(ax)
    return ax


def plot_folds(names: Sequence[str], loss: Array, spread: Array, scale: LossScale, ax: Axes) -> Any:
    """The metric against the number of folds."""
    ax = get_axes(ax)
    x, _ = place(ax, "number of folds", names)
    name = f"CV {direction(scale).noun}"
    if (spread > 0).any():
        name = "mean ± SD over reshuffles of these rows"
    ax.errorbar(x, scale.own_units(loss), np.nan_to_num(spread), marker="o", capsize=4, label=name)
    ax.set_ylabel(metric_label(scale))
    add_legend(ax)
    return ax


def plot_distribution(
    draws: Array, estimate: float, bounds: tuple[float, float], level: float, name: str, ax: Axes
) -> Any:
    """A histogram of a statistic over bootstrap resamples."""
    ax, finite = get_axes(ax), draws[np.isfinite(draws)]
    left_out = f" ({len(draws) - len(finite):,} not finite)" * (len(finite) < len(draws))
    ax.hist(finite, bins=_bins(finite), alpha=0.7, label=f"resamples{left_out}")
    if np.isfinite(bounds).all():
        ax.axvspan(*bounds, color="grey", alpha=0.25, zorder=0, label=f"{percent(level)} interval")
    ax.axvline(estimate, color=ACCENT, label="estimate on all rows")
    ax.set(xlabel=plain(name), ylabel="resamples")
    ax.locator_params(axis="y", integer=True)
    add_legend(ax)
    return ax


def _bins(draws: Array) -> Any:
    """A number of bins, or edges that show values which differ only by rounding as a spike."""
    if len(draws) and np.ptp(draws) <= 1e-12 * np.abs(draws).max():
        return draws[0] + np.linspace(-0.5, 0.5, 102) * (abs(draws[0]) or 1)
    return int(np.clip(len(draws) ** 0.5, 5, 40))
