from functools import partial

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.gaussian_process.kernels import RBF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from cvkit.utils.text import label_values, show_value
from tests.report.support import search


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (SVC, "SVC"),
        (np.log1p, "log1p"),
        (np.float32, "float32"),
        (np.float64(0.1) * 3, "0.3"),
        (partial(chi2, k=np.int64(3)), "chi2(k=3)"),
        (object(), "object"),
        (RBF(2), "RBF(length_scale=2)"),
        ("<class 'a.B'>", "\"<class 'a.B'>\""),
        (SVC(kernel="poly", C=2), "SVC(C=2, kernel='poly')"),
        (SelectKBest(chi2), "SelectKBest(score_func=chi2)"),
        (XGBClassifier(max_depth=2), "XGBClassifier(max_depth=2)"),
        (CatBoostClassifier(depth=2), "CatBoostClassifier(depth=2)"),
        (make_pipeline(StandardScaler(), SVC(C=2)), "StandardScaler() + SVC(C=2)"),
        (SVC(C=2, kernel="k" * 200), "SVC(C=2, …)"),
    ],
)
def test_values_read_as_they_were_written(value, text):
    assert show_value(value) == text


def test_labels_hold_only_the_settings_that_tell_models_apart():
    values = [
        SVC(C=2, tol=0.1),
        make_pipeline(StandardScaler(with_mean=False), SVC(tol=0.1)),
        RandomForestClassifier(5),
        "passthrough",
    ]
    labels = ["SVC(C=2)", "StandardScaler + SVC", "RandomForestClassifier", "passthrough"]
    assert label_values(values) == labels


def test_the_summary_names_a_winning_class():
    tuner = search({"model": [RandomForestClassifier, SVC]}, lambda model: len(model.__name__))
    assert "model=SVC," in tuner.summary()
