"""Metrics of predicted labels and probabilities."""

from dataclasses import dataclass

import numpy as np

from cvkit.metrics.base import Cells, SumMetric, as_terms, ratio
from cvkit.metrics.responses import Responses
from cvkit.metrics.target import Target
from cvkit.utils.types import Array


@dataclass
class Agreement(SumMetric):
    """The share of rows predicted right, or wrong. A multilabel row must be right throughout."""

    right: bool = True
    row_mean = True

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        if truth.classes is None:
            hits = (responses.block("predict") == truth.values[:, None]).all(axis=-1)
        else:
            hits = responses.codes() == truth.codes[:, None]
        return cells.sum((hits == self.right)[..., None])


class Confusion(SumMetric):
    """A function of three counts per class: rows predicted right, predicted, and present."""

    of_classes = has_terms = True

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        assert truth.classes is not None
        n_codes, codes = len(truth.classes) + 1, responses.codes().astype(np.intp, copy=False)
        counts = cells.tally(codes + n_codes * (codes != truth.codes[:, None]), 2 * n_codes)
        counts[..., n_codes:] += counts[..., :n_codes]
        return counts

    def width(self, target: Target) -> int:
        assert target.classes is not None
        return 2 * (len(target.classes) + 1)

    def totals(self, truth: Target, cells: Cells) -> Array:
        assert truth.classes is not None
        present = cells.tally(truth.codes[:, None], len(truth.classes) + 1)
        return np.concatenate([present.sum(axis=-1, keepdims=True), present], axis=-1)

    def finish(self, sums: Array, totals: Array) -> Array:
        right, predicted = np.split(sums, 2, axis=-1)
        return self.from_counts(right, predicted, totals[..., 1:])

    def terms(self, truth: Target, responses: Responses, cells: Cells) -> tuple[Array, Array]:
        fold = Cells.single(cells.weight)
        sums, present = self.sums(truth, responses, fold), self.totals(truth, fold)[0, :, 1:]
        said, true = responses.codes().astype(np.intp, copy=False), truth.codes[:, None]
        right, predicted = np.split(sums[0], 2, axis=-1)
        terms = self.row_terms(said, true, right, predicted, present)
        return sums, cells.sum(as_terms(*terms))

    def from_counts(self, right: Array, predicted: Array, present: Array) -> Array:
        raise NotImplementedError

    def row_terms(
        self, said: Array, true: Array, right: Array, predicted: Array, present: Array
    ) -> tuple[Array, Array]:
        """From the (rows, candidates) labels, and the fold's (candidates, classes) counts."""
        raise NotImplementedError


def _at(by_class: Array, labels: Array) -> Array:
    """From (candidates, classes) and (rows, candidates) to (rows, candidates)."""
    return np.asarray(by_class[np.arange(len(by_class)), labels])


def _spread(counts: Array) -> Array:
    """The weight of the pairs of rows that differ in class."""
    several = (counts > 0).sum(axis=-1) > 1
    return np.asarray(several * (counts.sum(axis=-1) ** 2 - (counts**2).sum(axis=-1)).clip(min=0))


class Matthews(Confusion):
    """Matthews' correlation coefficient."""

    def from_counts(self, right: Array, predicted: Array, present: Array) -> Array:
        total = present.sum(axis=-1)
        covariance = right.sum(axis=-1) * total - (predicted * present).sum(axis=-1)
        return ratio(covariance, np.sqrt(_spread(predicted) * _spread(present)))

    def row_terms(
        self, said: Array, true: Array, right: Array, predicted: Array, present: Array
    ) -> tuple[Array, Array]:
        total, spreads = present.sum(), (_spread(predicted), _spread(present))
        above = total * (said == true) + right.sum(axis=-1) - present[0, said]
        above = ratio(above - _at(predicted, true), np.sqrt(spreads[0] * spreads[1]))
        unlike = total - _at(predicted, said), total - present[0, true]
        return above, ratio(unlike[0], spreads[0]) + ratio(unlike[1], spreads[1])


@dataclass
class Overlap(Confusion):
    """Precision, recall, F-beta or Jaccard: right / (a·predicted + b·present + c·right)."""

    coefficients: tuple[float, float, float]
    average: str
    """As in scikit-learn, or "present" for the plain mean over the classes in y."""
    positive: int
    zero_division: float

    def __post_init__(self) -> None:
        self.one_sided = self.average == "binary" and 0 in self.coefficients[:2]

    def allows_weight(self, least: float) -> bool:
        # A macro average counts a class that occurs only in weightless rows; these sums cannot.
        return least > 0 if self.average == "macro" else least >= 0

    def from_counts(self, right: Array, predicted: Array, present: Array) -> Array:
        values = ratio(right, self._denominators(right, predicted, present), self.zero_division)
        if self.average == "binary":
            return values[..., self.positive]
        weights = self._class_weights(predicted, present)
        return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))

    def row_terms(
        self, said: Array, true: Array, right: Array, predicted: Array, present: Array
    ) -> tuple[Array, Array]:
        weights, (a, b, c) = self._class_weights(predicted, present), self.coefficients
        shares = weights / weights.sum(axis=-1, keepdims=True)
        scale = ratio(shares, self._denominators(right, predicted, present))
        own = _at(scale, true)
        above = own * (said == true)
        return above, a * _at(scale, said) + b * own + c * above

    def support(self, sums: Array, totals: Array) -> Array:
        if self.average != "binary":
            return super().support(sums, totals)
        right, predicted = np.split(sums, 2, axis=-1)
        present = totals[..., 1:]
        support = ratio(self._denominators(right, predicted, present), present, 1.0)
        return support[..., self.positive] / max(self.coefficients)

    @property
    def sole_class(self) -> int | None:
        return self.positive if self.average == "binary" else None

    def _denominators(self, right: Array, predicted: Array, present: Array) -> Array:
        a, b, c = self.coefficients
        return a * predicted + b * present + c * right

    def _class_weights(self, predicted: Array, present: Array) -> Array:
        if self.average == "binary":
            return np.asarray(np.arange(present.shape[-1]) == self.positive)
        if self.average == "macro":
            return predicted + present > 0
        return present if self.average == "weighted" else present > 0


class Probabilistic(SumMetric):
    """The mean of a per-row loss of predicted probabilities."""

    methods = ("predict_proba",)
    row_mean = True

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        proba = responses.block("predict_proba")
        if proba.min() < 0 or proba.max() > 1 + 1e-6:
            raise ValueError("predict_proba gave values outside [0, 1].")
        return cells.sum(self.losses(proba, truth.codes)[..., None])

    def losses(self, proba: Array, codes: Array) -> Array:
        raise NotImplementedError


class LogLoss(Probabilistic):
    """Cross-entropy, with probabilities clipped at their type's precision."""

    def losses(self, proba: Array, codes: Array) -> Array:
        if proba.shape[-1] == 2:
            given = np.where(codes[:, None] == 1, proba[..., 1], 1 - proba[..., 1])
        else:
            given = proba[np.arange(len(codes)), :, codes]
        eps = np.finfo(proba.dtype if proba.dtype.kind == "f" else float).eps
        return np.asarray(-np.log(given.clip(eps, 1 - eps), dtype=float))


class Brier(Probabilistic):
    """Squared error of the probabilities, halved for two classes."""

    def losses(self, proba: Array, codes: Array) -> Array:
        if proba.shape[-1] == 2:
            return np.asarray((proba[..., 1].astype(float) - codes[:, None]) ** 2)
        errors = proba.astype(float)
        errors[np.arange(len(codes)), :, codes] -= 1
        return np.asarray(np.einsum("rck,rck->rc", errors, errors))
