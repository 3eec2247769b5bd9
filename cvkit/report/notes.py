"""What a reader of the summary should beware of."""

import math
from collections.abc import Iterator

import numpy as np

from cvkit.execution.jobs import Sharing
from cvkit.inference.selection import TIE, SelectionRule
from cvkit.planning.candidates import levels
from cvkit.report.display import count
from cvkit.report.edges import open_side
from cvkit.report.failures import show_cause
from cvkit.report.splitting import notes_on_splits
from cvkit.results.records import SearchResult, WinnerResult
from cvkit.shortcuts.base import Shared
from cvkit.shortcuts.linear.ridge import ILL_CONDITIONED
from cvkit.utils.text import show_candidate, show_value
from cvkit.utils.types import Array

LEAKAGE = "Only selection is corrected, not leakage from steps fitted before the data was split."


def list_notes(result: SearchResult) -> Iterator[str]:
    yield from notes_on_splits(result.splits.reason, in_row_order=result.splits.ordered)
    yield from _on_missing_losses(result)
    if result.metric and result.best is not None and math.isfinite(result.best_loss):
        yield from _on_the_grid(result, result.best, result.metric.scale.offset)
    if result.stops is not None and result.stops.n_at_limit:
        yield (
            f"{result.stops.n_at_limit:,} of {count(result.stops.n_fits, 'fit')} ran into their "
            f"limit of rounds before they could stop early, {result.stops.n_winner_at_limit} of "
            "them the winner's. A higher limit may do better."
        )
    if result.decided is not None:
        yield from on_skill(result.decided, "The winner")
    for step in dict.fromkeys(one.step for one in result.work.sharing if is_ill_conditioned(one)):
        yield (
            f"The columns that reach {step} are nearly dependent, so its fits may be inaccurate. "
            "Scale them with a StandardScaler, above all if they are powers, or drop "
            "redundant ones."
        )
    yield LEAKAGE


def is_ill_conditioned(sharing: Sharing) -> bool:
    return sharing.kind is Shared.DECLINED and sharing.detail == ILL_CONDITIONED


def on_no_skill(winner: WinnerResult, subject: str) -> Iterator[str]:
    scale, margin = winner.scale, TIE * abs(winner.scale.offset - winner.baseline)
    if np.fmax(winner.loss, winner.correction.estimate.corrected) >= winner.baseline - margin:
        by_hits = scale.name in ("accuracy", "zero one loss")
        yield (
            f"{subject} does no better than "
            + ("always predicting the commonest class." if by_hits else "predicting from y alone.")
            + " If a class is rare, judge by scoring='roc_auc' or loss='brier'." * by_hits
        )


def on_skill(winner: WinnerResult, subject: str) -> Iterator[str]:
    yield from (notes := list(on_no_skill(winner, subject)))
    if not notes and winner.correction.estimate.interval[1] >= winner.baseline:
        yield (
            f"{subject}'s interval holds the score of predicting from y alone. For a paired test, "
            "give it and a dummy estimator to compare_models."
        )


def _on_missing_losses(result: SearchResult) -> Iterator[str]:
    total = count(len(result.candidates), "candidate")
    if result.failed.any():
        yield f"{result.failed.sum():,} of {total} failed, and cannot win."
    yield from (f"Failed: {show_cause(cause, result.candidates)}" for cause in result.causes)
    if n_raced := result.dropped.sum() - result.work.n_unstarted:
        yield f"The race dropped {n_raced:,} of {total}."
    if result.work.n_unstarted:
        yield (
            f"max_time ran out: {result.work.n_unstarted:,} of {total} did not run. With a "
            "checkpoint, the same call goes on from here."
        )
    others = ~(np.isfinite(result.losses) | result.failed | result.dropped)
    if result.metric is not None and others.any():
        yield f"{others.sum():,} of {total} had a loss that is not finite, and cannot win."


def _on_the_grid(result: SearchResult, best: int, offset: float) -> Iterator[str]:
    candidates = result.candidates
    scores, codes = offset - result.losses, levels(candidates)
    tied = np.flatnonzero(_same(scores, scores[best]))
    if len(tied) > 1:
        other = show_candidate(candidates[int(tied[tied != best][0])])
        first = " The first in grid order wins." * bool(tied[0] == best)
        rivals = other if len(tied) == 2 else f"{len(tied) - 1:,} others, such as {other}"
        yield f"A tie: the winner shares its result with {rivals}.{first}"
    lowest = int(SelectionRule(offset).pick(result.losses))
    lowest = best if lowest in tied else lowest
    level = _same(scores, scores[lowest])
    edge = "on the edge of the grid" if result.edges is None else "at the edge of the range sampled"
    for name, code in codes.items():
        if _has_no_effect(name, codes, scores):
            yield f"{name} has no effect on the result."
            continue
        # Where another value does as well, the curve is level and does not point past the edge.
        if (code[level] == code[lowest]).all() and (side := open_side(name, lowest, result)):
            setting = f"{name}={show_value(candidates[lowest][name])}"
            subject = setting if lowest == best else f"The best result, at {setting},"
            yield f"{subject} is {edge}: a {side} value may do better."
        if code[best] != code[lowest] and (side := open_side(name, best, result)):
            setting = f"{name}={show_value(candidates[best][name])}"
            yield f"{setting} is {edge}: the rule may prefer a {side} value."


def _same(scores: Array, others: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.isfinite(others) & (np.abs(scores - others) <= TIE * np.abs(others)))


def _has_no_effect(name: str, codes: dict[str, Array], scores: Array) -> bool:
    """Whether candidates that differ only here always tie, and each value was so compared."""
    rows = np.flatnonzero(codes[name] >= 0)
    own, scores, group = codes[name][rows], scores[rows], np.zeros(len(rows), dtype=np.int64)
    for code in (code for other, code in codes.items() if other != name):
        group = np.unique(group * (code.max() + 2) + code[rows] + 1, return_inverse=True)[1]
    twin = np.unique(group, return_index=True)[1][group]
    same, unscored = _same(scores, scores[twin]), ~np.isfinite(scores)
    compared = same & (own != own[twin])
    covered = np.isin(own, np.concatenate([own[compared], own[twin[compared]]]))
    return bool(covered.all() and (same | (unscored & unscored[twin])).all())
