"""Rare classes and labels reach as many folds as they can."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.tree import DecisionTreeClassifier

from cvkit import BootstrapSplit, CVTuner, HoldoutSplit, KFoldSplit
from cvkit.splitters.choice import Dataset, choose_splitter

LABELS = np.column_stack([np.arange(20) % 2, np.isin(np.arange(20), [0, 1, 5, 6])]).astype(int)


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array, lambda y: np.array(["a", "b"])[y]])
@pytest.mark.parametrize("groups", [None, np.arange(20)])
def test_each_fold_has_one_row_of_a_rare_label(groups, hold):
    splits = KFoldSplit(4, n_repeats=5, stratify=True).split(LABELS, hold(LABELS), groups)
    assert [LABELS[test, 1].sum() for _, test in splits] == [1] * 20


def test_other_splitters_take_several_labels():
    for _, test in HoldoutSplit(n_repeats=5, stratify=True).split(LABELS, LABELS):
        assert LABELS[test, 1].sum() == 1
    for train, _ in BootstrapSplit(5, stratify=True).split(LABELS, LABELS):
        assert LABELS[train, 1].sum() == 4


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(8, 200))
def test_several_labels_partition_the_rows_and_balance_the_rarest(seed, k, n_rows):
    y = np.random.default_rng(seed).random((n_rows, 4)) < [0.6, 0.3, 0.15, 0.05]
    tests = [test for _, test in KFoldSplit(k, stratify=True).split(y, y)]
    assert sorted(np.concatenate(tests)) == list(range(n_rows))
    assert min(map(len, tests)) > 0
    rarest = np.where(y.any(axis=0), y.sum(axis=0), n_rows + 1).argmin()
    assert np.ptp([y[test, rarest].sum() for test in tests]) <= 1


def test_groups_that_hold_a_rare_class_go_to_different_folds():
    y, groups = np.array([1, 0, 0, 0, 0, 1, 0, 0]), [0, 0, 0, 0, 0, 1, 1, 2]
    tuner = CVTuner(DecisionTreeClassifier(), {}, cv=2, scoring="recall")
    assert tuner.fit(y[:, None], y, groups=groups).best_score_ == 1


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_class_is_lost_no_more_often_than_by_stratified_group_k_fold(shuffled):
    rng, lost = np.random.default_rng(0), np.zeros((2, 2))
    for _ in range(300):
        k = int(rng.integers(2, 6))
        sizes = rng.geometric(0.15, rng.integers(k + 1, 15)) + 1
        groups = np.repeat(np.arange(len(sizes)), sizes)
        y = rng.choice(3, len(groups), p=[0.85, 0.1, 0.05])
        ours = choose_splitter(k, Dataset(y, y, groups, "classifier"), seed=0)[0]
        ours = KFoldSplit(k, stratify=True) if shuffled else ours
        for row, cv in zip(lost, (ours, StratifiedGroupKFold(k)), strict=True):
            splits = list(cv.split(y, y, groups))
            row += [sum(len(set(y) - set(y[split[side]])) for split in splits) for side in (0, 1)]
    assert (lost[0] <= lost[1]).all(), lost
