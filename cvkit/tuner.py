"""The meta-estimator: validate, plan, run, select, refit."""

import contextlib
import os
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from cvkit.engine.arguments import check_arguments, check_combination, check_refit
from cvkit.engine.candidates import list_candidates
from cvkit.engine.chains import configure, representatives
from cvkit.engine.delegation import Delegate
from cvkit.engine.findings import Findings, conclude, score_candidates
from cvkit.engine.held_out import Kept
from cvkit.engine.problem import Problem, pose
from cvkit.engine.results import make_results
from cvkit.engine.routing import make_router
from cvkit.engine.search import Options, Search
from cvkit.engine.simplicity import complexity
from cvkit.engine.work import TRAIN
from cvkit.metrics.scorers import SINGLE, check_direction, make_scorers
from cvkit.report.display import Report
from cvkit.report.splitting import warn_of_guesses
from cvkit.report.summary import summarise
from cvkit.splitters.rows import Array, Seed, draw_seed


class CVTuner(Delegate):
    """Choose hyperparameters by cross-validation, and say how optimistic the winning score is.

    It takes every argument of `GridSearchCV` and has all its attributes and methods.

    Parameters
    ----------
    estimator : estimator or pipeline
    param_grid : dict or list of dicts
        The values to try for each parameter. With `n_iter`, also scipy distributions.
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
    shortcuts : bool, default=True
        False fits every candidate separately on every split.
    keep_predictions : bool, default=False
        Keep held-out predictions, and y, for `held_out` and `rescore`.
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
        Seeds the default folds, `n_iter` and the bootstrap.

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
        True for the candidates that a race dropped.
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
        estimator: Any,
        param_grid: Any,
        *,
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
        shortcuts: bool = True,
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

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search. After an error or an interrupt the tuner is as it was before.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list, of n_rows rows
        y : array-like of shape (n_rows,) or (n_rows, n_outputs), optional
        **params
            `groups` go to the splitter and the rest to the estimator. The last step's
            `sample_weight` also weights the scores. With metadata routing on, as requested.
        """
        check_arguments(**vars(self))
        check_combination(vars(self))
        candidates = list_candidates(self.param_grid, self.n_iter, self.random_state)
        seed, options = draw_seed(self.random_state), self._options()
        problem = pose(
            self.estimator,
            candidates,
            X,
            y,
            params,
            loss=self.loss,
            scoring=self.scoring,
            deciding=options.metric,
            aggregate=self.aggregate,
            cv=self.cv,
            shortcuts=self.shortcuts,
            seed=seed,
        )
        self._check_direction(problem.scorers)
        warn_of_guesses(problem.scheme.choice)
        ranks = self._complexity(candidates) if self.selection == "one_se" else None
        search = Search(problem, options).run()
        scores = score_candidates(search)
        if SINGLE not in scores:
            check_refit(self.refit, scores)
        shown = np.nan if isinstance(self.error_score, str) else self.error_score
        results = make_results(search, scores, shown)
        findings = conclude(
            search,
            scores,
            complexity=ranks,
            chosen=self._choice(results),
            estimate=self.optimism is not None,
            confidence_level=self.confidence_level,
            seed=seed,
        )
        fitted = self._attributes(search, results, findings)
        if self.refit:
            fitted |= self._refit(problem, fitted["best_params_"])
        # One assignment, so that no interrupt can leave old and new results mixed.
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | fitted
        return self

    def _options(self) -> Options:
        return Options(
            metric=self.refit if isinstance(self.refit, str) else None,
            extra_books=(TRAIN,) if self.return_train_score else (),
            keep=self.keep_predictions,
            nested=self.optimism == "nested",
            race=self.race,
            raise_errors=self.error_score == "raise",
            checkpoint=self.checkpoint,
            n_jobs=self.n_jobs,
            pre_dispatch=self.pre_dispatch,
            verbose=self.verbose,
        )

    def _check_direction(self, scorers: Mapping[str, Any]) -> None:
        deciding = (
            None if callable(self.refit) else scorers.get(SINGLE, scorers.get(str(self.refit)))
        )
        if complaint := check_direction(deciding):
            if self.refit:
                raise ValueError(complaint)
            warnings.warn(complaint, UserWarning, stacklevel=3)

    def _complexity(self, candidates: Any) -> Array:
        order = list(self.param_grid) if isinstance(self.param_grid, Mapping) else []
        models = representatives(self.estimator, candidates)
        return complexity(candidates, models, self.simpler, order)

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
        self, search: Search, results: dict[str, Any], findings: Findings
    ) -> dict[str, Any]:
        scorers, name = search.problem.scorers, search.ledger.resolve(search.options.metric)
        estimate, offset = findings.estimate, findings.scale.offset
        fitted = {
            "cv_results_": results,
            "cv_": search.problem.scheme.choice.splitter,
            "n_splits_": findings.n_splits,
            "n_fits_": findings.n_fits,
            "scorer_": scorers.get(SINGLE, scorers),
            "multimetric_": name != SINGLE,
            "cv_losses_": findings.losses.copy(),
            "cv_standard_errors_": findings.errors.copy(),
            "dropped_": findings.dropped.copy(),
            "best_loss_": findings.best_loss,
            "optimism_": estimate.optimism,
            "corrected_loss_": estimate.corrected,
            "loss_interval_": estimate.interval,
            "corrected_score_": offset - estimate.corrected,
            "score_interval_": (offset - estimate.interval[1], offset - estimate.interval[0]),
            "_findings": findings,
            "_kept": Kept.of(search, name) if self.keep_predictions else None,
        }
        if findings.best is not None:
            fitted |= {
                "best_index_": findings.best,
                "best_params_": results["params"][findings.best],
            }
            if not callable(self.refit):
                fitted["best_score_"] = results[f"mean_test_{name or 'score'}"][findings.best]
        return fitted

    def _refit(self, problem: Problem, settings: dict[str, Any]) -> dict[str, Any]:
        winner, y = configure(self.estimator, settings), problem.target.given
        start = perf_counter()
        winner.fit(problem.X, *(() if y is None else (y,)), **problem.fit_params)
        fitted = {"best_estimator_": winner, "refit_time_": perf_counter() - start}
        if hasattr(winner, "feature_names_in_"):
            fitted["feature_names_in_"] = winner.feature_names_in_
        return fitted

    def summary(self) -> Report:
        """The winner, its losses and interval, how they were computed, and what to beware of.

        The result is a string that also renders as a table in a notebook.
        """
        check_is_fitted(self)
        return summarise(self._findings)

    def plot(self, param: str | None = None, ax: Any = None) -> Any:
        """Draw the CV loss against a parameter, and return the matplotlib Axes.

        Parameters
        ----------
        param : str, optional
            The horizontal axis; by default the parameter with most values. One other parameter
            gives a curve for each of its values. With more, the best of the rest is drawn.
        ax : Axes, optional
        """
        from cvkit.report.curve import plot_curve  # most runs draw nothing

        check_is_fitted(self)
        ranks = None
        with contextlib.suppress(ValueError):  # no known order, so no one-SE choice to mark
            ranks = self._complexity(self._findings.candidates)
        return plot_curve(self._findings, ranks, param, ax)

    def held_out(self, index: int | None = None) -> dict[str, Array]:
        """A candidate's held-out predictions, the winner's by default. Needs `keep_predictions`.

        Returns arrays with one entry each time a row was tested, in order of split: `row` (its
        position), `split`, `y_true`, `y_pred`, and `proba` if the model gives probabilities.
        """
        kept = self._kept_predictions()
        if index is None and self._findings.best is None:
            raise ValueError("There is no winner, since refit names no metric. Pass an index.")
        index = self.best_index_ if index is None else index
        if not -kept.n_candidates <= index < kept.n_candidates:
            raise IndexError(f"index is {index}, but there are {kept.n_candidates} candidates.")
        return kept.held_out(index % kept.n_candidates)

    def rescore(self, *, loss: Any = None, scoring: Any = None) -> Array:
        """Every candidate's CV loss under another metric, with no fit. Needs `keep_predictions`."""
        kept, models = (
            self._kept_predictions(),
            representatives(self.estimator, self._findings.candidates),
        )
        return kept.rescore(list({id(model): model for model in models}.values()), loss, scoring)

    def _kept_predictions(self) -> Kept:
        check_is_fitted(self)
        kept: Kept | None = self._kept
        if kept is None:
            raise ValueError("No predictions were kept. Fit with keep_predictions=True.")
        return kept

    def get_metadata_routing(self) -> Any:
        """Where `fit` and `score` send metadata when routing is on."""
        scorer, _ = make_scorers(self.estimator, self.loss, self.scoring)
        return make_router(type(self).__name__, self.estimator, scorer, self.cv)
