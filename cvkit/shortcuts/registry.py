"""Every shortcut. Dispatch, the differential tests and the manual's table all read this list."""

from collections.abc import Collection

from cvkit.shortcuts.base import Shortcut, Step
from cvkit.shortcuts.bayes import Bayes
from cvkit.shortcuts.boosting import Boosting
from cvkit.shortcuts.forests import Forests
from cvkit.shortcuts.kernels import Kernels
from cvkit.shortcuts.lasso import Lasso
from cvkit.shortcuts.linear import Linear
from cvkit.shortcuts.neighbours import Neighbours
from cvkit.shortcuts.ordinary import ORDINARY
from cvkit.shortcuts.pca import Components
from cvkit.shortcuts.univariate import Univariate
from cvkit.utils.identity import class_of, inherits

SHORTCUTS: tuple[Shortcut, ...] = (
    Neighbours(),
    Linear(),
    Lasso(),
    Kernels(),
    Forests(),
    Boosting(),
    Bayes(),
    Univariate(),
    Components(),
)
SERVED = {name: shortcut for shortcut in SHORTCUTS for name in shortcut.types}


def find_shortcut(step: Step) -> tuple[Shortcut, Collection[str], str | None]:
    """The shortcut for a step, the parameters that may vary under it, and any refusal."""
    name = class_of(step.template)
    if name not in SERVED:
        related = inherits(step.template, SERVED)
        return ORDINARY, (), "it is a subclass, which may behave differently" if related else None
    shortcut = SERVED[name]
    refusal = step.refusal(shortcut.types[name]) or shortcut.refusal(step)
    return (ORDINARY, (), refusal) if refusal else (shortcut, shortcut.types[name].varies, None)
