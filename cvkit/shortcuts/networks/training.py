"""A network's epochs in scikit-learn's arithmetic, without its checks for every batch."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split

from cvkit.shortcuts.base import Declined
from cvkit.utils.private import NetworkParts
from cvkit.utils.types import Array, Data, Estimator

USUAL_BATCH = 200
PIECE = 8192
"""So many weights are updated at a time, which keeps the temporaries in the processor's cache."""


class Training:
    """Trains a network that has its first weights. One array holds all its layers."""

    def __init__(self, network: Estimator, X: Data, y: Array, weight: Array | None) -> None:
        self._network, layers = network, [*network.coefs_, *network.intercepts_]
        self._point = np.concatenate([layer.ravel() for layer in layers])
        self._gradient = np.empty(len(self._point), np.result_type(X.dtype, y.dtype))
        if weight is not None and self._gradient.dtype != float:
            raise Declined("with weights, it mixes single and double precision")
        network.coefs_, network.intercepts_ = _views(self._point, layers)
        self._slopes = _views(self._gradient, layers)
        n_coefs = sum(layer.size for layer in network.coefs_)
        self._penalised = _pieces(self._gradient[:n_coefs]), _pieces(self._point[:n_coefs])
        self.parts = NetworkParts(network, _pieces(self._point), _pieces(self._gradient))
        self._rows: list[Any] = [X, y] if weight is None else [X, y, weight]
        self._held_out: list[Any] = []
        if network.early_stopping:
            halves = train_test_split(
                *self._rows,
                test_size=network.validation_fraction,
                random_state=self.parts.random,
                stratify=y if is_classifier(network) and y.shape[1] == 1 else None,
            )
            self._rows, self._held_out = halves[::2], halves[1::2]
            if len(self._held_out[1]) < 2:
                raise Declined("too few rows are left to validate it")

    def epochs(self) -> Iterator[bool]:
        """After each epoch, whether it has stalled. They end when the solver gives up."""
        network, parts, n_rows = self._network, self.parts, len(self._rows[1])
        size = USUAL_BATCH if network.batch_size == "auto" else int(network.batch_size)
        if size > n_rows and network.batch_size != "auto":
            warnings.warn(f"batch_size exceeds the {n_rows} training rows.", stacklevel=2)
        order, batches = np.arange(n_rows), [slice(i, i + size) for i in range(0, n_rows, size)]
        while True:
            if network.shuffle:
                parts.random.shuffle(order)
            total = 0.0
            for batch in batches:
                rows = order[batch] if network.shuffle else batch
                total += self._differentiate(*(a[rows] for a in self._rows)) * len(order[batch])
                parts.descend()
            stalled = parts.end_epoch(total / n_rows, n_rows, *self._held_out)
            yield stalled
            if stalled and not parts.slow_down():
                return

    def _differentiate(self, X: Data, y: Array, weight: Array | None = None) -> Any:
        """One batch's loss. Its gradient is left in place."""
        network, parts, outputs = self._network, self.parts, [X]
        for coefs, intercepts in zip(network.coefs_, network.intercepts_, strict=True):
            if len(outputs) > 1:
                parts.activate(outputs[-1])
            outputs.append(outputs[-1] @ coefs)
            outputs[-1] += intercepts
        parts.activate_last(outputs[-1])
        total = len(y) if weight is None else weight.sum()
        norm = sum(np.dot(coefs.ravel(), coefs.ravel()) for coefs in network.coefs_)
        loss = parts.loss(y, outputs[-1], weight) + 0.5 * network.alpha * norm / total
        errors = outputs.pop() - y
        if weight is not None:
            errors *= weight[:, None]
        for layer, inputs in reversed(list(enumerate(outputs))):
            if issparse(inputs):
                self._slopes[0][layer][:] = inputs.T @ errors
            else:
                np.matmul(inputs.T, errors, out=self._slopes[0][layer])
            np.add.reduce(errors, out=self._slopes[1][layer])
            if layer:
                errors = errors @ network.coefs_[layer].T
                if network.activation == "relu":  # several times as fast as assigning by a mask
                    errors *= inputs != 0
                else:
                    parts.apply_derivative(inputs, errors)
        for slopes, coefs in zip(*self._penalised, strict=True):
            slopes += network.alpha * coefs
        self._gradient /= total
        return loss


def _pieces(flat: Array) -> list[Array]:
    return [flat[start : start + PIECE] for start in range(0, len(flat), PIECE)]


def _views(flat: Array, layers: list[Array]) -> tuple[list[Array], list[Array]]:
    """The coefficients and the intercepts within one array."""
    parts = np.split(flat, np.cumsum([layer.size for layer in layers])[:-1])
    views = [part.reshape(layer.shape) for part, layer in zip(parts, layers, strict=True)]
    return views[: len(views) // 2], views[len(views) // 2 :]
