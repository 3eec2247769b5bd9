"""Checks of arguments that several studies take."""

from typing import Any

import numpy as np

from cvkit.utils.types import Array


def as_numbers(values: Any, name: str) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error
