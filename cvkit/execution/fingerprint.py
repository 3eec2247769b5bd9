"""A key that changes whenever the result of a search could: with data, settings or code."""

import hashlib
import pickle
import sys
import types
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import metadata
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.metadata_routing import MetadataRequest

from cvkit.execution.references import ALWAYS, closure_of, globals_of, is_library, names_in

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
UNPICKLABLE = pickle.PickleError, TypeError, AttributeError, ValueError, RecursionError


@cache
def _version(package: str) -> str:
    version = getattr(sys.modules.get(package), "__version__", None)
    if version is None and package not in sys.stdlib_module_names:
        version = [metadata.version(d) for d in metadata.packages_distributions().get(package, [])]
    return str(version)


class Digest(pickle.Pickler):
    """Pickles into a hash, with code in place of names and values in place of memory layout."""

    def __init__(self, around: "Digest | None" = None) -> None:
        """`around` has met code and modules that this one's can meet when they run together."""
        self.hash = hashlib.sha256()
        self.libraries: set[str] = set()
        self._seen: dict[int, tuple[int, Any]] = {}
        self._modules: dict[str, types.ModuleType] = dict(around._modules) if around else {}
        self._names: set[str] = set(around._names) if around else set()
        self._covered: set[tuple[str, str]] = set()
        super().__init__(types.SimpleNamespace(write=self.hash.update), protocol=5)
        self.fast = True  # no memo: equal values must pickle alike, whether shared or not

    def of(self, parts: Iterable[tuple[str, Any]]) -> str:
        """A digest of named parts; an error that names the part if one cannot be read."""
        for name, part in chain(parts, self._module_contents()):
            try:
                self.dump(part)
            except UNPICKLABLE as error:
                raise ValueError(
                    f"checkpoint cannot tell whether {name} has changed, so it cannot safely "
                    f"resume: {error}. Remove what cannot be pickled, or leave out checkpoint."
                ) from error
        versions = {name: _version(name) for name in sorted({*ALWAYS, *self.libraries} - {"cvkit"})}
        self.dump((sys.version_info[:2], versions))
        return self.hash.hexdigest()[:32]

    def _module_contents(self) -> Iterator[tuple[str, Any]]:
        """What any of the user's code could read from any of the user's modules that it meets.

        A module can be handed from one function to another, so this goes on until nothing is new.
        """
        while pending := sorted(
            (module, name)
            for module, space in self._modules.items()
            for name in self._names & vars(space).keys()
            if (module, name) not in self._covered and not name.startswith("__")
        ):
            self._covered.update(pending)
            for module, name in pending:
                yield f"{module}.{name}", (module, name, vars(self._modules[module])[name])

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, set | frozenset):
            return "set", sorted(type(self)().of([("a set", item)]) for item in obj)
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
        if isinstance(obj, MetadataRequest):
            # Its owner refers back to it, and importing imblearn adds a method with no requests.
            requests = {name: getattr(one, "requests", None) for name, one in vars(obj).items()}
            return [(name, sorted(one.items())) for name, one in sorted(requests.items()) if one]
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
        # A decorator may give the user's function the name and module of the one that it wraps.
        home = getattr(obj, "__globals__", {}).get("__name__", module)
        impostor = isinstance(obj, type) and _is_impostor(obj)
        if is_library(module) and is_library(home) and not impostor:
            self.libraries.add(module.partition(".")[0])
            local = isinstance(obj, types.FunctionType) and "<locals>" in obj.__qualname__
            return [name, list(closure_of(obj)) if local else None]
        if is_module:
            self._modules[module] = obj
            return name
        if isinstance(obj, type):
            members = {k: v for k, v in vars(obj).items() if _is_behaviour(k, v)}
            return [name, obj.__bases__, sorted(members.items())]
        defaults = obj.__defaults__, obj.__kwdefaults__, vars(obj)
        self._names |= names_in(obj.__code__)
        named = list(globals_of(obj))
        self._covered |= {  # so that code which hands on no module keeps its key of format 1
            (value.__name__, name)
            for _, value in named
            if isinstance(value, types.ModuleType)
            for name, member in named
            if name in vars(value) and vars(value)[name] is member
        }
        return [name, obj.__code__, defaults, list(closure_of(obj)), named]


def _is_impostor(kind: type) -> bool:
    """Whether a class carries the name of another, which its module holds."""
    held = getattr(sys.modules.get(kind.__module__), kind.__qualname__, kind)
    return isinstance(held, type) and held is not kind


def _is_behaviour(name: str, member: Any) -> bool:
    generated = name.startswith("set_") and name.endswith("_request")
    slot = isinstance(member, types.MemberDescriptorType | types.GetSetDescriptorType)
    return name not in NOT_BEHAVIOUR and not generated and not slot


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
