"""Whether a search could be extended beyond a candidate's value."""

from collections.abc import Sequence

from cvkit.planning.candidates import Candidate
from cvkit.planning.ranges import find_edges, is_real
from cvkit.planning.simplicity import is_unlimited
from cvkit.results.records import SearchResult
from cvkit.utils.estimators import own_name

UNORDERED = {"n_jobs", "random_state", "seed", "verbose"}


def open_side(name: str, index: int, result: SearchResult) -> str | None:
    """The side, "larger" or "smaller", on which the search ends at this candidate but need not."""
    chosen, parameter = result.candidates[index], own_name(name)
    value = chosen.get(name)
    if not is_real(value) or parameter in UNORDERED or is_unlimited(parameter, value):
        return None
    if result.edges is None:
        peers = _peers(chosen, result.candidates)
        low, high = find_edges(name, {id(peer[name]): peer[name] for peer in peers}.values())
    else:
        low, high = result.edges[name]
    return "larger" if chosen[name] >= high else "smaller" if chosen[name] <= low else None


def _peers(chosen: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """In a list of grids, the candidates with the same parameters of the same models."""
    owners = [name for name in chosen if any(other.startswith(f"{name}__") for other in chosen)]
    peers = [candidate for candidate in candidates if candidate.keys() == chosen.keys()]
    for name in owners:
        peers = [peer for peer in peers if type(peer[name]) is type(chosen[name])]
    return peers
