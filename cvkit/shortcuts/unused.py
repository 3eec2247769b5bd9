"""Parameters that a model's other settings leave unused.

Candidates that differ only in these are the same model, and are fitted once.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from cvkit.shortcuts.base import Step, is_count
from cvkit.shortcuts.parameters import both_kinds
from cvkit.shortcuts.registry import SERVED
from cvkit.utils.identity import class_of

Rule: TypeAlias = Callable[[Step], bool]


def _when(parameter: str, *values: Any) -> Rule:
    return lambda step: (
        parameter in step.defaults
        and isinstance(step[parameter], str | None)
        and step[parameter] in values
    )


def _leaves_decide(step: Step) -> bool:
    """No node with fewer rows than two leaves is split anyway."""
    split, leaf = step["min_samples_split"], step["min_samples_leaf"]
    return is_count(split) and is_count(leaf) and split <= 2 * leaf


KERNELS = {
    "gamma": _when("kernel", "linear", "precomputed"),
    "coef0": _when("kernel", "linear", "precomputed", "rbf"),
    "degree": _when("kernel", "linear", "precomputed", "rbf", "sigmoid"),
}
TREES = {"min_samples_split": _leaves_decide}
NEIGHBOURS = {
    "p": _when("metric", "euclidean", "manhattan", "chebyshev", "cosine"),
    "leaf_size": _when("algorithm", "brute"),
}
NETWORKS = {
    **dict.fromkeys(
        ("learning_rate", "power_t", "momentum", "nesterovs_momentum"),
        _when("solver", "adam", "lbfgs"),
    ),
    **dict.fromkeys(("beta_1", "beta_2", "epsilon"), _when("solver", "sgd", "lbfgs")),
    "learning_rate_init": _when("solver", "lbfgs"),
}
FAMILIES: dict[str, Mapping[str, Rule]] = {
    **dict.fromkeys(("DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"), TREES),
    "KNeighbors": NEIGHBOURS,
    "MLP": NETWORKS,
}
RULES: dict[str, Mapping[str, Rule]] = {
    **dict.fromkeys(("sklearn.SVC", "sklearn.SVR", "sklearn.KernelRidge"), KERNELS),
    "sklearn.LogisticRegression": {"C": _when("penalty", None)},
    **both_kinds({f"sklearn.{family}": rules for family, rules in FAMILIES.items()}),
}


def unused_settings(step: Step) -> frozenset[str]:
    """Those of a candidate's settings that have no effect. An invalid one still has to fail."""
    name = class_of(step.template)
    unused = {
        key for key, rule in RULES.get(name, {}).items() if key in step.changes and rule(step)
    }
    trusted = unused and step.valid and not step.refusal(SERVED[name].types[name])
    return frozenset(unused if trusted else ())
