"""`bias_variance` against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from cvkit import bias_variance
from tests.inference.support import regression

KS = {"n_neighbors": [1, 5]}


def test_least_squares():
    """With p normal features and no intercept the variance is σ² p / (n - p - 1), without bias."""
    rng, results = np.random.default_rng(0), []
    for _ in range(20):
        X = rng.normal(size=(200, 20))
        model, truth = LinearRegression(fit_intercept=False), X.sum(axis=1)
        y = truth + 2 * rng.normal(size=200)
        result = bias_variance(model, X, y, truth=truth, n_resamples=15)
        results.append([result.variance, result.bias_squared, result.noise])
    assert result.train_size == 90
    variance, bias_squared, noise = np.mean(results, axis=0).ravel()
    assert variance == pytest.approx(4 * 20 / 69, rel=0.12)
    assert bias_squared == pytest.approx(0, abs=0.15)
    assert noise == pytest.approx(4, rel=0.1)


def test_k_neighbours_on_noise_have_variance_one_over_k():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)), rng.normal(size=3000)
    result = bias_variance(
        KNeighborsRegressor(), X, y, param_grid=KS, truth=np.zeros(3000), n_resamples=30
    )
    assert_allclose(result.variance, [1, 1 / 5], rtol=0.1)
    assert_allclose(result.bias_squared, 0, atol=0.05)
    assert_allclose(result.loss, [2, 1.2], rtol=0.1)


def test_a_constant_is_all_bias():
    model, X = DummyRegressor(strategy="constant", constant=1), regression()[0]
    result = bias_variance(model, X, np.full(60, 4.0), truth=np.full(60, 3.0), n_resamples=3)
    assert_allclose([result.variance, result.bias_squared, result.noise], [[0], [4], [1]])
    assert result.loss == result.bias_squared_plus_noise == 9


def test_groups_are_kept_whole():
    rng, groups = np.random.default_rng(0), np.random.default_rng(1).permutation(2000) // 20
    X, y = rng.normal(size=(100, 2))[groups], rng.normal(size=100)[groups]
    leaky, whole = (
        bias_variance(KNeighborsRegressor(1), X, y, groups=g, n_resamples=20)
        for g in (None, groups)
    )
    assert leaky.loss < 0.1 < 1 < whole.loss
    assert whole.bias_squared is whole.noise is None


def test_batches_and_repeated_outputs_change_nothing():
    (X, y), options = regression(), {"param_grid": KS, "n_resamples": 5}
    expected = bias_variance(KNeighborsRegressor(), X, y, **options)
    with config_context(working_memory=0.1):
        result = bias_variance(KNeighborsRegressor(), X, np.column_stack([y, y]), **options)
    assert_allclose([result.loss, result.variance], [expected.loss, expected.variance])
