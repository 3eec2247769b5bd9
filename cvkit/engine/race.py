"""When to look at a race, and on what evidence."""

from dataclasses import replace

import numpy as np

from cvkit.engine.ledger import Ledger
from cvkit.inference.evidence import Evidence
from cvkit.inference.racing import clearly_worse
from cvkit.inference.selection import Rule
from cvkit.metrics.base import SumMetric
from cvkit.splitters.rows import Array

MOST_LOOKS = 20
FEWEST_ROWS = 20


def looks(n_splits: int) -> list[int]:
    """After how many splits the candidates are compared. Each look is a chance to err."""
    step = -(-n_splits // MOST_LOOKS)
    return [*range(step, n_splits, step), n_splits]


def losers(ledger: Ledger, name: str, alive: Array, n_done: int, *, by_fold: bool) -> Array:
    """The living candidates that are clearly worse than the leader after `n_done` splits.

    They are entered in the ledger as dropped behind that leader.

    `by_fold` is for folds that are no random sample of the rows: one of them can favour a
    candidate on all its rows, so only agreement between folds counts.
    """
    lost = np.zeros(len(alive), dtype=bool)
    runners = np.flatnonzero(alive & ~ledger.failed(name).any(axis=1))
    if len(runners) < 2:
        return lost
    measure = ledger.measure(name)
    if isinstance(measure.reading.metric, SumMetric) and not by_fold:
        if n_done * ledger.splits.tested.sum() < FEWEST_ROWS * len(ledger.splits):
            return lost
        evidence = ledger.unit_evidence(name, n_done).among(runners)
    elif measure.supported:
        scores = ledger.scores[name][runners, :n_done]
        scores = scores if measure.usable is None else scores[:, measure.usable[:n_done]]
        if not scores.size:
            return lost
        weights = None if measure.fold_weights is None else measure.fold_weights[: scores.shape[1]]
        evidence = Evidence.of_losses(measure.reading.scale.offset - scores.T, None, weights)
        evidence = replace(evidence, rounds=ledger.rounds(len(ledger.splits)))
    else:
        return lost
    losses = np.full(len(alive), np.nan)
    losses[runners] = evidence.overall()
    leader = int(Rule().pick(losses[runners]))
    to_come = 1.0 if by_fold else 1 - n_done / len(ledger.splits)
    lost[runners] = clearly_worse(evidence, leader, to_come)
    ledger.drop(name, np.flatnonzero(lost), int(runners[leader]), n_done, losses)
    return lost
