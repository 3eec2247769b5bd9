"""The time columns of `cv_results_`. Shared work is divided evenly among those it served."""

import numpy as np

from cvkit.utils.types import Array


class Timings:
    def __init__(self, n_candidates: int) -> None:
        self._sums = np.zeros((n_candidates, 5))

    def add(self, candidates: Array, n_splits: int, fit_each: float, score_all: float) -> None:
        score_each = score_all / n_splits / len(candidates)
        terms = (1, fit_each, score_each, fit_each**2, score_each**2)
        self._sums[candidates] += [n_splits * term for term in terms]

    def columns(self) -> dict[str, Array]:
        counts = np.where(self._sums[:, 0], self._sums[:, 0], np.nan)  # some may never have run
        means, squares = np.split(self._sums[:, 1:].T / counts, 2)
        spreads = np.sqrt((squares - means**2).clip(min=0))
        return {
            f"{name}_{stage}_time": values[index]
            for index, stage in enumerate(("fit", "score"))
            for name, values in (("mean", means), ("std", spreads))
        }
