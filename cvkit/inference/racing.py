"""Which candidates are clearly losing."""

import numpy as np
from scipy.special import stdtrit

from cvkit.inference.errors import jackknife_error
from cvkit.inference.evidence import Evidence
from cvkit.inference.selection import TIE, Rule
from cvkit.splitters.rows import Array

CONFIDENCE = 0.99
FEWEST_UNITS = 3


def clearly_worse(evidence: Evidence) -> Array:
    """A mask of the candidates that the leader beats in a one-sided paired t test over units."""
    losses, n_units = evidence.overall(), len(evidence.sums)
    if n_units < FEWEST_UNITS:
        return np.zeros(len(losses), dtype=bool)
    leader = int(Rule().pick(losses))
    left_out = evidence.jackknife()
    error = jackknife_error(left_out - left_out[:, [leader]])
    # Overlapping folds are worth only as many independent ones as a round holds.
    error = error * np.sqrt(max(1.0, n_units / evidence.n_independent))
    margin = stdtrit(n_units - 1, CONFIDENCE) * error + TIE * abs(losses[leader])
    return np.asarray(losses - losses[leader] > margin)
