import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

from cvkit import bias_variance, bootstrap_fit, compare_folds
from cvkit.report.study_plots import plot_distribution, plot_parts
from tests.report.support import AWKWARD, artist, cut_off, drawn_texts, escaped, legend, ticks

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 2))
TRUTH = X @ [1.0, -2.0]
Y = TRUTH + rng.normal(size=40)


def test_bias_variance_draws_each_part():
    alphas = [100, 1, 10, 0.1]
    result = bias_variance(Ridge(), X, Y, param_grid={"alpha": alphas}, truth=TRUTH, n_resamples=3)
    given = pyplot.subplots()[1]
    ax = result.plot(given)
    assert ax is given
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "alpha")
    parts = result.loss, result.variance, result.bias_squared, result.noise
    for label, part in zip(["loss", "variance", "bias²", "noise"], parts, strict=True):
        assert_array_equal(artist(ax, label).get_xydata(), np.c_[alphas, part])
    joined = [line for line in ax.lines if line.get_linestyle() == "-"]
    assert_array_equal(joined[0].get_xydata(), np.c_[alphas, result.loss][np.argsort(alphas)])


def test_bias_variance_names_the_settings_of_several_parameters():
    grid = {"alpha": [1, 10], "fit_intercept": [True, False]}
    ax = bias_variance(Ridge(), X, Y, param_grid=grid, n_resamples=2).plot()
    assert ticks(ax) == ["1, True", "1, False", "10, True", "10, False"]
    assert ax.get_xlabel() == "alpha, fit_intercept"
    assert legend(ax) == ["loss", "variance", "bias² + noise"]
    assert not cut_off(ax)


def test_parts_mark_failures_and_outliers():
    loss = np.array([1, 2, np.nan, 1e6])
    ax = plot_parts([{"a": a} for a in range(4)], {"loss": loss, "variance": loss / 2}, None)
    assert artist(ax, "failed").get_xdata() == [2]
    assert artist(ax, "off the scale, up to 1e+06").get_xdata() == [3]
    assert ax.get_ylim()[0] < 0.5 < 2 < ax.get_ylim()[1] < 3


def test_compare_folds_draws_the_loss_and_its_spread():
    result = compare_folds(Ridge(), X, Y, n_splits=(2, 5, "loo"), loss="mse", n_repeats=3)
    ax = result.plot()
    line, _, (bars,) = ax.containers[0]
    assert ticks(ax) == ["2", "5", "leave-one-out"]
    assert_array_equal(line.get_ydata(), result.loss)
    assert_allclose([np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()], result.spread)
    assert ax.get_ylabel() == "loss (mean squared error)"


def test_compare_folds_draws_a_score_in_its_own_units():
    result = compare_folds(Ridge(), X, Y, n_splits=(2, 5), n_repeats=1)
    ax = result.plot()
    assert_allclose(ax.containers[0][0].get_ydata(), 1 - result.loss)
    assert (ax.get_ylabel(), legend(ax)) == ("R² (higher is better)", ["CV score"])


@pytest.mark.parametrize("text", AWKWARD)
def test_bootstrap_fit_names_the_chosen_value(text):
    def named(model):
        return {"first": model.coef_[0], text: model.coef_[1]}

    ax = bootstrap_fit(Ridge(), X, Y, statistic=named, n_resamples=3).plot(index=-1)
    assert escaped(text) in drawn_texts(ax)


def test_bootstrap_fit_draws_the_chosen_value():
    result = bootstrap_fit(Ridge(), X, Y, statistic=lambda model: model.coef_, n_resamples=40)
    ax = result.plot(index=1)
    bars = ax.containers[0]
    assert sum(bars.datavalues) == 40
    assert bars[0].get_x() == pytest.approx(result.distribution[:, 1].min())
    assert artist(ax, "estimate on all rows").get_xdata()[0] == result.estimate[1]
    span = artist(ax, "95% interval").get_window_extent().transformed(ax.transData.inverted())
    assert_allclose(span.intervalx, [bound[1] for bound in result.interval])


def test_a_statistic_that_varies_by_rounding_is_a_spike():
    ax = plot_distribution(np.array([1, 1 + 2e-16, 1, 1]), 1, (1, 1), 0.95, "s", None)
    (spike,) = (bar for bar in ax.containers[0] if bar.get_height())
    assert spike.get_height() == 4
    assert spike.get_width() < np.ptp(ax.get_xlim()) / 50


def test_draws_that_are_not_finite_are_counted():
    ax = plot_distribution(np.array([1, np.nan, 2]), 1, (np.nan, np.nan), 0.95, "s", None)
    assert legend(ax) == ["resamples (1 not finite)", "estimate on all rows"]
