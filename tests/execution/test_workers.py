import os
import re
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from cvkit import CVTuner, HoldoutSplit, KFoldSplit
from cvkit.execution.workers import Task, divide
from tests.planning.test_plan import plan_of
from tests.support import assert_identical, warnings_of

X, Y = load_diabetes(return_X_y=True)
PIPELINE = Pipeline([("scale", StandardScaler()), ("m", Ridge())])
GRID = [
    {"scale": [StandardScaler(), None], "m__alpha": [0.1, 10]},
    {"m": [KNeighborsRegressor()], "m__n_neighbors": [1, 9]},
    {"m": [SVR()], "m__C": [10, 100]},
    {"m": [DecisionTreeRegressor(random_state=0)], "m__max_depth": [1, 3]},
]
TUNER = CVTuner(PIPELINE, GRID, loss="mse", cv=KFoldSplit(3, n_repeats=3))


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize(
    "options", [{}, {"cv": HoldoutSplit()}, {"race": True}, {"cv": 3, "optimism": "nested"}]
)
def test_results_do_not_depend_on_n_jobs(options, backend):
    tuner = clone(TUNER).set_params(**options)
    with parallel_config(backend=backend):
        parallel = clone(tuner).set_params(n_jobs=2).fit(X, Y)
    assert_identical(parallel, tuner.fit(X, Y))
    assert parallel.n_fits_ == tuner.n_fits_


def test_a_backend_that_cannot_stream_results():
    with parallel_config(backend="multiprocessing", n_jobs=2):
        assert CVTuner(Ridge(), {"alpha": [1, 2]}).fit(X, Y).n_fits_ == 10


@pytest.mark.parametrize(("n_splits", "expected"), [(1, [[0, 2], [1, 3]]), (2, [[0, 1, 2, 3]] * 2)])
def test_a_shared_prefix_is_cut_only_for_idle_workers(n_splits, expected):
    plan = plan_of(PIPELINE, {"m": [DecisionTreeRegressor()], "m__max_depth": [1, 2, 3, 4]})
    tasks = divide([Task(None, np.arange(4))] * n_splits, n_splits, plan, workers=2)
    assert [task.candidates.tolist() for task in tasks] == expected


def test_branches_of_one_part_stay_on_one_worker(monkeypatch):
    plan = plan_of(Ridge(), {"alpha": [1, 2, 30, 40]})
    monkeypatch.setattr(type(plan[0].shortcut), "part", lambda _, step: step["alpha"] > 10)
    tasks = divide([Task(None, np.arange(4))], 1, plan, workers=4)
    assert [task.candidates.tolist() for task in tasks] == [[0, 1], [2, 3]]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_progress(capsys, n_jobs):
    tuner = CVTuner(Ridge(), {"alpha": [0.1, 1]}, cv=3, loss="rmse", n_jobs=n_jobs)
    tuner.fit(X, Y)
    assert capsys.readouterr() == ("", "")
    with parallel_config("loky"):
        tuner.set_params(verbose=1).fit(X, Y)
    out, bar = capsys.readouterr()
    assert not out
    assert re.search(rf"6/6 \[.*<00:00.*best loss {tuner.best_loss_:.4g}", bar)
    tuner.set_params(verbose=2).fit(X, Y)
    assert len(re.findall(r"\[split \d\] alpha=[\d.]+: score=", capsys.readouterr().out)) == 6


def test_fits_that_overlap_in_threads_leave_warnings_as_they_were():
    started, finished = (threading.Event(), threading.Event()), threading.Event()

    class Waiting(DummyRegressor):
        """The first fit to start is the first to end."""

        def fit(self, X, y):
            started[self.constant].set()
            (finished if self.constant else started[1]).wait(20)
            warnings.warn(f"from fit {self.constant}", stacklevel=1)
            return super().fit(X, y)

    def run(turn):
        CVTuner(Waiting(constant=turn), {}, cv=2, refit=False).fit(X, Y)
        finished.set()

    def overlap():
        hook = warnings.showwarning
        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(run, 0)
            started[0].wait(20)
            pool.submit(run, 1).result(), first.result()
        warnings.warn("later", stacklevel=1)
        return warnings.showwarning is hook

    restored, caught = warnings_of(overlap)
    assert restored
    assert sorted(str(w.message) for w in caught) == ["from fit 0", "from fit 1", "later"]


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.interval": "100ms"}),
        LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_dask_cluster_gives_the_serial_result_also_when_a_worker_dies(client, tmp_path):
    caller = os.getpid()

    class Mortal(DecisionTreeRegressor):
        """The first worker to fit it is killed, once Dask has dropped the idle one's data."""

        def fit(self, X, y):
            if os.getpid() != caller:
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    time.sleep(0.01)
                else:
                    time.sleep(3)
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(X, y)

    mortal = CVTuner(Mortal(random_state=0), {"max_depth": [1]}, loss="mse", cv=2)
    for tuner in (TUNER, mortal):
        with parallel_config(backend="dask"):
            remote = clone(tuner).fit(X, Y)
        assert_identical(remote, clone(tuner).fit(X, Y))
    assert (tmp_path / "killed").exists()
