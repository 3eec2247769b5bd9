"""Whether the order of the rows matters. The default splits, the units and racing all ask this.

Where rows are independent, keeping their order changes nothing on average. Where they are not,
shuffling leaks. So any significant dependence counts, however weak.
"""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft
from scipy.sparse import csr_array, issparse
from scipy.special import chdtrc, ndtri, pdtrc
from scipy.stats import rankdata

from cvkit.splitters.labels import Labels
from cvkit.utils.frames import columns_of
from cvkit.utils.rows import count_rows, renumber, take
from cvkit.utils.types import Array, Data

FEWEST_ROWS = 6
"""Fewer can be sorted by chance."""
LEVEL = 0.2
"""For a Chernoff bound, which is loose: independent rows are flagged about 1% of the time."""
LENIENT = 2.5
"""The level for y, where most features are dependent too."""
MOST_SERIES, MOST_LAGS, N_RANKS = 8, 100, 16
"""How many outputs or classes are tested, how many of the strongest lags, and on how many ranks."""
MOST_FEATURES, MOST_ROWS = 200, 4096
"""The part of X that is read."""
LEAST_DRIFT = 0.15
"""How far an AR(0.3) feature's differences are from the anticorrelation of independent rows."""
MOST_SETS, FOLDS_LEVEL = 10, 0.05
"""Folds are compared in at most so many sets, and random ones are called unlike this often."""
TILTS = np.geomspace(0.02, 30, 24)


@dataclass(frozen=True)
class RowOrder:
    """What the order of the rows shows."""

    correlation: float = 0.0
    """The strongest significant autocorrelation of y; 0 if there is none, and 1 if y is sorted."""
    merely_sorted: bool = False
    """y is sorted or in blocks of classes, and the features show no other dependence."""

    @property
    def matters(self) -> bool:
        return self.correlation > 0


def judge_order(X: Data, y: Array | None, labels: Labels | None) -> RowOrder:
    """`y` is (rows, outputs) of numbers, unless it has `labels`. With neither, X is tested."""
    n_rows = count_rows(X)
    if n_rows < FEWEST_ROWS:
        return RowOrder()
    if labels is not None:
        if labels.in_blocks:
            return RowOrder(1.0, not _features_drift(X))
        series = labels.indicators(MOST_SERIES)
    elif y is not None:
        series = [y[:, column] for column in _some(y.shape[1], MOST_SERIES)]
        if any(map(_is_sorted, series)):
            return RowOrder(1.0, not _features_drift(X))
    else:
        series = _features(X, MOST_SERIES)
    found = [_autocorrelation(one) for one in series]
    level = LEVEL / max(1, len(series))
    # A leak takes neighbours that are alike in X too. If they are, less evidence from y will do.
    doubtful = not _strongest(found, level) and _strongest(found, level * LENIENT / LEVEL)
    if doubtful and (y is not None or labels is not None):
        features = [one for one in _features(_stretch(X), MOST_SERIES) if not _is_sorted(one)]
        alike = [_strongest([_autocorrelation(one)], LEVEL / 10) > 0 for one in features]
        level *= LENIENT / LEVEL if 2 * sum(alike) > len(alike) else 1
    return RowOrder(_strongest(found, level) or _share_of_copies(_stretch(X)))


def folds_alike(X: Data, y: Array | None, labels: Labels | None, fold: Array) -> bool:
    """Whether the folds could be random samples of the rows, given each row's `fold` (-1 for none).

    Kruskal-Wallis tests compare the level and the spread of each output and feature between folds,
    with Bonferroni's correction. Features are compared within classes.
    """
    rows, n_folds = np.flatnonzero(fold >= 0), fold.max() + 1
    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
    sets = fold[rows] * min(n_folds, MOST_SETS) // n_folds
    together = strata = np.zeros(len(rows), dtype=np.intp)
    outputs = [] if y is None else [y[rows, column] for column in _some(y.shape[1], MOST_SERIES)]
    if labels is not None:
        outputs, strata = [one[rows] for one in labels.indicators(MOST_SERIES)], labels.strata[rows]
    features = _features(take(X, rows), MOST_FEATURES)
    p = np.concatenate(
        [_differences(outputs, sets, together), _differences(features, sets, strata)]
    )
    return bool(len(p) and p.min() * len(p) > FOLDS_LEVEL)


def _differences(columns: list[Array], sets: Array, strata: Array) -> Array:
    """p-values for the level and the spread of each column that varies within the strata."""
    values = np.array(columns, dtype=float).reshape(len(columns), len(sets))
    ranks = rankdata(np.where(np.isnan(values), -np.inf, values), axis=1).T
    strata, sets = renumber(strata)[1], renumber(sets)[1]

    def means(scores: Array, codes: Array) -> Array:
        shares = csr_array((1 / np.bincount(codes)[codes], (codes, np.arange(len(codes)))))
        return np.asarray(shares @ scores)

    level = ranks - means(ranks, strata)[strata]
    scores = np.hstack([level, np.abs(level) - means(np.abs(level), strata)[strata]])
    variance = (scores**2).sum(axis=0) / max(1, len(sets) - strata.max() - 1)
    varies = variance > 1e-9
    between = np.bincount(sets) @ means(scores[:, varies], sets) ** 2
    return np.asarray(chdtrc(sets.max(), between / variance[varies]))


def _share_of_copies(X: Data) -> float:
    """The share of rows that repeat the one before, if that is more than chance would give."""
    columns = np.array(_features(X, MOST_FEATURES), dtype=float, ndmin=2)
    columns[~np.isfinite(columns)] = 0
    kinds = (columns * np.random.default_rng(0).random((len(columns), 1))).sum(axis=0)
    if not len(kinds):
        return 0.0
    counts = np.unique(kinds, return_counts=True)[1]
    adjacent, by_chance = (
        np.count_nonzero(np.diff(kinds) == 0),
        counts @ (counts - 1.0) / len(kinds),
    )
    # Rows that are merely sorted by a feature with few values are no copies.
    copied = adjacent > by_chance and 2 * len(counts) > len(kinds)
    return adjacent / len(kinds) if copied and pdtrc(adjacent - 1, by_chance) < LEVEL / 100 else 0.0


def _strongest(found: list[tuple[Array, Array]], level: float) -> float:
    return max((float(sizes[p < level].max(initial=0.0)) for sizes, p in found), default=0.0)


def _stretch(X: Data) -> Any:
    """The middle rows."""
    start = max(0, (count_rows(X) - MOST_ROWS) // 2)
    return take(X, np.arange(start, min(count_rows(X), start + MOST_ROWS)))


def _some(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _is_sorted(values: Array) -> bool:
    """Two rows that differ from all the rest can be last by chance, so steps are counted."""
    rising, falling = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(min(rising, falling) == 0 and max(rising, falling) >= 2)


def _autocorrelation(values: Array) -> tuple[Array, Array]:
    """The strongest autocorrelations of the ranks, and bounds on their p-values over all lags.

    The bounds use the ranks' own distribution, so they hold for rare classes too.
    """
    n_rows, (codes, scores, shares) = len(values), _standard_ranks(values)
    if len(scores) < 2:
        return np.empty(0), np.empty(0)
    n_lags = 2 * n_rows // 3
    size = fft.next_fast_len(n_rows + n_lags, real=True)
    power = np.abs(fft.rfft(scores.astype(np.float32)[codes], size)) ** 2
    sums = fft.irfft(power, size)[1 : n_lags + 1]
    strength = sums / np.sqrt(np.arange(n_rows - 1, n_rows - n_lags - 1, -1, dtype=np.float32))
    strongest = np.flatnonzero(strength > 1.5)
    strongest = (
        strongest[np.argsort(-strength[strongest])[:MOST_LAGS]]
        if len(strongest) > MOST_LAGS
        else strongest
    )
    lags = np.union1d(strongest, [0]) + 1
    products = np.outer(scores, scores).ravel()
    tilts = np.concatenate([TILTS / products.max(), np.geomspace(1, 8, 8) / n_rows**0.5])
    tilts = tilts[tilts * products.max() < 50]
    cumulants = np.log(np.exp(tilts[:, None] * products) @ np.outer(shares, shares).ravel())
    log_p = ((n_rows - lags)[:, None] * cumulants - sums[lags - 1, None] * tilts).min(axis=1)
    # Half of the level goes to the first few lags, and half to all lags alike.
    shares_of_level = (1 / (lags * (lags + 1.0)) + 1 / n_lags) / 2
    return (sums[lags - 1] / (n_rows - lags)).clip(max=1), np.exp(
        log_p.clip(max=0)
    ) / shares_of_level


def _standard_ranks(values: Array) -> tuple[Array, Array, Array]:
    """Each row's quantile bin, and each bin's standardised mid-rank and share of the rows."""
    if values.dtype == bool:
        codes = values.view(np.uint8)
    else:
        sample = np.sort(
            values[np.random.default_rng(0).integers(len(values), size=MOST_ROWS)]
            if len(values) > MOST_ROWS
            else values
        )
        codes = np.zeros(len(values), dtype=np.uint8)
        for cut in np.unique(sample[np.arange(N_RANKS) * len(sample) // N_RANKS]):
            codes += values > cut
    shares = np.bincount(codes) / len(codes)
    ranks = np.cumsum(shares) - shares / 2 - 0.5
    spread = np.sqrt(shares @ ranks**2)
    return codes, ranks / spread if spread > 0 else ranks[:1], shares


def _features_drift(X: Data) -> bool:
    """Whether some feature follows from its last value, beyond its trend with the sorted y.

    The differences of independent rows have a lag-1 correlation of -0.5, and those of a drift 0.
    """
    columns = _features(_stretch(X), MOST_FEATURES)
    if any(map(_is_sorted, columns)):
        return True
    steps = np.diff(rankdata(np.nan_to_num(np.array(columns, dtype=float)), axis=1), axis=1)
    steps = steps[steps.any(axis=1)]
    n_steps, steps = np.count_nonzero(steps, axis=1), steps - steps.mean(axis=1, keepdims=True)
    squares = (steps**2).sum(axis=1)
    correlation = (steps[:, 1:] * steps[:, :-1]).sum(axis=1) / squares
    n_steps = np.minimum(n_steps, 3 * squares**2 / (steps**4).sum(axis=1))  # few may dominate
    chance = ndtri(1 - 0.005 / max(1, len(steps))) * np.sqrt(0.5 / n_steps)
    return bool((correlation + 0.5 > np.maximum(LEAST_DRIFT, chance)).any())


def _features(X: Data, most: int) -> list[Array]:
    """Some columns of X as numbers. Other values, such as text, get arbitrary ones."""
    if issparse(X):
        filled = np.argsort(-np.asarray((X != 0).sum(axis=0)).ravel(), kind="stable")[:most]
        return list(X[:, filled].toarray().T)
    columns = [column for _, column in columns_of(X)]
    if not columns:
        table = X if isinstance(X, np.ndarray) else _as_table(X)
        columns = list(table.reshape(len(table), -1).T)
    return [_as_numbers(np.asarray(columns[index])) for index in _some(len(columns), most)]


def _as_table(X: Data) -> Array:
    rows = take(X, np.arange(count_rows(X)))
    try:
        return np.asarray(rows, dtype=float)
    except (TypeError, ValueError):
        return np.fromiter(rows, object)


def _as_numbers(column: Array) -> Array:
    if column.ndim > 1:  # a vector in each row, such as an embedding
        column = column.reshape(len(column), -1)[:, 0]
    try:
        return column.astype(float)
    except (TypeError, ValueError):
        return np.array(
            [zlib.crc32(repr(value).encode()) for value in column.tolist()], dtype=float
        )
