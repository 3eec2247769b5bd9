"""What GridSearchCV promises, kept with its own results as the oracle."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, datasets
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from cvkit import CVTuner
from tests.support import assert_matches_grid_search, assert_same_scores, shuffled

X, Y = datasets.load_iris(return_X_y=True)
XR, YR = datasets.load_diabetes(return_X_y=True)
WEIGHT = np.random.default_rng(0).uniform(0.1, 5, len(YR))
ALPHAS = {"alpha": [0.01, 1.0]}


def integers(return_X_y):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(300, 3))
    return X, (X.sum(axis=1) + rng.integers(3, size=300)) // 3


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("name", ["iris", "digits", "breast_cancer", "diabetes", "integers"])
def test_neighbours_on_real_data(name, scaled, shortcuts):
    data = getattr(datasets, f"load_{name}", integers)(return_X_y=True)
    final = KNeighborsRegressor() if name == "diabetes" else KNeighborsClassifier()
    pipeline = Pipeline([("scale", StandardScaler() if scaled else None), ("knn", final)])
    ks = [1, 2, 3, 4, 6, 11, 30, 60] if shortcuts else [2, 60]
    grid = {"knn__n_neighbors": ks, "knn__weights": ["uniform", "distance"]}
    scoring = ["r2"] if name == "diabetes" else ["accuracy", "neg_log_loss"]
    options = {"cv": shuffled(3), "scoring": scoring, "refit": scoring[0]}
    assert_matches_grid_search(pipeline, grid, *data, own={"shortcuts": shortcuts}, **options)


def test_attributes_have_grid_search_types():
    grid = [{"kernel": ["linear"], "C": [1, 10]}, {"gamma": [0.1], "class_weight": [None, {0: 2}]}]
    ours, theirs = (s(SVC(), grid, cv=3).fit(X, Y) for s in (CVTuner, GridSearchCV))
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    for key, column in theirs.cv_results_.items():
        assert type(ours.cv_results_[key]) is type(column)
        assert np.asarray(ours.cv_results_[key]).dtype == np.asarray(column).dtype
        if key.startswith(("param_", "rank_", "mean_test")):
            assert ours.cv_results_[key].tolist() == column.tolist()
    assert not hasattr(ours, "predict_proba")
    assert not hasattr(CVTuner(SVC(), grid, refit=False), "predict")
    assert_array_equal(ours.decision_function(X), theirs.decision_function(X))
    assert ours.score(X, Y) == theirs.score(X, Y)


MULTILABEL = np.column_stack([X[:, 0] > 5.8, X[:, 1] > 3, Y == 1]).astype(int)
TEXT = [f"petal{round(row[2])} sepal{round(row[0])} width{round(row[3])}" for row in X]
DEPTHS, KS = {"max_depth": [1, 3]}, {"n_neighbors": [1, 5]}


@pytest.mark.parametrize(
    ("estimator", "grid", "data", "scoring"),
    [
        (SVC(kernel="precomputed"), {"C": [0.1, 1]}, (rbf_kernel(X), Y), None),
        (SVC(), {"kernel": ["precomputed", "linear"]}, (rbf_kernel(X), Y), None),
        (KNeighborsClassifier(metric="precomputed"), KS, (euclidean_distances(X), Y), None),
        (
            make_pipeline(PCA(), GaussianMixture(random_state=0)),
            {"gaussianmixture__n_components": [1, 2]},
            (X, None),
            None,
        ),
        (KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3]}, (X, Y), "adjusted_rand_score"),
        (Ridge(), ALPHAS, (X[:, :2], X[:, 2:]), None),
        (KNeighborsRegressor(), KS, (XR, pd.DataFrame({"y": YR})), "neg_mean_absolute_error"),
        (KNeighborsClassifier(), KS, (X, MULTILABEL), None),
        (DecisionTreeClassifier(random_state=0), DEPTHS, (X, MULTILABEL), "roc_auc"),
        (OneVsRestClassifier(SVC()), {"estimator__C": [1, 9]}, (X, MULTILABEL), "f1_macro"),
        (
            make_pipeline(TfidfVectorizer(), MultinomialNB()),
            {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]},
            (TEXT, Y),
            None,
        ),
        (
            make_pipeline(FunctionTransformer(lambda a: a.sum(axis=2)), SVC()),
            {"svc__C": [1, 9]},
            (X.reshape(-1, 2, 2), Y),
            None,
        ),
        (
            make_pipeline(SVC()),
            {"steps": [[("a", SVC())], [("a", PCA(1)), ("b", SVC())]]},
            (X, Y),
            None,
        ),
    ],
)
def test_kinds_of_input_and_target(estimator, grid, data, scoring):
    tuner = assert_matches_grid_search(estimator, grid, *data, cv=shuffled(), scoring=scoring)
    assert tuner.optimism_ >= 0
    assert tuner.loss_interval_[0] <= tuner.corrected_loss_ <= tuner.loss_interval_[1]


def test_unlabelled_rows_that_only_train_do_not_count_as_a_class():
    y = np.where(np.arange(100) % 5, Y[50:] - 1, -1)
    cv = PredefinedSplit(np.where(y < 0, -1, np.arange(100) % 3))
    for scoring in ("roc_auc", "f1", "neg_log_loss", "neg_brier_score"):
        assert_matches_grid_search(
            LabelSpreading(), {"gamma": [1, 20]}, X[50:], y, cv=cv, scoring=scoring
        )


def test_several_metrics_without_refit_have_no_estimate():
    tuner = CVTuner(Ridge(), ALPHAS, scoring=["r2", "neg_max_error"], refit=False).fit(XR, YR)
    assert np.isnan([tuner.best_loss_, tuner.optimism_, *tuner.cv_losses_]).all()
    assert "refit names none" in tuner.summary()
    assert not hasattr(tuner, "best_params_")


def test_routing_sends_each_step_and_scorer_what_it_asked_for():
    def tagged_error(y_true, y_pred, tags):
        return np.average(np.abs(y_true - y_pred), weights=tags + 1)

    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            StandardScaler().set_fit_request(sample_weight="other"),
            Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True),
        )
        pipeline.set_score_request(sample_weight=True)
        several = {
            "r2": get_scorer("r2").set_score_request(sample_weight="other"),
            "tagged": make_scorer(tagged_error).set_score_request(tags="groups"),
        }
        params = {"sample_weight": WEIGHT, "other": WEIGHT[::-1], "groups": np.arange(442) % 7}
        for options in ({}, {"scoring": several, "refit": "r2"}):
            grid = {"ridge__alpha": [1, 300]}
            assert_matches_grid_search(
                pipeline, grid, XR, YR, params=params, cv=GroupKFold(3), **options
            )


def test_a_loss_is_weighted_under_routing():
    expected = CVTuner(Ridge(), ALPHAS, loss="mse").fit(XR, YR, sample_weight=WEIGHT)
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        assert_same_scores(
            CVTuner(model, ALPHAS, loss="mse").fit(XR, YR, sample_weight=WEIGHT), expected
        )


def test_a_per_row_loss_equals_the_named_one():
    def absolute(y_true, y_pred):
        return np.abs(y_true - y_pred)

    for cv in (shuffled(), LeaveOneOut()):
        custom, named = (
            CVTuner(Ridge(), ALPHAS, loss=loss, cv=cv).fit(XR, YR, sample_weight=WEIGHT)
            for loss in (absolute, "mae")
        )
        assert_same_scores(custom, named)
        assert_allclose(custom.loss_interval_, named.loss_interval_)
        assert custom.score(XR, YR) == pytest.approx(named.score(XR, YR))


def test_steps_that_overwrite_their_input_harm_no_other_candidate():
    def doubled(values):
        values *= 2
        return values

    def search(copy):
        first = FunctionTransformer(doubled if not copy else lambda values: 2 * values)
        pipeline = make_pipeline(first, StandardScaler(copy=copy), Ridge(copy_X=copy, solver="svd"))
        grid = {"standardscaler__with_std": [True, False], "ridge__alpha": [1, 100]}
        return CVTuner(pipeline, grid, cv=3, refit=False, return_train_score=True)

    data = XR.copy()
    assert_same_scores(search(False).fit(data, YR), search(True).fit(XR, YR))
    assert_array_equal(data, XR)


def test_estimators_in_the_grid_stay_unfitted():
    finals = [LogisticRegression(C=0.1), KNeighborsClassifier()]
    CVTuner(Pipeline([("m", SVC())]), {"m": finals}, cv=3).fit(X, Y)
    assert not any(hasattr(final, "classes_") for final in finals)


def test_clone_and_pickle_keep_results_and_no_rows():
    tuner = CVTuner(Ridge(), ALPHAS).fit(XR, YR)
    twin = pickle.loads(pickle.dumps(tuner))
    assert twin.summary() == tuner.summary() == clone(tuner).fit(XR, YR).summary()
    larger = clone(tuner).fit(np.tile(XR, (50, 1)), np.tile(YR, 50))
    assert len(pickle.dumps(larger)) < len(pickle.dumps(tuner)) + 200


class Wrapper(RegressorMixin, BaseEstimator):
    """It keeps its settings where a clone does not find them."""

    def __init__(self, **settings):
        self.settings = settings

    def set_params(self, **settings):
        self.settings |= settings
        return self

    def fit(self, X, y):
        self.model_ = SVR(**self.settings).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class WorstCase(Pipeline):
    def score(self, X, y):
        return -np.abs(self.predict(X) - y).max()


class NoGroups:
    def split(self, X, y):
        return shuffled(3).split(X)

    def get_n_splits(self, X, y):
        return 3


def broadcast_error(y_true, y_pred):
    return np.mean((y_true - y_pred) ** 2)


MIXED = {"m": [LogisticRegression(), KNeighborsRegressor(1), GaussianMixture(random_state=0)]}
KERNELS = {"kernel": ["linear", "rbf"]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid", "data", "options"),
    [
        (Pipeline([("m", SVC())]), MIXED, (X, Y), {"scoring": "accuracy"}),
        (Pipeline([("m", SVC())]), {"m": [SVC(), None]}, (X, Y), {"scoring": "accuracy"}),
        (Wrapper(), KERNELS, (XR, YR), {}),
        (
            make_pipeline(PCA(), Wrapper()),
            {"wrapper": [Wrapper()], "pca__n_components": [1, 2]},
            (XR, YR),
            {},
        ),
        (WorstCase([("m", Ridge())]), {"m__alpha": [1, 9]}, (X, Y), {}),
        (LinearRegression(), {}, (XR, YR[:, None]), {"scoring": make_scorer(broadcast_error)}),
        (SVC(), {"coef0": [0, None]}, (X, Y), {}),
        (KernelRidge(kernel="poly"), {"alpha": [1e-6, 1e-4]}, (1e3 * XR + 100, YR), {}),
        (
            LogisticRegression(),
            {},
            (X, Y),
            {"scoring": "f1_macro", "params": {"sample_weight": 1.0 * (Y < 2)}},
        ),
        (
            DecisionTreeClassifier(random_state=0),
            DEPTHS,
            (X, np.column_stack([Y > 0, Y])),
            {"scoring": make_scorer(broadcast_error), "own": {"keep_predictions": True}},
        ),
    ],
)
def test_unusual_estimators_and_scorers(estimator, grid, data, options):
    assert_matches_grid_search(estimator, grid, *data, cv=3, **options)


def test_routing_with_nothing_to_route():
    pipeline, grid = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]}
    with config_context(enable_metadata_routing=True):
        for params in ({}, {"sample_weight": None}):
            assert_matches_grid_search(pipeline, grid, XR, YR, cv=NoGroups(), params=params)
