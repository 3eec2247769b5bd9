import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeRegressor

from cvkit import CVTuner
from tests.report.support import (
    AWKWARD,
    artist,
    cut_off,
    drawn_texts,
    escaped,
    legend,
    search,
    ticks,
)

CORRECTED = "corrected loss, 95% interval"


def valley(value):
    return 1 + 0.002 * (value - 4) ** 2


def test_curve_band_and_training_loss_are_the_tuners():
    values = [6, 1, 4, 2, 9]
    tuner = search({"a": values}, valley, return_train_score=True)
    ax, order = tuner.plot(), np.argsort(values)
    losses, errors = tuner.cv_losses_[order], tuner.cv_standard_errors_[order]
    assert_array_equal(artist(ax, "CV loss").get_xydata(), np.c_[sorted(values), losses])
    training = -tuner.cv_results_["mean_train_score"][order]
    assert_allclose(artist(ax, "training loss").get_ydata(), training)
    outline = artist(ax, "± 1 standard error").get_paths()[0].vertices
    for x, loss, error in zip(sorted(values), losses, errors, strict=True):
        assert_allclose(np.unique(outline[outline[:, 0] == x, 1]), [loss - error, loss + error])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "loss (mean absolute error)")


def test_marks_stand_at_the_minimum_the_one_se_choice_and_the_estimate():
    tuner = search({"alpha": range(1, 13)}, valley, selection="one_se")
    ax, winner = tuner.plot(), tuner.best_params_["alpha"]
    assert winner > 4
    assert_array_equal(artist(ax, "minimum").get_xydata(), [[4, tuner.cv_losses_.min()]])
    assert_array_equal(artist(ax, "one-SE choice").get_xydata(), [[winner, tuner.best_loss_]])
    point, _, (bar,) = artist(ax, CORRECTED)
    assert_array_equal(point.get_xydata(), [[winner, tuner.corrected_loss_]])
    assert_allclose(bar.get_segments()[0][:, 1], tuner.loss_interval_)


@pytest.mark.parametrize(
    ("scoring", "sign", "label"),
    [
        ("roc_auc", 1, "roc auc (higher is better)"),
        (None, 1, "accuracy (higher is better)"),
        (lambda model, X, y: 10 * model.score(X, y), 1, "<lambda> (higher is better)"),
        ("neg_brier_score", -1, "loss (brier score loss)"),
    ],
)
def test_the_metric_is_drawn_in_its_own_units(scoring, sign, label):
    data, grid = make_classification(90, random_state=0), {"C": [0.001, 0.1, 10]}
    options = {"scoring": scoring, "cv": 3, "return_train_score": True}
    tuner = CVTuner(LogisticRegression(), grid, **options).fit(*data)
    expected = GridSearchCV(LogisticRegression(), grid, **options).fit(*data)
    ax, (noun, best) = tuner.plot(), ("score", "maximum") if sign > 0 else ("loss", "minimum")
    for name, column in (("CV", "mean_test_score"), ("training", "mean_train_score")):
        drawn = artist(ax, f"{name} {noun}").get_ydata()
        assert_allclose(drawn, sign * expected.cv_results_[column])
    star = [[expected.best_params_["C"], sign * expected.best_score_]]
    assert_allclose(artist(ax, best).get_xydata(), star)
    outline = artist(ax, "± 1 standard error").get_paths()[0].vertices
    band = np.unique(outline[outline[:, 0] == 10, 1])
    assert_allclose(band.mean(), sign * expected.cv_results_["mean_test_score"][2])
    point, _, (bar,) = artist(ax, f"corrected {noun}, 95% interval")
    assert_allclose(point.get_xydata()[0, 1], sign * tuner.corrected_score_)
    assert_allclose(bar.get_segments()[0][:, 1], np.sort(sign * np.array(tuner.score_interval_)))
    assert ax.get_ylabel() == label
    assert not ax.yaxis_inverted()


def test_the_worst_scores_are_marked_at_the_bottom():
    def scoring(model, X, y):
        return model.level_ + y.mean() / 100

    levels = [0.7, 0.8, 0.75, -1e9, "fails", np.nan]
    ax = search({"a": range(6)}, lambda a: float(levels[a]), loss=None, scoring=scoring).plot()
    low, high = ax.get_ylim()
    assert 0.6 < low < 0.7 < 0.8 < high < 0.9
    for x, label in enumerate(["off the scale, down to -1e+09", "failed", "score not finite"], 3):
        ((at, height),) = artist(ax, label).get_xydata()
        assert (at, height < 0.1) == (x, True)
    assert artist(ax, "off the scale, down to -1e+09").get_marker() == "v"
    assert artist(ax, "± 1 standard error").get_paths()[0].vertices[:, 0].max() == 2


def test_what_was_not_computed_is_not_drawn():
    ax = search({"a": [1, 2, 3]}, valley, optimism=None).plot()
    assert legend(ax) == ["CV loss", "± 1 standard error", "minimum"]


def test_a_refit_functions_choice_is_marked():
    ax = search({"a": [1, 4, 9]}, valley, refit=lambda results: 2).plot()
    assert artist(ax, "winner").get_xdata() == [9]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (range(1, 51), "linear"),
        (np.linspace(0.01, 1, 8), "linear"),
        ([-100, 1, 10, 100], "linear"),
        (np.logspace(-3, 3, 7), "log"),
        ([1, 2, 4, 8, 16, 32], "log"),
        ([0, 0.001, 0.01, 0.1, 1], "symlog"),
        ([0.5], "linear"),
    ],
)
def test_the_scale_suits_the_grid_and_shows_every_value(values, scale):
    ax = search({"a": values}, np.tanh).plot()
    assert ax.get_xscale() == scale
    assert ax.get_xlim()[0] < min(values) <= max(values) < ax.get_xlim()[1]


def test_a_second_parameter_gives_a_curve_for_each_value():
    tuner = search({"a": [1, 2, 3], "b": [10, 20]}, lambda a, b: a + b)
    table = tuner.cv_losses_.reshape(3, 2)
    ax = tuner.plot()
    assert legend(ax)[:3] == ["b=10", "b=20", "± 1 standard error"]
    assert_array_equal(artist(ax, "b=20").get_ydata(), table[:, 1])
    assert_array_equal(artist(tuner.plot("b"), "a=3").get_ydata(), table[2])


def test_more_parameters_give_the_best_at_each_value():
    tuner = search({"a": [1, 2, 3], "b": [1, 3], "c": [0, 1]}, lambda a, b, c: abs(a - b) + c)
    line = artist(tuner.plot(), "CV loss, best of the other settings")
    assert_array_equal(line.get_ydata(), tuner.cv_losses_.reshape(3, 4).min(axis=1))


def test_scattered_settings_are_not_joined():
    grids = [{"a": [a], "b": [a * 7 % 10]} for a in range(10)]
    dots = artist(search(grids, max).plot(), "CV loss, other settings vary")
    assert (dots.get_linestyle(), len(dots.get_xdata())) == ("None", 10)


@pytest.mark.parametrize(
    ("values", "labels", "n_joined"),
    [
        ([None, 10, 2], ["2", "10", "None"], 2),
        (["sqrt", 0.5, 0.1], ["0.1", "0.5", "sqrt"], 2),
        ([1, 1.0, 2], ["1", "1.0", "2"], 3),
        ([np.inf, 1, 2], ["1", "2", "inf"], 2),
    ],
)
def test_numbers_among_other_values_are_sorted_and_alone_joined(values, labels, n_joined):
    tuner = search({"a": values}, lambda a: len(str(a)))
    ax = tuner.plot()
    assert ticks(ax) == labels
    offset = tuner.cv_losses_[0] - len(str(values[0]))
    expected = [len(label) + offset for label in labels[:n_joined]]
    assert_allclose(artist(ax, "CV loss").get_ydata(), expected)


def test_categories_are_dots_in_grid_order():
    tuner = search({"a": ["rbf", "linear", "poly"]}, len)
    ax = tuner.plot()
    assert ticks(ax) == ["rbf", "linear", "poly"]
    assert artist(ax, "CV loss").get_linestyle() == "None"
    assert_array_equal(artist(ax, "CV loss").get_ydata(), tuner.cv_losses_)


@pytest.mark.parametrize("n_models", [3, 14])
def test_estimators_get_labels_that_differ_and_fit(n_models):
    models = [DecisionTreeRegressor(max_depth=depth) for depth in range(1, n_models + 1)]
    ax = search({"model": models}, lambda model: model.max_depth).plot()
    assert len(set(ticks(ax))) == n_models
    assert all("max_depth" in tick or "#" in tick for tick in ticks(ax))
    assert not cut_off(ax)


def test_models_go_by_the_names_of_their_classes():
    models = [Ridge(tol=0.1), DecisionTreeRegressor(max_depth=2), LogisticRegression]
    tuner = search({"a": range(4), "model": models}, lambda a, model: a + callable(model))
    names = ["Ridge", "DecisionTreeRegressor", "LogisticRegression"]
    assert ticks(tuner.plot("model")) == names
    assert legend(tuner.plot())[:3] == [f"model={name}" for name in names]


@pytest.mark.parametrize("values", [np.logspace(-4.5, 0.5, 30), np.arange(3, 40)])
def test_many_numbers_keep_their_scale_beside_other_values(values):
    ax = search({"a": [None, *values]}, lambda a: 1).plot()
    *numbers, last = ticks(ax)
    assert last == "None"
    assert len(numbers) >= 2
    even = np.log if values[0] < 1 else np.asarray
    at = np.interp(even(list(map(float, numbers))), even(values), artist(ax, "CV loss").get_xdata())
    assert_allclose(at, ax.get_xticks()[:-1])


def test_a_grid_that_lacks_the_parameter_has_its_own_place():
    ax = search([{"b": [0]}, {"a": [3, 1, 2]}], float).plot()
    assert ticks(ax) == ["1", "2", "3", "not set"]
    assert ticks(ax)[round(artist(ax, "minimum").get_xdata()[0])] == "not set"


def test_an_empty_grid_is_one_point():
    tuner = search({}, lambda: 1)
    ax = tuner.plot()
    assert ticks(ax) == ["the estimator as given"]
    assert artist(ax, "CV loss").get_ydata() == [tuner.best_loss_]


def test_a_thousand_candidates_are_a_plain_line():
    rng = np.random.default_rng(0)
    tuner = CVTuner(Ridge(), {"alpha": np.logspace(-3, 3, 1000)}, cv=3)
    line = artist(tuner.fit(rng.normal(size=(30, 2)), rng.normal(size=30)).plot(), "CV score")
    assert_allclose(line.get_ydata(), tuner.cv_results_["mean_test_score"])
    assert not line.get_marker()


def test_failed_candidates_are_marked_in_view():
    ax = search({"a": [0, 1, 2, 3]}, lambda a: 1 / a).plot()
    assert artist(ax, "failed").get_xdata() == [0]
    assert ax.get_xlim()[0] < 0


def test_dropped_candidates_are_marked():
    tuner = search({"a": range(6)}, float, race=True, cv=10)
    assert tuner.dropped_.any()
    marks = artist(tuner.plot(), "dropped")
    assert_array_equal(marks.get_xdata(), np.flatnonzero(tuner.dropped_))


def test_a_huge_loss_does_not_flatten_the_rest():
    tuner = search({"a": range(6)}, lambda a: 1e9 if a == 5 else valley(a))
    ax = tuner.plot()
    low, high = ax.get_ylim()
    assert 1 < low < tuner.loss_interval_[0] < tuner.cv_losses_[:5].max() < high < 2
    assert artist(ax, "off the scale, up to 1e+09").get_xdata() == [5]


def test_ordinary_losses_are_all_in_view():
    tuner = search({"a": range(6)}, lambda a: 1 + 3 * a)
    assert tuner.plot().get_ylim()[1] > tuner.cv_losses_.max()


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_given_axes_are_used_and_keep_their_legend_on_the_page(layout):
    figure, axes = pyplot.subplots(1, 2, figsize=(9, 4.5), layout=layout)
    tuner = search({"alpha": range(9)}, valley, return_train_score=True)
    assert tuner.plot(ax=axes[0]) is axes[0]
    assert pyplot.get_fignums() == [figure.number]
    assert not cut_off(axes[0])
    assert axes[0].bbox.width > figure.bbox.width / 3


def test_the_check_for_cut_off_text_can_fail():
    ax = pyplot.subplots()[1]
    ax.set_xlabel("wide " * 50)
    ax.set_xticks([0], ["tall\n" * 9])
    assert cut_off(ax)


def test_marks_show_on_a_dark_background():
    with pyplot.style.context("dark_background"):
        ax = search({"a": [1, 2]}, valley).plot()
    assert to_hex(artist(ax, "minimum").get_color()) == "#ffffff"


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    def loss(y_true, y_pred):
        return np.abs(y_true - y_pred)

    loss.__name__ = text
    grid = {text: [text, "plain"], text[:8] + "2": [text, "other"]}
    drawn = drawn_texts(search(grid, lambda a, b: len(a + b), loss=loss).plot(text))
    shown = escaped(text)
    assert drawn.count(shown) == 2  # the tick and the axis
    assert f"{escaped(text[:8])}2={shown}" in drawn
    assert f"loss ({shown})" in drawn
    assert "MATH" not in drawn


def test_dollars_are_not_escaped_where_mathematics_is_off():
    with rc_context({"text.parse_math": False}):
        assert "$x$" in drawn_texts(search({"a": ["$x$", "y"]}, len).plot())


def test_errors_name_the_fix_and_leave_no_figure():
    with pytest.raises(ValueError, match=r"one of \['a'\], got 'b'"):
        search({"a": [1, 2]}, valley).plot("b")
    tuner = search({"a": [1]}, valley, loss=None, scoring=["r2", "explained_variance"], refit=False)
    with pytest.raises(ValueError, match="set refit"):
        tuner.plot()
    assert not pyplot.get_fignums()


def test_matplotlib_is_optional():
    script = """
import sys
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
import cvkit
X, y = [[0], [1], [2], [3]], [0.5, 2.5, 1.5, 3.5]
tuner = cvkit.CVTuner(Ridge(), {"alpha": [1, 2]}, cv=2).fit(X, y)
tuner.summary()
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
for plot in (
    tuner.plot,
    tuner.plot_parameters,
    lambda: cvkit.plot_splits(2, X),
    cvkit.bias_variance(Ridge(), X, y, n_resamples=2).plot,
    cvkit.compare_folds(Ridge(), X, y, n_splits=[2], n_repeats=1).plot,
    cvkit.bootstrap_fit(Ridge(), X, y, statistic=lambda m: m.coef_, n_resamples=5).plot,
):
    try:
        plot()
    except ImportError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.count("pip install matplotlib") == 6, run.stderr
