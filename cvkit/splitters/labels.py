"""The classes, labels or events in y, whatever kind of estimator is to learn them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from cvkit.utils.rows import as_column, encode, is_binary, most_classes
from cvkit.utils.types import Array, Data

MOST_CLASSES = 10
"""Beside a column of 0s and 1s, one with more values than this is taken for survival times."""


@dataclass(frozen=True)
class Labels:
    """Pairs of a row and a class or label that it has."""

    n_rows: int
    rows: Array
    codes: Array
    several: bool = False
    """Whether a row can have more than one, or none."""
    events: bool = False
    """Whether they are the event indicators of survival data."""

    @classmethod
    def of_codes(cls, codes: Array, *, events: bool = False) -> "Labels":
        return cls(len(codes), np.arange(len(codes)), codes, events=events)

    @classmethod
    def of_matrix(cls, matrix: Any) -> "Labels":
        rows, codes = matrix.nonzero()
        return cls(matrix.shape[0], rows, codes, several=True)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @cached_property
    def strata(self) -> Array:
        """One code for each row: with several labels, that of its rarest."""
        if not self.several:
            return self.codes
        rarity = np.argsort(np.argsort(self.sizes, kind="stable"))
        strata = np.full(self.n_rows, len(self.sizes))
        np.minimum.at(strata, self.rows, rarity[self.codes])
        return np.asarray(np.unique(strata, return_inverse=True)[1])

    @cached_property
    def in_blocks(self) -> bool:
        """Whether rows that are labelled alike all stand together, as they would not by chance."""
        marks = np.random.default_rng(0).random(len(self.sizes))
        kinds = np.bincount(self.rows, marks[self.codes], self.n_rows)
        starts = np.flatnonzero(np.diff(kinds, prepend=-1))
        lengths = np.diff(starts, append=self.n_rows)
        if len(starts) > self.n_rows // 2 or self.n_rows - lengths.max() < 2:
            return False
        return len(np.unique(kinds[starts])) == len(starts)

    def indicators(self, most: int) -> list[Array]:
        """For each row, whether it has a class or label. Beyond `most`, some are taken together."""
        count = min(most, 1 if len(self.sizes) == 2 and not self.several else len(self.sizes))
        table = np.zeros((most, self.n_rows), dtype=bool)
        table[self.codes % most, self.rows] = True
        return list(table[:count])

    def held_by(self, groups: Array | None) -> Any:
        """A sparse matrix of the rows that each group has of each label."""
        owners = self.rows if groups is None else groups[self.rows]
        n_owners = self.n_rows if groups is None else int(groups.max()) + 1
        shape = n_owners, len(self.sizes)
        return coo_array((np.ones(len(owners)), (owners, self.codes)), shape).tocsc()


def read_labels(y: Data) -> Labels:
    """Any y as labels. The values of a continuous one are numbered in order."""
    if issparse(y):
        return Labels.of_matrix(y)
    array = as_column(y)
    if (events := _events(array)) is not None:
        return Labels.of_codes(encode(events, "y")[1], events=True)
    if array.ndim != 2:
        return Labels.of_codes(encode(array, "With stratify=True, y")[1])
    if is_binary(array):
        return Labels.of_matrix(array)
    columns = [encode(column, "With stratify=True, y") for column in array.T]
    if any(len(values) > most_classes(len(array)) for values, _ in columns):
        raise ValueError("With stratify=True, a y of several columns must hold labels.")
    starts = np.cumsum([0, *(len(values) for values, _ in columns)])
    codes = np.concatenate([start + own for start, (_, own) in zip(starts, columns, strict=False)])
    return Labels(len(array), np.tile(np.arange(len(array)), len(columns)), codes, several=True)


def find_labels(y: Data, kind: str | None) -> Labels | None:
    """The labels in y if it holds any, for an estimator of this kind."""
    try:
        array = y if issparse(y) else as_column(y)
        if kind == "regressor" and array.dtype.kind in "iuf" and not issparse(y):
            two = array.ndim == 1 and np.isin(array[:1000], [array.min(), array.max()]).all()
            if not two and _events(array) is None:
                return None
        labels = read_labels(y)
    except (TypeError, ValueError):  # None, gaps, ragged rows, or several continuous columns
        return None
    if kind == "classifier" and array.dtype == object and not isinstance(array.flat[0], str):
        return None  # no labels to scikit-learn, whose estimators say so themselves
    most = 2 if kind == "regressor" and array.dtype.kind in "iuf" else most_classes(labels.n_rows)
    fractional = array.dtype.kind == "f" and not issparse(y) and (array != np.round(array)).any()
    if kind == "classifier" or labels.several or labels.events:
        return None if (fractional and not labels.events) or not len(labels.codes) else labels
    return labels if len(labels.sizes) <= (2 if fractional else most) else None


def _events(array: Array) -> Array | None:
    """The event indicator of survival data: a structured array, or two columns."""
    columns = [array[name] for name in array.dtype.names or ()]
    if array.ndim == 2 and array.shape[1] == 2 and array.dtype.kind not in "US":
        columns = list(array.T)
    binary = [column for column in columns if is_binary(column)]
    timed = len(binary) == 1 and len(columns) > 1
    if timed and not array.dtype.names:  # else two columns of classes
        timed = len(np.unique(next(c for c in columns if c is not binary[0]))) > MOST_CLASSES
    return binary[0].astype(bool) if timed else None
