"""How much choosing the best candidate flatters its loss, from the losses already computed."""

import math
from dataclasses import dataclass

import numpy as np

from cvkit.inference.errors import unit_errors
from cvkit.inference.intervals import (
    NO_INTERVAL,
    LossLimits,
    interval_around,
    t_quantile,
    unseen_loss,
)
from cvkit.inference.replay import LeftOutLosses
from cvkit.inference.selection import TIE
from cvkit.utils.types import Array

UNSHARED = 1.1
"""Pairing cancels the rows' luck, but not an unstable model's own. This takes the variance of a
difference from the left-out rows' 1.7 times that of a mean to just over a wholly unstable 2."""


@dataclass(frozen=True)
class OptimismEstimate:
    """A loss corrected for selection."""

    optimism: float
    corrected: float
    interval: tuple[float, float]
    distribution: Array
    """For each draw, the left-out loss of the candidate that the draw chose, capped if wild."""


NO_ESTIMATE = OptimismEstimate(math.nan, math.nan, NO_INTERVAL, np.empty(0))


def estimate_optimism(
    losses: LeftOutLosses,
    loss: float,
    limits: LossLimits,
    confidence_level: float,
    centre: float | None = None,
) -> OptimismEstimate:
    """Add to the winner's `loss` the mean amount by which the draws' choices trail it.

    Given a `centre` from nested CV, only add the interval.
    """
    known, power, statistics = ~np.isnan(losses.chosen), limits.power, losses.statistics
    chosen, actual, columns = losses.chosen[known], losses.actual[known], losses.columns[known]
    if len(chosen) < 2:
        return NO_ESTIMATE
    if centre is None:
        gap = min(np.mean(chosen**power - actual**power), chosen.max() ** power - loss**power)
        centre = float((loss**power + gap) ** (1 / power)) if gap > 0 else loss
        centre = max(loss, min(centre, limits.high))
    if limits.instability is None:
        error = np.std(chosen**power, ddof=1)
    else:  # a few left-out rows of a rare class say too little
        within = np.mean(unit_errors(statistics)[columns] ** 2)
        error = math.sqrt(limits.instability * within + np.var(statistics.overall()[columns]))
    ends = [
        interval_around(one, error, statistics.n_independent, limits, confidence_level)
        for one in (centre, float(np.clip(centre - limits.bias, limits.low, limits.high)))
    ]
    return OptimismEstimate(
        centre - loss, centre, (float(np.min(ends)), float(np.max(ends))), chosen
    )


def difference_margin(
    first: LeftOutLosses, second: LeftOutLosses, limits: LossLimits, confidence_level: float
) -> float:
    """Half the interval for the difference of two corrected losses, judged on the same draws."""
    differences = first.chosen - second.chosen
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2:
        return math.nan
    if max(np.ptp(differences), np.nanstd(first.chosen)) <= TIE * abs(limits.offset):
        return unseen_loss(limits, confidence_level)  # as where neither model makes an error
    quantile = t_quantile(first.statistics.n_independent, confidence_level)
    return float(quantile * UNSHARED * np.std(differences, ddof=1))
