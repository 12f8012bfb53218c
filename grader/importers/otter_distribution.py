"""Reads what `otter assign` writes: an autograder zip, or a notebook with its tests and data files."""

import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from grader.importers.draft import Draft, SourceError, select_subdirectory
from grader.importers.notebook_files import Notebook, create_cell, list_notebooks, parse_notebook
from grader.importers.notebook_scope import SourceCell
from grader.importers.otter import complete_draft
from grader.importers.otter_legacy import is_written_solution
from grader.importers.otter_master import Master, is_master_notebook, remove_solutions, split_master
from grader.importers.otter_tests import OtterQuestion, read_ok_test, read_test_file
from grader.loader.replay_cells import find_checked_questions
from grader.models.text import decode_text

_NOT_DATA = re.compile(
    r"^tests/|autograder.*\.zip$|\.(?:ipynb|pdf|otter)$|^(?:otter_config\.json|requirements\.txt)$"
)


def is_distribution(files: Mapping[str, bytes]) -> bool:
    tests = select_subdirectory(files, "tests").values()
    return (
        "otter_config.json" in files
        or any(re.search(rb"(?m)^OK_FORMAT|^test = \{", test) for test in tests)
        or any(b'"OK_FORMAT"' in files[name] for name in list_notebooks(files))
    )


def read_distribution(title: str, files: Mapping[str, bytes], solution: Path | None) -> Draft:
    """Convert `files`. A notebook among them is the solution if that is marked in it, or else the starter."""
    settings = _read_settings(files)
    names = list_notebooks(files)
    if len(names) > 1:
        raise SourceError(f"{title} holds several notebooks ({', '.join(names)}). Give one.")
    name = names[0] if names else f"{solution.stem if solution else title}.ipynb"
    draft = Draft("otter", settings.get("assignment_name") or title, name)
    included = parse_notebook(name, files[name]) if names else {"cells": [], "metadata": {}}
    solution_notebook = (
        _read_solution(solution) if solution else included if _has_solution_markers(included) else None
    )
    is_master = solution is not None and is_master_notebook(solution.read_bytes())
    notebook = solution_notebook or included
    master = split_master(name, notebook, {}) if is_master else _split_solution(name, notebook)
    if names and not _has_solution_markers(included) and included != solution_notebook:
        _set_starter(master, included)
        draft.notes.append(f"{name} marks no solution, so it is the starter that students get.")
    if not solution_notebook:
        master.solution.clear()
    if not (solution_notebook or names):
        imports = "import numpy as np\nimport pandas as pd"  # Without a notebook, assume the usual aliases.
        master.code_cells.insert(0, SourceCell(imports, imports))
    _set_questions(master, _read_tests(name, files, included))
    _add_data(draft, files, "\n".join(cell["source"] for cell in master.starter))
    if not is_master:
        draft.notes.append("Manual questions are only in the master notebook. Import that for them.")
    complete_draft(draft, notebook, master, settings)
    return draft


def _read_settings(files: Mapping[str, bytes]) -> dict[str, Any]:
    try:
        settings = dict(json.loads(decode_text(files.get("otter_config.json", b"{}"))))
    except (ValueError, TypeError) as error:
        raise SourceError(f"otter_config.json is not a JSON object: {error}") from None
    if settings.get("lang", "python") != "python":
        raise SourceError(f"This autograder is for {settings['lang']}. Only Python can be graded.")
    return settings


def _read_solution(path: Path) -> Notebook:
    if path.is_dir():
        raise SourceError(f"The solution of an otter assignment is a notebook or a script, not {path}.")
    if path.suffix == ".py":
        return {"cells": [create_cell("code", decode_text(path.read_bytes()))], "metadata": {}}
    return parse_notebook(path.name, path.read_bytes())


def _read_tests(name: str, files: Mapping[str, bytes], notebook: Notebook) -> list[OtterQuestion]:
    """Return the questions in tests/, or else those in the metadata of the notebook `name`."""
    tests = select_subdirectory(files, "tests")
    questions = [read_test_file(f"tests/{path}", tests[path]) for path in tests if path.endswith(".py")]
    return questions or [
        read_test_file(f"{name}, {key}", test.encode())
        if isinstance(test, str)
        else read_ok_test(test, f"{name}, {key}")
        for key, test in notebook["metadata"].get("otter", {}).get("tests", {}).items()
    ]


def _has_solution_markers(notebook: Notebook) -> bool:
    return any(
        cell["cell_type"] == "code" and re.search(r"# ?(?:BEGIN )?SOLUTION", cell["source"])
        for cell in notebook["cells"]
    )


def _split_solution(name: str, notebook: Notebook) -> Master:
    """Read a completed notebook. It yields a starter only if its solutions are marked."""
    master = Master()
    for number, cell in enumerate(notebook["cells"], 1):
        is_solution = "otter_assign_solution_cell" in cell["metadata"].get("tags", ())
        if cell["cell_type"] == "code":
            master.add_cell(cell, remove_solutions(cell["source"], f"{name}, cell {number}"))
        else:
            master.add_cell(cell, None if is_solution or is_written_solution(cell) else cell["source"])
        for checked in find_checked_questions(cell["source"]):
            master.questions.append(OtterQuestion(checked))
            master.code_cells.append(master.questions[-1].position)
    if not _has_solution_markers(notebook):
        _set_starter(master, {"cells": []})
    return master


def _set_starter(master: Master, notebook: Notebook) -> None:
    """Give students `notebook`. Of the solution's other cells, only imports are certain not to be answers."""
    master.starter = notebook["cells"]
    sources = {cell["source"] for cell in master.starter}
    for cell in master.code_cells:
        imports = "\n".join(re.findall(r"(?m)^(?:import|from) .*", cell.source))
        cell.released = cell.source if cell.source in sources else imports


def _set_questions(master: Master, questions: list[OtterQuestion]) -> None:
    """Put each of `questions` at its check in the notebook, or else at the end."""
    positions = {question.name: question.position for question in master.questions}
    for question in questions:
        question.position = positions.get(question.name, question.position)
        if question.position not in master.code_cells:
            master.code_cells.append(question.position)
    questions.sort(key=lambda question: master.code_cells.index(question.position))
    master.questions = questions + [q for q in master.questions if q.manual and not q.cases]


def _add_data(draft: Draft, files: Mapping[str, bytes], starter: str) -> None:
    """Nothing says which files students get. Those that `starter` or its modules name are among them."""
    is_archive = "run_autograder" in files or any(name.startswith("files/") for name in files)
    data = select_subdirectory(files, "files")
    if not is_archive:
        data = {name: content for name, content in files.items() if not _NOT_DATA.search(name)}
    modules = [name for name in data if name.endswith(".py") and name.removesuffix(".py") in starter]
    code = "\n".join([starter, *(decode_text(data[name]) for name in modules)])
    for path, content in data.items():
        is_named = PurePosixPath(path).parts[0].removesuffix(".py") in code
        # Public checks may need any of them, so without a starter all are the students'.
        draft.add_data("students" if is_named or not starter else "grading", {path: content})
    if draft.data:
        draft.notes.append("Check under `data` in rubric.yaml which files students may have.")
