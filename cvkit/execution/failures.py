"""Failed fits, and a count of them."""

import pickle
import traceback
from dataclasses import dataclass, replace
from typing import Any

from cvkit.utils.text import shorten

MOST_CAUSES = 3
"""More would not be read."""


@dataclass(frozen=True)
class Failure:
    """Why some candidates have no score on a split."""

    candidates: tuple[int, ...]
    place: str
    error: BaseException
    fitting: bool = False
    metric: str | None = None
    """The one metric that failed; None for all."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A traceback does not survive pickling, and some exceptions do not either.
        try:
            error = pickle.loads(pickle.dumps(self.error))
        except Exception:
            error = RuntimeError(self.cause)
        if self.error.__traceback__ is not None:
            error.add_note("".join(traceback.format_exception(self.error)))
        return Failure, (self.candidates, self.place, error, self.fitting, self.metric)

    @property
    def cause(self) -> str:
        lines = [line.strip() for line in str(self.error).splitlines() if line.strip()]
        return f"{type(self.error).__name__}: {shorten(lines[0] if lines else '', 400)}"


class FailureLog:
    """Counts failures, and keeps the first of each cause."""

    def __init__(self) -> None:
        self.first: dict[tuple[bool, str], Failure] = {}
        self.counts = {True: 0, False: 0}
        """Of fitting, and of scoring."""
        self.failed: set[int] = set()

    def add(self, failure: Failure) -> None:
        self.failed.update(failure.candidates)
        self.counts[failure.fitting] += len(failure.candidates)
        if sum(fitting == failure.fitting for fitting, _ in self.first) < MOST_CAUSES:
            kept = replace(failure, candidates=failure.candidates[:1])
            self.first.setdefault((failure.fitting, failure.cause), kept)
