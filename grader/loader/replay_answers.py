"""Extracts written answers from the notebooks of nbgrader and otter-grader."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from grader.loader.replay_cells import match_cells
from grader.rpc.load_plan import NotebookCell

_BOUNDARY = re.compile(r"<!--\s*(BEGIN|END) QUESTION\s*-->")
OTTER_PROMPT = "_Type your answer here, replacing this text._"


def extract_answers(
    name: str, starter: Sequence[NotebookCell], cells: Sequence[NotebookCell], question_ids: Sequence[str]
) -> dict[str, str]:
    """Return the answers in `cells`, a copy of the notebook `name`, by id in `question_ids`."""
    answers = {}
    cells = [cell for cell in cells if not cell.is_ignored]
    copies = match_cells(starter, cells)
    matched = {index for indices in copies for index in indices}
    for cell, indices in zip(starter, copies, strict=True):
        keys = (f"{PurePosixPath(name).stem}.{cell.grade_id}", cell.grade_id)
        if key := next((key for key in keys if key in question_ids), None):
            # The answer to a task is in the cells below it. A solution may continue there too.
            added = _find_added_cells(cells, indices[-1] + 1, matched) if indices else []
            answers[key] = _join_cells([*(cells[index] for index in indices), *added], [cell])
    blocks = _split_blocks(cells)
    for starter_block in _split_blocks(starter):
        if blocks and (key := starter_block[0].question) and key in question_ids:
            lines = _collect_lines(starter_block)
            block = max(blocks, key=lambda block: len(_collect_lines(block) & lines))
            if lines and not _collect_lines(block) & lines:
                continue
            blocks.remove(block)
            answers[key] = _join_cells(block, starter_block)
    return answers


def _find_added_cells(cells: Sequence[NotebookCell], start: int, matched: set[int]) -> Sequence[NotebookCell]:
    return cells[start : min((index for index in matched if index >= start), default=len(cells))]


def _split_blocks(cells: Sequence[NotebookCell]) -> list[list[NotebookCell]]:
    """Return the cells between each pair of otter's BEGIN QUESTION and END QUESTION comments."""
    blocks: list[list[NotebookCell]] = []
    is_inside = False
    for cell in cells:
        first, *parts = _BOUNDARY.split(cell.text) if cell.kind == "markdown" else [cell.text]
        for side, text in zip(["", *parts[::2]], [first, *parts[1::2]], strict=True):
            if side:
                is_inside = side == "BEGIN"
                blocks += [[]] if is_inside else []
            if is_inside:
                blocks[-1].append(NotebookCell(cell.kind, text, cell.number, question=cell.question))
    return blocks


def _collect_lines(cells: Sequence[NotebookCell]) -> set[str]:
    return {line.strip() for cell in cells for line in cell.text.split("\n")} - {"", "...", OTTER_PROMPT}


def _join_cells(cells: Sequence[NotebookCell], given: Sequence[NotebookCell]) -> str:
    """Return the text of those `cells` that are not as they were `given`."""
    unchanged = {"", OTTER_PROMPT, *(cell.text.strip() for cell in given)}
    texts = (
        f"```python\n{text}\n```" if cell.kind == "code" else text
        for cell in cells
        if (text := re.sub(r"\s*_Points:_ [\d.]+\s*$", "", cell.text).strip()) not in unchanged
    )
    return "\n\n".join(dict.fromkeys(texts))
