"""Runs a solution's code for the judge. In a sandbox, `serve` is all that the process does."""

import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from grader.loader import NameUnavailableError, Program, load_program
from grader.loader.replay import add_working_directory_to_path
from grader.rpc import codec
from grader.rpc.candidates import CANDIDATES_OPERATION
from grader.rpc.connection import Connection, PackedMessage, allow_nesting
from grader.rpc.exceptions import get_message, get_mro_names, rebuild_exception
from grader.rpc.load_plan import LoadSummary
from grader.rpc.messages import (
    EMPTY_STATE,
    ExceptionInfo,
    LoadRequest,
    LogRecordInfo,
    Reply,
    Request,
    SharedState,
)
from grader.rpc.proxies import Remote
from grader.rpc.special_methods import is_special_name
from grader.worker import figures, scripts, seeding
from grader.worker.candidates import CandidateRunner
from grader.worker.environment import Environment, apply_environment
from grader.worker.global_names import GlobalNames
from grader.worker.modes import WATCH_RANDOM_MODE, apply_modes, get_modes
from grader.worker.operations import OPERATIONS
from grader.worker.output_capture import OutputCapture, WarningCapture
from grader.worker.replacements import PureCallback, make_replacement

_encode = msgspec.msgpack.Encoder().encode
_decode_request = msgspec.msgpack.Decoder(Request).decode
_decode_load = msgspec.msgpack.Decoder(LoadRequest).decode
_decode_reply = msgspec.msgpack.Decoder(Reply).decode
_NULL_CONTEXT = nullcontext()
_GLOBAL_OPERATIONS = ("set_global", "delete_global", "list_globals")
# Entry points that the judge can call like the submission's names. A preloaded module registers each.
EXTENSIONS: dict[str, Callable[[Program], object]] = {
    scripts.ENTRY_POINT_NAME: lambda program: partial(scripts.execute_script, program)
}


class Channel(Protocol):
    def send(self, message: bytes, /) -> None: ...
    def receive(self) -> bytes: ...


class Worker:
    program: Program

    def __init__(self, invoke_callback: Callable[[Reply], Reply]) -> None:
        self._invoke_callback = invoke_callback
        self.connection = Connection(self._forward_operation, is_worker=True)
        # Held except while the solution runs, so that its threads take turns to call the judge.
        self.lock = threading.RLock()
        self.pure_callbacks: list[PureCallback] = []
        self.output, self.stderr, self._warnings = OutputCapture(), OutputCapture(), WarningCapture()
        self.candidate_runner = CandidateRunner(lambda name: self._globals.get_value(name))
        self._outer_hooks: tuple[Any, Any, Any] | None = None  # Those of the process, during a request.
        self._callback_depth = 0
        self._environment = Environment()
        self._log_records: list[LogRecordInfo] = []
        self._refusal_cause = ""  # Why a value could not cross, even if the solution caught the error.

    @cached_property
    def _globals(self) -> GlobalNames:
        return GlobalNames(self.program)

    def export_functions(self, names: Sequence[str]) -> SharedState:
        """Return the state of a message that pairs each of `names` that is a function with its proxy."""
        pairs = tuple(self._globals.iter_functions(names))
        return self.connection.finish(self.connection.pack(pairs))[1]

    def send_callback(self, callback: Reply) -> Reply:
        with self.lock, allow_nesting():
            if (output := self.output.drain()) + (stderr := self.stderr.drain()):
                callback = replace(callback, output=output, stderr=stderr)
            hooks = _replace_hooks(self._outer_hooks)
            self._callback_depth += 1
            try:
                return self._invoke_callback(callback)
            finally:
                self._callback_depth -= 1
                _replace_hooks(hooks)

    def _forward_operation(self, remote: Remote, operation: str, args: Any, kwargs: Any) -> Any:
        """Perform one use of the proxy for an object of the judge."""
        with self.lock:
            try:
                payload, state = self.connection.finish(self.connection.pack((args, kwargs)))
                answer = self.send_callback(
                    Reply(
                        "call_back",
                        payload,
                        remote.handle,
                        state=state,
                        operation=operation,
                        modes=get_modes(),
                    )
                )
                value = self.connection.unpack(answer.value, answer.state, is_input=answer.is_input).value
            except codec.CodecError as error:
                if not isinstance(error, codec.SizeLimitError):
                    self._refusal_cause = str(error)
                raise
        if answer.raised:
            try:
                raise value if isinstance(value, BaseException) else rebuild_exception(answer.raised)
            finally:
                del value  # The error's traceback holds this frame, and a cycle would keep its proxy in use.
        return value

    def handle_request(self, request: Request) -> Reply:
        """Return the reply to `request`. The caller holds `lock`."""
        if request.seed is not None:
            seeding.reseed(request.seed)
            # Each check starts with a seed, and the judge records which callbacks it invokes.
            for callback in self.pure_callbacks:
                callback.clear_cache()
        previous_hooks = self._outer_hooks
        self._outer_hooks = _replace_hooks((self.output, self.stderr, self._warnings.record))
        try:
            if request.operation == CANDIDATES_OPERATION:
                fields: dict[str, Any] = self._run_candidates(request)
            else:
                reads_global = request.operation == "get" and not request.handle and len(request.path) == 1
                digest = (
                    WATCH_RANDOM_MODE in request.modes and not reads_global and seeding.get_state_digest()
                )
                fields, message = self._execute_request(request)
                if digest and digest != (new_digest := seeding.get_state_digest()):
                    fields["random_digest"] = new_digest
                if self._log_records:
                    fields["log_records"], self._log_records[:] = tuple(self._log_records), []
                if message:
                    fields["value"], fields["state"] = self.connection.finish(message)
        finally:
            _replace_hooks(self._outer_hooks)
            self._outer_hooks = previous_hooks
        return Reply(
            **fields, output=self.output.drain(), stderr=self.stderr.drain(), warnings=self._warnings.drain()
        )

    def _run_candidates(self, request: Request) -> dict[str, Any]:
        try:
            return {"kind": "value", "value": self.candidate_runner.handle_request(request.payload)}
        except BaseException as error:
            return {"kind": "raised", "raised": self._describe_exception(error)}

    def _execute_request(self, request: Request) -> tuple[dict[str, Any], PackedMessage | None]:
        """Return the fields of the reply and its value. Arguments and results are unreferenced afterwards."""
        connection = self.connection
        connection.write_back = request.write_back
        try:
            payload = b"" if request.operation == "get" else request.payload
            arguments: Any = connection.unpack(payload, request.state, is_input=True).value or ((), {})
            fields, value = self._run_operation(request, *arguments)
            if self._refusal_cause:
                raise codec.CodecError(self._refusal_cause)
            is_global = not request.handle and len(request.path) == 1
            is_function = is_global and fields["kind"] == "callable" and not isinstance(value, type)
            try:
                message = connection.pack(value, as_proxy=is_function)
            except codec.CodecError:
                if fields["kind"] != "raised":
                    raise
                message = connection.pack(None)  # The judge then rebuilds the exception from its message.
        except (codec.SizeLimitError, MemoryError):
            info = ExceptionInfo(get_mro_names(ValueError), "the answer cannot be checked: it is too large")
            connection.values.clear()
            return {"kind": "raised", "raised": info}, None
        except Exception as error:
            connection.values.clear()
            self._refusal_cause = self._refusal_cause if self._callback_depth else ""
            return {"kind": "unsupported", "raised": ExceptionInfo((), get_message(error))}, None
        if connection.has_changed_inputs:
            connection.has_changed_inputs = False
            fields["changed"] = _encode_for_report(arguments)
        return fields, message

    def _run_operation(self, request: Request, args: Any, kwargs: Any) -> tuple[dict[str, Any], object]:
        """Run the solution's code. Return the fields of the reply, and the result or the exception."""
        is_outermost = not self._callback_depth
        if is_outermost:
            self.lock.release()
        try:
            if request.operation == "configure":
                self._environment = Environment(*args)
                return {"kind": "value"}, None
            has_environment = is_outermost and any(self._environment)
            with (
                apply_environment(self._environment, self._log_records) if has_environment else _NULL_CONTEXT,
                apply_modes(request.modes),
            ):
                if request.operation in _GLOBAL_OPERATIONS:
                    return {"kind": "value"}, getattr(self._globals, request.operation)(*request.path, *args)
                target = self._resolve_target(request.handle, request.path)
                if request.operation != "get":
                    return {"kind": "value"}, OPERATIONS[request.operation](target, *args, **kwargs)
            is_exception_class = isinstance(target, type) and issubclass(target, BaseException)
            return {"kind": "callable" if callable(target) and not is_exception_class else "value"}, target
        except NameUnavailableError as error:
            return {"kind": "unavailable", "raised": ExceptionInfo((), explanation=error.finding)}, None
        except BaseException as error:
            if (
                request.operation == "get"
                and type(error) is AttributeError
                and is_special_name(request.path[-1])
            ):
                # `inspect` looks for attributes such as `__wrapped__`, and discards the error.
                info = ExceptionInfo(get_mro_names(AttributeError), get_message(error))
                return {"kind": "raised", "raised": info}, None
            return {"kind": "raised", "raised": self._describe_exception(error)}, error
        finally:
            if is_outermost:
                self.lock.acquire()

    def _resolve_target(self, handle: int, path: Sequence[str]) -> Any:
        if handle:
            target = self.connection.objects.exported[handle]
        elif path[0] in EXTENSIONS:
            return EXTENSIONS[path[0]](self.program)
        else:
            target, path = self.candidate_runner.get_value(path[0]), path[1:]
        for name in path:
            target = getattr(target, name)
        return target

    def _describe_exception(self, error: BaseException) -> ExceptionInfo:
        info = ExceptionInfo(
            get_mro_names(type(error)),
            get_message(error),
            self.program.locate_error(error),
            self.program.explain_error(error),
        )
        if not self._callback_depth:
            error.__traceback__ = None  # Its frames would keep the arguments shared.
        return info


def _replace_hooks(hooks: tuple[Any, Any, Any] | None) -> tuple[Any, Any, Any]:
    """Set stdout, stderr and `warnings.showwarning` to `hooks`, and return their previous values."""
    previous_hooks = sys.stdout, sys.stderr, warnings.showwarning
    sys.stdout, sys.stderr, warnings.showwarning = hooks or previous_hooks
    return previous_hooks


def _encode_for_report(arguments: object) -> bytes:
    try:
        return codec.encode(arguments, lambda value: codec.ObjectRef(False, 0))
    except codec.CodecError:
        return codec.encode(((), {}))


def _load_submission(
    load_request: LoadRequest, seed: int | bytes, worker: Worker, channel: Channel
) -> Program:
    for name, data in load_request.data.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)
    if any(name.endswith(".py") for name in load_request.data):  # Helper modules that the course gives.
        add_working_directory_to_path()
    replacements = {name: codec.decode(value) for name, value in load_request.values.items()}
    for name, handle in load_request.callbacks.items():
        remote = Remote(worker.connection, handle)
        if load_request.callbacks_are_pure:
            worker.pure_callbacks.append(PureCallback(remote, worker.send_callback))
        callback = worker.pure_callbacks[-1] if worker.pure_callbacks else partial(remote.perform, "call")
        replacements[name] = make_replacement(name, callback)
    seeding.reseed(seed)
    return load_program(
        load_request.files,
        load_request.plan,
        replacements=replacements,
        on_step=lambda step: channel.send(_encode(Reply("step", number=step))),
        on_read=lambda sources: channel.send(_encode(Reply("read", _encode(LoadSummary(sources=sources))))),
    )


def serve(channel: Channel) -> None:
    """Load one submission, then handle requests until the judge closes `channel`."""

    def invoke_callback(callback: Reply) -> Reply:
        channel.send(_encode(callback))
        while (request := _decode_request(channel.receive())).operation != "answer":
            channel.send(_encode(worker.handle_request(request)))
        return _decode_reply(request.payload)

    worker = Worker(invoke_callback)
    sys.stdout, sys.stderr = worker.output, worker.stderr
    try:
        load_message = _decode_request(channel.receive())
        load_request, state = _decode_load(load_message.payload), EMPTY_STATE
        try:
            worker.program = _load_submission(load_request, load_message.seed or 0, worker, channel)
            state = worker.export_functions(load_request.plan.names)
            worker.program.load_output = worker.output.drain()
            summary = replace(worker.program.summary, sources=())
        except Exception:  # The loader catches errors in student statements, so this is a grader error.
            summary = LoadSummary(
                unreadable_reason=f"The submission could not be loaded.\n{traceback.format_exc(-5)}"
            )
        with worker.lock:
            worker.stderr.drain()
            channel.send(_encode(Reply("value", _encode(summary), state=state)))
            while True:
                channel.send(_encode(worker.handle_request(_decode_request(channel.receive()))))
    except EOFError:
        return


def prepare_process() -> None:
    """Set up a process that will run nothing but students' code."""
    seeding.patch_entropy_source()
    warnings.simplefilter("always")
    if "matplotlib" in sys.modules:
        figures.warm_up()
