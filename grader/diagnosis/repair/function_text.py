"""The source text of one student function, and the edits that can be applied to it."""

import ast
import inspect
import tokenize
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

from grader.models.result import Source

MAX_FUNCTION_CHARACTERS = 20_000
GENERIC_DESCRIPTION = "this line does not compute what the task asks for"
PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError, tokenize.TokenError)
_ATOMS = (ast.Name, ast.Constant, ast.Call, ast.Attribute, ast.Subscript, ast.List, ast.ListComp, ast.Dict)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare)

type Positioned = ast.expr | ast.stmt | ast.arg | ast.keyword
type Effect = Literal["values", "shape", "empty case", "any"]  # What an edit is likely to repair.


class Edit(NamedTuple):
    """Replaces `FunctionText.text[start:end]` with `replacement`."""

    start: int
    end: int
    replacement: str
    line: int  # The line of `FunctionText.text` that is reported to the student.
    cost: float  # Edits with a lower cost are tried first.
    description: str  # For the student. It may quote their code, but never `replacement`.
    trigger_line: int = 0  # The line whose coverage ranks the edit, if that is not `line`.
    adds_step: bool = False  # It inserts a statement of the reference, beside the student's own.
    copies_value: bool = False  # It replaces an assigned or returned value by one of the reference's.
    effect: Effect = "any"


class FunctionText:
    """A function or method that compiles by itself. Line 1 of `text` is a header, such as `class Model:`."""

    def __init__(self, text: str, *, is_top_level: bool = False) -> None:
        """With `is_top_level`, `text` is a module's statements, which are treated as a function's body.

        Raises one of `PARSE_ERRORS` if `text` cannot be parsed, or defines no function.
        """
        self.text, self.is_top_level = text, is_top_level
        self.lines = text.split("\n")
        self._spans: dict[Positioned, tuple[int, int]] = {}
        self._quotations: dict[Positioned, str] = {}
        self._line_offsets = [0, 0, *accumulate(len(line) + 1 for line in self.lines)]
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        definition = next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)
        if is_top_level:
            definition = ast.FunctionDef("", ast.arguments(), tree.body)
        if definition is None or not definition.body:
            raise ValueError("the text defines no function")
        self.definition = definition
        self.body = definition.body[ast.get_docstring(definition) is not None :] or definition.body
        self.nodes: list[ast.AST] = [*self.body]  # A parent comes before its children.
        self.parents: dict[ast.AST, ast.AST] = dict.fromkeys(ast.iter_child_nodes(definition), definition)
        for node in self.nodes:
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr_context):
                    self.parents[child] = node
                    self.nodes.append(child)

    @classmethod
    def extract(cls, source: Source, first_line: int, qualified_name: str) -> "FunctionText | None":
        """Return the function that starts at `first_line` of `source`, or None if it cannot be parsed."""
        lines = [f"{line}\n" for line in source.text.split("\n")[first_line - 1 :]]
        class_name = qualified_name.rpartition(".")[0].rpartition(".")[2]
        try:
            block = "".join(inspect.getblock(lines))
            header = "" if not block[:1].isspace() else f"class {class_name}:" if class_name else "if 1:"
            return cls(f"{header}\n{block}") if len(block) <= MAX_FUNCTION_CHARACTERS else None
        except PARSE_ERRORS:
            return None

    @cached_property
    def parameters(self) -> list[str]:
        arguments = self.definition.args
        return [item.arg for item in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]

    @cached_property
    def variables(self) -> list[str]:
        """The parameters, then the other local variables."""
        stored = (n.id for n in self.nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        nested = (node.arg for node in self.nodes if isinstance(node, ast.arg))
        return list(dict.fromkeys([*self.parameters, *stored, *nested]))

    @cached_property
    def expressions(self) -> list[ast.expr]:
        """The expressions that are evaluated, without those inside f-strings, `print` and `raise`."""
        ignored = {part for node in self.nodes if _is_output(node) for part in ast.walk(node)}
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.expr)
            and node not in ignored
            and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        ]

    @cached_property
    def statements_by_line(self) -> dict[int, list[ast.stmt]]:
        """The statements that start on each line."""
        statements: dict[int, list[ast.stmt]] = {}
        for node in self.nodes:
            if isinstance(node, ast.stmt):
                statements.setdefault(node.lineno, []).append(node)
        return statements

    @cached_property
    def expressions_by_line(self) -> dict[int, list[ast.expr]]:
        """`expressions`, by the first line of their statement."""
        expressions: dict[int, list[ast.expr]] = {}
        for node in self.expressions:
            expressions.setdefault(self.get_statement_line(node.lineno), []).append(node)
        return expressions

    @cached_property
    def read_names(self) -> dict[str, None]:
        """The names in `expressions`, as an ordered set."""
        return dict.fromkeys(node.id for node in self.expressions if isinstance(node, ast.Name))

    @cached_property
    def unused_parameters(self) -> list[str]:
        used_names = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        return [name for name in self.parameters if name not in used_names]

    @cached_property
    def blocks(self) -> list[tuple[ast.AST, list[ast.stmt]]]:
        """Each list of statements, with the node that owns it."""
        owners = (node for node in self.nodes if isinstance(node, ast.stmt | ast.ExceptHandler))
        blocks = ((node, getattr(node, field, [])) for node in owners for field in ("body", "orelse"))
        return [(self.definition, self.body), *((node, block) for node, block in blocks if block)]

    @cached_property
    def binding_lines(self) -> dict[str, list[int]]:
        """The assignments of each local variable. Another binding, such as a parameter, has line 0."""
        lines = {name: [0] for name in (self.variables if self.is_top_level else self.parameters)}
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                parent = self.parents[node]
                owner = self.parents[parent] if isinstance(parent, ast.Tuple) else parent
                line = owner.lineno if isinstance(owner, ast.Assign | ast.AugAssign) else 0
                lines.setdefault(node.id, []).append(line)
        return lines

    def find_unbound_names(self, line: int) -> set[str]:
        """Return the local variables that are first assigned by the statement on `line`, or after it."""
        line = self.get_statement_line(line)
        return {name for name, lines in self.binding_lines.items() if min(lines) >= line}

    def find_input_lines(self, line: int) -> list[int]:
        """Return the lines that assign the variables which the statement on `line` reads."""
        names = (node.id for node in self.expressions_by_line.get(line, ()) if isinstance(node, ast.Name))
        return [input_line for name in names for input_line in self.binding_lines.get(name, ())]

    def get_statement_line(self, line: int) -> int:
        """Return the first line of the innermost statement that contains `line`."""
        return self._statement_lines.get(line, line)

    @cached_property
    def _statement_lines(self) -> dict[int, int]:
        statements = (node for node in self.nodes if isinstance(node, ast.stmt))  # Outer ones come first.
        return {
            line: node.lineno for node in statements for line in range(node.lineno, get_last_line(node) + 1)
        }

    def get_span(self, node: Positioned) -> tuple[int, int]:
        if node not in self._spans:
            assert node.end_lineno is not None and node.end_col_offset is not None
            start = self._get_offset(node.lineno, node.col_offset)
            self._spans[node] = start, self._get_offset(node.end_lineno, node.end_col_offset)
        return self._spans[node]

    def _get_offset(self, line: int, utf8_column: int) -> int:
        text = self.lines[line - 1]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode())
        return self._line_offsets[line] + column

    def get_line_span(self, first_line: int, last_line: int) -> tuple[int, int]:
        """Return the offsets of whole lines, including the last newline."""
        return self._line_offsets[first_line], self._line_offsets[last_line + 1]

    def get_text(self, node: Positioned) -> str:
        start, end = self.get_span(node)
        return self.text[start:end]

    def get_operand_text(self, node: ast.expr) -> str:
        """Return the text of `node`, in parentheses unless it binds tighter than any operator."""
        return self.get_text(node) if is_atom(node) else f"({self.get_text(node)})"

    def get_indentation(self, statement: ast.stmt) -> str | None:
        """Return the whitespace before `statement`, or None if it does not start its line."""
        prefix = self.lines[statement.lineno - 1][: statement.col_offset]
        return None if prefix.strip() else prefix

    def is_global(self, node: ast.expr) -> bool:
        """Return whether `node` is a name that is not local, or an attribute of one, such as `np.linalg`."""
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id not in self.variables

    def is_elif(self, statement: ast.stmt) -> bool:
        return isinstance(statement, ast.If) and self.text.startswith("elif", self.get_span(statement)[0])

    def replace_node(
        self, node: Positioned, replacement: str, cost: float, description: str, *, is_compound: bool = False
    ) -> Edit:
        """`is_compound` says that `replacement` needs parentheses when it is an operand."""
        start, end = self.get_span(node)
        parent = self.parents.get(node)
        is_operand = isinstance(parent, _OPERATIONS) or (
            isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
        )
        if is_compound and is_operand and (self.text[start - 1], self.text[end]) != ("(", ")"):
            replacement = f"({replacement})"
        return Edit(start, end, replacement, node.lineno, cost, description)

    def unwrap_node(self, node: ast.expr, part: ast.expr, cost: float, description: str) -> Edit:
        """Replace `node` by its sub-expression `part`."""
        return self.replace_node(node, self.get_text(part), cost, description, is_compound=not is_atom(part))

    def swap_nodes(self, first: Positioned, second: Positioned, cost: float, description: str) -> Edit:
        """Exchange two nodes, of which `first` comes first in the text."""
        (start, first_end), (second_start, end) = self.get_span(first), self.get_span(second)
        replacement = self.get_text(second) + self.text[first_end:second_start] + self.get_text(first)
        return Edit(start, end, replacement, first.lineno, cost, description)

    def insert_lines(
        self, before_line: int, lines: Sequence[str], reported_line: int, cost: float, description: str
    ) -> Edit:
        offset = self._line_offsets[before_line]
        return Edit(offset, offset, "".join(f"{line}\n" for line in lines), reported_line, cost, description)

    def apply_edit(self, edit: Edit) -> str:
        return self.text[: edit.start] + edit.replacement + self.text[edit.end :]

    def get_edit_key(self, edit: Edit) -> tuple[str, str]:
        """Return the old and the new text of `edit`, without spaces."""
        return self.text[edit.start : edit.end].replace(" ", ""), edit.replacement.replace(" ", "")

    def redact_description(self, description: str) -> str:
        """Return `description` if it quotes only this text. That of a second edit may quote the first."""
        text = " ".join(self.text.replace("`", "'").split())
        quotations = (quotation.removesuffix("...") for quotation in description.split("`")[1::2])
        return description if all(quotation in text for quotation in quotations) else GENERIC_DESCRIPTION

    def quote_node(self, node: Positioned) -> str:
        """Return the student's own text of `node` for a message, abbreviated if it is long."""
        if node not in self._quotations:
            text = " ".join(self.get_text(node).replace("`", "'").split())
            self._quotations[node] = f"`{text}`" if len(text) <= 50 else f"`{text[:47]}...`"
        return self._quotations[node]


class AppliedEdit(NamedTuple):
    function_index: int
    edit: Edit
    function: FunctionText  # Before the edit.
    original_line: int  # `edit.line` in the submitted text of the function.


def is_atom(node: ast.expr) -> bool:
    return isinstance(node, _ATOMS)


def get_last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def get_called_name(node: ast.AST) -> str:
    """Return `sum` for the calls `sum(x)`, `np.sum(x)` and `x.sum()`, and "" for any other node."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def _is_output(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr | ast.Raise) or get_called_name(node) == "print"
