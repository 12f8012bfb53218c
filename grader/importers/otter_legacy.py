"""Rewrites a master notebook of otter-grader 3 or earlier with the boundary cells of the current format.

There, a question is a Markdown cell with a configuration block, then an answer cell, then test cells.
"""

import re
from collections.abc import Iterable, Iterator

from grader.importers.notebook_files import Cell, create_cell
from grader.importers.otter_tests import parse_yaml_mapping
from grader.loader.replay_answers import OTTER_PROMPT
from grader.loader.replay_cells import LEGACY_OTTER_TEST

_CONFIG_BLOCK = re.compile(r"^```[ \t]*\n\s*BEGIN (QUESTION|ASSIGNMENT)[ \t]*\n(.*?)^```", re.S | re.M)
_WRITTEN_SOLUTION = re.compile(r"^(?:<strong>|\*\*)solution:?(?:</strong>|\*\*)", re.I | re.M)


def is_written_solution(cell: Cell) -> bool:
    return cell["cell_type"] == "markdown" and bool(_WRITTEN_SOLUTION.search(cell["source"]))


def convert_legacy_cells(cells: Iterable[tuple[str, Cell]]) -> Iterator[tuple[str, Cell]]:
    """`cells` pairs each cell with its location. Those of the current format pass through unchanged."""
    expected, is_manual, is_legacy = "question", False, False  # The part of a question that comes next.
    tests: list[tuple[str, Cell]] = []
    for location, cell in (*cells, ("", create_cell("end", ""))):
        source, is_markdown = cell["source"], cell["cell_type"] == "markdown"
        config = _CONFIG_BLOCK.search(source) if is_markdown else None
        if expected != "question" and cell["cell_type"] == "code" and LEGACY_OTTER_TEST.match(source):
            expected = "tests"
            tests.append((location, cell))
            continue
        if expected == "answer" and location and not config:
            is_prompt = is_manual and is_markdown and not is_written_solution(cell)
            block = "PROMPT" if is_prompt else "SOLUTION" if is_written_solution(cell) else ""
            yield from _enclose_cells(block, [(location, cell)])
            expected = "answer" if is_prompt else "tests"
            continue
        if expected != "question":
            yield from _enclose_cells("TESTS", tests)
            yield location, create_cell("raw", "# END QUESTION")
            expected, tests = "question", []
        if config and config[1] == "ASSIGNMENT":
            is_legacy = True
            yield location, create_cell("raw", f"# ASSIGNMENT CONFIG\n{config[2]}")
        elif config:
            expected, is_legacy = "answer", True
            is_manual = bool(parse_yaml_mapping(config[2], location).get("manual"))
            yield location, create_cell("raw", f"# BEGIN QUESTION\n{config[2]}")
            yield location, cell | {"source": source.replace(config[0], "").strip()}
        elif is_legacy and is_written_solution(cell):
            yield location, create_cell("markdown", OTTER_PROMPT)
        elif location:
            yield location, cell


def _enclose_cells(block: str, cells: list[tuple[str, Cell]]) -> list[tuple[str, Cell]]:
    """Return `cells` between the boundaries of `block`, unless either is empty."""
    if not (block and cells):
        return cells
    begin, end = ((cells[0][0], create_cell("raw", f"# {side} {block}")) for side in ("BEGIN", "END"))
    return [begin, *cells, end]
