"""The metrics that a study takes from a search that it is given."""

from typing import Any

from sklearn.metrics import get_scorer

from cvkit.metrics.scorers import by_name, is_multimetric, known_score, routing_enabled
from cvkit.studies.inner import find_search
from cvkit.utils.estimators import scoring_step
from cvkit.utils.types import Estimator, MetricName


def default_scoring(estimator: Estimator) -> Any:
    """The scorer that equals the estimator's `score`, if one is known. It takes any weights."""
    name = known_score(scoring_step(estimator))
    if name is None or not routing_enabled():
        return name
    return get_scorer(name).set_score_request(sample_weight=True)


def own_metrics(search: Any) -> dict[str, Any]:
    """A search's `loss` and `scoring`. Of several metrics, the one that decides comes first."""
    loss, scoring = getattr(search, "loss", None), search.scoring
    if is_multimetric(scoring) and search.refit in scoring:
        named = by_name(scoring)
        scoring = {search.refit: named[search.refit]} | named
    return {"loss": loss, "scoring": scoring}


def inherited_metrics(estimator: Estimator, loss: Any, scoring: Any) -> dict[str, Any]:
    """The metrics asked for or, without any, those of the inner search. The first one decides."""
    search = find_search(estimator)
    if search is not None and loss is None and scoring is None:
        loss, scoring = own_metrics(search).values()
        if callable(scoring) and isinstance(search.refit, str):
            scoring = None  # it may return several metrics, and `score` picks the right one
        elif loss is None and scoring is None:
            scoring = default_scoring(search.estimator)
    return {"loss": loss, "scoring": scoring, "deciding": first_metric(scoring)}


def first_metric(scoring: Any) -> MetricName:
    if not is_multimetric(scoring):
        return None
    first: MetricName = next(iter(sorted(scoring) if isinstance(scoring, set) else scoring), None)
    return first


def inherited_metric(estimator: Estimator, loss: Any, scoring: Any) -> dict[str, Any]:
    """The same for a study of one metric."""
    if is_multimetric(scoring):
        raise ValueError("scoring must be one metric here, not several.")
    loss, scoring, first = inherited_metrics(estimator, loss, scoring).values()
    if first is not None:
        scoring = scoring[first] if isinstance(scoring, dict) else first
    return {"loss": loss, "scoring": scoring}
