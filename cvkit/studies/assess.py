"""One model's cross-validated loss; for a tuner, nested cross-validation."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvkit.engine.arguments import check_arguments
from cvkit.engine.failures import show_candidate
from cvkit.engine.findings import conclude, score_candidates
from cvkit.engine.ledger import join_responses
from cvkit.engine.problem import Problem
from cvkit.engine.search import Options, Search
from cvkit.engine.work import ALL_ROWS
from cvkit.inference import corrections
from cvkit.metrics.measure import How
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import SINGLE
from cvkit.report.display import Displayed, Layout, interval, number
from cvkit.report.splitting import warn_of_guesses
from cvkit.shortcuts.base import row_blocks
from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.splitters.rows import Array, Seed, draw_seed
from cvkit.splitters.splits import Folds, Split, collect
from cvkit.studies import inner

MOST_PAIRS = 2**22
"""Up to this many pairs of a target and a prediction, the no-information loss uses them all."""


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Displayed):
    """The result of `assess`."""

    loss: float
    fold_losses: Array
    standard_error: float
    interval: tuple[float, float]
    training_loss: float
    corrected_loss: float | None
    selected: list[dict[str, Any]] | None
    correction: str | None
    metric: str
    confidence_level: float
    method: str
    """How the interval was made, or why there is none."""

    def _layout(self) -> Layout:
        bounds = interval(self.interval, self.confidence_level)
        facts = [
            ("CV loss", f"{number(self.loss)} ({self.metric}), {bounds}"),
            ("Standard error", number(self.standard_error)),
            ("Training loss", number(self.training_loss)),
        ]
        if self.corrected_loss is not None:
            facts.append(("Corrected loss", f"{number(self.corrected_loss)} ({self.correction})"))
        winners = Counter(map(show_candidate, self.selected or ())).most_common()
        table = [["Selected", "Splits"], *([name, str(count)] for name, count in winners)]
        notes = [f"There is no interval: {self.method}."] * bool(np.isnan(self.interval[0]))
        kind = "Nested cross-validation" if winners else "Cross-validation"
        return Layout(
            f"{kind} on {len(self.fold_losses):,} splits", facts, table if winners else (), notes
        )


def assess(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    loss: Any = None,
    scoring: Any = None,
    aggregate: str = "auto",
    cv: Any = None,
    correction: str | None = None,
    params: Mapping[str, Any] | None = None,
    confidence_level: float = 0.95,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Assessment:
    """Estimate one model's loss on new data by cross-validation.

    Given a `CVTuner`, alone or as a pipeline's last step, this is nested cross-validation: the
    search is repeated on each training set, with its groups, and lends its metric if none is given.

    Parameters
    ----------
    estimator, X, y, loss, scoring, aggregate, cv, confidence_level, random_state, n_jobs
        As for `CVTuner`.
    correction : {"burman", ".632", ".632+"}, optional
        Corrects for training on fewer rows than the final model has. The last two need bootstrap
        splits, and default to them.
    params : dict, optional
        Fit parameters, such as `sample_weight`.
    groups : array-like of shape (n_rows,), optional

    Returns
    -------
    Assessment
        `loss` with its `standard_error` and `interval`; `fold_losses`; `training_loss`, of one fit
        on all rows; `corrected_loss`, or None; for a search, the winner `selected` on each split.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from cvkit import assess
    >>> result = assess(LinearRegression(), *load_diabetes(return_X_y=True), loss="mse")
    >>> round(result.training_loss), round(result.loss)
    (2860, 2985)
    """
    check_arguments(
        aggregate=aggregate, correction=correction, confidence_level=confidence_level, n_jobs=n_jobs
    )
    seed, params, nested = draw_seed(random_state), dict(params or {}), inner.find_search(estimator)
    if groups is not None and params.get("groups") is not None:
        raise ValueError("groups is given twice: as an argument, and in params.")
    groups = params.pop("groups", None) if groups is None else groups
    by_bootstrap = correction in (".632", ".632+")
    if cv is None and by_bootstrap:
        cv = BootstrapSplit(random_state=seed)
    elif cv is None and nested is not None and inner.runs_forward(nested.cv):
        cv = nested.cv
    metric = inner.inherited_metric(estimator, loss, scoring)
    options = {"aggregate": aggregate, "shortcuts": nested is None, "seed": seed, **metric}
    problem = inner.pose_outer(estimator, [{}], X, y, groups, cv=cv, params=params, **options)
    warn_of_guesses(problem.scheme.choice)
    if by_bootstrap:
        _check_bootstrap(problem, correction)
    books = (ALL_ROWS,) if correction == "burman" else ()
    inspect = None if nested is None else inner.winner_of
    search = Search(problem, Options(extra_books=books, inspect=inspect, n_jobs=n_jobs)).run()
    scores = score_candidates(search)
    if SINGLE not in scores:
        raise ValueError("scoring must return one number here, not several.")
    findings = conclude(search, scores, confidence_level=confidence_level, seed=seed)
    whole, offset = _fit_all_rows(problem, keep=correction == ".632+"), findings.scale.offset
    training = float(offset - score_candidates(whole)[SINGLE][0])
    corrected = None
    if correction is not None:
        corrected = _correct(correction, search, whole, findings.best_loss, training, seed)
    return Assessment(
        findings.best_loss,
        offset - search.ledger.scores[SINGLE][0],
        float(findings.errors[0]),
        findings.estimate.interval,
        training,
        corrected,
        None if nested is None else search.inspected,
        correction,
        findings.scale.label,
        confidence_level,
        findings.method,
    )


def _check_bootstrap(problem: Problem, correction: str | None) -> None:
    trains = (split.train for split in problem.scheme.splits)
    if not any(len(np.unique(train)) < len(train) for train in trains):
        raise ValueError(f"correction={correction!r} needs bootstrap splits: use BootstrapSplit.")
    if correction == ".632+" and problem.measures[SINGLE].reading.metric is None:
        raise ValueError("correction='.632+' needs a metric of the predictions, such as a loss.")


def _fit_all_rows(problem: Problem, *, keep: bool) -> Search:
    rows = np.arange(problem.scheme.splits.n_rows)
    splits = collect([Split(len(rows), problem.target.scored(rows), rows)], len(rows))
    scheme = replace(problem.scheme, splits=splits)
    return Search(problem.on(scheme), Options(keep=keep)).run()


def _correct(
    correction: str, search: Search, whole: Search, loss: float, training: float, seed: int
) -> float:
    """Root metrics are corrected as their squares."""
    measure = search.ledger.measure(SINGLE)
    offset, power = measure.reading.scale.offset, 2 if measure.works_in_squares else 1
    known = loss**power, training**power
    if correction == "burman":
        on_all = (offset - search.ledgers[ALL_ROWS].scores[SINGLE][0]) ** power
        sizes = [measure.weight[split.test].sum() for split in search.splits]
        weights = sizes if measure.how in (How.POOLED, How.WEIGHTED) else None
        value = corrections.burman(*known, float(np.average(on_all, weights=weights)))
    elif correction == ".632":
        value = corrections.point632(*known)
    else:
        value = corrections.point632_plus(*known, np.mean(_mismatched_losses(whole, seed) ** power))
    return float(np.clip(value, *measure.reading.scale.bounds) ** (1 / power))


def _mismatched_losses(whole: Search, seed: int) -> Array:
    """The full fit's losses with its predictions rotated against the targets, by every step."""
    measure = whole.ledger.measure(SINGLE).per_fold()
    assert measure.reading.metric is not None
    classes = measure.target.classes
    folds, responses = join_responses(whole.ledger.sheets, 0, classes)
    n_rows = len(folds.rows)
    ((method, outputs),) = responses.arrays(
        [responses.choose(measure.reading.metric.methods)]
    ).items()
    rng, rows = np.random.default_rng(seed), np.arange(n_rows)
    shifts, order = (
        rng.permutation(n_rows)[: max(20, MOST_PAIRS // n_rows)],
        rng.permutation(n_rows),
    )
    scores = []
    for block in row_blocks(len(shifts), outputs.size):
        rotated = outputs[order[(rows[:, None] + shifts[block]) % n_rows], 0]
        marks = measure.mark(
            Folds.of(0, folds.rows), Responses.from_arrays({method: rotated}, classes)
        )
        scores.append(marks.scores[0])
    return np.asarray(measure.reading.scale.offset - np.concatenate(scores))
