"""Checks of numbers and seeds."""

from numbers import Integral, Number
from typing import Any

import numpy as np

from cvkit.utils.types import Seed


def check_count(name: str, value: Any, least: int) -> None:
    """Refuse anything but an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}.")


def draw_seed(random_state: Seed) -> int:
    """One integer that stands for a seed of any form."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if not isinstance(random_state, Integral) or not 0 <= random_state < 2**32:
        raise ValueError(
            "random_state must be an integer from 0 to 2**32 - 1, a RandomState, a Generator "
            f"or None, got {random_state!r}."
        )
    return int(random_state)


def is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)
