"""Squared error split into bias, variance and noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cvkit.planning.candidates import Candidate, list_candidates
from cvkit.report.display import Displayed, Layout
from cvkit.report.failures import report_failures
from cvkit.report.study_plots import plot_parts
from cvkit.report.study_tables import lay_out_parts
from cvkit.search.arguments import check_arguments
from cvkit.search.inputs import check_estimator
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem
from cvkit.splitters.base import count_units
from cvkit.splitters.choice import Basis
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.splits import Split, collect
from cvkit.splitters.units import make_units
from cvkit.studies.checks import as_numbers
from cvkit.studies.inner import outer_problem
from cvkit.utils.memory import TEMPORARY, cells
from cvkit.utils.rows import as_column, group_codes
from cvkit.utils.types import Array, Axes, Data, Estimator, Seed
from cvkit.utils.validation import check_count, draw_seed


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Displayed):
    """The result of `bias_variance`. Each array has one entry for each candidate in `params`."""

    params: list[Candidate]
    train_size: int
    loss: Array
    variance: Array
    bias_squared_plus_noise: Array
    bias_squared: Array | None
    noise: Array | None

    def _parts(self) -> dict[str, Array]:
        parts = {"loss": self.loss, "variance": self.variance}
        if self.bias_squared is None or self.noise is None:
            return parts | {"bias² + noise": self.bias_squared_plus_noise}
        return parts | {"bias²": self.bias_squared, "noise": self.noise}

    def _layout(self) -> Layout:
        return lay_out_parts(self.params, self._parts(), self.train_size)

    def plot(self, ax: Axes = None) -> Any:
        """Draw the loss and its parts for each candidate, and return the Axes."""
        return plot_parts(self.params, self._parts(), ax)


def bias_variance(
    estimator: Estimator,
    X: Data,
    y: Data,
    *,
    param_grid: Any = None,
    truth: Any = None,
    n_resamples: int = 200,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Split a regressor's squared error into variance, squared bias and noise.

    Each resample holds out a tenth of the rows and fits on two disjoint halves of the rest, which
    predict p₁ and p₂. The variance is the mean of (p₁ - p₂)² / 2, and the squared bias the mean of
    (p₁ - truth)(p₂ - truth). The figures describe fits on 45% of the rows. Bootstrap resamples
    would not do: they share rows, and so show about half of 1-NN's variance as bias.

    Parameters
    ----------
    estimator, X, y, random_state, n_jobs
        As for `CVTuner`.
    param_grid : dict or list of dicts, optional
    truth : array-like of y's shape, optional
        The noise-free targets of a simulation. They separate bias from noise.
    n_resamples : int, default=200
    groups : array-like of shape (n_rows,), optional
        Kept whole in all three parts. So are blocks of neighbouring rows, if row order matters.

    Returns
    -------
    BiasVariance
        `params`, `train_size`, `plot()`, and for each candidate `loss`, `variance` and
        `bias_squared_plus_noise`. With `truth`, also `bias_squared` and `noise`; these two add up
        to their sum only on average, and an estimate near zero can be negative.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from cvkit import bias_variance
    >>> X, y = load_diabetes(return_X_y=True)
    >>> grid = {"n_neighbors": [1, 25]}
    >>> result = bias_variance(KNeighborsRegressor(), X, y, param_grid=grid, n_resamples=20)
    >>> bool(result.variance[0] > 10 * result.variance[1])
    True
    """
    check_arguments(n_jobs=n_jobs)
    check_count("n_resamples", n_resamples, 1)
    check_estimator(estimator)
    if is_classifier(estimator):
        raise ValueError("bias_variance splits squared error, so it needs a regressor.")
    seed = draw_seed(random_state)
    candidates = list_candidates({} if param_grid is None else param_grid, None, None)
    problem = outer_problem(estimator, candidates, X, y, groups, cv=None, loss="mse")
    if not problem.context.target.numeric:
        raise ValueError("bias_variance splits squared error, so y must hold numbers.")
    targets = [problem.context.target.values.astype(float)]
    if truth is not None:
        targets.append(as_column(as_numbers(truth, "truth")))
        if targets[1].shape != targets[0].shape or not np.isfinite(targets[1]).all():
            raise ValueError(f"truth must be finite, and have y's shape {targets[0].shape}.")
    n_rows = len(targets[0])
    whole = group_codes(groups)
    if whole is None and problem.reason.basis in (Basis.DATES, Basis.DEPENDENT):
        times = np.arange(n_rows)
        if isinstance(problem.splitter, RollingOriginSplit):
            times = problem.splitter.times(problem.context.X, y, None).codes
        whole = make_units(np.ones(n_rows), times=times).of_row
    halves = _halves(n_rows, whole, n_resamples, seed)
    sums, n_tested, n_trained = np.zeros((4, len(candidates))), 0, 0
    while batch := list(islice(halves, 2 * max(1, cells(TEMPORARY) // (n_rows * len(candidates))))):
        predictions = _predictions(problem, batch, n_jobs)
        for split, first, second in zip(
            batch[::2], predictions[::2], predictions[1::2], strict=True
        ):
            y_test, *rest = (t[split.test].reshape(len(split.test), 1, -1) for t in targets)
            true = rest[0] if rest else y_test
            terms = (
                (first - second) ** 2 / 2,
                (first - y_test) * (second - y_test),
                (first - true) * (second - true),
                (y_test - true) ** 2,
            )
            sums += np.broadcast_arrays(*(term.mean(axis=2).sum(axis=0) for term in terms))
            n_tested += len(split.test)
        n_trained += sum(len(split.train) for split in batch)
    variance, remainder, bias_squared, noise = sums / n_tested
    parts = (None, None) if truth is None else (bias_squared, noise)
    size = round(n_trained / (2 * n_resamples))
    return BiasVariance(candidates, size, variance + remainder, variance, remainder, *parts)


def _halves(n_rows: int, groups: Array | None, n_resamples: int, seed: int) -> Iterator[Split]:
    """Pairs of splits with one test set and disjoint training sets of equally many units."""
    n_units, rng = count_units(n_rows, groups, 3, "bias_variance"), np.random.default_rng(seed)
    size = (n_units - max(1, round(n_units / 10))) // 2
    for _ in range(n_resamples):
        part = (rng.permutation(n_units) // size).clip(max=2)
        part = part if groups is None else part[groups]
        for half in (0, 1):
            yield Split(n_rows, np.flatnonzero(part == 2), np.flatnonzero(part == half))


def _predictions(problem: SearchProblem, batch: list[Split], n_jobs: int | None) -> list[Array]:
    """For each split, (rows, candidates, outputs). NaN where a candidate failed."""
    problem = problem.on(collect(batch, batch[0].n_rows))
    table = run_search(problem, SearchOptions(keep=True, n_jobs=n_jobs))
    report_failures(problem, table)
    width = problem.context.target.values[0].size
    result = [
        np.full((len(split.test), len(problem.context.candidates), width), np.nan)
        for split in batch
    ]
    for candidates, block in table.test.kept:
        values = block.responses["predict"]
        result[block.splits[0]][:, candidates] = values.reshape(*values.shape[:2], width)
    return result
