"""Values that are computed only if they are read."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """A function that computes its result when first called, and then lets go of its inputs."""
    result: list[T] = []
    pending = [compute]
    del compute

    def get() -> T:
        if pending:
            result.append(pending[0]())
            pending.clear()
        return result[0]

    return get
