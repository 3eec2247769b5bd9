"""The default splits, against data whose truth is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KernelDensity, KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import shuffle
from xgboost import XGBClassifier, XGBRanker

from benchmarks.row_order import KINDS, TARGETS, drift, judge, share_shuffled
from cvkit import CVTuner, KFoldSplit, RollingOriginSplit, assess, bias_variance, compare_folds
from tests.support import prose, warnings_of

pytestmark = pytest.mark.filterwarnings("ignore:The rows are ordered")
RNG = np.random.default_rng
DAYS = pd.date_range("2021-01-01", periods=1000)


def drifting(seed=0):
    paths = drift(RNG(seed), 1000, 6)
    return paths[:, :5], paths[:, 5]


def numeric(frame):
    return np.column_stack([frame[name] for name in frame.columns if name != "day"])


def without_dates(model):
    return make_pipeline(FunctionTransformer(numeric), model)


def is_shuffled(tuner):
    return isinstance(tuner.cv_, KFoldSplit)


def test_drifting_labels_score_as_chance_without_a_warning():
    def score(seed):
        X, y = drifting(seed)
        tuner, caught = warnings_of(CVTuner(KNeighborsClassifier(), {}).fit, X, y > 0)
        assert not caught
        assert "blocks of neighbouring rows" in prose(tuner)
        return tuner.best_score_

    assert np.mean([score(seed) for seed in range(10)]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "merely" not in kind][:-1])
def test_every_kind_of_dependence_keeps_the_order(kind):
    def kept(seed):
        X, y = (part[:600] for part in KINDS[kind](RNG(seed)))
        model = KNeighborsClassifier() if y.dtype == bool else KNeighborsRegressor()
        return not is_shuffled(CVTuner(model, {}, optimism=None).fit(X, y))

    assert sum(map(kept, range(5))) >= (3 if "weak" in kind else 5)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "copies" in kind or "merely" in kind])
def test_copies_do_not_flatter_and_a_sorted_table_scores_as_a_shuffled_one(kind):
    (ours, _, shuffled), met = judge(kind, 12)
    assert met
    assert "merely" in kind or ours.value > shuffled.value + 0.02


@pytest.mark.parametrize("n_rows", [20, 300])
@pytest.mark.parametrize("target", TARGETS)
def test_independent_rows_are_shuffled(target, n_rows):
    assert share_shuffled(target, n_rows, 150) >= 0.94


@pytest.mark.parametrize("hold", [np.asarray, pd.DataFrame, pl.DataFrame, np.ndarray.tolist])
def test_a_sorted_target_is_a_series_only_if_the_features_drift(hold):
    X = RNG(0).normal(size=(200, 3))
    y = X[:, 0] + RNG(1).normal(size=200)
    table, (warning,) = warnings_of(CVTuner(Ridge(), {}).fit, hold(X[y.argsort()]), np.sort(y))
    assert is_shuffled(table)
    assert "y is sorted" in str(warning.message)
    x = np.arange(30.0)
    assert not is_shuffled(CVTuner(Ridge(), {}).fit(hold(x[:, None]), x))


def test_without_y_the_features_tell():
    X, _ = drifting()
    assert not is_shuffled(CVTuner(KernelDensity(), {}).fit(X))
    assert is_shuffled(CVTuner(KernelDensity(), {}).fit(RNG(0).permutation(X)))


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_ordered_classes_are_stratified_in_row_order_without_a_warning(load):
    data, grid = load(return_X_y=True), {"n_neighbors": [1, 5]}
    tuner, caught = warnings_of(CVTuner(KNeighborsClassifier(), grid).fit, *data)
    assert not caught
    assert "in row order, since" in prose(tuner)
    tested = [test for _, test in tuner.cv_.split(*data)]
    for label in set(data[1]):
        assert (
            np.diff(np.concatenate([rows[data[1][rows] == label] for rows in tested])) > 0
        ).all()
    assert np.ptp([np.bincount(data[1][rows]) for rows in tested], axis=0).max() <= 1


@pytest.mark.parametrize("cv", [5, KFold(5)])
def test_folds_in_row_order_count_blocks_only_where_order_matters(cv):
    X, y = drifting()
    assert "blocks of neighbouring" in prose(CVTuner(Ridge(), {}, cv=cv, loss="mse").fit(X, y))
    assert "blocks of neighbouring" not in prose(
        CVTuner(Ridge(), {}, cv=cv, loss="mse").fit(*shuffle(X, y, random_state=0))
    )


def test_ten_folds_in_order_are_as_far_from_their_training_rows_as_five():
    X, y = drifting()
    tuner = CVTuner(Ridge(), {"alpha": [1, 900]}, optimism="nested").fit(X, y)

    def distances(cv):
        return [np.abs(test[:, None] - train).min(axis=1) for train, test in cv.split(X, y)]

    assert tuner.n_splits_ == 10
    assert np.min(distances(tuner.cv_)) == 51
    assert np.mean(distances(tuner.cv_)) >= np.mean(distances(KFold(5)))
    assert_allclose(
        tuner.cv_results_["split3_test_score"],
        GridSearchCV(Ridge(), tuner.param_grid, cv=tuner.cv_)
        .fit(X, y)
        .cv_results_["split3_test_score"],
    )


def test_a_shuffle_of_dependent_rows_is_noted():
    assert "may flatter" in prose(CVTuner(Ridge(), {}, cv=KFoldSplit()).fit(*drifting()))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_date_column_gives_forward_splits(frame):
    X, y = drifting()
    table = frame({"day": DAYS.to_numpy(), "a": X[:, 0], "b": X[:, 1]})
    tuner, caught = warnings_of(
        CVTuner(without_dates(KNeighborsClassifier()), {}).fit, table, y > 0
    )
    assert (type(tuner.cv_), tuner.cv_.time, caught) == (RollingOriginSplit, "day", [])


@pytest.mark.parametrize("groups", [DAYS, DAYS.strftime("%Y-%m-%d").tolist(), DAYS.date])
def test_dates_as_groups_give_forward_splits(groups):
    tuner = CVTuner(Ridge(), {}).fit(*drifting(), groups=groups)
    assert isinstance(tuner.cv_, RollingOriginSplit)


@pytest.mark.parametrize("matters", [False, True])
def test_a_date_that_orders_no_rows_is_used_only_when_named(matters):
    born = RNG(0).permutation(1000)
    table = pd.DataFrame({"day": DAYS[born], "a": RNG(1).normal(size=1000)})
    y = table["a"] + matters * born / 300
    tuner, caught = warnings_of(CVTuner(without_dates(Ridge()), {}).fit, table, y)
    assert is_shuffled(tuner)
    assert ["time=" in str(warning.message) for warning in caught] == [True] * matters


def test_dates_that_contradict_each_other_are_named():
    table = pd.DataFrame({"day": DAYS, "a": 1.0}, index=DAYS[RNG(0).permutation(1000)])
    with pytest.warns(UserWarning, match="the index and in the column 'day' contradict"):
        assert CVTuner(without_dates(Ridge()), {}).fit(table, drifting()[1]).cv_.time == "day"


def test_dates_with_gaps_keep_the_rows_in_order():
    table = pd.DataFrame({"day": DAYS.where(np.arange(1000) != 7), "a": 1.0})
    tuner = CVTuner(without_dates(Ridge()), {}).fit(table, RNG(0).normal(size=1000))
    assert not is_shuffled(tuner)


def test_forward_splits_wait_for_a_class_to_appear():
    y = (np.arange(1000) % 50 == 0) & (np.arange(1000) >= 400)
    tuner = CVTuner(LogisticRegression(), {}).fit(pd.DataFrame(drifting()[0], DAYS), y)
    assert y[next(tuner.cv_.split(y))[0]].any()


class Survival(BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def score(self, X, y):
        event = y["event"] if hasattr(y, "columns") or y.dtype.names else y
        if not event.any():
            raise ValueError("All samples are censored")
        return roc_auc_score(event, X[:, 0])


@pytest.mark.parametrize("n_events", [6, 10])
@pytest.mark.parametrize("form", ["structured", "frame", "classes"])
def test_every_fold_has_an_event(form, n_events):
    event, time = RNG(0).permutation(100) < n_events, RNG(1).exponential(size=100)
    y = {
        "structured": np.rec.fromarrays([event, time], names="event,time"),
        "frame": pd.DataFrame({"time": time, "event": event.astype(int)}),
        "classes": event,
    }[form]
    assert CVTuner(Survival(), {}).fit(1.0 * event[:, None], y).best_score_ == 1


@pytest.mark.parametrize("where", ["parameter", "column"])
def test_a_rankers_queries_stay_whole(where):
    X = pd.DataFrame({"a": RNG(0).normal(size=120), "qid": np.arange(120) // 6})
    params = {"qid": X.pop("qid")} if where == "parameter" else {}

    def whole(model, X, y):
        return float((np.bincount(X.index // 6)[X.index // 6] == 6).all())

    tuner = CVTuner(XGBRanker(n_estimators=1), {}, scoring=whole)
    assert tuner.fit(X, RNG(1).integers(3, size=120), **params).best_score_ == 1


def test_the_studies_keep_the_order_too():
    X, y = drifting()
    model = KNeighborsRegressor(1)
    assert assess(model, X, y, loss="mse").loss > y.var()
    folds = compare_folds(model, X, y, loss="mse", n_splits=[5, 10, "loo"])
    assert (folds.loss[:2] > y.var()).all()
    assert "Leave-one-out cannot" in repr(folds)
    assert bias_variance(model, X, y, n_resamples=10).loss[0] > y.var()


class PastOnly(DummyRegressor):
    def fit(self, X, y):
        self.last_ = np.asarray(X)[:, 0].max()
        return super().fit(X, y)

    def predict(self, X):
        assert np.asarray(X)[:, 0].min() > self.last_ or len(X) == 300
        return super().predict(X)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("inside", [False, True])
def test_a_search_inside_a_study_follows_the_same_dates(inside, named):
    order = RNG(0).permutation(300) if named else np.arange(300)[::-1]
    table = pd.DataFrame({"step": order, "day": DAYS[order]})
    tuner = CVTuner(PastOnly() if inside else without_dates(PastOnly()), {}, error_score="raise")
    cv = RollingOriginSplit(time="day") if named else None
    result = assess(
        without_dates(tuner) if inside else tuner, table, RNG(1).normal(size=300), cv=cv
    )
    assert np.isfinite(result.fold_losses).all()


RARE = np.arange(600) % 25 == 3


@pytest.mark.parametrize(
    ("model", "y", "scoring"),
    [
        (make_sampling_pipeline(SMOTE(), LogisticRegression()), RARE, None),
        (XGBClassifier(n_estimators=1), np.where(np.arange(600) > 540, 0, 1 + RARE), None),
        (LogisticRegression(), RARE & (np.arange(600) < 200), "roc_auc"),
        (Survival(), np.arange(600) % 70 == 3, None),
    ],
)
def test_dates_do_not_break_a_search_that_plain_folds_can_run(model, y, scoring):
    X = pd.DataFrame(RNG(0).normal(size=(len(y), 2)), DAYS[: len(y)])
    model = make_pipeline(FunctionTransformer(np.asarray), model)
    tuner = CVTuner(model, {}, scoring=scoring, error_score="raise").fit(X, y)
    assert not is_shuffled(tuner)


def test_a_short_first_training_set_is_named_in_the_error():
    with pytest.raises(ValueError, match=r"dates chose forward splits.*cv=5"):
        CVTuner(KNeighborsRegressor(15), {}).fit(pd.DataFrame({"a": 1.0}, DAYS[:48]), np.ones(48))


@pytest.mark.parametrize("first", [2, 599])
def test_two_dates_of_which_one_has_almost_no_rows(first):
    X = pd.DataFrame(RNG(0).normal(size=(600, 1)), DAYS[1 * (np.arange(600) >= first)])
    assert CVTuner(Ridge(), {}).fit(X, X[0]).n_splits_ == 10


def test_visits_of_one_patient_on_several_dates_are_warned_of():
    X, y = np.repeat(RNG(0).normal(size=(200, 2)), 3, 0), np.repeat(RNG(1).integers(2, size=200), 3)
    days = np.repeat(RNG(2).integers(300, size=200), 3) + np.tile([0, 200, 400], 200)
    with pytest.warns(UserWarning, match="pass groups"):
        CVTuner(KNeighborsClassifier(1), {}).fit(pd.DataFrame(X, DAYS[days]), y)


def test_a_few_adjacent_copies_keep_the_order():
    times = 1 + (RNG(0).random(400) < 0.03)
    X, y = RNG(1).normal(size=(400, 5)).repeat(times, 0), RNG(2).integers(2, size=400).repeat(times)
    assert not is_shuffled(CVTuner(KNeighborsClassifier(1), {}).fit(X, y))


def test_text_that_only_begins_like_dates_is_no_time():
    seasons = np.repeat([f"{year}-{year + 1 - 2000:02}" for year in range(2000, 2015)], 20)
    assert is_shuffled(
        CVTuner(Ridge(), {}).fit(pd.DataFrame({"a": 1.0}, seasons), RNG(0).normal(size=300))
    )


def test_dated_groups_that_contradict_the_index_are_kept_whole():
    X = pd.DataFrame({"a": 1.0}, DAYS)
    assert is_shuffled(CVTuner(Ridge(), {}).fit(X, drifting()[1], groups=RNG(0).permutation(DAYS)))


def test_auc_on_patients_with_one_label_each():
    groups = np.arange(100) // 10
    tuner = CVTuner(KNeighborsClassifier(), {}, scoring="roc_auc")
    assert tuner.fit(groups[:, None] % 2, groups % 2, groups=groups).best_score_ == 1


@pytest.mark.parametrize("n_rows", [1999, 2000, 2001])
def test_dates_of_birth_order_no_rows_at_any_size(n_rows):
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(RNG(0).permutation(n_rows), "D")
    X, y = pd.DataFrame({"born": born, "x": RNG(1).normal(size=n_rows)}), RNG(2).normal(size=n_rows)
    assert type(CVTuner(DummyRegressor(), {}).fit(X, y).cv_) is KFoldSplit
    for train, test in RollingOriginSplit().split(X):
        assert train.max() < test.min()


@pytest.mark.parametrize("y", [RNG(0).normal(size=1000), np.arange(1000.0)])
def test_a_missing_date_keeps_the_order_and_is_named(y):
    X = pd.DataFrame(RNG(1).normal(size=(1000, 2)), DAYS.where(np.arange(1000) != 7))
    with pytest.warns(UserWarning, match="Some dates in the index are missing"):
        tuner = CVTuner(Ridge(), {}).fit(X, y)
    assert all(np.ptp(test) < len(test) for _, test in tuner.cv_.split(X, y))
    assert "the dates in the index allow no forward splits" in prose(tuner)


def test_the_summary_says_what_became_of_groups_beside_times():
    shop, day = np.arange(120) % 12, np.arange(120) // 12
    X, y = pd.DataFrame({"t": day}), RNG(0).normal(size=120)

    def said(X, groups, cv=None):
        return prose(CVTuner(Ridge(), {}, cv=cv).fit(X, y, groups=groups))

    assert "read as the rows' times" in said(X, shop, RollingOriginSplit())
    assert "read as the rows' times" not in said(X, shop, RollingOriginSplit(time="t"))
    assert "read as the rows' times" not in said(X, DAYS[day], RollingOriginSplit())
    assert "not later dates in the index" in said(X.set_index(DAYS[day]), shop)
    assert "not later dates" not in said(X, shop)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cv", [None, 5])
def test_the_test_of_order_reads_vectors_and_infinities(cv):
    values, y = RNG(0).normal(size=(60, 3)), RNG(1).normal(size=60)
    frame = pl.DataFrame({"embedding": values, "x": values[:, 0]})
    values = np.vstack([values[1:], np.full(3, np.inf)])
    for X in (frame, values):
        tuner = CVTuner(DummyRegressor(), {}, cv=cv, loss="mse").fit(X, y)
        clean = CVTuner(DummyRegressor(), {}, cv=cv, loss="mse").fit(frame["x"].to_frame(), y)
        assert tuner.best_loss_ == clean.best_loss_
