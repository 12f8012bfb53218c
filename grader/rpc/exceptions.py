"""Serialize exceptions as plain data, and reconstruct them."""

import types
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from grader.rpc import codec
from grader.rpc.codec_stdlib import get_class_member
from grader.rpc.library_names import find_loaded_value
from grader.rpc.messages import MAX_OUTPUT_CHARS, ExceptionInfo
from grader.rpc.proxies import ExceptionProxy
from grader.rpc.special_methods import is_special_name

_FRAMEWORK_PACKAGES = {
    "grader",
    "pytest",
    "_pytest",
    "pluggy",
    "unittest",
    "doctest",
    "hypothesis",
    "bdb",
    "asyncio",
}
# The attributes of built-in exceptions that are not in `__dict__`.
_BUILTIN_ATTRIBUTES = ("value", "code", "errno", "strerror", "filename", "name", "msg", "lineno")
_SOLUTION_ERROR_KEY = "__raised_by_solution__"


def mark_solution_error(error: BaseException) -> BaseException:
    vars(error)[_SOLUTION_ERROR_KEY] = True
    return error


def is_solution_error(error: BaseException | None) -> bool:
    """Return whether `error` came out of the solution's code, and not out of the check's."""
    return error is not None and _SOLUTION_ERROR_KEY in vars(error)


def get_mro_names(error_class: type) -> tuple[str, ...]:
    names = tuple(f"{base.__module__}.{base.__name__}"[:200] for base in error_class.__mro__[:-1])
    return names if len(names) <= 16 else names[:8] + names[-8:]


def get_message(error: object) -> str:
    try:
        return str(error)[:MAX_OUTPUT_CHARS].encode(errors="replace").decode()
    except Exception:
        return ""


def get_builtin_base_name(error_info: ExceptionInfo) -> str:
    """Return the name of the nearest built-in base class: a custom class's name could leak an input."""
    return next(
        base.__name__
        for base in rebuild_exception_class(error_info.mro_names).__mro__
        if base.__module__ == "builtins"
    )


def is_ordinary_exception_class(value: object) -> bool:
    """Return whether `value` is an exception class on which no test framework or interpreter acts."""
    return (
        isinstance(value, type)
        and (issubclass(value, Exception) or value is SystemExit)
        and not hasattr(value, "__del__")
        and _FRAMEWORK_PACKAGES.isdisjoint(
            base.__module__.partition(".")[0] for base in type.__getattribute__(value, "__mro__")
        )
    )


def decompose_exception(error: BaseException, *, with_causes: bool) -> tuple[Any, ...]:
    """Return the arguments from which `build_exception` reconstructs `error`."""
    attributes = {name: value for name, value in vars(error).items() if not is_special_name(name)}
    for name in _BUILTIN_ATTRIBUTES:
        is_member = type(get_class_member(type(error), name)) is types.MemberDescriptorType
        if is_member and (value := getattr(error, name, None)) is not None:
            attributes[name] = value
    causes = (error.__cause__, error.__context__) if with_causes else (None, None)
    group = (error.message, error.exceptions) if isinstance(error, BaseExceptionGroup) else ()
    notes = tuple(map(get_message, vars(error).get("__notes__", ())))
    return (
        error.args,
        get_message(error),
        tuple(attributes.items()),
        notes,
        *causes,
        error.__suppress_context__,
        group,
    )


def build_exception(error_class: Any, args: Any, message: str, *details: Any) -> BaseException:
    """Return an instance of `error_class` with untrusted contents, without running its `__init__`."""
    attributes, notes, cause, context, suppresses_context, group = details
    has_builtin_message = type(type.__getattribute__(error_class, "__str__")) is types.WrapperDescriptorType
    # The exact class is possible if its own `__str__` gives the message, from plain data alone.
    is_exact = has_builtin_message and _is_plain_data((() if group else args, attributes))
    for candidate in (error_class, None) if is_exact else (None,):
        error = _create_instance(candidate or _derive_with_message(error_class), tuple.__iter__(group))
        if isinstance(error, StopIteration):
            StopIteration.__init__(error)  # `yield from` crashes the interpreter if `value` is unset.
        BaseException.args.__set__(error, tuple(args))  # type: ignore[attr-defined]
        for name, value in attributes:
            if not is_special_name(name) and not hasattr(BaseException, name):
                with suppress(AttributeError, TypeError):
                    BaseException.__setattr__(error, name, value)
        if candidate and get_message(error) == message:
            break
        vars(error)["__message__"] = str.__str__(message)[:MAX_OUTPUT_CHARS]
    for note in notes:
        error.add_note(str.__str__(note))
    error.__cause__, error.__context__, error.__suppress_context__ = cause, context, suppresses_context
    return error


def _is_plain_data(value: object) -> bool:
    try:
        return bool(codec.encode(value))
    except codec.CodecError:
        return False


def _create_instance(error_class: type[BaseException], group: Iterable[object] = ()) -> BaseException:
    """`group` holds the message and the members of an exception group."""
    builtin_base = next(
        base
        for base in type.__getattribute__(error_class, "__mro__")
        if base.__module__ == "builtins" and not issubclass(base, ExceptionProxy)
    )
    try:
        if issubclass(error_class, BaseExceptionGroup):
            return BaseExceptionGroup.__new__(error_class, *group)  # type: ignore[arg-type]
        return builtin_base.__new__(error_class)  # type: ignore[no-any-return]
    except TypeError:  # A compiled class that needs arguments, or a group without valid members.
        return _create_instance(_derive_with_message(Exception))


@lru_cache(maxsize=512)
def _derive_with_message(base: type[BaseException]) -> type[BaseException]:
    if issubclass(base, ExceptionProxy):
        return base
    try:
        return type(base.__name__, (ExceptionProxy, base), {"__module__": "submission"})
    except TypeError:  # A final class.
        return _derive_with_message(Exception)


def rebuild_exception(error_info: ExceptionInfo) -> BaseException:
    """Return an exception with the classes and the message in `error_info`."""
    message = error_info.message
    return build_exception(
        rebuild_exception_class(error_info.mro_names), (message,), message, (), (), None, None, False, ()
    )


@lru_cache(maxsize=512)
def rebuild_exception_class(names: tuple[str, ...]) -> type[BaseException]:
    """Return a class that `except` clauses treat as they would the class with the MRO `names`."""
    if not names:
        return Exception
    module, _, name = names[0].rpartition(".")
    if is_ordinary_exception_class(loaded_class := find_loaded_value(f"{module}:{name}")):
        return loaded_class  # type: ignore[no-any-return]
    base = _derive_with_message(rebuild_exception_class(names[1:]))  # type: ignore[arg-type]
    return type(name if name.isidentifier() else "Error", (base,), {"__module__": "submission"})
