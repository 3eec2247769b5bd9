"""Ridge and least squares: one matrix of products for every alpha."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight

from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_amount,
    looked_up,
    weights_of,
)
from cvkit.shortcuts.linear import ridge_path
from cvkit.shortcuts.linear.gram import (
    Design,
    Totals,
    dense,
    like_y,
    numeric_targets,
    predict_block,
    shared_moments,
)
from cvkit.shortcuts.ordinary import fit_transform
from cvkit.shortcuts.parameters import Parameters
from cvkit.splitters.splits import Splits
from cvkit.utils.private import validate_parameters
from cvkit.utils.types import Array, Data

RIDGE = "copy_X fit_intercept max_iter random_state solver tol"
ILL_CONDITIONED = "the columns are too nearly dependent"
"""Fitted tuners store this and the summary looks for it, so rewording it takes a migration."""
CLOSE_CALL = 1e-12
"""Class scores this close could be ordered either way by rounding."""


class Linear(Shortcut):
    types: ClassVar = {
        "sklearn.Ridge": Parameters(varies="alpha", fixed=RIDGE, declined="positive"),
        "sklearn.RidgeClassifier": Parameters(
            varies="alpha", fixed=f"{RIDGE} class_weight", declined="positive"
        ),
        "sklearn.LinearRegression": Parameters(
            fixed="copy_X fit_intercept n_jobs tol", declined="positive"
        ),
    }
    shares = "one matrix of products for every alpha"
    fewest = 1

    def refusal(self, step: Step) -> str | None:
        if step["solver"] not in (None, "auto", "cholesky"):
            return "its solver is not the direct one"
        return None if is_amount(_alpha(step)) else "alpha is not one non-negative number"

    def prepare(self, steps: Sequence[Step], whole: TrainingData, splits: Splits) -> Totals | None:
        if steps[0]["class_weight"] == "balanced":
            return None
        task = _Regression.of(steps[0], whole)
        return Totals.of(dense(whole.X), task.Y, task.weight, steps[0]["fit_intercept"], splits)

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        task, alphas = _Regression.of(steps[0], data), _alphas(steps)
        moments, basis = shared_moments(data) if task.all_classes else None, None
        if moments is None:
            design = Design.of(dense(data.X), task.Y, task.weight, steps[0]["fit_intercept"])
            if design.X.shape[1] > len(design.X):
                basis = design.X.T
                moments = design.dual_moments()
            else:
                moments = design.moments()
        solved, slopes = ridge_path.solve(moments.xx, moments.xy, alphas, _cutoff(steps[0]) or 0)
        intercepts = moments.y_mean - np.tensordot(moments.x_mean, slopes, 1)

        def on(X: Data, rows: Array) -> Respond:
            test = dense(X) if basis is None else dense(X) @ basis

            def respond(method: str, members: slice) -> Array:
                outputs = predict_block(test, slopes[:, members], intercepts[members])
                if method == "codes" and task.close_calls(outputs, intercepts).any():
                    raise Declined("two classes have the same score to rounding")
                return task.publish(outputs, method)

            return respond

        if solved.any():
            yield Submodels(np.flatnonzero(solved).tolist(), task.methods, on, task.classes)
        raise Declined(ILL_CONDITIONED)

    def leave_one_out(
        self,
        steps: Sequence[Step],
        whole: TrainingData,
        methods: Collection[str],
        scaler: Step | None,
    ) -> Iterator[tuple[Array, Submodels]]:
        step, intercept = steps[0], bool(steps[0]["fit_intercept"])
        if step["class_weight"] == "balanced" or not _ignores(step, scaler):
            return
        task = _Regression.of(step, whole)
        X = dense(
            whole.X
            if scaler is None
            else fit_transform(scaler, scaler.build(), replace(whole, params={}))
        )
        precision, X = X.dtype.name, X.astype(float, copy=False)
        design = Design.of(X, task.Y, task.weight, intercept)
        path = ridge_path.LeaveOneOut.of(design, _alphas(steps), precision, _cutoff(step))
        members = np.flatnonzero(path.solved).tolist()
        for rows, sure, outputs in (
            path.predict(X, task.Y, task.weight, intercept) if members else ()
        ):
            if task.present is not None:
                codes = whole.target.codes
                sure &= np.bincount(codes)[codes[rows]] > 1
                sure &= ~task.close_calls(outputs, np.full(1, 1e3)).any(axis=1)
            on = partial(looked_up, {m: task.publish(outputs, m) for m in task.methods}, rows[0])
            yield rows[sure], Submodels(members, task.methods, on, task.classes, int(rows[0] == 0))


def _alpha(step: Step) -> Any:
    return step["alpha"] if "alpha" in step.defaults else 0.0


def _alphas(steps: Sequence[Step]) -> Array:
    return np.array([_alpha(step) for step in steps], dtype=float)


def _cutoff(step: Step) -> float | None:
    """The relative singular value at which least squares cuts the rank; None for ridge."""
    return None if "alpha" in step.defaults else max(float(step["tol"] or 0), 1e-7)


def _ignores(step: Step, scaler: Step | None) -> bool:
    """Whether predictions are the same however this scaler is fitted."""
    if scaler is None:
        return True
    shift_absorbed = step["fit_intercept"] or not scaler["with_mean"]
    return bool(shift_absorbed and ("alpha" not in step.defaults or not scaler["with_std"]))


@dataclass(frozen=True)
class _Regression:
    """The regression that a model solves. A classifier's targets are -1 and 1."""

    Y: Array
    weight: Array | None
    data: TrainingData
    present: Array | None = None
    keeps_column: bool = False
    """Least squares answers a column with a column, where ridge flattens it."""

    @classmethod
    def of(cls, step: Step, data: TrainingData) -> "_Regression":
        validate_parameters(step.build())
        weight, target = weights_of(data), data.target
        if not is_classifier(step.template):
            column = _cutoff(step) is not None and np.ndim(target.given) == 2
            return cls(numeric_targets(data), weight, data, None, column)
        if target.classes is None or len(present := np.flatnonzero(np.bincount(target.codes))) < 2:
            raise Declined("y is not one label per row, from two or more classes")
        if step["class_weight"]:
            classes = target.classes[present]
            factors = compute_class_weight(step["class_weight"], classes=classes, y=target.values)
            factors = factors[np.searchsorted(present, target.codes)]
            weight = factors if weight is None else weight * factors
        columns = present[1:] if len(present) == 2 else present
        return cls(np.where(target.codes[:, None] == columns, 1.0, -1.0), weight, data, present)

    @property
    def classes(self) -> Array | None:
        classes = self.data.target.classes
        return None if classes is None or self.present is None else classes[self.present]

    @property
    def all_classes(self) -> bool:
        classes = self.data.target.classes
        return self.present is None or classes is None or len(self.present) == len(classes)

    @property
    def methods(self) -> tuple[str, ...]:
        return ("predict",) if self.present is None else ("codes", "decision_function")

    def publish(self, outputs: Array, method: str) -> Array:
        if self.present is None:
            return outputs if self.keeps_column else like_y(outputs, self.data)
        binary = outputs.shape[2] == 1
        if method == "codes":
            winners = (outputs[..., 0] > 0).astype(int) if binary else outputs.argmax(axis=2)
            return np.asarray(self.present[winners])
        return outputs[..., 0] if binary else outputs

    def close_calls(self, scores: Array, intercepts: Array) -> Array:
        """(rows, candidates): where the predicted class hangs on rounding."""
        close = CLOSE_CALL * max(1.0, float(np.abs(intercepts).max()))
        close = max(close, float(np.finfo(scores.dtype).eps))
        if scores.shape[2] == 1:
            return np.asarray(np.abs(scores[..., 0]) <= close)
        return np.asarray((scores >= scores.max(axis=2, keepdims=True) - close).sum(axis=2) > 1)
