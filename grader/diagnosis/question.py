"""Diagnoses one question: a known mistake, else a generic relation, else only the difference."""

from collections.abc import Callable

from grader.diagnosis.basic_findings import (
    build_execution_findings,
    build_fix_first_finding,
    build_mutation_findings,
)
from grader.diagnosis.causes import CauseFinder, Failure
from grader.diagnosis.context import DiagnosisContext, ProbeTarget
from grader.diagnosis.failure_findings import FindingBuilder
from grader.execution.awards import NoCreditError
from grader.execution.call_log import CallSequence
from grader.execution.check_runner import CheckRecord, MutatedInputsError
from grader.execution.check_selection import get_tolerances
from grader.execution.comparison import active_tolerances
from grader.execution.session import MissingNameError
from grader.models.result import CheckKind, Finding
from grader.rpc.load_plan import LoadSummary

_PREFETCHED_EXAMPLES = 2


class Diagnosis:
    def __init__(
        self,
        context: DiagnosisContext,
        target: ProbeTarget,
        question: str,
        records: list[CheckRecord],
        summary: LoadSummary,
        *,
        public_only: bool,
        on_example: Callable[[str, CallSequence], object] | None,
    ) -> None:
        self.context = context
        self.question, self.records, self.summary = question, records, summary
        self._cause_finder = CauseFinder(context, target, question, records, public_only=public_only)
        self._finding_builder = FindingBuilder(context, question, records, summary, target, on_example)
        self._tolerances = get_tolerances(
            self.context.assignment, self.context.assignment.rubric.questions[question]
        )
        self._failures: list[Failure] = []
        self._definite_findings: list[Finding] = []
        self._names = context.get_names_to_diagnose(question)

    @property
    def behaviour_hash(self) -> str:
        return self._cause_finder.behaviour_hash

    def prefetch_examples(self) -> None:
        """Run the likeliest examples now, to avoid starting an untainted process later."""
        if any(isinstance(record.error, MissingNameError) for record in self.records):
            return
        active_tolerances.set(self._tolerances)
        for name in self._names:
            wrong_examples = (
                example
                for example in self._finding_builder.iter_examples(name, "ordinary")
                if example.is_wrong
            )
            for _ in zip(range(_PREFETCHED_EXAMPLES), wrong_examples, strict=False):
                pass

    def find_causes(self, failed_dependencies: list[str]) -> None:
        failed_records = [record for record in self.records if not record.passed]
        if not failed_records:
            return
        active_tolerances.set(self._tolerances)
        self._definite_findings = build_execution_findings(
            failed_records,
            self.summary,
            self.context.baseline.names_by_question[self.question],
            failed_dependencies,
        )
        wrong_records = [
            r
            for r in failed_records
            if r.verdict == "failed"
            and not isinstance(r.error, MissingNameError | MutatedInputsError | NoCreditError)
        ]
        # A probe can judge a variable or method relative to the student's own earlier answers.
        dependent_names = [
            name for name in self._names if "." in name or name in self.context.baseline.plan.variables
        ]
        has_custom_probe = any(name in self.context.answer_key.registry.probes for name in dependent_names)
        if wrong_records and failed_dependencies and not has_custom_probe:
            self._definite_findings.append(build_fix_first_finding(failed_dependencies))
            return
        check_kinds: tuple[CheckKind, ...] = ("edge", "stability")
        if any(record.check.kind == "ordinary" for record in wrong_records):
            check_kinds = ("ordinary",)
        for check_kind in check_kinds:
            if records := [record for record in wrong_records if record.check.kind == check_kind]:
                self._failures += self._cause_finder.analyse_failures(
                    check_kind, records, is_blocked=bool(failed_dependencies)
                )
        if failed_dependencies and wrong_records and not any(failure.cause for failure in self._failures):
            self._definite_findings.append(build_fix_first_finding(failed_dependencies))
            self._failures = []

    def build_findings(self) -> tuple[Finding, ...]:
        active_tolerances.set(self._tolerances)
        failure_findings = [self._finding_builder.build_finding(failure) for failure in self._failures]
        return (
            *self._definite_findings,
            *failure_findings,
            *build_mutation_findings(self.records, self.context.baseline),
        )
