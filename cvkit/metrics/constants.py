"""What the training rows' y alone would predict: class shares, a mean or a quantile."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.types import Array


class Quantiles:
    """Weighted quantiles of each column. Between two equally good values it takes the middle."""

    def __init__(self, y: Array) -> None:
        self._order = np.argsort(y.T, axis=1)
        self._sorted = np.take_along_axis(y.T, self._order, axis=1).ravel()

    def of(self, weight: Array, level: float | Array, *, each_left_out: bool = False) -> Array:
        """(levels, columns), or (rows, columns) with each row left out in turn."""
        running = np.cumsum(weight[self._order])  # one run through all columns, for one search
        ends = running.reshape(self._order.shape)[:, -1]
        starts, omitted, own = np.append(0, ends[:-1]), np.zeros((1, 1)), np.array(len(running))
        if each_left_out:
            omitted = weight[:, None]
            own = np.argsort(self._order, axis=1).T + len(weight) * np.arange(len(ends))
        wanted = starts + np.reshape(level, (-1, 1)) * (ends - starts - omitted)

        def value(side: Literal["left", "right"]) -> Array:
            place, later = (running.searchsorted(at, side) for at in (wanted, wanted + omitted))
            place = np.where(place < own, place, later).clip(max=len(running) - 1)
            return np.asarray(self._sorted[place])

        return np.asarray((value("left") + value("right")) / 2)


def _training_weights(splits: Splits, weight: Array) -> Iterator[tuple[Folds, Array]]:
    """Each test set with its training rows' weights; under leave-one-out, once with all rows'."""
    if splits.leave_one_out:
        yield next(splits.folds()), weight
        return
    for index, split in enumerate(splits):
        if split.listed_train is None:
            own = weight.copy()
            own[split.test] = 0
        else:
            own = weight * np.bincount(split.listed_train, minlength=len(weight))
        yield Folds.of(index, split.test), own


def class_shares(
    codes: Array, n_classes: int, weight: Array, splits: Splits
) -> Iterator[tuple[Folds, Array]]:
    """For each test set, (1, classes), or (rows, classes) under leave-one-out."""
    for folds, own in _training_weights(splits, weight):
        sizes = np.bincount(codes, own, n_classes)[None, :n_classes]
        if splits.leave_one_out:
            sizes = sizes - own[:, None] * (codes[:, None] == np.arange(n_classes))
        yield folds, sizes / sizes.sum(axis=1, keepdims=True)


def constants(
    y: Array, level: float | None, weight: Array, splits: Splits
) -> Iterator[tuple[Folds, Array]]:
    """As `class_shares`, for a quantile of each column of y, or without a level its mean."""
    quantiles = None if level is None else Quantiles(y)
    for folds, own in _training_weights(splits, weight):
        if quantiles is not None and level is not None:
            yield folds, quantiles.of(own, level, each_left_out=splits.leave_one_out)
        elif splits.leave_one_out:
            yield folds, (own @ y - own[:, None] * y) / (own.sum() - own[:, None])
        else:
            yield folds, (own @ y / own.sum())[None]
