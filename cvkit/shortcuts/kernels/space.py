"""Kernel matrices for many settings, from one matrix of inner products."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from cvkit.shortcuts.base import Respond, Step
from cvkit.shortcuts.kernels.arithmetic import (
    CURVES,
    EPS,
    Shape,
    all_products,
    in_doubt,
    paired_products,
)
from cvkit.utils.memory import blocks
from cvkit.utils.rows import take
from cvkit.utils.types import Array, Data, Estimator

GATHER_COST = 8
"""An inner product of two rows that must first be copied, over that of two rows in place."""
TILE = 160
"""A square of this side stays in the processor's cache, with the few arrays made from it."""
NARROW = 100
"""With so few features, an inner product costs less to compute again than to store."""


def checked(X: Data, ridge: bool) -> Any:
    dtype = [np.float64, np.float32] if ridge else float
    return check_array(X, accept_sparse="csr", dtype=dtype, order="C")


def _cached_blocks(matrix: Array) -> Iterator[slice]:
    """Blocks of rows that fit in the processor's cache."""
    return blocks(len(matrix), 64 * matrix.shape[1])


def _matrix_product(X: Data, train: Data) -> Array:
    # A copy keeps numpy from its symmetric product, which is slower here.
    return np.ascontiguousarray(safe_sparse_dot(X.copy(), train.T, dense_output=True))


class KernelSpace:
    """Kernels between some rows and the training rows, from products that are computed once."""

    def __init__(self, train: Data, ridge: bool) -> None:
        self.train, self.ridge = train, ridge
        self.rounding = float(row_norms(train, squared=True).max()) * EPS
        self._tests: dict[int, tuple[Data, _TestKernel]] = {}

    def by_shape(self, steps: Sequence[Step]) -> dict[Shape, list[int]]:
        """The positions of the steps that share each kernel."""
        shapes: dict[Shape, list[int]] = {}
        for index, step in enumerate(steps):
            shapes.setdefault(self._shape(step), []).append(index)
        return shapes

    @cached_property
    def _scale(self) -> float:
        X = self.train
        variance = X.multiply(X).mean() - X.mean() ** 2 if issparse(X) else X.var()
        return float(1 / (X.shape[1] * variance)) if variance else 1.0

    def _shape(self, step: Step) -> Shape:
        kind, gamma = step["kernel"], step["gamma"]
        if kind == "linear":
            return Shape(kind)
        if gamma == "scale":
            gamma = self._scale
        elif gamma is None or gamma == "auto":
            gamma = 1 / self.train.shape[1]
        coef0 = 0 if kind == "rbf" else float(step["coef0"])
        return Shape(kind, float(gamma), coef0, 1 if kind in CURVES else int(step["degree"]))

    @cached_property
    def _products(self) -> Array:
        multiply = all_products if issparse(self.train) else _matrix_product
        return multiply(self.train, self.train)

    @cached_property
    def norms(self) -> Array:
        """The training rows' inner products with themselves."""
        if issparse(self.train):
            return self._products.diagonal().copy()
        return paired_products(self.train, self.train)

    @cached_property
    def _product_error(self) -> Array:
        """For each row, a bound on how far its products in either triangle are from libsvm's."""
        terms = 0 if issparse(self.train) else self.train.shape[1] + 8
        return np.asarray(2 * terms * EPS * np.sqrt(self.norms * self.norms.max()))

    @cached_property
    def _buffer(self) -> Array:
        return np.empty((self.train.shape[0],) * 2)

    def kernel(self, shape: Shape) -> Array:
        """The training rows' kernel, from one triangle. The next shape overwrites it."""
        X, norms = self.train, self.norms
        stored = issparse(X) or X.shape[1] > NARROW
        kernel = self._products if stored and shape.kind == "linear" else self._buffer
        strips = [slice(start, start + TILE) for start in range(0, len(norms), TILE)]
        for right, left in combinations_with_replacement(strips, 2):
            products = self._products[left, right] if stored else X[left] @ X[right].T
            argument = shape.argument(products, norms[left, None], norms[right])
            values = shape.values(argument)
            if not self.ridge:
                error = shape.error(argument, values, float(self._product_error[left].max()))
                self._settle(values, left, right, in_doubt(values, error), shape)
            kernel[right, left] = values.T
            kernel[left, right] = values
        return kernel

    def _settle(self, tile: Array, left: slice, right: slice, doubt: Array, shape: Shape) -> None:
        """Compute the diagonal and the doubtful entries as libsvm would.

        libsvm stops at a tolerance, so one bit can change its solution. It reads the diagonal in
        double precision and the rest in single, which hides the rounding of nearly every entry.
        """
        if left == right:
            np.fill_diagonal(doubt, True)
        if not doubt.any():
            return
        X, within = self.train, np.divmod(np.flatnonzero(doubt), doubt.shape[1])
        i, j = within[0] + left.start, within[1] + right.start
        if issparse(X):
            products = self._products[i, j]
        elif len(i) * GATHER_COST > doubt.size:
            products = all_products(X[left], X[right])[within]
        else:
            parts = blocks(len(i), X.shape[1])
            products = np.concatenate([paired_products(X[i[p]], X[j[p]]) for p in parts])
        argument = shape.argument(products, self.norms[i], self.norms[j])
        tile[within] = shape.exact_values(argument, in_double=i == j)

    def responder(self, model: Estimator, shape: Shape, X: Data, rows: Array) -> Respond:
        def answer(method: str, test: _TestKernel) -> Any:
            with config_context(assume_finite=True):
                return test.answer(model, shape, method)

        def respond(method: str, members: slice) -> list[Any]:
            n_train = self.train.shape[0]
            if len(rows) > n_train:
                parts = np.array_split(np.arange(len(rows)), len(rows) // n_train + 1)
                outputs = [answer(method, _TestKernel(self, take(X, part))) for part in parts]
                return [np.concatenate(outputs)]
            if id(X) not in self._tests:
                self._tests[id(X)] = X, _TestKernel(self, X)
            return [answer(method, self._tests[id(X)][1])]

        return respond


class _TestKernel:
    """The kernel between rows to be predicted and those training rows that some model has read."""

    def __init__(self, space: KernelSpace, X: Data) -> None:
        # Holding the space itself would keep its matrices until the next garbage collection.
        self._train, self._train_norms, self._ridge = space.train, space.norms, space.ridge
        self._X = checked(X, space.ridge)
        self._norms = row_norms(self._X, squared=True)[:, None]
        self._columns = np.arange(space.train.shape[0] if space.ridge else 0)
        self._products = _matrix_product(self._X, space.train[self._columns])
        self._held: tuple[Shape, Array] | None = None

    def answer(self, model: Estimator, shape: Shape, method: str) -> Any:
        if not self._ridge:
            model = self._reading_columns(model)
        return getattr(model, method)(self._kernel(shape))

    def _reading_columns(self, model: Estimator) -> Estimator:
        """Add the model's support vectors to the columns, and make a copy that finds them there.

        A matrix product is faster, but it can round equal rows differently, and so break ties.
        """
        wanted = model.support_ if len(model.support_) else [0]
        if len(new := np.setdiff1d(wanted, self._columns, assume_unique=True)):
            self._held, products = None, all_products(self._X, self._train[new])
            self._products = np.hstack([self._products, products])
            self._columns = np.concatenate([self._columns, new])
        places, model = np.empty(len(self._train_norms), np.int32), copy(model)
        places[self._columns] = np.arange(width := len(self._columns))
        model.support_, model.shape_fit_ = places[model.support_], (width, width)
        model.n_features_in_ = width
        return model

    def _kernel(self, shape: Shape) -> Array:
        if shape.kind == "linear":
            return self._products
        if self._held is None or self._held[0] != shape:
            kernel = self._held[1] if self._held else np.empty_like(self._products)
            right = self._train_norms[self._columns]
            for block in _cached_blocks(kernel):
                argument = shape.argument(self._products[block], self._norms[block], right)
                kernel[block] = shape.values(argument)
            self._held = shape, kernel
        return self._held[1]
