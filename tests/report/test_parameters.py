import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform, randint, uniform
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from cvkit import CVTuner
from tests.report.support import AWKWARD, artist, cut_off, drawn_texts, escaped, search, ticks


def labels(axes):
    (legend,) = axes[0].figure.legends
    return [text.get_text() for text in legend.get_texts()]


def test_a_grid_against_grid_search():
    data, model = make_classification(90, random_state=0), DecisionTreeClassifier(random_state=0)
    grid = {"max_depth": [1, 2, 4], "min_samples_leaf": [1, 9], "splitter": ["best"]}
    axes = CVTuner(model, grid, scoring="roc_auc", cv=3).fit(*data).plot_parameters()
    expected = GridSearchCV(model, grid, scoring="roc_auc", cv=3).fit(*data)
    scores = expected.cv_results_["mean_test_score"]
    assert [ax.get_xlabel() for ax in axes] == ["max_depth", "min_samples_leaf"]
    for ax, other in zip(axes, (1, 0), strict=True):
        name = ax.get_xlabel()
        dots = np.c_[expected.cv_results_[f"param_{name}"].data, scores]
        assert_allclose(artist(ax, "candidate").get_xydata(), dots)
        star = [[expected.best_params_[name], expected.best_score_]]
        assert_allclose(artist(ax, "winner").get_xydata(), star)
        assert_allclose(
            artist(ax, "best at each value").get_ydata(), scores.reshape(3, 2).max(other)
        )
    assert labels(axes) == ["candidate", "best at each value", "winner"]


def test_a_wide_random_search_fits_on_the_page():
    long = "preprocessing__numeric_columns__imputer__strategy"
    space = {
        "a": loguniform(1e-4, 10),
        "b": uniform(),
        "c": randint(1, 5),
        "d": [None, *range(20)],
        "e": [True, False],
        "f": [f"choice {number}" for number in range(10)],
        long: ["mean", "median", None],
    }
    tuner = search(space, lambda a, b, *rest: 1 + b, n_iter=60)
    axes = tuner.plot_parameters()
    assert isinstance(axes, np.ndarray)
    assert list(axes) == axes[0].figure.axes
    assert [ax.get_xlabel().replace("\n", "") for ax in axes] == list(space)
    assert [ax.get_xscale() for ax in axes[:2]] == ["log", "linear"]
    assert sorted(ticks(axes[5])) == space["f"]
    assert labels(axes) == ["candidate", "winner"]
    assert not cut_off(axes[-1])
    for ax in axes:
        assert_array_equal(artist(ax, "candidate").get_ydata(), tuner.cv_losses_)
        assert ax.get_shared_y_axes().joined(ax, axes[0])
        assert ax.xaxis.label.get_window_extent().width < ax.bbox.width


def test_candidates_without_the_parameter_stand_last_and_apart():
    grids = [{"a": [3, 1, 2]}, {"b": [None, 5]}]
    tuner = search(grids, lambda value: value or 9)
    a, b = tuner.plot_parameters()
    assert (ticks(a), ticks(b)) == (["1", "2", "3", "not set"], ["5", "None", "not set"])
    x = artist(b, "candidate").get_xdata()
    assert_array_equal(x.round(), [2, 2, 2, 1, 0])
    assert len(set(x)) == 5
    assert artist(b, "winner").get_xdata() == x[1]


def test_failed_and_dropped_candidates_are_marked_in_every_panel():
    tuner = search({"a": range(6), "b": [1, 2]}, lambda a, b: b * 6 / a, race=True, cv=10)
    axes, dropped = tuner.plot_parameters(), tuner.dropped_ & (tuner.cv_results_["param_a"] > 0)
    assert dropped.any()
    for ax, failed in zip(axes, ([0], [1, 2]), strict=True):
        assert_array_equal(artist(ax, "failed").get_xdata(), failed)
        values = tuner.cv_results_[f"param_{ax.get_xlabel()}"][dropped]
        assert_array_equal(artist(ax, "dropped").get_xdata(), np.unique(values))
    assert labels(axes).count("dropped") == 1


def test_the_winner_need_not_be_the_best_and_stays_in_view():
    levels = [1, 1.1, 1.2, 9, 1e9]
    tuner = search({"a": range(5)}, levels.__getitem__, refit=lambda results: 3)
    (ax,) = tuner.plot_parameters()
    assert artist(ax, "winner").get_xdata() == [3]
    assert artist(ax, "off the scale, up to 1e+09").get_xdata() == [4]
    assert tuner.best_loss_ < ax.get_ylim()[1] < 12


@pytest.mark.parametrize("text", AWKWARD)
def test_users_text_stays_text(text):
    (ax,) = search({text: [text, "plain"]}, len).plot_parameters()
    assert drawn_texts(ax).count(escaped(text)) == 2  # the tick and the axis


def test_errors_name_the_fix_and_leave_no_figure():
    for grid in ({}, {"a": [1]}, {"a": [1, 1]}):
        with pytest.raises(ValueError, match="No parameter varies"):
            search(grid, lambda *values: 1).plot_parameters()
    several = {"loss": None, "scoring": ["r2", "explained_variance"], "refit": False}
    with pytest.raises(ValueError, match="set refit"):
        search({"a": [1, 2]}, float, **several).plot_parameters()
    with pytest.raises(NotFittedError):
        CVTuner(DecisionTreeClassifier(), {}).plot_parameters()
    assert not pyplot.get_fignums()
