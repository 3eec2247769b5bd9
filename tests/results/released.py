"""What is stored by release 0.1.0, which runs this file, and then opened by today's code."""

import pickle
import sys
import warnings
from functools import partial, update_wrapper
from pathlib import Path

import imblearn  # noqa: F401 (on scikit-learn 1.7 it alters scorers, so both processes need it)
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import cvkit
from cvkit import CVTuner

NUMBERS = X, Y = tuple(part[:120] for part in load_diabetes(return_X_y=True))
IRIS, CANCER = load_iris(return_X_y=True), load_breast_cancer(return_X_y=True)
TEXT = IRIS[0], pd.Series(np.array(list("abc"))[IRIS[1]])
DATED = pd.DataFrame(X, pd.date_range("2020", periods=120)), Y
GROUPS, WEIGHTS = {"groups": np.arange(120) % 7}, {"sample_weight": np.arange(120) % 3 + 1.0}
RIDGE = partial(CVTuner, Ridge(), {"alpha": [0.01, 1, 90]})
KNN = partial(
    CVTuner,
    make_pipeline(StandardScaler(), KNeighborsClassifier()),
    {"kneighborsclassifier__n_neighbors": [1, 5, 60]},
)
SPLITTERS = [
    cvkit.KFoldSplit(3, n_repeats=2, random_state=None),
    cvkit.HoldoutSplit(stratify=True),
    cvkit.BootstrapSplit(4),
    cvkit.LeaveOneOutSplit(),
    cvkit.RollingOriginSplit(3, gap=1),
]
TUNERS = {
    "default": (RIDGE(), NUMBERS, {}),
    "own loss": (RIDGE(loss=np.hypot, return_train_score=True), NUMBERS, WEIGHTS),
    "groups": (RIDGE(cv=3, loss="rmse"), NUMBERS, GROUPS),
    "dated": (RIDGE(), DATED, {}),
    "sorted": (RIDGE(), (X[Y.argsort()], np.sort(Y)), {}),
    "series": (RIDGE(), (X, (Y - Y.mean()).cumsum()), {}),
    "series in order": (RIDGE(cv=4), (X, (Y - Y.mean()).cumsum()), {}),
    "nested": (RIDGE(optimism="nested", cv=3, selection="one_se"), NUMBERS, {}),
    "race": (KNN(race=True), TEXT, {}),
    "auc": (KNN(scoring="roc_auc", cv=list(KFold(3).split(CANCER[0]))), CANCER, {}),
    "several": (RIDGE(scoring=["r2", "neg_max_error"], refit="r2", optimism=None), NUMBERS, {}),
    "no winner": (RIDGE(scoring=["r2", "neg_max_error"], refit=False), NUMBERS, {}),
    "one fold": (RIDGE(scoring="neg_max_error", cv=cvkit.HoldoutSplit()), NUMBERS, {}),
    "failure": (CVTuner(Ridge(), {"alpha": [-1, 1], "solver": ["svd", "auto"]}), NUMBERS, {}),
    **{type(cv).__name__: (RIDGE(cv=cv), NUMBERS, {}) for cv in SPLITTERS},
}
SPECIFICITY = update_wrapper(partial(recall_score, pos_label=0), recall_score)
SAMPLED = LGBMClassifier(subsample=0.5, subsample_freq=1, random_state=0, verbose=-1, n_jobs=1)
RESUMED = {
    "plain": (RIDGE(cv=3, loss="mse", return_train_score=True), NUMBERS, WEIGHTS),
    "default": (RIDGE(keep_predictions=True), NUMBERS, {}),
    "outputs": (RIDGE(cv=3, loss="mae"), (X, np.column_stack([Y, -Y])), {}),
    "own loss": (RIDGE(cv=3, loss=np.hypot), NUMBERS, {}),
    "nested": (RIDGE(cv=3, optimism="nested", loss="mse"), NUMBERS, {}),
    "race": (KNN(cv=cvkit.KFoldSplit(), race=True), CANCER, {}),
    "several": (KNN(cv=3, scoring=["roc_auc", "f1"], refit="f1"), CANCER, {}),
    "rows now in blocks": (KNN(cv=3), TEXT, {}),
    "groups now pooled": (RIDGE(cv=cvkit.KFoldSplit(3), loss="mse"), NUMBERS, GROUPS),
    "blocks now cut": (KNN(cv=3), CANCER, {}),
}
REDONE = {
    "lightgbm": (CVTuner(SAMPLED, {"n_estimators": [2, 4]}, cv=3), CANCER, {}),
    "impostor": (KNN(cv=3, scoring=make_scorer(SPECIFICITY)), CANCER, {}),
    "weightless": (RIDGE(cv=3), NUMBERS, {"sample_weight": np.arange(120) % 3}),
    "offset": (CVTuner(XGBRegressor(n_estimators=2), {}, cv=3), NUMBERS, {"base_margin": Y}),
}


def studies():
    return [
        cvkit.assess(RIDGE(cv=3), X, Y, cv=3, correction="burman"),
        cvkit.bias_variance(Ridge(), X, Y, n_resamples=3),
        cvkit.bootstrap_fit(Ridge(), X, Y, statistic=lambda model: model.coef_, n_resamples=9),
        cvkit.compare_folds(Ridge(), X, Y, n_splits=[2, 3], n_repeats=2),
        cvkit.selection_optimism(X**2),
    ]


def observe(tuner, X):
    """What a user can read from a tuner."""
    seen = {name: value for name, value in vars(tuner).items() if name.endswith("_")}
    seen = {name: seen[name] for name in seen if isinstance(seen[name], float | tuple | np.ndarray)}
    seen["mean"] = [v for key, v in tuner.cv_results_.items() if key.startswith("mean_test")]
    if tuner.refit:
        seen["predict"] = tuner.predict(X)
    if tuner.keep_predictions:
        last = len(tuner.dropped_) - 1 - int(tuner.dropped_[::-1].argmin())
        seen |= tuner.held_out(last) | {"rescore": tuner.rescore()}
    return seen


def store(folder):
    def dump(name, value):
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value))

    for name, (tuner, data, params) in TUNERS.items():
        for keep in (False, True):
            dump(f"{name} {keep}", tuner.set_params(keep_predictions=keep).fit(*data, **params))
            dump(f"{name} {keep} seen", (observe(tuner, data[0]), str(tuner.summary())))
    dump("unfitted", KNN(cv=SPLITTERS[-1]))
    dump("splitters", [(cv, list(cv.split(X, Y))) for cv in SPLITTERS])
    dump("studies", [(result, repr(result), vars(result)) for result in studies()])
    dump("report", tuner.summary())
    for kind, searches in (("resumed", RESUMED), ("redone", REDONE)):
        for name, (tuner, data, params) in searches.items():
            tuner.set_params(checkpoint=folder / kind / name).fit(*data, **params)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    assert Path(cvkit.__file__).is_relative_to(sys.argv[1])
    store(Path(sys.argv[1]))
