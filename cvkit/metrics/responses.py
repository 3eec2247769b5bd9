"""What a block of fitted candidates says about some rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from cvkit.utils.types import Array

KEPT_METHODS = ("predict", "predict_proba", "decision_function")
METHODS = (*KEPT_METHODS, "predict_log_proba")


class Responses:
    """Predictions and class scores, each computed at most once.

    `respond(method)` returns an array of shape (rows, candidates, ...), or a list with each
    candidate's own output. Besides scikit-learn's methods, a source may offer "codes": predicted
    labels as positions in `classes`.
    """

    def __init__(
        self,
        respond: Callable[[str], Array | list[Any]],
        methods: Collection[str],
        count: int,
        classes: Array | None,
        fitted_classes: Any,
    ) -> None:
        self.count = count
        self.classes = classes
        self.fitted_classes: Any = classes if fitted_classes is None else fitted_classes
        self._respond = respond
        self._methods = methods
        self._seen: dict[str, Array | list[Any]] = {}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], classes: Array | None) -> "Responses":
        """The inverse of `arrays`."""
        count = next(iter(arrays.values())).shape[1] if arrays else 0
        return cls(arrays.__getitem__, arrays, count, classes, classes)

    def offers(self, method: str) -> bool:
        return method in self._methods or (method == "predict" and "codes" in self._methods)

    def choose(self, methods: Sequence[str]) -> str:
        """The first of `methods` on offer."""
        for method in methods:
            if self.offers(method):
                return method
        raise AttributeError(f"The metric needs {' or '.join(methods)}, which the model lacks.")

    def _raw(self, method: str) -> Array | list[Any]:
        if method not in self._seen:
            if method == "predict" and "codes" in self._methods:
                assert self.classes is not None
                self._seen[method] = self.classes[self._raw("codes")]
            else:
                self._seen[method] = self._respond(self.choose([method]))
        return self._seen[method]

    def one(self, method: str, candidate: int) -> Any:
        """One candidate's output, as its estimator returns it."""
        raw = self._raw(method)
        return _per_label(raw[candidate], method) if isinstance(raw, list) else raw[:, candidate]

    def block(self, method: str) -> Array:
        """All candidates' outputs. Class scores have a column for every class in the data."""
        raw = self._raw(method)
        if isinstance(raw, list):
            outputs = (_per_label(output, method) for output in raw)
            raw = np.array([o.toarray() if issparse(o) else o for o in outputs]).swapaxes(0, 1)
        return raw if method == "predict" else self._aligned(raw, method)

    def codes(self) -> Array:
        """Predicted labels as positions in `classes`; one past the end for any other label."""
        if "codes" in self._methods:
            return np.asarray(self._raw("codes"))
        assert self.classes is not None
        labels = self.block("predict")
        labels = labels.reshape(labels.shape[:2])
        if (labels.dtype.kind in "OU") != (self.classes.dtype.kind in "OU"):
            labels = np.array(labels.tolist())
            if (labels.dtype.kind == "U") != (self.classes.dtype.kind in "OU"):
                raise ValueError("The predictions and y mix text labels with numbers.")
        codes = self.classes[:-1].searchsorted(labels)
        unknown = self.classes[codes] != labels
        if unknown.any():
            if labels.dtype.kind == "f" and (labels != np.round(labels)).any():
                raise ValueError("The predictions are continuous or NaN, not class labels.")
            codes[unknown] = len(self.classes)
        return codes

    def arrays(self, methods: Sequence[str]) -> dict[str, Array]:
        """Those of `methods` that are on offer, as plain arrays that can be stored."""
        arrays = {method: self.block(method) for method in methods if self.offers(method)}
        if "predict" in arrays and self.classes is not None:
            codes = self.codes()
            if (codes < len(self.classes)).all():
                del arrays["predict"]
                arrays["codes"] = codes.astype(np.min_scalar_type(len(self.classes)))
        return arrays

    def _aligned(self, scores: Array, method: str) -> Array:
        if self.classes is None or np.array_equal(self.fitted_classes, self.classes):
            return scores
        if scores.ndim == 2:
            scores = np.stack([-scores, scores][-len(self.fitted_classes) :], axis=-1)
        fill = 0.0 if method == "predict_proba" else scores.min(axis=(0, 2), keepdims=True) - 1
        if method == "predict_log_proba":
            fill = -np.inf
        aligned = np.full((*scores.shape[:2], len(self.classes)), fill, dtype=scores.dtype)
        aligned[..., np.searchsorted(self.classes, self.fitted_classes)] = scores
        if method == "decision_function" and len(self.classes) == 2:
            return np.asarray(aligned[..., 1] - aligned[..., 0])
        return aligned


def _per_label(output: Any, method: str) -> Any:
    """A multilabel model's list of two-column probabilities, as one column for each label."""
    per_label = method != "predict" and isinstance(output, list) and np.ndim(output[0]) == 2
    if per_label and all(columns.shape[1] <= 2 for columns in output):
        return np.column_stack([columns[:, -1] for columns in output])
    return output


def positive_scores(scores: Array, position: int, ndim: int) -> Array:
    """A binary model's score for one class. `ndim` is the result's number of axes."""
    if scores.ndim > ndim:
        return scores[..., position if scores.shape[-1] > 1 else 0]
    return scores if position == 1 else -scores
