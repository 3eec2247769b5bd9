"""A row's terms give the derivative of scikit-learn's metric by that row's weight."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.metrics import get_scorer, make_scorer

from cvkit.metrics.bound import BoundMetric
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import read_scorer
from cvkit.metrics.target import Target
from cvkit.splitters.units import make_units
from cvkit.utils.private import scorer_parts

N_ROWS = 40
OVERLAPS = ["f1", "precision", "recall", "jaccard"]
NUMBERS = [
    *("r2", "explained_variance", "neg_root_mean_squared_error", "d2_absolute_error_score"),
    *("neg_mean_poisson_deviance", "neg_mean_gamma_deviance", "neg_root_mean_squared_log_error"),
    make_scorer(metrics.mean_pinball_loss, alpha=0.8, greater_is_better=False),
    make_scorer(metrics.mean_tweedie_deviance, power=1.5, greater_is_better=False),
    make_scorer(metrics.d2_tweedie_score, power=1),
    make_scorer(metrics.d2_pinball_score, alpha=0.3),
    make_scorer(metrics.r2_score, force_finite=False),
]
LABELS = [
    "matthews_corrcoef",
    make_scorer(metrics.cohen_kappa_score),
    make_scorer(metrics.cohen_kappa_score, weights="quadratic"),
    make_scorer(metrics.hamming_loss, greater_is_better=False),
    make_scorer(metrics.hinge_loss, greater_is_better=False, response_method="decision_function"),
    make_scorer(metrics.d2_log_loss_score, response_method="predict_proba"),
    *{"d2_brier_score"} & set(metrics.get_scorer_names()),
]
EXACT = {
    "numbers": NUMBERS,
    "outputs": [
        "neg_root_mean_squared_error",
        make_scorer(metrics.r2_score, multioutput="variance_weighted"),
        make_scorer(metrics.mean_absolute_error, multioutput=[1, 2, 5], greater_is_better=False),
    ],
    "binary": [
        *(*OVERLAPS, *LABELS, "roc_auc", "average_precision", "top_k_accuracy"),
        *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
        make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
        make_scorer(metrics.precision_score, zero_division=np.nan),
    ],
    "classes": [
        *(*LABELS, "top_k_accuracy", "recall_weighted", "jaccard_micro"),
        make_scorer(metrics.f1_score, labels=[2], average="macro"),
    ],
    "multilabel": [
        *("f1_micro", "f1_samples", "jaccard_samples"),
        make_scorer(metrics.hamming_loss, greater_is_better=False),
        make_scorer(metrics.roc_auc_score, average="micro", response_method="predict_proba"),
    ],
}
MEANS_OF_PARTS = {
    "outputs": ["r2", "explained_variance"],
    "classes": [
        *("f1_macro", "f1_weighted", "balanced_accuracy", "roc_auc_ovr", "roc_auc_ovr_weighted"),
        "average_precision",
        make_scorer(metrics.balanced_accuracy_score, adjusted=True),
    ],
    "multilabel": ["f1_macro", "recall_weighted", "roc_auc", "average_precision"],
}


def draw(kind, rng):
    """y, and responses with ties among their scores."""
    if kind in ("numbers", "outputs"):
        y = rng.uniform(1, 3, N_ROWS if kind == "numbers" else (N_ROWS, 3))
        return y, {"predict": y * rng.uniform(0.6, 1.4, y.shape)}
    if kind == "multilabel":
        y = rng.integers(2, size=(N_ROWS, 3))
        proba = (0.3 * y + 0.7 * rng.random(y.shape)).round(1)
        return y, {"predict": (proba > 0.5).astype(int), "predict_proba": proba}
    n_classes = 2 if kind == "binary" else 3
    y = rng.permutation(N_ROWS) % n_classes
    scores = (np.eye(n_classes)[y] + rng.normal(size=(N_ROWS, n_classes))).round()
    margin = scores[:, 1] - scores[:, 0] if kind == "binary" else scores
    return y, {
        "predict": scores.argmax(axis=1),
        "predict_proba": softmax(scores, axis=1),
        "decision_function": margin,
    }


def influence_and_derivative(kind, scoring):
    rng, scorer = np.random.default_rng(0), get_scorer(scoring)
    (y, outputs), weight = draw(kind, rng), rng.uniform(0.5, 2, N_ROWS)
    function, sign, keywords, methods = scorer_parts(scorer)
    weight = np.ones(N_ROWS) if "likelihood" in function.__name__ else weight
    output = outputs[next(method for method in methods if method in outputs)]
    output = output[:, 1] if kind == "binary" and output.ndim == 2 else output

    def score(weight):
        if "likelihood" in function.__name__:  # these scorers take no weights themselves
            ratios = metrics.class_likelihood_ratios(y, output, sample_weight=weight)
            return sign * ratios["negative" in function.__name__]
        return sign * function(y, output, sample_weight=weight, **keywords)

    steps = 1e-6 * np.diag(weight)
    derivative = np.array([score(weight + step) - score(weight - step) for step in steps]) / 2e-6
    target = Target.of(y, classifier=kind not in ("numbers", "outputs"))
    params = {} if "likelihood" in function.__name__ else {"sample_weight": weight}
    info = read_scorer(scorer, target, [], params)
    metric = BoundMetric(info, target, params, weight, units=make_units(np.ones(N_ROWS)))
    responses = Responses.from_arrays({k: v[:, None] for k, v in outputs.items()}, target.classes)
    found = metric.terms(np.arange(N_ROWS), responses)
    assert found.scores[0, 0] == pytest.approx(score(weight), abs=1e-12)
    above, below = found.sums[:, 0, :2].T
    return above - score(weight) * below, derivative


def cases(table):
    return [pytest.param(k, one, id=f"{k}-{one}"[:90]) for k, own in table.items() for one in own]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("kind", "scoring"), cases(EXACT))
def test_terms_give_the_derivative(kind, scoring):
    influence, derivative = influence_and_derivative(kind, scoring)
    np.testing.assert_allclose(influence, derivative, atol=1e-7)


@pytest.mark.parametrize(("kind", "scoring"), cases(MEANS_OF_PARTS))
def test_a_mean_over_classes_or_outputs_is_close(kind, scoring):
    """Each part is centred on the mean of all, which keeps a spread where a class has one row."""
    influence, derivative = influence_and_derivative(kind, scoring)
    assert np.corrcoef(influence, derivative)[0, 1] > 0.9
    assert 0.95 < influence.std() / derivative.std() < 1.15


def test_unknown_keywords_are_declined():
    scorer = make_scorer(metrics.roc_auc_score, max_fpr=0.2, response_method="predict_proba")
    info = read_scorer(scorer, Target.of(np.arange(9) % 2, classifier=True), [])
    assert not info.metric.has_terms
