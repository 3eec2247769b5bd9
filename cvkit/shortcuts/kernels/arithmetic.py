"""Kernels as libsvm computes them: the same operations, in the same order."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.sparse import csr_array, issparse

from cvkit.utils.memory import blocks
from cvkit.utils.types import Array, Data

EPS = float(np.finfo(float).eps)
CURVES = {"rbf": (np.exp, math.exp), "sigmoid": (np.tanh, math.tanh)}
"""numpy's function, and the C library's, which libsvm calls."""
CURVE_ERROR = 256 * EPS
"""Relative. It covers the difference between the two, and the rounding of their argument."""
STRIP = 32
"""So many rows stay in the processor's cache while the others pass by."""


@dataclass(frozen=True)
class Shape:
    """The settings on which a kernel depends. Those that it ignores keep their defaults."""

    kind: str
    gamma: float = 1
    coef0: float = 0
    degree: int = 1

    def argument(self, products: Array, left: Array, right: Array) -> Array:
        """What the power, exp or tanh is applied to, given the squared norms on either side."""
        argument: Array
        if self.kind == "rbf":
            argument = left + right
            argument -= 2 * products
            argument *= -self.gamma
        else:
            argument = self.gamma * products
            argument += self.coef0
        return argument

    def values(self, argument: Array) -> Array:
        curve = CURVES.get(self.kind)
        return np.asarray(curve[0](argument)) if curve else _power(argument, self.degree)

    def exact_values(self, argument: Array, in_double: Array) -> Array:
        """libsvm's values: in double precision where the mask says so, and elsewhere in single."""
        values = self.values(argument)
        if self.kind in CURVES:
            where = in_double | in_doubt(values, CURVE_ERROR * np.abs(values))
            values[where] = list(map(CURVES[self.kind][1], argument[where].tolist()))
        return values

    def error(self, argument: Array, values: Array, product_error: float) -> Array | float:
        """A bound on the distance from libsvm's values, given one for the inner products."""
        error = self.gamma * product_error
        if self.kind == "rbf":
            return np.asarray(values * (2 * error + CURVE_ERROR))
        error += CURVE_ERROR * abs(self.coef0)
        if self.kind == "sigmoid":
            return np.asarray(error + CURVE_ERROR * np.abs(values))
        if self.degree == 1:
            return error
        return np.asarray(self.degree * error * _power(np.abs(argument) + error, self.degree - 1))


def in_doubt(values: Array, error: Array | float) -> Array:
    """Whether so large an error could change each value in single precision."""
    return np.asarray((values - error).astype(np.float32) != (values + error).astype(np.float32))


def paired_products(left: Array, right: Array) -> Array:
    """Inner products along the last axis. numpy gives each to BLAS's `ddot`, as libsvm does."""
    return np.asarray(left[..., None, :] @ right[..., None])[..., 0, 0]


def all_products(left: Data, right: Data) -> Array:
    """Each row's inner product with each. Those of sparse rows are summed from left to right."""
    products = np.empty((left.shape[0], right.shape[0]))
    if issparse(right):
        rows, columns = csr_array(left).sorted_indices(), right.T.tocsr()
        for block in blocks(*products.shape):
            (rows[block] @ columns).toarray(out=products[block])
    else:
        for start in range(0, len(left), STRIP):
            strip = slice(start, start + STRIP)
            products[strip] = paired_products(right[:, None], left[strip]).T
    return products


def _power(base: Array, degree: int) -> Array:
    """By repeated squaring, from the lowest bit of the degree to the highest."""
    factors = [base] * (degree % 2)
    while degree := degree // 2:
        base = base * base
        factors += [base] * (degree % 2)
    return reduce(np.multiply, factors)
