"""AdaBoost and bagging: the first m members of an ensemble are the ensemble of m members."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from typing import ClassVar

from cvkit.shortcuts.base import Shortcut, Step, Submodels, TrainingData, is_count
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.utils.types import Estimator

FAMILIES = {
    "sklearn.AdaBoost": Parameters(
        varies="n_estimators",
        fixed="estimator learning_rate loss random_state",
        declined="algorithm",
    ),
    "sklearn.Bagging": Parameters(
        varies="n_estimators",
        fixed="bootstrap bootstrap_features estimator max_features max_samples n_jobs "
        "random_state verbose warm_start",
        declined="oob_score",
    ),
}
BY_MEMBER = ("estimators_", "estimators_features_", "estimator_weights_")


class Ensembles(Shortcut):
    types: ClassVar = both_kinds(FAMILIES)
    shares = "the largest ensemble, whose first members are each smaller one"

    def refusal(self, step: Step) -> str | None:
        return None if is_count(step["n_estimators"]) else "n_estimators is not a positive integer"

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        largest = data.fit(max(steps, key=lambda step: step["n_estimators"]))
        sizes = dict(enumerate(step["n_estimators"] for step in steps))
        yield answered_by(largest, sizes, steps[0], data, derive=partial(_first, largest))


def _first(ensemble: Estimator, size: int) -> Estimator:
    smaller = copy(ensemble)
    parts = {name: value[:size] for name, value in vars(ensemble).items() if name in BY_MEMBER}
    vars(smaller).update(parts, n_estimators=size)
    return smaller
