"""From `param_grid` to a list of candidates, and from a candidate to its estimator."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, ParameterSampler

from cvkit.utils.estimators import own_name
from cvkit.utils.identity import value_key
from cvkit.utils.types import Array, Estimator, Seed
from cvkit.utils.validation import check_count, draw_seed, is_number

Candidate: TypeAlias = dict[str, Any]
MOST_CANDIDATES = 1_000_000


def list_candidates(param_grid: Any, n_iter: int | None, random_state: Seed) -> list[Candidate]:
    """The whole grid in GridSearchCV's order, or RandomizedSearchCV's sample of it."""
    grids = [param_grid] if isinstance(param_grid, Mapping) else param_grid
    if not isinstance(grids, Sequence) or not all(isinstance(grid, Mapping) for grid in grids):
        raise TypeError(f"param_grid must be a dict or a list of dicts, got {param_grid!r}.")
    if not grids:
        raise ValueError("No fits were performed: param_grid is empty, so there are no candidates.")
    drawn = [name for grid in grids for name, values in grid.items() if hasattr(values, "rvs")]
    if drawn and n_iter is None:
        raise TypeError(f"{drawn[0]!r} has a distribution, not a list. Set n_iter to sample it.")
    size = 0
    if not drawn:
        size = sum(math.prod(map(len, grid.values())) for grid in ParameterGrid(grids).param_grid)
    if n_iter is None:
        if size > MOST_CANDIDATES:
            raise ValueError(
                f"param_grid has {size:,} candidates, and the limit is {MOST_CANDIDATES:,}. "
                "Set n_iter to search a random sample of them."
            )
        return list(ParameterGrid(grids))
    check_count("n_iter", n_iter, 1)
    if min(n_iter, size or n_iter) > MOST_CANDIDATES:
        raise ValueError(f"n_iter={n_iter:,} is over the limit of {MOST_CANDIDATES:,} candidates.")
    if size > np.iinfo(np.intp).max:
        grids = [{name: _AnyOf(values) for name, values in grid.items()} for grid in grids]
    if isinstance(random_state, np.random.Generator):
        random_state = draw_seed(random_state)
    return list(ParameterSampler(grids, n_iter, random_state=random_state))


@dataclass
class _AnyOf:
    """A list as a distribution, for grids with more points than an index can count."""

    values: Sequence[Any]

    def rvs(self, random_state: np.random.RandomState) -> Any:
        return self.values[random_state.randint(len(self.values))]


def levels(candidates: Sequence[Candidate]) -> dict[str, Array]:
    """For each parameter that varies, a code for each candidate's value; -1 where it has none."""
    result = {}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        seen: dict[Hashable, int] = {}
        codes = [
            seen.setdefault(value_key(candidate[name]), len(seen)) if name in candidate else -1
            for candidate in candidates
        ]
        if len(set(codes)) > 1:
            result[name] = np.array(codes)
    return result


def configure(estimator: Estimator, candidate: Candidate) -> Estimator:
    """A new, unfitted estimator with a candidate's settings."""
    configured: Estimator = clone(estimator)
    try:
        return configured.set_params(**clone(candidate, safe=False)) if candidate else configured
    except ValueError as error:
        # scikit-learn's message holds the whole estimator, and not the name that was meant.
        known = configured.get_params()
        unknown = next((name for name in candidate if name not in known), None)
        if unknown is None or not str(error).startswith("Invalid parameter"):
            raise
        ending = "__" + own_name(unknown)
        close = [name for name in known if name.endswith(ending)] or get_close_matches(
            unknown, known
        )
        hint = f"Did you mean {close[0]!r}?" if close else "Its get_params() lists the valid names."
        kind = type(estimator).__name__
        raise ValueError(f"Invalid parameter {unknown!r} for estimator {kind}. {hint}") from error


def representatives(estimator: Estimator, candidates: Sequence[Candidate]) -> list[Estimator]:
    """For each candidate, a configured estimator that differs from its own only in numbers.

    Numbers change neither a pipeline's structure nor its tags, and configuring is slow enough to
    matter. An unknown parameter name raises here.
    """
    built: dict[Hashable, Any] = {}
    result = []
    for candidate in candidates:
        key = tuple((k, None if is_number(v) else value_key(v)) for k, v in candidate.items())
        if key not in built:
            built[key] = configure(estimator, candidate)
        result.append(built[key])
    return result


def distinct(models: Sequence[Estimator]) -> list[Estimator]:
    """The representatives, each once."""
    return list({id(model): model for model in models}.values())
