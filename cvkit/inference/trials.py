"""How many independent trials stand behind a proportion, given weights and groups."""

import numpy as np
from scipy.sparse import coo_array

from cvkit.metrics.target import Target
from cvkit.utils.types import Array


def effective_size(weight: Array, groups: Array | None = None) -> float:
    """Kish's effective number of rows, or of groups: their count when all weigh the same."""
    weight = weight if groups is None else np.bincount(groups, weight)
    return float(weight.sum() ** 2 / (weight**2).sum()) if weight.any() else 0.0


def count_trials(
    truth: Target, weight: Array, groups: Array | None, *, by_class: bool
) -> tuple[float, float]:
    """The effective number of groups, and that of rows under Kish's design effect.

    The two are equal where a group's rows share their label, and where there are no groups.
    `by_class` counts those of the rarest class or label.
    """

    def size(owners: Array | None) -> float:
        return _rarest_size(truth, weight, owners) if by_class else effective_size(weight, owners)

    if groups is None:
        return (size(None),) * 2
    alike, n_groups = _intraclass_correlation(truth, groups), size(groups)
    return n_groups, 1 / (alike / n_groups + (1 - alike) / size(None))


def _rarest_size(truth: Target, weight: Array, groups: Array | None) -> float:
    rows, codes = truth.memberships
    held = coo_array((weight[rows], (codes, rows if groups is None else groups[rows]))).tocsr()
    first, second = held.sum(axis=1), held.power(2).sum(axis=1)
    return float((first[second > 0] ** 2 / second[second > 0]).min(initial=len(weight)))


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
