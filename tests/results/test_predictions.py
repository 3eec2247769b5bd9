import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

from cvkit import BootstrapSplit, CVTuner, KFoldSplit, LeaveOneOutSplit, RollingOriginSplit

X, Y = (part[::8] for part in load_breast_cancer(return_X_y=True))
X, Y = X[:, :3].round(), np.array(["ill", "ok"])[Y]
XR, YR = (part[:60] for part in load_diabetes(return_X_y=True))
SPLITTERS = [
    KFoldSplit(3, n_repeats=2),
    BootstrapSplit(4),
    RollingOriginSplit(3),
    LeaveOneOutSplit(),
]
each_splitter = pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
MODELS = [
    (KNeighborsClassifier(), {"n_neighbors": [1, 4]}),
    (LogisticRegression(), {"C": [0.01, 1]}),
]


@each_splitter
@pytest.mark.parametrize(("model", "grid"), MODELS)
def test_held_out_equals_a_loop(model, grid, cv):
    tuner = CVTuner(model, grid, cv=cv, keep_predictions=True).fit(X, Y)
    kept, start = pickle.loads(pickle.dumps(tuner)).held_out(1), 0
    for index, (train, test) in enumerate(cv.split(X)):
        fitted = clone(model).set_params(**tuner.cv_results_["params"][1]).fit(X[train], Y[train])
        part, start = slice(start, start + len(test)), start + len(test)
        assert_array_equal(kept["row"][part], test)
        assert_array_equal(kept["split"][part], index)
        assert_array_equal(kept["y_true"][part], Y[test])
        assert_array_equal(kept["y_pred"][part], fitted.predict(X[test]))
        assert_allclose(kept["proba"][part], fitted.predict_proba(X[test]))
    assert start == len(kept["row"])
    assert_array_equal(tuner.held_out()["y_pred"], tuner.held_out(tuner.best_index_)["y_pred"])


@each_splitter
def test_rescore_equals_a_new_search(cv):
    weight = {"sample_weight": np.random.default_rng(0).uniform(1, 4, 60)}
    metrics = [{"loss": "log_loss"}, {"scoring": "f1_macro"}]
    metrics += [{"scoring": "roc_auc"}] * (not isinstance(cv, LeaveOneOutSplit))
    searches = [
        (*MODELS[0], (X, Y), {}, metrics),
        (
            Ridge(),
            {"alpha": [0.1, 1]},
            (XR, YR),
            weight,
            [{"loss": "rmse"}, {"scoring": "neg_median_absolute_error"}, {}],
        ),
    ]
    for model, grid, data, params, metrics in searches:
        tuner = CVTuner(model, grid, cv=cv, keep_predictions=True).fit(*data, **params)
        for metric in metrics:
            expected = CVTuner(model, grid, cv=cv, **metric).fit(*data, **params).cv_losses_
            assert_allclose(tuner.rescore(**metric), expected)


def test_errors_name_the_way_out():
    with pytest.raises(ValueError, match="keep_predictions=True"):
        CVTuner(Ridge(), {}).fit(XR, YR).held_out()
    with pytest.warns(match="fits failed"):
        tuner = CVTuner(Ridge(), {"alpha": [-1, 1]}, keep_predictions=True).fit(XR, YR)
    assert np.isnan(tuner.rescore(loss="mae")).tolist() == [True, False]
    with pytest.raises(ValueError, match="it failed"):
        tuner.held_out(0)
    with pytest.raises(ValueError, match="needs the fitted estimators"):
        tuner.rescore(scoring=lambda *_: 0)
    with pytest.raises(ValueError, match="needs predict_proba"):
        tuner.rescore(loss="log_loss")


def test_a_training_set_with_one_class():
    y = np.concatenate([np.zeros(20, dtype=int), np.arange(40) % 2])
    tuner = CVTuner(RidgeClassifier(), {}, cv=RollingOriginSplit(), keep_predictions=True)
    kept = tuner.fit(XR, y).held_out()
    assert np.mean(kept["y_pred"] != kept["y_true"]) == pytest.approx(tuner.best_loss_)
    with pytest.raises(IndexError, match="there are 1 candidates"):
        tuner.held_out(1)
