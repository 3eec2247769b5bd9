"""The splits of one search: checked once, and held in little memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn.model_selection import LeaveOneOut
from sklearn.utils.metadata_routing import get_routing_for_object

from cvkit.splitters.base import Splitter, count_units
from cvkit.splitters.leave_one_out import LeaveOneOutSplit
from cvkit.utils.identity import class_of
from cvkit.utils.memory import CACHED, cells
from cvkit.utils.rows import count_rows
from cvkit.utils.types import Array, CrossValidator, Data, Params


@dataclass(frozen=True)
class Split:
    """A test set and its training set, which is not stored when it is all the other rows."""

    n_rows: int
    test: Array
    listed_train: Array | None = None

    @property
    def train(self) -> Array:
        if self.listed_train is not None:
            return self.listed_train
        keep = np.ones(self.n_rows, dtype=bool)
        keep[self.test] = False
        return np.flatnonzero(keep)

    @property
    def omitted(self) -> Array | None:
        """The rows that it does not train on; None if it trains on some twice."""
        if self.listed_train is None:
            return np.unique(self.test)
        times = np.bincount(self.listed_train, minlength=self.n_rows)
        return np.flatnonzero(times == 0) if times.max() == 1 else None


@dataclass(frozen=True)
class Folds:
    """Test rows scored in one go: one split's, or one row for each of many splits."""

    splits: Array
    rows: Array

    @classmethod
    def of(cls, split: int, rows: Array) -> "Folds":
        return cls(np.array([split]), rows)

    @property
    def size(self) -> int:
        """Rows in each fold."""
        return len(self.rows) // len(self.splits)


@dataclass(frozen=True)
class Splits:
    """Splits that can be walked many times, with what their shape says about them."""

    n_rows: int
    count: int
    source: Callable[[], Iterator[Split]]
    tested: Array
    """How many times each row is tested."""
    rounds: tuple[range, ...]
    """Runs of splits whose test sets do not overlap: the repeats of K-fold."""
    partitions: bool = False
    """Each round tests every row once, and trains on most of the others."""
    forward: bool = False
    """Every split trains on rows that stand before its test rows."""
    leave_one_out: bool = False
    """Split i tests row i alone."""

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Split]:
        return self.source()

    def among(self, indices: Array) -> Iterator[tuple[int, Split]]:
        """Some of them, by their ascending numbers."""
        if self.leave_one_out:
            return ((row, Split(self.n_rows, np.array([row]))) for row in indices.tolist())
        wanted = set(indices.tolist())
        numbered = enumerate(islice(self, max(wanted, default=-1) + 1))
        return ((index, split) for index, split in numbered if index in wanted)

    def folds(self) -> Iterator[Folds]:
        """All the test sets, in as few pieces as possible."""
        if self.leave_one_out:
            return iter([Folds(np.arange(self.count), np.arange(self.count))])
        return (Folds.of(index, split.test) for index, split in enumerate(self))


def make_splits(
    splitter: CrossValidator,
    X: Data,
    y: Data,
    params: Params,
    groups: Array | None,
    *,
    apart: bool = True,
) -> Splits:
    """Run a splitter and check its splits. `groups` are codes; `params` go to `split`.

    Without `apart`, as for a model that does not learn from y, a row may be on both sides.
    """
    n_rows = count_rows(X)
    by_row = type(splitter) is LeaveOneOutSplit and params.get("groups") is None
    if by_row or (type(splitter) is LeaveOneOut and groups is None):
        count_units(n_rows, None, 2, "Leave-one-out")
        return each_row(n_rows)
    declared = bool(get_routing_for_object(splitter).consumes("split", ["groups"]))
    if not declared and class_of(splitter).startswith("sklearn."):
        params = {name: value for name, value in params.items() if name != "groups"}

    def generate() -> Iterator[Split]:
        for index, (train, test) in enumerate(splitter.split(X, y, **params)):
            yield _checked(index, train, test, n_rows, apart=apart and y is not None)

    splits = collect(generate(), n_rows, generate if isinstance(splitter, Splitter) else None)
    if hasattr(splitter, "get_n_splits"):
        expected = splitter.get_n_splits(X, y, **params)
        if expected != len(splits):
            raise ValueError(
                "cv.split and cv.get_n_splits return inconsistent results. "
                f"Expected {expected} splits, got {len(splits)}."
            )
    if groups is not None and not declared:
        _check_groups(splits, groups, partial(_uses_groups, splitter, X, y, params))
    return splits


def each_row(n_rows: int) -> Splits:
    """Leave-one-out, whose splits are made only when asked for."""
    source, tested = partial(_one_row_each, n_rows), np.ones(n_rows, dtype=np.intp)
    return Splits(n_rows, n_rows, source, tested, (range(n_rows),), True, False, True)


def collect(
    splits: Iterable[Split], n_rows: int, again: Callable[[], Iterator[Split]] | None = None
) -> Splits:
    """Survey splits in one pass. They are stored, unless large and `again` can repeat them."""
    stored: list[Split] = []
    tested, last_round = np.zeros(n_rows, dtype=np.intp), np.full(n_rows, -1)
    starts, size, count = [0], 0, 0
    complements = forward = by_row = True
    for index, split in enumerate(splits):
        if (last_round[split.test] == len(starts)).any():
            starts.append(index)
        last_round[split.test] = len(starts)
        tested[split.test] += 1
        complements = complements and _trains_on_most(split)
        forward = forward and split.train.max() < split.test.min()
        by_row = by_row and split.listed_train is None and split.test.tolist() == [index]
        size += len(split.test) + (0 if split.listed_train is None else len(split.listed_train))
        if again is None or size <= cells(CACHED):
            stored.append(split)
        count = index + 1
    if not count:
        raise ValueError("No fits were performed: cv gave no splits. Was its iterator used up?")
    return Splits(
        n_rows,
        count,
        partial(iter, stored) if again is None or len(stored) == count else again,
        tested,
        tuple(map(range, starts, [*starts[1:], count])),
        partitions=complements and bool((tested == len(starts)).all()),
        forward=bool(forward) and count > 1,
        leave_one_out=by_row and count == n_rows,
    )


def only_testing(splits: Splits, tested: Callable[[Array], Array]) -> Splits:
    """The same training sets with some of their test rows. A split left with none is omitted."""
    parts = (Split(splits.n_rows, tested(split.test), split.train) for split in splits)
    kept = collect((split for split in parts if len(split.test)), splits.n_rows)
    return replace(kept, partitions=splits.partitions)


def _trains_on_most(split: Split) -> bool:
    """Whether it trains on most of the rows that it does not test, each once, and on no others."""
    if split.listed_train is None:
        return True
    times = np.bincount(split.listed_train, minlength=split.n_rows)
    most = 2 * len(split.listed_train) > split.n_rows - len(split.test)
    return bool(most and times.max() == 1 and not times[split.test].any())


def _one_row_each(n_rows: int) -> Iterator[Split]:
    return (Split(n_rows, np.array([row])) for row in range(n_rows))


def _positions(index: int, side: str, given: Any, n_rows: int) -> Array:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise ValueError(f"Split {index} has an empty {side} set.")
    integers = rows.ndim == 1 and rows.dtype.kind in "iu"
    if not integers or rows.min() < -n_rows or rows.max() >= n_rows:
        raise ValueError(
            f"The {side} set of split {index} must be a mask over the {n_rows} rows or their "
            "positions, not index labels."
        )
    rows = rows.astype(np.intp)
    rows[rows < 0] += n_rows
    return rows


def _checked(index: int, train: Any, test: Any, n_rows: int, *, apart: bool) -> Split:
    train = _positions(index, "training", train, n_rows)
    test = _positions(index, "test", test, n_rows)
    is_test = np.zeros(n_rows, dtype=bool)
    is_test[test] = True
    shared = is_test[train]
    if not shared.any():
        if len(train) == n_rows - is_test.sum() and (train[1:] > train[:-1]).all():
            return Split(n_rows, test)
    elif apart:
        raise ValueError(
            f"Split {index} has row {train[shared.argmax()]} in both its training and its test "
            "set, so its score would not be held out."
        )
    return Split(n_rows, test, train)


def _check_groups(splits: Splits, groups: Array, uses_groups: Callable[[], bool]) -> None:
    for index, split in enumerate(splits):
        leaked = np.isin(groups[split.test], groups[split.train])
        if not leaked.any():
            continue
        if uses_groups():
            return
        raise ValueError(
            f"cv ignores groups: split {index} has the group of row {split.test[leaked.argmax()]} "
            "on both sides, which leaks. Use KFoldSplit, GroupKFold or an integer cv."
        )


def _uses_groups(splitter: CrossValidator, X: Data, y: Data, params: Params) -> bool:
    """Whether a splitter that does not say so reads `groups`, perhaps as strata or as times."""
    if params.get("groups") is None:
        return False

    def first_test(**changes: Any) -> Any:
        return next(iter(splitter.split(X, y, **{**params, **changes})))[1]

    try:
        without = first_test(groups=None)
    except Exception:
        return True
    given = first_test()
    return np.array_equal(given, first_test()) and not np.array_equal(given, without)
