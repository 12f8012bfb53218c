"""Sends the same call to the student's code, the reference and the known mistakes."""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from grader.diagnosis.known_mistakes import CustomProbe, FeedbackRegistry, Mistake
from grader.execution.call_log import CallRecord, CallSequence, passes_functions
from grader.execution.check_runner import CheckRecord
from grader.execution.comparison import MismatchError, active_tolerances, close
from grader.execution.cpu_limit import cpu_limit
from grader.execution.proxy import (
    SolutionProxy,
    get_address,
    get_remote_attribute,
    get_top_level_address,
    is_proxy,
    perform_operation,
)
from grader.execution.session import IsolationError, MissingNameError, Session
from grader.rpc import codec
from grader.rpc.exceptions import get_mro_names, is_solution_error
from grader.rpc.messages import ExceptionInfo, Reply
from grader.sandbox.errors import SandboxCrashError, SandboxTimeoutError

Probe = CallSequence | CustomProbe
ReplyTable = dict[tuple[int, Probe], Reply | None]  # Keyed by `Mistake.number` or `REFERENCE_ID`.
REFERENCE_ID = -1
_PROBE_SEED = 1
_MAX_COMPARED_CALLS = 10
_MAX_CACHED_BYTES = 32 << 20
_COMPARED_BY_TYPE = {"builtins.ArithmeticError", "builtins.NameError"}  # Their messages vary with style.


_decode_arguments_cached = lru_cache(maxsize=32)(CallRecord.decode_arguments)


class Answer(NamedTuple):
    value: Any
    raised: ExceptionInfo | None = None
    output: str = ""
    encoded: bytes = b""

    @classmethod
    def from_reply(cls, reply: Reply | None) -> "Answer | None":
        if reply is None:
            return None
        return cls(
            None if reply.raised else codec.decode(reply.value),
            reply.raised,
            reply.combined_output,
            reply.value,
        )

    def raised_any(self, *names: str) -> bool:
        return self.raised is not None and any(f"builtins.{name}" in self.raised.mro_names for name in names)


def run_probe(
    session: Session, probe: Probe, registry: FeedbackRegistry, cpu_seconds: float, *, hidden: bool
) -> Reply | None:
    """Run `probe` in `session`. Return its reply, or None if that is not plain data or an exception."""
    session.begin_check(_PROBE_SEED, cpu_seconds, hidden=hidden)
    try:
        if isinstance(probe, CustomProbe):
            return Reply(
                "value", codec.encode(registry.functions[probe.number](SolutionProxy(lambda: session)))
            )
        session.is_replay = not passes_functions(probe)
        _replay_calls(session, probe)
    except (IsolationError, MissingNameError, SandboxTimeoutError, SandboxCrashError):
        return None
    except (Exception, SystemExit) as error:
        if not is_solution_error(error):
            return Reply("raised", raised=ExceptionInfo(get_mro_names(type(error)), str(error)[:200]))
    last_call = session.calls[-1] if session.calls else None
    return last_call.reply if last_call and last_call.is_plain_data else None


def _replay_calls(session: Session, call_sequence: CallSequence) -> None:
    results: list[Any] = []
    for call_record in call_sequence:
        if call_record.receiver_index < 0:
            address = get_top_level_address(session, call_record.label)._replace(path=call_record.path)
        elif is_proxy(receiver := results[call_record.receiver_index]):
            address = get_address(receiver, call_record.path, call_record.label)
        else:
            raise MissingNameError(call_record.label)
        if call_record.operation == "get":
            results.append(
                perform_operation(address, "get")
                if call_record is call_sequence[-1]
                else get_remote_attribute(address)
            )
        else:
            results.append(perform_operation(address, call_record.operation, *call_record.decode_arguments()))


class AnswerKey:
    """The answers of the reference and the known mistakes. A handout has only `recorded_replies`."""

    def __init__(
        self, registry: FeedbackRegistry, open_session: Callable[[int], Session | None], cpu_seconds: float
    ) -> None:
        self.registry, self._cpu_seconds = registry, cpu_seconds
        self.recorded_replies: ReplyTable = {}
        self._open_session = open_session
        self._answers: dict[tuple[int, Probe], Answer | None] = {}
        self._equivalences: dict[Hashable, bool] = {}
        self._cached_bytes = 0

    def get_expected(self, probe: Probe) -> Answer | None:
        return self._get_answer(REFERENCE_ID, probe)

    def get_mistake_answer(self, mistake: Mistake, probe: Probe) -> Answer | None:
        return self._get_answer(mistake.number, probe)

    def get_reply(self, solution_id: int, probe: Probe) -> Reply | None:
        if (solution_id, probe) in self.recorded_replies:
            return self.recorded_replies[solution_id, probe]
        # A known mistake may loop for ever, and so may the reference on a generated input.
        try:
            with cpu_limit(self._cpu_seconds):
                session = self._open_session(solution_id)  # This computes a mistaken variable.
                reply = run_probe(session, probe, self.registry, 0, hidden=True) if session else None
        except SandboxTimeoutError:
            return None
        if reply and reply.raised and reply.raised.mro_names[:1] == get_mro_names(SandboxTimeoutError)[:1]:
            return None
        return reply

    def _get_answer(self, solution_id: int, probe: Probe) -> Answer | None:
        if (solution_id, probe) in self._answers:
            return self._answers[solution_id, probe]
        reply = self.get_reply(solution_id, probe)
        answer = Answer.from_reply(reply)
        if self._cached_bytes < _MAX_CACHED_BYTES:
            self._answers[solution_id, probe] = answer
            size = (
                0
                if isinstance(probe, CustomProbe)
                else sum(len(call_record.payload) for call_record in probe)
            )
            self._cached_bytes += 1000 + size + 2 * len(reply.value if reply else b"")
        return answer

    def are_equivalent(self, probe: Probe, first: Answer | None, second: Answer | None) -> bool:
        """Return whether `first` and `second` agree in everything that the task specifies."""
        if first is None or second is None:
            return False
        if first.raised or second.raised:
            return bool(first.raised and second.raised and _is_same_exception(first.raised, second.raised))
        if first.encoded and first.encoded == second.encoded:
            return True
        # Each wrong answer meets every known mistake's, and a class gives few different wrong answers.
        key = probe, first.encoded, second.encoded, active_tolerances.get()
        if (is_equivalent := self._equivalences.get(key)) is None:
            is_equivalent = self._compare_values(probe, first, second)
            if first.encoded and second.encoded and self._cached_bytes < _MAX_CACHED_BYTES // 2:
                self._equivalences[key] = is_equivalent
                self._cached_bytes += 150 + len(first.encoded) + len(second.encoded)
        return is_equivalent

    def _compare_values(self, probe: Probe, first: Answer, second: Answer) -> bool:
        try:
            if close(first.value, second.value):
                return True
            if isinstance(probe, CustomProbe) or not (
                equivalent := self.registry.equivalences.get(probe[-1].label)
            ):
                return False
            args, kwargs = _decode_arguments_cached(probe[-1])
            return bool(equivalent(first.value, second.value, *args, **kwargs))
        except Exception:  # An answer can be anything.
            return False


def accepts_other_answers(records: Sequence[CheckRecord], answer_key: AnswerKey) -> bool:
    """Return whether a failed check accepted an answer that differs from the reference's, such as -v for v.

    A comparison with the reference then proves nothing. The cases of a parametrised check count as one check.
    """
    test_ids = {
        record.check.id.partition("[")[0]
        for record in records
        if record.verdict == "failed" and not isinstance(record.error, MismatchError)
    }
    for record in (record for record in records if record.check.id.partition("[")[0] in test_ids):
        # A check that fails by an assertion may have made several calls for it.
        accepted_calls = record.calls if record.passed else record.calls[:-1] if record.raised else []
        for call in accepted_calls[:_MAX_COMPARED_CALLS]:
            if call.sequence and call.is_plain_data and call.reply and not call.reply.raised:
                expected = answer_key.get_expected(call.sequence)
                if expected and not answer_key.are_equivalent(
                    call.sequence, Answer.from_reply(call.reply), expected
                ):
                    return True
    return False


def _is_same_exception(first: ExceptionInfo, second: ExceptionInfo) -> bool:
    if shared_types := _COMPARED_BY_TYPE.intersection(first.mro_names, second.mro_names):
        return "builtins.NameError" in shared_types or first.mro_names == second.mro_names
    return first.mro_names[:1] == second.mro_names[:1] and first.message == second.message
