"""What a solution may do with an object of the judge, which runs unconfined.

It may call the object and use its special methods. It may read the attributes that the check's own code
defines, and those of a library's that are listed here. It can reach no frame, module or function's globals.
"""

import queue
import sys
import threading
import types
from typing import Any

from grader.execution.session_state import IsolationError
from grader.rpc.autograd import GradientFunction
from grader.rpc.codec_stdlib import BASE_COPIERS, get_class_member
from grader.rpc.proxies import get_remote, is_proxy
from grader.rpc.proxy_classes import is_library_class
from grader.rpc.special_methods import OPERATION_BY_METHOD, SKLEARN_ATTRIBUTES, is_special_name
from grader.worker.operations import OPERATIONS

_LIBRARY_ATTRIBUTES = frozenset(
    """read readline readlines write writelines seek tell flush close closed getvalue readable writable
    seekable fileno truncate encoding errors name mode isatty send throw keys values items get put empty
    full qsize get_nowait put_nowait task_done value index count append extend pop popleft insert remove
    add discard update setdefault clear copy move_to_end popitem most_common _asdict _replace _fields
    _make match fullmatch search findall finditer sub split pattern group groups groupdict start end span
    acquire release locked is_set set wait debug info warning error exception critical cache_info
    cache_clear fieldnames writerow writerows writeheader fit predict predict_proba decision_function
    transform fit_transform inverse_transform score get_params pdf logpdf pmf logpmf cdf logcdf sf ppf rvs
    mean var std support deriv integ roots coef coeffs order degree shape ndim size dtype sample rsample
    log_prob entropy stddev variance forward parameters named_parameters buffers named_buffers children
    named_children modules named_modules state_dict load_state_dict train eval zero_grad requires_grad_ to
    cpu float double apply step get_last_lr _modules _parameters _buffers register_forward_hook
    _field_type default default_factory dot matvec rmatvec matmat rmatmat T H
    type init compare""".split()  # noqa: SIM905
)
_DESCRIPTIVE_ATTRIBUTES = frozenset(
    f"__{name}__"
    for name in """name qualname module doc slots annotations defaults kwdefaults members match_args
        array_priority dataclass_fields isabstractmethod""".split()  # noqa: SIM905
)
_UNRESTRICTED_OPERATIONS = frozenset(
    {
        *OPERATION_BY_METHOD.values(),
        "dir",
        "copy",
        "deepcopy",
        "replace",
        "instance",
        "subclass",
        "parameters",
    }
)
_SKLEARN_TAGS_MODULE = "sklearn.utils._tags"  # Its classes are dataclasses with no methods.
_INTERNAL_TYPES = (types.FrameType, types.CodeType, types.TracebackType, types.ModuleType, types.CellType)
_INERT_BASES = (object, BaseException, Exception, types.SimpleNamespace, *BASE_COPIERS)


def validate_export(value: Any) -> None:
    """Raise IsolationError if the solution must not get a proxy for `value`."""
    value_type = type(value)
    if is_proxy(value) or value_type is GradientFunction or issubclass(value_type, BaseException):
        return
    if issubclass(value_type, _INTERNAL_TYPES) or value_type.__module__.startswith(("_pytest.", "pluggy")):
        raise IsolationError(f"a `{value_type.__name__}` cannot be passed to the solution")


def _is_mock(value: object) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


def _has_own_namespace(value: object) -> bool:
    """Return whether no code of a library acts on the attributes of the instance `value`."""
    return (
        not isinstance(value, type)
        and type(value) is not object
        and all(
            not is_library_class(base)
            or base in _INERT_BASES
            or base.__module__ in ("abc", "typing", "collections.abc")
            for base in type(value).__mro__
        )
        and not is_proxy(value)
    )


def _can_read(target: Any, name: str) -> bool:
    if is_special_name(name):
        return name in _DESCRIPTIVE_ATTRIBUTES or (
            (name in OPERATION_BY_METHOD or name in SKLEARN_ATTRIBUTES) and not isinstance(target, type)
        )
    if is_proxy(target):  # The reference's object.
        return name[0] != "_"
    value_type = target if isinstance(target, type) else type(target)
    owner = next((base for base in value_type.__mro__ if name in vars(base)), None)
    if _is_mock(target):
        return owner in (None, value_type) and name[0] != "_"
    if owner is None:  # An instance's attribute.
        return name[0] != "_" or name in _LIBRARY_ATTRIBUTES or _has_own_namespace(target)
    if not is_library_class(owner) or owner in BASE_COPIERS or owner.__module__ == _SKLEARN_TAGS_MODULE:
        return name not in ("format", "format_map") or owner is not str
    return name in _LIBRARY_ATTRIBUTES and not isinstance(target, type)


def _read_attribute(target: Any, name: str) -> Any:
    if name == "__wrapped__":
        raise AttributeError(name)
    if _can_read(target, name) or (name == "__dict__" and _has_own_namespace(target)):
        return getattr(target, name)
    if name == "__dict__":
        return {key: value for key, value in vars(target).items() if _can_read(target, key)}
    if name == "__code__":
        code = target.__code__
        fields = ("co_name", "co_flags", "co_argcount", "co_posonlyargcount", "co_kwonlyargcount")
        parameter_names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return types.SimpleNamespace(
            co_varnames=parameter_names, **{field: getattr(code, field) for field in fields}
        )
    value_type = target if isinstance(target, type) else type(target)
    if get_class_member(value_type, name) is None and name not in getattr(target, "__dict__", ()):
        raise AttributeError(f"{value_type.__name__!r} object has no attribute {name!r}")
    raise IsolationError(f"the solution reads `{name[:100]}` of the check's `{value_type.__name__}`")


def _can_write(target: Any, name: str) -> bool:
    if is_special_name(name) or is_proxy(target):
        return False
    if _is_mock(target):
        return name[0] != "_" and get_class_member(type(target), name) is None
    return _has_own_namespace(target) or (type(target) is types.FunctionType and name[0] != "_")


def _would_deadlock(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Return whether calling `method` waits, with no timeout, on a queue or an event of the check.

    Only another thread of the check could end that wait, since a callback suspends the other calls.
    """
    if type(method) not in (types.MethodType, types.BuiltinMethodType):
        return False
    owner, name = method.__self__, getattr(method, "__name__", "")
    if not issubclass(type(owner), (queue.Queue, queue.SimpleQueue, threading.Event)) or is_proxy(owner):
        return False
    if len(args) > (name == "put") or kwargs.get("timeout") is not None or kwargs.get("block") is False:
        return False
    if threading.active_count() > 1 and threading.current_thread() is threading.main_thread():
        return False
    if isinstance(owner, threading.Event):
        return name == "wait" and not owner.is_set()
    return (
        owner.empty() if name == "get" else name == "put" and isinstance(owner, queue.Queue) and owner.full()
    )


def perform_callback(target: Any, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Apply `operation`, which the solution requests, to the judge's `target`. Raises IsolationError."""
    description = f"the check's `{target.__name__ if isinstance(target, type) else type(target).__name__}`"
    if operation in ("getattr", "set", "delete") and (not args or type(args[0]) is not str or not args[0]):
        raise TypeError("attribute name must be string")
    if operation == "getattr":
        return _read_attribute(target, args[0])
    if operation == "members":
        return None  # The proxy's own members then stand for the class's.
    if operation in ("set", "delete"):
        if not _can_write(target, args[0]):
            raise IsolationError(f"the solution changes `{args[0][:100]}` of {description}")
    elif operation == "derive":
        raise IsolationError(f"the solution derives a class from {description}")
    elif operation == "call" and _would_deadlock(target, args, kwargs):
        raise IsolationError(f"the solution waits on the check's `{type(target.__self__).__name__}`")
    elif operation == "backward":
        if type(target) is not GradientFunction:
            raise TypeError("the object has no gradient")
    elif operation not in _UNRESTRICTED_OPERATIONS or (
        operation == "call"
        and isinstance(target, type)
        and is_library_class(target)
        and not get_remote(target)
    ):
        raise IsolationError(f"the solution applies `{operation[:100]}` to {description}")
    return OPERATIONS[operation](target, *args, **kwargs)
