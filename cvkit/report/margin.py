"""Candidates whose loss has no place on the vertical axis, marked along the top edge."""

from collections.abc import Sequence

import numpy as np

from cvkit.report.axes import ink
from cvkit.utils.types import Array, Axes

FLATTENING = 30
"""A loss this many typical sizes above the lowest makes the rest of the curve look flat."""
KEPT_IN_VIEW = 4


def mark_top(ax: Axes, x: Array, marker: str, label: str) -> None:
    if len(x := np.unique(x)):
        look = {"linestyle": "none", "color": ink(ax), "alpha": 0.7, "clip_on": False}
        edge = ax.get_xaxis_transform()
        ax.plot(x, np.ones(len(x)), marker=marker, label=label, transform=edge, **look)


def cut_outliers(
    ax: Axes, x: Array, losses: Array, others: Sequence[Array], keep: Sequence[float] = ()
) -> None:
    """If some losses dwarf the rest, limit the view to the rest and say so.

    The view also holds `others`, which have one value for each loss, and those values in `keep`
    that are not outliers themselves.
    """
    finite = losses[np.isfinite(losses)]
    if not len(finite):
        return
    lowest = finite.min()
    size = max(abs(lowest), np.quantile(finite, 0.25, method="lower") - lowest)
    if not size or finite.max() - lowest <= FLATTENING * size:
        return
    near = losses <= lowest + KEPT_IN_VIEW * size
    shown = np.concatenate([losses[near], *(values[near] for values in others), keep])
    shown = shown[np.abs(shown - lowest) <= FLATTENING * size]
    margin = 0.08 * (np.ptp(shown) or size)
    ax.set_ylim(shown.min() - margin, shown.max() + margin)
    beyond = losses > shown.max() + margin
    mark_top(ax, x[beyond], "^", f"off the scale, up to {finite.max():.2g}")
