"""Which candidates are simpler, for the one-standard-error rule."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from cvkit.planning.candidates import Candidate, levels
from cvkit.utils.estimators import own_name
from cvkit.utils.identity import inherits
from cvkit.utils.types import Array, Estimator
from cvkit.utils.validation import is_number

LARGER_IS_SIMPLER = {
    "alpha",
    "ccp_alpha",
    "l2_regularization",
    "min_child_samples",
    "min_child_weight",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "min_weight_fraction_leaf",
    "n_neighbors",
    "radius",
    "reg_alpha",
    "reg_lambda",
    "reg_param",
    "shrinkage",
    "var_smoothing",
}
SMALLER_IS_SIMPLER = {
    "C",
    "degree",
    "gamma",
    "k",
    "max_depth",
    "max_iter",
    "max_leaf_nodes",
    "n_clusters",
    "n_components",
    "n_estimators",
    "n_features_to_select",
    "n_knots",
    "n_nonzero_coefs",
    "num_leaves",
    "percentile",
}
COUNTS_OR_SHARES = {
    *("max_df", "max_features", "max_samples", "min_df", "min_samples_leaf", "min_samples_split"),
    *("n_components", "n_features_to_select"),
}
"""An integer is a count, and a float a share of something that depends on the data."""
NONE_MEANS = {"shrinkage": 0.0}
"""Elsewhere None lifts a limit."""
XGBOOST_NONE_MEANS = {
    "gamma": 0,
    "max_depth": 6,
    "min_child_weight": 1,
    "n_estimators": 100,
    "reg_alpha": 0,
    "reg_lambda": 1,
}
XGBOOST = ("xgboost.XGBModel",)
OTHER_MEANINGS: dict[str, dict[str, str | None]] = {
    "gamma": {"xgboost.XGBModel": "larger"},
    "alpha": {
        "sklearn.BaseGradientBoosting": None,  # a quantile
        "lightgbm.LGBMModel": None,
        "sklearn.BaseLabelPropagation": None,
        "sklearn._BaseFilter": "smaller",  # the p-value up to which features are kept
    },
}


def is_unlimited(parameter: str, value: Any) -> bool:
    """Whether the value lifts the limit that a parameter sets."""
    if is_number(value) and parameter in ("max_depth", "max_iter"):
        return bool(value < 0 or (value == 0 and parameter == "max_depth"))
    if is_number(value):
        return bool(value == math.inf)
    return value is None or (parameter == "k" and isinstance(value, str) and value == "all")


def known_direction(name: str, model: Estimator) -> str | None:
    """The end of a well-known parameter at which the model is simpler."""
    owner, parameter = _owner(name, model)
    for kind, direction in OTHER_MEANINGS.get(parameter, {}).items():
        if inherits(owner, [kind]):
            return direction
    if parameter in LARGER_IS_SIMPLER:
        return "larger"
    return "smaller" if parameter in SMALLER_IS_SIMPLER else None


def _owner(name: str, model: Estimator) -> tuple[Any, str]:
    path, _, parameter = name.rpartition("__")
    return model.get_params().get(path) if path else model, parameter


def complexity(
    candidates: Sequence[Candidate],
    models: Sequence[Estimator],
    simpler: Mapping[str, str] | None,
    order: Sequence[str],
) -> Array:
    """A rank for each candidate, 0 for the simplest. Without `simpler`, keys go in `order`."""
    directions: Mapping[str, str | None] | None = simpler
    if directions is None:
        varying = levels(candidates)
        names = dict.fromkeys(name for name in (*order, *varying) if name in varying)
        directions = {n: known_direction(n, models[int(varying[n].argmax())]) for n in names}
    keys = [np.zeros(len(candidates))]
    for name, direction in directions.items():
        if direction not in ("larger", "smaller"):
            raise ValueError(
                f"selection='one_se' does not know which values of {name!r} are simpler. Pass "
                "simpler={name: 'larger' or 'smaller'} for the numeric parameters that order them."
            )
        if not any(name in candidate for candidate in candidates):
            raise ValueError(f"simpler names {name!r}, which is not in param_grid.")
        sign = 1 if direction == "smaller" else -1
        sizes = [_size(name, *pair) for pair in zip(candidates, models, strict=True)]
        kinds = {isinstance(size, Integral) for size in sizes if math.isfinite(size)}
        if own_name(name) in COUNTS_OR_SHARES and len(kinds) > 1:
            raise ValueError(
                f"selection='one_se' cannot order the candidates by {name!r}: some values are "
                "counts and some are shares. Use one kind, or name other parameters in simpler."
            )
        keys.append(sign * np.array(sizes, dtype=float))
    return np.asarray(np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel())


def _size(name: str, candidate: Candidate, model: Estimator) -> float:
    value = candidate[name] if name in candidate else model.get_params().get(name, "")
    parameter = own_name(name)
    if value is None:
        xgboost = inherits(_owner(name, model)[0], XGBOOST)
        value = (XGBOOST_NONE_MEANS if xgboost else NONE_MEANS).get(parameter)
    if is_unlimited(parameter, value):
        return math.inf
    if not is_number(value) and not isinstance(value, bool | np.bool_):
        raise ValueError(
            f"selection='one_se' cannot order the candidates by {name!r}: one has {value!r}, "
            "which is not a number. Name other parameters in simpler."
        )
    return int(value) if isinstance(value, Integral) else float(value)
