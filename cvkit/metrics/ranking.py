"""Metrics of how a binary model orders the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvkit.metrics.base import FoldMetric, rarest_class_size, ratio
from cvkit.metrics.responses import Responses, positive_scores
from cvkit.metrics.target import Target
from cvkit.splitters.rows import Array


@dataclass
class Ranking(FoldMetric):
    """An area under a curve that is traced by lowering the threshold."""

    positive: int
    methods: tuple[str, ...]
    ranking = True

    def evaluate(self, truth: Target, responses: Responses, params: Mapping[str, Any]) -> Array:
        block = responses.block(responses.choose(self.methods))
        scores = np.ascontiguousarray(positive_scores(block, self.positive, 2).T)
        if not np.isfinite(scores).all():
            raise ValueError("The class scores contain NaN or infinity.")
        weight = params.get("sample_weight")
        weight = np.ones(scores.shape[1]) if weight is None else np.asarray(weight, dtype=float)
        hit = truth.codes == self.positive
        order = np.argsort(scores, axis=1)[:, ::-1]
        ranked = np.take_along_axis(scores, order, axis=1)
        last_of_tie = np.ones(ranked.shape, dtype=bool)
        last_of_tie[:, :-1] = ranked[:, 1:] != ranked[:, :-1]

        def curve(counted: Array) -> Array:
            """The weight above each threshold; within a tie it stays at the last threshold's."""
            running = np.where(last_of_tie, np.cumsum(counted[order], axis=1), 0)
            return np.maximum.accumulate(running, axis=1)

        return self.area(curve(weight * hit), curve(weight * ~hit))

    def area(self, true: Array, false: Array) -> Array:
        raise NotImplementedError

    def trials(self, truth: Target, weight: Array) -> float:
        return rarest_class_size(truth, weight)


class RocArea(Ranking):
    """The area under the ROC curve; NaN when a class is missing."""

    def area(self, true: Array, false: Array) -> Array:
        heights = true - np.diff(true, prepend=0) / 2
        area = (heights * np.diff(false, prepend=0)).sum(axis=1)
        return ratio(area, true[:, -1] * false[:, -1], np.nan)


class AveragePrecision(Ranking):
    """Precision, averaged over the steps in recall."""

    def area(self, true: Array, false: Array) -> Array:
        area = (ratio(true, true + false) * np.diff(true, prepend=0)).sum(axis=1)
        return ratio(area, true[:, -1])
