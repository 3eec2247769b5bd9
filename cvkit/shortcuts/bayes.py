"""Multinomial naive Bayes: the features are counted once, however the counts are smoothed."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import ClassVar

import numpy as np

from cvkit.shortcuts.base import Shortcut, Step, Submodels, TrainingData, is_amount
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters
from cvkit.utils.types import Estimator

LEAST_ALPHA = 1e-10
"""Below this, the estimator may raise alpha by itself."""


class Bayes(Shortcut):
    types: ClassVar = {
        "sklearn.MultinomialNB": Parameters(
            varies="alpha", fixed="class_prior fit_prior force_alpha"
        )
    }
    shares = "one count of the features for every alpha"

    def refusal(self, step: Step) -> str | None:
        usable = is_amount(step["alpha"]) and step["alpha"] >= LEAST_ALPHA
        return None if usable else "alpha is not one positive number"

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        counted = data.fit(steps[0])

        def smoothed(alpha: float) -> Estimator:
            model, counts = copy(counted), counted.feature_count_ + alpha
            model.feature_log_prob_ = np.log(counts) - np.log(counts.sum(axis=1, keepdims=True))
            return model

        alphas = dict(enumerate(step["alpha"] for step in steps))
        yield answered_by(counted, alphas, steps[0], data, derive=smoothed)
