"""Each example runs, saves its figures, and bears out what docs/examples.md says of it."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "examples.md").read_text(encoding="utf-8")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run an example and return its variables. It must save just the figures of its section."""

    def run(name):
        script = str(DOCS / "examples" / f"{name}.py")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [script, "figures"])
        variables = runpy.run_path(script, run_name="__main__")
        (section,) = (part for part in PAGE.split("\n## ") if f"(examples/{name}.py)" in part)
        saved = list(tmp_path.glob("figures/*"))
        assert {path.name for path in saved} == set(re.findall(r"\(images/(.+?)\)", section))
        for path in saved:
            assert pyplot.imread(path).shape == pyplot.imread(DOCS / "images" / path.name).shape
        return variables

    yield run
    pyplot.close("all")


def test_every_example_has_a_test():
    assert {f"test_{path.stem}" for path in DOCS.glob("examples/*.py")} <= set(globals())


def test_tune_knn(run, capsys, monkeypatch):
    for name in [name for name in sys.modules if name.partition(".")[0] == "matplotlib"]:
        monkeypatch.setitem(sys.modules, name, None)
    tuner = run("tune_knn")["tuner"]
    monkeypatch.undo()
    assert tuner.best_loss_ < tuner.corrected_loss_ < 0.05
    assert capsys.readouterr().out == f"{tuner.summary()}\n"


def test_choosing_k(run):
    example = run("choosing_k")
    best, corrected, edges = example["best"], example["corrected"], example["edges"]
    assert best.mean() == pytest.approx(0.44, abs=0.005)
    assert corrected.mean() == pytest.approx(0.49, abs=0.01)
    assert edges[0] < best.min() < corrected.max() < edges[-1]
    assert example["typical"].best_loss_ == pytest.approx(np.median(best))
    assert example["real"].best_loss_ == pytest.approx(0.030, abs=0.0005)


def test_auto_degree(run):
    example = run("auto_degree")
    single, tenfold, (loo,) = (np.array(runs) for runs in example["curves"].values())
    assert_allclose(loo[:5], [24.23151, 19.24821, 19.33498, 19.42443, 19.03321], atol=1e-5)
    assert np.ptp(single[:, 1]) > 7
    assert np.ptp(tenfold[:, 1]) < 0.5
    assert (single.argmin(axis=1).min() + 1, single.argmin(axis=1).max() + 1) == (2, 9)
    assert (tenfold.argmin(axis=1) + 1 == 7).sum() == 9
    assert [values.argmin() + 1 for values in (loo, *example["criteria"].values())] == [7, 7, 2]


def test_true_curve(run):
    example = run("true_curve")
    (true, *estimates), parts = example["curves"].values(), example["parts"]
    for losses in estimates:
        assert true[losses.argmin()] < 1.01 * true.min()
        assert losses.min() > true.min()
    assert parts.variance[0] == pytest.approx(1, abs=0.15)
    assert parts.variance[-1] < 0.2 < 1.5 < parts.bias_squared[-1]
    assert parts.loss.argmin() < true.argmin()


def test_how_many_folds(run):
    example = run("how_many_folds")
    given, fresh = example["errors"].values()
    for measure in example["measures"].values():
        for error in (given, fresh):
            assert (np.diff(measure(error)) < 0).all()
    assert given.mean(axis=0)[[0, 3]] == pytest.approx([0.4, 0.05], abs=0.02)
    assert (np.mean(given**2, axis=0) > np.mean(fresh**2, axis=0)).all()


def test_patients(run):
    example = run("patients")
    (leaky, whole), (leaky_truth, truth) = (
        example["tuners"].values(),
        example["true_losses"].values(),
    )
    assert leaky.best_params_["n_neighbors"] < 5 < whole.best_params_["n_neighbors"]
    assert 5 * leaky.loss_interval_[1] < leaky_truth
    assert whole.loss_interval_[0] < truth < min(whole.loss_interval_[1], leaky_truth)


def test_time_series(run):
    example = run("time_series")
    (shuffled, forward), futures = example["tuners"].values(), [*example["future_losses"].values()]
    assert 4 * shuffled.best_loss_ < futures[0]
    assert forward.best_loss_ == pytest.approx(futures[1], rel=0.1)
    assert type(forward.cv_).__name__ == "RollingOriginSplit"
