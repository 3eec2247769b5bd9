"""Leave one row or one group out."""

from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut

from cvkit.splitters.base import Pairs, Splitter, count_units, hold_out
from cvkit.utils.rows import count_rows, encode
from cvkit.utils.types import Array, Data


# As a LeaveOneOut it is refused wherever scikit-learn knows that single rows cannot serve.
class LeaveOneOutSplit(Splitter, LeaveOneOut):  # type: ignore[misc]
    """Test each row in turn, or each group when groups are given.

    Examples
    --------
    >>> from cvkit import LeaveOneOutSplit
    >>> [test.tolist() for train, test in LeaveOneOutSplit().split(range(3), groups=[7, 7, 8])]
    [[0, 1], [2]]
    """

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Any = None) -> int:
        """The number of groups, or of rows without groups."""
        if groups is not None:
            return len(encode(groups, "groups")[0])
        if X is None:
            raise ValueError("LeaveOneOutSplit needs X or groups to count its splits.")
        return count_rows(X)

    def _split(self, n_rows: int, y: Data, groups: Array | None) -> Pairs:
        n_units = count_units(n_rows, groups, 2, "Leave-one-out")
        units = np.arange(n_rows) if groups is None else groups
        yield from (hold_out(units == unit) for unit in range(n_units))
