"""From a finished search to a winner and an estimate of its true loss."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cvkit.engine.ledger import Ledger
from cvkit.engine.nested import inner_book
from cvkit.engine.search import Search
from cvkit.inference.optimism import NO_ESTIMATE, Allowance, Estimate, LossRange, estimate_optimism
from cvkit.inference.racing import close_rivals
from cvkit.inference.selection import Rule
from cvkit.inference.trials import count_trials
from cvkit.metrics.functions import RowLoss
from cvkit.splitters.rows import Array
from cvkit.splitters.units import Units


@dataclass(frozen=True)
class Standing:
    """Every candidate's loss under one metric. NaN marks those that cannot win."""

    losses: Array
    errors: Array
    rule: Rule

    @classmethod
    def of(cls, ledger: Ledger, name: str, scores: Array, complexity: Array | None) -> "Standing":
        offset, errors = ledger.measure(name).reading.scale.offset, ledger.standard_errors(name)
        return cls(offset - scores, errors, Rule(offset, complexity, errors))

    @property
    def winner(self) -> int:
        return int(self.rule.pick(self.losses))


def correct(
    search: Search, name: str, standing: Standing, *, confidence_level: float, seed: int
) -> tuple[Estimate, str]:
    """The winner's corrected loss, and how it was computed or why it could not be."""
    ledger, measure = search.ledger, search.ledger.measure(name)
    units = search.problem.scheme.units
    winner, eligible = standing.winner, np.flatnonzero(np.isfinite(standing.losses))
    loss = float(standing.losses[winner])
    centre = _nested_loss(search, name, standing.rule) if search.options.nested else None
    if centre is not None and not math.isfinite(centre):
        return NO_ESTIMATE, "an inner search has no winner that can be scored on its outer fold"
    if measure.needs_responses and not (measure.supported or measure.by_jackknife):
        reason = "this metric can be computed neither from sums over rows nor on each fold"
        return NO_ESTIMATE if centre is None else replace(
            NO_ESTIMATE, optimism=centre - loss, corrected=centre
        ), reason
    filled, dropped = ledger.with_stand_ins(name)
    evidence = filled.evidence(name)
    rivals = close_rivals(evidence, dropped, loss, float(standing.errors[winner]))
    contenders = np.concatenate([eligible, rivals])  # last, so that the dropped lose every tie
    evidence = evidence.among(contenders)
    limits = _loss_range(ledger, name, evidence.sums, units)
    estimate = estimate_optimism(
        evidence,
        standing.rule.among(contenders),
        int(np.searchsorted(eligible, winner)),
        loss,
        limits,
        confidence_level=confidence_level,
        seed=seed,
        centre=centre,
        allowance=_allowance(ledger, name, limits),
    )
    unit = units.name if ledger.has_units(name) else "folds"
    if measure.by_jackknife:
        unit = units.name if units.count == evidence.n_independent else f"sets of {units.name}"
    if estimate is NO_ESTIMATE:
        return estimate, f"too few independent units ({unit}) were tested: it takes at least 2"
    how = f"bootstrap of {evidence.n_independent} {unit}"
    if math.isnan(estimate.interval[0]):
        return estimate, f"every draw in a {how} has the same loss, so its spread is unknown"
    if centre is not None:
        how = f"nested cross-validation; interval from a {how}"
    return estimate, f"{how}, which is rough" if evidence.n_independent < 5 else how


def _nested_loss(search: Search, name: str, rule: Rule) -> float:
    choices = np.empty(len(search.splits), dtype=np.intp)
    for outer in range(len(choices)):
        inner = search.ledgers[inner_book(outer)]
        if name not in inner.scores or not np.isfinite(scores := inner.aggregate(name)).any():
            return math.nan
        errors = None if rule.complexity is None else inner.standard_errors(name)
        choices[outer] = replace(rule, errors=errors).pick(rule.offset - scores)
    return float(rule.offset - search.ledger.following(choices).aggregate(name)[0])


def _loss_range(ledger: Ledger, name: str, sums: Array, units: Units) -> LossRange:
    measure = ledger.measure(name)
    metric, scale = measure.reading.metric, measure.reading.scale
    (low, high), miss = scale.bounds, scale.miss
    if isinstance(metric, RowLoss):
        low = low if sums[..., 1].any() else 0.0
        low, high = (low, high) if sums[..., 2].any() else (0.0, 1.0)
    elif measure.reading.of_classifier:
        # By scikit-learn's convention a classifier's own score is a share of the rows.
        outside = (ledger.scores[name] < 0) | (ledger.scores[name] > 1)
        low, high = (low, high) if outside.any() else (-1.0, 0.0)
    nonlinear = (
        metric is not None and ledger.has_units(name) and not (metric.row_mean or metric.root)
    )
    limits = LossRange(low, high, root=measure.works_in_squares, nonlinear=nonlinear)
    if math.isinf(high - low) and miss is None:
        return limits
    rows = np.flatnonzero(ledger.splits.tested)
    groups = units.stretches if units.groups is None else units.groups
    independent, trials = count_trials(
        measure.target.at(rows),
        measure.weight[rows],
        None if groups is None else groups[rows],
        by_class=metric is not None and metric.of_classes,
    )
    independent = trials if units.groups is None else independent
    return replace(limits, trials=0 if miss else trials, independent=independent, miss=miss or 1.0)


def _allowance(ledger: Ledger, name: str, limits: LossRange) -> Allowance:
    weight = ledger.measure(name).weight[ledger.splits.tested > 0]
    train = next(iter(ledger.splits)).listed_train
    return Allowance(
        skewed=(limits.low, limits.high) == (0, math.inf) and bool(np.ptp(weight[weight > 0])),
        distinct=1.0 if train is None else len(np.unique(train)) / len(train),
    )
