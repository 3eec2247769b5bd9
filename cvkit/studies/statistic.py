"""Reading what a user's statistic returns: numbers, with names if it is a Series, dict or frame."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from cvkit.utils.types import Array


@dataclass(frozen=True)
class Statistic:
    values: Array
    keys: list[Hashable] | None
    """One for each value, row by row."""

    @classmethod
    def read(cls, returned: Any) -> "Statistic":
        keys, values = _keys(returned), returned
        if keys is not None:
            # As objects, since a frame's row of mixed types has no numeric dtype.
            cells = list(returned.values()) if isinstance(returned, Mapping) else returned
            values = np.array(cells, dtype=object)
            if values.size == len(keys) and all(np.ndim(cell) == 0 for cell in values.flat):
                values = values.tolist()
        if np.asarray(values).dtype.kind not in "biuf":
            raise TypeError(
                "statistic must return a number, or an array, Series or dict of numbers, got "
                f"{returned!r}."
            )
        return cls(np.asarray(values, dtype=float), keys)

    @property
    def names(self) -> tuple[str, ...] | None:
        return None if self.keys is None else tuple(map(_name, self.keys))

    def in_order_of(self, first: "Statistic") -> Array:
        """The values matched by name, since a statistic may sort them anew for each fit."""
        if self.values.shape != first.values.shape:
            raise ValueError("statistic returns another shape on a resample than on all rows.")
        if self.keys is None or first.keys is None or self.names == first.names:
            return self.values
        position = {key: index for index, key in enumerate(self.keys)}
        if len(position) < len(self.keys) or position.keys() != set(first.keys):
            raise ValueError(
                "statistic returns other names on a resample than on all rows. Return the same "
                "ones each time, or a plain array to match the values by position."
            )
        return self.values.ravel()[[position[key] for key in first.keys]].reshape(self.values.shape)


def _keys(returned: Any) -> list[Hashable] | None:
    if hasattr(returned, "columns"):
        rows = getattr(returned, "index", range(len(returned)))
        return list(returned.columns if len(rows) == 1 else product(rows, returned.columns))
    return list(returned.keys()) if hasattr(returned, "keys") else None


def _name(key: Hashable) -> str:
    if isinstance(key, tuple):
        return ", ".join(map(str, key))
    return str(key) if isinstance(key, str) else f"statistic[{key}]"
