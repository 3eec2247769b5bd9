"""ColumnTransformer and FeatureUnion, with each part fitted once for all candidates that share it.

The union itself is always the real one. It selects columns and joins outputs as it would, around
stand-ins that answer from the shared parts.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeAlias

from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from cvkit.execution.stages import Load, Stage
from cvkit.planning.plan import Branch, Node, Plan, restrict
from cvkit.shortcuts.base import Step, TrainingData
from cvkit.utils.lazy import once
from cvkit.utils.rows import private_copy
from cvkit.utils.types import Data

Ends: TypeAlias = Callable[[Plan, Stage], Iterator[tuple[Branch, Stage | Exception]]]
"""Fits a plan of transformers, and yields the stage or the error at the end of each chain."""


class Union:
    """The parts of a node's unions on one training set."""

    def __init__(self, node: Node, stage: Stage, ends: Ends) -> None:
        self._node, self._stage, self._ends = node, stage, ends
        self._readers = Counter(pair for b in node.branches for pair in b.variants.items())
        self._running: dict[str, Iterator[tuple[Branch, Stage | Exception]]] = {}
        self._fitted: dict[tuple[str, int], Stage | Exception] = {}
        self.inputs: dict[tuple[str, int], Data] = {}
        """By part and by set of test rows: the columns that the union selected."""
        self.current = 0
        """The set of test rows that is being transformed."""

    def fit(self, branch: Branch, data: TrainingData) -> Stage:
        stand_ins = [_StandIn(self, name, variant) for name, variant in branch.variants.items()]
        union = branch.step.build(n_jobs=1)
        for one in stand_ins:
            # The union has to see "drop" and "passthrough" for itself.
            lone = self.lone_step(one.name, one.variant)
            union.set_params(**{one.name: lone.template if lone and lone.skipped else one})
        try:
            train = data.call(branch.step, union.fit_transform)
        finally:
            self._readers.subtract(branch.variants.items())
            self._fitted = {pair: one for pair, one in self._fitted.items() if self._readers[pair]}

        def transform(index: int, load: Load) -> Data:
            X, self.current = branch.step.lend(load()), index
            return union.transform(X)

        parts = [one.stage for one in stand_ins if one.stage is not None]
        crashes = (
            replace(one, candidates=branch.candidates) for part in parts for one in part.crashes
        )
        return replace(
            self._stage,
            train=lambda: train,
            tests=tuple(once(partial(transform, *pair)) for pair in enumerate(self._stage.tests)),
            fitted=(*self._stage.fitted, (branch.step, union)),
            sharing=(*self._stage.sharing, *(one for part in parts for one in part.sharing)),
            crashes=(*self._stage.crashes, *crashes),
        )

    def lone_step(self, name: str, variant: int) -> Step | None:
        """The step that is the whole part; None if the part is an opened pipeline."""
        (first,) = restrict(self._node.parts[name], {variant})[0].steps
        return first if len(first.path) == len(self._node.peers[0].path) + 1 else None

    def part(self, name: str, variant: int, X: Data) -> Stage:
        """One variant of a part, fitted on its columns. Others may be fitted on the way."""
        if name not in self._running:
            wanted = {branch.variants[name] for branch in self._node.branches}
            tests = tuple(
                partial(self.inputs.get, (name, i)) for i in range(len(self._stage.tests))
            )
            start = Stage(lambda: X, self._stage.target, tests)
            self._running[name] = self._ends(restrict(self._node.parts[name], wanted), start)
        while (name, variant) not in self._fitted:
            branch, outcome = next(self._running[name])
            self._fitted |= {(name, index): outcome for index in branch.candidates}
        outcome = self._fitted[name, variant]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


class _StandIn(BaseEstimator):  # type: ignore[misc]
    """A transformer that answers with one variant of a part."""

    def __init__(self, union: Union, name: str, variant: int) -> None:
        self.union, self.name, self.variant = union, name, variant
        self.stage: Stage | None = None

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self.stage is not None

    def fit_transform(self, X: Data, y: Data = None) -> Data:
        self.stage = self.union.part(self.name, self.variant, X)
        return _lent(self.stage.train())

    def transform(self, X: Data) -> Data:
        assert self.stage is not None
        self.union.inputs[self.name, self.union.current] = X
        return _lent(self.stage.tests[self.union.current]())

    def _has_names(self) -> bool:
        """Where the part lacks the method, a union takes the names from its output."""
        if self.stage is None or not self.union.lone_step(self.name, self.variant):
            return True
        return hasattr(self.stage.fitted[0][1], "get_feature_names_out")

    @available_if(_has_names)  # type: ignore[untyped-decorator]
    def get_feature_names_out(self, names: Any = None) -> Any:
        assert self.stage is not None
        for step, fitted in self.stage.fitted:
            names = names if step.skipped else fitted.get_feature_names_out(names)
        return names


def _lent(output: Data) -> Data:
    """A union renames the columns of frames in place."""
    return private_copy(output) if hasattr(output, "columns") else output
