"""The selection, made again on resampled units and judged on those left out.

This is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis, 2018).
It assumes independent units.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cvkit.inference.intervals import LossLimits
from cvkit.inference.selection import SelectionRule
from cvkit.inference.units import UnitStatistics
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array

N_RESAMPLES = 1000
WILD = 10
"""A left-out loss is wild if it exceeds the winner's worst by this many times its range."""
FEWEST_TO_CAP = 5
MOST_STATISTICS = 64
"""With more, as for hundreds of outputs or classes, draws are made of pseudo-values."""


@dataclass(frozen=True)
class Replay:
    """What each draw chose, and which units it left out."""

    winner: int
    """The choice on all units."""
    picks: Array
    left_out: Array
    """(draws, units)"""


@dataclass(frozen=True)
class LeftOutLosses:
    """A replay's choices under some metric. NaN marks a draw that cannot be judged."""

    chosen: Array
    """For each draw, the loss of its choice on the units left out, capped if wild."""
    actual: Array
    """That of the real winner."""
    statistics: UnitStatistics
    """Of the candidates that were chosen at all."""
    columns: Array
    """Each draw's choice among those."""


@lru_cache(maxsize=2)
def _resample(size: int, n_resamples: int, seed: int) -> Array:
    """The counts of the draws that leave a unit out. Searches with the same seed share them, since
    on small data drawing takes longer than a quick model's fits."""
    drawn = np.random.default_rng(seed).integers(size, size=(n_resamples, size))
    drawn += size * np.arange(n_resamples)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.uint16).reshape(drawn.shape)
    counts = counts[~counts.all(axis=1)]
    counts.flags.writeable = False
    return counts


def draw_counts(statistics: UnitStatistics, n_resamples: int, seed: int) -> tuple[Array, Array]:
    """(draws, units): how often each unit is drawn, and whether it is left out."""
    counts = _resample(statistics.n_independent, n_resamples, seed)
    left_out = counts == 0
    if statistics.rounds is None:
        return counts, left_out
    draws = np.arange(len(counts))
    spread = np.zeros((2, len(counts), len(statistics.sums)))
    spread[:, draws[:, None], statistics.rounds[draws % len(statistics.rounds)]] = counts, left_out
    return spread[0], spread[1]


def replay(
    statistics: UnitStatistics,
    rule: SelectionRule,
    winner: int,
    seed: int,
    n_resamples: int = N_RESAMPLES,
) -> Replay:
    """The draws depend only on the seed and on the number of units."""
    if statistics.n_independent < 2:
        return Replay(winner, np.empty(0, dtype=np.intp), np.empty((0, len(statistics.sums))))
    if statistics.sums.shape[2] > MOST_STATISTICS:
        statistics = statistics.linearised()
    counts, left_out = draw_counts(statistics, n_resamples, seed)
    picks = np.zeros(len(counts), dtype=np.intp)
    for draws in (
        blocks(len(counts), statistics.sums[0].size) if statistics.sums.shape[1] > 1 else ()
    ):
        picks[draws] = rule.pick(statistics.losses(counts[draws]))
    return Replay(winner, picks, left_out)


def judge(
    choices: Replay, statistics: UnitStatistics, limits: LossLimits, scored: Array | None = None
) -> LeftOutLosses:
    """`scored` masks the candidates that have a loss under this metric; by default all do."""
    needed, columns = np.unique(np.append(choices.picks, choices.winner), return_inverse=True)
    judged, columns, own = statistics.among(needed), columns[:-1], columns[-1]
    if len(columns) and (limits.nonlinear or judged.sums.shape[2] > MOST_STATISTICS):
        judged = judged.linearised()
    both = np.empty((2, len(columns)))
    for draws in blocks(len(columns), judged.sums[0].size):
        losses = judged.losses(choices.left_out[draws])
        both[:, draws] = losses[np.arange(len(losses)), columns[draws]], losses[:, own]
    known = np.isfinite(both).all(axis=0) & (True if scored is None else scored[choices.picks])
    chosen, actual = np.where(known, both, np.nan)
    if limits.high == math.inf and statistics.n_independent >= FEWEST_TO_CAP and known.any():
        power = limits.power
        chosen = np.minimum(chosen, _cap(*both[:, known] ** power) ** (1 / power))
    return LeftOutLosses(chosen, actual, judged, columns)


def _cap(chosen: Array, actual: Array) -> float:
    """If some left-out losses are wild, a cap for them: the winner's own worst, plus its range.

    A candidate with a few enormous losses, such as a high polynomial, wins the draws that lack
    those rows and is then judged on them. Uncapped, that would swamp a stable winner's estimate.
    """
    worst, spread = actual.max(), np.ptp(actual)
    wild = spread > 1e-9 * abs(worst) and chosen.max() > worst + WILD * spread
    return float(worst + spread) if wild else math.inf
