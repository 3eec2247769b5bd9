"""Limits on iterations: a fit that stops short of one serves the others."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cvkit.shortcuts.base import Shared, Shortcut, Step, Submodels, TrainingData, is_count
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters, both_kinds

LINEAR = "C class_weight dual fit_intercept intercept_scaling penalty random_state tol verbose"
NETWORK = (
    "activation alpha batch_size beta_1 beta_2 early_stopping epsilon hidden_layer_sizes "
    "learning_rate learning_rate_init loss max_fun momentum n_iter_no_change power_t shuffle "
    "nesterovs_momentum random_state solver tol validation_fraction verbose warm_start"
)
NOT_REACHED = ((Shared.NOT_REACHED, "max_iter"),)


class Iterations(Shortcut):
    types: ClassVar = {
        "sklearn.LinearSVC": Parameters(varies="max_iter", fixed=f"{LINEAR} loss multi_class"),
        "sklearn.LinearSVR": Parameters(varies="max_iter", fixed=f"{LINEAR} epsilon loss"),
        "sklearn.LogisticRegression": Parameters(
            varies="max_iter", fixed=f"{LINEAR} alpha l1_ratio multi_class n_jobs solver warm_start"
        ),
        **both_kinds({"sklearn.MLP": Parameters(varies="max_iter", fixed=NETWORK)}),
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


def warn_unconverged(what: str, iterations: int) -> None:
    """Stands in for the warning of a fit that was not run by itself."""
    message = (
        f"{what} failed to converge after {iterations} iterations. Raise max_iter, or scale X."
    )
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
