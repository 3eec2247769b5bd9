"""The bootstrap of any statistic of a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from cvkit.execution.refits import refitter
from cvkit.report.display import Displayed, Layout
from cvkit.report.study_plots import plot_distribution
from cvkit.report.study_tables import lay_out_bootstrap
from cvkit.search.arguments import check_arguments
from cvkit.search.inputs import check_data, check_estimator
from cvkit.splitters.base import count_units
from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.studies.inner import inner_groups
from cvkit.studies.statistic import Statistic
from cvkit.utils.memory import TEMPORARY, cells
from cvkit.utils.rows import count_rows, group_codes
from cvkit.utils.types import Array, Axes, Data, Estimator, Seed
from cvkit.utils.validation import check_count, draw_seed


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapFit(Displayed):
    """The result of `bootstrap_fit`. Each figure is a float, or has the statistic's shape."""

    estimate: Any
    bias: Any
    standard_error: Any
    interval: tuple[Any, Any]
    distribution: Array
    confidence_level: float
    names: tuple[str, ...] | None = None
    """Of the statistic's values, row by row, if it has any."""

    def _layout(self) -> Layout:
        columns = self.estimate, self.bias, self.standard_error, *self.interval
        return lay_out_bootstrap(columns, self._name, len(self.distribution), self.confidence_level)

    def _name(self, index: int) -> str:
        if self.names is not None:
            return self.names[index]
        position = np.unravel_index(index, np.shape(self.estimate))
        return f"statistic{list(map(int, position)) or ''}"

    def plot(self, ax: Axes = None, *, index: int = 0) -> Any:
        """Draw the distribution of the statistic's value number `index`, and return the Axes."""
        draws = self.distribution.reshape(len(self.distribution), -1)[:, index]
        estimate, low, high = (np.ravel(v)[index] for v in (self.estimate, *self.interval))
        name = self._name(index % np.size(self.estimate))
        return plot_distribution(draws, estimate, (low, high), self.confidence_level, name, ax)


def bootstrap_fit(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    statistic: Callable[[Any], Any],
    n_resamples: int = 1000,
    confidence_level: float = 0.95,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> BootstrapFit:
    """Estimate the sampling error of a statistic by refitting on rows drawn with replacement.

    It assumes that the rows, or the groups, are independent. The interval is the percentile one.

    Parameters
    ----------
    estimator, X, y, confidence_level, random_state, n_jobs
        As for `CVTuner`.
    statistic : callable
        Takes the fitted estimator and returns a number or an array of fixed shape. The values of a
        Series, dict or frame are shown, and matched between fits, by their names.
    n_resamples : int, default=1000
    groups : array-like of shape (n_rows,), optional
        Whole groups are drawn.

    Returns
    -------
    BootstrapFit
        The `estimate` on all rows, its `bias`, `standard_error` and `interval`, the `distribution`
        with one row for each resample, the values' `names` if they have any, and `plot()`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from cvkit import bootstrap_fit
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = bootstrap_fit(LinearRegression(), X, y, statistic=lambda model: model.coef_)
    >>> result.standard_error.shape
    (10,)
    """
    check_arguments(confidence_level=confidence_level, n_jobs=n_jobs)
    check_count("n_resamples", n_resamples, 2)
    check_estimator(estimator)
    if not callable(statistic):
        raise TypeError(f"statistic must be a function of the fitted estimator, got {statistic!r}.")
    seed = draw_seed(random_state)
    X, y, params = check_data(X, y, {"groups": groups})
    rows = np.arange(count_rows(X))
    codes = group_codes(groups)
    n_units = count_units(len(rows), codes, 2, "The bootstrap")
    extras = inner_groups(estimator, X, params["groups"], BootstrapSplit())
    with refitter(estimator, X, y, extras, statistic, n_jobs) as refit:
        first = Statistic.read(*refit([rows], "all rows"))

        def on_draws(draws: Array, axis: int) -> Array:
            counts = (np.bincount(draw, minlength=n_units) for draw in draws)
            trains = [np.repeat(rows, c if codes is None else c[codes]) for c in counts]
            fits = map(Statistic.read, refit(trains, "a resample"))
            return np.stack([fit.in_order_of(first) for fit in fits], axis=-1)

        result = bootstrap(
            (np.arange(n_units),),
            on_draws,
            n_resamples=n_resamples,
            batch=max(8, cells(TEMPORARY) // len(rows)),
            vectorized=True,
            confidence_level=confidence_level,
            method="percentile",
            rng=np.random.default_rng(seed),
        )
    draws = np.moveaxis(result.bootstrap_distribution, -1, 0)
    bias, bounds = draws.mean(axis=0) - first.values, tuple(result.confidence_interval)
    return BootstrapFit(
        first.values[()], bias, result.standard_error, bounds, draws, confidence_level, first.names
    )
