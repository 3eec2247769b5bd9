"""Checkpoints of format 1, which release 0.1.0 wrote. They are read, and never changed.

A folder held one whole search. Its key covered all candidates and splits, and also how folds were
combined and which rows made a unit. Those rules have changed since, so each old rule is tried.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from cvkit.execution.checkpoint import read_files
from cvkit.execution.fingerprint import Digest
from cvkit.execution.jobs import FitResult, Rows, SetName, SetScores
from cvkit.metrics.base import Cells, SumMetric
from cvkit.metrics.bound import Aggregation, BoundMetric, Pooling, Scores, bind
from cvkit.metrics.regression import RSquared
from cvkit.planning.candidates import distinct, representatives
from cvkit.search.evaluation import Saved
from cvkit.search.loop import SearchOptions
from cvkit.search.problem import SearchProblem
from cvkit.search.resampling import Resampling
from cvkit.splitters.splits import Splits
from cvkit.splitters.units import make_units
from cvkit.utils.estimators import scoring_step
from cvkit.utils.identity import class_of
from cvkit.utils.private import calls_score
from cvkit.utils.rows import renumber
from cvkit.utils.types import MetricName

OLD_SCORES = ("ClassifierMixin.score", "RegressorMixin.score", "NeighborsClassifier.score")
LEAST_WEIGHT = 1e-6
"""Relative to the largest. Rows that weigh less could make the sums of R² cancel."""


def read_format_1(problem: SearchProblem, options: SearchOptions) -> Saved | None:
    """The work that the same call saved, unless a fault since fixed could have made it wrong."""
    root = Path(options.checkpoint or "").expanduser()
    if options.checkpoint is None or not any(root.glob("v1-*")) or _may_be_wrong(problem):
        return None
    splits = problem.resampling.splits
    same, by_row = problem.resampling.units, make_units(splits.tested)
    in_order = make_units(splits.tested, times=np.arange(splits.n_rows))
    for units, pooling in product((same, by_row, in_order), (Pooling.NONE, Pooling.R_SQUARED)):
        old = _old_metrics(
            problem, options, replace(problem.resampling, units=units, pooling=pooling)
        )
        folder = root / f"v1-{_FirstDigest().of(_identity(problem, options, old))}"
        if folder.is_dir():
            by_job: dict[int, list[FitResult]] = {}
            for job, result in read_files(folder, partial(_read, problem, old)):
                by_job.setdefault(job, []).extend([result] if result else [])
            return lambda job: by_job.get(job.index, [])
    return None


def _may_be_wrong(problem: SearchProblem) -> bool:
    context = problem.context
    finals = list(
        map(scoring_step, distinct(representatives(context.estimator, context.candidates)))
    )
    for metric in problem.metrics.values():
        kind, function = metric.info.metric, getattr(metric.info.metric, "function", None)
        if kind is None and calls_score(metric.info.scorer):
            names = [
                getattr(getattr(type(final), "score", None), "__qualname__", "") for final in finals
            ]
            if all(name.endswith(OLD_SCORES) for name in names):
                return True
        impostor = not metric.info.built_in and str(getattr(function, "__module__", "")).startswith(
            "sklearn."
        )
        light = (
            isinstance(kind, RSquared) and metric.weight.min() < LEAST_WEIGHT * metric.weight.max()
        )
        if impostor or light or (kind is not None and "predict_log_proba" in kind.methods):
            return True
    categorical = any(
        class_of(final).startswith(("sklearn.RandomForest", "sklearn.ExtraTrees"))
        and getattr(final, "categorical_features", None) is not None
        for final in finals
    )
    return categorical or bool(context.offsets) or context.validation is not None


def _old_metrics(
    problem: SearchProblem, options: SearchOptions, resampling: Resampling
) -> dict[MetricName, BoundMetric]:
    old = {}
    for name, metric in problem.metrics.items():
        bound = metric.per_fold()
        with contextlib.suppress(ValueError):
            bound = bind(
                bound, resampling.splits, resampling.units, resampling.aggregate, resampling.pooling
            )
        kind, plain = bound.info.metric, bound.aggregation is Aggregation.FOLDS
        read = name in (None, problem.deciding) and (
            (kind is not None and kind.row_mean) or options.race or len(resampling.splits) == 1
        )
        summed = isinstance(kind, SumMetric) and (read or not plain)
        old[name] = bound if summed else replace(bound, units=None)
    return old


def _identity(
    problem: SearchProblem, options: SearchOptions, metrics: Mapping[MetricName, BoundMetric]
) -> Iterator[tuple[str, Any]]:
    context, splits = problem.context, problem.resampling.splits
    yield "X", context.X
    yield "y", context.target.given
    yield "a fit parameter", sorted(context.fit_params.items())
    yield "param_grid", context.candidates
    yield "the estimator", distinct(representatives(context.estimator, context.candidates))
    for name in sorted(metrics, key=str):
        metric = metrics[name]
        yield (
            "the metric",
            (name or "", problem.scorers[name], metric.params, metric.aggregation.name),
        )
        yield "the units", None if metric.units is None else metric.units.of_row
    extra = tuple(rows.value for rows in options.extra_sets)
    yield "the options", (problem.deciding, extra, options.keep, options.nested)
    yield "the options", (options.race, problem.shortcuts, problem.resampling.aggregate)
    yield "the configuration", sorted(get_config().items())
    if splits.leave_one_out:
        yield "cv", "leave one out"
    else:
        yield from (("cv", (split.test, split.listed_train)) for split in splits)


def _read(
    problem: SearchProblem,
    old: Mapping[MetricName, BoundMetric],
    header: Any,
    get: Callable[[str | None], Any],
) -> tuple[int, FitResult | None]:
    if any(note.startswith("LGBM") and "longest" in note for note in header["notes"]):
        return header["job"], None  # rounds that found no split were counted as stages
    sets = []
    for sheet in header["sheets"]:
        book, scores = sheet["book"], {}
        name: SetName = int(book.split()[-1]) if book.startswith("outer") else Rows(book)
        for key, (values, units, sums) in sheet["marks"].items():
            metric = key or None if key in old else None
            saved = Scores(np.array(values), get(units), get(sums))
            converted = _convert(
                saved, old[metric], problem.metrics[metric], problem.resampling.splits, sheet
            )
            if converted is None:
                return header["job"], None
            scores[key or None] = converted
        responses = {method: get(array) for method, array in sheet["responses"].items()}
        sets.append(
            SetScores(
                name,
                np.array(sheet["splits"]),
                scores,
                (),
                sheet["seconds"],
                get(sheet["rows"]),
                responses,
            )
        )
    candidates = np.array(header["candidates"])
    return header["job"], FitResult(
        header["job"], candidates, tuple(sets), header["seconds"], resumed=True
    )


def _convert(
    saved: Scores, old: BoundMetric, new: BoundMetric, splits: Splits, sheet: Any
) -> Scores | None:
    """The sums as they are now weighted and divided into units; None if they cannot be had."""
    pooled = new.aggregation is Aggregation.POOLED and old.aggregation is not Aggregation.POOLED
    if sheet["book"] == "train":
        return saved
    if pooled and (saved.sums is None or sheet["book"] != "test"):
        return None
    if (
        saved.sums is None
        or saved.units is None
        or old.units is None
        or new.units is None
        or new.linearised
    ):
        return Scores(saved.scores)
    assert isinstance(new.info.metric, SumMetric)
    sums = saved.sums
    if sums.shape[2] > new.info.metric.width(new.target):  # a mean over outputs is now taken early
        sums = sums.mean(axis=2, keepdims=True)
    if pooled:
        ((_, split),) = splits.among(np.array(sheet["splits"]))
        sums = sums * new.weight[split.test].sum()
    rows = np.flatnonzero(splits.tested)
    now = np.zeros(old.units.count, dtype=np.intp)
    now[old.units.of_row[rows]] = new.units.of_row[rows]
    if (now[old.units.of_row[rows]] != new.units.of_row[rows]).any():  # an old unit is now cut
        return Scores(saved.scores, None, sums.sum(axis=0, keepdims=True))
    units, of_old = renumber(now[saved.units])
    return Scores(saved.scores, units, Cells(of_old, len(units), np.ones(len(of_old))).sum(sums))


class _FirstDigest(Digest):
    """Format 1 pickled a metadata request whole, which it could if the owner was only a name."""

    def _describe(self, obj: Any) -> list[Any] | None:
        whole = isinstance(obj, MetadataRequest) and isinstance(obj.owner, str)
        return None if whole else super()._describe(obj)
