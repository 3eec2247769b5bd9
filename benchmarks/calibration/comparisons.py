"""How often `compare_models` finds a difference, and whether its interval holds the true one."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import t
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer
from sklearn.tree import DecisionTreeClassifier

from benchmarks.calibration import populations as draw
from benchmarks.calibration.designs import (
    BAYES,
    LDA,
    MEANS,
    RIDGE,
    SCALED,
    TREES,
    VOTES,
    SubsetClassifier,
    triples,
    wide_noise,
)
from benchmarks.calibration.metrics import folds, rare, real
from benchmarks.calibration.study import Errors, generators
from benchmarks.timing import print_row
from cvkit import CVTuner, KFoldSplit, compare_models

FALSE_DIFFERENCES, COVERAGE = 0.05, 0.93
PAIRED, CORRECTED, DEFAULT = METHODS = "paired t", "Nadeau–Bengio", "compare_models"
MANY, ONE = (SubsetClassifier(), {"columns": triples(100)}), (SubsetClassifier((1, 2, 3)), {})
STUMP = DecisionTreeClassifier(max_depth=1, random_state=0), {}
MSE = "neg_mean_squared_error"


@dataclass(frozen=True, eq=False)
class Design:
    name: str
    population: object
    first: tuple
    second: tuple
    scoring: str = "accuracy"
    cv: object = field(default_factory=KFoldSplit)
    n_sets: int = 300


OPEN = [
    Design("noise: KNN, trees", draw.noise, VOTES, TREES),
    Design("noise: 100 candidates, 1", wide_noise, MANY, ONE),
    Design("noise: 100 candidates, 1, AUC", wide_noise, MANY, ONE, "roc_auc", folds(5)),
    Design("KNN, trees", draw.classes, VOTES, TREES),
    Design("KNN, naive Bayes, AUC", rare(30, 200), VOTES, BAYES, "roc_auc", folds(5)),
    Design("KNN, naive Bayes, F1", rare(30, 200), VOTES, BAYES, "f1", folds(5)),
    Design("LDA, a stump", rare(50, 200), LDA, STUMP),
    Design("LDA, a stump, AUC", rare(30, 100), LDA, STUMP, "roc_auc", folds(5)),
    Design("KNN, ridge, MSE", draw.plane, MEANS, RIDGE, MSE),
]
HELD_BACK = [
    Design("noise: KNN, one LDA, AUC", draw.noise, VOTES, (LDA[0], {}), "roc_auc", folds(10)),
    Design("trees, LDA, AUC, 10% of 400", rare(10, 400), TREES, LDA, "roc_auc", folds(5)),
    Design("KNN, LDA, 10% of 200", rare(10, 200), VOTES, LDA, "accuracy", folds(10)),
    Design("ridge, least squares, R²", draw.plane, RIDGE, (LinearRegression(), {}), "r2", 5),
    Design("KNN, ridge, groups", draw.grouped, MEANS, RIDGE, MSE),
    Design("breast cancer", real("breast_cancer", 100), SCALED, BAYES, "neg_brier_score", folds(5)),
]
"""First run once the method was fixed."""


def intervals(design, sample, fresh):
    """The true difference, and each method's estimate of it with its interval."""
    models = {"a": CVTuner(*design.first, refit=False), "b": CVTuner(*design.second, refit=False)}
    options = {"scoring": design.scoring, "cv": design.cv, "params": sample.params}
    result = compare_models(models, sample.X, sample.y, **options)
    scores, truths = [], []
    for tuner in result.tuners.values():
        columns = (tuner.cv_results_[f"split{k}_test_score"] for k in range(tuner.n_splits_))
        scores.append([column[tuner.best_index_] for column in columns])
        if fresh is not None:
            winner = clone(tuner.estimator).set_params(**tuner.best_params_).fit(sample.X, sample.y)
            truths.append(get_scorer(design.scoring)(winner, fresh.X, fresh.y))
    gaps, k = np.subtract(*scores), len(scores[0])
    margin = t.ppf(0.975, k - 1) * gaps.std(ddof=1) * np.array([0, -1, 1])
    return truths[0] - truths[1] if truths else 0.0, {
        PAIRED: gaps.mean() + margin * np.sqrt(1 / k),
        CORRECTED: gaps.mean() + margin * np.sqrt(1 / k + 1 / (k - 1)),
        DEFAULT: np.array(result.difference("a", "b")),
    }


def run(design, seed=0):
    """The true differences; and each method's errors, and how often it finds a difference.

    Where there is one, only a finding in the right direction counts.
    """
    found = [intervals(design, *design.population(rng)) for rng in generators(design, seed)]
    truths, results = np.array([truth for truth, _ in found]), {}
    for method in METHODS:
        rows = np.array([one[method] for _, one in found])
        finds = ((rows[:, 1] > 0) & (truths >= 0)) | ((rows[:, 2] < 0) & (truths <= 0))
        results[method] = Errors(rows - truths[:, None]), finds.mean()
    return truths, results


def report(only, seed):
    """Print a row for each design, and yield each target with whether it is met."""
    columns = (f"{method}: finds / covers" for method in METHODS)
    print_row(["design", "true difference", *columns, "width over Nadeau–Bengio's"])
    print_row(["---"] * 6)
    false, coverage = [], []
    for design in (design for design in OPEN + HELD_BACK if only in design.name):
        truths, results = run(design, seed)
        cells = [f"{finds:.1%} / {errors.coverage.value:.1%}" for errors, finds in results.values()]
        ratio = results[DEFAULT][0].width.value / results[CORRECTED][0].width.value
        name = design.name + " (held back)" * (design in HELD_BACK)
        print_row([name, f"{truths.mean():+.3f}", *cells, f"{ratio:.2f}"])
        if truths.any():
            coverage.append([results[method][0].coverage.value for method in (DEFAULT, PAIRED)])
        else:
            false.append([results[method][1] for method in (DEFAULT, PAIRED)])
    if false:
        own, naive = np.max(false, axis=0)
        text = f"false differences: at most {own:.1%}; the paired t test's {naive:.1%}"
        yield own <= FALSE_DIFFERENCES < naive, text
    if coverage:
        own, naive = np.min(coverage, axis=0)
        text = f"differences: least coverage {own:.1%}; the paired t interval's {naive:.1%}"
        yield naive < COVERAGE <= own, text
