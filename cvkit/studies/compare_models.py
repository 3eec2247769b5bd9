"""Several models, tuned or not, on the same splits."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone

from cvkit.metrics.scorers import routing_enabled
from cvkit.report.comparison import lay_out_comparison, plot_comparison
from cvkit.report.display import Displayed, Layout
from cvkit.report.splitting import warn_of_guesses
from cvkit.results.correction import Selector, paired_margin
from cvkit.results.estimates import as_columns
from cvkit.results.records import ComparisonResult, SearchResult
from cvkit.results.stored import pack, unpack
from cvkit.search.arguments import check_arguments
from cvkit.search.loop import SearchOptions
from cvkit.search.problem import SearchProblem
from cvkit.search.table import ScoreTable
from cvkit.studies import agreement, inner
from cvkit.studies.checks import merge_groups
from cvkit.studies.untuned import require_one_metric, run_untuned
from cvkit.utils.estimators import find_model
from cvkit.utils.types import Data, Estimator, Params, Seed
from cvkit.utils.validation import draw_seed


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayed):
    """The result of `compare_models`."""

    tuners: dict[Any, Any]
    stored: Mapping[str, Any]

    @property
    def _result(self) -> ComparisonResult:
        result: ComparisonResult = unpack(self.stored)
        return result

    def estimates(self) -> dict[str, Any]:
        """The columns of `CVTuner.estimates`, after one that names the `model`."""
        result = self._result
        rows = [
            (name, one)
            for name, own in zip(result.names, result.winners, strict=True)
            for one in own
        ]
        return {"model": [name for name, _ in rows], **as_columns([one for _, one in rows])}

    def difference(self, a: Any, b: Any, metric: str | None = None) -> tuple[float, float, float]:
        """The corrected score of model `a` minus that of `b`, and the two ends of its interval."""
        result = self._result
        for name in (name for name in (a, b) if name not in result.names):
            raise KeyError(f"There is no model {name!r}. The names are {list(result.names)}.")
        return result.difference(result.names.index(a), result.names.index(b), result.place(metric))

    def plot(self, metric: str | None = None) -> Any:
        """Draw the estimates and the differences with their intervals. Returns the two Axes."""
        return plot_comparison(self._result, self._result.place(metric))

    def _layout(self) -> Layout:
        return lay_out_comparison(self._result)


def compare_models(
    models: Mapping[Any, Estimator],
    X: Data,
    y: Data = None,
    *,
    loss: Any = None,
    scoring: Any = None,
    aggregate: str = "auto",
    cv: Any = None,
    params: Params | None = None,
    confidence_level: float = 0.95,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Find out whether one model is better than another, allowing for the tuning of each.

    All run on the same splits and metrics. In each bootstrap draw of the held-out rows, every tuner
    chooses its own winner, and the winners are compared on the rows left out. That takes no more
    fits than the searches themselves. Each interval holds by itself, not jointly with the others.

    Parameters
    ----------
    models : dict
        From names to `CVTuner`s and plain estimators, which are not changed. Any other search, or
        a pipeline that ends in one, is run inside each training set.
    X, y, loss, scoring, aggregate, cv, confidence_level, random_state, n_jobs
        As for `CVTuner`. Of several metrics, the first decides unless the tuners name another. A
        metric, `aggregate` or `cv` that only tuners set serves all; a contradiction is refused.
    params : dict, optional
        Fit parameters. `sample_weight` goes to each model's last step.
    groups : array-like of shape (n_rows,), optional

    Returns
    -------
    Comparison
        It prints as a table, and has `plot(metric=None)`. `estimates()` is that of `CVTuner` with
        a `model` column. `difference(a, b, metric=None)` is `(estimate, low, high)` for a's
        corrected score minus b's. `tuners` maps names to the fitted searches.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from cvkit import CVTuner, compare_models
    >>> models = {
    ...     "ridge": CVTuner(Ridge(), {"alpha": [0.01, 0.1, 1]}),
    ...     "tree": DecisionTreeRegressor(random_state=0),
    ... }
    >>> result = compare_models(models, *load_diabetes(return_X_y=True))
    >>> estimate, low, high = result.difference("ridge", "tree")
    >>> low > 0
    True
    """
    check_arguments(aggregate=aggregate, confidence_level=confidence_level, n_jobs=n_jobs)
    if not isinstance(models, Mapping) or len(models) < 2:
        raise ValueError("models must be a dict from names to two or more estimators or tuners.")
    given = {name: model for name, model in models.items() if inner.is_tuner(model)}
    groups, params = merge_groups(groups, params)
    cv = list(cv) if isinstance(cv, Iterator) else cv  # the tuners keep it, and may be pickled
    shared = agreement.choose_metrics(models, given, loss, scoring) | {
        "aggregate": agreement.first_set(aggregate, given, "aggregate", "auto"),
        "cv": agreement.first_set(cv, given, "cv", None),
    }
    tuners = {
        name: _configured(name, tuner, shared, confidence_level, n_jobs)
        for name, tuner in given.items()
    }
    seed = draw_seed(random_state)
    problems = _make_problems({**models, **tuners}, given, X, y, groups, params, shared, seed)
    warn_of_guesses(next(iter(problems.values())).reason)
    runs = []
    for name, problem in problems.items():
        try:
            runs.append(_run(tuners.get(name), problem, confidence_level, n_jobs))
        except Exception as error:
            error.add_note(f"Raised for the model {name!r}.")
            raise
    return Comparison(tuners, pack(_conclude(list(models), runs, confidence_level)))


def _configured(
    name: Any, tuner: Any, shared: Mapping[str, Any], confidence_level: float, n_jobs: int | None
) -> Any:
    if callable(tuner.refit):
        raise ValueError(f"The tuner {name!r} has a refit function, which cannot be corrected for.")
    if tuner.aggregate not in ("auto", shared["aggregate"]):
        raise agreement.contradiction(name, "aggregate")
    settings = {key: value for key, value in shared.items() if key != "deciding"}
    copied: Any = clone(type(tuner)(**tuner.get_params(deep=False) | {"cv": None}))
    return copied.set_params(
        **settings,
        refit=shared["deciding"] or bool(tuner.refit),
        optimism=tuner.optimism or "bootstrap",
        confidence_level=confidence_level,
        n_jobs=tuner.n_jobs if n_jobs is None else n_jobs,
    )


def _make_problems(
    models: Mapping[Any, Any],
    given: Mapping[Any, Any],
    X: Data,
    y: Data,
    groups: Any,
    params: Params,
    shared: Mapping[str, Any],
    seed: int,
) -> dict[Any, SearchProblem]:
    """Every model's, on the same splits, so that all errors come before any fit."""

    def make(name: Any, model: Any, like: SearchProblem | None) -> SearchProblem:
        own = _weights_to_last_step(model, params)
        if name not in given:
            options = {**shared, "shortcuts": inner.find_search(model) is None, "seed": seed}
            return inner.outer_problem(model, [{}], X, y, groups, params=own, like=like, **options)
        own |= {} if groups is None else {"groups": groups}
        problem: SearchProblem = model._make_problem(X, y, own, like=like, seed=seed)
        return problem

    alone = {name: make(name, model, None) for name, model in models.items()}
    for name, tuner in given.items():
        if tuner.cv is not None and tuner.cv is not shared["cv"]:
            by_own_cv = make(name, copy(models[name]).set_params(cv=tuner.cv), None)
            if not agreement.same_splits(by_own_cv, alone[name]):
                raise agreement.contradiction(name, "cv")
    strictest = max(alone.values(), key=_demands)
    problems = {
        name: strictest if alone[name] is strictest else make(name, model, strictest)
        for name, model in models.items()
    }
    weights = [[one.weight for one in problem.metrics.values()] for problem in problems.values()]
    if not all(np.array_equal(own, weights[0]) for own in weights):
        raise ValueError("The models' scores would be weighted differently: pass sample_weight.")
    return problems


def _demands(problem: SearchProblem) -> tuple[bool, bool, bool]:
    """What a model asks of the splits: whole queries, no unlabelled test rows, and strata."""
    target, groups = problem.context.target, problem.resampling.units.groups
    return groups is not None, target.unlabelled is not None, target.classes is not None


def _weights_to_last_step(model: Estimator, params: Params) -> dict[str, Any]:
    prefix = "" if routing_enabled() else find_model(model)[1]
    return {prefix * (name == "sample_weight") + name: value for name, value in params.items()}


def _run(
    tuner: Any, problem: SearchProblem, confidence_level: float, n_jobs: int | None
) -> tuple[SearchResult, ScoreTable, Selector]:
    if tuner is None:
        return run_untuned(problem, SearchOptions(n_jobs=n_jobs), confidence_level)
    table, selector = tuner._search(problem)
    return tuner._result, table, require_one_metric(selector)


def _conclude(
    names: Sequence[Any],
    runs: Sequence[tuple[SearchResult, ScoreTable, Selector]],
    confidence_level: float,
) -> ComparisonResult:
    results, metrics = [result for result, _, _ in runs], list(runs[0][1].test.metrics)
    margins = np.zeros((len(metrics), len(runs), len(runs)))
    for place, metric in enumerate(metrics):
        for a, b in combinations(range(len(runs)), 2):
            pair = [(selector, table.test[metric]) for _, table, selector in (runs[a], runs[b])]
            margins[place, [a, b], [b, a]] = paired_margin(pair, confidence_level)
    return ComparisonResult(
        tuple(names),
        tuple(result.winner for result in results),
        tuple(result.counts for result in results),
        margins,
        results[0].splits,
        confidence_level,
    )
