"""Checks of the options that do not depend on the data."""

import os
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from cvkit.metrics.scorers import is_multimetric


def _flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _one_of(*options: str | None) -> tuple[Callable[[Any], bool], str]:
    def test(value: Any) -> bool:
        return (value is None or isinstance(value, str)) and value in options

    return test, "one of " + ", ".join(map(repr, options))


FLAG = _flag, "True or False"
RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "aggregate": _one_of("auto", "folds", "pooled"),
    "selection": _one_of("min", "one_se"),
    "optimism": _one_of("bootstrap", "nested", None),
    "correction": _one_of("burman", ".632", ".632+", None),
    "simpler": (
        lambda v: (
            v is None or (isinstance(v, Mapping) and set(v.values()) <= {"larger", "smaller"})
        ),
        "a dict from parameter names to 'larger' or 'smaller'",
    ),
    "confidence_level": (lambda v: isinstance(v, Real) and 0 < float(v) < 1, "between 0 and 1"),
    "validation_size": (
        lambda v: v is None or (isinstance(v, Real) and 0 < float(v) < 1),
        "a share between 0 and 1",
    ),
    "max_time": (
        lambda v: v is None or (isinstance(v, Real) and not _flag(v) and float(v) >= 0),
        "a number of seconds, 0 or more",
    ),
    "race": FLAG,
    "shortcuts": (lambda v: _flag(v) or _one_of("redraw")[0](v), "True, False or 'redraw'"),
    "keep_predictions": FLAG,
    "return_train_score": FLAG,
    "checkpoint": (lambda v: v is None or isinstance(v, str | os.PathLike), "a folder's path"),
    "refit": (
        lambda v: _flag(v) or isinstance(v, str) or callable(v),
        "True, False, a metric's name or a function",
    ),
    "n_jobs": (lambda v: v is None or (isinstance(v, Integral) and v != 0), "a non-zero integer"),
    "pre_dispatch": (lambda v: isinstance(v, Integral | str), "an integer or an expression"),
    "verbose": (lambda v: isinstance(v, Integral | np.bool_) and int(v) >= 0, "0 or more"),
    "error_score": (lambda v: isinstance(v, Real) or _one_of("raise")[0](v), "'raise' or a number"),
}


def check_arguments(**arguments: Any) -> None:
    """Refuse a value that its option cannot take. Names without a rule are checked elsewhere."""
    for name, value in arguments.items():
        if name in RULES and not RULES[name][0](value):
            raise ValueError(f"{name} must be {RULES[name][1]}, got {value!r}.")


def check_combination(tuner: Mapping[str, Any]) -> None:
    """Refuse options that mean nothing together."""
    if (tuner["param_grid"] is None) == (tuner["param_distributions"] is None):
        raise ValueError("Give either param_grid or param_distributions, and not both.")
    one_se, by_function = tuner["selection"] == "one_se", callable(tuner["refit"])
    several = is_multimetric(tuner["scoring"])
    if several:
        check_refit(tuner["refit"], tuner["scoring"])
    needs_metric = {
        "selection='one_se'": one_se,
        "race=True": tuner["race"],
        "optimism='nested'": tuner["optimism"] == "nested",
    }
    asked = [option for option, on in needs_metric.items() if on]
    if asked and by_function:
        raise ValueError(f"{asked[0]} cannot follow a callable refit, which picks its own winner.")
    if asked and several and not isinstance(tuner["refit"], str):
        raise ValueError(f"With several metrics, {asked[0]} needs refit to name one of them.")
    if tuner["race"] and len(asked) > 1:
        other = next(option for option in asked if option != "race=True")
        raise ValueError(f"race=True drops candidates whose losses {other} needs. Choose one.")


def check_refit(refit: Any, metrics: Any) -> None:
    if refit and not callable(refit) and not (isinstance(refit, str) and refit in metrics):
        raise ValueError(
            "For multi-metric scoring, the parameter refit must be set to a scorer key or a "
            f"callable to refit by, or to False; got {refit!r}."
        )
