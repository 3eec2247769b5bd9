"""Nearest neighbours: every k and both weightings from one query."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.utils import check_array

from cvkit.metrics.target import Target
from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
    looked_up,
)
from cvkit.shortcuts.neighbours.graph import SPARE, Graph
from cvkit.shortcuts.neighbours.votes import Neighbourhood, vote
from cvkit.shortcuts.parameters import Parameters
from cvkit.splitters.splits import Splits
from cvkit.utils.lazy import once
from cvkit.utils.memory import blocks
from cvkit.utils.private import searches_by_brute_force
from cvkit.utils.rows import renumber
from cvkit.utils.types import Array, Data

PARAMETERS = Parameters(
    varies="n_neighbors weights", fixed="algorithm leaf_size metric metric_params n_jobs p"
)
ROW_WISE_METRICS = ("manhattan", "cityblock", "l1", "chebyshev", "minkowski", "precomputed")
WITNESSES = 16
"""Rows added to a small query, to see whether it rounds as the full one did."""
EUCLIDEAN = ("euclidean", "l2")


class Neighbours(Shortcut):
    types: ClassVar = {
        "sklearn.KNeighborsClassifier": PARAMETERS,
        "sklearn.KNeighborsRegressor": PARAMETERS,
    }
    shares = "one neighbour query for every k and both weightings"
    fewest = 1

    def refusal(self, step: Step) -> str | None:
        if not is_count(step["n_neighbors"]):
            return "n_neighbors is not a positive integer"
        known = isinstance(step["weights"], str) and step["weights"] in ("uniform", "distance")
        return None if known else "weights is neither 'uniform' nor 'distance'"

    def prepare(self, steps: Sequence[Step], whole: TrainingData, splits: Splits) -> Graph | None:
        """One graph for all folds pays where rows are tested repeatedly, or folds are small."""
        tests = int(splits.tested.sum())
        if splits.leave_one_out or len(splits) < 3 or splits.forward:
            return None
        if tests < 1.5 * splits.n_rows and tests > 100 * len(splits):
            return None
        trained = 1 - tests / len(splits) / splits.n_rows
        most = max(step["n_neighbors"] for step in steps) + 1
        depth = int((most + 5 * (most * (1 - trained)) ** 0.5 + 6) / max(trained, 0.1))
        return Graph.for_folds(steps[0], whole.X, depth)

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        voters = _Voters.of(steps, data)
        n_rows = len(voters.labels)
        # algorithm="auto" turns to brute force here, which breaks ties in another way.
        brute = (voters.ks >= n_rows // 2) & (steps[0]["algorithm"] == "auto")
        for side in (~brute, brute):
            members = np.flatnonzero(side & (voters.ks <= n_rows))
            if len(members):
                fit = _Fit(steps[0], data, voters.among(members))
                yield Submodels(members.tolist(), voters.methods, fit.on, voters.classes)
        raise Declined("n_neighbors exceeds the training rows")

    def leave_one_out(
        self,
        steps: Sequence[Step],
        whole: TrainingData,
        methods: Collection[str],
        scaler: Step | None,
    ) -> Iterator[tuple[Array, Submodels]]:
        if scaler is not None:
            return
        voters = _Voters.of(steps, whole)
        n_rows = len(voters.labels)
        members = np.flatnonzero(voters.ks < n_rows)
        if not len(members):
            return
        voters = voters.among(members)
        depth = min(int(voters.ks.max()) + SPARE, n_rows - 1)
        graph = Graph.of(steps[0], whole.X, depth + 1)
        wanted = [m for m in voters.methods if m.replace("codes", "predict") in methods]
        for block in blocks(n_rows, max(depth, len(members) * max(1, voters.n_classes))):
            rows = np.arange(n_rows)[block]
            near, unsure = graph.without_self(rows, voters.labels, bool(voters.by_distance.any()))
            outputs = {}
            for method in wanted:
                outputs[method], doubt = voters.count(near, method, slice(None))
                unsure = unsure | doubt.any(axis=1)
            on = partial(looked_up, outputs, rows[0])
            n_fits = int(rows[0] == 0)
            yield rows[~unsure], Submodels(members.tolist(), wanted, on, voters.classes, n_fits)


@dataclass(frozen=True)
class _Voters:
    """The candidates' settings, and the training labels that they vote with."""

    ks: Array
    by_distance: Array
    labels: Array
    present: Array | None
    """The codes of the classes in the training rows; `labels` are positions among them."""
    target: Target

    @classmethod
    def of(cls, steps: Sequence[Step], data: TrainingData) -> "_Voters":
        target = data.target
        ks = np.array([step["n_neighbors"] for step in steps], dtype=np.intp)
        by_distance = np.array([step["weights"] == "distance" for step in steps])
        if data.params:
            raise Declined("it has fit parameters")
        classifier = is_classifier(steps[0].template)
        if classifier and target.classes is not None:
            present, labels = renumber(target.codes)
            return cls(ks, by_distance, labels, present, target)
        if classifier or not target.numeric:
            raise Declined("y is neither one label per row nor a regressor's numbers")
        labels = target.values.reshape(len(target.values), -1)
        return cls(ks, by_distance, check_array(labels, dtype=float, input_name="y"), None, target)

    def among(self, members: Array) -> "_Voters":
        ks, by_distance = self.ks[members], self.by_distance[members]
        return _Voters(ks, by_distance, self.labels, self.present, self.target)

    @property
    def n_classes(self) -> int:
        return 0 if self.present is None else len(self.present)

    @property
    def classes(self) -> Array | None:
        classes = self.target.classes
        return None if classes is None or self.present is None else classes[self.present]

    @property
    def methods(self) -> tuple[str, ...]:
        return ("codes", "predict_proba") if self.n_classes else ("predict",)

    def count(self, near: Neighbourhood, method: str, members: slice) -> tuple[Array, Array]:
        """Outputs for some members, and a mask of those in doubt."""
        ks, by_distance = self.ks[members], self.by_distance[members]
        n_rows, depth = near.tied.shape
        width = self.n_classes or self.labels.shape[1]
        shape = (n_rows, len(ks)) if method == "codes" else (n_rows, len(ks), width)
        outputs = np.empty(shape, dtype=np.intp if method == "codes" else float)
        doubt = np.empty(shape[:2], dtype=bool)
        for weighted in set(by_distance.tolist()):
            columns = np.flatnonzero(by_distance == weighted)
            stops = depth if near.tied[:, ks - 1].any() or not self.n_classes else len(ks)
            for block in blocks(n_rows, 4 * max(stops * width, len(ks) * width, depth)):
                result = vote(near.at(block), ks[columns], weighted, method, self.n_classes)
                outputs[block, columns], doubt[block, columns] = result
        return self.publish(outputs, method), doubt

    def publish(self, outputs: Array, method: str) -> Array:
        """Outputs with the data's class codes, or in the shape of y."""
        if method == "codes":
            assert self.present is not None
            return np.asarray(self.present[outputs])
        flat = method == "predict" and np.ndim(self.target.given) == 1
        return outputs[..., 0] if flat else outputs


@dataclass
class _Fit:
    """One training set, asked about at the largest k and again only where ties matter."""

    step: Step
    data: TrainingData
    voters: _Voters

    @cached_property
    def train(self) -> Any:
        return self._checked(self.data.X)

    @cached_property
    def model(self) -> Any:
        model = self.step.build(n_neighbors=int(self.voters.ks.max()))
        with config_context(assume_finite=True):
            return model.fit(self.train, self.voters.labels)

    def _checked(self, X: Data) -> Any:
        if type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and np.isfinite(X.sum()):
            return np.ascontiguousarray(X)
        finite = "allow-nan" if self.step["metric"] == "nan_euclidean" else True
        return check_array(X, accept_sparse="csr", order="C", ensure_all_finite=finite)

    def on(self, X: Data, rows: Array) -> Respond:
        voters, graph, split = self.voters, self.data.prepared, self.data.split
        shared = None
        if graph is not None and split is not None:
            depth, by_distance = int(voters.ks.max()) + 1, voters.by_distance.any()
            shared = graph.within(rows, split.train, voters.labels, depth, by_distance)
        checked = once(lambda: self._checked(X))
        queried = once(lambda: self._query(checked()))

        def respond(method: str, members: slice) -> Array:
            if shared is not None:
                outputs, doubt = voters.count(shared, method, members)
                if not doubt.any():
                    return outputs
            test, near = checked(), queried()
            outputs, doubt = voters.count(near, method, members)
            for column in np.flatnonzero(doubt.any(axis=0)):
                member = np.arange(len(voters.ks))[members][column]
                again = self._rows_to_ask(test, doubt[:, column], near, voters.ks[member])
                outputs[again, column] = self._ask(test[again], method, member)
            return outputs

        return respond

    def _query(self, test: Any) -> Neighbourhood:
        n_rows, depth = len(self.voters.labels), int(self.voters.ks.max())
        # The largest k's own query needs no second look, unless the classifier would not run it:
        # by brute force it has a routine of its own for metrics other than the Euclidean.
        if (
            self.voters.n_classes
            and searches_by_brute_force(self.model)
            and self.model.effective_metric_ not in EUCLIDEAN
        ):
            depth = min(depth + 1, n_rows)
        with config_context(assume_finite=True):
            distances, nearest = self.model.kneighbors(test, depth)
        if not np.isfinite(distances[:, -1]).all():
            raise Declined("some distances are not finite")
        tied = np.zeros(distances.shape, dtype=bool)
        tied[:, :-1] = np.diff(distances, axis=1) <= 1e-13 * distances[:, 1:]
        return Neighbourhood(distances, self.voters.labels[nearest], tied, depth < n_rows)

    @cached_property
    def _whole_numbers(self) -> bool:
        return _is_whole(self.train)

    def _rows_to_ask(self, test: Any, doubt: Array, near: Neighbourhood, k: int) -> Array:
        """The doubtful rows, or more where a matrix product's rounding depends on its shape."""
        metric = self.model.effective_metric_
        if not searches_by_brute_force(self.model) or metric in ROW_WISE_METRICS:
            return np.flatnonzero(doubt)
        if metric not in EUCLIDEAN:
            return np.arange(len(doubt))
        if self._whole_numbers and _is_whole(test[doubt]):
            return np.flatnonzero(doubt)
        few = np.flatnonzero(doubt | (np.arange(len(doubt)) < WITNESSES))
        if 3 * len(few) < len(doubt):
            with config_context(assume_finite=True):
                distances, _ = self.model.kneighbors(test[few], k)
            if np.array_equal(distances, near.distances[few, :k]):
                return few
        chunks = np.arange(len(doubt)) // get_config()["pairwise_dist_chunk_size"]
        return np.flatnonzero(np.isin(chunks, chunks[doubt]))

    def _ask(self, X: Data, method: str, member: int) -> Array:
        model, weighted = self.model, self.voters.by_distance[member]
        model.n_neighbors = int(self.voters.ks[member])
        model.weights = "distance" if weighted else "uniform"
        with config_context(assume_finite=True):
            if method == "predict_proba":
                outputs = model.predict_proba(X)
            elif method == "codes" and not weighted:
                outputs = model.predict_proba(X).argmax(axis=1)
            else:
                outputs = model.predict(X)
        return self.voters.publish(outputs, method)


def _is_whole(X: Data) -> bool:
    """Whether all values are integers small enough for exact sums of squares."""
    values = np.asarray(X.data if issparse(X) else X, dtype=float)
    return bool((values == np.round(values)).all() and np.abs(values).max(initial=0) < 2**20)
