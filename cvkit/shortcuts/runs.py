"""Models that differ only in their rounds or epochs, and so come from one run of training."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from cvkit.shortcuts.base import Submodels


def runs_of(keys: Sequence[Hashable], lengths: Sequence[int]) -> list[list[int]]:
    """The positions with each key, from the shortest model to the longest."""
    runs: dict[Hashable, list[int]] = {key: [] for key in keys}
    for member in sorted(range(len(keys)), key=lengths.__getitem__):
        runs[keys[member]].append(member)
    return list(runs.values())


def fit_each(
    runs: Iterable[list[int]], fit: Callable[[list[int]], Submodels]
) -> Iterator[Submodels]:
    """An error is raised last, so that one invalid setting does not stop the others' sharing."""
    errors = []
    for run in runs:
        try:
            yield fit(run)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
