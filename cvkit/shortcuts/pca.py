"""PCA: under an exact solver, fewer components are the first columns of one decomposition."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse

from cvkit.shortcuts.base import Declined, Shortcut, Step, TrainingData, is_amount, is_count
from cvkit.shortcuts.parameters import Parameters
from cvkit.utils.private import select

EXACT = ("full", "covariance_eigh")
PER_COMPONENT = ("explained_variance_", "explained_variance_ratio_", "singular_values_")


class Components(Shortcut):
    types: ClassVar = {
        "sklearn.PCA": Parameters(
            varies="n_components",
            fixed="iterated_power n_oversamples power_iteration_normalizer random_state svd_solver "
            "tol whiten",
            declined="copy",
        )
    }
    shares = "one decomposition for every n_components"

    def refusal(self, step: Step) -> str | None:
        if step["svd_solver"] not in ("auto", *EXACT):
            return "its solver is approximate"
        size = step["n_components"]
        usable = size is None or is_count(size) or (is_amount(size) and 0 < size < 1)
        return None if usable else "n_components is neither a count nor a share"

    def fit_transform(
        self, steps: Sequence[Step], data: TrainingData
    ) -> Iterator[tuple[int, Any, Any]]:
        if issparse(data.X):
            raise Declined("the input is sparse")
        shape = np.shape(data.X)
        solvers = [_solver(step, shape) for step in steps]
        for solver in EXACT:
            members = [index for index, own in enumerate(solvers) if own == solver]
            if len(members) < 2:
                continue
            whole = steps[0].build(n_components=None, svd_solver=solver)
            scores = data.call(steps[0], whole.fit_transform if solver == "full" else whole.fit)
            for index in members:
                part = _first(whole, steps[index]["n_components"])
                if solver == "full":
                    yield index, part, select(scores, slice(part.n_components_), axis=1)
                else:
                    yield index, part, part.transform(data.X)
        raise Declined("at that n_components its solver is approximate, or another one")


def _solver(step: Step, shape: tuple[int, ...]) -> str:
    """The solver that PCA's documented policy picks."""
    size = min(shape) if step["n_components"] is None else step["n_components"]
    if size > min(shape):
        return "none"
    if step["svd_solver"] != "auto":
        return str(step["svd_solver"])
    if shape[1] <= 1000 and shape[0] >= 10 * shape[1]:
        return "covariance_eigh"
    return "randomized" if max(shape) > 500 and 1 <= size < 0.8 * min(shape) else "full"


def _first(whole: Any, size: float | None) -> Any:
    """A PCA that transforms as one fitted with this `n_components` would."""
    part, count = copy(whole), whole.n_components_ if size is None else size
    if count < 1:
        count = np.searchsorted(np.cumsum(whole.explained_variance_ratio_), count, "right") + 1
    part.n_components, part.n_components_ = size, min(count, whole.n_components_)
    for name in ("components_", *PER_COMPONENT):
        setattr(part, name, np.array(getattr(whole, name)[:count]))
    return part
