"""What cvkit knows of scikit-learn's metric functions, under their true names."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cvkit.metrics import regression
from cvkit.metrics.base import Metric
from cvkit.metrics.classification import (
    Agreement,
    Brier,
    LogLoss,
    Matthews,
    Overlap,
)
from cvkit.metrics.ranking import AveragePrecision, MulticlassRocArea, RocArea
from cvkit.metrics.regression import MeanError, RSquared
from cvkit.metrics.target import Target

MEAN_ERRORS = {
    "mean_squared_error": MeanError(regression.squared),
    "root_mean_squared_error": MeanError(regression.squared, root=True),
    "mean_absolute_error": MeanError(regression.absolute),
    "mean_absolute_percentage_error": MeanError(regression.relative),
    "mean_squared_log_error": MeanError(regression.squared_log),
    "root_mean_squared_log_error": MeanError(regression.squared_log, root=True),
}
OVERLAPS = {
    "precision_score": (1.0, 0.0, 0.0),
    "recall_score": (0.0, 1.0, 0.0),
    "f1_score": (0.5, 0.5, 0.0),
    "jaccard_score": (1.0, 1.0, -1.0),
}
RANKINGS = {"roc_auc_score": RocArea, "average_precision_score": AveragePrecision}
ROW_MEANS = {
    *(name for name, metric in MEAN_ERRORS.items() if metric.row_mean),
    *("accuracy_score", "zero_one_loss", "top_k_accuracy_score", "hamming_loss", "hinge_loss"),
    *("log_loss", "brier_score_loss", "mean_pinball_loss", "mean_tweedie_deviance"),
    *("mean_poisson_deviance", "mean_gamma_deviance", "ndcg_score", "dcg_score"),
    *("coverage_error", "label_ranking_loss", "label_ranking_average_precision_score"),
}
WORST_WHERE_BEST_IS_ONE = {
    **dict.fromkeys([*OVERLAPS, *RANKINGS, "fbeta_score", "ndcg_score"], 0.0),
    **dict.fromkeys(["accuracy_score", "balanced_accuracy_score", "top_k_accuracy_score"], 0.0),
    **dict.fromkeys(["homogeneity_score", "completeness_score", "v_measure_score"], 0.0),
    **dict.fromkeys(["rand_score", "fowlkes_mallows_score", "normalized_mutual_info_score"], 0.0),
    **dict.fromkeys(["label_ranking_average_precision_score"], 0.0),
    **dict.fromkeys(["matthews_corrcoef", "cohen_kappa_score", "adjusted_rand_score"], -1.0),
    **dict.fromkeys(["r2_score", "explained_variance_score"], -math.inf),
    **dict.fromkeys(["adjusted_mutual_info_score", "d2_absolute_error_score"], -math.inf),
    **dict.fromkeys(["d2_pinball_score", "d2_tweedie_score"], -math.inf),
    **dict.fromkeys(["d2_brier_score", "d2_log_loss_score"], -math.inf),
}
LOSSES = {
    *MEAN_ERRORS,
    *(ROW_MEANS - WORST_WHERE_BEST_IS_ONE.keys() - {"dcg_score"}),
    *("median_absolute_error", "max_error"),
}
OF_CLASSES = {
    *(*OVERLAPS, *RANKINGS, "fbeta_score", "balanced_accuracy_score", "matthews_corrcoef"),
    *("cohen_kappa_score", "d2_brier_score", "d2_log_loss_score"),
    *("positive_likelihood_ratio", "negative_likelihood_ratio"),
}
PROPORTIONS = {*OF_CLASSES, "accuracy_score", "zero_one_loss", "top_k_accuracy_score"}
RELATIVE = {name for name, worst in WORST_WHERE_BEST_IS_ONE.items() if worst == -math.inf} - {
    "adjusted_mutual_info_score"
}


def check_fits_target(name: str, keywords: Mapping[str, Any], target: Target) -> None:
    """Refuse a metric that cannot score these labels, whatever is predicted."""
    if target.classes is None:
        return
    if name in (*MEAN_ERRORS, "r2_score") and not target.numeric:
        raise ValueError(f"{name} needs numbers, but y holds text labels. Try loss='zero_one'.")
    n_classes = len(target.classes)
    if n_classes > 2 and name in OVERLAPS and keywords.get("average", "binary") == "binary":
        way_out = f"{name.removesuffix('_score')}_macro"
    elif n_classes > 2 and name == "roc_auc_score" and "multi_class" not in keywords:
        way_out = "roc_auc_ovr"
    else:
        return
    raise ValueError(f"This {name} is for two classes, but y has {n_classes}. Try {way_out!r}.")


def vectorised(
    name: str, keywords: Mapping[str, Any], methods: tuple[str, ...], target: Target
) -> Metric | None:
    """cvkit's own form of a metric, if it has one for these keywords and this target."""
    if methods != ("predict",):
        return _of_class_scores(name, keywords, methods, target)
    if not keywords and target.numeric and name in (*MEAN_ERRORS, "r2_score"):
        return MEAN_ERRORS.get(name, RSquared())
    labelled = target.classes is not None
    if not keywords and name in ("accuracy_score", "zero_one_loss"):
        return Agreement(name == "accuracy_score") if labelled or target.multilabel else None
    if labelled and not keywords and name in ("balanced_accuracy_score", "matthews_corrcoef"):
        return (
            Matthews()
            if name == "matthews_corrcoef"
            else Overlap(OVERLAPS["recall_score"], "present", 0, 0.0)
        )
    if labelled and name in (*OVERLAPS, "fbeta_score"):
        return _overlap(name, dict(keywords), target)
    return None


def overlap_coefficients(name: str, keywords: dict[str, Any]) -> tuple[float, float, float] | None:
    """Those of `Overlap`. A `beta` is taken out of the keywords."""
    if name != "fbeta_score" or not 0 < keywords.get("beta", 0) < math.inf:
        return OVERLAPS.get(name)
    square = keywords.pop("beta") ** 2
    return 1 / (1 + square), square / (1 + square), 0.0


def _overlap(name: str, keywords: dict[str, Any], target: Target) -> Metric | None:
    assert target.classes is not None
    average, label = keywords.pop("average", "binary"), keywords.pop("pos_label", 1)
    zero_division = keywords.pop("zero_division", "warn")
    coefficients = overlap_coefficients(name, keywords)
    if keywords or coefficients is None or zero_division not in ("warn", 0, 1):
        return None
    if average == "micro":
        return None if name == "jaccard_score" else Agreement()
    fallback = float(zero_division == 1)
    if average == "binary" and len(target.classes) == 2:
        return Overlap(coefficients, average, target.class_position(label), fallback)
    return Overlap(coefficients, average, 0, fallback) if average in ("macro", "weighted") else None


def _of_class_scores(
    name: str, keywords: Mapping[str, Any], methods: tuple[str, ...], target: Target
) -> Metric | None:
    if target.classes is None or len(target.classes) < 2 or "predict" in methods:
        return None
    all_classes = np.array_equal(keywords.get("labels", target.classes), target.classes)
    if all_classes and methods == ("predict_proba",):
        if name == "log_loss" and set(keywords) <= {"labels"}:
            return LogLoss()
        if name == "brier_score_loss" and set(keywords) <= {"labels", "pos_label"}:
            target.class_position(keywords.get("pos_label"))
            return Brier()
    if name == "roc_auc_score" and len(target.classes) > 2 and methods == ("predict_proba",):
        scheme, average = keywords.get("multi_class"), keywords.get("average", "macro")
        known = scheme in ("ovr", "ovo") and average in ("macro", "weighted")
        if known and set(keywords) <= {"multi_class", "average"}:
            return MulticlassRocArea(0, methods, scheme == "ovo", average == "weighted")
    if name in RANKINGS and len(target.classes) == 2:
        ignored = {"multi_class", "average", "pos_label"}
        if set(keywords) <= ignored:
            label = keywords.get("pos_label", None if name == "roc_auc_score" else 1)
            return RANKINGS[name](target.class_position(label), methods)
    return None
