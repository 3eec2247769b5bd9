"""`cv_results_`, with scikit-learn's keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvkit.execution.jobs import Rows
from cvkit.inference.selection import rank
from cvkit.metrics.bound import Aggregation
from cvkit.planning.candidates import Candidate
from cvkit.search.table import MetricTable, ScoreTable
from cvkit.utils.types import Array


def make_cv_results(
    candidates: Sequence[Candidate], table: ScoreTable, error_score: float
) -> dict[str, Any]:
    results: dict[str, Any] = table.timings.columns()
    results |= _parameter_columns(candidates)
    results["params"] = list(candidates)
    for name, scores in table.test.metrics.items():
        label, aggregate = name or "score", scores.aggregate()
        results |= _score_columns(scores, f"test_{label}", aggregate, error_score)
        results[f"rank_test_{label}"] = rank(np.where(aggregate < np.inf, aggregate, np.nan))
        if Rows.TRAIN in table.sets:
            results |= _score_columns(
                table.sets[Rows.TRAIN][name], f"train_{label}", None, error_score
            )
    return results


def _score_columns(
    table: MetricTable, key: str, aggregate: Array | None, error_score: float
) -> dict[str, Array]:
    failed, metric = table.failed, table.metric
    scores = np.where(failed, error_score, table.scores) if failed.any() else table.scores
    columns = {f"split{index}_{key}": column for index, column in enumerate(scores.T)}
    counted = scores if metric.usable is None else scores.compress(metric.usable, axis=1)
    with np.errstate(invalid="ignore"):
        mean, spread = counted.mean(axis=1), counted.std(axis=1)
    if aggregate is not None and metric.aggregation is not Aggregation.FOLDS:
        mean = np.where(failed.any(axis=1), mean, aggregate)
    return columns | {f"mean_{key}": mean, f"std_{key}": spread}


def _parameter_columns(candidates: Sequence[Candidate]) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        present = np.array([name in candidate for candidate in candidates])
        values = [candidate[name] for candidate in candidates if name in candidate]
        numeric = all(isinstance(v, int | float | complex | np.number | np.bool_) for v in values)
        given = np.array(values) if numeric else np.fromiter(values, object)
        column = np.empty(len(candidates), dtype=given.dtype)
        column[present] = given
        columns[f"param_{name}"] = np.ma.MaskedArray(column, mask=~present)
    return columns
