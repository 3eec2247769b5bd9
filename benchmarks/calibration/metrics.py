"""Intervals for AUC, F1 and other metrics, whether or not they chose the winner."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import check_scoring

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
)
from benchmarks.calibration.study import DEFAULT, RAW, Errors, generators
from benchmarks.timing import print_row
from cvkit import BootstrapSplit, CVTuner, HoldoutSplit, KFoldSplit

COVERAGE, WIDTH_RATIO = 0.92, 0.7
BINARY = (
    *("roc_auc", "f1", "accuracy", "neg_brier_score", "recall", "precision"),
    *("balanced_accuracy", "matthews_corrcoef", "average_precision"),
)
CLASSES = "roc_auc_ovr", "f1_macro", "accuracy", "balanced_accuracy", "matthews_corrcoef"
NUMBERS = "r2", "neg_mean_absolute_error", "neg_mean_squared_error", "explained_variance"
LOGISTIC = LogisticRegression(), {"C": np.logspace(-2, 2, 5)}
SUBSETS = SubsetClassifier(), {"columns": triples(50, 20)}


@dataclass(frozen=True, eq=False)
class Design:
    """Each data set is searched twice: once by the first metric, and once by the second."""

    name: str
    population: object
    model: tuple
    cv: object = None
    scoring: tuple = BINARY
    race: bool = False
    n_sets: int = 300


def rare(share, n_rows, **options):
    shift = {50: 0.0, 40: -0.65, 30: -1.3, 20: -2.1, 10: -3.2, 7: -3.7, 5: -4.1}[share]
    return partial(draw.classes, n_rows=n_rows, shift=shift, **options)


def real(name, n_rows):
    return partial(draw.real, name=name, n_rows=n_rows)


def folds(k, **options):
    return KFoldSplit(k, stratify=True, **options)


HOLD_OUT = HoldoutSplit(stratify=True)
OPEN = [
    Design("KNN, 30% of 100 rows", rare(30, 100), VOTES, folds(10)),
    Design("KNN, 7% of 150 rows", rare(7, 150), VOTES, folds(10)),
    Design("logistic, 30% of 100 rows", rare(30, 100), LOGISTIC, folds(5)),
    Design("trees, 20% of 200 rows", rare(20, 200), TREES, folds(5)),
    Design("KNN, noise", rare(50, 100, strength=0), VOTES, folds(5)),
    Design("3 × 5-fold", rare(20, 150), VOTES, folds(5, n_repeats=3)),
    Design("one hold-out", rare(30, 300), VOTES, HOLD_OUT),
    Design("bootstrap splits", rare(30, 100), VOTES, BootstrapSplit(20, stratify=True)),
    Design("30 groups", partial(draw.grouped, binary=True), VOTES),
    Design("weights", partial(draw.weighted, binary=True), BAYES, folds(5)),
    Design("wine, 3 classes", real("wine", 50), SCALED, folds(5), CLASSES),
    Design("ridge, 5-fold", draw.plane, RIDGE, KFoldSplit(5), NUMBERS),
    Design("KNN regression, 5 rows a fold", draw.curve, MEANS, KFoldSplit(10), NUMBERS),
    Design("KNN, 5% of 500 rows", rare(5, 500), VOTES, folds(5), n_sets=900),
    Design("50 subsets, 40% of 100 rows", rare(40, 100, n_features=20), SUBSETS, folds(5)),
    Design("LDA, 10% of 1,000 rows", rare(10, 1000, n_features=10), LDA, folds(5)),
    Design("racing, 30% of 300 rows", rare(30, 300), VOTES, folds(10), race=True),
    Design("20 groups, one label each", partial(draw.patients, n_groups=20), VOTES),
    Design("uneven groups", partial(draw.grouped, binary=True, uneven=True), BAYES),
    Design("one candidate, hold-out", rare(30, 400), (BAYES[0], {}), HOLD_OUT),
    Design("breast cancer, 80 rows", real("breast_cancer", 80), SCALED, folds(5)),
    Design("digits, 10 classes", real("digits", 200), VOTES, folds(5), CLASSES),
    Design("diabetes, 120 rows", real("diabetes", 120), MEANS, 5, NUMBERS),
    Design("iris, 3 classes", real("iris", 60), VOTES, folds(5), CLASSES),
    Design("digits, 400 rows", real("digits", 400), VOTES, folds(3), CLASSES),
]
HELD_BACK = [
    Design("naive Bayes, 10% of 300 rows", rare(10, 300, n_features=8), BAYES, folds(4)),
    Design("KNN, 20% of 600 rows, strong", rare(20, 600, strength=3), VOTES, folds(3)),
    Design(
        "shallow trees, 40% of 120 rows", rare(40, 120), (TREES[0], {"max_depth": [1, 2, 4]}), 5
    ),
    Design("8 classes, 300 rows", draw.clusters, LDA, folds(4), CLASSES),
]
"""First run once the method was fixed."""
RELEASED_WIDTHS = {
    "8 classes, 300 rows": (0.23, 0.386),
    "naive Bayes, 10% of 300 rows": (0.392, 0.422),
    "KNN, 20% of 600 rows, strong": (0.151, 0.292),
    "shallow trees, 40% of 120 rows": (0.374, 0.488),
    "iris, 3 classes": (0.203, 0.258),
    "digits, 400 rows": (0.12, 0.175),
    "KNN, 30% of 100 rows": (0.373, 0.573),
    "KNN, 7% of 150 rows": (0.57, 0.49),
    "logistic, 30% of 100 rows": (0.406, 0.658),
    "trees, 20% of 200 rows": (0.382, 0.594),
    "KNN, noise": (0.448, 0.456),
    "3 × 5-fold": (0.41, 0.686),
    "bootstrap splits": (0.595, 0.956),
    "30 groups": (0.264, 0.287),
    "weights": (0.486, 0.441),
    "wine, 3 classes": (0.254, 0.319),
    "KNN, 5% of 500 rows": (0.427, 0.419),
    "50 subsets, 40% of 100 rows": (0.428, 0.583),
    "LDA, 10% of 1,000 rows": (0.202, 0.286),
    "racing, 30% of 300 rows": (0.199, 0.329),
    "20 groups, one label each": (0.353, 0.484),
    "uneven groups": (0.296, 0.344),
    "breast cancer, 80 rows": (0.155, 0.193),
    "digits, 10 classes": (0.239, 0.315),
}
"""The mean widths for AUC and F1 in release 0.1.0, which drew folds, on the same data sets."""


def estimates(design, deciding, sample, fresh):
    """For each metric and method, the estimate and its interval minus the truth."""
    options = {"scoring": list(design.scoring), "cv": design.cv, "race": design.race}
    tuner = CVTuner(*design.model, refit=deciding, **options)
    found = tuner.fit(sample.X, sample.y, **sample.params).estimates()
    scorer = check_scoring(tuner.best_estimator_, options["scoring"])
    truth = scorer(tuner.best_estimator_, fresh.X, fresh.y, **fresh.params)
    for place, metric in enumerate(found["metric"]):
        spread = tuner.cv_results_[f"std_test_{metric}"][tuner.best_index_]
        margin = norm.ppf(0.975) * spread / np.sqrt(max(1, tuner.n_splits_ - 1))
        own = [found[key][place] for key in ("corrected", "low", "high")]
        yield metric, DEFAULT, np.subtract(own, truth[metric])
        yield metric, RAW, found["score"][place] + np.array([0, -margin, margin]) - truth[metric]


def run(design, seed=0):
    """Errors by deciding metric, metric and method."""
    rows = {}
    for rng in generators(design, seed):
        data = design.population(rng)
        for deciding in design.scoring[:2]:
            for metric, method, row in estimates(design, deciding, *data):
                rows.setdefault((deciding, metric, method), []).append(row)
    return {key: Errors(values) for key, values in rows.items()}


def report(only, seed):
    """Print a row for each search, and yield each target with whether it is met."""
    header = ["design", "chosen by", "bias", "coverage", "width", "of 0.1.0's", "raw coverage"]
    print_row([*header, "least coverage of the other metrics"])
    print_row(["---"] * (len(header) + 1))
    coverage, ratios = {}, []
    for design in (design for design in OPEN + HELD_BACK if only in design.name):
        results = run(design, seed)
        for (deciding, metric, method), errors in results.items():
            kind = "deciding metrics" if metric == deciding else "other metrics"
            if errors.width.value:  # one hold-out gives the raw score no interval
                coverage.setdefault((kind, method), []).append(errors.coverage.value)
        widths = RELEASED_WIDTHS.get(design.name, (np.nan, np.nan))
        for deciding, before in zip(design.scoring, widths, strict=False):
            own, raw = (results[deciding, deciding, method] for method in (DEFAULT, RAW))
            others = {m: results[deciding, m, DEFAULT] for m in design.scoring if m != deciding}
            least = min(others, key=lambda metric: others[metric].coverage.value)
            ratios.append(own.width.value / before)
            cells = [
                f"{own.bias.value:+.3f}",
                f"{own.coverage.value:.1%}",
                f"{own.width.value:.2f}",
            ]
            cells += [
                f"{ratios[-1]:.2f}" * bool(before > 0),
                f"{raw.coverage.value:.1%}" * bool(raw.width.value),
            ]
            name = design.name + " (held back)" * (design in HELD_BACK)
            print_row([name, deciding, *cells, f"{others[least].coverage.value:.1%} ({least})"])
    for kind in ("deciding metrics", "other metrics") if coverage else ():
        own, raw = (min(coverage.get((kind, method), [0])) for method in (DEFAULT, RAW))
        yield raw < COVERAGE <= own, f"{kind}: least coverage {own:.1%}; the raw score's {raw:.1%}"
    if np.isfinite(ratios).any():
        median = np.nanmedian(ratios)
        yield median <= WIDTH_RATIO, f"median width over that of 0.1.0: {median:.2f}"
