"""Gradient boosting: the first m stages of a model are the model of m stages."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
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
from cvkit.shortcuts.ordinary import answered_by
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
    "lightgbm.LGBM": Parameters(
        varies="n_estimators",
        fixed="boosting_type class_weight colsample_bytree importance_type learning_rate n_jobs "
        "max_depth min_child_samples min_child_weight min_split_gain num_leaves objective "
        "random_state reg_alpha reg_lambda subsample subsample_for_bin subsample_freq "
        # The rest are not in its signature: it passes them on to the booster.
        "alpha bagging_fraction bagging_freq bagging_seed boost_from_average cat_l2 cat_smooth "
        "colsample_bynode data_sample_strategy deterministic extra_trees feature_fraction "
        "feature_fraction_seed force_col_wise force_row_wise is_unbalance lambda_l1 lambda_l2 "
        "max_bin max_delta_step metric min_data_in_bin min_data_in_leaf min_gain_to_split "
        "min_sum_hessian_in_leaf monotone_constraints num_threads path_smooth scale_pos_weight "
        "seed tweedie_variance_power verbose verbosity",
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
    """LightGBM is never imported here."""

    types: ClassVar = both_kinds(FAMILIES)
    shares = "the longest model, whose first stages are each shorter one"

    def refusal(self, step: Step) -> str | None:
        if not is_count(self._length(step)):
            return NO_LENGTH
        return None if step["boosting_type"] in (None, "gbdt", "gbrt", "goss") else REVISED

    def _length(self, step: Step) -> Any:
        return step[self.types[class_of(step.template)].varies[0]]

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        check_keywords(data, FIT_KEYWORDS)
        members, lengths = range(len(steps)), [int(self._length(step)) for step in steps]
        longest = steps[int(np.argmax(lengths))]
        if class_of(longest.template).startswith("lightgbm."):
            model, kept = _fit_lightgbm(longest, data)
            stages = {member: kept[lengths[member] - 1] for member in members}
            yield answered_by(model, stages, longest, data, keyword="num_iteration")
            return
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


def _fit_lightgbm(step: Step, data: TrainingData) -> tuple[Any, list[int]]:
    """The model, and how many stages it had after each round.

    LightGBM discards a round that finds no split. Under sampling, later rounds add stages again.
    """
    kept: list[int] = []
    callbacks = [lambda state: kept.append(state.model.current_iteration())]
    return replace(data, params={**data.params, "callbacks": callbacks}).fit(step), kept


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
