"""Metrics that call a function of (y_true, y_pred), one candidate at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from numbers import Number
from typing import Any

import numpy as np

from cvkit.metrics.base import Cells, FoldMetric, SumMetric
from cvkit.metrics.responses import Responses, positive_scores
from cvkit.metrics.target import Target
from cvkit.metrics.terms import RowTerms
from cvkit.utils.rows import as_column, count_rows, private_copy
from cvkit.utils.types import Array, Params


class ScoreTypeError(ValueError):
    """A scorer returned something that is no score. That is no candidate's fault."""


def as_score(value: Any) -> float:
    """A scorer's result as a float."""
    if hasattr(value, "item") and np.size(value) == 1:
        value = value.item()
    if not isinstance(value, Number):
        raise ScoreTypeError(f"scoring must return a number, got {type(value).__name__} instead.")
    return float(value)  # type: ignore[arg-type]


def default_of(function: Callable[..., Any], name: str) -> Any:
    """The default of a keyword, or `...` if the function has no such keyword."""
    parameter = signature(function).parameters.get(name)
    return ... if parameter is None else parameter.default


@dataclass
class MeanLoss:
    """A user's per-row loss as the score function of a scikit-learn scorer."""

    function: Callable[[Any, Any], Any]

    def __post_init__(self) -> None:
        self.__name__ = getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        return float(np.average(self.per_row(y_true, y_pred), weights=sample_weight))

    def per_row(self, y_true: Any, y_pred: Any) -> Array:
        losses = as_column(self.function(as_column(y_true), as_column(y_pred)))
        if losses.shape != (count_rows(y_true),):
            raise ScoreTypeError(
                f"loss must return one loss per row, but gave shape {losses.shape} for "
                f"{count_rows(y_true)} rows. For a function that returns one number, pass "
                "scoring=make_scorer(function, greater_is_better=False)."
            )
        return losses.astype(float)


@dataclass
class RowLoss(SumMetric):
    """The mean of a user's per-row loss.

    Two more statistics count the losses that are negative and those other than 0 and 1: they
    tell the range to which the interval is clipped.
    """

    loss: MeanLoss
    row_mean = True

    def width(self, target: Target) -> int:
        return 3

    def sums(self, truth: Target, responses: Responses, cells: Cells) -> Array:
        predictions = (responses.one("predict", j) for j in range(responses.count))
        losses = np.column_stack([self.loss.per_row(truth.values.copy(), p) for p in predictions])
        return cells.sum(np.stack([losses, losses < 0, (losses != 0) & (losses != 1)], axis=-1))


@dataclass
class ScoreFunction(FoldMetric):
    """The function inside a scikit-learn scorer, fed as that scorer would feed it."""

    function: Callable[..., Any]
    keywords: Mapping[str, Any]
    methods: tuple[str, ...]
    row_mean: bool
    ranking: bool = False
    of_classes: bool = False
    relative: bool = False
    one_sided: bool = False
    row_terms: RowTerms | None = None

    def __post_init__(self) -> None:
        self.has_terms = self.row_terms is not None
        label = self.keywords.get("pos_label", default_of(self.function, "pos_label"))
        self.pos_label = None if label is ... else label
        self.takes_labels = default_of(self.function, "labels") is None

    def evaluate(self, truth: Target, responses: Responses, params: Params) -> Array:
        method, keywords = responses.choose(self.methods), {**self.keywords, **params}
        outputs = [responses.one(method, j) for j in range(responses.count)]
        classes = responses.fitted_classes
        one_label = truth.array is not None and truth.array.ndim == 1
        if method != "predict" and one_label and classes is not None:
            classes = np.asarray(classes)
            known = truth.classes
            if known is not None and not np.array_equal(classes, known[np.unique(truth.codes)]):
                classes, outputs = known, list(responses.block(method).swapaxes(0, 1))
                if self.takes_labels:
                    keywords.setdefault("labels", classes)
            if len(classes) == 2:
                position = Target(None, classes=classes).class_position(self.pos_label)
                outputs = [positive_scores(np.asarray(o), position, 1) for o in outputs]
        pairs = ((private_copy(truth.original), private_copy(output)) for output in outputs)
        return np.array([as_score(self.function(*pair, **keywords)) for pair in pairs])

    def terms(
        self, truth: Target, responses: Responses, params: Params, cells: Cells
    ) -> tuple[Array, Array]:
        assert self.row_terms is not None
        values, method = self.evaluate(truth, responses, params), responses.choose(self.methods)
        with np.errstate(all="ignore"):
            return values, cells.sum(self.row_terms(truth, responses, method, cells.weight))

    @property
    def sole_class(self) -> int | None:
        return None if self.row_terms is None else self.row_terms.positive
