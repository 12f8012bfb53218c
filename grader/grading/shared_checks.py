"""Collects the checks with `isolation: shared`, and runs them on the reference, in the sandbox."""

import types
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from grader.config import Assignment
from grader.diagnosis.baseline import Baseline, build_baseline
from grader.execution.check_selection import Check, get_test_file, is_shared_file, is_shared_node
from grader.execution.load_job import LoadJob, Replacements
from grader.execution.sandbox_session import SandboxSession
from grader.execution.session import LocalSession, Session
from grader.execution.shared import driver
from grader.execution.shared.job_files import select_job_files
from grader.execution.shared.messages import Event
from grader.execution.shared.records import SharedBaseline, describe_outcome
from grader.execution.suite import SharedCollection, format_usage_error
from grader.grading.replay_reference import build_replay_plan
from grader.models.errors import CourseError
from grader.sandbox.launcher import Launcher


def _open_reference_session(
    assignment: Assignment, module: types.ModuleType | None, launcher: Launcher | None, *, public: bool
) -> Session:
    """Return a session in which the reference is the submission. Without one, every name is missing."""
    plan = build_baseline(assignment, module, [], {}, build_replay_plan(assignment)).plan
    plan = replace(plan, forbid=(), forbid_by_name={}, mode=plan.mode if plan.replay else "plain")
    if launcher is None:
        return LocalSession(vars(module) if module else {}, plan)
    files = {path.name: path.read_bytes() for path in assignment.reference_notebooks}
    files = files or assignment.read_reference_files() or {assignment.file_name: b"pass\n"}
    load_job = LoadJob(files, plan, assignment.rubric.limits, launcher, 0)
    data_files = assignment.read_data_files(grading=not public)
    return SandboxSession(load_job, data_files, Replacements(), starts_tainted=True)


def collect_shared_checks(
    assignment: Assignment, module: types.ModuleType | None, launcher: Launcher | None
) -> SharedCollection:
    """Collect with the reference imported, since a test module may use the submission on import."""
    if not assignment.rubric.has_shared_checks or not assignment.checks_directory.is_dir():
        return SharedCollection({}, frozenset())
    files = select_job_files(assignment, (), public=False)
    job = driver.create_job(assignment, files, (), None, vars(module) if module else None)
    session = _open_reference_session(assignment, module, launcher, public=False)
    stream = driver.EventStream(session, driver.get_collection_seconds(assignment))
    fault = stream.run_job(job, hidden=True)
    label = f"assignments/{assignment.id}/checks"
    errors = [describe_outcome(f"{label}/{stream.active_id}", fault)] if fault else []
    skipped_files = set()
    for event in stream.collection_failures:
        if event.outcome == "skipped":
            skipped_files.add(event.id)
        elif event.error and not event.id:
            errors.append(format_usage_error(assignment, event.error.message))
        elif not event.id.endswith(".py") or is_shared_file(assignment, event.id):
            errors.append(describe_outcome(f"The collection of {label}/{event.id}", event))
    if errors:
        raise CourseError("\n".join(errors))
    titles = {key: title for key, title in stream.titles.items() if is_shared_node(assignment, key)}
    separate_files = set(map(get_test_file, stream.titles.keys() - titles.keys()))
    return SharedCollection(titles, frozenset({*map(get_test_file, titles), *skipped_files} - separate_files))


def run_shared_reference(
    assignment: Assignment,
    questions: Mapping[str, Collection[Check]],
    module: types.ModuleType | None,
    launcher: Launcher | None,
    seed: str,
) -> tuple[SharedBaseline, list[str]]:
    """Return how the shared checks behave on the reference, and a message for each that it fails."""
    baseline, failures = SharedBaseline(), []
    reference_names = vars(module) if module else None
    for public in (True, False):
        checks = [c for checks in questions.values() for c in checks if c.shared and c.public == public]
        if not checks:
            continue
        session = _open_reference_session(assignment, module, launcher, public=public)
        outcomes = driver.run_shared_checks(assignment, session, checks, seed, reference_names)
        for check_id, (event, *_) in outcomes.items():
            if isinstance(event, Event):
                baseline.used_names[check_id] = event.used_names
                baseline.replaced_functions.update(event.replaced_functions)
            if isinstance(event, Event) and event.outcome in ("skipped", "xfailed"):
                baseline.outcomes[check_id] = event.outcome
            elif module and not (
                isinstance(event, Event) and (event.outcome == "passed" or event.award.credit)
            ):
                failures.append(describe_outcome(check_id, event))
    for key, question_checks in questions.items():
        weighted_checks = [check for check in question_checks if check.weight and check.kind == "ordinary"]
        if weighted_checks and all(baseline.outcomes.get(check.id) == "skipped" for check in weighted_checks):
            failures.append(f"Every check of '{key}' is skipped, so it cannot be marked. Make one run.")
    return baseline, failures


def attach_shared_baseline(
    baseline: Baseline, shared: SharedBaseline, assignment: Assignment, checks: Collection[Check]
) -> None:
    """Store `shared` in `baseline`. If all `checks` are shared, submissions load as under plain pytest."""
    baseline.shared = shared
    for key in assignment.rubric.questions if shared.outcomes else ():
        shared.adjust_scoring([c for c in checks if c.question == key and c.weight and c.kind == "ordinary"])
    is_plain_suite = bool(checks) and all(check.shared for check in checks)
    if is_plain_suite and not (assignment.rubric.run or baseline.plan.run_all):
        baseline.plan = replace(baseline.plan, mode="plain")
