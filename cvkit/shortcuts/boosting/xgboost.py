"""XGBoost: the rows are binned once, and a model's first rounds are each shorter model."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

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
    "alpha colsample_bylevel colsample_bynode colsample_bytree eta gamma grow_policy lambda "
    "learning_rate max_delta_step max_depth max_leaves min_child_weight reg_alpha reg_lambda "
    "scale_pos_weight subsample"
)
"""These change the trees, and not the bins."""
PARAMETERS = Parameters(
    varies=f"n_estimators {PER_BOOSTER}",
    fixed="base_score booster device enable_categorical eval_metric feature_types feature_weights "
    "importance_type interaction_constraints max_bin max_cat_threshold max_cat_to_onehot missing "
    "monotone_constraints multi_strategy n_jobs num_parallel_tree objective random_state "
    "sampling_method tree_method validate_parameters verbosity "
    # The rest are not in its signature: it passes them on to the booster.
    "huber_slope nthread num_class seed tweedie_variance_power use_label_encoder",
    declined="callbacks early_stopping_rounds",
)
CONSTRAINTS = ("interaction_constraints", "monotone_constraints")
"""These may refer to columns by name."""


class XGBoost(Shortcut):
    """XGBoost is imported only to fit its own estimators."""

    types: ClassVar = both_kinds({"xgboost.XGB": PARAMETERS})
    shares = "the longest model of each setting, and for `hist` the binned rows"

    def part(self, step: Step) -> Hashable:
        return setting_of(step, PER_BOOSTER)

    def refusal(self, step: Step) -> str | None:
        if not (step["n_estimators"] is None or is_count(step["n_estimators"])):
            return NO_LENGTH
        return None if step["booster"] in (None, "gbtree") else REVISED

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        check_keywords(data, FIT_KEYWORDS)
        lengths = [int(s["n_estimators"] or s.build().get_num_boosting_rounds()) for s in steps]
        runs = runs_of([self.part(step) for step in steps], lengths)
        try:
            binned = _Binned(steps[0], data)
        except Declined:
            if len(set(map(self.part, data.peers))) == len(data.peers):
                raise
            binned = None

        def fit(run: list[int]) -> Submodels:
            longest, limits = steps[run[-1]], [(0, lengths[member]) for member in run]
            if binned:
                return binned.fit(longest, run, limits)
            ranges = dict(zip(run, limits, strict=True))
            return answered_by(data.fit(longest), ranges, longest, data, keyword="iteration_range")

        return fit_each(runs, fit)


class _Binned:
    """Does what the estimator's `fit` and `predict` do, with matrices that all boosters share."""

    def __init__(self, step: Step, data: TrainingData) -> None:
        if refusal := _matrix_refusal(step, data):
            raise Declined(refusal)
        self.library, self.data = import_module("xgboost"), data
        self.classes = _classes(step, data) if is_classifier(step.template) else None
        names = ("missing", "enable_categorical", "feature_types")
        self.reading = {name: step[name] for name in names} | {"nthread": step["n_jobs"]}
        self.scored: dict[int, tuple[Data, Any]] = {}
        try:
            with self.library.config_context(verbosity=step["verbosity"]):
                self.matrix = self.library.QuantileDMatrix(
                    data.X,
                    data.target.original,
                    weight=data.params.get("sample_weight"),
                    base_margin=data.params.get("base_margin"),
                    max_bin=step["max_bin"],
                    **self.reading,
                )
        except TypeError:
            raise Declined("it does not bin this type of X ahead of the fit") from None
        self.names = self.matrix.feature_names
        # Every round would decode the columns' names and types, which only these need.
        if all(step[name] is None for name in CONSTRAINTS):
            self.matrix.feature_names = None
        if "c" not in (self.matrix.feature_types or ()):
            self.matrix.feature_types = None

    def fit(self, step: Step, members: list[int], limits: list[tuple[int, int]]) -> Submodels:
        settings = step.build().get_xgb_params()
        if self.classes is not None and len(self.classes) > 2:
            settings |= {"objective": "multi:softprob", "num_class": len(self.classes)}
        with self.library.config_context(verbosity=step["verbosity"]):
            booster = self.library.Booster(settings, [self.matrix])
            for round_ in range(limits[-1][1]):
                booster.update(self.matrix, round_)

        def on(X: Data, rows: Array) -> Respond:
            @lru_cache(maxsize=1)
            def outputs(start: int, stop: int) -> list[Array]:
                with self.library.config_context(verbosity=step["verbosity"]):
                    predict = partial(
                        booster.predict, self._scored(X, rows), validate_features=False
                    )
                    return [predict(iteration_range=limit) for limit in limits[start:stop]]

            return lambda method, block: [
                self._response(method, output) for output in outputs(block.start, block.stop)
            ]

        methods = ("predict",) if self.classes is None else ("predict", "predict_proba")
        return Submodels(members, methods, on, self.classes)

    def _scored(self, X: Data, rows: Array) -> Any:
        if id(X) not in self.scored:
            try:
                matrix = self.library.DMatrix(X, **self.data.offsets_at(rows), **self.reading)
            except ValueError:  # such as infinities, which the estimator's `predict` accepts
                raise Declined("the rows to score do not fit in its matrix") from None
            if (matrix.feature_names, matrix.num_col()) != (self.names, self.matrix.num_col()):
                raise Declined("the test rows have other columns")
            self.scored[id(X)] = X, matrix  # X is held so that its id stays its own
        return self.scored[id(X)][1]

    def _response(self, method: str, output: Array) -> Array:
        if self.classes is None:
            return output
        if len(self.classes) > 2:
            return output.argmax(axis=1) if method == "predict" else output
        if method == "predict":
            return (output > 0.5).astype(int)
        return np.column_stack([1 - output, output])


def _matrix_refusal(step: Step, data: TrainingData) -> str | None:
    """Why the estimator would do more than train a booster on the binned rows, if so."""
    if step["tree_method"] not in (None, "auto", "hist") or step["device"] not in (None, "cpu"):
        return "it does not bin the rows ahead of the fit"
    if not (isinstance(step["objective"], str) and isinstance(step["eval_metric"], str | None)):
        return "its objective or eval_metric is not a name"
    if step["feature_weights"] is not None:
        return "it has feature_weights"
    others = data.params.keys() - {"sample_weight", "base_margin", "verbose"}
    return f"it has the fit parameter {min(others)}" if others else None


def _classes(step: Step, data: TrainingData) -> Array:
    y = np.asarray(data.target.original)
    classes = np.arange(len(np.unique(y)))
    if y.ndim != 1 or len(classes) < 2 or not np.array_equal(np.unique(y), classes):
        raise Declined("y is not one column of the classes 0, 1, ...")
    objectives = ["binary:logistic"] + ["multi:softprob"] * (len(classes) > 2)
    if step["objective"] not in objectives or (len(classes) == 2 and step["num_class"]):
        raise Declined("its objective is not the usual one for these classes")
    return classes
