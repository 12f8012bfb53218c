"""A model solution as text and as a syntax tree."""

import ast
import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from grader.authoring.cells import has_cells
from grader.config.rubric import Rubric
from grader.models.errors import CourseError
from grader.models.text import decode_text

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_COMMENT = r"\s*#[\s#<!*=-]*"
_SOLUTION = "SOLUTION"
# Regions of nbgrader and otter-grader that students never get.
_STAFF_REGIONS = ("HIDDEN TESTS", "MARK SCHEME", "TESTS")
_SOLUTION_LINE = re.compile(
    r"[^#]*\S\s*#+ ?SOLUTION( NO PROMPT)?\s*$|.*\S\s+# ?(?-i:SOLUTION)\b", re.IGNORECASE
)
_STAFF_LINE = re.compile(r".*\S\s*# ?SEED\s*$|\s*#+ ?(HASHED )?AUTOTEST\b")
# jupytext writes a cell's metadata on the line that starts it, in percent and in light format.
_NBGRADER_SOLUTION_CELL = re.compile(r'# ?(%%|\+) .*nbgrader=\{.*"solution": *true')
_CELL_BOUNDARY = re.compile(r"# ?%%|# [+-]( |$)")
_STAFF_CELL = re.compile(r"\s*#+ ?(HIDDEN( TEST)?|IGNORE) ?#*\s*$", re.IGNORECASE)


def read_source(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", decode_text(path.read_bytes())).rstrip("\n") + "\n"


class Solution:
    def __init__(self, path: Path, *, for_students: bool = False) -> None:
        """With `for_students`, hidden tests and mark schemes are removed first."""
        self.label = f"{path.parent.name}/{path.name}".lstrip("/")
        self.lines = read_source(path).split("\n")
        if for_students:
            removed = set(self._find_staff_lines())
            self.lines = [
                line for line_number, line in enumerate(self.lines, 1) if line_number not in removed
            ]
        self.text = "\n".join(self.lines)
        try:
            self.tree = ast.parse(self.text)
        except SyntaxError as error:
            raise CourseError(
                f"{self.label}:{error.lineno or 1}: {error.msg}. Make it valid Python."
            ) from None
        self.blocks = self._find_solution_blocks()  # Line ranges, including both markers.
        self.classes = {node.name: node for node in self.tree.body if isinstance(node, ast.ClassDef)}
        self.functions = dict(_iter_functions(self.tree.body))  # Methods too, as `Class.method`.
        self.variables = list(dict.fromkeys(iter_assigned_names(self.tree.body)))

    def _find_staff_lines(self) -> Iterator[int]:
        for region_name in _STAFF_REGIONS:
            for region in self._find_regions(region_name):
                yield from region
        for cell in self._find_solution_cells():
            yield from cell if re.search(r"\[(markdown|md)\]", self.lines[cell.start - 2]) else ()
        in_staff_cell = False
        for line_number, line in enumerate(self.lines[:-1], 1):
            in_staff_cell = bool(_STAFF_CELL.match(line)) or (in_staff_cell and not has_cells(line))
            if in_staff_cell or _STAFF_LINE.match(line):
                yield line_number

    def _find_solution_blocks(self) -> list[range]:
        """Return the marked regions, and the statements that end in otter-grader's `# SOLUTION`."""
        blocks = list(self._find_regions(_SOLUTION))
        blocks += [cell for cell in self._find_solution_cells() if not any(b.start in cell for b in blocks)]
        statements = [node for node in ast.walk(self.tree) if isinstance(node, ast.stmt)]
        spans = [range(node.lineno, (node.end_lineno or 0) + 1) for node in statements]
        marked_lines: set[int] = set()
        for line_number, line in enumerate(self.lines, 1):
            if _SOLUTION_LINE.match(line) and not any(line_number in block for block in blocks):
                enclosing_spans = sorted((span for span in spans if line_number in span), key=len)
                marked_lines.update(*enclosing_spans[:1])
        blocks = [block for block in blocks if block.start not in marked_lines]
        for line_number in sorted(marked_lines):
            indent = _measure_indent(self.lines[line_number - 1])
            follows = line_number - 1 in marked_lines and indent >= _measure_indent(
                self.lines[blocks[-1].start - 1]
            )
            blocks.append(range(blocks.pop().start if follows else line_number, line_number + 1))
        return sorted(blocks, key=lambda block: block.start)

    def _find_solution_cells(self) -> Iterator[range]:
        """Yield the line numbers of the text of each cell whose nbgrader metadata says `solution`."""
        starts = [number for number, line in enumerate(self.lines, 1) if _CELL_BOUNDARY.match(line)]
        for start, stop in pairwise([*starts, len(self.lines)]):
            if _NBGRADER_SOLUTION_CELL.match(self.lines[start - 1]) and any(self.lines[start : stop - 1]):
                yield range(start + 1, stop)

    def _find_regions(self, region_name: str) -> Iterator[range]:
        """Yield the line numbers from each `BEGIN region_name` to its `END region_name`."""
        name_pattern = region_name.replace(" ", "[ _-]+")
        pattern = re.compile(rf"{_COMMENT}(BEGIN|END)[ _-]+{name_pattern}\b", re.IGNORECASE)
        begin_line = None
        for line_number, line in enumerate(self.lines, 1):
            if marker := pattern.match(line):
                if (marker[1].upper() == "BEGIN") != (begin_line is None):
                    raise CourseError(
                        f"{self.label}:{line_number}: this mark has no partner. Pair BEGIN with END."
                    )
                if begin_line:
                    yield range(begin_line, line_number + 1)
                begin_line = None if begin_line else line_number
        if begin_line:
            raise CourseError(
                f"{self.label}:{begin_line}: this region never ends. Add `# END {region_name}`."
            )

    def is_solution_line(self, line: int) -> bool:
        return not self.blocks or any(line in block for block in self.blocks)

    def contains_solution_line(self, node: ast.stmt) -> bool:
        return any(map(self.is_solution_line, range(node.lineno, (node.end_lineno or 0) + 1)))

    def defines(self, name: str) -> bool:
        return name in self.functions or name in self.classes or name in self.variables

    def expand_methods(self, names: Iterable[str]) -> list[str]:
        """Return the names, each class followed by its public methods."""
        expanded_names = []
        for name in names:
            methods = [key for key in self.functions if key.startswith(f"{name}.") and "._" not in key]
            expanded_names += [name, *methods]
        return list(dict.fromkeys(expanded_names))

    def get_graded_names(self, rubric: Rubric) -> set[str]:
        """Return what students must write. Where only the checks can tell, that is every public name."""
        names: list[str] = []
        for key, question in rubric.questions.items():
            if question.names or self.defines(key):
                names += question.names or [key]
            elif not question.written:
                defined_names = [*self.classes, *self.functions, *(self.variables if self.blocks else ())]
                names += [name for name in defined_names if not name.startswith("_") and "." not in name]
            names += [question.figure] if question.figure else []
        return self.expand_members(names)

    def expand_members(self, names: list[str]) -> set[str]:
        """Return `names`, with each class's public methods and operators, and each method's class."""
        operators = [
            key
            for key in self.functions
            if key.partition(".")[0] in names and re.search(r"\.__(?!init__|post_init__)\w+__$", key)
        ]
        return {*self.expand_methods(names), *operators, *(name.partition(".")[0] for name in names)}

    def get_offset(self, line: int, column: int) -> int:
        """Return the index into `text` for an AST position: 1-based `line`, and `column` in UTF-8 bytes."""
        return sum(len(text) + 1 for text in self.lines[: line - 1]) + len(
            self.lines[line - 1].encode()[:column].decode()
        )

    def get_span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self.get_offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.get_offset(node.lineno, node.col_offset), end


def _measure_indent(line: str) -> float:
    return len(line) - len(line.lstrip()) if line.strip() else math.inf


def _iter_functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, FunctionNode]]:
    for node in body:
        if isinstance(node, FunctionNode):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef) and not prefix:
            yield from _iter_functions(node.body, f"{node.name}.")


def list_required_parameters(function: FunctionNode) -> list[ast.arg]:
    """Return the positional parameters of `function` that have no default."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    return parameters[: len(parameters) - len(function.args.defaults)]


def find_read_names(node: ast.AST) -> set[str]:
    """Return the names that a node reads, other than the parameters of a lambda in it."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    names = {name for child in ast.iter_child_nodes(node) for name in find_read_names(child)}
    return names - {argument.arg for argument in node.args.args} if isinstance(node, ast.Lambda) else names


def iter_assigned_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the variables that statements bind in their own scope."""
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, FunctionNode | ast.ClassDef | ast.Lambda | ast.comprehension):
            yield from iter_assigned_names(ast.iter_child_nodes(node))
