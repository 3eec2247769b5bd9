"""The sums of squares and products from which linear models are solved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from cvkit.shortcuts.base import Declined, Sample, row_blocks
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Split, Splits

LEAST_SHARE = 1e-3
"""Subtraction loses digits if the training rows hold less of a column's squares than this."""


def dense(X: Any) -> Array:
    """X as the finite floats that a linear model would see."""
    if issparse(X):
        raise Declined("sparse input takes an iterative solver")
    if type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size:
        finite = np.isfinite(X @ np.ones(X.shape[1])).all()
        return X if finite else np.asarray(check_array(X))
    return np.asarray(check_array(X, dtype=[np.float64, np.float32]))


def numeric_targets(sample: Sample) -> Array:
    """y as (rows, outputs)."""
    if not sample.target.numeric or not np.isfinite(sample.target.values).all():
        raise Declined("y is not finite numbers")
    return sample.target.values.reshape(len(sample.target.values), -1)


@dataclass(frozen=True)
class Moments:
    """Weighted products about the means, or about zero for a model with no intercept."""

    xx: Array
    xy: Array
    yy: Array
    x_mean: Array
    y_mean: Array
    weight: float


@dataclass(frozen=True)
class Design:
    """Centred rows, scaled by the roots of their weights, in X's own precision."""

    X: Array
    Y: Array
    x_mean: Array
    y_mean: Array
    weight: float

    @classmethod
    def of(cls, X: Array, Y: Array, weight: Array | None, intercept: bool) -> "Design":
        Y, weight = Y.astype(X.dtype), None if weight is None else weight.astype(X.dtype)
        x_mean, y_mean = np.zeros(X.shape[1], X.dtype), np.zeros(Y.shape[1], X.dtype)
        if intercept:
            x_mean, y_mean = np.average(X, 0, weight), np.average(Y, 0, weight)
        X, Y = X - x_mean, Y - y_mean
        if weight is not None:
            X *= np.sqrt(weight)[:, None]
            Y *= np.sqrt(weight)[:, None]
        return cls(X, Y, x_mean, y_mean, len(X) if weight is None else float(weight.sum()))

    def moments(self) -> Moments:
        X, Y = self.X, self.Y
        return Moments(X.T @ X, X.T @ Y, (Y**2).sum(axis=0), self.x_mean, self.y_mean, self.weight)

    def dual_moments(self) -> Moments:
        """For wide data: the system whose solution weighs the rows, not the columns."""
        X, Y = self.X, self.Y
        return Moments(X @ X.T, Y, (Y**2).sum(axis=0), X @ self.x_mean, self.y_mean, self.weight)


@dataclass(frozen=True)
class Totals:
    """Products over all rows. A training set's are these minus its test rows' part."""

    X: Array
    Y: Array
    weight: Array | None
    intercept: bool
    centre: Array
    products: Array

    @classmethod
    def of(
        cls, X: Array, Y: Array, weight: Array | None, intercept: bool, splits: Splits
    ) -> "Totals | None":
        if X.dtype != float or X.shape[1] > len(X) // 2 or len(splits) < 3 or splits.forward:
            return None
        centre = np.concatenate([_mean(X, weight), _mean(Y, weight)]) * intercept
        return cls(X, Y, weight, intercept, centre, _products(X, Y, weight, centre, None))

    def without(self, split: Split) -> Moments | None:
        """The training rows' moments; None if they have to be summed directly."""
        test = split.omitted
        if test is None or 2 * len(test) > len(self.X) + 1:
            return None
        products = self.products - _products(self.X, self.Y, self.weight, self.centre, test)
        weight = products[-1, -1]
        if weight < LEAST_SHARE * self.products[-1, -1]:
            return None
        shift = products[-1, :-1] / weight * self.intercept
        products = products[:-1, :-1] - weight * np.outer(shift, shift)
        before = self.products.diagonal()[:-1]
        # A column that is the same in every row has nothing to lose.
        varies = before > (1e-13 * self.centre) ** 2 * self.products[-1, -1]
        if (varies & (products.diagonal() < LEAST_SHARE * before)).any():
            return None
        p, means = self.X.shape[1], self.centre + shift
        xx, xy = np.ascontiguousarray(products[:p, :p]), products[:p, p:]
        return Moments(xx, xy, products.diagonal()[p:], means[:p], means[p:], float(weight))


def _mean(values: Array, weight: Array | None) -> Array:
    """Unlike `np.average`, this makes no weighted copy of the values."""
    return np.asarray(values.mean(axis=0) if weight is None else weight @ values / weight.sum())


def _products(X: Array, Y: Array, weight: Array | None, centre: Array, rows: Array | None) -> Array:
    """Z'WZ, where Z is X and Y less `centre`, and a column of ones."""
    p, width = X.shape[1], len(centre) + 1
    total = np.zeros((width, width))
    for block in row_blocks(len(X) if rows is None else len(rows), min(16 * width, 2**11)):
        part = block if rows is None else rows[block]
        Z = np.empty((len(Y[part]), width))
        np.subtract(X[part], centre[:p], out=Z[:, :p])
        Z[:, p:-1], Z[:, -1] = Y[part] - centre[p:], 1
        if weight is not None:
            Z *= np.sqrt(weight[part])[:, None]
        total += Z.T @ Z
    return total


def shared_moments(sample: Sample) -> Moments | None:
    """The moments from the totals over all rows, if there are any and they serve this split."""
    if sample.prepared is None or sample.split is None:
        return None
    totals: Totals = sample.prepared
    return totals.without(sample.split)


def predict_block(X: Array, coefficients: Array, intercepts: Array) -> Array:
    """(rows, candidates, outputs), from (features, candidates, outputs) and their intercepts."""
    flat = X @ coefficients.reshape(len(coefficients), -1)
    flat += intercepts.ravel()
    return np.asarray(flat.reshape(len(X), *intercepts.shape))


def like_y(outputs: Array, sample: Sample) -> Array:
    """Outputs without their last axis, if y has one column."""
    return outputs[..., 0] if sample.target.values.ndim == 1 else outputs
