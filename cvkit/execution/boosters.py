"""Each boosting library's interface for early stopping. None is imported unless it is in use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.preprocessing import LabelEncoder

from cvkit.utils.identity import inherits
from cvkit.utils.types import Data, Estimator, Params

VALIDATION_KEYWORDS = {"eval_set", "eval_X", "X_val"}


@dataclass(frozen=True)
class Stop:
    """Where one fit stopped."""

    rounds: int
    """Of the model that was scored."""
    at_limit: bool
    derived: Mapping[str, float] = field(default_factory=dict)
    """Defaults that the library chose by the limit, and would choose otherwise for a refit."""


@dataclass(frozen=True)
class HeldOut:
    """The validation rows, as the last step sees them."""

    X: Data
    y: Data
    params: Params
    """The fit parameters, for these rows."""
    y_fitted: Data


class Booster:
    """`params` are always the keywords of the model's own `fit`."""

    bases: ClassVar[Sequence[str]]
    switch: ClassVar[str]
    """How a user turns stopping on."""
    per_row: ClassVar[Mapping[str, str]]
    """For each keyword that holds a value a row, that for the validation rows' values."""
    settings: ClassVar[Params] = {}
    """Set for every fit that is given validation rows."""

    def stops(self, model: Any, params: Params) -> bool:
        """Whether it would stop early, given validation rows."""
        raise NotImplementedError

    def needs_rows(self, model: Any, params: Params) -> bool:
        """Whether it is told to stop early, and cannot find validation rows by itself."""
        return self.stops(model, params)

    def keywords(self, model: Any, held: HeldOut) -> dict[str, Any]:
        """Those that pass the validation rows."""
        raise NotImplementedError

    def read(self, fitted: Any) -> Stop:
        raise NotImplementedError

    def for_refit(self, model: Any, stop: Stop) -> Any:
        """The model with stopping off, and with as many rounds as `stop` has."""
        raise NotImplementedError

    def without_stopping(self, keyword: str, value: Any) -> Any:
        """A fit parameter as the refit takes it."""
        return value

    def _own(self, held: HeldOut) -> dict[str, Any]:
        params = held.params
        return {
            own: params[name] for name, own in self.per_row.items() if params.get(name) is not None
        }


def _lengths(results: Mapping[str, Mapping[str, Sequence[float]]]) -> int:
    """How many rounds were evaluated."""
    return max(len(values) for metrics in results.values() for values in metrics.values())


def _set(model: Any, names: Sequence[str]) -> list[str]:
    """Those of a parameter's names under which it has a value."""
    params = model.get_params(deep=False)
    return [name for name in names if params.get(name) is not None]


class Histogram(Booster):
    """It does not roll back, so its model includes the rounds that did not help."""

    bases = ("sklearn.BaseHistGradientBoosting",)
    switch = "early_stopping=True"
    per_row: ClassVar = {"sample_weight": "sample_weight_val"}
    settings: ClassVar = {"early_stopping": True}  # "auto" may ignore the rows on small data

    def stops(self, model: Any, params: Params) -> bool:
        return bool(model.early_stopping)

    def needs_rows(self, model: Any, params: Params) -> bool:
        return False

    def keywords(self, model: Any, held: HeldOut) -> dict[str, Any]:
        return {"X_val": held.X, "y_val": held.y, **self._own(held)}

    def read(self, fitted: Any) -> Stop:
        return Stop(int(fitted.n_iter_), bool(fitted.n_iter_ >= fitted.max_iter))

    def for_refit(self, model: Any, stop: Stop) -> Any:
        return model.set_params(early_stopping=False, max_iter=stop.rounds)


@cache
def _encodes_eval_y() -> bool:
    """LightGBM 4.7 encodes y and not `eval_y`, so labels such as 1 and 2 are silently misread."""
    X, y = np.zeros((2, 1)), np.array(["a", "b"])
    model = import_module("lightgbm").LGBMClassifier(n_estimators=1, verbose=-1, n_jobs=1)
    try:
        model.fit(X, y, eval_X=X.copy(), eval_y=y.copy())
    except (TypeError, ValueError):
        return False
    return True


class LightGBM(Booster):
    bases = ("lightgbm.LGBMModel",)
    switch = "early_stopping_round"
    per_row: ClassVar = {"sample_weight": "eval_sample_weight", "init_score": "eval_init_score"}
    patience = "early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"
    limits = (
        *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round"),
        *("num_rounds", "nrounds", "num_boost_round", "max_iter", "n_estimators"),
    )

    def stops(self, model: Any, params: Params) -> bool:
        own = model.get_params(deep=False)
        if "dart" in (own.get(name) for name in ("boosting_type", "boosting", "boost")):
            return False
        callbacks = params.get("callbacks") or ()
        by_callback = len(self.without_stopping("callbacks", callbacks)) < len(callbacks)
        return by_callback or any(own[name] > 0 for name in _set(model, self.patience))

    def keywords(self, model: Any, held: HeldOut) -> dict[str, Any]:
        rows: dict[str, Any] = {"eval_set": [(held.X, held.y)]}
        if "eval_X" in signature(model.fit).parameters:  # `eval_set` is then deprecated
            rows = {"eval_X": held.X, "eval_y": held.y}
            if is_classifier(model) and not _encodes_eval_y():
                rows["eval_y"] = LabelEncoder().fit(held.y_fitted).transform(held.y)
        if is_classifier(model) and model.class_weight is not None:
            rows["eval_class_weight"] = held.params.get("eval_class_weight") or [model.class_weight]
        return rows | {name: [values] for name, values in self._own(held).items()}

    def read(self, fitted: Any) -> Stop:
        limit, ran = (
            fitted.get_params()[_set(fitted, self.limits)[0]],
            _lengths(fitted.evals_result_),
        )
        return Stop(int(fitted.best_iteration_ or ran), bool(ran >= limit))

    def for_refit(self, model: Any, stop: Stop) -> Any:
        model.set_params(**dict.fromkeys(_set(model, self.patience), 0))
        return model.set_params(**dict.fromkeys(_set(model, self.limits), stop.rounds))

    def without_stopping(self, keyword: str, value: Any) -> Any:
        if keyword != "callbacks":
            return value
        return [one for one in value or () if not getattr(one, "stopping_rounds", 0) > 0]


class XGBoost(Booster):
    bases = ("xgboost.XGBModel",)
    switch = "early_stopping_rounds"
    per_row: ClassVar = {
        "sample_weight": "sample_weight_eval_set",
        "base_margin": "base_margin_eval_set",
        "qid": "eval_qid",
    }

    def stops(self, model: Any, params: Params) -> bool:
        by_callback = len(self._other_callbacks(model)) < len(model.callbacks or ())
        return by_callback or bool(model.early_stopping_rounds)

    def keywords(self, model: Any, held: HeldOut) -> dict[str, Any]:
        own = {name: [values] for name, values in self._own(held).items()}
        return {"eval_set": [(held.X, held.y)], "verbose": held.params.get("verbose", False), **own}

    def read(self, fitted: Any) -> Stop:
        at_limit = _lengths(fitted.evals_result()) >= fitted.get_num_boosting_rounds()
        return Stop(int(fitted.best_iteration) + 1, bool(at_limit))

    def for_refit(self, model: Any, stop: Stop) -> Any:
        model.set_params(early_stopping_rounds=None, callbacks=self._other_callbacks(model) or None)
        return model.set_params(n_estimators=stop.rounds)

    def _other_callbacks(self, model: Any) -> list[Any]:
        return [
            one for one in model.callbacks or () if not inherits(one, ["xgboost.EarlyStopping"])
        ]


class CatBoost(Booster):
    bases = ("catboost.CatBoost",)
    switch = "early_stopping_rounds"
    per_row: ClassVar = {"sample_weight": "weight", "baseline": "baseline", "group_id": "group_id"}
    patience = "early_stopping_rounds", "od_wait", "od_pval", "od_type"
    limits = "iterations", "n_estimators", "num_boost_round", "num_trees"
    derived = "learning_rate", "leaf_estimation_iterations", "max_ctr_complexity"
    columns = "cat_features", "text_features", "embedding_features"

    def stops(self, model: Any, params: Params) -> bool:
        own = model.get_params()
        asked = [params.get(self.switch), *map(own.get, self.patience[:3])]
        return any(asked) or own.get("od_type") == "Iter"

    def needs_rows(self, model: Any, params: Params) -> bool:
        """Without them it runs every round, and does not say so."""
        return self.stops(model, params) and not _set(model, ["eval_fraction"])

    def keywords(self, model: Any, held: HeldOut) -> dict[str, Any]:
        given = {**model.get_params(), **{k: v for k, v in held.params.items() if v is not None}}
        columns = {name: given.get(name) for name in self.columns}
        return {
            "eval_set": import_module("catboost").Pool(held.X, held.y, **columns, **self._own(held))
        }

    def read(self, fitted: Any) -> Stop:
        chosen, given = fitted.get_all_params(), _set(fitted, self.derived)
        given += ["learning_rate"] * len(_set(fitted, ["eta"]))
        derived = {
            name: chosen[name] for name in self.derived if name in chosen and name not in given
        }
        at_limit = _lengths(fitted.get_evals_result()) >= chosen["iterations"]
        return Stop(int(fitted.tree_count_), bool(at_limit), derived)

    def for_refit(self, model: Any, stop: Stop) -> Any:
        """A new one, since it cannot be cloned once a parameter has been set to None."""
        dropped = *self.patience, *self.limits, "use_best_model"
        kept = {name: value for name, value in model.get_params().items() if name not in dropped}
        limit = (_set(model, self.limits) or self.limits)[0]
        return type(model)(**{**kept, **stop.derived, limit: stop.rounds})

    def without_stopping(self, keyword: str, value: Any) -> Any:
        return None if keyword in (self.switch, "use_best_model") else value


BOOSTERS = Histogram(), LightGBM(), XGBoost(), CatBoost()


def find_booster(model: Estimator) -> Booster | None:
    return next((booster for booster in BOOSTERS if inherits(model, booster.bases)), None)


def median_stop(stops: Sequence[Stop]) -> Stop:
    """What a refit on all rows takes from the fits on the splits."""
    derived = {
        name: np.sort([stop.derived[name] for stop in stops if name in stop.derived])
        for stop in stops
        for name in stop.derived
    }
    return Stop(
        round(float(np.median([stop.rounds for stop in stops]))),
        any(stop.at_limit for stop in stops),
        {name: values[len(values) // 2].item() for name, values in derived.items()},
    )
