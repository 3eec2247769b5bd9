"""How much choosing the best candidate flatters its loss, from the losses already computed.

The method is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis,
2018): choose on resampled units, and judge on the units left out. It assumes independent units.
Here each draw's choice is compared with the real winner on the same left-out units, and the
interval is a t interval around the corrected loss.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from cvkit.inference.selection import TIE, SelectionRule
from cvkit.inference.units import UnitStatistics
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array

N_RESAMPLES = 1000
WILD = 10
"""A left-out loss is wild if it exceeds the winner's worst by this many times its range."""
FEWEST_TO_CAP = 5
FEW_UNITS = 20
"""Up to here, the mean of a positive loss is too skewed for a symmetric interval."""
MOST_STATISTICS = 64
"""With more, as for hundreds of outputs or classes, draws are made of pseudo-values."""


@dataclass(frozen=True)
class LossLimits:
    """What is known of the values that a loss can take."""

    low: float = -math.inf
    high: float = math.inf
    trials: float = 0.0
    """If the loss above `low` is a proportion, of how many independent trials."""
    independent: float = 0.0
    miss: float = 0.0
    """A sample of that many rows or groups may lack a kind that fails, at a cost of `miss` each."""
    root: bool = False
    """The loss is the root of a mean, so the work is done on its square."""
    nonlinear: bool = False
    """The loss is a ratio or the like, which a few left-out units cannot estimate by themselves."""


@dataclass(frozen=True)
class Allowance:
    """Reasons for the interval to reach further on one side."""

    skewed: bool = False
    """A positive loss under unequal weights, or from few units. A sample that lacks the units
    with a large loss has a low mean and a low spread at once, so the upper end is on the log scale.
    """
    distinct: float = 1.0
    """The share of a training set that is not copies. Models fitted on bootstrap resamples are
    worse than the final one, so the lower margin is divided by the root of this."""

    def around(self, centre: float, margin: float) -> tuple[float, float]:
        # centre · exp(margin / centre) to second order, which cannot overflow.
        skew = margin**2 / (2 * centre) if self.skewed and centre > 0 else 0.0
        return centre - margin / math.sqrt(self.distinct), centre + margin + skew


SYMMETRIC = Allowance()


@dataclass(frozen=True)
class OptimismEstimate:
    """A loss corrected for selection."""

    optimism: float
    corrected: float
    interval: tuple[float, float]
    distribution: Array
    """For each draw, the left-out loss of the candidate that the draw chose, capped if wild."""


NO_ESTIMATE = OptimismEstimate(math.nan, math.nan, (math.nan, math.nan), np.empty(0))


def draw_counts(statistics: UnitStatistics, n_resamples: int, seed: int) -> tuple[Array, Array]:
    """(draws, units): how often each unit is drawn, and whether it is left out."""
    rng, size = np.random.default_rng(seed), statistics.n_independent
    drawn = rng.integers(size, size=(n_resamples, size)) + size * np.arange(n_resamples)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
    left_out = (counts == 0).astype(float)
    useful = left_out.any(axis=1)
    if not useful.all():
        counts, left_out = counts[useful], left_out[useful]
    if statistics.rounds is None:
        return counts, left_out
    draws = np.arange(len(counts))
    spread = np.zeros((2, len(counts), len(statistics.sums)))
    spread[:, draws[:, None], statistics.rounds[draws % len(statistics.rounds)]] = counts, left_out
    return spread[0], spread[1]


def estimate_optimism(
    statistics: UnitStatistics,
    rule: SelectionRule,
    winner: int,
    loss: float,
    limits: LossLimits,
    *,
    confidence_level: float,
    seed: int,
    n_resamples: int = N_RESAMPLES,
    centre: float | None = None,
    allowance: Allowance = SYMMETRIC,
) -> OptimismEstimate:
    """Correct the winner's `loss`. Given a `centre` from nested CV, only add the interval."""
    if statistics.n_independent < 2:
        return NO_ESTIMATE
    if statistics.sums.shape[2] > MOST_STATISTICS:
        statistics, limits = statistics.linearised(), replace(limits, nonlinear=False)
    draws = draw_counts(statistics, n_resamples, seed)
    chosen, actual = _replay(statistics, rule, winner, *draws, linearise=limits.nonlinear)
    if len(chosen) < 2:
        return NO_ESTIMATE
    power = 2 if limits.root else 1
    if limits.high == math.inf and statistics.n_independent >= FEWEST_TO_CAP:
        chosen = np.minimum(chosen, _cap(chosen**power, actual**power) ** (1 / power))
    if centre is None:
        gap = min(np.mean(chosen**power - actual**power), chosen.max() ** power - loss**power)
        centre = float((loss**power + gap) ** (1 / power)) if gap > 0 else loss
    quantile = stdtrit(statistics.n_independent - 1, (1 + confidence_level) / 2)
    margin = quantile * np.std(chosen**power, ddof=1)
    if (limits.low, limits.high) == (0, math.inf) and statistics.n_independent <= FEW_UNITS:
        allowance = replace(allowance, skewed=True)
    low, high = allowance.around(centre**power, margin)
    if limits.trials:
        ends = wilson(min(centre - limits.low, 1.0), limits.trials, confidence_level)
        low, high = min(low, limits.low + ends[0]), max(high, limits.low + ends[1])
    if limits.miss:
        unseen = wilson(0.0, limits.independent, confidence_level)[1]
        high = max(high, limits.low + limits.miss * unseen)
    elif margin ** (1 / power) <= TIE * max(abs(centre), abs(rule.offset)):
        return OptimismEstimate(centre - loss, centre, NO_ESTIMATE.interval, chosen)
    low, high = max(low, limits.low) ** (1 / power), min(high, limits.high) ** (1 / power)
    return OptimismEstimate(
        centre - loss, centre, (float(min(low, centre)), float(max(high, centre))), chosen
    )


def _cap(chosen: Array, actual: Array) -> float:
    """If some left-out losses are wild, a cap for them: the winner's own worst, plus its range.

    A candidate with a few enormous losses, such as a high polynomial, wins the draws that lack
    those rows and is then judged on them. Uncapped, that would swamp a stable winner's estimate.
    """
    worst, spread = actual.max(), np.ptp(actual)
    wild = spread > 1e-9 * abs(worst) and chosen.max() > worst + WILD * spread
    return float(worst + spread) if wild else math.inf


def _replay(
    statistics: UnitStatistics,
    rule: SelectionRule,
    winner: int,
    counts: Array,
    left_out: Array,
    *,
    linearise: bool,
) -> tuple[Array, Array]:
    """The left-out losses of each draw's choice and of the real winner, where both exist."""
    pairs = []
    for draws in blocks(len(counts), statistics.sums[0].size):
        picks = rule.pick(statistics.losses(counts[draws]))
        needed, columns = np.unique(np.append(picks, winner), return_inverse=True)
        judged = statistics.among(needed)
        losses = (judged.linearised() if linearise else judged).losses(left_out[draws])
        pairs.append([losses[np.arange(len(picks)), columns[:-1]], losses[:, columns[-1]]])
    both = np.concatenate(pairs, axis=1) if pairs else np.empty((2, 0))
    chosen, actual = both[:, np.isfinite(both).all(axis=0)]
    return chosen, actual


def wilson(proportion: float, trials: float, confidence_level: float) -> tuple[float, float]:
    """Wilson's score interval, which keeps a width when no trial fails."""
    pull = ndtri((1 + confidence_level) / 2) ** 2 / trials
    proportion = max(proportion, 0.0)
    margin = math.sqrt(pull * proportion * (1 - proportion) + pull**2 / 4)
    middle = proportion + pull / 2
    return (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)
