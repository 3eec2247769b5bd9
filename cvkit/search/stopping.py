"""Early stopping: whether a search's models and arguments suit each other, and the refit."""

from collections.abc import Sequence
from typing import Any

from cvkit.execution.boosters import VALIDATION_KEYWORDS, Stop, find_booster
from cvkit.planning.plan import Plan, leaves
from cvkit.shortcuts.base import Role
from cvkit.utils.estimators import find_last_step, last_step
from cvkit.utils.types import Estimator, Params


def _own_keywords(fit_params: Params) -> dict[str, Any]:
    return {name.rpartition("__")[2]: value for name, value in fit_params.items()}


def _given_rows(fit_params: Params) -> list[str]:
    own = _own_keywords(fit_params)
    return [name for name in own if name in VALIDATION_KEYWORDS and own[name] is not None]


def check_needs_none(models: Sequence[Estimator], fit_params: Params) -> None:
    """Refuse models that are told to stop early, and would have no rows to do it by."""
    for model in () if _given_rows(fit_params) else map(last_step, models):
        if (booster := find_booster(model)) and booster.needs_rows(
            model, _own_keywords(fit_params)
        ):
            raise ValueError(
                f"{type(model).__name__} is set to stop early, but has no validation data. Pass "
                "validation_size to CVTuner, such as 0.1, to hold some out of each training set."
            )


def check_stops_early(plan: Plan, fit_params: Params) -> None:
    """Refuse `validation_size` unless every candidate's last step would use the rows."""
    for name in _given_rows(fit_params):
        raise ValueError(f"Give either validation_size or the fit parameter {name}, not both.")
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
    params = {k: booster.without_stopping(k.rpartition("__")[2], v) for k, v in fit_params.items()}
    return winner.set_params(**{prefix.removesuffix("__"): model}) if prefix else model, params
