"""The bridge to scikit-learn's scorers."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring, get_scorer, make_scorer, zero_one_loss

from cvkit.metrics import catalogue
from cvkit.metrics.base import Metric
from cvkit.metrics.functions import MeanLoss, RowLoss, ScoreFunction
from cvkit.metrics.target import Target
from cvkit.metrics.terms import find_terms
from cvkit.utils.estimators import kind_of, scoring_step
from cvkit.utils.identity import class_of, true_name
from cvkit.utils.private import calls_score, scorer_parts
from cvkit.utils.types import Estimator, MetricName, Params, Scorer

LOSSES = {
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "zero_one": make_scorer(zero_one_loss, greater_is_better=False),
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
}
KNOWN_SCORES = {
    "sklearn.ClassifierMixin.score": "accuracy",
    "sklearn.DummyClassifier.score": "accuracy",
    "sklearn.KNeighborsClassifier.score": "accuracy",
    "sklearn.RadiusNeighborsClassifier.score": "accuracy",
    "catboost.CatBoostClassifier.score": "accuracy",
    "sklearn.DummyRegressor.score": "r2",
    "sklearn.RegressorMixin.score": "r2",
}


@dataclass(frozen=True)
class LossScale:
    """How scores turn into losses: loss = offset - score, which lies within `bounds`."""

    label: str
    offset: float = 0.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    miss: float | None = None
    """What a row that is predicted wrongly costs, if known and the loss is no proportion."""

    @classmethod
    def from_label(cls, label: str) -> "LossScale":
        """For results that store only the label, which spells out the offset."""
        return cls(label, float(label.startswith("1 - ")))

    @property
    def is_score(self) -> bool:
        """Whether the metric's own values are better the higher they are."""
        return self.label.startswith(("1 - ", "-"))

    @property
    def name(self) -> str:
        """Of the metric in its own units."""
        return self.label.removeprefix("1 - ").removeprefix("-")

    def own_units(self, loss: Any) -> Any:
        """Losses as values of the metric itself: an AUC, or a mean squared error."""
        return self.offset - loss if self.is_score else loss


@dataclass(frozen=True)
class ScorerInfo:
    """What a scorer computes. Without a metric it is opaque: it needs the fitted estimator."""

    scorer: Scorer
    scale: LossScale
    metric: Metric | None = None
    sign: int = 1
    built_in: bool = False
    of_classifier: bool = False


def routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def make_scorers(
    estimator: Estimator, loss: Any, scoring: Any
) -> tuple[Scorer, dict[MetricName, Scorer]]:
    """One scorer for routing, and the scorers by name."""
    if loss is not None and scoring is not None:
        raise ValueError("Give either loss or scoring, not both.")
    if loss is not None:
        scorer = _loss_scorer(loss)
        return scorer, {None: scorer}
    named = by_name(scoring) if is_multimetric(scoring) else {None: scoring}
    for one in named.values():
        if isinstance(one, str) and one in LOSSES:
            raise ValueError(f"{one!r} is a name for loss. In scoring, write {LOSSES[one]!r}.")
    scorer = check_scoring(estimator, scoring)
    if not is_multimetric(scoring):
        return scorer, {None: scorer}
    return scorer, {name: check_scoring(estimator, one) for name, one in named.items()}


def by_name(scoring: Any) -> dict[Any, Any]:
    """Several metrics, as a dict."""
    return scoring if isinstance(scoring, dict) else {name: name for name in scoring}


def _loss_scorer(loss: Any) -> Any:
    if callable(loss):
        scorer = make_scorer(MeanLoss(loss), greater_is_better=False)
    elif isinstance(loss, str) and loss in LOSSES:
        scorer = get_scorer(LOSSES[loss])
    else:
        raise ValueError(
            f"loss must be one of {', '.join(map(repr, LOSSES))}, or a function that returns one "
            f"loss per row; got {loss!r}. Names of scikit-learn's scorers go in scoring."
        )
    if routing_enabled():
        return copy(scorer).set_score_request(sample_weight=True)
    return scorer


def known_score(estimator: Estimator) -> str | None:
    """The name of the scorer that equals an estimator's `score`, if one is known to."""
    name = true_name(getattr(type(estimator), "score", None))
    if class_of(estimator) == "sklearn.SelfTrainingClassifier":
        return known_score(estimator.estimator)
    return KNOWN_SCORES.get(name)


def name_metric(estimator: Estimator, loss: Any, scoring: Any) -> str:
    """The user's name for a lone metric."""
    given = scoring if loss is None else loss
    if given is None:
        return known_score(scoring_step(estimator)) or "score"
    given = parts.function if (parts := scorer_parts(given)) else given
    return given if isinstance(given, str) else getattr(given, "__name__", "score")


def is_multimetric(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def takes_weights(scorer: Scorer, finals: Sequence[Estimator]) -> bool:
    """Whether a scorer can be given `sample_weight`. `finals` are the pipelines' last steps."""
    parts = scorer_parts(scorer)
    functions: list[Callable[..., Any]] = [scorer if parts is None else parts.function]
    if calls_score(scorer):
        functions = [final.score for final in finals if hasattr(final, "score")]
    return all("sample_weight" in signature(function).parameters for function in functions)


def can_be_pooled(scorer: Scorer, finals: Sequence[Estimator]) -> bool:
    """Whether it is one of scikit-learn's metrics that can be pooled where a fold lacks a class."""
    if calls_score(scorer):
        return all(map(known_score, finals))
    function = parts.function if (parts := scorer_parts(scorer)) else None
    return isinstance(function, MeanLoss) or true_name(function).startswith("sklearn.")


def is_ranking(scorer: Scorer) -> bool:
    parts = scorer_parts(scorer)
    return (
        parts is not None
        and true_name(parts.function).removeprefix("sklearn.") in catalogue.RANKINGS
    )


def check_direction(scorer: Scorer | None) -> str | None:
    """A complaint if the scorer is known to rank the worst model first."""
    if (parts := scorer_parts(scorer)) is None:
        return None
    function, sign = parts[:2]
    function = function.func if isinstance(function, partial) else function
    name = true_name(function).removeprefix("sklearn.")
    if name not in (catalogue.LOSSES if sign > 0 else catalogue.WORST_WHERE_BEST_IS_ONE):
        return None
    better = "lower" if sign > 0 else "higher"
    return (
        f"This scorer ranks the worst model first, since a {better} "
        f"{name} is better. Pass greater_is_better={sign < 0} to make_scorer."
    )


def opaque(scorer: Scorer) -> ScorerInfo:
    return ScorerInfo(scorer, LossScale(f"-{getattr(scorer, '__name__', 'score')}"))


def read_scorer(
    scorer: Scorer, target: Target, finals: Sequence[Estimator], params: Params | None = None
) -> ScorerInfo:
    """Find out what a scorer computes. `params` is the metadata that it will be given."""
    params = params or {}
    only_weights = set(params) <= {"sample_weight"}
    if calls_score(scorer):
        names = set(map(known_score, finals))
        if len(names) != 1 or None in names or not only_weights or target.given is None:
            classifiers = all(kind_of(final) == "classifier" for final in finals)
            return replace(opaque(scorer), of_classifier=classifiers)
        scorer = get_scorer(names.pop())
    if (parts := scorer_parts(scorer)) is None or target.given is None:
        return opaque(scorer)
    function, sign, keywords, methods = parts
    if isinstance(function, MeanLoss):
        return ScorerInfo(scorer, LossScale(function.__name__), RowLoss(function), sign)
    name = getattr(function, "__name__", "score")
    if true_name(function) != f"sklearn.{name}":
        metric = ScoreFunction(function, keywords, methods, row_mean=True)
        return ScorerInfo(scorer, LossScale(name if sign < 0 else f"-{name}"), metric, sign)
    catalogue.check_fits_target(name, keywords, target)
    own = catalogue.vectorised(name, keywords, methods, target) if only_weights else None
    least_weight = np.asarray(params.get("sample_weight", 1), dtype=float).min()
    if own is not None and not own.allows_weight(least_weight):
        own = None
    row_mean = name in catalogue.ROW_MEANS or keywords.get("average") == "samples"
    ranking = name in catalogue.RANKINGS and not row_mean
    of_classes = name in catalogue.OF_CLASSES and not row_mean
    if own is None:
        terms = find_terms(name, keywords, target) if only_weights and least_weight >= 0 else None
        kinds = row_mean, ranking, of_classes, name in catalogue.RELATIVE
        one_sided = name in ("precision_score", "recall_score")
        own = ScoreFunction(function, keywords, methods, *kinds, one_sided, terms)
    return ScorerInfo(scorer, _scale(name, sign, keywords, target), own, sign, built_in=True)


def _scale(name: str, sign: int, keywords: dict[str, Any], target: Target) -> LossScale:
    label = name.removesuffix("_score").replace("_", " ").replace("r2", "R²")
    counted = keywords.get("normalize") is False
    # A row on the wrong side of one half costs a log loss of at least log 2.
    miss = math.log(2) if name == "log_loss" else None if name in catalogue.PROPORTIONS else 1.0
    if sign > 0 and name in catalogue.WORST_WHERE_BEST_IS_ONE and not counted:
        worst = -1.0 if keywords.get("adjusted") else catalogue.WORST_WHERE_BEST_IS_ONE[name]
        return LossScale(f"1 - {label}", 1.0, (0.0, 1 - worst), miss if worst > -math.inf else None)
    if sign > 0:
        return LossScale(f"-{label}")
    if name in catalogue.WORST_WHERE_BEST_IS_ONE:
        return LossScale(label)
    most = 1.0 if name in ("zero_one_loss", "hamming_loss") and not counted else math.inf
    if name == "brier_score_loss" and set(keywords) <= {"labels", "pos_label"}:
        most = 1.0 if target.classes is not None and len(target.classes) == 2 else 2.0
    return LossScale(
        label, 0.0, (0.0, most), miss if most < math.inf or name == "log_loss" else None
    )
