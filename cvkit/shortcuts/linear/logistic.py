"""Logistic regression by L-BFGS, always from a cold start: a warm one changes the scores."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import safe_sparse_dot, softmax, squared_norm

from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shared,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
    weights_of,
)
from cvkit.shortcuts.iterations import warn_unconverged
from cvkit.shortcuts.parameters import Parameters
from cvkit.shortcuts.self_check import Example, require_agreement
from cvkit.utils.memory import blocks
from cvkit.utils.private import Lbfgs, logistic_loss
from cvkit.utils.types import Array, Data

LARGE = 250_000
"""From this many entries on, reading X is what a gradient costs."""
QUICK = 25
"""Iterations within which a different rounding has not yet grown into a different fit."""
MOST_SLOTS = 24
"""Runs that share a matrix product. More gain little, and a finished run's slot still costs."""
METHODS = ("codes", "decision_function", "predict_proba", "predict_log_proba")


class Logistic(Shortcut):
    types: ClassVar = {
        "sklearn.LogisticRegression": Parameters(
            varies="C alpha max_iter",
            fixed="class_weight fit_intercept l1_ratio n_jobs penalty random_state solver tol "
            "verbose warm_start",
            declined="dual intercept_scaling multi_class",
        )
    }
    shares = "the checked data for every penalty, and one run for every max_iter"

    def refusal(self, step: Step) -> str | None:
        if not (step.valid and is_count(step["max_iter"])):
            return "its settings are unusual"
        ridge = step["penalty"] in (None, "l2", "deprecated") and not step["l1_ratio"]
        if not (ridge and step["solver"] in ("lbfgs", "auto")):
            return "it is not an L2 penalty solved by L-BFGS"
        twice = step["C"] != "deprecated" and step["alpha"] not in (None, 1)
        return "it has both C and alpha" if twice else None

    def part(self, step: Step) -> Hashable:
        return step["C"], step["alpha"]

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        require_agreement(_fit, _example)
        return _fit(steps, data)


def _example() -> Example:
    model = LogisticRegression(class_weight="balanced", solver="lbfgs")
    return Example(model, [{"max_iter": 2}, {}])


@dataclass
class Objective:
    """The mean loss and its gradient, in the order of operations that scikit-learn has."""

    X: Any
    y: Array
    weight: Array | None
    n_classes: int
    intercept: bool

    def __post_init__(self) -> None:
        self.total = len(self.y) if self.weight is None else float(self.weight.sum())
        self.n_scores, self.n_features = (
            (self.n_classes if self.n_classes > 2 else 1),
            self.X.shape[1],
        )
        self.size = self.n_scores * (self.n_features + self.intercept)
        self._loss, self._transposed = logistic_loss(self.y, self.weight, self.n_classes), self.X.T

    def unpack(self, point: Array) -> tuple[Array, Any]:
        """The coefficients, with a row for each class if there are over two, and the intercept."""
        point = point if self.n_scores == 1 else point.reshape(self.n_scores, -1, order="F")
        return (point[..., :-1], point[..., -1]) if self.intercept else (point, 0.0)

    def at(self, point: Array, penalty: float) -> tuple[float, Array]:
        return self._finish(*self._terms(point), penalty)

    def _terms(self, point: Array) -> tuple[float, Any, Array, Array]:
        weights, intercept = self.unpack(point)
        scores = self.X @ weights.T
        if self.intercept:
            scores += intercept
        loss, slopes = self._loss(scores)
        slopes /= self.total
        product = self._transposed @ slopes if self.n_scores == 1 else slopes.T @ self.X
        return loss, self._summed(slopes), product, weights

    def at_all(self, points: Mapping[int, tuple[Array, float]], n_slots: int) -> list[Any]:
        """The same for many points and penalties, with one pass over X for the scores and one back.

        A matrix product rounds each row by its place and by the shape, so each point has a slot.
        """
        parts = {slot: self.unpack(point) for slot, (point, _) in points.items()}
        stacked = np.zeros((n_slots, self.n_scores, self.n_features))
        for slot, (weights, _) in parts.items():
            stacked[slot] = weights
        flat = stacked.reshape(-1, self.n_features) @ self._transposed
        scores, sums = flat.reshape(n_slots, self.n_scores, -1), {}
        for slot, (_, intercept) in parts.items():
            raw = scores[slot, 0] if self.n_scores == 1 else scores[slot].T
            loss, slopes = self._loss(np.add(raw, intercept, order="C"))
            np.divide(slopes, self.total, out=raw)
            sums[slot] = loss, raw.sum(axis=0)
        products = (flat @ self.X).reshape(stacked.shape)
        return [
            self._finish(*sums[slot], products[slot].reshape(w.shape), w, points[slot][1])
            for slot, (w, _) in parts.items()
        ]

    def at_each(self, point: Array, penalties: Iterable[float]) -> list[Any]:
        """The same for many penalties at one point."""
        terms = self._terms(point)
        return [self._finish(*terms, penalty) for penalty in penalties]

    def _summed(self, slopes: Array) -> Any:
        """The intercept's slope. Down a few columns, einsum adds as `sum` does, but faster."""
        if not self.intercept:
            return None
        return np.add.reduce(slopes) if self.n_scores == 1 else np.einsum("ij->j", slopes)

    def _finish(
        self, loss: float, slope: Any, product: Array, weights: Array, penalty: float
    ) -> tuple[float, Array]:
        gradient = np.empty(self.size)
        gradient[: weights.size] = (product + penalty * weights).ravel("F")
        if self.intercept:
            gradient[-self.n_scores :] = slope
        norm = weights.dot(weights) if self.n_scores == 1 else squared_norm(weights)
        return loss / self.total + 0.5 * penalty * norm, gradient


def _fit(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    first, weight = steps[0], weights_of(data)
    if data.target.classes is None:
        raise Declined("y is not one label per row")
    X = check_array(data.X, accept_sparse="csr", dtype=[float, np.float32], order="C")
    if X.dtype != float:
        raise Declined("in float32 its arithmetic differs between releases")
    # A fit that stops at once has scikit-learn check the data and the common settings.
    checked = data.fit(first, tol=np.finfo(float).max, verbose=0)
    if getattr(checked, "solver_", "lbfgs") != "lbfgs":
        raise Declined("it is not solved by L-BFGS")
    y, classes = data.target.values.ravel(), checked.classes_
    present, labels = np.unique(data.target.codes, return_inverse=True)
    if first["class_weight"] is not None:
        weight = np.ones(len(y)) if weight is None else weight
        by_class = compute_class_weight(
            first["class_weight"], classes=classes, y=y, sample_weight=weight
        )
        weight = weight * by_class[labels]
    objective = Objective(
        X, labels.astype(float), weight, len(classes), bool(first["fit_intercept"])
    )
    wanted = [(_penalty(step, objective.total), int(step["max_iter"])) for step in steps]
    peers = sorted({_penalty(step, objective.total) for step in data.peers})
    runs = _solve(objective, wanted, float(first["tol"]), peers)
    fits = [objective.unpack(runs[penalty].after(limit)) for penalty, limit in wanted]
    for penalty, limit in wanted:
        if limit <= runs[penalty].iterations or not runs[penalty].converged:
            warn_unconverged("lbfgs", min(limit, runs[penalty].iterations))
    if objective.n_scores > 1 and "alpha" in first.defaults:  # such releases centre them
        fits = [(weights, intercept - np.mean(intercept)) for weights, intercept in fits]

    def on(X: Data, rows: Array) -> Respond:
        X = check_array(X, accept_sparse="csr")
        return lambda method, members: _outputs(X, fits[members], method, present)

    finished = [penalty for penalty, limit in wanted if limit > runs[penalty].iterations]
    facts = [(Shared.NOT_REACHED, "max_iter")] * (len(set(finished)) < len(finished))
    yield Submodels(range(len(steps)), METHODS, on, classes, len(runs), facts=facts)


def _penalty(step: Step, total: float) -> float:
    if "penalty" in step.defaults and step["penalty"] is None:
        return 0.0
    return float(step["alpha"] / total if step["C"] == "deprecated" else 1 / (step["C"] * total))


def _solve(
    objective: Objective, wanted: Sequence[tuple[float, int]], tol: float, peers: Sequence[float]
) -> dict[float, Lbfgs]:
    """A run for each penalty. On large data, those that end quickly are made together."""
    limits: dict[float, set[int]] = {}
    for penalty, limit in wanted:
        limits.setdefault(penalty, set()).add(limit)
    runs: dict[float, Lbfgs] = {}
    if len(peers) > 2 and not issparse(objective.X) and objective.X.size >= LARGE:
        width = objective.n_scores * len(objective.y) // 4 + 25 * objective.size
        for block in blocks(len(peers), width):
            for slots in np.array_split(peers[block], ceil(len(peers[block]) / MOST_SLOTS)):
                started = {p: Lbfgs(objective.size, tol, limits[p]) for p in slots if p in limits}
                runs |= _solve_together(objective, started, slots.tolist())
    for penalty in [one for one in limits if one not in runs]:
        runs[penalty] = run = Lbfgs(objective.size, tol, limits[penalty])
        while run.needs_value():
            run.tell(*objective.at(run.point, penalty))
    return runs


def _solve_together(
    objective: Objective, runs: dict[float, Lbfgs], slots: list[float]
) -> dict[float, Lbfgs]:
    """Those of the runs that end quickly. None depends on which of the others are present."""
    active, turn = runs, 0
    while active := {p: r for p, r in active.items() if r.needs_value() and r.iterations < QUICK}:
        if (turn := turn + 1) <= 2:  # all start at the same point, and take the same first step
            values = objective.at_each(next(iter(active.values())).point, active)
        else:
            points = {slots.index(p): (run.point, p) for p, run in active.items()}
            values = objective.at_all(points, len(slots))
        for run, value in zip(active.values(), values, strict=True):
            run.tell(*value)
    return {penalty: run for penalty, run in runs.items() if run.iterations < QUICK}


def _outputs(X: Any, fits: Sequence[tuple[Array, Any]], method: str, present: Array) -> Array:
    scores = np.stack([safe_sparse_dot(X, w.T, dense_output=True) + b for w, b in fits], axis=1)
    binary = scores.ndim == 2
    if method == "decision_function":
        return scores
    if method == "codes":
        return np.asarray(present[(scores > 0).astype(int) if binary else scores.argmax(axis=2)])
    if binary:
        proba = np.stack([1 - expit(scores), expit(scores)], axis=-1)
    else:
        proba = softmax(scores.reshape(-1, scores.shape[2])).reshape(scores.shape)
    return np.asarray(np.log(proba) if method == "predict_log_proba" else proba)
