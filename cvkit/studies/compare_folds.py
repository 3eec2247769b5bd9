"""How the number of folds changes a CV estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.metrics.bound import Pooling
from cvkit.metrics.scorers import LossScale
from cvkit.report.display import Displayed, Layout
from cvkit.report.failures import report_failures
from cvkit.report.splitting import WITHOUT_CV, warn_of_guesses
from cvkit.report.study_plots import plot_folds
from cvkit.report.study_tables import lay_out_folds
from cvkit.search.arguments import check_arguments
from cvkit.search.inputs import check_data, check_estimator
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem
from cvkit.splitters.choice import Basis, Dataset, SplitReason, folds_in_order
from cvkit.splitters.kfold import KFoldSplit
from cvkit.splitters.leave_one_out import LeaveOneOutSplit
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.splits import collect
from cvkit.studies import inheritance, inner
from cvkit.utils.estimators import kind_of, queries_of
from cvkit.utils.types import Array, Axes, Data, Estimator, Seed
from cvkit.utils.validation import check_count, draw_seed

LEAVE_ONE_OUT = "loo"


@dataclass(frozen=True, repr=False, eq=False)
class FoldComparison(Displayed):
    """The result of `compare_folds`. Each array has one entry for each value in `n_splits`."""

    n_splits: tuple[int | str, ...]
    loss: Array
    spread: Array
    seconds: Array
    metric: str
    shuffled: bool = True
    """False if the order of the rows matters, so that the splits keep it."""

    def _names(self) -> list[str]:
        return ["leave-one-out" if k == LEAVE_ONE_OUT else str(k) for k in self.n_splits]

    def _layout(self) -> Layout:
        columns, scale = (self.loss, self.spread, self.seconds), LossScale.from_label(self.metric)
        return lay_out_folds(self._names(), columns, scale, shuffled=self.shuffled)

    def plot(self, ax: Axes = None) -> Any:
        """Draw the metric and its spread against the number of folds, and return the Axes."""
        scale = LossScale.from_label(self.metric)
        return plot_folds(self._names(), self.loss, self.spread, scale, ax)


def compare_folds(
    estimator: Estimator,
    X: Data,
    y: Data,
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

    Fewer folds train on fewer rows, so their loss is higher on average. Folds are cut and
    aggregated as `CVTuner` does by default, but classes that merely stand in blocks are shuffled.
    Where the order of the rows matters, folds are not reshuffled, and leave-one-out flatters.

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
        The table and the plot show the metric in its own units, such as R² for a loss of 1 - R².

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
    X, y, params = check_data(X, y, {"groups": groups})
    groups = queries_of(estimator, X, {}) if groups is None else params["groups"]
    data, seed = Dataset(X, y, groups, kind_of(estimator)), draw_seed(random_state)
    metric = inheritance.inherited_metric(estimator, loss, scoring)
    default = inner.outer_problem(estimator, [{}], X, y, groups, cv=None, seed=seed, **metric)
    warn_of_guesses(default.reason, WITHOUT_CV)
    splitters = [_like_default(default, data, k, n_repeats) for k in counts]
    problems = [
        inner.outer_problem(estimator, [{}], X, y, groups, cv=cv, **metric) for cv in splitters
    ]
    rows = []
    for k, problem in zip(counts, problems, strict=True):
        start = perf_counter()
        losses = _loss_of_each_repeat(problem, default.resampling.pooling, n_jobs)
        spread = (
            np.std(losses, ddof=1) if len(losses) > 1 else 0.0 if k == LEAVE_ONE_OUT else np.nan
        )
        rows.append((np.mean(losses), spread, (perf_counter() - start) / len(losses)))
    means, spreads, seconds = np.array(rows).T
    label = problems[0].metrics[None].info.scale.label
    return FoldComparison(counts, means, spreads, seconds, label, _is_shuffled(default.reason))


def _is_shuffled(reason: SplitReason) -> bool:
    """Classes that merely stand in blocks can be shuffled too."""
    in_blocks = reason.order.merely_sorted and reason.unfollowed is None
    return in_blocks or reason.basis not in (Basis.DATES, Basis.DEPENDENT)


def _like_default(default: SearchProblem, data: Dataset, k: Any, n_repeats: int) -> Any:
    """k splits of the default's kind."""
    if k == LEAVE_ONE_OUT:
        return LeaveOneOutSplit()
    check_count("n_splits", k, 2)
    if isinstance(default.splitter, RollingOriginSplit):
        return RollingOriginSplit(k, time=default.splitter.time)
    if not _is_shuffled(default.reason):
        return folds_in_order(data, k)
    return KFoldSplit(
        k, n_repeats=n_repeats, stratify=data.labels is not None, random_state=default.seed
    )


def _loss_of_each_repeat(
    problem: SearchProblem, pooling: Pooling, n_jobs: int | None
) -> list[float]:
    """Unless it is pooled as under the default folds, R² falls with the folds' size alone."""
    every, source, losses = problem.resampling.splits, iter(problem.resampling.splits), []
    for folds in every.rounds:
        splits = (
            every if len(every.rounds) == 1 else collect(islice(source, len(folds)), every.n_rows)
        )
        repeat = problem.on(splits, pooling)
        table = run_search(repeat, SearchOptions(n_jobs=n_jobs))
        report_failures(repeat, table)
        losses.append(float(table.test[None].losses()[0]))
    return losses
