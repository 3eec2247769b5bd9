"""Reducing fitted models' responses to scores and sums."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.execution.failures import Failure
from cvkit.execution.jobs import FitContext, Rows, SetName, SetScores
from cvkit.metrics.bound import BoundMetric, Scores
from cvkit.metrics.functions import ScoreTypeError
from cvkit.metrics.responses import KEPT_METHODS, Responses
from cvkit.shortcuts.base import Submodels
from cvkit.shortcuts.ordinary import check_usable
from cvkit.splitters.splits import Folds
from cvkit.utils.memory import blocks
from cvkit.utils.text import show_candidate
from cvkit.utils.types import Array, Data, Estimator, MetricName


class SetScorer:
    """Scores models on one set of rows, with the work that is common to them done once."""

    def __init__(self, context: FitContext, name: SetName, folds: Folds, place: str) -> None:
        self.context, self.name, self.folds, self.place = context, name, folds, place
        self._scorer = cache(lambda metric: context.metrics[name][metric].scorer(folds))

    def score(
        self,
        models: Submodels,
        respond: Callable[[str], Array | list[Any]],
        candidates: Array,
        whole: Callable[[], tuple[Estimator, Data]] | None = None,
    ) -> SetScores:
        """Errors are the candidates' after an ordinary fit; after a shortcut they rise.

        `whole` gives the fitted estimator and the untransformed rows, for an opaque scorer.
        """
        start, context, metrics = perf_counter(), self.context, self.context.metrics[self.name]
        classes = context.target.classes
        responses = Responses(respond, models.methods, len(candidates), classes, models.classes)
        scores: dict[MetricName, Scores] = {}
        kept: dict[str, Array] = {}
        failures = []
        for name, metric in metrics.items():
            try:
                check_usable(models.estimator)
                if metric.info.metric is None:
                    assert whole is not None
                    scores |= self._call_scorer(name, metric, *whole())
                    continue
                scores[name] = self._scorer(name)(responses)
                if metric.needs_responses:
                    kept |= responses.arrays([responses.choose(metric.info.metric.methods)])
            except Exception as error:
                if not models.ordinary and not isinstance(error, ScoreTypeError):
                    raise
                failure = Failure(tuple(candidates.tolist()), self.place, error, metric=name)
                failures.append(fail(context, failure))
        if context.keep and self.name is Rows.TEST and len(failures) < len(metrics):
            for method in KEPT_METHODS:
                # Outputs that are no array, such as ragged probabilities, are left out.
                with contextlib.suppress(*[Exception] * models.ordinary):
                    kept |= responses.arrays([method])
        seconds, rows = perf_counter() - start, self.folds.rows if kept else None
        return SetScores(self.name, self.folds.splits, scores, tuple(failures), seconds, rows, kept)

    def _call_scorer(
        self, name: MetricName, metric: BoundMetric, estimator: Estimator, X: Data
    ) -> dict[MetricName, Scores]:
        result = metric.call_scorer(self.folds.rows, estimator, X)
        if not isinstance(result, dict):
            return {name: Scores(np.array([[result]]))}
        if name is not None:
            raise ScoreTypeError(f"scoring must return a number, but {name!r} returned a dict.")
        return {key: Scores(np.array([[score]])) for key, score in result.items()}


def candidate_blocks(context: FitContext, n_candidates: int, n_rows: int) -> Iterator[slice]:
    """Slices that are small enough for memory not to grow as rows × candidates."""
    if n_candidates == 1:
        return iter([slice(0, 1)])
    target = context.target
    width = target.n_outputs
    if target.classes is not None and needed_methods(context) != {"predict"}:
        width = len(target.classes)
    sums = max(one.n_sums for one in context.metrics[Rows.TEST].values())
    return blocks(n_candidates, max(n_rows * width, sums))


def needed_methods(context: FitContext) -> set[str]:
    """Every response that scoring or keeping may ask for."""
    metrics = [one.info.metric for one in context.metrics[Rows.TEST].values()]
    methods = {method for metric in metrics if metric for method in metric.methods}
    return methods | set(KEPT_METHODS) if context.keep else methods


def fail(context: FitContext, failure: Failure) -> Failure:
    """Pass a failure on, unless it must stop the search."""
    if context.raise_errors or isinstance(failure.error, ScoreTypeError):
        candidate = show_candidate(context.candidates[failure.candidates[0]])
        failure.error.add_note(f"Raised for {candidate} on {failure.place}.")
        raise failure.error
    return failure
