"""Forward splits never train on the future, wherever the time is kept."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

from cvkit import CVTuner, RollingOriginSplit

DAYS = pd.date_range("2021-03-20", periods=12)
SHOP, DAY = np.divmod(np.arange(72), 12)
ORDERS = {
    "stacked": np.arange(72),
    "interleaved": np.lexsort((SHOP, DAY)),
    "descending": np.arange(72)[::-1],
    "out of step": np.argsort(DAY + 2.5 * SHOP, kind="stable"),
}
STORED = {
    "naive": lambda days: days,
    "zoned": lambda days: days.tz_localize("Europe/Berlin"),
    "period": lambda days: days.to_period("D"),
    "date": lambda days: pd.Index(days.date),
    "text": lambda days: days.strftime("%Y-%m-%d"),
    "zoned text": lambda days: pd.Index([d.isoformat() for d in days.tz_localize("Europe/Berlin")]),
    "category": pd.CategoricalIndex,
    "arrow": lambda days: days.astype("timestamp[s][pyarrow]"),
}


def days_of(cv, X, day, groups=None):
    return [(set(day[a].tolist()), set(day[b].tolist())) for a, b in cv.split(X, None, groups)]


def expected(horizon=2, gap=0, window=12):
    origins = range(12 - 3 * horizon, 12, horizon)
    return [
        ({*range(max(0, o - gap - window), o - gap)}, {*range(o, o + horizon)}) for o in origins
    ]


@pytest.mark.parametrize("stored", STORED)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("place", ["column", "index", "level", "groups"])
def test_time_is_found_wherever_it_is_kept(place, order, stored):
    shop, day = SHOP[ORDERS[order]], DAY[ORDERS[order]]
    X, groups = pd.DataFrame({"shop": shop, "day": STORED[stored](DAYS)[day]}), None
    if place == "groups":
        groups = X.pop("day")
    elif place != "column":
        X = X.set_index("day" if place == "index" else ["shop", "day"])
    for lengths in ((2, 1, 4), ("2D", timedelta(hours=24), pd.Timedelta("4D"))):
        cv = RollingOriginSplit(3, **dict(zip(("horizon", "gap", "window"), lengths, strict=True)))
        assert days_of(cv, X, day, groups) == expected(2, 1, 4)


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), "zoned", pl.String])
def test_polars_columns(dtype):
    column = pl.Series(DAYS.to_numpy()[DAY])
    column = (
        column.dt.replace_time_zone("Europe/Berlin") if dtype == "zoned" else column.cast(dtype)
    )
    X = pl.DataFrame({"shop": SHOP, "day": column})
    assert days_of(RollingOriginSplit(3, horizon="2 days"), X, DAY) == expected()


def test_a_stacked_panel_without_its_entities():
    assert (
        days_of(RollingOriginSplit(3, horizon=2), pd.DataFrame({"d": DAYS[DAY]}), DAY) == expected()
    )


@pytest.mark.parametrize("days", [DAYS[DAY], DAY])
def test_a_panel_is_scored_on_the_future(days):
    X = pd.DataFrame({"x": DAY}, pd.MultiIndex.from_arrays([SHOP, days], names=["shop", "day"]))
    tuner = CVTuner(KNeighborsRegressor(1), {}, cv=RollingOriginSplit(), loss="mse")
    assert tuner.fit(X, 10 * DAY).best_loss_ == pytest.approx(250)


def test_groups_that_contradict_the_dates():
    X = pd.DataFrame({"x": DAY}, DAYS[DAY].rename("day"))
    tuner = CVTuner(KNeighborsRegressor(1), {}, cv=RollingOriginSplit(), loss="mse")
    with pytest.raises(ValueError, match=r"groups and in the index contradict.*time="):
        tuner.fit(X, 10 * DAY, groups=SHOP)
    tuner.set_params(cv=RollingOriginSplit(time="day"))
    assert tuner.fit(X, 10 * DAY, groups=SHOP).best_loss_ == pytest.approx(250)
    assert days_of(RollingOriginSplit(3), X, DAY, DAY // 2)[-1] == ({*range(10)}, {10, 11})


def test_time_names_a_column_of_numbers_or_a_position():
    order = np.random.default_rng(0).permutation(72)
    table = np.column_stack([SHOP, DAY])[order]
    for X, time in ((pd.DataFrame(table, columns=["s", "n"]), "n"), (table, 1)):
        assert days_of(RollingOriginSplit(3, horizon=2, time=time), X, DAY[order]) == expected()


def test_dates_that_order_no_rows_are_not_passed_over_in_silence():
    X = pd.DataFrame({"day": np.random.default_rng(0).permutation(DAYS[DAY])})
    with pytest.warns(UserWarning, match="pass time='day'"):
        RollingOriginSplit().split(X)


@given(st.integers(0, 10**6), st.integers(20, 60), st.integers(0, 30), st.integers(1, 90))
def test_durations_on_irregular_times_against_masks(seed, horizon, gap, window):
    hours = np.random.default_rng(seed).integers(400, size=300)
    times = np.datetime64("2020-01-01T00") + hours.astype("m8[h]")
    cv = RollingOriginSplit(3, horizon=f"{horizon}h", gap=f"{gap}h", window=f"{window}h")
    for turn, (train, test) in zip((2, 1, 0), cv.split(hours, None, times), strict=True):
        tested = (hours.max() - hours) // horizon == turn
        past = hours < hours[tested].min() - gap
        assert sorted(test) == np.flatnonzero(tested).tolist()
        assert sorted(train) == np.flatnonzero(past & (hours > hours[past].max() - window)).tolist()


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"horizon": "3M"}, None, "Months and years vary"),
        ({"window": "0D"}, None, "positive length"),
        ({"gap": timedelta(-1)}, None, "positive length"),
        ({"time": DAYS}, None, "Pass values as groups"),
        ({"horizon": "3D"}, DAY, "needs dates"),
        ({"horizon": "1h"}, pd.DataFrame(index=DAYS), "leave a set empty"),
        ({"time": "when"}, pd.DataFrame(index=DAYS), "names no column"),
        ({}, pd.DataFrame(index=pd.MultiIndex.from_arrays([SHOP, DAY])), "which of the index"),
        ({}, pd.DataFrame({"a": DAYS, "b": DAYS[::-1]}), "'a' and in the column 'b' contradict"),
        ({}, pd.DataFrame({"a": DAYS.where(DAYS[3] != DAYS)}), "missing value"),
    ],
)
def test_bad_input_names_its_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        list(RollingOriginSplit(**options).split(X))


@pytest.mark.parametrize("index", [pd.Index(DAY, name="day"), pd.to_timedelta(DAY, "D")])
def test_an_index_of_periods_that_are_no_dates(index):
    X, cv = pd.DataFrame({"x": DAY}, index), RollingOriginSplit(3, horizon=2)
    assert days_of(cv, X, DAY) == expected()
    with pytest.raises(ValueError, match="contradict"):
        days_of(cv, X, DAY, SHOP)
