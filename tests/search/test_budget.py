"""`max_time`, on a clock that only fits advance."""

import os

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cvkit import CVTuner
from tests.inference.support import regression
from tests.support import warnings_of

X, Y = regression(100)


def now():
    return float(os.environ["CLOCK"])


class Slow(RegressorMixin, BaseEstimator):
    def __init__(self, seconds=1, shift=0.0):
        self.seconds, self.shift = seconds, shift

    def fit(self, X, y):
        os.environ["CLOCK"] = str(now() + self.seconds)  # a global would change a checkpoint's key
        self.slope_ = 1 + self.shift
        return self

    def predict(self, X):
        return self.slope_ * X[:, 0]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setenv("CLOCK", "0")
    monkeypatch.setattr("cvkit.tuner.perf_counter", now)
    for module in "search.budget", "execution.workers":
        monkeypatch.setattr(f"cvkit.{module}.time", now)


def tuner(**options):
    model = make_pipeline(StandardScaler(), Slow())
    return CVTuner(model, {"slow__shift": np.linspace(-1, 1, 10)}, cv=4, refit=False, **options)


@pytest.mark.parametrize(
    ("seconds", "n_run"), [(0, 1), (4, 1), (4.1, 2), (22, 6), (40, 10), (np.inf, 10)]
)
def test_candidates_run_whole_until_the_time_is_up(seconds, n_run):
    found, full = tuner(max_time=seconds).fit(X, Y), tuner().fit(X, Y)
    ran = np.arange(10) < n_run
    assert_equal(found.dropped_, ~ran)
    assert found.n_fits_ == 4 * n_run
    for key in "mean_test_score", "split0_test_score", "split3_test_score":
        assert_allclose(found.cv_results_[key], np.where(ran, full.cv_results_[key], np.nan))
    alone = tuner().set_params(param_grid={"slow__shift": np.linspace(-1, 1, 10)[ran]}).fit(X, Y)
    assert_allclose(found.loss_interval_, alone.loss_interval_)
    assert (f"{10 - n_run} of 10 candidates did not run" in found.summary()) == (n_run < 10)
    assert "race" not in found.summary()


def test_cheap_candidates_do_not_let_in_many_dear_ones():
    grid = {"seconds": [0.01], "shift": range(20)}, {"seconds": [5], "shift": range(20)}
    assert (~CVTuner(Slow(), list(grid), cv=4, max_time=30).fit(X, Y).dropped_).sum() == 22


def test_the_search_goes_on_until_one_candidate_has_a_score():
    search = CVTuner(Ridge(), {"alpha": [-1, -2, 1, 2]}, max_time=0, shortcuts=False)
    assert_equal(warnings_of(search.fit, X, Y)[0].dropped_, [False, False, False, True])


@pytest.mark.parametrize("options", [{}, {"race": True}, {"optimism": "nested"}], ids=str)
def test_each_call_goes_on_from_the_checkpoint(tmp_path, options):
    calls = [tuner(max_time=10, checkpoint=tmp_path, **options).fit(X, Y) for _ in range(11)]
    unstarted = [call._result.work.n_unstarted for call in calls]
    assert unstarted[0] > unstarted[1] > unstarted[-1] == calls[-1].n_fits_ == 0
    assert calls[-1].best_index_ == tuner().fit(X, Y).best_index_
    if not options.get("race"):
        full = tuner(**options).fit(X, Y)
        assert sum(call.n_fits_ for call in calls) == full.n_fits_
        assert calls[-1].corrected_loss_ == pytest.approx(full.corrected_loss_)


@pytest.mark.parametrize(
    ("model", "grid", "cv"),
    [
        (
            make_pipeline(StandardScaler(), KNeighborsRegressor()),
            {"kneighborsregressor__n_neighbors": range(1, 30)},
            4,
        ),
        (Ridge(), {"alpha": [0.1, 1, 10]}, LeaveOneOut()),
        (
            RandomForestRegressor(random_state=0),
            {"n_estimators": [2, 4], "max_depth": [2, 30, 40]},
            3,
        ),
    ],
)
def test_an_ample_budget_shares_all_that_no_budget_does(model, grid, cv):
    plain = CVTuner(model, grid, cv=cv).fit(X, Y)
    timed = clone(plain).set_params(max_time=1000).fit(X, Y)
    assert timed.n_fits_ == plain.n_fits_
    assert_allclose(timed.cv_losses_, plain.cv_losses_)
    assert_allclose(timed.loss_interval_, plain.loss_interval_)


def test_workers_stop_too_and_finish_what_they_began():
    with joblib.parallel_config("threading"):
        found = CVTuner(Slow(), {"shift": range(40)}, cv=4, max_time=0, n_jobs=2).fit(X, Y)
    assert (~found.dropped_).sum() == 1
    assert found.n_fits_ == 4


@pytest.mark.parametrize("seconds", [-1, np.nan, "60", True])
def test_a_budget_that_is_no_time_is_refused(seconds):
    with pytest.raises(ValueError, match="max_time"):
        tuner(max_time=seconds).fit(X, Y)


class Quadratic(Slow):
    def fit(self, X, y):
        self.seconds = (len(X) / 100) ** 2
        return super().fit(X, y)


@pytest.mark.parametrize("race", [False, True])
def test_the_short_first_training_set_of_forward_splits_does_not_mislead(race):
    options = {"cv": TimeSeriesSplit(8), "max_time": 20, "race": race, "refit": False}
    CVTuner(Quadratic(), {"shift": [0], "seconds": range(300)}, **options).fit(X, Y)
    assert 20 <= now() < 24
