"""Each candidate as a chain of steps, read from the estimator as the candidate configures it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing

from cvkit.engine.candidates import Candidate, is_number, value_key
from cvkit.metrics.scorers import routing_enabled
from cvkit.shortcuts.base import Step
from cvkit.shortcuts.parameters import Parameters, defaults_of

PIPELINE = Parameters(fixed="steps memory verbose transform_input")


@dataclass(frozen=True)
class Link:
    """A step, with a key that is equal only where the steps are the same."""

    step: Step
    origin: Hashable
    settings: Mapping[str, Hashable]


@dataclass(frozen=True)
class Chain:
    links: tuple[Link, ...]
    pairwise: bool
    refusal: str = ""
    """Why a pipeline is one link, and not a link for each of its steps."""


def configure(estimator: Any, candidate: Candidate) -> Any:
    """A new, unfitted estimator with a candidate's settings."""
    configured = clone(estimator)
    try:
        return configured.set_params(**clone(candidate, safe=False)) if candidate else configured
    except ValueError as error:
        # scikit-learn's message holds the whole estimator, and not the name that was meant.
        known = configured.get_params()
        unknown = next((name for name in candidate if name not in known), None)
        if unknown is None or not str(error).startswith("Invalid parameter"):
            raise
        ending = "__" + unknown.rpartition("__")[2]
        close = [name for name in known if name.endswith(ending)] or get_close_matches(
            unknown, known
        )
        hint = f"Did you mean {close[0]!r}?" if close else "Its get_params() lists the valid names."
        kind = type(estimator).__name__
        raise ValueError(f"Invalid parameter {unknown!r} for estimator {kind}. {hint}") from error


def representatives(estimator: Any, candidates: Sequence[Candidate]) -> list[Any]:
    """For each candidate, a configured estimator that differs from its own only in numbers.

    Numbers change neither a pipeline's structure nor its tags, and configuring is slow enough to
    matter. An unknown parameter name raises here.
    """
    built: dict[Hashable, Any] = {}
    result = []
    for candidate in candidates:
        key = tuple((k, None if is_number(v) else value_key(v)) for k, v in candidate.items())
        if key not in built:
            built[key] = configure(estimator, candidate)
        result.append(built[key])
    return result


def make_chains(
    estimator: Any,
    candidates: Sequence[Candidate],
    models: Sequence[Any],
    params: Mapping[str, Any],
    *,
    open_up: bool,
) -> list[Chain]:
    """`models` are the representatives; `params` are the fit parameters."""
    shapes: dict[int, tuple[list[Step], bool, str]] = {}
    chains = []
    for candidate, model in zip(candidates, models, strict=True):
        if id(model) not in shapes:
            routes, refusal = _open(model, params) if open_up else (None, "")
            steps = _steps(estimator, candidate, params, routes)
            shapes[id(model)] = steps, get_tags(model).input_tags.pairwise, refusal
        steps, pairwise, refusal = shapes[id(model)]
        chains.append(Chain(tuple(_link(step, candidate) for step in steps), pairwise, refusal))
    return chains


def _link(step: Step, candidate: Candidate) -> Link:
    prefix = "" if step.name is None else f"{step.name}__"
    own = {k.removeprefix(prefix): v for k, v in candidate.items() if k.startswith(prefix)}
    sources = [value_key(candidate[k]) if k in candidate else () for k in ("steps", step.name)]
    origin = (step.name, *sources, tuple(step.routes.items()))
    settings = {name: value_key(value) for name, value in own.items()}
    return Link(replace(step, changes=own) if own else step, origin, settings)


def _steps(
    estimator: Any,
    candidate: Candidate,
    params: Mapping[str, Any],
    routes: Mapping[str, Mapping[str, str]] | None,
) -> list[Step]:
    """The steps before their parameters are set; without `routes`, the estimator as one step.

    As in GridSearchCV, each is cloned and then set, and never cloned again after that.
    """
    if routes is None:
        return [_step(estimator, {name: name for name in params}, None)]
    named = candidate.get("steps", estimator.steps)
    return [_step(candidate.get(name, one), routes[name], name) for name, one in named]


def _step(estimator: Any, routes: Mapping[str, str], name: str | None) -> Step:
    template = clone(estimator, safe=False)
    defaults = template.get_params(deep=False) if hasattr(template, "get_params") else {}
    return Step(template, defaults, {}, routes, name)


def _open(model: Any, params: Mapping[str, Any]) -> tuple[dict[str, dict[str, str]] | None, str]:
    """A pipeline's routes if fitting its steps one by one is what it would do; else why not."""
    if not isinstance(model, Pipeline):
        return None, ""
    if type(model) is not Pipeline:
        return None, "it is a subclass, which may behave differently"
    if refusal := PIPELINE.refusal(Pipeline, model.get_params(deep=False)):
        return None, refusal
    routes = _routes(model, params) if _is_well_formed(model) else None
    if routes is None:
        return None, "its steps or fit parameters are unusual"
    keywords = {keyword for route in list(routes.values())[1:] for keyword in route}
    if keywords & set(model.transform_input or ()):
        return None, "transform_input names a fit parameter"
    return routes, ""


def _is_well_formed(model: Any) -> bool:
    """A pipeline that is not has to raise by itself."""
    usual = model.transform_input in (None, defaults_of(Pipeline)["transform_input"])
    if not model.steps or not (usual or routing_enabled()):
        return False
    names = [name for name, _ in model.steps]
    steps = [step for _, step in model.steps if step is not None and step != "passthrough"]
    return (
        len(set(names)) == len(names)
        and not any("__" in name or name in ("steps", "memory", "verbose") for name in names)
        and all(hasattr(step, "fit") and hasattr(step, "get_params") for step in steps)
        and all(hasattr(step, "transform") for step in steps if step is not model.steps[-1][1])
    )


def _routes(pipeline: Any, params: Mapping[str, Any]) -> dict[str, dict[str, str]] | None:
    """For each step, its fit keywords and their names in the search; None if that is unclear."""
    routes: dict[str, dict[str, str]] = {name: {} for name, _ in pipeline.steps}
    if params and routing_enabled():
        # Each name stands in for its value, so the result tells where the values would go.
        names = {name: name for name, value in params.items() if value is not None}
        routed = process_routing(pipeline, "fit", **names)
        for name, step in pipeline.steps:
            methods = routed.get(name, {}) if names else {}
            if methods.get("transform"):
                return None
            whole = hasattr(step, "fit_transform") and step is not pipeline.steps[-1][1]
            routes[name] = dict(methods.get("fit_transform" if whole else "fit", {}))
        return routes
    for param in params:
        name, _, keyword = param.partition("__")
        if name not in routes or not keyword:
            return None
        routes[name][keyword] = param
    return routes
