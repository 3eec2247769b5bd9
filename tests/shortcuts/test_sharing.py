"""That work really is shared, and declined with a reason where it must be."""

import tracemalloc

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import config_context
from sklearn.datasets import load_diabetes, make_blobs
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import hinge_loss, make_scorer
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR

from cvkit import BootstrapSplit, CVTuner, KFoldSplit
from tests.support import assert_matches_grid_search, shuffled

X, Y = load_diabetes(return_X_y=True)
MSE = "neg_mean_squared_error"


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counted(*args, **kwargs):
        calls.append(name)
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, counted)
    return calls


@pytest.mark.parametrize(("shortcuts", "expected"), [(True, 6), (False, 24)])
def test_each_prefix_is_fitted_once_per_split(monkeypatch, shortcuts, expected):
    fits = count_calls(monkeypatch, StandardScaler, "fit")
    grid = {"standardscaler__with_std": [True, False], "svr__tol": [1, 2, 3, 4]}
    pipeline = make_pipeline(StandardScaler(), SVR())
    CVTuner(pipeline, grid, cv=3, refit=False, shortcuts=shortcuts).fit(X, Y)
    assert len(fits) == expected


@pytest.mark.parametrize(
    ("cv", "most"), [(LeaveOneOut(), 1), (KFoldSplit(5, n_repeats=4), 2), (BootstrapSplit(20), 2)]
)
def test_one_neighbour_graph_serves_all_splits(monkeypatch, cv, most):
    queries = count_calls(monkeypatch, KNeighborsRegressor, "kneighbors")
    grid = {"n_neighbors": range(1, 21), "weights": ["uniform", "distance"]}
    CVTuner(KNeighborsRegressor(), grid, cv=cv, refit=False).fit(X, Y)
    assert len(queries) == most


def centre(values):
    return values - values.mean(axis=0)


@pytest.mark.parametrize(
    ("steps", "n_fits"),
    [
        ([Ridge()], 1),
        ([PolynomialFeatures(), FunctionTransformer(np.tanh), Ridge()], 1),
        ([StandardScaler(with_std=False), Ridge()], 1),
        ([PolynomialFeatures(), StandardScaler(), LinearRegression()], 1),
        ([StandardScaler(), LinearRegression(fit_intercept=False)], 40),
        ([StandardScaler(), Ridge()], 40),
        ([StandardScaler(), KNeighborsRegressor()], 40),
        ([FunctionTransformer(centre), Ridge()], 40),
    ],
)
def test_leave_one_out_takes_one_fit_only_where_that_is_exact(steps, n_fits):
    options = {"cv": LeaveOneOut(), "scoring": MSE}
    tuner = assert_matches_grid_search(make_pipeline(*steps), {}, X[:40, 2:5], Y[:40], **options)
    assert tuner.n_fits_ == n_fits


@pytest.mark.parametrize("model", [Ridge(), RidgeClassifier()])
@pytest.mark.parametrize("shape", [(90, 6), (30, 80)])
def test_many_alphas_from_one_decomposition(model, shape):
    rng = np.random.default_rng(0)
    data = rng.normal(size=shape) * np.logspace(-2, 3, shape[1]), np.arange(shape[0]) % 3
    tuner = assert_matches_grid_search(
        model, {"alpha": np.logspace(-1, 5, 14)}, *data, cv=3, tolerance=1e-7
    )
    assert tuner.n_fits_ == 3


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
def test_ties_among_scaled_binary_features(scoring):
    rng = np.random.default_rng(0)
    data = 1.0 * (rng.random((900, 18)) < 0.25), rng.integers(2, size=900)
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": range(1, 9)}
    assert_matches_grid_search(pipeline, grid, *data, cv=shuffled(3), scoring=scoring)


def test_boosting_that_stops_early_answers_with_its_last_stage():
    model = HistGradientBoostingRegressor(
        learning_rate=0.9, early_stopping=True, n_iter_no_change=2, random_state=0
    )
    tuner = assert_matches_grid_search(model, {"max_iter": [1, 30, 60]}, X, Y, cv=3)
    assert tuner.cv_losses_[1] == tuner.cv_losses_[2]


WIDE = np.random.default_rng(0).normal(size=(442, 510))
EASY = make_blobs(1500, centers=[[0, 0], [9, 9]], random_state=0)
SIZES = {"n_estimators": [2, 4]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "grid", "data", "reason"),
    [
        (Ridge(), {"alpha": [0, 1]}, (X[:, [0, 0, 1]], Y), "nearly dependent"),
        (Ridge(positive=True), {"alpha": [1, 2]}, (X, Y), "positive is served only"),
        (Lasso(selection="random", random_state=0), {"alpha": [1, 2]}, (X, Y), "at random"),
        (SVR(kernel=lambda a, b: a @ b.T), {"C": [1, 2]}, (X, Y), "this kernel"),
        (SVR(), {"C": [1, 2]}, (X + 1e4, Y), "far from the origin"),
        (SVC(), {"C": [1, 2]}, EASY, "few support vectors"),
        (
            LGBMRegressor(num_iterations=3, verbose=-1),
            SIZES,
            (X, Y),
            "num_iterations is served only",
        ),
        (LGBMRegressor(boosting_type="dart", verbose=-1), SIZES, (X, Y), "earlier ones"),
        (
            make_pipeline(PCA(random_state=0), Ridge()),
            {"pca__n_components": [2, 3]},
            (WIDE, Y),
            "approximate",
        ),
    ],
)
def test_a_shortcut_declines_and_says_why(estimator, grid, data, reason):
    tuner = assert_matches_grid_search(estimator, grid, *data, cv=3)
    assert reason in " ".join(tuner.summary().split())


def test_kernels_stay_within_working_memory():
    with config_context(working_memory=1):
        tuner = CVTuner(SVR(), {"C": [1, 2]}, cv=3).fit(X, Y)
    assert "working_memory" in tuner.summary()


def peak_bytes(tuner, X, y):
    tracemalloc.start()
    try:
        tuner.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("estimator", "name", "many"),
    [(Ridge(), "alpha", 1000), (make_pipeline(Binarizer(), Ridge()), "binarizer__threshold", 20)],
)
def test_memory_does_not_grow_as_rows_times_candidates(estimator, name, many):
    data = np.random.default_rng(0).normal(size=(100_000, 20))
    tuner = CVTuner(estimator, {name: np.linspace(0.1, 1, many)}, cv=3, refit=False)
    assert peak_bytes(tuner, data, data[:, 0]) < 10 * data.nbytes


def test_the_score_of_an_unseen_class_does_not_depend_on_other_candidates():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3
    y[-2:] = 3
    scoring = make_scorer(
        hinge_loss, greater_is_better=False, response_method="decision_function", labels=range(4)
    )
    options = {"scoring": scoring, "cv": [(np.arange(40), np.arange(40, 60))]}
    shared, separate = (
        CVTuner(RidgeClassifier(), {"alpha": [0.01, 1000]}, shortcuts=one, **options).fit(X, y)
        for one in (True, False)
    )
    assert shared.n_fits_ < separate.n_fits_
    np.testing.assert_allclose(shared.cv_losses_, separate.cv_losses_)
