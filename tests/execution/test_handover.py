"""Where fits run under joblib's default backend, and that nothing else depends on it."""

import gc
import os
import threading
import time
import warnings
import weakref

import numpy as np
import pytest
from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_info, threadpool_limits

from cvkit import CVTuner, HoldoutSplit
from cvkit.execution import handover
from tests.execution.test_workers import TUNER, X, Y
from tests.support import assert_identical, warnings_of


@pytest.fixture(autouse=True)
def pool(monkeypatch):
    """No workers are known, and they seem too dear to start."""
    monkeypatch.setattr(handover, "FORKS", False)  # safe with one BLAS thread
    monkeypatch.setattr(handover, "POOL", handover.Pool())
    monkeypatch.setattr(handover, "START_SECONDS", 1000)


@pytest.fixture
def cheap(pool, monkeypatch):
    monkeypatch.setattr(handover, "START_SECONDS", 0)


def observe(look, fit=lambda turn: None, cv=2, **options):
    """What `look` returns after each fit: (candidates, splits)."""

    class Probe(BaseEstimator):
        def __init__(self, turn=0):
            self.turn = turn

        def fit(self, X, y):
            fit(self.turn)
            return self

        def score(self, X, y):
            return look()

    tuner = CVTuner(Probe(), {"turn": [0, 1]}, cv=cv, n_jobs=2, refit=False, **options).fit(X, Y)
    return np.transpose([tuner.cv_results_[f"split{k}_test_score"] for k in range(tuner.n_splits_)])


def wait_for_a_worker(folder):
    """A fit that, in this process, lasts until a worker has begun one."""
    caller = os.getpid()

    def fit(turn):
        if os.getpid() != caller:
            (folder / "begun").touch()
        deadline = time.monotonic() + 60
        while not (folder / "begun").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return fit


def test_a_short_search_uses_no_workers_unless_their_backend_is_named():
    assert (observe(os.getpid) == os.getpid()).all()
    with parallel_config("loky"):
        assert (observe(os.getpid) != os.getpid()).all()


@pytest.mark.parametrize("cv", [HoldoutSplit(), 3])
def test_workers_start_during_a_long_first_fit(cheap, tmp_path, cv):
    here = observe(os.getpid, wait_for_a_worker(tmp_path), cv) == os.getpid()
    assert here[0, 0]
    assert here.sum() == 1


@pytest.mark.parametrize(
    "look",
    [
        lambda: max(library["num_threads"] for library in threadpool_info()),
        lambda: get_active_backend()[0].nesting_level,
        lambda: get_config()["working_memory"],
        lambda: sum(category is BytesWarning for _, _, category, _, _ in warnings.filters),
        lambda: np.geterr()["divide"] == "raise",
    ],
    ids=["threads", "nested backend", "configuration", "filters", "errors of arithmetic"],
)
def test_fits_have_the_same_settings_here_and_on_workers(cheap, tmp_path, look):
    wait = wait_for_a_worker(tmp_path)

    def fit(turn):
        with config_context(working_memory=1), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "inside a fit", BytesWarning)
            wait(turn)

    with threadpool_limits(3), config_context(working_memory=77), np.errstate(divide="raise"):
        before = look()
        assert np.ptp(observe(look, fit)) == 0
        assert look() == before


def test_fits_here_neither_read_nor_advance_the_callers_random_state():
    np.random.seed(0)
    drawn = observe(np.random.rand)
    assert np.random.rand() == (first := np.random.RandomState(0).rand())
    assert len({first, *drawn.ravel()}) == 5


def test_a_fit_here_cannot_resize_the_pool_that_the_search_needs():
    def processes():
        with parallel_config("loky"):
            return effective_n_jobs(3)

    assert (observe(processes) == 1).all()
    assert processes() == 3


@pytest.mark.parametrize("blas", ["openblas", "mkl"])
def test_no_fit_runs_in_openblas_beside_a_fork(monkeypatch, blas):
    monkeypatch.setattr(handover, "FORKS", True)
    monkeypatch.setattr(handover, "threadpool_info", lambda: [{"internal_api": blas}])
    assert ((observe(os.getpid) == os.getpid()) == (blas == "mkl")).all()


@pytest.mark.parametrize("turn", [0.01, 2])
def test_the_data_is_freed_without_a_collection(monkeypatch, turn):
    monkeypatch.setattr(handover, "LOOK_SECONDS", 0.001)
    monkeypatch.setattr(handover.Pool, "pays", lambda _, workers, seconds, share: share > turn)
    held = weakref.ref(data := X.copy())
    gc.disable()
    try:
        clone(TUNER).set_params(n_jobs=2, refit=False).fit(data, Y)
        del data
        assert held() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("options", [{}, {"race": True}, {"cv": 3, "optimism": "nested"}])
@pytest.mark.parametrize("turn", [0.01, 0.3, 2])
def test_results_and_checkpoints_do_not_depend_on_the_moment(monkeypatch, tmp_path, options, turn):
    monkeypatch.setattr(handover, "LOOK_SECONDS", 0.001)
    monkeypatch.setattr(handover.Pool, "pays", lambda _, workers, seconds, share: share > turn)
    serial = clone(TUNER).set_params(**options)
    tuner = clone(serial).set_params(n_jobs=2, checkpoint=tmp_path).fit(X, Y)
    assert bool(handover.POOL.size) == (turn < 1)
    assert_identical(tuner, serial.fit(X, Y))
    assert tuner.n_fits_ == serial.n_fits_
    assert tuner.fit(X, Y).n_fits_ == 0


def test_warnings_come_once_and_in_order(cheap, tmp_path):
    wait = wait_for_a_worker(tmp_path)

    def fit(turn):
        wait(turn)
        warnings.warn(f"turn {turn}", stacklevel=1)

    _, caught = warnings_of(observe, lambda: 1.0, fit)
    assert [str(warning.message) for warning in caught] == ["turn 0", "turn 1"]


@pytest.mark.parametrize("failing", [0, 1], ids=["here", "on a worker"])
def test_an_error_after_the_handover_ends_the_search_quietly(cheap, tmp_path, failing):
    wait = wait_for_a_worker(tmp_path)

    def fit(turn):
        wait(turn)
        if turn == failing:
            raise KeyError("planted")
        time.sleep(60 * turn)

    def search():
        with pytest.raises(KeyError, match="planted"):
            observe(os.getpid, fit, HoldoutSplit(), error_score="raise")

    assert not warnings_of(search)[1]
    assert "cvkit-handover" not in [thread.name for thread in threading.enumerate()]


def test_workers_pay_for_long_searches_for_many_short_ones_and_while_they_wait(monkeypatch):
    monkeypatch.setattr(handover, "START_SECONDS", 1.5)
    pool = handover.Pool()
    assert not pool.pays(2, 0.1, 0.001)
    assert not pool.pays(2, 0.5, 0.5)
    assert pool.pays(2, 0.5, 0.1)
    assert pool.pays(2, 2, 0.5)
    for _ in range(1000):
        pool.spared(2, 0.03)
    assert not pool.pays(2, 0.5, 0.5)
    for _ in range(4):
        pool.spared(2, 1)
    assert pool.pays(2, 0.5, 0.5)
    pool.used(2)
    assert pool.pays(2, 0.1, 0.5)
    assert not pool.pays(4, 0.1, 0.5)
