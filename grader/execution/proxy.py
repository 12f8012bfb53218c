"""The judge's side of the proxies: a solution's module, and what each use of a proxy does."""

import sys
from collections.abc import Callable
from typing import Any

from grader.execution import operator_trust
from grader.execution.remote_calls import RemoteAddress, get_top_level_address, perform_operation
from grader.execution.session_state import IsolationError, MissingNameError, SessionState
from grader.rpc import codec
from grader.rpc.exceptions import is_ordinary_exception_class, is_solution_error
from grader.rpc.proxies import Remote, get_remote, is_proxy
from grader.worker.operations import OPERATIONS

__all__ = [
    "RemoteAddress",
    "SolutionProxy",
    "apply_operation",
    "forward_operation",
    "get_address",
    "get_global",
    "get_remote_attribute",
    "get_top_level_address",
    "is_proxy",
    "perform_operation",
]

# Members with which a class body would need its class in this process.
_UNSUPPORTED_MEMBERS = {
    "__classcell__": "`super()`",
    "__annotate_func__": "annotated attributes",
    "__annotations__": "annotated attributes",
}
_DIRECT_OPERATIONS: dict[str, Callable[..., object]] = {
    "set_global": setattr,
    "delete_global": delattr,
    "list_globals": lambda module, name: dir(module),
}


def get_address(proxy: object, path: tuple[str, ...], label: str) -> RemoteAddress:
    """Return the address of `path` from the object of `proxy`, under `label`."""
    remote: Any = get_remote(proxy)
    address: RemoteAddress = remote.address
    return address._replace(handle=remote.handle, path=path, label=label, pinned_handle=0)


def forward_operation(remote: Remote, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Perform one use of the proxy for `remote`."""
    __tracebackhide__ = True
    address: RemoteAddress = remote.address
    session = address.session
    if not session.is_active or address.generation != session.generation:
        # Reports and snapshots inspect values after their check, when the process may be gone.
        if operation in ("repr", "str", "format"):
            return f"<{address.label or 'object'}>"
        if operation in ("derive", "pickle"):
            raise TypeError(f"`{operation}` needs the solution's process, and no check is running")
        if operation in ("members", "instance", "subclass"):
            return None
    if operation == "getattr":
        value = get_remote_attribute(address.with_attribute(args[0]))
        if (attribute := get_remote(value)) and type(value).__name__ == "method":
            attribute.owner = session.connection.objects.imported.get(remote.handle)
        return value
    if operation == "call":
        if address.handle and address.path:
            return operator_trust.call_method(address, args, kwargs)
    elif operation in operator_trust.OPERATORS:
        proxy = session.connection.objects.imported.get(remote.handle)
        return operator_trust.apply_operator(proxy, address, operation, args)
    elif operation in ("set", "delete") and not address.handle:  # On a class or a module.
        session.is_patched = True
    elif operation == "derive":
        args = _prepare_subclass(session, *args)
    elif operation == "await" and _has_concurrent_tasks():
        session.raise_fault(IsolationError("the check awaits the solution while other tasks are running"))
    elif operation in ("exit", "aexit") and _is_verdict(args[1]):
        # The solution may see a failed assertion, but must not suppress it.
        result = perform_operation(address, operation, args, kwargs)
        if operation == "aexit" or result:
            raise args[1]
        return None
    return perform_operation(address, operation, args, kwargs)


def _prepare_subclass(
    session: SessionState, name: str, bases: tuple[type, ...], members: dict[str, Any]
) -> tuple[Any, ...]:
    """Return the arguments with which the solution's process creates the check's class `name`."""
    features = [feature for key, feature in _UNSUPPORTED_MEMBERS.items() if key in members]
    if not all((remote := get_remote(base)) and remote.address.session is session for base in bases):
        features.append("another base class")
    if features:
        session.raise_fault(
            IsolationError(f"`{name}` derives from the solution's class and has {features[0]}")
        )
    return name, bases, {key: value for key, value in members.items() if key != "__classdictcell__"}


def _is_verdict(error: BaseException | None) -> bool:
    if error is None or is_solution_error(error) or is_proxy(error):
        return False
    return isinstance(error, AssertionError) or not is_ordinary_exception_class(type(error))


def _has_concurrent_tasks() -> bool:
    asyncio = sys.modules.get("asyncio")
    return bool(asyncio and asyncio._get_running_loop() and len(asyncio.all_tasks()) > 1)


def get_remote_attribute(address: RemoteAddress) -> Any:
    __tracebackhide__ = True
    session, label = address.session, address.label
    if label in session.summary.problems and (
        session.reference_names is None or label in session.graded_names
    ):
        session.raise_fault(MissingNameError(label))
    if address.handle or session.summary.kinds.get(label) != "callable" or label not in session.graded_names:
        return perform_operation(address, "get")
    if label in session.rebound_names or len(address.path) > 1:
        return perform_operation(address, "get")
    if (value := session.top_level_proxies.get(label)) is None:
        call_count = len(session.calls)
        value = session.top_level_proxies[label] = perform_operation(address, "get")
        del session.calls[call_count:]
    elif (remote := get_remote(value)) and remote.address.label != label:  # Two names for one function.
        remote.address = address._replace(pinned_handle=remote.handle, pinned_length=1)
    session.fetched_callables[label] = None
    return value


def get_global(session: SessionState, name: str) -> Any:
    __tracebackhide__ = True
    if session.direct_module:
        return getattr(session.direct_module, name)
    return get_remote_attribute(get_top_level_address(session, name))


class SolutionProxy:
    """The `student` or `reference` module. `get_session` returns the session that currently answers."""

    __slots__ = ("__get_session",)

    def __init__(self, get_session: Callable[[], SessionState]) -> None:
        object.__setattr__(self, "_SolutionProxy__get_session", get_session)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith("__") or name in ("_pytestfixturefunction", "pytestmark"):
            raise AttributeError(name)
        return get_global(self.__get_session(), name)

    def __setattr__(self, name: str, value: object) -> None:
        self.__apply("set_global", name, value)

    def __delattr__(self, name: str) -> None:
        self.__apply("delete_global", name)

    def __dir__(self) -> list[str]:
        return list(self.__apply("list_globals", ""))

    def __apply(self, operation: str, name: str, *args: object) -> Any:
        session = self.__get_session()
        if module := session.direct_module:
            return _DIRECT_OPERATIONS[operation](module, name, *args)
        if name:
            session.rebound_names.add(name)
            session.is_patched = True
        return perform_operation(get_top_level_address(session, name), operation, args)


def apply_operation(operation: str, proxy: object, *args: object) -> Any:
    """Apply `operation`, one of `OPERATIONS`, to the object of `proxy`."""
    if (remote := get_remote(proxy)) is None:
        if codec.decompose_value(proxy) or type(proxy).__module__ in ("builtins", "numpy"):
            raise AssertionError("The answer is plain data, but should be an object.")
        return OPERATIONS[operation](proxy, *args)  # The check runs on a `direct_module`.
    return perform_operation(remote.address, operation, args)
