"""How many independent trials stand behind a proportion, given weights and groups."""

import numpy as np
from scipy.sparse import coo_array

from cvkit.metrics.base import Metric, ratio
from cvkit.metrics.target import Target
from cvkit.utils.types import Array

MEAN_OVER_CLASSES = 0.75
"""A mean of C rates has C² / Σ(1 / size) trials. An AUC near one half has this share of them."""


def effective_size(weight: Array, groups: Array | None = None) -> float:
    """Kish's effective number of rows, or of groups: their count when all weigh the same."""
    weight = weight if groups is None else np.bincount(groups, weight)
    return float(weight.sum() ** 2 / (weight**2).sum()) if weight.any() else 0.0


def count_trials(
    truth: Target, weight: Array, groups: Array | None, metric: Metric | None
) -> tuple[float, float]:
    """The effective number of groups, and that of rows under Kish's design effect.

    The two are equal where a group's rows share their label, and where there are no groups.
    """

    def size(owners: Array | None) -> float:
        if metric is None or not metric.of_classes:
            return effective_size(weight, owners)
        return _class_size(truth, weight, owners, metric.sole_class)

    if groups is None:
        return (size(None),) * 2
    alike, n_groups = _intraclass_correlation(truth, groups), size(groups)
    return n_groups, 1 / (alike / n_groups + (1 - alike) / size(None))


def _class_size(truth: Target, weight: Array, groups: Array | None, sole: int | None) -> float:
    """That of the `sole` class judged, or of a mean over classes, which the rarest dominates."""
    rows, codes = truth.memberships
    owners, n_classes = (
        rows if groups is None else groups[rows],
        max(codes.max(initial=0), sole or 0) + 1,
    )
    held = coo_array(
        (weight[rows], (codes, owners)), (n_classes, owners.max(initial=0) + 1)
    ).tocsr()
    sizes = ratio(held.sum(axis=1) ** 2, held.power(2).sum(axis=1))
    if sole is not None or not sizes.any():
        return max(1.0, float(sizes[sole or 0]))
    return float(MEAN_OVER_CLASSES * np.count_nonzero(sizes) ** 2 / (1 / sizes[sizes > 0]).sum())


def _intraclass_correlation(truth: Target, groups: Array) -> float:
    """How far two rows of a group agree in class beyond chance; 1 where that cannot be told."""
    if truth.classes is None:
        return 1.0

    def pairs(counts: Array) -> float:
        return float(counts @ (counts - 1.0))

    within, sizes = pairs(np.bincount(groups)), np.bincount(truth.codes)
    if not within or sizes.max() == len(groups):
        return 1.0
    cells = np.unique(groups * len(sizes) + truth.codes, return_counts=True)[1]
    chance = pairs(sizes) / (len(groups) * (len(groups) - 1))
    return float(np.clip((pairs(cells) / within - chance) / (1 - chance), 0, 1))
