"""K-fold partitions."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d
from sklearn.model_selection import KFold, StratifiedKFold

from cvkit.splitters.base import Pairs, RandomSplitter, Splitter, count_units, hold_out
from cvkit.splitters.labels import Labels, read_labels
from cvkit.splitters.strata import deal_groups, deal_rows, spread_labels
from cvkit.utils.types import Array, Data, Seed
from cvkit.utils.validation import check_count

BUFFERS = 20
"""This many buffers make up the rows: each is half of one of ten folds."""
FEWEST_TO_BUFFER = 10
"""A smaller class cannot spare a row on either side."""
MINGLED_BUFFERS = 30
"""Where classes mingle, neighbours of the other classes stay in the training set and count against
the model, so a narrower buffer evens that out."""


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
        Balance over the folds the classes of y, however small they are, its labels, the events of
        survival data, or the quantiles of a continuous y.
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

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of folds times the number of repeats."""
        return self.n_splits * self.n_repeats

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        count_units(n_rows, groups, self.n_splits, f"n_splits={self.n_splits}")
        labels, rng, k = self._labels(y), self._generator(), self.n_splits
        for _ in range(self.n_repeats):
            if groups is not None:
                folds = deal_groups(groups, labels, k, rng)
            elif labels is None:
                yield from KFold(k, shuffle=True, random_state=rng).split(np.empty(n_rows))
                continue
            elif labels.several:
                folds = spread_labels(labels.held_by(None), rng.permutation(n_rows), k)
            elif labels.sizes.min() < k:
                folds = deal_rows(labels.codes, k, rng)
            else:
                codes = labels.codes
                yield from StratifiedKFold(k, shuffle=True, random_state=rng).split(codes, codes)
                continue
            yield from (hold_out(folds == fold) for fold in range(k))


class OrderedGroupFolds(Splitter):
    """Folds in order of appearance, with groups whole, and strata of any size and kind."""

    def __init__(self, n_splits: int, *, stratify: bool) -> None:
        self.n_splits = n_splits
        self.stratify = stratify

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        count_units(n_rows, groups, self.n_splits, f"cv={self.n_splits}")
        groups = np.arange(n_rows) if groups is None else groups
        labels = read_labels(y) if self.stratify else Labels.of_codes(np.zeros_like(groups))
        order = np.argsort(np.unique(groups, return_index=True)[1])
        folds = spread_labels(labels.held_by(groups), order, self.n_splits)[groups]
        yield from (hold_out(folds == fold) for fold in range(self.n_splits))


class BufferedFolds(OrderedGroupFolds):
    """Folds in row order whose training sets leave out the rows next to the test rows.

    Where neighbouring rows are alike, every edge of a fold leaks, and ten folds have twice the
    edges of five. A buffer of a twentieth of the rows, or of each class, keeps ten as far from
    their training rows as five are.
    """

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        labels = read_labels(y) if self.stratify else Labels.of_codes(np.zeros(n_rows, np.intp))
        mingled = self.stratify and not labels.in_blocks
        strata, n_buffers = labels.strata, MINGLED_BUFFERS if mingled else BUFFERS
        members = np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])
        for _, test in super()._split(n_rows, y, groups):
            omitted = np.zeros(n_rows, dtype=bool)
            omitted[test] = True
            for rows in members:
                reach = max(len(rows) // n_buffers, len(rows) >= FEWEST_TO_BUFFER)
                omitted[rows] = maximum_filter1d(omitted[rows], 2 * reach + 1)
            yield np.flatnonzero(~omitted), test
