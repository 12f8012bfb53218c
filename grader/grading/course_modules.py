"""Loads the instructor's own code into the judge: the reference, mistakes.py and feedback.py."""

import contextlib
import io
import os
import shutil
import sys
import traceback
import types
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from grader.config import Assignment
from grader.diagnosis.known_mistakes import FeedbackRegistry, Mistake, active_registry
from grader.execution.import_hook import (
    SubmissionModule,
    disable_bytecode_cache,
    find_modules_under,
    load_module_from_file,
)
from grader.grading.reference_package import (
    ModuleLayout,
    allow_any_submodule,
    create_submission_modules,
    describe_layout,
    load_reference_package,
)
from grader.grading.replay_reference import load_reference_notebooks
from grader.models.errors import CourseError
from grader.worker import seeding

_DIRECTORY_PREFIX = "numgrade-judge-"
_UNMODIFIED_TIME = 10**9  # The modification time that the copy of a data file gets.


@contextlib.contextmanager
def _translate_errors(assignment: Assignment, path: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
        file, line = [(str(path), 1), *(frame for frame in frames if Path(frame[0]).is_relative_to(path))][-1]
        location = f"{Path(file).relative_to(assignment.root).as_posix()}:{line}"
        hint = ". Is it listed under `data` in the rubric?" if isinstance(error, FileNotFoundError) else ""
        raise CourseError(f"{location}: {type(error).__name__}: {error}{hint}") from error


class _NullWriter(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextlib.contextmanager
def suppress_output() -> Iterator[list[warnings.WarningMessage]]:
    """Discard stdout and stderr, and capture warnings."""
    with (
        np.errstate(all="ignore"),
        warnings.catch_warnings(record=True) as caught_warnings,
        contextlib.redirect_stdout(_NullWriter()),
        contextlib.redirect_stderr(_NullWriter()),
    ):
        warnings.simplefilter("ignore")
        yield caught_warnings


@contextlib.contextmanager
def assignment_environment(
    assignment: Assignment, layout: ModuleLayout | None = None
) -> Iterator[types.ModuleType | None]:
    """Set up this process for the checks of `assignment`, and yield the reference module.

    `layout` lists the submission's modules, for a handout whose reference was a directory.
    Every change is undone on exit, because the process may be a student's notebook kernel.
    """
    stem = Path(assignment.file_name).stem
    module_names = [
        "reference",
        "feedback",
        "mistakes",
        "conftest",
        *([] if stem in sys.stdlib_module_names else [stem]),
    ]
    saved_modules = {name: sys.modules.pop(name) for name in module_names if name in sys.modules}
    saved_path, saved_environ = list(sys.path), dict(os.environ)
    try:
        with (
            seeding.deterministic_randomness(),
            _working_directory(assignment) as directory,
            contextlib.chdir(directory),
        ):
            os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_ADDOPTS="", PYTEST_PLUGINS="")
            disable_bytecode_cache(assignment.checks_directory)
            sys.path.insert(0, str(assignment.checks_directory))
            with suppress_output():
                module = _load_reference(assignment)
            if module and assignment.reference_directory:
                layout = describe_layout(module, assignment.package_name)
            names = layout[""][1] if layout else vars(module) if module else assignment.rubric.questions
            sys.modules.setdefault(stem, SubmissionModule(stem, (name for name in names if name[0] != "_")))
            for name, submodule in create_submission_modules(layout or {}).items():
                saved_modules |= {name: sys.modules[name]} if name in sys.modules.keys() - {stem} else {}
                sys.modules[name] = submodule
                module_names.append(name)
            is_layout_unknown = not (module or layout) and isinstance(sys.modules[stem], SubmissionModule)
            with allow_any_submodule(sys.modules[stem]) if is_layout_unknown else contextlib.nullcontext():
                yield module
    finally:
        for name in [
            *module_names,
            *(module.__name__ for module in find_modules_under(assignment.checks_directory)),
            *(module.__name__ for module in find_modules_under(assignment.reference.with_suffix(""))),
        ]:
            sys.modules.pop(name, None)
        sys.modules.update(saved_modules)
        sys.path[:] = saved_path
        for name in os.environ.keys() - saved_environ.keys():
            del os.environ[name]
        os.environ.update(saved_environ)


@contextlib.contextmanager
def _working_directory(assignment: Assignment) -> Iterator[Path]:
    """Yield a working directory in which the reference can read and write files, as a submission does."""
    rubric = assignment.rubric
    names = rubric.data.students + rubric.data.grading
    if not (names or rubric.run or rubric.imported_from or assignment.file_name.endswith(".ipynb")):
        yield assignment.checks_directory if assignment.checks_directory.is_dir() else assignment.root
        return
    with TemporaryDirectory(prefix=_DIRECTORY_PREFIX, ignore_cleanup_errors=True) as directory:
        _copy_data_files(assignment, Path(directory))
        yield Path(directory)


def _copy_data_files(assignment: Assignment, directory: Path) -> None:
    data = assignment.rubric.data
    for name in data.students + data.grading + (data.judge if assignment.rubric.imported_from else ()):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(assignment.data_directory / name, directory / name)
        os.utime(directory / name, (_UNMODIFIED_TIME, _UNMODIFIED_TIME))


def restore_working_directory(assignment: Assignment) -> None:
    """Remove the files and modules that the reference wrote, or a check could take them for a student's.

    Only tests from other graders expect to share a directory with the submission.
    """
    directory, rubric = Path.cwd(), assignment.rubric
    if (rubric.imported_from or rubric.run == "cells") and directory.name.startswith(_DIRECTORY_PREFIX):
        for module in find_modules_under(directory):
            sys.modules.pop(module.__name__, None)
        for parent, _, names in directory.walk(top_down=False):
            for path in (parent / name for name in names):
                if path.lstat().st_mtime != _UNMODIFIED_TIME:  # A data file too, if the reference rewrote it.
                    path.unlink()
            if parent != directory and not any(parent.iterdir()):
                parent.rmdir()


def _load_reference(assignment: Assignment) -> types.ModuleType | None:
    """Run the reference, as `reference.<id>`."""
    directory = assignment.reference.parent
    package = sys.modules["reference"] = types.ModuleType("reference")
    package.__path__ = [str(directory)]
    disable_bytecode_cache(directory)
    if assignment.rubric.run == "cells":
        return load_reference_notebooks(assignment)
    if not (assignment.reference.is_file() or assignment.reference_directory):
        return None
    module = load_reference_copy(assignment, f"reference.{assignment.id}")
    setattr(package, assignment.id, module)
    return module


def load_reference_copy(assignment: Assignment, name: str) -> types.ModuleType:
    if assignment.rubric.run == "script":  # Importing it would run the program.
        module, directory = types.ModuleType(name), assignment.reference_directory
        module.__file__ = str(directory / assignment.file_name if directory else assignment.reference)
        return module
    if directory := assignment.reference_directory:
        with _translate_errors(assignment, directory):
            return load_reference_package(assignment, directory, name)
    with _translate_errors(assignment, assignment.reference):
        return load_module_from_file(assignment.reference, name)


def load_feedback_registry(assignment: Assignment) -> FeedbackRegistry:
    registry = FeedbackRegistry()
    token = active_registry.set(registry)
    try:
        for name in ("feedback", "mistakes"):
            if (path := assignment.directory / f"{name}.py").is_file():
                with _translate_errors(assignment, path):
                    load_module_from_file(path, name)
    finally:
        active_registry.reset(token)
    return registry


def apply_mistake(reference: types.ModuleType, mistake: Mistake) -> dict[str, object]:
    """Return the namespace of `reference` with `mistake` substituted.

    Other functions still call the correct version.
    """
    namespace = dict(vars(reference))
    owner, _, method = mistake.name.partition(".")
    assert mistake.function
    if method:
        namespace[owner] = type(owner, (namespace[owner],), {method: mistake.function})
    else:
        namespace[owner] = mistake.function if callable(namespace[owner]) else mistake.function()
    return namespace
