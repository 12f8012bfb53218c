"""Describes a class as plain data, and builds its proxy from that untrusted description."""

import enum
import io
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from grader.rpc import proxies
from grader.rpc.codec_stdlib import BASE_COPIERS, get_class_member, get_data_base
from grader.rpc.exceptions import is_ordinary_exception_class
from grader.rpc.library_names import find_loaded_value, is_library_module
from grader.rpc.proxies import get_qualified_name

_Name = Annotated[str, Meta(max_length=500)]
_Names = Annotated[tuple[_Name, ...], Meta(max_length=255)]
# The packages whose pure Python classes a proxy may list as its bases.
_BASE_PACKAGES = (
    *("abc", "collections", "contextlib", "enum", "numbers", "typing", "queue", "string"),
    *("numpy.polynomial", "numpy:poly1d", "scipy.stats", "scipy.interpolate", "scipy.optimize"),
    *("scipy.spatial", "scipy.sparse", "sklearn", "statsmodels", "matplotlib", "networkx", "pandas", "sympy"),
    *("torch.nn", "torch.optim", "torch.utils.data", "torch.distributions", "torch.autograd.function"),
)
# Classes that a proxy reports as its `__class__`, since their instances have another memory layout.
_BUILTIN_CLASSES: tuple[type, ...] = (
    *(types.FunctionType, types.BuiltinFunctionType, types.ModuleType, types.SimpleNamespace, types.CodeType),
    *(types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType, types.MappingProxyType),
    *(property, staticmethod, classmethod, partial, map, filter, zip, enumerate, reversed),
    *(type({}.keys()), type({}.values()), type({}.items()), deque, OrderedDict, defaultdict),
    *(io.StringIO, io.BytesIO, io.TextIOWrapper),
)
# Compiled code accepts a subclass of these, but not its proxy.
_COMPILED_BASES = frozenset(
    {"numpy:ndarray", "torch:Tensor", "datetime:date", "datetime:timedelta", "decimal:Decimal"}
    | {"builtins:bytearray", "builtins:memoryview", "array:array"}
)
_HEAP_TYPE_FLAG = 1 << 9


class ClassDescription(Struct, frozen=True, array_like=True):
    name: _Name
    qualified_name: _Name
    module: _Name
    is_library_class: bool
    library_names: _Names  # The classes of libraries in its MRO, as "module:name".
    mro_names: _Names  # All classes in its MRO, in the same form.
    base_names: _Names
    overridden_names: _Names  # Special methods, and methods of its built-in base, that it overrides.
    disabled_names: _Names  # Special methods that are None.
    fields: _Names  # Of a named tuple.
    metaclass: int  # An index into `_METACLASSES`.


_METACLASSES = (proxies.ProxyClass, proxies.CustomProxyClass, proxies.EnumProxyClass)


def is_library_class(value_type: type) -> bool:
    return is_library_module(getattr(value_type, "__module__", None))


@cache
def _get_public_methods(base: type) -> frozenset[str]:
    return frozenset(name for name in dir(base) if name[0] != "_")


def describe_class(value_type: type) -> ClassDescription:
    base = get_data_base(value_type) or object
    members: dict[str, object] = {}
    for owner in reversed(value_type.__mro__):
        members.update(type.__getattribute__(owner, "__dict__"))
    names = [
        name
        for name in (*proxies.FORWARDING_METHODS, "__array_ufunc__", *_get_public_methods(base))
        if name in members and members[name] is not get_class_member(base, name, NotImplemented)
    ]
    fields = members.get("_fields") if base is tuple else ()
    return ClassDescription(
        value_type.__name__[:500],
        value_type.__qualname__[:500],
        str(value_type.__module__)[:500],
        is_library_class(value_type),
        tuple(map(get_qualified_name, filter(is_library_class, value_type.__mro__[:-1])))[-255:],
        tuple(map(get_qualified_name, value_type.__mro__))[-255:],
        tuple(map(get_qualified_name, value_type.__bases__))[:255],
        tuple(name for name in names if members[name] is not None),
        tuple(name for name in names if members[name] is None),
        fields[:255] if type(fields) is tuple and set(map(type, fields)) == {str} else (),
        2 if isinstance(value_type, enum.EnumType) else int(type(value_type) is not type),
    )


def _can_be_base(name: str, library_class: Any) -> bool:
    """Return whether a proxy class may list `library_class`, which is called `name`, in its MRO."""
    return (
        isinstance(library_class, type)
        and get_qualified_name(library_class) == name
        and name.startswith(_BASE_PACKAGES)
        and not hasattr(library_class, "__del__")
        and all(base.__flags__ & _HEAP_TYPE_FLAG or base in (object, dict) for base in library_class.__mro__)
        and library_class.__basicsize__
        <= (Counter if issubclass(library_class, dict) else Exception).__basicsize__
    )


def build_proxy_class(
    description: ClassDescription, bases: list[type], remote: proxies.Remote, *, is_trusted: bool
) -> type:
    """Return the local class for `description`. `bases` are the proxies of its bases outside libraries.

    A library's ordinary exception class is returned itself. With `is_trusted`, every one is.
    """
    library_classes = {name: find_loaded_value(name) for name in description.library_names}
    own_name = f"{description.module}:{description.qualified_name}"
    members: dict[str, Any] = {
        proxies.REMOTE_KEY: remote,
        "__module__": description.module,
        "__qualname__": description.qualified_name,
        "__class_names__": {"__mro__": description.mro_names, "__bases__": description.base_names},
        "__library_bases__": (),
        "__library_class__": library_classes.get(own_name),
    }
    if "builtins:BaseException" in library_classes:
        exception_bases = [
            base
            for base in library_classes.values()
            if isinstance(base, type)
            and issubclass(base, BaseException)
            and (is_ordinary_exception_class(base) or (is_trusted and base is not BaseExceptionGroup))
        ]
        if members["__library_class__"] in exception_bases:
            return members["__library_class__"]  # type: ignore[no-any-return]
        return _build_exception_class(description.name, bases, exception_bases, members)
    data_base = next((base for base in BASE_COPIERS if get_qualified_name(base) in library_classes), object)
    library_bases = [base for name, base in library_classes.items() if _can_be_base(name, base)]
    members |= _build_members(description, data_base, library_bases, is_trusted)
    create: Callable[[dict[str, Any]], type] = partial(
        _METACLASSES[description.metaclass],
        description.name,
        (*(base for base in bases if issubclass(base, proxies.Proxy)), proxies.Proxy, data_base),
    )
    with suppress(TypeError):  # A base with another memory layout.
        return create(members | {"__library_bases__": tuple(library_bases)})
    return create(members)


def _build_exception_class(
    name: str, bases: list[type], library_bases: list[type], members: dict[str, Any]
) -> type:
    own_bases = (
        *(base for base in bases if issubclass(base, proxies.ExceptionProxy)),
        proxies.ExceptionProxy,
    )
    with suppress(TypeError):  # A base that is final, or has a metaclass.
        return proxies.ProxyClass(name, (*own_bases, *(library_bases or [Exception])), members)  # type: ignore[no-any-return]
    builtin_bases = [base for base in library_bases if base.__module__ == "builtins"]
    return proxies.ProxyClass(name, (*own_bases, *(builtin_bases or [Exception])), members)  # type: ignore[no-any-return]


def _build_members(
    description: ClassDescription, data_base: type, library_bases: list[type], is_trusted: bool
) -> dict[str, Any]:
    names = {*description.overridden_names, *(("__repr__", "__str__") if data_base is object else ())}
    # A library's method must never run on a proxy, whose attributes the other process controls.
    names.update(
        name
        for base in library_bases
        for owner in base.__mro__[:-1]
        if owner is not dict
        for name in vars(owner)
        if name in proxies.FORWARDING_METHODS
    )
    members: dict[str, Any] = {
        name: method for name, method in proxies.FORWARDING_METHODS.items() if name in names
    }
    members.setdefault("__hash__", get_class_member(data_base, "__hash__"))
    members |= {
        name: None
        for name in description.disabled_names
        if name in (*proxies.FORWARDING_METHODS, "__array_ufunc__")
    }
    # With a method's class, `inspect` would ask for `__func__`, which the judge does not reveal.
    builtin_classes = _BUILTIN_CLASSES if is_trusted else (*_BUILTIN_CLASSES, types.MethodType)
    classes_by_name = {get_qualified_name(builtin): builtin for builtin in builtin_classes}
    builtin_class = next(filter(None, map(classes_by_name.get, description.library_names)), None)
    local_names = _get_public_methods(data_base).difference(description.overridden_names)
    if builtin_class is types.FunctionType:
        members["__get__"] = proxies.bind_function
    elif description.library_names == ("builtins:method",):
        members.pop("__get__", None)
    elif builtin_class is types.CoroutineType:
        members["send"], local_names = proxies.run_coroutine, frozenset({"send"})
    if description.is_library_class and builtin_class:
        members["__library_class__"] = classes_by_name.get(description.library_names[0])
    return members | {
        "__builtin_class__": builtin_class,
        "__local_names__": local_names,
        "__is_inexact__": not _COMPILED_BASES.isdisjoint(description.library_names),
        "_fields": description.fields,
    }
