"""The recorded results that replace the reference and mistakes.py in a handout.

Values are stored in the codec's format, so the recording loads identically with any numpy on any platform.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.diagnosis.baseline import Baseline
from grader.diagnosis.known_mistakes import Mistake
from grader.diagnosis.probes import ReplyTable
from grader.execution.call_log import CallSequence
from grader.execution.check_selection import Check
from grader.execution.comparison import close
from grader.execution.fixtures import get_current_run
from grader.execution.session import NotRecordedError, Session
from grader.grading.reference_package import ModuleLayout
from grader.rpc import codec
from grader.rpc.load_plan import LoadSummary
from grader.rpc.messages import Reply, Request

RngDraw = tuple[str, bytes]  # The name of a method of the `rng` fixture, and its encoded result.


@dataclass
class Recording:
    questions: dict[str, list[Check]]  # The public checks.
    hidden_check_counts: dict[str, int]
    baseline: Baseline
    layout: ModuleLayout = field(default_factory=dict)  # Of a reference that is a directory.
    mistakes: list[Mistake] = field(default_factory=list)
    probe_results: ReplyTable = field(default_factory=dict)
    examples: dict[tuple[str, bool], list[CallSequence]] = field(default_factory=dict)
    draws: dict[str, list[RngDraw]] = field(default_factory=dict)  # By check id.
    exchanges: dict[str, list[tuple[Request, Reply]]] = field(default_factory=dict)


class RecordedReference(Session):
    summary = LoadSummary()

    def __init__(self, recording: Recording, rtol: float = 1e-6) -> None:
        """Arguments may be `rtol` away from those recorded: last digits differ between platforms."""
        self._recording, self._rtol = recording, rtol
        super().__init__()

    def begin_check(self, seed: int, cpu_seconds: float, *, hidden: bool) -> None:
        super().begin_check(seed, cpu_seconds, hidden=hidden)
        self._used_indices: set[int] = set()

    def send_request(self, request: Request) -> Reply:
        recorded = self._recording.exchanges.get(get_current_run().check.id, [])
        same_target = [
            i
            for i, (other, _) in enumerate(recorded)
            if _get_request_target(other) == _get_request_target(request)
        ]
        matches = [i for i in same_target if recorded[i][0].payload == request.payload]
        matches = matches or [
            i for i in same_target if self._payloads_are_close(recorded[i][0].payload, request.payload)
        ]
        if not matches:
            raise NotRecordedError
        # An object may answer the same call differently later on.
        index = next((i for i in matches if i not in self._used_indices), matches[0])
        self._used_indices.add(index)
        return recorded[index][1]

    def _payloads_are_close(self, recorded: bytes, requested: bytes) -> bool:
        return close(
            codec.decode(requested, tuple), codec.decode(recorded, tuple), self._rtol, self._rtol * 1e-6
        )


def _get_request_target(request: Request) -> tuple[object, ...]:
    return request.operation, request.handle, request.path


class RecordedRng:
    """The `rng` fixture of a public check.

    It replays `draws`, since numpy's streams may change between versions.
    """

    def __init__(self, draws: list[RngDraw], seed: int) -> None:
        self._draws, self._position = draws, 0
        self._generator = np.random.default_rng(seed)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._generator, name)

        def draw_value(*args: Any, **kwargs: Any) -> Any:
            if self._position == len(self._draws):
                value = method(*args, **kwargs)
                self._draws.append((name, codec.encode(args[0] if name == "shuffle" else value)))
            recorded_name, recorded = self._draws[self._position]
            self._position += 1
            if recorded_name != name:
                raise NotRecordedError
            if name != "shuffle":
                return codec.decode(recorded)
            args[0][:] = codec.decode(recorded)
            return None

        return draw_value
