"""Running a design through the public API, and the figures that come of it."""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from cvkit import CVTuner, KFoldSplit

RAW, TIBSHIRANI, DEFAULT, NESTED = "raw", "Tibshirani–Tibshirani", "default", "nested"


@dataclass(frozen=True)
class Figure:
    value: float
    error: float
    """The Monte-Carlo standard error."""

    @classmethod
    def mean_of(cls, values):
        return cls(float(np.mean(values)), float(np.std(values, ddof=1) / math.sqrt(len(values))))


class Errors:
    """An estimate and its interval's ends, each minus the truth, on many data sets."""

    def __init__(self, rows):
        self.errors, low, high = np.transpose(rows)
        self.bias, squared = Figure.mean_of(self.errors), Figure.mean_of(self.errors**2)
        self.rmse = Figure(squared.value**0.5, squared.error / (2 * squared.value**0.5))
        self.coverage = Figure.mean_of((low <= 0) & (high >= 0))
        self.width = Figure.mean_of(high - low)

    def failures(self, gate, slack=0.0):
        """The figures beyond the gate's limits, by more than `slack` Monte-Carlo errors."""
        limits = {
            "bias": (self.bias, *gate.bias),
            "RMSE": (self.rmse, 0, gate.rmse),
            "coverage": (self.coverage, gate.coverage, 1),
            "width": (self.width, 0, gate.width),
        }
        return [
            name
            for name, (figure, low, high) in limits.items()
            if not low - slack * figure.error <= figure.value <= high + slack * figure.error
        ]


def log_rmse_ratio(first, second):
    """The log of the ratio of two RMSEs on the data sets that both have; by the delta method."""
    a, b = (one.errors[: len(second.errors)] ** 2 for one in (first, second))
    error = Figure.mean_of(a / a.mean() - b / b.mean()).error
    return Figure(math.log(a.mean() / b.mean()) / 2, error / 2)


def true_loss(tuner, fresh):
    """The refitted winner's loss on the population. Without one the labels are fair coins."""
    if fresh is None:
        return 0.5
    return tuner.best_loss_ + tuner.best_score_ - tuner.score(fresh.X, fresh.y, **fresh.params)


def tibshirani(tuner):
    """The mean over folds of how far the winner is behind that fold's best candidate."""
    scores = np.array([tuner.cv_results_[f"split{k}_test_score"] for k in range(tuner.n_splits_)])
    scores = scores[np.isfinite(scores[:, tuner.best_index_])]
    return np.mean(np.nanmax(scores, axis=1) - scores[:, tuner.best_index_])


def estimates(design, sample, fresh, nested):
    """Each method's estimate and interval on one data set, minus the truth."""
    options = {"cv": KFoldSplit(10), "refit": fresh is not None} | design.options
    tuner = CVTuner(*design.model, **options).fit(sample.X, sample.y, **sample.params)
    normal = norm.ppf(0.975) * tuner.cv_standard_errors_[tuner.best_index_] * np.array([0, -1, 1])
    found = {
        RAW: tuner.best_loss_ + normal,
        TIBSHIRANI: tuner.best_loss_ + tibshirani(tuner) + normal,
        DEFAULT: [tuner.corrected_loss_, *tuner.loss_interval_],
    }
    truth = true_loss(tuner, fresh)
    if nested:
        tuner.set_params(optimism="nested", refit=False).fit(sample.X, sample.y, **sample.params)
        found[NESTED] = [tuner.corrected_loss_, *tuner.loss_interval_]
    return {method: np.subtract(values, truth) for method, values in found.items()}


def generators(design, seed):
    """One for each data set, which depends only on the seed, the design and its number."""
    key = zlib.crc32(design.name.encode())
    return (np.random.default_rng([seed, key, index]) for index in range(design.n_sets))


def run(design, seed=0):
    """Each method's errors."""
    rows = {}
    for index, rng in enumerate(generators(design, seed)):
        found = estimates(design, *design.population(rng), nested=index < design.n_nested)
        for method, row in found.items():
            rows.setdefault(method, []).append(row)
    return {method: Errors(values) for method, values in rows.items()}
