"""Mutation testing: copies of the reference with one small edit each, which the checks should fail."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.authoring.source import FunctionNode, Solution, find_read_names

_OPERATOR_REPLACEMENTS: dict[type, tuple[str, ...]] = {
    ast.Add: ("-",),
    ast.Sub: ("+",),
    ast.Mult: ("/",),
    ast.Div: ("*",),
    ast.FloorDiv: ("/",),
    ast.Mod: ("//",),
    ast.Pow: ("*",),
    ast.MatMult: ("*",),
    ast.BitAnd: ("|",),
    ast.BitOr: ("&",),
    ast.And: ("or",),
    ast.Or: ("and",),
    ast.Lt: ("<=", ">"),
    ast.LtE: ("<", ">="),
    ast.Gt: (">=", "<"),
    ast.GtE: (">", "<="),
    ast.Eq: ("!=",),
    ast.NotEq: ("==",),
}
_OPERATOR_PATTERN = re.compile(r"(?:[\s()\\]|#.*)*(and|or|[-+*/%@&|<>=!]+)")
_FUNCTION_REPLACEMENTS = {"mean": "sum", "log": "log10", "zeros": "ones", "any": "all", "floor": "ceil"}
_FUNCTION_REPLACEMENTS |= {"min": "max", "argmin": "argmax", "minimum": "maximum", "zeros_like": "ones_like"}
_FUNCTION_REPLACEMENTS |= {value: key for key, value in _FUNCTION_REPLACEMENTS.items()}
_STYLE_KEYWORDS = ("figsize", "dpi", "fontsize", "linewidth", "markersize")
_IGNORED_AST_FIELDS = ("annotation", "returns", "decorator_list")

Edit = tuple[int, int, str]  # Replaces text[start:end].


class Mutant(NamedTuple):
    owner: str  # The function or `Class.method` that it is in; empty at the top level.
    line: int
    mutated_line: str  # The line as it now reads.
    edit: Edit

    def apply_edit(self, text: str) -> str:
        start, end, replacement = self.edit
        return text[:start] + replacement + text[end:]


def generate_mutants(solution: Solution, graded_names: Iterable[str] = ()) -> list[Mutant]:
    """Return the mutants of the parts that students write. With `graded_names`, only of what they use."""
    mutants_by_edit = {}
    unused = _find_unused_definitions(solution, graded_names or [*solution.classes, *solution.functions])
    for owner, node in _iter_mutable_nodes(solution.tree, ""):
        for edit in () if owner.partition(".")[0] in unused else _iter_edits(node, solution):
            line = solution.text.count("\n", 0, edit[0]) + 1
            if solution.is_solution_line(line) and (
                owner or solution.blocks or _is_top_level_assignment(line, solution)
            ):
                mutant = Mutant(owner, line, "", edit)
                mutated_line = mutant.apply_edit(solution.text).split("\n")[line - 1]
                mutants_by_edit[edit] = mutant._replace(
                    mutated_line=mutated_line.partition("  # ")[0].strip()
                )
    return [mutants_by_edit[edit] for edit in sorted(mutants_by_edit)]


def _find_unused_definitions(solution: Solution, graded_names: Iterable[str]) -> set[str]:
    """Return the functions and classes that no answer can depend on, such as a demonstration's."""
    unused: dict[str, list[ast.stmt]] = {}
    used_names = {name.partition(".")[0] for name in graded_names}
    for node in solution.tree.body:
        if isinstance(node, FunctionNode | ast.ClassDef) and not node.decorator_list:
            unused.setdefault(node.name, []).append(node)
        elif not (isinstance(node, ast.If) and "__name__" in find_read_names(node.test)):
            used_names |= find_read_names(node)
    while reachable_names := used_names & unused.keys():
        used_names |= {
            name for key in reachable_names for node in unused.pop(key) for name in find_read_names(node)
        }
    return set(unused)


def _is_top_level_assignment(line: int, solution: Solution) -> bool:
    """At the top level, only assignments can change an answer; the rest is a demonstration."""
    return any(
        isinstance(node, ast.Assign | ast.AnnAssign) and node.lineno <= line <= (node.end_lineno or 0)
        for node in solution.tree.body
    )


def _iter_mutable_nodes(parent: ast.AST, owner: str) -> Iterator[tuple[str, ast.AST]]:
    for field, value in ast.iter_fields(parent):
        for node in value if isinstance(value, list) else [value]:
            if not isinstance(node, ast.AST) or field in _IGNORED_AST_FIELDS or _is_presentation(node):
                continue
            inner_owner = owner
            if isinstance(node, FunctionNode | ast.ClassDef) and (
                not owner or isinstance(parent, ast.ClassDef)
            ):
                inner_owner = f"{owner}.{node.name}".lstrip(".")
            yield inner_owner, node
            yield from _iter_mutable_nodes(node, inner_owner)


def _is_presentation(node: ast.AST) -> bool:
    is_print = isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "print"
    is_style_keyword = isinstance(node, ast.keyword) and node.arg in _STYLE_KEYWORDS
    return is_print or is_style_keyword or isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr)


def _iter_edits(node: ast.AST, solution: Solution) -> Iterator[Edit]:
    def replace_operator(left: ast.expr, operator_node: ast.AST, suffix: str = "") -> Iterator[Edit]:
        if symbol := _OPERATOR_PATTERN.match(solution.text, solution.get_span(left)[1]):
            yield from (
                (*symbol.span(1), replacement + suffix)
                for replacement in _OPERATOR_REPLACEMENTS.get(type(operator_node), ())
            )

    def decrement_bound(bound: ast.expr) -> Iterator[Edit]:
        if not isinstance(bound, ast.Constant | ast.UnaryOp | ast.Starred):  # Constants change anyway.
            text = ast.unparse(ast.BinOp(bound, ast.Sub(), ast.Constant(1)))
            yield *solution.get_span(bound), text

    match node:
        case ast.BinOp():
            yield from replace_operator(node.left, node.op)
        case ast.AugAssign():
            yield from replace_operator(node.target, node.op, "=")
        case ast.BoolOp():
            yield from replace_operator(node.values[0], node.op)
        case ast.Compare():
            for left, operator_node in zip([node.left, *node.comparators], node.ops, strict=False):
                yield from replace_operator(left, operator_node)
        case ast.UnaryOp(op=ast.USub() | ast.Invert() | ast.Not()):
            start, _ = solution.get_span(node)
            yield start, start + len(re.findall(r"^not *|^.", solution.text[start:])[0]), ""
        case ast.keyword(arg="axis", value=ast.Constant(value=1)):
            yield *solution.get_span(node.value), "0"
        case ast.Constant(value=bool(value)):
            yield *solution.get_span(node), str(not value)
        case ast.Constant(value=int(value)):
            yield *solution.get_span(node), str(value + 1)
        case ast.Constant(value=float(value)):
            yield *solution.get_span(node), repr(float(f"{value * 1.5 if 0 < value < 1 else value + 1:.12g}"))
        case ast.Attribute(attr="T"):
            _, end = solution.get_span(node)
            yield end - 2, end, ""
        case ast.Slice():
            for bound in filter(None, (node.lower, node.upper)):
                yield from decrement_bound(bound)
        case ast.Call(func=ast.Name(id="range"), args=[first, *rest]):
            yield from decrement_bound(rest[0] if rest else first)
        case ast.Call(func=ast.Attribute(attr=name)) if name in _FUNCTION_REPLACEMENTS:
            _, end = solution.get_span(node.func)
            yield end - len(name), end, _FUNCTION_REPLACEMENTS[name]
        case ast.Call(func=ast.Name(id="min" | "max" | "any" | "all" as name)):
            yield *solution.get_span(node.func), _FUNCTION_REPLACEMENTS[name]
