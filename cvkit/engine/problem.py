"""A search, checked and planned, with nothing fitted yet."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from cvkit.engine.candidates import Candidate
from cvkit.engine.chains import make_chains, representatives
from cvkit.engine.inputs import check_data, check_estimator, check_target, check_weight
from cvkit.engine.notices import catch_notices
from cvkit.engine.plan import Node, make_plan
from cvkit.engine.routing import make_router, route_by_name, route_by_request
from cvkit.metrics.measure import Measure, Pooling, bind, is_per_row
from cvkit.metrics.scorers import (
    SINGLE,
    is_built_in,
    make_scorers,
    opaque,
    read_scorer,
    routing_enabled,
)
from cvkit.metrics.target import UNLABELLED, Target
from cvkit.splitters.base import Splitter
from cvkit.splitters.choice import Basis, Choice, Table, choose_splitter
from cvkit.splitters.labels import Labels
from cvkit.splitters.order import RowOrder
from cvkit.splitters.rolling import RollingOriginSplit
from cvkit.splitters.rows import Array, count_rows, group_codes
from cvkit.splitters.splits import Splits, make_splits, only_testing
from cvkit.splitters.units import Units, make_units
from cvkit.utils.estimators import (
    find_model,
    ignores_y,
    is_semi_supervised,
    kind_of,
    last_step,
    offset_of,
    queries_of,
    scoring_step,
    takes_offset,
)
from cvkit.utils.identity import class_of


@dataclass(frozen=True)
class Scheme:
    """The splits of a search and how their scores are combined."""

    choice: Choice
    splits: Splits
    units: Units
    aggregate: str
    ordered: bool
    """Whether the test sets follow each other in time or in the table, not at random."""
    pooling: Pooling

    def bind(self, measure: Measure, splits: Splits | None = None) -> Measure:
        return bind(measure, splits or self.splits, self.units, self.aggregate, self.pooling)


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
    offsets: Mapping[str, str]
    """For each keyword that predicting needs, its name among the fit parameters."""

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
    kinds = {kind_of(model) for model in (estimator, *finals)}
    semi = list(map(is_semi_supervised, finals))
    target = Target.of(y, classifier="classifier" in kinds, semi_supervised=any(semi))
    check_target(target, finals, metric_needs_it=False)

    given_groups = routed.groups
    if given_groups is None and cv is None:
        given_groups = queries_of(estimator, X, routed.fit)
        routed = routed if given_groups is None else replace(routed, split={"groups": given_groups})
    # Text labels beside a -1 cannot be sorted.
    labels = target.all_codes if any(semi) and target.values.dtype == object else y
    kind = (
        "classifier" if is_classifier(estimator) or (cv is None and "classifier" in kinds) else None
    )
    table = Table(X, labels, given_groups, kind or ("regressor" if "regressor" in kinds else None))
    choice = choose_splitter(
        cv,
        table,
        seed=seed,
        needs_every_class=not all(is_built_in(s, scored) for s in scorers.values()),
    )
    groups, apart = group_codes(given_groups), not all(map(ignores_y, distinct))
    splits = make_splits(choice.splitter, X, labels, routed.split, groups, apart=apart)
    target, splits = _without_unlabelled(target, splits, finals)
    loose = {}
    for name, one in scorers.items():
        given = {key: value for key, value in routed.score[name].items() if value is not None}
        weight = check_weight(given.get("sample_weight"), count_rows(X))
        loose[name] = Measure(opaque(one), target, given, weight)
        with _unless_deciding(name, deciding):
            loose[name] = replace(loose[name], reading=read_scorer(one, target, scored, given))
    check_target(target, finals, metric_needs_it=any(m.reading.built_in for m in loose.values()))

    scheme = _scheme(choice, splits, table, groups, aggregate)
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
    offsets = _offsets(fit_params, splits.n_rows, list(distinct), needs_estimator)
    return Problem(
        candidates,
        models,
        X,
        target,
        fit_params,
        scorers,
        measures,
        scheme,
        plan,
        shortcuts,
        offsets,
    )


def _without_unlabelled(
    target: Target, splits: Splits, finals: Sequence[Any]
) -> tuple[Target, Splits]:
    """Rows labelled -1 are not scored, and are no class unless a candidate learns it as one."""
    models = [find_model(final)[0] for final in finals]
    supervised = any(
        class_of(model).startswith(("sklearn.", "lightgbm.")) and not is_semi_supervised(model)
        for model in models
    )
    if target.unlabelled is not None:
        splits = only_testing(splits, target.scored)
        if supervised:
            target = replace(Target.of(target.given, classifier=True), unlabelled=target.unlabelled)
    elif target.classes is not None and not supervised and UNLABELLED in target.classes.tolist():
        # It may be another library's model, with splits that only ever train on those rows.
        never_tested = not splits.tested[target.values == UNLABELLED].any()
        target = Target.of(target.given, classifier=True, semi_supervised=never_tested)
    return target, splits


def _offsets(
    fit_params: Mapping[str, Any], n_rows: int, models: Sequence[Any], needs_estimator: bool
) -> dict[str, str]:
    offsets = {}
    for name, value in fit_params.items():
        if (keyword := offset_of(name)) and is_per_row(value, n_rows):
            offsets[keyword] = name
            if needs_estimator or not all(takes_offset(model, keyword) for model in models):
                where = "this scorer" if needs_estimator else "the estimator's predict"
                warnings.warn(
                    f"{name} shifts the fits, but cannot be passed to {where}. The scores are of "
                    "predictions without it, so they can mislead.",
                    UserWarning,
                    stacklevel=4,
                )
    return offsets


def _unless_deciding(name: str, deciding: str | None) -> contextlib.AbstractContextManager[None]:
    """A metric that cannot work stops the search only if it picks the winner; else it is NaN."""
    strict = name in (SINGLE, deciding)
    return contextlib.nullcontext() if strict else contextlib.suppress(ValueError)


def _scheme(
    choice: Choice, splits: Splits, table: Table, groups: Array | None, aggregate: str
) -> Scheme:
    forward = isinstance(choice.splitter, RollingOriginSplit)
    ordered = forward or _in_row_order(splits, table.labels)
    dependent = choice.basis is Basis.DEPENDENT or (ordered and choice.order.matters)
    times = None
    if forward:
        with catch_notices():  # splitting has given them
            times = choice.splitter.times(table.X, table.y, table.groups).codes
    elif groups is None and (splits.forward or (dependent and not splits.leave_one_out)):
        times = np.arange(splits.n_rows)
    units = make_units(splits.tested, groups, times, clustered=not choice.order.merely_sorted)
    pooling = Pooling.NONE
    if units.groups is not None and isinstance(choice.splitter, Splitter):
        pooling = Pooling.ALL
    elif choice.basis not in (Basis.GIVEN, Basis.DATES):
        pooling = Pooling.RELATIVE if dependent else Pooling.R_SQUARED
    if forward or splits.forward or splits.leave_one_out:
        choice = replace(choice, order=RowOrder())  # there is nothing to add about it
    return Scheme(choice, splits, units, aggregate, ordered, pooling)


def _in_row_order(splits: Splits, labels: Labels | None) -> bool:
    """Unshuffled folds are one stretch of rows, or one within each class."""
    test = np.sort(next(iter(splits)).test)
    if test[-1] - test[0] < len(test) or labels is None:
        return bool(test[-1] - test[0] < len(test))
    strata = labels.strata
    place = np.argsort(np.argsort(strata, kind="stable"))[test]
    return bool((np.diff(np.sort(place)) > 1).sum() < len(np.unique(strata[test])))


def _check_square(X: Any) -> None:
    shape = getattr(X, "shape", None)
    if shape is None:
        raise ValueError("A precomputed kernel must be an array or a sparse matrix.")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"X should be a square kernel matrix, but has shape {shape}.")
