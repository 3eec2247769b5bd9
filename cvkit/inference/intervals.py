"""Intervals around a corrected loss."""

import math
from dataclasses import dataclass

from scipy.special import ndtri, stdtrit

from cvkit.inference.selection import TIE

FEW_UNITS = 20
"""Up to here, the mean of a positive loss is too skewed for a symmetric interval."""
INSTABILITY = 1.7
"""A CV loss varies this much more than its rows suggest, because the rows also train the models.
That lies between a stable learner's 1 and a wholly unstable one's 2."""
HIGH_INSTABILITY = 2.4
"""For metrics that differ more between the fits and the refit: recall and precision, as their
thresholds fall apart, and any metric of more than two classes."""
MOST_TRIALS = 1.5
"""A metric of classes is worth at most this many trials for each that its classes count, before
instability. With a rare class, the spread of its few rows is often too small by chance."""
FEW_TRIALS = 2
"""Within so many of either end, Wilson's interval falls short of it too often."""
NO_INTERVAL = math.nan, math.nan


@dataclass(frozen=True)
class LossLimits:
    """What is known of the values that a loss can take, and of how it errs."""

    low: float = -math.inf
    high: float = math.inf
    offset: float = 0.0
    """A loss is this minus the score."""
    trials: float = 0.0
    """If the loss above `low` is a proportion, of how many independent trials."""
    independent: float = 0.0
    miss: float = 0.0
    """A sample of that many rows or groups may lack a kind that fails, at a cost of `miss` each."""
    power: int = 1
    """2 if the loss is the root of a mean, so that the work is done on its square."""
    nonlinear: bool = False
    """The loss is a ratio or the like, which a few left-out units cannot estimate by themselves."""
    instability: float | None = None
    """If the loss is a bounded metric of classes, such as AUC: the factor on its variance."""
    many_classes: bool = False
    """More than two, each of which gains much from the further rows of the refit."""
    bias: float = 0.0
    """By about how much small folds raise the loss. The interval holds with and without it."""
    uneven: bool = False
    """The rows have unequal weights."""
    distinct: float = 1.0
    """The share of a training set that is not copies. Models fitted on bootstrap resamples are
    worse than the final one, so the lower margin is divided by the root of this."""


def t_quantile(n_units: int, confidence_level: float) -> float:
    return float(stdtrit(n_units - 1, (1 + confidence_level) / 2))


def wilson(proportion: float, trials: float, confidence_level: float) -> tuple[float, float]:
    """Wilson's score interval, which keeps a width when no trial fails."""
    pull = ndtri((1 + confidence_level) / 2) ** 2 / trials
    proportion = min(max(proportion, 0.0), 1.0)
    margin = math.sqrt(pull * proportion * (1 - proportion) + pull**2 / 4)
    middle = proportion + pull / 2
    return (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)


def unseen_loss(limits: LossLimits, confidence_level: float) -> float:
    """What a kind of row that the sample happened to miss could add. NaN if that is unknown."""
    if not limits.miss:
        return math.nan
    return limits.miss * wilson(0.0, limits.independent, confidence_level)[1]


def interval_around(
    centre: float, error: float, n_units: int, limits: LossLimits, confidence_level: float
) -> tuple[float, float]:
    """`error` is the standard error of the loss to the power `limits.power`."""
    margin, power = t_quantile(n_units, confidence_level) * error, limits.power
    if limits.instability is not None:
        low, high = _of_class_metric(centre, margin, limits, confidence_level)
    else:
        low, high = _of_mean(centre**power, margin, n_units, limits, confidence_level)
    if limits.miss:
        high = max(high, limits.low + unseen_loss(limits, confidence_level))
    elif margin ** (1 / power) <= TIE * max(abs(centre), abs(limits.offset)):
        return NO_INTERVAL
    low, high = max(low, limits.low) ** (1 / power), min(high, limits.high) ** (1 / power)
    return float(min(low, centre)), float(max(high, centre))


def _of_mean(
    centre: float, margin: float, n_units: int, limits: LossLimits, confidence_level: float
) -> tuple[float, float]:
    """A t interval, which for a proportion also holds Wilson's.

    Under unequal weights or with few units, a sample that lacks the large losses has a low mean
    and a low spread at once. The upper end of a positive loss is then on the log scale.
    """
    low, high = centre - margin / math.sqrt(limits.distinct), centre + margin
    positive = (limits.low, limits.high) == (0, math.inf) and centre > 0
    if positive and (limits.uneven or n_units <= FEW_UNITS):
        high += margin**2 / (2 * centre)  # to second order, which cannot overflow
    if limits.trials:
        ends = wilson(centre - limits.low, limits.trials, confidence_level)
        low, high = min(low, limits.low + ends[0]), max(high, limits.low + ends[1])
    return low, high


def _of_class_metric(
    centre: float, margin: float, limits: LossLimits, confidence_level: float
) -> tuple[float, float]:
    """Wilson's interval for as many trials as give this margin, or as the classes allow."""
    assert limits.instability is not None
    span, trials = limits.high - limits.low, limits.trials * MOST_TRIALS / limits.instability
    share = (centre - limits.low) / span
    if TIE < share < 1 - TIE and margin:
        z = ndtri((1 + confidence_level) / 2)
        trials = min(trials, share * (1 - share) * (z * span / margin) ** 2)
    low, high = wilson(share, trials, confidence_level)
    low, high = low * (share * trials > FEW_TRIALS), max(high, (1 - share) * trials <= FEW_TRIALS)
    low, high = limits.low + span * low, limits.low + span * high
    if limits.many_classes:  # the refit is often better than Wilson's end allows
        low = min(low, centre - margin)
    return centre - (centre - low) / math.sqrt(limits.distinct), high
