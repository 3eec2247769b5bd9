"""Checks of the data that come before any fit."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import get_tags, indexable

from cvkit.metrics.target import Target
from cvkit.utils.estimators import offset_of, takes_offset
from cvkit.utils.identity import class_of
from cvkit.utils.rows import count_rows, find_missing, is_per_row
from cvkit.utils.types import Array, Data, Estimator, Params


def check_estimator(estimator: Estimator) -> None:
    if not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must have a fit method, got {estimator!r}.")


def check_data(X: Data, y: Data, params: Params) -> tuple[Any, Any, dict[str, Any]]:
    """X, y and the metadata in containers that can be sliced by position."""
    (X,), y = indexable(X), _sliceable(y)
    if not hasattr(X, "__len__") and not getattr(X, "shape", None):
        raise TypeError(f"X must be a collection of rows, got {type(X).__name__}.")
    n_rows = count_rows(X)
    for name, value in (("y", y), ("groups", params.get("groups"))):
        if isinstance(value, str):
            raise ValueError(f"{name} must hold one value per row, not a name: try X[{value!r}].")
        if value is not None and not is_per_row(value, n_rows):
            length = count_rows(value) if np.ndim(value) else 1
            raise ValueError(
                f"Found inconsistent numbers of samples: X has {n_rows} rows, {name} has {length}."
            )
    _check_index(X, y)
    sliceable = {k: _sliceable(v) for k, v in params.items() if is_per_row(v, n_rows)}
    return X, y, {**params, **sliceable}


def _sliceable(values: Any) -> Any:
    """A bare pandas array, such as a string column's `.values`, becomes a numpy array."""
    if hasattr(values, "to_numpy") and hasattr(values, "isna") and not hasattr(values, "index"):
        return np.asarray(values)
    return indexable(values)[0]


def _check_index(X: Data, y: Data) -> None:
    if not all(
        hasattr(getattr(data, "index", None), "equals") for data in (X, y)
    ) or X.index.equals(y.index):
        return
    if X.index.isin(y.index).all() and y.index.isin(X.index).all():
        warnings.warn(
            "X and y have the same index labels in different orders. Rows are paired by position; "
            "to pair them by label, pass y.loc[X.index].",
            UserWarning,
            stacklevel=6,
        )


def check_target(target: Target, finals: Sequence[Estimator], *, metric_needs_it: bool) -> None:
    """Refuse a y that is absent or has gaps, if the estimator or the metric is known to."""
    own = all(
        class_of(final).startswith("sklearn.")
        and not isinstance(final, MetaEstimatorMixin)
        and get_tags(final).target_tags.required
        for final in finals
    )
    if target.given is None and own:
        name = type(finals[0]).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if target.array is None or target.classes is not None or not (own or metric_needs_it):
        return
    checks = [("NaN", find_missing(target.array))]
    if target.array.dtype.kind == "f":
        checks.append(("infinity", np.isinf(target.array)))
    for what, mask in checks:
        if mask.any():
            row = np.argwhere(mask)[0][0]
            raise ValueError(
                f"Input y contains {what}, first in row {row}. Drop or fill such rows."
            )


def check_weight(weight: Any, n_rows: int) -> Array:
    """The weights of a score, as floats."""
    if weight is None:
        return np.broadcast_to(1.0, n_rows)
    values = np.asarray(weight, dtype=float)
    if values.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {values.shape}, but there are {n_rows} rows.")
    if not np.isfinite(values).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if not values.any():
        raise ValueError("sample_weight must contain at least one non-zero number.")
    return values


def check_square(X: Data) -> None:
    shape = getattr(X, "shape", None)
    if shape is None:
        raise ValueError("A precomputed kernel must be an array or a sparse matrix.")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"X should be a square kernel matrix, but has shape {shape}.")


def find_offsets(
    fit_params: Params, n_rows: int, models: Sequence[Estimator], needs_estimator: bool
) -> dict[str, str]:
    """For each keyword that predicting needs, its name among the fit parameters."""
    offsets = {}
    for name, value in fit_params.items():
        if (keyword := offset_of(name)) and is_per_row(value, n_rows):
            offsets[keyword] = name
            if needs_estimator or not all(takes_offset(model, keyword) for model in models):
                where = "this scorer" if needs_estimator else "the estimator's predict"
                warnings.warn(
                    f"{name} shifts the fits, but cannot be passed to {where}. The scores are of "
                    "predictions without it, so they can mislead.",
                    UserWarning,
                    stacklevel=5,
                )
    return offsets
