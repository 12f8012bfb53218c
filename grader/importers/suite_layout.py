"""Finds the parts of a test suite: tests, helpers, data, the submitted modules and their solution."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from grader.importers.draft import SourceError, read_directory
from grader.importers.notebook_scope import parse_statements
from grader.models.text import decode_text

_TEST_FILE = re.compile(r"(?:^|/)(?:tests?(?:_[^/]*)?|test[A-Z0-9][^/]*|[^/]*_tests?)\.py$")
_SOLUTION_PATH = re.compile(r"solution|reference|answer|(?<!in)correct", re.IGNORECASE)
_STUB = re.compile(
    rb"(?m)^\s*def .*:\s*(?:(?s:\"\"\".*?\"\"\")\s*)??"
    rb"(?:#.*\s*)*(?:raise NotImplementedError|pass\s*$|\.\.\.\s*$)"
)
_PLACEHOLDER = re.compile(r"(?:%\d*[sd]|\{[^{}]*\}|\*)+")
_CONFIGURATION = ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "setup.sh", "requirements.txt")
_NOT_DATA = re.compile(
    r"(?i)\.(?:py|pyc|sh|md|zip|lock|toml|ini|cfg)$|(?:^|/)(?:run_autograder|Makefile|requirements\.txt)$"
)


@dataclass
class SuiteLayout:
    modules: list[str]  # The top-level modules, or the one package, that students submit.
    solution: dict[str, bytes]  # As a submission's files.
    test_paths: list[str]
    code: dict[str, str] = field(default_factory=dict)  # The test files, and the helpers that they need.
    solution_helpers: list[str] = field(default_factory=list)  # Those of `code` that the solution imports.
    data: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def submission(self) -> str:
        return f"{self.modules[0]}.py"

    @property
    def solution_code(self) -> str:
        return "\n".join(map(decode_text, self.solution.values()))


def find_test_paths(files: Mapping[str, bytes]) -> list[str]:
    paths = [
        path
        for path in files
        if _TEST_FILE.search(path) and re.search(r"def\s+test|TestCase", decode_text(files[path]))
    ]
    discovered = [path for path in paths if path.startswith("tests/")]  # By Gradescope's usual runner.
    return discovered if discovered and "run_autograder" in files else paths


def find_layout(files: Mapping[str, bytes], solution: Path | None, only: str) -> SuiteLayout:
    sources = {path: decode_text(files[path]).replace("\r\n", "\n") for path in files if path.endswith(".py")}
    test_paths = [only] if only else find_test_paths(files)
    solution_files = _read_solution(solution) if solution else {}
    modules = _find_submitted_modules(files, sources, test_paths, solution_files)
    names = [module.rpartition(".")[2] for module in modules]
    # A copy of a submitted file is the starter, a solution or a sample submission.
    copies = [path for path in sources if set(names) & set(path.removesuffix(".py").split("/"))]
    copies = [path for path in copies if path not in test_paths]
    layout = SuiteLayout(names, solution_files, test_paths)
    if len(solution_files) == len(names) == 1:
        layout.solution = {layout.submission: next(iter(solution_files.values()))}
    elif not solution:
        _find_solution(layout, {path: files[path] for path in copies})
    helpers = {path: _flatten_imports(text, modules) for path, text in sources.items() if path not in copies}
    solution_imports = [
        path
        for name, content in layout.solution.items()
        for module in _iter_imported_modules(decode_text(content), name)
        if (path := _resolve_module(module, "main.py", helpers))
    ]
    layout.solution_helpers = _follow_imports(solution_imports, helpers)
    package_files = [
        path
        for test_path in test_paths
        for parent in PurePosixPath(test_path).parents
        for name in ("conftest.py", "__init__.py")
        if (path := (parent / name).as_posix()) in helpers and path != "__init__.py"
    ]
    code_paths = _follow_imports([*test_paths, *package_files, *solution_imports], helpers)
    layout.code = {path: helpers[path] for path in code_paths}
    name_pattern = _compile_name_pattern("\n".join([*layout.code.values(), layout.solution_code]))
    layout.data = {
        path: content
        for path, content in files.items()
        if not _NOT_DATA.search(path)
        and any(part != "tests" and name_pattern.fullmatch(part) for part in path.split("/"))
    }
    used = {*layout.code, *layout.data, *copies, "run_tests.py", "run_autograder", *_CONFIGURATION}
    left_out = [path for path in files if path not in used]
    if left_out:
        file_list = ", ".join(left_out[:20]) + (f" and {len(left_out) - 20} more" if left_out[20:] else "")
        layout.notes.append(f"No test names these files, so they are left out: {file_list}.")
    if configuration := [name for name in _CONFIGURATION if name in files]:
        layout.notes.append(f"These settings are not carried over: {', '.join(configuration)}.")
    return layout


def _follow_imports(paths: list[str], sources: Mapping[str, str]) -> list[str]:
    """Return `paths`, the other `sources` that they import, and the `__init__.py` of each package."""
    reached = list(dict.fromkeys(paths))
    for path in reached:
        modules = _iter_imported_modules(sources[path], path)
        imported = [other for module in modules if (other := _resolve_module(module, path, sources))]
        imported += [f"{parent}/__init__.py" for other in imported for parent in PurePosixPath(other).parents]
        reached += [other for other in dict.fromkeys(imported) if other in sources and other not in reached]
    return reached


def _compile_name_pattern(code: str) -> re.Pattern[str]:
    """Return a pattern of the file and directory names that the strings in `code` hold or could produce."""
    patterns = set()
    for text in {
        _convert_to_glob(node) for statement in parse_statements(code) for node in ast.walk(statement)
    }:
        for name in {*re.split(r"[/\\]", text), *re.split(r"[/\\ ]", text)}:
            parts = _PLACEHOLDER.split(name)
            if len(parts) == 1 or (len(parts) <= 4 and re.search(r"\w\w", "".join(parts))):
                patterns.add(".*".join(map(re.escape, parts)))
    return re.compile("|".join(sorted(patterns)))


def _convert_to_glob(node: ast.AST) -> str:
    """Return the string that `node` builds, with `*` for each computed part."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(map(_convert_to_glob, parts))
        case ast.BinOp(left, ast.Add(), right):
            return _convert_to_glob(left) + _convert_to_glob(right)
    return "*"


def _iter_imported_modules(source: str, path: str) -> Iterator[str]:
    """Yield each module that `source` imports, and each `module.name` that could be a submodule."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError as error:
        raise SourceError(f"{path}:{error.lineno}: {error.msg}") from None
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from filter(None, [node.module])
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (str(arg.value) for arg in node.args[:1] if isinstance(arg, ast.Constant))


def _resolve_module(name: str, importer: str, sources: Mapping[str, str]) -> str | None:
    paths = (
        (directory / f"{name.replace('.', '/')}{suffix}").as_posix()
        for directory in PurePosixPath(importer).parents
        for suffix in (".py", "/__init__.py")
    )
    return next((path for path in paths if path in sources), None)


def _is_library(name: str) -> bool:
    top_level = name.partition(".")[0]
    if top_level in ("gradescope_utils", "subprocess32", *sys.stdlib_module_names):
        return True
    spec = find_spec(top_level) if top_level.isidentifier() else None
    return spec is not None and "-packages" in str(spec.origin)


def _read_solution(path: Path) -> dict[str, bytes]:
    """Return the .py file at `path`, or the package or directory of modules there, as a submission."""
    files = read_directory(path) if path.is_dir() else {path.name: path.read_bytes()}
    prefix = f"{path.resolve().name}/" if "__init__.py" in files else ""
    code = {
        prefix + name: files[name] for name in files if name.endswith(".py") and not _TEST_FILE.search(name)
    }
    if not code:
        raise SourceError(
            f"The solution of a test suite is a .py file or a directory of them, not {path.name}."
        )
    return code


def _find_submitted_modules(
    files: Mapping[str, bytes],
    sources: Mapping[str, str],
    test_paths: list[str],
    solution_files: Mapping[str, bytes],
) -> list[str]:
    """Return the dotted names under which the tests import the student's files."""
    imports = {
        name: _resolve_module(name, path, sources)
        for path in (*test_paths, *(path for path in sources if path.endswith("conftest.py")))
        for name in _iter_imported_modules(sources[path], path)
        if not _is_library(name)
    }
    script = decode_text(files.get("run_autograder", b""))
    declared_modules = re.findall(r"/autograder/submission/(\w+)\.py", script)
    declared_modules = list(
        dict.fromkeys(
            declared_modules or (path.partition("/")[0].removesuffix(".py") for path in solution_files)
        )
    )
    matches = [[name for name in imports if name.rpartition(".")[2] == module] for module in declared_modules]
    if len(declared_modules) == 1 and f"{declared_modules[0]}/__init__.py" in solution_files:
        return declared_modules
    if any(matches):  # In `from stats import stats`, the longer name is a function.
        return [min(names, key=lambda name: (not imports[name], len(name))) for names in matches if names]
    local = {name: path for name, path in imports.items() if path and not _TEST_FILE.search(path)}
    local = {name: path for name, path in local.items() if not _SOLUTION_PATH.search(name)}
    test_directories = {PurePosixPath(path).parent for path in test_paths}
    outside = [
        name for name, path in local.items() if not test_directories & set(PurePosixPath(path).parents)
    ]
    packages = [name for name in outside or local if "." not in name and local[name].endswith("__init__.py")]
    missing = [
        name
        for name in imports
        if "." not in name and not any(path and other.startswith(name) for other, path in imports.items())
    ]
    candidates = missing or [name for name in packages if name != "src"]
    candidates = candidates or [name for name in outside or local if name not in packages] or declared_modules
    top_level_names = {name.partition(".")[0] for name in candidates}
    if len({name.rpartition(".")[0] for name in candidates}) > 1 == len(top_level_names):
        return list(top_level_names)  # Modules in several subpackages are submitted as their package.
    tested = [name for name in candidates if any(name.rpartition(".")[2] in path for path in test_paths)]
    if tested or len(candidates) == 1:
        return tested or candidates
    problem = (
        f"It could be {' or '.join(candidates)}" if candidates else "They import no module of a student's"
    )
    raise SourceError(
        f"Which file do the tests grade? {problem}. Install any library among these, and give --solution "
        "under that file's name, or a directory with all of those files."
    )


def _flatten_imports(source: str, modules: list[str]) -> str:
    """Make `source` import the student's `src.stats` as `stats`, since the submission has no `src`."""
    for package, _, name in (module.rpartition(".") for module in modules if "." in module):
        source = re.sub(rf"(?m)^([ \t]*)from {re.escape(package)} (import {name}\b)", r"\1\2", source)
        source = re.sub(rf"\b{re.escape(package)}\.{name}\b", name, source)
    return source


def _find_solution(layout: SuiteLayout, copies: Mapping[str, bytes]) -> None:
    """Take those of `copies` that are in a solution directory, or the only ones if they are no starter."""
    by_directory: dict[str, dict[str, bytes]] = {}
    for path, content in copies.items():
        parts = path.split("/")
        index = next(i for i, part in enumerate(parts) if part.removesuffix(".py") in layout.modules)
        by_directory.setdefault("/".join(parts[:index]), {})["/".join(parts[index:])] = content
    directories = [directory for directory in by_directory if _SOLUTION_PATH.search(directory)]
    if not (directories or any(map(_STUB.search, copies.values()))):
        directories = list(by_directory)
    if len(directories) == 1:
        layout.solution = by_directory[directories[0]]
        paths = ", ".join((PurePosixPath(directories[0]) / name).as_posix() for name in layout.solution)
        layout.notes.append(f"The solution is taken from {paths}. Name another with --solution.")
