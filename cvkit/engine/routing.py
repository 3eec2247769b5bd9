"""Sending `fit`'s keyword arguments to the estimator, the splitter and the scorers."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from cvkit.metrics.scorers import SINGLE, routing_enabled, takes_weights
from cvkit.splitters.kfold import KFoldSplit
from cvkit.utils.estimators import find_model


@dataclass(frozen=True)
class Routed:
    fit: Mapping[str, Any]
    split: Mapping[str, Any]
    score: Mapping[str, Mapping[str, Any]]
    """By the metric's name."""
    groups: Any


def make_router(owner: str, estimator: Any, scorer: Any, cv: Any) -> Any:
    """Where a search sends metadata. An integer or default `cv` takes groups."""
    scoring = MethodMapping().add(caller="score", callee="score").add(caller="fit", callee="score")
    splitter = KFoldSplit() if cv is None or isinstance(cv, Integral) else cv
    return (
        MetadataRouter(owner=owner)
        .add(estimator=estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        .add(scorer=scorer, method_mapping=scoring)
        .add(splitter=splitter, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    )


def route_by_request(
    router: Any, scorer: Any, names: Sequence[str], params: Mapping[str, Any]
) -> Routed:
    """With metadata routing on: as each consumer has asked."""
    routed = process_routing(router, "fit", **params)
    score = {SINGLE: routed.scorer.score}
    if SINGLE not in names:
        each = process_routing(scorer, "score", **routed.scorer.score)
        score = {name: each[name].score for name in names}
    split = routed.splitter.split
    return Routed(routed.estimator.fit, split, score, split.get("groups", params.get("groups")))


def route_by_name(
    estimator: Any, scorers: Mapping[str, Any], finals: Sequence[Any], params: Mapping[str, Any]
) -> Routed:
    """With routing off: groups split, the rest fit, and the last step's weights also score."""
    fit = {name: value for name, value in params.items() if name != "groups"}
    weight = fit.get("sample_weight")
    prefix = find_model(estimator)[1]
    if weight is None and np.ndim(fit.get(f"{prefix}sample_weight", 0)) == 1:
        weight = fit[f"{prefix}sample_weight"]
    score: dict[str, dict[str, Any]] = {name: {} for name in scorers}
    for name, scorer in scorers.items() if weight is not None else ():
        if takes_weights(scorer, finals):
            score[name]["sample_weight"] = weight
        else:
            warnings.warn(
                f"The scoring {name and name + '='}{scorer} does not support sample_weight, so the "
                "fits are weighted and their scores are not.",
                UserWarning,
                stacklevel=4,
            )
    split = {} if routing_enabled() else {"groups": params.get("groups")}
    return Routed(fit, split, score, params.get("groups"))
