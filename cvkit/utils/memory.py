"""The one memory budget, which is scikit-learn's `working_memory`, and its shares."""

from collections.abc import Iterator

import numpy as np
from sklearn import get_config

TEMPORARY = 1 / 64
"""An array that is filled at one time. A computation holds several."""
CACHED = 1 / 16
"""What is kept only to save time: splits, and work across them."""
UNIT_SUMS = 1 / 4
"""The sums for each unit and candidate of one metric. Inference may copy them once."""


def cells(share: float) -> int:
    """How many 8-byte numbers fit in a share of the budget."""
    return int(get_config()["working_memory"] * 2**20 * share) // 8


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` items that keep a temporary of `width` numbers an item within its share."""
    step = max(1, cells(TEMPORARY) // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def check_available(n_bytes: int, what: str) -> None:
    """Refuse now what could not be held later. Memory that is never written to costs nothing."""
    try:
        np.empty(n_bytes, dtype=np.uint8)
    except MemoryError:
        raise MemoryError(
            f"{what} would take {n_bytes / 1e9:,.1f} GB, which is more than is available. Use "
            "fewer candidates or splits, or sample the grid with n_iter."
        ) from None
