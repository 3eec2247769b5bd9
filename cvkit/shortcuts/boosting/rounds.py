"""When a booster's first rounds are the model of fewer rounds."""

from collections.abc import Set
from typing import Any

from cvkit.shortcuts.base import Declined, Step, TrainingData
from cvkit.utils.identity import value_key

FIT_KEYWORDS = {
    *("sample_weight", "base_margin", "init_score", "categorical_feature", "feature_name"),
    *("eval_set", "eval_X", "eval_y", "eval_metric", "verbose", "X_val", "y_val"),
}
"""None of these makes a stage depend on how many will follow, as a callback could."""
NO_LENGTH = "its number of stages is not a positive integer"
REVISED = "its later stages change the earlier ones"


def check_keywords(data: TrainingData, known: Set[str]) -> None:
    if others := data.params.keys() - known:
        raise Declined(f"it has the fit parameter {min(others)}")


def setting_of(step: Step, names: str) -> tuple[Any, ...]:
    """Equal for the steps of a group that one booster serves."""
    return tuple(value_key(step[name]) for name in names.split())
