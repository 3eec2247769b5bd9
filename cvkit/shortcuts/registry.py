"""Every shortcut. Dispatch, the differential tests and the manual's table all read this list."""

from collections.abc import Collection

from cvkit.shortcuts.base import Shortcut, Step
from cvkit.shortcuts.bayes import Bayes
from cvkit.shortcuts.boosting.catboost import CatBoost
from cvkit.shortcuts.boosting.lightgbm import LightGBM
from cvkit.shortcuts.boosting.staged import Boosting
from cvkit.shortcuts.boosting.xgboost import XGBoost
from cvkit.shortcuts.ensembles import Ensembles
from cvkit.shortcuts.iterations import Iterations
from cvkit.shortcuts.kernels.machines import Kernels
from cvkit.shortcuts.linear.lasso import Lasso
from cvkit.shortcuts.linear.logistic import Logistic
from cvkit.shortcuts.linear.ridge import Linear
from cvkit.shortcuts.neighbours.knn import Neighbours
from cvkit.shortcuts.networks.mlp import Networks
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.shortcuts.pca import Components
from cvkit.shortcuts.trees.forests import Forests, Trees
from cvkit.shortcuts.univariate import Univariate
from cvkit.utils.identity import class_of, inherits

SHORTCUTS: tuple[Shortcut, ...] = (
    Neighbours(),
    Linear(),
    Lasso(),
    Kernels(),
    Logistic(),
    Forests(),
    Trees(),
    Ensembles(),
    Boosting(),
    LightGBM(),
    XGBoost(),
    CatBoost(),
    Networks(),
    Iterations(),
    Bayes(),
    Univariate(),
    Components(),
)
SERVED = {name: shortcut for shortcut in reversed(SHORTCUTS) for name in shortcut.types}
"""The first shortcut for each class. A later one gets what that refuses."""


def find_shortcut(step: Step) -> tuple[Shortcut, Collection[str], str | None]:
    """The shortcut for a step, the parameters that may vary under it, and any refusal."""
    name, first_refusal = class_of(step.template), None
    if name not in SERVED:
        related = inherits(step.template, SERVED)
        return ORDINARY, (), "it is a subclass, which may behave differently" if related else None
    for shortcut in (one for one in SHORTCUTS if name in one.types):
        refusal = step.refusal(shortcut.types[name]) or shortcut.refusal(step)
        if not refusal:
            return shortcut, shortcut.types[name].varies, first_refusal
        first_refusal = first_refusal or refusal
    return ORDINARY, (), first_refusal
