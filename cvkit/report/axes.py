"""What all plots share: their Axes, plain labels and the legend."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cvkit.metrics.scorers import LossScale
from cvkit.report.direction import direction
from cvkit.report.display import printable
from cvkit.utils.text import shorten
from cvkit.utils.types import Array, Axes

ACCENT = "crimson"
"""The colour of the one estimate that a plot is about. It shows on white and on black."""
MOST_LEGEND_COLUMNS = 4
MOST_PANEL_COLUMNS = 4
CHARACTER_POINTS = 6.5


def get_axes(ax: Axes) -> Any:
    """The given Axes, or those of a new figure."""
    return new_figure(8, 4.8).subplots() if ax is None else ax


def get_panels(n_panels: int) -> Array:
    """A flat array of Axes that fill the rows of a new figure and share their vertical axis."""
    n_rows = math.ceil(n_panels / MOST_PANEL_COLUMNS)
    n_columns = math.ceil(n_panels / n_rows)
    figure = new_figure(max(7, 0.8 + 3.2 * n_columns), 1 + 2.8 * n_rows)
    # Close to where the layout will put them, since their width decides how ticks are labelled.
    spacing = {"left": 0.08, "right": 0.99, "wspace": 0.06}
    panels = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False, gridspec_kw=spacing)
    for spare in panels.flat[n_panels:]:
        spare.remove()
    return np.asarray(panels.flat[:n_panels])


def new_figure(width: float, height: float) -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which is optional. Install it with: pip install matplotlib"
        ) from error
    return pyplot.figure(figsize=(width, height), layout="constrained")


def ink(ax: Axes) -> Any:
    """The colour of text, which stands out from the background in any style."""
    return ax.xaxis.label.get_color()


def plain(text: str, length: int = 60) -> str:
    """Text that matplotlib shows as it is: on one line, and not as mathematics."""
    from matplotlib import rcParams

    line = shorten(printable(text), length)
    line = line.replace("$", r"\$") if rcParams["text.parse_math"] else line
    # A legend skips labels that begin with an underscore.
    return f" {line}" if line.startswith("_") else line


def metric_label(scale: LossScale) -> str:
    """For an axis that shows the metric in its own units."""
    return direction(scale).axis_label.format(plain(scale.name, 36).lstrip())


def in_view(ax: Axes, values: Any) -> Any:
    """Which values the vertical axis reaches. Unless its limits were set, it reaches all."""
    low, high = (-math.inf, math.inf) if ax.get_autoscaley_on() else sorted(ax.get_ylim())
    return (low <= values) & (values <= high)


def points(ax: Axes, pixels: float) -> float:
    return float(pixels * 72 / ax.figure.dpi)


def add_legend(ax: Axes) -> None:
    """A legend under the Axes and about as wide, or inside if the figure makes no room."""
    from matplotlib.transforms import offset_copy

    if ax.figure.figure.get_layout_engine() is None:
        ax.legend(loc="best", fontsize="small")
        return
    drop = points(ax, ax.bbox.y0 - ax.xaxis.get_tightbbox().y0)
    below = offset_copy(ax.transAxes, ax.figure, y=-drop, units="points")
    anchor = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    _fit_legend(partial(ax.legend, **anchor), MOST_LEGEND_COLUMNS, 1.2 * ax.bbox.width)


def add_shared_legend(panels: Array) -> None:
    """One legend under all the panels, with each label once."""
    figure, entries = panels[0].figure, dict[str, Any]()
    for ax in panels:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    draw = partial(figure.legend, entries.values(), entries.keys(), loc="outside lower center")
    _fit_legend(draw, len(entries), figure.bbox.width)


def _fit_legend(draw: Callable[..., Any], most_columns: int, width: float) -> None:
    look = {"frameon": False, "fontsize": "small", "columnspacing": 1, "handletextpad": 0.5}
    for columns in range(most_columns, 0, -1):
        legend = draw(ncols=columns, **look)
        if columns == 1 or legend.get_window_extent().width <= width:
            return
        legend.remove()
