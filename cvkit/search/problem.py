"""A search, checked and planned, with nothing fitted yet."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import is_classifier

from cvkit.execution.jobs import FitContext, Rows
from cvkit.metrics.bound import BoundMetric, Pooling
from cvkit.metrics.scorers import (
    can_be_pooled,
    is_ranking,
    make_scorers,
    name_metric,
    opaque,
    read_scorer,
)
from cvkit.metrics.target import UNLABELLED, Target
from cvkit.planning.candidates import Candidate, distinct, representatives
from cvkit.planning.chains import Depth, make_chains
from cvkit.planning.plan import make_plan
from cvkit.search.inputs import (
    check_data,
    check_estimator,
    check_square,
    check_target,
    check_weight,
    find_offsets,
)
from cvkit.search.resampling import Resampling, make_resampling, make_validation
from cvkit.search.routing import route
from cvkit.search.stopping import check_needs_none, check_stops_early
from cvkit.splitters.choice import Dataset, SplitReason, choose_splitter
from cvkit.splitters.splits import Splits, make_splits, only_testing
from cvkit.utils.estimators import (
    find_model,
    ignores_y,
    is_semi_supervised,
    kind_of,
    last_step,
    queries_of,
    scoring_step,
)
from cvkit.utils.identity import class_of
from cvkit.utils.rows import group_codes
from cvkit.utils.types import CrossValidator, Data, Estimator, MetricName, Params, Scorer


@dataclass(frozen=True)
class SearchProblem:
    context: FitContext
    """Its metrics are those of the test rows."""
    scorers: Mapping[MetricName, Scorer]
    deciding: MetricName
    """The metric that chooses the winner, if there are several."""
    splitter: CrossValidator
    reason: SplitReason
    resampling: Resampling
    shortcuts: bool | str
    metric_name: str
    """The user's name for a lone metric."""
    seed: int

    @property
    def metrics(self) -> Mapping[MetricName, BoundMetric]:
        return self.context.metrics[Rows.TEST]

    def on(self, splits: Splits, pooling: Pooling = Pooling.NONE) -> "SearchProblem":
        """The same search on other splits, pooling at least this much."""
        resampling = replace(
            self.resampling, splits=splits, pooling=max(pooling, self.resampling.pooling)
        )
        size = len(self.context.candidates)
        metrics = {name: resampling.bind(one, size) for name, one in self.metrics.items()}
        context = replace(self.context, metrics={Rows.TEST: metrics})
        return replace(self, context=context, resampling=resampling)


def make_problem(
    estimator: Estimator,
    candidates: Sequence[Candidate],
    X: Data,
    y: Data,
    params: Params,
    *,
    loss: Any = None,
    scoring: Any = None,
    deciding: MetricName = None,
    aggregate: str = "auto",
    cv: Any = None,
    shortcuts: bool | str = True,
    seed: int = 0,
    validation_size: float | None = None,
    fit_extras: Params | None = None,
    like: SearchProblem | None = None,
) -> SearchProblem:
    """Check everything that can be checked without fitting.

    `fit_extras` skip the routing. `like` is a search of the same data, whose splits are taken.
    """
    check_estimator(estimator)
    scorer, scorers = make_scorers(estimator, loss, scoring)
    if isinstance(cv, type):
        raise TypeError(f"cv must be a splitter, not its class: pass cv={cv.__name__}().")
    X, y, params = check_data(X, y, params)
    representing = representatives(estimator, candidates)
    models = distinct(representing)
    scored = list(map(scoring_step, models))
    routed = route(estimator, X, scorer, scorers, scored, params, cv)

    unlabelled = like is not None and like.context.target.unlabelled is not None
    target, data = _read_target(
        estimator, models, X, y, routed.groups, by_default=cv is None, unlabelled=unlabelled
    )
    if like is None:
        pools = all(can_be_pooled(one, scored) for one in scorers.values())
        ranks = data.groups is not None and any(map(is_ranking, scorers.values()))
        splitter, reason = choose_splitter(
            cv, data, seed=seed, needs_every_class=ranks or not pools
        )
        apart, groups = not all(map(ignores_y, models)), group_codes(data.groups)
        splits = make_splits(splitter, X, data.y, routed.split, groups, apart=apart)
        target, splits = _without_unlabelled(target, splits, models)
        resampling = make_resampling(splitter, reason, splits, data, aggregate)
    else:
        splitter, reason, resampling = like.splitter, like.reason, like.resampling
        target, splits = _without_unlabelled(target, resampling.splits, models)

    metrics = {}
    for name, one in scorers.items():
        given = {key: value for key, value in routed.score[name].items() if value is not None}
        weight = check_weight(given.get("sample_weight"), splits.n_rows)
        metrics[name] = BoundMetric(opaque(one), target, given, weight)
        # A metric that cannot work stops the search only if it picks the winner; else it is NaN.
        tolerated = [ValueError] * (name not in (None, deciding))
        with contextlib.suppress(*tolerated):
            metrics[name] = replace(metrics[name], info=read_scorer(one, target, scored, given))
        check_target(
            target, list(map(last_step, models)), metric_needs_it=metrics[name].info.built_in
        )
        with contextlib.suppress(*tolerated):
            metrics[name] = resampling.bind(metrics[name], len(candidates) * len(scorers))

    fit_params = {**routed.fit, **(fit_extras or {})}
    needs_estimator = any(metric.info.metric is None for metric in metrics.values())
    offsets = find_offsets(fit_params, splits.n_rows, models, needs_estimator)
    depth, refusal = _openness(bool(shortcuts), needs_estimator, bool(offsets), validation_size)
    plan = make_plan(
        make_chains(estimator, candidates, representing, fit_params, depth), refusal=refusal
    )
    validation = None
    if validation_size is None:
        check_needs_none(estimator, candidates, representing, fit_params)
    else:
        check_stops_early(plan, fit_params)
        if data.groups is None:
            data = replace(data, groups=queries_of(estimator, X, fit_params))
        validation = make_validation(validation_size, seed, splitter, resampling, data)
    if any(node.pairwise for node in plan):
        check_square(X)
    context = FitContext(
        estimator, candidates, plan, X, target, fit_params, {Rows.TEST: metrics}, offsets
    )
    context = replace(context, redraw=shortcuts == "redraw", validation=validation)
    named = name_metric(estimator, loss, scoring)
    return SearchProblem(
        context, scorers, deciding, splitter, reason, resampling, shortcuts, named, seed
    )


def _openness(
    shortcuts: bool, needs_estimator: bool, offsets: bool, validation_size: float | None
) -> tuple[Depth, str | None]:
    """How far the estimator is opened, and why no shortcut is used, if so."""
    depth = Depth.OUTER if needs_estimator or offsets else Depth.ALL
    if validation_size is not None:  # the validation rows have to pass through each step
        return depth, "each fit stops early by itself"
    if not shortcuts:
        return Depth.CLOSED, "shortcuts=False"
    return depth, "the scorer needs the fitted estimator" if needs_estimator else None


def _read_target(
    estimator: Estimator,
    models: Sequence[Estimator],
    X: Data,
    y: Data,
    groups: Data,
    *,
    by_default: bool,
    unlabelled: bool,
) -> tuple[Target, Dataset]:
    """y as metrics read it, and as splitters do. If `unlabelled`, -1 is no label for any model."""
    finals = list(map(last_step, models))
    kinds = {kind_of(one) for one in (estimator, *finals)}
    semi = unlabelled or any(map(is_semi_supervised, finals))
    target = Target.of(y, classifier="classifier" in kinds, semi_supervised=semi)
    check_target(target, finals, metric_needs_it=False)
    if target.unlabelled is not None and target.values.dtype == object:
        y = target.codes  # text labels beside a -1 cannot be sorted
    # An integer cv stratifies as in scikit-learn, which does not look into the grid.
    classifier = is_classifier(estimator) or (by_default and "classifier" in kinds)
    kind = "classifier" if classifier else "regressor" if "regressor" in kinds else None
    return target, Dataset(X, y, groups, kind)


def _without_unlabelled(
    target: Target, splits: Splits, finals: Sequence[Estimator]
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
