"""The fit on all rows, and the corrections for training on fewer."""

import numpy as np

from cvkit.execution.jobs import Rows
from cvkit.inference import corrections
from cvkit.metrics.bound import Aggregation
from cvkit.metrics.responses import Responses
from cvkit.report.failures import report_failures
from cvkit.search.loop import SearchOptions, run_search
from cvkit.search.problem import SearchProblem
from cvkit.search.table import MetricTable, ScoreTable, join_responses
from cvkit.splitters.splits import Folds, Split, collect
from cvkit.utils.memory import blocks
from cvkit.utils.types import Array

MOST_PAIRS = 2**22
"""Up to this many pairs of a target and a prediction, the no-information loss uses them all."""


def check_bootstrap(problem: SearchProblem, correction: str | None) -> None:
    trains = (split.train for split in problem.resampling.splits)
    if not any(len(np.unique(train)) < len(train) for train in trains):
        raise ValueError(f"correction={correction!r} needs bootstrap splits: use BootstrapSplit.")
    if correction == ".632+" and problem.metrics[problem.deciding].info.metric is None:
        raise ValueError("correction='.632+' needs a metric of the predictions, such as a loss.")


def fit_all_rows(problem: SearchProblem, *, keep: bool) -> MetricTable:
    rows = np.arange(problem.resampling.splits.n_rows)
    problem = problem.on(
        collect([Split(len(rows), problem.context.target.scored(rows), rows)], len(rows))
    )
    table = run_search(problem, SearchOptions(keep=keep))
    report_failures(problem, table, depth=2)
    return table.test[problem.deciding]


def correct_for_size(
    correction: str,
    problem: SearchProblem,
    table: ScoreTable,
    whole: MetricTable,
    loss: float,
    training: float,
) -> float:
    """Root metrics are corrected as their squares."""
    name, seed = problem.deciding, problem.seed
    bound = table.test[name].metric
    offset, power = bound.info.scale.offset, 2 if bound.works_in_squares else 1
    known = loss**power, training**power
    if correction == "burman":
        on_all = (offset - table.sets[Rows.ALL][name].scores[0]) ** power
        sizes = [bound.weight[split.test].sum() for split in table.test.splits]
        weights = sizes if bound.aggregation in (Aggregation.POOLED, Aggregation.WEIGHTED) else None
        value = corrections.burman(*known, float(np.average(on_all, weights=weights)))
    elif correction == ".632":
        value = corrections.point632(*known)
    else:
        value = corrections.point632_plus(*known, np.mean(_mismatched_losses(whole, seed) ** power))
    return float(np.clip(value, *bound.info.scale.bounds) ** (1 / power))


def _mismatched_losses(whole: MetricTable, seed: int) -> Array:
    """The full fit's losses with its predictions rotated against the targets, by every step."""
    bound = whole.metric.per_fold()
    assert bound.info.metric is not None
    classes = bound.target.classes
    folds, responses = join_responses(whole.kept, 0, classes)
    n_rows = len(folds.rows)
    ((method, outputs),) = responses.arrays([responses.choose(bound.info.metric.methods)]).items()
    rng, rows = np.random.default_rng(seed), np.arange(n_rows)
    shifts, order = (
        rng.permutation(n_rows)[: max(20, MOST_PAIRS // n_rows)],
        rng.permutation(n_rows),
    )
    scores = []
    for block in blocks(len(shifts), outputs.size):
        rotated = outputs[order[(rows[:, None] + shifts[block]) % n_rows], 0]
        rotations = bound.score(
            Folds.of(0, folds.rows), Responses.from_arrays({method: rotated}, classes)
        )
        scores.append(rotations.scores[0])
    return np.asarray(bound.info.scale.offset - np.concatenate(scores))
