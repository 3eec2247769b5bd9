"""The data on its way through the steps before the last."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, TypeAlias

import numpy as np

from cvkit.execution.failures import Failure
from cvkit.execution.jobs import Sharing
from cvkit.metrics.target import Target
from cvkit.planning.plan import Node
from cvkit.shortcuts.base import Declined, Role, Shared, Step, Submodels, TrainingData
from cvkit.shortcuts.ordinary import fit_transform
from cvkit.shortcuts.wrappers import Finish, thresholded, transform_target
from cvkit.utils.lazy import once
from cvkit.utils.types import Array, Data, Estimator

Load: TypeAlias = Callable[[], Data]


@dataclass(frozen=True)
class Stage:
    """The data as it leaves some fitted steps. Each part is computed when first read, and once."""

    train: Load
    target: Target
    tests: tuple[Load, ...]
    """One for each set of rows that is scored or validated on."""
    fitted: tuple[tuple[Step, Estimator], ...] = ()
    finishes: tuple[Finish, ...] = ()
    """What wrappers do to the last step's answers, outermost first."""
    seconds: float = 0.0
    """The fitting time so far, for each candidate under it."""
    sharing: tuple[Sharing, ...] = ()
    crashes: tuple[Failure, ...] = ()

    def transformed(self, step: Step, fitted: Estimator, train: Data) -> "Stage":
        def transform(load: Load) -> Data:
            return fitted.transform(step.lend(load()))

        tests = tuple(once(partial(transform, load)) for load in self.tests)
        return replace(
            self, train=lambda: train, tests=tests, fitted=(*self.fitted, (step, fitted))
        )

    def after(self, step: Step, data: TrainingData) -> "Stage":
        """Fit one step by itself."""
        if step.skipped:
            return replace(self, fitted=(*self.fitted, (step, step.template)))
        if step.role is Role.TARGET:
            target, finish = transform_target(step, self.target)
            return replace(self, target=target, finishes=(*self.finishes, finish))
        if step.role is Role.SAMPLER:
            sampler = step.build()
            X, y = data.call(step, sampler.fit_resample)
            fitted = (*self.fitted, (step, sampler))
            return replace(self, train=lambda: X, target=self.target.resampled(y), fitted=fitted)
        transformer = step.build()
        return self.transformed(step, transformer, fit_transform(step, transformer, data))

    def noting(self, node: Node, kind: Shared, detail: str | None = None) -> "Stage":
        return replace(self, sharing=(*self.sharing, Sharing(node.name, kind, detail)))

    def declined(self, node: Node, error: Exception | None, place: str) -> "Stage":
        """With the reason why the node's candidates are now fitted separately."""
        if error is None or isinstance(error, Declined):
            reason = str(error or "") or node.refusal
            return self.noting(node, Shared.DECLINED, reason) if reason else self
        crash = Failure(tuple(node.candidates), place, error)
        return replace(self, crashes=(*self.crashes, crash)).noting(
            node, Shared.CRASHED, crash.cause
        )

    def finished(self, models: Submodels, node: Node) -> tuple[Submodels, Array]:
        """The models with one member for each of their candidates, and those candidates."""
        branches = [node.branches[member] for member in models.members]
        if not models.ordinary:
            models = models.as_if(node.peers[0].methods)
        for finish in reversed(self.finishes):
            models = finish(models)
        models = models.repeated(np.array([len(branch.candidates) for branch in branches]))
        if branches[0].thresholds:
            models = thresholded(models, [one for branch in branches for one in branch.thresholds])
        return models, np.array([one for branch in branches for one in branch.candidates])


class Attempt:
    """Iterates over a shortcut's fits, timing each, and stops at an error instead of raising it."""

    def __init__(self, fits: Callable[[], Iterable[Any]]) -> None:
        self._fits = fits
        self.seconds = 0.0
        self.error: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        start = perf_counter()
        try:
            for fit in self._fits():
                self.seconds = perf_counter() - start
                yield fit
                start = perf_counter()
        except Declined as declined:
            # Its traceback would keep the training rows alive until the next garbage collection.
            self.error = declined.with_traceback(None)
        except Exception as error:
            self.error = error
