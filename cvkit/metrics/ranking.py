"""Metrics of how a model orders the rows."""

from dataclasses import dataclass

import numpy as np

from cvkit.metrics.base import FoldMetric, ratio
from cvkit.metrics.responses import Responses, positive_scores
from cvkit.metrics.target import Target
from cvkit.utils.types import Array, Params


def _curves(scores: Array, hit: Array, weight: Array) -> tuple[Array, Array]:
    """(candidates, thresholds): the weight of hits, and of the rest, above each threshold.

    Within a tie, both stay at the last threshold's values.
    """
    scores = np.ascontiguousarray(scores.T)
    order = np.argsort(scores, axis=1)[:, ::-1]
    ranked = np.take_along_axis(scores, order, axis=1)
    last_of_tie = np.ones(ranked.shape, dtype=bool)
    last_of_tie[:, :-1] = ranked[:, 1:] != ranked[:, :-1]

    def curve(counted: Array) -> Array:
        running = np.where(last_of_tie, np.cumsum(counted[order], axis=1), 0)
        return np.maximum.accumulate(running, axis=1)

    return curve(weight * hit), curve(weight * ~hit)


@dataclass
class Ranking(FoldMetric):
    """An area under a curve that is traced by lowering the threshold."""

    positive: int
    methods: tuple[str, ...]
    ranking = of_classes = True

    def evaluate(self, truth: Target, responses: Responses, params: Params) -> Array:
        block = responses.block(responses.choose(self.methods))
        if not np.isfinite(block).all():
            raise ValueError("The class scores contain NaN or infinity.")
        weight = params.get("sample_weight")
        weight = np.ones(len(block)) if weight is None else np.asarray(weight, dtype=float)
        return self.of_block(block, truth.codes, weight)

    def of_block(self, block: Array, codes: Array, weight: Array) -> Array:
        scores = positive_scores(block, self.positive, 2)
        return self.area(*_curves(scores, codes == self.positive, weight))

    def area(self, true: Array, false: Array) -> Array:
        raise NotImplementedError


class RocArea(Ranking):
    """The area under the ROC curve; NaN when a class is missing."""

    def area(self, true: Array, false: Array) -> Array:
        heights = true - np.diff(true, prepend=0) / 2
        area = (heights * np.diff(false, prepend=0)).sum(axis=1)
        return ratio(area, true[:, -1] * false[:, -1], np.nan)


@dataclass
class MulticlassRocArea(RocArea):
    """The mean area for each class against the rest, or for each ordered pair of classes."""

    pairwise: bool = False
    by_prevalence: bool = False

    def of_block(self, block: Array, codes: Array, weight: Array) -> Array:
        sizes = np.bincount(codes, weight, block.shape[2])
        classes = np.flatnonzero((sizes > 0) | block.any(axis=(0, 1))).tolist()
        areas, shares = [], []
        for own in classes:
            for other in [c for c in classes if c != own] if self.pairwise else [None]:
                rows = np.isin(codes, classes if other is None else [own, other])
                rows |= not rows.any()
                curves = _curves(block[rows, :, own], codes[rows] == own, weight[rows])
                areas.append(self.area(*curves))
                shares.append(sizes[own] + (0 if other is None else sizes[other]))
        return np.asarray(np.average(areas, axis=0, weights=shares if self.by_prevalence else None))


class AveragePrecision(Ranking):
    """Precision, averaged over the steps in recall."""

    def area(self, true: Array, false: Array) -> Array:
        area = (ratio(true, true + false) * np.diff(true, prepend=0)).sum(axis=1)
        return ratio(area, true[:, -1])
