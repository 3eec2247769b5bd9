"""The splits and the metric of a comparison, on which its tuners have to agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvkit.metrics.scorers import is_multimetric, known_score, make_scorers
from cvkit.search.problem import SearchProblem
from cvkit.studies import inheritance, inner
from cvkit.utils.estimators import kind_of, scoring_step
from cvkit.utils.private import calls_score, scorer_parts
from cvkit.utils.types import Estimator, MetricName, Scorer


def first_set(given: Any, tuners: Mapping[Any, Any], option: str, unset: Any) -> Any:
    """An option as it was given, else as the first tuner that sets it has it."""
    values = (given, *(getattr(tuner, option) for tuner in tuners.values()))
    return next((v for v in values if type(v) is not type(unset) or v != unset), unset)


def contradiction(name: Any, option: str) -> ValueError:
    return ValueError(
        f"The tuner {name!r} has its own {option}, which contradicts the comparison's. All models "
        f"need the same: give {option} to compare_models alone."
    )


def choose_metrics(
    models: Mapping[Any, Estimator], tuners: Mapping[Any, Any], loss: Any, scoring: Any
) -> dict[str, Any]:
    """`loss`, `scoring`, and the name of the `deciding` metric if there are several."""
    own = {name: inheritance.own_metrics(tuner) for name, tuner in tuners.items()}
    own = {name: one for name, one in own.items() if any(v is not None for v in one.values())}
    if loss is None and scoring is None and own:
        loss, scoring = next(iter(own.values())).values()
    if loss is None and scoring is None:
        scoring = _default_scoring(models)
    model = next(iter(models.values()))
    scorers = make_scorers(model, loss, scoring)[1]
    allowed = [inheritance.first_metric(scoring), *scorers]
    for name, metrics in own.items():
        theirs = make_scorers(tuners[name].estimator, **metrics)[1]
        deciding = theirs[inheritance.first_metric(metrics["scoring"])]
        if not (allowed := [key for key in allowed if _same_scorer(scorers[key], deciding)]):
            raise contradiction(name, "scoring" if metrics["loss"] is None else "loss")
    deciding_name: MetricName = allowed[0] if is_multimetric(scoring) else None
    return {"loss": loss, "scoring": scoring, "deciding": deciding_name}


def _default_scoring(models: Mapping[Any, Estimator]) -> Any:
    """Each model's own `score` serves only if they all mean the same."""
    finals = [scoring_step(getattr(inner.find_search(m), "estimator", m)) for m in models.values()]
    meanings = {
        known_score(final) or (kind_of(final), getattr(type(final), "score", None))
        for final in finals
    }
    if len(meanings) > 1:
        raise ValueError("These models' score methods differ, so give a loss or a scoring.")
    return inheritance.default_scoring(finals[0])


def _same_scorer(first: Scorer, second: Scorer) -> bool:
    parts = scorer_parts(first), scorer_parts(second)
    if parts[0] is None or parts[1] is None:
        return first is second or (calls_score(first) and calls_score(second))
    return parts[0].function == parts[1].function and repr(parts[0][1:]) == repr(parts[1][1:])


def same_splits(first: SearchProblem, second: SearchProblem) -> bool:
    own, other = first.resampling.splits, second.resampling.splits
    return len(own) == len(other) and all(
        np.array_equal(a.test, b.test) and np.array_equal(a.train, b.train)
        for a, b in zip(own, other, strict=True)
    )
