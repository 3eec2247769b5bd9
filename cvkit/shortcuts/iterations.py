"""Limits on iterations: a fit that stops short serves other limits, and so does part of a run."""

import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from cvkit.shortcuts.base import Shared, Shortcut, Step, Submodels, TrainingData, is_count
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters
from cvkit.shortcuts.self_check import Example, require_agreement
from cvkit.utils.private import keep_epochs
from cvkit.utils.types import Estimator

LINEAR = "C class_weight dual fit_intercept intercept_scaling penalty random_state tol verbose"
NETWORKS = dict.fromkeys(
    ("sklearn.MLPClassifier", "sklearn.MLPRegressor"),
    Parameters(
        varies="max_iter",
        fixed="activation alpha batch_size beta_1 beta_2 early_stopping epsilon hidden_layer_sizes "
        "learning_rate learning_rate_init loss max_fun momentum n_iter_no_change power_t shuffle "
        "nesterovs_momentum random_state solver tol validation_fraction verbose warm_start",
    ),
)
NOT_REACHED = ((Shared.NOT_REACHED, "max_iter"),)


class Iterations(Shortcut):
    types: ClassVar = {
        "sklearn.LinearSVC": Parameters(varies="max_iter", fixed=f"{LINEAR} loss multi_class"),
        "sklearn.LinearSVR": Parameters(varies="max_iter", fixed=f"{LINEAR} epsilon loss"),
        "sklearn.LogisticRegression": Parameters(
            varies="max_iter", fixed=f"{LINEAR} alpha l1_ratio multi_class n_jobs solver warm_start"
        ),
        **NETWORKS,
    }
    shares = "one fit for every max_iter that it does not reach"

    def refusal(self, step: Step) -> str | None:
        return None if is_count(step["max_iter"]) else "max_iter is not a positive integer"

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        waiting = sorted(range(len(steps)), key=lambda member: steps[member]["max_iter"])
        while waiting:
            served = [waiting.pop()]
            model = data.fit(steps[served[0]])
            while waiting and np.max(model.n_iter_) < steps[waiting[-1]]["max_iter"]:
                served.append(waiting.pop())
            models = answered_by(model, dict.fromkeys(served), steps[0], data)
            yield replace(models, facts=NOT_REACHED * (len(served) > 1))


class Networks(Iterations):
    types: ClassVar = NETWORKS
    shares = "the longest run, whose first epochs are each shorter one"

    def refusal(self, step: Step) -> str | None:
        return "L-BFGS has no epochs" if step["solver"] == "lbfgs" else super().refusal(step)

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        require_agreement(_fit_network, _example)
        return _fit_network(steps, data)


def _example() -> Example:
    network = MLPClassifier((3,), early_stopping=True, validation_fraction=0.3, random_state=0)
    return Example(network, [{"max_iter": 2}, {"max_iter": 3}])


def _fit_network(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    limits = [int(step["max_iter"]) for step in steps]
    longest = steps[int(np.argmax(limits))]
    network = longest.build()
    weights = keep_epochs(network, set(limits))
    data.call(longest, network.fit)

    def after(epochs: int) -> Estimator:
        shorter = copy(network)
        if epochs < network.n_iter_:
            shorter.coefs_, shorter.intercepts_ = weights[epochs]
        return shorter

    for limit in limits:
        if limit < network.n_iter_:
            warn_unconverged("The network", limit)
    epochs = dict(enumerate(min(limit, network.n_iter_) for limit in limits))
    unreached = sum(limit >= network.n_iter_ for limit in limits)
    models = answered_by(network, epochs, longest, data, derive=after)
    yield replace(models, facts=NOT_REACHED * (unreached > 1))


def warn_unconverged(what: str, iterations: int) -> None:
    """Stands in for the warning of a fit that was not run by itself."""
    message = (
        f"{what} failed to converge after {iterations} iterations. Raise max_iter, or scale X."
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
