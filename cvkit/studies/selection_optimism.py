"""The optimism of the best column in any matrix of held-out losses."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvkit.inference.intervals import LossLimits
from cvkit.inference.optimism import OptimismEstimate, estimate_optimism
from cvkit.inference.replay import N_RESAMPLES, judge, replay
from cvkit.inference.selection import SelectionRule
from cvkit.inference.trials import effective_size
from cvkit.inference.units import UnitStatistics
from cvkit.report.display import Displayed, Layout
from cvkit.report.study_tables import lay_out_selection
from cvkit.search.arguments import check_arguments
from cvkit.splitters.units import make_units
from cvkit.studies.checks import as_numbers
from cvkit.utils.rows import group_codes, is_binary
from cvkit.utils.types import Array, Seed
from cvkit.utils.validation import check_count, draw_seed


@dataclass(frozen=True, repr=False, eq=False)
class SelectionOptimism(Displayed):
    """The result of `selection_optimism`."""

    best_index: int
    best_loss: float
    optimism: float
    corrected_loss: float
    interval: tuple[float, float]
    distribution: Array
    confidence_level: float

    def _layout(self) -> Layout:
        estimate = OptimismEstimate(
            self.optimism, self.corrected_loss, self.interval, self.distribution
        )
        return lay_out_selection(self.best_index, self.best_loss, estimate, self.confidence_level)


def selection_optimism(
    losses: Any,
    *,
    groups: Any = None,
    confidence_level: float = 0.95,
    n_resamples: int = N_RESAMPLES,
    random_state: Seed = 0,
) -> SelectionOptimism:
    """Estimate how much picking the lowest mean loss flatters it.

    This is `CVTuner`'s default estimate, for held-out losses from any source. It assumes that the
    rows, or the groups, are independent.

    Parameters
    ----------
    losses : array-like of shape (n_rows, n_candidates)
        A matrix of 0s and 1s is 0/1 loss. A candidate with a loss that is not finite cannot win.
    groups : array-like of shape (n_rows,), optional
        Rows with one label are resampled together.
    confidence_level : float, default=0.95
    n_resamples : int, default=1000
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    SelectionOptimism
        `best_index`, `best_loss`, `optimism`, `corrected_loss`, its `interval`, and the
        `distribution`: for each resample, its winner's loss on the rows left out, capped if wild.

    Examples
    --------
    >>> import numpy as np
    >>> from cvkit import selection_optimism
    >>> coin_flips = np.random.default_rng(0).integers(2, size=(100, 50))
    >>> result = selection_optimism(coin_flips)
    >>> result.best_loss < 0.42 < result.corrected_loss
    True
    """
    check_arguments(confidence_level=confidence_level)
    check_count("n_resamples", n_resamples, 2)
    matrix = as_numbers(losses, "losses")
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(
            f"losses must be a rows × candidates matrix, but has shape {matrix.shape}."
        )
    codes = group_codes(groups)
    if codes is not None and len(codes) != len(matrix):
        raise ValueError(f"losses has {len(matrix)} rows, but groups has {len(codes)}.")
    eligible = np.flatnonzero(np.isfinite(matrix).all(axis=0))
    if not len(eligible):
        raise ValueError("Every candidate has a loss that is NaN or infinite.")
    matrix = matrix if len(eligible) == matrix.shape[1] else matrix[:, eligible]
    limits = LossLimits(0.0 if matrix.min() >= 0 else -math.inf)
    if is_binary(matrix):
        trials = effective_size(np.ones(len(matrix)), codes)
        limits = LossLimits(0.0, 1.0, trials=trials, independent=trials, miss=1.0)
    means = matrix.mean(axis=0)
    best = int(SelectionRule().pick(means))
    statistics = UnitStatistics.of_units(matrix, make_units(np.ones(len(matrix)), codes))
    choices = replay(statistics, SelectionRule(), best, draw_seed(random_state), n_resamples)
    left_out = judge(choices, statistics, limits)
    estimate = estimate_optimism(left_out, float(means[best]), limits, confidence_level)
    return SelectionOptimism(
        int(eligible[best]),
        float(means[best]),
        estimate.optimism,
        estimate.corrected,
        estimate.interval,
        estimate.distribution,
        confidence_level,
    )
