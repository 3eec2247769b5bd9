"""K-fold partitions."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from cvkit.splitters.base import Pairs, RandomSplitter, Splitter, count_units, hold_out
from cvkit.splitters.rows import Array, Seed, check_count, encode
from cvkit.splitters.strata import deal_groups, deal_rows, group_strata


class KFoldSplit(RandomSplitter):
    """Permute the rows at random and cut them into K nearly equal folds.

    Groups, whenever given, are kept whole. No fold is empty.

    Parameters
    ----------
    n_splits : int, default=10
        The number of folds, K.
    n_repeats : int, default=1
        How many times to permute and cut.
    stratify : bool, default=False
        Balance the classes of y over the folds, however small they are, or the quantiles of a
        continuous y.
    random_state : int, RandomState, Generator or None, default=0
        Read once: the object gives the same splits on every call.

    Examples
    --------
    >>> from cvkit import KFoldSplit
    >>> [len(test) for train, test in KFoldSplit(3).split(range(10))]
    [4, 3, 3]
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        n_repeats: int = 1,
        stratify: bool = False,
        random_state: Seed = 0,
    ) -> None:
        check_count("n_splits", n_splits, 2)
        check_count("n_repeats", n_repeats, 1)
        super().__init__(stratify, random_state)
        self.n_splits = n_splits
        self.n_repeats = n_repeats

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds times the number of repeats."""
        return self.n_splits * self.n_repeats

    def _split(self, n_rows: int, y: Any, groups: Array | None) -> Pairs:
        count_units(n_rows, groups, self.n_splits, f"n_splits={self.n_splits}")
        strata, rng, k = self._strata(y), self._generator(), self.n_splits
        for _ in range(self.n_repeats):
            if groups is not None:
                folds = deal_groups(groups, strata, k, rng)
                yield from (hold_out(folds == fold) for fold in range(k))
            elif strata is None:
                yield from KFold(k, shuffle=True, random_state=rng).split(np.empty(n_rows))
            elif np.bincount(strata).min() >= k:
                yield from StratifiedKFold(k, shuffle=True, random_state=rng).split(strata, strata)
            else:
                folds = deal_rows(strata, k, rng)
                yield from (hold_out(folds == fold) for fold in range(k))


class OrderedGroupFolds(Splitter):
    """What an integer `cv` means with groups: folds of whole groups, in order of appearance."""

    def __init__(self, n_splits: int, *, stratify: bool) -> None:
        self.n_splits = n_splits
        self.stratify = stratify

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _split(self, n_rows: int, y: Any, groups: Array | None) -> Pairs:
        n_groups = count_units(n_rows, groups, self.n_splits, f"cv={self.n_splits}")
        groups = np.arange(n_rows) if groups is None else groups
        strata = group_strata(encode(y, "y")[1], groups) if self.stratify else np.zeros(n_groups)
        order = np.lexsort((np.unique(groups, return_index=True)[1], strata))
        dealt = np.arange(n_groups) % self.n_splits
        folds = np.empty(n_groups, dtype=np.intp)
        folds[order] = dealt[np.lexsort((dealt, strata[order]))]
        yield from (hold_out(folds[groups] == fold) for fold in range(self.n_splits))
