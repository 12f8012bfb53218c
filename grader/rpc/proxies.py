"""Proxies for the objects and classes of the other process.

Each remote class has a local `ProxyClass` with the same name, bases and special methods, so that `type`,
`isinstance`, `callable` and the abstract base classes give Python's answers.
"""

import inspect
import types
from collections.abc import Callable, Generator
from typing import Any, Protocol
from weakref import WeakValueDictionary

from grader.rpc.codec_stdlib import get_class_member
from grader.rpc.special_methods import OPERATION_BY_METHOD, SPECIAL_ATTRIBUTES, is_special_name

REMOTE_KEY = "__remote__"
_LOCAL_CLASS_ATTRIBUTES = frozenset({"__name__", "__qualname__", "__module__"})
_FORWARDED_SPECIAL_NAMES = SPECIAL_ATTRIBUTES | OPERATION_BY_METHOD.keys()
_pickled_classes: WeakValueDictionary[int, type] = WeakValueDictionary()  # By `id`.


class Forwarder(Protocol):
    @property
    def is_busy(self) -> bool:
        """Whether this thread is encoding or decoding a message, so that it cannot send another."""

    def forward(self, remote: "Remote", operation: str, args: Any, kwargs: Any, /) -> Any: ...


class Remote:
    """Identifies the object behind a proxy."""

    __slots__ = ("address", "connection", "handle", "hash", "owner")

    def __init__(self, connection: Forwarder, handle: int) -> None:
        self.connection, self.handle = connection, handle
        self.hash: int | None = None  # The last known one.
        self.address: Any = None  # In the judge, how the call log names the object.
        self.owner: object = None  # Of a method: the proxy for its object, which must keep its address.

    def perform(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self.connection.forward(self, operation, args, kwargs)


def get_remote(value: object) -> Remote | None:
    """Return the Remote of `value`, or None if it is not a proxy."""
    if issubclass(type(value), ProxyClass):
        return type.__getattribute__(value, "__dict__").get(REMOTE_KEY)  # type: ignore[no-any-return]
    if issubclass(type(type(value)), ProxyClass):
        return object.__getattribute__(value, "__dict__").get(REMOTE_KEY)  # type: ignore[no-any-return]
    return None


def is_proxy(value: object) -> bool:
    return get_remote(value) is not None


def _perform(proxy: object, operation: str, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    remote = get_remote(proxy)
    if remote is None:
        raise TypeError("a proxy cannot be created with `__new__`")
    return remote.connection.forward(remote, operation, args, kwargs)


def _get_special_attribute(proxy: object, name: str) -> Any:
    if name == "__signature__" and callable(proxy):
        parameters, return_annotation = _perform(proxy, "parameters")
        return inspect.Signature(
            [inspect.Parameter(name, kind, **options) for name, kind, options in parameters],
            **return_annotation,
        )
    if name in _FORWARDED_SPECIAL_NAMES:
        return _perform(proxy, "getattr", name)
    raise AttributeError(name)


def _unpickle_remotely(class_id: int, data: bytes) -> Any:
    """Have the process that pickled `data` load it. `class_id` identifies a proxy for one of its classes."""
    return _perform(_pickled_classes[class_id], "unpickle", data)


def _list_remote_classes(proxy_class: type, attribute: str) -> tuple[type, ...]:
    """Return the remote class's `__mro__` or `__bases__`: the local classes without those of this module."""
    names = type.__getattribute__(proxy_class, "__dict__")["__class_names__"][attribute]
    local_mro = type.__getattribute__(proxy_class, "__mro__")
    candidates = [(get_qualified_name(base), base) for base in local_mro[attribute == "__bases__" :]]
    classes = []
    for name in names:
        if match := next((candidate for candidate in candidates if candidate[0] == name), None):
            candidates.remove(match)
            classes.append(match[1])
    return tuple(classes)


def get_qualified_name(value_type: type) -> str:
    return f"{value_type.__module__}:{value_type.__qualname__}"[:500]


class ProxyClass(type):
    """The class of a proxy for a class."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> Any:
        if REMOTE_KEY in members:
            return super().__new__(cls, name, bases, members)
        return _perform(next(filter(is_proxy, bases)), "derive", name, bases, members, **options)

    def mro(cls) -> list[type]:
        """Add the library's classes from which the remote class derives, without running their hooks."""
        library_bases = type.__getattribute__(cls, "__dict__")["__library_bases__"]
        return [*dict.fromkeys([*type.mro(cls)[:-1], *library_bases]), object]

    def __getattribute__(cls, name: str) -> Any:
        if name in _LOCAL_CLASS_ATTRIBUTES:
            return type.__getattribute__(cls, name)
        if name in ("__mro__", "__bases__"):
            return _list_remote_classes(cls, name)
        if name == "__base__":
            return (*cls.__bases__, object)[0]
        if name == "mro":
            return lambda: list(cls.__mro__)
        if not is_special_name(name):
            return _perform(cls, "getattr", name)
        if name == "__dict__":
            members = _perform(cls, "members")
            return types.MappingProxyType(members) if members else type.__getattribute__(cls, name)
        if name in _FORWARDED_SPECIAL_NAMES or name == "__signature__":
            return _get_special_attribute(cls, name)
        if name.startswith(("__array", "__torch")) and type.__getattribute__(cls, name) is not None:
            raise AttributeError(name)
        return type.__getattribute__(cls, name)

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return _perform(cls, "call", *args, **kwargs)

    def __setattr__(cls, name: str, value: object) -> None:
        _perform(cls, "set", name, value)

    def __delattr__(cls, name: str) -> None:
        _perform(cls, "delete", name)

    def __dir__(cls) -> Any:
        return _perform(cls, "dir")

    def __eq__(cls, other: object) -> bool:
        """A library's class equals its proxy, as in `type(layer) == nn.Linear`."""
        library_class = type.__getattribute__(cls, "__dict__")["__library_class__"]
        return cls is other or (other is library_class and other is not None)

    def __ne__(cls, other: object) -> bool:
        return not cls == other

    __hash__ = type.__hash__


class CustomProxyClass(ProxyClass):
    """The class of a proxy for a class that has a metaclass, such as an abstract base class."""

    def __instancecheck__(cls, value: object) -> bool:
        return type.__instancecheck__(cls, value) or _perform(cls, "instance", value) is True

    def __subclasscheck__(cls, other: type) -> bool:
        return type.__subclasscheck__(cls, other) or _perform(cls, "subclass", other) is True


class EnumProxyClass(CustomProxyClass):
    def __bool__(cls) -> bool:
        return True


class Proxy:
    """The base of a proxy for an instance."""

    __local_names__: frozenset[str] = frozenset()  # The methods of a built-in base that are not overridden.
    __builtin_class__: type | None = None  # A class that cannot be a base, such as that of generators.

    def __init_subclass__(cls) -> None:
        """Do not run the hooks of a library's base class."""

    def __class_getitem__(cls, item: object) -> type:
        return cls

    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return get_class_member(type(self), "__builtin_class__") or type(self)
        if name in get_class_member(type(self), "__local_names__"):
            return object.__getattribute__(self, name)
        raise AttributeError(name)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if not is_special_name(name):
            return _perform(self, "getattr", name)
        if name in ("__deepcopy__", "__reduce_ex__") or (
            name in OPERATION_BY_METHOD and get_class_member(type(self), name)
        ):
            return object.__getattribute__(self, name)
        return _get_special_attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        _perform(self, "set", name, value)

    def __delattr__(self, name: str) -> None:
        _perform(self, "delete", name)

    def __dir__(self) -> Any:
        return _perform(self, "dir")

    def __copy__(self) -> Any:
        return _perform(self, "copy")

    def __deepcopy__(self, memo: object) -> Any:
        return _perform(self, "deepcopy")

    def __replace__(self, /, **changes: object) -> Any:
        return _perform(self, "replace", **changes)

    def __reduce_ex__(self, protocol: object) -> Any:
        """Return the other process's pickle as opaque bytes, which this process never loads."""
        data = bytes.__bytes__(_perform(self, "pickle", protocol))
        _pickled_classes[id(type(self))] = type(self)
        return _unpickle_remotely, (id(type(self)), data)


class ExceptionProxy:
    """The base of a proxy for an exception. Its message and attributes are copies."""

    def __init_subclass__(cls) -> None:
        """Do not run the hooks of a library's base class."""

    def __str__(self) -> str:
        return str(vars(self).get("__message__", ""))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not is_proxy(self):
            raise AttributeError(name)
        return _perform(self, "getattr", name)


def _make_forwarding_method(operation: str) -> Callable[..., Any]:
    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return _perform(self, operation, *args, **kwargs)

    return method


def _forward_hash(self: object) -> Any:
    remote: Any = get_remote(self)
    if not remote.connection.is_busy or remote.hash is None:
        remote.hash = remote.perform("hash")
    return remote.hash


def _forward_equality(self: object, other: object) -> Any:
    remote: Any = get_remote(self)
    # The keys of a dict that is being decoded are distinct.
    return self is other if remote.connection.is_busy else remote.perform("eq", other)


def _forward_exit(self: object, error_class: Any, error: Any, traceback: object) -> Any:
    return _perform(self, "exit", error_class, error, None)


def _forward_async_exit(self: object, error_class: Any, error: Any, traceback: object) -> Any:
    return _perform(self, "aexit", error_class, error, None)


def _forward_await(self: object) -> Generator[None, None, Any]:
    yield from ()
    return _perform(self, "await")


def run_coroutine(self: object, value: object) -> None:
    """The `send` of a coroutine, which runs to completion in its own process's event loop."""
    raise StopIteration(_perform(self, "await"))


def bind_function(self: Any, instance: object, owner: object = None) -> object:
    return self if instance is None else types.MethodType(self, instance)


FORWARDING_METHODS: dict[str, Callable[..., Any]] = {
    **{name: _make_forwarding_method(operation) for name, operation in OPERATION_BY_METHOD.items()},
    "__hash__": _forward_hash,
    "__eq__": _forward_equality,
    "__exit__": _forward_exit,
    "__aexit__": _forward_async_exit,
    "__await__": _forward_await,
}
for _name in ("__len__", "__iter__", "__reversed__", "__getitem__", "__contains__", "__repr__"):
    setattr(EnumProxyClass, _name, FORWARDING_METHODS[_name])
