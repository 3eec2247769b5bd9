"""The winner under each metric, corrected for the selection and set beside no skill."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvkit.execution.jobs import Rows, SetScores
from cvkit.inference.selection import SelectionRule
from cvkit.metrics.bound import BoundMetric, Scores
from cvkit.metrics.scorers import opaque
from cvkit.results.baseline import baseline_loss
from cvkit.results.correction import Selector
from cvkit.results.predictions import Predictions
from cvkit.results.records import Correction, Method, SearchResult, WinnerResult
from cvkit.search.table import MetricTable, SetTable
from cvkit.utils.types import Array, Estimator, MetricName, Scorer


def judge_winner(
    tables: SetTable,
    lone_name: str,
    best: int,
    selector: Selector | Method,
    confidence_level: float,
    centres: Mapping[MetricName, float] | None = None,
) -> tuple[WinnerResult, ...]:
    """`selector` may be the reason why nothing is corrected. `centres` come from nested CV."""
    results = []
    for name, table in tables.metrics.items():
        losses = table.losses()
        if isinstance(selector, Method):
            correction = Correction(selector)
        else:
            centre = None if centres is None else centres[name]
            correction = selector.correct(table, losses, confidence_level, centre)
        scale, baseline = table.metric.info.scale, baseline_loss(table.metric, table.splits)
        if name is not None and table.metric.info.metric is None:
            scale = replace(scale, label=f"-{name}")
        results.append(
            WinnerResult(name or lone_name, scale, float(losses[best]), correction, baseline)
        )
    return tuple(results)


def own_if_same(found: WinnerResult, result: SearchResult) -> WinnerResult:
    """The search's own nested estimate, if a metric that is asked for later is one that it had."""
    for own in result.winner:
        same = own.scale == found.scale and math.isclose(own.loss, found.loss)
        if same and own.correction.method is Method.NESTED:
            return replace(own, name=found.name)
    return found


def as_columns(results: Sequence[WinnerResult]) -> dict[str, Any]:
    """In the units of scikit-learn's scores."""
    rows = []
    for one in results:
        estimate = one.correction.estimate
        losses = [one.loss, estimate.corrected, *estimate.interval[::-1], one.baseline]
        rows.append(one.scale.offset - np.array(losses))
    names = "score", "corrected", "low", "high", "baseline"
    return {
        "metric": [one.name for one in results],
        **dict(zip(names, np.transpose(rows), strict=True)),
    }


def selector_of_kept(
    result: SearchResult,
    kept: Predictions,
    models: Sequence[Estimator],
    scorer: Scorer,
    scores: Sequence[Array],
    complexity: Array | None,
) -> Selector | Method:
    """A past selection, from its scorer and each split's scores; or why it cannot be replayed."""
    assert result.metric is not None
    assert result.decided is not None
    if (method := result.decided.correction.method) in (Method.NOT_ASKED, Method.BY_FUNCTION):
        return method
    if kept.reads(models, scorer):
        table = kept.rescore(models, {None: scorer})[None]
    else:
        table = _of_scores(kept, scorer, scores)
    rule = SelectionRule(result.metric.scale.offset, complexity, result.metric.errors)
    return Selector(table, result.losses, rule, kept.drops, kept.units, result.seed)


def _of_scores(kept: Predictions, scorer: Scorer, scores: Sequence[Array]) -> MetricTable:
    """The table of a scorer that needs the fitted estimators, from the scores that it gave."""
    splits = kept.resampling.splits
    metric = BoundMetric(opaque(scorer), kept.target, {}, np.ones(splits.n_rows))
    table = SetTable({None: metric}, splits, kept.n_candidates)
    for split, column in enumerate(scores):
        ran = np.flatnonzero(~np.isnan(column))
        table.add(ran, SetScores(Rows.TEST, np.array([split]), {None: Scores(column[None, ran])}))
    return table[None]
