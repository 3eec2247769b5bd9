import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn import model_selection as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier, DummyRegressor

from cvkit import (
    BootstrapSplit,
    CVTuner,
    HoldoutSplit,
    KFoldSplit,
    LeaveOneOutSplit,
    RollingOriginSplit,
)
from cvkit.splitters.splits import make_splits

X60, Y60 = np.zeros((60, 1)), np.arange(60) % 3


def listed(cv, *data):
    return [(train.tolist(), test.tolist()) for train, test in cv.split(*data)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (KFoldSplit(7), sk.KFold(7, shuffle=True, random_state=0)),
        (KFoldSplit(4, n_repeats=3), sk.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)),
        (KFoldSplit(5, stratify=True), sk.StratifiedKFold(5, shuffle=True, random_state=0)),
        (HoldoutSplit(0.3, n_repeats=2), sk.ShuffleSplit(2, test_size=0.3, random_state=0)),
        (HoldoutSplit(stratify=True), sk.StratifiedShuffleSplit(1, test_size=0.25, random_state=0)),
        (LeaveOneOutSplit(), sk.LeaveOneOut()),
        (RollingOriginSplit(), sk.TimeSeriesSplit()),
        (
            RollingOriginSplit(3, horizon=4, gap=2, window=9),
            sk.TimeSeriesSplit(3, test_size=4, gap=2, max_train_size=9),
        ),
    ],
)
def test_equals_scikit_learn(ours, theirs):
    assert listed(ours, X60, Y60) == listed(theirs, X60, Y60)


@given(st.lists(st.integers(1, 25), min_size=2, max_size=8), st.integers(2, 10))
def test_classes_of_any_size_are_balanced(sizes, k):
    y = np.repeat(np.arange(len(sizes)), sizes)
    k = min(k, len(y))
    tests = [test for _, test in KFoldSplit(k, stratify=True).split(y, y)]
    counts = np.array([np.bincount(y[test], minlength=len(sizes)) for test in tests])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


@pytest.mark.parametrize("kind", [KFoldSplit, HoldoutSplit])
@pytest.mark.parametrize("whole", [False, True])
def test_a_continuous_target_is_balanced_by_quantile(kind, whole):
    y = np.random.default_rng(0).normal(0, 100, 300)
    y = y.round() if whole else y

    def tests(stratify):
        return [test for _, test in kind(n_repeats=5, stratify=stratify).split(y, y)]

    assert np.std([y[t].mean() for t in tests(True)]) < 0.3 * np.std(
        [y[t].mean() for t in tests(False)]
    )
    assert len({tuple(test) for test in tests(True)}) == len(tests(True))


def test_a_stratified_bootstrap_keeps_each_class_size():
    y = np.repeat([0, 1, 2], [40, 5, 1])
    for train, _ in BootstrapSplit(20, stratify=True).split(y, y):
        assert np.bincount(y[train]).tolist() == [40, 5, 1]


def test_the_bootstrap_leaves_out_a_share_of_one_over_e():
    sizes = [len(test) for _, test in BootstrapSplit(50).split(np.zeros(1000))]
    assert np.mean(sizes) == pytest.approx(1000 / np.e, rel=0.02)


def test_grouped_folds_balance_rows_and_classes_and_differ_between_repeats():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), rng.integers(1, 30, 60))
    y = (np.arange(60) % 6 == 0)[groups]
    tests = [test for _, test in KFoldSplit(5, n_repeats=2, stratify=True).split(y, y, groups)]
    assert max(map(len, tests)) < 1.25 * min(map(len, tests))
    assert min(y[test].sum() for test in tests) > 0.1 * y.sum()
    assert len({tuple(test) for test in tests}) == 10


def test_no_stratified_group_fold_is_empty():
    y, groups = [0, 2, 1, 1, 1, 1, 0, 2, 2, 0, 1], np.array([0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3])
    by_count = CVTuner(DummyClassifier(), {}, cv=4).fit(np.zeros((11, 1)), y, groups=groups).cv_
    for cv in (KFoldSplit(4, stratify=True), by_count):
        assert sorted(np.unique(groups[b]).tolist() for _, b in cv.split(y, y, groups)) == [
            [0],
            [1],
            [2],
            [3],
        ]


def test_an_integer_cv_cuts_whole_groups_in_row_order():
    groups = np.repeat([5, 1, 4, 2, 3, 0], 10)
    cv = CVTuner(DummyRegressor(), {}, cv=3).fit(X60, Y60, groups=groups).cv_
    assert listed(cv, X60, Y60, groups) == listed(sk.KFold(3), X60)


TIMES = np.random.default_rng(0).permutation(np.repeat([1, 2, 3, 10], 3))
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(TIMES, "D")
SEASONS = ["spring", "summer", "autumn", "winter"]


@pytest.mark.parametrize(
    ("index", "groups"),
    [
        (None, TIMES),
        (None, DAYS.strftime("%Y-%m-%d").tolist()),
        (None, pd.Series(DAYS.tz_localize("UTC"))),
        (None, pd.Series(pd.Categorical.from_codes(TIMES.clip(max=4) - 1, SEASONS, ordered=True))),
        (DAYS, None),
        (DAYS.to_period("D"), None),
    ],
)
def test_every_training_time_precedes_every_test_time(index, groups):
    X = pd.DataFrame({"x": TIMES}, index=index)
    splits = [
        (set(TIMES[a]), set(TIMES[b]), len(b))
        for a, b in RollingOriginSplit(3).split(X, None, groups)
    ]
    assert splits == [({1}, {2}, 3), ({1, 2}, {3}, 3), ({1, 2, 3}, {10}, 3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KFoldSplit(1), "n_splits must be an integer of at least 2"),
        (lambda: KFoldSplit(stratify=Y60), "stratify must be True or False"),
        (lambda: KFoldSplit(random_state="x"), "random_state must be"),
        (lambda: HoldoutSplit(1.0), "test_size must be"),
        (lambda: RollingOriginSplit(window=0), "window must be"),
        (lambda: listed(KFoldSplit(stratify=True), X60), "needs y"),
        (lambda: listed(KFoldSplit(4), X60, None, Y60), "at least 4 groups, but there are 3"),
        (
            lambda: listed(KFoldSplit(2), X60, None, np.where(Y60, Y60, np.nan)),
            "groups has a missing",
        ),
        (lambda: listed(RollingOriginSplit(horizon=20), X60), "distinct times"),
        (lambda: listed(RollingOriginSplit(1), X60, None, ["1/2/20", "2/1/20"] * 30), "ambiguous"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_large_splits_are_made_again_instead_of_stored():
    with config_context(working_memory=0.0125):
        splits = make_splits(BootstrapSplit(5), X60, Y60, {}, None)
    assert next(iter(splits)) is not next(iter(splits))
    assert [(s.train.tolist(), s.test.tolist()) for s in splits] == listed(BootstrapSplit(5), X60)


def test_an_outcome_that_is_constant_within_groups_is_balanced_by_quantile():
    groups = np.arange(300) // 3
    y = np.random.default_rng(0).normal(size=100)[groups]

    def spread(stratify):
        splits = KFoldSplit(5, n_repeats=5, stratify=stratify).split(y, y, groups)
        return np.std([y[test].mean() for _, test in splits])

    assert spread(True) < 0.5 * spread(False)


def test_calibration_refuses_single_rows():
    with pytest.raises(ValueError, match="LeaveOneOut"):
        CalibratedClassifierCV(DummyClassifier(), cv=LeaveOneOutSplit()).fit(X60, Y60)
