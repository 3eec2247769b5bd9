"""`cv_results_`, with scikit-learn's keys."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cvkit.engine.candidates import Candidate
from cvkit.engine.ledger import Ledger
from cvkit.engine.search import Search
from cvkit.engine.work import TEST, TRAIN
from cvkit.inference.selection import rank
from cvkit.metrics.measure import How
from cvkit.splitters.rows import Array


def make_results(search: Search, scores: Mapping[str, Array], error_score: float) -> dict[str, Any]:
    """`scores` are each metric's aggregates, NaN for the candidates that cannot win."""
    results: dict[str, Any] = search.clock.columns()
    results |= _parameter_columns(search.problem.candidates)
    results["params"] = list(search.problem.candidates)
    for name, aggregate in scores.items():
        label = name or "score"
        results |= _score_columns(search.ledger, name, f"{TEST}_{label}", aggregate, error_score)
        results[f"rank_{TEST}_{label}"] = rank(np.where(aggregate < np.inf, aggregate, np.nan))
        if TRAIN in search.ledgers:
            ledger = search.ledgers[TRAIN]
            results |= _score_columns(ledger, name, f"{TRAIN}_{label}", None, error_score)
    return results


def _score_columns(
    ledger: Ledger, name: str, key: str, aggregate: Array | None, error_score: float
) -> dict[str, Array]:
    table = ledger.scores.get(name, None)
    failed, measure = ledger.failed(name), ledger.measure(name)
    if table is None or failed.any():
        table = np.where(failed, error_score, np.nan if table is None else table)
    columns = {f"split{index}_{key}": column for index, column in enumerate(table.T)}
    counted = table if measure.usable is None else table.compress(measure.usable, axis=1)
    with np.errstate(invalid="ignore"):
        mean, spread = counted.mean(axis=1), counted.std(axis=1)
    if aggregate is not None and measure.how is not How.FOLDS:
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
