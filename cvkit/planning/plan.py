"""The plan: a tree of the steps that candidates share, with groups that one fit serves."""

from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from cvkit.planning.chains import Chain, Link
from cvkit.shortcuts.base import Role, Shortcut, Step, differing
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.shortcuts.registry import find_shortcut
from cvkit.shortcuts.unused import unused_settings


@dataclass(frozen=True)
class Branch:
    """One setting of a step, the candidates that have it, and the steps that follow in them."""

    step: Step
    candidates: tuple[int, ...]
    children: tuple["Node", ...] = ()
    thresholds: tuple[Step, ...] = ()
    """One for each candidate, if they put thresholds on a final step."""
    variants: Mapping[str, int] = field(default_factory=dict)
    """For each part of a union, which chain of the node's plan for that part."""
    unused: tuple[str, ...] = ()
    """Parameters in which its candidates differ to no effect."""


@dataclass(frozen=True)
class Node:
    """Settings of one step that are fitted together on the same input."""

    key: int
    """The first candidate under it in the full plan, which identifies a final node."""
    branches: tuple[Branch, ...]
    shortcut: Shortcut
    refusal: str | None
    """Why a shortcut for its class does not apply."""
    pairwise: bool
    peers: tuple[Step, ...]
    """All the group's steps, also where the plan is restricted to some of them."""
    parts: Mapping[str, tuple["Node", ...]]
    """If the step is a union, a plan for each of its parts."""

    @property
    def role(self) -> Role:
        return self.peers[0].role

    @property
    def name(self) -> str:
        return type(self.peers[0].template).__name__

    @property
    def steps(self) -> list[Step]:
        return [branch.step for branch in self.branches]

    @property
    def candidates(self) -> list[int]:
        return [candidate for branch in self.branches for candidate in branch.candidates]


Plan: TypeAlias = tuple[Node, ...]


def make_plan(chains: Iterable[Chain], *, refusal: str | None = None) -> Plan:
    """Arrange the candidates. With a `refusal`, prefixes are shared but no shortcut is used."""
    return _nodes(list(enumerate(chains if refusal else map(_mark_unused, chains))), 0, refusal)


def _mark_unused(chain: Chain) -> Chain:
    *before, last = chain.links
    unused = unused_settings(last.step)
    return replace(chain, links=(*before, replace(last, unused=unused))) if unused else chain


def _nodes(chains: Sequence[tuple[int, Chain]], depth: int, refusal: str | None) -> Plan:
    same: dict[Hashable, list[tuple[int, Chain]]] = {}
    for index, chain in chains:
        link = chain.links[depth]
        apart = index if refusal and link.step.role is Role.FINAL else None
        last = depth == len(chain.links) - 1
        same.setdefault((link.key, chain.form(link), last, apart), []).append((index, chain))
    groups: dict[Hashable, list[list[tuple[int, Chain]]]] = {}
    for members in same.values():
        index, chain = members[0]
        link = chain.links[depth]
        shortcut, varies, _ = _shortcut(link, refusal)
        fixed = frozenset(item for item in link.settings if item[0] not in varies)
        together = shortcut is not ORDINARY or link.parts
        key = link.origin, shortcut, fixed, chain.form(link)
        groups.setdefault(key if together else index, []).append(members)
    return tuple(_node(group, depth, refusal) for group in groups.values())


def _shortcut(link: Link, refusal: str | None) -> tuple[Shortcut, Collection[str], str | None]:
    shortcut, varies, reason = find_shortcut(link.step)
    if refusal and (shortcut is not ORDINARY or reason):
        return ORDINARY, (), refusal
    return shortcut, varies, link.refusal or reason


def _node(group: Sequence[Sequence[tuple[int, Chain]]], depth: int, refusal: str | None) -> Node:
    """`group` lists, for each setting of the step, the candidates that have it."""
    key, first = group[0][0]
    links = [members[0][1].links[depth] for members in group]
    variants: dict[str, dict[Hashable, tuple[int, Chain]]] = {name: {} for name in links[0].parts}
    branches = []
    for link, members in zip(links, group, strict=True):
        own = {}
        for name, part in link.parts.items():
            entry = len(variants[name]), Chain(part, None, False)
            own[name] = variants[name].setdefault(tuple(one.key for one in part), entry)[0]
        last = depth == len(members[0][1].links) - 1
        children = () if last else _nodes(members, depth + 1, refusal)
        thresholds = tuple(c.threshold.step for _, c in members if last and c.threshold)
        unused = differing([chain.links[depth].step for _, chain in members], sorted(link.unused))
        candidates = tuple(index for index, _ in members)
        branches.append(Branch(link.step, candidates, children, thresholds, own, tuple(unused)))
    shortcut, _, reason = _shortcut(links[0], refusal)
    return Node(
        key,
        tuple(branches),
        shortcut if len(branches) >= shortcut.fewest else ORDINARY,
        reason,
        first.pairwise,
        tuple(link.step for link in links),
        {name: _nodes(list(found.values()), 0, refusal) for name, found in variants.items()},
    )


def restrict(nodes: Sequence[Node], wanted: Container[int]) -> Plan:
    """The part of a plan that these candidates need."""
    kept = []
    for node in nodes:
        branches = []
        for branch in node.branches:
            own = [i for i, candidate in enumerate(branch.candidates) if candidate in wanted]
            if len(own) == len(branch.candidates):
                branches.append(branch)
            elif own:
                candidates = tuple(branch.candidates[i] for i in own)
                thresholds = tuple(branch.thresholds[i] for i in own if branch.thresholds)
                children = restrict(branch.children, wanted)
                branches.append(
                    replace(branch, candidates=candidates, children=children, thresholds=thresholds)
                )
        if branches:
            kept.append(replace(node, branches=tuple(branches)))
    return tuple(kept)


def leaves(
    nodes: Sequence[Node], prefix: tuple[Step, ...] = ()
) -> Iterator[tuple[tuple[Step, ...], Node]]:
    """Each final node, with the steps before it."""
    for node in nodes:
        if node.role is Role.FINAL:
            yield prefix, node
        for branch in node.branches:
            yield from leaves(branch.children, (*prefix, branch.step))
