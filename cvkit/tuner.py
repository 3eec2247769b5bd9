"""The meta-estimator: validate, plan, run, select, refit."""

import os
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from time import perf_counter
from typing import Any, Self

import numpy as np

from cvkit.execution.boosters import Stop, median_stop
from cvkit.execution.jobs import FitContext, Rows
from cvkit.fitted import Fitted
from cvkit.metrics.scorers import check_direction, make_scorers
from cvkit.planning.candidates import configure, list_candidates
from cvkit.planning.ranges import sampled_edges
from cvkit.report.failures import report_failures
from cvkit.report.splitting import warn_of_guesses
from cvkit.results.conclusion import conclude, make_selector
from cvkit.results.correction import Selector
from cvkit.results.cv_results import make_cv_results
from cvkit.results.migrations.checkpoints import read_format_1
from cvkit.results.migrations.pickles import upgrade
from cvkit.results.predictions import Predictions
from cvkit.results.records import SearchResult
from cvkit.results.stored import pack, unpack
from cvkit.search.arguments import check_arguments, check_combination, check_refit
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem, make_problem
from cvkit.search.routing import make_router
from cvkit.search.stopping import for_refit
from cvkit.search.table import ScoreTable
from cvkit.utils.estimators import own_defaults
from cvkit.utils.types import Data, Estimator, Params, Seed
from cvkit.utils.validation import draw_seed

DEFAULT_SAMPLES = 10
"""As in `RandomizedSearchCV`."""


class CVTuner(Fitted):
    """Choose hyperparameters by cross-validation, and say how optimistic the winning score is.

    It takes every argument of `GridSearchCV` and `RandomizedSearchCV`, and has all their
    attributes and methods.

    Parameters
    ----------
    estimator : estimator or pipeline
    param_grid : dict or list of dicts
        The values to try for each parameter. With `n_iter`, also scipy distributions.
    param_distributions : dict or list of dicts
        Instead of `param_grid`, as in `RandomizedSearchCV`: `n_iter` then defaults to 10.
    loss : {"mse", "rmse", "mae", "zero_one", "log_loss", "brier"} or callable, optional
        A callable is ``f(y_true, y_pred)`` and returns one loss per row. Scores are minus the loss.
    scoring : str, callable, list, tuple or dict, optional
        As in `GridSearchCV`. The loss is 1 - score for built-in scores whose best value is 1, else
        minus the score. With neither `loss` nor `scoring`, `estimator.score` is used.
    aggregate : {"auto", "folds", "pooled"}, default="auto"
        The mean of the fold scores, or the metric of all held-out rows. "auto" is the mean,
        except where that would not estimate the metric.
    cv : splitter, iterable of splits, int or None
        An integer cuts folds in row order. None is forward splits where there are dates, and else
        ten folds: stratified, and shuffled unless row order matters. Both keep groups whole.
    selection : {"min", "one_se"}, default="min"
        The lowest loss, or the simplest candidate within one standard error of it.
    simpler : dict, optional
        For "one_se": whether "larger" or "smaller" values of each parameter are simpler, first
        key first. Well-known parameters need none.
    optimism : {"bootstrap", "nested", None}, default="bootstrap"
        How to estimate the effect of selection. The bootstrap makes no extra fits.
    confidence_level : float, default=0.95
    n_iter : int, optional
        Try this many random candidates, those of `RandomizedSearchCV` for the same seed.
    race : bool, default=False
        After each split, drop the candidates that are clearly worse than the leader.
    max_time : float, optional
        Seconds after which no further candidate starts. Those that have started run on every
        split, and at least one finishes.
    validation_size : float, optional
        The share of each training set that is held out for the early stopping of
        HistGradientBoosting, LightGBM, XGBoost or CatBoost, alone or as a pipeline's last step.
    shortcuts : bool or "redraw", default=True
        False fits every candidate separately on every split. "redraw" lets seeded trees and
        forests share work as unseeded ones do: the result is reproducible, and differs from
        GridSearchCV's only as another seed's would.
    keep_predictions : bool, default=False
        Keep held-out predictions, and y, for `out_of_fold`, `held_out`, `rescore` and `estimates`.
    checkpoint : path, optional
        A folder in which finished work is saved, and from which the same call resumes.
    refit : bool, str or callable, default=True
        Fit the winner on all rows. A string names the deciding metric of several; a callable
        takes `cv_results_` and returns the winner's index.
    n_jobs : int, optional
    pre_dispatch : int or str, default="2*n_jobs"
        Both go to joblib.
    verbose : int, default=0
        1 shows a progress bar; 2 or more also logs each fit.
    error_score : float or "raise", default=nan
        The score shown for a failed fit. A candidate that fails never wins.
    return_train_score : bool, default=False
    random_state : int, RandomState, Generator or None, default=0
        Seeds the default folds, `n_iter`, the validation rows and the bootstrap.

    Attributes
    ----------
    best_loss_ : float
        The winner's cross-validated loss.
    optimism_ : float
        By how much selection flatters that loss on average. NaN if `summary()` gives a reason.
    corrected_loss_, loss_interval_ : float, (float, float)
        ``best_loss_ + optimism_``, and its interval.
    corrected_score_, score_interval_ : float, (float, float)
        The same in the units of `best_score_`.
    cv_losses_, cv_standard_errors_ : ndarray of shape (n_candidates,)
        NaN for candidates that failed or were dropped.
    dropped_ : ndarray of shape (n_candidates,)
        True for the candidates that a race dropped, or for which `max_time` ran out.
    best_iteration_ : int
        With `validation_size`: the median of the winner's best rounds, for which the refit runs.
    cv_ : splitter
        The splitter used.
    n_fits_ : int
        Fits of the final estimator that the search made, without the refit.
    cv_results_, best_estimator_, best_params_, best_score_, best_index_
        As in `GridSearchCV`.
    scorer_, n_splits_, refit_time_, multimetric_, classes_, n_features_in_, feature_names_in_
        As in `GridSearchCV`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from cvkit import CVTuner
    >>> X, y = load_iris(return_X_y=True)
    >>> tuner = CVTuner(KNeighborsClassifier(), {"n_neighbors": range(1, 31)}).fit(X, y)
    >>> tuner.best_loss_ < tuner.corrected_loss_ < 0.1
    True
    """

    def __init__(
        self,
        estimator: Estimator,
        param_grid: Any = None,
        *,
        param_distributions: Any = None,
        loss: str | Callable[[Any, Any], Any] | None = None,
        scoring: Any = None,
        aggregate: str = "auto",
        cv: Any = None,
        selection: str = "min",
        simpler: Mapping[str, str] | None = None,
        optimism: str | None = "bootstrap",
        confidence_level: float = 0.95,
        n_iter: int | None = None,
        race: bool = False,
        max_time: float | None = None,
        validation_size: float | None = None,
        shortcuts: bool | str = True,
        keep_predictions: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        n_jobs: int | None = None,
        pre_dispatch: int | str = "2*n_jobs",
        verbose: int = 0,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.param_distributions = param_distributions
        self.loss = loss
        self.scoring = scoring
        self.aggregate = aggregate
        self.cv = cv
        self.selection = selection
        self.simpler = simpler
        self.optimism = optimism
        self.confidence_level = confidence_level
        self.n_iter = n_iter
        self.race = race
        self.max_time = max_time
        self.validation_size = validation_size
        self.shortcuts = shortcuts
        self.keep_predictions = keep_predictions
        self.checkpoint = checkpoint
        self.refit = refit
        self.n_jobs = n_jobs
        self.pre_dispatch = pre_dispatch
        self.verbose = verbose
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.random_state = random_state

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Run the search. After an error or an interrupt the tuner is as it was before.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list, of n_rows rows
        y : array-like of shape (n_rows,) or (n_rows, n_outputs), optional
        **params
            `groups` go to the splitter and the rest to the estimator. The last step's
            `sample_weight` also weights the scores. With metadata routing on, as requested.
        """
        start, problem = perf_counter(), self._make_problem(X, y, params)
        warn_of_guesses(problem.reason)
        self._search(problem, spent=perf_counter() - start)
        return self

    def _make_problem(
        self,
        X: Data,
        y: Data,
        params: Params,
        like: SearchProblem | None = None,
        seed: int | None = None,
    ) -> SearchProblem:
        """A comparison gives the search whose splits are shared, and the `seed` of its draws."""
        check_arguments(**vars(self))
        check_combination(vars(self))
        problem = make_problem(
            self.estimator,
            list_candidates(self._space, self._n_samples, self.random_state),
            X,
            y,
            params,
            loss=self.loss,
            scoring=self.scoring,
            deciding=self.refit if isinstance(self.refit, str) else None,
            aggregate=self.aggregate,
            cv=self.cv,
            shortcuts=self.shortcuts,
            seed=draw_seed(self.random_state) if seed is None else seed,
            validation_size=self.validation_size,
            like=like,
        )
        self._check_direction(problem)
        return problem

    def _search(
        self, problem: SearchProblem, spent: float = 0.0
    ) -> tuple[ScoreTable, Selector | None]:
        """Run, select, estimate and refit. A comparison goes on from what this returns."""
        candidates = problem.context.candidates
        ranks = self._complexity(candidates) if self.selection == "one_se" else None
        options = self._options(spent)
        table = run_search(problem, options, read_format_1(problem, options))
        report_failures(problem, table, depth=2)
        if None not in table.test.metrics:
            check_refit(self.refit, table.test.metrics)
        shown = np.nan if isinstance(self.error_score, str) else self.error_score
        cv_results = make_cv_results(candidates, table, shown)
        selector = make_selector(problem, table, ranks)
        result = conclude(
            problem,
            table,
            selector,
            chosen=self._choice(cv_results),
            estimate=self.optimism is not None,
            edges=None if self._n_samples is None else sampled_edges(self._space),
            confidence_level=self.confidence_level,
        )
        fitted = self._attributes(problem, table, cv_results, result)
        stop = None
        if result.best in table.stops:
            stop = median_stop(table.stops[fitted["best_index_"]])
            fitted["best_iteration_"] = stop.rounds
        if self.refit:
            fitted |= self._refit(problem.context, fitted["best_params_"], stop)
        # One assignment, so that no interrupt can leave old and new results mixed.
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | fitted
        return table, selector

    @property
    def _n_samples(self) -> int | None:
        return DEFAULT_SAMPLES if self.n_iter is None and self.param_grid is None else self.n_iter

    def _options(self, spent: float) -> SearchOptions:
        return SearchOptions(
            extra_sets=(Rows.TRAIN,) if self.return_train_score else (),
            keep=self.keep_predictions,
            nested=self.optimism == "nested",
            race=self.race,
            max_time=None if self.max_time is None else self.max_time - spent,
            raise_errors=self.error_score == "raise",
            checkpoint=self.checkpoint,
            n_jobs=self.n_jobs,
            pre_dispatch=self.pre_dispatch,
            verbose=self.verbose,
        )

    def _check_direction(self, problem: SearchProblem) -> None:
        deciding = problem.scorers.get(None, problem.scorers.get(problem.deciding))
        if not callable(self.refit) and (complaint := check_direction(deciding)):
            if self.refit:
                raise ValueError(complaint)
            warnings.warn(complaint, UserWarning, stacklevel=4)

    def _choice(self, results: dict[str, Any]) -> int | None:
        if not callable(self.refit):
            return None
        index = self.refit(results)
        if not isinstance(index, Integral):
            raise TypeError(f"best_index_ returned is not an integer: refit gave {index!r}.")
        if not 0 <= index < len(results["params"]):
            raise IndexError(f"best_index_ index out of range: refit gave {index}.")
        return int(index)

    def _attributes(
        self,
        problem: SearchProblem,
        table: ScoreTable,
        cv_results: dict[str, Any],
        result: SearchResult,
    ) -> dict[str, Any]:
        several, metric, estimate = None not in table.test.metrics, result.metric, result.estimate
        offset = 0.0 if metric is None else metric.scale.offset
        fitted = {
            "cv_results_": cv_results,
            "cv_": problem.splitter,
            "n_splits_": result.splits.count,
            "n_fits_": result.work.n_fits,
            "scorer_": problem.scorers.get(None, problem.scorers),
            "multimetric_": several,
            "cv_losses_": result.losses.copy(),
            "cv_standard_errors_": result.losses if metric is None else metric.errors.copy(),
            "dropped_": result.dropped.copy(),
            "best_loss_": result.best_loss,
            "optimism_": estimate.optimism,
            "corrected_loss_": estimate.corrected,
            "loss_interval_": estimate.interval,
            "corrected_score_": offset - estimate.corrected,
            "score_interval_": (offset - estimate.interval[1], offset - estimate.interval[0]),
            "_result": result,
            "_predictions": Predictions.of(problem, table) if self.keep_predictions else None,
        }
        if result.best is not None:
            fitted |= {"best_index_": result.best, "best_params_": result.candidates[result.best]}
            if not callable(self.refit):
                name = problem.deciding if several else "score"
                fitted["best_score_"] = cv_results[f"mean_test_{name}"][result.best]
        return fitted

    def _refit(
        self, context: FitContext, settings: dict[str, Any], stop: Stop | None
    ) -> dict[str, Any]:
        winner, y = configure(self.estimator, settings), context.target.given
        params = context.fit_params
        if stop is not None:
            winner, params = for_refit(winner, params, stop)
        start = perf_counter()
        winner.fit(context.X, *(() if y is None else (y,)), **params)
        fitted = {"best_estimator_": winner, "refit_time_": perf_counter() - start}
        if hasattr(winner, "feature_names_in_"):
            fitted["feature_names_in_"] = winner.feature_names_in_
        return fitted

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state["_stored"] = pack((state.pop("_result", None), state.pop("_predictions", None)))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that was added since it was stored has its default."""
        state = own_defaults(type(self)) | (state if "_stored" in state else upgrade(state))
        result, predictions = unpack(state.pop("_stored")) if "_stored" in state else (None, None)
        fitted = {} if result is None else {"_result": result, "_predictions": predictions}
        super().__setstate__(state | fitted)

    def get_metadata_routing(self) -> Any:
        """Where `fit` and `score` send metadata when routing is on."""
        scorer, _ = make_scorers(self.estimator, self.loss, self.scoring)
        return make_router(type(self).__name__, self.estimator, scorer, self.cv)
