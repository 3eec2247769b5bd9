"""The two forms that a metric can take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from cvkit.metrics.responses import Responses
from cvkit.metrics.target import Target
from cvkit.utils.types import Array, Params


@dataclass(frozen=True)
class Cells:
    """Sums weighted rows into cells: folds, units, or all the rows together."""

    of_row: Array
    count: int
    weight: Array

    @classmethod
    def single(cls, weight: Array) -> "Cells":
        return cls(np.zeros(len(weight), dtype=np.intp), 1, weight)

    @property
    def weights(self) -> Array:
        """Of each cell."""
        return np.bincount(self.of_row, self.weight, self.count)

    @cached_property
    def _matrix(self) -> Any:
        n_rows = len(self.of_row)
        return csc_array((self.weight, self.of_row, np.arange(n_rows + 1)), (self.count, n_rows))

    def sum(self, values: Array) -> Array:
        """From (rows, ...) to (cells, ...)."""
        flat = values.reshape(len(values), -1).astype(float, copy=False)
        return np.asarray(self._matrix @ flat).reshape(self.count, *values.shape[1:])

    def tally(self, codes: Array, n_codes: int) -> Array:
        """The weight of each code: from (rows, columns) to (cells, columns, n_codes)."""
        n_columns = codes.shape[1]
        bins = (self.of_row[:, None] * n_columns + np.arange(n_columns)) * n_codes + codes
        weight = np.repeat(self.weight, n_columns)
        counts = np.bincount(bins.ravel(), weight, self.count * n_columns * n_codes)
        return counts.reshape(self.count, n_columns, n_codes)


class Metric:
    """A metric of held-out responses, for a block of candidates."""

    methods: tuple[str, ...] = ("predict",)
    """The responses it can read, in order of preference."""
    row_mean = False
    """Whether it is a mean over rows, so that a fold of any size estimates it."""
    root = False
    """Whether it is the root of such a mean."""
    ranking = False
    """Whether it compares rows' scores with each other, which makes sense only within one fit."""
    of_classes = False
    """Whether it judges each class apart, so that a fold needs every class."""
    relative = False
    """Whether it is relative to the spread of y in the rows scored, as R² is."""
    least_at_mean = False
    """Whether the constant that suits it best is the mean of y."""
    one_sided = False
    """Whether it counts one kind of error only, and so moves with each fit's threshold."""
    has_terms = False
    """Whether it can be linearised: written on each fold as ΣA / ΣB, with a term A and a term B
    for each row, such that A - metric × B is the derivative by that row's weight."""

    @property
    def sole_class(self) -> int | None:
        """The position of the positive class, if it is a share of that class's rows."""
        return None

    def supports(self, truth: Target, everywhere: Target) -> bool:
        """Whether a fold with these rows can estimate the metric. `everywhere` is all tested."""
        if self.row_mean or self.root:
            return True
        if truth.rows is not None and len(truth.rows) < 2:
            return False
        if self.ranking and everywhere.multilabel:
            return bool(np.ptp(truth.values.astype(int), axis=0).all())
        if self.of_classes or truth.classes is not None:
            return truth.n_present == everywhere.n_present
        if self.relative and truth.numeric:
            return bool((truth.varies == everywhere.varies).all())
        return True

    def allows_weight(self, least: float) -> bool:
        """Whether it agrees with scikit-learn when the smallest weight is this."""
        return least >= 0

    def totals(self, truth: Target, cells: Cells) -> Array:
        """Statistics of the truth alone: (cells, 1, statistics). The first is the weight."""
        return cells.weights.reshape(-1, 1, 1)


class SumMetric(Metric):
    """Sums of per-row statistics, and a function that finishes them.

    Fold scores, pooled scores and bootstrap draws are the same sums under different weights.
    """

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        """Statistics of the candidates: (cells, candidates, statistics)."""
        raise NotImplementedError

    def width(self, target: Target) -> int:
        """How many statistics there are."""
        return 1

    def finish(self, sums: Array, totals: Array) -> Array:
        """The metric, with the last axis used up."""
        return np.asarray(sums[..., 0] / totals[..., 0])

    def support(self, sums: Array, totals: Array) -> Array:
        """The rows that it rests on, over those of its class. For precision that can be near 0."""
        return np.ones(sums.shape[:-1])

    def terms(self, truth: Target, responses: Responses, cells: Cells) -> tuple[Array, Array]:
        """One fold's statistics, in any cells, and its terms: (cells, candidates, terms)."""
        raise NotImplementedError


class FoldMetric(Metric):
    """A metric with no such sums: it has to see a whole fold."""

    def evaluate(self, truth: Target, responses: Responses, params: Params) -> Array:
        """The metric for each candidate."""
        raise NotImplementedError

    def terms(
        self, truth: Target, responses: Responses, params: Params, cells: Cells
    ) -> tuple[Array, Array]:
        """The metric for each candidate, and its terms: (cells, candidates, terms)."""
        raise NotImplementedError


def add_cells(values: Array) -> Array:
    """The sum over the first axis, in order, so that any block of candidates rounds alike."""
    # numpy adds a single column in pairs instead.
    return np.asarray(values.cumsum(axis=0)[-1] if values[0].size == 1 else values.sum(axis=0))


def as_terms(*terms: Array) -> Array:
    """A and B along a new last axis, and any third term: an A that small folds bias less."""
    return np.stack(np.broadcast_arrays(*terms), axis=-1)


def ratio(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Array:
    """The quotient, with a stated value where the denominator is zero."""
    empty = denominator == 0
    return np.asarray(np.where(empty, otherwise, numerator / np.where(empty, 1, denominator)))
