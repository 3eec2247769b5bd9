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
from cvkit.splitters.time_sources import Dates, contradiction, find_dates
from cvkit.splitters.times import holds_dates
from cvkit.utils.rows import as_column, count_rows, group_codes, take
from cvkit.utils.types import Array, CrossValidator, Data
from cvkit.utils.validation import check_count

DEFAULT_FOLDS, FORWARD_SPLITS = 10, 5
PEER_FOLDS = 5
"""GridSearchCV's default. A scorer that works on its folds has to work on the default ones."""
FEWEST_OF_A_CLASS = 6
"""In the first forward training set, or else half of it. SMOTE and inner folds need that many."""
LEAST_SHARE = 0.1
"""Of the rows, for the first forward training set and for all the test sets together."""
ALIKE = 0.5
"""An autocorrelation of y at which neighbouring rows give each other away."""


class Basis(Enum):
    """Why the splits are as they are."""

    GIVEN = auto()
    GROUPS = auto()
    DATES = auto()
    SORTED = auto()
    DEPENDENT = auto()
    INDEPENDENT = auto()


@dataclass(frozen=True)
class SplitReason:
    """What was learned about the rows in choosing a splitter."""

    basis: Basis
    order: RowOrder = field(default_factory=RowOrder)
    dates: str | None = None
    """Where the dates are that were followed, or that y depends on although they order no rows."""
    contradicting: tuple[str, str] | None = None
    """Two places whose dates disagree."""
    continuous: bool = False
    """y is numbers, so that nothing but the order of the rows decides what each fold holds."""
    unfollowed: str | None = None
    """Where dates are that order the rows, but yield to groups or allow no forward splits."""
    gaps: bool = False
    """Some of those are missing."""
    groups_as_times: bool = False
    """A forward splitter took `groups` that are no dates for the rows' times."""


@dataclass(frozen=True)
class Dataset:
    """The data, as far as it bears on how to split it."""

    X: Data
    y: Data
    groups: Data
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
        return min(k, max(PEER_FOLDS if groups is None else 2, int(holders[holders > 0].min())))


def choose_splitter(
    cv: Any, data: Dataset, *, seed: int, needs_every_class: bool = False
) -> tuple[CrossValidator, SplitReason]:
    """Resolve `cv`. `needs_every_class` is for metrics that cannot be pooled over folds."""
    if cv is None:
        splitter, reason = _default(data, seed, needs_every_class)
    else:
        splitter = _in_order(data, cv) if isinstance(cv, Integral) else check_cv(cv)
        reason = SplitReason(Basis.GIVEN, data.order if data.groups is None else RowOrder())
        if isinstance(splitter, RollingOriginSplit) and splitter.time is None:
            undated = data.groups is not None and not holds_dates(data.groups)
            reason = replace(reason, groups_as_times=undated)
    return splitter, replace(reason, continuous=data.numbers is not None)


def _in_order(data: Dataset, cv: Any) -> Any:
    """An integer `cv` cuts the folds that it does in scikit-learn, but keeps groups whole."""
    check_count("cv", cv, 2)
    count_units(count_rows(data.X), group_codes(data.groups), cv, f"cv={cv}")
    labels = data.labels if data.kind == "classifier" else None
    if data.groups is not None:
        return OrderedGroupFolds(int(cv), stratify=labels is not None)
    return (KFold if labels is None or labels.several or labels.events else StratifiedKFold)(
        int(cv)
    )


def _default(
    data: Dataset, seed: int, needs_every_class: bool
) -> tuple[CrossValidator, SplitReason]:
    k = data.n_folds(needs_every_class=needs_every_class)
    shuffled = KFoldSplit(k, stratify=data.labels is not None, random_state=seed)
    found = find_dates(data.X, data.y)
    timed = [dates for dates in found if dates.orders_rows]
    if data.groups is not None:
        dates = Dates.find("groups", None, data.groups)
        forward = dates and dates.complete and _forward(data, dates, needs_every_class)
        if not forward or contradiction([dates, *found]):  # type: ignore[list-item]
            return shuffled, SplitReason(Basis.GROUPS, unfollowed=timed[0].place if timed else None)
        return forward, SplitReason(Basis.DATES, dates="groups")
    places = contradiction(found)
    for dates in timed:
        usable = dates.complete and (dates.key is not None or not places)
        if usable and (forward := _forward(data, dates, needs_every_class)):
            order = RowOrder(1.0) if _repeats_across(data, dates) else RowOrder()
            return forward, SplitReason(Basis.DATES, order, dates.place, places)
    ignored = next((d.place for d in found if d not in timed and _follows(data, d)), None)
    order = data.order
    if timed:  # dates that allow no forward splits still order the rows
        return folds_in_order(data, k), SplitReason(
            Basis.DEPENDENT, order, ignored, unfollowed=timed[0].place, gaps=not timed[0].complete
        )
    if not order.matters:
        return shuffled, SplitReason(Basis.INDEPENDENT, order, ignored)
    if order.merely_sorted and data.labels is None:
        return shuffled, SplitReason(Basis.SORTED, order, ignored)
    return folds_in_order(data, k), SplitReason(Basis.DEPENDENT, order, ignored)


def _repeats_across(data: Dataset, dates: Dates) -> bool:
    """Whether rows of one entity, which are much alike, stand together and have several dates."""
    steps = np.diff(dates.read().codes)
    return bool(steps.min() < 0 < steps.max() and data.order.correlation > ALIKE)


def folds_in_order(data: Dataset, k: int) -> CrossValidator:
    """Unshuffled folds, stratified where that cannot leak."""
    labels = data.labels
    # Stratified by one label, a row's neighbours could be trained on and give away its others.
    stratify = labels is not None and (not labels.several or labels.in_blocks)
    return (OrderedGroupFolds if data.order.merely_sorted else BufferedFolds)(k, stratify=stratify)


def _forward(data: Dataset, dates: Dates, needs_every_class: bool) -> RollingOriginSplit | None:
    """As many forward splits as work for any model that plain folds work for; None if none do.

    The first training set needs some rows of every class, and the test sets their share of each.
    """
    times, labels = dates.read(), data.labels
    n_rows = len(times.codes)
    held = np.zeros((times.count + 1, 1 + (0 if labels is None else len(labels.sizes))))
    held[1:, 0] = np.bincount(times.codes)
    if labels is not None:
        np.add.at(held, (times.codes[labels.rows] + 1, labels.codes + 1), 1)
    held = held.cumsum(axis=0)
    wanted = np.minimum(
        [LEAST_SHARE * n_rows, *[FEWEST_OF_A_CLASS] * (held.shape[1] - 1)],
        held[-1] // 2 + 1,
    )
    wanted = np.minimum(wanted, held[-1])
    earliest = int((held >= wanted).all(axis=1).argmax())
    every_class = needs_every_class or (labels is not None and labels.events)
    for n_splits in range(FORWARD_SPLITS, 0, -1):
        usual = max(1, times.count // (n_splits + 1))
        horizon = min(usual, (times.count - earliest) // n_splits)
        if horizon < 1:
            continue
        tested = np.diff(held[times.count - n_splits * horizon :: horizon], axis=0)
        classes = tested[:, 1:][:, held[-1, 1:] > 0]
        enough = tested[:, 0].min() >= 2 and tested[:, 0].sum() >= LEAST_SHARE * n_rows
        if enough and (classes if every_class else classes.sum(axis=0)).all():
            return RollingOriginSplit(
                n_splits, horizon=None if horizon == usual else horizon, time=dates.key
            )
    return None


def _follows(data: Dataset, dates: Dates) -> bool:
    """Whether y depends on dates that do not order the rows."""
    if data.y is None or not dates.complete:
        return False
    rows = np.argsort(dates.read().codes, kind="stable")
    return Dataset(rows[:, None], take(data.y, rows), None, data.kind).order.matters
