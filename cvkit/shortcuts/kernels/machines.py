"""Kernel machines: inner products shared across kernels, and a kernel across the penalties."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn import config_context
from sklearn.svm import SVR

from cvkit.shortcuts.base import (
    Declined,
    Shared,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_amount,
    is_count,
    methods_of,
    weights_of,
)
from cvkit.shortcuts.kernels.arithmetic import Shape
from cvkit.shortcuts.kernels.space import KernelSpace, checked
from cvkit.shortcuts.parameters import Parameters
from cvkit.shortcuts.self_check import N_ROWS, Example, agrees
from cvkit.utils.identity import class_of
from cvkit.utils.memory import cells
from cvkit.utils.types import Data, Estimator

RIDGE_KERNELS = ("rbf", "linear", "poly", "polynomial")
LIBSVM_KERNELS = ("rbf", "linear", "poly", "sigmoid")
LIBSVM = "cache_size kernel max_iter shrinking tol verbose"
FEW_ROWS = 500
CURVE_COST = {"rbf": 10, "sigmoid": 27}
"""Nanoseconds for libsvm's exp or tanh."""
NO_PROBABILITIES = (None, False, "deprecated")
DISTINCT = 1.01
"""Bounds that are closer than this ratio might round to the same."""
MOST_CONDITION = 1e9
MOST_ROUNDING = 1e-12
"""In the RBF kernel's exponent. Beyond it the result depends on the order of the arithmetic."""


class Kernels(Shortcut):
    types: ClassVar = {
        "sklearn.SVC": Parameters(
            varies="C gamma degree coef0 class_weight",
            fixed=f"{LIBSVM} break_ties decision_function_shape probability random_state",
        ),
        "sklearn.SVR": Parameters(varies="C gamma degree coef0 epsilon", fixed=LIBSVM),
        "sklearn.KernelRidge": Parameters(
            varies="alpha gamma degree coef0", fixed="kernel", declined="kernel_params"
        ),
    }
    shares = "one matrix of products for every gamma, and one kernel for every C or alpha"

    def part(self, step: Step) -> Hashable:
        return id(step)

    def refusal(self, step: Step) -> str | None:
        kernel, gamma, ridge = step["kernel"], step["gamma"], _is_ridge(step)
        if kernel not in (RIDGE_KERNELS if ridge else LIBSVM_KERNELS):
            return "this kernel is not one that it can share"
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
        if not ridge and issparse(X) and _repeats_entries(X):
            raise Declined("the sparse matrix holds some of its entries in several parts")
        # Two matrices for the training rows, and as many for test rows, which are rarely more.
        if 4 * X.shape[0] ** 2 > cells(1):
            raise Declined("its matrices would exceed scikit-learn's working_memory")
        space = KernelSpace(X, ridge)
        shapes, peers = space.by_shape(steps), space.by_shape(data.peers)
        reason, width = "", None if issparse(X) else X.shape[1]
        for shape, members in shapes.items():
            if shape.kind == "rbf" and shape.gamma * space.rounding > MOST_ROUNDING:
                reason = "the rows lie too far from the origin for that gamma"
                continue
            group = [data.peers[index] for index in peers[shape]]
            if not ridge and not _pays(group, len(peers), X, data):
                reason = "with few support vectors, libsvm needs only a small part of the kernel"
                continue
            if not ridge and not agrees(_fit_example, _example, width, shape.coef0 != 0):
                reason = "this build of libsvm rounds its kernel in another way"
                continue
            try:
                yield from _fit_kernel({i: steps[i] for i in members}, space, shape, data)
            except Declined as declined:
                reason = str(declined)
        raise Declined(reason)


def _fit_kernel(
    steps: Mapping[int, Step], space: KernelSpace, shape: Shape, data: TrainingData
) -> Iterator[Submodels]:
    kernel, weight = space.kernel(shape), weights_of(data)
    size = np.abs(kernel.diagonal()) @ (np.ones(len(kernel)) if weight is None else weight)
    singular = {
        member
        for member, step in steps.items()
        if space.ridge and np.min(step["alpha"]) * MOST_CONDITION < size
    }

    def fit(member: int) -> Estimator:
        model = steps[member].build(kernel="precomputed")
        with config_context(assume_finite=True), steps[member].checked_once():
            model.fit(kernel, data.target.original, **data.params)
        return model

    for run in _rising_in_c({i: step for i, step in steps.items() if i not in singular}):
        model: Estimator | None = None
        while run:
            earlier, model = model, fit(run[0])
            count = len(run) if earlier is not None and _same_path(earlier, model) else 1
            on, classes = partial(space.responder, model, shape), getattr(model, "classes_", None)
            facts = [(Shared.NOT_REACHED, "C")] * (count > 1)
            models = Submodels(run[:1], methods_of(model), on, classes, facts=facts)
            yield replace(models.repeated(np.array([count])), members=run[:count])
            run = run[count:]
    if singular:
        raise Declined("the kernel is too nearly singular at that alpha")


def _rising_in_c(steps: Mapping[int, Step]) -> list[list[int]]:
    """Runs of the members that differ only in C. Probabilities come from further, hidden fits."""

    def key(member: int, step: Step) -> Hashable:
        plain = step.valid and not _is_ridge(step) and step["probability"] in NO_PROBABILITIES
        return (repr(step["class_weight"]), step["epsilon"]) if plain else member

    runs: dict[Hashable, list[int]] = {}
    for member, step in steps.items():
        runs.setdefault(key(member, step), []).append(member)
    return [
        sorted(run, key=lambda member: float(steps[member]["C"])) if len(run) > 1 else run
        for run in runs.values()
    ]


def _same_path(smaller: Estimator, larger: Estimator) -> bool:
    """Whether neither fit was ever held back by its C, so that any larger C gives the same.

    One fit cannot tell: a coefficient may touch its bound on the way and leave it again, after
    which libsvm stops at another point.
    """
    names = "n_iter_", "support_", "dual_coef_", "intercept_"
    same = (np.array_equal(getattr(smaller, name), getattr(larger, name)) for name in names)
    return float(smaller.C) * DISTINCT <= float(larger.C) and all(same)


def _pays(group: Sequence[Step], n_shapes: int, X: Data, data: TrainingData) -> bool:
    """Whether the whole kernel is cheaper than the columns that libsvm would compute for a group.

    A trial fit on a tenth of the rows gives the share of support vectors. That share falls as rows
    are added, fastest under a linear kernel, so it is raised to a power. The constants are
    nanoseconds for one entry of the kernel.
    """
    n_rows, kind = X.shape[0], group[0]["kernel"]
    width = X.nnz / n_rows * 16 if issparse(X) else X.shape[1]
    product = 9 + width / 9
    # Sharing still pays libsvm's price for the products of the test rows, but only once.
    saved = len(group) * (product + CURVE_COST.get(kind, 0)) - product / 4 / n_shapes
    spent = 6 + (6 + width / 25) / n_shapes
    if n_rows <= FEW_ROWS or saved <= spent:
        return bool(n_rows <= FEW_ROWS)
    rows = np.random.default_rng(0).permutation(n_rows)[: n_rows // 10]
    y = data.target.values[rows]
    if len(np.unique(y)) < 2:
        return False
    trial = group[len(group) // 2].build().fit(X[rows], y)
    share = (len(trial.support_) / len(rows)) ** (2 if kind == "linear" else 1.5)
    # In fitting, though not in predicting, a row meets only two classes at a time.
    met = 0.2 + 0.8 * 2 / len(trial.classes_) if hasattr(trial, "classes_") else 1
    return bool(saved * share * met > spent)


def _example(width: int | None, offset: bool) -> Example:
    """A fit that has to be the same to the last bit, on dense rows of that width or sparse ones.

    numpy and libsvm may call different BLAS libraries, and a compiler may fuse a product with a
    sum. A polynomial kernel would show either.
    """
    rows = np.random.default_rng(0).normal(size=(N_ROWS, width or 40))
    model = SVR(kernel="poly", gamma=1.1 / rows.shape[1], coef0=0.3 * offset, C=10)
    return Example(model, [{}], rows if width else csr_array(rows), tolerance=0)


def _fit_example(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    space = KernelSpace(data.X, ridge=False)
    (shape,) = space.by_shape(steps)
    return _fit_kernel(dict(enumerate(steps)), space, shape, data)


def _repeats_entries(X: Data) -> bool:
    return not (X.has_canonical_format or X.sorted_indices().has_canonical_format)


def _is_ridge(step: Step) -> bool:
    return class_of(step.template) == "sklearn.KernelRidge"
