"""Converts the outcome of a shared check to a `CheckRecord`."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.execution.awards import NO_AWARD
from grader.execution.check_runner import CheckRecord, HoldError, apply_award
from grader.execution.check_selection import Check
from grader.execution.pytest_outcomes import Outcome
from grader.execution.session import MissingNameError, UndecidableError
from grader.execution.shared.driver import CheckOutcome
from grader.execution.shared.messages import Event
from grader.rpc.exceptions import rebuild_exception
from grader.sandbox.errors import SandboxError, SandboxTimeoutError

_ASSERTION_CLASSES = {"builtins.AssertionError", "builtins.Failed"}  # The second is `pytest.fail`'s.


@dataclass
class SharedBaseline:
    """How the shared checks behave on the reference. `outcomes` also has the separate checks that xfail."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)  # Of the skipped and xfailed checks, by id.
    used_names: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By check id.
    replaced_functions: set[str] = field(default_factory=set)  # Those that the suite itself replaces.
    edge_ids: set[str] = field(default_factory=set)

    def select_checks(self, check_ids: Collection[str]) -> "SharedBaseline":
        """Return a copy with nothing about any check that is not in `check_ids`."""
        return SharedBaseline(
            {key: value for key, value in self.outcomes.items() if key in check_ids},
            {key: value for key, value in self.used_names.items() if key in check_ids},
            self.replaced_functions,
            self.edge_ids.intersection(check_ids),
        )

    def adjust_scoring(self, ordinary_checks: Collection[Check]) -> None:
        """Make the xfailed among a question's `ordinary_checks` count only once another one passes."""
        if any(check.id not in self.outcomes for check in ordinary_checks):
            self.edge_ids |= {
                check.id for check in ordinary_checks if self.outcomes.get(check.id) == "xfailed"
            }

    def apply_scoring(self, check: Check) -> Check:
        """Return `check` with no weight if the reference skips it: any submission would earn that weight."""
        if self.outcomes.get(check.id) == "skipped":
            return check._replace(weight=0.0)
        return check._replace(kind="edge") if check.id in self.edge_ids else check


def describe_outcome(node_id: str, result: Event | SandboxError | None) -> str:
    """Return a message for staff on why the node `node_id` did not pass."""
    if not isinstance(result, Event):
        return f"{node_id} does not finish: {result or 'it was not run, after repeated timeouts.'}"
    if result.error is None:
        return f"{node_id} {'is not collected' if result.kind == 'collection_failed' else result.outcome}."
    if result.origin == "missing_name":
        return f"{node_id} fails: `{result.error.message}` is not defined."
    location = f" at {result.traceback}" if result.traceback else ""
    error_name = "".join(result.error.mro_names[:1]).rpartition(".")[2]
    return f"{node_id} fails{location}: {error_name}: {result.error.message}"


def create_record(
    check: Check, outcome: CheckOutcome, baseline: SharedBaseline, *, has_reference: bool, with_metrics: bool
) -> CheckRecord:
    """Return the record of `check`, or raise HoldError if `outcome` cannot be used for a mark."""
    event, check = outcome.result, baseline.apply_scoring(check)
    if event is None:
        return CheckRecord(check, "not_run")
    record = CheckRecord(check, "passed", is_student_visible=outcome.is_student_visible)
    record.cpu_seconds = outcome.cpu_seconds if with_metrics else None
    record.invoked_replacements = outcome.invoked_replacements
    if isinstance(event, SandboxError):
        record.error = event
        record.verdict = "timed_out" if isinstance(event, SandboxTimeoutError) else "crashed"
        return record
    record.reshaped, record.margin, record.output = event.reshaped, event.margin, event.output
    is_expected = event.outcome in ("passed", baseline.outcomes.get(check.id))
    if not has_reference and event.origin != "submission":
        is_expected |= event.outcome == "xfailed"
        if event.origin == "environment" and not is_expected:
            raise HoldError(describe_outcome(check.id, event))
    if event.needs_canary:
        _reject_replaced_functions(event.replaced_functions, baseline)
    if not (is_expected and event.kind == "finished"):
        _set_failure(record, event, baseline)
    if event.award != NO_AWARD or check.score:
        apply_award(
            record, replace(event.award, show_hidden=event.award.show_hidden and outcome.may_show_hidden)
        )
    if isinstance(record.error, UndecidableError):
        raise HoldError(f"{check.id} cannot be marked: {record.error}")
    return record


def _set_failure(record: CheckRecord, event: Event, baseline: SharedBaseline) -> None:
    record.verdict, check, error_info = "failed", record.check, event.error
    if error_info is None:
        is_collected = event.kind == "finished"
        record.error = AssertionError(
            f"pytest reports this check as {event.outcome}."
            if is_collected
            else "pytest did not find this check."
        )
    elif event.origin == "missing_name":
        # A report shows the name and the finding, and a tainted process could put hidden data in either.
        if record.is_student_visible:
            record.error = MissingNameError(error_info.message, error_info.explanation)
        elif error_info.message in baseline.used_names.get(check.id, ()):
            record.error = MissingNameError(error_info.message)
        else:
            record.error = AssertionError(describe_outcome(check.id, event))
    elif event.origin == "submission":
        record.error, record.remote_error = rebuild_exception(error_info), error_info
    elif _ASSERTION_CLASSES.isdisjoint(error_info.mro_names):
        record.error = rebuild_exception(error_info)
    else:
        record.error = AssertionError(error_info.message or f"This is not true: {event.traceback}")


def _reject_replaced_functions(names: Collection[str], baseline: SharedBaseline) -> None:
    if unexpected_names := [name for name in names if name not in baseline.replaced_functions]:
        raise HoldError(
            f"The submission has replaced or called `{unexpected_names[0][:100]}`, which judges checks with "
            "`isolation: shared`. Read its code before you give a mark."
        )
