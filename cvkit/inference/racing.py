"""Which candidates are clearly losing."""

import numpy as np
from scipy.special import stdtrit

from cvkit.inference.errors import jackknife_error
from cvkit.inference.selection import TIE
from cvkit.inference.units import UnitStatistics
from cvkit.utils.types import Array

CONFIDENCE = 0.99
FEWEST_UNITS = 3
LEAST_TO_COME = 0.7
"""The test stops growing bolder here. Late drops save few fits, and they remove the close rivals
on which the optimism estimate rests."""
RIVAL_ERRORS = 4


def clearly_worse(statistics: UnitStatistics, leader: int, to_come: float = 1.0) -> Array:
    """A mask of the candidates that the leader beats in a one-sided paired t test over units.

    The question is who leads at the end of the search. The units seen are a sample, without
    replacement, of those that will have been tested by then, so the variance shrinks with the
    share that is still `to_come`.
    """
    losses, n_units = statistics.overall(), len(statistics.sums)
    if n_units < FEWEST_UNITS:
        return np.zeros(len(losses), dtype=bool)
    left_out = statistics.jackknife()
    error = jackknife_error(left_out - left_out[:, [leader]])
    to_come = max(to_come, LEAST_TO_COME)
    # Overlapping folds are worth only as many independent ones as a round holds.
    error = error * np.sqrt(to_come * max(1.0, n_units / statistics.n_independent))
    margin = stdtrit(n_units - 1, CONFIDENCE) * error + TIE * abs(losses[leader])
    return np.asarray(losses - losses[leader] > margin)


def close_rivals(
    statistics: UnitStatistics, dropped: Array, best_loss: float, error: float
) -> Array:
    """Those of the `dropped` whose stand-ins are within a few standard errors of the winner.

    The others could not have won by luck. Their few units would still let them win an odd
    resample, and their large losses would then swamp the estimate.
    """
    if not len(dropped):
        return dropped
    return np.asarray(
        dropped[statistics.among(dropped).overall() <= best_loss + RIVAL_ERRORS * error]
    )
