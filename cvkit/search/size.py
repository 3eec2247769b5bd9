"""The memory that a search's results will take."""

from cvkit.execution.jobs import FitContext
from cvkit.splitters.splits import Splits

BYTES_PER_CANDIDATE = 3000
"""Its settings, its part of the plan and its columns in `cv_results_`."""


def bytes_needed(context: FitContext, splits: Splits) -> int:
    """About how much memory the table and the results made of it will take."""
    metrics = [metric for one in context.metrics.values() for metric in one.values()]
    target, n_tested = context.target, int(splits.tested.sum())
    width = target.n_outputs if target.classes is None else len(target.classes)
    keeps = context.keep or any(metric.needs_responses for metric in metrics)
    numbers = (
        sum(3 * len(splits) + 2 * metric.n_sums for metric in metrics) + keeps * n_tested * width
    )
    return len(context.candidates) * (8 * numbers + BYTES_PER_CANDIDATE)
