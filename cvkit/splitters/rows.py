"""Counting, slicing and labelling rows, whatever container holds them."""

import copy
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


def count_rows(data: Any) -> int:
    """The length of the first axis."""
    shape = getattr(data, "shape", None)
    return int(shape[0]) if shape else len(data)


def take(data: Any, rows: Array) -> Any:
    """The rows at these positions, in the same kind of container."""
    if data is None:
        return None
    if type(data) is np.ndarray:
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows, ...]
    if hasattr(data, "get_level_values"):  # a pandas index, which scikit-learn takes for an array
        return data.take(rows)
    return _safe_indexing(data, rows)


def take_columns(data: Any, columns: Array) -> Any:
    """The columns at these positions."""
    if isinstance(data, np.ndarray):
        return data.take(columns, axis=1)
    return _safe_indexing(data, columns, axis=1)


def private_copy(data: Any) -> Any:
    """A copy that an estimator may overwrite without harm to the next one."""
    if isinstance(data, np.ndarray):
        return data.copy(order="K")
    return data.copy() if hasattr(data, "copy") else copy.copy(data)


def as_column(values: Any) -> Array:
    """`values` as an array, with a single column flattened."""
    array = np.asarray(values)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def find_missing(values: Array) -> Array:
    """A mask of NaN, NaT, None and pandas' NA."""
    if values.dtype != object:
        return np.asarray(values != values)
    flat = values.ravel().tolist()
    if set(map(type, flat)) <= {str}:
        return np.zeros(values.shape, dtype=bool)
    # NA compares as NA, which is neither true nor false.
    same = (value is not None and value == value for value in flat)
    return np.array([s is not True and s is not np.True_ for s in same]).reshape(values.shape)


def encode(values: Any, name: str) -> tuple[Array, Array]:
    """The sorted distinct labels, and each row's position among them."""
    column = as_column(values)
    if column.ndim != 1:
        raise ValueError(f"{name} must hold one label per row, but has shape {column.shape}.")
    missing = find_missing(column)
    if missing.any():
        raise ValueError(f"{name} has a missing value (NaN), first in row {missing.argmax()}.")
    if column.dtype != object:
        labels, codes = np.unique(column, return_inverse=True)
        return labels, codes
    flat = column.tolist()
    try:
        distinct = sorted(set(flat))
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types: {error}.") from error
    position = {label: code for code, label in enumerate(distinct)}
    return np.fromiter(distinct, object), np.fromiter(map(position.get, flat), np.intp)


def group_codes(groups: Any) -> Array | None:
    """Each row's group as a small integer, if there are groups."""
    return None if groups is None else encode(groups, "groups")[1]


def renumber(codes: Array) -> tuple[Array, Array]:
    """As `encode`, in linear time, for small non-negative integers."""
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]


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
