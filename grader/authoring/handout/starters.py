"""The starter files of a handout, and the code of the starter and of the reference as text."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.authoring.cells import Cell, format_notebook
from grader.authoring.package_starter import find_starter_sources, generate_package_starter
from grader.authoring.source import read_source
from grader.authoring.starter import generate_starter_notebook, generate_starter_script
from grader.config import Assignment
from grader.loader.documents import read_document
from grader.loader.replay_cells import convert_to_python

SECRET_MARKER = re.compile(
    r"(?i:# *BEGIN +(?:SOLUTION|HIDDEN +TESTS?|MARK +SCHEME))|\S +# ?SOLUTION *$", re.MULTILINE
)


def build_starters(assignment: Assignment) -> dict[str, bytes]:
    """Return the files that students edit, by name."""
    if assignment.reference_directory:
        return generate_package_starter(assignment)
    first_question = next(iter(assignment.rubric.questions))
    if notebooks := assignment.starter_notebooks:
        # `check()` sees one kernel, at one time, and these checks each need the variables at their cell.
        advice = "Save the notebook. The cell below runs it from the start, with the public checks."
        code = "import sys\n\n!{sys.executable} check.py"
        return {path.name: _append_self_check(path.read_bytes(), advice, code) for path in notebooks}
    stem = Path(assignment.file_name).stem
    advice = "`check()` runs the public checks on your work so far, "
    advice += f'and `check("{first_question}")` on one question.'
    notebook = generate_starter_notebook(assignment).encode()
    return {
        f"{stem}.py": generate_starter_script(assignment).encode(),
        f"{stem}.ipynb": _append_self_check(notebook, advice, "from check import check\n\ncheck()"),
    }


def _append_self_check(notebook: bytes, advice: str, code: str) -> bytes:
    document = json.loads(notebook)
    # Without a heading, the advice would be read as more of a written answer above it.
    closing = json.loads(
        format_notebook([Cell(f"## Check your work\n\n{advice}", markdown=True), Cell(code)])
    )
    metadata = {"tags": ["otter_ignore"]}  # `run: cells` neither runs these nor reads them as an answer.
    document["cells"] += [
        cell | {"id": f"check-{index}", "metadata": metadata} for index, cell in enumerate(closing["cells"])
    ]
    return f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode()


def read_code_pairs(assignment: Assignment) -> list[tuple[str, str]]:
    """Return the code of the reference and of the starter, for each module. A missing reference is empty."""
    if assignment.reference_directory:
        paths, starter_files = find_starter_sources(assignment), generate_package_starter(assignment)
        return [(read_source(path), starter_files[name].decode()) for name, path in paths.items()]
    if notebooks := assignment.starter_notebooks:
        return [(_read_code_cells(assignment.reference_notebooks), _read_code_cells(notebooks))]
    starter_code = generate_starter_script(assignment)
    return [(read_source(assignment.reference), starter_code)]


def _read_code_cells(paths: Iterable[Path]) -> str:
    """Return the code of those cells in the notebooks at `paths` that compile."""
    cells = []
    for source in (
        source for path in paths for source in read_document(path.name, path.read_bytes()).sources
    ):
        with contextlib.suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            ast.parse(code := convert_to_python(source.text))
            cells.append(code)
    return "\n".join(cells)


def find_marked_secrets(assignment: Assignment) -> Iterator[str]:
    """Yield an error for each starter notebook or data module that marks a solution or a hidden test."""
    for name, content in assignment.read_data_files(grading=False).items():
        if name.endswith(".py") and (marker := SECRET_MARKER.search(content.decode(errors="replace"))):
            yield f"data/{name} contains '{marker[0]}'."
    for path in assignment.starter_notebooks:
        for cell in read_document(path.name, path.read_bytes()).cells:
            if cell.kind == "code" and (marker := SECRET_MARKER.search(cell.text)):
                yield f"{path.name} contains '{marker[0]}' in cell {cell.number}."
