"""Collects the public checks and the engine files of a handout."""

import ast
from pathlib import Path

from grader.authoring import vendor
from grader.authoring.handout.starters import read_code_pairs
from grader.config import Assignment
from grader.execution.check_selection import get_test_file
from grader.execution.shared.job_files import select_job_files
from grader.execution.shared.messages import CONFIG_FILE_NAMES
from grader.grading.requests import AssignmentOutline
from grader.models.errors import CourseError

_REQUIRED_LIBRARIES = ("numpy", "pytest", "msgspec", "jinja2", "psutil", "charset_normalizer")


def collect_public_code(
    assignment: Assignment, outline: AssignmentOutline, reference_check_ids: list[str]
) -> dict[str, bytes]:
    """Return the public checks, feedback.py and all that they import, by relative path."""
    checks_directory = assignment.checks_directory

    def get_check_file(check_id: str) -> Path:
        return checks_directory / get_test_file(check_id)

    hidden_files = {get_check_file(check.id) for check in outline.checks if not check.public}
    public_files = {get_check_file(check.id) for check in outline.checks if check.public}
    parent_directories = [
        directory
        for path in public_files
        for directory in path.parents
        if directory.is_relative_to(checks_directory)
    ]
    public_files |= {
        directory / name for directory in parent_directories for name in ("conftest.py", "__init__.py")
    }
    shared_files = {get_test_file(check.id) for check in outline.checks if check.public and check.shared}
    job_files = select_job_files(assignment, shared_files, public=True).contents if shared_files else {}
    job_paths = [
        path for name in job_files if (path := assignment.root / name).is_relative_to(checks_directory)
    ]
    public_files |= {path for path in job_paths if path.suffix == ".py"}
    config_paths = [path for path in job_paths if path.name in CONFIG_FILE_NAMES]
    trees = _parse_with_imports({*public_files, assignment.directory / "feedback.py"}, checks_directory)
    problems = []
    for path, tree in trees.items():
        forbidden_imports = {"reference", "mistakes", "alternatives"}.intersection(
            vendor.iter_imported_packages(tree)
        )
        if path in hidden_files:
            problems.append(
                f"{path.name} has hidden checks, but public code imports it. Move what they share."
            )
        elif forbidden_imports:
            problems.append(f"{path.name} goes to students, so it cannot import `{min(forbidden_imports)}`.")
    for path, tree in _parse_with_imports(
        set(map(get_check_file, reference_check_ids)), checks_directory
    ).items():
        if any(
            isinstance(node, ast.Call) and ast.unparse(node.func).endswith("default_rng")
            for node in ast.walk(tree)
        ):
            problems.append(
                f"{path.name} cannot be recorded, as `default_rng` differs between versions. Use `rng`."
            )
    if problems:
        raise CourseError("\n".join(f"assignments/{assignment.id}: {problem}" for problem in problems))
    return {
        path.relative_to(assignment.directory).as_posix(): path.read_bytes()
        for path in sorted([*trees, *config_paths])
    }


def _parse_with_imports(paths: set[Path], checks_directory: Path) -> dict[Path, ast.Module]:
    trees: dict[Path, ast.Module] = {}
    while paths:
        if (path := paths.pop()).is_file() and path not in trees:
            trees[path] = ast.parse(path.read_bytes())
            for base in (
                directory / name
                for directory in (checks_directory, path.parent)
                for name in vendor.iter_imported_packages(trees[path])
            ):
                if base.is_relative_to(checks_directory):
                    paths |= {base.with_suffix(".py"), *base.rglob("*.py")}
    return trees


def collect_engine_files(
    assignment: Assignment, checks: dict[str, bytes]
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return the engine's files, and the requirement for each library that must be importable."""
    sources = [
        *(code.encode() for pair in read_code_pairs(assignment) for code in pair),
        *(text for name, text in checks.items() if name.endswith(".py")),
    ]
    modules = [*_REQUIRED_LIBRARIES, *assignment.rubric.preload]
    modules += [name for source in sources for name in vendor.iter_imported_packages(ast.parse(source))]
    libraries = vendor.find_libraries(checks, extra_modules=modules)
    if assignment.reference_directory:  # An installed library with a module's name may be the solution.
        for path in map(Path, assignment.read_reference_files()):
            libraries.pop(path.parts[0].removesuffix(".py"), None)
    return vendor.read_engine_files("selfcheck"), libraries
