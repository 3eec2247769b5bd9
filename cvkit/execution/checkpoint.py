"""Finished work on disk, by candidate and split. docs/long-searches.md describes the format."""

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn import get_config

from cvkit.execution.boosters import Stop
from cvkit.execution.fingerprint import Digest
from cvkit.execution.jobs import FitContext, FitResult, Job, Rows, SetName, SetScores, Sharing
from cvkit.metrics.bound import BoundMetric, Scores
from cvkit.planning.candidates import Candidate, configure
from cvkit.shortcuts.base import Shared
from cvkit.utils.types import Array, MetricName

FORMAT = 2
COMPUTATIONS = 3
"""Part of the key. Raise it whenever a change to cvkit can alter a score or a metric's sums."""
T = TypeVar("T")


@dataclass(frozen=True)
class Checkpoint:
    """A folder of results on the same data and metrics. A file appears whole or not at all."""

    folder: Path
    keys: Sequence[str]
    """One for each candidate."""
    metrics: Mapping[SetName, Mapping[MetricName, BoundMetric]]

    @classmethod
    def open(
        cls, root: str | os.PathLike[str], context: FitContext, shortcuts: Any
    ) -> "Checkpoint":
        """Make the folder, and find out now whether it can be written."""
        digest = Digest()
        key = digest.of(
            [*_common(context), ("the options", (COMPUTATIONS, context.keep, shortcuts))]
        )
        keys = [
            Digest(digest).of([("the estimator", configure(context.estimator, _plain(candidate)))])
            for candidate in context.candidates
        ]
        opened = cls(Path(root).expanduser().absolute() / f"v{FORMAT}-{key}", keys, context.metrics)
        opened._write("search.json", json.dumps({"format": FORMAT, "key": key}).encode())
        return opened

    def _job_key(self, job: Job) -> str:
        """It does not depend on the job's position among the splits."""
        digest = hashlib.sha256()
        for rows in (job.split.test, job.split.listed_train, *(one.rows for one in job.eval_sets)):
            digest.update(
                b"|" if rows is None else hashlib.sha256(rows.astype("<i8").tobytes()).digest()
            )
        for one in job.eval_sets:
            metrics = self.metrics[one.name].values()
            states = [(m.aggregation.name, m.linearised, m.counts(one.split)) for m in metrics]
            digest.update(repr((getattr(one.name, "value", "inner"), states)).encode())
        return digest.hexdigest()[:24]

    def save(self, job: Job, result: FitResult) -> None:
        """Failures are not saved: their cause, such as a lack of memory, may have passed."""
        if any(one.failures for one in result.sets):
            return
        arrays: dict[str, Any] = {}

        def put(array: Array | None) -> str | None:
            if array is None:
                return None
            arrays[name := f"a{len(arrays)}"] = (
                np.array(array.tolist()) if array.dtype == object else array
            )
            return name

        keys = [self.keys[candidate] for candidate in result.candidates]
        header = {
            "format": FORMAT,
            "candidates": keys,
            "seconds": result.seconds,
            "stop": None if result.stop is None else vars(result.stop),
            "sharing": [[one.step, one.kind.name, one.detail] for one in result.sharing],
            "sets": [
                {
                    "seconds": one.seconds / len(keys),
                    "scores": [
                        [name, s.scores.tolist(), put(s.units), put(s.sums)]
                        for name, s in one.scores.items()
                    ],
                    "rows": put(one.rows),
                    "responses": {method: put(array) for method, array in one.responses.items()},
                }
                for one in result.sets
            ],
        }
        if any(array.dtype == object for array in arrays.values()):
            raise ValueError("checkpoint cannot store these predictions: they are Python objects.")
        content = BytesIO()
        np.savez(content, header=np.array(json.dumps(header).encode()), **arrays)
        block = hashlib.sha256("".join(keys).encode()).hexdigest()[:16]
        self._write(f"{self._job_key(job)}/{block}.npz", content.getvalue())

    def load(self, job: Job) -> Iterator[FitResult]:
        """The job's saved results for any of these candidates."""
        folder = self.folder / self._job_key(job)
        positions: dict[str, list[int]] = {}
        for position, key in enumerate(self.keys if folder.is_dir() else ()):
            positions.setdefault(key, []).append(position)
        for keys, result in read_files(folder, partial(_read, job)):
            pairs = [(c, p) for c, key in enumerate(keys) for p in positions.get(key, ())]
            if pairs:
                columns, candidates = np.transpose(pairs)
                sets = (
                    replace(one.select(columns), seconds=one.seconds * len(pairs))
                    for one in result.sets
                )
                yield replace(result, candidates=candidates, sets=tuple(sets))

    def _write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        unfinished = path.with_name(f".{uuid.uuid4().hex}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                unfinished.write_bytes(content)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot write to the checkpoint folder {self.folder.parent}: {error.strerror}. "
                "Work already saved there is intact.",
            ) from error


def _common(context: FitContext) -> Iterator[tuple[str, Any]]:
    yield "X", context.X
    yield "y", context.target.given
    yield "a fit parameter", sorted(context.fit_params.items())
    for name, metric in sorted(context.metrics[Rows.TEST].items(), key=lambda pair: str(pair[0])):
        yield "the metric", (name, metric.info.scorer, metric.params)
        yield "the units", None if metric.units is None else metric.units.of_row
    if context.validation is not None:
        yield "validation_size", list(vars(context.validation).values())
    yield "the configuration", sorted(get_config().items())


def _plain(candidate: Candidate) -> Candidate:
    """With numpy's integers and doubles as Python's, which estimators treat alike."""
    return {
        k: v.item() if isinstance(v, np.integer | np.float64) else v for k, v in candidate.items()
    }


def read_files(folder: Path, read: Callable[[Any, Callable[[str | None], Any]], T]) -> Iterator[T]:
    """`read` of each whole file's header, and of a function that gives its arrays by name."""
    for path in sorted(folder.glob("*.npz")):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                arrays = dict(stored)
            found = read(json.loads(arrays["header"].item()), arrays.get)
        except (zipfile.BadZipFile, EOFError, KeyError, OSError, ValueError, RuntimeError):
            continue
        yield found


def _read(job: Job, header: Any, get: Callable[[str | None], Any]) -> tuple[list[str], FitResult]:
    sets = tuple(
        SetScores(
            eval_set.name,
            np.array([eval_set.split]),
            {name: Scores(np.array(s), get(u), get(t)) for name, s, u, t in saved["scores"]},
            seconds=saved["seconds"],
            rows=get(saved["rows"]),
            responses={method: get(name) for method, name in saved["responses"].items()},
        )
        for eval_set, saved in zip(job.eval_sets, header["sets"], strict=True)
    )
    sharing = tuple(Sharing(step, Shared[kind], detail) for step, kind, detail in header["sharing"])
    keys = header["candidates"]
    stop, columns = header["stop"] and Stop(**header["stop"]), np.arange(len(keys))
    return keys, FitResult(
        job.index, columns, sets, header["seconds"], 0, sharing, resumed=True, stop=stop
    )
