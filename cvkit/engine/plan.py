"""The plan: a tree of shared pipeline prefixes, with groups of candidates that one fit serves."""

from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from cvkit.engine.chains import Chain
from cvkit.shortcuts.base import Shortcut, Step
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.shortcuts.registry import find_shortcut


@dataclass(frozen=True)
class Branch:
    """One setting of a step, the candidates that have it, and the steps that follow in them."""

    step: Step
    candidates: tuple[int, ...]
    children: tuple["Node", ...] = ()


@dataclass(frozen=True)
class Node:
    """Settings of one step that are fitted together on the same input."""

    key: int
    """The first candidate under it in the full plan, which identifies a final node."""
    branches: tuple[Branch, ...]
    shortcut: Shortcut = ORDINARY
    refusal: str = ""
    """Why a shortcut for its class does not apply."""
    pairwise: bool = False
    peers: tuple[Step, ...] = ()
    """All the group's steps, also where the plan is restricted to some of them."""

    @property
    def final(self) -> bool:
        return not self.branches[0].children

    @property
    def steps(self) -> list[Step]:
        return [branch.step for branch in self.branches]

    @property
    def candidates(self) -> list[int]:
        return [candidate for branch in self.branches for candidate in branch.candidates]


def make_plan(chains: Sequence[Chain], *, refusal: str = "") -> tuple[Node, ...]:
    """Arrange the candidates. With a `refusal`, prefixes are shared but no shortcut is used."""
    return _nodes(chains, range(len(chains)), 0, refusal)


def _nodes(
    chains: Sequence[Chain], candidates: Sequence[int], depth: int, refusal: str
) -> tuple[Node, ...]:
    same: dict[Hashable, list[int]] = {}
    for candidate in candidates:
        chain = chains[candidate]
        link, last = chain.links[depth], depth == len(chain.links) - 1
        key: Hashable = (
            candidate if last else (link.origin, frozenset(link.settings.items()), chain.pairwise)
        )
        same.setdefault(key, []).append(candidate)
    groups: dict[Hashable, tuple[Node, list[Branch]]] = {}
    for members in same.values():
        chain = chains[members[0]]
        link, last = chain.links[depth], depth == len(chain.links) - 1
        shortcut, varies, reason = find_shortcut(link.step)
        reason = chain.refusal or reason
        if refusal and shortcut is not ORDINARY:
            shortcut, reason = ORDINARY, refusal
        fixed = frozenset(item for item in link.settings.items() if item[0] not in varies)
        key = members[0] if shortcut is ORDINARY else (link.origin, fixed, chain.pairwise, last)
        children = () if last else _nodes(chains, members, depth + 1, refusal)
        node = Node(members[0], (), shortcut, reason, chain.pairwise)
        groups.setdefault(key, (node, []))[1].append(Branch(link.step, tuple(members), children))
    nodes = []
    for node, branches in groups.values():
        shortcut = node.shortcut if len(branches) >= node.shortcut.fewest else ORDINARY
        peers = tuple(branch.step for branch in branches)
        nodes.append(replace(node, branches=tuple(branches), shortcut=shortcut, peers=peers))
    return tuple(nodes)


def restrict(nodes: Sequence[Node], wanted: Container[int]) -> tuple[Node, ...]:
    """The part of a plan that these candidates need."""
    kept = []
    for node in nodes:
        branches = []
        for branch in node.branches:
            candidates = tuple(c for c in branch.candidates if c in wanted)
            if len(candidates) == len(branch.candidates):
                branches.append(branch)
            elif candidates:
                branches.append(Branch(branch.step, candidates, restrict(branch.children, wanted)))
        if branches:
            kept.append(replace(node, branches=tuple(branches)))
    return tuple(kept)


def leaves(
    nodes: Sequence[Node], prefix: tuple[Step, ...] = ()
) -> Iterator[tuple[tuple[Step, ...], Node]]:
    """Each final node, with the steps before it."""
    for node in nodes:
        if node.final:
            yield prefix, node
        for branch in node.branches:
            yield from leaves(branch.children, (*prefix, branch.step))
