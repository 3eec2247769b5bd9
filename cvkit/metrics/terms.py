"""Each row's terms in the metrics that scikit-learn's own functions score.

A function here takes y and one candidate's output, both as (rows, columns), and the weights.
Labels come as indicator columns. It returns A and B, as `Metric.has_terms` defines them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse
from scipy.special import xlogy

from cvkit.metrics import catalogue, regression
from cvkit.metrics.base import ratio
from cvkit.metrics.constants import Quantiles
from cvkit.metrics.ranking import precision_terms, roc_terms
from cvkit.metrics.responses import Responses
from cvkit.metrics.target import Target
from cvkit.utils.types import Array

Terms: TypeAlias = tuple[Array, ...]
Error: TypeAlias = Callable[[Array, Array], Array]
POWERS = {"mean_poisson_deviance": 1, "mean_gamma_deviance": 2}


@dataclass(frozen=True)
class RowTerms:
    compute: Callable[[Array, Array, Array], Terms]
    classes: Array | None = None
    """Given if y holds one label a row, to be read as indicator columns."""
    positive: int | None = None

    def __call__(self, truth: Target, responses: Responses, method: str, weight: Array) -> Array:
        """(rows, candidates, terms)"""
        block = responses.block(method).swapaxes(0, 1)
        if self.classes is not None:
            y = truth.values[:, None] == self.classes
            if method == "predict":
                outputs = (labels.reshape(-1, 1) == self.classes for labels in block)
            else:
                outputs = (s if s.ndim == 2 else np.column_stack([-s, s]) for s in block)
        else:
            y = truth.original.toarray() if issparse(truth.given) else truth.values
            y = y.reshape(len(y), -1)
            outputs = (one.reshape(y.shape) for one in block)
        y = y.astype(float)
        pairs = [self.compute(y, output.astype(float), weight) for output in outputs]
        return np.transpose(pairs, (2, 0, 1))


def _mean(values: Array, weight: Array) -> Array:
    return np.asarray(weight @ values / weight.sum())


def _ratios(above: Array, below: Array, weight: Array, shares: Any = "macro") -> Terms:
    """For an average over columns of Σ above / Σ below. "micro" adds the columns up first."""
    totals = weight @ below
    if isinstance(shares, str):
        shares = totals if shares == "micro" else np.ones(len(totals))
    scale = ratio(np.asarray(shares, dtype=float), totals * np.sum(shares))
    return above @ scale, below @ scale


def _row_mean(error: Error, outputs: Any, y: Array, output: Array, weight: Array) -> Terms:
    errors = error(y, output)
    return _ratios(errors, np.ones(errors.shape), weight, outputs)


def _root_mean(error: Error, outputs: Any, y: Array, output: Array, weight: Array) -> Terms:
    roots = np.sqrt(_mean(errors := error(y, output), weight))
    return _ratios((ratio(errors, roots) + roots) / 2, np.ones(y.shape), weight, outputs)


def _skill(
    error: Error, level: float | None, outputs: Any, y: Array, output: Array, weight: Array
) -> Terms:
    """One minus the error relative to that of the mean, or of a quantile."""
    null = _mean(y, weight) if level is None else Quantiles(y).of(weight, level)
    below = error(y, np.broadcast_to(null, y.shape))
    return _ratios(below - error(y, output), below, weight, outputs)


def _explained(outputs: Any, y: Array, output: Array, weight: Array) -> Terms:
    unbiased = output + _mean(y - output, weight)
    return _skill(regression.squared, None, outputs, y, unbiased, weight)


def _pinball(level: float, y: Array, predicted: Array) -> Array:
    return np.asarray(np.maximum(level * (y - predicted), (level - 1) * (y - predicted)))


def _deviance(power: float, y: Array, mu: Array) -> Array:
    if power == 0:
        return regression.squared(y, mu)
    if power in (1, 2):
        half = xlogy(y, y / mu) - y + mu if power == 1 else np.log(mu / y) + y / mu - 1
        return np.asarray(2 * half)
    first = np.maximum(y, 0) ** (2 - power) / ((1 - power) * (2 - power))
    return np.asarray(
        2 * (first - y * mu ** (1 - power) / (1 - power) + mu ** (2 - power) / (2 - power))
    )


def _brier(y: Array, proba: Array) -> Array:
    return np.asarray(regression.squared(y, proba).sum(axis=1, keepdims=True))


def _cross_entropy(y: Array, proba: Array) -> Array:
    return np.asarray(-xlogy(y, proba.clip(regression.EPS)).sum(axis=1, keepdims=True))


def _unequal(y: Array, said: Array) -> Array:
    return np.asarray(y != said, dtype=float)


def _wrong(y: Array, said: Array) -> Array:
    return np.asarray(_unequal(y, said).max(axis=1, keepdims=True))


def _right(y: Array, said: Array) -> Array:
    return 1 - _wrong(y, said)


def _in_top(k: int, y: Array, scores: Array) -> Array:
    """As in scikit-learn, the later of two classes with equal scores comes first."""
    top = np.argsort(scores, axis=1, kind="stable")[:, -k:]
    return np.asarray(np.take_along_axis(y, top, axis=1).sum(axis=1, keepdims=True))


def _hinge(y: Array, scores: Array) -> Array:
    margin = scores[y == 1] - np.where(y == 1, -np.inf, scores).max(axis=1)
    return np.asarray((1 - margin / (2 if y.shape[1] == 2 else 1)).clip(0)[:, None])


def _overlap(
    coefficients: tuple[float, float, float],
    average: str,
    columns: Any,
    fallback: float,
    y: Array,
    said: Array,
    weight: Array,
) -> Terms:
    (a, b, c), y, said = coefficients, y[:, columns], said[:, columns]
    above = y * said
    below = a * said + b * y + c * above
    if average == "samples":
        values = ratio(above.sum(axis=1), below.sum(axis=1), fallback)[:, None]
        return _ratios(np.nan_to_num(values), 1.0 - np.isnan(values), weight)
    return _ratios(above, below, weight, weight @ y if average == "weighted" else average)


def _kappa(power: int, y: Array, said: Array, weight: Array) -> Terms:
    place = np.cumsum((y + said).any(axis=0))
    distance = np.abs(place[:, None] - place)
    cost, shares = (distance > 0) * distance**power, (_mean(y, weight), _mean(said, weight))
    by_chance = y @ (cost @ shares[1]) + said @ (cost @ shares[0]) - shares[0] @ cost @ shares[1]
    observed = cost[y.argmax(axis=1), said.argmax(axis=1)]
    return _ratios((by_chance - observed)[:, None], by_chance[:, None], weight)


def _likelihood_ratio(column: int, y: Array, said: Array, weight: Array) -> Terms:
    """The rate of one prediction among the positives, over its rate among the negatives."""
    event, shares = said[:, [column]], _mean(y, weight)
    rates = ratio(_mean(y * event, weight), shares)
    by_row = rates + ratio(y * (event - rates), shares)
    return _ratios(by_row[:, [1]], by_row[:, [0]], weight)


def _ranking(
    terms: Callable[..., Terms], average: str, y: Array, scores: Array, weight: Array
) -> Terms:
    if average == "micro":
        flat = terms(scores.reshape(-1, 1), y.ravel() == 1, np.repeat(weight, y.shape[1]))
        return tuple(one.reshape(y.shape).sum(axis=1) for one in flat)
    shares = {"weighted": weight @ y, "last": np.arange(2.0)}.get(average, np.ones(y.shape[1]))
    parts = [terms(scores[:, [j]], y[:, j] == 1, weight) for j in np.flatnonzero(shares)]
    shares = shares[shares > 0] / shares.sum()
    return tuple(np.hstack(columns) @ shares for columns in zip(*parts, strict=True))


def find_terms(name: str, keywords: Mapping[str, Any], target: Target) -> RowTerms | None:
    """None unless the function, each of its keywords and this kind of y are understood."""
    unread, found = dict(keywords), None
    if target.classes is None and name in catalogue.PROPORTIONS:  # as for an outlier detector
        target = Target.of(target.given, classifier=True)
    if target.classes is not None or target.multilabel or issparse(target.given):
        found = _of_labels(name, unread, target)
    if found is None and target.numeric:
        found = _of_numbers(name, unread)
    return None if unread else found


def _of_numbers(name: str, unread: dict[str, Any]) -> RowTerms | None:
    outputs = unread.pop("multioutput", "uniform_average")
    if isinstance(outputs, str):
        outputs = "micro" if outputs == "variance_weighted" else "macro"
    unread.pop("force_finite", None)
    level = unread.pop("alpha", 0.5)
    deviance = partial(_deviance, unread.pop("power", POWERS.get(name, 0)))
    if known := catalogue.MEAN_ERRORS.get(name):
        return RowTerms(partial(_root_mean if known.root else _row_mean, known.error, outputs))
    forms: dict[str, tuple[Any, ...]] = {
        **dict.fromkeys([*POWERS, "mean_tweedie_deviance"], (_row_mean, deviance)),
        **dict.fromkeys(["r2_score", "d2_tweedie_score"], (_skill, deviance, None)),
        **dict.fromkeys(
            ["d2_pinball_score", "d2_absolute_error_score"],
            (_skill, partial(_pinball, level), level),
        ),
        "mean_pinball_loss": (_row_mean, partial(_pinball, level)),
        "explained_variance_score": (_explained,),
    }
    return RowTerms(partial(forms[name][0], *forms[name][1:], outputs)) if name in forms else None


def _of_labels(name: str, unread: dict[str, Any], target: Target) -> RowTerms | None:
    if coefficients := catalogue.overlap_coefficients(name, unread):
        return _of_overlap(coefficients, unread, target)
    if name in catalogue.RANKINGS:
        if target.classes is None:  # multilabel, where it has no effect
            unread.pop("multi_class", None)
        labels = [] if target.classes is None else target.classes.tolist()
        average, terms, sole = unread.pop("average", "macro"), roc_terms, None
        if name == "average_precision_score":
            terms, sole = precision_terms, 1 if len(labels) == 2 else None
        if average == "samples" or (sole and labels[1] != 1):
            return None
        average = "last" if len(labels) == 2 else average
        return RowTerms(partial(_ranking, terms, average), target.classes, sole)
    forms: dict[str, tuple[Any, ...]] = {
        "hamming_loss": (_row_mean, _unequal, "macro"),
        "zero_one_loss": (_row_mean, _wrong, "macro"),
        "accuracy_score": (_row_mean, _right, "macro"),
    }
    if target.classes is not None:
        if np.array_equal(unread.get("labels"), target.classes):  # type: ignore[arg-type]
            del unread["labels"]
        power = {None: 0, "linear": 1, "quadratic": 2}.get(unread.pop("weights", None))
        forms |= {
            "hamming_loss": (_row_mean, _wrong, "macro"),
            "hinge_loss": (_row_mean, _hinge, "macro"),
            "top_k_accuracy_score": (_row_mean, partial(_in_top, unread.pop("k", 2)), "macro"),
            "d2_brier_score": (_skill, _brier, None, "macro"),
            "d2_log_loss_score": (_skill, _cross_entropy, None, "macro"),
            "cohen_kappa_score": (_kappa, power),
            "balanced_accuracy_score": (_balanced_accuracy, unread.pop("adjusted", False)),
            "positive_likelihood_ratio": (_likelihood_ratio, 1),
            "negative_likelihood_ratio": (_likelihood_ratio, 0),
        }
    return (
        RowTerms(partial(forms[name][0], *forms[name][1:]), target.classes)
        if name in forms
        else None
    )


def _balanced_accuracy(adjusted: bool, y: Array, said: Array, weight: Array) -> Terms:
    present = weight @ y > 0
    above, below = _ratios(y * said, y, weight, present)
    chance = adjusted / present.sum()
    return (above - chance * below) / (1 - chance), below


def _of_overlap(
    coefficients: tuple[float, float, float], unread: dict[str, Any], target: Target
) -> RowTerms:
    average, labels = unread.pop("average", "binary"), unread.pop("labels", None)
    label, fallback = unread.pop("pos_label", 1), unread.pop("zero_division", "warn")
    labels = [label] if average == "binary" else labels
    columns: Any = slice(None) if labels is None else list(labels)
    if labels is not None and target.classes is not None:
        columns = np.flatnonzero(np.isin(target.classes, labels))
    compute = partial(
        _overlap, coefficients, average, columns, 0.0 if fallback == "warn" else fallback
    )
    sole = labels is not None and len(columns) == 1
    return RowTerms(compute, target.classes, int(columns[0]) if sole else None)
