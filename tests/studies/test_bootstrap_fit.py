"""`bootstrap_fit` against scipy and theory."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import bootstrap
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from cvkit import bootstrap_fit
from cvkit.utils.validation import draw_seed
from tests.inference.support import regression

X, Y = regression(40)


def mean(model):
    return model.constant_.item()


def test_the_mean_against_scipy_on_the_same_draws():
    options = {"n_resamples": 100, "confidence_level": 0.9}
    result = bootstrap_fit(DummyRegressor(), X, Y, statistic=mean, **options)
    rng = np.random.default_rng(draw_seed(0))
    expected = bootstrap((Y,), np.mean, method="percentile", rng=rng, **options)
    assert_allclose(result.distribution, expected.bootstrap_distribution)
    assert_allclose(result.interval, expected.confidence_interval)
    assert_allclose(result.standard_error, expected.standard_error)
    assert_allclose(result.estimate, Y.mean())


def test_the_bias_of_a_variance_is_minus_one_nth_of_it():
    result = bootstrap_fit(StandardScaler(), X[:6], statistic=lambda model: model.var_)
    assert result.distribution.shape == (1000, 3)
    assert_allclose(result.bias, -X[:6].var(axis=0) / 6, rtol=0.3)


def test_whole_groups_are_drawn():
    groups, options = np.repeat(np.arange(40), 3), {"statistic": mean, "n_resamples": 30}
    copies = bootstrap_fit(DummyRegressor(), X[groups], Y[groups], groups=groups, **options)
    expected = bootstrap_fit(DummyRegressor(), X, Y, **options)
    assert_allclose(copies.distribution, expected.distribution)


def test_a_statistic_must_keep_its_shape():
    def ragged(model):
        return np.zeros(1 + np.isclose(mean(model), Y.mean()))

    with pytest.raises(ValueError, match="another shape"):
        bootstrap_fit(DummyRegressor(), X, Y, statistic=ragged, n_resamples=5)


def slopes(wrap):
    def statistic(model):
        return wrap(dict(zip("abc", model.coef_, strict=True)))

    noise = np.random.default_rng(1).normal(size=len(X))
    return bootstrap_fit(LinearRegression(), X, noise, statistic=statistic, n_resamples=12)


@pytest.mark.parametrize(
    "wrap",
    [
        dict,
        pd.Series,
        lambda named: pd.Series(named, dtype=object),
        lambda named: pd.Series(named).sort_values(),
        lambda named: pd.DataFrame([named]),
        lambda named: pl.DataFrame([named]),
    ],
)
def test_named_values_are_shown_and_matched_by_name(wrap):
    result, plain = slopes(wrap), slopes(lambda named: list(named.values()))
    order = ["abc".index(name) for name in result.names]
    assert_allclose(result.distribution.reshape(12, 3), plain.distribution[:, order])
    rows = [line.split() for line in repr(result).splitlines()[2:]]
    assert [row[0] for row in rows] == list(result.names)
    assert_allclose([float(row[1]) for row in rows], plain.estimate[order], rtol=1e-3)
    assert plain.names is None


def test_a_frame_names_rows_and_columns():
    result = slopes(lambda named: pd.DataFrame({"slope": named, "one": 1}))
    assert result.names[:3] == ("a, slope", "a, one", "b, slope")
    assert result.estimate.shape == (3, 2)


def test_names_must_not_change():
    with pytest.raises(ValueError, match="other names"):
        slopes(lambda named: pd.Series(named).nlargest(1))


@pytest.mark.parametrize(
    "value", [{"a": "text"}, {"a": [1, 2]}, {"a": [1, 2], "b": 3}, {"a": None}]
)
def test_each_name_takes_one_number(value):
    with pytest.raises(TypeError, match="statistic must return"):
        slopes(lambda named: value)


def test_the_given_estimator_is_not_fitted():
    model = LinearRegression()
    bootstrap_fit(model, X, Y, statistic=lambda fitted: fitted.coef_, n_resamples=2)
    assert not hasattr(model, "coef_")
