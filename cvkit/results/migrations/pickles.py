"""What release 0.1.0 pickled, which holds its internal classes under no format number."""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from cvkit.execution.jobs import Rows, SetScores, Sharing
from cvkit.inference.optimism import OptimismEstimate
from cvkit.metrics.bound import Aggregation, Pooling
from cvkit.metrics.scorers import LossScale, name_metric
from cvkit.planning.candidates import Candidate
from cvkit.results.predictions import Predictions
from cvkit.results.records import (
    Correction,
    FailureCause,
    Method,
    MetricResult,
    SearchResult,
    Selection,
    SplitFacts,
    WinnerResult,
    WorkFacts,
)
from cvkit.results.stored import pack
from cvkit.shortcuts.base import Shared
from cvkit.splitters.choice import Basis, SplitReason
from cvkit.splitters.order import RowOrder
from cvkit.utils.text import shorten, show_value
from cvkit.utils.validation import draw_seed

OLD_CLASSES = {
    "engine.findings": ["Findings"],
    "engine.held_out": ["Kept"],
    "engine.problem": ["Scheme"],
    "engine.work": ["Sheet"],
    "inference.optimism": ["Estimate"],
    "metrics.scorers": ["Scale"],
    "splitters.choice": ["Choice"],
}
"""Those that no longer exist. Split, Splits, Target and Units load into today's classes."""
METHODS = {
    "nested": Method.NESTED,
    "bootstrap": Method.BOOTSTRAP,
    "optimism=None": Method.NOT_ASKED,
    "the refit function": Method.BY_FUNCTION,
    "too few": Method.TOO_FEW_UNITS,
    "an inner search": Method.NO_INNER_WINNER,
    "this metric": Method.NOT_RESAMPLED,
}
SELECTIONS = {
    "the lowest CV loss, since": Selection.NO_STANDARD_ERROR,
    "the lowest": Selection.LOWEST,
    "the one": Selection.ONE_SE,
    "the refit": Selection.FUNCTION,
}
AGGREGATIONS = {
    "the mean": Aggregation.FOLDS,
    "the root": Aggregation.ROOT,
    "all": Aggregation.POOLED,
}
SHARINGS = {
    "fitted once per split": Shared.PREFIX,
    "one fit for all leave": Shared.LEAVE_ONE_OUT,
    "fitted separately, because ": Shared.DECLINED,
    "": Shared.SHORTCUT,
}
T = TypeVar("T")


def _install_old_classes() -> None:
    """Inert classes under the old names, which take whatever state pickle gives them."""
    sys.modules["cvkit.engine"] = ModuleType("cvkit.engine")
    for path, names in OLD_CLASSES.items():
        name = f"cvkit.{path}"
        gone = path.startswith("engine")
        module = sys.modules[name] = ModuleType(name) if gone else import_module(name)
        for old in names:
            setattr(module, old, type(old, (SimpleNamespace,), {}))


_install_old_classes()


def upgrade(state: dict[str, Any]) -> dict[str, Any]:
    """A tuner's state, with its results as today's records."""
    state = dict(state)
    if "_findings" in state:
        state["_result"] = _result(state.pop("_findings"), state)
        kept = state.pop("_kept")
        state["_predictions"] = kept and _predictions(kept)
    return state


def upgrade_assessment(old: Mapping[str, Any]) -> dict[str, Any]:
    """The stored results that an `Assessment` of that release lacks."""
    scale = LossScale.from_label(old["metric"])
    estimate = OptimismEstimate(0.0, old["loss"], old["interval"], np.empty(0))
    correction = _correction(old["method"], estimate)
    return pack([WinnerResult(scale.name, scale, old["loss"], correction, math.nan, decides=True)])


def _by_start(text: str, meanings: Mapping[str, T]) -> T:
    """That release kept sentences, where this one keeps facts."""
    return next(meaning for start, meaning in meanings.items() if text.startswith(start))


def _result(old: Any, tuner: Mapping[str, Any]) -> SearchResult:
    sharing = []
    for step, _, text in (note.partition(": ") for note in old.shared):
        kind = _by_start(text, SHARINGS)
        detail = text.removeprefix("fitted separately, because ")
        sharing.append(
            Sharing(step, kind, detail if kind in (Shared.DECLINED, Shared.SHORTCUT) else None)
        )
    splitter = None if old.splitter == "a list of splits" else old.splitter
    return SearchResult(
        old.candidates,
        _metric(old) if old.scale.label else None,
        old.best,
        _by_start(old.chosen_by, SELECTIONS),
        old.confidence_level,
        SplitFacts(old.n_splits, splitter, _reason(old.order_note), ordered=True),
        WorkFacts(old.n_fits, old.n_attempts, old.n_resumed, tuple(sharing)),
        old.failed,
        tuple(_cause(text, old.candidates) for text in old.causes),
        old.dropped,
        () if old.best is None else tuple(_winner(old, tuner)),
        draw_seed(tuner["random_state"]) if isinstance(tuner["random_state"], int) else 0,
    )


def _winner(old: Any, tuner: Mapping[str, Any]) -> Iterator[WinnerResult]:
    """That release corrected only the deciding metric, and had no baseline."""
    columns = tuner["cv_results_"]
    for name in (key.removeprefix("mean_test_") for key in columns if key.startswith("mean_test_")):
        if old.scale.label and (name == tuner["refit"] or not tuner["multimetric_"]):
            if not tuner["multimetric_"]:
                name = name_metric(tuner["estimator"], tuner["loss"], tuner["scoring"])
            scale, loss = LossScale(**vars(old.scale)), float(old.losses[old.best])
            correction = _correction(old.method, OptimismEstimate(**vars(old.estimate)))
            yield WinnerResult(name, scale, loss, correction, math.nan, decides=True)
        else:
            loss = -float(columns[f"mean_test_{name}"][old.best])
            yield WinnerResult(
                name, LossScale(f"-{name}"), loss, Correction(Method.NOT_ASKED), math.nan
            )


def _correction(method: str, estimate: OptimismEstimate) -> Correction:
    units = re.search(r"of (\d+) (.*?)(, which is rough)?$|()\((.*)\)", method)
    count, unit = (int(units[1] or 0), units[2] or units[5]) if units else (0, None)
    return Correction(_by_start(method, METHODS), estimate, unit, count)


def _metric(old: Any) -> MetricResult:
    counted = re.search(r"over the (\d+) of", old.aggregation)
    return MetricResult(
        LossScale(**vars(old.scale)),
        old.losses,
        old.errors,
        old.training_losses,
        _by_start(old.aggregation, AGGREGATIONS),
        int(counted[1]) if counted else old.n_splits,
        supported="cannot support" not in old.aggregation,
        ranking="although" in old.aggregation,
    )


def _reason(note: str) -> SplitReason:
    if not note.startswith("The rows"):
        return SplitReason(Basis.DATES, dates="the index") if note else SplitReason(Basis.GIVEN)
    basis = (
        Basis.GIVEN
        if "cuts" in note
        else Basis.SORTED
        if "are shuffled" in note
        else Basis.DEPENDENT
    )
    return SplitReason(basis, RowOrder(1.0, "is sorted" in note), continuous=True)


def _cause(text: str, candidates: Sequence[Candidate]) -> FailureCause:
    def spelled(value: Any) -> str:
        by_repr = callable(value) or hasattr(value, "fit")
        return shorten(" ".join(repr(value).split()), 120) if by_repr else show_value(value)

    starts = (", ".join(f"{k}={spelled(v)}" for k, v in one.items()) + " on " for one in candidates)
    # The repr of an object may have held its address, and then matches no longer.
    index = next((i for i, start in enumerate(starts) if text.startswith(start)), 0)
    parts = re.search(r" on ((?:split|the inner split) .*?)(?:, metric (.*?))?: (.*)", text)
    assert parts is not None
    return FailureCause(index, parts[1], parts[2], parts[3])


def _predictions(old: Any) -> Predictions:
    scheme = old.scheme
    return Predictions(
        [
            (ids, SetScores(Rows.TEST, s.splits, rows=s.rows, responses=s.responses))
            for ids, s in old.sheets
        ],
        old.n_candidates,
        old.target,
        old.weight,
        None if scheme.splits.leave_one_out else list(scheme.splits),
        scheme.units,
        scheme.aggregate,
        Pooling.R_SQUARED if scheme.choice.shuffled_by_default else Pooling.NONE,
    )
