"""Every metric of the winner, against scikit-learn, DeLong's formula and separate searches."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, mean_pinball_loss
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from cvkit import BootstrapSplit, CVTuner, HoldoutSplit, KFoldSplit, RollingOriginSplit, assess
from tests.inference.support import classification, regression
from tests.support import warnings_of

KNN = KNeighborsClassifier(), {"n_neighbors": [1, 3, 9, 15, 25, 60]}
METRICS = ["roc_auc", "neg_brier_score", "recall", "accuracy"]
X, Y = classification(150)
SPLITTERS = [KFoldSplit(4), KFoldSplit(3, n_repeats=2), BootstrapSplit(4), RollingOriginSplit(3)]


def row(columns, place):
    return [columns[key][place] for key in ("score", "corrected", "low", "high", "baseline")]


def test_the_columns_make_a_frame_that_agrees_with_the_attributes():
    tuner = CVTuner(*KNN, scoring=METRICS, refit="recall").fit(X, Y)
    frame = pd.DataFrame(tuner.estimates()).set_index("metric")
    assert list(frame.columns) == ["score", "corrected", "low", "high", "baseline"]
    assert list(frame.index) == METRICS
    own = tuner.best_score_, tuner.corrected_score_, *tuner.score_interval_
    assert_allclose(frame.loc["recall"].iloc[:4], own)
    assert_allclose(
        frame.score, [tuner.cv_results_[f"mean_test_{m}"][tuner.best_index_] for m in METRICS]
    )
    assert ((frame.low < frame.corrected) & (frame.corrected <= frame.score)).all()
    assert_equal(pickle.loads(pickle.dumps(tuner)).estimates(), tuner.estimates())
    alone = CVTuner(*KNN, scoring="recall").fit(X, Y)
    assert_allclose(row(alone.estimates(), 0), frame.loc["recall"])
    assert alone.n_fits_ == tuner.n_fits_


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "accuracy"),
        ({"loss": "brier"}, "brier"),
        ({"scoring": make_scorer(f1_score)}, "f1_score"),
    ],
)
def test_a_lone_metric_has_the_users_name(options, name):
    assert CVTuner(*KNN, **options).fit(X, Y).estimates()["metric"] == [name]


def test_another_metric_is_corrected_for_the_choice_that_was_made():
    """On noise, error rate shares all of accuracy's luck, and a constant shares none."""
    noise = np.random.default_rng(3).integers(2, size=len(Y))
    zero = make_scorer(lambda y, p: 0.5)
    scoring = {"a": "accuracy", "b": make_scorer(f1_score, average="micro"), "c": zero}
    tuner = CVTuner(*KNN, scoring=scoring, refit="a").fit(X, noise)
    found = tuner.estimates()
    assert tuner.optimism_ > 0.01
    assert_allclose(found["score"] - found["corrected"], [tuner.optimism_, tuner.optimism_, 0])


def opaque(model, X, y):
    return model.score(X, y)


@pytest.mark.parametrize(
    "options", [{}, {"race": True}, {"selection": "one_se"}, {"cv": LeaveOneOut()}], ids=str
)
@pytest.mark.parametrize("deciding", ["accuracy", opaque])
def test_a_metric_asked_for_later_equals_one_asked_for_at_once(deciding, options):
    others = {"brier": "neg_brier_score", "f1": "f1"}
    size = 70 if "cv" in options else None
    options, data = {"cv": 5, **options}, (X[:size], Y[:size])
    later = CVTuner(*KNN, scoring=deciding, keep_predictions=True, **options).fit(*data)
    at_once = CVTuner(*KNN, scoring={"first": deciding, **others}, refit="first", **options)
    expected = at_once.fit(*data).estimates()
    found = pickle.loads(pickle.dumps(later)).estimates(others)
    for place in range(2):
        assert_allclose(row(found, place), row(expected, place + 1), 1e-9)


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match="keep_predictions"):
        CVTuner(*KNN).fit(X, Y).estimates("f1")
    with pytest.raises(ValueError, match="refit"):
        CVTuner(*KNN, scoring=METRICS, refit=False).fit(X, Y).estimates()
    by_function = CVTuner(*KNN, scoring=METRICS, refit=lambda results: 2).fit(X, Y).estimates()
    assert np.isfinite([by_function["score"], by_function["baseline"]]).all()
    assert np.isnan(by_function["corrected"]).all()


def test_nested_cross_validation_serves_every_metric():
    options = {"scoring": METRICS, "refit": "roc_auc", "cv": KFoldSplit(4)}
    found = CVTuner(*KNN, optimism="nested", **options).fit(X, Y).estimates()
    folds = [test for _, test in options["cv"].split(X)]
    scores = []
    for test in folds:
        train = np.setdiff1d(np.arange(len(Y)), test)
        tests = [np.isin(train, other) for other in folds if other is not test]
        inner = CVTuner(*KNN, **options | {"cv": [(~one, one) for one in tests]})
        inner.fit(X[train], Y[train])
        scores.append([inner.scorer_[m](inner, X[test], Y[test]) for m in METRICS])
    assert_allclose(found["corrected"], np.mean(scores, axis=0))


@pytest.mark.parametrize("cv", SPLITTERS, ids=repr)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_baseline_of_classes_is_the_dummy_classifiers(cv, weighted):
    labels = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [0.2, 1])]
    params = {"sample_weight": 1 + 9.0 * (labels == "b")} if weighted else {}
    scoring = ["accuracy", "neg_log_loss", "f1_macro", "roc_auc_ovr"]
    found = assess(GaussianNB(), X, labels, scoring=scoring, cv=cv, params=params).estimates()
    for name, baseline in zip(scoring, found["baseline"], strict=True):
        dummy = CVTuner(DummyClassifier(), {}, scoring=name, cv=cv, shortcuts=False)
        assert baseline == pytest.approx(dummy.fit(X, labels, **params).best_score_)


@pytest.mark.parametrize("cv", [*SPLITTERS, LeaveOneOut()], ids=repr)
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize(
    ("scoring", "strategy"),
    [("neg_mean_squared_error", "mean"), ("neg_mean_absolute_error", "median")],
)
def test_the_baseline_of_numbers_is_the_dummy_regressors(scoring, strategy, n_outputs, cv):
    X, y = regression(41)
    y = np.exp(y if n_outputs == 1 else np.column_stack([y, X[:, 1]]))
    (found,) = CVTuner(Ridge(), {}, scoring=scoring, cv=cv).fit(X, y).estimates()["baseline"]
    expected = cross_val_score(DummyRegressor(strategy=strategy), X, y, scoring=scoring, cv=cv)
    assert found == pytest.approx(expected.mean())


def test_the_baseline_is_the_constant_that_suits_the_loss():
    X, y = regression(400)
    pinball = make_scorer(mean_pinball_loss, alpha=0.9, greater_is_better=False)
    dummy = DummyRegressor(strategy="quantile", quantile=0.9)
    expected = cross_val_score(dummy, X, y, scoring=pinball, cv=5).mean()
    for options in (
        {"scoring": pinball},
        {"loss": lambda y, p: np.maximum(0.9 * (y - p), 0.1 * (p - y))},
    ):
        found = CVTuner(Ridge(), {}, cv=5, **options).fit(X, y).estimates()["baseline"]
        assert found == pytest.approx([expected], rel=0.01)


@pytest.mark.parametrize("n_rows", [600, 2000])
def test_one_hold_out_gives_delongs_interval(n_rows):
    (X, y), cv = classification(n_rows), HoldoutSplit()
    ((train, test),) = cv.split(X)
    scores = GaussianNB().fit(X[train], y[train]).predict_proba(X[test])[:, 1]
    wins = (np.sign(scores[y[test] == 1, None] - scores[y[test] == 0]) + 1) / 2
    margin = 1.96 * np.sqrt(sum(v.var(ddof=1) / len(v) for v in (wins.mean(0), wins.mean(1))))
    found = assess(GaussianNB(), X, y, scoring="roc_auc", cv=cv).estimates()
    assert found["high"] - found["low"] == pytest.approx([2 * margin], rel=0.03)
    expected = wins.mean() + np.array([-margin, margin])
    assert_allclose([*found["low"], *found["high"]], expected, atol=0.25 * margin)


def test_precision_is_unknown_where_nothing_is_predicted():
    never = DummyClassifier(strategy="constant", constant=0)
    for cv in 5, HoldoutSplit():
        found = assess(never, X, Y, scoring=["recall", "precision"], cv=cv).estimates()
        assert found["high"][0] < 0.3 < 0.99 < found["high"][1]


def test_metrics_whose_units_are_merged_differently_share_their_draws():
    rng = np.random.default_rng(0)
    y = rng.permutation(3000) % 600
    X, scoring = y[:, None] + rng.normal(size=(3000, 1)), ["accuracy", "f1_macro"]
    options = {"scoring": scoring, "refit": "accuracy", "aggregate": "pooled", "cv": 3}
    tuner = CVTuner(DecisionTreeClassifier(), {"min_samples_leaf": [1, 2, 3]}, **options)
    found = warnings_of(tuner.fit, X, y)[0].estimates()
    assert ((found["low"] < found["corrected"]) & (found["high"] - found["low"] < 0.1)).all()


def test_assess_lends_a_searchs_metrics():
    result = assess(CVTuner(*KNN, scoring=METRICS, refit="recall", cv=3), X, Y, cv=3)
    found = pickle.loads(pickle.dumps(result)).estimates()
    assert found["metric"] == ["recall", "roc_auc", "neg_brier_score", "accuracy"]
    assert found["score"][0] == pytest.approx(1 - result.loss)
    assert_equal(found["score"], found["corrected"])
    assert all(name in repr(result) for name in ("roc_auc", "Selected"))


def test_a_pooled_ranking_has_a_baseline_of_one_half():
    tuner = CVTuner(GaussianNB(), {}, scoring="roc_auc", cv=LeaveOneOut(), aggregate="pooled")
    assert tuner.fit(X[:40], Y[:40]).estimates()["baseline"] == [0.5]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_multilabel_y_is_drawn_by_row_and_has_the_dummys_baseline(container):
    y, scoring = (X > [-0.6, 0.6, 0.8]).astype(int), ["f1_macro", "accuracy", "roc_auc"]
    model = OneVsRestClassifier(GaussianNB())
    scoring = scoring if container is np.asarray else scoring[:2]  # scikit-learn's AUC refuses
    found = assess(model, X, container(y), scoring=scoring, cv=HoldoutSplit()).estimates()
    assert (found["low"] < found["score"]).all()
    dummy = [
        cross_val_score(DummyClassifier(), X, y, scoring=m, cv=HoldoutSplit()) for m in scoring
    ]
    assert_allclose(found["baseline"], np.ravel(dummy))


def test_a_detector_is_drawn_by_row():
    y, scoring = np.where(np.abs(X[:, 0]) > 1.3, -1, 1), ["roc_auc", "accuracy", "f1"]
    model = IsolationForest(n_estimators=5, random_state=0)
    found = assess(model, X, y, scoring=scoring, cv=HoldoutSplit()).estimates()
    assert (found["low"] < found["score"]).all()


def test_a_later_metric_has_the_weights_and_the_nested_estimate_of_the_search():
    (X, y), weight = regression(), np.linspace(1, 9, 60)
    tuner = CVTuner(Ridge(), {"alpha": [1, 30]}, cv=3, keep_predictions=True, optimism="nested")
    tuner.fit(X, y, sample_weight=weight)
    assert_equal(tuner.estimates(["r2"]), tuner.estimates())
    expected = tuner.cv_results_["mean_test_score"]
    warnings_of(tuner.set_params(scoring="neg_max_error").fit, X, y, sample_weight=weight)
    assert tuner.estimates("r2")["score"] == pytest.approx([expected[tuner.best_index_]])
