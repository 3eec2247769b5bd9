"""The progress bar, and the log of fits."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

import numpy as np

from cvkit.engine.candidates import Candidate
from cvkit.engine.failures import show_candidate
from cvkit.engine.ledger import Ledger
from cvkit.engine.work import TEST, Outcome

REFRESH_SECONDS = 0.2


class Progress:
    """Silent at level 0, a bar at level 1, and also a line for each fit above that."""

    def __init__(
        self, level: int, total: int, candidates: Sequence[Candidate], ledger: Ledger, metric: Any
    ) -> None:
        self._level, self._candidates = level, candidates
        self._ledger, self._metric = ledger, metric
        self._refreshed = -np.inf
        self._bar: Any = None
        if level > 0:
            from tqdm.auto import tqdm  # slow to import, and rarely needed

            self._bar = tqdm(total=total, unit="fit", desc="CVTuner", smoothing=0.1)

    def advance(self, outcome: Outcome) -> None:
        if self._bar is None:
            return
        if self._level > 1:
            self._log(outcome)
        if monotonic() - self._refreshed > REFRESH_SECONDS:
            self._show_best()
        self._bar.update(len(outcome.candidates) * len(outcome.sheets[0].splits))

    def skip(self, count: int) -> None:
        """Take fits that will not be made out of the total."""
        if self._bar is not None:
            self._bar.total -= count

    def close(self) -> None:
        if self._bar is not None:
            self._show_best()
            self._bar.close()

    def _show_best(self) -> None:
        """The best loss so far, among the candidates that have seen the most splits."""
        self._refreshed, ledger = monotonic(), self._ledger
        name = ledger.resolve(self._metric)
        if name is None:
            return
        scores = ledger.aggregate(name)
        if not np.isfinite(scores).any():  # none is complete, so take the mean of the folds so far
            seen = np.isfinite(ledger.scores[name]).sum(axis=1)
            if not seen.any() or not ledger.measure(name).supported:
                return
            scores = np.nanmean(ledger.scores[name][seen == seen.max()], axis=1)
        loss = ledger.measure(name).reading.scale.offset - np.nanmax(scores)
        self._bar.set_postfix_str(f"best loss {loss:.4g}", refresh=False)
        # Spend at most a fiftieth of the time on this.
        self._refreshed += 50 * (monotonic() - self._refreshed)

    def _log(self, outcome: Outcome) -> None:
        sheet = outcome.sheets[0]
        place = "split" if sheet.book == TEST else f"{sheet.book}, split"
        for column, candidate in enumerate(outcome.candidates):
            settings = show_candidate(self._candidates[candidate])
            for row, split in enumerate(sheet.splits):
                scores = [
                    f"{n or 'score'}={m.scores[row, column]:.4g}" for n, m in sheet.marks.items()
                ]
                result = ", ".join(scores) or "failed"
                self._bar.write(f"[{place} {split}] {settings}: {result} ({outcome.seconds:.3f} s)")
