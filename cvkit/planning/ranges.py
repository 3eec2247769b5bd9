"""The values that a numeric parameter can take, and those that a random search samples."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from cvkit.planning.simplicity import is_unlimited
from cvkit.utils.estimators import own_name
from cvkit.utils.validation import is_number

LEAST = {
    "degree": 1,
    "k": 1,
    "max_leaf_nodes": 2,
    "min_samples_split": 2,
    "n_bins": 2,
    "n_knots": 2,
    "num_leaves": 2,
    "p": 1,
}
COUNTS = ("n_", "num_", "max_", "min_samples", "min_child_samples", "leaf_size")
"""Beginnings of the names of parameters whose least integer is 1."""
FRACTIONS = ("l1_ratio", "subsample", "colsample_", "shrinkage", "reg_param")
"""Beginnings of the names of parameters that end at 1."""
COUNTS_OR_FRACTIONS = {"max_features", "max_samples", "max_df"}
TAIL = 0.05
"""The share of a distribution, at either bound, that counts as its edge."""


def is_real(value: Any) -> bool:
    return is_number(value) and isinstance(value, Real)


def find_edges(name: str, values: Any) -> tuple[float, float]:
    """The values at or beyond which a list or a distribution ends, and the parameter does not.

    A side is infinite where there is nothing further to try, or nothing is known.
    """
    parameter = own_name(name)
    if hasattr(values, "support") and hasattr(values, "ppf"):
        (first, last), (low, high) = values.support(), values.ppf([TAIL, 1 - TAIL])
        unlimited = False
    else:
        values = [] if hasattr(values, "rvs") else list(values)
        numbers = {v for v in values if is_real(v) and not is_unlimited(parameter, v)}
        unlimited = any(is_unlimited(parameter, value) for value in values)
        if len(numbers) < 2:
            return -math.inf, math.inf
        first, last = low, high = min(numbers), max(numbers)
    closed_below = first in (-math.inf, 0, _limits(parameter, first)[0])
    closed_above = unlimited or last in (math.inf, _limits(parameter, last)[1])
    return -math.inf if closed_below else float(low), math.inf if closed_above else float(high)


def sampled_edges(space: Any) -> dict[str, tuple[float, float]]:
    """Those of each parameter in a dict of lists and distributions; of several, the widest."""
    edges: dict[str, tuple[float, float]] = {}
    for grid in [space] if isinstance(space, Mapping) else space:
        for name, values in grid.items():
            low, high = find_edges(name, values)
            known = edges.get(name, (low, high))
            edges[name] = min(low, known[0]), max(high, known[1])
    return edges


def _limits(parameter: str, value: Any) -> tuple[float, float]:
    """The least and the most that a well-known parameter allows."""
    whole = isinstance(value, Integral)
    if parameter.startswith(FRACTIONS) or (parameter in COUNTS_OR_FRACTIONS and not whole):
        return 0, 1
    if parameter == "percentile":
        return 0, 100
    return LEAST.get(parameter, int(whole and parameter.startswith(COUNTS))), math.inf
