"""A picture of a splitter."""

from itertools import islice
from typing import Any

import numpy as np

from cvkit.engine.inputs import check_data
from cvkit.metrics.target import Target
from cvkit.report.axes import get_axes, legend_below
from cvkit.splitters.choice import choose_splitter
from cvkit.splitters.rows import count_rows, encode
from cvkit.splitters.splits import make_splits

MOST_SPLITS = 50
MOST_COLUMNS = 2000
ROLES = {"unused": "#dddddd", "train": "#4c78a8", "train, repeated": "#1f3b5c", "test": "#f58518"}


def plot_splits(cv: Any, X: Any, y: Any = None, *, groups: Any = None, ax: Any = None) -> Any:
    """Draw which rows each split trains and tests on, and return the matplotlib Axes.

    The first 50 splits are drawn, and beyond 2,000 rows an evenly spaced sample of the rows.

    Parameters
    ----------
    cv : splitter, iterable of splits, int or None
        As for `CVTuner`. An integer or None stratifies if y holds class labels.
    X : array-like of n_rows rows
    y, groups : array-like of shape (n_rows,), optional
        Classes and groups get a strip of their own.
    ax : Axes, optional
    """
    X, y, params = check_data(X, y, {"groups": groups})
    n_rows, target = count_rows(X), Target.of(y, classifier=True)
    codes = None if groups is None else encode(groups, "groups")[1]
    classes = target.classes is not None and len(target.classes) <= max(2, n_rows // 3)
    response = target.values if target.numeric and not classes else None
    choice = choose_splitter(cv, X, y, codes, stratify=classes, response=response, seed=0)
    # Groups are not checked here: seeing a leak is one reason to draw the splits.
    splits = make_splits(choice.splitter, X, y, params, None)
    ax = get_axes(ax)
    from matplotlib.colors import ListedColormap

    shown = np.linspace(0, n_rows - 1, min(n_rows, MOST_COLUMNS)).round().astype(int)
    roles = np.zeros((min(len(splits), MOST_SPLITS), len(shown)), dtype=int)
    for index, split in enumerate(islice(splits, MOST_SPLITS)):
        role = np.bincount(split.train, minlength=n_rows).clip(max=2)
        role[split.test] = 3
        roles[index] = role[shown]
    look = {"aspect": "auto", "interpolation": "nearest", "vmin": 0}
    span, bottom = (-0.5, n_rows - 0.5), len(roles) - 0.5
    colours = ListedColormap(list(ROLES.values()))
    ax.imshow(roles, cmap=colours, vmax=3, extent=(*span, bottom, -0.5), **look)
    ax.hlines(
        np.arange(1, len(roles)) - 0.5,
        *span,
        color=ax.get_facecolor(),
        linewidth=min(3, 30 / len(roles)),
    )
    ticks = {index: str(index) for index in range(0, len(roles), -(-len(roles) // 12))}
    height: Any = max(0.5, len(roles) / 16)
    for name, labels in (("class", target.codes if classes else None), ("group", codes)):
        if labels is not None:
            top, bottom = bottom + 0.3 * height, bottom + 1.3 * height
            ax.imshow([labels[shown] % 8], cmap="Set2", vmax=7, extent=(*span, bottom, top), **look)
            ticks[bottom - height / 2] = name
    ax.set_yticks(list(ticks), list(ticks.values()))
    cut = f" (first {len(roles)} of {len(splits):,})" * (len(splits) > len(roles))
    ax.set(xlim=span, ylim=(bottom, -0.5), xlabel="row", ylabel=f"split{cut}")
    for code, (name, colour) in enumerate(ROLES.items()):
        if (roles == code).any():
            ax.fill([], [], color=colour, label=name)
    legend_below(ax, 4)
    return ax
