"""LightGBM: the rows are binned once, and a model's first rounds are each shorter model."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_array

from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
)
from cvkit.shortcuts.boosting.rounds import (
    FIT_KEYWORDS,
    NO_LENGTH,
    REVISED,
    check_keywords,
    setting_of,
)
from cvkit.shortcuts.ordinary import answered_by
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.shortcuts.runs import fit_each, runs_of
from cvkit.utils.types import Array, Data

PER_BOOSTER = (
    "colsample_bytree learning_rate max_depth min_child_weight min_split_gain num_leaves "
    "reg_alpha reg_lambda subsample subsample_freq"
)
"""These change the trees, and not the bins. `min_child_samples` decides which columns are kept."""
PARAMETERS = Parameters(
    varies=f"n_estimators {PER_BOOSTER}",
    fixed="boosting_type class_weight importance_type min_child_samples n_jobs objective "
    "random_state subsample_for_bin "
    # The rest are not in its signature: it passes them on to the booster.
    "alpha bagging_fraction bagging_freq bagging_seed boost_from_average cat_l2 cat_smooth "
    "colsample_bynode data_sample_strategy deterministic extra_trees feature_fraction "
    "feature_fraction_seed force_col_wise force_row_wise is_unbalance lambda_l1 lambda_l2 "
    "max_bin max_delta_step metric min_data_in_bin min_data_in_leaf min_gain_to_split "
    "min_sum_hessian_in_leaf monotone_constraints num_threads path_smooth scale_pos_weight "
    "seed tweedie_variance_power verbose verbosity",
)
METHODS = {"predict", "predict_proba", "decision_function"}


class LightGBM(Shortcut):
    """LightGBM is imported only to fit its own estimators."""

    types: ClassVar = both_kinds({"lightgbm.LGBM": PARAMETERS})
    shares = "the longest model of each setting, and the binned rows"

    def part(self, step: Step) -> Hashable:
        return setting_of(step, PER_BOOSTER)

    def refusal(self, step: Step) -> str | None:
        if not is_count(step["n_estimators"]):
            return NO_LENGTH
        return None if step["boosting_type"] in ("gbdt", "gbrt", "goss") else REVISED

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        check_keywords(data, FIT_KEYWORDS)
        distinct = len(set(map(self.part, data.peers))) == len(data.peers)
        if distinct and callable(steps[0]["objective"]):
            raise Declined("its objective is not a name")
        lengths, boosters = [int(step["n_estimators"]) for step in steps], _Boosters(data)
        return fit_each(
            runs_of([self.part(step) for step in steps], lengths),
            lambda run: boosters.fit(steps[run[-1]], {member: lengths[member] for member in run}),
        )


class _Boosters:
    """The estimator makes the first fit. Later boosters take over its bins and its settings."""

    def __init__(self, data: TrainingData) -> None:
        self._data = data
        self._first: tuple[Any, dict[str, Any], Submodels] | None = None

    def fit(self, step: Step, lengths: dict[int, int]) -> Submodels:
        # A round that finds no split is discarded. Under sampling, later ones add stages again.
        kept: list[int] = []
        seen: list[Any] = []

        def record(state: Any) -> None:
            kept.append(state.model.current_iteration())
            seen[:] = state.model.train_set, state.params

        def stages() -> dict[int, int]:
            return {member: kept[length - 1] for member, length in lengths.items()}

        if self._first is None or callable(step["objective"]):
            data = self._data
            model = replace(data, params={**data.params, "callbacks": [record]}).fit(step)
            models = answered_by(model, stages(), step, data, keyword="num_iteration")
            self._first = seen[0], seen[1], models
            return models
        bins, common, first = self._first
        own = {name: step[name] for name in PER_BOOSTER.split()}
        settings = common | own | {"num_iterations": max(lengths.values())}
        booster = import_module("lightgbm").train(settings, bins, callbacks=[record])
        limits = list(stages().values())

        def answer(X: Data, method: str, limit: int) -> Array:
            raw, threads = method == "decision_function", common["num_threads"]
            output = booster.predict(X, num_iteration=limit, raw_score=raw, num_threads=threads)
            if raw or first.classes is None:
                return np.asarray(output)
            proba = np.column_stack([1 - output, output]) if output.ndim == 1 else output
            return np.asarray(first.classes[proba.argmax(axis=1)] if method == "predict" else proba)

        def on(X: Data, rows: Array) -> Respond:
            if not hasattr(X, "columns"):
                X = check_array(X, accept_sparse=True, ensure_all_finite=False)
            return lambda method, block: [answer(X, method, limit) for limit in limits[block]]

        return replace(first, members=list(lengths), on=on, methods=set(first.methods) & METHODS)
