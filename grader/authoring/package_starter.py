"""The starter of an assignment whose reference is a directory: one file for each of its modules."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.cells import has_cells
from grader.authoring.files import write_files
from grader.authoring.source import Solution
from grader.authoring.starter import (
    format_starter_script,
    generate_stub_cells,
    list_written_questions,
    require_solution_markers,
)
from grader.authoring.written_answers import AnswerStripper
from grader.config import Assignment

_TEST_PATH = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")


def find_starter_sources(assignment: Assignment) -> dict[str, Path]:
    """Return the reference's modules, without its tests, by their path in a submission."""
    directory = assignment.reference_directory
    assert directory
    relative_paths = (path.relative_to(directory) for path in assignment.find_reference_files())
    return {
        (assignment.package_name / path).as_posix(): directory / path
        for path in relative_paths
        if path.suffix == ".py" and not _TEST_PATH.search(path.as_posix())
    }


def generate_package_starter(assignment: Assignment) -> dict[str, bytes]:
    """Return the starter's files by path. If any module has solution markers, the others are given whole."""
    rubric, paths = assignment.rubric, find_starter_sources(assignment)
    solutions = {name: Solution(path, for_students=True) for name, path in paths.items()}
    has_markers = any(solution.blocks for solution in solutions.values())
    used_names = {name for solution in solutions.values() for name in _iter_used_names(solution.tree)}
    for path in [*assignment.checks_directory.rglob("*.py"), assignment.directory / "rubric.yaml"]:
        used_names.update(re.findall(r"\w+", path.read_text("utf-8", "replace")))
    files = {}
    for name, solution in solutions.items():
        module_path = name.removeprefix(f"{assignment.package_name}/").removesuffix(".py")
        prefix = f"{module_path.replace('/', '.')}.".replace("__init__.", "")
        if has_markers:
            require_solution_markers(Solution(paths[name]), rubric, prefix, has_markers=True)
        definitions = [*solution.classes, *(key for key in solution.functions if "." not in key)]
        graded_names = [key for key in definitions if key[0] != "_" or key in used_names]
        graded_names += [key for key in solution.variables if key in used_names and key[:2] != "__"]
        cells = generate_stub_cells(solution, solution.expand_members(graded_names), rubric, has_markers)
        # Written answers are read from the package's `__init__.py`, so only that gets their labels.
        stripped = AnswerStripper(cells, list_written_questions(rubric), adds_labels=not prefix)
        files[name] = format_starter_script(stripped.cells, has_cells(solution.text)).lstrip("\n").encode()
    return files


def _iter_used_names(tree: ast.Module) -> Iterator[str]:
    """Yield the names that must exist in other modules for `tree` to be imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names)


def write_package_starter(assignment: Assignment) -> Path:
    """Write the starter under student_template/, and return its directory."""
    directory = assignment.root / "student_template" / assignment.id
    write_files(directory, generate_package_starter(assignment))
    return directory
