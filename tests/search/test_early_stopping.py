"""`validation_size` against plain loops over each library's own interface, and against spies."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, Pool
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from numpy.testing import assert_allclose, assert_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRanker
from xgboost.callback import EarlyStopping

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, RollingOriginSplit, assess, compare_models
from tests.inference.support import classification

X, Y = classification(300)
X = 50 + 20 * X
WEIGHT = np.random.default_rng(0).uniform(0.2, 3, len(Y))
CAT = {"verbose": 0, "thread_count": 1, "allow_writing_files": False, "depth": 3}
LGBM = {"verbose": -1, "n_jobs": 1}
MODELS = {
    "histogram": HistGradientBoostingClassifier(max_iter=300, n_iter_no_change=5),
    "lightgbm": LGBMClassifier(n_estimators=300, early_stopping_round=5, **LGBM),
    "xgboost": XGBClassifier(n_estimators=300, early_stopping_rounds=5, n_jobs=1),
    "catboost": CatBoostClassifier(iterations=150, early_stopping_rounds=5, **CAT),
}
GRID, CV = {"learning_rate": [0.1, 0.4]}, KFoldSplit(3)


def fit_plainly(name, model, X, y, w, X_val, y_val, w_val):
    """The best number of rounds."""
    if name == "histogram":
        model.set_params(early_stopping=True)
        return model.fit(X, y, w, X_val=X_val, y_val=y_val, sample_weight_val=w_val).n_iter_
    if name == "lightgbm":
        return model.fit(
            X, y, w, eval_X=X_val, eval_y=y_val, eval_sample_weight=[w_val]
        ).best_iteration_
    if name == "xgboost":
        rows = {"eval_set": [(X_val, y_val)], "sample_weight_eval_set": [w_val]}
        return model.fit(X, y, sample_weight=w, verbose=False, **rows).best_iteration + 1
    model.fit(X, y, sample_weight=w, eval_set=Pool(X_val, y_val, weight=w_val))
    return model.get_best_iteration() + 1


SEEN = []


class Spy(HistGradientBoostingClassifier):
    """Notes the first column, which holds row numbers, of the rows fitted and validated on."""

    n_iter_ = 7

    def fit(self, X, y, sample_weight=None, *, X_val=None, y_val=None, sample_weight_val=None):
        SEEN.append(
            [None if rows is None else np.asarray(rows)[:, 0].astype(int) for rows in (X, X_val)]
        )
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])


class Witness(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.rows_ = np.asarray(X)[:, 0].astype(int)
        SEEN.append(self.rows_)
        return self

    def transform(self, X):
        return X


def spy_on(model=None, y=Y, cv=CV, index=None, **params):
    """Each split, with the rows that were fitted and those that were validated on."""
    rows = pd.DataFrame({"row": np.arange(len(y))}, index)
    SEEN.clear()
    tuner = CVTuner(model or Spy(), {}, cv=cv, validation_size=0.2, refit=False)
    splits = tuner.fit(rows, y, **params).cv_.split(rows, y, params.get("groups"))
    return list(zip(splits, SEEN, strict=True)) if model is None else list(SEEN)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("weighted", [False, True])
def test_scores_and_rounds_are_those_of_a_plain_loop(name, weighted, capfd):
    model, w = MODELS[name], WEIGHT if weighted else np.ones(len(Y))
    pipeline = make_pipeline(StandardScaler(), model)
    step = pipeline.steps[-1][0]
    grid = {f"{step}__learning_rate": GRID["learning_rate"]}
    tuner = CVTuner(pipeline, grid, loss="log_loss", cv=CV, validation_size=0.2)
    tuner.fit(X, Y, **({f"{step}__sample_weight": w} if weighted else {}))
    assert capfd.readouterr() == ("", "")
    rounds = np.zeros((2, 3))
    for split, ((_, test), (fitted, held)) in enumerate(spy_on()):
        Z = StandardScaler().fit(X[fitted]).transform(X)
        for index, rate in enumerate(GRID["learning_rate"]):
            own = clone(model).set_params(learning_rate=rate)
            data = (part[rows] for rows in (fitted, held) for part in (Z, Y, w))
            rounds[index, split] = fit_plainly(name, own, *data)
            loss = log_loss(Y[test], own.predict_proba(Z[test]), sample_weight=w[test])
            assert tuner.cv_results_[f"split{split}_test_score"][index] == pytest.approx(-loss)
    assert tuner.best_iteration_ == np.median(rounds[tuner.best_index_]) < 100
    off = {
        "histogram": {"max_iter": tuner.best_iteration_, "early_stopping": False},
        "lightgbm": {"n_estimators": tuner.best_iteration_, "early_stopping_round": None},
        "xgboost": {"n_estimators": tuner.best_iteration_, "early_stopping_rounds": None},
        "catboost": {"iterations": tuner.best_iteration_, "early_stopping_rounds": None},
    }[name] | {"learning_rate": GRID["learning_rate"][tuner.best_index_]}
    Z = StandardScaler().fit_transform(X)
    refit = clone(model).set_params(**off).fit(Z, Y, sample_weight=w)
    assert_allclose(
        pickle.loads(pickle.dumps(tuner)).predict_proba(X), refit.predict_proba(Z), 1e-6
    )
    assert "limit of rounds" not in tuner.summary()


@pytest.mark.parametrize("cv", [CV, BootstrapSplit(3), KFold(3)], ids=repr)
def test_validation_rows_are_a_stratified_share_of_the_training_rows(cv):
    y = (np.random.default_rng(1).random(300) < 0.1).astype(int)
    for (train, _), (fitted, held) in spy_on(y=y, cv=cv):
        assert set(fitted) | set(held) == set(train)
        assert not set(fitted) & set(held)
        assert len(held) == pytest.approx(0.2 * len(set(train)), abs=1)
        assert y[held].sum() == pytest.approx(0.2 * y[np.unique(train)].sum(), abs=1)


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)], ids=repr)
def test_groups_stay_whole(cv):
    groups = np.random.default_rng(0).integers(25, size=300)
    for (train, _), (fitted, held) in spy_on(cv=cv, groups=groups):
        assert sorted([*fitted, *held]) == sorted(train)
        assert not set(groups[fitted]) & set(groups[held])


@pytest.mark.parametrize(
    ("cv", "gap"), [(None, 0), (RollingOriginSplit(3, gap=2), 2), (TimeSeriesSplit(3, gap=4), 4)]
)
def test_the_latest_times_are_held_out_behind_the_same_gap(cv, gap):
    by_row = isinstance(cv, TimeSeriesSplit)
    times = np.arange(300) if by_row else np.random.default_rng(0).permutation(300) // 3
    for (train, test), (fitted, held) in spy_on(cv=cv, index=pd.to_datetime(times, unit="D")):
        assert times[fitted].max() + gap + 1 == times[held].min()
        assert times[held].max() == times[train].max() < times[test].min()
        assert len(held) == pytest.approx(0.2 * len(train), abs=3)


def test_rows_that_are_alike_in_sequence_are_held_out_in_stretches():
    y = np.arange(300) // 12 % 2
    for _, (fitted, held) in spy_on(y=y, cv=None):
        assert all(fitted[y[fitted] == c].max() < held[y[held] == c].min() for c in (0, 1))


def test_a_class_with_one_training_row_is_fitted():
    y = np.r_[np.random.default_rng(0).integers(2, size=290), np.arange(2, 12)]
    for (train, _), (fitted, _) in spy_on(y=y):
        assert set(y[fitted]) == set(y[train])


def test_earlier_steps_never_fit_the_validation_rows_and_samplers_leave_them_alone():
    y, union = (
        (np.arange(300) * 7 % 10 < 2).astype(int),
        make_column_transformer((Witness(), ["row"])),
    )
    plain = [rows for _, rows in spy_on(y=y)]
    seen = spy_on(make_sampling_pipeline(union, RandomOverSampler(random_state=0), Spy()), y)
    for (fitted, held), first, (sampled, validated) in zip(
        plain, seen[::2], seen[1::2], strict=True
    ):
        assert_equal(first, fitted)
        assert_equal(validated, held)
        assert set(sampled) == set(fitted)
        assert len(sampled) > len(fitted)


def test_no_outer_test_row_reaches_a_nested_fit():
    rows, groups = np.arange(300)[:, None], np.arange(300) % 30
    SEEN.clear()
    CVTuner(Spy(), {}, cv=CV, validation_size=0.2, optimism="nested").fit(rows, Y)
    tests = [set(test) for _, test in CV.split(rows)]
    assert [sum(not test & {*a, *b} for test in tests) for a, b in SEEN[:6]] == [1, 1, 1, 2, 2, 2]
    assert_equal(SEEN[6], [rows[:, 0], None])
    SEEN.clear()
    assess(CVTuner(Spy(), {}, cv=2, validation_size=0.2), rows, Y, cv=CV, groups=groups)
    for (_, test), fits in zip(
        CV.split(rows, Y, groups), (SEEN[:2], SEEN[3:5], SEEN[6:8]), strict=True
    ):
        for fitted, held in fits:
            assert not set(groups[fitted]) & set(groups[held])
            assert not set(test) & {*fitted, *held}


@pytest.mark.parametrize("name", MODELS)
def test_frames_with_categories_and_text_labels(name):
    kind = pd.Categorical(np.where(X[:, 0] > 50, "high", "low"))
    frame = pd.DataFrame({"kind": kind, "x": X[:, 1]}, index=np.arange(300)[::-1] * 2)
    own = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ("kind",)}}
    y = Y if name == "xgboost" else pd.Series(np.array(["no", "yes"])[Y], frame.index)
    model = clone(MODELS[name]).set_params(**own.get(name, {}))
    tuner = CVTuner(model, GRID, cv=CV, scoring="roc_auc", validation_size=0.2).fit(frame, y)
    assert tuner.corrected_score_ > 0.6


@pytest.mark.parametrize("name", ["histogram", "lightgbm", "catboost"])
def test_labels_need_not_count_from_zero(name):
    tuner = CVTuner(MODELS[name], GRID, cv=CV, scoring="roc_auc", validation_size=0.2)
    assert_equal(clone(tuner).fit(X, 1 + 4 * Y).cv_losses_, tuner.fit(X, Y).cv_losses_)


@pytest.mark.parametrize(
    ("name", "settings", "params"),
    [
        (
            "lightgbm",
            {"early_stopping_round": None},
            {"callbacks": [early_stopping(5, verbose=False)]},
        ),
        ("xgboost", {"early_stopping_rounds": None, "callbacks": [EarlyStopping(rounds=5)]}, {}),
        ("catboost", {"early_stopping_rounds": None}, {"early_stopping_rounds": 5}),
        (
            "catboost",
            {
                "early_stopping_rounds": None,
                "od_type": "Iter",
                "od_wait": 5,
                "use_best_model": True,
            },
            {},
        ),
    ],
)
def test_other_ways_to_turn_stopping_on(name, settings, params):
    usual = CVTuner(MODELS[name], GRID, cv=CV, validation_size=0.2).fit(X, Y)
    settings = {k: v for k, v in (MODELS[name].get_params() | settings).items() if v is not None}
    other = clone(usual).set_params(estimator=type(MODELS[name])(**settings))
    assert_equal(other.fit(X, Y, **params).predict_proba(X), usual.predict_proba(X))


def test_catboosts_refit_keeps_the_defaults_that_its_limit_chose():
    model = CatBoostClassifier(iterations=600, early_stopping_rounds=5, **CAT)
    tuner = CVTuner(model, {}, cv=CV, validation_size=0.2).fit(X, Y)
    ((_, (fitted, held)), *_) = spy_on()
    fold = clone(model).fit(X[fitted], Y[fitted], eval_set=(X[held], Y[held])).get_all_params()
    refit = clone(tuner.best_estimator_).fit(X, Y).get_all_params()
    assert refit["iterations"] == tuner.best_iteration_ < 200
    for name in "learning_rate", "leaf_estimation_iterations":
        assert refit[name] == pytest.approx(fold[name])


@pytest.mark.parametrize("name", MODELS)
def test_the_summary_notes_fits_that_reach_their_limit(name):
    limit = {"histogram": "max_iter", "catboost": "iterations"}.get(name, "n_estimators")
    grid = {limit: [4], "learning_rate": [0.01]}
    tuner = CVTuner(MODELS[name], grid, cv=CV, validation_size=0.2).fit(X, Y)
    assert "3 of 3 fits ran into their limit of rounds" in " ".join(tuner.summary().split())


@pytest.mark.parametrize(
    ("model", "size", "params"),
    [
        *((MODELS[name], None, {}) for name in ("lightgbm", "xgboost", "catboost")),
        (make_pipeline(StandardScaler(), MODELS["xgboost"]), None, {}),
        (TransformedTargetRegressor(LGBMRegressor(early_stopping_round=5)), None, {}),
        (XGBRanker(early_stopping_rounds=5), 0.2, {"group": [150, 150]}),
        (LGBMClassifier(), None, {"callbacks": [early_stopping(5)]}),
        *(
            (model, 0.2, {})
            for model in (Ridge(), LGBMClassifier(), XGBClassifier(), CatBoostClassifier())
        ),
        (HistGradientBoostingRegressor(early_stopping=False), 0.2, {}),
        (LGBMRegressor(boosting_type="dart", early_stopping_round=5), 0.2, {}),
        (TransformedTargetRegressor(HistGradientBoostingRegressor()), 0.2, {}),
        (MODELS["xgboost"], 0.2, {"eval_set": [(X, Y)]}),
        (MODELS["histogram"], 0.2, {"groups": np.arange(300) % 2}),
        *((MODELS["histogram"], size, {}) for size in (0, 1, 30, "0.2")),
    ],
)
def test_a_mismatch_gets_one_error_that_names_the_argument(model, size, params, recwarn):
    with pytest.raises(ValueError, match="validation_size"):
        CVTuner(model, {}, validation_size=size).fit(X, Y, **params)
    assert not recwarn


@pytest.mark.parametrize(
    "options",
    [
        {"race": True},
        {"n_jobs": 2},
        {"shortcuts": False},
        {"max_time": 99},
        {"return_train_score": True},
        {"scoring": lambda model, X, y: model.score(X, y)},
    ],
    ids=lambda options: next(iter(options)),
)
def test_other_options_leave_the_winner_and_its_rounds_alone(options):
    pipeline = make_pipeline(StandardScaler(), MODELS["lightgbm"])
    plain = CVTuner(pipeline, {"lgbmclassifier__num_leaves": [2, 8]}, cv=CV, validation_size=0.2)
    other = clone(plain).set_params(**options).fit(X, Y)
    assert other.best_iteration_ == plain.fit(X, Y).best_iteration_
    assert other.best_score_ == plain.best_score_


def test_routed_weights_reach_the_validation_rows():
    plain = CVTuner(MODELS["histogram"], GRID, cv=CV, loss="brier", validation_size=0.2)
    with config_context(enable_metadata_routing=True):
        model = clone(MODELS["histogram"]).set_fit_request(sample_weight=True)
        routed = clone(plain).set_params(estimator=model).fit(X, Y, sample_weight=WEIGHT)
    assert_equal(routed.cv_losses_, plain.fit(X, Y, sample_weight=WEIGHT).cv_losses_)


def test_a_checkpoint_keeps_the_rounds_for_the_same_validation_rows_only(tmp_path):
    tuner = CVTuner(MODELS["catboost"], {}, cv=CV, validation_size=0.2, checkpoint=tmp_path)
    first, second = (clone(tuner).fit(X, Y) for _ in range(2))
    assert second.n_fits_ == 0
    assert_equal(second.predict_proba(X), first.predict_proba(X))
    for change in {"validation_size": 0.3}, {"random_state": 1}:
        assert clone(tuner).set_params(**change).fit(X, Y).n_fits_ == 3


def test_a_comparison_takes_a_tuner_that_stops_early():
    tuner = CVTuner(MODELS["lightgbm"], GRID, validation_size=0.2)
    result = compare_models(
        {"early": tuner, "long": LGBMClassifier(**LGBM)}, X, Y, cv=CV, loss="log_loss"
    )
    assert result.difference("early", "long")[0] > 0
    assert result.tuners["early"].best_iteration_ < 100


def test_lightgbms_class_weights_count_in_the_validation_rows():
    tuner = CVTuner(MODELS["lightgbm"], {}, cv=CV, validation_size=0.2)
    by_row = clone(tuner).fit(X, 1 + Y, sample_weight=1 + 14 * Y).summary()
    by_class = (
        tuner.set_params(param_grid={"class_weight": [{1: 1, 2: 15}]}).fit(X, 1 + Y).summary()
    )
    assert re.findall("Rounds +(.+)", by_class) == re.findall("Rounds +(.+)", by_row) != []


class SpyRanker(XGBRanker):
    def fit(self, X, y, *, qid, eval_qid, **params):
        SEEN.append(set(qid) & set(eval_qid[0]))
        return super().fit(X, y, qid=qid, eval_qid=eval_qid, **params)


def test_a_rankers_queries_stay_whole_under_any_splits():
    SEEN.clear()
    options = {"cv": KFold(3), "loss": "mse", "validation_size": 0.2, "refit": False}
    CVTuner(SpyRanker(early_stopping_rounds=3), {}, **options).fit(X, Y, qid=np.arange(300) // 10)
    assert [set()] * 3 == SEEN


@pytest.mark.parametrize("patience", [[0, 5], [5, 0]])
def test_any_candidate_that_needs_validation_data_is_refused(patience):
    tuner = CVTuner(LGBMClassifier(verbose=-1), {"early_stopping_round": patience})
    with pytest.raises(ValueError, match="validation_size"):
        tuner.fit(X, Y)
