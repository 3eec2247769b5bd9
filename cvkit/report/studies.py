"""Plots of the studies' results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvkit.engine.candidates import Candidate, levels
from cvkit.engine.failures import show_candidate
from cvkit.report.axes import get_axes, legend_below, place, plain
from cvkit.splitters.rows import Array


def plot_parts(candidates: Sequence[Candidate], parts: Mapping[str, Array], ax: Any) -> Any:
    """The squared error and its parts, for each candidate."""
    ax, varying = get_axes(ax), list(levels(candidates))
    if len(varying) == 1:
        x, ordered = place(ax, varying[0], [c.get(varying[0], "not set") for c in candidates])
    else:
        x, ordered = place(ax, "candidate", [show_candidate(c) for c in candidates])
    order = np.argsort(x)
    for name, values in parts.items():
        ax.plot(x[order], values[order], "o-" if ordered else "o", markersize=4, label=name)
    ax.set_ylabel("squared error")
    legend_below(ax, 4)
    return ax


def plot_folds(names: Sequence[str], loss: Array, spread: Array, label: str, ax: Any) -> Any:
    """The CV loss against the number of folds."""
    ax = get_axes(ax)
    x, _ = place(ax, "number of folds", names)
    ax.errorbar(
        x, loss, np.nan_to_num(spread), marker="o", capsize=4, label="mean ± SD over reshuffles"
    )
    ax.set_ylabel(plain(f"CV loss ({label})"))
    legend_below(ax)
    return ax


def plot_distribution(
    draws: Array, estimate: float, bounds: tuple[float, float], level: float, name: str, ax: Any
) -> Any:
    """A histogram of a statistic over bootstrap resamples."""
    ax = get_axes(ax)
    bins = int(np.clip(len(draws) ** 0.5, 5, 40))
    ax.hist(draws[np.isfinite(draws)], bins=bins, alpha=0.7, label="resamples")
    ax.axvspan(*bounds, color="grey", alpha=0.18, zorder=0, label=f"{100 * level:g}% interval")
    ax.axvline(estimate, color="crimson", label="estimate on all rows")
    ax.set(xlabel=plain(name), ylabel="resamples")
    legend_below(ax)
    return ax
