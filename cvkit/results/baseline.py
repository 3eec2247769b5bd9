"""The loss of no skill: predicting from the training rows' y alone, on the same splits."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from cvkit.execution.jobs import Rows, SetScores
from cvkit.inference.selection import SelectionRule
from cvkit.metrics.bound import Aggregation, BoundMetric
from cvkit.metrics.constants import Quantiles, class_shares, constants
from cvkit.metrics.responses import Responses
from cvkit.search.rescoring import score_blocks
from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.notices import catch_notices
from cvkit.utils.types import Array

LEVELS = (0.5, None, *(step / 20 for step in range(1, 20) if step != 10))
"""The constants that are tried: quantiles, and None for the mean. The first wins a tie."""
MOST_VALUES = 2000
"""Of y, on which they are tried."""


def baseline_loss(metric: BoundMetric, splits: Splits) -> float:
    """NaN if the scorer needs a fitted estimator, or cannot score a constant."""
    target = metric.target
    labelled = target.classes is not None or issparse(target.given)
    if metric.info.metric is None or not (labelled or target.numeric):
        return math.nan
    if metric.aggregation in (Aggregation.FOLDS, Aggregation.WEIGHTED):
        metric = replace(metric, units=None, linearised=False)
    blocks = (
        (np.array([0]), SetScores(Rows.TEST, folds.splits, rows=folds.rows, responses=arrays))
        for folds, arrays in _responses(metric, splits)
    )
    try:
        with catch_notices(), np.errstate(all="ignore"):
            return float(score_blocks({None: metric}, splits, 1, blocks)[None].losses()[0])
    except Exception:  # the user's own function may raise anything
        return math.nan


def _responses(metric: BoundMetric, splits: Splits) -> Iterator[tuple[Folds, dict[str, Array]]]:
    target, kind = metric.target, metric.info.metric
    assert kind is not None
    weight = metric.weight if target.unlabelled is None else metric.weight * ~target.unlabelled
    method = "predict_proba" if "predict_proba" in kind.methods else kind.methods[0]
    if target.classes is not None:
        found = class_shares(target.codes, len(target.classes), weight, splits)
    else:
        y = target.given.toarray() if issparse(target.given) else target.values
        y = y.reshape(len(y), -1).astype(float, copy=False)
        level, labels = None, method == "predict" and not kind.least_at_mean
        if labels and not (target.multilabel or issparse(target.given)):
            train = target.scored(next(iter(splits)).train)
            level = _best_level(metric, y, train[:: -(-len(train) * y.shape[1] // MOST_VALUES)])
        found = constants(y, level, weight, splits)
        if labels and (target.multilabel or issparse(target.given)):
            found = ((folds, (shares > 0.5).astype(int)) for folds, shares in found)
    for folds, values in found:
        if kind.ranking:  # once pooled, the folds' slightly different shares would be ranked
            values = np.full((1, values.shape[1]), 1 / values.shape[1])
        yield folds, _as_responses(metric, method, values, len(folds.rows))


def _as_responses(metric: BoundMetric, method: str, values: Array, n_rows: int) -> dict[str, Array]:
    """From class shares or constants, for all rows or for each, to one candidate's output."""
    target = metric.target
    if target.classes is not None and method == "predict":
        method, values = "codes", values.argmax(axis=1)
    elif target.classes is None and target.array is not None and target.array.ndim == 1:
        values = values[:, 0]
    elif method == "decision_function" and target.classes is not None and values.shape[1] == 2:
        values = values[:, 1] - values[:, 0]
    values = np.log(values) if method == "predict_log_proba" else values
    return {method: np.broadcast_to(values[:, None], (n_rows, 1, *values.shape[1:]))}


def _best_level(metric: BoundMetric, y: Array, rows: Array) -> float | None:
    """Which kind of constant suits the loss on these rows."""
    weight, score = metric.weight[rows], metric.per_fold().scorer(Folds.of(0, rows))
    quantiles = Quantiles(y[rows]).of(weight, np.array([level or 0.5 for level in LEVELS]))
    quantiles[LEVELS.index(None)] = weight @ y[rows] / weight.sum()
    losses = np.full(len(LEVELS), np.nan)
    for index, values in enumerate(quantiles):
        arrays = _as_responses(metric, "predict", values[None], len(rows))
        try:
            losses[index] = -score(Responses.from_arrays(arrays, None)).scores[0, 0]
        except ValueError:  # such as a fraction where labels are expected
            continue
    return LEVELS[int(SelectionRule().pick(losses))]
