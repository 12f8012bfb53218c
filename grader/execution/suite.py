"""Collects an assignment's checks with pytest, once, and runs one at a time."""

import contextlib
import glob
import inspect
import io
import os
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from grader.config import Assignment
from grader.execution import import_hook, pytest_internals
from grader.execution.check_environment import prepare_checks
from grader.execution.check_selection import (
    Check,
    assign_checks,
    create_check,
    get_generated_check_id,
    get_selected_files,
    get_test_file,
)
from grader.execution.fixtures import FIXTURE_PROVIDERS, PLUGIN, CheckRun
from grader.execution.generated_checks import generate_checks
from grader.execution.pytest_outcomes import OutcomeRecorder, get_outcome
from grader.execution.session_state import SHARED_ISOLATION_HINT
from grader.execution.unsupported_checks import find_unsupported_checks, reject_return_values
from grader.models.errors import CourseError

_UNUSED_PLUGINS = [
    "cacheprovider",
    "doctest",
    "faulthandler",
    "junitxml",
    "pastebin",
    "setuponly",
    "setupplan",
    "stepwise",
    "threadexception",
    "unraisableexception",
]


class SharedCollection(NamedTuple):
    """The checks with `isolation: shared`, which this process neither collects nor runs."""

    titles: dict[str, str]  # By node id.
    files: frozenset[str]  # The test files that have no other checks.

    @classmethod
    def from_questions(cls, questions: dict[str, list[Check]]) -> "SharedCollection":
        checks = [check for checks in questions.values() for check in checks]
        titles = {check.id: check.title for check in checks if check.shared}
        separate_files = {get_test_file(check.id) for check in checks if not check.shared}
        return cls(titles, frozenset(map(get_test_file, titles)) - separate_files)


class _RunnableCheck:
    def __init__(self, function: Callable[..., object] | None, item: pytest.Item | None = None) -> None:
        """With `function`, the check needs only our fixtures, and skips pytest's far slower protocol."""
        self.function, self.item = function, item
        self.parameters: dict[str, Any] = getattr(getattr(item, "callspec", None), "params", {})
        module = getattr(item, "module", None)
        self.imported_names = import_hook.ImportedNames(
            getattr(item, "function", None), vars(module) if module else {}
        )
        argument_names = (
            pytest_internals.get_argument_names(item) if isinstance(item, pytest.Function) else ()
        )
        names = argument_names or (inspect.signature(function).parameters if function and not item else ())
        self.fixtures = [name for name in names if name not in self.parameters]


class ExpectedFailure(BaseException):
    """pytest reports the check as xfailed. `__cause__` is the exception that ended it."""


class Suite(OutcomeRecorder):
    def __init__(
        self,
        assignment: Assignment,
        callback: Callable[["Suite"], object],
        questions: dict[str, list[Check]] | None,
        shared: SharedCollection,
    ) -> None:
        self._assignment, self._callback, self._shared = assignment, callback, shared
        self._label = f"assignments/{assignment.id}/checks"
        self.questions = questions or {}
        self._runnables: dict[str, _RunnableCheck] = {}
        self._collection_errors: list[str] = []
        self.pytest_output = io.StringIO()  # What pytest prints.
        self._streams = sys.stdout, sys.stderr
        self.ran_protocol = False  # pytest then holds state of its own, which we cannot compare.
        super().__init__()
        self.outcome: Any = None

    def run_check(self, run: CheckRun) -> BaseException | None:
        """Run a check, and return what it raised."""
        runnable = self._runnables[run.check.id]
        try:
            with (
                runnable.imported_names.bind_to_submission()
                if runnable.imported_names.placeholders
                else _NULL_CONTEXT
            ):
                if runnable.function is None:
                    return self._run_item(runnable.item)
                fixtures = {name: FIXTURE_PROVIDERS[name](run) for name in runnable.fixtures}
                runnable.function(**fixtures, **import_hook.resolve_placeholders(runnable.parameters))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return error
        return None

    def _run_item(self, item: Any) -> BaseException | None:
        self.clear_outcome()
        self.ran_protocol = True
        reports = pytest_internals.run_item(item)
        outcome, error = get_outcome(self.reports + reports), next(iter(self.errors), None)
        if outcome == "xfailed" and isinstance(error, Exception | pytest.fail.Exception):
            expected_failure = ExpectedFailure()
            expected_failure.__cause__ = error
            return expected_failure
        if outcome == "failed" and error is None:
            return AssertionError("This check is marked as an expected failure, but it passed.")
        return error

    def teardown_fixtures(self) -> None:
        """Tear down fixtures that outlive a check. They may hold one process's answers and objects."""
        pytest_internals.teardown_session(self._session)

    def uses_own_fixtures(self, check: Check) -> bool:
        return self._runnables[check.id].function is None

    def uses_reference(self, check: Check) -> bool:
        runnable = self._runnables[check.id]
        return "reference" in getattr(runnable.item, "fixturenames", runnable.fixtures)

    def is_plain_pytest(self, check: Check) -> bool:
        """Return whether `check` needs no reference, and imports the submission or uses pytest's features."""
        return not self.uses_reference(check) and (
            self.imports_submission(check) or self.uses_own_fixtures(check)
        )

    def imports_submission(self, check: Check) -> bool:
        return self._runnables[check.id].imported_names.imports_submission

    def get_imported_names(self, check: Check) -> list[str]:
        """Return the submission's names that `check` references statically."""
        runnable = self._runnables[check.id]
        code = getattr(getattr(runnable.item, "function", None), "__code__", None)
        return runnable.imported_names.used_names + [check.question] * bool(
            code and check.question in code.co_names
        )

    def get_modules(self) -> list[types.ModuleType]:
        return import_hook.find_modules_under(self._assignment.checks_directory)

    def get_parameter_values(self) -> list[object]:
        return [value for runnable in self._runnables.values() for value in runnable.parameters.values()]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        pyfuncitem.funcargs.update(import_hook.resolve_placeholders(pyfuncitem.funcargs))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            details = str(report.longreprtext or report.longrepr)
            if "'ImportPlaceholder'" in details:  # Python's own error for an unsupported operation.
                details = (
                    f"It uses the submission outside a test function. {SHARED_ISOLATION_HINT}\n{details}"
                )
            self._collection_errors.append(
                f"{self._label}/{report.nodeid}: pytest cannot collect it.\n{details}"
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._session = session
        session.items[:] = [item for item in session.items if item.nodeid not in self._shared.titles]
        try:
            module_name = Path(self._assignment.file_name).stem
            self._collection_errors += dict.fromkeys(
                find_unsupported_checks(session.items, self._label, module_name)
            )
            if self._collection_errors:
                raise CourseError("\n".join(self._collection_errors))
            self._register_items(session.items)
            with contextlib.redirect_stdout(self._streams[0]), contextlib.redirect_stderr(self._streams[1]):
                self.outcome = self._callback(self)
        except BaseException as error:
            self.outcome = error
        return True

    def _register_items(self, items: list[pytest.Item]) -> None:
        assignment = self._assignment
        for item in items:
            pytest_internals.disable_failure_reports(item)
            reject_return_values(item)
            self._runnables[item.nodeid] = _RunnableCheck(_get_directly_callable_test(item), item)
        generated_checks = []
        for question_id, question in assignment.rubric.questions.items():
            for case in generate_checks(question_id, question):
                node_id = get_generated_check_id(case.name)
                self._runnables[node_id] = _RunnableCheck(case.function)
                generated_checks.append(
                    create_check(assignment, question_id, node_id, case.title, case.public)
                )
        titles = {item.nodeid: get_title(item) for item in items} | self._shared.titles
        self.questions = self.questions or assign_checks(assignment, titles, generated_checks)


_NULL_CONTEXT = contextlib.nullcontext()


def get_title(item: pytest.Item) -> str:
    summary = inspect.cleandoc(getattr(item, "function", None).__doc__ or "").partition("\n\n")[0]
    name = item.name.partition("[")[0].removeprefix("test").replace("_", " ").strip()
    return " ".join(summary.split()) or name[:1].upper() + name[1:]


def _get_directly_callable_test(item: pytest.Item) -> Callable[..., object] | None:
    if (
        type(item) is not pytest.Function
        or item.cls
        or {m.name for m in item.iter_markers()} - {"parametrize"}
    ):
        return None
    if inspect.iscoroutinefunction(item.obj) or inspect.isasyncgenfunction(item.obj):
        return None
    supported_modules = {CheckRun.__module__, pytest.Function.__module__}  # The second defines parameters.
    return item.obj if pytest_internals.get_fixture_modules(item) <= supported_modules else None


def format_usage_error(assignment: Assignment, pytest_output: str) -> str:
    """Return the error message for a pytest run that ended before collection."""
    message = f"pytest could not load {assignment.checks_directory}.\n{pytest_output}".strip()
    if "arguments are required" in pytest_output or "unrecognized arguments" in pytest_output:
        message += "\nGive pytest's options in rubric.yaml, as in `pytest_options: [--name=value]`."
    return message


def _has_separate_files(assignment: Assignment, shared: SharedCollection) -> bool:
    """Return whether any test file may have a check that runs in this process."""
    directory, names = assignment.checks_directory, get_selected_files(assignment)
    return not shared.files or any(
        path.relative_to(directory).as_posix() not in shared.files
        for pattern in ("test_*.py", "*_test.py", *names)
        for path in directory.rglob(pattern)
    )


def collect_checks[T](
    assignment: Assignment,
    callback: Callable[[Suite], T],
    questions: dict[str, list[Check]] | None,
    shared: SharedCollection,
) -> T:
    """Collect the checks and return `callback(suite)`, which runs inside pytest's session."""
    directory = assignment.checks_directory
    arguments = ["-c", os.devnull, "--assert=plain", "--capture=no", "--tb=short", "-qq"]
    arguments += [f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS]
    arguments += [
        "-o",
        f"python_files=test_*.py *_test.py {' '.join(map(repr, get_selected_files(assignment)))}",
    ]
    if directory.is_dir() and _has_separate_files(assignment, shared):
        arguments += [*assignment.rubric.pytest_options, *(f"--ignore={directory / f}" for f in shared.files)]
        arguments += [f"--rootdir={directory}", f"--confcutdir={directory}", str(directory)]
    else:
        arguments += [
            "--noconftest",
            f"--ignore-glob={Path(glob.escape(str(assignment.root)), '*')}",
            f"--rootdir={assignment.root}",
            str(assignment.root),
        ]
    suite = Suite(assignment, callback, questions, shared)
    with (
        prepare_checks(directory),
        contextlib.redirect_stderr(suite.pytest_output),
        contextlib.redirect_stdout(suite.pytest_output),
    ):
        pytest.main(arguments, plugins=[suite, PLUGIN])
    if not hasattr(suite, "_session"):
        raise CourseError(format_usage_error(assignment, suite.pytest_output.getvalue()))
    if isinstance(suite.outcome, BaseException):
        raise suite.outcome
    return suite.outcome  # type: ignore[no-any-return]
