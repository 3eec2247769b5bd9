"""Standard errors of a cross-validated loss."""

import numpy as np

from cvkit.inference.units import UnitStatistics
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array


def jackknife_error(left_out: Array) -> Array:
    """Tukey's standard error from leave-one-unit-out values. For a mean it is SD / √units."""
    n_units = len(left_out)
    if n_units < 2:
        return np.full(left_out.shape[1], np.nan)
    return np.asarray(np.sqrt(n_units - 1) * (left_out - left_out[0]).std(axis=0))


def unit_errors(statistics: UnitStatistics) -> Array:
    """One standard error for each candidate, from independent units."""
    n_units, n_candidates = statistics.sums.shape[:2]
    parts = (
        statistics.among(range(n_candidates)[block]) for block in blocks(n_candidates, n_units)
    )
    return np.concatenate([jackknife_error(part.jackknife()) for part in parts])


def fold_errors(losses: Array, rounds: Array, weights: Array | None = None) -> Array:
    """The SD of (candidates, folds) losses over √K, or its weighted form, averaged over rounds.

    Averaging, not pooling: repeats of the same rows add no data.
    """
    k = rounds.shape[1]
    if k < 2:
        return np.full(len(losses), np.nan)
    errors = []
    with np.errstate(invalid="ignore"):
        for folds in rounds:
            shares = np.full(k, 1 / k) if weights is None else weights[folds] / weights[folds].sum()
            centred = losses[:, folds] - losses[:, folds[:1]]
            centred -= (centred * shares).sum(axis=1, keepdims=True)
            errors.append(np.sqrt(((centred * shares) ** 2).sum(axis=1) * k / (k - 1)))
    return np.asarray(np.mean(errors, axis=0))
