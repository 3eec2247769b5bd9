"""A search to time, and an aim for the figures of one search or several."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from scipy.stats import gmean


@dataclass
class Search:
    name: str
    data: tuple
    estimator: object
    grid: dict | list
    _: KW_ONLY
    cv: object = 5
    scoring: object = None
    n_iter: int | None = None
    """The number of candidates of a random search."""
    n_jobs: int | None = None
    variants: tuple = ("unseeded", "race")
    """The other ways in which CVTuner is timed. Their scores are not compared."""
    fresh: bool = False
    """Whether each run has a new process, and so pays for starting its workers."""


@dataclass
class Aim:
    label: str
    target: float | None = None
    names: str = ""
    """A regular expression that the names of its searches match."""
    figure: str = "seeded"
    statistic: Callable = gmean
    relative_to: str | None = None
    """The name of a search by whose figure the statistic is divided."""

    def measure(self, figures):
        """The statistic and the number of searches behind it, or None if they were not run."""
        values = {name: row[self.figure] for name, row in figures.items() if self.figure in row}
        chosen = [value for name, value in values.items() if re.search(self.names, name)]
        unit = values.get(self.relative_to) if self.relative_to else 1
        return (self.statistic(chosen) / unit, len(chosen)) if chosen and unit else None


def counts(written, divisor, full):
    """Numbers of trees or iterations: as written if `full`, else divided for a short run."""
    return [count if full else max(1, round(count / divisor)) for count in written]
