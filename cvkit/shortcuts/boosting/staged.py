"""scikit-learn's boosting: the first m stages of a model are the model of m stages."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from cvkit.shortcuts.base import (
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
    methods_of,
)
from cvkit.shortcuts.boosting.rounds import FIT_KEYWORDS, NO_LENGTH, check_keywords
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.utils.identity import class_of
from cvkit.utils.types import Array, Data

FAMILIES = {
    "sklearn.GradientBoosting": Parameters(
        varies="n_estimators",
        fixed="alpha ccp_alpha criterion init learning_rate loss max_depth max_features "
        "max_leaf_nodes min_impurity_decrease min_samples_leaf min_samples_split subsample tol "
        "min_weight_fraction_leaf n_iter_no_change random_state validation_fraction verbose "
        "warm_start",
    ),
    "sklearn.HistGradientBoosting": Parameters(
        varies="max_iter",
        fixed="categorical_features class_weight early_stopping interaction_cst learning_rate "
        "l2_regularization loss max_bins max_depth max_features max_leaf_nodes min_samples_leaf "
        "monotonic_cst n_iter_no_change quantile random_state scoring tol validation_fraction "
        "verbose warm_start",
    ),
}


class Boosting(Shortcut):
    types: ClassVar = both_kinds(FAMILIES)
    shares = "the longest model, whose first stages are each shorter one"

    def refusal(self, step: Step) -> str | None:
        return None if is_count(self._length(step)) else NO_LENGTH

    def _length(self, step: Step) -> Any:
        return step[self.types[class_of(step.template)].varies[0]]

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        check_keywords(data, FIT_KEYWORDS)
        members, lengths = range(len(steps)), [int(self._length(step)) for step in steps]
        longest = steps[int(np.argmax(lengths))]
        with longest.checked_once():  # each of its trees would check them
            model = data.fit(longest)

        def respond(X: Data, method: str, block: slice) -> list[Any]:
            if method == "predict_log_proba":
                return [np.log(proba) for proba in respond(X, "predict_proba", block)]
            return _staged(getattr(model, f"staged_{method}")(X), lengths[block], method)

        classes = getattr(model, "classes_", None)
        yield Submodels(members, methods_of(model), lambda X, rows: partial(respond, X), classes)


def _staged(stages: Iterator[Array], lengths: list[int], method: str) -> list[Any]:
    """The outputs after each length. A model that stopped early answers with its last stage."""
    found, wanted = {}, set(lengths)
    for length, last in enumerate(islice(stages, max(lengths)), 1):
        if length in wanted:
            found[length] = np.array(last, ndmin=1)
    last = np.atleast_1d(last)  # one row's class comes as a scalar
    outputs = [found.get(length, last) for length in lengths]
    binary = method == "decision_function" and last.shape[1:] == (1,)
    return [output[:, 0] for output in outputs] if binary else outputs
