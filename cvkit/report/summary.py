"""The tuner's summary."""

import math
from collections.abc import Iterator

from cvkit.engine.failures import show_candidate
from cvkit.engine.findings import Findings
from cvkit.report.display import Layout, Report, count, interval, number
from cvkit.report.notes import list_notes
from cvkit.report.splitting import why_these_splits


def summarise(findings: Findings) -> Report:
    size = count(len(findings.candidates), "candidate"), count(findings.n_splits, "split")
    facts = [*_results(findings), *_work(findings)]
    return Report.of(Layout(f"CVTuner: {', '.join(size)}", facts, notes=[*list_notes(findings)]))


def _results(findings: Findings) -> Iterator[tuple[str, str]]:
    best, estimate = findings.best, findings.estimate
    if best is None:
        yield "Winner", "none"
    else:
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


def _work(findings: Findings) -> Iterator[tuple[str, str]]:
    yield "Splits", ", ".join(filter(None, [findings.splitter, why_these_splits(findings.choice)]))
    if findings.aggregation:
        yield "Aggregate", findings.aggregation
    fits = f"{findings.n_fits:,}"
    if findings.n_fits != findings.n_attempts:
        fits += f", where separate fits take {findings.n_attempts:,}"
    if findings.n_resumed:
        fits += f"; {count(findings.n_resumed, 'result')} came from the checkpoint"
    yield "Fits", fits
    for index, note in enumerate(findings.shared or ["none"]):
        yield "" if index else "Work shared", note
