"""Which candidates are simpler, for the one-standard-error rule."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvkit.engine.candidates import Candidate, is_number, levels
from cvkit.splitters.rows import Array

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
UNLIMITED = {"k": "all", "max_depth": -1}


def known_direction(name: str, model: Any) -> str | None:
    """The end of a well-known parameter at which the model is simpler."""
    path, _, parameter = name.rpartition("__")
    owner = model.get_params().get(path) if path else model
    if parameter == "gamma" and type(owner).__module__.startswith("xgboost"):
        return "larger"
    if parameter == "alpha" and type(owner).__name__.startswith("GradientBoosting"):
        return None  # there it is a quantile
    if parameter in LARGER_IS_SIMPLER:
        return "larger"
    return "smaller" if parameter in SMALLER_IS_SIMPLER else None


def complexity(
    candidates: Sequence[Candidate],
    models: Sequence[Any],
    simpler: Mapping[str, str] | None,
    order: Sequence[str] = (),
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
        pairs = zip(candidates, models, strict=True)
        keys.append(np.array([sign * _size(name, *pair) for pair in pairs]))
    return np.asarray(np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel())


def _size(name: str, candidate: Candidate, model: Any) -> float:
    value = candidate[name] if name in candidate else model.get_params().get(name, "")
    if value is None or (np.isscalar(value) and value == UNLIMITED.get(name.rpartition("__")[2])):
        return math.inf
    if not is_number(value) and not isinstance(value, bool | np.bool_):
        raise ValueError(
            f"selection='one_se' cannot order the candidates by {name!r}: one has {value!r}, "
            "which is not a number. Name other parameters in simpler."
        )
    return float(value)
