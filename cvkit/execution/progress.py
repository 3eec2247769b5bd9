"""The progress bar, and the log of fits."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from time import monotonic
from typing import Any

import numpy as np

from cvkit.execution.jobs import FitResult, Rows
from cvkit.planning.candidates import Candidate
from cvkit.utils.text import show_candidate

REFRESH_SECONDS = 0.2
LEAST_WORK_PER_REFRESH = 50
"""Finding the best loss so far takes at most one part in this many of the time."""


class Progress:
    """Silent at level 0, a bar at level 1, and also a line for each fit above that."""

    def __init__(
        self,
        level: int,
        total: int,
        candidates: Sequence[Candidate],
        best_loss: Callable[[], float | None],
    ) -> None:
        self._level, self._candidates, self._best_loss = level, candidates, best_loss
        self._refreshed = -np.inf
        self._bar: Any = None
        if level > 0:
            from tqdm.auto import tqdm  # slow to import, and rarely needed

            self._bar = tqdm(total=total, unit="fit", desc="CVTuner", smoothing=0.1)

    def follow(self, results: Iterable[FitResult]) -> Iterator[FitResult]:
        """Pass the results on, advancing after each has been taken."""
        for result in results:
            yield result
            if self._bar is not None:
                self._advance(result)

    def _advance(self, result: FitResult) -> None:
        if self._level > 1:
            self._log(result)
        if monotonic() - self._refreshed > REFRESH_SECONDS:
            self._show_best()
        self._bar.update(len(result.candidates) * len(result.sets[0].splits))

    def expect(self, total: int) -> None:
        if self._bar is not None:
            self._bar.total = total

    def close(self) -> None:
        if self._bar is not None:
            self._show_best()
            self._bar.close()

    def _show_best(self) -> None:
        start = monotonic()
        if (loss := self._best_loss()) is not None:
            self._bar.set_postfix_str(f"best loss {loss:.4g}", refresh=False)
        self._refreshed = start + LEAST_WORK_PER_REFRESH * (monotonic() - start)

    def _log(self, result: FitResult) -> None:
        first = result.sets[0]
        place = "split" if first.name is Rows.TEST else f"outer fold {first.name}, split"
        for column, candidate in enumerate(result.candidates):
            settings = show_candidate(self._candidates[candidate])
            for row, split in enumerate(first.splits):
                scores = [
                    f"{n or 'score'}={s.scores[row, column]:.4g}" for n, s in first.scores.items()
                ]
                shown = ", ".join(scores) or "failed"
                self._bar.write(f"[{place} {split}] {settings}: {shown} ({result.seconds:.3f} s)")
