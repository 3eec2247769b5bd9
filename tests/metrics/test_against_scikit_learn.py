"""Each vectorised metric against scikit-learn's function, on blocks of random predictions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from cvkit.metrics.bound import BoundMetric
from cvkit.metrics.functions import ScoreFunction
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import read_scorer
from cvkit.metrics.target import Target
from cvkit.splitters.splits import Folds
from tests.support import assert_matches_grid_search, shuffled

pytestmark = pytest.mark.filterwarnings("ignore")
AVERAGED = [
    f"{m}_{a}" for m in ("precision", "recall", "f1", "jaccard") for a in ("macro", "weighted")
]
LABELS = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "f1_micro", *AVERAGED]
BINARY = [
    *("precision", "recall", "f1", "jaccard"),
    make_scorer(metrics.fbeta_score, beta=2, pos_label=0),
    make_scorer(metrics.precision_score, zero_division=1),
]
NUMBERS = [
    *("r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"),
    *("neg_mean_absolute_percentage_error", "neg_root_mean_squared_log_error"),
]
cases = given(seed=st.integers(0, 10**6), n=st.integers(4, 30), weighted=st.booleans())
few = settings(max_examples=15)


def compare(scoring, y, method, block, weight, *, classifier=True, column=lambda output: output):
    scorer, target = get_scorer(scoring), Target.of(y, classifier=classifier)
    reading = read_scorer(scorer, target, [])
    assert not isinstance(reading.metric, ScoreFunction)
    params = {} if weight is None else {"sample_weight": weight}
    measure = BoundMetric(reading, target, params, np.ones(len(y)) if weight is None else weight)
    responses = Responses.from_arrays({method: block}, target.classes)
    actual = measure.score(Folds.of(0, np.arange(len(y))), responses).scores[0]
    expected = [
        scorer._sign * scorer._score_func(y, column(block[:, j]), **scorer._kwargs, **params)
        for j in range(block.shape[1])
    ]
    assert_allclose(actual, expected, rtol=1e-10, atol=1e-12)


def draw(seed, n, weighted, n_classes=2):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n - n_classes)])
    return rng, y, rng.uniform(0.1, 3, n) if weighted else None


@pytest.mark.parametrize(
    ("scoring", "n_classes"), [(s, 4) for s in LABELS] + [(s, 2) for s in BINARY]
)
@few
@cases
def test_labels(scoring, n_classes, seed, n, weighted):
    rng, y, weight = draw(seed, n, weighted, n_classes)
    block = np.column_stack([y, 0 * y, 0 * y + 1, rng.integers(n_classes, size=(n, 2))])
    compare(scoring, y, "predict", block, weight)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
@few
@cases
def test_probabilities(scoring, n_classes, seed, n, weighted):
    rng, y, weight = draw(seed, n, weighted, n_classes)
    block = rng.dirichlet(np.ones(n_classes), (n, 3))
    block[:, 0] = np.eye(n_classes)[rng.integers(n_classes, size=n)]
    compare(scoring, y, "predict_proba", block, weight)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision"])
@few
@cases
def test_rankings_with_ties(scoring, seed, n, weighted):
    rng, y, weight = draw(seed, n, weighted)
    block = np.column_stack([rng.normal(size=n), rng.integers(3, size=n), np.zeros(n)])
    compare(scoring, y, "decision_function", block, weight)
    proba = np.stack([1 - block, block], axis=-1)
    compare(scoring, y, "predict_proba", proba, weight, column=lambda output: output[:, 1])


@pytest.mark.parametrize("scoring", ["ovr", "ovr_weighted", "ovo", "ovo_weighted"])
@few
@cases
def test_multiclass_auc(scoring, seed, n, weighted):
    rng, y, weight = draw(seed, n, weighted and "ovr" in scoring, 3)
    block = rng.multinomial(4, [0.3, 0.3, 0.4], (n, 3)) / 4
    compare(f"roc_auc_{scoring}", y, "predict_proba", block, weight)


@pytest.mark.parametrize("shape", [(), (3,)])
@pytest.mark.parametrize("scoring", NUMBERS)
@few
@cases
def test_numbers(scoring, shape, seed, n, weighted):
    rng, _, weight = draw(seed, n, weighted)
    y = rng.uniform(0, 5, (n, *shape)) + rng.choice([0, 1e3])
    block = np.stack([y, y + rng.uniform(size=y.shape), 0 * y], axis=1)
    compare(scoring, y, "predict", block, weight, classifier=False)


def test_r2_of_a_constant_target():
    y = np.full(5, 0.5)
    compare("r2", y, "predict", np.column_stack([y, y + 1]), None, classifier=False)


def applies(name, model, X, y):
    try:
        return np.isfinite(get_scorer(name)(model.fit(X, y), X, y))
    except (ValueError, AttributeError):
        return False


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_every_named_scorer_gives_grid_search_scores(kind):
    if kind == "regression":
        X, y = make_regression(80, 4, noise=30, bias=1000, random_state=0)
        model, grid = Ridge(), {"alpha": [0.1, 30.0]}
    else:
        n_classes = 2 if kind == "binary" else 3
        X, y = make_classification(
            120, 6, n_informative=4, n_classes=n_classes, flip_y=0.3, random_state=0
        )
        model, grid = LogisticRegression(), {"C": [0.1, 10.0]}
    names = [name for name in get_scorer_names() if applies(name, model, X, y)]
    assert len(names) > 10
    options = {"scoring": names, "refit": False, "cv": shuffled(3), "own": {"aggregate": "folds"}}
    assert_matches_grid_search(model, grid, X, y, **options)
