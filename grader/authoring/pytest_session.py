"""An assignment's checks under an ordinary pytest run, on the reference or on one submission."""

import contextlib
import types
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from grader.authoring.pytest_shared import SharedChecksPlugin
from grader.config import Assignment, load_course
from grader.diagnosis.baseline import Baseline, runs_all_statements
from grader.execution import import_hook
from grader.execution.check_environment import prepare_checks
from grader.execution.check_runner import (
    CheckRecord,
    MutatedInputsError,
    activate_run,
    apply_award,
    find_failure,
)
from grader.execution.check_selection import Check, get_generated_check_id, get_selected_files
from grader.execution.fixtures import PLUGIN, CheckRun, current_run
from grader.execution.generated_checks import generate_checks
from grader.execution.load_job import LoadJob, Replacements
from grader.execution.pytest_internals import SyntheticModule
from grader.execution.sandbox_session import SandboxSession
from grader.execution.session import LocalSession, MissingNameError, Session
from grader.grading import course_modules
from grader.grading.context import GradingContext
from grader.grading.pool import Grader
from grader.lms.submission_files import read_submission
from grader.models.errors import GraderError
from grader.sandbox.errors import SandboxError
from grader.sandbox.launcher import Launcher


def _get_checks_and_baseline(context: GradingContext) -> tuple[dict[str, Check], Baseline]:
    return {
        check.id: check for checks in context.suite.questions.values() for check in checks
    }, context.baseline


def install_plugin(config: pytest.Config, directory: Path) -> None:
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    options = config.known_args_namespace
    try:
        assignment = load_course(directory).assignment(directory.name)
        with Grader(assignment, jobs=1, trusted=True) as grader:
            checks, baseline = grader.run(_get_checks_and_baseline)
        if assignment.rubric.has_shared_checks:
            path = config.invocation_params.dir / options.submission if options.submission else None
            config.pluginmanager.register(
                SharedChecksPlugin(assignment, checks, path, options.trust_submissions)
            )
        student = None
        if options.submission:
            path = config.invocation_params.dir / options.submission
            student = _open_sandbox_session(assignment, baseline, path, options.trust_submissions, stack)
        module = stack.enter_context(course_modules.assignment_environment(assignment))
        stack.enter_context(prepare_checks(assignment.checks_directory))
        if not (student or module):
            raise GraderError(f"There is no {assignment.reference}. Give a solution with --submission FILE.")
    except (GraderError, OSError) as error:
        raise pytest.UsageError(str(error)) from error
    for name in get_selected_files(assignment):
        config.addinivalue_line("python_files", name)
    config.pluginmanager.register(PLUGIN)
    config.pluginmanager.register(_AssignmentPlugin(assignment, checks, baseline, module, student))


def _open_sandbox_session(
    assignment: Assignment, baseline: Baseline, path: Path, trusted: bool, stack: contextlib.ExitStack
) -> Session:
    rubric, submission = assignment.rubric, read_submission(path)
    if submission.refusal:
        raise GraderError(submission.refusal)
    trusted = trusted or assignment.is_course_code(path)
    private = [*assignment.get_private_paths(), path]
    launcher = Launcher(
        preload=rubric.preload, limits=assignment.get_sandbox_limits(), trusted=trusted, private=private
    )
    stack.callback(launcher.close)
    load_job = LoadJob(submission.files, baseline.plan, rubric.limits, launcher, 0)
    session = SandboxSession(
        load_job, assignment.read_data_files(grading=True), Replacements(), starts_tainted=True
    )
    stack.callback(session.close)
    return session


class _RubricCollector(SyntheticModule):
    """Collects the checks generated from rubric.yaml."""

    assignment: Assignment

    def collect(self) -> Iterator[pytest.Function]:
        for key, question in self.assignment.rubric.questions.items():
            for case in generate_checks(key, question):
                yield pytest.Function.from_parent(self, name=case.name, callobj=case.function)


class _AssignmentPlugin:
    def __init__(
        self,
        assignment: Assignment,
        checks: dict[str, Check],
        baseline: Baseline,
        module: types.ModuleType | None,
        student: Session | None,
    ) -> None:
        self.assignment, self.checks, self.baseline = assignment, checks, baseline
        self.reference = LocalSession(vars(module)) if module else None
        if student is None:
            assert module
            reference_copy = (
                module
                if runs_all_statements(assignment, module)
                else course_modules.load_reference_copy(assignment, "_twin")
            )
            student = LocalSession(vars(reference_copy), baseline.plan)
        self.student = baseline.configure_session(student)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        directory = self.assignment.directory
        return (
            True
            if collection_path.parent == directory and collection_path.name not in ("checks", "rubric.yaml")
            else None
        )

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path != self.assignment.directory / "rubric.yaml":
            return None
        collector = _RubricCollector.from_parent(parent, path=file_path)
        collector.assignment = self.assignment
        return collector

    def _find_check(self, item: pytest.Item) -> Check | None:
        if isinstance(item.parent, _RubricCollector):
            return self.checks[get_generated_check_id(item.name)]
        if not item.path.is_relative_to(self.assignment.checks_directory):
            return None
        file = item.path.relative_to(self.assignment.checks_directory).as_posix()
        return self.checks.get(f"{file}::{item.nodeid.partition('::')[2]}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if (check := self._find_check(item)) is None or check.shared:
            return (yield)
        run = CheckRun(
            check, self.student, self.reference, self.assignment.seed, self.assignment.data_directory
        )
        with activate_run(run, write_back=check.id in self.baseline.in_place_checks):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None, Any, Any]:
        if (run := current_run.get(None)) is None:
            return (yield)
        namespace = vars(item.module)
        try:
            with import_hook.ImportedNames(item.function, namespace).bind_to_submission():
                yield
        except SandboxError, MissingNameError:
            pass
        if fault := find_failure(run, None):
            problem = (
                self.student.summary.problems.get(fault.name) if isinstance(fault, MissingNameError) else None
            )
            pytest.fail(problem.message if problem else str(fault), pytrace=False)
        forbids_mutation = self.assignment.rubric.questions[run.check.question].changing_inputs == "fail"
        if forbids_mutation and any(call.reply and call.reply.changed for call in self.student.calls):
            raise MutatedInputsError
        apply_award(record := CheckRecord(run.check, "passed"), run.award)
        if not record.passed:
            pytest.fail(
                f"{record.error or f'The credit is {record.credit:g}.'} {record.award.message}", pytrace=False
            )
        return None
