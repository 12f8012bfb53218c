"""Finds why a question's checks fail. It may send hidden inputs, so it produces only fixed messages."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from grader.diagnosis import argument_misuse, behaviour, mistake_matching, relations
from grader.diagnosis.context import DiagnosisContext, ProbeTarget
from grader.diagnosis.function_evidence import Cause, FunctionEvidence, Observation
from grader.diagnosis.known_mistakes import CustomProbe
from grader.diagnosis.probes import Answer, Probe, accepts_other_answers
from grader.execution.call_log import CallSequence, LoggedCall, passes_functions
from grader.execution.check_runner import CheckRecord
from grader.execution.comparison import to_numeric_array
from grader.execution.value_formatting import format_value
from grader.models.result import CheckKind

_Detector = Callable[[FunctionEvidence], Cause | None]

_MAX_PROBES = 40
_DETECTORS = (
    mistake_matching.match_known_mistake,
    behaviour.detect_missing_result,
    behaviour.detect_non_finite,
    behaviour.detect_swapped_results,
    relations.detect_relation,
    behaviour.detect_state_between_calls,
    argument_misuse.detect_misused_arguments,
    behaviour.detect_swapped_shapes,
    behaviour.detect_parameter_order,
    behaviour.detect_wrong_value_count,
    behaviour.detect_wrong_item_order,
    behaviour.detect_undefined_name,
)
# These generalise from a few calls, so a cause that they find must also hold on fresh inputs.
_INDUCTIVE_DETECTORS = (
    behaviour.detect_swapped_results,
    relations.detect_relation,
    argument_misuse.detect_misused_arguments,
    behaviour.detect_wrong_item_order,
)
_CONFIRMING_CALL_COUNT = 15


class Failure(NamedTuple):
    name: str  # Empty if no single name is to blame.
    check_kind: CheckKind
    records: list[CheckRecord]
    cause: Cause | None = None


@dataclasses.dataclass
class CauseFinder:
    context: DiagnosisContext
    target: ProbeTarget
    question: str
    records: list[CheckRecord]
    public_only: bool
    behaviour_hash: str = ""  # Equal for submissions that give the same unexplained answers.

    def analyse_failures(
        self, check_kind: CheckKind, records: list[CheckRecord], *, is_blocked: bool
    ) -> list[Failure]:
        if any(record.verdict == "timed_out" for record in self.records):
            return [Failure("", check_kind, records)]
        graded_names = self.context.get_names_to_diagnose(self.question)
        custom_probes = self.context.answer_key.registry.probes
        probe_evidence = [
            self._collect_evidence(name, check_kind, dict.fromkeys(custom_probes[name]))
            for name in graded_names
            if name in custom_probes
        ]
        if (
            failures := _run_detector(mistake_matching.match_known_mistake, probe_evidence, records)
        ) or is_blocked:
            return failures
        names = [
            name
            for name in graded_names
            if name.partition(".")[0] not in self.context.baseline.nondeterministic_names
        ]
        evidence_list = [
            self._collect_evidence(name, check_kind, self._select_probes(name, check_kind, records))
            for name in names
        ]
        for detector in _DETECTORS:
            failures = _run_detector(detector, evidence_list, records)
            if detector in _INDUCTIVE_DETECTORS:
                failures = [f for f in failures if self._is_confirmed(f, detector, evidence_list)]
            if failures:
                return failures
        last_label = records[0].calls[-1].call_record.label if records[0].calls else ""
        failing_evidence = [
            evidence for evidence in (*probe_evidence, *evidence_list) if evidence.wrong_observations
        ]
        evidence = min(failing_evidence, key=lambda evidence: evidence.name != last_label, default=None)
        if evidence and not self.behaviour_hash:
            self.behaviour_hash = _hash_answers(observation.actual for observation in evidence.observations)
        return [Failure(evidence.name if evidence else "", check_kind, records)]

    def _is_confirmed(
        self, failure: Failure, detector: _Detector, evidence_list: list[FunctionEvidence]
    ) -> bool:
        """Return whether `detector` finds the cause of `failure` again with fresh inputs in the evidence."""
        if accepts_other_answers(self.records, self.context.answer_key):
            return False
        if failure.check_kind != "ordinary" or self.public_only:
            return True  # Ordinary inputs, or the examples, are among the evidence already.
        evidence = next(evidence for evidence in evidence_list if evidence.name == failure.name)
        calls = self.context.examples.get_fresh_calls(self.question, failure.name, _CONFIRMING_CALL_COUNT)
        fresh_evidence = self._collect_evidence(failure.name, failure.check_kind, dict.fromkeys(calls))
        observations = sorted(
            evidence.observations + fresh_evidence.observations, key=lambda o: not o.is_wrong
        )
        cause = detector(dataclasses.replace(evidence, observations=observations))
        return bool(cause and failure.cause and cause.code == failure.cause.code)

    def _select_probes(
        self, name: str, check_kind: CheckKind, failed_records: list[CheckRecord]
    ) -> dict[Probe, bool | None]:
        """Return the probes to compare, each mapped to whether it is wrong, or to None if the checks did not
        decide.
        """
        ordinary_checks = [record.check for record in self.records if record.check.kind == "ordinary"]
        calls = [call for check in ordinary_checks for call in self.context.baseline.calls.get(check.id, ())]
        # The reference run cannot store functions that a check passes, so use this run's calls.
        student_calls = (
            call for record in self.records if record.check in ordinary_checks for call in record.calls
        )
        calls += [call for call in student_calls if passes_functions((call.call_record, *call.sequence))]
        if check_kind == "edge":
            calls += [c for r in self.records if r.passed and r.check.kind == check_kind for c in r.calls]
        probes: dict[Probe, bool | None]
        probes = dict.fromkeys(
            _get_call_sequences(calls, name)[:_MAX_PROBES], None if check_kind == "ordinary" else False
        )
        if self.public_only and check_kind == "ordinary":  # Public calls alone prove little.
            probes |= dict.fromkeys(self.context.examples.get_examples(self.question, name, extreme=False))
        for record in failed_records[:_MAX_PROBES]:
            if check_kind == "stability":  # Right answers may differ here, so only the failing call counts.
                probes |= dict.fromkeys(_get_call_sequences(record.calls, name)[-1:], True)
            else:
                probes |= dict.fromkeys(_get_call_sequences(record.calls, name)[-5:])
        return probes

    def _collect_evidence(
        self, name: str, check_kind: CheckKind, probes: Mapping[Probe, bool | None]
    ) -> FunctionEvidence:
        candidates = [
            build_observation(self.context, name, probe, self.target.query(probe), is_wrong)
            for probe, is_wrong in probes.items()
        ]
        observations = sorted(filter(None, candidates), key=lambda observation: not observation.is_wrong)
        parameters = self.context.baseline.parameters.get(name, {})
        return FunctionEvidence(
            name, check_kind, observations, self.context.answer_key, self.target.query, parameters
        )


def build_observation(
    context: DiagnosisContext, name: str, probe: Probe, actual: Answer | None, is_wrong: bool | None = None
) -> Observation | None:
    answer_key = context.answer_key
    expected = answer_key.get_expected(probe)
    if actual is None or expected is None:
        return None
    if expected.raised and not isinstance(probe, CustomProbe) and passes_functions(probe):
        return None  # A stateful function argument may be exhausted.
    if expected.raised:  # The task fixes at most the exception's type, which the checks judge.
        is_wrong = actual.raised is None
    if is_wrong is None:
        is_wrong = not answer_key.are_equivalent(probe, actual, expected)
    label = name if isinstance(probe, CustomProbe) else probe[-1].label
    return Observation(probe, actual, expected, is_wrong, context.baseline.parameters.get(label, {}))


def _run_detector(
    detector: _Detector,
    evidence_list: list[FunctionEvidence],
    records: list[CheckRecord],
) -> list[Failure]:
    failures_by_code: dict[str, Failure] = {}
    for evidence in evidence_list:
        if evidence.wrong_observations and (cause := detector(evidence)):
            failures_by_code.setdefault(
                cause.code, Failure(evidence.name, evidence.check_kind, records, cause)
            )
    return list(failures_by_code.values())


def _get_call_sequences(calls: Iterable[LoggedCall], name: str) -> list[CallSequence]:
    answered_calls = (
        call for call in calls if call.is_plain_data and call.call_record.operation != "parameters"
    )
    return list(
        dict.fromkeys(
            call.sequence
            for call in answered_calls
            if any(call_record.targets_name(name) for call_record in call.sequence)
        )
    )


def _hash_answers(answers: Iterable[Answer]) -> str:
    def format_rounded(value: object) -> str:
        if isinstance(value, tuple):
            return "|".join(map(format_rounded, value))
        array = to_numeric_array(value)
        return (
            format_value(value)
            if array is None
            else " ".join(f"{x:.3g}" for x in np.round(array.ravel()[:50], 9) + 0)
        )

    texts = [
        answer.raised.mro_names[0]
        if answer.raised and answer.raised.mro_names
        else format_rounded(answer.value)
        for answer in answers
    ]
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]
