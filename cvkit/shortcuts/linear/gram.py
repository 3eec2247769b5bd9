"""The sums of squares and products from which linear models are solved."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from cvkit.shortcuts.base import Declined, TrainingData
from cvkit.splitters.splits import Split, Splits
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array, Data

LEAST_SHARE = 1e-3
"""Subtraction loses digits if the training rows hold less of a column's squares than this."""


def dense(X: Data) -> Array:
    """X as the finite floats that a linear model would see."""
    if issparse(X):
        raise Declined("sparse input takes an iterative solver")
    if type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and X.size:
        finite = np.isfinite(X @ np.ones(X.shape[1])).all()
        return X if finite else np.asarray(check_array(X))
    return np.asarray(check_array(X, dtype=[np.float64, np.float32]))


def numeric_targets(data: TrainingData) -> Array:
    """y as (rows, outputs)."""
    if not data.target.numeric or not np.isfinite(data.target.values).all():
        raise Declined("y is not finite numbers")
    return data.target.values.reshape(len(data.target.values), -1)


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
    """(features + 1, features + 1 + outputs), with a column of ones after the features."""
    squares: Array
    """Of each output."""

    @classmethod
    def of(
        cls, X: Array, Y: Array, weight: Array | None, intercept: bool, splits: Splits
    ) -> "Totals | None":
        if X.dtype != float or X.shape[1] > len(X) // 2 or len(splits) < 3 or splits.forward:
            return None
        centre = np.concatenate([_mean(X, weight), _mean(Y, weight)]) * intercept
        return cls(X, Y, weight, intercept, centre, *_products(X, Y, weight, centre, None))

    def without(self, split: Split) -> Moments | None:
        """The training rows' moments; None if they have to be summed directly."""
        test = split.omitted
        if test is None or 2 * len(test) > len(self.X) + 1:
            return None
        part, part_squares = _products(self.X, self.Y, self.weight, self.centre, test)
        p, products = self.X.shape[1], self.products - part
        weight, all_weight = products[p, p], self.products[p, p]
        if weight < LEAST_SHARE * all_weight:
            return None
        shift = np.delete(products[p], p) / weight * self.intercept
        products = np.delete(products[:p], p, axis=1) - weight * np.outer(shift[:p], shift)
        yy = self.squares - part_squares - weight * shift[p:] ** 2
        before = np.concatenate([self.products.diagonal()[:p], self.squares])
        # A column that is the same in every row has nothing to lose.
        varies = before > (1e-13 * self.centre) ** 2 * all_weight
        if (varies & (np.concatenate([products.diagonal(), yy]) < LEAST_SHARE * before)).any():
            return None
        means, xx = self.centre + shift, np.ascontiguousarray(products[:, :p])
        return Moments(xx, products[:, p:], yy, means[:p], means[p:], float(weight))


def _mean(values: Array, weight: Array | None) -> Array:
    """Unlike `np.average`, this makes no weighted copy of the values."""
    return np.asarray(values.mean(axis=0) if weight is None else weight @ values / weight.sum())


def _products(
    X: Array, Y: Array, weight: Array | None, centre: Array, rows: Array | None
) -> tuple[Array, Array]:
    """Z'W[Z Y] and the diagonal of Y'WY, about `centre`, where Z is X and a column of ones."""
    p = X.shape[1]
    total, squares = np.zeros((p + 1, len(centre) + 1)), np.zeros(Y.shape[1])
    for block in blocks(
        len(X) if rows is None else len(rows), min(16 * (p + 2), 2**11) + Y.shape[1]
    ):
        part = block if rows is None else rows[block]
        targets = Y[part] - centre[p:]
        Z = np.empty((len(targets), p + 1))
        np.subtract(X[part], centre[:p], out=Z[:, :p])
        Z[:, p] = 1
        if weight is not None:
            Z *= np.sqrt(weight[part])[:, None]
            targets *= np.sqrt(weight[part])[:, None]
        total[:, : p + 1] += Z.T @ Z
        total[:, p + 1 :] += Z.T @ targets
        squares += np.einsum("ij,ij->j", targets, targets)
    return total, squares


def shared_moments(data: TrainingData) -> Moments | None:
    """The moments from the totals over all rows, if there are any and they serve this split."""
    if data.prepared is None or data.split is None:
        return None
    totals: Totals = data.prepared
    return totals.without(data.split)


def predict_block(X: Array, coefficients: Array, intercepts: Array) -> Array:
    """(rows, candidates, outputs), from (features, candidates, outputs) and their intercepts."""
    flat = X @ coefficients.reshape(len(coefficients), -1)
    flat += intercepts.ravel()
    return np.asarray(flat.reshape(len(X), *intercepts.shape))


def like_y(outputs: Array, data: TrainingData) -> Array:
    """Outputs without their last axis, if y has one column."""
    return outputs[..., 0] if data.target.values.ndim == 1 else outputs
