"""Scoring one fitted estimator on new rows, as the search scores a fold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cvkit.metrics.bound import BoundMetric
from cvkit.metrics.responses import Responses
from cvkit.metrics.scorers import read_scorer
from cvkit.metrics.target import Target
from cvkit.search.inputs import check_data, check_weight
from cvkit.shortcuts.base import methods_of
from cvkit.splitters.splits import Folds
from cvkit.utils.estimators import is_semi_supervised, kind_of, respond, scoring_step
from cvkit.utils.rows import count_rows, slice_params, take
from cvkit.utils.types import Data, Estimator, Params, Scorer


def score_fitted(
    estimator: Estimator,
    scorer: Scorer,
    X: Data,
    y: Data,
    params: Params,
    offsets: Mapping[str, Any],
) -> Any:
    """`params` go to the scorer, and `offsets` to the estimator's responses."""
    X, y, params = check_data(X, y, {k: v for k, v in params.items() if v is not None})
    classifier, n_rows = kind_of(estimator) == "classifier", count_rows(X)
    target = Target.of(y, classifier=classifier, semi_supervised=is_semi_supervised(estimator))
    if target.unlabelled is not None:
        rows = target.scored(np.arange(n_rows))
        params, offsets = (slice_params(one, n_rows, rows) for one in (params, offsets))
        return score_fitted(estimator, scorer, take(X, rows), take(y, rows), params, offsets)
    fitted_classes: Any = getattr(estimator, "classes_", None)
    if target.classes is not None and np.ndim(fitted_classes) == 1:
        # The new rows may lack some of the model's classes, or hold others.
        target = target.among(np.union1d(target.classes, fitted_classes))
    info = read_scorer(scorer, target, [scoring_step(estimator)], params)
    if info.metric is None:
        return scorer(estimator, X, y, **params, **offsets)
    responses = Responses(
        lambda method: [respond(estimator, method, X, offsets)],
        methods_of(estimator),
        1,
        target.classes,
        fitted_classes,
    )
    metric = BoundMetric(info, target, params, check_weight(params.get("sample_weight"), n_rows))
    return float(metric.score(Folds.of(0, np.arange(n_rows)), responses).scores[0, 0])
