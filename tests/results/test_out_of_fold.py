import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from cvkit import CVTuner, HoldoutSplit, KFoldSplit, RollingOriginSplit
from tests.inference.support import regression

X, NUMBERS = regression(45)
TEXT = np.array(["low", "middle", "high"])[np.digitize(NUMBERS, [-0.5, 0.5])]
LOGISTIC, RIDGE = (LogisticRegression(), {"C": [0.01, 1]}), (Ridge(), {"alpha": [100, 1]})
KNN = KNeighborsClassifier(), {"n_neighbors": [1, 5]}
CASES = [
    (RIDGE, NUMBERS, "predict"),
    (RIDGE, np.column_stack([NUMBERS, -NUMBERS]), "predict"),
    (KNN, pd.Series(TEXT, index=np.arange(45)[::-1]), "predict"),
    (KNN, np.column_stack([NUMBERS > 0, NUMBERS > 1]).astype(int), "predict"),
    (LOGISTIC, TEXT, "predict_proba"),
    (LOGISTIC, TEXT, "predict_log_proba"),
    (LOGISTIC, NUMBERS > 0, "decision_function"),
]


def fit(model, y, cv):
    return CVTuner(*model, cv=cv, keep_predictions=True).fit(X, y)


def candidate(tuner, index):
    return tuner.estimator.__class__(**tuner.cv_results_["params"][index])


@pytest.mark.parametrize("cv", [KFold(4, shuffle=True, random_state=0), LeaveOneOut()], ids=repr)
@pytest.mark.parametrize(("model", "y", "method"), CASES)
def test_they_are_those_of_cross_val_predict(model, y, method, cv):
    tuner = fit(model, y, cv)
    for index in None, 0:
        own = candidate(tuner, tuner.best_index_ if index is None else index)
        found, expected = (
            tuner.out_of_fold(method, index),
            cross_val_predict(own, X, y, cv=cv, method=method),
        )
        assert found.shape == expected.shape
        (assert_allclose if found.dtype.kind == "f" else assert_equal)(found, expected)


@pytest.mark.parametrize(("model", "y", "method"), [CASES[i] for i in (1, 2, 3, 4)])
def test_repeats_are_averaged_or_put_to_a_vote(model, y, method):
    splits = list(KFoldSplit(3, n_repeats=3).split(X))
    tuner = fit(model, y, splits)
    each = [
        cross_val_predict(candidate(tuner, 0), X, y, cv=splits[i : i + 3], method=method)
        for i in (0, 3, 6)
    ]
    found = tuner.out_of_fold(method, 0)
    if model is KNN:
        votes = pd.DataFrame(np.reshape(each, (3, -1))).mode().iloc[0]
        assert found.ravel().tolist() == votes.tolist()
    else:
        assert_allclose(found, np.mean(each, axis=0))


@pytest.mark.parametrize("cv", [HoldoutSplit(), RollingOriginSplit(2)], ids=repr)
@pytest.mark.parametrize(("model", "y", "method"), [CASES[i] for i in (0, 2, 4)])
def test_rows_never_tested_are_missing(model, y, method, cv):
    tuner = fit(model, y, cv)
    found, held_out = tuner.out_of_fold(method), tuner.held_out()
    assert_equal(
        pd.DataFrame(found).notna().all(axis=1).to_numpy(), np.isin(np.arange(45), held_out["row"])
    )
    assert (
        found[held_out["row"]].tolist()
        == held_out["y_pred" if method == "predict" else "proba"].tolist()
    )


def test_what_is_missing_is_named():
    with pytest.raises(ValueError, match="keep_predictions"):
        CVTuner(*RIDGE).fit(X, NUMBERS).out_of_fold()
    for method, message in ("predict_proba", "lacks it"), ("transform", "must be one of"):
        with pytest.raises(ValueError, match=message):
            fit(RIDGE, NUMBERS, 3).out_of_fold(method)
