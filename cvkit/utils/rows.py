"""Counting, slicing and labelling rows, whatever container holds them."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvkit.utils.private import select
from cvkit.utils.types import Array, Data, Params


def count_rows(data: Data) -> int:
    """The length of the first axis."""
    shape = getattr(data, "shape", None)
    return int(shape[0]) if shape else len(data)


def take(data: Data, rows: Array) -> Data:
    """The rows at these positions, in the same kind of container."""
    if data is None:
        return None
    if type(data) is np.ndarray:
        return data.take(rows, axis=0) if data.flags.c_contiguous else data[rows, ...]
    if hasattr(data, "get_level_values"):  # a pandas index, which scikit-learn takes for an array
        return data.take(rows)
    return select(data, rows)


def take_columns(data: Data, columns: Array) -> Data:
    """The columns at these positions."""
    if isinstance(data, np.ndarray):
        return data.take(columns, axis=1)
    return select(data, columns, axis=1)


def private_copy(data: Data) -> Data:
    """A copy that an estimator may overwrite without harm to the next one."""
    if isinstance(data, np.ndarray):
        return data.copy(order="K")
    return data.copy() if hasattr(data, "copy") else copy.copy(data)


def as_column(values: Data) -> Array:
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


def encode(values: Data, name: str) -> tuple[Array, Array]:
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


def group_codes(groups: Data) -> Array | None:
    """Each row's group as a small integer, if there are groups."""
    return None if groups is None else encode(groups, "groups")[1]


def renumber(codes: Array) -> tuple[Array, Array]:
    """As `encode`, in linear time, for small non-negative integers."""
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]


def slice_params(params: Params, n_rows: int, rows: Array) -> dict[str, Any]:
    """Metadata for some rows: whatever is as long as the data is sliced."""
    return {k: take(v, rows) if is_per_row(v, n_rows) else v for k, v in params.items()}


def is_per_row(value: Any, n_rows: int) -> bool:
    if isinstance(value, str | bytes | Mapping | set) or getattr(value, "shape", None) == ():
        return False
    sized = hasattr(value, "shape") or hasattr(value, "__len__")
    return sized and not hasattr(value, "fit") and count_rows(value) == n_rows


def is_binary(array: Array) -> bool:
    """Whether every value is 0 or 1."""
    return bool(((array == 0) | (array == 1)).all())


def most_classes(n_rows: int) -> int:
    """With more distinct values, under three rows each, a column is no set of classes."""
    return max(2, n_rows // 3)
