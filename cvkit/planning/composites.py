"""The estimators that are made of others, and whether each can be fitted part by part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from cvkit.metrics.scorers import routing_enabled
from cvkit.shortcuts.base import COPY_SWITCHES, Declined, Role, Step
from cvkit.shortcuts.parameters import Parameters, defaults_of
from cvkit.shortcuts.stateless import is_elementwise
from cvkit.shortcuts.wrappers import threshold_refusal
from cvkit.utils.identity import class_of, inherits

Routes: TypeAlias = Mapping[str, str]
"""For each keyword of a step's `fit`, the name under which the search holds the value."""
PIPELINES = dict.fromkeys(
    ("sklearn.Pipeline", "imblearn.Pipeline"),
    Parameters(fixed="steps memory verbose transform_input"),
)
UNION = "n_jobs transformer_weights verbose verbose_feature_names_out"
UNIONS = {
    "sklearn.ColumnTransformer": Parameters(
        fixed=f"{UNION} transformers remainder sparse_threshold",
        declined="force_int_remainder_cols",
    ),
    "sklearn.FeatureUnion": Parameters(fixed=f"{UNION} transformer_list"),
}
TARGET_WRAPPER, THRESHOLD_WRAPPER = (
    "sklearn.TransformedTargetRegressor",
    "sklearn.FixedThresholdClassifier",
)
WRAPPED = {TARGET_WRAPPER: "regressor", THRESHOLD_WRAPPER: "estimator"}
"""The parameter that holds each wrapper's model."""
COMPOSITES = {
    **PIPELINES,
    **UNIONS,
    TARGET_WRAPPER: Parameters(fixed="regressor transformer func inverse_func check_inverse"),
    THRESHOLD_WRAPPER: Parameters(fixed="estimator threshold pos_label response_method"),
}


@dataclass(frozen=True)
class Part:
    """A named part of a composite, before its parameters are set."""

    name: str
    source: Any
    routes: Routes
    role: Role


def open_composite(step: Step) -> list[Part]:
    """A step's parts, if it has any. It declines unless fitting them is what the step would do."""
    kind = class_of(step.template)
    if kind not in COMPOSITES and inherits(step.template, COMPOSITES):
        raise Declined("it is a subclass, which may behave differently")
    transforms = step.role is Role.TRANSFORMER and kind in (*UNIONS, "sklearn.Pipeline")
    predicts = step.role is Role.FINAL and kind in COMPOSITES and kind not in UNIONS
    if not (transforms or predicts):
        return []
    own = {name: value for name, value in step.changes.items() if name in step.defaults}
    if refusal := COMPOSITES[kind].refusal(type(step.template), step.defaults, own):
        raise Declined(refusal)
    if kind in PIPELINES:
        return _steps(step, samplers=kind != "sklearn.Pipeline")
    if step.routes and (kind != TARGET_WRAPPER or routing_enabled()):
        raise Declined("it has fit parameters")
    if kind in UNIONS:
        return _branches(step)
    if kind == THRESHOLD_WRAPPER and (refusal := threshold_refusal(step)):
        raise Declined(refusal)
    name = WRAPPED[kind]
    if not hasattr(step[name], "fit"):
        raise Declined(f"it has no {name}")
    return [Part(name, step[name], step.routes, Role.FINAL)]


def _named(step: Step, parameter: str, *skips: str | None) -> list[tuple[str, Any]]:
    """The parts that a parameter lists. Faults are declined, so that the composite raises."""
    named = [(name, step.changes.get(name, source)) for name, source, *_ in step[parameter]]
    names = {name for name, _ in named}
    reserved = any("__" in name or name in step.defaults for name in names)
    usable = all((hasattr(s, "fit") and hasattr(s, "get_params")) or s in skips for _, s in named)
    if not named or len(names) < len(named) or reserved or not usable:
        raise Declined("its parts are unusual")
    return named


def _branches(step: Step) -> list[Part]:
    """A FeatureUnion gives all its parts the same X, so each sees what another writes there."""
    by_column = "transformers" in step.defaults
    named = _named(step, "transformers" if by_column else "transformer_list", "drop", "passthrough")
    if not by_column and any(map(_may_overwrite, step.build().get_params().values())):
        raise Declined("one part may overwrite the input of another")
    return [Part(name, source, {}, Role.TRANSFORMER) for name, source in named]


def _may_overwrite(value: Any) -> bool:
    copies = all(getattr(value, name, True) for name in COPY_SWITCHES)
    own_code = class_of(value).startswith("sklearn.") and is_elementwise(
        getattr(value, "func", None)
    )
    return hasattr(value, "fit") and not (copies and own_code)


def _steps(step: Step, *, samplers: bool) -> list[Part]:
    named = _named(step, "steps", None, "passthrough")
    routes = _routes(step, named)
    keywords = {keyword for name, _ in named[1:] for keyword in routes[name]}
    transformed = step["transform_input"]
    usual = transformed in (None, defaults_of(type(step.template))["transform_input"])
    if keywords & set(transformed or ()) or not (usual or routing_enabled()):
        raise Declined("transform_input names a fit parameter")
    parts = []
    for name, source in named:
        role = Role.SAMPLER if samplers and hasattr(source, "fit_resample") else Role.TRANSFORMER
        role = step.role if name == named[-1][0] else role
        transforms = hasattr(source, "transform") or source in (None, "passthrough")
        nested = samplers and isinstance(source, Pipeline)
        if role is not Role.FINAL and (nested or transforms == (role is Role.SAMPLER)):
            raise Declined("its parts are unusual")
        parts.append(Part(name, source, routes[name], role))
    return parts


def _routes(step: Step, named: Sequence[tuple[str, Any]]) -> dict[str, dict[str, str]]:
    routes: dict[str, dict[str, str]] = {name: {} for name, _ in named}
    if step.routes and routing_enabled():
        # Each name stands in for its value, so the result tells where the values would go.
        final = step.role is Role.FINAL
        caller = "fit" if final else "fit_transform"
        try:
            routed = process_routing(step.build(), caller, **step.routes)
        except (TypeError, ValueError):
            raise Declined("its metadata cannot be routed") from None
        for name, source in named:
            methods = routed.get(name, {})
            if methods.get("transform"):
                raise Declined("a step's transform takes metadata")
            last = final and name == named[-1][0]
            method = next(
                (m for m in ("fit_resample", "fit_transform") if hasattr(source, m)), "fit"
            )
            routes[name] = dict(methods.get("fit" if last else method, {}))
        return routes
    for keyword, held_as in step.routes.items():
        name, _, inner = keyword.partition("__")
        if name not in routes or not inner:
            raise Declined("its fit parameters are unusual")
        routes[name][inner] = held_as
    return routes
