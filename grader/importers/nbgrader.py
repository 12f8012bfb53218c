"""Reads an nbgrader assignment: source notebooks, and the files beside them."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from grader.authoring.handout.starters import SECRET_MARKER
from grader.importers.autotests import expand_autotests
from grader.importers.check_files import CheckFiles, configure_notebook_assignment
from grader.importers.draft import Draft, DraftQuestion, NoQuestionsError, SourceError
from grader.importers.nbgrader_config import NbgraderConfig
from grader.importers.notebook_files import (
    Cell,
    list_notebooks,
    parse_notebook,
    replace_regions,
    serialize_notebook,
)
from grader.importers.notebook_scope import NotebookScope, SourceCell, parse_statements
from grader.loader.replay_cells import convert_to_python
from grader.models.text import decode_text

_RETURNS_NO_NUMBER = re.compile(r"(?:[\w.]+\.)?(?:print|display|show|ok_|eq_|assert\w*)\(")
# nbgrader releases a region whose delimiters lack the last letter, or are in another case.
_MISSPELT_HIDDEN_TESTS = re.compile(
    r"^[ \t]*#+ *BEGIN +HIDDEN +TEST(?s:.*?)# *END +HIDDEN +TEST.*\n?", re.IGNORECASE | re.MULTILINE
)
_CODE_SUFFIXES = (".py", ".ipynb", ".md", ".Rmd", ".html")
_WRITES_TO_STDERR = re.compile(r"\bsys\.stderr\b|\bwarn\(")


@dataclass
class _GradedCell:
    grade_id: str
    points: float
    test: SourceCell | None  # None if staff mark it.


def is_source_notebook(content: bytes) -> bool:
    return bool(re.search(rb'"nbgrader"\s*:\s*\{', content.replace(b"\0", b"")))


def read_assignment(title: str, files: Mapping[str, bytes], config: NbgraderConfig) -> Draft:
    """Convert the assignment whose source directory holds `files`."""
    names = list_notebooks(files)
    draft = Draft("nbgrader", title, names[0], notes=list(config.notes))
    data = {name: content for name, content in files.items() if name not in (*names, "autotests.yml")}
    for name, content in data.items():
        if not config.is_ignored(name):
            _add_data_file(draft, name, content, [files[notebook] for notebook in names])
    notebooks = {name: _read_notebook(draft, name, files, config) for name in names}
    id_counts = Counter(cell.grade_id for _, graded in notebooks.values() for cell in graded)
    for name, (cells, graded) in notebooks.items():
        scope, check_files = NotebookScope(cells), CheckFiles(draft, name)
        for cell in graded:
            prefix = f"{PurePosixPath(name).stem}." if id_counts[cell.grade_id] > 1 else ""
            key = prefix + cell.grade_id
            draft.questions[key] = question = DraftQuestion(key, cell.points)
            if cell.test:
                _add_checks(question, cell.grade_id, cell.test, scope, check_files)
    if not draft.questions:
        raise NoQuestionsError(f"{', '.join(names)}: no cell is graded.")
    configure_notebook_assignment(
        draft, [cell for cells, _ in notebooks.values() for cell in cells], config.timeout
    )
    return draft


def _add_data_file(draft: Draft, name: str, content: bytes, notebooks: list[bytes]) -> None:
    """nbgrader releases every file as it is, also a copy of a source notebook with its solutions."""
    path = PurePosixPath(name)
    marker = path.suffix in _CODE_SUFFIXES and SECRET_MARKER.search(decode_text(content))
    is_used = path.suffix == ".py" and any(
        re.search(rf"(?:import|from|%run) [^\"]*\b{re.escape(path.stem)}\b".encode(), text)
        for text in notebooks
    )
    if marker:
        outcome = (
            "A notebook imports it, so `release` stops until you edit it" if is_used else "It is left out"
        )
        draft.notes.append(f"{name} contains '{marker[0]}'. {outcome}.")
    if is_used or not marker:
        draft.add_data("students", {name: content})


def _read_notebook(
    draft: Draft, name: str, files: Mapping[str, bytes], config: NbgraderConfig
) -> tuple[list[SourceCell], list[_GradedCell]]:
    """Add the starter and the solution of notebook `name` to `draft`, and return its cells."""
    notebook = parse_notebook(name, files[name])
    cells = notebook["cells"] = [*config.header, *notebook["cells"], *config.footer]
    draft.notes += expand_autotests(name, notebook, files, config.autotests)
    starter, solution, code_cells = [], [], []
    graded: dict[str, _GradedCell] = {}
    for number, cell in enumerate(cells, 1):
        location, metadata = f"{name}, cell {number}", cell["metadata"].get("nbgrader") or {}
        if "checksum" in metadata and metadata.get("solution") and config.is_stub(cell["source"]):
            raise SourceError(f"{location} is a released cell, without its solution. Import from source/.")
        released = _release_cell(cell, location, config)
        is_code = cell["cell_type"] == "code"
        is_test = is_code and bool(metadata.get("grade")) and not metadata.get("solution")
        starter.append(cell | {"source": released})
        solution.append(starter[-1] if is_test else cell)
        if is_code:
            code_cells.append(SourceCell(cell["source"], released, is_test))
        if metadata.get("grade") or metadata.get("task"):
            grade_id, points = _read_grade(metadata, location)
            if grade_id in graded:
                raise SourceError(f"{location}: an earlier cell has the grade_id '{grade_id}' too.")
            graded[grade_id] = _GradedCell(grade_id, points, code_cells[-1] if is_test else None)
        if is_code and (marker := SECRET_MARKER.search(released)):
            draft.notes.append(
                f"{location}: '{marker[0]}' is not a delimiter, so students would get what it marks."
            )
        if is_test and re.search(r"(?m)^\s*(?:!|%%(?!time|capture))", cell["source"]):
            draft.notes.append(f"{location}: shell commands and cell magics in the test are not run.")
    draft.files[f"notebooks/{name}"] = serialize_notebook(notebook, starter)
    draft.solution[name] = serialize_notebook(notebook, solution)
    return code_cells, list(graded.values())


def _read_grade(metadata: Mapping[str, object], location: str) -> tuple[str, float]:
    grade_id, points = metadata.get("grade_id"), metadata.get("points")
    if not grade_id or not re.fullmatch(r"\d+\.?\d*|\.\d+", str(points)):
        raise SourceError(
            f"{location} needs a grade_id and points >= 0, and has {grade_id!r} and {points!r}."
        )
    return str(grade_id), float(str(points))


def _release_cell(cell: Cell, location: str, config: NbgraderConfig) -> str:
    """Return the source of `cell` without solutions, hidden tests and mark schemes."""
    stub = config.code_stub if cell["cell_type"] == "code" else config.text_stub
    source: str = cell["source"]
    if (cell["metadata"].get("nbgrader") or {}).get("solution") and config.solution[0] not in source:
        return stub
    source = replace_regions(source, *config.solution, stub, location)
    for delimiters in (config.hidden_tests, config.mark_scheme):
        source = replace_regions(source, *delimiters, "", location)
    return _MISSPELT_HIDDEN_TESTS.sub("", source)


def _add_checks(
    question: DraftQuestion, grade_id: str, test: SourceCell, scope: NotebookScope, check_files: CheckFiles
) -> None:
    """Add a check for the whole test, and one without points for the public part of a hidden test."""
    released = parse_statements(test.released)
    summary = (ast.get_docstring(ast.Module(released, [])) or "").strip().partition("\n\n")[0]
    has_hidden_part = test.source != test.released
    parts = [(test.source, not has_hidden_part, 1.0)]
    if has_hidden_part and released[bool(summary) :]:
        parts.insert(0, (test.released, True, 0.0))
    for source, public, weight in parts:
        test_scope = scope.analyze_test(test, source)
        code = _remove_docstring(convert_to_python(source), summary)
        options = {
            "exports": test_scope.exports,
            "shadowed_builtins": test_scope.shadowed_builtins,
            "fail_on_stderr": bool(_WRITES_TO_STDERR.search(source)),
        }
        body = [*test_scope.preamble, _add_partial_credit(code, question.points) if weight else code]
        question.checks.append(
            check_files.add_check(
                grade_id, grade_id, summary or grade_id, body, options, public=public, weight=weight
            )
        )
    if test_scope.functions:
        question.options["names"] = test_scope.functions


def _remove_docstring(code: str, summary: str) -> str:
    if not (statements := parse_statements(code)):
        return code
    first, *others = statements
    is_docstring = summary and isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
    if not is_docstring or (others and others[0].lineno == first.end_lineno):
        return code
    lines = code.split("\n")
    return "\n".join(lines[: first.lineno - 1] + lines[first.end_lineno :])


def _add_partial_credit(code: str, points: float) -> str:
    """Pass the value of the cell's last expression to `award_points`: a number is the score."""
    last = next(reversed(parse_statements(code)), None)
    if not points or not isinstance(last, ast.Expr) or _RETURNS_NO_NUMBER.match(ast.unparse(last)):
        return code
    lines = code.encode().split(b"\n")
    before = b"\n".join([*lines[: last.lineno - 1], lines[last.lineno - 1][: last.col_offset]]).decode()
    expression = ast.get_source_segment(code, last) or ""
    after = code[len(before) + len(expression) :]
    if after.lstrip().startswith(";") or isinstance(last.value, ast.Tuple):  # A semicolon hides the value.
        return code
    return f"{before}award_points({expression}, out_of={points:g}){after}"
