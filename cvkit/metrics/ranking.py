"""Metrics of how a model orders the rows."""

from dataclasses import dataclass

import numpy as np

from cvkit.metrics.base import Cells, FoldMetric, as_terms, ratio
from cvkit.metrics.responses import Responses, positive_scores
from cvkit.metrics.target import Target
from cvkit.utils.types import Array, Params


class _Ranked:
    """(rows, candidates) scores as (candidates, places), from the highest down."""

    def __init__(self, scores: Array) -> None:
        scores = np.ascontiguousarray(scores.T)
        self.order = np.argsort(scores, axis=1)[:, ::-1]
        ranked = np.take_along_axis(scores, self.order, axis=1)
        self._steps = np.ones((len(ranked), ranked.shape[1] + 1), dtype=bool)
        self._steps[:, 1:-1] = ranked[:, 1:] != ranked[:, :-1]

    def sums_above(self, values: Array) -> tuple[Array, Array]:
        """For each place, the sum of non-negative values at higher scores, and with its ties."""
        running = np.zeros(self._steps.shape)
        np.cumsum(values, axis=1, out=running[:, 1:])
        if self._steps.all():
            return running[:, :-1], running[:, 1:]
        higher = np.maximum.accumulate(np.where(self._steps, running, 0), axis=1)
        with_ties = np.minimum.accumulate(np.where(self._steps, running, np.inf)[:, ::-1], axis=1)
        return higher[:, :-1], with_ties[:, -2::-1]

    def by_row(self, values: Array) -> Array:
        """Back to (rows, candidates)."""
        result = np.empty(values.shape)
        np.put_along_axis(result, self.order, values, axis=1)
        return result.T


def roc_terms(scores: Array, hit: Array, weight: Array) -> tuple[Array, ...]:
    """DeLong's placements: the share of the other class that each row is ranked rightly against."""
    ranked, true, false = _Ranked(scores), weight * hit, weight * ~hit
    if not (true.any() and false.any()):
        return np.full(scores.shape, np.nan), np.ones((len(hit), 1))
    hits_above, rest_above = (np.add(*ranked.sums_above(w[ranked.order])) for w in (true, false))
    n_true, n_false = true.sum(), false.sum()
    pairs = np.where(hit[ranked.order], 2 * n_false - rest_above, hits_above)
    below = np.where(hit, 1 / n_true, 1 / n_false)[:, None]
    return ranked.by_row(pairs / (2 * n_true * n_false)), below


def precision_terms(scores: Array, hit: Array, weight: Array) -> tuple[Array, ...]:
    """A hit's own precision, and any row's effect on that of the hits at or below its score.

    A hit counts towards its own precision, which flatters a fold with few hits. So the third term
    goes most of the way to the precision of the other rows.
    """
    ranked, true = _Ranked(scores), weight * hit
    if not true.any():
        return np.zeros(scores.shape), np.zeros((len(hit), 1)), np.zeros(scores.shape)
    hits, is_hit = true[ranked.order], hit[ranked.order]
    n_above = ranked.sums_above(weight[ranked.order])[1]
    hits_above = ranked.sums_above(hits)[1]
    precision, reach = ratio(hits_above, n_above), ratio(hits, n_above)
    others = ratio(hits_above - hits, n_above - hits, float(np.count_nonzero(true) > 1))
    gain, cost = (
        one.sum(axis=1, keepdims=True) - ranked.sums_above(one)[0]
        for one in (reach, reach * precision)
    )
    above, sober = is_hit * (precision + gain) - cost, is_hit * (precision + 3 * others) / 4
    return tuple(
        one / true.sum() for one in (ranked.by_row(above), hit[:, None], ranked.by_row(sober))
    )


@dataclass
class Ranking(FoldMetric):
    """An area under a curve that is traced by lowering the threshold."""

    positive: int
    methods: tuple[str, ...]
    ranking = of_classes = has_terms = True

    def evaluate(self, truth: Target, responses: Responses, params: Params) -> Array:
        weight = params.get("sample_weight")
        weight = np.ones(len(truth.codes)) if weight is None else np.asarray(weight, dtype=float)
        return self.terms(truth, responses, params, Cells.single(weight))[0]

    def terms(
        self, truth: Target, responses: Responses, params: Params, cells: Cells
    ) -> tuple[Array, Array]:
        block = responses.block(responses.choose(self.methods))
        if not np.isfinite(block).all():
            raise ValueError("The class scores contain NaN or infinity.")
        terms = as_terms(*map(cells.sum, self.row_terms(block, truth.codes, cells.weight)))
        totals = terms.sum(axis=0)
        return ratio(totals[:, 0], totals[:, 1]).clip(0, 1), terms

    def row_terms(self, block: Array, codes: Array, weight: Array) -> tuple[Array, ...]:
        """Each as (rows, candidates), or (rows, 1) if it is the same for all."""
        raise NotImplementedError


class RocArea(Ranking):
    """The area under the ROC curve; NaN when a class is missing."""

    def row_terms(self, block: Array, codes: Array, weight: Array) -> tuple[Array, ...]:
        return roc_terms(positive_scores(block, self.positive, 2), codes == self.positive, weight)


@dataclass
class MulticlassRocArea(Ranking):
    """The mean area for each class against the rest, or for each ordered pair of classes."""

    pairwise: bool = False
    by_prevalence: bool = False

    def row_terms(self, block: Array, codes: Array, weight: Array) -> tuple[Array, ...]:
        sizes = np.bincount(codes, weight, block.shape[2])
        classes = np.flatnonzero((sizes > 0) | block.any(axis=(0, 1))).tolist()
        above, below, total = np.zeros(block.shape[:2]), np.zeros((len(codes), 1)), 0.0
        for own in classes:
            for other in [c for c in classes if c != own] if self.pairwise else [None]:
                rows = np.isin(codes, classes if other is None else [own, other])
                rows |= not rows.any()
                terms = roc_terms(block[rows, :, own], codes[rows] == own, weight[rows])
                size = sizes[own] + (0 if other is None else sizes[other])
                total += (share := size if self.by_prevalence else 1.0)
                above[rows] += share * terms[0]
                below[rows] += share * terms[1]
        return ratio(above, np.array(total), np.nan), ratio(below, np.array(total), 1.0)


class AveragePrecision(Ranking):
    """Precision, averaged over the steps in recall."""

    @property
    def sole_class(self) -> int:
        return self.positive

    def row_terms(self, block: Array, codes: Array, weight: Array) -> tuple[Array, ...]:
        scores = positive_scores(block, self.positive, 2)
        return precision_terms(scores, codes == self.positive, weight)
