"""The kinds of object that users hand to cvkit."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = Any
"""Rows in any container: an array, a frame, a series, a sparse matrix or a list."""
Axes: TypeAlias = Any
"""matplotlib's, which is optional."""
Params: TypeAlias = Mapping[str, Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
MetricName: TypeAlias = str | None
"""The user's name for one of several metrics. A lone metric has none."""


class Estimator(Protocol):
    """scikit-learn's interface. Its other methods and its fitted attributes vary by kind."""

    def fit(self, X: Data, y: Data = None, **params: Any) -> Any: ...
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **params: Any) -> Any: ...
    def __getattr__(self, name: str) -> Any: ...
    def __setattr__(self, name: str, value: Any) -> None: ...


class Scorer(Protocol):
    """It returns a number, or a dict of them."""

    def __call__(self, estimator: Estimator, X: Data, *y: Data, **params: Any) -> Any: ...


class CrossValidator(Protocol):
    """A splitter, cvkit's or another."""

    def split(self, X: Data, y: Data = None, groups: Data = None) -> Iterable[tuple[Any, Any]]: ...
    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int: ...
