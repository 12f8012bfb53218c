"""Runs one check on one solution, and attributes a failure to the student or to the check."""

import os
import traceback
import types
import unittest
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pytest

from grader.execution.attribution import find_environment_error, has_ended_iteration, is_from_raise_statement
from grader.execution.awards import NO_AWARD, Award, NoCreditError, resolve_award
from grader.execution.call_log import LoggedCall
from grader.execution.check_environment import redirect_temporary_files
from grader.execution.check_selection import Check
from grader.execution.comparison import active_tolerances
from grader.execution.fixtures import CheckRun, current_run
from grader.execution.session import IsolationError, NotRecordedError, UndecidableError
from grader.execution.suite import ExpectedFailure, Suite
from grader.models.result import CheckKind, Verdict
from grader.rpc.exceptions import is_solution_error
from grader.rpc.messages import ExceptionInfo
from grader.sandbox.errors import (
    CpuStarvationError,
    ForkServerError,
    SandboxCrashError,
    SandboxKilledError,
    SandboxTimeoutError,
)
from grader.worker import seeding


class HoldError(Exception):
    """The grader or the assignment is at fault, so the result is held. The message is for staff."""


class MutatedInputsError(AssertionError):
    def __str__(self) -> str:
        return "Your function changed an argument that it was given."


@dataclass
class CheckRecord:
    check: Check
    verdict: Verdict
    error: BaseException | None = None
    calls: list[LoggedCall] = field(default_factory=list)
    is_student_visible: bool = False  # The check is public and its process had received no hidden input.
    reshaped: bool = False
    margin: float | None = None
    cpu_seconds: float | None = None
    invoked_replacements: Collection[str] = ()
    remote_error: ExceptionInfo | None = None  # In a shared check, what the student's code raised.
    output: str = ""  # What a shared check printed.
    award: Award = NO_AWARD
    callback_count: int = 0
    shares_files: bool = False  # The check passed a temporary path to the solution.
    expected_failure: BaseException | None = None  # What a separate check raised, if it passes as xfailed.

    @property
    def credit(self) -> float:
        return (self.award.credit or 0.0) if self.verdict == "partial" else 0.0

    @property
    def weight(self) -> float:
        return self.check.weight

    @property
    def kind(self) -> CheckKind:
        return self.check.kind

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @property
    def raised(self) -> ExceptionInfo | None:
        """The exception of the student's code that ended the check."""
        reply = self.calls[-1].reply if self.calls and is_solution_error(self.error) else None
        return reply.raised if reply and reply.kind == "raised" else self.remote_error

    @property
    def mutating_calls(self) -> list[LoggedCall]:
        return [call for call in self.calls if call.reply and call.reply.changed]


def get_max_timeouts(*, has_pass: bool) -> int:
    """Return the number of timeouts after which a question's remaining checks are not run."""
    return 4 if has_pass else 2


@contextmanager
def activate_run(run: CheckRun, *, write_back: bool) -> Iterator[None]:
    """Make `run` the current check: seed its sessions, and set its tolerances.

    With `write_back`, the check sees mutated arguments.
    """
    check, run.award = run.check, NO_AWARD
    for session in (run.student, run.reference):
        if session:
            session.begin_check(
                run.derive_seed("solution") % seeding.SEED_RANGE, check.cpu_seconds, hidden=not check.public
            )
            session.write_back, session.check_id = write_back, check.id
    active_tolerances.set(check.tolerances)
    seeding.reseed(run.derive_seed("check") % seeding.SEED_RANGE)
    token = current_run.set(run)
    try:
        with np.errstate(), redirect_temporary_files():  # The first undoes `np.seterr`.
            yield
    finally:
        current_run.reset(token)
        for session in filter(None, (run.student, run.reference)):
            session.end_check()


def find_failure(run: CheckRun, raised: BaseException | None) -> BaseException | None:
    """Return why the check of `run` fails, or None. `raised` is the exception that ended it, if any.

    A check cannot pass by catching a timeout, or because the solution ended one of its loops.
    """
    student = run.student
    error = student.fault or raised or next(filter(has_ended_iteration, student.stop_iterations), None)
    if (
        student.inexact_class_name
        and type(error) in (AssertionError, TypeError)
        and not is_solution_error(error)
    ):
        return IsolationError(f"the check fails on a proxy for the solution's `{student.inexact_class_name}`")
    return error or (IsolationError(student.unverified_claim) if student.unverified_claim else None)


def run_check(suite: Suite, run: CheckRun, *, write_back: bool = False) -> CheckRecord:
    check, student = run.check, run.student
    with activate_run(run, write_back=write_back):
        cpu_before = student.get_cpu_seconds() if run.collect_metrics else 0.0
        is_student_visible = check.public and not student.tainted
        student.shares_generators = not suite.uses_reference(check)
        student.is_graded, student.data_directory = True, f"{run.data_directory}{os.sep}"
        raised = suite.run_check(run)
        if student.fault:
            suite.teardown_fixtures()
    is_xfailed = isinstance(raised, ExpectedFailure)
    error = find_failure(run, None if is_xfailed else raised)
    if (error or is_xfailed) and student.has_revealed_operand:  # A later check could get that value back.
        suite.teardown_fixtures()
        student.close()
    if isinstance(error, CpuStarvationError | SandboxKilledError | ForkServerError):
        raise error
    verdict: Verdict = "failed" if error else "passed"
    if isinstance(error, SandboxTimeoutError | SandboxCrashError):
        verdict = "timed_out" if isinstance(error, SandboxTimeoutError) else "crashed"
    elif isinstance(error, NotRecordedError):
        verdict = "not_run"
    cpu_seconds = max(student.get_cpu_seconds() - cpu_before, 0) if run.collect_metrics else None
    record = CheckRecord(
        check,
        verdict,
        error,
        student.calls,
        is_student_visible,
        run.reshaped,
        run.margin,
        cpu_seconds,
        student.invoked_replacements,
        callback_count=student.callback_count,
        shares_files=student.shares_files,
    )
    if raised and is_xfailed and not error:
        record.expected_failure = raised.__cause__
    apply_award(record, run.award)
    return record


def apply_award(record: CheckRecord, award: Award) -> None:
    """Store `award` in `record`, and set the verdict from its credit. A timeout or a crash earns nothing."""
    if record.verdict not in ("passed", "failed") or (award is NO_AWARD and not record.check.score):
        return
    try:
        record.award = resolve_award(award, record.check, has_failed=not record.passed)
    except UndecidableError as error:
        record.verdict, record.error = "failed", error
        return
    if credit := record.award.credit:
        record.verdict = "passed" if credit == 1 else "partial"
    elif credit == 0:
        record.verdict, record.error = "failed", record.error or NoCreditError("It gives no credit.")


def is_bug_in_check(record: CheckRecord, *, answers_are_shared: bool, has_reference: bool) -> bool:
    """Return whether the failure in `record` cannot have been caused by the student's code."""
    error = record.error
    if error is None or isinstance(error, NoCreditError) or is_solution_error(error):
        return False
    if record.verdict in ("timed_out", "crashed", "not_run"):
        return False
    environment_error = find_environment_error(error)
    if record.shares_files and not isinstance(environment_error, MemoryError | ImportError):
        environment_error = None  # The solution should have written the file.
    if isinstance(error, UndecidableError) or environment_error:
        return True
    if isinstance(error, pytest.skip.Exception | unittest.SkipTest) and not has_reference:
        return True
    if not isinstance(error, Exception | pytest.skip.Exception | pytest.fail.Exception):
        return False
    if type(error) is NameError and not is_from_raise_statement(error):
        return True
    if type(error) is AttributeError and type(error.obj) is types.ModuleType:  # Such as `np.alclose`.
        return True
    if has_reference and record.calls and isinstance(error, AssertionError):  # Such as `issubclass`.
        return False
    student_answered = any(call.reply is None or call.reply.kind != "callable" for call in record.calls)
    return not student_answered and (not answers_are_shared or isinstance(error, pytest.skip.Exception))


def format_staff_message(record: CheckRecord, checks_directory: str) -> str:
    error = find_environment_error(record.error) or record.error
    assert error
    if isinstance(error, pytest.skip.Exception):
        return f"{record.check.id} is skipped ({error}), so it cannot be marked. Make it run, or remove it."
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(checks_directory)]
    line = f" at line {frames[-1].lineno}, `{frames[-1].line}`" if frames else ""
    return f"{record.check.id} fails{line}: {type(error).__name__}: {error}"
