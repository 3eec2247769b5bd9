"""Starting work in this process, and handing the rest to workers once that pays.

The caller's thread fits while a second thread watches the clock, so that workers can start in the
middle of a long fit.
"""

import io
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum
from time import monotonic
from typing import Any, Generic, TypeVar, cast

import joblib
import numpy as np
from joblib.parallel import BACKENDS, LokyBackend, get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController, threadpool_info

T = TypeVar("T")

START_SECONDS, DISPATCH_SECONDS = 1.5, 0.05
"""About what it costs to use workers that have to be started, and workers that are waiting."""
IDLE_SECONDS = 300
"""How long joblib keeps idle workers."""
LEAST_MEASURED = 1 / 6
"""The part of that cost which has to pass before the pace is trusted, since first fits are slow."""
LOOK_SECONDS = 0.02
FORKS = os.name == "posix" and (sys.platform != "linux" or joblib.__version__.startswith("1.4."))
"""Whether joblib starts workers by `fork`, which hangs while another thread is inside OpenBLAS."""


@dataclass
class Pool:
    """What this process knows of its workers."""

    size: int = 0
    last_used: float = 0.0
    forgone: float = 0.0
    """Seconds that waiting workers would have saved, so that many short searches start them too."""

    def cost(self, workers: int) -> float:
        waiting = self.size == workers and monotonic() - self.last_used < IDLE_SECONDS
        return DISPATCH_SECONDS if waiting else max(DISPATCH_SECONDS, START_SECONDS - self.forgone)

    def pays(self, workers: int, seconds: float, share: float) -> bool:
        """Whether to use workers, after `seconds` on tasks that make up `share` of the work."""
        cost, saving = self.cost(workers), seconds * (1 / share - 1) * (1 - 1 / workers)
        return seconds > cost or (seconds > LEAST_MEASURED * cost and saving > cost)

    def spared(self, workers: int, seconds: float) -> None:
        self.forgone += max(0.0, seconds * (1 - 1 / workers) - DISPATCH_SECONDS)

    def used(self, workers: int) -> None:
        self.size, self.last_used, self.forgone = workers, monotonic(), 0.0


POOL = Pool()


def may_start_here() -> bool:
    """Whether joblib's processes are merely its default: only a default yields to a preference.

    Limits on threads hold for the whole process, so only its main thread sets them.
    """
    return (
        type(get_active_backend()[0]) is LokyBackend
        and getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
        and threading.current_thread() is threading.main_thread()
        and not (FORKS and any(one["internal_api"] == "openblas" for one in threadpool_info()))
    )


class _WithoutProcesses(LokyBackend):  # type: ignore[misc]
    """For a fit that names loky. Resizing the one pool of a process would hang the search on it."""

    def effective_n_jobs(self, n_jobs: int | None) -> Any:
        fitting = threading.current_thread() is threading.main_thread()
        return 1 if fitting else super().effective_n_jobs(n_jobs)


class WorkerSettings:
    """Gives a fit in this process the threads, random state and error handling of a worker."""

    def __init__(self, workers: int) -> None:
        self._libraries, self._limits = ThreadpoolController(), {}
        for library in self._libraries.info():
            name = "OMP" if library["user_api"] == "openmp" else library["internal_api"].upper()
            limit = os.environ.get(
                f"{name}_NUM_THREADS", str(max(joblib.cpu_count() // workers, 1))
            )
            if limit.isdecimal() and int(limit):
                self._limits[library["prefix"]] = int(limit)

    @contextmanager
    def applied(self) -> Iterator[None]:
        nested, n_jobs = get_active_backend()[0].get_nested_backend()
        with ExitStack() as stack:
            stack.enter_context(self._libraries.limit(limits=self._limits))
            stack.enter_context(joblib.parallel_config(nested, n_jobs=n_jobs))
            stack.enter_context(np.errstate(all="warn", under="ignore"))
            stack.callback(joblib.register_parallel_backend, "loky", BACKENDS["loky"])
            joblib.register_parallel_backend("loky", _WithoutProcesses)
            stack.callback(np.random.set_state, np.random.get_state(legacy=False))
            np.random.seed()
            yield


class CallerSettings:
    """The caller's configuration and warning filters, taken before a fit can alter them."""

    def __init__(self) -> None:
        self._config, self._filters = get_config(), list(warnings.filters)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        with config_context(**self._config), warnings.catch_warnings():
            warnings.resetwarnings()
            cast("list[Any]", warnings.filters).extend(self._filters)
            return function(*arguments)


def detached(value: T) -> T:
    """A copy of the containers and of cvkit's objects, which shares the data and the estimators.

    Fits fill caches, and what one thread fills another cannot safely pickle.
    """
    shared: list[Any] = []

    class Writer(pickle.Pickler):
        def persistent_id(self, item: Any) -> int | None:
            own = str(type(item).__module__).startswith("cvkit.") and not isinstance(item, Enum)
            if own or type(item) in (dict, list, set, tuple, int, str):
                return None
            shared.append(item)
            return len(shared) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return shared[position]

    Writer(stream := io.BytesIO()).dump(value)
    copy: T = Reader(io.BytesIO(stream.getvalue())).load()
    shared.clear()  # the two classes hold it until the next garbage collection
    return copy


class Handover(Generic[T]):
    """Deals tasks to the caller until workers pay, and then gives all the others to `send`.

    Each task comes with its share of the work. `send` returns joblib's generator of results.
    """

    def __init__(
        self, tasks: Iterator[tuple[T, float]], workers: int, send: Callable[[Iterator[T]], Any]
    ) -> None:
        self._tasks, self._workers, self._send = tasks, workers, send
        self._start, self._share = monotonic(), 0.0
        self._lock, self._over = threading.Lock(), threading.Event()
        self._outputs: Any = None
        self._error: Exception | None = None

    def own_tasks(self) -> Iterator[T]:
        threading.Thread(target=self._watch, name="cvkit-handover", daemon=True).start()
        while True:
            with self._lock:
                if self._over.is_set():
                    return
                if (dealt := next(self._tasks, None)) is None:
                    self._over.set()
                    POOL.spared(self._workers, monotonic() - self._start)
                    return
                task, self._share = detached(dealt[0]), self._share + dealt[1]
            yield task

    def outputs(self) -> Any:
        """What the workers return, once the caller's own tasks are done."""
        if self._error is not None:
            raise self._error
        return self._outputs or ()

    def close(self) -> None:
        """Stop the watch, and any work that is still out."""
        with self._lock:
            self._over.set()
        if self._outputs is not None:
            # joblib warns if its generator is closed by another thread than the one that began it.
            with suppress(InterruptedError):
                self._outputs.throw(InterruptedError())

    def _watch(self) -> None:
        while not self._over.wait(LOOK_SECONDS):
            with self._lock:
                seconds, share = monotonic() - self._start, self._share
                some_left = 0 < share < 1 - 1e-9 and not self._over.is_set()
                if some_left and POOL.pays(self._workers, seconds, share):
                    self._over.set()
                    try:
                        self._outputs = self._send(task for task, _ in self._tasks)
                    except Exception as error:
                        self._error = error
