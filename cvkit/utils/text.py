"""Users' values on one line."""

from collections.abc import Mapping
from typing import Any


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def show_value(value: Any) -> str:
    """A parameter's value on one line."""
    plain = value.item() if type(value).__module__ == "numpy" and not value.shape else value
    if isinstance(plain, float):
        return repr(float(f"{plain:.6g}"))
    return shorten(repr(plain) if isinstance(plain, str) else " ".join(repr(plain).split()), 120)


def show_candidate(candidate: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{name}={show_value(value)}" for name, value in candidate.items())
    return settings or "the estimator as given"
