"""The judge's side of a shared process: sends the job, applies the limits, and validates the events."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from grader.config import Assignment
from grader.execution.check_runner import HoldError, get_max_timeouts
from grader.execution.check_selection import Check, get_selected_files, get_test_file
from grader.execution.fixtures import derive_check_seed
from grader.execution.proxy import get_top_level_address, perform_operation
from grader.execution.session import LocalSession, Session
from grader.execution.session_state import MALFORMED_REPLY_MESSAGE
from grader.execution.shared import runner  # noqa: F401 (a LocalSession needs the entry point)
from grader.execution.shared.job_files import JobFiles, select_job_files
from grader.execution.shared.messages import CANARY_ID, ENTRY_POINT_NAME, CheckSpec, Event, SuiteJob
from grader.sandbox.errors import SandboxCrashError, SandboxError, SandboxTimeoutError

_EARLY_EXIT_MESSAGE = "Your code ended the test run before the check had finished."
_COLLECTION_TIME_FACTOR = 4  # Of `load_seconds`, for pytest's startup and for each file.
_decode_event = msgspec.msgpack.Decoder(Event).decode


class CheckOutcome(NamedTuple):
    result: Event | SandboxError | None  # None if the check did not run, after repeated timeouts.
    cpu_seconds: float = 0.0
    invoked_replacements: frozenset[str] = frozenset()  # In its process, so far.
    is_student_visible: bool = False
    may_show_hidden: bool = False  # The checks' own source asks to show a message of a hidden check.


def create_job(
    assignment: Assignment,
    files: JobFiles,
    test_files: Collection[str],
    checks: dict[str, CheckSpec] | None,
    expected_names: Collection[str] | None,
    collect_metrics: bool = False,
) -> SuiteJob:
    return SuiteJob(
        assignment.id,
        Path(assignment.file_name).stem,
        files.contents,
        assignment.rubric.pytest_options,
        tuple(get_selected_files(assignment)),
        tuple(test_files),
        checks,
        None if expected_names is None else tuple(expected_names),
        collect_metrics,
        files.working_files,
        bool(assignment.package_name),
    )


@dataclass
class EventStream:
    """The events of one process. A forged event cannot extend a time limit more than once for each node."""

    session: Session
    collection_seconds: float
    checks: dict[str, Check] = field(default_factory=dict)
    deadline: float | None = None
    titles: dict[str, str] = field(default_factory=dict)
    collection_failures: list[Event] = field(default_factory=list)
    outcomes: dict[str, CheckOutcome] = field(default_factory=dict)
    active_id: str = ""  # The file that is being collected, or the check that is running.
    has_passed_canary: bool = False
    _unconfirmed_outcome: CheckOutcome | None = None  # It awaits the canary that follows it.
    _started_ids: set[str] = field(default_factory=set)
    _cpu_at_start: float = 0.0

    def run_job(self, job: SuiteJob, *, hidden: bool) -> SandboxError | None:
        """Run `job` in a process that is then closed. Return the timeout or crash that ended it, if any."""
        session, self._test_files = self.session, job.test_files
        if isinstance(session, LocalSession):  # Its working directory is the course's or a student's.
            job = msgspec.structs.replace(job, working_files={})
        self._extend_deadline()
        session.begin_check(0, self.collection_seconds, hidden=hidden)
        self.is_tainted = session.tainted
        address = get_top_level_address(session, ENTRY_POINT_NAME)
        try:
            perform_operation(address, "call", (msgspec.msgpack.encode(job), self._handle_event))
        except (SandboxTimeoutError, SandboxCrashError) as error:
            return error
        except (Exception, SystemExit) as error:
            if error is session.fault or not (session.calls and session.calls[-1].reply):
                raise
            return SandboxCrashError(MALFORMED_REPLY_MESSAGE)
        finally:
            session.close()
        return None

    def _extend_deadline(self) -> None:
        """Allow the next step half of the remaining time budget, so that later steps still have some."""
        if self.deadline is not None:
            self.session.set_deadline((time.monotonic() + self.deadline) / 2)

    def _start_step(self, node_id: str, cpu_seconds: float) -> None:
        if node_id not in self._started_ids:
            self._started_ids.add(node_id)
            self.active_id, self._unconfirmed_outcome = node_id, None
            self._cpu_at_start = self.session.get_cpu_seconds()
            self.session.set_cpu_limit(cpu_seconds)
            self._extend_deadline()

    def _handle_event(self, message: bytes) -> None:
        event = _decode_event(message)
        if event.kind == "collecting" and (event.id in self._test_files or not self.checks):
            self._start_step(event.id, self.collection_seconds)
        elif event.kind == "collection_failed" and len(self.collection_failures) < 1000:
            self.collection_failures.append(event)
        elif event.kind == "collected" and not self.checks:
            self.titles[event.id] = event.title
        elif event.kind == "started" and event.id in self.checks:
            self._start_step(event.id, self.checks[event.id].cpu_seconds)
        elif event.kind == "finished" and event.id == CANARY_ID and self._unconfirmed_outcome:
            self.has_passed_canary |= event.outcome != "failed"
            self.outcomes.setdefault(self.active_id, self._unconfirmed_outcome)
        elif event.kind == "finished" and event.id == self.active_id and event.id in self.checks:
            cpu_seconds = max(self.session.get_cpu_seconds() - self._cpu_at_start, 0)
            outcome = CheckOutcome(event, cpu_seconds, frozenset(self.session.invoked_replacements))
            if not event.needs_canary:
                self.outcomes[event.id] = outcome
            elif not self._unconfirmed_outcome:
                self._unconfirmed_outcome = outcome
                self.session.set_cpu_limit(self.collection_seconds)  # The canary's time is not the check's.


def get_collection_seconds(assignment: Assignment) -> float:
    return _COLLECTION_TIME_FACTOR * assignment.rubric.limits.load_seconds


def run_shared_checks(
    assignment: Assignment,
    session: Session,
    checks: Sequence[Check],
    secret_seed: str,
    expected_names: Collection[str] | None,
    *,
    deadline: float | None = None,
    collect_metrics: bool = False,
) -> dict[str, CheckOutcome]:
    """Run `checks`, which are all public or all hidden. After a timeout or crash, a new process continues."""
    outcomes: dict[str, CheckOutcome] = {}
    public = checks[0].public
    while pending := {check.id: check for check in checks if check.id not in outcomes}:
        test_files = dict.fromkeys(sorted(map(get_test_file, pending), key=PurePosixPath))
        files = select_job_files(assignment, test_files, public=public)
        specs = {
            check.id: CheckSpec(
                *check.tolerances,
                {key: str(derive_check_seed(check, secret_seed, key)) for key in ("check", "inputs")},
            )
            for check in pending.values()
        }
        job = create_job(assignment, files, test_files, specs, expected_names, collect_metrics)
        may_show_hidden = any(b"show_hidden" in content for content in files.contents.values())
        stream = EventStream(session, get_collection_seconds(assignment), pending, deadline)
        fault = stream.run_job(job, hidden=not public or files.has_staff_files)
        if stream.has_passed_canary:
            raise HoldError(
                "A check that must fail has passed, in a process with `isolation: shared`. The submission "
                "has changed a comparison or pytest's reporting. Read its code before you give a mark."
            )
        for check_id, outcome in (stream.outcomes | _attribute_failures(stream, fault)).items():
            outcomes[check_id] = outcome._replace(
                is_student_visible=not stream.is_tainted, may_show_hidden=may_show_hidden
            )
        _skip_after_timeouts(checks, outcomes)
    return outcomes


def _attribute_failures(stream: EventStream, fault: SandboxError | None) -> dict[str, CheckOutcome]:
    """Return the outcomes of the checks that did not finish, except those that a new process can run."""
    unfinished_ids = [check_id for check_id in stream.checks if check_id not in stream.outcomes]
    if stream.active_id in unfinished_ids:
        return {stream.active_id: CheckOutcome(fault or SandboxCrashError(_EARLY_EXIT_MESSAGE))}
    if fault and stream.outcomes:
        return {}
    if fault:
        active_ids = [check_id for check_id in unfinished_ids if get_test_file(check_id) == stream.active_id]
        return dict.fromkeys(active_ids or unfinished_ids, CheckOutcome(fault))
    outcomes = {}
    for check_id in unfinished_ids:
        failures = (event for event in stream.collection_failures if _contains_node(event.id, check_id))
        outcomes[check_id] = CheckOutcome(next(failures, Event("collection_failed", check_id)))
    return outcomes


def _contains_node(parent_id: str, node_id: str) -> bool:
    return parent_id in ("", ".") or node_id.startswith((f"{parent_id}::", f"{parent_id}/"))


def _skip_after_timeouts(checks: Sequence[Check], outcomes: dict[str, CheckOutcome]) -> None:
    """Mark the remaining checks of each question that has timed out too often as not run."""
    for question in {check.question for check in checks}:
        check_ids = [check.id for check in checks if check.question == question]
        results = [outcomes[check_id].result for check_id in check_ids if check_id in outcomes]
        timeout_count = sum(isinstance(result, SandboxTimeoutError) for result in results)
        has_pass = any(isinstance(result, Event) and result.outcome == "passed" for result in results)
        if timeout_count >= get_max_timeouts(has_pass=has_pass):
            outcomes |= {check_id: CheckOutcome(None) for check_id in check_ids if check_id not in outcomes}
