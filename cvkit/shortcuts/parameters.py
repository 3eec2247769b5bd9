"""The parameters of a class that have been judged. Any other has to be at its default."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from cvkit.utils.estimators import own_defaults

T = TypeVar("T")


class Parameters:
    """What a shortcut makes of each parameter of one class. Names are separated by spaces.

    A parameter that a later release adds is in none of the three lists, so it is served only at
    its default, and a test fails until it has been judged.
    """

    def __init__(self, *, varies: str = "", fixed: str = "", declined: str = "") -> None:
        self.varies = tuple(varies.split())
        """These may differ between candidates that share work."""
        self.understood = frozenset([*self.varies, *fixed.split()])
        """These, and those that may have any value that the candidates have in common."""
        self.declined = frozenset(declined.split())
        """These are known, and served only at their defaults."""

    def refusal(self, kind: type, *settings: Mapping[str, Any]) -> str | None:
        """Why the settings cannot be served, if so. Later mappings prevail."""
        for name, value in {k: v for one in settings for k, v in one.items()}.items():
            understood = name.partition("__")[0] in self.understood
            if not understood and not _same(value, defaults_of(kind).get(name)):
                return f"{name} is served only at its default"
        return None


def both_kinds(families: Mapping[str, T]) -> dict[str, T]:
    """Each family's entry, under the names of its classifier and its regressor."""
    kinds = "Classifier", "Regressor"
    return {f"{family}{kind}": entry for family, entry in families.items() for kind in kinds}


@cache
def defaults_of(kind: type) -> dict[str, Any]:
    """From the constructor, and its bases' too, to which it may pass keywords on."""
    bases = (base for base in reversed(kind.__mro__[:-1]) if "__init__" in vars(base))
    return {name: value for base in bases for name, value in own_defaults(base).items()}


def _same(value: Any, default: Any) -> bool:
    plain = isinstance(default, str | int | float | tuple) and type(value) is type(default)
    return value is default or (plain and repr(value) == repr(default))
