"""Finds the checks to refuse: those whose verdict on the reference depends on the process boundary."""

import types
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from msgspec.structs import replace

from grader.config import Assignment
from grader.diagnosis.baseline import Baseline, runs_all_statements
from grader.execution.check_runner import CheckRecord, format_staff_message, run_check
from grader.execution.fixtures import CheckRun
from grader.execution.load_job import LoadJob, Replacements
from grader.execution.module_state import ModuleSnapshot
from grader.execution.sandbox_session import SandboxSession
from grader.execution.session import IsolationError, LocalSession, Session
from grader.execution.session_state import SHARED_ISOLATION_HINT
from grader.execution.suite import Suite
from grader.grading import course_modules
from grader.grading.reference_twin import ReferenceTwin
from grader.models.errors import GraderError
from grader.rpc.exceptions import is_solution_error
from grader.sandbox.errors import SandboxError
from grader.sandbox.launcher import Launcher


class IsolationCheck:
    """Runs checks on the reference again: with no proxy at all, and in a real sandbox."""

    def __init__(
        self, assignment: Assignment, suite: Suite, module: types.ModuleType, launcher: Launcher | None
    ) -> None:
        """Create it before the checks first run."""
        self._assignment, self._suite, self._module, self._launcher = assignment, suite, module, launcher
        self._snapshot = ModuleSnapshot(suite.get_modules(), suite.get_parameter_values())

    def find_refusals(self, records: list[CheckRecord], baseline: Baseline) -> dict[str, str]:
        """Return the reason for each refused check id. `records` are from the run through the proxy."""
        is_expensive = runs_all_statements(self._assignment, self._module)
        can_repeat = not (is_expensive or self._snapshot.has_changed())
        # Other checks are written for the grader's fixtures, so they have no meaning under plain pytest.
        plain_records = [
            record
            for record in records
            if can_repeat and not record.error and self._suite.is_plain_pytest(record.check)
        ]
        failed_records = [record for record in records if record.error]
        if not (plain_records or failed_records):
            return {}
        twin = ReferenceTwin(self._assignment, self._module)
        session = LocalSession({})
        session.direct_module = twin.module
        repeated_ids = {record.check.id for record in (*plain_records, *failed_records)}
        repeated_records = [record for record in records if record.check.id in repeated_ids]
        with twin.swap_modules():
            record_pairs = self._repeat_checks(repeated_records, session, baseline)
        refusals = {}
        for record, direct in record_pairs:
            if isinstance(record.error, IsolationError):
                refusals[record.check.id] = self._describe(record)
            elif record.error and not direct.error:
                refusals[record.check.id] = self._describe_difference(record, "across two processes")
            elif not direct.error:
                baseline.plain_checks.add(record.check.id)
            elif not (record.error or record.mutating_calls or baseline.nondeterministic_names):
                refusals[record.check.id] = self._describe_difference(direct, "in one process")
        if plain_records and not (refusals or failed_records):
            with suppress(GraderError, SandboxError):  # The reference need not be a valid submission.
                refusals.update(self._find_sandbox_refusals(plain_records, baseline))
        return refusals

    def _find_sandbox_refusals(
        self, records: list[CheckRecord], baseline: Baseline
    ) -> Iterator[tuple[str, str]]:
        assignment = self._assignment
        if self._launcher is None:
            return
        plan = replace(baseline.plan, forbid=(), forbid_by_name={}, mode="plain")
        load_job = LoadJob(
            assignment.read_reference_files(), plan, assignment.rubric.limits, self._launcher, 0
        )
        data_files = assignment.read_data_files(grading=True)
        with closing(SandboxSession(load_job, data_files, Replacements(), starts_tainted=True)) as session:
            if session.summary.problems or session.summary.notes:
                return
            for _, record in self._repeat_checks(records, baseline.configure_session(session), baseline):
                if isinstance(record.error, IsolationError):
                    yield record.check.id, self._describe(record)
                elif record.verdict == "failed" and not _is_missing_import(record.error):
                    yield record.check.id, self._describe_difference(record, "in the sandbox")

    def _repeat_checks(
        self, records: Iterable[CheckRecord], session: Session, baseline: Baseline
    ) -> list[tuple[CheckRecord, CheckRecord]]:
        """Return each of `records` with the record of its check on `session`."""
        assignment, reference = self._assignment, LocalSession(vars(self._module))
        seed = baseline.seed or assignment.seed
        pairs = []
        with course_modules.suppress_output():
            for record in records:
                run = CheckRun(record.check, session, reference, seed, assignment.data_directory)
                write_back = record.check.id in baseline.in_place_checks
                pairs.append((record, run_check(self._suite, run, write_back=write_back)))
            self._suite.teardown_fixtures()
        return pairs

    def _describe(self, record: CheckRecord) -> str:
        return format_staff_message(record, str(self._assignment.checks_directory))

    def _describe_difference(self, record: CheckRecord, setting: str) -> str:
        return f"{self._describe(record)} (on the reference, only {setting}). {SHARED_ISOLATION_HINT}"


def _is_missing_import(error: BaseException | None) -> bool:
    return is_solution_error(error) and isinstance(error, ImportError)
