"""Detects whether running the checks has mutated their modules.

Every submission must see the checks in their state just after collection. Forking for each would cost more
than grading, so a judge is reused until its snapshot differs.
"""

import io
import operator
import pickle
import re
import sys
import types
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from grader.loader.packages import list_submodules
from grader.rpc.codec_tensors import get_tensor_attributes, get_tensor_bytes, is_listed_tensor

_IMMUTABLE_TYPES = (
    int,
    float,
    complex,
    str,
    bytes,
    range,
    np.generic,
    np.dtype,
    np.ufunc,
    PurePath,
    re.Pattern,
)
_FRAMEWORK_MODULES = (
    "_pytest",
    "typing",
    "numpy._typing",
    "grader.",
    "__future__",
    "dataclasses",
    "_abc",
    "logging",
)
_WARNING_REGISTRY = "__warningregistry__"
_MAX_BYTES = 2 << 20  # Past this, forking is quicker than comparing.


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> object:
        if type(value) is np.ndarray and value.dtype.kind in "biufc":  # Far quicker than its own pickling.
            return f"{value.dtype.str}{value.shape}{value.strides}".encode() + value.tobytes()
        if is_listed_tensor(value):
            return get_tensor_bytes(value), str(value.dtype), tuple(value.shape), get_tensor_attributes(value)
        if isinstance(value, types.FunctionType | types.ModuleType | type):
            return id(value)
        return id(value) if type(value).__module__.startswith(_FRAMEWORK_MODULES) else None


class ModuleSnapshot:
    def __init__(self, modules: Iterable[types.ModuleType], values: Iterable[object] = ()) -> None:
        modules = list(modules)
        packages = [module for module in modules if "__path__" in vars(module)]
        modules += [sys.modules[f"{p.__name__}.{name}"] for p in packages for name in list_submodules(p)]
        self._module_names = {module.__name__ for module in modules}
        self._visited_ids: set[int] = set()
        self._namespaces: list[Mapping[str, object]] = []
        self._cells: list[tuple[types.CellType, object]] = []
        self._caches: list[Any] = []
        self._mutable_values: list[object] = []
        for module in modules:
            self._track_namespace(vars(module))
        for value in values:
            self._track_value(value)
        self._bound_values = self._list_bound_values()
        self._pickled = self._pickle_mutable_values()

    def has_changed(self) -> bool:
        return (
            not _are_identical(self._list_bound_values(), self._bound_values)
            or any(cell.cell_contents is not value for cell, value in self._cells)
            or any(cache.cache_info().currsize for cache in self._caches)
            or self._pickled is None
            or self._pickle_mutable_values() != self._pickled
        )

    def _list_bound_values(self) -> list[object]:
        """Return each namespace, followed by its values."""
        values: list[object] = []
        for namespace in self._namespaces:
            values.append(namespace)
            if _WARNING_REGISTRY in namespace:
                values += [value for name, value in namespace.items() if name != _WARNING_REGISTRY]
            elif namespace:
                values += namespace.values()
        return values

    def _track_namespace(self, namespace: Mapping[str, object]) -> None:
        self._namespaces.append(namespace)
        for name, value in namespace.items():
            if not name.startswith("__") and name != "pytestmark":
                self._track_value(value)

    def _track_value(self, value: Any) -> None:
        if (
            id(value) in self._visited_ids
            or value is None
            or isinstance(value, (*_IMMUTABLE_TYPES, types.ModuleType))
        ):
            return
        self._visited_ids.add(id(value))
        if type(value) in (tuple, frozenset):
            for item in value:
                self._track_value(item)
        elif isinstance(value, types.FunctionType | type):
            if value.__module__ in self._module_names:
                self._track_namespace(vars(value))
                if isinstance(value, types.FunctionType):
                    self._track_function(value)
        elif type(value).__module__.startswith(_FRAMEWORK_MODULES):
            self._track_value(
                vars(value).get("__wrapped__") if hasattr(type(value), "_get_wrapped_function") else None
            )
        elif hasattr(value, "cache_info"):
            if value.__module__ in self._module_names:
                self._caches.append(value)
        elif isinstance(value, staticmethod | classmethod):
            self._track_value(value.__func__)
        elif not (hasattr(type(value), "__get__") or isinstance(value, types.BuiltinFunctionType)):
            self._mutable_values.append(value)

    def _track_function(self, function: types.FunctionType) -> None:
        self._track_value(function.__defaults__)
        self._track_value(function.__kwdefaults__)
        for cell in function.__closure__ or ():
            try:
                self._cells.append((cell, cell.cell_contents))
            except ValueError:  # Never assigned.
                continue
            self._track_value(cell.cell_contents)

    def _pickle_mutable_values(self) -> bytes | None:
        if not self._mutable_values:
            return b""
        buffer = io.BytesIO()
        try:
            pickler = _Pickler(buffer)
            pickler.fast = True  # No memo, whose entries depend on reference counts.
            pickler.dump(self._mutable_values)
        except Exception:  # What cannot be compared counts as changed.
            return None
        return buffer.getvalue() if buffer.tell() <= _MAX_BYTES else None


def _are_identical(first: list[object], second: list[object]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
