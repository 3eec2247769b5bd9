"""Spreading classes, quantiles and groups evenly.

Strata arrive as each row's rank among the distinct values of y. Taking rows at even steps
through that order balances classes and quantiles alike, so nothing has to guess which y holds.
"""

from typing import Any

import numpy as np

from cvkit.splitters.labels import Labels
from cvkit.utils.rows import most_classes
from cvkit.utils.types import Array

QUANTILE_BINS = 10


def sort_by_stratum(strata: Array, rng: np.random.RandomState) -> Array:
    """Positions in order of stratum, at random within each."""
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def _segments(ordered: Array, starts: Array) -> Array:
    """Number the stretches that begin at `starts`, joining those that a stratum straddles."""
    return np.concatenate([[0], np.cumsum(ordered[starts[1:]] != ordered[starts[1:] - 1])])


def deal_rows(strata: Array, n_folds: int, rng: np.random.RandomState) -> Array:
    """A fold for each row. Fold sizes, and each stratum's counts, differ by at most one."""
    order = sort_by_stratum(strata, rng)
    segment = _segments(strata[order], np.arange(0, len(order), n_folds))
    hands = np.argsort(rng.random_sample((segment[-1] + 1, n_folds)), axis=1)
    folds = np.empty(len(order), dtype=np.intp)
    folds[order] = hands[segment].ravel()[: len(order)]
    return folds


def sample_rows(strata: Array, size: int, rng: np.random.RandomState) -> Array:
    """`size` distinct positions, one from each equal stretch of the sorted strata."""
    order = sort_by_stratum(strata, rng)
    edges = np.arange(size + 1) * len(order) // size
    segment = _segments(strata[order], edges[:-1])
    offsets = rng.random_sample(segment[-1] + 1)[segment] * np.diff(edges)
    return np.asarray(order[edges[:-1] + offsets.astype(np.intp)])


def coarsen(strata: Array, groups: Array | None = None) -> Array:
    """The strata themselves if they look like classes, else quantile bins of them."""
    counts = np.bincount(strata)
    # A value that repeats only within one group, such as a patient's outcome, is no class.
    seen = (
        counts
        if groups is None
        else np.bincount(np.unique(groups * len(counts) + strata) % len(counts))
    )
    if len(counts) <= most_classes(int(seen.sum())) or seen.min() > 1:
        return strata
    n_bins = min(QUANTILE_BINS, max(2, int(seen.sum()) // 5))
    bins = (np.cumsum(counts) - counts) * n_bins // len(strata)
    return np.asarray(np.unique(bins, return_inverse=True)[1][strata])


def group_strata(strata: Array, groups: Array) -> Array:
    """One stratum for each group: that which holds most of it, relative to the stratum's size.

    The stratum that fewest groups hold comes first, however little of it they have.
    """
    strata = coarsen(strata, groups)
    sizes = np.bincount(strata)
    pairs, counts = np.unique(groups * len(sizes) + strata, return_counts=True)
    group, stratum = np.divmod(pairs, len(sizes))
    holders = np.bincount(stratum)
    scarce = (stratum == holders.argmin()) & (holders.min() <= groups.max())
    order = np.lexsort((-counts / sizes[stratum], ~scarce, group))
    return np.asarray(stratum[order][np.unique(group[order], return_index=True)[1]])


def spread_labels(held: Any, order: Array, n_folds: int) -> Array:
    """A fold for each row or group, by iterative stratification (Sechidis and others, 2011).

    `held` is a sparse matrix of which has which label. The label that fewest have goes first, and
    its holders fill up the folds that have least of it. Each fold takes a stretch of `order`.
    """
    folds, place, sizes = np.full(len(order), -1), np.argsort(order), np.zeros(n_folds)
    holders = np.split(held.indices, held.indptr[1:-1])
    for members in [*sorted(holders, key=len), order]:
        placed = folds[members]
        free = members[placed < 0]
        if len(free):
            have = np.bincount(placed[placed >= 0], minlength=n_folds) + sizes / (len(order) + 1)
            depth = min(len(free), len(free) // n_folds + int(np.ptp(have)) + 2)
            slots = np.argsort((have[:, None] + np.arange(depth)).ravel(), kind="stable")
            chosen = np.sort(slots[: len(free)] // depth)
            folds[free[np.argsort(place[free])]] = chosen
            sizes += np.bincount(chosen, minlength=n_folds)
    return folds


def deal_groups(
    groups: Array, labels: Labels | None, n_folds: int, rng: np.random.RandomState
) -> Array:
    """A fold for each row, with groups whole, no fold empty, and rows and strata balanced.

    Large groups go first, each to the fold that holds least of what it brings. The order is
    jittered, so that repeats differ even when all group sizes do.
    """
    if labels is None or not labels.several:
        strata = np.zeros_like(groups) if labels is None else coarsen(labels.codes, groups)
        labels = Labels.of_codes(strata)
    totals, matrix = labels.sizes, labels.held_by(groups).tocsr().tocoo()
    owner, stratum = matrix.coords
    shares = matrix.data / totals[stratum]
    sizes = np.bincount(groups)
    edges = np.searchsorted(owner, np.arange(len(sizes) + 1))
    bulk = np.bincount(owner, shares, len(sizes)) * rng.uniform(0.5, 1.5, len(sizes))
    held, rows = np.zeros((len(totals), n_folds)), np.zeros(n_folds)
    folds = np.empty(len(sizes), dtype=np.intp)
    for turn, group in enumerate(np.argsort(-bulk).tolist()):
        mine = slice(edges[group], edges[group + 1])
        fold = turn
        if turn >= n_folds:
            cost = shares[mine] @ held[stratum[mine]] + rows * sizes[group] / len(groups) ** 2
            fold = int(cost.argmin())
        held[stratum[mine], fold] += shares[mine]
        rows[fold] += sizes[group]
        folds[group] = fold
    return np.asarray(rng.permutation(n_folds)[folds[groups]])
