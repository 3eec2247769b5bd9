"""The splits of a search, its units of inference, and how its folds are combined."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cvkit.metrics.bound import BoundMetric, Pooling, bind
from cvkit.splitters.base import Splitter
from cvkit.splitters.choice import Basis, Dataset, SplitReason
from cvkit.splitters.labels import Labels
from cvkit.splitters.order import folds_alike
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.splits import Splits
from cvkit.splitters.units import Units, make_units
from cvkit.splitters.validation import ValidationRows
from cvkit.utils.notices import catch_notices
from cvkit.utils.rows import group_codes
from cvkit.utils.types import Array, CrossValidator


@dataclass(frozen=True)
class Resampling:
    splits: Splits
    units: Units
    aggregate: str
    pooling: Pooling
    ordered: bool = False
    """Whether the test sets follow each other in time or in the table, not at random."""
    as_if_random: Callable[[], bool] = lambda: False
    """Finds out whether each test set can stand for all the rows."""
    times: Array | None = None
    """Each row's place in time, if every split runs forward."""

    def bind(self, metric: BoundMetric, n_candidates: int) -> BoundMetric:
        bound = bind(metric.per_fold(), self.splits, self.units, self.aggregate, self.pooling)
        return bound.within_budget(n_candidates)


def make_resampling(
    splitter: CrossValidator, reason: SplitReason, splits: Splits, data: Dataset, aggregate: str
) -> Resampling:
    groups, times = group_codes(data.groups), None
    ordered = isinstance(splitter, RollingOriginSplit) or _in_row_order(splits, data.labels)
    dependent = reason.basis is Basis.DEPENDENT or (ordered and reason.order.matters)
    if isinstance(splitter, RollingOriginSplit):
        with catch_notices():  # splitting has given them
            times = splitter.times(data.X, data.y, data.groups).codes
    elif groups is None and (splits.forward or (dependent and not splits.leave_one_out)):
        times = np.arange(splits.n_rows)
    units = make_units(splits.tested, groups, times, clustered=not reason.order.merely_sorted)
    pooling = Pooling.NONE
    if units.groups is not None and isinstance(splitter, Splitter):
        pooling = Pooling.ALL
    elif reason.basis not in (Basis.GIVEN, Basis.DATES):
        pooling = Pooling.RELATIVE if dependent else Pooling.R_SQUARED

    def as_if_random() -> bool:
        in_time = isinstance(splitter, RollingOriginSplit)
        return not ordered or (not in_time and _order_is_harmless(reason, splits, data))

    forward = splits.forward or isinstance(splitter, RollingOriginSplit)
    if len(splits) == 1 and not forward:
        (only,) = splits
        forward = bool(only.train.max() < only.test.min())
    times = (np.arange(splits.n_rows) if times is None else times) if forward else None
    return Resampling(splits, units, aggregate, pooling, ordered, as_if_random, times)


def make_validation(
    size: float, seed: int, splitter: CrossValidator, resampling: Resampling, data: Dataset
) -> ValidationRows:
    """Validation rows stand apart from the rows fitted as the test rows do."""
    groups = None if isinstance(splitter, RollingOriginSplit) else group_codes(data.groups)
    strata = None if data.labels is None else data.labels.strata
    in_order = resampling.units.stretches is not None
    rule = ValidationRows(float(size), seed, strata, groups, resampling.times, in_order)
    rule.divide(next(iter(resampling.splits)))  # a forward split's first training set is its least
    return rule


def _order_is_harmless(reason: SplitReason, splits: Splits, data: Dataset) -> bool:
    """Whether folds in row order are as good as shuffled ones.

    Blocks of classes are harmless if every fold has its share of each.
    """
    if data.groups is not None or splits.forward or not splits.partitions:
        return False
    in_classes = reason.order.merely_sorted and data.labels is not None
    if not in_classes and (reason.order.matters or reason.basis is not Basis.GIVEN):
        return False
    fold = np.full(splits.n_rows, -1)
    for folds in splits.folds():
        fold[folds.rows] = np.repeat(folds.splits, folds.size)
    return folds_alike(data.X, data.numbers, data.labels, fold)


def _in_row_order(splits: Splits, labels: Labels | None) -> bool:
    """Unshuffled folds are one stretch of rows, or one within each class."""
    test = np.sort(next(iter(splits)).test)
    if test[-1] - test[0] < len(test) or labels is None:
        return bool(test[-1] - test[0] < len(test))
    strata = labels.strata
    place = np.argsort(np.argsort(strata, kind="stable"))[test]
    return bool((np.diff(np.sort(place)) > 1).sum() < len(np.unique(strata[test])))
