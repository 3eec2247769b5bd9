"""The columns and index levels of pandas and polars frames, with neither library imported."""

from collections.abc import Hashable, Iterator
from typing import Any

from cvkit.utils.types import Data


def columns_of(X: Data, kinds: str = "") -> Iterator[tuple[Hashable, Any]]:
    """Each column with its name. `kinds` are numpy's codes of the types to skip, such as "f"."""
    if hasattr(X, "iloc") and hasattr(X, "columns"):
        for position, (name, dtype) in enumerate(X.dtypes.items()):
            if dtype.kind not in kinds:
                yield name, X.iloc[:, position]
    elif hasattr(X, "get_columns"):
        for column in X.get_columns():
            dtype = column.dtype
            if ("f" if dtype.is_float() else "i" if dtype.is_integer() else "O") not in kinds:
                yield column.name, column


def levels_of(data: Any) -> list[tuple[Hashable, Any]]:
    """Each level of a pandas index with its name, which may be None."""
    index: Any = getattr(data, "index", None)
    return [(name, index.get_level_values(i)) for i, name in enumerate(getattr(index, "names", ()))]
