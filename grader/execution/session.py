"""A request and reply session with one solution. `LocalSession` runs trusted code in the judge process."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from grader.execution import access_policy
from grader.execution.call_log import CallRecord, LoggedCall
from grader.execution.check_environment import EnvironmentObserver, distrust_data, find_mirror_roots
from grader.execution.proxy import forward_operation
from grader.execution.remote_calls import assign_addresses, replay_output
from grader.execution.session_state import (
    IsolationError,
    MissingNameError,
    NotRecordedError,
    SessionState,
    UndecidableError,
)
from grader.loader import wrap_namespace
from grader.rpc import codec
from grader.rpc.connection import Connection, allow_nesting
from grader.rpc.exceptions import get_message, get_mro_names
from grader.rpc.load_plan import LoadPlan
from grader.rpc.messages import EMPTY_STATE, PURE_CALL_OPERATION, ExceptionInfo, Reply, Request
from grader.sandbox.errors import ForkServerError, SandboxError, SandboxTimeoutError
from grader.worker import seeding
from grader.worker.environment import Environment
from grader.worker.modes import apply_modes
from grader.worker.request_loop import Worker

__all__ = [
    "IsolationError",
    "LocalSession",
    "MissingNameError",
    "NotRecordedError",
    "ReplyCache",
    "Session",
    "UndecidableError",
]

ReplyCache = dict[tuple[str, tuple[str, ...], bytes], Reply]
MAX_NESTING = 150
NULL_CONTEXT = nullcontext()
ITERATIONS_PER_SECOND = 25_000  # Of a check's CPU limit.
_MAX_CACHED_BYTES = 64 << 20


class Session(SessionState):
    replacement_handles: Collection[int] = ()  # Of the reference's functions, in follow-through.
    submitted_files: Mapping[str, bytes] | None = None  # None for code that is already loaded.

    def __init__(self) -> None:
        super().__init__()
        self._observer = EnvironmentObserver()
        self._open_connection()
        self.begin_check(0, 1.0, hidden=False)

    def _open_connection(self) -> None:
        self.connection = Connection(
            forward_operation,
            is_worker=False,
            validate_export=access_policy.validate_export,
            observe_text=self._observe_text,
        )
        self.top_level_proxies.clear()

    def _observe_text(self, text: str) -> None:
        """Prepare for the solution to open a path in `text`, which the check is sending."""
        self._has_sent_path = True
        self.shares_files |= bool(find_mirror_roots(text))
        if self.is_graded and self.data_directory in text:
            raise IsolationError(
                "the sandbox cannot open the course's files; list the file under `data`, and pass its name"
            )

    def prepare_request(self) -> AbstractContextManager[object]:
        self._has_sent_path = False
        if not self.is_replay:
            self.observe_environment()
        return NULL_CONTEXT

    def observe_environment(self) -> Environment:
        if self.is_graded and self._observer.has_new_tracer():
            self.raise_fault(IsolationError("the check traces calls or memory in its own process"))
        environment = self._observer.get_environment()
        self.is_patched |= bool(environment.patches or environment.variables or environment.decimal_context)
        return environment

    def end_check(self) -> None:
        """Log the graded names that the check read but did not use, as in `issubclass`."""
        self.is_active = False
        unused_names = self.fetched_callables.keys() - {call.call_record.label for call in self.calls}
        self.calls[:0] = [
            LoggedCall(CallRecord("get", -1, (name,), b"", name), (), Reply("callable"))
            for name in self.fetched_callables
            if name in unused_names
        ]

    def invoke_callback(self, callback: Reply) -> Reply:
        """Perform the untrusted `callback` on an object of the judge, and return the answer."""
        connection = self.connection
        replay_output(self, callback)
        self.callback_depth += 1
        try:
            if callback.operation == PURE_CALL_OPERATION and callback.number in self.replacement_handles:
                return self._invoke_pure_callback(callback)
            with allow_nesting():
                fields, results = self._execute_callback(callback)
            if connection is not self.connection:  # A nested request lost the process.
                raise self.fault or SandboxTimeoutError
            try:
                # What the reference retains is protected from the solution, as an input is.
                fields["is_input"] = callback.number in self.replacement_handles
                message = connection.pack(results.pop(), is_input=fields["is_input"])
            except (codec.CodecError, IsolationError) as error:
                cause = error.args[0]
                self.fault = IsolationError(f"the result of a check's function cannot cross: {cause}")
                connection.values.clear()
                return Reply("raised", raised=ExceptionInfo(get_mro_names(RuntimeError), cause))
            value, state = connection.finish(message)
            return Reply(**fields, value=value, state=state)
        finally:
            self.callback_depth -= 1

    def _invoke_pure_callback(self, callback: Reply) -> Reply:
        try:
            args, kwargs = codec.decode(callback.value)
            value = self.connection.objects.exported[callback.number](*args, **kwargs)
        except Exception as error:
            return Reply("raised", raised=ExceptionInfo(get_mro_names(type(error)), get_message(error)))
        try:
            return Reply("value", codec.encode(value))
        except codec.CodecError:
            return Reply("unsupported")

    def _execute_callback(self, callback: Reply) -> tuple[dict[str, Any], list[object]]:
        """Return the fields of the answer, and a list that holds the only reference to its value."""
        objects = self.connection.objects
        try:
            target = (
                None if callback.number in objects.named_handles else objects.exported.get(callback.number)
            )
            (args, kwargs), _, new_remotes, has_bytes = self.connection.unpack(callback.value, callback.state)
            assign_addresses(self, new_remotes, "")
            if self.check_id and (callback.state.file_changes or has_bytes):
                distrust_data(self.connection.mirror.roots)
            self.object_access_count += callback.operation not in ("call", "backward", "parameters")
            with apply_modes(callback.modes):
                result = access_policy.perform_callback(target, callback.operation, tuple(args), dict(kwargs))
            return {"kind": "value"}, [result]
        except (SandboxError, ForkServerError):
            raise
        except BaseException as error:
            info = ExceptionInfo(get_mro_names(type(error)), get_message(error))
            if isinstance(error, Exception | SystemExit):
                return {"kind": "raised", "raised": info}, [error]
            self.fault = error  # Such as `pytest.fail`, which the solution must not catch.
            return {"kind": "raised", "raised": info}, [None]

    def count_iteration(self) -> None:
        self.iteration_count += 1

    def set_cpu_limit(self, seconds: float) -> None:
        """Give the solution `seconds` of CPU time from now on. Trusted code has no limit."""

    def set_deadline(self, deadline: float) -> None:
        """Change `deadline`, also for a request that is in progress."""
        self.deadline = deadline

    def has_file(self, path: str) -> bool:
        """Return whether the submission holds `path`. Trusted code is taken to hold every file."""
        return True

    def get_cpu_seconds(self) -> float:
        return 0.0

    def close(self) -> None:
        self.generation += 1
        self.connection.close()
        self._open_connection()


class LocalSession(Session):
    enforces_sandbox_limits = False  # Refuse a check that would exceed the limits of a sandbox session.

    def __init__(
        self, namespace: Mapping[str, object], plan: LoadPlan | None = None, cache: ReplyCache | None = None
    ) -> None:
        super().__init__()
        self.worker = Worker(self.invoke_callback)
        self.worker.program = wrap_namespace(namespace, plan or LoadPlan("", ()))
        self.worker.program.namespace = namespace if isinstance(namespace, dict) else dict(namespace)
        self.summary = self.worker.program.summary
        self.graded_names = self.summary.kinds
        self.cache = cache
        self.reads_cache = True
        self.rng_using_names: set[str] = set()  # Names that drew random numbers.
        self._cached_bytes, self._has_sent_path = 0, False
        self._rng_state: int | bytes | tuple[Any, ...] = 0

    def count_iteration(self) -> None:
        super().count_iteration()
        # Half of the limit, since a student's solution may need more.
        if (
            self.enforces_sandbox_limits
            and 2 * self.iteration_count > ITERATIONS_PER_SECOND * self.check_seconds
        ):
            self.raise_fault(
                IsolationError("the check takes more items from iterators than `cpu_seconds` allows")
            )

    def send_request(self, request: Request) -> Reply:
        if self.enforces_sandbox_limits and self.callback_depth >= MAX_NESTING:
            self.raise_fault(
                IsolationError(f"the check and the solution nest over {MAX_NESTING} calls of each other")
            )
        if (
            self.is_replay and self.cache is None
        ):  # Nothing else needs the generators, or asks if they changed.
            return self._handle_request(request)
        if request.seed is not None:
            self._rng_state, request.seed = request.seed, None
        if request.operation == "get" and not request.handle and len(request.path) == 1:
            return self._handle_request(request)  # Reading a global draws no random number.
        key = (request.operation, request.path, request.payload)
        state = request.state
        cacheable = (
            not (
                request.handle or request.modes or self.rebound_names or self.worker.connection.values.entries
            )
            and not (state.linked_message or state.released_handles or self._has_sent_path)
            and request.operation in ("call", "get")
            and not (self.is_patched or self.shares_files)
        )
        if self.cache and self.reads_cache and cacheable and (reply := self.cache.get(key)):
            return reply
        if self.callback_depth and isinstance(self._rng_state, tuple):
            return self._handle_request(request)  # The solution's RNG state is already in place.
        # The solution has separate RNG state, as it would in another process.
        judge_rng_state = seeding.get_state()
        if isinstance(self._rng_state, tuple):
            seeding.set_state(self._rng_state)
        else:
            seeding.reseed(self._rng_state)
            self._rng_state = seeding.get_state()
        initial_rng_state = self._rng_state
        try:
            reply = self._handle_request(request)
        finally:
            self._rng_state = seeding.get_state()
            seeding.set_state(judge_rng_state)
        if self._rng_state != initial_rng_state:
            self.rng_using_names.update(request.path[:1] or self._get_current_name())
        elif cacheable and reply.state == EMPTY_STATE and not reply.changed:  # A replay changes no argument.
            self._cache_reply(request, reply)
        return reply

    def _get_current_name(self) -> list[str]:
        return [
            call.call_record.label.partition(".")[0]
            for call in self.calls[-1:]
            if call.call_record.receiver_index < 0
        ]

    def _handle_request(self, request: Request) -> Reply:
        with self.worker.lock:
            reply = self.worker.handle_request(request)
        self._seed_count = seeding.get_seed_call_count()  # The solution's own calls are not the check's.
        if reply.raised and reply.raised.mro_names[:1] == ("builtins.KeyboardInterrupt",):
            raise KeyboardInterrupt
        return reply

    def _cache_reply(self, request: Request, reply: Reply) -> None:
        if self.cache is not None and self._cached_bytes <= _MAX_CACHED_BYTES:
            self.cache[request.operation, request.path, request.payload] = reply
            self._cached_bytes += len(request.payload) + len(reply.value) + 500

    def close(self) -> None:
        objects = self.connection.objects
        top_level_ids = set(map(id, self.top_level_proxies.values()))
        has_only_functions = top_level_ids.issuperset(map(id, objects.imported.values()))
        if has_only_functions and not (objects.exported or self.worker.connection.values.entries):
            return  # The next submission can use the same proxies.
        super().close()
        self.worker.connection.close()
