"""Warnings of inner fits, collected so that each is shown once."""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Notice: TypeAlias = tuple[str, type[Warning], str, int]
"""A warning's text, category, file and line."""
_LOCK = threading.Lock()


@dataclass(eq=False)
class _Collector:
    """A `showwarning` that keeps one thread's warnings, and passes on all others.

    `warnings.catch_warnings` cannot serve: when two threads overlap in it, the later to leave
    reinstates the other's hook for good.
    """

    previous: Callable[..., None]
    thread: int | None
    notices: dict[Notice, None] = field(default_factory=dict)

    def __call__(self, message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if self.thread == threading.get_ident():
            self.notices[str(message), category, filename, lineno] = None
        else:
            self.previous(message, category, filename, lineno, *rest)


@contextlib.contextmanager
def catch_notices() -> Iterator[dict[Notice, None]]:
    """Collect this thread's distinct warnings that the filters let through."""
    hooks: Any = warnings
    with _LOCK:
        hooks.showwarning = collector = _Collector(hooks.showwarning, threading.get_ident())
    try:
        yield collector.notices
    finally:
        with _LOCK:
            collector.thread = None
            while isinstance(hooks.showwarning, _Collector) and hooks.showwarning.thread is None:
                hooks.showwarning = hooks.showwarning.previous


def show_notices(notices: Iterable[Notice]) -> None:
    """Issue each distinct warning once."""
    for text, category, filename, lineno in {notice[:2]: notice for notice in notices}.values():
        try:
            warning = category(text)
        except TypeError:  # a category that takes other arguments than a message
            warning = UserWarning(text)
        warnings.warn_explicit(warning, type(warning), filename, lineno)
