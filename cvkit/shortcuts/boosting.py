"""Gradient boosting: the first m stages of a model are the model of m stages."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from cvkit.shortcuts.base import (
    Declined,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
    methods_of,
)
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.utils.identity import class_of
from cvkit.utils.types import Array, Data
from cvkit.utils.validation import is_number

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
FIT_KEYWORDS = {
    *("sample_weight", "base_margin", "init_score", "categorical_feature", "feature_name"),
    *("eval_set", "eval_X", "eval_y", "eval_metric", "verbose", "X_val", "y_val"),
}
"""None of these makes a stage depend on how many will follow, as a callback could."""
NO_LENGTH = "its number of stages is not a positive integer"
REVISED = "its later stages change the earlier ones"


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


def check_keywords(data: TrainingData, known: Set[str]) -> None:
    if others := data.params.keys() - known:
        raise Declined(f"it has the fit parameter {min(others)}")


def setting_of(step: Step, names: str) -> tuple[Any, ...]:
    """Equal for the steps of a group that one booster serves."""
    values = (step[name] for name in names.split())
    return tuple((type(v), v) if is_number(v) or isinstance(v, str) else id(v) for v in values)


def runs_of(keys: Sequence[Hashable], lengths: Sequence[int]) -> list[list[int]]:
    """The positions with each key, from the shortest model to the longest."""
    runs: dict[Hashable, list[int]] = {key: [] for key in keys}
    for member in sorted(range(len(keys)), key=lengths.__getitem__):
        runs[keys[member]].append(member)
    return list(runs.values())


def fit_each(
    runs: Iterable[list[int]], fit: Callable[[list[int]], Submodels]
) -> Iterator[Submodels]:
    """An error is raised last, so that one invalid setting does not stop the others' sharing."""
    errors = []
    for run in runs:
        try:
            yield fit(run)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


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
