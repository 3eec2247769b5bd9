"""Gradient boosting: the first m stages of a model are the model of m stages."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from cvkit.shortcuts.base import (
    Declined,
    Models,
    Respond,
    Sample,
    Shortcut,
    Step,
    is_count,
    methods_of,
    qualified,
    weights_of,
)
from cvkit.splitters.rows import Array

LENGTHS = {
    "sklearn.GradientBoosting": "n_estimators",
    "sklearn.HistGradientBoosting": "max_iter",
    "lightgbm.LGBM": "n_estimators",
    "xgboost.XGB": "n_estimators",
}
LIGHTGBM_LENGTHS = {
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
    *("num_rounds", "nrounds", "num_boost_round", "max_iter"),
}
LIGHTGBM_KINDS = ("boosting_type", "boosting", "boost")
FOREIGN_STOPPING = {
    *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
    *("callbacks", "rate_drop", "one_drop", "pred_early_stop"),
}


class Boosting(Shortcut):
    """LightGBM and XGBoost are recognised by name, and never imported."""

    types: ClassVar = {
        f"{family}{kind}": (length,)
        for family, length in LENGTHS.items()
        for kind in ("Classifier", "Regressor")
    }
    shares = "the longest model, whose first stages are each shorter one"

    def refusal(self, step: Step) -> str:
        if not is_count(self._length(step)):
            return "its number of stages is not a positive integer"
        if _library(step) == "sklearn":
            return ""
        if any(step[name] is not None for name in LIGHTGBM_LENGTHS):
            return "an alias overrides n_estimators"
        if any(step[name] for name in FOREIGN_STOPPING):
            return "it stops early, drops trees or has callbacks"
        kinds = {step[name] for name in (*LIGHTGBM_KINDS, "booster")}
        plain = kinds <= {None, "gbdt", "gbrt", "goss", "gbtree"}
        return "" if plain else "its later stages change the earlier ones"

    def _length(self, step: Step) -> Any:
        return step[self.types[qualified(step.template)][0]]

    def fit(self, steps: Sequence[Step], sample: Sample) -> Iterator[Models]:
        library, lengths = _library(steps[0]), [int(self._length(step)) for step in steps]
        if library == "sklearn":
            weights_of(sample)  # a monitor could stop at a stage that depends on the length
        elif sample.params.keys() & {"callbacks", "init_model", "xgb_model"}:
            raise Declined("it has callbacks, or continues another model")
        model = sample.fit(steps[int(np.argmax(lengths))])

        def on(X: Any, rows: Array) -> Respond:
            def respond(method: str, members: slice) -> list[Any]:
                if library == "sklearn":
                    return _staged(getattr(model, f"staged_{method}")(X), lengths[members], method)
                limit = _lightgbm_limit if library == "lightgbm" else _xgboost_limit
                return [getattr(model, method)(X, **limit(length)) for length in lengths[members]]

            return respond

        methods = methods_of(model) - {"predict_log_proba"}
        yield Models(range(len(steps)), methods, on, getattr(model, "classes_", None))


def _library(step: Step) -> str:
    return qualified(step.template).partition(".")[0]


def _lightgbm_limit(length: int) -> dict[str, Any]:
    return {"num_iteration": length}


def _xgboost_limit(length: int) -> dict[str, Any]:
    return {"iteration_range": (0, length)}


def _staged(stages: Iterator[Array], lengths: list[int], method: str) -> list[Any]:
    """The outputs after each length. A model that stopped early answers with its last stage."""
    found, wanted = {}, set(lengths)
    for length, last in enumerate(islice(stages, max(lengths)), 1):
        if length in wanted:
            found[length] = last.copy()
    outputs = [found.get(length, last) for length in lengths]
    binary = method == "decision_function" and last.shape[1:] == (1,)
    return [output[:, 0] for output in outputs] if binary else outputs
