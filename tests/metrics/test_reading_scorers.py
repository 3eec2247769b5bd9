"""A scorer is known by what it is, and means the same in the search and in `score`."""

from functools import partial, update_wrapper, wraps

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, make_blobs
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from cvkit import CVTuner, assess
from tests.support import Unfittable, assert_matches_grid_search, warnings_of

X, Y = load_diabetes(return_X_y=True)
CANCER = load_breast_cancer(return_X_y=True)
TREE, DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}
PINBALL = metrics.mean_pinball_loss
SPECIFICITY = update_wrapper(partial(metrics.recall_score, pos_label=0), metrics.recall_score)


@pytest.mark.parametrize(
    "function", [SPECIFICITY, wraps(metrics.accuracy_score)(lambda y, predicted: predicted.mean())]
)
def test_a_function_under_a_built_in_name_is_called(function):
    assert_matches_grid_search(TREE, DEPTHS, *CANCER, cv=3, scoring=make_scorer(function))


def test_a_score_method_under_a_built_in_name_is_called():
    class Mine(DecisionTreeClassifier):
        @wraps(ClassifierMixin.score)
        def score(self, X, y):
            return metrics.f1_score(y, self.predict(X))

    assert_matches_grid_search(Mine(random_state=0), DEPTHS, *CANCER, cv=3)


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(metrics.mean_squared_error),
        make_scorer(update_wrapper(partial(PINBALL, alpha=0.9), PINBALL)),
        make_scorer(metrics.r2_score, greater_is_better=False),
    ],
)
def test_a_scorer_that_ranks_the_worst_first(scorer):
    for options in ({"scoring": scorer}, {"scoring": {"a": scorer, "b": "r2"}, "refit": "a"}):
        with pytest.raises(ValueError, match="greater_is_better"):
            CVTuner(Unfittable(), {"setting": [0, 1]}, **options).fit(X, Y)
    with pytest.warns(UserWarning, match="greater_is_better"):
        CVTuner(Ridge(), {}, scoring=scorer, refit=False).fit(X, Y)
    only_shown = CVTuner(Ridge(), {}, scoring={"a": scorer, "b": "r2"}, refit="b")
    assert warnings_of(only_shown.fit, X, Y)[1] == []


class Ordinal(ClassifierMixin, BaseEstimator):
    """Its classes, and so its columns, are not in sorted order."""

    def fit(self, X, y):
        self.classes_ = np.array(["low", "mid", "high"])
        self.model_ = LogisticRegression(max_iter=500).fit(
            X, (y[:, None] == self.classes_).argmax(1)
        )
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


@pytest.mark.parametrize("rows", [slice(None), slice(100)], ids=["all classes", "two"])
def test_score_aligns_classes_as_the_search_does(rows):
    features, codes = load_iris(return_X_y=True)
    labels = np.array(["low", "mid", "high"])[codes]
    tuner = CVTuner(Ordinal(), {}, scoring="neg_log_loss").fit(features, labels)
    expected = np.log(tuner.predict_proba(features)[np.arange(150), codes][rows]).mean()
    assert tuner.score(features[rows], labels[rows]) == pytest.approx(expected)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc", lambda m, X, y: m.score(X, y)])
def test_only_labelled_rows_are_scored(scoring, text):
    features, y = make_blobs(100, centers=[[0, 0], [20, 20]], random_state=0)
    model = LabelSpreading(gamma=1)
    if text:
        model, y = SelfTrainingClassifier(LogisticRegression()), np.array(["a", "b"], object)[y]
    y[30:] = -1
    options = {"scoring": scoring, "cv": 3, "return_train_score": True, "optimism": "nested"}
    tuner = CVTuner(make_pipeline(StandardScaler(), model), {}, **options).fit(features, y)
    assert tuner.best_score_ == tuner.corrected_score_ == tuner.score(features, y) == 1
    assert tuner.cv_results_["mean_train_score"][0] == 1
    assert assess(model, features, y, scoring="accuracy").training_loss == 0


def test_a_model_that_ignores_y_may_be_tested_on_its_training_rows():
    features, y = make_blobs(60, centers=[[0, 0], [9, 9]], random_state=0)
    cv = [(np.arange(60), np.arange(60))]

    def agreement(model, X, y):
        return metrics.adjusted_rand_score(y, model.labels_)

    grid = {"eps": [0.1, 3]}
    tuner = assert_matches_grid_search(DBSCAN(), grid, features, y, cv=cv, scoring=agreement)
    assert tuner.best_score_ == 1
    with pytest.raises(ValueError, match="both its training and its test"):
        CVTuner(make_pipeline(SelectKBest(k=1), KMeans(2)), {}, cv=cv).fit(features, y)


def claims():
    rng = np.random.default_rng(0)
    features, exposure = rng.normal(size=(600, 2)), rng.lognormal(1, 1, 600)
    return features, rng.poisson(exposure * np.exp(0.7 * features[:, 0])), np.log(exposure)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("wrap", ["bare", "pipeline", "routed"])
def test_an_offset_reaches_predict(wrap, shortcuts):
    (features, y, offset), sizes = claims(), [1, 40]
    model = XGBRegressor(objective="count:poisson", max_depth=2, n_jobs=1)

    def deviance(size, train, test):
        fitted = clone(model).set_params(n_estimators=size)
        fitted.fit(features[train], y[train], base_margin=offset[train])
        predicted = fitted.predict(features[test], base_margin=offset[test])
        return metrics.mean_poisson_deviance(y[test], predicted)

    expected = [np.mean([deviance(n, *split) for split in KFold(3).split(y)]) for n in sizes]
    with config_context(enable_metadata_routing=wrap == "routed"):
        estimator = clone(model).set_fit_request(base_margin=True) if wrap == "routed" else model
        prefix = "" if wrap == "bare" else "m__"
        estimator = Pipeline([("s", StandardScaler()), ("m", estimator)]) if prefix else estimator
        options = {"scoring": "neg_mean_poisson_deviance", "cv": 3, "shortcuts": shortcuts}
        tuner = CVTuner(estimator, {f"{prefix}n_estimators": sizes}, **options)
        tuner.fit(features, y, **{f"{prefix * (wrap != 'routed')}base_margin": offset})
        predicted = tuner.predict(features, base_margin=offset)
        score = tuner.score(features, y, base_margin=offset)
    np.testing.assert_allclose(tuner.cv_losses_, expected, 1e-4)
    assert score == pytest.approx(-metrics.mean_poisson_deviance(y, predicted))
    assert (tuner.best_index_, -score < 1.3) == (1, True)


def test_an_offset_reaches_predict_through_an_inner_search():
    features, y, offset = claims()
    model = XGBRegressor(objective="count:poisson", max_depth=2, n_jobs=1)
    tuner = CVTuner(model, {"n_estimators": [1, 40]}, scoring="neg_mean_poisson_deviance", cv=2)
    assert assess(tuner, features, y, cv=3, params={"base_margin": offset}).loss < 1.5


def test_an_offset_that_cannot_reach_predict_is_named():
    features, y, offset = claims()
    with pytest.warns(UserWarning, match="init_score shifts the fits"):
        CVTuner(LGBMRegressor(n_estimators=2, verbose=-1), {}).fit(features, y, init_score=offset)
    with pytest.warns(UserWarning, match="cannot be passed to this scorer"):
        CVTuner(XGBRegressor(n_estimators=2), {}, scoring=lambda *_: 0).fit(
            features, y, base_margin=offset
        )
