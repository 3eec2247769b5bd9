"""What all plots share: getting Axes, plain labels, and placing a parameter's values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvkit.engine.candidates import is_number, value_key
from cvkit.engine.failures import shorten, show_value
from cvkit.splitters.rows import Array

MOST_TICKS = 30


def get_axes(ax: Any) -> Any:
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


def plain(text: str, length: int = 60) -> str:
    """Text that matplotlib shows as it is: on one line, and not as mathematics."""
    line = shorten(" ".join(text.split()), length).replace("$", r"\$")
    # A legend skips labels that begin with an underscore.
    return f" {line}" if line.startswith("_") else line


def show_tick(value: Any) -> str:
    return plain(value if isinstance(value, str) else show_value(value), 28)


def legend_below(ax: Any, columns: int = 3) -> None:
    """A legend under the Axes, where it covers no data."""
    from matplotlib.transforms import offset_copy

    rotated = any(label.get_rotation() for label in ax.get_xticklabels())
    longest = max((len(label.get_text()) for label in ax.get_xticklabels()), default=0)
    drop = 34 + (2.8 * longest if rotated else 0)
    below = offset_copy(ax.transAxes, ax.figure, y=-drop, units="points")
    anchor = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    ax.legend(ncols=columns, frameon=False, fontsize="small", **anchor)


def place(ax: Any, name: str, values: Sequence[Any]) -> tuple[Array, bool]:
    """Set up the x axis for these values. Returns their positions, and whether they are ordered."""
    from matplotlib.ticker import MaxNLocator

    ax.set_xlabel(plain(name))
    if all(is_number(value) and np.isfinite(value) for value in values):
        x = np.array(values, dtype=float)
        if _is_geometric(distinct := np.unique(x)):
            if distinct[0] > 0:
                ax.set_xscale("log")
            else:
                ax.set_xscale("symlog", linthresh=distinct[1])
        elif (x == np.round(x)).all():
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        return x, True
    distinct_values = list({value_key(value): value for value in values}.values())
    ordered = all(value is None or is_number(value) for value in distinct_values)
    if ordered:
        distinct_values.sort(key=lambda value: np.inf if value is None else value)
    position = {value_key(value): index for index, value in enumerate(distinct_values)}
    step = -(-len(position) // MOST_TICKS)
    labels = [show_tick(value) for value in distinct_values[::step]]
    crowded = len(labels) * max(map(len, labels)) > 70
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(0, len(position), step), labels, **slant)
    ax.set_xlim(-0.5, len(position) - 0.5)
    return np.array([position[value_key(value)] for value in values], dtype=float), ordered


def _is_geometric(distinct: Array) -> bool:
    """Whether the values span over a decade, and are spaced more evenly on a log scale."""
    positive = distinct[distinct > 0]
    if distinct[0] < 0 or len(positive) < 3 or positive[-1] < 15 * positive[0]:
        return False

    def unevenness(points: Array) -> float:
        scaled = (points - points[0]) / (points[-1] - points[0])
        return float(np.abs(scaled - np.linspace(0, 1, len(points))).max())

    return unevenness(np.log(positive)) < unevenness(positive)
