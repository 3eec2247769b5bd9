"""Each candidate as a chain of steps, with pipelines and wrappers opened."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from cvkit.metrics.scorers import routing_enabled
from cvkit.planning.candidates import Candidate
from cvkit.planning.composites import (
    PIPELINES,
    TARGET_WRAPPER,
    THRESHOLD_WRAPPER,
    UNIONS,
    Part,
    open_composite,
)
from cvkit.shortcuts.base import Declined, Role, Step
from cvkit.utils.identity import class_of, value_key
from cvkit.utils.types import Estimator, Params


class Depth(IntEnum):
    """How far an estimator is opened."""

    CLOSED = 0
    OUTER = 1
    """Its own pipeline only, which can be put together again for a scorer."""
    ALL = 2


@dataclass(frozen=True)
class Link:
    """A step, with what tells it from the steps of other candidates."""

    step: Step
    origin: Hashable
    """Equal where the steps are the same before their parameters are set."""
    inner: tuple[str, ...] = ()
    """The names of its parts that are links or chains of their own."""
    parts: Mapping[str, Sequence["Link"]] = field(default_factory=dict)
    """A union's branches."""
    refusal: str | None = None
    """Why a composite is one link."""
    unused: frozenset[str] = frozenset()
    """Settings that do not tell it from others, because they have no effect."""

    @property
    def settings(self) -> frozenset[tuple[str, Hashable]]:
        return frozenset(
            (name, ... if name in self.unused else value_key(value))
            for name, value in self.step.changes.items()
        )

    @property
    def key(self) -> Hashable:
        """Equal where the steps are the same."""
        parts = tuple((name, *(link.key for link in links)) for name, links in self.parts.items())
        return self.origin, self.settings, parts

    @property
    def is_threshold(self) -> bool:
        return bool(self.inner) and class_of(self.step.template) == THRESHOLD_WRAPPER

    def set(self, candidate: Candidate) -> "Link":
        """The link of a candidate that differs from this one's only in numbers."""
        changes = _changes(candidate, self.step.path, self.inner)
        parts = {name: [one.set(candidate) for one in links] for name, links in self.parts.items()}
        if not (changes or parts):
            return self
        return replace(self, step=replace(self.step, changes=changes), parts=parts)


@dataclass(frozen=True)
class Chain:
    links: Sequence[Link]
    threshold: Link | None
    """A FixedThresholdClassifier around the last of them."""
    pairwise: bool

    def form(self, link: Link) -> Hashable:
        """Equal for the chains that may share a node at this link.

        The candidates of one fit fail together, so all their thresholds must read the same score.
        """
        wrapper = self.threshold.step if self.threshold and link is self.links[-1] else None
        reading = wrapper and value_key((wrapper["response_method"], wrapper["pos_label"]))
        return self.pairwise, reading


def make_chains(
    estimator: Estimator,
    candidates: Sequence[Candidate],
    models: Sequence[Estimator],
    fit_params: Params,
    depth: Depth,
) -> Iterator[Chain]:
    """`models` are the candidates' representatives."""
    shapes: dict[int, Chain] = {}
    names = [
        name for name, value in fit_params.items() if value is not None or not routing_enabled()
    ]
    whole = Part("estimator", estimator, {name: name for name in names}, Role.FINAL)
    for candidate, model in zip(candidates, models, strict=True):
        if id(model) not in shapes:
            links = _open(whole, (), candidate, depth)
            threshold = links.pop() if links[-1].is_threshold else None
            shapes[id(model)] = Chain(links, threshold, get_tags(model).input_tags.pairwise)
        shape = shapes[id(model)]
        threshold = shape.threshold and shape.threshold.set(candidate)
        yield Chain(tuple(link.set(candidate) for link in shape.links), threshold, shape.pairwise)


def _changes(candidate: Candidate, path: tuple[str, ...], inner: tuple[str, ...] = ()) -> Params:
    """A candidate's settings of the step at `path`, without those of its `inner` parts."""
    prefix = "".join(f"{name}__" for name in path)
    own = {k.removeprefix(prefix): v for k, v in candidate.items() if k.startswith(prefix)}
    return {k: v for k, v in own.items() if k.partition("__")[0] not in inner} if inner else own


def _open(part: Part, path: tuple[str, ...], candidate: Candidate, depth: Depth) -> list[Link]:
    """As in GridSearchCV, a step is cloned and then set, and never cloned again after that."""
    source = part.source
    defaults = source.get_params(deep=False) if hasattr(source, "get_params") else {}
    step = Step(source, defaults, _changes(candidate, path), part.routes, path, part.role)
    origin = path, value_key(source), tuple(part.routes.items()), part.role
    kind, parts, refusal = class_of(source), [], None
    if depth is Depth.ALL or (depth is Depth.OUTER and isinstance(source, Pipeline)):
        try:
            parts = open_composite(step)
        except Declined as declined:
            refusal = str(declined)
    below = Depth.ALL if depth is Depth.ALL else Depth.CLOSED
    opened = {one.name: _open(one, (*path, one.name), candidate, below) for one in parts}
    links = [link for chain in opened.values() for link in chain]
    if kind in PIPELINES and opened:
        return links
    template = clone(source, safe=False)
    step = replace(
        step, template=template, defaults=template.get_params(deep=False) if defaults else {}
    )
    # A chain ends in one threshold at most, which has the last word.
    if not opened or links[-1].is_threshold:
        return [Link(step, origin, refusal=refusal)]
    step = replace(step, changes=_changes(candidate, path, tuple(opened)), routes={})
    if kind in UNIONS:
        return [Link(step, origin, tuple(opened), opened)]
    if kind == TARGET_WRAPPER:
        return [Link(replace(step, role=Role.TARGET), origin, tuple(opened)), *links]
    return [*links, Link(step, origin, tuple(opened))]
