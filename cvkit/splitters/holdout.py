"""The validation set, once or repeated."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from cvkit.splitters.base import Pairs, RandomSplitter, count_units, hold_out
from cvkit.splitters.strata import group_strata, sample_rows
from cvkit.utils.types import Array, Data, Seed
from cvkit.utils.validation import check_count


class HoldoutSplit(RandomSplitter):
    """Set a random part aside for testing. Repeated, this is Monte-Carlo cross-validation.

    Parameters
    ----------
    test_size : float or int, default=0.25
        The share of rows to test, rounded up, or their number. With groups it counts groups.
    n_repeats : int, default=1
        How many independent splits to draw.
    stratify : bool, default=False
        Give both sides the same mix of classes, or of quantiles of a continuous y.
    random_state : int, RandomState, Generator or None, default=0
        Read once: the object gives the same splits on every call.

    Examples
    --------
    >>> from cvkit import HoldoutSplit
    >>> [(len(train), len(test)) for train, test in HoldoutSplit().split(range(12))]
    [(9, 3)]
    """

    def __init__(
        self,
        test_size: float = 0.25,
        *,
        n_repeats: int = 1,
        stratify: bool = False,
        random_state: Seed = 0,
    ) -> None:
        if isinstance(test_size, Integral):
            check_count("test_size", test_size, 1)
        elif not (isinstance(test_size, float | np.floating) and 0 < test_size < 1):
            raise ValueError(
                f"test_size must be a share between 0 and 1 or a count, got {test_size!r}."
            )
        check_count("n_repeats", n_repeats, 1)
        super().__init__(stratify, random_state)
        self.test_size: float = test_size
        self.n_repeats: int = n_repeats

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of repeats."""
        return self.n_repeats

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        counted = self.test_size >= 1
        least = int(self.test_size) + 1 if counted else 2
        n_units = count_units(n_rows, groups, least, f"test_size={self.test_size}")
        size = least - 1 if counted else min(math.ceil(self.test_size * n_units), n_units - 1)
        labels = self._labels(y)
        strata = None if labels is None else labels.strata
        if groups is None:
            yield from self._draw(n_units, size, strata)
            return
        strata = None if strata is None else group_strata(strata, groups)
        for _, test in self._draw(n_units, size, strata):
            yield hold_out(np.isin(groups, test))

    def _draw(self, n_units: int, size: int, strata: Array | None) -> Pairs:
        rng, units = self._generator(), np.arange(n_units)
        if strata is None:
            yield from ShuffleSplit(self.n_repeats, test_size=size, random_state=rng).split(units)
            return
        counts = np.bincount(strata)
        if counts.min() >= 2 and len(counts) <= min(size, n_units - size):
            splitter = StratifiedShuffleSplit(self.n_repeats, test_size=size, random_state=rng)
            yield from splitter.split(units, strata)
            return
        for _ in range(self.n_repeats):
            yield hold_out(np.isin(units, sample_rows(strata, size, rng)))
