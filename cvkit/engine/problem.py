"""A search, checked and planned, with nothing fitted yet."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from cvkit.engine.candidates import Candidate
from cvkit.engine.chains import make_chains, representatives
from cvkit.engine.inputs import check_data, check_estimator, check_target, check_weight
from cvkit.engine.plan import Node, make_plan
from cvkit.engine.routing import make_router, route_by_name, route_by_request
from cvkit.metrics.measure import Measure, bind
from cvkit.metrics.scorers import SINGLE, make_scorers, opaque, read_scorer, routing_enabled
from cvkit.metrics.target import Target
from cvkit.shortcuts.ordinary import last_step, scoring_step
from cvkit.splitters.choice import Choice, choose_splitter
from cvkit.splitters.rolling import RollingOriginSplit, time_codes
from cvkit.splitters.rows import Array, count_rows, group_codes
from cvkit.splitters.splits import Splits, make_splits
from cvkit.splitters.units import Units, make_units


@dataclass(frozen=True)
class Scheme:
    """The splits of a search and how their scores are combined."""

    choice: Choice
    splits: Splits
    units: Units
    aggregate: str
    classes: Array | None
    """Each row's class, if there are classes."""

    @cached_property
    def ordered(self) -> bool:
        """Whether the test sets follow each other in time or in the table, not at random."""
        if isinstance(self.choice.splitter, RollingOriginSplit):
            return True
        # Unshuffled folds are one stretch of rows, or one within each class.
        test = next(iter(self.splits)).test
        strata = (
            np.zeros(self.splits.n_rows, dtype=np.intp) if self.classes is None else self.classes
        )
        place = np.argsort(np.argsort(strata, kind="stable"))[test]
        return bool((np.diff(np.sort(place)) > 1).sum() < len(np.unique(strata[test])))

    def bind(self, measure: Measure, splits: Splits | None = None) -> Measure:
        default = self.choice.shuffled_by_default
        splits = splits or self.splits
        return bind(measure, splits, self.units, self.aggregate, shuffled_by_default=default)


@dataclass(frozen=True)
class Problem:
    candidates: Sequence[Candidate]
    models: Sequence[Any]
    """For each candidate, an estimator of its structure."""
    X: Any
    target: Target
    fit_params: Mapping[str, Any]
    scorers: Mapping[str, Any]
    measures: Mapping[str, Measure]
    scheme: Scheme
    plan: tuple[Node, ...]
    shortcuts: bool

    def on(self, scheme: Scheme) -> "Problem":
        """The same search on other splits."""
        measures = {name: scheme.bind(one.per_fold()) for name, one in self.measures.items()}
        return replace(self, measures=measures, scheme=scheme)


def pose(
    estimator: Any,
    candidates: Sequence[Candidate],
    X: Any,
    y: Any,
    params: Mapping[str, Any],
    *,
    loss: Any = None,
    scoring: Any = None,
    deciding: str | None = None,
    aggregate: str = "auto",
    cv: Any = None,
    shortcuts: bool = True,
    seed: int = 0,
    fit_extras: Mapping[str, Any] | None = None,
) -> Problem:
    """Check everything that can be checked without fitting. `fit_extras` skip the routing."""
    check_estimator(estimator)
    scorer, scorers = make_scorers(estimator, loss, scoring)
    if isinstance(cv, type):
        raise TypeError(f"cv must be a splitter, not its class: pass cv={cv.__name__}().")
    X, y, params = check_data(X, y, params)
    models = representatives(estimator, candidates)
    distinct = {id(model): model for model in models}.values()
    finals, scored = list(map(last_step, distinct)), list(map(scoring_step, distinct))
    if routing_enabled() and params:
        router = make_router("CVTuner", estimator, scorer, cv)
        routed = route_by_request(router, scorer, list(scorers), params)
    else:
        routed = route_by_name(estimator, scorers, scored, params)
    kinds = {_kind(model) for model in (estimator, *finals)}
    target = Target.of(y, classifier="classifier" in kinds)
    loose = {}
    for name, one in scorers.items():
        given = {key: value for key, value in routed.score[name].items() if value is not None}
        weight = check_weight(given.get("sample_weight"), count_rows(X))
        loose[name] = Measure(opaque(one), target, given, weight)
        with _unless_deciding(name, deciding):
            loose[name] = replace(loose[name], reading=read_scorer(one, target, scored, given))
    check_target(target, finals, metric_needs_it=any(m.reading.built_in for m in loose.values()))

    groups = group_codes(routed.groups)
    regression = target.numeric and target.classes is None and "regressor" in kinds
    stratify = target.classes is not None and (cv is None or is_classifier(estimator))
    response = target.values if regression else None
    choice = choose_splitter(cv, X, y, groups, stratify=stratify, response=response, seed=seed)
    splits = make_splits(choice.splitter, X, y, routed.split, groups)
    units = _units(choice, splits, groups, (X, y, routed.groups))
    scheme = Scheme(choice, splits, units, aggregate, target.all_codes)
    measures = dict(loose)
    for name, measure in loose.items():
        with _unless_deciding(name, deciding):
            measures[name] = scheme.bind(measure)

    fit_params = {**routed.fit, **(fit_extras or {})}
    chains = make_chains(estimator, candidates, models, fit_params, open_up=shortcuts)
    if any(chain.pairwise for chain in chains):
        _check_square(X)
    needs_estimator = any(measure.reading.metric is None for measure in measures.values())
    refusal = "the scorer needs the fitted estimator" if needs_estimator else ""
    plan = make_plan(chains, refusal=refusal if shortcuts else "shortcuts=False")
    return Problem(
        candidates, models, X, target, fit_params, scorers, measures, scheme, plan, shortcuts
    )


def _unless_deciding(name: str, deciding: str | None) -> contextlib.AbstractContextManager[None]:
    """A metric that cannot work stops the search only if it picks the winner; else it is NaN."""
    strict = name in (SINGLE, deciding)
    return contextlib.nullcontext() if strict else contextlib.suppress(ValueError)


def _kind(estimator: Any) -> str | None:
    return get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None


def _units(
    choice: Choice, splits: Splits, groups: Array | None, data: tuple[Any, Any, Any]
) -> Units:
    in_order = np.arange(splits.n_rows)
    if isinstance(choice.splitter, RollingOriginSplit):
        times = time_codes(*data)
        return make_units(splits.tested, times=in_order if times is None else times)
    if groups is None and (splits.forward or choice.in_sequence):
        return make_units(splits.tested, times=in_order)
    return make_units(splits.tested, groups)


def _check_square(X: Any) -> None:
    shape = getattr(X, "shape", None)
    if shape is None:
        raise ValueError("A precomputed kernel must be an array or a sparse matrix.")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"X should be a square kernel matrix, but has shape {shape}.")
