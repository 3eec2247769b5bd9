"""A shortcut that rests on a library's internals is compared with real fits, once a process."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeAlias

import numpy as np
from sklearn.base import is_classifier

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Declined, Step, Submodels, TrainingData
from cvkit.utils.notices import catch_notices
from cvkit.utils.types import Array, Data, Estimator, Params

Fit: TypeAlias = Callable[[Sequence[Step], TrainingData], Iterator[Submodels]]
N_ROWS = 30


def _uneven_rows() -> Array:
    """Unequal scales keep a solver from converging, so that another rounding grows and shows."""
    rows = np.random.default_rng(0).normal(3, size=(N_ROWS, 4))
    return np.asarray(rows * [1, 10, 100, 1000])


@dataclass(frozen=True)
class Example:
    """A tiny search, and how closely its outputs have to match."""

    model: Estimator
    candidates: Sequence[Params]
    X: Data = field(default_factory=_uneven_rows)
    tolerance: float = 1e-10


def require_agreement(fit: Fit, example: Callable[..., Example], *arguments: Hashable) -> None:
    if not agrees(fit, example, *arguments):
        raise Declined("this release of scikit-learn or scipy fits it in an unknown way")


@cache
def agrees(fit: Fit, example: Callable[..., Example], *arguments: Hashable) -> bool:
    """Whether `fit` serves `example(*arguments)` as separate fits would."""
    try:
        with catch_notices():
            _compare(fit, example(*arguments))
    except Exception:
        logging.getLogger("cvkit").info("A shortcut failed its self-check.", exc_info=True)
        return False
    return True


def _compare(fit: Fit, example: Example) -> None:
    model, X, rows = example.model, example.X, np.arange(N_ROWS)
    steps = [Step(model, model.get_params(), changes) for changes in example.candidates]
    labelled = is_classifier(model)
    target = Target.of(rows % 7 % 3, classifier=labelled).at(rows)
    weight = np.random.default_rng(1).random(N_ROWS)
    data = TrainingData(lambda: X, target, {"sample_weight": weight}, peers=steps)
    method = "predict_proba" if labelled else "predict"
    for models in fit(steps, data):
        found = models.on(X, rows)(method, slice(0, len(models.members)))
        found = found if isinstance(found, list) else found.swapaxes(0, 1)
        real = [getattr(data.fit(steps[member]), method)(X) for member in models.members]
        np.testing.assert_allclose(found, real, rtol=example.tolerance)
