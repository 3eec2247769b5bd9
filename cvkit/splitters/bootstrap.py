"""Resampling with replacement, tested out of bag."""

from typing import Any

import numpy as np

from cvkit.splitters.base import Pairs, RandomSplitter, count_units
from cvkit.splitters.strata import coarsen, group_strata
from cvkit.utils.types import Array, Data, Seed
from cvkit.utils.validation import check_count


class BootstrapSplit(RandomSplitter):
    """Train on n draws with replacement and test on the rows never drawn.

    With groups, whole groups are drawn. A draw that leaves nothing out is made again.

    Parameters
    ----------
    n_resamples : int, default=200
        The number of splits.
    stratify : bool, default=False
        Draw within each class, or within quantile bins of a continuous y.
    random_state : int, RandomState, Generator or None, default=0
        Read once: the object gives the same splits on every call.

    Examples
    --------
    >>> from cvkit import BootstrapSplit
    >>> [len(train) for train, test in BootstrapSplit(2).split(range(20))]
    [20, 20]
    """

    def __init__(
        self, n_resamples: int = 200, *, stratify: bool = False, random_state: Seed = 0
    ) -> None:
        check_count("n_resamples", n_resamples, 1)
        super().__init__(stratify, random_state)
        self.n_resamples = n_resamples

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of resamples."""
        return self.n_resamples

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        n_units = count_units(n_rows, groups, 2, "The bootstrap")
        labels, rng = self._labels(y), self._generator()
        strata = None if labels is None else labels.strata
        if strata is not None:
            strata = coarsen(strata) if groups is None else group_strata(strata, groups)
        # Drawing within strata of one member each would never leave anything out.
        if strata is None or np.bincount(strata).max() == 1:
            strata = np.zeros(n_units, dtype=np.intp)
        members, sizes = np.argsort(strata, kind="stable"), np.bincount(strata)
        first, size = (np.cumsum(sizes) - sizes)[strata], sizes[strata]
        for _ in range(self.n_resamples):
            times = np.ones(n_units, dtype=np.intp)
            while times.all():
                drawn = members[first + (rng.random_sample(n_units) * size).astype(np.intp)]
                times = np.bincount(drawn, minlength=n_units)
            times = times if groups is None else times[groups]
            yield np.repeat(np.arange(n_rows), times), np.flatnonzero(times == 0)
