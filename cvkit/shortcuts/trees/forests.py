"""Trees and forests: each tree is grown once for all the candidates that it can serve."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from cvkit.shortcuts.base import Respond, Shared, Shortcut, Step, Submodels, TrainingData, differing
from cvkit.shortcuts.parameters import Parameters, both_kinds
from cvkit.shortcuts.self_check import Example, require_agreement
from cvkit.shortcuts.trees.growth import Grower
from cvkit.shortcuts.trees.limits import UNLIMITED, Limits, cut, same_tree
from cvkit.utils.types import Array, Data

LIMITS = "max_depth min_samples_split min_samples_leaf max_features max_leaf_nodes ccp_alpha"
COMMON = "class_weight criterion min_impurity_decrease min_weight_fraction_leaf monotonic_cst "
COMMON += "random_state"
ENCODED = "categorical_features"
"""The estimator encodes these before a tree sees X."""
TREE = Parameters(varies=LIMITS, fixed=f"{COMMON} splitter", declined=ENCODED)
FOREST = Parameters(
    varies=f"n_estimators {LIMITS}",
    fixed=f"{COMMON} bootstrap max_samples n_jobs oob_score verbose warm_start",
    declined=ENCODED,
)
CUTTABLE = ("max_depth", "min_samples_split")


class Trees(Shortcut):
    types: ClassVar = both_kinds({"sklearn.DecisionTree": TREE})
    shares = (
        "one tree for every ccp_alpha and max_leaf_nodes, and for limits that it does not reach"
    )

    def refusal(self, step: Step) -> str | None:
        named = all(isinstance(step[name], str | None) for name in ("criterion", "splitter"))
        usual = step.valid and named and not callable(step["oob_score"])
        return None if usual else "its settings are unusual"

    def part(self, step: Step) -> Hashable:
        return step["min_samples_leaf"], step["max_features"], step["max_depth"]

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        require_agreement(_fit, _example)
        return _fit(steps, data)


class Forests(Trees):
    types: ClassVar = both_kinds({"sklearn.RandomForest": FOREST, "sklearn.ExtraTrees": FOREST})
    shares = "each tree, for every forest size and for limits that it does not reach"
    fewest = 1


def _example() -> Example:
    forest = RandomForestClassifier(3, class_weight="balanced", max_samples=0.8, random_state=0)
    pruned = {"max_leaf_nodes": 3, "ccp_alpha": 0.15}
    return Example(forest, [{"max_depth": 2}, {"max_leaf_nodes": 4}, pruned])


@dataclass(frozen=True)
class Member:
    position: int
    step: Step
    limits: Limits
    size: int


def _fit(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    grower = Grower(steps[0], data)

    def members(steps: Sequence[Step]) -> list[Member]:
        return [
            Member(position, step, Limits.of(step, *grower.shape), int(step["n_estimators"] or 1))
            for position, step in enumerate(steps)
        ]

    pruned = any(step["ccp_alpha"] for step in data.peers)
    peers = _grouped(members(data.peers), lambda limits: _family(limits, pruned))
    for family, own in _grouped(members(steps), lambda limits: _family(limits, pruned)).items():
        shapes = {(one.limits.depth, one.limits.split) for one in peers[family]}
        cuttable = len(shapes) > 1 and not pruned
        names = differing([one.step for one in peers[family]], CUTTABLE) if cuttable else []
        if cuttable and (data.redraw or steps[0]["random_state"] is None):
            models = _answers(grower, data, _deep_trees(grower, own, peers[family]), own, cuts=True)
            yield replace(models, facts=[(Shared.CUT, name) for name in names])
            continue
        for index, (trees, served, grew) in enumerate(_exact_trees(grower, own)):
            cuts = len({one.limits.leaves for one in served}) > 1
            alike = differing([one.step for one in served], (*CUTTABLE, "max_features"))
            facts = [(Shared.NOT_REACHED, name) for name in alike]
            facts += [(Shared.SEEDED, name) for name in names if index and grew]
            models = _answers(grower, data, trees, served, cuts=cuts)
            yield replace(models, facts=facts, n_fits=int(grew))


def _family(limits: Limits, pruned: bool) -> Limits:
    """Equal for the limits that may share a tree. A cut tree cannot be pruned afterwards."""
    if limits.leaves == UNLIMITED:
        return limits._replace(depth=0, split=0, alpha=0)
    return limits._replace(leaves=limits.leaves if pruned else 0, alpha=0)


def _grouped(
    members: Sequence[Member], key: Callable[[Limits], Limits]
) -> dict[Limits, list[Member]]:
    groups: dict[Limits, list[Member]] = {}
    for member in members:
        groups.setdefault(key(member.limits), []).append(member)
    return groups


def _deep_trees(grower: Grower, members: Sequence[Member], peers: Sequence[Member]) -> list[Any]:
    """Each tree under the loosest limits among the forests that are large enough to have it."""
    sizes = np.unique([one.size for one in peers])

    @cache
    def loosest(size: int) -> Limits:
        larger = [one.limits for one in peers if one.size >= size]
        depth, split = max(one.depth for one in larger), min(one.split for one in larger)
        return larger[0]._replace(depth=depth, split=split)

    count = max(one.size for one in members)
    needed = sizes[sizes.searchsorted(np.arange(count), side="right")].tolist()
    return grower.each(count, lambda position, grow: grow(loosest(needed[position])))


def _exact_trees(
    grower: Grower, members: Sequence[Member]
) -> Iterator[tuple[list[Any], list[Member], bool]]:
    """The trees of separate fits, the members that they serve, and whether any had to be grown.

    A tree is kept only for as long as a forest still to come has it.
    """
    leaves = max(one.limits.leaves for one in members)
    waiting = _grouped(members, lambda limits: limits._replace(leaves=leaves, alpha=0))
    known: dict[Limits, list[Any]] = {
        limits: [None] * max(one.size for one in own) for limits, own in waiting.items()
    }

    def tree_at(position: int, grow: Callable[[Limits], Any]) -> Any:
        if found[position] is not None:
            return found[position]
        tree = grow(limits)
        lacking = [k for k, trees in known.items() if position < len(trees) and not trees[position]]
        for other, same in zip(
            lacking, same_tree(tree, limits, lacking) if lacking else (), strict=True
        ):
            if same:
                known[other][position] = tree
        return tree

    while waiting:
        limits = max(waiting, key=lambda one: (len(known[one]), one.depth, -one.split))
        served, found = waiting.pop(limits), known.pop(limits)
        trees = grower.each(len(found), tree_at)
        for other in [k for k, own in known.items() if own == trees[: len(own)]]:
            served += waiting.pop(other)
            del known[other]
        yield trees, served, None in found


def _answers(
    grower: Grower,
    data: TrainingData,
    trees: Sequence[Any],
    members: Sequence[Member],
    *,
    cuts: bool,
) -> Submodels:
    def means(X: Any, block: Sequence[Member]) -> Array:
        """The mean over each member's trees, added in the forest's own order."""
        forms = [
            (one.limits.depth, one.limits.split, one.limits.leaves) if cuts else (one.limits.alpha,)
            for one in block
        ]
        distinct, form = np.unique(forms, axis=0, return_inverse=True)
        sizes, total = np.array([one.size for one in block]), np.zeros(())
        found = np.empty((len(block), X.shape[0], trees[0].value[0].size))
        ends = set(sizes.tolist())
        for count, tree in enumerate(trees[: max(ends)], 1):
            if cuts:
                total = total + _values(tree, cut(tree, tree.apply(X), *distinct.T))
            else:
                pruned = (grower.builder.prune(tree, alpha) for alpha in distinct[:, 0])
                total = total + np.array([_values(one, one.apply(X)) for one in pruned])
            if count in ends:
                found[sizes == count] = total[form.ravel()[sizes == count]] / count
        return found.swapaxes(0, 1)

    def on(X: Data, rows: Array) -> Respond:
        X = grower.test_rows(X)
        of_block = lru_cache(maxsize=1)(lambda start, stop: means(X, members[start:stop]))

        def respond(method: str, block: slice) -> Array:
            outputs: Array = of_block(block.start, block.stop)
            if method == "predict_log_proba":
                with np.errstate(divide="ignore"):
                    return np.asarray(np.log(outputs))
            if method == "codes":
                return np.asarray(np.unique(data.target.codes)[outputs.argmax(axis=2)])
            return outputs[..., 0] if method == "predict" and outputs.shape[2] == 1 else outputs

        return respond

    methods = ("codes", "predict_proba", "predict_log_proba") if grower.labelled else ("predict",)
    classes = getattr(grower.checked, "classes_", None)
    return Submodels([one.position for one in members], methods, on, classes)


def _values(tree: Any, nodes: Array) -> Array:
    return np.asarray(tree.value.reshape(tree.node_count, -1).take(nodes, axis=0))
