"""The scores of one book, entered as they arrive."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from cvkit.engine.work import Sheet
from cvkit.inference.errors import fold_errors, unit_errors
from cvkit.inference.evidence import Evidence
from cvkit.inference.selection import Rule
from cvkit.metrics.measure import How, Marks, Measure
from cvkit.metrics.responses import METHODS, Responses
from cvkit.metrics.scorers import SINGLE
from cvkit.splitters.rows import Array
from cvkit.splitters.splits import Folds, Splits

JACKKNIFE_SETS = 10
"""Each costs a call of the metric for every candidate, as a fold does."""


@dataclass(frozen=True)
class Drop:
    """Candidates that left a race after `n_done` splits, and the leader with its sums by then."""

    candidates: Array
    leader: int
    n_done: int
    leader_sums: Array | None
    losses: Array
    """Every candidate's loss by then; NaN for those that were not running."""


class Ledger:
    """Fold scores, and sums for each unit. With `retain`, the sheets are kept too."""

    def __init__(
        self, measures: Mapping[str, Measure], splits: Splits, n_candidates: int, *, retain: bool
    ) -> None:
        self.measures = measures
        self.splits = splits
        self.shape = n_candidates, len(splits)
        self.scores: dict[str, Array] = {}
        """By metric, (candidates, splits)."""
        self.entered = np.zeros(self.shape, dtype=bool)
        self.sheets: list[tuple[Array, Sheet]] = []
        self._retain = retain
        self._failed: dict[str | None, Array] = {}
        self._sums: dict[str, Array] = {}
        self._drops: list[Drop] = []
        self._pseudo: dict[str, Evidence] = {}
        for name in measures:
            if name != SINGLE:
                self.scores[name] = np.full(self.shape, np.nan)

    def add(self, candidates: Array, sheet: Sheet) -> None:
        cells = candidates[:, None], sheet.splits
        self.entered[cells] = True
        for failure in sheet.failures:
            if failure.metric not in self._failed:
                self._failed[failure.metric] = np.zeros(self.shape, dtype=bool)
            self._failed[failure.metric][cells] = True
        for name, marks in sheet.marks.items():
            if name not in self.scores:
                self.scores[name] = np.full(self.shape, np.nan)
            self.scores[name][cells] = marks.scores.T
            units = self.measure(name).units
            if marks.sums is not None and marks.units is not None and units is not None:
                if name not in self._sums:
                    self._sums[name] = np.zeros((units.count, self.shape[0], marks.sums.shape[2]))
                self._sums[name][marks.units[:, None], candidates] += marks.sums
        if self._retain or sheet.responses:
            self.sheets.append((candidates, replace(sheet, failures=())))

    def drop(self, name: str, candidates: Array, leader: int, n_done: int, losses: Array) -> None:
        if len(candidates):
            sums = self._sums[name][:, [leader]] if name in self._sums else None
            self._drops.append(Drop(candidates, leader, n_done, sums, losses))

    def undo_unfounded_drops(self, name: str) -> Array:
        """Forget the drops that the finished splits call into doubt, and return their candidates.

        A drop stands if its leader has not failed, and the dropped one's loss so far is behind
        both the winner's at that time and the winner's final loss. A leader that later makes
        enormous errors fails that test.
        """
        final = self.measure(name).reading.scale.offset - self.aggregate(name)
        failed = self.failed(name).any(axis=1) | (self.entered.all(axis=1) & ~np.isfinite(final))
        winner = int(Rule().pick(final))
        undone, standing = [np.empty(0, dtype=np.intp)], []
        for drop in self._drops:
            ahead = drop.losses[drop.candidates] < np.fmax(final[winner], drop.losses[winner])
            doubtful = ahead | failed[drop.leader] | ~np.isfinite(final[winner])
            undone.append(drop.candidates[doubtful])
            standing.append(replace(drop, candidates=drop.candidates[~doubtful]))
        self._drops = [drop for drop in standing if len(drop.candidates)]
        return np.concatenate(undone)

    def measure(self, name: str) -> Measure:
        """A callable scorer may name several metrics only when it is called."""
        return self.measures[name if name in self.measures else SINGLE]

    def resolve(self, name: str | None) -> str | None:
        """The key of the metric that `refit` names: a lone metric has no name."""
        return SINGLE if SINGLE in self.scores else name if name in self.scores else None

    def failed(self, name: str) -> Array:
        """(candidates, splits)"""
        masks = [self._failed[key] for key in (None, name) if key in self._failed]
        return np.asarray(np.any(masks, axis=0)) if masks else np.broadcast_to(False, self.shape)

    def complete(self, name: str) -> Array:
        """The candidates that were scored on every split."""
        return np.asarray(self.entered.all(axis=1) & ~self.failed(name).any(axis=1))

    def counted(self, name: str) -> Array:
        """The fold scores that count towards the mean, in C order as scikit-learn averages them."""
        usable = self.measure(name).usable
        return self.scores[name] if usable is None else self.scores[name].compress(usable, axis=1)

    def aggregate(self, name: str) -> Array:
        """Each candidate's cross-validated score; NaN unless it is complete."""
        measure, complete = self.measure(name), self.complete(name)
        if measure.how in (How.FOLDS, How.WEIGHTED) or not complete.any():
            with np.errstate(invalid="ignore"):
                scores = np.average(self.counted(name), axis=1, weights=measure.fold_weights)
        elif measure.needs_responses:
            scores = np.full(self.shape[0], np.nan)
            for candidate, folds, responses in self._responses(name):
                scores[candidate] = measure.evaluate(folds.rows, responses)[0]
        else:
            totals = measure.unit_totals(self.splits.folds())
            scores = measure.finish(self._sums[name].sum(axis=0), totals.sum(axis=0))
        return np.where(complete, scores, np.nan)

    def _responses(self, name: str) -> Iterator[tuple[int, Folds, Responses]]:
        """Those of each complete candidate."""
        own: dict[int, list[tuple[Array, Sheet]]] = {}
        for entry in self.sheets:
            for candidate in entry[0].tolist():
                own.setdefault(candidate, []).append(entry)
        classes = self.measure(name).target.classes
        for candidate in np.flatnonzero(self.complete(name)).tolist():
            yield candidate, *join_responses(own[candidate], candidate, classes)

    def _pseudo_evidence(self, name: str) -> Evidence:
        """For a pooled metric that has no sums: its jackknife pseudo-values for sets of units."""
        measure = self.measure(name)
        assert measure.units is not None
        n_sets = min(measure.units.count, JACKKNIFE_SETS)
        of_row, offset = measure.units.of_row % n_sets, measure.reading.scale.offset
        weights = np.bincount(of_row, measure.weight * self.splits.tested, n_sets)
        sets = np.flatnonzero(weights)
        left_out = np.full((len(sets), self.shape[0]), np.nan)
        for candidate, folds, responses in self._responses(name) if len(sets) > 1 else ():
            for index, omitted in enumerate(sets):
                rest = of_row[folds.rows] != omitted
                score = measure.evaluate(folds.rows[rest], responses.at(rest))[0]
                left_out[index, candidate] = offset - score
        return Evidence.of_jackknife(offset - self.aggregate(name), left_out, weights[sets])

    def unit_evidence(self, name: str, n_splits: int | None = None) -> Evidence:
        """Sums for each unit tested in the first `n_splits` splits."""
        measure = self.measure(name)
        tested: Iterable[Folds] = self.splits.folds()
        if n_splits is not None:
            tested = (
                Folds.of(i, split.test) for i, split in enumerate(islice(self.splits, n_splits))
            )
        totals, offset = measure.unit_totals(tested), measure.reading.scale.offset
        present = totals[:, 0, 0] != 0
        return Evidence(
            self._sums[name][present], totals[present], lambda s, t: offset - measure.finish(s, t)
        )

    def has_units(self, name: str) -> bool:
        """Whether the aggregate can be recomputed from reweighted units."""
        return name in self._sums and (self.measure(name).by_unit or self.shape[1] == 1)

    def evidence(self, name: str) -> Evidence:
        """The losses by unit where the aggregate allows it, else by fold."""
        if self.has_units(name):
            return self.unit_evidence(name)
        measure = self.measure(name)
        if measure.by_jackknife:
            if name not in self._pseudo:
                self._pseudo[name] = self._pseudo_evidence(name)
            return self._pseudo[name]
        losses = measure.reading.scale.offset - self.counted(name)
        return Evidence.of_losses(losses.T, self.rounds(losses.shape[1]), measure.fold_weights)

    def with_stand_ins(self, name: str) -> tuple["Ledger", Array]:
        """A copy with stand-ins for the dropped candidates, and the candidates that have one.

        They took part in the selection, so a bootstrap of the survivors alone understates its
        effect. A stand-in is the candidate's leader plus their paired differences on the splits
        that both ran, scaled to the variance that all the splits would have given.
        """
        if not self._drops:
            return self, np.empty(0, dtype=np.intp)
        ledger, complete = copy(self), self.complete(name)
        scores = self.scores[name].copy()
        ledger.scores = {name: scores}
        ledger._sums = {key: sums.copy() for key, sums in self._sums.items() if key == name}
        for drop in reversed(self._drops):
            lost, leader, scale = drop.candidates, drop.leader, (self.shape[1] / drop.n_done) ** 0.5
            complete[lost] = complete[leader]
            behind = self.scores[name][lost] - self.scores[name][leader]
            behind[:, drop.n_done :] = 0
            scores[lost] = scores[leader] + scale * behind
            for sums in ledger._sums.values():
                sums[:, lost] = sums[:, [leader]] + scale * (sums[:, lost] - drop.leader_sums)
        return ledger, np.flatnonzero(complete & ~self.complete(name))

    def rounds(self, n_folds: int) -> Array:
        """The folds in sets that together test each row about once: the repeats of K-fold."""
        tested = self.splits.tested
        size = round(n_folds * np.count_nonzero(tested) / tested.sum())
        size = min(n_folds, max(size, 2 if self.splits.partitions else 3))
        return np.arange(-(-n_folds // size) * size).reshape(-1, size) % n_folds

    def standard_errors(self, name: str) -> Array:
        measure, splits = self.measure(name), self.splits
        disjoint = len(splits) > 1 and (splits.partitions or len(splits.rounds) == 1)
        metric, units = measure.reading.metric, measure.units
        uneven = units is not None and units.groups is not None
        pooled = (
            measure.how is How.POOLED and metric is not None and (uneven or not metric.row_mean)
        )
        by_unit = self.has_units(name) and (pooled or not disjoint or not measure.supported)
        if by_unit or measure.by_jackknife:
            errors = unit_errors(self.evidence(name))
        elif measure.needs_responses and not measure.supported:
            errors = np.full(self.shape[0], np.nan)
        else:
            scores = self.counted(name)
            errors = fold_errors(scores, self.rounds(scores.shape[1]), measure.fold_weights)
        return np.where(self.complete(name), errors, np.nan)

    def following(self, choices: Array) -> "Ledger":
        """A ledger of one candidate, which on each split is the one that `choices` names."""
        ledger = Ledger(self.measures, self.splits, 1, retain=False)
        for candidates, sheet in self.sheets:
            column = candidates == choices[sheet.splits[0]]
            if column.any():
                marks = {
                    name: Marks(
                        m.scores[:, column], m.units, None if m.sums is None else m.sums[:, column]
                    )
                    for name, m in sheet.marks.items()
                }
                kept = {method: array[:, column] for method, array in sheet.responses.items()}
                ledger.add(np.array([0]), replace(sheet, marks=marks, responses=kept))
        return ledger


def join_responses(
    sheets: Iterable[tuple[Array, Sheet]], candidate: int, classes: Array | None
) -> tuple[Folds, Responses]:
    """One candidate's kept responses in order of split, with a split named for every row."""
    rows, splits, sources = [], [], []
    for candidates, sheet in sheets:
        if sheet.rows is not None and candidate in candidates:
            own = {m: array[:, candidates == candidate] for m, array in sheet.responses.items()}
            sources.append(Responses.from_arrays(own, classes))
            rows.append(sheet.rows)
            splits.append(np.repeat(sheet.splits, len(sheet.rows) // len(sheet.splits)))
    if not sources:
        raise ValueError(f"Candidate {candidate} has no held-out predictions, because it failed.")
    order = np.argsort(np.concatenate(splits), kind="stable")
    methods = [method for method in METHODS if sources[0].offers(method)]
    arrays = {m: np.concatenate([source.block(m) for source in sources])[order] for m in methods}
    folds = Folds(np.concatenate(splits)[order], np.concatenate(rows)[order])
    return folds, Responses.from_arrays(arrays, classes)
