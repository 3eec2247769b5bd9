"""A picture of a splitter."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from cvkit.metrics.target import Target
from cvkit.report.axes import CHARACTER_POINTS, add_legend, get_axes, plain, points
from cvkit.splitters.splits import Split, Splits
from cvkit.splitters.times import Times
from cvkit.utils.types import Array, Axes

MOST_SPLITS = 30
MOST_COLUMNS = 500
MOST_NAMED_CLASSES = 6
ROLES = {
    "unused": "#80808040",
    "train": "#4c78a8",
    "train, repeated": "#27496d",
    "test": "#f58518",
}
CLASS_COLOURS = ("#54a24b", "#b279a2", "#eeca3b", "#72b7b2", "#e45756", "#9d755d")
GROUP_COLOURS = ("#666666", "#bbbbbb")
DATE_POINTS = 10 * CHARACTER_POINTS + 4
FEWEST_STEPS = 50
"""Dates are cut to a unit, such as days, if they span this many of it."""


def draw_splits(
    splits: Splits, target: Target | None, codes: Array | None, times: Times | None, ax: Axes
) -> Any:
    """`target` is given if it holds classes, and `codes` are the rows' groups."""
    n_rows = splits.n_rows
    key, meaning = (codes, "group") if times is None else (times.codes, "time")
    order = np.arange(n_rows) if key is None else np.argsort(key, kind="stable")
    drawn, which = _sample_splits(splits)
    rows = _sample_rows(order, list(drawn.values()))

    ax = get_axes(ax)
    ticks = _draw_roles(ax, drawn, rows, n_rows)
    height = max(0.4, len(drawn) / 16) if len(drawn) > 1 else 0.15
    if target is not None and target.classes is not None:
        colours = _name_classes(ax, target.classes)
        ticks[_draw_strip(ax, target.codes[rows], colours, height)] = "class"
    if codes is not None:
        stripes = np.unique(codes[rows], return_inverse=True)[1] % 2
        ticks[_draw_strip(ax, stripes, GROUP_COLOURS, height)] = "group"
    ax.set_yticks(list(ticks), list(ticks.values()))
    if (dates := _dates_of(times)) is not None:
        position = np.argsort(order)
        _label_dates(ax, dates[order], [position[split.test].min() for split in drawn.values()])
        across, unit = "date", " rows"
    else:
        ax.locator_params(axis="x", integer=True)
        across, unit = "row" + f", sorted by {meaning}" * bool((np.diff(order) < 0).any()), ""
    sample = f" ({len(rows)} of {n_rows:,}{unit} drawn)" * (len(rows) < n_rows)
    ax.set(xlabel=across + sample, ylabel=f"split{which}")
    add_legend(ax)
    return ax


def _sample_splits(splits: Splits) -> tuple[dict[int, Split], str]:
    """The first splits, or of one long round such as leave-one-out, some from end to end."""
    if len(splits) <= MOST_SPLITS:
        return dict(enumerate(splits)), ""
    count = f"{MOST_SPLITS} of {len(splits):,}"
    if len(splits.rounds) > 1:
        return dict(enumerate(islice(splits, MOST_SPLITS))), f" (first {count})"
    wanted = set(np.linspace(0, len(splits) - 1, MOST_SPLITS).round().astype(int).tolist())
    return {i: split for i, split in enumerate(splits) if i in wanted}, f" ({count} drawn)"


def _sample_rows(order: Array, splits: Sequence[Split]) -> Array:
    """One row from each stretch of `order`, such that even a tiny test set shows."""
    edges = np.linspace(0, len(order), min(len(order), MOST_COLUMNS) + 1).astype(int)
    # Evenly spaced rows could fall in step with a pattern, such as classes that alternate.
    rows = order[np.random.default_rng(0).integers(edges[:-1], edges[1:])]
    position = np.argsort(order)
    for split in splits:
        if not np.isin(rows, split.test).any():
            rows[np.searchsorted(edges, position[split.test[0]], "right") - 1] = split.test[0]
    return np.asarray(rows)


def _dates_of(times: Times | None) -> Array | None:
    """Each row's date on the local clock, if the times are dates."""
    if times is None or times.instants is None or times.instants.dtype.kind != "M":
        return None
    return np.asarray((times.instants if times.local is None else times.local)[times.codes])


def _label_dates(ax: Axes, dates: Array, starts: Sequence[int]) -> None:
    """Ticks where the test sets start, and wherever else there is room. `dates` are in order."""
    n_labels = max(1, points(ax, ax.bbox.width) // DATE_POINTS)
    room = len(dates) * DATE_POINTS / points(ax, ax.bbox.width)
    ticks: list[int] = []
    # A tick stands at the first row of its date, so that no date is named twice.
    wanted = [0, *starts, *np.linspace(len(dates) - 1, 0, int(n_labels) + 1).astype(int)]
    for row in (int(np.argmax(dates == dates[row])) for row in wanted):
        if all(abs(row - tick) >= room for tick in ticks):
            ticks.append(row)
    ticks.sort()
    for unit in ("D", "m", "s", "ms", "us", "ns"):
        cut = dates.astype(f"M8[{unit}]")
        if (cut == dates).all() or np.ptp(cut.astype(np.int64)) >= FEWEST_STEPS:
            break
    labels = [text.replace("T", "\n") for text in np.datetime_as_string(cut[ticks])]
    ax.set_xticks(np.array(ticks) - 0.5, labels)


def _draw_roles(ax: Axes, splits: dict[int, Split], rows: Array, n_rows: int) -> dict[float, str]:
    """One bar for each split. Returns the ticks."""
    roles = np.zeros((len(splits), len(rows)), dtype=int)
    for bar, split in zip(roles, splits.values(), strict=True):
        role = np.bincount(split.train, minlength=n_rows).clip(max=2)
        role[split.test] = 3
        bar[:] = role[rows]
    span = (-0.5, n_rows - 0.5)
    _draw_cells(ax, roles, list(ROLES.values()), (*span, len(roles) - 0.5, -0.5))
    gaps = np.arange(1, len(roles)) - 0.5
    ax.hlines(gaps, *span, color=ax.get_facecolor(), linewidth=min(3, 30 / len(roles)))
    for code, (name, colour) in enumerate(ROLES.items()):
        if (roles == code).any():
            ax.fill([], [], facecolor=colour, label=name)
    labels = list(enumerate(map(str, splits)))
    return dict(labels[:: -(-len(labels) // 12)])


def _name_classes(ax: Axes, classes: Array) -> Sequence[Any]:
    """A colour for each class, and its entry in the legend if they are few."""
    from matplotlib import colormaps

    if len(classes) > MOST_NAMED_CLASSES:
        return list(colormaps["viridis"](np.linspace(0, 1, len(classes))))
    for label, colour in zip(classes, CLASS_COLOURS, strict=False):
        ax.fill([], [], facecolor=colour, label=plain(f"class {label}", 30))
    return CLASS_COLOURS


def _draw_strip(ax: Axes, codes: Array, colours: Sequence[Any], height: float) -> float:
    """Add a strip under the last image. Returns the height of its middle."""
    left, right, above, _ = ax.images[-1].get_extent()
    top = float(above + 0.3 * height)
    _draw_cells(ax, codes[None], colours, (left, right, top + height, top))
    return top + height / 2


def _draw_cells(ax: Axes, codes: Array, colours: Sequence[Any], extent: tuple[float, ...]) -> None:
    from matplotlib.colors import ListedColormap

    scale = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
    ax.imshow(codes, extent=extent, origin="upper", aspect="auto", interpolation="nearest", **scale)
    ax.set(xlim=extent[:2], ylim=(extent[2], -0.5))
    ax.grid(False)
