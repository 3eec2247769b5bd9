"""How the number of folds changes a CV estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cvkit.engine.arguments import check_arguments
from cvkit.engine.findings import score_candidates
from cvkit.engine.inputs import check_estimator
from cvkit.engine.problem import Problem
from cvkit.engine.search import Options, Search
from cvkit.metrics.scorers import SINGLE
from cvkit.metrics.target import Target
from cvkit.report.display import Displayed, Layout, number
from cvkit.report.studies import plot_folds
from cvkit.splitters.kfold import KFoldSplit
from cvkit.splitters.leave_one_out import LeaveOneOutSplit
from cvkit.splitters.rows import Array, Seed, check_count, draw_seed
from cvkit.splitters.splits import collect
from cvkit.studies import inner

LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, repr=False, eq=False)
class FoldComparison(Displayed):
    """The result of `compare_folds`. Each array has one entry for each value in `n_splits`."""

    n_splits: tuple[int | str, ...]
    loss: Array
    spread: Array
    seconds: Array
    metric: str

    def _names(self) -> list[str]:
        return ["leave-one-out" if k == LEAVE_ONE_OUT else str(k) for k in self.n_splits]

    def _layout(self) -> Layout:
        columns = zip(self._names(), self.loss, self.spread, self.seconds, strict=True)
        rows = [[name, *map(number, values)] for name, *values in columns]
        note = "The spread is over reshuffles of these rows. It is not the estimate's variance."
        table = [["folds", "loss", "spread", "seconds"], *rows]
        return Layout(f"CV loss ({self.metric}) by the number of folds", table=table, notes=[note])

    def plot(self, ax: Any = None) -> Any:
        """Draw the loss and its spread against the number of folds, and return the Axes."""
        return plot_folds(self._names(), self.loss, self.spread, self.metric, ax)


def compare_folds(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_splits: Sequence[int | str] = (2, 5, 10, 20, "loo"),
    loss: Any = None,
    scoring: Any = None,
    n_repeats: int = 10,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> FoldComparison:
    """Cross-validate one model with several numbers of folds.

    Fewer folds train on fewer rows, so their loss is higher on average. Folds are shuffled,
    stratified for a classifier, and aggregated as `CVTuner` does by default.

    Parameters
    ----------
    estimator, X, y, loss, scoring, random_state, n_jobs
        As for `CVTuner`.
    n_splits : sequence of int or "loo", default=(2, 5, 10, 20, "loo")
    n_repeats : int, default=10
        Reshuffles for each number of folds. Leave-one-out runs once.
    groups : array-like of shape (n_rows,), optional

    Returns
    -------
    FoldComparison
        `plot()`, and for each of `n_splits`: the mean `loss`, its `spread` (the SD over reshuffles
        of these rows, which is not the estimate's variance) and the `seconds` that one run took.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from cvkit import compare_folds
    >>> result = compare_folds(LinearRegression(), *load_diabetes(return_X_y=True), loss="mse")
    >>> bool(result.loss[0] > result.loss[-1])
    True
    """
    check_arguments(n_jobs=n_jobs)
    check_estimator(estimator)
    check_count("n_repeats", n_repeats, 1)
    counts = tuple(n_splits) if np.iterable(n_splits) else ()
    if not counts or any(isinstance(k, str) and k != LEAVE_ONE_OUT for k in counts):
        raise ValueError(f"n_splits must list numbers of folds or 'loo', got {n_splits!r}.")
    stratify = Target.of(y, classifier=is_classifier(estimator)).classes is not None
    options = {
        "n_repeats": n_repeats,
        "stratify": stratify,
        "random_state": draw_seed(random_state),
    }
    splitters = [
        LeaveOneOutSplit() if k == LEAVE_ONE_OUT else KFoldSplit(k, **options)  # type: ignore[arg-type]
        for k in counts
    ]
    metric = inner.inherited_metric(estimator, loss, scoring)
    problems = [
        inner.pose_outer(estimator, [{}], X, y, groups, cv=cv, **metric) for cv in splitters
    ]
    rows = []
    for k, problem in zip(counts, problems, strict=True):
        start = perf_counter()
        losses = _loss_of_each_repeat(problem, n_jobs)
        spread = (
            np.std(losses, ddof=1) if len(losses) > 1 else 0.0 if k == LEAVE_ONE_OUT else np.nan
        )
        rows.append((np.mean(losses), spread, (perf_counter() - start) / len(losses)))
    means, spreads, seconds = np.array(rows).T
    label = problems[0].measures[SINGLE].reading.scale.label
    return FoldComparison(counts, means, spreads, seconds, label)


def _loss_of_each_repeat(problem: Problem, n_jobs: int | None) -> list[float]:
    # As under the default folds R² is pooled, or it would fall with the folds' size alone.
    scheme = replace(problem.scheme, choice=replace(problem.scheme.choice, default=True))
    every, source, losses = scheme.splits, iter(scheme.splits), []
    for folds in every.rounds:
        splits = (
            every if len(every.rounds) == 1 else collect(islice(source, len(folds)), every.n_rows)
        )
        search = Search(problem.on(replace(scheme, splits=splits)), Options(n_jobs=n_jobs)).run()
        offset = search.ledger.measure(SINGLE).reading.scale.offset
        losses.append(float(offset - score_candidates(search)[SINGLE][0]))
    return losses
