"""Sends one operation to a solution, and records it in the call log."""

import builtins
import logging
import sys
import threading
import warnings
from typing import Any, NamedTuple

from msgspec.structs import replace

from grader.execution.call_log import CallRecord, LoggedCall, PassedFunction
from grader.execution.check_environment import distrust_data
from grader.execution.session_state import (
    MALFORMED_REPLY_MESSAGE,
    IsolationError,
    MissingNameError,
    SessionState,
)
from grader.rpc import codec
from grader.rpc.codec_stdlib import get_class_member
from grader.rpc.connection import UnpackedMessage
from grader.rpc.exceptions import (
    get_mro_names,
    is_ordinary_exception_class,
    mark_solution_error,
    rebuild_exception,
    rebuild_exception_class,
)
from grader.rpc.log_records import RemoteLogRecord
from grader.rpc.messages import EMPTY_STATE, MAX_OUTPUT_CHARS, Reply
from grader.rpc.mutable_values import UnsupportedChangeError
from grader.rpc.proxies import ExceptionProxy, Remote, get_remote, is_proxy
from grader.sandbox.errors import SandboxCrashError
from grader.worker import seeding

_MAX_SEQUENCE_LENGTH = 40
_MAX_LOGGED_ITERATIONS = 1000
# Python and its libraries perform these on their own, so they are left out of the call log.
# A logged call may be replayed on the reference, which must never unpickle a solution's bytes.
_UNLOGGED_OPERATIONS = frozenset(
    {"hash", "members", "instance", "subclass", "backward", "configure", "pickle", "unpickle"}
)
_CODE_ATTRIBUTES = frozenset({"__closure__", "__code__", "__doc__"})
_OBJECT_REF = codec.ObjectRef(False, 0)


class RemoteAddress(NamedTuple):
    """An object of the solution: `path` from the object `handle`, or from the module if `handle` is 0."""

    session: SessionState
    generation: int
    handle: int
    path: tuple[str, ...]
    label: str
    history: list[CallRecord] | None  # Shared by an object and all objects derived from it. None if unknown.
    receiver_index: int = -1
    # The handle of the callable that the first `pinned_length` names of `path` gave when they were read.
    pinned_handle: int = 0
    pinned_length: int = 0

    def with_attribute(self, name: str) -> "RemoteAddress":
        return self._replace(path=(*self.path, name), label=f"{self.label}.{name}")

    def get_target(self) -> tuple[int, tuple[str, ...]]:
        """Return the handle and the path for a request. A top-level name keeps requests cacheable."""
        is_by_name = (
            not self.handle and self.pinned_length == 1 and self.path[0] not in self.session.rebound_names
        )
        if self.pinned_handle and not is_by_name:
            return self.pinned_handle, self.path[self.pinned_length :]
        return self.handle, self.path


def get_top_level_address(session: SessionState, name: str) -> RemoteAddress:
    return RemoteAddress(session, session.generation, 0, (name,), name, None)


def assign_addresses(session: SessionState, remotes: list[Remote], label: str) -> None:
    for remote in remotes:
        remote.address = RemoteAddress(session, session.generation, remote.handle, (), label, None)


def perform_operation(
    address: RemoteAddress, operation: str, args: tuple[Any, ...] = (), kwargs: Any = None
) -> Any:
    """Apply `operation` to the solution's object at `address`, and return the result."""
    __tracebackhide__ = True
    with address.session.prepare_request():
        return send_operation(address, operation, (args, kwargs or {}))


def send_operation(address: RemoteAddress, operation: str, arguments: tuple[Any, Any]) -> Any:
    __tracebackhide__ = True
    session = address.session
    handle, path = address.get_target()
    if handle and address.generation != session.generation:
        session.raise_fault(SandboxCrashError("An object was lost when your code had to be stopped earlier."))
    if not session.callback_depth and threading.get_ident() != session.thread_id:
        session.raise_fault(IsolationError("the check uses the solution from several threads"))
    if operation == "next":
        session.count_iteration()
    connection = session.connection
    connection.write_back = session.write_back
    try:
        payload, state = connection.finish(
            connection.pack(None if operation == "get" else arguments, is_input=True)
        )
    except (codec.CodecError, IsolationError) as error:
        if isinstance(error, UnsupportedChangeError):  # It would fail every later request.
            session.close()
        session.raise_fault(IsolationError(f"a value cannot be sent to the solution: {error.args[0]}"))
    if state.updates:  # A replay of the logged calls would lack the check's changes.
        for proxy in connection.objects.imported.values():
            if remote := get_remote(proxy):
                _forget_history(remote.address)
    call = None
    if operation not in _UNLOGGED_OPERATIONS:
        call = _log_request(address, operation, arguments, payload)
        payload, call_index = call.call_record.payload, len(session.calls) - 1
    earlier_fault, output_index, access_count = (
        session.fault,
        len(session.output),
        session.object_access_count,
    )
    reply = session.send_request(session.build_request(operation, handle, path, payload, state))
    try:
        message = connection.unpack(reply.value, reply.state)
    except codec.CodecError:
        session.close()
        session.raise_fault(SandboxCrashError(MALFORMED_REPLY_MESSAGE))
    assign_addresses(session, message.new_remotes, address.label)
    replay_output(session, reply)
    # The bytes from `pickle` are wrapped, so that only the solution's process loads them.
    if session.check_id and (reply.state.file_changes or (message.has_bytes and operation != "pickle")):
        distrust_data(connection.mirror.roots)
    for remote in message.new_remotes:
        proxy_class = type(connection.objects.imported.get(remote.handle))
        if get_class_member(proxy_class, "__is_inexact__"):
            session.inexact_class_name = proxy_class.__name__
    if call:
        if session.object_access_count != access_count:  # The check's object may have changed.
            call = call._replace(sequence=())
            _forget_history(address)
        call = _complete_call(call, reply, message, session.output[output_index:])
        session.calls[call_index : call_index + 1] = [call]
    del session.output[output_index:]
    if session.fault and session.fault is not earlier_fault:  # A callback ended the check.
        raise session.fault
    _replay_effects(session, reply)
    if reply.kind not in ("value", "callable"):
        try:
            raise _build_error(address, reply, operation, message.value)
        finally:
            del message  # The error's traceback holds this frame, and a cycle would keep its proxy in use.
    if call and (remote := get_remote(message.value)):
        _update_address(remote, address, call, message)
    return message.value


def _forget_history(address: RemoteAddress) -> None:
    if address.handle and address.history:
        address.history.clear()


def _log_request(address: RemoteAddress, operation: str, arguments: Any, payload: bytes) -> LoggedCall:
    session = address.session
    functions: list[PassedFunction] = []
    # A replay on the reference would make its source, constants or docstring the expected value.
    reads_code = operation == "source" or not _CODE_ATTRIBUTES.isdisjoint(address.path)
    is_replayable = not (session.is_patched or session.shares_files or reads_code)

    def export(value: Any) -> codec.ObjectRef:
        nonlocal is_replayable
        if is_proxy(value) or not callable(value):
            is_replayable = False
            return codec.ObjectRef(True, 0)
        functions.append(PassedFunction(len(functions), value))
        return codec.ObjectRef(False, functions[-1].handle)

    if operation == "get":
        payload = b""
    elif not payload:
        try:
            payload = codec.encode(arguments, export)
        except codec.CodecError:
            payload = codec.encode(((object(),), {}), export)
        is_replayable &= not any(map(is_proxy, (*arguments[0], *arguments[1].values())))
    call_record = CallRecord(
        operation, address.receiver_index, address.path, payload, address.label, tuple(functions)
    )
    history = address.history if address.handle else []
    if history is not None and len(history) <= _MAX_SEQUENCE_LENGTH:
        history.append(call_record)
        if not is_replayable:
            history.clear()
    is_complete = history and history[0].receiver_index < 0 and len(history) <= _MAX_SEQUENCE_LENGTH
    if operation == "next" and session.iteration_count > _MAX_LOGGED_ITERATIONS:
        del session.calls[-1:]
    session.calls.append(LoggedCall(call_record, tuple(history or ()) if is_complete else (), None))
    return session.calls[-1]


def _complete_call(
    call: LoggedCall, reply: Reply, message: UnpackedMessage, output: list[tuple[str, str]]
) -> LoggedCall:
    """Return `call` with a version of `reply` that decodes without the connection."""
    is_plain_data = reply.kind in ("value", "raised")
    if reply.kind == "value" and not (message.is_standalone and reply.value):
        objects: list[object] = []
        try:
            encoded = codec.encode(message.value, lambda value: objects.append(value) or _OBJECT_REF)  # type: ignore[func-returns-value]
        except codec.CodecError:
            encoded, objects = codec.encode(object(), lambda value: _OBJECT_REF), [message.value]
        reply, is_plain_data = replace(reply, value=encoded), not objects
    if output or reply.state != EMPTY_STATE:
        stdout, stderr = ("".join(part[index] for part in output)[:MAX_OUTPUT_CHARS] for index in (0, 1))
        reply = replace(reply, output=stdout, stderr=stderr, state=EMPTY_STATE)
    return LoggedCall(call.call_record, call.sequence, reply, is_plain_data)


def _update_address(
    remote: Remote, address: RemoteAddress, call: LoggedCall, message: UnpackedMessage
) -> None:
    """Record in `remote` that its object is the result of `call`, which was made on `address`."""
    if remote.address.session is not address.session:
        return
    if call.reply and call.reply.kind == "callable":
        if remote in message.new_remotes or not address.handle or remote.address.history is None:
            remote.address = address._replace(pinned_handle=remote.handle, pinned_length=len(address.path))
    elif remote.address.handle and remote.address.history is None and call.sequence:
        history = address.history if address.handle else list(call.sequence)
        remote.address = RemoteAddress(
            address.session,
            address.generation,
            remote.handle,
            (),
            address.label,
            history,
            len(call.sequence) - 1,
        )


def _build_error(address: RemoteAddress, reply: Reply, operation: str, value: Any) -> BaseException:
    session = address.session
    if reply.raised is None:
        session.fault = SandboxCrashError(MALFORMED_REPLY_MESSAGE)
    elif reply.kind == "unsupported":
        session.fault = IsolationError(f"a value of the solution cannot cross: {reply.raised.message[:200]}")
    elif reply.kind == "unavailable":
        has_reference = session.reference_names is not None
        if address.label not in (session.reference_names or ()) and (
            has_reference or hasattr(builtins, address.label)
        ):
            return AttributeError(f"the solution has no `{address.label}`")
        session.fault = MissingNameError(address.label, None if session.tainted else reply.raised.explanation)
    else:
        is_usable = issubclass(type(value), ExceptionProxy) or is_ordinary_exception_class(type(value))
        error = mark_solution_error(value if is_usable else rebuild_exception(reply.raised))
        if isinstance(error, StopIteration | StopAsyncIteration) and operation != "next":
            session.stop_iterations.append(error)
        return error
    return session.fault


def replay_output(session: SessionState, reply: Reply) -> None:
    """Print the output in `reply`, for `capsys`."""
    if reply.output or reply.stderr:
        if len(session.output) < MAX_OUTPUT_CHARS:
            session.output.append((reply.output[:MAX_OUTPUT_CHARS], reply.stderr[:MAX_OUTPUT_CHARS]))
        sys.stdout.write(reply.output)
        sys.stderr.write(reply.stderr)


def _replay_effects(session: SessionState, reply: Reply) -> None:
    if reply.random_digest and session.shares_generators:
        session.random_digest = reply.random_digest
        seeding.follow_solution(reply.random_digest)
    for record in reply.log_records:
        logger = logging.root.manager.loggerDict.get(record.logger_name)
        handler = logger if isinstance(logger, logging.Logger) else logging.root
        handler.handle(RemoteLogRecord(record))
    for warning in reply.warnings:
        proxy_classes = session.connection.objects.imported_classes.values()
        matches = (proxy for proxy in proxy_classes if get_mro_names(proxy)[:1] == warning.mro_names[:1])
        category = next(matches, None) or rebuild_exception_class(warning.mro_names)
        if issubclass(category, Warning):
            warnings.warn(warning.message, category, stacklevel=6)
