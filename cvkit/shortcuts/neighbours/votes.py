"""Predictions for every k from one sorted list of neighbours, and which of them are in doubt.

The first k of a longer list are the k nearest only if the k-th and the next are not equally far.
Such a tie is harmless when no way of breaking it changes the answer.
"""

from dataclasses import dataclass

import numpy as np

from cvkit.utils.types import Array

CLOSE = 1e-9
"""Weighted votes this close, relative to their size, could be ordered either way by rounding."""


@dataclass(frozen=True)
class Neighbourhood:
    """Each row's neighbours, nearest first."""

    distances: Array
    labels: Array
    """Class codes (rows, depth), or targets (rows, depth, outputs)."""
    tied: Array
    """(rows, depth): whether the next neighbour may be as near as this one."""
    open_ended: bool
    """Whether further neighbours exist beyond the list."""

    def at(self, rows: slice) -> "Neighbourhood":
        return Neighbourhood(
            self.distances[rows], self.labels[rows], self.tied[rows], self.open_ended
        )


def vote(
    near: Neighbourhood, ks: Array, by_distance: bool, method: str, n_classes: int
) -> tuple[Array, Array]:
    """The outputs (rows, ks, ...) and a (rows, ks) mask of those that need a query of their own."""
    weights = _inverse(near.distances) if by_distance else None
    doubt = near.tied[:, ks - 1]
    rows, columns = np.nonzero(doubt)
    if len(rows):
        first, end, unfinished, mixed = _ties(near, rows, ks[columns] - 1)
        counts = True if weights is None else weights[rows, first] > 0
        doubt[rows, columns] = (unfinished | mixed) & counts
    if not n_classes:
        terms = near.labels if weights is None else near.labels * weights[..., None]
        total = ks if weights is None else weights.cumsum(axis=1)[:, ks - 1]
        return terms.cumsum(axis=1, dtype=float)[:, ks - 1] / total[..., None], doubt
    # The votes are added up only as far as each k, and as each end of a tie.
    stops = np.unique(np.concatenate([ks, *((first, end) if len(rows) else ())]))
    (n_rows, depth), n_stops = near.labels.shape, len(stops) + 1
    cells = np.arange(n_rows)[:, None] * n_stops + stops.searchsorted(np.arange(depth), "right")
    amounts = None if weights is None else weights.ravel()
    tally = np.bincount(
        (cells * n_classes + near.labels).ravel(), amounts, n_rows * n_stops * n_classes
    )
    tally = tally.reshape(n_rows, n_stops, n_classes)[:, :-1].cumsum(axis=1, dtype=float)
    votes = tally[:, stops.searchsorted(ks)]
    if method == "predict_proba":
        return votes / (ks[:, None] if weights is None else votes.sum(axis=2, keepdims=True)), doubt
    winners = votes.argmax(axis=2)
    if len(rows):
        sure, cast = (tally[rows, stops.searchsorted(places)] for places in (first, end))
        seats = (votes[rows, columns] - sure).sum(axis=1)
        held = _holds(sure, cast - sure, seats, winners[rows, columns], unfinished, by_distance)
        doubt[rows, columns] &= ~held
    if by_distance:
        top = np.take_along_axis(votes, winners[..., None], axis=2)
        doubt |= (votes >= top * (1 - CLOSE)).sum(axis=2) > 1
    return winners, doubt


def _inverse(distances: Array) -> Array:
    """Weights of 1 / distance, except that neighbours at distance zero take all the weight."""
    with np.errstate(divide="ignore", over="ignore"):
        weights = 1.0 / distances
    exact = np.isinf(weights[:, 0])
    weights[exact] = np.isinf(weights[exact])
    return weights


def _ties(near: Neighbourhood, rows: Array, places: Array) -> tuple[Array, Array, Array, Array]:
    """For the tie at each place: its start and end, if it may go on, and if its labels differ."""
    depth = near.tied.shape[1]
    index = np.arange(depth)
    starts = np.ones(near.tied.shape, dtype=bool)
    starts[:, 1:] = ~near.tied[:, :-1]
    first = np.maximum.accumulate(starts * index, axis=1)[rows, places]
    ends = np.where(near.tied, depth, index + 1)[:, ::-1]
    end = np.minimum.accumulate(ends, axis=1)[rows, depth - 1 - places]
    labels = near.labels.reshape(*near.tied.shape, -1)
    changes = np.zeros(near.tied.shape, dtype=np.intp)
    (labels[:, 1:] != labels[:, :-1]).any(axis=2).cumsum(axis=1, out=changes[:, 1:])
    mixed = changes[rows, end - 1] != changes[rows, first]
    return first, end, (end == depth) & near.open_ended, mixed


def _holds(
    sure: Array, tied: Array, seats: Array, winner: Array, unfinished: Array, weighted: bool
) -> Array:
    """Whether the winner wins however the remaining `seats` are filled from the tied votes."""
    pairs, n_classes = np.arange(len(sure)), sure.shape[1]
    others = np.where(unfinished, np.inf, tied.sum(axis=1) - tied[pairs, winner])
    least = sure[pairs, winner] + np.maximum(seats - others, 0)
    most = sure + np.where(unfinished[:, None], seats[:, None], np.minimum(seats[:, None], tied))
    most[pairs, winner] = -np.inf
    if weighted:
        return np.asarray(least * (1 - CLOSE) > most.max(axis=1))
    # Equal votes go to the first class.
    most += 0.5 * (np.arange(n_classes) < winner[:, None])
    return np.asarray(least >= most.max(axis=1))
