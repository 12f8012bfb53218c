"""One pass of the checks over a solution, optionally with some names replaced by the reference's.

Public checks run first, before the process receives hidden inputs. Only one process is alive at a time: two
could communicate through timing.
"""

from collections.abc import Callable, Iterable
from functools import partial

from grader.diagnosis.probes import Answer, Probe, run_probe
from grader.execution.check_runner import (
    CheckRecord,
    HoldError,
    MutatedInputsError,
    format_staff_message,
    get_max_timeouts,
    is_bug_in_check,
    run_check,
)
from grader.execution.check_selection import Check
from grader.execution.comparison import MismatchError
from grader.execution.fixtures import CheckRun
from grader.execution.independent_errors import is_independent_error
from grader.execution.session import LocalSession, Session
from grader.execution.session_state import SHARED_ISOLATION_HINT
from grader.execution.shared.driver import run_shared_checks
from grader.execution.shared.records import create_record
from grader.grading.context import GradingContext
from grader.grading.options import GradingOptions
from grader.rpc import codec
from grader.rpc.messages import Reply


class CheckRound:
    def __init__(
        self,
        context: GradingContext,
        options: GradingOptions,
        open_session: Callable[[bool], Session],
        replaced_names: frozenset[str],
    ) -> None:
        """`open_session(True)` returns a session that has the grading-only data files."""
        self.context, self.options, self.replaced_names = context, options, replaced_names
        self.records: dict[str, CheckRecord] = {}
        self.planned_checks: list[Check] = []  # Those that `run_checks` will be given later.
        self._shared_records: dict[str, CheckRecord] = {}
        self._is_session_used = False
        self._session_factory = open_session
        self.session = self._open_session(False)
        self._session_is_hidden = False
        self._replies: dict[Probe, Reply | None] = {}
        self._public_replies: dict[Probe, Reply | None] = {}
        self._student_has_answered = False
        self.timeout_penalty = 0
        self.deadline = options.deadline

    def _open_session(self, with_grading_data: bool) -> Session:
        return self.context.baseline.configure_session(self._session_factory(with_grading_data))

    def get_records(self, checks: Iterable[Check]) -> list[CheckRecord]:
        return [self.records[check.id] for check in checks if check.id in self.records]

    def run_checks(self, checks: Iterable[Check]) -> None:
        checks = list(checks)
        for check in checks:
            if check.shared:
                if check.id not in self._shared_records:
                    self._run_shared_checks(checks, public=check.public)
                self.records[check.id] = self._shared_records[check.id]
                self.timeout_penalty += self.records[check.id].verdict == "timed_out"
            elif self.has_too_many_timeouts(check.question):
                self.records[check.id] = CheckRecord(check, "not_run")
            else:
                self.records[check.id] = self._run_check(check)

    def _run_shared_checks(self, checks: list[Check], *, public: bool) -> None:
        """Run the shared ones of `checks` and of `planned_checks` together, in a process of their own."""
        context, options, baseline = self.context, self.options, self.context.baseline
        checks = [
            c for c in dict.fromkeys([*checks, *self.planned_checks]) if c.shared and c.public == public
        ]
        if self._is_session_used:
            self.close()
        session = self._get_session(hidden=not public)
        self._is_session_used = False  # The run closes its process.
        context.suite.ran_protocol |= isinstance(session, LocalSession)
        outcomes = run_shared_checks(
            context.assignment,
            session,
            checks,
            baseline.seed or context.assignment.seed,
            baseline.reference_names,
            deadline=options.deadline,
            collect_metrics=options.detailed,
        )
        has_reference = context.reference is not None
        for check in checks:
            self._shared_records[check.id] = create_record(
                check,
                outcomes[check.id],
                baseline.shared,
                has_reference=has_reference,
                with_metrics=options.detailed,
            )

    def skip_checks(self, checks: Iterable[Check]) -> None:
        self.records |= {check.id: CheckRecord(check, "not_run") for check in checks}

    def has_too_many_timeouts(self, question: str) -> bool:
        """Return whether `question` has timed out twice, or four times if one of its checks passed."""
        if not self.timeout_penalty:
            return False
        verdicts = [record.verdict for record in self.get_records(self.context.suite.questions[question])]
        return verdicts.count("timed_out") >= get_max_timeouts(has_pass="passed" in verdicts)

    def only_times_out(self, question: str) -> bool:
        """Return whether `question` has timed out and passed no check."""
        verdicts = [record.verdict for record in self.get_records(self.context.suite.questions[question])]
        return "timed_out" in verdicts and "passed" not in verdicts

    def _run_check(self, check: Check) -> CheckRecord:
        context = self.context
        policy = context.assignment.rubric.questions[check.question].changing_inputs
        in_place = policy == "expected" or check.id in context.baseline.in_place_checks
        record = self._run_once(check, in_place)
        if record.mutating_calls:
            if (
                record.passed
                and policy == "fail"
                and check.question not in context.baseline.mutating_questions
            ):
                record.verdict, record.error = "failed", MutatedInputsError()
            elif not in_place:
                record = self._repeat_with_write_back(record)
        if (
            record.passed
            and not record.calls
            and context.baseline.calls.get(check.id)
            and context.loaded.snapshot.has_changed()
        ):
            record.verdict = "failed"  # An earlier round exhausted the check's iterator of cases.
        if record.error:
            self._hold_if_check_is_faulty(record, record.error)
        self._student_has_answered |= bool(record.calls)
        self.timeout_penalty += record.verdict == "timed_out"
        for call in record.calls:
            if call.sequence and call.is_plain_data:
                self._replies[call.sequence] = call.reply
                if record.is_student_visible:
                    self._public_replies[call.sequence] = call.reply
        return record

    def _hold_if_check_is_faulty(self, record: CheckRecord, error: BaseException) -> None:
        context, check = self.context, record.check
        answers_are_shared = self._student_has_answered and (
            context.suite.uses_own_fixtures(check) or context.baseline.calls.get(check.id) == []
        )
        # A notebook's check also reads values outside the call log, such as the starter's `...`.
        answers_are_shared |= context.baseline.plan.replay is not None
        has_reference, directory = context.reference is not None, str(context.assignment.checks_directory)
        if is_bug_in_check(record, answers_are_shared=answers_are_shared, has_reference=has_reference) or (
            not has_reference and is_independent_error(error, directory)
        ):
            raise HoldError(format_staff_message(record, directory))

    def _apply_expected_outcome(self, record: CheckRecord) -> None:
        """Let `record` pass as xfailed only if its check is xfailed on the reference too."""
        baseline, check = self.context.baseline.shared, record.check
        record.check = baseline.apply_scoring(check)
        if record.expected_failure and check.id not in baseline.outcomes:
            if self.context.reference is None:
                raise HoldError(
                    f"{check.id} is xfailed, which wrong code satisfies too. Add a reference, or remove "
                    f"`xfail`. {SHARED_ISOLATION_HINT}"
                )
            record.verdict, record.error = "failed", record.expected_failure

    def _repeat_with_write_back(self, record: CheckRecord) -> CheckRecord:
        """Return `record`, corrected by a run in which the check sees the mutated arguments, as in pytest."""
        check, suite, baseline = record.check, self.context.suite, self.context.baseline
        if not record.passed:
            # With no reference to show it, only a call that returns nothing is known to work in place.
            results = [call.reply.value for call in record.mutating_calls if call.reply]
            works_in_place = self.context.reference is None and codec.encode(None) in results
            return self._run_once(check, True) if works_in_place else record
        imports_submission = suite.imports_submission(check)
        is_comparable = check.question not in baseline.mutating_questions or check.id in baseline.plain_checks
        if is_comparable and (imports_submission or not suite.uses_reference(check)):
            error = self._run_once(check, True).error
            # `assert_close` may have computed its expected value from the mutated argument.
            if error and (imports_submission or not isinstance(error, MismatchError)):
                record.verdict, record.error = "failed", MutatedInputsError()
        return record

    def _run_once(self, check: Check, write_back: bool) -> CheckRecord:
        context, options = self.context, self.options
        session = self._get_session(hidden=not check.public)
        secret_seed = context.baseline.seed or context.assignment.seed
        run = CheckRun(
            check,
            session,
            context.reference,
            secret_seed,
            context.assignment.data_directory,
            context.make_rng,
            options.detailed,
        )
        execute = partial(run_check, context.suite, run, write_back=write_back)
        record = context.check_cache.run_check(run, write_back, execute) if context.check_cache else execute()
        if record.expected_failure or context.baseline.shared.outcomes:
            self._apply_expected_outcome(record)
        return record

    def _get_session(self, *, hidden: bool) -> Session:
        if hidden and not self._session_is_hidden and self.context.assignment.rubric.data.grading:
            self.close()
            self.session = self._open_session(True)
        elif not hidden and self._session_is_hidden:
            self.close()
            self.session = self._open_session(False)
        self._session_is_hidden, self._is_session_used = hidden, True
        self.session.deadline = self.deadline
        return self.session

    def query(self, probe: Probe, *, again: bool = False) -> Answer | None:
        """Return the student's answer to a probe that may be hidden."""
        if self.options.public_only and not again:
            return self.query_public(probe)
        if again or probe not in self._replies:
            self._replies[probe] = self._run_probe(probe, hidden=not self.options.public_only)
        return Answer.from_reply(self._replies[probe])

    def query_public(self, probe: Probe) -> Answer | None:
        """Return the answer to a public `probe`, from a process that has received no hidden input."""
        if probe not in self._public_replies:
            is_untainted = not self._get_session(hidden=False).starts_tainted
            self._public_replies[probe] = self._run_probe(probe, hidden=False) if is_untainted else None
        return Answer.from_reply(self._public_replies[probe])

    def _run_probe(self, probe: Probe, *, hidden: bool) -> Reply | None:
        if self.timeout_penalty > 6:  # Skip further probes rather than wait for more timeouts.
            return None
        session = self._get_session(hidden=hidden)
        seconds = self.context.assignment.rubric.limits.cpu_seconds
        generation = session.generation
        reply = run_probe(session, probe, self.context.loaded.registry, seconds, hidden=hidden)
        if session.generation != generation:
            self.timeout_penalty += 3
            self.context.suite.teardown_fixtures()
        return reply

    def close(self) -> None:
        self.context.suite.teardown_fixtures()
        self.session.close()
