"""Kernel matrices for many settings, from one matrix of distances or inner products."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from cvkit.shortcuts.base import Respond, Step
from cvkit.utils.memory import blocks
from cvkit.utils.rows import take
from cvkit.utils.types import Array, Data, Estimator


def checked(X: Data, ridge: bool) -> Any:
    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32] if ridge else float)


def _cached_blocks(matrix: Array) -> Iterator[slice]:
    """Blocks of rows that fit in the processor's cache."""
    return blocks(len(matrix), 64 * matrix.shape[1])


@dataclass
class KernelSpace:
    """Kernels between some rows and the training rows, from products that are computed once."""

    train: Any
    kind: str
    ridge: bool
    _bases: dict[int, tuple[Any, Array]] = field(default_factory=dict)
    _kernels: dict[int, tuple[tuple[float, ...], Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._norms = row_norms(self.train, squared=True)
        self.rounding = float(self._norms.max()) * np.finfo(float).eps

    def by_shape(self, steps: Sequence[Step]) -> dict[tuple[float, ...], list[int]]:
        """The positions of the steps that share each kernel."""
        shapes: dict[tuple[float, ...], list[int]] = {}
        for index, step in enumerate(steps):
            shapes.setdefault(self._shape(step), []).append(index)
        return shapes

    @cached_property
    def _scale(self) -> float:
        X = self.train
        variance = X.multiply(X).mean() - X.mean() ** 2 if issparse(X) else X.var()
        return float(1 / (X.shape[1] * variance)) if variance else 1.0

    def _shape(self, step: Step) -> tuple[float, ...]:
        """The settings on which the kernel depends."""
        if self.kind == "linear":
            return ()
        gamma = step["gamma"]
        if gamma == "scale":
            gamma = self._scale
        elif gamma is None or gamma == "auto":
            gamma = 1 / self.train.shape[1]
        return (gamma,) if self.kind == "rbf" else (gamma, step["coef0"], step["degree"])

    def _base(self, rows: Any) -> Array:
        """Squared distances for the RBF kernel, else inner products."""
        if id(rows) not in self._bases:
            X = self.train if rows is None else checked(rows, self.ridge)
            # A scaled copy also keeps numpy from its symmetric product, which is slower here.
            left = X * (-2.0 if self.kind == "rbf" else 1.0)
            base = np.ascontiguousarray(safe_sparse_dot(left, self.train.T, dense_output=True))
            if self.kind == "rbf":
                norms = row_norms(X, squared=True)
                for block in _cached_blocks(base):
                    base[block] += norms[block, None] + self._norms
                if rows is None:
                    np.fill_diagonal(base, 0)
            self._bases[id(rows)] = rows, base
        return self._bases[id(rows)][1]

    def kernel(self, rows: Any, shape: tuple[float, ...]) -> Array:
        """The kernel of `rows`, or of the training rows. The next shape overwrites it."""
        base = self._base(rows)
        if self.kind == "linear":
            return base
        held, kernel = self._kernels.get(id(rows)) or (None, np.empty_like(base))
        if held != shape:
            for block in _cached_blocks(base):
                part = kernel[block]
                np.multiply(base[block], -shape[0] if self.kind == "rbf" else shape[0], out=part)
                if self.kind == "rbf":
                    np.exp(part, out=part)
                else:
                    part[:] = reduce(np.multiply, [part + shape[1]] * int(shape[2]))
            self._kernels[id(rows)] = shape, kernel
        return kernel

    def responder(
        self, model: Estimator, shape: tuple[float, ...], X: Data, rows: Array
    ) -> Respond:
        def respond(method: str, members: slice) -> list[Any]:
            with config_context(assume_finite=True):
                if len(rows) <= self.train.shape[0]:
                    return [getattr(model, method)(self.kernel(X, shape))]
                outputs = []
                for part in np.array_split(np.arange(len(rows)), len(rows) // len(self._norms) + 1):
                    apart = replace(self, _bases={}, _kernels={})
                    outputs.append(getattr(model, method)(apart.kernel(take(X, part), shape)))
                return [np.concatenate(outputs)]

        return respond
