"""A session with a student's untrusted code, which runs in the sandbox."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import msgspec
from msgspec.structs import replace

from grader.execution.check_environment import find_mirror_roots, is_same_environment
from grader.execution.cpu_limit import cpu_limit
from grader.execution.library_patches import suspend_patches
from grader.execution.load_job import LoadJob, Replacements
from grader.execution.message_log import MessageLog
from grader.execution.remote_calls import assign_addresses, get_top_level_address, send_operation
from grader.execution.session import ITERATIONS_PER_SECOND, MAX_NESTING, NULL_CONTEXT, IsolationError, Session
from grader.execution.session_state import MALFORMED_REPLY_MESSAGE
from grader.models.errors import GraderError, UnreadableSubmissionError
from grader.models.result import Source
from grader.rpc import codec
from grader.rpc.load_plan import LoadSummary
from grader.rpc.messages import PURE_CALL_OPERATION, LoadRequest, Reply, Request
from grader.rpc.proxies import get_remote, is_proxy
from grader.sandbox.errors import (
    CpuStarvationError,
    DeadlineExceeded,
    ForkServerError,
    SandboxCrashError,
    SandboxError,
    SandboxKilledError,
    SandboxTimeoutError,
)
from grader.sandbox.process import SandboxProcess
from grader.worker.environment import Environment

_MAX_SKIPPED_STEPS = 8
_LOAD_TIME_FACTOR = 60  # All steps together, in wall time.
_MAX_SUMMARY_BYTES = 32 << 20
# Callbacks have separate limits, proportional to the check's. The student is credited CPU time for each
# exchange, and for looking for changes to shared values.
_CALLBACKS_PER_SECOND = 50_000
_EXCHANGE_CREDIT_SECONDS = 200e-6
_CALLBACK_TIME_FACTOR = 10
_CREDIT_STEP_SECONDS = 0.05
_SCAN_CREDIT_FACTOR = 3  # Of the judge's time for the same values.

_encode = msgspec.msgpack.Encoder().encode
_reply_decoder = msgspec.msgpack.Decoder(Reply)
_summary_decoder = msgspec.msgpack.Decoder(LoadSummary)


class SandboxSession(Session):
    def __init__(
        self,
        load_job: LoadJob,
        data_files: dict[str, bytes],
        replacements: Replacements,
        *,
        starts_tainted: bool,
    ) -> None:
        """`starts_tainted` means that `data_files` or `replacements` are hidden from the student."""
        self._process: SandboxProcess | None = None
        self._log: MessageLog | None = None
        self._load_job, self._data_files, self._replacements, self.starts_tainted = (
            load_job,
            data_files,
            replacements,
            starts_tainted,
        )
        self.submitted_files = load_job.files
        super().__init__()

    def begin_check(self, seed: int, cpu_seconds: float, *, hidden: bool) -> None:
        if self._process is None:
            super().begin_check(seed, cpu_seconds, hidden=hidden)  # Loading may invoke callbacks.
            self._start_process()
        super().begin_check(seed, cpu_seconds, hidden=hidden)
        self.tainted |= hidden
        if not (self._log and self._log.is_rereading):  # The time for the logged requests still counts.
            self._reset_limits(cpu_seconds)

    def is_stateless(self) -> bool:
        """Return whether `load_key` determines what the judge's end of the connection sends for a check."""
        connection = self.connection
        return not (
            self._process is None
            or self.deadline is not None
            or self.rebound_names
            or any(self._environment)
            or connection.values.entries
            or connection.mirror.roots
            or (
                connection.objects.imported.keys() != self._function_handles
                and connection.objects.find_unreferenced()
            )
        )

    def create_log(self, max_bytes: int, max_message_count: int) -> MessageLog:
        assert self._process
        return MessageLog(self._process, max_bytes, max_message_count)

    @contextmanager
    def reread_log(self, log: MessageLog) -> Iterator[None]:
        """Pass all messages through `log`, from its start. While it is reread, no proxy is released."""
        log.rewind()
        self._log = log
        objects = self.connection.objects
        last_handle = objects.last_handle
        objects.is_release_deferred = lambda: log.is_rereading
        try:
            yield
        finally:
            log.is_complete &= objects.last_handle == last_handle
            self._log, objects.is_release_deferred = None, lambda: False

    def _start_process(self) -> None:
        """Load the submission, leaving out each top-level statement that hangs or crashes."""
        load_job = self._load_job
        self.tainted = self.starts_tainted
        while True:
            try:
                try:
                    self._load_submission()
                except SandboxKilledError:
                    raise load_job.attribute_kill(self._step) from None
                return
            except (SandboxTimeoutError, SandboxCrashError) as fault:
                self.close()
                if (
                    self._step is None
                    or isinstance(fault, DeadlineExceeded)
                    or self._step in load_job.plan.skipped_steps
                    or len(load_job.plan.skipped_steps) >= _MAX_SKIPPED_STEPS
                ):
                    load_job.has_failed = True
                    raise GraderError(
                        f"The submission could not be loaded. It would be told: {fault}"
                    ) from None
                load_job.plan = replace(
                    load_job.plan, skipped_steps=(*load_job.plan.skipped_steps, self._step)
                )
            except BaseException:
                self.close()
                raise

    def _load_submission(self) -> None:
        load_job, seconds = self._load_job, self._load_job.limits.load_seconds
        handles = {
            name: self.connection.objects.export(function)
            for name, function in self._replacements.functions.items()
        }
        self.replacement_handles = self._replaced_names = {handle: name for name, handle in handles.items()}
        self.rebound_names.clear()
        self._environment = Environment()  # As the process has it.
        self._step: int | None = None
        sources: tuple[Source, ...] = ()
        load_request = LoadRequest(
            load_job.files,
            self._data_files,
            load_job.plan,
            handles,
            self._replacements.values,
            self._replacements.pure,
        )
        process = self._process = load_job.launcher.start()
        process.deadline = load_job.deadline
        deadline = time.monotonic() + _LOAD_TIME_FACTOR * seconds
        self.set_cpu_limit(seconds)
        process.send(_encode(Request("load", payload=_encode(load_request), seed=load_job.seed)))
        # Sources are sent before any student code runs, so that the code cannot forge what staff see.
        if (reply := self._await_reply(process)).kind == "read":
            sources = _decode_summary(reply).sources
            reply = self._await_reply(process)
        while reply.kind == "step":
            if time.monotonic() > deadline:
                raise CpuStarvationError("Loading took too long.")
            self._step = reply.number
            self.set_cpu_limit(seconds)
            reply = self._await_reply(process)
        self.summary = replace(_decode_summary(reply), sources=sources)
        self._add_function_proxies(reply)
        self.load_key = (reply.state.linked_message, tuple(self.summary.problems), self._replacements.key)
        if not self.starts_tainted:
            load_job.summaries.append(self.summary)
        if reason := self.summary.unreadable_reason[:2000]:
            # A process that has seen secrets must not write to the student, and a traceback is our fault.
            load_job.has_failed = "Traceback" in reason
            is_for_student = not (self.starts_tainted or load_job.has_failed)
            raise UnreadableSubmissionError(reason) if is_for_student else GraderError(reason)

    def _add_function_proxies(self, reply: Reply) -> None:
        """Take the graded functions from the `reply` to the load request, which saves a request for each."""
        try:
            message = self.connection.unpack(b"", reply.state)
            functions = dict(tuple.__iter__(message.value or ()))
        except (codec.CodecError, TypeError, ValueError):
            raise SandboxCrashError(MALFORMED_REPLY_MESSAGE) from None
        assign_addresses(self, message.new_remotes, "")
        self.top_level_proxies |= {name: value for name, value in functions.items() if is_proxy(value)}
        remotes = filter(None, map(get_remote, self.top_level_proxies.values()))
        self._function_handles = {remote.handle for remote in remotes}  # These are never released.

    def set_cpu_limit(self, seconds: float) -> None:
        self._mark_log_incomplete()
        self._reset_limits(seconds)

    def _mark_log_incomplete(self) -> None:
        if self._log:
            self._log.is_complete = False

    def _reset_limits(self, seconds: float) -> None:
        self._cpu_limit, self._charged_callback_count, self._callback_seconds = seconds, 0, 0.0
        self._exchange_count, self._credit_seconds, self._cpu_at_start = 0, 0.0, -1.0
        self.connection.scan_seconds = 0.0
        if self._process:
            self._process.set_cpu_limit(seconds)

    def set_deadline(self, deadline: float) -> None:
        self.deadline = deadline
        if self._process:
            self._process.deadline = deadline

    def _observe_text(self, text: str) -> None:
        super()._observe_text(text)
        roots = self.connection.mirror.roots
        roots += [root for root in dict.fromkeys(find_mirror_roots(text)) if root not in roots]

    def prepare_request(self) -> AbstractContextManager[object]:
        if self.callback_depth or not self.is_active:
            return NULL_CONTEXT
        environment = self.observe_environment()
        if not (any(environment) or any(self._environment)):
            return NULL_CONTEXT
        with ExitStack() as stack:
            if environment.patches:
                stack.enter_context(suspend_patches(environment.patches))
            if not is_same_environment(environment, self._environment):
                send_operation(get_top_level_address(self, ""), "configure", (tuple(environment), {}))
                self._environment = environment
            return stack.pop_all()

    def send_request(self, request: Request) -> Reply:
        process = self._process
        if process is None:
            raise self.fault or SandboxCrashError
        if self.deadline is not None and time.monotonic() > self.deadline:
            self.fault = DeadlineExceeded()
            raise self.fault
        process.deadline, kill_point = self.deadline, (request.operation, request.path, request.payload)
        try:
            self._credit_exchange(process)
            if request.state.linked_message:  # It holds the arguments, so `payload` is only for the call log.
                request = replace(request, payload=b"")
            (self._log or process).send(_encode(request))
            while (reply := self._await_reply(process)).kind == "step":
                pass
        except SandboxKilledError:
            self.fault = self._load_job.attribute_kill(kill_point)
            self.close()
            raise self.fault from None
        except (SandboxError, ForkServerError, IsolationError) as fault:
            self.fault = fault
            self.close()
            raise
        return reply

    def _await_reply(self, process: SandboxProcess) -> Reply:
        channel = self._log or process
        while (reply := _decode_message(_reply_decoder, channel.receive())).kind == "call_back":
            self._charge_callback(process)
            answer = self._handle_callback(reply)
            channel.send(_encode(Request("answer", payload=_encode(answer))))
        return reply

    def _charge_callback(self, process: SandboxProcess) -> None:
        self.callback_count += 1
        self._charged_callback_count += 1
        if (
            self._charged_callback_count > _CALLBACKS_PER_SECOND * self._cpu_limit
            or self.callback_depth > MAX_NESTING
        ):
            raise SandboxTimeoutError("Your code made too many calls without finishing.")
        self._credit_exchange(process)

    def _credit_exchange(self, process: SandboxProcess) -> None:
        """Extend the CPU limit of `process` by what the exchanges themselves have cost it."""
        self._exchange_count += 1
        scan_seconds = self.connection.scan_seconds
        if scan_seconds > _CALLBACK_TIME_FACTOR * self._cpu_limit:
            raise IsolationError("the check and the solution share too much mutable data for so many calls")
        credit_seconds = self._exchange_count * _EXCHANGE_CREDIT_SECONDS + _SCAN_CREDIT_FACTOR * scan_seconds
        if credit_seconds - self._credit_seconds >= _CREDIT_STEP_SECONDS:
            self._credit_seconds, cpu_used = credit_seconds, process.get_cpu_seconds()
            if self._cpu_at_start < 0:
                self._cpu_at_start = cpu_used
            process.set_cpu_limit(
                max(self._cpu_limit + credit_seconds - (cpu_used - self._cpu_at_start), 1e-3)
            )

    def count_iteration(self) -> None:
        super().count_iteration()
        if self.iteration_count > ITERATIONS_PER_SECOND * self._cpu_limit:
            self.close()
            self.raise_fault(SandboxTimeoutError("Your iterator gave too many items without finishing."))

    def _handle_callback(self, reply: Reply) -> Reply:
        if reply.number not in self.connection.objects.exported:
            raise SandboxCrashError(MALFORMED_REPLY_MESSAGE)
        name = self._replaced_names.get(reply.number)
        self.invoked_replacements.update(filter(None, [name]))
        is_silent = reply.operation == PURE_CALL_OPERATION and not reply.combined_output
        answers = self._replacements.answers.get(name or "") if is_silent else None
        remaining_seconds = _CALLBACK_TIME_FACTOR * self._cpu_limit - self._callback_seconds
        if answers and (cached := answers.get(reply.value)) and cached[1] < remaining_seconds:
            self._callback_seconds += cached[1]  # So that the limit does not depend on earlier submissions.
            return cached[0]
        start_time = time.process_time()
        try:
            with cpu_limit(remaining_seconds):  # The student chose the arguments.
                answer = self.invoke_callback(reply)
        finally:
            self._callback_seconds += (cpu_seconds := time.process_time() - start_time)
        if answers is not None:
            answers.store(reply.value, answer, cpu_seconds)
        return answer

    def has_file(self, path: str) -> bool:
        self._mark_log_incomplete()
        job = self._load_job
        return path == job.plan.file_name or any(f"/{name}".endswith(f"/{path}") for name in job.files)

    def get_cpu_seconds(self) -> float:
        return self._process.get_cpu_seconds() if self._process else 0.0

    def close(self) -> None:
        super().close()
        self._mark_log_incomplete()
        self._log = None
        if self._process:
            self._process.kill()
            self._process = None


def _decode_message[T](decoder: msgspec.msgpack.Decoder[T], message: bytes) -> T:
    try:
        return decoder.decode(message)
    except (msgspec.DecodeError, RecursionError, UnicodeError, OverflowError) as error:
        raise SandboxCrashError(MALFORMED_REPLY_MESSAGE) from error


def _decode_summary(reply: Reply) -> LoadSummary:
    return _decode_message(_summary_decoder, reply.value if len(reply.value) < _MAX_SUMMARY_BYTES else b"")
