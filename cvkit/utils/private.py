"""Every use of scikit-learn's private API, and whatever depends on its version."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sklearn
from sklearn.metrics import make_scorer
from sklearn.utils import _safe_indexing
from sklearn.utils.fixes import parse_version

from cvkit.utils.identity import class_of
from cvkit.utils.types import Array, CrossValidator, Data, Estimator, Scorer

VERSION = parse_version(sklearn.__version__).release[:2]
LEAST_SQUARES_READS_TOL = VERSION >= (1, 9)
"""Before, it cut the rank of dense data at rounding error."""
_PLAIN_SCORER = type(make_scorer(len))


class ScorerParts(NamedTuple):
    """The arguments of `make_scorer`."""

    function: Callable[..., Any]
    sign: int
    keywords: dict[str, Any]
    methods: tuple[str, ...]


def scorer_parts(scorer: Scorer | None) -> ScorerParts | None:
    """None unless `make_scorer` made it, and still keeps its arguments where it did."""
    state = vars(scorer) if type(scorer) is _PLAIN_SCORER else {}
    names = "_score_func", "_sign", "_kwargs", "_response_method"
    if not all(name in state for name in names):
        return None
    function, sign, keywords, methods = (state[name] for name in names)
    return ScorerParts(
        function, sign, keywords, (methods,) if isinstance(methods, str) else (*methods,)
    )


def calls_score(scorer: Scorer) -> bool:
    """Whether the scorer is `estimator.score`."""
    return class_of(scorer) == "sklearn._PassthroughScorer"


def is_list_of_splits(splitter: CrossValidator) -> bool:
    return class_of(splitter) == "sklearn._CVIterableWrapper"


def select(data: Data, positions: Array | slice, axis: int = 0) -> Data:
    return _safe_indexing(data, positions, axis=axis)


def validate_parameters(estimator: Estimator) -> None:
    """Raise as `fit` would for an invalid setting."""
    estimator._validate_params()


def searches_by_brute_force(neighbours: Estimator) -> bool:
    return bool(getattr(neighbours, "_fit_method", "brute") == "brute")


def diagram_block(key: str, shown: Estimator) -> Any:
    """A meta-estimator's box in the notebook diagram."""
    from sklearn.utils._repr_html.estimator import _VisualBlock

    names = [f"{key}: {type(shown).__name__}"]
    return _VisualBlock("parallel", [shown], names=names, name_details=[str(shown)])
