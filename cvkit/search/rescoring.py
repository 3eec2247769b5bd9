"""Filling a table from responses that are at hand."""

from collections.abc import Iterable, Mapping, Sequence

from cvkit.execution.jobs import Rows, SetScores
from cvkit.metrics.base import SumMetric
from cvkit.metrics.bound import BoundMetric
from cvkit.metrics.responses import Responses
from cvkit.search.table import Block, Drop, SetTable
from cvkit.splitters.splits import Folds, Splits
from cvkit.utils.types import MetricName


def score_blocks(
    metrics: Mapping[MetricName, BoundMetric],
    splits: Splits,
    n_candidates: int,
    blocks: Iterable[Block],
    drops: Sequence[Drop] = (),
) -> SetTable:
    """After a race, the blocks must come in order of split."""
    table, classes = (
        SetTable(metrics, splits, n_candidates),
        next(iter(metrics.values())).target.classes,
    )
    together = all(isinstance(one.info.metric, SumMetric) for one in metrics.values())
    keep = any(one.needs_responses for one in metrics.values())
    for candidates, block in blocks:
        assert block.rows is not None
        for drop in (drop for drop in drops if drop.n_done <= block.splits[0]):
            table.note_leader(drop)
        whole = together or len(block.splits) == 1
        for part in [slice(None)] if whole else [slice(i, i + 1) for i in range(len(block.rows))]:
            folds = Folds(block.splits[part], block.rows[part])
            arrays = {method: array[part] for method, array in block.responses.items()}
            responses = Responses.from_arrays(arrays, classes)
            scores = {name: one.score(folds, responses) for name, one in metrics.items()}
            kept = arrays if keep else {}
            table.add(
                candidates, SetScores(Rows.TEST, folds.splits, scores, (), 0.0, folds.rows, kept)
            )
    return table
