"""Standing in for the refitted winner of a search."""

from copy import deepcopy
from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cvkit.metrics.scorers import routing_enabled
from cvkit.results.new_data import score_fitted
from cvkit.utils.estimators import offset_of, respond
from cvkit.utils.private import diagram_block
from cvkit.utils.types import Data


def _check_refitted(tuner: Any, name: str) -> None:
    if not tuner.refit:
        raise AttributeError(
            f"This {type(tuner).__name__} instance was initialized with `refit=False`. {name} is "
            "available only after refitting on the best parameters."
        )


def _delegated(name: str) -> Any:
    """The winner's method of this name, which the tuner has only if the winner does."""

    def available(tuner: Any) -> bool:
        _check_refitted(tuner, name)
        return bool(getattr(getattr(tuner, "best_estimator_", tuner.estimator), name))

    def method(self: Any, X: Data, **params: Any) -> Any:
        check_is_fitted(self)
        return respond(self.best_estimator_, name, X, params)

    method.__name__, method.__qualname__ = name, f"CVTuner.{name}"
    method.__doc__ = f"Call `{name}` on the refitted winner. Keywords go to its last step."
    return available_if(available)(method)


class Delegate(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A meta-estimator whose methods and tags are those of its `best_estimator_`."""

    def score(self, X: Data, y: Data = None, **params: Any) -> Any:
        """The refitted winner's score on new data, by the metric that chose it."""
        _check_refitted(self, "score")
        check_is_fitted(self)
        offsets = {k: params.pop(name) for name in list(params) if (k := offset_of(name))}
        if routing_enabled():
            params = process_routing(self, "score", **params).scorer["score"]
        elif set(params) - {"sample_weight"}:
            raise ValueError(f"{sorted(params)} is only supported if enable_metadata_routing=True.")
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        score = score_fitted(self.best_estimator_, scorer, X, y, params, offsets)
        return score[self.refit] if isinstance(score, dict) else score

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def classes_(self) -> Any:
        _check_refitted(self, "classes_")
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> Any:
        return self.best_estimator_.n_features_in_

    def _sk_visual_block_(self) -> Any:
        """The hook for scikit-learn's notebook diagram, which shows the winner if there is one."""
        key = "best_estimator_" if hasattr(self, "best_estimator_") else "estimator"
        return diagram_block(key, getattr(self, key))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        for name in ("estimator_type", "classifier_tags", "regressor_tags"):
            setattr(tags, name, deepcopy(getattr(inner, name)))
        tags.input_tags.pairwise = inner.input_tags.pairwise
        tags.input_tags.sparse = inner.input_tags.sparse
        return tags
