"""What is said about the choice of splits."""

import warnings
from collections.abc import Iterator

from cvkit.report.display import count
from cvkit.results.records import SplitFacts
from cvkit.splitters.choice import Basis, SplitReason

STRONG_CORRELATION = 0.15
"""Below this, shuffling or not makes too little difference to warn of."""
WAYS_OUT = (
    "Pass cv=RollingOriginSplit() if the rows are a time series, or cv=KFoldSplit() if their "
    "order means nothing."
)
WITHOUT_CV = "If their order means nothing, shuffle the rows first."


def show_splits(splits: SplitFacts) -> str:
    groups = splits.n_groups and f"with each of {count(splits.n_groups, 'group')} kept whole"
    clauses = [splits.splitter or "a list of splits", groups or _why_these_splits(splits.reason)]
    return ", ".join(filter(None, clauses))


def _why_these_splits(reason: SplitReason) -> str:
    """A clause to follow the splitter's name."""
    if reason.basis is Basis.DEPENDENT and reason.unfollowed is not None:
        return f"in row order, since the dates in {reason.unfollowed} allow no forward splits"
    blocks = "y is sorted" if reason.continuous else "the classes stand in blocks"
    reasons = {
        Basis.GIVEN: "",
        Basis.GROUPS: "since groups have to stay whole",
        Basis.DATES: f"forward in time, since there are dates in {reason.dates}",
        Basis.SORTED: "shuffled, since the table is merely sorted by y",
        Basis.DEPENDENT: f"in row order, since {blocks}"
        if reason.order.merely_sorted
        else "in row order, since neighbouring rows are alike",
        Basis.INDEPENDENT: "shuffled, since the rows show no order",
    }
    return reasons[reason.basis]


def guesses(reason: SplitReason, ways_out: str = WAYS_OUT) -> Iterator[str]:
    """Warnings, where the default splits rest on a guess that matters."""
    if reason.basis is Basis.DATES and reason.order.matters:
        yield (
            "Neighbouring rows are much alike but have different dates, as visits of one patient "
            "would. The splits describe later rows of known entities. For new ones, "
            "pass groups."
        )
    if reason.contradicting:
        yield (
            f"The times in {' and in '.join(reason.contradicting)} contradict each other. The "
            f"splits follow {reason.dates}; else pass cv=RollingOriginSplit(time=...)."
        )
    if reason.basis is not Basis.DATES and reason.dates is not None:
        yield (
            f"y depends on the dates in {reason.dates}, which do not order the rows. If they say "
            "when each row happened, the score may flatter: pass cv=RollingOriginSplit(time=...)."
        )
    if reason.gaps:
        yield (
            f"Some dates in {reason.unfollowed} are missing, so the folds are cut in row order and "
            "also train on later rows. Drop or fill those dates to get forward splits."
        )
    if reason.basis is Basis.SORTED:
        yield f"The rows are ordered: y is sorted. The folds are shuffled. {ways_out}"
    if reason.basis is Basis.DEPENDENT and _is_ordered(reason):
        yield (
            "The rows are ordered: y depends on earlier rows. The folds keep that order, since "
            f"shuffling would flatter. {ways_out}"
        )


def warn_of_guesses(reason: SplitReason, ways_out: str = WAYS_OUT) -> None:
    """To be called by the function that the user called."""
    for text in guesses(reason, ways_out):
        warnings.warn(text, UserWarning, stacklevel=3)


def notes_on_splits(reason: SplitReason, *, in_row_order: bool) -> Iterator[str]:
    yield from guesses(reason)
    if reason.groups_as_times:
        yield (
            "groups were read as the rows' times. If they name shops or patients, the splits leak: "
            "name the time with RollingOriginSplit(time=...)."
        )
    if reason.basis is Basis.GROUPS and reason.unfollowed is not None:
        yield (
            f"The folds test new groups, not later dates in {reason.unfollowed}. For those, pass "
            "cv=RollingOriginSplit(time=...)."
        )
    if reason.basis is not Basis.GIVEN or reason.order.correlation <= STRONG_CORRELATION:
        return
    if in_row_order and reason.continuous:
        how = "is sorted" if reason.order.merely_sorted else "depends on earlier rows"
        yield f"The rows are ordered: y {how}. cv cuts the folds in row order. {WAYS_OUT}"
    elif not in_row_order and not reason.order.merely_sorted:
        yield "Neighbouring rows are alike, and cv puts them on both sides, which may flatter."


def _is_ordered(reason: SplitReason) -> bool:
    return reason.continuous and reason.order.correlation > STRONG_CORRELATION
