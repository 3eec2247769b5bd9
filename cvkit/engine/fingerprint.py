"""A key that changes whenever the result of a search could: with data, settings or code."""

import contextlib
import dis
import hashlib
import pickle
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

ALWAYS = ("numpy", "scipy", "sklearn")
NOT_BEHAVIOUR = {
    "__dict__",
    "__weakref__",
    "__doc__",
    "__module__",
    "__firstlineno__",
    "__annotations__",
    "__annotate_func__",
    "__annotations_cache__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__slotnames__",
    "_abc_impl",
    "__orig_bases__",
    "__parameters__",
}


def fingerprint(parts: Iterable[tuple[str, Any]]) -> str:
    """A digest of named parts; an error that names the part if one cannot be read."""
    digest = _Digest()
    for name, part in parts:
        try:
            digest.dump(part)
        except (pickle.PickleError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise ValueError(
                f"checkpoint cannot tell whether {name} has changed, so it cannot safely resume: "
                f"{error}. Remove what cannot be pickled, or leave out checkpoint."
            ) from error
    versions = {name: _version(name) for name in sorted({*ALWAYS, *digest.libraries} - {"cvkit"})}
    digest.dump((sys.version_info[:2], versions))
    return digest.hash.hexdigest()[:32]


@cache
def _version(package: str) -> str:
    version = getattr(sys.modules.get(package), "__version__", None)
    if version is None and package not in sys.stdlib_module_names:
        version = [metadata.version(d) for d in metadata.packages_distributions().get(package, [])]
    return str(version)


def _is_library(module: str) -> bool:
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


class _Digest(pickle.Pickler):
    """Pickles into a hash, with code in place of names and values in place of memory layout."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.libraries: set[str] = set()
        self._seen: dict[int, tuple[int, Any]] = {}
        super().__init__(types.SimpleNamespace(write=self.hash.update), protocol=5)
        self.fast = True  # no memo: equal values must pickle alike, whether shared or not

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, set | frozenset):
            return "set", sorted(fingerprint([("a set", item)]) for item in obj)
        return None

    def reducer_override(self, obj: Any) -> Any:
        described = self._describe(obj)
        return NotImplemented if described is None else (list, (described,))

    def _describe(self, obj: Any) -> list[Any] | None:
        if isinstance(obj, types.FunctionType | type | types.ModuleType):
            return None if obj is list else self._describe_code(obj)
        if isinstance(obj, types.CodeType):
            names = obj.co_names, obj.co_varnames, obj.co_freevars, obj.co_argcount
            return [obj.co_code, obj.co_consts, obj.co_exceptiontable, names]
        if isinstance(obj, staticmethod | classmethod):
            return [obj.__func__]
        if isinstance(obj, property):
            return [obj.fget, obj.fset]
        if isinstance(obj, cached_property):
            return [obj.func]
        if isinstance(obj, types.MappingProxyType):
            return [dict(obj)]
        wraps = callable(obj) and "__wrapped__" in getattr(obj, "__dict__", ())
        if wraps and isinstance(obj.__reduce_ex__(5), str):  # it would be pickled by name alone
            return [type(obj).__name__, obj.__wrapped__]
        return _describe_data(obj)

    def _describe_code(self, obj: Any) -> list[Any]:
        is_module = isinstance(obj, types.ModuleType)
        module = obj.__name__ if is_module else obj.__module__ or ""
        name = [module, getattr(obj, "__qualname__", "")]
        if id(obj) in self._seen:
            return [self._seen[id(obj)][0]]
        self._seen[id(obj)] = len(self._seen), obj
        if _is_library(module):
            self.libraries.add(module.partition(".")[0])
            local = isinstance(obj, types.FunctionType) and "<locals>" in obj.__qualname__
            return [name, list(_closure(obj)) if local else None]
        if is_module:
            return name
        if isinstance(obj, type):
            members = {k: v for k, v in vars(obj).items() if _is_behaviour(k, v)}
            return [name, obj.__bases__, sorted(members.items())]
        defaults = obj.__defaults__, obj.__kwdefaults__, vars(obj)
        return [name, obj.__code__, defaults, list(_closure(obj)), list(_globals(obj))]


def _is_behaviour(name: str, member: Any) -> bool:
    generated = name.startswith("set_") and name.endswith("_request")
    slot = isinstance(member, types.MemberDescriptorType | types.GetSetDescriptorType)
    return name not in NOT_BEHAVIOUR and not generated and not slot


def _closure(function: types.FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        if cell != types.CellType():
            yield cell.cell_contents


def _globals(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    """The globals that a function names, and what it may read from the user's own modules."""
    names = sorted({i.argval for i in _instructions(function.__code__) if i.opcode in dis.hasname})
    spaces = [
        {
            name: function.__globals__[name]
            for name in _loaded(function.__code__)
            if name in function.__globals__
        }
    ]
    spaces.append(
        {
            str(i): value
            for i, value in enumerate(_closure(function))
            if isinstance(value, types.ModuleType)
        }
    )
    spaces.append(dict(_imported(function.__code__, function.__globals__.get("__package__"))))
    visited = set()
    for space in spaces:
        for name, value in space.items():
            yield name, value
            own = isinstance(value, types.ModuleType) and not _is_library(value.__name__)
            if own and value.__name__ not in visited:
                visited.add(value.__name__)
                spaces.append({n: vars(value)[n] for n in names if n in vars(value)})


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Those of some code, and of the functions and comprehensions within it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _loaded(code: types.CodeType) -> list[str]:
    """The names that code loads as globals, in order."""
    return [i.argval for i in _instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def _imported(code: types.CodeType, package: str | None) -> Iterator[tuple[str, Any]]:
    """The modules that code imports as it runs. They are imported now, as a fit would."""
    steps = [step for step in _instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            base = "." * level.argval + step.argval
            for name in (
                base,
                *(f"{base}{'.' * bool(step.argval)}{n}" for n in names.argval or ()),
            ):
                with contextlib.suppress(ImportError):
                    yield name, import_module(name, package)


def _describe_data(obj: Any) -> list[Any] | None:
    if isinstance(obj, np.ndarray) and not np.ma.isMaskedArray(obj):
        if obj.dtype.hasobject:
            return [obj.shape, obj.tolist()]
        content = np.ascontiguousarray(obj).reshape(-1).view(np.uint8)
        return [obj.shape, str(obj.dtype), hashlib.sha256(content.data).digest()]
    if issparse(obj):
        rows = obj.tocsr()
        return [obj.shape, rows.data, rows.indices, rows.indptr]
    package = type(obj).__module__.partition(".")[0]
    if package in ("pandas", "polars") and hasattr(obj, "to_numpy") and hasattr(obj, "__len__"):
        index = getattr(obj, "index", None)
        if hasattr(obj, "columns"):
            columns = obj.items() if package == "pandas" else ((c.name, c) for c in obj)
            return [package, index, [(name, _column(column)) for name, column in columns]]
        return [package, index, obj.name if hasattr(obj, "name") else None, _column(obj)]
    return None


def _column(column: Any) -> list[Any]:
    dtype = column.dtype
    return [
        str(dtype),
        getattr(dtype, "categories", None),
        getattr(dtype, "ordered", None),
        np.asarray(column),
    ]
