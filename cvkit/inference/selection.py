"""Rules that choose a candidate from its losses."""

from dataclasses import dataclass, replace

import numpy as np

from cvkit.utils.types import Array

TIE = 1e-12
"""Scores this close, relative to their size, are equal."""


@dataclass(frozen=True)
class SelectionRule:
    """The lowest loss, or with `complexity` the simplest within one standard error of it.

    Ties go to the first candidate. A loss that is not finite never wins.
    """

    offset: float = 0.0
    """A loss is this minus the score."""
    complexity: Array | None = None
    errors: Array | None = None

    def among(self, candidates: Array) -> "SelectionRule":
        if self.complexity is None or self.errors is None:
            return self
        return replace(self, complexity=self.complexity[candidates], errors=self.errors[candidates])

    def pick(self, losses: Array) -> Array:
        """The winner along the last axis."""
        losses = np.where(np.isfinite(losses), losses, np.inf)
        best = self._lowest(losses)
        if self.complexity is None or self.errors is None:
            return best
        lowest = np.take_along_axis(losses, best[..., None], axis=-1)
        within = self._reaches(losses, lowest + np.nan_to_num(self.errors)[best][..., None])
        complexity = np.where(within, self.complexity, np.inf)
        simplest = complexity == complexity.min(axis=-1, keepdims=True)
        return self._lowest(np.where(simplest, losses, np.inf))

    def _reaches(self, losses: Array, limit: Array) -> Array:
        return np.asarray(losses <= limit + TIE * np.abs(self.offset - limit))

    def _lowest(self, losses: Array) -> Array:
        return np.asarray(self._reaches(losses, losses.min(axis=-1, keepdims=True)).argmax(axis=-1))


def rank(scores: Array) -> Array:
    """1 for the highest score. Ties share the lowest rank, and NaN comes last."""
    order = np.argsort(-scores, kind="stable")
    ranks = np.full(len(scores), np.count_nonzero(~np.isnan(scores)) + 1, dtype=np.int32)
    floor, current = np.inf, 1
    for place, (index, score) in enumerate(zip(order, scores[order].tolist(), strict=True), 1):
        if score < floor:
            floor, current = score - TIE * abs(score), place
        if score >= floor:
            ranks[index] = current
    return ranks
