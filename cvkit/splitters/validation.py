"""The rows of a training set that are held out for a model's own early stopping."""

import math
from dataclasses import dataclass

import numpy as np

from cvkit.splitters.holdout import HoldoutSplit
from cvkit.splitters.splits import Split
from cvkit.utils.types import Array


@dataclass(frozen=True)
class ValidationRows:
    """A rule that depends only on a split's rows, not on its place among the splits."""

    size: float
    seed: int
    strata: Array | None
    groups: Array | None
    times: Array | None
    """Given for forward splits, whose latest training rows are held out."""
    in_order: bool
    """Neighbouring rows are alike, so that one stretch of each class is held out."""

    def divide(self, split: Split) -> tuple[Array, Array]:
        """The rows to fit and those to validate on. A row's copies stay together."""
        train = split.train
        rows = np.unique(train)
        if self.times is not None:
            fitted, held = self._by_time(rows, self.times, split.test)
        else:
            held = self._with_every_class(rows, self._choose(rows))
            fitted = ~held
        if self.strata is not None:  # a model cannot be validated on a class that it has not met
            held &= np.isin(self.strata[rows], self.strata[rows[fitted]])
        if not (fitted.any() and held.any()):
            raise ValueError(
                f"validation_size={self.size} cannot divide a training set of {len(rows)} rows: it "
                "has too few groups, times or rows of each class."
            )
        return train[np.isin(train, rows[fitted])], rows[held]

    def _choose(self, rows: Array) -> Array:
        strata = np.zeros_like(rows) if self.strata is None else self.strata[rows]
        groups = None if self.groups is None else self.groups[rows]
        held = np.zeros(len(rows), dtype=bool)
        if self.in_order and groups is None:
            for stratum in np.unique(strata):
                own = np.flatnonzero(strata == stratum)
                held[own[len(own) - math.ceil(self.size * len(own)) :]] = True
        elif len(np.unique(rows if groups is None else groups)) > 1:
            splitter = HoldoutSplit(
                self.size, stratify=self.strata is not None, random_state=self.seed
            )
            held[next(splitter.split(rows, strata, groups))[1]] = True
        return held

    def _with_every_class(self, rows: Array, held: Array) -> Array:
        """Give back the rows, or their groups, of any class that was held out altogether."""
        if self.strata is None:
            return held
        strata, owners = self.strata[rows], rows if self.groups is None else self.groups[rows]
        return np.asarray(held & ~np.isin(owners, owners[~np.isin(strata, strata[~held])]))

    def _by_time(self, rows: Array, times: Array, test: Array) -> tuple[Array, Array]:
        """Whole times, behind the test rows' gap. A group on both sides is not fitted."""
        own = times[rows]
        gap = max(0, times[test].min() - own.max() - 1)
        start = np.sort(own)[len(own) - math.ceil(self.size * len(own))]
        held = own >= max(start, own.min() + gap + 1)
        fitted = own < own[held].min(initial=own.max() + 1) - gap
        if self.groups is not None:
            fitted &= ~np.isin(self.groups[rows], self.groups[rows[held]])
        return fitted, held
