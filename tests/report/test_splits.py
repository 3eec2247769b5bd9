from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from cvkit import (
    BootstrapSplit,
    HoldoutSplit,
    KFoldSplit,
    LeaveOneOutSplit,
    RollingOriginSplit,
    plot_splits,
)
from cvkit.report.splits import ROLES
from tests.report.support import AWKWARD, cut_off, drawn_texts, escaped, legend, ticks

X = np.zeros((24, 1))


def roles(ax):
    return np.array(list(ROLES))[ax.images[0].get_array()]


@pytest.mark.parametrize(
    "cv",
    [
        KFoldSplit(3, n_repeats=2),
        HoldoutSplit(),
        BootstrapSplit(4),
        LeaveOneOutSplit(),
        RollingOriginSplit(3, gap=2, window=5),
        KFold(4),
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_each_cell_shows_its_rows_role(cv):
    ax = plot_splits(cv, X)
    for bar, (train, test) in zip(roles(ax), cv.split(X), strict=True):
        for row, role in enumerate(bar):
            times = min(2, list(train).count(row))
            assert role == (
                "test" if row in test else ["unused", "train", "train, repeated"][times]
            )
    assert set(legend(ax)) == set(roles(ax).flat)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("row", "split")


def test_scattered_groups_are_brought_together():
    groups = np.arange(24) % 6
    ax = plot_splits(3, X, groups=groups)
    by_group = roles(ax).reshape(3, 6, 4)
    assert (by_group == by_group[..., :1]).all()
    assert_array_equal(ax.images[1].get_array()[0], np.sort(groups) % 2)
    assert ax.get_xlabel() == "row, sorted by group"
    assert not cut_off(ax)


def test_a_leak_is_drawn_and_not_refused():
    by_group = roles(plot_splits(KFold(4), X, groups=np.arange(24) % 6)).reshape(4, 6, 4)
    assert ((by_group == "test").sum(axis=2) == 1).all()


@pytest.mark.parametrize("source", ["index", "groups"])
def test_rows_are_put_in_order_of_time(source):
    times = pd.date_range("2020", periods=24)[np.random.default_rng(0).permutation(24)]
    if source == "index":
        ax = plot_splits(None, pd.DataFrame(X, times))
    else:
        ax = plot_splits(RollingOriginSplit(), X, groups=times)
    assert_array_equal(roles(ax), roles(plot_splits(RollingOriginSplit(), X)))
    assert (ax.get_xlabel(), len(ax.images)) == ("date", 1)


@pytest.mark.parametrize(
    ("step", "zone", "form"),
    [("D", None, "%Y-%m-%d"), ("MS", None, "%Y-%m-%d"), ("h", "Asia/Tokyo", "%Y-%m-%d\n%H:%M")],
)
def test_dates_stand_where_each_test_period_starts(step, zone, form):
    dates = pd.date_range("2020", periods=12, freq=step, tz=zone)
    panel = pd.DataFrame({"shop": np.repeat([0, 1], 12), "when": dates.append(dates)})
    ax = plot_splits(RollingOriginSplit(3, time="when"), panel)
    shown = dict(zip(ax.get_xticks() + 0.5, ticks(ax), strict=True))
    assert {0, 6, 12, 18} <= set(shown)
    assert all(text == dates[int(row) // 2].strftime(form) for row, text in shown.items())


def test_dates_do_not_run_into_each_other():
    dated = pd.DataFrame(np.zeros(900), pd.date_range("2020", periods=900))
    ax = plot_splits(RollingOriginSplit(25), dated)
    assert not cut_off(ax)
    boxes = [text.get_window_extent() for text in ax.get_xticklabels()]
    assert len(boxes) > 3
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    assert ax.get_xlabel() == "date (500 of 900 rows drawn)"


def test_times_that_are_no_dates_leave_row_numbers():
    ax = plot_splits(RollingOriginSplit(), X, groups=np.arange(24)[::-1])
    assert ax.get_xlabel() == "row, sorted by time"


def test_classes_get_a_strip_and_stratify_an_integer():
    y = np.repeat(["ill", "ok"], [8, 16])
    ax = plot_splits(4, X, y)
    assert_array_equal(ax.images[1].get_array()[0], y == "ok")
    assert ((roles(ax) == "test")[:, :8].sum(axis=1) == 2).all()
    assert legend(ax) == ["train", "test", "class ill", "class ok"]


def test_many_classes_keep_distinct_colours():
    strip = plot_splits(2, X, np.arange(24) % 8).images[1]
    assert len(np.unique(strip.to_rgba(strip.get_array())[0], axis=0)) == 8


@pytest.mark.parametrize("y", [np.arange(24) * 7 % 24, np.linspace(0, 1, 24)])
def test_a_numeric_response_is_not_classes(y):
    assert len(plot_splits(3, X, y).images) == 1


def test_class_names_stay_text():
    drawn = drawn_texts(plot_splits(2, X, AWKWARD[1:] * 4))
    assert {f"class {escaped(text)}" for text in AWKWARD[1:]} <= set(drawn)


def test_long_leave_one_out_shows_a_test_row_in_every_bar():
    ax = plot_splits(LeaveOneOutSplit(), np.zeros((20_000, 1)))
    bars, columns = np.nonzero(roles(ax) == "test")
    assert_array_equal(bars, range(30))
    assert (columns[0], columns[-1]) == (0, 499)
    assert ax.get_xlabel() == "row (500 of 20,000 drawn)"
    assert ax.get_ylabel() == "split (30 of 20,000 drawn)"


def test_many_resamples_are_cut_to_the_first():
    assert plot_splits(BootstrapSplit(), X).get_ylabel() == "split (first 30 of 200)"


def test_the_sample_of_rows_does_not_fall_in_step_with_the_classes():
    ax = plot_splits(2, np.zeros((10_000, 1)), np.arange(10_000) % 2)
    assert 0.4 < ax.images[1].get_array().mean() < 0.6


def test_given_axes_are_used():
    ax = pyplot.subplots()[1]
    assert plot_splits(iter(KFold(3).split(X)), X, ax=ax) is ax
    assert roles(ax).shape == (3, 24)
