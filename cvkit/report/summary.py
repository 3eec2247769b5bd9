"""The tuner's summary."""

import math
from collections.abc import Iterator

import numpy as np

from cvkit.engine.candidates import is_number, levels
from cvkit.engine.failures import show_candidate, show_value
from cvkit.engine.findings import Findings
from cvkit.inference.selection import TIE
from cvkit.report.display import Layout, Report, interval, number
from cvkit.splitters.rows import Array

LEAKAGE = "Only selection is corrected, not leakage from steps fitted before the data was split."


def summarise(findings: Findings) -> Report:
    size = _count(len(findings.candidates), "candidate"), _count(findings.n_splits, "split")
    title = f"CVTuner: {', '.join(size)}"
    return Report.of(Layout(title, list(_facts(findings)), notes=[*_notes(findings), LEAKAGE]))


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _facts(findings: Findings) -> Iterator[tuple[str, str]]:
    best, estimate = findings.best, findings.estimate
    if best is not None:
        yield "Winner", f"{show_candidate(findings.candidates[best])}, by {findings.chosen_by}"
    if best is not None and findings.scale.label:
        error = f"standard error {number(findings.errors[best])}"
        yield "CV loss", f"{number(findings.best_loss)} ({findings.scale.label}), {error}"
    if math.isnan(estimate.optimism):
        yield "Optimism", f"not estimated: {findings.method}"
    else:
        yield "Optimism", f"{number(estimate.optimism)} ({findings.method})"
        bounds = interval(estimate.interval, findings.confidence_level)
        yield "Corrected loss", f"{number(estimate.corrected)}, {bounds}"
    yield "Splits", findings.splitter
    if findings.aggregation:
        yield "Aggregate", findings.aggregation
    resumed = f"; {findings.n_resumed:,} results came from the checkpoint" * bool(
        findings.n_resumed
    )
    yield "Fits", f"{findings.n_fits:,}, where separate fits take {findings.n_attempts:,}{resumed}"
    for index, note in enumerate(findings.shared or ["none: no shortcut or common prefix applies"]):
        yield "" if index else "Work shared", note


def _notes(findings: Findings) -> Iterator[str]:
    total = _count(len(findings.candidates), "candidate")
    if findings.order_note:
        yield findings.order_note
    if findings.failed.any():
        yield f"{findings.failed.sum()} of {total} failed, and cannot win."
        yield from (f"Failed: {cause}" for cause in findings.causes)
    if findings.dropped.any():
        yield f"The race dropped {findings.dropped.sum()} of {total}."
    if findings.best is None or not math.isfinite(findings.best_loss):
        return
    scores, codes = findings.scale.offset - findings.losses, levels(findings.candidates)
    tied = np.flatnonzero(_same(scores, scores[findings.best]))
    if len(tied) > 1:
        other = show_candidate(findings.candidates[tied[tied != findings.best][0]])
        yield f"A tie: {len(tied)} candidates have the winner's loss, such as {other}."
    for name in codes:
        if _has_no_effect(name, codes, scores):
            yield f"{name} has no effect on the loss."
        elif side := _edge(name, findings):
            value = show_value(findings.candidates[findings.best][name])
            yield f"{name}={value} is on the edge of the grid: a {side} value may do better."


def _same(scores: Array, others: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(scores - others) <= TIE * np.abs(others))


def _has_no_effect(name: str, codes: dict[str, Array], scores: Array) -> bool:
    """Whether candidates that differ only in this parameter exist, and always tie."""
    rows = np.flatnonzero((codes[name] >= 0) & np.isfinite(scores))
    others = np.column_stack(
        [np.zeros(len(rows)), *(c[rows] for n, c in codes.items() if n != name)]
    )
    _, first, group = np.unique(others, axis=0, return_index=True, return_inverse=True)
    twins = rows[first[group.ravel()]]
    return bool(
        (codes[name][rows] != codes[name][twins]).any() and _same(scores[rows], scores[twins]).all()
    )


def _edge(name: str, findings: Findings) -> str:
    """ "larger" or "smaller", if the winner has the grid's most extreme number for a parameter."""
    assert findings.best is not None
    value = findings.candidates[findings.best].get(name)
    values = [candidate[name] for candidate in findings.candidates if name in candidate]
    numbers = {other for other in values if is_number(other)}
    if not is_number(value) or len(numbers) < 2:
        return ""
    if value == max(numbers) and not any(other is None for other in values):
        return "larger"
    floor = value == 0 or (
        isinstance(value, int | np.integer) and value == 1 and "n_neighbors" in name
    )
    return "smaller" if value == min(numbers) and not floor else ""
