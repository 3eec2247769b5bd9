"""The limits on a tree's growth, and which other limits a grown tree can serve."""

from collections.abc import Sequence
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cvkit.shortcuts.base import Step
from cvkit.utils.types import Array

UNLIMITED = np.iinfo(np.int32).max
PURE = np.finfo(float).eps
"""scikit-learn does not try to split a node whose impurity is no more than this."""


class Limits(NamedTuple):
    """A tree's settings as counts, so that two ways to write the same one are equal."""

    depth: int
    split: int
    leaf: int
    features: int
    leaves: int
    alpha: float

    @classmethod
    def of(cls, step: Step, n_rows: int, n_features: int) -> "Limits":
        def rows(value: Any) -> int:
            return int(value if isinstance(value, Integral) else ceil(value * n_rows))

        features, leaf = step["max_features"], rows(step["min_samples_leaf"])
        if isinstance(features, str):
            features = (np.sqrt if features == "sqrt" else np.log2)(n_features)
        elif not isinstance(features, Integral):
            features = n_features * (1 if features is None else features)
        split = max(rows(step["min_samples_split"]), 2 * leaf)
        depth, leaves = (int(step[name] or UNLIMITED) for name in ("max_depth", "max_leaf_nodes"))
        return cls(depth, split, leaf, max(1, int(features)), leaves, float(step["ccp_alpha"]))


def same_tree(tree: Any, grown: Limits, others: Sequence[Limits]) -> Array:
    """Which other limits on depth and split size give this very tree under the same seed.

    Each attempt at a split draws random numbers, even one that fails. So the nodes at which one is
    made have to be the same, not only those that were split.
    """
    impure = ~(tree.impurity <= PURE)
    depth, n_rows = tree.compute_node_depths()[impure] - 1, tree.n_node_samples[impure]
    limits = np.array([(one.depth, one.split) for one in (grown, *others)])
    attempted = (depth < limits[:, :1]) & (n_rows >= limits[:, 1:])
    return np.asarray((attempted[1:] == attempted[0]).all(axis=1))


def cut(tree: Any, reached: Array, depths: Array, splits: Array, leaves: Array) -> Array:
    """From the leaves that rows reach to where they stop under stricter limits: (limits, rows).

    A tree with a limit on its leaves is grown best first, so its first 2m - 1 nodes have m leaves.
    """
    nodes, left = np.arange(tree.node_count), tree.children_left
    inner, parent = nodes[left > 0], np.zeros_like(nodes)
    parent[left[inner]] = parent[tree.children_right[inner]] = inner
    removed = tree.compute_node_depths() > depths[:, None] + 1
    removed |= (tree.n_node_samples[parent] < splits[:, None]) | (nodes >= 2 * leaves[:, None] - 1)
    starts = len(nodes) * np.arange(len(depths))[:, None]
    ancestor = (np.where(removed, parent, nodes) + starts).ravel()
    for _ in range(int(tree.max_depth).bit_length()):  # each pass doubles the distance climbed
        ancestor = ancestor[ancestor]
    return np.asarray(ancestor[reached + starts] - starts)
