"""One check that every splitter has to pass, on generated data."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, cross_val_score

from cvkit import (
    BootstrapSplit,
    CVTuner,
    HoldoutSplit,
    KFoldSplit,
    LeaveOneOutSplit,
    RollingOriginSplit,
)

seeds = st.integers(0, 99) | st.sampled_from([np.random.RandomState, np.random.default_rng]).map(
    lambda make: make(3)
)
random = {"stratify": st.booleans(), "random_state": seeds}
splitters = st.one_of(
    st.builds(KFoldSplit, st.integers(2, 6), n_repeats=st.integers(1, 3), **random),
    st.builds(LeaveOneOutSplit),
    st.builds(
        HoldoutSplit,
        st.floats(0.01, 0.99) | st.integers(1, 5),
        n_repeats=st.integers(1, 3),
        **random,
    ),
    st.builds(BootstrapSplit, st.integers(1, 5), **random),
    st.builds(
        RollingOriginSplit,
        st.integers(1, 2),
        gap=st.integers(0, 1),
        window=st.none() | st.integers(1, 3),
    ),
)
EVERY = [
    KFoldSplit(3),
    LeaveOneOutSplit(),
    HoldoutSplit(),
    BootstrapSplit(3),
    RollingOriginSplit(3),
]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.integers(6, 60))
    y = draw(
        st.sampled_from(
            [
                rng.normal(size=n),
                rng.geometric(0.6, n),
                np.array(list("abc"))[rng.integers(3, size=n)],
                np.zeros(n),
            ]
        )
    )
    groups = rng.permutation(np.concatenate([np.arange(6), rng.geometric(0.2, n - 6)]))
    return np.zeros((n, 1)), y, draw(st.sampled_from([None, groups]))


def check_splitter(cv, X, y, groups):
    def listed(splitter):
        return [(train.tolist(), test.tolist()) for train, test in splitter.split(X, y, groups)]

    splits = listed(cv)
    assert len(splits) == cv.get_n_splits(X, y, groups)
    for twin in (cv, copy.deepcopy(cv), pickle.loads(pickle.dumps(cv))):
        assert listed(twin) == splits, "not repeatable"
    for train, test in splits:
        assert train
        assert test
        assert len(set(test)) == len(test)
        assert set(train + test) <= set(range(len(X)))
        assert not set(train) & set(test)
        if groups is not None:
            assert not set(groups[train]) & set(groups[test]), "a group is on both sides"
    if isinstance(cv, KFoldSplit | LeaveOneOutSplit):
        times = np.bincount(np.concatenate([test for _, test in splits]), minlength=len(X))
        assert (times == getattr(cv, "n_repeats", 1)).all()
    if not isinstance(cv, RollingOriginSplit):
        assert all(len(set(train + test)) == len(X) for train, test in splits)


@given(splitters, tables())
@pytest.mark.parametrize("batch", range(3))
def test_conformance(batch, cv, table):
    check_splitter(cv, *table)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_the_check_rejects_broken_splitters():
    X, groups = np.zeros((30, 1)), np.arange(30) % 5
    with pytest.raises(AssertionError, match="both sides"):
        check_splitter(KFold(3), X, None, groups)
    with pytest.raises(AssertionError, match="not repeatable"):
        check_splitter(ShuffleSplit(3), X, None, None)


@pytest.mark.parametrize("kind", [KFoldSplit, HoldoutSplit, BootstrapSplit])
def test_no_seed_gives_a_repeatable_object(kind):
    check_splitter(kind(random_state=None), np.zeros((40, 1)), None, None)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", EVERY, ids=lambda cv: type(cv).__name__)
def test_works_wherever_cv_is_taken(cv, routing):
    rng = np.random.default_rng(0)
    X, y, groups = rng.normal(size=(40, 2)), rng.normal(size=40), rng.permutation(40) % 8
    expected = [-np.mean((y[b] - y[a].mean()) ** 2) for a, b in cv.split(X, y, groups)]
    options = {"cv": cv, "scoring": "neg_mean_squared_error"}
    with config_context(enable_metadata_routing=routing):
        passed = {"params": {"groups": groups}} if routing else {"groups": groups}
        assert cross_val_score(DummyRegressor(), X, y, **options, **passed) == pytest.approx(
            expected
        )
        for search in (GridSearchCV, partial(CVTuner, aggregate="folds")):
            fitted = search(DummyRegressor(), {}, **options).fit(X, y, groups=groups)
            assert fitted.best_score_ == pytest.approx(np.mean(expected))
