"""scikit-learn's own tests of GridSearchCV and RandomizedSearchCV, run on CVTuner."""

import json
import os
import subprocess
import sys
from pathlib import Path

import sklearn
from sklearn.utils.fixes import parse_version

DIFFERENCE = "a documented difference: no candidate has a finite score, which is an error"
WORDING = "the wording of a message or log"
CALLBACKS = "the experimental callbacks"
HOOK = "a private hook"
EXPECTED = {
    "test_unsupported_sample_weight_scorer": DIFFERENCE,
    "test_search_cv_results_none_param": DIFFERENCE,
    "test_grid_search_failing_classifier": WORDING,
    "test_grid_search_classifier_all_fits_fail": WORDING,
    "test_callable_multimetric_error_failing_clf": WORDING,
    "test_callable_multimetric_clf_all_fits_fail": WORDING,
    "test_searchcv_raise_warning_with_non_finite_score"
    "[GridSearchCV-specialized_params0-True]": WORDING,
    "test_searchcv_raise_warning_with_non_finite_score"
    "[RandomizedSearchCV-specialized_params1-True]": WORDING,
    "test_empty_cv_iterator_error": WORDING,
    "test_search_cv_verbose_3[True]": WORDING,
    "test_custom_run_search": HOOK,
}
if parse_version(sklearn.__version__) < parse_version("1.9"):
    EXPECTED["test_random_search_bad_cv"] = WORDING  # "returned", where 1.9 and cvkit say "return"


def test_only_the_listed_items_fail(tmp_path):
    report = tmp_path / "report.json"
    environment = os.environ | {
        "CVKIT_REPORT": str(report),
        "PYTHONPATH": str(Path(__file__).parent),
    }
    command = ["-m", "pytest", "-q", "-p", "shim", "-p", "no:cacheprovider", "--pyargs"]
    module = "sklearn.model_selection.tests.test_search"
    subprocess.run([sys.executable, *command, module], cwd=tmp_path, env=environment, check=False)
    result = json.loads(report.read_text())
    callbacks = {name: CALLBACKS for name in result["failed"] if "test_search_callback" in name}
    assert all("set_callbacks" in result["failed"][name] for name in callbacks)
    assert sorted(result["failed"]) == sorted(EXPECTED | callbacks)
    assert len(set(result["reached"]) - set(result["failed"])) >= 75
