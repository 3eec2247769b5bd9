"""How the number of folds changes a CV estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from time import perf_counter
from typing import Any

import numpy as np

from cvkit.metrics.bound import Pooling
from cvkit.metrics.scorers import LossScale
from cvkit.report.direction import direction
from cvkit.report.display import Displayed, Layout, number
from cvkit.report.failures import report_failures
from cvkit.report.splitting import warn_of_guesses
from cvkit.report.studies import plot_folds
from cvkit.search.arguments import check_arguments
from cvkit.search.inputs import check_data, check_estimator
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem
from cvkit.splitters.choice import Basis, Dataset, SplitReason, choose_splitter, folds_in_order
from cvkit.splitters.kfold import KFoldSplit
from cvkit.splitters.leave_one_out import LeaveOneOutSplit
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.splits import collect
from cvkit.studies import inheritance, inner
from cvkit.utils.estimators import kind_of
from cvkit.utils.types import Array, Axes, CrossValidator, Data, Estimator, Seed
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

    def _scale(self) -> LossScale:
        """Only the label is stored, and it spells out the offset."""
        return LossScale(self.metric, float(self.metric.startswith("1 - ")))

    def _layout(self) -> Layout:
        scale = self._scale()
        noun, means = direction(scale).noun, scale.own_units(self.loss)
        columns = zip(self._names(), means, self.spread, self.seconds, strict=True)
        rows = [[name, *map(number, values)] for name, *values in columns]
        note = "The spread is over reshuffles of these rows. It is not the estimate's variance."
        if not self.shuffled:
            note = (
                "Row order matters, and the splits keep it. Leave-one-out cannot, so it flatters."
            )
        table = [["folds", noun, "spread", "seconds"], *rows]
        named = "" if scale.name == noun else f" ({scale.name})"
        return Layout(f"CV {noun}{named} by the number of folds", table=table, notes=[note])

    def plot(self, ax: Axes = None) -> Any:
        """Draw the metric and its spread against the number of folds, and return the Axes."""
        return plot_folds(self._names(), self.loss, self.spread, self._scale(), ax)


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
    aggregated as `CVTuner` does by default. Where the order of the rows matters, they are not
    reshuffled, and leave-one-out flatters.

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
    data, seed = Dataset(X, y, params["groups"], kind_of(estimator)), draw_seed(random_state)
    default, reason = choose_splitter(None, data, seed=seed)
    warn_of_guesses(reason)
    splitters = [_like_default(default, reason, data, k, n_repeats, seed) for k in counts]
    metric = inheritance.inherited_metric(estimator, loss, scoring)
    problems = [
        inner.outer_problem(estimator, [{}], X, y, groups, cv=cv, **metric) for cv in splitters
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
    label = problems[0].metrics[None].info.scale.label
    return FoldComparison(counts, means, spreads, seconds, label, _is_shuffled(reason))


def _is_shuffled(reason: SplitReason) -> bool:
    """Classes that merely stand in blocks can be shuffled too."""
    return reason.order.merely_sorted or reason.basis not in (Basis.DATES, Basis.DEPENDENT)


def _like_default(
    default: CrossValidator, reason: SplitReason, data: Dataset, k: Any, n_repeats: int, seed: int
) -> Any:
    """k splits of the default's kind."""
    if k == LEAVE_ONE_OUT:
        return LeaveOneOutSplit()
    check_count("n_splits", k, 2)
    if isinstance(default, RollingOriginSplit):
        return RollingOriginSplit(k, time=default.time)
    if not _is_shuffled(reason):
        return folds_in_order(data, k)
    return KFoldSplit(k, n_repeats=n_repeats, stratify=data.labels is not None, random_state=seed)


def _loss_of_each_repeat(problem: SearchProblem, n_jobs: int | None) -> list[float]:
    # As under the default folds R² is pooled, or it would fall with the folds' size alone.
    pooling = (
        Pooling.NONE if isinstance(problem.splitter, RollingOriginSplit) else Pooling.R_SQUARED
    )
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
