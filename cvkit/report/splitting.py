"""What is said about the choice of splits."""

import warnings
from collections.abc import Iterator

from cvkit.splitters.choice import Basis, Choice

STRONG_CORRELATION = 0.15
"""Below this, shuffling or not makes too little difference to warn of."""
WAYS_OUT = (
    "Pass cv=RollingOriginSplit() if the rows are a time series, or cv=KFoldSplit() if their "
    "order means nothing."
)


def why_these_splits(choice: Choice) -> str:
    """A clause to follow the splitter's name."""
    blocks = "y is sorted" if choice.continuous else "the classes stand in blocks"
    reasons = {
        Basis.GIVEN: "",
        Basis.GROUPS: "since groups have to stay whole",
        Basis.DATES: f"forward in time, since there are dates in {choice.dates}",
        Basis.SORTED: "shuffled, since the table is merely sorted by y",
        Basis.DEPENDENT: f"in row order, since {blocks}"
        if choice.order.merely_sorted
        else "in row order, since neighbouring rows are alike",
        Basis.INDEPENDENT: "shuffled, since the rows show no order",
    }
    return reasons[choice.basis]


def guesses(choice: Choice) -> Iterator[str]:
    """Warnings, where the default splits rest on a guess that matters."""
    if choice.contradiction:
        yield (
            f"{choice.contradiction} The splits follow {choice.dates}; to follow another, pass "
            "cv=RollingOriginSplit(time=...)."
        )
    if choice.basis is not Basis.DATES and choice.dates is not None:
        yield (
            f"y depends on the dates in {choice.dates}, which do not order the rows. If they say "
            "when each row happened, the score may flatter: pass cv=RollingOriginSplit(time=...)."
        )
    if choice.basis is Basis.SORTED:
        yield f"The rows are ordered: y is sorted. The folds are shuffled. {WAYS_OUT}"
    if choice.basis is Basis.DEPENDENT and _is_ordered(choice):
        yield (
            "The rows are ordered: y depends on earlier rows. The folds keep that order, since "
            f"shuffling would flatter. {WAYS_OUT}"
        )


def warn_of_guesses(choice: Choice) -> None:
    """To be called by the function that the user called."""
    for text in guesses(choice):
        warnings.warn(text, UserWarning, stacklevel=3)


def notes_on_splits(choice: Choice, *, in_row_order: bool) -> Iterator[str]:
    yield from guesses(choice)
    if choice.basis is not Basis.GIVEN or choice.order.correlation <= STRONG_CORRELATION:
        return
    if in_row_order and choice.continuous:
        how = "is sorted" if choice.order.merely_sorted else "depends on earlier rows"
        yield f"The rows are ordered: y {how}. cv cuts the folds in row order. {WAYS_OUT}"
    elif not in_row_order and not choice.order.merely_sorted:
        yield "Neighbouring rows are alike, and cv puts them on both sides, which may flatter."


def _is_ordered(choice: Choice) -> bool:
    return choice.continuous and choice.order.correlation > STRONG_CORRELATION
