"""The plot of a wide search: the metric against each varied parameter, side by side."""

import math

import numpy as np

from cvkit.metrics.scorers import LossScale
from cvkit.planning.candidates import levels
from cvkit.report.axes import ACCENT, add_shared_legend, get_panels, ink, metric_label
from cvkit.report.curve import best_at_each, plotted_metric
from cvkit.report.margin import mark_absent
from cvkit.report.ticks import NOT_SET, place
from cvkit.results.records import SearchResult
from cvkit.utils.types import Array, Axes

SPREAD = 0.4
"""The share of a category's width over which its candidates are spread, so that ties show."""


def plot_parameters(result: SearchResult) -> Array:
    """One panel for each parameter that varies, and in each a dot for every candidate."""
    scale, codes = plotted_metric(result).scale, levels(result.candidates)
    if not codes:
        raise ValueError(
            "No parameter varies in this search, so there is nothing to plot against. Give "
            "param_grid several values, or see its one candidate with plot() or summary()."
        )
    panels = get_panels(len(codes))
    for ax, name in zip(panels, codes, strict=True):
        _draw_panel(ax, scale, result, name, codes)
        if ax.get_subplotspec().is_first_col():
            ax.set_ylabel(metric_label(scale).replace(" (", "\n(", 1))
    add_shared_legend(panels)
    return panels


def _draw_panel(
    ax: Axes, scale: LossScale, result: SearchResult, name: str, codes: dict[str, Array]
) -> None:
    x, joined = place(ax, name, [candidate.get(name, NOT_SET) for candidate in result.candidates])
    x[~joined] = _spread(x[~joined])
    values, numeric = scale.own_units(result.losses), np.flatnonzero(joined)
    size = np.clip(60 / math.sqrt(len(x)), 2.5, 5)
    look = {"markersize": size, "markeredgewidth": 0, "alpha": 0.65}
    (dots,) = ax.plot(x, values, "o", label="candidate", **look)
    if _is_crossed(name, codes, numeric):
        line = best_at_each(x, result.losses, numeric)
        label = "best at each value" if len(line) < len(numeric) else None
        ax.plot(x[line], values[line], color=dots.get_color(), linewidth=1, label=label)
    look = {"color": ACCENT, "markeredgecolor": ink(ax), "markeredgewidth": 0.5, "markersize": 13}
    ax.plot(x[result.best], values[result.best], "*", label="winner", zorder=4, **look)
    ax.set_ymargin(0.1)
    mark_absent(ax, scale, result, x, np.arange(len(x)))


def _spread(x: Array) -> Array:
    """Equal positions moved apart evenly, and shuffled so that grid order suggests no trend."""
    moved, rng = x.copy(), np.random.default_rng(0)
    for position in np.unique(x):
        same = np.flatnonzero(x == position)
        moved[same] += SPREAD * ((rng.permutation(len(same)) + 0.5) / len(same) - 0.5)
    return moved


def _is_crossed(name: str, codes: dict[str, Array], members: Array) -> bool:
    """Whether several values each met the same other settings, so that a line compares fairly."""
    settings = np.column_stack([code[members] for code in codes.values()])
    others = np.delete(settings, list(codes).index(name), axis=1)
    n_values = len(np.unique(codes[name][members]))
    n_settings, n_others = (len(set(map(tuple, rows.tolist()))) for rows in (settings, others))
    return n_values > 1 and n_settings == n_values * n_others
