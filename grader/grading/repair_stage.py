"""The last stage of the pipeline: locate faulty lines, and charge once for a fault in shared code.

Candidates and patched files may contain fragments of the reference, so every process here starts tainted.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from grader.diagnosis.repair.evaluator import SearchAbortedError
from grader.diagnosis.repair.patch import patch_files, patch_sources
from grader.diagnosis.repair.question_repair import QuestionRepairer, Repair
from grader.diagnosis.repair.reference_code import read_reference_code
from grader.diagnosis.repair.submission_code import SubmissionCode
from grader.diagnosis.repair.top_level import find_ungraded_dependencies, parse_statements
from grader.execution.check_runner import CheckRecord, HoldError, run_check
from grader.execution.check_selection import Check, get_tolerances
from grader.execution.comparison import active_tolerances
from grader.execution.fixtures import CheckRun
from grader.execution.session import Session
from grader.grading.check_round import CheckRound
from grader.grading.context import GradingContext
from grader.grading.follow_through import ReplacedNames
from grader.grading.options import GradingOptions
from grader.grading.question_state import QuestionState
from grader.models.errors import GraderError
from grader.models.result import Finding
from grader.rpc.candidates import TOP_LEVEL
from grader.rpc.load_plan import LoadSummary
from grader.sandbox.errors import SandboxCrashError, SandboxTimeoutError

# Opens a tainted session on other files than the submitted ones. The bool requests the grading-only data.
TaintedSessionFactory = Callable[[Mapping[str, bytes], ReplacedNames, bool], Session]
# What edited code can cause. Any other error is the grader's, and is handled as in every stage.
_CANDIDATE_ERRORS = (SearchAbortedError, SandboxTimeoutError, SandboxCrashError, HoldError, GraderError)
_MAX_SEARCHES = 8  # For one submission.
_UNREPAIRABLE_KINDS = ("syntax", "forbidden", "missing", "blocked")


class _DeferredRepair(NamedTuple):
    state: QuestionState
    repair: Repair
    repeat_search: Callable[[], Repair | None]  # It verifies each patch that it finds.


class RepairStage:
    def __init__(
        self,
        context: GradingContext,
        options: GradingOptions,
        files: Mapping[str, bytes],
        summary: LoadSummary,
        open_session: TaintedSessionFactory,
    ) -> None:
        self._context, self._options, self._files = context, options, files
        self._sources, self._open_session = summary.sources, open_session
        self._search_session: tuple[ReplacedNames, Session] | None = None
        self._repairs: list[Repair] = []
        self._missing_file_locations = [
            note.location for note in summary.notes if note.location and "FileNotFoundError" in note.message
        ]

    def repair_questions(self, states: Sequence[QuestionState]) -> None:
        """Update the findings, the patch and, after a fault in shared code, the records of `states`."""
        if self._context.baseline.plan.replay:  # Each check runs the cells again, which discards a candidate.
            return
        # A candidate must pass all of a question's checks, and one with `isolation: shared` cannot run here.
        failed_states = [s for s in states if s.has_failed() and not any(check.shared for check in s.checks)]
        # A known mistake needs a search only if it may lie in code that a later failed question shares.
        if not self._context.reference or (
            len(failed_states) < 2 and all(map(self._has_known_mistake, failed_states))
        ):
            return
        try:
            self._repair_failed_questions(states, failed_states)
        finally:
            self._close_search_session()

    def _repair_failed_questions(
        self, states: Sequence[QuestionState], failed_states: list[QuestionState]
    ) -> None:
        self._statements = parse_statements(self._sources)
        graded_names = self._context.baseline.plan.names
        dependencies = [
            find_ungraded_dependencies(self._statements, s.names, graded_names) for s in failed_states
        ]
        self._passed_dependencies = [
            (s, find_ungraded_dependencies(self._statements, s.names, graded_names))
            for s in states
            if not (s.has_failed() or s.replaced_names)
        ]
        # All that each question uses, with the graded names.
        used_names = [find_ungraded_dependencies(self._statements, s.names, ()) for s in states]
        use_counts = Counter(name for names in used_names for name in names)
        exclusive_names = [name for name, count in use_counts.items() if count == 1]
        deferred: list[_DeferredRepair] = []
        search_count = 0
        for index, state in enumerate(failed_states):
            for repair in self._repairs:
                if state.has_failed() and any(
                    n.partition(".")[0] in dependencies[index] for n in repair.shared_names
                ):
                    self._follow_through(state, repair)
            later_dependencies = (
                dependencies[index + 1 :] if self._context.assignment.rubric.follow_through else ()
            )
            shared_names = dependencies[index] & set().union(*later_dependencies)
            is_named = self._has_known_mistake(state)
            if (
                search_count == _MAX_SEARCHES
                or not self._is_repairable(state)
                or (is_named and not shared_names)
            ):
                continue
            search_count += 1
            search = partial(self._find_repair, state, shared_names, edits_only_shared=is_named)
            # Later questions need to know at once whether the fault lies in shared code.
            found_repair = search(
                deferrable_names=() if shared_names or state.replaced_names else exclusive_names
            )
            if found_repair and found_repair.needs_verification:
                deferred.append(_DeferredRepair(state, found_repair, partial(search, deferrable_names=())))
            else:
                self._report_repair(state, found_repair)
            self._repairs += filter(None, [found_repair])
        self._verify_deferred(deferred)

    def _verify_deferred(self, deferred: Sequence[_DeferredRepair]) -> None:
        """Verify patches in one process. Each edits only functions that no other question uses."""
        if not deferred:
            return
        self._close_search_session()
        checks = [check for item in deferred for check in item.state.checks]
        try:
            records = self._run_checks(
                deferred[0].state, self._apply_repairs(*(d.repair for d in deferred)), checks
            )
        except _CANDIDATE_ERRORS:
            records = []
        passed_ids = {record.check.id for record in records if record.passed}
        edited_names = [{edit.function.definition.name for edit in item.repair.edits} for item in deferred]
        for (state, repair, repeat_search), repaired_names in zip(deferred, edited_names, strict=True):
            # An edit may add a call of one of `other_names`.
            other_names = set().union(*edited_names) - repaired_names
            is_independent = not any(name in e.edit.replacement for e in repair.edits for name in other_names)
            is_verified = is_independent and all(check.id in passed_ids for check in state.checks)
            self._report_repair(state, repair if is_verified else repeat_search())

    def _apply_repairs(self, *repairs: Repair) -> dict[str, bytes]:
        """Return the submitted files with all of `repairs`."""
        changes = (change for repair in repairs for change in repair.changes)
        return patch_files(self._files, patch_sources(self._sources, changes))

    def _report_repair(self, state: QuestionState, repair: Repair | None) -> None:
        """Give `state` the patch of `repair`, and its findings unless a known mistake names the cause."""
        if not repair:
            return
        state.patch, state.patch_group = repair.patch, repair.patch_group
        if self._has_known_mistake(state):
            return
        adopted = self._context.loaded.registry.adopted_mistakes.get((state.question_id, repair.patch_group))
        findings = [Finding("mistake", adopted.code, adopted.message)] if adopted else []
        findings += [*state.findings, *repair.findings]
        state.findings = tuple(sorted(findings, key=lambda finding: finding.kind == "note"))

    def _has_known_mistake(self, state: QuestionState) -> bool:
        known_codes = {mistake.code for mistake in self._context.mistakes}
        return any(finding.code in known_codes for finding in state.findings)

    def _is_repairable(self, state: QuestionState) -> bool:
        labels = self._context.baseline.labels_by_check
        failed_checks = [record.check for record in state.records if not record.passed]
        return (
            bool(failed_checks)
            and not any(finding.kind in _UNREPAIRABLE_KINDS for finding in state.findings)
            # Follow-through keeps the verdict of a check that calls only other questions' names.
            and not (state.replaced_names and not all(state.grades_any(labels[c.id]) for c in failed_checks))
        )

    def _follow_through(self, state: QuestionState, repair: Repair) -> None:
        """Grade `state` with the `repair` of an earlier question, which has paid for the fault."""
        try:
            patched_records = self._run_checks(state, self._apply_repairs(repair), state.checks)
        except _CANDIDATE_ERRORS:
            return
        labels = self._context.baseline.labels_by_check
        records = [
            new if new.passed != old.passed and state.grades_any(labels[old.check.id]) else old
            for old, new in zip(state.records, patched_records, strict=True)
        ]
        if state.compute_score(records) > state.compute_score(state.records):
            state.records = records
            state.substituted_names += repair.shared_names
            if not state.has_failed():
                state.findings, state.behaviour, state.plots = (), "", ()

    def _run_checks(
        self, state: QuestionState, files: Mapping[str, bytes], checks: Sequence[Check]
    ) -> list[CheckRecord]:
        factory = partial(self._open_session, files, state.replaced_names)
        with closing(
            CheckRound(self._context, self._options, factory, frozenset(state.replaced_names))
        ) as check_round:
            check_round.run_checks(sorted(checks, key=lambda check: not check.public))
            return check_round.get_records(checks)

    def _get_regression_checks(self, state: QuestionState) -> list[Check]:
        """Return the checks of the passed questions that share ungraded code with `state`.

        A patch that breaks one of them changes code that is right.
        """
        graded_names = self._context.baseline.plan.names
        dependencies = find_ungraded_dependencies(self._statements, state.names, graded_names)
        return [
            check
            for other, other_dependencies in self._passed_dependencies
            if dependencies & other_dependencies
            for check in other.checks
            if not check.shared
        ]

    def _find_failed_check(
        self, state: QuestionState, files: dict[str, bytes], reseeds: bool
    ) -> Check | None:
        checks = state.checks
        records = self._run_checks(state, files, [*checks, *self._get_regression_checks(state)])
        failed = next((record.check for record in records if not record.passed), None)
        if failed or not reseeds or set(state.names) <= set(self._context.baseline.plan.variables):
            return failed
        with closing(self._open_search_session(state, files)) as session:
            hidden_checks = (check for check in checks if not check.public and check.kind == "ordinary")
            return next((c for c in hidden_checks if not self._run_check(session, c, "fresh").passed), None)

    def _open_search_session(self, state: QuestionState, files: Mapping[str, bytes]) -> Session:
        session = self._context.baseline.configure_session(
            self._open_session(files, state.replaced_names, True)
        )
        session.deadline = self._options.deadline
        return session

    def _run_check(self, session: Session, check: Check, seed_suffix: str = "") -> CheckRecord:
        context = self._context
        seed = (context.baseline.seed or context.assignment.seed) + seed_suffix
        run = CheckRun(
            check, session, context.reference, seed, context.assignment.data_directory, context.make_rng
        )
        try:
            return run_check(context.suite, run, write_back=check.id in context.baseline.in_place_checks)
        finally:
            context.suite.teardown_fixtures()  # A fixture may hold an object of one candidate.

    def _find_repair(
        self,
        state: QuestionState,
        shared_names: set[str],
        *,
        edits_only_shared: bool,
        deferrable_names: Collection[str],
    ) -> Repair | None:
        context = self._context
        code = SubmissionCode(
            self._sources,
            self._statements,
            read_reference_code(context.assignment.reference),
            state.names,
            context.baseline.plan.names,
            shared_names,
            passed_names={name for s, names in self._passed_dependencies for name in (*s.names, *names)},
            earlier_edits=[edit for repair in self._repairs for edit in repair.edits],
            edits_only_shared=edits_only_shared,
        )
        edits_top_level = code.get_function(TOP_LEVEL) is not None
        if not edits_top_level and any(finding.code == "statement_failed" for finding in state.findings):
            return None  # An import or a definition failed, and no edit changes those.
        grades_variable = not set(state.names).isdisjoint(context.baseline.plan.variables)
        if not grades_variable and any(map(code.needs_statement, self._missing_file_locations)):
            return (
                None  # No edit supplies a file. For a variable, the reference's statement may name another.
            )
        active_tolerances.set(get_tolerances(context.assignment, state.question))
        try:
            session = self._get_search_session(state)
            return QuestionRepairer(
                context.diagnosis,
                code,
                self._files,
                state.records,
                session,
                partial(self._run_check, session),
                partial(self._find_failed_check, state),
                can_change_marks=bool(shared_names),
                deferrable_names=deferrable_names,
                causes=[finding for finding in state.findings if finding.kind == "mistake"],
            ).find_repair()
        except _CANDIDATE_ERRORS:
            self._close_search_session()
            return None
        finally:
            if edits_top_level:  # Its candidates have rebound global variables.
                self._close_search_session()

    def _get_search_session(self, state: QuestionState) -> Session:
        """Return a session on the submitted files, which is that of the last search if it suits `state`."""
        if not self._search_session or self._search_session[0] != state.replaced_names:
            self._close_search_session()
            session = self._open_search_session(state, self._files)
            session.summary = replace(session.summary, problems={})  # A candidate may define those names.
            self._search_session = state.replaced_names, session
        return self._search_session[1]

    def _close_search_session(self) -> None:
        if self._search_session:
            self._search_session[1].close()
        self._search_session = None
