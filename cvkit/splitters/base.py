"""What all of cvkit's splitters have in common."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import indexable

from cvkit.splitters.labels import Labels, read_labels
from cvkit.utils.estimators import own_defaults
from cvkit.utils.rows import count_rows, group_codes
from cvkit.utils.types import Array, Data, Seed
from cvkit.utils.validation import draw_seed

Pairs: TypeAlias = Iterator[tuple[Array, Array]]


class Splitter(BaseCrossValidator):  # type: ignore[misc]
    """A splitter that asks for `groups` and gives the same splits on every call."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that was added since it was stored has its default."""
        self.__dict__.update(own_defaults(type(self)) | state)

    def split(self, X: Data, y: Data = None, groups: Any = None) -> Pairs:
        """Yield the row positions of each training set and its test set.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
        y : array-like of shape (n_rows,), optional
            Needed only to stratify.
        groups : array-like of shape (n_rows,), optional
            Rows with one label stay on one side of every split.
        """
        X, y, groups = indexable(X, y, groups)
        return self._split(count_rows(X), y, group_codes(groups))

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        raise NotImplementedError


class RandomSplitter(Splitter):
    """A splitter that draws at random and can stratify."""

    def __init__(self, stratify: bool, random_state: Seed) -> None:
        if not isinstance(stratify, bool | np.bool_):
            raise ValueError("stratify must be True or False; the strata come from y.")
        self.stratify = stratify
        self.random_state = random_state
        self._seed = draw_seed(random_state)

    def _generator(self) -> np.random.RandomState:
        fixed = isinstance(self.random_state, Integral)
        return np.random.RandomState(draw_seed(self.random_state) if fixed else self._seed)

    def _labels(self, y: Data) -> Labels | None:
        """What to stratify by, if anything."""
        if not self.stratify:
            return None
        if y is None:
            raise ValueError("stratify=True needs y.")
        return read_labels(y)


def count_units(n_rows: int, groups: Array | None, least: int, purpose: str) -> int:
    """How many groups there are, or rows without groups; an error if fewer than `least`."""
    count, name = (n_rows, "rows") if groups is None else (int(groups.max()) + 1, "groups")
    if count < least:
        raise ValueError(
            f"{purpose} needs at least {least} {name}, but there are {count} (n_samples={n_rows})."
        )
    return count


def hold_out(is_test: Array) -> tuple[Array, Array]:
    """The split that tests the marked rows and trains on the rest."""
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)
