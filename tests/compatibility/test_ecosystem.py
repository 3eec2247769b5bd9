"""CVTuner beside the libraries and meta-estimators that users combine it with."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder
from xgboost import XGBClassifier

from cvkit import CVTuner
from tests.support import assert_matches_grid_search, shuffled

X, Y = make_classification(150, 6, weights=[0.7], flip_y=0.1, random_state=0)
TABLE = {
    "a": X[:, 0],
    "b": X[:, 1],
    "town": np.array(list("wxyz"))[np.digitize(X[:, 2], [-1, 0, 1])],
}
KS = {"kneighborsclassifier__n_neighbors": [1, 4, 9]}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "encoder", [OneHotEncoder(sparse_output=False), TargetEncoder(shuffle=False)]
)
def test_column_transformer(encoder, frame, output):
    if sklearn.__version__.startswith("1.7") and (frame is pl.DataFrame or output == "polars"):
        pytest.skip("the ColumnTransformer of scikit-learn 1.7 cannot read polars 2")
    columns = ColumnTransformer([("n", StandardScaler(), ["a", "b"]), ("c", encoder, ["town"])])
    pipeline = make_pipeline(columns, KNeighborsClassifier()).set_output(transform=output)
    grid = KS | {"columntransformer__n__with_std": [True, False]}
    tuner = assert_matches_grid_search(
        pipeline, grid, frame(TABLE), Y, cv=3, return_train_score=True
    )
    assert tuner.feature_names_in_.tolist() == list(TABLE)
    assert tuner.n_fits_ == 6


def test_transformed_target():
    model = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    assert_matches_grid_search(model, {"regressor__alpha": [1, 100]}, X, np.exp(X[:, 0]), cv=3)


def test_a_sampling_pipeline_resamples_only_its_training_rows():
    pipeline = make_sampling_pipeline(SMOTE(random_state=0), KNeighborsClassifier())
    tuner = assert_matches_grid_search(pipeline, KS, X, Y, cv=3)
    assert "150 rows" in tuner.summary()


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc"])
@pytest.mark.parametrize(
    "model",
    [LGBMClassifier(verbose=-1, n_jobs=1), XGBClassifier(enable_categorical=True, n_jobs=1)],
)
def test_boosting_libraries_with_categories(model, scoring):
    frame = pd.DataFrame(TABLE).astype({"town": "category"})
    grid = {"n_estimators": [2, 6], "max_depth": [1, 3]}
    tuner = assert_matches_grid_search(model, grid, frame, Y, cv=3, scoring=scoring, tolerance=1e-6)
    assert tuner.n_fits_ == 6


def both(wrap):
    return [
        wrap(s(KNeighborsClassifier(), {"n_neighbors": [1, 4, 9]}, cv=3))
        for s in (CVTuner, GridSearchCV)
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda search: CalibratedClassifierCV(search, cv=2),
        lambda search: StackingClassifier([("s", search)], LogisticRegression(), cv=2),
        lambda search: make_pipeline(StandardScaler(), search),
    ],
)
def test_inside_meta_estimators(wrap):
    assert_allclose(*(model.fit(X, Y).predict_proba(X) for model in both(wrap)))


def test_inside_cross_validate():
    assert_allclose(
        *both(lambda search: cross_validate(search, X, Y, cv=shuffled(3))["test_score"])
    )


def test_routed_groups_reach_a_nested_tuner():
    groups, tuner = np.arange(150) % 9, CVTuner(KNeighborsClassifier(), {"n_neighbors": [1, 4]})
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            tuner, X, Y, cv=GroupKFold(3), params={"groups": groups}, return_estimator=True
        )
    assert [fitted.n_splits_ for fitted in result["estimator"]] == [6, 6, 6]
