"""The cells of a submitted notebook, and the points between them at which its tests run (`run: cells`)."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.loader.magics import normalize_lines, parse_cell_magic
from grader.rpc.load_plan import NotebookCell

_OTTER_CHECK = re.compile(
    r"""^\w+\.check\(\s*(["'])(?P<name>[^"'\n]+)\1\s*\)[ \t;]*(?:#.*)?$""", re.MULTILINE
)
_OTTER_TESTS_BOUNDARY = re.compile(r"\s*(?:```otter\s*)?#\s+(begin|end)\s+tests", re.IGNORECASE)
_OTTER_QUESTION = re.compile(
    r"(#|```)\s+begin\s+question(?s:.*?)^name:\s*[\"']?([^\"'\n]+)", re.IGNORECASE | re.MULTILINE
)
# Up to otter 3, a master notebook marks a test by its first line.
LEGACY_OTTER_TEST = re.compile(r'(?:##?\s*(?:hidden\s*)?|"""\s*#\s*begin\s*)test', re.IGNORECASE)


class Step(NamedTuple):
    """Code to run, or the position of a test. An nbgrader test is both: `text` is its public part."""

    text: str
    number: int | None = None  # Of the submission's cell. None if the text is the starter's.
    test: str = ""


def convert_to_python(text: str) -> str:
    """Return the Python in a cell, line for line, without magics and shell commands."""
    magic, _, body = parse_cell_magic(text)
    try:
        ast.parse(body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        body = "\n".join(normalize_lines(body))
    return "" if magic == "file" else body


def find_checked_questions(text: str) -> list[str]:
    """Return the question of each top-level call of otter's `grader.check` in `text`."""
    return [match["name"] for match in _OTTER_CHECK.finditer(text)]


def arrange_steps(starter: Sequence[NotebookCell], cells: Sequence[NotebookCell]) -> list[list[Step]]:
    """Return the steps of `cells` in the submitted order.

    If a test is out of its order in `starter`, a second list has every test back in that order.
    """
    if not any(cell.role for cell in starter):
        return [list(_iter_otter_steps(cells))]
    submitted, restored = (
        _arrange_nbgrader_steps(starter, cells, restore=restore) for restore in (False, True)
    )
    return [submitted] if submitted == restored else [submitted, restored]


def _iter_otter_steps(cells: Sequence[NotebookCell]) -> Iterator[Step]:
    question, is_in_tests, is_legacy = "", False, False  # Of a master notebook.
    for cell in cells:
        if is_legacy and cell.kind == "code" and LEGACY_OTTER_TEST.match(cell.text):
            yield Step("", test=question)
        elif cell.kind != "code":
            if match := _OTTER_QUESTION.search(cell.text):
                question, is_legacy = match[2].strip(), match[1] == "```"
            if boundary := _OTTER_TESTS_BOUNDARY.match(cell.text):
                is_in_tests = boundary[1].lower() == "begin"
                yield Step("", test=question)
        elif not (is_in_tests or cell.is_ignored):
            start = 0
            for call in _OTTER_CHECK.finditer(cell.text):
                yield _slice_cell(cell, start, call.start())
                yield Step("", test=call["name"])
                start = call.end()
            yield _slice_cell(cell, start, len(cell.text))
        yield from (Step("", test=name) for name in cell.tests)


def _slice_cell(cell: NotebookCell, start: int, end: int) -> Step:
    return Step("\n" * cell.text.count("\n", 0, start) + cell.text[start:end], cell.number)


def match_cells(starter: Sequence[NotebookCell], cells: Sequence[NotebookCell]) -> list[list[int]]:
    """Return the indices in `cells` of the copies of each `starter` cell, by `grade_id` or else by text."""
    by_id: dict[str, list[int]] = {}
    by_text: dict[str, list[int]] = {}
    starter_ids = {cell.grade_id for cell in starter if cell.grade_id}
    for index, cell in enumerate(cells):
        if cell.grade_id in starter_ids:
            by_id.setdefault(cell.grade_id, []).append(index)
        else:
            by_text.setdefault(cell.text.strip(), []).append(index)
    texts = [cell.text.strip() for cell in starter]
    return [
        by_id.get(cell.grade_id) or (by_text.get(text, []) if text and texts.count(text) == 1 else [])
        for cell, text in zip(starter, texts, strict=True)
    ]


def _arrange_nbgrader_steps(
    starter: Sequence[NotebookCell], cells: Sequence[NotebookCell], *, restore: bool
) -> list[Step]:
    """Replace locked cells by the starter's, and insert those that are deleted or, with `restore`, moved."""
    copies = match_cells(starter, cells)
    is_locked = [cell.kind == "code" and cell.role in ("test", "locked") for cell in starter]
    # Each step has a sort key: the index of a submitted cell, and for an inserted cell its order before that.
    steps = {
        (index, len(starter)): Step(cell.text, cell.number)
        for index, cell in enumerate(cells)
        if cell.kind == "code"
    }
    previous = -1  # The index that the last locked cell has or follows.
    for position, cell in enumerate(starter):
        if cell.kind != "code":
            continue
        indices = copies[position]
        if not is_locked[position]:
            if indices and cell.role == "solution":  # nbgrader restores the type of the cell.
                steps[indices[-1], len(starter)] = Step(cells[indices[-1]].text, cells[indices[-1]].number)
            continue
        lower, upper = _find_bounds(starter, copies, position, len(cells))
        in_order = [index for index in indices if lower < index < upper]
        candidates = in_order[:1] if restore else indices[-1:]
        for index in indices if restore else candidates:
            steps.pop((index, len(starter)), None)
        # A test follows the cells that the student added, and a read-only cell precedes them.
        key = (upper if cell.role == "test" else max(lower, previous) + 1, position)
        key = (candidates[0], len(starter)) if candidates else key
        previous = key[0] - (not candidates) if key[0] < upper or not candidates else previous
        steps[key] = Step(cell.text, test=cell.grade_id if cell.role == "test" else "")
    return [steps[key] for key in sorted(steps)]


def _find_bounds(
    starter: Sequence[NotebookCell], copies: Sequence[list[int]], position: int, cell_count: int
) -> tuple[int, int]:
    """Return the indices of the submitted cells between which `starter[position]` belongs."""
    anchors = {
        other: copies[other]
        for other, cell in enumerate(starter)
        if copies[other] and cell.kind == "code" and cell.role not in ("test", "locked")
    }
    lower = -1
    for other in reversed(range(position)):  # Back to the previous test, and at least to one anchor.
        if starter[other].role == "test" and lower >= 0:
            break
        lower = max(lower, anchors[other][0]) if other in anchors else lower
    following = (index for other, indices in anchors.items() if other > position for index in indices)
    return lower, min((index for index in following if index > lower), default=cell_count)
