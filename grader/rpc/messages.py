"""The messages between the judge and a worker. Values inside them are encoded by `codec`."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.models.result import Finding, Location
from grader.rpc.load_plan import LoadPlan

MAX_OUTPUT_CHARS = 4000  # Of one call's printed output, as the call log keeps it.
MAX_PRINTED_CHARS = 200_000  # Of one call's printed output, as a check can capture it.
MAX_WARNINGS = 64
MAX_LOG_RECORDS = 1000
MAX_LOG_ATTRIBUTE_BYTES = 32_000
PURE_CALL_OPERATION = "pure_call"  # A callback whose messages are standalone, and carry no SharedState.
BoundedText = Annotated[str, Meta(max_length=2 * MAX_OUTPUT_CHARS)]
PrintedText = Annotated[str, Meta(max_length=MAX_PRINTED_CHARS)]
# An exception's classes, as "module.Name".
MroNames = Annotated[tuple[BoundedText, ...], Meta(max_length=16)]
Modes = Annotated[tuple[BoundedText, ...], Meta(max_length=16)]  # See `worker.modes`.


class SharedState(Struct, frozen=True, omit_defaults=True):
    """What a message tells the other end's `Connection`. The default: the sender retains no shared value."""

    first_key: int = 0  # Of the identity table, for the first new value.
    linked_message: bytes = b""  # The message, if it has no standalone encoding.
    updates: bytes = b""  # Pairs of a key and the new content of its value.
    retains_values: bool = False
    released_keys: tuple[int, ...] = ()
    released_handles: tuple[int, ...] = ()
    mirror_roots: tuple[str, ...] = ()  # From the judge: more files and directories to mirror.
    file_changes: tuple[tuple[str, bytes | bool], ...] = ()


EMPTY_STATE = SharedState()


class Request(Struct, array_like=True):
    operation: str
    handle: int = 0  # 0 is the student's module.
    path: tuple[str, ...] = ()  # Attributes to follow from there.
    payload: bytes = b""  # (args, kwargs)
    seed: int | bytes | None = None  # See `seeding.reseed`.
    modes: Modes = ()
    write_back: bool = False
    state: SharedState = EMPTY_STATE


class LoadRequest(Struct, array_like=True):
    """The payload of the first request."""

    files: dict[str, bytes]
    data: dict[str, bytes]
    plan: LoadPlan
    callbacks: dict[str, int]  # Handles of the names that the judge implements.
    values: dict[str, bytes]  # Variables that the judge replaces.
    callbacks_are_pure: bool = False  # They keep no state, draw no random number and change no argument.


class ExceptionInfo(Struct, frozen=True, array_like=True):
    mro_names: MroNames
    message: BoundedText = ""
    location: Location | None = None
    explanation: Finding | None = None


class LogRecordInfo(Struct, frozen=True, array_like=True):
    logger_name: BoundedText
    level: int
    message: BoundedText
    attributes: Annotated[bytes, Meta(max_length=MAX_LOG_ATTRIBUTE_BYTES)] = b""  # An encoded dict.
    error: ExceptionInfo | None = None  # From `exc_info`.


class Reply(Struct, frozen=True, omit_defaults=True):
    kind: Literal["value", "callable", "raised", "unavailable", "unsupported", "call_back", "read", "step"]
    value: bytes = b""
    number: int = 0  # A callback's handle, or a load step.
    raised: ExceptionInfo | None = None
    output: PrintedText = ""
    stderr: PrintedText = ""
    changed: bytes = b""  # The arguments afterwards, if the call changed an input.
    warnings: Annotated[tuple[ExceptionInfo, ...], Meta(max_length=MAX_WARNINGS)] = ()
    log_records: Annotated[tuple[LogRecordInfo, ...], Meta(max_length=MAX_LOG_RECORDS)] = ()
    random_digest: int = 0  # Of the global generators' state, if the request asks and the call changed it.
    state: SharedState = EMPTY_STATE
    operation: BoundedText = "call"  # Of a callback.
    modes: Modes = ()  # Of a callback.
    is_input: bool = False  # Of a callback's answer: its value is protected as an input is.

    @property
    def combined_output(self) -> str:
        return self.output + self.stderr
