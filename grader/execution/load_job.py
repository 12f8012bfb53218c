"""What a sandbox process loads: a submission, and the reference's replacements for follow-through."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from grader.config.rubric import Limits
from grader.rpc.load_plan import LoadPlan, LoadSummary
from grader.rpc.messages import Reply
from grader.sandbox.errors import (
    SandboxCrashError,
    SandboxError,
    SandboxKilledError,
)
from grader.sandbox.launcher import Launcher

_MAX_CACHED_ANSWER_BYTES = 4 << 20  # For each function.


@dataclass
class LoadJob:
    """A submission's files and load plan, updated with what earlier processes found while loading it."""

    files: dict[str, bytes]
    plan: LoadPlan
    limits: Limits
    launcher: Launcher
    seed: int
    deadline: float | None = None  # The time.monotonic() after which loading fails.
    summaries: list[LoadSummary] = field(default_factory=list)  # Of the untainted processes.
    has_failed: bool = False  # Loading exceeded its limits, or the loader raised an exception.
    kill_points: list[object] = field(default_factory=list)  # The load step or request at each `Killed`.

    def attribute_kill(self, point: object) -> SandboxError:
        """Return `Crashed` once a kill has repeated at one `point`, and until then `Killed`, for a retry."""
        self.kill_points.append(point)
        has_repeated = len(set(self.kill_points)) < len(self.kill_points)
        return SandboxCrashError() if has_repeated else SandboxKilledError()


class AnswerCache(dict[bytes, tuple[Reply, float]]):
    """By its encoded arguments, each answer of a pure function and the CPU seconds that it took."""

    _byte_count = 0

    def store(self, arguments: bytes, answer: Reply, cpu_seconds: float) -> None:
        self._byte_count += len(arguments) + len(answer.value) + 300
        if answer.kind == "value" and self._byte_count <= _MAX_CACHED_ANSWER_BYTES:
            self[arguments] = answer, cpu_seconds


@dataclass(frozen=True)
class Replacements:
    """The reference's functions and values that replace the student's in follow-through."""

    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    values: dict[str, bytes] = field(default_factory=dict)
    pure: bool = False
    key: Hashable = ()  # Equal for two instances of one assignment that behave alike.
    answers: Mapping[str, AnswerCache] = field(default_factory=dict)  # Of the pure `functions`, by name.
