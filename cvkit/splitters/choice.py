"""From the `cv` argument to a splitter."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from cvkit.splitters.base import count_units
from cvkit.splitters.kfold import KFoldSplit, OrderedGroupFolds
from cvkit.splitters.rolling import RollingOriginSplit, time_codes
from cvkit.splitters.rows import Array, check_count, count_rows

DEFAULT_FOLDS = 10
FEWEST_ROWS_TO_JUDGE_ORDER = 6
STRONG_CORRELATION = 0.5
SIGNIFICANT_Z = 3.0
SORTED = "The rows are ordered: y is sorted."
SERIAL = "The rows are ordered: y is strongly correlated from one row to the next."
WAYS_OUT = (
    "Pass cv=RollingOriginSplit() if the rows are a time series, or cv=KFoldSplit() if their "
    "order means nothing."
)


@dataclass(frozen=True)
class Choice:
    """A splitter, and what was learned about the rows in choosing it."""

    splitter: Any
    note: str = ""
    default: bool = False
    in_sequence: bool = False
    """Neighbouring rows are dependent, and the folds keep them together."""


def choose_splitter(
    cv: Any,
    X: Any,
    y: Any,
    groups: Array | None,
    *,
    stratify: bool,
    response: Array | None,
    seed: int,
) -> Choice:
    """Resolve `cv`. `response` is a regressor's numeric target, which is checked for order."""
    if cv is not None and not isinstance(cv, Integral):
        return Choice(check_cv(cv))
    n_rows = count_rows(X)
    order = _row_order(response) if response is not None and groups is None else ""
    if cv is not None:
        k = int(cv)
        check_count("cv", cv, 2)
        count_units(n_rows, groups, k, f"cv={k}")
        if groups is not None:
            return Choice(OrderedGroupFolds(k, stratify=stratify))
        note = order and f"{order} cv={k} cuts the folds in row order. {WAYS_OUT}"
        return Choice((StratifiedKFold if stratify else KFold)(k), note, in_sequence=bool(order))
    times = time_codes(X, y, None) if groups is None else None
    if times is not None and times.any():
        note = "The index holds dates, so each split trains on the past and tests forward in time."
        return Choice(RollingOriginSplit(min(5, int(times.max()))), note)
    k = min(DEFAULT_FOLDS, count_units(n_rows, groups, 2, "Cross-validation"))
    if order == SERIAL:
        note = f"{order} The folds keep that order, since shuffling would flatter. {WAYS_OUT}"
        choice = Choice(KFold(k), note, default=True, in_sequence=True)
    else:
        note = order and f"{order} The folds are shuffled. {WAYS_OUT}"
        choice = Choice(KFoldSplit(k, stratify=stratify, random_state=seed), note, True)
    if note:
        warnings.warn(note, UserWarning, stacklevel=4)
    return choice


def _row_order(response: Array) -> str:
    """SORTED, SERIAL or nothing."""
    n_rows = len(response)
    columns = response.reshape(n_rows, -1).astype(float)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if n_rows < FEWEST_ROWS_TO_JUDGE_ORDER or not columns.size:
        return ""
    steps = np.diff(columns, axis=0)
    if ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).any():
        return SORTED
    centred = columns - columns.mean(axis=0)
    correlation = ((centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)).max()
    return SERIAL if correlation > max(STRONG_CORRELATION, SIGNIFICANT_Z / n_rows**0.5) else ""
