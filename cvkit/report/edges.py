"""Whether a grid could be extended beyond a candidate's value."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from cvkit.planning.candidates import Candidate
from cvkit.planning.simplicity import is_unlimited
from cvkit.utils.validation import is_number

UNORDERED = {"n_jobs", "random_state", "seed", "verbose"}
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


def open_side(name: str, index: int, candidates: Sequence[Candidate]) -> str:
    """The side, "larger" or "smaller", on which the grid ends at this candidate but need not."""
    chosen, parameter = candidates[index], name.rpartition("__")[2]
    value = chosen.get(name)
    if not _is_real(value) or parameter in UNORDERED or is_unlimited(parameter, value):
        return ""
    values = {id(peer[name]): peer[name] for peer in _peers(chosen, candidates)}.values()
    numbers = set(filter(_is_real, values))
    if len(numbers) < 2:
        return ""
    least, most = _limits(parameter, value)
    if value == max(numbers) and value != most:
        return "" if any(is_unlimited(parameter, other) for other in values) else "larger"
    smallest = min(other for other in numbers if not is_unlimited(parameter, other))
    return "smaller" if value == smallest and value not in (0, least) else ""


def _peers(chosen: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """In a list of grids, the candidates with the same parameters of the same models."""
    owners = [name for name in chosen if any(other.startswith(f"{name}__") for other in chosen)]
    peers = [candidate for candidate in candidates if candidate.keys() == chosen.keys()]
    for name in owners:
        peers = [peer for peer in peers if type(peer[name]) is type(chosen[name])]
    return peers


def _is_real(value: Any) -> bool:
    return is_number(value) and isinstance(value, Real)


def _limits(parameter: str, value: Any) -> tuple[float, float]:
    """The least and the most that a well-known parameter allows."""
    whole = isinstance(value, Integral)
    if parameter.startswith(FRACTIONS) or (parameter in COUNTS_OR_FRACTIONS and not whole):
        return 0, 1
    if parameter == "percentile":
        return 0, 100
    return LEAST.get(parameter, int(whole and parameter.startswith(COUNTS))), math.inf
