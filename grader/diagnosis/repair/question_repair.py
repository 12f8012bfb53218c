"""Runs the search for one failed question, and turns the edits that it finds into a `Repair`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.probes import Answer, accepts_other_answers
from grader.diagnosis.repair.answer_scores import CallTest
from grader.diagnosis.repair.evaluator import SandboxEvaluator
from grader.diagnosis.repair.fault_patterns import FaultDetector, find_unused_parameter
from grader.diagnosis.repair.function_text import AppliedEdit, Edit, FunctionText
from grader.diagnosis.repair.line_ranking import TestTrace
from grader.diagnosis.repair.patch import (
    EditableCode,
    format_diff,
    get_patch_group,
    patch_files,
    patch_sources,
)
from grader.diagnosis.repair.search import PartialRepair, RepairSearch
from grader.diagnosis.repair.submission_code import SubmissionCode
from grader.diagnosis.repair.variants import Variant
from grader.execution.call_log import CallSequence
from grader.execution.check_runner import CheckRecord
from grader.execution.check_selection import Check
from grader.execution.session import Session
from grader.models.result import FAULTY_LINES, PARTIAL_FIX, Finding, Location
from grader.rpc.candidates import TOP_LEVEL, Candidate

_MAX_CALL_TESTS = 24
_MAX_FRESH_TESTS = 60
_MAX_NUMERICAL_CALL_TESTS = 8
_MAX_NUMERICAL_FRESH_TESTS = 15
_NAMED_CAUSE_BUDGET_SHARE = 0.5  # The student has an explanation already, so the search only adds a line.
_LOCATED_CAUSE_BUDGET_SHARE = 0.2  # They have its line too, so it only adds a patch, as for a typo.
_MAX_CHECK_TESTS = 4
_MAX_VERIFICATIONS = 4


class Repair(NamedTuple):
    findings: tuple[Finding, ...]  # One for each faulty line.
    patch: str = ""
    patch_group: str = ""
    changes: tuple[tuple[EditableCode, str], ...] = ()  # The new text of each edited function.
    shared_names: tuple[str, ...] = ()  # The ungraded helpers and variables that it corrects.
    edits: tuple[AppliedEdit, ...] = ()
    needs_verification: bool = False  # It passes the search's tests, but the checks have not run on it.


class QuestionRepairer:
    def __init__(
        self,
        context: DiagnosisContext,
        code: SubmissionCode,
        files: Mapping[str, bytes],
        records: Sequence[CheckRecord],
        session: Session,
        run_check: Callable[[Check], CheckRecord],
        find_failed_check: Callable[[dict[str, bytes], bool], Check | None],
        *,
        causes: Sequence[Finding],
        can_change_marks: bool,
        deferrable_names: Collection[str],
    ) -> None:
        """`run_check` runs a check in `session`, whose output must never reach the student.

        `find_failed_check(files, reseeds)` grades the question on `files` in a new process. With `reseeds`,
        it also runs the hidden checks on other random inputs. `causes` are the mistakes named so far.
        The caller verifies a patch that edits only functions of `deferrable_names`.
        """
        self._context, self._code, self._files, self._records = context, code, files, records
        self._find_failed_check, self._causes = find_failed_check, causes
        self._can_change_marks, self._deferrable_names = can_change_marks, deferrable_names
        self._unverified_candidates: list[Candidate] = []
        self._question = records[0].check.question
        self._check_calls = self._get_check_calls()
        code.is_numerical = not self._check_calls or any(t.is_numerical for t in self._check_calls.values())
        self._evaluator = SandboxEvaluator(session, run_check, is_numerical=code.is_numerical)
        self._verifications_left = _MAX_VERIFICATIONS
        self._has_fresh_tests = False

    def find_repair(self) -> Repair | None:
        """Return a verified repair or, failing that, a `Repair` with no patch that names one fault."""
        code = self._code
        code.functions = self._evaluator.list_functions(code.filenames)
        top_level = code.get_function(TOP_LEVEL)
        original = {TOP_LEVEL: top_level.text} if top_level else {}
        traces = self._select_tests(original)
        fault = None if self._causes else self._find_fault(original, traces)
        causes = [fault] if fault else self._causes
        # The location of another cause is where an error was raised, which need not be the faulty line.
        if (fault or any(cause.code == "undefined_name" for cause in causes)) and not self._can_change_marks:
            self._evaluator.budget_share = _LOCATED_CAUSE_BUDGET_SHARE
        elif causes:
            self._evaluator.budget_share = _NAMED_CAUSE_BUDGET_SHARE
        search = RepairSearch(self._evaluator, code, self._verify_variant)
        if variant := search.find_repair(original, traces):
            return self._build_repair(variant)
        if search.partial_repair and not causes:
            fault = self._build_partial_finding(search.partial_repair)
        return Repair((fault,)) if fault else None

    def _build_partial_finding(self, repair: PartialRepair) -> Finding:
        index, edit, _, line = repair.variant.edits[0]
        description = (
            f"{edit.description}. A change of this line corrects returned value {repair.item_index + 1}, "
            "but not yet the whole answer"
        )
        return _build_finding(PARTIAL_FIX, self._locate_line(index, line), [description])

    def _find_fault(self, original: Candidate, traces: Sequence[TestTrace]) -> Finding | None:
        failing_tests = [test for test, trace in enumerate(traces) if trace.has_failed]
        defined_names = {info.qualified_name.rpartition(".")[2] for info in self._code.functions}

        def changes_failure(index: int, function: FunctionText, edit: Edit) -> bool:
            candidate = original | {index: function.apply_edit(edit)}
            (scores,) = self._evaluator.score_candidates([candidate], failing_tests)
            return any(
                score.has_returned and score != traces[test].score
                for score, test in zip(scores, failing_tests, strict=True)
                # Floats in an answer of another shape are compared exactly, so rounding would change it.
                if score.has_expected_shapes or not self._code.is_numerical
            )

        for index in sorted({index for test in failing_tests for index, _ in traces[test].covered_lines}):
            if not (function := self._code.get_function(index)):
                continue
            detector = FaultDetector(
                index, function, traces, defined_names, partial(changes_failure, index, function)
            )
            faults = detector.iter_faults()
            if not self._code.reference_is_random:
                faults = chain(faults, detector.find_random_draws())
            if counterpart := self._code.get_graded_counterpart(index):
                faults = chain(faults, find_unused_parameter(function, counterpart))
            for fault in faults:
                return _build_finding(fault.code, self._locate_line(index, fault.line), [fault.description])
        return None

    def _get_check_calls(self) -> dict[CallSequence, CallTest]:
        """Return the replayable calls that the checks made on the reference, those of failed checks first."""
        baseline = self._context.baseline
        names = baseline.names_by_question[self._question]
        tests: dict[CallSequence, CallTest] = {}
        if accepts_other_answers(self._records, self._context.answer_key):
            return tests
        for record in sorted(self._records, key=lambda record: record.passed):
            if record.check.kind == "stability" or record.check.id in baseline.in_place_checks:
                continue
            limit = _MAX_CALL_TESTS if record.passed else _MAX_CALL_TESTS * 2 // 3
            # The student's run stopped at the call that failed.
            for call in baseline.calls.get(record.check.id, [])[: max(len(record.calls), 1)][::-1][:4]:
                top_name = call.call_record.label.partition(".")[0]
                is_comparable = top_name not in (*baseline.nondeterministic_names, *baseline.plan.variables)
                if call.is_plain_data and is_comparable and len(tests) < limit:
                    expected = Answer.from_reply(call.reply)
                    if expected and any(r.targets_name(name) for r in call.sequence for name in names):
                        tests.setdefault(
                            call.sequence, CallTest(call.sequence, expected, self._context.answer_key)
                        )
        return tests

    def _select_tests(self, original: Candidate) -> list[TestTrace]:
        """Set the evaluator's tests, and return their traces on `original`."""
        context, evaluator = self._context, self._evaluator
        names = context.baseline.names_by_question[self._question] if self._check_calls else ()
        fresh_count = _MAX_NUMERICAL_FRESH_TESTS if self._code.is_numerical else _MAX_FRESH_TESTS
        fresh_calls = [
            call
            for name in names
            for call in context.examples.get_fresh_calls(self._question, name, fresh_count // len(names))
        ]
        answers = {call: context.answer_key.get_expected(call) for call in fresh_calls}
        fresh_tests = [
            CallTest(call, answer, context.answer_key) for call, answer in answers.items() if answer
        ]
        call_tests = list(self._check_calls.values())
        if self._code.is_numerical:  # Those of failed checks, and those that show what the checks accept.
            del call_tests[_MAX_NUMERICAL_CALL_TESTS : -_MAX_NUMERICAL_CALL_TESTS // 2]
        evaluator.tests = [*call_tests, *fresh_tests]
        traces = evaluator.trace_tests(original)
        failed_records = [record for record in self._records if not record.passed]
        failed_calls = {
            call.sequence for r in failed_records for call in context.baseline.calls.get(r.check.id, ())
        }
        wrong_calls = {
            test.sequence for test, trace in zip(call_tests, traces, strict=False) if trace.has_failed
        }
        accepted_calls = wrong_calls - failed_calls  # They differ from the reference's in a passed check.
        is_lenient = accepted_calls and all(record.kind != "ordinary" for record in failed_records)
        retained = [
            (test, trace)
            for index, (test, trace) in enumerate(zip((*call_tests, *fresh_tests), traces, strict=True))
            if test.sequence not in accepted_calls
            and not (is_lenient and index >= len(call_tests) and trace.has_failed)
        ]
        evaluator.tests = [test for test, _ in retained]
        self._has_fresh_tests = bool(fresh_tests)
        if wrong_calls & failed_calls:
            return [trace for _, trace in retained]
        passed_records = [] if retained else [record for record in self._records if record.passed]
        checks = [record.check for record in (*failed_records[:2], *passed_records)]
        evaluator.tests += checks[:_MAX_CHECK_TESTS]
        return evaluator.trace_tests(original)

    def _verify_variant(self, variant: Variant) -> bool:
        """Return whether the patched files pass every check. A check that fails becomes one of the tests."""
        evaluator = self._evaluator
        checks = [test for test in evaluator.tests if isinstance(test, Check)]
        if self._has_fresh_tests and not checks and self._can_defer(variant):
            self._unverified_candidates.append(variant.candidate)
            return True
        if not self._verifications_left or not all(
            evaluator.passes_check(variant.candidate, c) for c in checks
        ):
            return False
        self._verifications_left -= 1
        files = patch_files(self._files, patch_sources(self._code.sources, self._get_changes(variant)))
        failed_check = self._find_failed_check(files, not self._has_fresh_tests)
        if failed_check and failed_check not in checks:
            evaluator.tests.append(failed_check)
        return failed_check is None

    def _can_defer(self, variant: Variant) -> bool:
        return TOP_LEVEL not in variant.candidate and all(
            self._code.functions[index].qualified_name in self._deferrable_names
            for index in variant.candidate
        )

    def _get_changes(self, variant: Variant) -> tuple[tuple[EditableCode, str], ...]:
        texts = variant.candidate.items()
        return tuple((code, text) for index, text in texts if (code := self._code.get_code(index)))

    def _locate_line(self, index: int, function_line: int) -> Location:
        code = self._code.get_code(index)
        assert code
        source_index, line = code.origins[min(function_line - 2, len(code.origins) - 1)]
        source = self._code.sources[source_index]
        return Location(source.file, line, source.cell, source.text.split("\n")[line - 1].strip()[:300])

    def _build_repair(self, variant: Variant) -> Repair:
        descriptions: dict[Location, list[str]] = {}
        for index, edit, _, original_line in variant.edits:
            code = self._code.get_code(index)
            assert code
            location = self._locate_line(index, original_line)
            descriptions.setdefault(location, []).append(code.function.redact_description(edit.description))
        findings = [
            _build_finding(FAULTY_LINES, location, descriptions[location])
            for location in sorted(
                descriptions, key=lambda location: (location.file, location.cell or 0, location.line)
            )
        ]
        changes = self._get_changes(variant)
        shared_names = (self._code.get_shared_name(e.function_index, e.original_line) for e in variant.edits)
        return Repair(
            tuple(findings),
            format_diff(self._files, patch_sources(self._code.sources, changes)),
            get_patch_group(variant.edits),
            changes,
            tuple(dict.fromkeys(filter(None, shared_names))),
            variant.edits,
            variant.candidate in self._unverified_candidates,
        )


def _build_finding(code: str, location: Location, descriptions: Sequence[str]) -> Finding:
    prefix = "Line" if location.cell is None else f"Cell {location.cell}, line"
    message = f"{prefix} {location.line}: {', and '.join(dict.fromkeys(descriptions))}."
    return Finding("mistake", code, message, location)
