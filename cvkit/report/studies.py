"""Plots of the studies' results."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from cvkit.planning.candidates import Candidate, levels
from cvkit.report.axes import ACCENT, add_legend, get_axes, plain
from cvkit.report.display import percent
from cvkit.report.margin import cut_outliers, mark_top
from cvkit.report.ticks import NOT_SET, place, show_setting, tell_apart
from cvkit.utils.text import show_candidate
from cvkit.utils.types import Array, Axes


def plot_parts(candidates: Sequence[Candidate], parts: Mapping[str, Array], ax: Axes) -> Any:
    """The squared error, which comes first in `parts`, and its parts, for each candidate."""
    ax, varying = get_axes(ax), list(levels(candidates))
    settings = [[candidate.get(name, NOT_SET) for name in varying] for candidate in candidates]
    if len(varying) == 1:
        values = [value for (value,) in settings]
    elif varying:
        values = tell_apart([", ".join(map(show_setting, row)) for row in settings])
    else:
        values = list(map(show_candidate, candidates))
    x, joined = place(ax, ", ".join(varying), values)
    line = np.flatnonzero(joined)[np.argsort(x[joined])]
    for (name, part), marker in zip(parts.items(), cycle("osv+")):
        look = {"marker": marker, "markersize": 4 if len(line) else 7, "linestyle": "none"}
        (dots,) = ax.plot(x, part, label=name, **look)
        ax.plot(x[line], part[line], color=dots.get_color())
    loss, *others = parts.values()
    mark_top(ax, x[np.isnan(loss)], "x", "failed")
    cut_outliers(ax, x, loss, others)
    ax.set_ylabel("squared error")
    add_legend(ax)
    return ax


def plot_folds(names: Sequence[str], loss: Array, spread: Array, label: str, ax: Axes) -> Any:
    """The CV loss against the number of folds."""
    ax = get_axes(ax)
    x, _ = place(ax, "number of folds", names)
    name = "mean ± SD over reshuffles of these rows" if (spread > 0).any() else "CV loss"
    ax.errorbar(x, loss, np.nan_to_num(spread), marker="o", capsize=4, label=name)
    ax.set_ylabel(plain(f"CV loss ({label})", 44))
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
