"""What the candidates that a race dropped might have scored."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from cvkit.search.table import Drop, MetricTable
from cvkit.utils.types import Array


def with_stand_ins(table: MetricTable, drops: Sequence[Drop]) -> tuple[MetricTable, Array]:
    """A copy with stand-ins for the dropped candidates, and the candidates that have one.

    They took part in the selection, so a bootstrap of the survivors alone understates its effect.
    A stand-in is the candidate's leader plus their paired differences on the splits that both ran,
    scaled to the variance that all the splits would have given.
    """
    filled, complete = copy(table), table.complete
    filled.scores, sums = table.scores.copy(), None if table.sums is None else table.sums.copy()
    for drop in reversed(drops):
        lost, leader, scale = drop.candidates, drop.leader, (len(table.splits) / drop.n_done) ** 0.5
        complete[lost] = complete[leader] & ~table.failed[lost].any(axis=1)
        behind = table.scores[lost] - table.scores[leader]
        behind[:, drop.n_done :] = 0
        filled.scores[lost] = filled.scores[leader] + scale * behind
        if sums is not None:
            before = table.leaders.get(drop.n_done, 0.0)
            sums[:, lost] = sums[:, [leader]] + scale * (sums[:, lost] - before)
    filled.sums = sums
    return filled, np.flatnonzero(complete & ~table.complete)
