"""Standard errors of a cross-validated loss."""

import numpy as np

from cvkit.inference.evidence import Evidence
from cvkit.splitters.rows import Array


def jackknife_error(left_out: Array) -> Array:
    """Tukey's standard error from leave-one-unit-out values. For a mean it is SD / √units."""
    n_units = len(left_out)
    if n_units < 2:
        return np.full(left_out.shape[1], np.nan)
    return np.asarray(np.sqrt(n_units - 1) * (left_out - left_out[0]).std(axis=0))


def unit_errors(evidence: Evidence) -> Array:
    """One standard error for each candidate, from independent units."""
    return jackknife_error(evidence.jackknife())


def fold_errors(losses: Array, rounds: Array) -> Array:
    """The SD of (candidates, folds) losses over √K, averaged over rounds of K folds.

    Averaging, not pooling: repeats of the same rows add no data.
    """
    k = rounds.shape[1]
    if k < 2:
        return np.full(len(losses), np.nan)
    with np.errstate(invalid="ignore"):
        spreads = [losses[:, folds].std(axis=1, ddof=1) for folds in rounds]
    return np.asarray(np.mean(spreads, axis=0) / np.sqrt(k))
