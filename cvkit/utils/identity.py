"""Knowing a function, a class or a setting for what it is, without importing its library."""

import sys
from collections.abc import Collection, Hashable
from functools import reduce
from numbers import Number
from typing import Any

import numpy as np


def true_name(code: Any) -> str:
    """The name "package.Name" of a function or class; empty if it only carries another's name.

    `functools.wraps` copies a name and a module, so they count only if they lead back here.
    """
    module, name = getattr(code, "__module__", None), getattr(code, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return ""
    found = reduce(
        lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module)
    )
    return f"{module.partition('.')[0]}.{name}" if found is code else ""


def class_of(value: Any) -> str:
    """The true name of a value's exact class."""
    return true_name(type(value))


def inherits(value: Any, names: Collection[str]) -> bool:
    """`isinstance`, for classes given by their true names."""
    return any(true_name(kind) in names for kind in type(value).__mro__)


def value_key(value: Any) -> Hashable:
    """Equal only for the same setting: 1, 1.0 and True differ, and so do distinct objects."""
    if value is None or isinstance(value, str | bytes | Number | np.generic):
        return (type(value).__qualname__, value)
    if isinstance(value, tuple | list):
        return type(value).__qualname__, tuple(map(value_key, value))
    return id(value)
