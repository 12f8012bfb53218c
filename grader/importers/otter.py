"""Reads an otter-grader assignment: its master notebook, and what all of its formats share."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from grader.importers.check_files import CheckFiles, configure_notebook_assignment
from grader.importers.draft import Draft, DraftQuestion, SourceError, read_directory
from grader.importers.notebook_files import Notebook, parse_notebook, serialize_notebook
from grader.importers.notebook_scope import NotebookScope
from grader.importers.otter_master import Master, read_assignment_config, split_master
from grader.importers.otter_tests import convert_question, parse_yaml_mapping
from grader.models.text import decode_text

_UNSUPPORTED_SETTINGS = {
    "plugins": "Plugins are not run.",
    "score_threshold": "Marks are not turned into pass or fail.",
    "points_possible": "Marks are not scaled.",
    "grade_from_log": "Notebooks are run, and logs are not read.",
    "pdf": "No PDF is made; written answers are shown for marking.",
    "requirements": "Install these libraries beside numgrade.",
    "environment": "Install these libraries beside numgrade.",
}


def read_master(path: Path) -> Draft:
    notebook = parse_notebook(path.name, path.read_bytes())
    base_config = {}
    if config_file := read_assignment_config(path.name, notebook).get("config_file"):
        base_config = parse_yaml_mapping(decode_text((path.parent / config_file).read_bytes()), config_file)
    master = split_master(path.name, notebook, base_config)
    config = master.config
    draft = Draft("otter", str(config.get("name") or path.stem), path.name)
    for audience, key in (
        ("students", "files"),
        ("students", "student_files"),
        ("grading", "autograder_files"),
    ):
        for name in master.get_setting(key, list):
            draft.add_data(audience, _read_listed_files(path.parent, name))
    generate = config["generate"] if isinstance(config.get("generate"), dict) else {}
    settings = config | {"seed": None} | generate
    if variable := (seed := master.get_setting("seed", dict)).get("variable"):
        settings |= {"seed": seed.get("autograder_value"), "seed_variable": variable}
        assignment = re.compile(rf"(?m)^([ \t]*{re.escape(variable)}) *=(?!=).*")
        for cell in master.starter:
            cell["source"] = assignment.sub(rf"\1 = {seed.get('student_value')}", cell["source"])
    complete_draft(draft, notebook, master, settings)
    return draft


def _read_listed_files(directory: Path, name: str) -> dict[str, bytes]:
    path = directory / name
    if not path.exists() or not path.resolve().is_relative_to(directory.resolve()):
        raise SourceError(f"The assignment's configuration lists '{name}', which is not in {directory}.")
    if path.is_dir():
        return {f"{path.name}/{inner}": content for inner, content in read_directory(path).items()}
    return {PurePosixPath(name).as_posix(): path.read_bytes()}


def complete_draft(draft: Draft, notebook: Notebook, master: Master, settings: Mapping[str, Any]) -> None:
    name = draft.submission
    scope, check_files = NotebookScope(master.code_cells), CheckFiles(draft, name)
    for question in master.questions:
        if question.cases:
            draft.questions[question.name] = convert_question(question, scope, check_files)
            if question.manual:
                draft.notes.append(f"'{question.name}' is manual and has tests. Its tests give the points.")
        elif question.manual:
            if not isinstance(question.points, int | float):
                draft.notes.append(f"The manual question '{question.name}' states no points, so it has 0.")
            points = question.points if isinstance(question.points, int | float) else 0
            draft.questions[question.name] = DraftQuestion(question.name, points)
        else:
            draft.notes.append(f"'{question.name}' has no tests and is not manual, so it is not a question.")
    if not draft.questions:
        raise SourceError(f"{name} has no question with tests or `manual: true`.")
    draft.files[f"notebooks/{name}"] = serialize_notebook(notebook, master.starter)
    configure_notebook_assignment(draft, master.code_cells)
    if settings.get("seed") is not None:
        variable = {"variable": settings["seed_variable"]} if settings.get("seed_variable") else {}
        draft.options["cell_seed"] = {"value": settings["seed"], **variable}
    draft.notes += [
        f"`{key}` is not carried over. {effect}"
        for key, effect in _UNSUPPORTED_SETTINGS.items()
        if settings.get(key)
    ]
    if master.solution:
        draft.solution[name] = serialize_notebook(notebook, master.solution)
    if not master.starter:
        draft.notes.append(
            f"The starter is empty. Replace notebooks/{name} by the notebook that students get."
        )
