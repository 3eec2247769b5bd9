"""What a fitted tuner tells of its search, with no further fit."""

import contextlib
from collections.abc import Mapping
from typing import Any

from sklearn.utils.validation import check_is_fitted

from cvkit.metrics.scorers import make_scorers, name_metric
from cvkit.planning.candidates import distinct, representatives
from cvkit.planning.simplicity import complexity
from cvkit.report.curve import plot_curve
from cvkit.report.display import Report
from cvkit.report.parameters import plot_parameters
from cvkit.report.summary import summarise
from cvkit.results.estimates import as_columns, judge_winner, own_if_same, selector_of_kept
from cvkit.results.predictions import Predictions
from cvkit.results.records import Method, SearchResult, Selection
from cvkit.results.winner import Delegate
from cvkit.utils.types import Array, Axes, Estimator


class Fitted(Delegate):
    """The part of `CVTuner` that reads its results."""

    _result: SearchResult
    _predictions: Predictions | None

    @property
    def _space(self) -> Any:
        return self.param_distributions if self.param_grid is None else self.param_grid

    def summary(self) -> Report:
        """The winner, its losses and interval, how they were computed, and what to beware of.

        The result is a string that also renders as a table in a notebook.
        """
        check_is_fitted(self)
        return summarise(self._result)

    def estimates(self, scoring: Any = None) -> dict[str, Any]:
        """The winner under every metric, corrected for its selection. It makes no fit.

        Parameters
        ----------
        scoring : str, callable, list or dict, optional
            Other metrics than the search's own. They need `keep_predictions`, and are corrected
            by the bootstrap, also after nested CV.

        Returns
        -------
        dict of columns, with a row for each metric
            `metric`, its name; the cross-validated `score`; the `corrected` score, and its interval
            from `low` to `high`; and the `baseline`, the score of predicting from y alone. All are
            in the units of `best_score_`, so a loss is negative.
        """
        check_is_fitted(self)
        result = self._result
        if result.best is None:
            raise ValueError("There is no winner to estimate: set refit to the name of a metric.")
        if scoring is None:
            return as_columns(result.winner)
        kept, (_, scorers) = self._kept_predictions(), make_scorers(self.estimator, None, scoring)
        models, selector = self._models(), None
        if result.decided is not None:
            name = result.decided.name if self.multimetric_ else "score"
            scores = [self.cv_results_[f"split{i}_test_{name}"] for i in range(self.n_splits_)]
            scorer = self.scorer_[name] if isinstance(self.scorer_, dict) else self.scorer_
            one_se = result.selection is Selection.ONE_SE
            ranks = self._complexity(result.candidates) if one_se else None
            selector = selector_of_kept(result, kept, models, scorer, scores, ranks)
        tables, name = kept.rescore(models, scorers), name_metric(self.estimator, None, scoring)
        level = result.confidence_level
        found = judge_winner(tables, name, result.best, selector or Method.BY_FUNCTION, level)
        return as_columns([own_if_same(one, result) for one in found])

    def plot(self, param: str | None = None, ax: Axes = None) -> Any:
        """Draw the metric, in its own units, against a parameter. Returns the matplotlib Axes.

        Parameters
        ----------
        param : str, optional
            The horizontal axis; by default the parameter with most values. One other parameter
            gives a curve for each of its values. With more, the best of the rest is drawn.
        ax : Axes, optional
        """
        check_is_fitted(self)
        ranks = None
        with contextlib.suppress(ValueError):  # no known order, so no one-SE choice to mark
            ranks = self._complexity(self._result.candidates)
        return plot_curve(self._result, ranks, param, ax)

    def plot_parameters(self) -> Array:
        """Draw the metric against every parameter that varies, and return a flat array of Axes.

        Each panel has a dot for every candidate and a star for the winner, on a shared vertical
        axis. Candidates that failed or were dropped are marked on the edge.
        """
        check_is_fitted(self)
        return plot_parameters(self._result)

    def held_out(self, index: int | None = None) -> dict[str, Array]:
        """A candidate's held-out predictions, the winner's by default. Needs `keep_predictions`.

        Returns arrays with one entry each time a row was tested, in order of split: `row` (its
        position), `split`, `y_true`, `y_pred`, and `proba` if the model gives probabilities.
        """
        return self._kept_predictions().held_out(self._position(index))

    def out_of_fold(self, method: str = "predict", index: int | None = None) -> Array:
        """Held-out predictions in the order of X, as `cross_val_predict` gives them.

        Needs `keep_predictions`. Over repeats they are averaged, and labels are put to a vote. A
        row that was never tested has NaN, or None where labels are no numbers. Multilabel
        probabilities have one column for each label.

        Parameters
        ----------
        method : {"predict", "predict_proba", "predict_log_proba", "decision_function"}
        index : int, optional
            The candidate; by default the winner.
        """
        return self._kept_predictions().out_of_fold(self._position(index), method)

    def _position(self, index: int | None) -> int:
        index, count = self._result.best if index is None else index, len(self._result.candidates)
        if index is None:
            raise ValueError("There is no winner, since refit names no metric. Pass an index.")
        if not -count <= index < count:
            raise IndexError(f"index is {index}, but there are {count} candidates.")
        return index % count

    def rescore(self, *, loss: Any = None, scoring: Any = None) -> Array:
        """Every candidate's CV loss under another metric, with no fit. Needs `keep_predictions`."""
        kept, (_, scorers) = self._kept_predictions(), make_scorers(self.estimator, loss, scoring)
        if None not in scorers:
            raise ValueError("rescore takes one metric at a time.")
        return kept.rescore(self._models(), scorers)[None].losses()

    def _models(self) -> list[Estimator]:
        return distinct(representatives(self.estimator, self._result.candidates))

    def _kept_predictions(self) -> Predictions:
        check_is_fitted(self)
        if (kept := self._predictions) is None:
            raise ValueError("No predictions were kept. Fit with keep_predictions=True.")
        return kept

    def _complexity(self, candidates: Any) -> Array:
        order = list(self._space) if isinstance(self._space, Mapping) else []
        models = representatives(self.estimator, candidates)
        return complexity(candidates, models, self.simpler, order)
