"""Detects the format of a path, and reads the assignments in it."""

import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from grader.importers import nbgrader, otter, otter_distribution, suites
from grader.importers.draft import (
    MAX_SOURCE_MEGABYTES,
    Draft,
    SourceError,
    read_directory,
    select_subdirectory,
)
from grader.importers.nbgrader_config import read_config
from grader.importers.notebook_files import list_notebooks
from grader.importers.otter_master import is_master_notebook
from grader.importers.suite_layout import find_test_paths
from grader.lms.entries import ZIP_ERRORS, iter_zip_entries

_FORMATS = (
    "Give an nbgrader course, source directory or source notebook, an otter master notebook, autograder zip "
    "or notebook with tests, a gradescope-utils directory or zip, or a pytest or unittest suite."
)


def find_course_assignments(path: Path) -> dict[str, Callable[[], Draft]]:
    """If `path` is an nbgrader course or its source/, return a reader for each assignment, by name."""
    if not path.is_dir():
        return {}
    course = path.parent if path.name == "source" and not (path / "source").is_dir() else path
    config = read_config(course)
    directories = {
        notebook.parent
        for notebook in (course / config.source_directory).glob("[!.]*/*.ipynb")
        if nbgrader.is_source_notebook(notebook.read_bytes())
    }

    def read_assignment(directory: Path) -> Draft:
        return nbgrader.read_assignment(directory.name, read_directory(directory), config)

    return {directory.name: partial(read_assignment, directory) for directory in sorted(directories)}


def read_source(path: Path, solution: Path | None) -> Draft:
    """Read the one assignment at `path`."""
    if path.is_dir():
        return _read_files(path, read_directory(path), solution)
    if path.suffix.lower() == ".py":
        return suites.read_suite(path.stem, read_directory(path.parent), solution, only=path.name)
    if path.suffix.lower() == ".zip":
        return _read_files(path, _read_zip(path), solution)
    content = path.read_bytes()
    if is_master_notebook(content):
        _reject_solution(solution)
        return otter.read_master(path)
    if nbgrader.is_source_notebook(content):
        # Outside a course's source/, other files are unrelated unless the notebook names them.
        files = _read_notebook_files(path, lambda name: path.parent.parent.name == "source")
        return _read_nbgrader(path.stem, path.parent, files, solution)
    if path.suffix == ".ipynb":
        files = _read_notebook_files(path, lambda name: name.startswith(("tests/", "otter_config.json")))
        if otter_distribution.is_distribution(files):
            return otter_distribution.read_distribution(path.stem, files, solution)
    raise SourceError(f"{path} is not a notebook with nbgrader's metadata or otter's questions. {_FORMATS}")


def _read_notebook_files(path: Path, is_required: Callable[[str], bool]) -> dict[str, bytes]:
    """Return the notebook at `path`, and the other files beside it that it names or that `is_required`."""
    content = path.read_bytes()

    def is_selected(name: str) -> bool:
        return not name.endswith(".ipynb") and (is_required(name) or _is_mentioned(name, content))

    return read_directory(path.parent, is_selected) | {path.name: content}


def _is_mentioned(name: str, notebook: bytes) -> bool:
    top_level = name.partition("/")[0]
    forms = [f"{quote}{top_level}" for quote in ('\\"', "'", "./", "(")]
    forms += [
        f"{keyword} {top_level.removesuffix('.py')}" for keyword in ("import", "from") if name.endswith(".py")
    ]
    return name == "autotests.yml" or any(form.encode() in notebook for form in forms)


def _read_files(path: Path, files: Mapping[str, bytes], solution: Path | None) -> Draft:
    notebooks = {name: files[name] for name in list_notebooks(files)}
    masters = [name for name, content in notebooks.items() if is_master_notebook(content)]
    if not masters and any(map(nbgrader.is_source_notebook, notebooks.values())):
        return _read_nbgrader(path.stem, path, files, solution)
    for candidate in () if masters and path.is_dir() else (files, select_subdirectory(files, "autograder")):
        if otter_distribution.is_distribution(candidate):
            title = path.stem.partition("-autograder")[0]
            return otter_distribution.read_distribution(title, candidate, solution)
    if masters and path.is_dir():
        if len(masters) > 1:
            raise SourceError(f"{path} holds several master notebooks ({', '.join(masters)}). Give one.")
        return read_source(path / masters[0], solution)
    if find_test_paths(files):
        return suites.read_suite(path.stem, files, solution)
    raise SourceError(f"{path} holds nothing that can be imported. {_FORMATS}")


def _read_nbgrader(title: str, directory: Path, files: Mapping[str, bytes], solution: Path | None) -> Draft:
    _reject_solution(solution)
    return nbgrader.read_assignment(title, files, read_config(directory.parent.parent))


def _reject_solution(solution: Path | None) -> None:
    if solution:
        raise SourceError("A source notebook holds its own solution, so leave out --solution.")


def _read_zip(path: Path) -> dict[str, bytes]:
    """Return the files in the archive, without a top-level directory that they all share."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = list(iter_zip_entries(archive))
            if entry := next((entry for entry in entries if entry.problem), None):
                raise SourceError(f"{path}: {entry.name!r} {entry.problem}.")
            if sum(entry.size for entry in entries) > MAX_SOURCE_MEGABYTES << 20:
                raise SourceError(f"{path} holds more than {MAX_SOURCE_MEGABYTES} MB.")
            files = {entry.name: entry.read() for entry in entries}
    except ZIP_ERRORS as error:
        raise SourceError(f"{path} is not a whole zip archive: {error}") from None
    top_level_names = {name.partition("/")[0] for name in files}
    if len(top_level_names) == 1 and (top_level := top_level_names.pop()) not in ("tests", *files):
        return select_subdirectory(files, top_level)
    return files
