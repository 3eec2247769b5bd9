"""Ridge solutions for many penalties, on arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from cvkit.shortcuts.linear.gram import Design
from cvkit.utils.memory import blocks
from cvkit.utils.private import LEAST_SQUARES_READS_TOL
from cvkit.utils.types import Array

# The worst condition numbers at which a method still agrees with a separate fit to rounding.
EIGEN_CONDITION = 1e7
CHOLESKY_CONDITION = {"float64": 1e9, "float32": 1e5}
CLOSED_FORM_CONDITION = {"float64": 1e12, "float32": 1e3}
NULL_EIGENVALUE = 5e-14
"""Relative to the largest: what rounding leaves of a zero."""
LEAST_FREEDOM = 1e-5
"""A row's 1 - leverage, below which its leave-one-out residual is lost to rounding."""


def solve(A: Array, B: Array, alphas: Array, cutoff: float = 0.0) -> tuple[Array, Array]:
    """Solve (A + alpha·I) x = B: a mask of the alphas solved, and (features, alphas, outputs).

    `cutoff` is the relative singular value below which least squares would cut the rank.
    """
    solutions = np.zeros((len(A), len(alphas), B.shape[1]), dtype=A.dtype)
    solved = np.zeros(len(alphas), dtype=bool)
    potrf, potrs, pocon = linalg.get_lapack_funcs(("potrf", "potrs", "pocon"), (A,))
    if cutoff and not LEAST_SQUARES_READS_TOL and potrf(A)[1]:  # singular, and quickly seen to be
        return solved, solutions[:, solved]
    if A.dtype == float and (len(alphas) >= 12 or not alphas.all()):
        values, vectors = linalg.eigh(A, driver="evd", check_finite=False)
        limit = min(EIGEN_CONDITION, 0.25 / max(cutoff**2, 1e-300))
        if cutoff and LEAST_SQUARES_READS_TOL and cutoff**2 > 10 * NULL_EIGENVALUE:
            # Least squares ignores columns that are exactly dependent, such as full one-hot sets.
            null = np.count_nonzero(values[:-1] < NULL_EIGENVALUE * values[-1])
            values, vectors = values[null:], vectors[:, null:]
        solved = (values[0] + alphas) * limit > values[-1] + alphas
        scaled = (vectors.T @ B)[:, None] / (values[:, None] + alphas[solved])[..., None]
        solutions[:, solved] = np.tensordot(vectors, scaled, 1)
    for index in np.flatnonzero(~solved & (alphas > 0)):
        shifted = A.copy(order="F")
        shifted.flat[:: len(A) + 1] += A.dtype.type(alphas[index])
        # Cholesky's accuracy depends on the condition number with the diagonal scaled to one.
        scale = 1 / np.sqrt(shifted.diagonal())
        norm = (np.abs(shifted) @ scale * scale).max()
        factor, failed = potrf(shifted, overwrite_a=True)
        if not failed and pocon(factor * scale, norm)[0] * CHOLESKY_CONDITION[A.dtype.name] > 1:
            solutions[:, index], solved[index] = potrs(factor, B)[0], True
    return solved, solutions[:, solved]


@dataclass(frozen=True)
class LeaveOneOut:
    """Leave-one-out predictions from leverages: a row's residual grows by 1 / (1 - leverage)."""

    design: Design
    axes: Array
    inverse: Array
    """(axes, alphas): 1 / (singular value² + alpha)."""
    solved: Array
    least_freedom: float

    @classmethod
    def of(
        cls, design: Design, alphas: Array, precision: str, cutoff: float | None
    ) -> "LeaveOneOut":
        """`cutoff` is given for least squares, which ignores exactly dependent columns."""
        X = design.X
        square = linalg.qr(X, mode="raw", check_finite=False)[1] if len(X) > X.shape[1] else X
        _, singular, axes = linalg.svd(square, full_matrices=False, check_finite=False)
        kept = singular > 0.1 * max(X.shape) * np.finfo(float).eps * singular[0]
        kept |= singular > 1e-13 * singular[0]
        deficient = cutoff is None and kept.sum() < X.shape[1]
        squares, axes = singular[kept] ** 2, axes[kept].T
        smallest = alphas + (0 if deficient else squares[-1])
        solved = smallest * CLOSED_FORM_CONDITION[precision] > squares[0] + alphas
        inverse = 1 / (squares[:, None] + alphas)
        solved &= len(X) - 1 - squares @ inverse > 100 * LEAST_FREEDOM * len(X)
        # Without a row, and rescaled, the smallest singular value shrinks by at most its freedom.
        floor = 2 * (cutoff or 0) * (squares[0] / squares[-1]) ** 0.5
        return cls(design, axes, inverse[:, solved], solved, max(LEAST_FREEDOM, floor))

    def predict(
        self, X: Array, Y: Array, weight: Array | None, intercept: bool
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Blocks of rows, a mask of the accurate ones, and (rows, alphas, outputs)."""
        design = self.design
        slopes = self.inverse[..., None] * (self.axes.T @ (design.X.T @ design.Y))[:, None]
        for block in blocks(len(X), max(slopes[0].size, X.shape[1])):
            rows = np.arange(*block.indices(len(X)))
            scores = (X[block] - design.x_mean) @ self.axes
            leverage = scores**2 @ self.inverse + intercept / design.weight
            freedom = 1 - (leverage if weight is None else leverage * weight[block, None])
            residuals = (Y[block] - design.y_mean)[:, None] - np.tensordot(scores, slopes, 1)
            residuals /= freedom.clip(min=LEAST_FREEDOM)[..., None]
            yield rows, freedom.min(axis=1) > self.least_freedom, Y[block, None] - residuals
