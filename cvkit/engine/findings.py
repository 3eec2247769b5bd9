"""What a search found, as one result object that holds nothing per row."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvkit.engine.candidates import Candidate
from cvkit.engine.failures import shorten, show_candidate
from cvkit.engine.search import Search
from cvkit.engine.verdict import Standing, correct
from cvkit.engine.work import TRAIN
from cvkit.inference.optimism import NO_ESTIMATE, Estimate
from cvkit.metrics.measure import How, Measure
from cvkit.metrics.scorers import Scale
from cvkit.splitters.choice import Choice
from cvkit.splitters.rows import Array
from cvkit.utils.identity import class_of


@dataclass(frozen=True)
class Findings:
    candidates: Sequence[Candidate]
    scale: Scale
    losses: Array
    errors: Array
    training_losses: Array | None
    best: int | None
    chosen_by: str
    estimate: Estimate
    method: str
    """How the estimate was made, or why there is none."""
    confidence_level: float
    splitter: str
    n_splits: int
    aggregation: str
    n_fits: int
    n_attempts: int
    n_resumed: int
    shared: tuple[str, ...]
    choice: Choice
    """Without its splitter, which may hold rows."""
    in_row_order: bool
    failed: Array
    causes: tuple[str, ...]
    dropped: Array

    @property
    def best_loss(self) -> float:
        return math.nan if self.best is None else float(self.losses[self.best])


def score_candidates(search: Search) -> dict[str, Array]:
    """Each metric's score for each candidate. Failures warn, or raise if nothing can win."""
    ledger, log = search.ledger, search.failures
    scores = {name: ledger.aggregate(name) for name in ledger.scores}
    name = ledger.resolve(search.options.metric)
    deciding = scores if name is None else {name: scores[name]}
    if not any(np.isfinite(values).any() for values in deciding.values()):
        raise log.error(search.n_attempts)
    log.warn(search.n_attempts)
    for key, values in scores.items():
        unexplained = np.flatnonzero(~np.isfinite(values) & ledger.complete(key))
        if len(unexplained):
            first = show_candidate(search.problem.candidates[int(unexplained[0])])
            warnings.warn(
                f"One or more of the test scores are non-finite: {key or 'the score'} for "
                f"{len(unexplained)} of {len(values)} candidates, first {first}.",
                UserWarning,
                stacklevel=3,
            )
    return scores


def conclude(
    search: Search,
    scores: Mapping[str, Array],
    *,
    complexity: Array | None = None,
    chosen: int | None = None,
    estimate: bool = True,
    confidence_level: float,
    seed: int,
) -> Findings:
    """Pick the winner, unless the user's function has `chosen` one, and correct its loss."""
    ledger, scheme = search.ledger, search.problem.scheme
    name, unknown = ledger.resolve(search.options.metric), np.full(ledger.shape[0], np.nan)
    findings = Findings(
        candidates=search.problem.candidates,
        scale=Scale(""),
        losses=unknown,
        errors=unknown,
        training_losses=None,
        best=chosen,
        chosen_by="the refit function",
        estimate=NO_ESTIMATE,
        method="there are several metrics, and refit names none of them",
        confidence_level=confidence_level,
        splitter=_show_splitter(scheme.choice.splitter),
        n_splits=len(scheme.splits),
        aggregation="",
        n_fits=search.n_fits,
        n_attempts=search.n_attempts,
        n_resumed=search.n_resumed,
        shared=tuple(search.notes),
        choice=replace(scheme.choice, splitter=None),
        in_row_order=scheme.ordered,
        failed=np.any([ledger.failed(key).any(axis=1) for key in scores], axis=0),
        causes=tuple(search.failures.causes()),
        dropped=search.dropped,
    )
    if name is None:
        return findings
    measure, training = ledger.measure(name), search.ledgers.get(TRAIN)
    standing = Standing.of(ledger, name, scores[name], complexity)
    findings = replace(
        findings,
        scale=measure.reading.scale,
        losses=standing.losses,
        errors=standing.errors,
        aggregation=_show_aggregation(measure),
        failed=np.asarray(ledger.failed(name).any(axis=1)),
        method="the refit function cannot be replayed on resampled data",
    )
    if training is not None and name in training.scores:
        findings = replace(
            findings, training_losses=standing.rule.offset - training.aggregate(name)
        )
    if chosen is not None:
        if findings.failed[chosen]:
            settings = show_candidate(findings.candidates[chosen])
            raise ValueError(f"The refit function chose {settings}, which failed on some split.")
        return findings
    result, method = NO_ESTIMATE, "optimism=None"
    if estimate:
        result, method = correct(
            search, name, standing, confidence_level=confidence_level, seed=seed
        )
    rule = "the lowest CV loss" if complexity is None else "the one-standard-error rule"
    if complexity is not None and np.isnan(standing.errors[standing.winner]):
        rule = "the lowest CV loss, since these splits give this metric no standard error"
    return replace(findings, best=standing.winner, chosen_by=rule, estimate=result, method=method)


def _show_splitter(splitter: Any) -> str:
    if class_of(splitter) == "sklearn._CVIterableWrapper":
        return "a list of splits"
    if class_of(splitter) == "sklearn.PredefinedSplit":
        return "PredefinedSplit"
    return shorten(" ".join(repr(splitter).split()), 120)


def _show_aggregation(measure: Measure) -> str:
    text: str = measure.how.value
    metric = measure.reading.metric
    if measure.how is How.POOLED and metric is not None and metric.ranking:
        return f"{text}, although scores of different fits may not be comparable"
    if measure.how is How.POOLED and not measure.supported:
        return f"{text}, since some folds cannot support the metric"
    if measure.usable is not None and measure.how is not How.POOLED:
        usable = measure.usable
        return f"{text}, over the {usable.sum()} of {len(usable)} folds that can support the metric"
    return text
