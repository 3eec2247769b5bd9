"""What a function refers to outside itself, read from its bytecode."""

import contextlib
import dis
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

ALWAYS = ("numpy", "scipy", "sklearn")


def is_library(module: str) -> bool:
    """Whether a module is Python's or an installed package's, and so is known by its version."""
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    if package in ("cvkit", "__main__", *ALWAYS):
        return package != "__main__"
    if file is None:
        return package in sys.stdlib_module_names
    path = Path(file)
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(installed) or path.is_relative_to(sysconfig.get_path("stdlib"))


def closure_of(function: types.FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        if cell != types.CellType():
            yield cell.cell_contents


def globals_of(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function names, and what it may read from the user's own modules."""
    names = sorted({i.argval for i in _instructions(function.__code__) if i.opcode in dis.hasname})
    scope, code = function.__globals__, function.__code__
    modules = (value for value in closure_of(function) if isinstance(value, types.ModuleType))
    spaces = [
        {name: scope[name] for name in _loaded(code) if name in scope},
        {module.__name__: module for module in modules},
        dict(_imported(code, scope.get("__package__"))),
    ]
    visited = set()
    for space in spaces:
        for name, value in space.items():
            yield name, value
            own = isinstance(value, types.ModuleType) and not is_library(value.__name__)
            if own and value.__name__ not in visited:
                visited.add(value.__name__)
                spaces.append({n: vars(value)[n] for n in names if n in vars(value)})


def names_in(code: types.CodeType) -> set[str]:
    """Every name and every string in some code: whatever it could read from a module."""
    steps = _instructions(code)
    return {step.argval for step in steps if isinstance(step.argval, str)}


@lru_cache(maxsize=1024)  # each candidate's key reads the same code again
def _instructions(code: types.CodeType) -> list[dis.Instruction]:
    """Those of some code, and of the functions and comprehensions within it."""
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return [*dis.get_instructions(code), *(step for one in inner for step in _instructions(one))]


def _loaded(code: types.CodeType) -> list[str]:
    """The names that code loads as globals, in order."""
    return [i.argval for i in _instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def _imported(code: types.CodeType, package: str | None) -> Iterator[tuple[str, Any]]:
    """The modules that code imports as it runs. They are imported now, as a fit would."""
    steps = [step for step in _instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            base = "." * level.argval + step.argval
            members = [f"{base}{'.' * bool(step.argval)}{name}" for name in names.argval or ()]
            for name in (base, *members):
                with contextlib.suppress(ImportError):
                    yield name, import_module(name, package)
