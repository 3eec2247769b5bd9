"""Early stopping: whether a search's models and arguments suit each other, and the refit."""

from collections.abc import Sequence

import numpy as np

from cvkit.execution.boosters import VALIDATION_KEYWORDS, Stop, find_booster
from cvkit.planning.candidates import Candidate, configure, distinct
from cvkit.planning.composites import WRAPPED
from cvkit.planning.plan import Plan, leaves
from cvkit.shortcuts.base import Role
from cvkit.utils.estimators import find_last_step, own_keywords, own_name
from cvkit.utils.identity import class_of
from cvkit.utils.types import Estimator, Params
from cvkit.utils.validation import is_number


def _given_rows(fit_params: Params) -> list[str]:
    own = own_keywords(fit_params)
    return [name for name in own if name in VALIDATION_KEYWORDS and own[name] is not None]


def check_needs_none(
    estimator: Estimator,
    candidates: Sequence[Candidate],
    representing: Sequence[Estimator],
    fit_params: Params,
) -> None:
    """Refuse candidates that are told to stop early, and would have no rows to do it by."""
    if _given_rows(fit_params):
        return
    boosters = {id(one): find_booster(_wrapped(one)) for one in distinct(representing)}
    seen = set()
    for candidate, representative in zip(candidates, representing, strict=True):
        if (booster := boosters[id(representative)]) is None:
            continue
        # A representative stands for any numbers, but the sign of a patience turns stopping on.
        kind = id(representative), *(np.sign(v) for v in candidate.values() if is_number(v))
        if kind in seen:
            continue
        seen.add(kind)
        model = _wrapped(configure(estimator, candidate))
        if booster.needs_rows(model, own_keywords(fit_params)):
            raise ValueError(
                f"{type(model).__name__} is set to stop early, but has no validation data. To hold "
                "some out of each training set, use CVTuner(model, grid, validation_size=0.1), "
                "whose grid may be {}."
            )


def _wrapped(model: Estimator) -> Estimator:
    """The last step, also inside the wrappers that pass their training rows on whole."""
    model = find_last_step(model)[0]
    inner = WRAPPED.get(class_of(model))
    return model if inner is None else _wrapped(getattr(model, inner))


def check_stops_early(plan: Plan, fit_params: Params) -> None:
    """Refuse `validation_size` unless every candidate's last step would use the rows."""
    for name in _given_rows(fit_params):
        raise ValueError(f"Give either validation_size or the fit parameter {name}, not both.")
    if own_keywords(fit_params).get("group") is not None:
        raise ValueError("validation_size needs each row's query, as qid, not the sizes in group.")
    for prefix, node in leaves(plan):
        if any(step.role is Role.TARGET for step in prefix) or node.branches[0].thresholds:
            raise ValueError("validation_size serves a booster alone or as a pipeline's last step.")
        for step in node.steps:
            booster = None if step.skipped else find_booster(step.template)
            params = {keyword: fit_params[name] for keyword, name in step.routes.items()}
            if booster is None:
                raise ValueError(
                    f"validation_size is set, but {node.name} would not use it. It serves "
                    "HistGradientBoosting, LightGBM, XGBoost and CatBoost, alone or as the last "
                    "step of a plain Pipeline."
                )
            if not booster.stops(step.build(), params):
                raise ValueError(
                    f"validation_size is set, but this {node.name} would not use it, since it does "
                    f"not stop early. Set its {booster.switch}."
                )


def for_refit(winner: Estimator, fit_params: Params, stop: Stop) -> tuple[Estimator, Params]:
    """The winner and its fit parameters, set to run for a fixed number of rounds."""
    model, prefix = find_last_step(winner)
    booster = find_booster(model)
    assert booster is not None
    model = booster.for_refit(model, stop)
    params = {k: booster.without_stopping(own_name(k), v) for k, v in fit_params.items()}
    return winner.set_params(**{prefix.removesuffix("__"): model}) if prefix else model, params
