"""Inputs on which a plain grid search is silently wrong, each with the right result."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import cohen_kappa_score, make_scorer, mean_squared_error, r2_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cvkit import CVTuner, KFoldSplit, RollingOriginSplit
from tests.support import Unfittable, assert_same_scores, shuffled, warnings_of

X8, Y8 = np.array([[0, 1, 2, 3, 10, 11, 12, 13.0]]).T, np.repeat([0, 1], 4)
X, Y = load_diabetes(return_X_y=True)
ONE = {"n_neighbors": [1]}
both_paths = pytest.mark.parametrize("shortcuts", [True, False])


class TestAggregation:
    @both_paths
    @pytest.mark.parametrize("scoring", [None, "r2"])
    def test_leave_one_out_r2_is_pooled(self, scoring, shortcuts):
        x, grid = np.arange(5.0)[:, None], {"fit_intercept": [False, True]}
        tuner = CVTuner(
            LinearRegression(), grid, cv=LeaveOneOut(), scoring=scoring, shortcuts=shortcuts
        )
        assert tuner.fit(x, 2 * x[:, 0] + 10).best_params_ == {"fit_intercept": True}
        assert tuner.best_score_ == pytest.approx(1)

    @pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(2)])
    def test_rmse_is_the_root_of_the_mean(self, cv):
        tuner = CVTuner(Ridge(), {}, cv=cv, scoring="neg_root_mean_squared_error").fit(
            X[:60], Y[:60]
        )
        mse = mean_squared_error(Y[:60], cross_val_predict(Ridge(), X[:60], Y[:60], cv=cv))
        assert tuner.best_score_ == pytest.approx(-(mse**0.5))

    def test_default_folds_pool_r2(self):
        tuner = CVTuner(Ridge(), {}).fit(X, Y)
        assert tuner.best_score_ == pytest.approx(
            r2_score(Y, cross_val_predict(Ridge(), X, Y, cv=tuner.cv_))
        )

    @pytest.mark.filterwarnings("ignore")
    @pytest.mark.parametrize("scoring", ["f1", "balanced_accuracy", make_scorer(cohen_kappa_score)])
    def test_leave_one_out_of_count_metrics(self, scoring):
        tuner = CVTuner(KNeighborsClassifier(), ONE, cv=LeaveOneOut(), scoring=scoring).fit(X8, Y8)
        assert tuner.best_score_ == 1

    def test_a_median_is_pooled_under_leave_one_out(self):
        tuner = CVTuner(Ridge(), {}, cv=LeaveOneOut(), scoring="neg_median_absolute_error").fit(
            X[:40], Y[:40]
        )
        errors = np.abs(Y[:40] - cross_val_predict(Ridge(), X[:40], Y[:40], cv=LeaveOneOut()))
        assert tuner.best_loss_ == pytest.approx(np.median(errors))
        assert np.isnan(tuner.optimism_)
        assert "no interval (this metric" in tuner.summary()

    @pytest.mark.parametrize("scoring", ["recall", "roc_auc", "average_precision"])
    def test_folds_without_the_rare_class(self, scoring):
        y = (np.arange(250) < 7).astype(int)
        tuner, caught = warnings_of(
            CVTuner(KNeighborsClassifier(), ONE, scoring=scoring).fit, y[:, None], y
        )
        assert (tuner.best_score_, tuner.n_splits_, caught) == (1, 10, [])

    def test_probabilities_are_aligned_to_all_classes(self):
        x, y = np.array([[0, 0, 5, 5, 9, 9, 5, 9, 20]]).T, [0, 0, 1, 1, 2, 2, 1, 2, 3]
        for scoring in (
            "neg_log_loss",
            make_scorer(normalised_log_loss, response_method="predict_proba"),
        ):
            tuner = CVTuner(
                DecisionTreeClassifier(), {}, cv=[(range(6), range(6, 9))], scoring=scoring
            )
            assert tuner.fit(x, y).best_score_ == pytest.approx(-12.01, abs=0.005)

    def test_the_last_steps_weights_also_weigh_the_score(self):
        pipeline = Pipeline([("m", DummyRegressor(strategy="constant"))])
        tuner = CVTuner(pipeline, {"m__constant": [5, 9]}, cv=KFold(2), loss="mse")
        tuner.fit(np.zeros((4, 1)), [0, 10, 0, 10], m__sample_weight=[1, 9, 1, 9])
        assert (tuner.best_params_, tuner.best_loss_) == ({"m__constant": 9}, 9)

    def test_scores_that_differ_in_the_last_bit_tie(self):
        table = iter([0.3, 0.1, 0.2, 0.2, 0.1, 0.3])
        tuner = CVTuner(Ridge(), {"alpha": [1, 2]}, cv=3, scoring=lambda *_: next(table)).fit(X, Y)
        assert np.ptp(tuner.cv_results_["mean_test_score"]) > 0
        assert (tuner.cv_results_["rank_test_score"].tolist(), tuner.best_index_) == ([1, 1], 0)
        assert "tie" in tuner.summary()


def normalised_log_loss(y_true, proba):
    return np.log(proba[np.arange(len(proba)), y_true].clip(np.finfo(float).eps)).mean()


class TestFailures:
    @both_paths
    @pytest.mark.parametrize(
        "model", [KNeighborsClassifier(), KNeighborsClassifier(p=1, algorithm="brute")]
    )
    def test_more_neighbours_than_rows(self, model, shortcuts):
        tuner = CVTuner(model, {"n_neighbors": [5, 1]}, cv=KFold(2), shortcuts=shortcuts)
        _, (warning,) = warnings_of(tuner.fit, X8, Y8)
        assert issubclass(warning.category, FitFailedWarning)
        assert "n_neighbors=5 on split 0" in str(warning.message)
        assert len(str(warning.message)) < 300
        assert isinstance(warning.message.__cause__, ValueError)
        assert np.isnan(tuner.cv_losses_[0])
        assert tuner.best_index_ == 1

    @pytest.mark.parametrize("loss", ["mse", "rmse"])
    def test_a_failed_candidate_never_wins(self, loss):
        tuner = CVTuner(Ridge(), {"alpha": [-1, 1]}, loss=loss, error_score=0)
        with pytest.warns(FitFailedWarning, match="10 fits failed out of a total of 20"):
            tuner.fit(X, Y)
        assert tuner.cv_results_["mean_test_score"][0] == 0
        assert (tuner.cv_results_["rank_test_score"].tolist(), tuner.best_index_) == ([2, 1], 1)

    def test_a_failed_prefix_counts_for_each_candidate_behind_it(self):
        grid = {"standardscaler__with_std": [True, "no"], "ridge__alpha": [1, 2, 3]}
        with pytest.warns(FitFailedWarning, match="6 fits failed out of a total of 12"):
            CVTuner(make_pipeline(StandardScaler(), Ridge()), grid, cv=2).fit(X, Y)

    @pytest.mark.parametrize("n_jobs", [1, 2])
    def test_no_finite_score_names_the_split_and_the_cause(self, n_jobs):
        tuner = CVTuner(
            make_pipeline(OneHotEncoder(), Ridge()),
            {"ridge__alpha": [1, 2]},
            cv=KFold(2),
            n_jobs=n_jobs,
        )
        with (
            parallel_config("loky"),
            pytest.raises(
                ValueError, match=r"ridge__alpha=1 on split 1.*unknown categories.*'z'"
            ) as raised,
        ):
            tuner.fit(np.array(list("abababaz"))[:, None], [3, 1, 4, 1, 5, 9, 2, 6])
        assert "unknown categories" in str(raised.value.__cause__)

    def test_raise_gives_the_original_exception_with_its_place(self):
        with pytest.raises(ValueError, match="'alpha' parameter") as raised:
            CVTuner(Ridge(), {"alpha": [1, -1]}, error_score="raise").fit(X, Y)
        assert raised.value.__notes__ == ["Raised for alpha=-1 on split 0."]

    def test_one_metric_can_fail_alone(self):
        tuner = CVTuner(Ridge(), {}, scoring={"r2": "r2", "bad": lambda *_: 1 / 0}, refit="r2")
        with pytest.warns(UserWarning, match="metric bad: ZeroDivisionError"):
            assert np.isfinite(tuner.fit(X, Y).corrected_loss_)

    @pytest.mark.parametrize("n_jobs", [1, 2])
    def test_identical_inner_warnings_appear_once(self, n_jobs):
        tuner = CVTuner(
            LogisticRegression(max_iter=1), {"tol": [1e-4, 1e-5]}, refit=False, n_jobs=n_jobs
        )
        with parallel_config("loky"):
            _, caught = warnings_of(tuner.fit, *load_iris(return_X_y=True))
        assert [warning.category for warning in caught] == [ConvergenceWarning]

    def test_a_callable_refit_has_no_optimism(self):
        tuner = CVTuner(Ridge(), {"alpha": [0.01, 9]}, refit=lambda results: 1).fit(X, Y)
        assert not hasattr(tuner, "best_score_")
        assert tuner.best_loss_ == tuner.cv_losses_[1]
        assert np.isnan(tuner.optimism_)
        assert "refit function cannot be replayed" in tuner.summary()


GROUPS = np.arange(442) % 6
GAPPED = np.where(np.arange(442) == 17, np.nan, Y)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"cv": KFold(5)}, {"groups": GROUPS}, "ignores groups.*KFoldSplit"),
        ({"cv": LeaveOneOut()}, {"groups": GROUPS}, "ignores groups"),
        ({"cv": list(KFold(2).split(X))}, {"groups": GROUPS}, "ignores groups"),
        ({"cv": [(range(300), range(299, 442))]}, {}, "row 299 in both"),
        ({"cv": [(range(300), [])]}, {}, "empty test set"),
        ({"cv": [(range(300), [442])]}, {}, "positions, not index labels"),
        ({"cv": iter([])}, {}, "no splits"),
        ({"cv": 7}, {"groups": GROUPS}, "at least 7 groups, but there are 6"),
        ({"cv": 443}, {}, "at least 443 rows"),
        ({}, {"y": GAPPED}, "y contains NaN, first in row 17"),
        ({}, {"y": Y[1:]}, "X has 442 rows, y has 441"),
        ({}, {"sample_weight": GAPPED}, "sample_weight contains NaN"),
        ({}, {"sample_weight": Y[1:]}, "sample_weight has shape"),
        ({"param_grid": []}, {}, "param_grid is empty"),
        ({"param_grid": {"setting": []}}, {}, "non-empty"),
        ({"param_grid": {"typo": [1]}}, {}, "Invalid parameter 'typo'"),
        ({"estimator": Pipeline([("m", Unfittable())])}, {}, "Did you mean 'm__setting'"),
        ({}, {"groups": "site"}, "not a name"),
        ({"param_grid": {"setting": range(10**9)}}, {}, "limit is 1,000,000. Set n_iter"),
        ({"loss": "mse", "scoring": "r2"}, {}, "not both"),
        ({"loss": "r2"}, {}, "loss must be one of"),
        ({"aggregate": "mean"}, {}, "aggregate must be"),
        ({"aggregate": "pooled", "scoring": lambda *_: 0}, {}, "needs a metric of the predictions"),
        ({"confidence_level": 95}, {}, "between 0 and 1"),
        ({"n_iter": 0}, {}, "n_iter must be"),
        ({"scoring": ["r2"]}, {}, "refit must be set"),
        ({"selection": "one_se"}, {}, "simpler="),
        ({"selection": "one_se", "refit": len}, {}, "callable refit"),
        ({"race": True, "refit": len}, {}, "callable refit"),
        ({"race": True, "selection": "one_se"}, {}, "Choose one"),
        ({"race": True, "optimism": "nested"}, {}, "Choose one"),
        ({"optimism": "nested", "cv": 2}, {}, "K ≥ 3"),
        ({"optimism": "nested", "cv": RollingOriginSplit()}, {}, "K-fold"),
    ],
)
def test_bad_input_is_one_line_before_any_fit(options, data, message):
    tuner = CVTuner(Ridge(), {"alpha": [1]}).fit(X, Y)
    tuner.set_params(**{"estimator": Unfittable(), "param_grid": {"setting": [0, 1]}} | options)
    before = dict(vars(tuner))
    with pytest.raises(ValueError, match=message) as raised:
        tuner.fit(**{"X": X, "y": Y} | data)
    assert "\n" not in str(raised.value)
    assert vars(tuner).keys() == before.keys()
    assert all(vars(tuner)[name] is value for name, value in before.items())


@pytest.mark.parametrize(
    ("y", "scoring", "message"),
    [
        (Y8, "roc_auc", "stratified folds"),
        (np.array(["ok", "ill"])[Y8], "f1", "pos_label=1"),
        (np.array(["ok", "ill"])[Y8], "r2", "text labels"),
        (np.arange(8) % 3, "f1", "Try 'f1_macro'"),
        (np.arange(8) % 3, "roc_auc", "Try 'roc_auc_ovr'"),
    ],
)
def test_a_metric_that_cannot_work_is_refused(y, scoring, message):
    with pytest.raises(ValueError, match=message) as raised:
        CVTuner(KNeighborsClassifier(), ONE, cv=LeaveOneOut(), scoring=scoring).fit(X8, y)
    assert raised.value.__cause__ is None
    tuner = CVTuner(KNeighborsClassifier(), ONE, cv=LeaveOneOut(), refit="accuracy")
    warnings_of(tuner.set_params(scoring=["accuracy", scoring]).fit, X8, y)
    assert np.isfinite(tuner.best_score_)


class Interrupted(RegressorMixin, BaseEstimator):
    def __init__(self, at_rows=0):
        self.at_rows = at_rows

    def fit(self, X, y):
        if len(X) == self.at_rows:
            raise KeyboardInterrupt
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("at_rows", [50, 100], ids=["search", "refit"])
def test_an_interrupted_fit_leaves_the_first_whole(at_rows):
    tuner = CVTuner(Interrupted(at_rows), {}, cv=2).fit(X, Y)
    before = pickle.dumps(tuner)
    with pytest.raises(KeyboardInterrupt):
        tuner.fit(X[:100], Y[:100])
    assert pickle.dumps(tuner) == before


def test_a_second_fit_leaves_nothing_stale():
    tuner = CVTuner(Ridge(), {}).fit(X, Y).set_params(refit=False).fit(X, Y)
    assert not hasattr(tuner, "best_estimator_")


class TestDefaultSplits:
    def test_groups_stay_whole(self):
        tuner = CVTuner(Ridge(), {}).fit(X, Y, groups=GROUPS)
        assert [len(set(GROUPS[test])) for _, test in tuner.cv_.split(X, Y, GROUPS)] == [1] * 6

    def test_few_rows_in_each_class(self):
        data = [part[::8][:18] for part in load_iris(return_X_y=True)]
        tuner, caught = warnings_of(CVTuner(KNeighborsClassifier(), ONE).fit, *data)
        assert (tuner.n_splits_, caught) == (10, [])

    def test_a_sorted_target_is_shuffled(self):
        y = np.arange(100.0)
        x = y + np.random.default_rng(0).normal(0, 2, 100)
        tuner, (warning,) = warnings_of(CVTuner(KNeighborsRegressor(2), {}).fit, x[:, None], y)
        assert tuner.best_score_ > 0.98
        assert "ordered" in str(warning.message)
        assert warning.filename.endswith("support.py")
        assert "sorted" in CVTuner(KNeighborsRegressor(2), {}, cv=5).fit(x[:, None], y).summary()

    def test_a_time_series_is_never_shuffled(self):
        months = np.arange(120.0)
        y = 0.3 * months + np.random.default_rng(0).normal(size=120)
        frame = pd.DataFrame({"t": months}, pd.date_range("2010", periods=120, freq="MS"))
        dated, caught = warnings_of(CVTuner(KNeighborsRegressor(), {}, loss="rmse").fit, frame, y)
        assert (type(dated.cv_), caught) == (RollingOriginSplit, [])
        assert dated.best_loss_ > 3
        assert "forward" in dated.summary()
        bare, (warning,) = warnings_of(
            CVTuner(KNeighborsRegressor(), {}, loss="mse").fit, frame.to_numpy(), y
        )
        assert np.concatenate([b for _, b in bare.cv_.split(y)]).tolist() == list(range(120))
        assert "RollingOriginSplit() if" in str(warning.message)
        assert "blocks of neighbouring rows" in " ".join(bare.summary().split())

    def test_a_splitter_may_use_groups_as_strata(self):
        class ByStratum:
            def split(self, X, y, groups):
                return KFoldSplit(2, stratify=True).split(X, groups)

            def get_n_splits(self, X, y, groups):
                return 2

        assert CVTuner(Ridge(), {}, cv=ByStratum()).fit(X, Y, groups=GROUPS).n_splits_ == 2


XI, YI = (part[50:] for part in load_iris(return_X_y=True))
NAMES = np.array(["", "b", "a"])[YI]


@both_paths
@pytest.mark.parametrize(
    "y",
    [
        pd.Series(NAMES, dtype="string").values,
        pd.Series(NAMES).values,
        pd.Series(NAMES, dtype="category"),
        pd.Categorical(NAMES, ["b", "unused", "a"]),
        pd.Series(YI == 1),
        pd.Series(YI == 1, dtype="boolean"),
        pd.Series(2 - YI, dtype="Int64"),
        pd.Series(2 - YI, dtype="Int64").values,
        pd.Series(NAMES, index=np.arange(100) % 3),
        pl.Series(NAMES),
        pl.Series(NAMES, dtype=pl.Categorical),
        NAMES.tolist(),
        tuple(NAMES),
    ],
    ids=lambda y: f"{type(y).__name__}-{getattr(y, 'dtype', '')}",
)
def test_labels_as_users_hold_them(y, shortcuts):
    def search():
        scoring = ["accuracy", "f1_macro", "neg_log_loss", "roc_auc"]
        return CVTuner(
            KNeighborsClassifier(),
            {"n_neighbors": [2, 5]},
            scoring=scoring,
            refit="accuracy",
            cv=KFoldSplit(3, stratify=True),
            shortcuts=shortcuts,
        )

    tuner, expected = search().fit(XI, y), search().fit(XI, NAMES)
    assert_same_scores(tuner, expected)
    assert tuner.loss_interval_ == expected.loss_interval_


@pytest.mark.parametrize("dtype", ["Float64", "Int64", object])
def test_numbers_as_users_hold_them(dtype):
    frame, y = pd.DataFrame(X).astype("Float64"), pd.Series(Y).astype(dtype)
    assert_same_scores(
        *(CVTuner(Ridge(), {"alpha": [1, 2]}).fit(*data) for data in ((frame, y), (X, Y)))
    )


def test_misaligned_indexes_pair_by_position_with_one_warning():
    y = pd.Series(Y, index=np.arange(442)[::-1])
    tuner, (warning,) = warnings_of(CVTuner(Ridge(), {}, cv=shuffled()).fit, pd.DataFrame(X), y)
    assert "paired by position" in str(warning.message)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same_scores(tuner, CVTuner(Ridge(), {}, cv=shuffled()).fit(X, Y))


def test_counts_and_shares_have_no_order_of_simplicity():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    tuner = CVTuner(DecisionTreeClassifier(), {}, selection="one_se", cv=3)
    for values in ([2, 60], [0.1, 0.9]):
        tuner.set_params(param_grid={"min_samples_leaf": values}).fit(np.zeros_like(X), y)
        assert tuner.best_params_["min_samples_leaf"] == values[1]
    with pytest.raises(ValueError, match="counts and some are shares"):
        tuner.set_params(param_grid={"min_samples_leaf": [2, 0.4]}).fit(X, y)


@pytest.mark.parametrize("scoring", ["rmse", ["r2", "rmse"]])
def test_a_name_for_loss_given_as_scoring_gets_its_scorer_named(scoring):
    with pytest.raises(ValueError, match="write 'neg_root_mean_squared_error'"):
        CVTuner(Ridge(), {}, scoring=scoring, refit=False).fit(np.eye(20), np.arange(20.0))
