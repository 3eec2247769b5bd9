import errno
import json
import signal
import subprocess
import sys
import threading
import types
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from cvkit import CVTuner, KFoldSplit
from cvkit.execution import checkpoint
from cvkit.execution.fingerprint import Digest
from tests.support import Unfittable, assert_identical

X, Y = load_diabetes(return_X_y=True)
SCRIPT = """
import json, os, sys
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from cvkit import CVTuner, KFoldSplit

class Tree(DecisionTreeRegressor):
    def fit(self, X, y):
        with open("fits", "a") as log:
            log.write("x")
        if os.path.getsize("fits") == 14 and "SIGNAL" in os.environ:
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
        return super().fit(X, y)

if __name__ == "__main__":
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pipeline = make_pipeline(StandardScaler(), Tree(random_state=0))
    options = {"cv": KFoldSplit(3, n_repeats=2), "loss": "mse", "refit": False}
    tuner = CVTuner(pipeline, {"tree__max_depth": [1, 2, 3, 4]}, checkpoint="saved", **options)
    tuner.fit(*load_diabetes(return_X_y=True))
    print(json.dumps([tuner.n_fits_, tuner.cv_losses_.tolist(), tuner.loss_interval_]))
"""


def search(folder, **options):
    options = {"cv": 3, "checkpoint": folder, "loss": "mse"} | options
    return CVTuner(DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2, 3, 4]}, **options)


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_a_killed_search_repeats_only_unfinished_work(tmp_path, monkeypatch, blow):
    def run():
        command = [sys.executable, "search.py"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)

    for library in ("OMP", "OPENBLAS", "MKL"):  # one thread, as here, so that sums round alike
        monkeypatch.setenv(f"{library}_NUM_THREADS", "1")
    (tmp_path / "search.py").write_text(SCRIPT)
    with monkeypatch.context() as patch:
        patch.setenv("SIGNAL", str(int(getattr(signal, blow))))
        assert run().returncode == -getattr(signal, blow)
    n_fits, losses, interval = json.loads(run().stdout)
    assert (n_fits, (tmp_path / "fits").stat().st_size) == (24 - 13, 25)
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor(random_state=0))
    grid = {"decisiontreeregressor__max_depth": [1, 2, 3, 4]}
    whole = CVTuner(model, grid, cv=KFoldSplit(3, n_repeats=2), loss="mse").fit(X, Y)
    assert (losses, tuple(interval)) == (whole.cv_losses_.tolist(), whole.loss_interval_)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": KFoldSplit(3, n_repeats=3), "return_train_score": True},
        {"optimism": "nested"},
        {"race": True, "cv": 10},
        {"n_jobs": 2},
        {"loss": None, "scoring": lambda m, X, y: {"a": m.score(X, y), "b": 0}, "refit": "a"},
    ],
)
def test_damaged_files_are_redone(tmp_path, options):
    expected = search(None, **options).fit(X, Y)
    with parallel_config("loky"):
        search(tmp_path, **options).fit(X, Y)
    cut, empty, flipped, gone = sorted(tmp_path.rglob("*.npz"))[1:9:2]
    content = bytearray(flipped.read_bytes())
    content[250] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(cut.read_bytes()[:-30])
    empty.write_bytes(b"")
    gone.unlink()
    resumed = search(tmp_path, **options | {"n_jobs": None}).fit(X, Y)
    assert resumed.n_fits_ == 4
    assert_identical(resumed, expected)
    assert search(tmp_path, **options).fit(X, Y).n_fits_ == 0


def test_kept_predictions_resume_without_pickle(tmp_path):
    X, y = load_iris(return_X_y=True)
    y = pd.Series(np.array(list("abc"))[y])
    tuner = CVTuner(
        KNeighborsClassifier(), {"n_neighbors": [1, 5]}, keep_predictions=True, checkpoint=tmp_path
    )
    first = tuner.fit(X, y).held_out()
    assert tuner.fit(X, y).n_fits_ == 0
    for key, values in tuner.held_out().items():
        assert_array_equal(values, first[key])
    for path in tmp_path.rglob("*.npz"):
        with np.load(path, allow_pickle=False) as arrays:
            assert json.loads(arrays["header"].item())["format"] == 2
            assert all(array.dtype != object for array in arrays.values())


def test_searches_that_differ_share_a_folder_but_no_results(tmp_path):
    changed = X.copy()
    changed[7, 3] += 1e-9
    runs = [
        lambda: search(tmp_path).fit(X, Y),
        lambda: search(tmp_path).fit(changed, Y),
        lambda: search(tmp_path).fit(X, Y[::-1]),
        lambda: search(tmp_path).fit(X, Y, sample_weight=Y),
        lambda: search(tmp_path).fit(X, Y, groups=np.arange(442) // 2),
        lambda: search(tmp_path, loss="mae").fit(X, Y),
        lambda: search(tmp_path, cv=KFoldSplit(3)).fit(X, Y),
        lambda: search(tmp_path).set_params(estimator__min_samples_leaf=9).fit(X, Y),
        lambda: search(tmp_path).set_params(param_grid={"max_depth": [5, 6, 7, 8]}).fit(X, Y),
    ]
    assert [run().n_fits_ for run in runs] == [12] * len(runs)
    assert [run().n_fits_ for run in runs] == [0] * len(runs)


CODE = """
import functools, numpy as np
from dataclasses import dataclass
from sklearn.base import BaseEstimator, TransformerMixin
SCALE = 2
WORDS = {"a", "b", "c"}
@functools.lru_cache
def helper(): return 3
def maker(step): return lambda X: X + step
shift = maker(4)
shift.size = 7
shift.mean = functools.wraps(np.testing.assert_equal)(lambda: 11)
shift.part = functools.update_wrapper(functools.partial(maker, step=8), maker)
@dataclass
class Settings:
    size: int = 9
class Base(TransformerMixin, BaseEstimator):
    @property
    def power(self): return 5
class Mine(Base):
    def fit(self, X, y=None, sample_weight=None, default=6): return self
    def transform(self, X):
        factor = SCALE * helper() ** self.power + Settings().size
        return [np.abs(shift(x)) * factor for x in X if x not in WORDS]
"""


def key_of(code):
    space = {"__name__": "__main__"}
    exec(code, space)
    return Digest().of(
        [("it", make_pipeline(space["Mine"](), FunctionTransformer(space["shift"])))]
    )


@pytest.mark.parametrize(
    "edit",
    ["SCALE = 2", "return 3", "maker(4", "return 5", "default=6", "= 9", "= 7", "step=8", ": 11"],
)
def test_the_key_sees_edited_code(edit):
    assert key_of(CODE) == key_of("# a comment\n\n" + CODE)
    assert key_of(CODE) != key_of(CODE.replace(edit, edit + "0"))


@pytest.mark.parametrize(
    "use",
    [
        "return users_tools.f()",
        "import users_tools as t; return t.f()",
        "from users_tools import f; return f()",
    ],
)
def test_the_key_sees_a_function_in_the_users_module(tmp_path, monkeypatch, use):
    monkeypatch.syspath_prepend(tmp_path)
    keys = set()
    for body in ("1", "22", "1"):
        (tmp_path / "users_tools.py").write_text(f"def f(): return {body}")
        monkeypatch.delitem(sys.modules, "users_tools", raising=False)
        keys.add(key_of("import users_tools\n" + CODE.replace("return 3", use)))
    assert len(keys) == 2


@pytest.mark.parametrize(
    "loss",
    [
        "lambda y, p: helper(y - p, config)",
        "partial(lambda y, p, given: helper(y - p, given), given=config)",
        "lambda y, p: abs(y - p) * getattr(config, 'UNDER')",
    ],
)
def test_the_key_sees_a_module_that_is_handed_on(tmp_path, loss):
    config = types.ModuleType("config")
    space = {"__name__": "__main__", "config": config, "partial": partial}
    exec(f"def helper(error, settings): return abs(error) * settings.UNDER\nloss = {loss}", space)
    fits = []
    for config.UNDER in (1, 5, 1):
        config.UNREAD = threading.Lock()
        fits.append(search(tmp_path, loss=space["loss"]).fit(X, Y).n_fits_)
    assert fits == [12, 12, 0]


def test_the_key_reads_values_not_memory_layout():
    def key(data):
        return Digest().of([("X", data)])

    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": pd.Categorical(["x", "y"])})
    assert key(frame) == key(pd.concat([frame[[name]] for name in frame], axis=1))
    dated = frame.set_index(pd.date_range("2020", periods=2, tz="UTC"))
    assert key(dated) == key(dated.copy()) != key(dated.shift(freq="D"))
    assert key(X) == key(np.asfortranarray(X))
    others = [
        frame.rename(columns={"a": "z"}),
        frame.astype({"c": str}),
        frame.assign(c=frame.c[::-1].values),
    ]
    others += [X, X.astype(np.float32), sparse.csr_array(X), X.reshape(-1, 5)]
    assert len({key(data) for data in [frame, *others]}) == 8


def test_the_key_reads_metadata_requests(tmp_path):
    (tmp_path / "v1-of-another-search").mkdir()
    fits = []
    with config_context(enable_metadata_routing=True):
        for weighted in (True, False, True):
            model = Ridge().set_fit_request(sample_weight=weighted)
            model.set_score_request(sample_weight=True)
            tuner = CVTuner(model, {}, cv=3, checkpoint=tmp_path)
            fits.append(tuner.fit(X, Y, sample_weight=Y).n_fits_)
    assert fits == [3, 3, 0]


def test_importing_imblearn_changes_no_key(tmp_path):
    script = """
from sklearn.cluster import KMeans
from cvkit import CVTuner
for _ in range(2):
    tuner = CVTuner(KMeans(1), {}, cv=2, checkpoint="saved")
    print(tuner.fit([[0]] * 9).n_fits_)
    import imblearn
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == [
        b"2",
        b"0",
    ]


def test_what_cannot_be_keyed_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot tell whether the metric has changed"):
        search(tmp_path, loss=lambda y, p: (y - p) ** 2 + lock.locked()).fit(X, Y)


def test_an_unwritable_folder_is_refused_before_any_fit(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(OSError, match="Cannot write to the checkpoint folder"):
        CVTuner(Unfittable(), {}, checkpoint=tmp_path / "file").fit(X, Y)
    assert (tmp_path / "file").read_text() == "mine"


def test_a_full_disk_harms_nothing_saved(tmp_path, monkeypatch):
    write = Path.write_bytes

    def until_full(path, content):
        if len(list(tmp_path.rglob("*.npz"))) < 5:
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", until_full)
        with pytest.raises(OSError, match=r"No space left.*intact"):
            search(tmp_path).fit(X, Y)
    assert not list(tmp_path.rglob("*.part"))
    assert search(tmp_path).fit(X, Y).n_fits_ == 7


def test_failed_fits_are_tried_again(tmp_path):
    tuner = CVTuner(Ridge(), {"alpha": [-1, 1]}, cv=3, checkpoint=tmp_path)
    for n_fits in (6, 3):
        with pytest.warns(match="3 fits failed"):
            assert tuner.fit(X, Y).n_fits_ == n_fits


@pytest.mark.parametrize(
    ("change", "n_fits"),
    [
        ({"param_grid": {"max_depth": [1, 2, 3, 4, 5]}}, 3),
        ({"param_grid": {"max_depth": np.arange(4, 0, -1)}}, 0),
        ({"param_grid": {"max_depth": [2, 3], "min_samples_leaf": [1, 9]}}, 6),
        ({"cv": KFoldSplit(3, n_repeats=2)}, 12),
        ({"param_grid": {"max_depth": [3, 9]}, "race": True}, 3),
    ],
)
def test_a_search_that_changes_reuses_all_that_it_has(tmp_path, change, n_fits):
    tuner = search(tmp_path, cv=KFoldSplit(3)).fit(X, Y).set_params(**change)
    expected = clone(tuner).set_params(checkpoint=None).fit(X, Y)
    assert tuner.fit(X, Y).n_fits_ <= n_fits
    assert_identical(tuner, expected)


def test_a_longer_random_search_fits_only_the_new_candidates(tmp_path):
    tuner = CVTuner(
        Ridge(solver="svd"), {"alpha": stats.expon()}, n_iter=20, cv=3, checkpoint=tmp_path
    )
    assert tuner.fit(X, Y).set_params(n_iter=22).fit(X, Y).n_fits_ == 2 * 3


def test_part_of_a_shared_fit_is_reused(tmp_path):
    tuner = CVTuner(Ridge(), {"alpha": [1, 2, 3]}, cv=3, checkpoint=tmp_path).fit(X, Y)
    losses = tuner.cv_losses_
    assert tuner.set_params(param_grid={"alpha": [3, 1]}).fit(X, Y).n_fits_ == 0
    assert_array_equal(tuner.cv_losses_, losses[[2, 0]])


def test_a_change_to_the_computations_is_a_new_key(tmp_path, monkeypatch):
    search(tmp_path).fit(X, Y)
    monkeypatch.setattr(checkpoint, "COMPUTATIONS", checkpoint.COMPUTATIONS + 1)
    assert search(tmp_path).fit(X, Y).n_fits_ == 12
