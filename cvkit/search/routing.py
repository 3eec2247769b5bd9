"""Sending `fit`'s keyword arguments to the estimator, the splitter and the scorers."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from cvkit.metrics.scorers import routing_enabled, takes_weights
from cvkit.splitters.kfold import KFoldSplit
from cvkit.utils.estimators import find_model, queries_of
from cvkit.utils.types import Data, Estimator, MetricName, Params, Scorer


@dataclass(frozen=True)
class Routed:
    fit: Mapping[str, Any]
    split: Mapping[str, Any]
    score: Mapping[MetricName, Params]
    """By the metric's name."""
    groups: Any


def make_router(owner: str, estimator: Estimator, scorer: Scorer, cv: Any) -> Any:
    """Where a search sends metadata. An integer or default `cv` takes groups."""
    scoring = MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
    splitter = KFoldSplit() if cv is None or isinstance(cv, Integral) else cv
    return (
        MetadataRouter(owner=owner)
        .add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(scorer=scorer, method_mapping=scoring)
        .add(splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def route(
    estimator: Estimator,
    X: Data,
    scorer: Scorer,
    scorers: Mapping[MetricName, Scorer],
    finals: Sequence[Estimator],
    params: Params,
    cv: Any,
) -> Routed:
    """Under the default `cv`, a ranker's queries serve as groups."""
    if routing_enabled() and params:
        router = make_router("CVTuner", estimator, scorer, cv)
        routed = _by_request(router, scorer, list(scorers), params)
    else:
        routed = _by_name(estimator, scorers, finals, params)
    if (
        cv is None
        and routed.groups is None
        and (queries := queries_of(estimator, X, routed.fit)) is not None
    ):
        return replace(routed, split={"groups": queries}, groups=queries)
    return routed


def _by_request(router: Any, scorer: Scorer, names: Sequence[MetricName], params: Params) -> Routed:
    """With metadata routing on: as each consumer has asked."""
    routed = process_routing(router, "fit", **params)
    score: dict[MetricName, Params] = {None: routed.scorer.score}
    if None not in names:
        each = process_routing(scorer, "score", **routed.scorer.score)
        score = {name: each[name].score for name in names}
    split = routed.splitter.split
    return Routed(routed.estimator.fit, split, score, split.get("groups", params.get("groups")))


def weight_of(estimator: Estimator, fit_params: Params) -> Any:
    """The last step's `sample_weight`, if it has one."""
    own: Any = fit_params.get(f"{find_model(estimator)[1]}sample_weight")
    bare = fit_params.get("sample_weight")
    return own if bare is None and np.ndim(own) == 1 else bare


def _by_name(
    estimator: Estimator,
    scorers: Mapping[MetricName, Scorer],
    finals: Sequence[Estimator],
    params: Params,
) -> Routed:
    """With routing off: groups split, the rest fit, and the last step's weights also score."""
    fit = {name: value for name, value in params.items() if name != "groups"}
    weight = weight_of(estimator, fit)
    score: dict[MetricName, dict[str, Any]] = {name: {} for name in scorers}
    for name, scorer in scorers.items() if weight is not None else ():
        if takes_weights(scorer, finals):
            score[name]["sample_weight"] = weight
        else:
            warnings.warn(
                f"The scoring {f'{name}=' if name else ''}{scorer} does not support "
                "sample_weight, so the fits are weighted and their scores are not.",
                UserWarning,
                stacklevel=6,
            )
    split = {} if routing_enabled() else {"groups": params.get("groups")}
    return Routed(fit, split, score, params.get("groups"))
