"""Reducing fitted models' responses to scores and sums."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.engine.failures import Failure, show_candidate
from cvkit.engine.work import TEST, Sheet, Work
from cvkit.metrics.functions import ScoreTypeError
from cvkit.metrics.measure import Marks, Measure
from cvkit.metrics.responses import KEPT_METHODS, Responses
from cvkit.metrics.scorers import SINGLE
from cvkit.shortcuts.base import BLOCK_CELLS, Models, Respond
from cvkit.shortcuts.ordinary import check_usable
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Folds


class Paper:
    """Folds, with what scoring them needs that is the same for every candidate."""

    def __init__(self, work: Work, book: str, folds: Folds, place: str = "") -> None:
        self.book, self.folds, self.place = book, folds, place
        self.marker = cache(lambda name: work.books[book][name].marker(folds))


@dataclass(frozen=True)
class Exam:
    """Fitted models on one paper."""

    paper: Paper
    respond: Callable[[], Respond]
    raw: Callable[[], tuple[Any, Any]] | None = None
    """The whole fitted estimator and the untransformed rows, for an opaque scorer."""


def blocks(work: Work, n_members: int, n_rows: int) -> Iterator[slice]:
    """Slices of the members, small enough that memory does not grow as rows × candidates."""
    if n_members == 1:
        return iter([slice(0, 1)])
    target = work.target
    width = 1 if target.array is None else target.array[:1].size
    if target.classes is not None and (work.keep or needed_methods(work) != {"predict"}):
        width = len(target.classes)
    step = max(1, BLOCK_CELLS // (n_rows * width))
    return (slice(start, start + step) for start in range(0, n_members, step))


def needed_methods(work: Work) -> set[str]:
    """Every response that scoring or keeping may ask for."""
    metrics = [measure.reading.metric for measure in work.books[TEST].values()]
    methods = {method for metric in metrics if metric for method in metric.methods}
    return methods | set(KEPT_METHODS) if work.keep else methods


def fail(work: Work, failure: Failure) -> Failure:
    """Pass a failure on, unless it must stop the search."""
    if work.raise_errors or isinstance(failure.error, ScoreTypeError):
        candidate = show_candidate(work.candidates[failure.candidates[0]])
        failure.error.add_note(f"Raised for {candidate} on {failure.place}.")
        raise failure.error
    return failure


def mark(work: Work, exam: Exam, models: Models, members: slice, candidates: Array) -> Sheet:
    """Score a block of models. Errors are the candidate's after an ordinary fit; else they rise."""
    start, measures = perf_counter(), work.books[exam.paper.book]
    responses = Responses(
        lambda method: exam.respond()(method, members),
        models.methods,
        len(candidates),
        work.target.classes,
        models.classes,
    )
    marks: dict[str, Marks] = {}
    failures = []
    kept: dict[str, Array] = {}
    for name, measure in measures.items():
        try:
            check_usable(models.estimator)
            marks |= _marks(name, measure, exam, responses)
            if measure.needs_responses and measure.reading.metric is not None:
                kept |= responses.arrays([responses.choose(measure.reading.metric.methods)])
        except Exception as error:
            if not models.ordinary and not isinstance(error, ScoreTypeError):
                raise
            failure = Failure(
                tuple(candidates.tolist()), exam.paper.place, error, metric=name or None
            )
            failures.append(fail(work, failure))
    if work.keep and exam.paper.book == TEST and len(failures) < len(measures):
        for method in KEPT_METHODS:
            # Outputs that are no array, such as ragged probabilities, are left out.
            try:
                kept |= responses.arrays([method])
            except Exception:
                if not models.ordinary:
                    raise
    seconds, rows = perf_counter() - start, exam.paper.folds.rows if kept else None
    return Sheet(
        exam.paper.book, exam.paper.folds.splits, marks, tuple(failures), seconds, rows, kept
    )


def _marks(name: str, measure: Measure, exam: Exam, responses: Responses) -> Mapping[str, Marks]:
    if measure.reading.metric is not None:
        return {name: exam.paper.marker(name)(responses)}
    assert exam.raw is not None
    result = measure.call_scorer(exam.paper.folds.rows, *exam.raw())
    if isinstance(result, dict) and name != SINGLE:
        raise ScoreTypeError(f"scoring must return a number, but {name!r} returned a dict.")
    named = result if isinstance(result, dict) else {name: result}
    return {key: Marks(np.array([[score]])) for key, score in named.items()}
