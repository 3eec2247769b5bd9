"""A shortcut that rests on private API is compared with real fits, once in each process."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Declined, Step, Submodels, TrainingData
from cvkit.utils.notices import catch_notices
from cvkit.utils.types import Estimator, Params

Example: TypeAlias = tuple[Estimator, list[Params]]
"""A classifier, and some candidates."""
Fit: TypeAlias = Callable[[Sequence[Step], TrainingData], Iterator[Submodels]]


def require_agreement(fit: Fit, example: Callable[[], Example]) -> None:
    if not _agrees(fit, example):
        raise Declined("this release of scikit-learn or scipy fits it in an unknown way")


@cache
def _agrees(fit: Fit, example: Callable[[], Example]) -> bool:
    (model, candidates), random = example(), np.random.default_rng(0)
    # Unequal scales keep a solver from converging, so that another rounding grows and shows.
    X, rows = random.normal(3, size=(30, 4)) * [1, 10, 100, 1000], np.arange(30)
    steps = [Step(model, model.get_params(), changes) for changes in candidates]
    target = Target.of(rows % 7 % 3, classifier=True).at(rows)
    data = TrainingData(lambda: X, target, {"sample_weight": random.random(30)}, peers=steps)
    try:
        with catch_notices():
            for models in fit(steps, data):
                found = models.on(X, rows)("predict_proba", slice(0, len(models.members)))
                found = found if isinstance(found, list) else found.swapaxes(0, 1)
                real = [data.fit(steps[member]).predict_proba(X) for member in models.members]
                np.testing.assert_allclose(found, real, rtol=1e-10)
    except Exception:
        logging.getLogger("cvkit").info("A shortcut failed its self-check.", exc_info=True)
        return False
    return True
