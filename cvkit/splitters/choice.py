"""From the `cv` argument to a splitter. docs/splitting.md has the table that this follows."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from cvkit.splitters.base import count_units
from cvkit.splitters.kfold import BufferedFolds, KFoldSplit, OrderedGroupFolds
from cvkit.splitters.labels import Labels, find_labels
from cvkit.splitters.order import RowOrder, judge_order
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.rows import Array, as_column, check_count, count_rows, group_codes, take
from cvkit.splitters.time_sources import Dates, Standing, contradiction, find_dates
from cvkit.splitters.times import holds_dates

DEFAULT_FOLDS, FORWARD_SPLITS = 10, 5
PEER_FOLDS = 5
"""GridSearchCV's default. A scorer that works on its folds has to work on the default ones."""
LATEST_START = 0.8
"""The share of the times that forward splits may wait for a class to appear."""


class Basis(Enum):
    """Why the splits are as they are."""

    GIVEN = auto()
    GROUPS = auto()
    DATES = auto()
    SORTED = auto()
    DEPENDENT = auto()
    INDEPENDENT = auto()


@dataclass(frozen=True)
class Choice:
    """A splitter, and what was learned about the rows in choosing it."""

    splitter: Any
    basis: Basis
    order: RowOrder = field(default_factory=RowOrder)
    dates: str | None = None
    """Where the dates are that were followed, or that y depends on although they order no rows."""
    contradiction: str = ""
    continuous: bool = False
    """y is numbers, so that nothing but the order of the rows decides what each fold holds."""


@dataclass(frozen=True)
class Table:
    """The data, as far as it bears on how to split it."""

    X: Any
    y: Any
    groups: Any
    kind: str | None
    """The estimator's type."""

    @cached_property
    def labels(self) -> Labels | None:
        return find_labels(self.y, self.kind)

    @cached_property
    def numbers(self) -> Array | None:
        """y as (rows, outputs), if it is numbers that are no labels."""
        if self.labels is not None or self.y is None:
            return None
        try:
            return as_column(self.y).astype(float, copy=False).reshape(count_rows(self.X), -1)
        except (TypeError, ValueError):
            return None

    @cached_property
    def order(self) -> RowOrder:
        return judge_order(self.X, self.numbers, self.labels)

    def n_folds(self, *, needs_every_class: bool) -> int:
        groups, labels = group_codes(self.groups), self.labels
        k = min(DEFAULT_FOLDS, count_units(count_rows(self.X), groups, 2, "Cross-validation"))
        if labels is None or not (needs_every_class or labels.events):
            return k
        holders = np.diff(labels.held_by(groups).indptr)
        if labels.events:  # a concordance needs an event that some other row outlives
            return int(np.clip(holders[-1] // 2, 2, k))
        return min(k, max(PEER_FOLDS, int(holders[holders > 0].min())))


def choose_splitter(cv: Any, table: Table, *, seed: int, needs_every_class: bool = False) -> Choice:
    """Resolve `cv`. `needs_every_class` is for scorers that cannot be pooled over folds."""
    if cv is None:
        choice = _default(table, table.n_folds(needs_every_class=needs_every_class), seed)
    else:
        splitter = _in_order(table, cv) if isinstance(cv, Integral) else check_cv(cv)
        choice = Choice(splitter, Basis.GIVEN, table.order if table.groups is None else RowOrder())
    return replace(choice, continuous=table.numbers is not None)


def _in_order(table: Table, cv: Any) -> Any:
    """An integer `cv` cuts the folds that it does in scikit-learn, but keeps groups whole."""
    check_count("cv", cv, 2)
    count_units(count_rows(table.X), group_codes(table.groups), cv, f"cv={cv}")
    labels = table.labels if table.kind == "classifier" else None
    if table.groups is not None:
        return OrderedGroupFolds(int(cv), stratify=labels is not None)
    return (KFold if labels is None or labels.several or labels.events else StratifiedKFold)(
        int(cv)
    )


def _default(table: Table, k: int, seed: int) -> Choice:
    shuffled = KFoldSplit(k, stratify=table.labels is not None, random_state=seed)
    if table.groups is not None:
        dated = holds_dates(table.groups) and _forward(table, Dates("groups", None, table.groups))
        return (
            Choice(dated, Basis.DATES, dates="groups") if dated else Choice(shuffled, Basis.GROUPS)
        )
    found = find_dates(table.X, table.y)
    timed = [dates for dates in found if dates.standing > Standing.UNORDERED]
    complaint = contradiction(found)
    for dates in timed:
        nameable = dates.key is not None or not complaint
        if dates.complete and nameable and (forward := _forward(table, dates)):
            return Choice(forward, Basis.DATES, dates=dates.place, contradiction=complaint)
    ignored = next((d.place for d in found if d not in timed and _follows(table, d)), None)
    order = table.order
    if any(not dates.complete for dates in timed) and not order.matters:
        return Choice(folds_in_order(table, k), Basis.DEPENDENT, order, ignored)
    if not order.matters:
        return Choice(shuffled, Basis.INDEPENDENT, order, ignored)
    if order.merely_sorted and table.labels is None:
        return Choice(shuffled, Basis.SORTED, order, ignored)
    return Choice(folds_in_order(table, k), Basis.DEPENDENT, order, ignored)


def folds_in_order(table: Table, k: int) -> Any:
    """Unshuffled folds, stratified where that cannot leak."""
    labels = table.labels
    # Stratified by one label, a row's neighbours could be trained on and give away its others.
    stratify = labels is not None and (not labels.several or labels.in_blocks)
    return (OrderedGroupFolds if table.order.merely_sorted else BufferedFolds)(k, stratify=stratify)


def _forward(table: Table, dates: Dates) -> RollingOriginSplit | None:
    """Forward splits whose first training set holds every class, or at least two; else None."""
    times, labels = dates.read(), table.labels
    horizon = times.count // (FORWARD_SPLITS + 1)
    start = times.count - FORWARD_SPLITS * horizon if horizon else 1
    if labels is not None and len(labels.sizes) > 1:
        appears = np.full(len(labels.sizes), times.count)
        np.minimum.at(appears, labels.codes, times.codes[labels.rows])
        appears = np.sort(appears)
        early = appears[appears < LATEST_START * times.count]
        start = max(start, int(appears[max(1, len(early) - 1)]) + 1)
    n_splits = min(FORWARD_SPLITS, times.count - start)
    if n_splits < 1:
        return None
    length, usual = (times.count - start) // n_splits, max(1, times.count // (n_splits + 1))
    return RollingOriginSplit(n_splits, horizon=None if length == usual else length, time=dates.key)


def _follows(table: Table, dates: Dates) -> bool:
    """Whether y depends on dates that do not order the rows."""
    if table.y is None or not dates.complete:
        return False
    rows = np.argsort(dates.read().codes, kind="stable")
    return Table(rows[:, None], take(table.y, rows), None, table.kind).order.matters
