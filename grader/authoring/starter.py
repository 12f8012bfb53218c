"""The file that students start from, generated from the reference."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.cells import Cell, format_notebook, format_script, has_cells, split_cells
from grader.authoring.source import FunctionNode, Solution, find_read_names, iter_assigned_names
from grader.authoring.written_answers import AnswerStripper
from grader.config import Assignment
from grader.config.rubric import Rubric
from grader.models.errors import CourseError

STUB_BODY = "raise NotImplementedError"


def generate_starter_script(assignment: Assignment) -> str:
    """Return the starter as a Python file."""
    stripped, in_cells = _build_starter_cells(assignment)
    return format_starter_script(stripped.cells, in_cells)


def format_starter_script(cells: list[Cell], in_cells: bool) -> str:
    """Return `cells` as a Python file, with `# %%` lines if `in_cells`."""
    if in_cells:
        return format_script(cells)
    text = ""
    for cell in cells:
        text += "\n\n\n" if re.match(r"@|def |class |async ", cell.text) else "\n\n"
        text += f"# {cell.text}" if cell.markdown else cell.text
    return text.lstrip("\n") + "\n"


def generate_starter_notebook(assignment: Assignment) -> str:
    """Return the starter as a notebook."""
    cells = _build_starter_cells(assignment)[0].cells
    first = ast.parse(cells[0].text) if cells and not cells[0].markdown else None
    if first and len(first.body) == 1 and (introduction := ast.get_docstring(first)):
        cells[0] = Cell(introduction, markdown=True)
    return format_notebook(cells)


def generate_starter(assignment: Assignment) -> str:
    """Return the starter in the form that students hand in."""
    return (
        generate_starter_notebook if assignment.file_name.endswith(".ipynb") else generate_starter_script
    )(assignment)


def get_template_path(assignment: Assignment) -> Path:
    return assignment.root / "student_template" / (assignment.id + Path(assignment.file_name).suffix)


def is_stale(assignment: Assignment) -> bool:
    path = get_template_path(assignment)
    return (
        not path.is_file()
        or path.read_bytes().replace(b"\r\n", b"\n") != generate_starter(assignment).encode()
    )


def write_starter(assignment: Assignment) -> Path:
    path, text = get_template_path(assignment), generate_starter(assignment)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def list_answer_continuations(assignment: Assignment) -> list[str]:
    """Return the texts that are left out only because they follow a written answer."""
    return _build_starter_cells(assignment)[0].continuations


def _build_starter_cells(assignment: Assignment) -> tuple[AnswerStripper, bool]:
    """Return the starter, and whether the reference is itself in cells."""
    if not assignment.reference.is_file():
        raise CourseError(f"Starters are made from the reference. Add reference/{assignment.id}.py.")
    rubric = assignment.rubric
    solution = Solution(assignment.reference, for_students=True)
    has_markers = bool(solution.blocks)
    require_solution_markers(Solution(assignment.reference), rubric)
    cells = generate_stub_cells(solution, solution.get_graded_names(rubric), rubric, has_markers)
    return AnswerStripper(cells, list_written_questions(rubric)), has_cells(solution.text)


def list_written_questions(rubric: Rubric) -> list[str]:
    return [key for key, question in rubric.questions.items() if question.written]


def generate_stub_cells(
    solution: Solution, graded_names: set[str], rubric: Rubric, has_markers: bool
) -> list[Cell]:
    """Return `solution` without its marked blocks if `has_markers`, or else without any implementation."""
    stubs = _StubGenerator(solution, graded_names, rubric.forbid, has_markers)
    if has_cells(solution.text):
        return list(split_cells(stubs.generate_source()))
    return list(map(Cell, stubs.generate_cells()))


def require_solution_markers(
    solution: Solution, rubric: Rubric, prefix: str = "", *, has_markers: bool = False
) -> None:
    """Raise CourseError if a graded function or class has no solution markers: the starter would contain its
    solution.

    Variables are exempt, since the starter may provide one, such as a figure, for students to modify.
    In a package, `prefix` qualifies the module's names, and `has_markers` says that some module has markers.
    """
    definitions = {prefix + name: node for name, node in (solution.classes | solution.functions).items()}
    is_given_whole = has_markers and not solution.blocks
    for key, question in rubric.questions.items():
        for name in () if question.written else question.names or (key,):
            if (node := definitions.get(name)) and (
                is_given_whole or not solution.contains_solution_line(node)
            ):
                raise CourseError(
                    f"{solution.label}:{node.lineno}: `{name}` is graded but has no marks, so the starter "
                    "would hold its solution. Add `# BEGIN SOLUTION` and `# END SOLUTION`, "
                    f"or list what students write under `names` in '{key}'."
                )


class _StubGenerator:
    def __init__(
        self, solution: Solution, graded_names: set[str], forbidden: tuple[str, ...], has_markers: bool
    ) -> None:
        self.has_markers = has_markers
        self.solution, self.graded_names, self.forbidden = solution, graded_names, forbidden

    def generate_cells(self) -> list[str]:
        """Return the starter in parts that suit a notebook's cells."""
        text = self.generate_source()
        lines, cell_sources, start = text.split("\n"), [], 0
        body = ast.parse(text).body
        for node, next_node in zip(body, [*body[1:], None], strict=False):
            definition_types = FunctionNode | ast.ClassDef
            if (
                not next_node
                or isinstance(node, definition_types)
                or isinstance(next_node, definition_types)
                or _is_string_literal(node)
            ):
                end = node.end_lineno if next_node else None
                cell_sources.append("\n".join(lines[start:end]).strip("\n"))
                start = end or 0
        return cell_sources or [text]

    def generate_source(self) -> str:
        text = self._strip_marked_blocks() if self.has_markers else self._strip_bodies()
        try:
            ast.parse(text)
        except SyntaxError:
            raise CourseError(
                f"{self.solution.label}: it is not valid Python without its solutions. "
                "Put BEGIN SOLUTION and END SOLUTION around whole statements."
            ) from None
        return text

    def _strip_marked_blocks(self) -> str:
        lines = list(self.solution.lines)
        for block in reversed(self.solution.blocks):
            lines[block.start - 1 : block.stop - 1] = [self._make_block_stub(block)]
        return "\n".join(lines)

    def _make_block_stub(self, block: range) -> str:
        nodes, scope = _find_block_statements(self.solution.tree, block)
        indent = _get_indent(self.solution.lines[(nodes[0].lineno if nodes else block.start) - 1])
        if isinstance(scope, FunctionNode):
            return indent + STUB_BODY
        prefix = f"{scope.name}." if isinstance(scope, ast.ClassDef) else ""
        stubs = list(dict.fromkeys(stub for node in nodes for stub in self._iter_stubs(node, prefix)))
        separator = (
            "\n" if not any(isinstance(node, FunctionNode | ast.ClassDef) for node in nodes) else "\n\n"
        )
        return separator.join(stubs) or f"{indent}...  # Your code goes here."

    def _strip_bodies(self) -> str:
        body = self.solution.tree.body
        source_by_node = {node: "\n".join(self._iter_stubs(node)) for node in body}
        for node in reversed(body):  # Backwards, since an alias or a default may need an earlier one.
            if self._is_copied_verbatim(node):
                source_by_node[node] = self._get_source_segment(node)
            elif not source_by_node[node]:
                source_by_node[node] = self._make_dependency_stub(
                    node, find_read_names(ast.parse("\n".join(source_by_node.values())))
                )
        parts, last_line = [], 0
        for node in body:
            intervening_lines = _strip_comments(self.solution.lines[last_line : _get_first_line(node) - 1])
            parts += (
                [*intervening_lines, source_by_node[node]]
                if source_by_node[node]
                else intervening_lines
                if any(intervening_lines)
                else []
            )
            last_line = node.end_lineno or last_line
        return "\n".join([*parts, *_strip_comments(self.solution.lines[last_line:])])

    def _make_dependency_stub(self, node: ast.stmt, required_names: set[str]) -> str:
        """Return a stub for `node` if it binds one of `required_names`.

        Plain values are copied; solution code never is.
        """
        if isinstance(node, FunctionNode | ast.ClassDef):
            body = STUB_BODY if isinstance(node, FunctionNode) else "..."
            return f"{self._get_header(node)}\n    {body}" if node.name in required_names else ""
        if not isinstance(node, ast.Assign | ast.AnnAssign):
            return ""
        names = [name for name in iter_assigned_names([node]) if name in required_names]
        if names == list(iter_assigned_names([node])) != [] and not self._may_contain_solution(node):
            return self._get_source_segment(node)
        return "\n".join(f"{name} = ..." for name in names)

    def _may_contain_solution(self, node: ast.AST) -> bool:
        solution_names = {*self.solution.functions, *self.solution.classes, *self.graded_names}
        return any(
            isinstance(part, ast.Lambda | ast.comprehension)
            or (isinstance(part, ast.Call) and find_read_names(part) & solution_names)
            for part in ast.walk(node)
        )

    def _get_source_segment(self, node: ast.stmt | ast.expr) -> str:
        return self.solution.text[slice(*self.solution.get_span(node))]

    def _is_copied_verbatim(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            return node is self.solution.tree.body[0] and _is_string_literal(node)
        return not any(f"{module}.".startswith(f"{name}.") for module in modules for name in self.forbidden)

    def _iter_stubs(self, node: ast.stmt, prefix: str = "") -> Iterator[str]:
        """Yield the starter's stubs for `node`: none, unless it defines a graded name."""
        indent = _get_indent(self.solution.lines[node.lineno - 1])
        if isinstance(node, FunctionNode):
            if prefix + node.name in self.graded_names:
                yield f"{self._get_header(node)}\n{indent}    {STUB_BODY}"
            elif prefix and node.name in ("__init__", "__post_init__"):
                yield f"{self._get_header(node)}\n{indent}    ...  # Your code goes here, if you need any."
        elif isinstance(node, ast.ClassDef):
            if node.name in self.graded_names:
                methods = [stub for member in node.body for stub in self._iter_stubs(member, f"{node.name}.")]
                fields = [f"{indent}    {field}" for field in self._iter_fields(node)]
                parts = [*filter(None, ["\n".join(fields)]), *methods] or [f"{indent}    ..."]
                yield (
                    self._get_header(node)
                    + ("\n\n" if ast.get_docstring(node) else "\n")
                    + "\n\n".join(parts)
                )
        else:
            yield from (
                f"{indent}{name} = ..."
                for name in dict.fromkeys(iter_assigned_names([node]))
                if prefix + name in self.graded_names
            )

    def _iter_fields(self, owner: ast.ClassDef) -> Iterator[str]:
        """A value is kept only where it is a default of the constructor, as in a dataclass."""
        is_record = owner.decorator_list or any("NamedTuple" in ast.unparse(base) for base in owner.bases)
        for node in owner.body:
            if isinstance(node, ast.AnnAssign) and not (name := ast.unparse(node.target)).startswith("_"):
                field = f"{name}: {ast.unparse(node.annotation)}"
                is_default = is_record and "ClassVar" not in field
                keeps_value = (
                    f"{owner.name}.{name}" not in self.graded_names and not self._may_contain_solution(node)
                )
                yield ast.unparse(node) if is_default and keeps_value else field

    def _get_header(self, node: FunctionNode | ast.ClassDef) -> str:
        """Return the decorators, the signature and the docstring, as they were written."""
        lines = self.solution.lines
        depth = 0
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines[node.lineno - 1 :])).readline):
            if token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
                if token.string == ":" and not depth:
                    break
        last = node.lineno + token.end[0] - 2
        indent = _get_indent(lines[node.lineno - 1])
        # A helper that decorates is left out, and the starter must load without it.
        helpers = set() if self.solution.blocks else self.solution.functions.keys()
        decorators = [
            f"{indent}@{self._get_source_segment(d)}"
            for d in node.decorator_list
            if not find_read_names(d) & helpers
        ]
        header = "\n".join([*decorators, *lines[node.lineno - 1 : last], lines[last][: token.end[1]]])
        if _is_string_literal(node.body[0]):
            header += f"\n{indent}    {self._get_source_segment(node.body[0])}"
        return header


def _find_block_statements(
    parent: ast.AST, block: range, scope: ast.AST | None = None
) -> tuple[list[ast.stmt], ast.AST | None]:
    """Return the outermost statements in a block of lines, and the function or class around them."""
    children = [
        node for node in ast.iter_child_nodes(parent) if isinstance(node, ast.stmt | ast.ExceptHandler)
    ]
    if block_statements := [node for node in children if isinstance(node, ast.stmt) and node.lineno in block]:
        return block_statements, scope
    for node in children:
        if node.lineno < block.start <= (node.end_lineno or 0):
            return _find_block_statements(
                node, block, node if isinstance(node, FunctionNode | ast.ClassDef) else scope
            )
    return [], scope


def _strip_comments(lines: list[str]) -> list[str]:
    """Of the lines between statements, keep what makes cells. Other comments may explain the solution."""
    retained_lines, in_markdown = [], False
    for line in lines:
        if has_cells(line):
            in_markdown = split_cells(line)[-1].markdown
        if in_markdown or has_cells(line) or not line.strip():
            retained_lines.append(line)
    return retained_lines


def _get_first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_string_literal(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )
