"""Candidates that have no place on the vertical axis, marked along the edge of its worst end."""

import math
from collections.abc import Sequence

import numpy as np

from cvkit.metrics.scorers import LossScale
from cvkit.report.axes import ink
from cvkit.report.direction import direction
from cvkit.results.records import SearchResult
from cvkit.utils.types import Array, Axes

FLATTENING = 30
"""A loss this many typical sizes above the lowest makes the rest of the curve look flat."""
KEPT_IN_VIEW = 4


def mark_edge(ax: Axes, scale: LossScale, x: Array, marker: str, label: str) -> None:
    if len(x := np.unique(x)):
        look = {"linestyle": "none", "color": ink(ax), "alpha": 0.7}
        y, edge = np.full(len(x), direction(scale).worst_edge), ax.get_xaxis_transform()
        ax.plot(x, y, marker=marker, label=label, transform=edge, **look)


def mark_absent(
    ax: Axes,
    scale: LossScale,
    result: SearchResult,
    x: Array,
    drawn: Array,
    others: Sequence[Array] = (),
    keep: Sequence[float] = (),
) -> None:
    """Say why a `drawn` candidate has no point. The last two arguments are for `cut_outliers`."""
    x, losses = x[drawn], result.losses[drawn]
    failed, dropped, finite = result.failed[drawn], result.dropped[drawn], np.isfinite(losses)
    mark_edge(ax, scale, x[failed], "x", "failed")
    unfinished = "dropped or not run" if result.work.n_unstarted else "dropped"
    mark_edge(ax, scale, x[dropped & ~failed], "|", unfinished)
    mark_edge(
        ax, scale, x[~(finite | failed | dropped)], "d", f"{direction(scale).noun} not finite"
    )
    if math.isinf(scale.bounds[1]):
        others = [values[drawn] for values in others]
        keep = result.best_loss, *keep
        cut_outliers(ax, scale, x, np.where(finite, losses, np.nan), others, keep)


def cut_outliers(
    ax: Axes,
    scale: LossScale,
    x: Array,
    losses: Array,
    others: Sequence[Array],
    keep: Sequence[float] = (),
) -> None:
    """If some losses dwarf the rest, limit the view to the rest and say so.

    The view also holds `others`, which have one value for each loss, and those values in `keep`
    that are not outliers themselves. All are given as losses, whatever the axis shows.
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
    view = np.array([shown.min() - margin, shown.max() + margin])
    ax.set_ylim(np.sort(scale.own_units(view)))
    way = direction(scale)
    label = f"off the scale, {way.as_far_as} {scale.own_units(finite.max()):.4g}"
    mark_edge(ax, scale, x[losses > view[1]], way.arrow, label)
