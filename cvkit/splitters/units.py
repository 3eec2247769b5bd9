"""The units that inference treats as independent: rows, groups or blocks of time."""

from dataclasses import dataclass, replace

import numpy as np

from cvkit.utils.rows import renumber
from cvkit.utils.types import Array

MOST_UNITS = 512
N_BLOCKS = 256
FEWEST_BLOCKS = 16
"""Merging stops here, where the t quantile is still within a tenth of the normal one."""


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

    def merged(self, most: int) -> "Units":
        """At most `most` random blocks of them: a power of two, so that it rarely changes."""
        count = 1 << (max(most, FEWEST_BLOCKS).bit_length() - 1)
        if self.count <= max(most, count):
            return self
        of_unit = np.random.default_rng(0).permutation(self.count) % count
        name = f"random blocks of {self.name.removeprefix('random blocks of ')}"
        return replace(self, of_row=of_unit[self.of_row], count=count, name=name)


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
    of_row = np.zeros(len(tested), dtype=np.intp)
    of_row[rows] = codes
    units = Units(of_row, count, name, groups if times is None else None, stretches)
    return units.merged(N_BLOCKS) if count > MOST_UNITS else units
