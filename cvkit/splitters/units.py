"""The units that inference treats as independent: rows, groups or blocks of time."""

from dataclasses import dataclass

import numpy as np

from cvkit.splitters.rows import Array, renumber

MOST_UNITS = 512
N_BLOCKS = 256


@dataclass(frozen=True)
class Units:
    """A unit for each tested row."""

    of_row: Array
    count: int
    name: str
    groups: Array | None = None
    """Each row's group, if the units are groups or blocks of them."""
    stretches: Array | None = None
    """Each row's block of neighbouring rows, if sharing a block may make labels alike."""


def make_units(
    tested: Array,
    groups: Array | None = None,
    times: Array | None = None,
    *,
    clustered: bool = True,
) -> Units:
    """Blocks of about √n rows if there are `times`, else groups, else rows.

    Beyond MOST_UNITS, units are summed in random blocks. That leaves the variance of their mean
    as it was, and keeps time and memory from growing with the rows.
    """
    rows = np.flatnonzero(tested)
    if times is not None:
        sizes = np.bincount(times[rows])
        labels = ((np.cumsum(sizes) - sizes) // round(len(rows) ** 0.5))[times[rows]]
        name = "blocks of neighbouring rows"
    elif groups is not None:
        labels, name = groups[rows], "groups"
    else:
        labels, name = np.arange(len(rows)), "rows"
    present, codes = renumber(labels)
    count, stretches = len(present), None
    if times is not None and clustered:
        stretches = np.zeros(len(tested), dtype=np.intp)
        stretches[rows] = codes
    if count > MOST_UNITS:
        codes = (np.random.default_rng(0).permutation(count) % N_BLOCKS)[codes]
        count, name = N_BLOCKS, f"random blocks of {name}"
    of_row = np.zeros(len(tested), dtype=np.intp)
    of_row[rows] = codes
    return Units(of_row, count, name, groups if times is None else None, stretches)
