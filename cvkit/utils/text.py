"""Users' values on one line."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from cvkit.utils.estimators import own_defaults

LONGEST_VALUE = 120


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def show_value(value: Any) -> str:
    """A parameter's value on one line. Classes and functions go by their names."""
    if isinstance(value, np.generic | np.ndarray) and not value.shape:
        value = value.item()
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if isinstance(value, Pipeline):
        return shorten(" + ".join(map(show_value, _steps(value))), LONGEST_VALUE)
    if _is_estimator(value):
        return _call(type(value).__name__, _changed_settings(value))
    if isinstance(value, partial):
        arguments = [*map(show_value, value.args), *_settings(value.keywords)]
        return _call(show_value(value.func), arguments)
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return name
    text = repr(value)
    if text == object.__repr__(value):
        return type(value).__name__
    return shorten(text if isinstance(value, str) else " ".join(text.split()), LONGEST_VALUE)


def show_candidate(candidate: Mapping[str, Any]) -> str:
    return ", ".join(_settings(candidate)) or "the estimator as given"


def label_values(values: Sequence[Any]) -> list[str]:
    """Labels to be read side by side: text has no quotes, and an estimator is its class's name.

    Estimators of one class also show the settings that they do not all share.
    """
    models = {id(step): step for value in values for step in _steps(value) if _is_estimator(step)}
    settings = {key: _changed_settings(model) for key, model in models.items()}
    shared: dict[type, set[str]] = {}
    for key, model in models.items():
        shared.setdefault(type(model), set(settings[key])).intersection_update(settings[key])

    def label(step: Any) -> str:
        if id(step) not in models:
            return step if isinstance(step, str) else show_value(step)
        own = [setting for setting in settings[id(step)] if setting not in shared[type(step)]]
        return _call(type(step).__name__, own) if own else type(step).__name__

    return [" + ".join(map(label, _steps(value))) for value in values]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _steps(value: Any) -> Iterator[Any]:
    """A pipeline's steps, or else the value itself."""
    if isinstance(value, Pipeline):
        for _, step in value.steps:
            yield from _steps(step)
    else:
        yield value


def _settings(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={show_value(value)}" for name, value in values.items()]


def _changed_settings(estimator: Any) -> list[str]:
    """Those not at their default. Some libraries' reprs list every parameter, and some none."""
    defaults: dict[str, Any] = {}
    for kind in reversed(type(estimator).__mro__):
        defaults |= own_defaults(kind) if hasattr(kind, "get_params") else {}
    params = sorted(estimator.get_params(deep=False).items())
    return _settings({name: v for name, v in params if repr(v) != repr(defaults.get(name))})


def _call(name: str, arguments: Sequence[str]) -> str:
    """With as many whole arguments as fit."""
    ends = np.cumsum([len(name), *(len(argument) + 2 for argument in arguments)])[1:]
    kept = list(arguments[: int((ends <= LONGEST_VALUE).sum())])
    return f"{name}({', '.join(kept + ['…'] * (len(kept) < len(arguments)))})"
