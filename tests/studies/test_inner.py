"""A search inside a study sees the same time order, weights and copies of rows as the study."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from cvkit import CVTuner, HoldoutSplit, LeaveOneOutSplit, RollingOriginSplit, assess, bootstrap_fit
from tests.inference.support import regression

X, Y = regression(100)


def test_the_outer_splits_run_forward_if_the_inner_ones_do():
    times = np.arange(200.0)
    data = times[:, None], times // 25 % 2
    tuner = CVTuner(KNeighborsClassifier(1), {}, cv=TimeSeriesSplit(5))
    assert assess(tuner, *data).loss == pytest.approx(tuner.fit(*data).best_loss_)


class PastOnly(Ridge):
    def fit(self, X, y):
        self.last_ = X[:, 0].max()
        return super().fit(X, y)

    def predict(self, X):
        # The training loss is the one prediction on all rows.
        assert X[:, 0].min() > self.last_ or len(X) == len(Y)
        return super().predict(X)


def test_the_inner_splits_run_forward_if_the_outer_ones_do():
    times, tuner = np.random.default_rng(0).permutation(100), CVTuner(PastOnly(), {"alpha": [1, 9]})
    result = assess(tuner, np.c_[times, X], Y, cv=RollingOriginSplit(), groups=times)
    assert len(result.selected) == 5


def test_the_last_steps_weights_weigh_the_outer_score():
    pipeline = Pipeline([("m", DummyRegressor(strategy="constant", constant=9))])
    tuner, weights = CVTuner(pipeline, {}, loss="mse", cv=2), {"m__sample_weight": [1, 9, 1, 9]}
    assert assess(tuner, X[:4], [0, 10, 0, 10], cv=KFold(2), params=weights).loss == 9


@pytest.mark.parametrize("cv", [LeaveOneOutSplit(), HoldoutSplit(n_repeats=3)])
def test_copies_of_a_row_stay_on_one_side_of_the_inner_splits(cv):
    def losses(cv):
        tuner, noise = CVTuner(KNeighborsClassifier(1), {}, cv=cv), np.arange(40) % 2
        return bootstrap_fit(tuner, X[:40], noise, statistic=lambda t: t.best_loss_, n_resamples=6)

    assert losses(cv).distribution.mean() > 0.35
    with pytest.raises(ValueError, match="copies on both sides"):
        losses(KFold(3, shuffle=True))


def test_a_missing_interval_has_a_reason():
    result = assess(Ridge(), X, Y, cv=HoldoutSplit(), scoring="neg_median_absolute_error")
    assert "too few independent units" in repr(result)


def test_a_correction_stays_within_the_range_of_the_loss():
    options = {"scoring": "f1", "correction": "burman"}
    rng = np.random.default_rng(0)
    data = rng.normal(size=(100, 3)), np.arange(100) < 4
    assert assess(KNeighborsClassifier(3), *data, **options).corrected_loss == 1
