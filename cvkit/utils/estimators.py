"""Looking into pipelines and searches for the model at their end."""

from inspect import signature
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from cvkit.utils.frames import columns_of
from cvkit.utils.identity import class_of, inherits
from cvkit.utils.types import Data, Estimator, Params

OFFSETS = ("base_margin", "init_score", "baseline", "offset")
"""Fit keywords whose value is added to each row's prediction, so that predicting needs it too."""
UNSUPERVISED = ("clusterer", "outlier_detector", "density_estimator", "DensityEstimator")
RANKERS = ("xgboost.XGBRanker", "catboost.CatBoostRanker")
FILTERS = "sklearn._BaseFilter"
"""Univariate selectors, which read y although their tags do not require it."""


def find_last_step(estimator: Estimator) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix of its parameters' names."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def last_step(estimator: Estimator) -> Any:
    return find_last_step(estimator)[0]


def scoring_step(estimator: Estimator) -> Any:
    """The estimator whose `score` is the score of this one. A subclass may have its own."""
    while class_of(estimator) in ("sklearn.Pipeline", "imblearn.Pipeline") and estimator.steps:
        estimator = estimator.steps[-1][1]
    return estimator


def is_search(estimator: Estimator) -> bool:
    """Whether it has the interface of scikit-learn's searches, which other libraries' share."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit", "error_score"))


def find_model(estimator: Estimator) -> tuple[Any, str]:
    """As `find_last_step`, and also through searches, which pass fit keywords on unchanged."""
    final, prefix = find_last_step(estimator)
    if not is_search(final):
        return final, prefix
    model, inner = find_model(final.estimator)
    return model, prefix + inner


def kind_of(estimator: Estimator) -> str | None:
    """The `estimator_type` tag."""
    return get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None


def is_semi_supervised(estimator: Estimator) -> bool:
    """Whether it reads a label of -1 as no label."""
    names = "sklearn.BaseLabelPropagation", "sklearn.SelfTrainingClassifier"
    return inherits(find_model(estimator)[0], names)


def ignores_y(estimator: Estimator) -> bool:
    """Whether it is known to learn nothing from y, in any step."""
    if kind_of(estimator) not in UNSUPERVISED or not hasattr(estimator, "get_params"):
        return False
    parts = [estimator, *estimator.get_params().values()]
    tagged = (p for p in parts if hasattr(p, "__sklearn_tags__") and not isinstance(p, type))
    return not any(
        is_search(part) or get_tags(part).target_tags.required or inherits(part, [FILTERS])
        for part in tagged
    )


def own_name(name: str) -> str:
    """A parameter's or keyword's name without the names of the steps that lead to it."""
    return name.rpartition("__")[2]


def own_keywords(params: Params) -> dict[str, Any]:
    return {own_name(name): value for name, value in params.items()}


def queries_of(estimator: Estimator, X: Data, params: Params) -> Any:
    """Each row's query, if the estimator is a ranker that is told them."""
    if not inherits(find_model(estimator)[0], RANKERS):
        return None
    given = own_keywords(params)
    named = (given.get("qid"), given.get("group_id"), dict(columns_of(X)).get("qid"))
    return next((values for values in named if values is not None), None)


def offset_of(keyword: str) -> str | None:
    """The offset that a fit keyword names, after any steps' names."""
    name = own_name(keyword)
    return name if name in OFFSETS else None


def takes_offset(estimator: Estimator, name: str) -> bool:
    """Whether `respond` can give it this offset."""
    final = last_step(estimator)
    if not hasattr(final, "predict"):
        return False
    parameters = signature(final.predict).parameters
    if is_search(final) and any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return takes_offset(final.estimator, name)
    return name in parameters


def respond(estimator: Estimator, method: str, X: Data, params: Params) -> Any:
    """Call a method such as `predict`. `params` go to the last step, with routing on or off."""
    while params and isinstance(estimator, Pipeline):
        X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    return getattr(estimator, method)(X, **params)


def own_defaults(kind: type) -> dict[str, Any]:
    """The defaults in a class's constructor."""
    parameters = signature(kind.__init__).parameters.values()  # type: ignore[misc]
    return {p.name: p.default for p in parameters if p.default is not p.empty}
