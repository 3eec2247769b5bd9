"""One model's cross-validated loss; for a tuner, nested cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cvkit.execution.jobs import Rows
from cvkit.report.display import Displayed, Layout
from cvkit.report.estimates import show_method
from cvkit.report.splitting import warn_of_guesses
from cvkit.report.study_tables import lay_out_assessment
from cvkit.results.estimates import as_columns
from cvkit.results.migrations.pickles import upgrade_assessment
from cvkit.results.records import WinnerResult
from cvkit.results.stored import pack, unpack
from cvkit.search.arguments import check_arguments
from cvkit.search.loop import SearchOptions
from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.studies import inheritance, inner
from cvkit.studies.checks import merge_groups
from cvkit.studies.training_size import check_bootstrap, correct_for_size, fit_all_rows
from cvkit.studies.untuned import run_untuned
from cvkit.utils.types import Array, Data, Estimator, Params, Seed
from cvkit.utils.validation import draw_seed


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
    stored: Mapping[str, Any] | None = None
    """The results under each metric, in the form that a tuner stores."""

    def estimates(self) -> dict[str, Any]:
        """Every metric with its interval and baseline, as `CVTuner.estimates` gives them.

        Nothing was selected on these test rows, so `corrected` equals `score`.
        """
        return as_columns(self._results())

    def _results(self) -> Sequence[WinnerResult]:
        results: Sequence[WinnerResult] = unpack(self.stored or upgrade_assessment(vars(self)))
        return results

    def _layout(self) -> Layout:
        corrected = None if self.corrected_loss is None else (self.corrected_loss, self.correction)
        return lay_out_assessment(
            self._results(),
            self.confidence_level,
            len(self.fold_losses),
            self.training_loss,
            corrected,
            self.selected or (),
        )


def assess(
    estimator: Estimator,
    X: Data,
    y: Data = None,
    *,
    loss: Any = None,
    scoring: Any = None,
    aggregate: str = "auto",
    cv: Any = None,
    correction: str | None = None,
    params: Params | None = None,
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
        As for `CVTuner`. Of several metrics, the first is the one that the attributes describe.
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
        `estimates()` gives every metric as `CVTuner.estimates` does.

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
    seed, nested = draw_seed(random_state), inner.find_search(estimator)
    groups, params = merge_groups(groups, params)
    by_bootstrap = correction in (".632", ".632+")
    if cv is None and by_bootstrap:
        cv = BootstrapSplit(random_state=seed)
    elif cv is None and nested is not None and inner.runs_forward(nested.cv):
        cv = nested.cv
    metric = inheritance.inherited_metrics(estimator, loss, scoring)
    options = {"aggregate": aggregate, "shortcuts": nested is None, "seed": seed, **metric}
    problem = inner.outer_problem(estimator, [{}], X, y, groups, cv=cv, params=params, **options)
    warn_of_guesses(problem.reason)
    if by_bootstrap:
        check_bootstrap(problem, correction)
    extra = (Rows.ALL,) if correction == "burman" else ()
    inspect = None if nested is None else inner.winner_of
    run = SearchOptions(extra_sets=extra, inspect=inspect, n_jobs=n_jobs)
    result, table, selector = run_untuned(problem, run, confidence_level)
    assert result.metric is not None
    assert result.decided is not None
    whole = fit_all_rows(problem, keep=correction == ".632+")
    training, corrected = float(whole.losses()[0]), None
    if correction is not None:
        corrected = correct_for_size(correction, problem, table, whole, result.best_loss, training)
    return Assessment(
        result.best_loss,
        result.metric.scale.offset - selector.deciding.scores[0],
        float(result.metric.errors[0]),
        result.estimate.interval,
        training,
        corrected,
        None if nested is None else table.inspected,
        correction,
        result.metric.scale.label,
        confidence_level,
        show_method(result.decided.correction),
        pack(result.winner),
    )
