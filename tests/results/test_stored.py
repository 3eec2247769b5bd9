"""What users have stored keeps opening. The released code writes it anew, from the git history."""

import io
import os
import pickle
import pickletools
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone, is_classifier

from cvkit.report.display import number
from cvkit.results import stored
from tests.results import released
from tests.support import assert_same_scores

pytestmark = pytest.mark.filterwarnings("ignore")
RELEASE = "63b4154"
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.check_output(
        ["git", "archive", RELEASE, "cvkit", "docs", "README.md"], cwd=ROOT
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, released.__file__, folder], env=environment, check=True)
    return folder


def load(folder, name):
    return pickle.loads((folder / f"{name}.pickle").read_bytes())


def numbers_in(text):
    return set(re.findall(r"\d[\d,]*\.?\d+", text))


def unchanged_numbers(text):
    """Losses are now shown in the metric's own units, and without the folds' standard error."""
    own_units = "(1 - " in text or "(-" in text
    text = re.sub(r"(?i)standard error +\S+", "", text)
    return numbers_in(re.sub(r"(?m)^  \w+ loss .*", "", text) if own_units else text)


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("name", released.TUNERS)
def test_a_released_tuner_opens_whole(folder, name, keep):
    (seen, summary), (_, data, params) = load(folder, f"{name} {keep} seen"), released.TUNERS[name]
    old = load(folder, f"{name} {keep}")
    for tuner in (old, pickle.loads(pickle.dumps(old))):
        now = released.observe(tuner, data[0])
        if keep:
            assert_allclose(now.pop("rescore"), seen["rescore"])
        assert_equal(now, {key: value for key, value in seen.items() if key != "rescore"})
        assert unchanged_numbers(summary) <= numbers_in(tuner.summary())
        if np.isfinite(tuner.corrected_score_):
            assert number(abs(tuner.corrected_score_)) in tuner.summary()
            assert tuner.corrected_score_ in tuner.estimates()["corrected"]
        if keep and np.isfinite(tuner.corrected_score_):
            anew = tuner.estimates("accuracy" if is_classifier(tuner) else "r2")
            assert anew["low"] < anew["corrected"] <= anew["score"]
        assert tuner.summary() == old.summary()
        assert repr(tuner) == repr(clone(tuner))
    if old.refit:
        assert old.plot().get_lines()
        pyplot.close("all")
    assert_same_scores(clone(old).fit(*data, **params), old.fit(*data, **params))


def test_released_splitters_and_unfitted_tuners(folder):
    for cv, splits in load(folder, "splitters"):
        assert_equal(list(cv.split(released.X, released.Y)), splits)
        assert repr(cv).startswith(type(cv).__name__)
    assert clone(load(folder, "unfitted")).fit(*released.CANCER).n_splits_ == 3


def test_released_results(folder):
    for result, text, fields in load(folder, "studies"):
        if not hasattr(result, "spread"):  # its table is now in the metric's own units
            assert unchanged_numbers(text) <= numbers_in(repr(result))
        if hasattr(result, "estimates"):
            assert np.ptp([result.estimates()[end] for end in ("low", "high")]) == pytest.approx(
                np.ptp(result.interval)
            )
        assert_equal({name: getattr(result, name) for name in fields}, fields)
        assert result._repr_html_()
        if hasattr(result, "plot"):
            assert result.plot().has_data()
    pyplot.close("all")
    assert "CVTuner" in load(folder, "report")._repr_html_()


def test_a_released_tuner_opens_in_a_process_that_has_imported_nothing(folder):
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).summary())"
    command = [sys.executable, "-c", code, folder / "groups True.pickle"]
    assert "Winner" in subprocess.check_output(command, cwd=ROOT, text=True)


def resume(folder, kind, name):
    tuner, data, params = getattr(released, kind.upper())[name]
    saved = folder / kind / name
    before = {path: path.read_bytes() for path in saved.rglob("*.*")}
    resumed = clone(tuner).set_params(checkpoint=saved).fit(*data, **params)
    fresh = clone(tuner).set_params(checkpoint=None).fit(*data, **params)
    assert before == {path: path.read_bytes() for path in before}
    assert_same_scores(resumed, fresh)
    return resumed, fresh


@pytest.mark.parametrize("name", released.RESUMED)
def test_a_released_checkpoint_resumes(folder, name):
    resumed, fresh = resume(folder, "resumed", name)
    assert resumed.n_fits_ == 0
    if name in ("blocks now cut", "several"):  # its sums cannot be divided anew, so folds are drawn
        assert resumed.loss_interval_[0] < fresh.corrected_loss_ < resumed.loss_interval_[1]
    else:
        assert_allclose(resumed.loss_interval_, fresh.loss_interval_)


@pytest.mark.parametrize("name", released.REDONE)
def test_released_work_that_may_be_wrong_is_redone(folder, name):
    resumed, fresh = resume(folder, "redone", name)
    assert resumed.n_fits_ == fresh.n_fits_ > 0


@pytest.mark.parametrize(
    "page", ["README", "from-gridsearchcv", "long-searches", "splitting", "statistics", "tuning"]
)
def test_the_released_manual_still_runs(folder, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path,) = folder.rglob(f"{page}.md")
    variables = {"__name__": "__main__"}
    for block in re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text("utf-8")):
        exec(block, variables)
    pyplot.close("all")
    assert np.isfinite(variables.get("tuner", variables.get("after")).best_loss_)


@pytest.mark.parametrize("name", released.TUNERS)
def test_a_tuner_is_stored_as_plain_data(name):
    tuner, data, params = released.TUNERS[name]
    tuner = clone(tuner).set_params(keep_predictions=True).fit(*data, **params)
    content = pickle.dumps(tuner)
    named = {text for _, text, _ in pickletools.genops(content) if str(text).startswith("cvkit.")}
    splitters = {type(cv).__module__ for cv in released.SPLITTERS}
    assert named <= {"cvkit.tuner", "cvkit.metrics.functions", *splitters}
    assert pickle.loads(content).summary() == tuner.summary()


def test_a_newer_format_is_refused(monkeypatch):
    tuner = released.RIDGE().fit(*released.NUMBERS)
    with monkeypatch.context() as patch:
        patch.setattr(stored, "FORMAT", stored.FORMAT + 1)
        content = pickle.dumps(tuner)
    with pytest.raises(ValueError, match="by a later cvkit"):
        pickle.loads(content)
