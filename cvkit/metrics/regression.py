"""Metrics of numeric predictions. With several outputs each is the mean over outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvkit.metrics.base import Cells, SumMetric, add_cells, as_terms, ratio
from cvkit.metrics.responses import Responses
from cvkit.metrics.target import Target
from cvkit.utils.types import Array

EPS = np.finfo(float).eps
CACHED_VALUES, FEWEST_OUTPUTS = 2**15, 32
"""Outputs are centred in blocks that stay in the processor's cache, unless the rows are many."""


def _columns(truth: Target, responses: Responses) -> tuple[Array, Array]:
    """y as (rows, 1, outputs) and predictions as (rows, candidates, outputs)."""
    y = truth.values.astype(float, copy=False).reshape(len(truth.values), 1, -1)
    predicted = responses.block("predict").astype(float, copy=False)
    predicted = predicted.reshape(*predicted.shape[:2], -1)
    if predicted.shape[::2] != y.shape[::2]:
        raise ValueError(f"The predictions have shape {predicted.shape[::2]}, y {y.shape[::2]}.")
    return y, predicted


def squared(y: Array, predicted: Array) -> Array:
    residual = predicted - y
    return np.asarray(np.square(residual, out=residual))


def absolute(y: Array, predicted: Array) -> Array:
    return np.asarray(np.abs(predicted - y))


def squared_log(y: Array, predicted: Array) -> Array:
    return squared(np.log1p(y), np.log1p(predicted))


def relative(y: Array, predicted: Array) -> Array:
    return np.asarray(absolute(y, predicted) / np.maximum(np.abs(y), EPS))


@dataclass
class MeanError(SumMetric):
    """The mean of a per-row error, or the root of that mean."""

    error: Callable[[Array, Array], Array]
    root: bool = False

    def __post_init__(self) -> None:
        self.row_mean, self.has_terms = not self.root, self.root
        self.least_at_mean = self.error is squared

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        errors = self.error(*_columns(truth, responses))
        several = errors.shape[-1] > 1 and not self.root
        return cells.sum(errors.mean(axis=-1, keepdims=True) if several else errors)

    def width(self, target: Target) -> int:
        return target.n_outputs if self.root else 1

    def finish(self, sums: Array, totals: Array) -> Array:
        means = sums / totals
        return np.asarray((np.sqrt(means) if self.root else means).mean(axis=-1))

    def terms(self, truth: Target, responses: Responses, cells: Cells) -> tuple[Array, Array]:
        sums, shares = self.sums(truth, responses, cells), self.totals(truth, cells)
        total = shares.sum()
        roots, shares = np.sqrt(add_cells(sums) / total), shares / total
        above = (ratio(sums, total * roots) + shares * roots).mean(axis=-1) / 2
        return sums, as_terms(above, shares[..., 0])


def _centred(y: Array, weight: Array) -> Array:
    """Each column less its value nearest the weighted mean.

    About that value the squares cannot cancel, and those of a constant column are exactly zero.
    """
    y = y.astype(float, order="C")
    distance = y - ratio(weight @ y, weight.sum())
    np.abs(distance, out=distance)
    distance[weight == 0] = np.inf
    y -= y[distance.argmin(axis=0), np.arange(y.shape[1])]
    return y


class RSquared(SumMetric):
    """The coefficient of determination, with scikit-learn's values for a constant y."""

    relative = least_at_mean = has_terms = True

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        return cells.sum(squared(*_columns(truth, responses)))

    def width(self, target: Target) -> int:
        return target.n_outputs

    def totals(self, truth: Target, cells: Cells) -> Array:
        """The weight, each output's sum, each output's sum of squares, and the number of rows."""
        y = truth.values.reshape(len(truth.values), -1)
        totals = np.empty((cells.count, 2 * y.shape[1] + 2))
        totals[:, 0] = cells.weights
        totals[:, -1] = np.bincount(cells.of_row, minlength=cells.count)
        first, second = np.split(totals[:, 1:-1], 2, axis=1)
        width = max(FEWEST_OUTPUTS, CACHED_VALUES // max(1, len(y)))
        for start in range(0, y.shape[1], width):
            block = np.s_[:, start : start + width]
            centred = _centred(y[block], cells.weight)
            first[block] = cells.sum(centred)
            second[block] = cells.sum(np.square(centred, out=centred))
        return totals[:, None]

    def finish(self, sums: Array, totals: Array) -> Array:
        first, second = np.split(totals[..., 1:-1], 2, axis=-1)
        spread = second - first**2 / totals[..., :1]
        constant = spread <= 64 * EPS * second
        values = np.where(constant, sums == 0, 1 - ratio(sums, spread))
        return np.asarray(np.where(totals[..., -1] < 2, np.nan, values.mean(axis=-1)))

    def terms(self, truth: Target, responses: Responses, cells: Cells) -> tuple[Array, Array]:
        y = _centred(truth.values.reshape(len(truth.values), -1), cells.weight)
        y -= cells.weight @ y / cells.weight.sum()
        sums, spread = self.sums(truth, responses, cells), cells.sum(np.square(y, out=y))
        scale = ratio(np.ones(y.shape[1]), y.shape[1] * spread.sum(axis=0))
        below = (spread @ scale)[:, None]
        # For n rows of normal y, dividing by their own spread inflates the error by n / (n - 3).
        errors, n_rows = sums @ scale, cells.weight.sum() ** 2 / (cells.weight @ cells.weight)
        return sums, as_terms(below - errors, below, below - errors * max(0, 1 - 3 / n_rows))
