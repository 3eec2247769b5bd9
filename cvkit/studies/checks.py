"""Checks of arguments that several studies take."""

from typing import Any

import numpy as np

from cvkit.utils.types import Array, Params


def as_numbers(values: Any, name: str) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error


def merge_groups(groups: Any, params: Params | None) -> tuple[Any, dict[str, Any]]:
    """The groups, wherever they were given, and the other fit parameters."""
    rest = dict(params or {})
    given = rest.pop("groups", None)
    if groups is not None and given is not None:
        raise ValueError("groups is given twice: as an argument, and in params.")
    return given if groups is None else groups, rest
