"""What a study must know when the model that it is given is itself a search."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from cvkit.engine.routing import routing_enabled
from cvkit.metrics.scorers import known_score
from cvkit.shortcuts.ordinary import last_step, scoring_step
from cvkit.splitters.bootstrap import BootstrapSplit
from cvkit.splitters.kfold import KFoldSplit
from cvkit.splitters.rows import count_rows


def find_search(estimator: Any) -> Any:
    """The CVTuner or scikit-learn search that an estimator is or ends in; else None."""
    final = last_step(estimator)
    return final if all(hasattr(final, name) for name in ("estimator", "cv", "refit")) else None


def is_tuner(search: Any) -> bool:
    return hasattr(search, "optimism")


def for_outer_loop(estimator: Any) -> Any:
    """A copy whose search refits its winner, and skips what only a top-level search needs."""
    if find_search(estimator) is None:
        return estimator
    estimator = clone(estimator)
    search = find_search(estimator)
    search.refit = search.refit or True
    if is_tuner(search):
        search.set_params(optimism=None, keep_predictions=False, verbose=0)
    return estimator


def inherited_metric(estimator: Any, loss: Any, scoring: Any) -> dict[str, Any]:
    """The metric asked for or, without one, that by which the inner search chooses."""
    search = find_search(estimator)
    if search is not None and loss is None and scoring is None:
        loss, scoring = getattr(search, "loss", None), search.scoring
        if isinstance(scoring, list | tuple | set | dict) and search.refit in scoring:
            scoring = scoring[search.refit] if isinstance(scoring, dict) else search.refit
        elif callable(scoring) and isinstance(search.refit, str):
            scoring = None  # it may return several metrics, and `score` picks the right one
        elif loss is None and scoring is None:
            scoring = known_score(scoring_step(search.estimator))
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError("scoring must be one metric here, not several.")
    return {"loss": loss, "scoring": scoring}


def inner_groups(estimator: Any, X: Any, groups: Any, cv: Any = None) -> Mapping[str, Any]:
    """The fit parameter that takes groups to the inner search.

    Under bootstrap splits each row is a group, or its copies would fall on both sides inside.
    """
    search = find_search(estimator)
    if search is None:
        return {}
    by_fold = search.cv is None or isinstance(search.cv, Integral | KFoldSplit)
    if groups is None and isinstance(cv, BootstrapSplit) and is_tuner(search) and by_fold:
        groups = np.arange(count_rows(X))
    wanted = is_tuner(search) or get_routing_for_object(search.cv).consumes("split", ["groups"])
    if groups is None or not wanted:
        return {}
    prefix = ""
    while isinstance(estimator, Pipeline) and not routing_enabled():
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return {f"{prefix}groups": groups}


def winner_of(fitted: Any) -> Any:
    return last_step(fitted).best_params_
