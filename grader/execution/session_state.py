"""What a session with one solution records about the running check, and the errors that end a check."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, NoReturn

from grader.execution.call_log import LoggedCall
from grader.models.result import Finding
from grader.rpc.connection import Connection
from grader.rpc.load_plan import LoadSummary
from grader.rpc.messages import EMPTY_STATE, Reply, Request, SharedState
from grader.worker import seeding
from grader.worker.modes import WATCH_RANDOM_MODE, get_modes

MALFORMED_REPLY_MESSAGE = "Your code sent an answer that could not be read."
SHARED_ISOLATION_HINT = "Set `isolation: shared` for this check, to run it in the submission's process."


class MissingNameError(BaseException):
    """The solution has no usable definition of `name`.

    A BaseException, so that `except Exception` cannot hide it.
    """

    def __init__(self, name: str, finding: Finding | None = None) -> None:
        super().__init__(f"`{name}` is not defined.")
        self.name, self.finding = name, finding


class NotRecordedError(BaseException):
    """The handout has no recorded answer for this call, so the check can run only at grading."""


class UndecidableError(BaseException):
    """Either verdict could be wrong, so the result is held."""


class IsolationError(UndecidableError):
    """The check's verdict across two processes could differ from plain pytest's, because of `cause`."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)

    def __str__(self) -> str:
        return f"{self.args[0]}. {SHARED_ISOLATION_HINT}"


class SessionState(ABC):
    summary: LoadSummary
    connection: Connection
    tainted = False  # It has received hidden data, so none of its output may reach the student.
    starts_tainted = False  # It is tainted from the start.
    deadline: float | None = None  # The time.monotonic() after which sandboxed calls time out.
    generation = 0  # Incremented when the process ends and its objects are lost.
    graded_names: Collection[str] = ()
    reference_names: Collection[str] | None = None  # The reference's names. Any other is an AttributeError.
    # By check id, the operations in which the reference's objects took part. None trusts every object.
    operators: Mapping[str, Collection[str]] | None = None
    callback_depth = 0
    is_active = False  # A check is running.
    direct_module: ModuleType | None = None  # If set, a check uses this module itself, with no proxy.
    is_graded = False  # It plays the student, so a check may use only what reaches a sandbox.
    data_directory = ""  # The course's, which a sandbox cannot read.
    check_id = ""

    def __init__(self) -> None:
        self.top_level_proxies: dict[str, Any] = {}
        self.rebound_names: set[str] = set()  # The top-level names that a check has set or deleted.

    def begin_check(self, seed: int, cpu_seconds: float, *, hidden: bool) -> None:
        """Start a check: set `seed` and the `cpu_seconds` limit, and clear the call log."""
        self.calls: list[LoggedCall] = []
        self.fetched_callables: dict[str, None] = {}  # Graded names that were read without a log entry.
        self.fault: BaseException | None = None
        self.invoked_replacements: set[str] = set()  # The replaced names that the check reached.
        self.stop_iterations: list[BaseException] = []  # Raised by operations other than `next`.
        self.unverified_claim = ""  # Why the check cannot pass: it took an object's word for a comparison.
        self.has_revealed_operand = False  # An object that should have been data saw what it is compared to.
        self.output: list[tuple[str, str]] = []  # The stdout and stderr of the calls in progress.
        self.object_access_count = 0  # How often the solution has used a check's object other than by a call.
        self.iteration_count = 0
        self.callback_count = 0  # From a sandbox, whether or not a cache answered them.
        self.check_seconds = cpu_seconds
        self.write_back = False
        self.shares_generators = False  # The check may notice that the solution has used a global generator.
        self.is_replay = False  # Logged calls are sent again, and no code of a check runs between them.
        self._reseed_count = 0  # Only counted with `shares_generators`.
        self.watches_generators = False  # The solution reports its draws from the global generators.
        self.random_digest = 0  # Of the solution's generators, after the last draw that it reported.
        self.is_patched = False  # The check has changed the solution's names or its environment.
        self.shares_files = False  # The check has passed a temporary path, so its files may be answers.
        self.inexact_class_name = ""  # Of a proxy that compiled code would not take for its base class.
        self.is_active, self.check_id, self.thread_id = True, "", threading.get_ident()
        self._seed: int | None = seed
        self._seed_count = seeding.get_seed_call_count()

    def resend_generators(self) -> None:
        """Send the state of this process's global generators with the next request."""
        self._seed_count = -1

    def build_request(
        self,
        operation: str,
        handle: int,
        path: tuple[str, ...],
        payload: bytes,
        state: SharedState = EMPTY_STATE,
    ) -> Request:
        seed: int | bytes | None = self._seed
        if self._seed_count != (seed_count := seeding.get_seed_call_count()):
            self._reseed_count += self.shares_generators
            self.watches_generators |= self.shares_generators
            seed = seeding.encode_state(self._reseed_count)
        self._seed, self._seed_count = None, seed_count
        modes = (*get_modes(), WATCH_RANDOM_MODE) if self.watches_generators else get_modes()
        return Request(operation, handle, path, payload, seed, modes, self.write_back, state)

    def raise_fault(self, fault: BaseException) -> NoReturn:
        """End the check with `fault`, even if the check catches it."""
        __tracebackhide__ = True
        self.fault = fault
        raise fault

    @abstractmethod
    def prepare_request(self) -> AbstractContextManager[object]:
        """Bring the solution's environment up to date. The request is made within the returned context."""

    @abstractmethod
    def send_request(self, request: Request) -> Reply: ...

    @abstractmethod
    def count_iteration(self) -> None:
        """Count one `next` on the solution's iterator, and end the check if there are too many."""

    @abstractmethod
    def close(self) -> None: ...
