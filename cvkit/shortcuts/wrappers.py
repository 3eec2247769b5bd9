"""Wrappers that are applied around the inner estimator's fits, so that those can be shared."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from cvkit.metrics.responses import Responses, positive_scores
from cvkit.metrics.target import Target
from cvkit.shortcuts.base import Respond, Step, Submodels
from cvkit.shortcuts.stateless import is_elementwise
from cvkit.utils.identity import class_of
from cvkit.utils.rows import private_copy
from cvkit.utils.types import Array, Data
from cvkit.utils.validation import is_number

ROW_WISE = {
    *("sklearn.StandardScaler", "sklearn.MinMaxScaler", "sklearn.MaxAbsScaler"),
    *("sklearn.RobustScaler", "sklearn.PowerTransformer", "sklearn.QuantileTransformer"),
}
"""Transformers that invert each row by itself, so that all candidates can be inverted at once."""
Finish: TypeAlias = Callable[[Submodels], Submodels]


class _Recorder(BaseEstimator):  # type: ignore[misc]
    """A regressor that keeps the y that it is given."""

    def fit(self, X: Data, y: Data) -> Self:
        self.y_ = y
        return self

    def predict(self, X: Data) -> Data:
        return self.y_


def transform_target(step: Step, target: Target) -> tuple[Target, Finish]:
    """Fit a TransformedTargetRegressor's transformer: the new y, and the way back from it."""
    wrapper = step.build(regressor=_Recorder()).fit(None, private_copy(target.original))
    transformer, flat = wrapper.transformer_, np.ndim(target.given) == 1
    row_wise = class_of(transformer) in ROW_WISE or (
        class_of(transformer) == "sklearn.FunctionTransformer"
        and is_elementwise(transformer.inverse_func)
    )

    def invert(outputs: Array) -> Array:
        back = np.asarray(transformer.inverse_transform(outputs.reshape(len(outputs), -1)))
        return back[:, 0] if flat and back.shape[1:] == (1,) else back

    def invert_all(outputs: Array | list[Any]) -> Array | list[Any]:
        if isinstance(outputs, list) or not row_wise:
            each = outputs if isinstance(outputs, list) else outputs.swapaxes(0, 1)
            return [invert(np.array(one)) for one in each]
        back = invert(outputs.reshape(-1, *outputs.shape[2:]))
        return back.reshape(*outputs.shape[:2], *back.shape[1:])

    def finish(models: Submodels) -> Submodels:
        def on(X: Data, rows: Array) -> Respond:
            inner = models.on(X, rows)
            return lambda method, members: invert_all(inner(method, members))

        return replace(models, methods=("predict",), on=on)

    return Target.of(wrapper.regressor_.y_, classifier=False), finish


def threshold_refusal(step: Step) -> str | None:
    threshold, method = step["threshold"], step["response_method"]
    usual = is_number(threshold) or (isinstance(threshold, str) and threshold == "auto")
    known = isinstance(method, str) and method in ("auto", "predict_proba", "decision_function")
    return None if usual and known else "its threshold or response method is unusual"


def thresholded(models: Submodels, thresholds: Sequence[Step]) -> Submodels:
    """The models as FixedThresholdClassifiers: one of `thresholds` for each member."""

    def on(X: Data, rows: Array) -> Respond:
        inner = models.on(X, rows)

        def answer(method: str, members: slice) -> Array | list[Any]:
            if np.shape(models.classes) != (2,):
                raise ValueError("Only binary classification is supported.")
            if method != "predict":
                return inner(method, members)
            steps = thresholds[members]
            scores = Responses(lambda m: inner(m, members), models.methods, len(steps), None, None)
            labels = [_decide(step, scores, i, models.classes) for i, step in enumerate(steps)]
            return np.stack(labels, axis=1)

        return answer

    return replace(models, methods={*models.methods, "predict"} - {"codes"}, on=on)


def _decide(step: Step, scores: Responses, member: int, classes: Array) -> Array:
    named, threshold = step["response_method"], step["threshold"]
    method = scores.choose(("predict_proba", "decision_function") if named == "auto" else (named,))
    if isinstance(threshold, str):
        threshold = 0.5 if method == "predict_proba" else 0.0
    positive = Target(None, classes=classes).class_position(step["pos_label"])
    above = positive_scores(np.asarray(scores.one(method, member)), positive, 1) >= threshold
    return np.asarray(classes[np.where(above, positive, 1 - positive)])
