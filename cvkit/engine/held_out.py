"""Kept predictions: reading them back, and scoring them anew."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cvkit.engine.inputs import check_weight
from cvkit.engine.ledger import Ledger, join_responses
from cvkit.engine.problem import Scheme
from cvkit.engine.search import Search
from cvkit.engine.work import Sheet
from cvkit.metrics.base import SumMetric
from cvkit.metrics.measure import Measure
from cvkit.metrics.responses import KEPT_METHODS, Responses
from cvkit.metrics.scorers import SINGLE, make_scorers, read_scorer, takes_weights
from cvkit.metrics.target import Target
from cvkit.splitters.rows import Array, as_column
from cvkit.splitters.splits import Folds, Split
from cvkit.utils.estimators import scoring_step


@dataclass(frozen=True)
class Kept:
    """All candidates' held-out responses, with what is needed to score them. It holds no X."""

    sheets: list[tuple[Array, Sheet]]
    n_candidates: int
    target: Target
    weight: Array | None
    scheme: Scheme

    @classmethod
    def of(cls, search: Search, name: str | None) -> "Kept":
        problem, splits = search.problem, search.splits
        measures = problem.measures
        measure = measures.get(name or SINGLE) or next(iter(measures.values()))
        weight = np.array(measure.weight) if "sample_weight" in measure.params else None
        if not splits.leave_one_out:
            tests = [Split(splits.n_rows, split.test) for split in splits]
            splits = replace(splits, source=partial(iter, tests))
        sheets = [(ids, replace(s, marks={})) for ids, s in search.ledger.sheets if s.responses]
        target = deepcopy(problem.target)
        scheme = replace(problem.scheme, splits=splits)
        return cls(sheets, len(problem.candidates), target, weight, scheme)

    def held_out(self, candidate: int) -> dict[str, Array]:
        folds, responses = join_responses(self.sheets, candidate, self.target.classes)
        result = {"row": folds.rows, "split": folds.splits}
        if self.target.array is not None:
            result["y_true"] = self.target.at(folds.rows).values
        if responses.offers("predict"):
            result["y_pred"] = as_column(responses.block("predict")[:, 0])
        if responses.offers("predict_proba"):
            result["proba"] = responses.block("predict_proba")[:, 0]
        return result

    def rescore(self, models: Sequence[Any], loss: Any, scoring: Any) -> Array:
        """`models` stand for the candidates."""
        measure = self._measure(models, loss, scoring)
        metric = measure.reading.metric
        assert metric is not None
        for model in models:
            chosen = next((method for method in metric.methods if hasattr(model, method)), None)
            if chosen not in (*KEPT_METHODS, None):
                raise ValueError(f"This metric reads {chosen}, which is not kept.")
        ledger = Ledger({SINGLE: measure}, self.scheme.splits, self.n_candidates, retain=False)
        for candidates, sheet in self.sheets:
            assert sheet.rows is not None
            together = isinstance(metric, SumMetric) or len(sheet.splits) == 1
            parts = [slice(None)] if together else [slice(i, i + 1) for i in range(len(sheet.rows))]
            for part in parts:
                folds = Folds(sheet.splits[part], sheet.rows[part])
                arrays = {method: array[part] for method, array in sheet.responses.items()}
                responses = Responses.from_arrays(arrays, self.target.classes)
                if not any(map(responses.offers, metric.methods)):
                    needs = " or ".join(metric.methods)
                    raise ValueError(f"This metric needs {needs}, which a candidate lacks.")
                marks = {SINGLE: measure.mark(folds, responses)}
                ledger.add(candidates, Sheet("", folds.splits, marks, (), 0.0, folds.rows, arrays))
        return np.asarray(measure.reading.scale.offset - ledger.aggregate(SINGLE))

    def _measure(self, models: Sequence[Any], loss: Any, scoring: Any) -> Measure:
        _, scorers = make_scorers(models[0], loss, scoring)
        if SINGLE not in scorers:
            raise ValueError("rescore takes one metric at a time.")
        finals = list(map(scoring_step, models))
        reading = read_scorer(scorers[SINGLE], self.target, finals)
        if reading.metric is None:
            raise ValueError(
                "This scorer needs the fitted estimators, which are not kept. Use loss, a "
                "scorer's name or make_scorer."
            )
        weighted = self.weight is not None and takes_weights(scorers[SINGLE], finals)
        params = {"sample_weight": self.weight} if weighted else {}
        weight = check_weight(params.get("sample_weight"), self.scheme.splits.n_rows)
        return self.scheme.bind(Measure(reading, self.target, params, weight))
