"""The target, in the forms that metrics and shortcuts read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from cvkit.utils.rows import as_column, encode, find_missing, is_binary, take
from cvkit.utils.types import Array, Data

UNLABELLED = -1
"""To a semi-supervised model, this marks the rows without a label and is no class."""


@dataclass(frozen=True)
class Target:
    """y, or some of its rows. Slices are made only when read."""

    given: Any
    array: Array | None = None
    classes: Array | None = None
    """The sorted labels, if a classifier has one label per row."""
    all_codes: Array | None = None
    rows: Array | None = None
    unlabelled: Array | None = None
    """A mask of the rows that a semi-supervised model trains on, and that are never scored."""

    @classmethod
    def of(cls, y: Data, *, classifier: bool, semi_supervised: bool = False) -> "Target":
        if y is None or issparse(y):
            return cls(y)
        try:
            array = as_column(y)
        except ValueError:  # ragged, as for sequence models
            return cls(y)
        if array.dtype == object and not classifier:
            array = _as_numbers(array)
        if semi_supervised and array.ndim == 1 and (unlabelled := array == UNLABELLED).any():
            if unlabelled.all():
                raise ValueError(f"Every label is {UNLABELLED}, so there is nothing to score.")
            classes, labelled = encode(array[~unlabelled], "y")
            codes = np.full(len(array), len(classes))
            codes[~unlabelled] = labelled
            return cls(y, array, classes, codes, unlabelled=unlabelled)
        if not classifier or array.ndim != 1 or not _holds_labels(array):
            return cls(y, array)
        return cls(y, array, *encode(array, "y"))

    def at(self, rows: Array) -> "Target":
        return replace(self, rows=rows)

    def among(self, classes: Array) -> "Target":
        """With its codes as positions in more classes than it holds."""
        assert self.classes is not None
        return replace(
            self, classes=classes, all_codes=classes.searchsorted(self.classes)[self.all_codes]
        )

    def resampled(self, y: Data) -> "Target":
        """The y that a sampler made of these rows, with classes numbered as here if they can be."""
        new = Target.of(y, classifier=self.classes is not None)
        if (
            new.classes is None
            or self.classes is None
            or not np.isin(new.classes, self.classes).all()
        ):
            return Target(y, new.array)
        return new.among(self.classes)

    def scored(self, rows: Array) -> Array:
        """Those of the rows that have a label."""
        return rows if self.unlabelled is None else rows[~self.unlabelled[rows]]

    @cached_property
    def original(self) -> Any:
        """In the user's own container."""
        return self.given if self.rows is None else take(self.given, self.rows)

    @cached_property
    def values(self) -> Array:
        """As an array, with a single column flattened."""
        assert self.array is not None
        return self.array if self.rows is None else self.array[self.rows]

    @cached_property
    def codes(self) -> Array:
        """Each row's position in `classes`."""
        assert self.all_codes is not None
        return self.all_codes if self.rows is None else self.all_codes[self.rows]

    @property
    def n_outputs(self) -> int:
        return 1 if self.array is None else int(self.array[:1].size)

    @property
    def numeric(self) -> bool:
        return self.array is not None and self.array.dtype.kind in "biuf" and self.array.ndim <= 2

    @cached_property
    def multilabel(self) -> bool:
        """Whether y is a matrix of 0s and 1s."""
        if self.array is None or not self.numeric or self.array.ndim != 2:
            return False
        return is_binary(self.array)

    @cached_property
    def memberships(self) -> tuple[Array, Array]:
        """Pairs of a position among these rows and a class or label that it has.

        This reads y itself, so it also serves detectors and other models that are no classifiers.
        """
        if self.classes is not None:
            return np.arange(len(self.codes)), self.codes
        if self.array is not None and self.array.ndim == 1:
            return np.arange(len(self.values)), encode(self.values, "y")[1]
        rows, labels = (self.original if self.array is None else self.values).nonzero()
        return rows, labels

    @cached_property
    def n_present(self) -> int:
        """How many classes or labels these rows hold."""
        return int(np.count_nonzero(np.bincount(self.memberships[1])))

    @cached_property
    def varies(self) -> Array:
        """For each output, whether it differs between these rows."""
        return np.asarray((self.values != self.values[0]).any(axis=0))

    def class_position(self, label: Any) -> int:
        """Where the positive class of a binary metric stands: the last, unless one is named."""
        assert self.classes is not None
        labels = self.classes.tolist()
        if label is None:
            return len(labels) - 1
        if label not in labels:
            raise ValueError(
                f"pos_label={label!r} is not one of the classes {labels}. Name the positive class "
                "with make_scorer(..., pos_label=...), or pass y == that class."
            )
        return int(labels.index(label))


def _as_numbers(array: Array) -> Array:
    """Numbers held as objects, such as a frame of nullable columns, as floats."""
    if all(isinstance(value, int | float | np.number) for value in array.flat):
        return array.astype(float)
    return array


def _holds_labels(array: Array) -> bool:
    if array.dtype == object:
        return len(array) > 0 and isinstance(array[0], str) and not find_missing(array).any()
    if array.dtype.kind == "f":
        return bool(np.isfinite(array).all() and (array == np.round(array)).all())
    return array.dtype.kind in "biuU"
