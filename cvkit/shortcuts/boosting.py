"""Gradient boosting: the first m stages of a model are the model of m stages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
    methods_of,
)
from cvkit.shortcuts.parameters import Parameters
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
    "xgboost.XGB": Parameters(
        varies="n_estimators",
        fixed="base_score booster colsample_bylevel colsample_bynode colsample_bytree device "
        "enable_categorical eval_metric feature_types feature_weights gamma grow_policy missing "
        "importance_type interaction_constraints learning_rate max_bin max_cat_threshold n_jobs "
        "max_cat_to_onehot max_delta_step max_depth max_leaves min_child_weight multi_strategy "
        "monotone_constraints num_parallel_tree objective random_state reg_alpha reg_lambda "
        "sampling_method scale_pos_weight subsample tree_method validate_parameters verbosity "
        "alpha eta huber_slope lambda nthread num_class seed tweedie_variance_power "
        "use_label_encoder",
        declined="callbacks early_stopping_rounds",
    ),
}
FIT_KEYWORDS = {
    *("sample_weight", "base_margin", "init_score", "categorical_feature", "feature_name"),
    *("eval_set", "eval_X", "eval_y", "eval_metric", "verbose", "X_val", "y_val"),
}
"""None of these makes a stage depend on how many will follow, as a callback could."""


class Boosting(Shortcut):
    """LightGBM and XGBoost are never imported here."""

    types: ClassVar = {
        f"{family}{kind}": parameters
        for family, parameters in FAMILIES.items()
        for kind in ("Classifier", "Regressor")
    }
    shares = "the longest model, whose first stages are each shorter one"

    def refusal(self, step: Step) -> str | None:
        if not is_count(self._length(step)):
            return "its number of stages is not a positive integer"
        kind = step["boosting_type"] or step["booster"]
        plain = kind in (None, "gbdt", "gbrt", "goss", "gbtree")
        return None if plain else "its later stages change the earlier ones"

    def _length(self, step: Step) -> Any:
        return step[self.types[class_of(step.template)].varies[0]]

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        if others := data.params.keys() - FIT_KEYWORDS:
            raise Declined(f"it has the fit parameter {min(others)}")
        library = class_of(steps[0].template).partition(".")[0]
        lengths = [int(self._length(step)) for step in steps]
        longest = steps[int(np.argmax(lengths))]
        limits: list[dict[str, Any]]
        if library == "lightgbm":
            model, kept = _fit_lightgbm(longest, data)
            limits = [{"num_iteration": kept[length - 1]} for length in lengths]
        else:
            model = data.fit(longest)
            limits = [{"iteration_range": (0, length)} for length in lengths]

        def on(X: Data, rows: Array) -> Respond:
            offsets = data.offsets_at(rows)

            def respond(method: str, members: slice) -> list[Any]:
                if method == "predict_log_proba":
                    return [np.log(proba) for proba in respond("predict_proba", members)]
                if library == "sklearn":
                    return _staged(getattr(model, f"staged_{method}")(X), lengths[members], method)
                return [getattr(model, method)(X, **limit, **offsets) for limit in limits[members]]

            return respond

        yield Submodels(range(len(steps)), methods_of(model), on, getattr(model, "classes_", None))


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
