"""Work is shared inside composites, and the scores stay GridSearchCV's."""

import os

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as SamplingPipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import config_context
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from cvkit import CVTuner
from tests.shortcuts.test_sharing import count_calls
from tests.support import assert_matches_grid_search, prose

pytestmark = pytest.mark.filterwarnings("ignore")
X, Y = make_classification(90, 5, weights=[0.7], flip_y=0.1, random_state=0)
AMOUNT = np.exp(X[:, 0] / 2 + Y)
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(town=np.array(list("xyz"))[np.arange(90) % 3])
THRESHOLDS = {"threshold": np.linspace(0.1, 0.9, 20)}


def under(name, part):
    """A part with its grid, as the named part of a composite."""
    return {f"{name}__{key}": values for key, values in part[1].items()}


def pipeline(*parts, kind=Pipeline):
    names = [f"s{index}" for index in range(len(parts))]
    grid = {
        k: v for name, part in zip(names, parts, strict=True) for k, v in under(name, part).items()
    }
    return kind([(name, part[0]) for name, part in zip(names, parts, strict=True)]), grid


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_transformer(rng, depth):
    form = rng.integers(4) if depth else 0
    if form == 1:
        return pipeline((StandardScaler(), {}), draw_transformer(rng, depth - 1))
    if form < 2:
        return pick(
            rng,
            [
                (StandardScaler(), {"with_std": [True, False]}),
                (PCA(2), {"n_components": [1, 2]}),
                (SelectKBest(f_regression, k=2), {"k": [1, 2]}),
                (MinMaxScaler(), {}),
            ],
        )
    left, right = draw_transformer(rng, depth - 1), draw_transformer(rng, 0)
    grid = under("l", left) | pick(rng, [under("r", right), {"r": ["drop", "passthrough", PCA(1)]}])
    if form == 2:
        return FeatureUnion([("l", left[0]), ("r", right[0])], transformer_weights={"l": 2}), grid
    parts = [("l", left[0], lambda X: list(range(X.shape[1]))), ("r", right[0], [0, 1])]
    return ColumnTransformer(parts, remainder="passthrough"), grid


def draw_final(rng, classifier, depth):
    form = rng.integers(4) if depth else 0
    if form == 0:
        return pick(
            rng,
            [
                (KNeighborsClassifier(), {"n_neighbors": [3, 6]}),
                (RidgeClassifier(), {"alpha": [1, 50]}),
                (RandomForestClassifier(random_state=0), {"n_estimators": [2, 4]}),
                (LogisticRegression(), {"fit_intercept": [True, False]}),
            ]
            if classifier
            else [
                (KNeighborsRegressor(), {"n_neighbors": [3, 6]}),
                (Ridge(), {"alpha": [1, 50]}),
                (DecisionTreeRegressor(max_depth=1, random_state=0), {}),
            ],
        )
    inner = draw_final(rng, classifier, depth - 1)
    if form == 1 or (form == 3 and not classifier):
        return pipeline(draw_transformer(rng, depth), inner)
    if form == 3:
        sampler = pick(
            rng,
            [
                (SMOTE(random_state=0), {"k_neighbors": [2, 3]}),
                (RandomUnderSampler(random_state=0), {}),
            ],
        )
        return pipeline(draw_transformer(rng, 0), sampler, inner, kind=SamplingPipeline)
    if classifier:
        wrapper = FixedThresholdClassifier(inner[0], pos_label=pick(rng, [None, 0]))
        return wrapper, {"threshold": ["auto", 0.3]} | under("estimator", inner)
    ways = [{"func": np.arcsinh, "inverse_func": np.sinh}, {"transformer": StandardScaler()}, {}]
    ways += [{"func": lambda y: 2 * y, "inverse_func": lambda y: y / 2}]
    return TransformedTargetRegressor(inner[0], **pick(rng, ways)), under("regressor", inner)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CVKIT_DRAWS", "50"))))
def test_a_random_composite_gives_grid_search_results(seed):
    rng, classifier = np.random.default_rng(seed), seed % 2
    estimator, grid = pick(
        rng,
        [
            lambda: pipeline(draw_transformer(rng, 2), draw_final(rng, classifier, 1)),
            lambda: draw_final(rng, classifier, 2),
        ],
    )()
    grid = {key: grid[key] for key in rng.permutation(list(grid))[:3]}
    scoring = pick(
        rng, [None, "f1", "roc_auc"] if classifier else [None, "neg_mean_absolute_error"]
    )
    data = pd.DataFrame(X).add_prefix("x") if rng.random() < 0.3 else X
    options = {
        "scoring": scoring,
        "cv": 2,
        "return_train_score": rng.random() < 0.3,
        "refit": False,
    }
    assert_matches_grid_search(estimator, grid, data, Y if classifier else AMOUNT, **options)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_each_part_of_a_union_is_fitted_once_per_split(monkeypatch, output):
    numbers = pipeline((StandardScaler(), {}), (PCA(), {"n_components": [1, 2, 3]}))
    towns = OneHotEncoder(sparse_output=False), {"drop": [None, "first"]}
    union = ColumnTransformer([("n", numbers[0], list("abcde")), ("t", towns[0], ["town"])])
    model, grid = pipeline(
        (union, under("n", numbers) | under("t", towns)), (Ridge(), {"alpha": [1, 9]})
    )
    model.set_output(transform=output)
    assert_matches_grid_search(model, grid, FRAME, AMOUNT, cv=3)
    calls = [count_calls(monkeypatch, kind, "fit") for kind in (StandardScaler, PCA, OneHotEncoder)]
    assert CVTuner(model, grid, cv=3, refit=False).fit(FRAME, AMOUNT).n_fits_ == 3 * 6
    assert list(map(len, calls)) == [3, 3, 6]


def test_a_part_that_fails_takes_only_its_own_candidates():
    union = FeatureUnion([("p", PCA()), ("s", StandardScaler())]), {"p__n_components": [1, 2, 99]}
    tuner = assert_matches_grid_search(*pipeline(union, (Ridge(), {})), X, AMOUNT, cv=3)
    assert np.isnan(tuner.cv_losses_).tolist() == [False, False, True]


@pytest.mark.parametrize("columns", [(), (["a", "b"],)], ids=["features", "columns"])
def test_a_part_may_lack_feature_names_but_may_not_be_none(columns):
    kind = ColumnTransformer if columns else FeatureUnion
    union = kind([("f", FunctionTransformer(np.sin), *columns), ("p", PCA(1), *columns)])
    model, grid = pipeline((union, {"p": [PCA(1), PCA(2), None]}), (Ridge(), {}))
    with config_context(transform_output="pandas"):
        tuner = assert_matches_grid_search(
            model, grid, FRAME.iloc[:, :5], AMOUNT, cv=3, refit=False
        )
    assert np.isnan(tuner.cv_losses_).tolist() == [False, False, True]


@pytest.mark.parametrize(
    "writer", [MinMaxScaler(copy=False), FunctionTransformer(lambda X: np.abs(X, out=X))]
)
def test_a_part_sees_what_another_writes_into_their_input(writer):
    union = FeatureUnion([("w", pipeline((writer, {}))[0]), ("p", PCA(2))])
    assert_matches_grid_search(*pipeline((union, {}), (Ridge(), {})), X, AMOUNT, cv=3, refit=False)


def test_a_threshold_that_fails_takes_only_its_own_candidates():
    grid = {"response_method": ["auto", "decision_function"], "pos_label": [1, 5]}
    grid |= {"estimator__n_neighbors": [3, 9]}
    model = FixedThresholdClassifier(KNeighborsClassifier())
    assert np.isfinite(assert_matches_grid_search(model, grid, X, Y, cv=3).cv_losses_).sum() == 2


def test_metadata_that_cannot_be_routed_fails_only_its_own_candidates():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True)
        scoring = get_scorer("r2").set_score_request(sample_weight=False)
        unset = StandardScaler().set_fit_request(sample_weight=None)
        model, grid = pipeline((PCA(), {}), (ridge, {}))[0], {"s0": [PCA(), unset]}
        tuner = assert_matches_grid_search(
            model, grid, X, AMOUNT, cv=3, scoring=scoring, params={"sample_weight": AMOUNT}
        )
    assert np.isnan(tuner.cv_losses_).tolist() == [False, True]


@pytest.mark.parametrize(
    ("inner", "n_fits"),
    [
        ((SVC(kernel="linear"), {}), 3),
        (pipeline((StandardScaler(), {}), (KNeighborsClassifier(), {"n_neighbors": [3, 9]})), 3),
    ],
)
def test_every_threshold_comes_from_one_fit(inner, n_fits):
    labels = np.array(["no", "yes"])[Y]
    model, grid = FixedThresholdClassifier(inner[0]), THRESHOLDS | under("estimator", inner)
    tuner = assert_matches_grid_search(model, grid, X, labels, cv=3, own={"keep_predictions": True})
    assert tuner.n_fits_ == n_fits


@pytest.mark.parametrize(
    ("wrapper", "n_fits"),
    [({"func": np.log, "inverse_func": np.exp}, 1), ({"transformer": StandardScaler()}, 30)],
)
def test_leave_one_out_behind_a_transformed_target(wrapper, n_fits):
    model, grid = TransformedTargetRegressor(Ridge(), **wrapper), {"regressor__alpha": [1, 9]}
    options = {"cv": LeaveOneOut(), "scoring": "neg_mean_absolute_error"}
    assert assert_matches_grid_search(model, grid, X[:30], AMOUNT[:30], **options).n_fits_ == n_fits


@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model["s1"].score(X, y)])
def test_a_sampler_is_fitted_once_per_split(monkeypatch, scoring):
    model, grid = pipeline(
        (SMOTE(random_state=0), {}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 5]}),
        kind=SamplingPipeline,
    )
    assert_matches_grid_search(model, grid, X, Y, cv=3, scoring=scoring)
    calls = count_calls(monkeypatch, SMOTE, "fit_resample")
    CVTuner(model, grid, cv=3, refit=False, scoring=scoring).fit(X, Y)
    assert len(calls) == 3


@pytest.mark.parametrize("routing", [False, True])
def test_fit_parameters_reach_nested_steps(routing):
    weight = np.arange(90) % 4 + 1.0
    with config_context(enable_metadata_routing=routing):
        scaler, ridge = StandardScaler(), Ridge()
        params = {"s0__s0__sample_weight": weight, "s1__s0__sample_weight": weight}
        if routing:
            scaler, ridge = (one.set_fit_request(sample_weight="w") for one in (scaler, ridge))
            params = {"w": weight}
        model, grid = pipeline(pipeline((scaler, {})), pipeline((ridge, {"alpha": [1, 90]})))
        separate = CVTuner(model, grid, cv=3, shortcuts=False).fit(X, AMOUNT, **params)
        shared = CVTuner(model, grid, cv=3).fit(X, AMOUNT, **params)
    np.testing.assert_allclose(shared.cv_losses_, separate.cv_losses_)
    assert shared.n_fits_ == 3


def test_a_scorer_sees_the_composite_as_it_was_given():
    model, grid = pipeline(
        pipeline((StandardScaler(), {})), pipeline((Ridge(), {"alpha": [1, 90]}))
    )
    tuner = assert_matches_grid_search(
        model, grid, X, AMOUNT, cv=3, scoring=lambda m, X, y: m["s1"]["s0"].coef_[0]
    )
    assert "fitted once per split" in prose(tuner)
