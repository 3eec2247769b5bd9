"""Held-out losses in a form that can be reweighted unit by unit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cvkit.metrics.base import Cells
from cvkit.splitters.units import MOST_UNITS, Units, make_units
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array


def weighted_mean(sums: Array, totals: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(sums[..., 0] / totals[..., 0])


@dataclass(frozen=True)
class UnitStatistics:
    """Sums of statistics for each unit, and the function that makes losses of them."""

    sums: Array
    """(units, candidates, statistics)"""
    totals: Array
    """(units, 1, statistics)"""
    finish: Callable[[Array, Array], Array] = weighted_mean
    rounds: Array | None = None
    """(rounds, units in each): where units overlap, the sets within which they are independent."""

    @classmethod
    def of_losses(
        cls, losses: Array, rounds: Array | None = None, weights: Array | None = None
    ) -> "UnitStatistics":
        """From a (units, candidates) matrix of losses."""
        weights = np.ones(len(losses)) if weights is None else weights
        if rounds is not None and len(rounds) > 1 and rounds.shape[1] <= MOST_UNITS:
            sums = (losses * weights[:, None])[..., None]
            return cls(sums, weights[:, None, None], rounds=rounds)
        if rounds is not None:
            losses, weights = losses[rounds[0]], weights[rounds[0]]
        return cls.of_units(losses, make_units(np.ones(len(losses))), weights)

    @classmethod
    def of_influence(cls, losses: Array, influence: Array, weights: Array) -> "UnitStatistics":
        """Pseudo-values with the mean `losses`, from each unit's first-order effect on those."""
        weights = weights[:, None]
        sums = weights * (losses - influence.sum(axis=0)) + weights.sum() * influence
        return cls(sums[..., None], weights[..., None])

    @classmethod
    def of_units(
        cls, losses: Array, units: Units, weights: Array | None = None
    ) -> "UnitStatistics":
        """From a (rows, candidates) matrix of losses and each row's unit."""
        weights = np.ones(len(losses)) if weights is None else weights
        cells = Cells(units.of_row, units.count, weights)
        return cls(cells.sum(losses[..., None]), cells.sum(np.ones((len(losses), 1, 1))))

    @property
    def n_independent(self) -> int:
        return len(self.sums) if self.rounds is None else int(self.rounds.shape[1])

    def among(self, candidates: Array | Sequence[int]) -> "UnitStatistics":
        everyone = np.array_equal(candidates, np.arange(self.sums.shape[1]))
        return self if everyone else replace(self, sums=self.sums[:, candidates])

    def losses(self, counts: Array) -> Array:
        """From (draws, units) multiplicities to (draws, candidates) losses."""
        counts = counts.astype(float, copy=False)

        def add(values: Array) -> Array:
            flat = counts @ values.reshape(len(values), -1)
            return np.asarray(flat.reshape(len(counts), *values.shape[1:]))

        return self.finish(add(self.sums), add(self.totals))

    def overall(self) -> Array:
        """Each candidate's loss with every unit counted once."""
        return np.asarray(self.finish(self.sums.sum(axis=0), self.totals.sum(axis=0)))

    def linearised(self) -> "UnitStatistics":
        """A mean over units that agrees with these losses to first order: their pseudo-values.

        R² on a few units is a ratio to a variance that may be near zero. This has no such ratio.
        """
        losses, weights = self.overall(), self.totals[:, 0, 0]
        influence = (losses - self.jackknife()) * (1 - weights / weights.sum())[:, None]
        return UnitStatistics.of_influence(losses, influence, weights)

    def jackknife(self) -> Array:
        """(units, candidates): the losses with each unit left out in turn."""
        rest, (n_units, n_candidates, width) = (
            self.totals.sum(axis=0) - self.totals,
            self.sums.shape,
        )
        parts = (self.sums[:, block] for block in blocks(n_candidates, n_units * width))
        return np.hstack([self.finish(sums.sum(axis=0) - sums, rest) for sums in parts])
