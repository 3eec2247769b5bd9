"""Kernel machines: distances shared across gamma, and the kernel across the penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from cvkit.shortcuts.base import (
    Declined,
    Models,
    Respond,
    Sample,
    Shortcut,
    Step,
    is_amount,
    is_count,
    methods_of,
    qualified,
    weights_of,
)
from cvkit.splitters.rows import Array, take

KERNELS = ("rbf", "linear", "poly", "polynomial", "sigmoid")
SHAPE = ("gamma", "degree", "coef0")
MOST_ROUNDING = 1e-10
"""In the RBF kernel's exponent. Beyond it the result depends on the order of the arithmetic."""


class Kernels(Shortcut):
    types: ClassVar = {
        "sklearn.SVC": ("C", "class_weight", *SHAPE),
        "sklearn.SVR": ("C", "epsilon", *SHAPE),
        "sklearn.KernelRidge": ("alpha", *SHAPE),
    }
    shares = "one distance matrix for every gamma, and one kernel for every C or alpha"
    divisible = True

    def refusal(self, step: Step) -> str:
        kernel, gamma, ridge = step["kernel"], step["gamma"], _is_ridge(step)
        if kernel not in KERNELS or (kernel == "polynomial" and not ridge):
            return "its kernel is not rbf, linear, polynomial or sigmoid"
        named = gamma is None if ridge else isinstance(gamma, str) and gamma in ("scale", "auto")
        plain = (named or is_amount(gamma)) and is_count(step["degree"])
        return "" if plain and np.isfinite(step["coef0"]) else "its kernel's settings are unusual"

    def fit(self, steps: Sequence[Step], sample: Sample) -> Iterator[Models]:
        weight, ridge = weights_of(sample), _is_ridge(steps[0])
        if weight is not None and not weight.all() and not ridge:
            raise Declined("libsvm misreads a precomputed kernel when some weights are zero")
        X = _checked(sample.X, ridge)
        if ridge and X.dtype != float:
            raise Declined("in float32 its result depends on the order of the arithmetic")
        # Two matrices for the training rows, and as many for test rows, which are rarely more.
        if 32 * X.shape[0] ** 2 > get_config()["working_memory"] * 2**20:
            raise Declined("its matrices would exceed scikit-learn's working_memory")
        space = _Space(X, steps[0]["kernel"], ridge)
        shapes: dict[tuple[float, ...], list[int]] = {}
        for index, step in enumerate(steps):
            shapes.setdefault(space.shape(step), []).append(index)
        for shape, members in shapes.items():
            if space.kind == "rbf" and shape[0] * space.rounding > MOST_ROUNDING:
                continue
            kernel = space.kernel(None, shape)
            for member in members:
                model = steps[member].build(kernel="precomputed")
                with config_context(assume_finite=True):
                    model.fit(kernel, sample.target.original, **sample.params)
                on = partial(space.responder, model, shape)
                yield Models([member], methods_of(model), on, getattr(model, "classes_", None))
        raise Declined("the rows lie too far from the origin for that gamma")


def _is_ridge(step: Step) -> bool:
    return qualified(step.template) == "sklearn.KernelRidge"


def _checked(X: Any, ridge: bool) -> Any:
    return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32] if ridge else float)


@dataclass
class _Space:
    """Kernels between some rows and the training rows, from products that are computed once."""

    train: Any
    kind: str
    ridge: bool
    _bases: dict[int, tuple[Any, Array]] = field(default_factory=dict)
    _kernels: dict[int, tuple[tuple[float, ...], Array]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._norms = row_norms(self.train, squared=True)
        self.rounding = float(self._norms.max()) * np.finfo(float).eps

    def shape(self, step: Step) -> tuple[float, ...]:
        """The settings on which the kernel depends."""
        if self.kind == "linear":
            return ()
        gamma, X = step["gamma"], self.train
        if gamma == "scale":
            variance = X.multiply(X).mean() - X.mean() ** 2 if issparse(X) else X.var()
            gamma = 1 / (X.shape[1] * variance) if variance else 1.0
        elif gamma is None or gamma == "auto":
            gamma = 1 / X.shape[1]
        return (gamma,) if self.kind == "rbf" else (gamma, step["coef0"], step["degree"])

    def _base(self, rows: Any) -> Array:
        """Squared distances for the RBF kernel, else inner products."""
        if id(rows) not in self._bases:
            X = self.train if rows is None else _checked(rows, self.ridge)
            base = np.ascontiguousarray(safe_sparse_dot(X, self.train.T, dense_output=True))
            if self.kind == "rbf":
                base *= -2
                base += row_norms(X, squared=True)[:, None]
                base += self._norms
                np.maximum(base, 0, out=base)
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
            np.multiply(base, -shape[0] if self.kind == "rbf" else shape[0], out=kernel)
            if self.kind == "rbf":
                np.exp(kernel, out=kernel)
            elif self.kind == "sigmoid":
                np.tanh(np.add(kernel, shape[1], out=kernel), out=kernel)
            else:
                kernel += shape[1]
                kernel **= shape[2]
            self._kernels[id(rows)] = shape, kernel
        return kernel

    def responder(self, model: Any, shape: tuple[float, ...], X: Any, rows: Array) -> Respond:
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
