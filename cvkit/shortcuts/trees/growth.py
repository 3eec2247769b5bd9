"""Growing the trees of a forest, or a single tree, under many limits on one training set."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.class_weight import compute_sample_weight

from cvkit.shortcuts.base import Declined, Step, TrainingData, weights_of
from cvkit.shortcuts.trees.limits import UNLIMITED, Limits
from cvkit.utils.memory import CACHED, cells
from cvkit.utils.private import TreeBuilder, bootstrap_of
from cvkit.utils.types import Array, Data

T = TypeVar("T")


class Grower:
    """Holds what no limit changes: the checked data, and each tree's random draws."""

    def __init__(self, step: Step, data: TrainingData) -> None:
        weight, self.labelled = weights_of(data), is_classifier(step.template)
        if self.labelled and data.target.classes is None:
            raise Declined("y is not one label per row")
        self._forest = "n_estimators" in step.defaults
        # A tree that is only a root has scikit-learn check the data and the common settings.
        only_root: dict[str, Any] = {"min_samples_split": UNLIMITED}
        if self._forest:
            oob_score = step["oob_score"] and not step["bootstrap"]
            only_root |= {"n_estimators": 1, "n_jobs": 1, "verbose": 0, "oob_score": oob_score}
        self.checked = checked = data.fit(step, **only_root)
        X = check_array(
            data.X, accept_sparse="csc", dtype=np.float32, order="F", ensure_all_finite=False
        )
        self.shape, y = X.shape, data.target.values
        self._labels = np.unique(y, return_inverse=True)[1].ravel() if self.labelled else y
        self.builder = TreeBuilder(
            checked.estimators_[0] if self._forest else checked,
            X.sorted_indices() if issparse(X) else X,
            np.array(self._labels, dtype=float, order="C").reshape(len(y), -1),
        )
        self._n_drawn, by_class = None, step["class_weight"]
        self._balance = by_class == "balanced_subsample" and step["bootstrap"]
        if by_class is not None and not self._balance:
            by_class = "balanced" if isinstance(by_class, str) else by_class
            weight = compute_sample_weight(by_class, y.ravel()) * (1 if weight is None else weight)
        self._weight, self._chances = None if weight is None else np.array(weight), None
        if self._forest:
            self._n_drawn, self._weight, self._chances = bootstrap_of(checked, self._weight)
        self._random = check_random_state(step.build().random_state)
        self._seeds: list[int] = []
        self._tests: dict[int, tuple[Data, Any]] = {}
        self._draws: dict[int, tuple[int, Array | None]] = {}
        self._most_kept = cells(CACHED) // len(y)
        threads = effective_n_jobs(step["n_jobs"]) if self._forest else 1
        self._states = [np.random.RandomState(0) for _ in range(threads)]

    def each(self, count: int, work: Callable[[int, Callable[[Limits], Any]], T]) -> list[T]:
        """Call `work` with each tree's position, and a function that grows that tree."""
        self._seeds += self._random.randint(
            UNLIMITED, size=max(0, count - len(self._seeds))
        ).tolist()

        def run(positions: Sequence[int], state: np.random.RandomState) -> list[T]:
            return [work(i, lambda limits, i=i: self._grow(i, limits, state)) for i in positions]  # type: ignore[misc]

        parts = np.array_split(np.arange(count), len(self._states))
        calls = map(delayed(run), (part.tolist() for part in parts), self._states)
        return [one for part in Parallel(len(parts), require="sharedmem")(calls) for one in part]

    def _grow(self, position: int, limits: Limits, state: np.random.RandomState) -> Any:
        draw = self._draws.get(position) or self._draw(self._seeds[position], state)
        if position < self._most_kept:
            self._draws[position] = draw
        leaves = None if limits.leaves == UNLIMITED else limits.leaves
        return self.builder.grow(
            *draw, limits.depth, limits.split, limits.leaf, limits.features, leaves
        )

    def _draw(self, seed: int, state: np.random.RandomState) -> tuple[int, Array | None]:
        """The splitter's seed and the rows' weights. Reseeding is far cheaper than a new state."""
        if not self._forest:
            return seed, self._weight
        state.seed(seed)
        first, n_rows = int(state.randint(UNLIMITED)), self.shape[0]
        if self._n_drawn is None:
            return first, self._weight
        state.seed(seed)
        if self._chances is None:
            rows = state.randint(0, n_rows, self._n_drawn)
        else:
            rows = state.choice(n_rows, self._n_drawn, p=self._chances)
        weight = np.bincount(rows, minlength=n_rows) * (
            1.0 if self._weight is None else self._weight
        )
        if self._balance:
            weight *= compute_sample_weight("balanced", self._labels, indices=rows)
        return first, weight

    def test_rows(self, X: Data) -> Any:
        if id(X) not in self._tests:
            self._tests[id(X)] = X, self._check(X)  # X is held so that its id stays its own
        return self._tests[id(X)][1]

    def _check(self, X: Data) -> Any:
        allow_nan = get_tags(self.checked).input_tags.allow_nan and not issparse(X)
        finite = "allow-nan" if allow_nan else True
        X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=finite)
        if X.shape[1] != self.shape[1]:
            raise Declined("the test rows have other columns")
        return X
