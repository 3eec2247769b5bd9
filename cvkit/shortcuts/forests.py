"""Random forests and extra trees: the first m trees of a forest are the forest of m trees."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import ClassVar

import numpy as np
from sklearn.utils import check_array, get_tags

from cvkit.shortcuts.base import (
    Declined,
    Respond,
    Shortcut,
    Step,
    Submodels,
    TrainingData,
    is_count,
)
from cvkit.shortcuts.parameters import Parameters
from cvkit.utils.types import Array, Data

FORESTS = ("RandomForest", "ExtraTrees")
PARAMETERS = Parameters(
    varies="n_estimators",
    fixed="bootstrap ccp_alpha class_weight criterion max_depth max_features max_leaf_nodes "
    "max_samples min_impurity_decrease min_samples_leaf min_samples_split monotonic_cst n_jobs "
    "min_weight_fraction_leaf oob_score random_state verbose warm_start",
    declined="categorical_features",  # the forest encodes these before its trees see X
)


class Forests(Shortcut):
    types: ClassVar = {
        f"sklearn.{forest}{kind}": PARAMETERS
        for forest in FORESTS
        for kind in ("Classifier", "Regressor")
    }
    shares = "the largest forest, whose first trees are each smaller one"

    def refusal(self, step: Step) -> str | None:
        return None if is_count(step["n_estimators"]) else "n_estimators is not a positive integer"

    def fit(self, steps: Sequence[Step], data: TrainingData) -> Iterator[Submodels]:
        sizes = np.array([step["n_estimators"] for step in steps])
        labelled = hasattr(steps[0].template, "predict_proba")
        if labelled and data.target.classes is None:
            raise Declined("y is not one label per row")
        forest = data.fit(steps[int(sizes.argmax())])
        finite = "allow-nan" if get_tags(forest).input_tags.allow_nan else True

        def on(X: Data, rows: Array) -> Respond:
            X = check_array(X, dtype=np.float32, accept_sparse="csr", ensure_all_finite=finite)

            @lru_cache(maxsize=1)
            def means(wanted: tuple[int, ...]) -> Array:
                total, found = 0.0, {}
                for count, tree in enumerate(forest.estimators_[: max(wanted)], 1):
                    total = total + (tree.predict_proba if labelled else tree.predict)(X, False)
                    if count in wanted:
                        found[count] = total / count
                return np.stack([found[size] for size in wanted], axis=1)

            def respond(method: str, members: slice) -> Array:
                outputs = means(tuple(sizes[members].tolist()))
                if method == "predict_log_proba":
                    with np.errstate(divide="ignore"):
                        return np.asarray(np.log(outputs))
                if method != "codes":
                    return outputs
                return np.asarray(np.unique(data.target.codes)[outputs.argmax(axis=2)])

            return respond

        methods = ("codes", "predict_proba", "predict_log_proba") if labelled else ("predict",)
        yield Submodels(range(len(steps)), methods, on, getattr(forest, "classes_", None))
