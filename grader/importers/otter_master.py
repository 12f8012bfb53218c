"""Splits an otter-grader master notebook into its questions, its solution and its starter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from grader.importers.draft import SourceError, make_identifier
from grader.importers.notebook_files import Cell, Notebook, create_cell
from grader.importers.notebook_scope import SourceCell
from grader.importers.otter_legacy import convert_legacy_cells
from grader.importers.otter_tests import OtterQuestion, parse_yaml_mapping, read_test_cell
from grader.loader.replay_answers import OTTER_PROMPT

_BOUNDARY = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_ASSIGNMENT_CONFIG = re.compile(r"#\s+assignment\s+config", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.DOTALL | re.MULTILINE)
_IGNORED_LINES = re.compile(
    r"^[ \t]*#\s*(?i:BEGIN\s*IGNORE)(?s:.*?)# END IGNORE *$\n?|^.*# IGNORE *$\n?", re.MULTILINE
)
_SOLUTION_BLOCK = re.compile(
    r"^([ \t]*)# BEGIN SOLUTION( NO PROMPT)?(?s:.*?)# END SOLUTION[ \t]*$\n?", re.MULTILINE
)
_REMOVED_LINE = re.compile(
    r"^.*# (?:SOLUTION NO PROMPT|BEGIN PROMPT|END PROMPT|SEED)[ \t]*$\n?", re.MULTILINE
)
_SOLUTION_LINE = re.compile(
    r"^([ \t]*)((?:[\w.]+(?:\[[^=\n]*\])*(?:, *)?)++ *=(?!=))?.*# ?SOLUTION.*", re.MULTILINE
)


@dataclass
class Master:
    config: dict[str, Any] = field(default_factory=dict)
    questions: list[OtterQuestion] = field(default_factory=list)
    starter: list[Cell] = field(default_factory=list)
    solution: list[Cell] = field(default_factory=list)
    code_cells: list[SourceCell] = field(default_factory=list)

    def get_setting[T: (dict[str, Any], list[str])](self, key: str, expected_type: type[T]) -> T:
        """Return `config[key]`, or an empty `expected_type` if it is not set."""
        value = self.config.get(key) or expected_type()
        if not isinstance(value, expected_type):
            type_name = "mapping" if expected_type is dict else "list"
            raise SourceError(
                f"In the assignment's configuration, `{key}` must be a {type_name}, not {value!r}."
            )
        return value

    def add_cell(self, cell: Cell, released: str | None) -> None:
        """Add `cell` to the solution, and to the starter with the source `released` unless that is None."""
        self.solution.append(cell)
        if released is not None:
            self.starter.append(cell | {"source": released})
        if cell["cell_type"] == "code":
            self.code_cells.append(SourceCell(cell["source"], released or ""))


def is_master_notebook(content: bytes) -> bool:
    pattern = rb'(?:"\s*#\s+|```(?:\\[rn]|[\s",])+)BEGIN\s+QUESTION|```otter'
    return bool(re.search(pattern, content.replace(b"\0", b""), re.IGNORECASE))


def remove_solutions(source: str, location: str) -> str:
    """Return the code in `source` with `...` in place of what otter's comments mark as the solution."""
    source = _REMOVED_LINE.sub("", source)
    source = _SOLUTION_BLOCK.sub(lambda match: "" if match[2] else f"{match[1]}...\n", source)
    if marker := re.search(r"# (?:BEGIN|END) SOLUTION", source):
        raise SourceError(f"{location}: '{marker[0]}' is not part of a pair of lines around a solution.")
    source = _SOLUTION_LINE.sub(lambda match: f"{match[1]}{match[2] + ' ' if match[2] else ''}...", source)
    return source.rstrip("\n")


def split_master(name: str, notebook: Notebook, base_config: dict[str, Any]) -> Master:
    """`base_config` holds the settings of the file that the notebook names as its `config_file`."""
    master = Master(base_config | read_assignment_config(name, notebook))
    is_doctest = master.get_setting("tests", dict).get("ok_format", True)
    blocks: list[str] = []
    has_prompt = False
    for location, cell in convert_legacy_cells(_iterate_cells(name, notebook)):
        source = cell["source"]
        if cell["cell_type"] == "raw" and (boundary := _BOUNDARY.match(source)):
            side, block = boundary[1].lower(), boundary[2].lower()
            _update_blocks(blocks, side, block, location)
            if block == "question" and side == "begin":
                _begin_question(master, parse_yaml_mapping(source, location), location)
                has_prompt = False
            elif block == "question":
                _end_question(master, master.questions[-1])
            has_prompt |= block == "prompt"
        elif blocks[-1:] == ["tests"]:
            if cell["cell_type"] != "code":
                raise SourceError(f"{location}: a tests block can hold only code cells.")
            master.questions[-1].cases.append(read_test_cell(cell, location, is_doctest=is_doctest))
        elif not (cell["cell_type"] == "raw" and _ASSIGNMENT_CONFIG.match(source)):
            cell = cell | {"source": (source := _IGNORED_LINES.sub("", source))}
            is_included = "otter_include" in cell["metadata"].get("tags", ())
            if cell["cell_type"] == "code":
                master.add_cell(cell, remove_solutions(source, location))
            elif blocks[-1:] == ["solution"] and not is_included:
                master.add_cell(
                    cell, OTTER_PROMPT if master.questions[-1].manual and not has_prompt else None
                )
                has_prompt = True
            else:
                master.add_cell(cell, source)
    if blocks:
        raise SourceError(f"{name}: the last {blocks[-1]} block has no END {blocks[-1].upper()} cell.")
    return master


def read_assignment_config(name: str, notebook: Notebook) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for location, cell in convert_legacy_cells(_iterate_cells(name, notebook)):
        if cell["cell_type"] == "raw" and _ASSIGNMENT_CONFIG.match(cell["source"]):
            config |= parse_yaml_mapping(cell["source"], location)
    return config


def _iterate_cells(name: str, notebook: Notebook) -> Iterator[tuple[str, Cell]]:
    """Yield the cells that are not ignored, with each fenced `otter` block as a raw cell."""
    for number, cell in enumerate(notebook["cells"], 1):
        location, parts = f"{name}, cell {number}", _FENCED.split(cell["source"])
        if len(parts) > 1 and cell["cell_type"] == "markdown":
            for index, part in enumerate(parts):
                if part.strip():
                    yield location, create_cell("raw" if index % 2 else "markdown", part.strip("\n"))
        elif not re.match(r"##?\s*ignore", cell["source"], re.IGNORECASE):
            yield location, cell


def _update_blocks(blocks: list[str], side: str, block: str, location: str) -> None:
    parents = [] if block == "question" else ["question"]
    if blocks != (parents if side == "begin" else [*parents, block]):
        context = f"inside a {blocks[-1]} block" if blocks else "outside a question"
        raise SourceError(f"{location}: {side.upper()} {block.upper()} cannot stand {context}.")
    blocks[:] = [*parents, block] if side == "begin" else parents


def _begin_question(master: Master, config: dict[str, Any], location: str) -> None:
    name = str(config.get("name", ""))
    manual, used_names = bool(config.get("manual")), [question.name for question in master.questions]
    if manual and name in used_names:  # otter uses a name only to find tests.
        name = make_identifier(name, used_names)
    if not name or name in used_names:
        raise SourceError(f"{location}: the question needs a `name` that no other question has.")
    master.questions.append(
        OtterQuestion(name, config.get("points"), bool(config.get("all_or_nothing")), manual)
    )
    if manual:
        cell = create_cell("markdown", "<!-- BEGIN QUESTION -->")
        master.add_cell(cell | {"metadata": {"otter": {"question": name}}}, cell["source"])


def _end_question(master: Master, question: OtterQuestion) -> None:
    if question.cases:
        master.code_cells.append(question.position)
        cell = create_cell("markdown", f"<!-- The tests of {question.name} run here. -->")
        master.add_cell(cell | {"metadata": {"otter": {"tests": [question.name]}}}, cell["source"])
    if question.manual:
        master.add_cell(create_cell("markdown", "<!-- END QUESTION -->"), "<!-- END QUESTION -->")
