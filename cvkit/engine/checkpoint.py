"""Finished work on disk. docs/long-searches.md describes the format."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from cvkit.engine.work import Outcome, Sheet
from cvkit.metrics.measure import Marks
from cvkit.splitters.rows import Array

FORMAT = 1
"""The layout of the files, and of each metric's statistics in them."""


@dataclass(frozen=True)
class Store:
    """The folder of one search. Each outcome is one file, which appears whole or not at all."""

    folder: Path

    @classmethod
    def open(cls, root: str | os.PathLike[str], key: str) -> "Store":
        """Make the folder, and find out now whether it can be written."""
        store = cls(Path(root).expanduser().absolute() / f"v{FORMAT}-{key}")
        store._write("search.json", json.dumps({"format": FORMAT, "key": key}).encode())
        return store

    def save(self, outcome: Outcome) -> None:
        """Failures are not saved: their cause, such as a lack of memory, may have passed."""
        if any(sheet.failures for sheet in outcome.sheets):
            return
        arrays: dict[str, Any] = {}

        def put(array: Array | None) -> str | None:
            if array is None:
                return None
            if array.dtype == object:
                array = np.array(array.tolist())
            arrays[name := f"a{len(arrays)}"] = array
            return name

        header = {
            "format": FORMAT,
            "job": outcome.job,
            "candidates": outcome.candidates.tolist(),
            "seconds": outcome.seconds,
            "notes": outcome.notes,
            "sheets": [
                {
                    "book": sheet.book,
                    "splits": sheet.splits.tolist(),
                    "seconds": sheet.seconds,
                    "marks": {
                        name: [marks.scores.tolist(), put(marks.units), put(marks.sums)]
                        for name, marks in sheet.marks.items()
                    },
                    "rows": put(sheet.rows),
                    "responses": {method: put(array) for method, array in sheet.responses.items()},
                }
                for sheet in outcome.sheets
            ],
        }
        if any(array.dtype == object for array in arrays.values()):
            raise ValueError("checkpoint cannot store these predictions: they are Python objects.")
        content = BytesIO()
        np.savez(content, header=np.array(json.dumps(header).encode()), **arrays)
        digest = zlib.crc32(outcome.candidates.astype("<i8").tobytes())
        self._write(f"{outcome.job}-{outcome.candidates[0]}-{digest:08x}.npz", content.getvalue())

    def load(self) -> Iterator[Outcome]:
        """Every outcome whose file is whole."""
        for path in sorted(self.folder.glob("*.npz")):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                    outcome = _read(json.loads(arrays["header"].item()), arrays)
            except (zipfile.BadZipFile, EOFError, KeyError, OSError, ValueError, RuntimeError):
                continue
            yield outcome

    def _write(self, name: str, content: bytes) -> None:
        partial = self.folder / f".{uuid.uuid4().hex}.part"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(content)
                partial.replace(self.folder / name)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot write to the checkpoint folder {self.folder.parent}: {error.strerror}. "
                "Work already saved there is intact.",
            ) from error


def _read(header: Any, arrays: Any) -> Outcome:
    def get(name: str | None) -> Any:
        return None if name is None else arrays[name]

    sheets = tuple(
        Sheet(
            sheet["book"],
            np.array(sheet["splits"]),
            {n: Marks(np.array(s), get(u), get(t)) for n, (s, u, t) in sheet["marks"].items()},
            seconds=sheet["seconds"],
            rows=get(sheet["rows"]),
            responses={method: get(name) for method, name in sheet["responses"].items()},
        )
        for sheet in header["sheets"]
    )
    candidates = np.array(header["candidates"])
    return Outcome(header["job"], candidates, sheets, header["seconds"], 0, tuple(header["notes"]))
