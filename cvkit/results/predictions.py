"""Kept predictions: reading them back, and scoring them anew."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from cvkit.metrics.base import Cells
from cvkit.metrics.bound import BoundMetric, Pooling
from cvkit.metrics.responses import KEPT_METHODS, METHODS, Responses
from cvkit.metrics.scorers import read_scorer, routing_enabled, takes_weights
from cvkit.metrics.target import Target
from cvkit.search.inputs import check_weight
from cvkit.search.problem import SearchProblem
from cvkit.search.resampling import Resampling
from cvkit.search.rescoring import score_blocks
from cvkit.search.routing import weight_of
from cvkit.search.table import Block, Drop, ScoreTable, SetTable, join_responses
from cvkit.splitters.splits import Split, collect, each_row
from cvkit.splitters.units import Units
from cvkit.utils.estimators import scoring_step
from cvkit.utils.rows import as_column, encode, renumber
from cvkit.utils.types import Array, Estimator, MetricName, Scorer


@dataclass(frozen=True)
class Predictions:
    """All candidates' held-out responses, with what is needed to score them. It holds no X."""

    blocks: list[Block]
    n_candidates: int
    target: Target
    weight: Array | None
    splits: list[Split] | None
    """None for leave-one-out."""
    units: Units
    aggregate: str
    pooling: Pooling
    drops: tuple[Drop, ...] = ()

    @classmethod
    def of(cls, problem: SearchProblem, table: ScoreTable) -> "Predictions":
        weights = [metric.params.get("sample_weight") for metric in problem.metrics.values()]
        if not routing_enabled():  # a later metric may take them, although these do not
            weights.append(weight_of(problem.context.estimator, problem.context.fit_params))
        resampling = problem.resampling
        return cls(
            [(ids, replace(block, scores={})) for ids, block in table.test.kept if block.responses],
            len(problem.context.candidates),
            deepcopy(problem.context.target),
            next((np.array(one, dtype=float) for one in weights if one is not None), None),
            None if resampling.splits.leave_one_out else list(resampling.splits),
            resampling.units,
            resampling.aggregate,
            resampling.pooling,
            table.drops,
        )

    @property
    def resampling(self) -> Resampling:
        n_rows = len(self.units.of_row)
        splits = each_row(n_rows) if self.splits is None else collect(self.splits, n_rows)
        return Resampling(splits, self.units, self.aggregate, self.pooling)

    def held_out(self, candidate: int) -> dict[str, Array]:
        folds, responses = join_responses(self.blocks, candidate, self.target.classes)
        result = {"row": folds.rows, "split": folds.splits}
        if self.target.array is not None:
            result["y_true"] = self.target.at(folds.rows).values
        if responses.offers("predict"):
            result["y_pred"] = as_column(responses.block("predict")[:, 0])
        if responses.offers("predict_proba"):
            result["proba"] = responses.block("predict_proba")[:, 0]
        return result

    def out_of_fold(self, candidate: int, method: str) -> Array:
        """In row order: over repeats the mean, or the commonest label; missing if never tested."""
        if method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}.")
        if method == "predict_log_proba":
            with np.errstate(divide="ignore"):
                return np.log(self.out_of_fold(candidate, "predict_proba"))
        folds, responses = join_responses(self.blocks, candidate, self.target.classes)
        if not responses.offers(method):
            raise ValueError(f"There is no {method} to give: this candidate's model lacks it.")
        outputs, (tested, of_row) = responses.block(method)[:, 0], renumber(folds.rows)
        times = np.bincount(of_row)
        if times.max() == 1:
            combined = outputs[np.argsort(of_row)]
        elif method == "predict" and (
            self.target.classes is not None or outputs.dtype.kind != "f" or self.target.multilabel
        ):
            combined = _commonest(outputs, of_row)
        else:
            combined = Cells(of_row, len(tested), 1 / times[of_row]).sum(outputs)
        n_rows, numbers = len(self.units.of_row), combined.dtype.kind in "iuf"
        if len(tested) == n_rows:
            return combined
        padded = np.full((n_rows, *combined.shape[1:]), np.nan if numbers else None)
        padded[tested] = combined
        return padded

    def rescore(
        self, models: Sequence[Estimator], scorers: Mapping[MetricName, Scorer]
    ) -> SetTable:
        """The table of a search by these metrics. `models` stand for the candidates."""
        resampling = self.resampling
        metrics = {name: self._bind(models, one, resampling) for name, one in scorers.items()}
        blocks = sorted(self.blocks, key=lambda block: block[1].splits[0])
        return score_blocks(metrics, resampling.splits, self.n_candidates, blocks, self.drops)

    def reads(self, models: Sequence[Estimator], scorer: Scorer) -> bool:
        """Whether the scorer needs only what is kept."""
        try:
            self._bind(models, scorer, self.resampling)
        except ValueError:
            return False
        return True

    def _bind(
        self, models: Sequence[Estimator], scorer: Scorer, resampling: Resampling
    ) -> BoundMetric:
        finals = list(map(scoring_step, models))
        weighted = self.weight is not None and takes_weights(scorer, finals)
        params = {"sample_weight": self.weight} if weighted else {}
        info = read_scorer(scorer, self.target, finals, params)
        if info.metric is None:
            raise ValueError(
                "This scorer needs the fitted estimators, which are not kept. Use loss, a "
                "scorer's name or make_scorer."
            )
        for model in models:
            chosen = next(
                (method for method in info.metric.methods if hasattr(model, method)), None
            )
            if chosen not in (*KEPT_METHODS, None):
                raise ValueError(f"This metric reads {chosen}, which is not kept.")
        for _, block in self.blocks:
            kept = Responses.from_arrays(block.responses, self.target.classes)
            if not any(map(kept.offers, info.metric.methods)):
                needs = " or ".join(info.metric.methods)
                raise ValueError(f"This metric needs {needs}, which a candidate lacks.")
        weight = check_weight(params.get("sample_weight"), resampling.splits.n_rows)
        return resampling.bind(BoundMetric(info, self.target, params, weight), self.n_candidates)


def _commonest(labels: Array, of_row: Array) -> Array:
    """For each row and output. A tie goes to the first label in order."""
    distinct, codes = encode(labels.ravel(), "The predictions")
    cells = Cells(of_row, int(of_row.max()) + 1, np.ones(len(of_row)))
    winners = cells.tally(codes.reshape(len(labels), -1), len(distinct)).argmax(axis=-1)
    return np.asarray(distinct[winners].reshape(-1, *labels.shape[1:]))
