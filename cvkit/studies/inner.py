"""What a study must know when the model that it is given is itself a search."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.metadata_routing import get_routing_for_object

from cvkit.metrics.scorers import routing_enabled
from cvkit.planning.candidates import Candidate
from cvkit.results.winner import Delegate
from cvkit.search.inputs import check_data
from cvkit.search.problem import SearchProblem, make_problem
from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.splitters.choice import Dataset, choose_splitter
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.utils.estimators import find_last_step, is_search, kind_of, last_step
from cvkit.utils.rows import count_rows
from cvkit.utils.types import Data, Estimator, Params

FORWARD_SPLITS = 3
"""Inside forward splits, whose first training set is short."""


def find_search(estimator: Estimator) -> Any:
    """The CVTuner or scikit-learn search that an estimator is or ends in; else None."""
    final = last_step(estimator)
    return final if is_search(final) else None


def is_tuner(search: Estimator) -> bool:
    return isinstance(search, Delegate)


def runs_forward(cv: Any) -> bool:
    return isinstance(cv, RollingOriginSplit | TimeSeriesSplit)


def outer_problem(
    estimator: Estimator,
    candidates: Sequence[Candidate],
    X: Data,
    y: Data,
    groups: Any,
    *,
    cv: Any,
    params: Params | None = None,
    **options: Any,
) -> SearchProblem:
    """A study's problem, with groups going to its own splits and to any search inside it."""
    params = {**(params or {}), **({} if groups is None else {"groups": groups})}
    if find_search(estimator) is None:
        return make_problem(estimator, candidates, X, y, params, cv=cv, **options)
    outer = cv
    if cv is None:
        X, y, params = check_data(X, y, params)
        outer = choose_splitter(None, Dataset(X, y, groups, kind_of(estimator)), seed=0)[0]
    estimator = _for_outer_loop(estimator, outer)
    search = find_search(estimator)
    if isinstance(outer, RollingOriginSplit) and isinstance(search.cv, RollingOriginSplit):
        if search is not estimator:  # the steps before it may drop the dates
            search.cv.time, groups = None, outer.times(X, y, groups).of_rows()
        elif search.cv.time is None:
            search.cv.time = outer.time
    extras = inner_groups(estimator, X, groups, cv)
    return make_problem(estimator, candidates, X, y, params, cv=cv, fit_extras=extras, **options)


def _for_outer_loop(estimator: Estimator, cv: Any) -> Any:
    """A copy whose search refits its winner, and skips what only a top-level search needs."""
    estimator = clone(estimator)
    search = find_search(estimator)
    search.refit = search.refit or True
    if is_tuner(search):
        search.set_params(optimism=None, keep_predictions=False, verbose=0)
        if search.cv is None and runs_forward(cv):
            search.cv = RollingOriginSplit(FORWARD_SPLITS)
    return estimator


def inner_groups(estimator: Estimator, X: Data, groups: Any, cv: Any = None) -> Mapping[str, Any]:
    """The fit parameter that takes groups to the inner search.

    Under bootstrap splits each row is a group, or its copies would fall on both sides inside.
    """
    search = find_search(estimator)
    if search is None:
        return {}
    asks = bool(get_routing_for_object(search.cv).consumes("split", ["groups"]))
    if groups is None and isinstance(cv, BootstrapSplit) and is_tuner(search):
        if not (asks or search.cv is None or isinstance(search.cv, Integral)):
            raise ValueError(
                "The tuner's cv would put a resampled row's copies on both sides, which leaks. "
                "Give it one of cvkit's splitters, or an integer."
            )
        groups = None if runs_forward(search.cv) else np.arange(count_rows(X))
    if groups is None or not (asks or is_tuner(search)):
        return {}
    return {f"{'' if routing_enabled() else find_last_step(estimator)[1]}groups": groups}


def winner_of(fitted: Estimator) -> Any:
    return last_step(fitted).best_params_
