"""Failed fits, told once and briefly."""

import pickle
import traceback
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.exceptions import FitFailedWarning

MOST_CAUSES = 3


class ScoringFailedWarning(FitFailedWarning, UserWarning):  # type: ignore[misc]
    """A candidate was fitted but could not be scored."""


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


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def show_value(value: Any) -> str:
    """A parameter's value on one line."""
    plain = value.item() if type(value).__module__ == "numpy" and not value.shape else value
    if isinstance(plain, float):
        return repr(float(f"{plain:.6g}"))
    return shorten(repr(plain) if isinstance(plain, str) else " ".join(repr(plain).split()), 120)


def show_candidate(candidate: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{name}={show_value(value)}" for name, value in candidate.items())
    return settings or "the estimator as given"


class FailureLog:
    """Counts failures, and keeps the first of each cause."""

    def __init__(self, candidates: Sequence[Mapping[str, Any]]) -> None:
        self._candidates = candidates
        self._first: dict[tuple[bool, str], Failure] = {}
        self.counts = {True: 0, False: 0}
        self.failed: set[int] = set()

    def add(self, failure: Failure) -> None:
        self.failed.update(failure.candidates)
        self.counts[failure.fitting] += len(failure.candidates)
        if sum(fitting == failure.fitting for fitting, _ in self._first) < MOST_CAUSES:
            kept = replace(failure, candidates=failure.candidates[:1])
            self._first.setdefault((failure.fitting, failure.cause), kept)

    def causes(self, fitting: bool | None = None) -> list[str]:
        return [
            f"{show_candidate(self._candidates[failure.candidates[0]])} on {failure.place}"
            f"{f', metric {failure.metric}' if failure.metric else ''}: {failure.cause}"
            for failure in self._failures(fitting)
        ]

    def _failures(self, fitting: bool | None) -> list[Failure]:
        return [f for f in self._first.values() if fitting in (None, f.fitting)]

    def error(self, total: int) -> ValueError:
        """The error for a search in which no candidate has a finite score."""
        what = f"All the {total} fits failed" if self.counts[True] >= total else ""
        causes = self.causes() or ["The scorer returned NaN or infinity."]
        start = f"{what}, so no" if what else "No"
        error = ValueError(f"{start} candidate has a finite score. {causes[0]}")
        error.__cause__ = next((failure.error for failure in self._first.values()), None)
        return error

    def warn(self, total: int) -> None:
        """One warning for failed fits, and one for failed scoring."""
        for fitting, count in self.counts.items():
            if count:
                what = f"{count} fits failed out of a total of {total}"
                what = what if fitting else f"Scoring failed {count} times in {total} fits"
                text = "\n".join(
                    [f"{what}. To win, a candidate needs every test score.", *self.causes(fitting)]
                )
                warning = (FitFailedWarning if fitting else ScoringFailedWarning)(text)
                warning.__cause__ = self._failures(fitting)[0].error
                warnings.warn(warning, stacklevel=4)
