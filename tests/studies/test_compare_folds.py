"""`compare_folds` against scikit-learn and theory."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict, cross_val_score
from xgboost import XGBRanker

from cvkit import KFoldSplit, assess, compare_folds
from tests.inference.support import regression

X, Y = regression(30)
MSE = "neg_mean_squared_error"


def test_against_cross_val_score():
    model, groups = LinearRegression(), np.arange(30) % 7
    result = compare_folds(model, X, Y, n_splits=[3, "loo"], loss="mse", n_repeats=4, groups=groups)

    def summed(cv):
        """With groups every row counts equally, so each fold's loss is weighed by its rows."""
        sizes = [len(test) for _, test in cv.split(X, Y, groups)]
        return -cross_val_score(model, X, Y, scoring=MSE, cv=cv, groups=groups) * sizes / 30

    repeats = summed(KFoldSplit(3, n_repeats=4)).reshape(4, 3).sum(axis=1)
    assert_allclose(result.loss, [repeats.mean(), summed(LeaveOneGroupOut()).sum()])
    assert_allclose(result.spread, [repeats.std(ddof=1), 0])
    assert (result.seconds > 0).all()


def test_r2_is_pooled_so_that_small_folds_do_not_lower_it():
    result = compare_folds(LinearRegression(), X, Y, n_splits=[10], n_repeats=1)
    predicted = cross_val_predict(LinearRegression(), X, Y, cv=KFoldSplit(10))
    assert_allclose(result.loss, 1 - r2_score(Y, predicted))
    assert np.isnan(result.spread).all()


@pytest.mark.parametrize(
    ("scoring", "sign", "noun"),
    [
        ("explained_variance", 1, "score"),
        (lambda m, X, y: m.score(X, y), 1, "score"),
        (MSE, -1, "loss"),
    ],
)
def test_the_table_shows_the_metric_in_its_own_units(scoring, sign, noun):
    result = compare_folds(LinearRegression(), X, Y, n_splits=[3], scoring=scoring, n_repeats=1)
    scores = cross_val_score(LinearRegression(), X, Y, scoring=scoring, cv=KFoldSplit(3))
    _, header, row, *_ = map(str.split, repr(pickle.loads(pickle.dumps(result))).splitlines())
    assert header[1] == noun
    assert float(row[1]) == pytest.approx(sign * scores.mean(), rel=1e-3)


def test_the_upward_bias_shrinks_as_the_folds_grow():
    """Least squares on m rows of p normal features has the expected loss 1 + p / (m - p - 1)."""
    rng, model = np.random.default_rng(0), LinearRegression(fit_intercept=False)
    options = {"n_splits": [2, 5, 10, "loo"], "loss": "mse", "n_repeats": 1}
    data = ((rng.normal(size=(60, 15)), rng.normal(size=60)) for _ in range(40))
    losses = np.mean([compare_folds(model, *one, **options).loss for one in data], axis=0)
    assert_allclose(losses, 1 + 15 / (np.array([30, 48, 54, 59]) - 16), rtol=0.1)
    assert (np.diff(losses) < 0).all()


@pytest.mark.filterwarnings("ignore:The rows are ordered")
@pytest.mark.parametrize("scoring", ["r2", "explained_variance", "d2_absolute_error_score"])
def test_ten_folds_in_row_order_are_aggregated_as_the_default(scoring):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 1)).cumsum(axis=0)
    y = X[:, 0] + rng.normal(size=300)
    result = compare_folds(LinearRegression(), X, y, n_splits=[10], scoring=scoring)
    assert not result.shuffled
    assert_allclose(result.loss, assess(LinearRegression(), X, y, scoring=scoring).loss)


def test_a_rankers_queries_stay_whole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "qid": np.arange(200) // 10})
    y, model = rng.integers(3, size=200), XGBRanker(n_estimators=3, n_jobs=1)
    result = compare_folds(model, X, y, n_splits=[10], n_repeats=1)
    assert_allclose(result.loss, assess(model, X, y).loss)
