"""Edits of one expression: operators, constants, variables, attributes and subscripts."""

import ast
import builtins
import difflib
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from grader.diagnosis.repair.call_edits import generate_call_edits
from grader.diagnosis.repair.function_text import Edit, Effect, FunctionText
from grader.diagnosis.repair.wrapping_edits import generate_wrapping_edits

_COMPARISONS: dict[type[ast.AST], tuple[str, ...]] = {  # The operator, then its alternatives by likelihood.
    ast.Lt: ("<", "<=", ">", ">=", "==", "!="),
    ast.LtE: ("<=", "<", ">=", ">", "=="),
    ast.Gt: (">", ">=", "<", "<=", "!=", "=="),
    ast.GtE: (">=", ">", "<=", "<", "=="),
    ast.Eq: ("==", "!=", ">=", "<=", ">", "<", "in"),
    ast.NotEq: ("!=", "==", ">", "<", "not in"),
    ast.In: ("in", "not in", "=="),
    ast.NotIn: ("not in", "in", "!="),
    ast.Is: ("is", "==", "is not"),
    ast.IsNot: ("is not", "!=", "is"),
}
_ARITHMETIC: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Add: ("+", "-", "*"),
    ast.Sub: ("-", "+", "*"),
    ast.Mult: ("*", "/", "@", "+", "**"),
    ast.Div: ("/", "*"),
    ast.FloorDiv: ("//", "/", "%"),
    ast.Mod: ("%", "//"),
    ast.Pow: ("**", "*"),
    ast.MatMult: ("@", "*"),
    ast.BitXor: ("^", "**"),
    ast.BitAnd: ("&", "|", "and"),
    ast.BitOr: ("|", "&", "or"),
    ast.And: ("and", "or"),
    ast.Or: ("or", "and"),
}
_UNLIKELY_REPLACEMENTS = {("+", "*"), ("-", "*"), ("*", "+"), ("*", "**")}
_MAX_SUBSTITUTES = 8
_MAX_SUBSTITUTE_COST = 4.8
_get_close_matches = lru_cache(maxsize=512)(difflib.get_close_matches)


class EditContext(NamedTuple):
    """What the generators know about the question."""

    is_numerical: bool  # The checks pass arrays, tensors or floats.
    global_names: tuple[str, ...]  # Those that the student's module defines.
    reference_attributes: Collection[str] = ()
    reference_numbers: Collection[float] = ()


def generate_expression_edits(function: FunctionText, line: int, context: EditContext) -> Iterator[Edit]:
    """Yield the edits of the expressions in the statements that start on `line`."""
    for statement in function.statements_by_line[line]:
        if isinstance(statement, ast.AugAssign):
            yield from _replace_operator(function, statement.op, statement.target, statement.value)
    for node in function.expressions_by_line.get(line, ()):
        match node:
            case ast.Compare():
                yield from _edit_comparison(function, node)
            case ast.BinOp():
                yield from _edit_arithmetic(function, node, context)
            case ast.BoolOp():
                yield from _edit_boolean_operation(function, node)
            case ast.IfExp(body=body, orelse=orelse):
                # Before any edit of the condition, which could only make it constant.
                for retained, removed in ((body, orelse), (orelse, body)):
                    description = f"{function.quote_node(removed)} is not the value that is needed here"
                    yield function.unwrap_node(node, retained, 0.3, description)
            case ast.UnaryOp():
                problem = "the condition" if isinstance(node.op, ast.Not) else "a sign"
                yield function.unwrap_node(node, node.operand, 1.5, f"{problem} is wrong")
            case ast.Constant() | ast.List(elts=[]) | ast.Tuple(elts=[]):
                yield from _edit_constant(function, node, context)
            case ast.Name():
                yield from _edit_name(function, node, context)
            case ast.Call():
                yield from generate_call_edits(function, node, is_numerical=context.is_numerical)
            case ast.Attribute():
                yield from _edit_attribute(function, node, context)
            case ast.Subscript():
                yield from _edit_subscript(function, node)
            case ast.Tuple() | ast.List():
                for first, second in combinations(node.elts[:4], 2):
                    yield function.swap_nodes(first, second, 1.5, "the values are in the wrong order")
        yield from generate_wrapping_edits(function, node, is_numerical=context.is_numerical)


def _replace_operator(
    function: FunctionText, operator: ast.AST, left: ast.expr, right: ast.expr
) -> Iterator[Edit]:
    symbol, *alternatives = _COMPARISONS.get(type(operator)) or _ARITHMETIC.get(type(operator), ("",))
    start, end = function.get_span(left)[1], function.get_span(right)[0]
    match = re.compile(re.escape(symbol).replace(r"\ ", r"\s+")).search(function.text, start, end)
    if not match:
        return
    line = function.text.count("\n", 0, match.start()) + 1
    operands = function.quote_node(left), function.quote_node(right)
    for rank, alternative in enumerate(alternatives):
        if {symbol, alternative} in ({"<", "<="}, {">", ">="}):
            description = "the comparison is wrong when {} equals {}".format(*operands)
        elif isinstance(operator, ast.cmpop):
            description = "the comparison of {} with {} is wrong".format(*operands)
        elif isinstance(operator, ast.boolop):
            description = "the conditions are combined wrongly"
        else:
            description = "an arithmetic operator is wrong"
        replacement = f" {alternative} " if alternative[0].isalpha() > symbol[0].isalpha() else alternative
        cost = 3.8 if (symbol, alternative) in _UNLIKELY_REPLACEMENTS else 0.5 + min(rank, 3) * 0.6
        if symbol in ("+", "-") and function.get_text(right) == "1":
            cost += 1.2  # Where `+ 1` and no offset both repair `- 1`, the operator is not the fault.
        effect: Effect = "any"
        if isinstance(operator, ast.operator):
            effect = "shape" if "@" in (symbol, alternative) else "values"
        yield Edit(*match.span(), replacement, line, cost, description, effect=effect)


def _edit_comparison(function: FunctionText, node: ast.Compare) -> Iterator[Edit]:
    for operator, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
        yield from _replace_operator(function, operator, left, right)
    match node:
        case ast.Compare(
            ops=[ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as operator],
            comparators=[ast.List(elts=[]) | ast.Tuple(elts=[]) | ast.Constant(value=None | False | "" | 0)],
        ):
            symbol = "==" if isinstance(operator, ast.Eq | ast.Is) else "!="
            description = f"this condition does not recognise every empty {function.quote_node(node.left)}"
            yield function.replace_node(
                node, f"len({function.get_text(node.left)}) {symbol} 0", 0.4, description
            )


def _edit_boolean_operation(function: FunctionText, node: ast.BoolOp) -> Iterator[Edit]:
    for left, right in pairwise(node.values):
        yield from _replace_operator(function, node.op, left, right)
    for value in node.values if len(node.values) == 2 else ():
        yield function.unwrap_node(node, value, 2.5, "a part of the condition is wrong")


def _edit_arithmetic(function: FunctionText, node: ast.BinOp, context: EditContext) -> Iterator[Edit]:
    yield from _replace_operator(function, node.op, node.left, node.right)
    if isinstance(node.op, ast.Div) and not context.is_numerical:
        text = f"{function.get_operand_text(node.left)} // {function.get_operand_text(node.right)}"
        yield function.replace_node(node, text, 1.0, "an arithmetic operator is wrong")
    description = f"{function.quote_node(node)} has a term or factor too many"
    yield function.unwrap_node(node, node.left, 1.6, description)
    yield function.unwrap_node(node, node.right, 2.0, description)
    symbol = _ARITHMETIC.get(type(node.op), ("",))[0]
    left, right = function.get_operand_text(node.left), function.get_operand_text(node.right)
    if symbol and symbol != "*":
        description = f"the operands of `{symbol}` are in the wrong order"
        yield function.replace_node(node, f"{right} {symbol} {left}", 2.5, description)
    # Parentheses that are missing: (a / b) * c becomes a / (b * c), and a + (b / c) becomes (a + b) / c.
    description = "the operations are grouped wrongly"
    if symbol and isinstance(inner := node.left, ast.BinOp) and type(inner.op) in _ARITHMETIC:
        first, second = map(function.get_operand_text, (inner.left, inner.right))
        text = f"{first} {_ARITHMETIC[type(inner.op)][0]} ({second} {symbol} {right})"
        yield function.replace_node(node, text, 2.2, description, is_compound=True)
    if symbol and isinstance(inner := node.right, ast.BinOp) and type(inner.op) in _ARITHMETIC:
        first, second = map(function.get_operand_text, (inner.left, inner.right))
        text = f"({left} {symbol} {first}) {_ARITHMETIC[type(inner.op)][0]} {second}"
        yield function.replace_node(node, text, 2.2, description, is_compound=True)


def _edit_constant(function: FunctionText, node: ast.expr, context: EditContext) -> Iterator[Edit]:
    value = ast.literal_eval(node)
    parent = function.parents[node]
    description = f"{function.quote_node(node)} is not the right value here"
    alternatives: list[object]
    if isinstance(parent, ast.Expr):
        return
    if isinstance(value, bool):
        alternatives = [not value]
    elif isinstance(value, int | float):
        alternatives = [value + 1, value - 1, 0, 1, *context.reference_numbers]
        if isinstance(value, float) and not value.is_integer():  # A coefficient, or a small guard.
            alternatives = [1, 0, *context.reference_numbers]
        alternatives += [-1] if isinstance(parent, ast.Subscript | ast.keyword) else []
        if isinstance(parent, ast.keyword) and parent.arg in ("axis", "dim"):
            description = "the operation runs along the wrong axis"
    elif isinstance(value, list | tuple):
        alternatives = [[], ()]
    else:
        alternatives = []
    if isinstance(parent, ast.Return):
        alternatives += [0, False, True, []]
    texts = dict.fromkeys(map(repr, alternatives))
    for rank, text in enumerate(text for text in texts if text != repr(value)):
        edit = function.replace_node(node, text, 1.0 + min(rank, 5) * 0.4, description)
        yield edit._replace(effect="values") if isinstance(parent, ast.BinOp) else edit
    for name in function.variables[:_MAX_SUBSTITUTES] if not isinstance(value, str) else ():
        if name not in function.read_names:
            yield function.replace_node(node, name, 1.5 if name in function.parameters else 3.5, description)
        elif not context.is_numerical:
            yield function.replace_node(node, name, 4.5, description)


def _edit_name(function: FunctionText, node: ast.Name, context: EditContext) -> Iterator[Edit]:
    parent = function.parents[node]
    is_called = isinstance(parent, ast.Call) and parent.func is node
    is_local = node.id in function.variables
    is_defined = is_local or node.id in context.global_names or hasattr(builtins, node.id)
    substitutes = list(function.variables)
    description = f"`{node.id}` is not the right variable here"
    if getattr(parent, "test", None) is node:  # The fault may be a case that the condition leaves out.
        description = f"the condition `{node.id}` is not the one that is needed"
    if is_called and not is_local:
        substitutes = _get_close_names(node.id, context.global_names, 4, 0.5)
        description = f"`{node.id}` is not the right function here"
    elif function.is_top_level:
        substitutes += _get_close_names(node.id, context.global_names, 5, 0.5)
    elif is_defined and not is_local and isinstance(parent, ast.Attribute):
        return  # A module.
    if not is_defined:
        substitutes += _get_close_names(node.id, (*context.global_names, *dir(builtins)), 2, 0.6)
        substitutes += [f"self.{node.id}"] if "self" in function.parameters else []
        substitutes += [f"np.{node.id}"] if is_called else []
        description = f"`{node.id}` is not defined here"
        yield from _rename_parameter(function, node)
    # `items += items` is never the fix, and in a loop it exhausts the memory.
    excluded_names = {node.id, function.get_text(parent.target) if isinstance(parent, ast.AugAssign) else ""}
    excluded_names |= function.find_unbound_names(node.lineno)
    similarity = {name: get_similarity(node.id, name) for name in substitutes if name not in excluded_names}
    for name in sorted(similarity, key=lambda name: -similarity[name])[:_MAX_SUBSTITUTES]:
        cost = (3.2 if is_local or is_called else 1.5 if is_defined else 0.5) - similarity[name]
        if context.is_numerical and is_local:  # Most other arrays have another shape.
            cost += 1.5 * (1 - similarity[name])
        if cost < _MAX_SUBSTITUTE_COST:
            yield function.replace_node(node, name, cost, description)


def _get_close_names(name: str, names: tuple[str, ...], count: int, cutoff: float) -> list[str]:
    return list(_get_close_matches(name, names, count, cutoff))


@lru_cache(maxsize=4096)
def get_similarity(first: str, second: str) -> float:
    letters = set(first.lower()), set(second.lower())
    return len(letters[0] & letters[1]) / len(letters[0] | letters[1])


def _rename_parameter(function: FunctionText, undefined: ast.Name) -> Iterator[Edit]:
    """Give an unused parameter the name that the body uses."""
    for parameter in function.definition.args.args:
        if parameter.arg in function.unused_parameters:
            start = function.get_span(parameter)[0]
            description = (
                f"the parameter `{parameter.arg}` is never used, and `{undefined.id}` is not defined"
            )
            end = start + len(parameter.arg)
            yield Edit(start, end, undefined.id, parameter.lineno, 0.6, description, undefined.lineno)


def _edit_attribute(function: FunctionText, node: ast.Attribute, context: EditContext) -> Iterator[Edit]:
    parent, end = function.parents[node], function.get_span(node)[1]
    if node.attr == "T":
        edit = function.unwrap_node(node, node.value, 1.5, "an array has the wrong orientation")
        yield edit._replace(effect="shape")
        return
    substitutes = _get_close_names(node.attr, (*context.reference_attributes, "append"), 2, 0.7)
    if isinstance(node.value, ast.Name) and node.value.id == "self":
        substitutes += re.findall(r"\bself\.(\w+)", function.text)[:_MAX_SUBSTITUTES]
    for name in substitutes:
        yield Edit(
            end - len(node.attr), end, name, node.lineno, 2.0, f"`{node.attr}` is not the right name here"
        )
    if not isinstance(parent, ast.Call | ast.Attribute | ast.Subscript) and not function.is_global(node):
        yield Edit(end, end, "()", node.lineno, 1.5, f"{function.quote_node(node)} is never called")


def _edit_subscript(function: FunctionText, node: ast.Subscript) -> Iterator[Edit]:
    description = f"{function.quote_node(node)} selects the wrong entries"
    yield function.unwrap_node(node, node.value, 2.2, description)
    if isinstance(node.value, ast.Subscript):
        yield function.unwrap_node(node, node.value.value, 2.2, description)
    if not isinstance(node.slice, ast.Slice | ast.Tuple | ast.Constant):
        yield function.unwrap_node(node, node.slice, 3.2, description)
    if isinstance(node.value, ast.Attribute) and hasattr(list, node.value.attr):
        text = f"{function.get_text(node.value)}({function.get_text(node.slice)})"
        yield function.replace_node(node, text, 0.5, f"{function.quote_node(node.value)} is never called")
