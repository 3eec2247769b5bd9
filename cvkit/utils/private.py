"""Every use of scikit-learn's and scipy's private API, and whatever depends on their versions.

What only a shortcut needs is imported where it is used, so that its loss costs only that shortcut.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import sklearn
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.metrics import make_scorer
from sklearn.utils import _safe_indexing
from sklearn.utils.fixes import parse_version

from cvkit.utils.identity import class_of
from cvkit.utils.types import Array, CrossValidator, Data, Estimator, Scorer

VERSION = parse_version(sklearn.__version__).release[:2]
LEAST_SQUARES_READS_TOL = VERSION >= (1, 9)
"""Before, it cut the rank of dense data at rounding error."""
_PLAIN_SCORER = type(make_scorer(len))


class ScorerParts(NamedTuple):
    """The arguments of `make_scorer`."""

    function: Callable[..., Any]
    sign: int
    keywords: dict[str, Any]
    methods: tuple[str, ...]


def scorer_parts(scorer: Scorer | None) -> ScorerParts | None:
    """None unless `make_scorer` made it, and still keeps its arguments where it did."""
    state = vars(scorer) if type(scorer) is _PLAIN_SCORER else {}
    names = "_score_func", "_sign", "_kwargs", "_response_method"
    if not all(name in state for name in names):
        return None
    function, sign, keywords, methods = (state[name] for name in names)
    return ScorerParts(
        function, sign, keywords, (methods,) if isinstance(methods, str) else (*methods,)
    )


def calls_score(scorer: Scorer) -> bool:
    """Whether the scorer is `estimator.score`."""
    return class_of(scorer) == "sklearn._PassthroughScorer"


def is_list_of_splits(splitter: CrossValidator) -> bool:
    return class_of(splitter) == "sklearn._CVIterableWrapper"


def select(data: Data, positions: Array | slice, axis: int = 0) -> Data:
    return _safe_indexing(data, positions, axis=axis)


def validate_parameters(estimator: Estimator) -> None:
    """Raise as `fit` would for an invalid setting."""
    estimator._validate_params()


def searches_by_brute_force(neighbours: Estimator) -> bool:
    return bool(getattr(neighbours, "_fit_method", "brute") == "brute")


def diagram_block(key: str, shown: Estimator) -> Any:
    """A meta-estimator's box in the notebook diagram."""
    from sklearn.utils._repr_html.estimator import _VisualBlock

    names = [f"{key}: {type(shown).__name__}"]
    return _VisualBlock("parallel", [shown], names=names, name_details=[str(shown)])


class TreeBuilder:
    """The compiled tree builder, with the settings of a tree that was fitted on the same data."""

    def __init__(self, fitted: Estimator, X: Any, y: Array) -> None:
        from sklearn.tree import _classes

        self._api, self._fitted, self._X, self._y = _classes, fitted, X, y
        self._missing = fitted._compute_missing_values_in_feature_mask(X)
        self._shape = fitted.tree_.__reduce__()[1]
        splitters = _classes.SPARSE_SPLITTERS if issparse(X) else _classes.DENSE_SPLITTERS
        self._splitter, labelled = splitters[fitted.splitter], is_classifier(fitted)
        self._criterion = (_classes.CRITERIA_CLF if labelled else _classes.CRITERIA_REG)[
            fitted.criterion
        ]
        self._sizes = y.shape[1], np.array(fitted.tree_.n_classes) if labelled else len(y)
        signs = fitted.monotonic_cst
        self._signs = (
            None if signs is None else np.array(signs, np.int8) * np.int8(1 - 2 * labelled)
        )

    def grow(
        self,
        seed: int,
        weight: Array | None,
        depth: int,
        split: int,
        leaf: int,
        features: int,
        leaves: int | None,
    ) -> Any:
        """`seed` is the one number that the splitter would draw from its random state."""
        least = self._fitted.min_weight_fraction_leaf
        least = least and least * (len(self._y) if weight is None else weight.sum())
        state, criterion = SimpleNamespace(randint=lambda *_: seed), self._criterion(*self._sizes)
        splitter = self._splitter(criterion, features, leaf, least, state, self._signs)
        common, gain = (splitter, split, leaf, least, depth), self._fitted.min_impurity_decrease
        if leaves is None:
            builder = self._api.DepthFirstTreeBuilder(*common, gain)
        else:
            builder = self._api.BestFirstTreeBuilder(*common, leaves, gain)
        tree = self._api.Tree(*self._shape)
        builder.build(tree, self._X, self._y, weight, self._missing)
        return tree

    def prune(self, tree: Any, alpha: float) -> Any:
        if not alpha:
            return tree
        pruned = self._api.Tree(*self._shape)
        self._api._build_pruned_tree_ccp(pruned, tree, alpha)
        return pruned


def bootstrap_of(
    forest: Estimator, weight: Array | None
) -> tuple[int | None, Array | None, Array | None]:
    """How many rows each tree of a fitted forest draws, their weights, and their chances.

    Older releases weight the rows that were drawn. Newer ones draw by weight instead.
    """
    n_drawn, own = forest._n_samples_bootstrap, getattr(forest, "_sample_weight", None)
    if own is None:
        return n_drawn, weight, None
    return (
        (None, np.array(own, dtype=float), None)
        if n_drawn is None
        else (n_drawn, None, own / own.sum())
    )


@contextmanager
def replace_training(
    network: Estimator, train: Callable[[Data, Array, Array | None], None]
) -> Iterator[None]:
    """Have `fit` check the data and draw the first weights, and then call `train`."""
    network._fit_stochastic = lambda X, y, weight, *_: train(X, y, weight)
    try:
        yield
    finally:
        del network._fit_stochastic


class NetworkParts:
    """The functions, optimiser and stopping rule of a network whose weights lie in `point`."""

    def __init__(self, network: Estimator, point: list[Array], gradient: list[Array]) -> None:
        from sklearn.neural_network import _base, _stochastic_optimizers

        self._network, self._arrays, self.random = network, (point, gradient), network._random_state
        self.activate = _base.ACTIVATIONS[network.activation]
        self.activate_last = _base.ACTIVATIONS[network.out_activation_]
        self.apply_derivative = _base.DERIVATIVES[network.activation]
        binary = network.out_activation_ == "logistic"
        self.loss = _base.LOSS_FUNCTIONS["binary_log_loss" if binary else network.loss]
        if network.solver == "sgd":
            kind = _stochastic_optimizers.SGDOptimizer
            names = ["learning_rate", "momentum", "nesterovs_momentum", "power_t"]
        else:
            kind, names = _stochastic_optimizers.AdamOptimizer, ["beta_1", "beta_2", "epsilon"]
        settings = (getattr(network, name) for name in names)
        self._optimizer = kind(point, network.learning_rate_init, *settings)

    def descend(self) -> None:
        self._optimizer.update_params(*self._arrays)

    def end_epoch(
        self, loss: float, n_rows: int, X: Data = None, y: Any = None, weight: Any = None
    ) -> bool:
        """Whether it has stalled, as judged by its loss or else on the rows that were held out."""
        network = self._network
        if y is not None and is_classifier(network):
            y = network._label_binarizer.inverse_transform(y)
        network.t_ += n_rows
        network.loss_curve_.append(loss)
        network._update_no_improvement_count(network.early_stopping, X, y, weight)
        self._optimizer.iteration_ends(network.t_)
        return bool(network._no_improvement_count > network.n_iter_no_change)

    def slow_down(self) -> bool:
        """Lower the rate after a stall. False if the run is over instead."""
        self._network._no_improvement_count = 0
        return not self._optimizer.trigger_stopping("", False)

    def weights(self) -> Any:
        """The coefficients and intercepts of a fit that ends now."""
        network = self._network
        if network.early_stopping:
            return network._best_coefs, network._best_intercepts
        return deepcopy((network.coefs_, network.intercepts_))


def logistic_loss(
    y: Array, weight: Array | None, n_classes: int
) -> Callable[[Array], tuple[float, Array]]:
    """From scores to the summed loss and its slope in each. The next call overwrites the slopes."""
    from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss

    loss = HalfBinomialLoss() if n_classes == 2 else HalfMultinomialLoss(n_classes=n_classes)
    compiled, weight = loss.closs.loss_gradient, None if weight is None else np.array(weight)
    losses, slopes = np.empty(len(y)), np.empty(len(y) if n_classes == 2 else (len(y), n_classes))

    def evaluate(scores: Array) -> tuple[float, Array]:
        compiled(y, scores, weight, losses, slopes, 1)
        return np.add.reduce(losses), slopes

    return evaluate


class Lbfgs:
    """scipy's L-BFGS routine from zero, set as LogisticRegression sets it. The caller evaluates."""

    MEMORY, MOST_TRIALS, MOST_VALUES, TOLERANCE_IN_EPS = 10, 50, 15_000, 64.0
    NEW_POINT, NEEDS_VALUE, CONVERGED = 1, 3, 4

    def __init__(self, size: int, tol: float, limits: Collection[int]) -> None:
        from scipy.optimize import _lbfgsb_py

        self.point, self.iterations, self._n_values = np.zeros(size), 0, 0
        self._limits, self._value = limits, (0.0, np.zeros(size))
        self._kept: dict[int, Array] = {}
        self._step, memory = _lbfgsb_py._lbfgsb.setulb, self.MEMORY
        integer = np.int64 if getattr(_lbfgsb_py, "HAS_ILP64", False) else np.int32
        self._bounds = np.zeros(size), np.zeros(size), np.zeros(size, integer)
        self._task = np.zeros(2, integer)
        work = np.zeros((2 * memory + 5) * size + (11 * memory + 8) * memory)
        state = np.zeros(4, integer), np.zeros(44, integer), np.zeros(29)
        self._rest = (
            *(self.TOLERANCE_IN_EPS, tol, work, np.zeros(3 * size, integer), self._task),
            *(*state, self.MOST_TRIALS, np.zeros(2, integer)),
        )

    def needs_value(self) -> bool:
        """Advance until the objective is needed at `point`. False once the run is over."""
        while True:
            self._step(self.MEMORY, self.point, *self._bounds, *self._value, *self._rest)
            if self._task[0] != self.NEW_POINT:
                return bool(self._task[0] == self.NEEDS_VALUE)
            self.iterations += 1
            if self.iterations in self._limits:
                self._kept[self.iterations] = self.point.copy()
            if len(self._kept) == len(self._limits) or self._n_values > self.MOST_VALUES:
                return False

    def tell(self, value: float, gradient: Array) -> None:
        self._value, self._n_values = (value, gradient), self._n_values + 1

    def after(self, limit: int) -> Array:
        """The solution under one of the limits on iterations."""
        return self._kept.get(limit, self.point)

    @property
    def converged(self) -> bool:
        return bool(self._task[0] == self.CONVERGED)
