"""What all plots share: their Axes, plain labels and the legend."""

from typing import Any

from cvkit.report.display import printable
from cvkit.utils.text import shorten
from cvkit.utils.types import Axes

ACCENT = "crimson"
"""The colour of the one estimate that a plot is about. It shows on white and on black."""
MOST_LEGEND_COLUMNS = 4


def get_axes(ax: Axes) -> Any:
    """The given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which is optional. Install it with: pip install matplotlib"
        ) from error
    return pyplot.subplots(figsize=(8, 4.8), layout="constrained")[1]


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
    look = {"frameon": False, "fontsize": "small", "columnspacing": 1, "handletextpad": 0.5}
    for columns in range(MOST_LEGEND_COLUMNS, 0, -1):
        legend = ax.legend(ncols=columns, **look, **anchor)
        if legend.get_window_extent().width <= 1.2 * ax.bbox.width:
            return
