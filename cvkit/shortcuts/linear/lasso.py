"""Lasso and elastic net: one Gram matrix, and a cold start for every penalty.

Warm starts stop at other points than separate fits do, and so would change the scores.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.linear_model import ElasticNet, enet_path

from cvkit.shortcuts.base import (
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_amount,
    weights_of,
)
from cvkit.shortcuts.linear.gram import (
    Design,
    Moments,
    Totals,
    dense,
    like_y,
    numeric_targets,
    predict_block,
    shared_moments,
)
from cvkit.shortcuts.parameters import Parameters
from cvkit.shortcuts.self_check import Example, require_agreement
from cvkit.splitters.splits import Splits
from cvkit.utils.private import validate_parameters
from cvkit.utils.types import Array, Data

FIXED = "copy_X fit_intercept max_iter positive precompute random_state selection tol warm_start"
FEATURES_PER_FIT = 100
"""With this many features, a Gram matrix takes about as long as a quick fit without one."""


class Lasso(Shortcut):
    types: ClassVar = {
        "sklearn.Lasso": Parameters(varies="alpha", fixed=FIXED),
        "sklearn.ElasticNet": Parameters(varies="alpha l1_ratio", fixed=FIXED),
    }
    shares = "one Gram matrix for every alpha and l1_ratio"

    def part(self, step: Step) -> Hashable:
        return id(step)

    def refusal(self, step: Step) -> str | None:
        if step["selection"] != "cyclic" or not isinstance(step["precompute"], bool):
            return "it visits coordinates at random, or has a Gram matrix of its own"
        alpha, ratio = step["alpha"], _l1_ratio(step)
        usable = is_amount(alpha) and is_amount(ratio) and alpha > 0 and 0 < ratio <= 1
        return None if usable else "it has no positive L1 penalty"

    def prepare(self, steps: Sequence[Step], whole: TrainingData, splits: Splits) -> Totals | None:
        X, intercept = dense(whole.X), steps[0]["fit_intercept"]
        if X.shape[1] > FEATURES_PER_FIT * len(steps) * len(splits) / 2:
            return None
        return Totals.of(X, numeric_targets(whole), weights_of(whole), intercept, splits)

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        require_agreement(_fit, _example)
        return _fit(steps, data)


def _example() -> Example:
    """Given a Gram matrix, `enet_path` is trusted not to read the rows."""
    model = ElasticNet(precompute=True, max_iter=50)
    return Example(model, [{"alpha": 0.01}, {"alpha": 0.5, "l1_ratio": 1}], tolerance=1e-9)


def _fit(steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
    validate_parameters(steps[0].build())
    moments, design = shared_moments(data), None
    if moments is None:
        arrays = dense(data.X), numeric_targets(data), weights_of(data)
        design = Design.of(*arrays, steps[0]["fit_intercept"])
        most = min(len(design.X), FEATURES_PER_FIT * len(data.peers))
        pays = design.X.dtype == float and design.X.shape[1] < most
        moments = design.moments() if pays or steps[0]["precompute"] else None
    source: Moments | Design
    problems: list[dict[str, Any]]
    if moments is not None:
        # Given a Gram matrix, the solver reads only the norm of y and the shape of X.
        X, source = np.zeros((1, len(moments.xx)), moments.xx.dtype), moments
        problems = [
            {"y": np.sqrt([yy]), "Xy": xy.copy(), "precompute": moments.xx}
            for xy, yy in zip(moments.xy.T, moments.yy, strict=True)
        ]
    else:
        assert design is not None
        X, source = np.asfortranarray(design.X), design
        problems = [{"y": y.copy(), "precompute": False} for y in design.Y.T]
    fixed = {name: steps[0][name] for name in ("tol", "max_iter", "positive")}
    slopes = np.empty((X.shape[1], len(steps), len(problems)), X.dtype)
    with config_context(skip_parameter_validation=True):
        for index, step in enumerate(steps):
            penalty = {
                "alphas": [step["alpha"] * source.weight / len(X)],
                "l1_ratio": _l1_ratio(step),
            }
            for output, problem in enumerate(problems):
                path = enet_path(X, check_input=False, **problem, **penalty, **fixed)
                slopes[:, index, output] = path[1][:, 0]
    intercepts = source.y_mean - np.tensordot(source.x_mean, slopes, 1)

    def on(X: Data, rows: Array) -> Respond:
        test = dense(X)
        return lambda _, m: like_y(predict_block(test, slopes[:, m], intercepts[m]), data)

    yield Submodels(range(len(steps)), ("predict",), on, n_fits=len(steps))


def _l1_ratio(step: Step) -> Any:
    return step["l1_ratio"] if "l1_ratio" in step.defaults else 1.0
