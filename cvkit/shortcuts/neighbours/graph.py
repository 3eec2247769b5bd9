"""One neighbour graph over all rows, from which any training set's neighbours can be read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from cvkit.shortcuts.base import Declined, Step
from cvkit.shortcuts.neighbours.votes import Neighbourhood
from cvkit.utils.memory import CACHED, cells
from cvkit.utils.types import Array, Data

SPARE = 8
"""Neighbours beyond the largest k, to see where a tie at that k ends."""
WEIGHT_PRECISION = 1e-9


@dataclass(frozen=True)
class Graph:
    """Neighbours among all rows.

    A fold's own query would round distances differently, so whatever lies within rounding of a
    tie counts as one, and is left to that query.
    """

    model: Any
    X: Data
    depth: int
    power: int
    relative: float
    absolute: float
    """Distances raised to `power` are good to `relative` times themselves, plus `absolute`."""
    edges: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, step: Step, X: Data, depth: int) -> "Graph":
        if step["metric"] == "precomputed":
            raise Declined("the distances are precomputed")
        X = check_array(X, accept_sparse="csr", order="C")
        depth = min(depth, X.shape[0])
        model = step.build(n_neighbors=depth).fit(X, np.zeros(X.shape[0], dtype=int))
        error = 8 * (X.shape[1] ** 0.5 + 2) * np.finfo(float).eps
        coarse = 8 * float(np.finfo(X.dtype).eps) if X.dtype == np.float32 else error
        metric = model.effective_metric_
        if metric in ("euclidean", "l2", "sqeuclidean", "nan_euclidean"):
            # Brute force expands the square, and so loses digits in proportion to the norms.
            scale = float(row_norms(X.astype(float, copy=False), squared=True).max())
            loss = coarse if metric == "nan_euclidean" else error
            return cls(model, X, depth, 1 if metric == "sqeuclidean" else 2, coarse, loss * scale)
        return cls(model, X, depth, 1, coarse, coarse if metric in ("cosine", "correlation") else 0)

    @classmethod
    def for_folds(cls, step: Step, X: Data, depth: int) -> "Graph | None":
        """A graph with its edges stored, unless they are too many or ties make them useless."""
        graph = cls.of(step, X, depth)
        if graph.X.shape[0] * graph.depth > cells(CACHED):
            return None
        probe = graph._query(np.arange(graph.X.shape[0])[:32])[0]
        if graph._tied(probe).any(axis=1).mean() > 0.25:
            return None
        return replace(graph, model=None, X=None, edges=graph._query(slice(None)))

    def without_self(
        self, rows: Array, labels: Array, by_distance: bool
    ) -> tuple[Neighbourhood, Array]:
        """Each row's neighbours among all the others, and the rows with imprecise weights."""
        distances, nearest = self._query(rows)
        own = nearest == rows[:, None]
        own[:, -1] |= ~own.any(axis=1)
        shape = len(rows), self.depth - 1
        distances, nearest = distances[~own].reshape(shape), nearest[~own].reshape(shape)
        open_ended = self.depth < len(labels)
        near = Neighbourhood(distances, labels[nearest], self._tied(distances), open_ended)
        return near, self._imprecise(distances, by_distance)

    def within(
        self, rows: Array, train: Array, labels: Array, depth: int, by_distance: bool
    ) -> Neighbourhood | None:
        """The neighbours of `rows` among `train`, which may repeat rows; None if unsure."""
        assert self.edges is not None
        n_rows, depth = len(self.edges[0]), min(depth, len(train))
        distances, nearest = self.edges[0][rows], self.edges[1][rows]
        reached = np.bincount(train, minlength=n_rows)[nearest].cumsum(axis=1)
        if reached[:, -1].min() < depth:
            return None
        depth = min(depth + SPARE, int(reached[:, -1].min()))
        reached = reached.clip(max=depth)
        times = np.diff(reached, axis=1, prepend=0).ravel()
        distances = np.repeat(distances, times).reshape(len(rows), depth)
        if self._imprecise(distances, by_distance).any():
            return None
        position = np.empty(n_rows, dtype=np.intp)
        position[train] = np.arange(len(train))
        nearest = position[np.repeat(nearest, times).reshape(len(rows), depth)]
        return Neighbourhood(distances, labels[nearest], self._tied(distances), depth < len(train))

    def _query(self, rows: Array | slice) -> tuple[Array, Array]:
        distances, nearest = self.model.kneighbors(self.X[rows], self.depth)
        if not np.isfinite(distances).all():
            raise Declined("some distances are not finite")
        return distances, nearest

    def _tied(self, distances: Array) -> Array:
        values = distances**self.power
        tied = np.zeros(values.shape, dtype=bool)
        tied[:, :-1] = np.diff(values, axis=1) <= self.relative * values[:, 1:] + self.absolute
        return tied

    def _imprecise(self, distances: Array, by_distance: bool) -> Array:
        nearest = distances[:, 0] ** self.power
        return np.asarray((nearest * WEIGHT_PRECISION < self.absolute / 64) & by_distance)
