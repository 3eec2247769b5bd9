"""Every shortcut. Dispatch, the differential tests and the manual's table all read this list."""

from collections.abc import Collection

from cvkit.shortcuts.base import Shortcut, Step, class_name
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


def find_shortcut(step: Step) -> tuple[Shortcut, Collection[str], str]:
    """The shortcut for a step, the parameters that may vary under it, and any refusal."""
    for shortcut in SHORTCUTS:
        varies = shortcut.varies(step)
        if varies is not None:
            refusal = shortcut.refusal(step)
            return (ORDINARY, (), refusal) if refusal else (shortcut, varies, "")
    parents = {class_name(kind) for kind in type(step.template).__mro__}
    related = any(parents & set(shortcut.types) for shortcut in SHORTCUTS)
    return ORDINARY, (), "it is a subclass, which may behave differently" if related else ""
