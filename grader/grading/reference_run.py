"""The reference run: every check runs with the reference as the submission, before any student is graded."""

import types
import warnings

from grader.config import Assignment
from grader.diagnosis.baseline import Baseline, build_baseline, runs_all_statements
from grader.diagnosis.known_mistakes import Mistake
from grader.execution.call_log import is_name_or_member
from grader.execution.check_runner import CheckRecord, format_staff_message, run_check
from grader.execution.fixtures import CheckRun
from grader.execution.module_state import ModuleSnapshot
from grader.execution.script_checks import SCRIPT_LABEL
from grader.execution.session import LocalSession, ReplyCache
from grader.execution.suite import Suite
from grader.grading import course_modules
from grader.grading.isolation_check import IsolationCheck
from grader.grading.reference_twin import ReferenceTwin, TwinSession
from grader.grading.replay_reference import build_replay_plan
from grader.grading.shared_checks import attach_shared_baseline, run_shared_reference
from grader.models.errors import CourseError, format_suggestion
from grader.rpc import codec
from grader.sandbox.launcher import Launcher

_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_HINT = "If they pass under plain pytest, set `isolation: shared` for them."


def run_reference(
    assignment: Assignment,
    suite: Suite,
    module: types.ModuleType | None,
    mistakes: list[Mistake],
    seed: str | None,
    launcher: Launcher | None,
) -> Baseline:
    checks = [check for question in suite.questions.values() for check in question]
    shared, failures = run_shared_reference(
        assignment, suite.questions, module, launcher, seed or assignment.seed
    )
    imports_by_check = {
        check: list(shared.used_names.get(check.id, ())) if check.shared else suite.get_imported_names(check)
        for check in checks
    }
    checks = [check for check in checks if not check.shared]
    if module is None:
        baseline = build_baseline(assignment, None, [], imports_by_check, build_replay_plan(assignment))
        baseline.seed, baseline.hold_reason = seed, "\n".join(failures)
        attach_shared_baseline(baseline, shared, assignment, imports_by_check)
        return baseline
    # A second copy acts as the student, so that state kept between calls is not shared.
    is_expensive_to_load = runs_all_statements(assignment, module)
    twin = ReferenceTwin(assignment, module)
    reference_copy = twin.module
    snapshot = ModuleSnapshot([] if is_expensive_to_load else [module, reference_copy])
    isolation_check = IsolationCheck(assignment, suite, module, launcher)
    cache: ReplyCache = {}
    student, reference = TwinSession(twin, cache), LocalSession(vars(module), cache=cache)
    student.reads_cache = reference.reads_cache = False
    student.enforces_sandbox_limits = True
    student.reference_names = frozenset(vars(reference_copy))
    records, in_place_checks = [], set()
    with course_modules.suppress_output() as caught_warnings:
        warnings.simplefilter("always")
        for check in sorted(checks, key=lambda check: not check.public):
            run = CheckRun(check, student, reference, seed or assignment.seed, assignment.data_directory)
            record = run_check(suite, run)
            policy = assignment.rubric.questions[check.question].changing_inputs
            if policy == "expected" or _is_in_place_operation(record):
                in_place_checks.add(check.id)
                record = run_check(suite, run, write_back=True)
            if record.expected_failure:
                shared.outcomes[check.id] = "xfailed"
            records.append(record)
        suite.teardown_fixtures()
    baseline = build_baseline(assignment, module, records, imports_by_check, build_replay_plan(assignment))
    baseline.seed, baseline.in_place_checks, baseline.nondeterministic_names = (
        seed,
        in_place_checks,
        student.rng_using_names,
    )
    baseline.cache = None if snapshot.has_changed() else cache
    baseline.warnings = sorted(
        {str(w.message) for w in caught_warnings if issubclass(w.category, _DEPRECATIONS)}
    )
    attach_shared_baseline(baseline, shared, assignment, imports_by_check)
    directory = str(assignment.checks_directory)
    baseline.refusals = isolation_check.find_refusals(records, baseline)
    failed_records = [
        record for record in records if record.error and record.check.id not in baseline.refusals
    ]
    failures = [
        *baseline.refusals.values(),
        *(format_staff_message(r, directory) for r in failed_records),
        *failures,
    ]
    if failures:
        baseline.hold_reason = "\n".join(
            ["The reference does not pass its own checks.", *failures[:10], *[_HINT] * bool(failed_records)]
        )
    _validate_names(assignment, suite, module, baseline, mistakes)
    return baseline


def _is_in_place_operation(record: CheckRecord) -> bool:
    """Return whether mutating its arguments is the reference's purpose rather than a side effect."""
    answers = [call.reply.value for call in record.mutating_calls if call.reply]
    return bool(answers) and (not record.passed or codec.encode(None) in answers)


def _validate_names(
    assignment: Assignment,
    suite: Suite,
    module: types.ModuleType,
    baseline: Baseline,
    mistakes: list[Mistake],
) -> None:
    reference_names = [name for name in vars(module) if not name.startswith("_")]
    errors = [
        f"{assignment.format_location('questions', key, 'names')}: the reference has no '{name}'. "
        + format_suggestion(name, reference_names)
        for key, names in baseline.names_by_question.items()
        for name in names
        if name.partition(".")[0] not in vars(module)
    ]
    graded_names = [name for names in baseline.names_by_question.values() for name in names]
    errors += [
        f"assignments/{assignment.id}/mistakes.py: no question grades '{name}'. "
        f"{format_suggestion(name, graded_names)}"
        for name in dict.fromkeys(mistake.name for mistake in mistakes)
        if not any(is_name_or_member(name, other) for other in graded_names)
    ]
    errors += [
        f"{assignment.format_location('questions', key)}: `forbid` does not apply to `run_script`."
        for key, checks in suite.questions.items()
        if (assignment.rubric.forbid or assignment.rubric.questions[key].forbid)
        and any(SCRIPT_LABEL in baseline.labels_by_check.get(check.id, ()) for check in checks)
    ]
    if errors:
        raise CourseError("\n".join(errors))
