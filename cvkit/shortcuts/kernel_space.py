"""Kernel matrices for many settings, from one matrix of inner products."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from cvkit.shortcuts.base import Respond, Step
from cvkit.shortcuts.kernel_arithmetic import (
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
        if issparse(self.train) or self.ridge:
            return self._products.diagonal().copy()
        return paired_products(self.train, self.train)

    @cached_property
    def _product_error(self) -> Array:
        """For each row, a bound on how far its products in either triangle are from libsvm's."""
        terms = 0 if issparse(self.train) else self.train.shape[1] + 8
        return np.asarray(2 * terms * EPS * np.sqrt(self.norms * self.norms.max()))

    @cached_property
    def _buffer(self) -> Array:
        return np.empty_like(self._products)

    def kernel(self, shape: Shape) -> Array:
        """The kernel of the training rows. The next shape overwrites it."""
        kernel = self._products if shape.kind == "linear" else self._buffer
        for block in _cached_blocks(kernel):
            argument = shape.argument(self._products[block], self.norms[block, None], self.norms)
            kernel[block] = values = shape.values(argument)
            if not self.ridge:
                lower = np.s_[:, : block.stop]
                error = shape.error(
                    argument[lower], values[lower], self._product_error[block, None]
                )
                self._settle(kernel, block, in_doubt(values[lower], error), shape)
        return kernel

    def _settle(self, kernel: Array, block: slice, doubtful: Array, shape: Shape) -> None:
        """Compute the diagonal, the doubtful entries and their mirror images as libsvm would.

        libsvm stops at a tolerance, so one bit can change its solution. It reads the diagonal in
        double precision and the rest in single, which hides the rounding of nearly every entry.
        """
        X, width = self.train, doubtful.shape[1]
        np.fill_diagonal(doubtful[:, block], True)
        within, j = np.divmod(np.flatnonzero(doubtful), width)
        i = within + block.start
        if issparse(X):
            products = self._products[i, j]
        elif len(i) * GATHER_COST > doubtful.size:
            products = all_products(X[block], X[:width])[within, j]
        else:
            parts = blocks(len(i), X.shape[1])
            products = np.concatenate([paired_products(X[i[p]], X[j[p]]) for p in parts])
        argument = shape.argument(products, self.norms[i], self.norms[j])
        kernel[i, j] = kernel[j, i] = shape.exact_values(argument, in_double=i == j)

    def responder(self, model: Estimator, shape: Shape, X: Data, rows: Array) -> Respond:
        def answer(method: str, test: _TestKernel) -> Any:
            with config_context(assume_finite=True):
                return getattr(model, method)(test.kernel(shape, model))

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
    """The kernel between rows to be predicted and the training rows."""

    def __init__(self, space: KernelSpace, X: Data) -> None:
        self._X, self._train = checked(X, space.ridge), space.train
        self._norms = row_norms(self._X, squared=True)[:, None], space.norms
        size = self._X.shape[0], self._train.shape[0]
        self._products = _matrix_product(self._X, self._train) if space.ridge else np.zeros(size)
        self._known = np.full(size[1], space.ridge)
        self._kernel = np.empty(size)
        self._held: Shape | None = None

    def kernel(self, shape: Shape, model: Estimator) -> Array:
        """Right in the columns that the model reads, which for libsvm are its support vectors.

        A matrix product is faster, but it can round equal rows differently, and so break ties.
        """
        if not self._known.all() and len(new := model.support_[~self._known[model.support_]]):
            self._products[:, new] = all_products(self._X, self._train[new])
            self._known[new], self._held = True, None
        if shape.kind == "linear":
            return self._products
        if self._held != shape:
            left, right = self._norms
            for block in _cached_blocks(self._kernel):
                argument = shape.argument(self._products[block], left[block], right)
                self._kernel[block] = shape.values(argument)
            self._held = shape
        return self._kernel
