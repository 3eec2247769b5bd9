"""Failed fits, told once and briefly."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import FitFailedWarning

from cvkit.planning.candidates import Candidate
from cvkit.results.conclusion import cause_of
from cvkit.results.records import FailureCause
from cvkit.search.problem import SearchProblem
from cvkit.search.table import ScoreTable
from cvkit.splitters.choice import Basis
from cvkit.utils.text import show_candidate


class ScoringFailedWarning(FitFailedWarning, UserWarning):  # type: ignore[misc]
    """A candidate was fitted but could not be scored."""


def show_cause(cause: FailureCause, candidates: Sequence[Candidate]) -> str:
    metric = f", metric {cause.metric}" if cause.metric else ""
    return f"{show_candidate(candidates[cause.candidate])} on {cause.place}{metric}: {cause.cause}"


def report_failures(problem: SearchProblem, table: ScoreTable, depth: int = 1) -> None:
    """One warning for failed fits and one for failed scoring; an error if nothing can win.

    `depth` counts cvkit's functions between the user's code and this one.
    """
    log, total, candidates = table.failures, table.done.size, problem.context.candidates
    causes = {failure: show_cause(cause_of(failure), candidates) for failure in log.first.values()}
    scores = {one: one.aggregate() for one in table.test.metrics.values()}
    deciding = scores.values() if table.deciding is None else [scores[table.deciding]]
    if not any(np.isfinite(values).any() for values in deciding):
        start = f"All the {total} fits failed, so no" if log.counts[True] >= total else "No"
        cause = next(iter(causes.values()), "The scorer returned NaN or infinity.")
        if problem.reason.basis is Basis.DATES:
            cause += " The dates chose forward splits, whose first training set is short: try cv=5."
        error = ValueError(f"{start} candidate has a finite score. {cause}")
        raise error from next((failure.error for failure in causes), None)
    for fitting, count in log.counts.items():
        if count:
            what = f"{count} fits failed out of a total of {total}"
            what = what if fitting else f"Scoring failed {count} times in {total} fits"
            own = {failure: text for failure, text in causes.items() if failure.fitting == fitting}
            text = "\n".join(
                [f"{what}. To win, a candidate needs every test score.", *own.values()]
            )
            warning = (FitFailedWarning if fitting else ScoringFailedWarning)(text)
            warning.__cause__ = next(iter(own)).error
            warnings.warn(warning, stacklevel=2 + depth)
    for name, one in table.test.metrics.items():
        if len(unexplained := np.flatnonzero(~np.isfinite(scores[one]) & one.complete)):
            warnings.warn(
                f"One or more of the test scores are non-finite: {name or 'the score'} for "
                f"{len(unexplained)} of {len(candidates)} candidates, first "
                f"{show_candidate(candidates[int(unexplained[0])])}.",
                UserWarning,
                stacklevel=2 + depth,
            )
