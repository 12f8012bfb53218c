"""Builds the finding for a `Failure`. It quotes only a process that has seen no hidden input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from grader.diagnosis import behaviour
from grader.diagnosis.basic_findings import build_generic_finding
from grader.diagnosis.causes import Failure, build_observation
from grader.diagnosis.context import DiagnosisContext, ProbeTarget
from grader.diagnosis.evidence import (
    build_failure_example,
    format_call_sequence,
    format_error,
    format_failure_message,
    resolve_location,
)
from grader.diagnosis.function_evidence import Observation
from grader.diagnosis.known_mistakes import CustomProbe
from grader.diagnosis.probes import accepts_other_answers
from grader.execution.call_log import CallSequence
from grader.execution.check_runner import CheckRecord
from grader.execution.comparison import Comparison, MismatchError, active_tolerances
from grader.execution.value_formatting import format_value
from grader.models.result import CheckKind, Example, Finding
from grader.rpc.load_plan import LoadSummary
from grader.rpc.messages import ExceptionInfo


class _FailureExample(NamedTuple):
    example: Example | None = None
    raised: ExceptionInfo | None = None
    message: str = ""  # What is wrong with it, where the numbers do not show that.
    observation: Observation | None = None


@dataclass
class FindingBuilder:
    context: DiagnosisContext
    question: str
    records: list[CheckRecord]
    summary: LoadSummary
    target: ProbeTarget
    on_example: Callable[[str, CallSequence], object] | None

    def iter_examples(self, name: str, check_kind: CheckKind) -> Iterator[Observation]:
        calls = self.context.examples.get_examples(self.question, name, extreme=check_kind == "stability")
        for call in calls:
            if example := build_observation(self.context, name, call, self.target.query_public(call)):
                yield example

    def build_finding(self, failure: Failure) -> Finding:
        cause, name = failure.cause, failure.name or self.question
        errors = [record.raised for record in failure.records]
        if errors[0] and all(error and "builtins.NotImplementedError" in error.mro_names for error in errors):
            location = resolve_location(errors[0].location, self.summary)
            return Finding("missing", "not_written", f"`{name}` is not written yet.", location)
        failure_example = self._find_failure_example(failure)
        if cause and cause.code == "undefined_name":  # The line must be that of the name.
            errors = [error for error in errors if error and "builtins.NameError" in error.mro_names]
        elif cause and not all(errors):  # Some calls fail without an error, so its line is another fault's.
            errors = []
        raised = failure_example.raised or next(filter(None, errors), None)
        location = resolve_location(raised.location, self.summary) if raised else None
        explanation = failure_example.raised.explanation if failure_example.raised else None
        if explanation and (not cause or cause.code == "undefined_name"):
            finding = explanation
            location = resolve_location(explanation.location, self.summary) or location
        elif cause:
            observation = failure_example.observation
            message = f"{cause.message} {cause.format_detail(observation) if observation else ''}".strip()
            finding = Finding("mistake" if cause.is_identified else "differs", cause.code, message)
        else:
            finding = build_generic_finding(
                name, failure.records, failure_example.raised, failure_example.message
            )
            if finding.code == "raised" and failure_example.example and not failure_example.raised:
                message = f"{finding.message} In this example it answers, but wrongly."
                finding = replace(finding, message=message)
        return replace(finding, location=location, example=failure_example.example)

    def _find_failure_example(self, failure: Failure) -> _FailureExample:
        """Return the smallest example that shows the failure, or else a public check that does."""
        examples = self.iter_examples(failure.name, failure.check_kind) if failure.name else ()
        demonstrations = (example for example in examples if _demonstrates_failure(example, failure))
        if accepts_other_answers(self.records, self.context.answer_key):
            demonstrations = (example for example in demonstrations if example.actual.raised)
        observation = next(demonstrations, None)
        if observation and not observation.actual.raised and failure.records[0].raised:
            observation = next((example for example in demonstrations if example.actual.raised), observation)
        public_records = (record for record in failure.records if record.is_student_visible and record.calls)
        if failure.cause and failure.cause.code == "undefined_name":
            public_records = (
                r for r in public_records if r.raised and "builtins.NameError" in r.raised.mro_names
            )
        public_record = next(public_records, None)
        example: Example | None
        if observation:
            assert not isinstance(observation.probe, CustomProbe)
            call_sequence, raised, example = (
                observation.probe,
                observation.actual.raised,
                _to_example(observation, observation.probe),
            )
            difference = (
                None
                if raised
                else Comparison(active_tolerances.get()).find_difference(
                    observation.actual.value, observation.expected.value
                )
            )
        elif public_record:
            call, raised = public_record.calls[-1], public_record.raised
            call_sequence, example = call.sequence, build_failure_example(public_record)
            # The check's own message is more informative.
            if not (raised or isinstance(public_record.error, MismatchError)):
                return self._notify_example(
                    call_sequence, _FailureExample(example, message=format_failure_message(public_record))
                )
            difference = (
                public_record.error.difference if isinstance(public_record.error, MismatchError) else None
            )
        else:
            return _FailureExample()
        # With a custom equivalence, the reference's form is only one of the correct ones.
        has_custom_equivalence = (
            failure.name in self.context.answer_key.registry.equivalences and observation is not None
        )
        message = (
            difference.format_message()
            if difference and difference.aspect != "values" and not has_custom_equivalence
            else ""
        )
        return self._notify_example(call_sequence, _FailureExample(example, raised, message, observation))

    def _notify_example(
        self, call_sequence: CallSequence, failure_example: _FailureExample
    ) -> _FailureExample:
        if self.on_example:
            self.on_example(self.question, call_sequence)
        return failure_example


def _demonstrates_failure(example: Observation, failure: Failure) -> bool:
    if failure.cause and not failure.cause.is_shown_by(example):
        return False
    if failure.check_kind == "stability" and not (failure.cause and failure.cause.is_identified):
        return behaviour.is_non_finite(example.actual)
    return example.is_wrong


def _to_example(observation: Observation, call_sequence: CallSequence) -> Example:
    actual = observation.actual
    error = format_error(actual.raised) if actual.raised else ""
    return Example(
        format_call_sequence(call_sequence),
        "" if error else format_value(actual.value),
        format_value(observation.expected.value),
        error,
        actual.output,
    )
