"""Kernel machines: distances shared across gamma, and the kernel across the penalties."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context

from cvkit.shortcuts.base import (
    Declined,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_amount,
    is_count,
    methods_of,
    weights_of,
)
from cvkit.shortcuts.kernel_space import KernelSpace, checked
from cvkit.shortcuts.parameters import Parameters
from cvkit.utils.identity import class_of
from cvkit.utils.memory import cells
from cvkit.utils.types import Data

KERNELS = ("rbf", "linear", "poly", "polynomial")
"""For KernelRidge. Under all but the first, a last bit often moves where libsvm stops."""
LIBSVM = "cache_size coef0 degree kernel max_iter shrinking tol verbose"
FEW_ROWS = 500
MOST_CONDITION = 1e9
MOST_ROUNDING = 1e-12
"""In the RBF kernel's exponent. Beyond it the result depends on the order of the arithmetic."""


class Kernels(Shortcut):
    types: ClassVar = {
        "sklearn.SVC": Parameters(
            varies="C gamma class_weight",
            fixed=f"{LIBSVM} break_ties decision_function_shape probability random_state",
        ),
        "sklearn.SVR": Parameters(varies="C gamma epsilon", fixed=LIBSVM),
        "sklearn.KernelRidge": Parameters(
            varies="alpha gamma degree coef0", fixed="kernel", declined="kernel_params"
        ),
    }
    shares = "one distance matrix for every gamma, and one kernel for every C or alpha"

    def part(self, step: Step) -> Hashable:
        return id(step)

    def refusal(self, step: Step) -> str | None:
        kernel, gamma, ridge = step["kernel"], step["gamma"], _is_ridge(step)
        if kernel not in (KERNELS if ridge else ["rbf"]):
            return "with this kernel, rounding could change the solution"
        named = gamma is None if ridge else isinstance(gamma, str) and gamma in ("scale", "auto")
        plain = (named or is_amount(gamma)) and is_count(step["degree"])
        finite = isinstance(step["coef0"], Real) and is_amount(abs(step["coef0"]))
        return None if plain and finite else "its kernel's settings are unusual"

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        weight, ridge = weights_of(data), _is_ridge(steps[0])
        if weight is not None and not weight.all() and not ridge:
            raise Declined("libsvm misreads a precomputed kernel when some weights are zero")
        X = checked(data.X, ridge)
        if ridge and X.dtype != float:
            raise Declined("in float32 its result depends on the order of the arithmetic")
        # Two matrices for the training rows, and as many for test rows, which are rarely more.
        if 4 * X.shape[0] ** 2 > cells(1):
            raise Declined("its matrices would exceed scikit-learn's working_memory")
        space = KernelSpace(X, steps[0]["kernel"], ridge)
        shapes, peers = space.by_shape(steps), space.by_shape(data.peers)
        reason = ""
        for shape, members in shapes.items():
            if space.kind == "rbf" and shape[0] * space.rounding > MOST_ROUNDING:
                reason = "the rows lie too far from the origin for that gamma"
                continue
            group = [data.peers[index] for index in peers[shape]]
            if not ridge and not _pays(group, len(peers), X, data):
                reason = "with few support vectors, libsvm needs only a small part of the kernel"
                continue
            kernel = space.kernel(None, shape)
            size = np.abs(kernel.diagonal()) @ (np.ones(len(kernel)) if weight is None else weight)
            for member in members:
                if ridge and np.min(steps[member]["alpha"]) * MOST_CONDITION < size:
                    reason = "the kernel is too nearly singular at that alpha"
                    continue
                model = steps[member].build(kernel="precomputed")
                with config_context(assume_finite=True):
                    model.fit(kernel, data.target.original, **data.params)
                on = partial(space.responder, model, shape)
                yield Submodels([member], methods_of(model), on, getattr(model, "classes_", None))
        raise Declined(reason)


def _pays(group: Sequence[Step], n_shapes: int, X: Data, data: TrainingData) -> bool:
    """Whether the whole kernel is cheaper than the columns that libsvm would compute for a group.

    A trial fit on a tenth of the rows gives the share of support vectors. That share falls as rows
    are added, so it is squared. The constants are nanoseconds for one entry of the kernel.
    """
    n_rows = X.shape[0]
    width = X.nnz / n_rows * 8 if issparse(X) else X.shape[1]
    saved, spent = len(group) * (12 + width / 4), 4 + (4 + width / 25) / n_shapes
    if n_rows <= FEW_ROWS or saved <= spent:
        return bool(n_rows <= FEW_ROWS)
    rows = np.random.default_rng(0).permutation(n_rows)[: n_rows // 10]
    y = data.target.values[rows]
    if len(np.unique(y)) < 2:
        return False
    trial = group[len(group) // 2].build().fit(X[rows], y)
    return bool(saved * (len(trial.support_) / len(rows)) ** 2 > spent)


def _is_ridge(step: Step) -> bool:
    return class_of(step.template) == "sklearn.KernelRidge"
