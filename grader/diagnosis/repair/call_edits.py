"""Edits of one call: another function, other arguments, or no call."""

import ast
from collections.abc import Iterator
from itertools import combinations

from grader.diagnosis.repair.function_text import Edit, FunctionText, get_called_name

_CONFUSED_FUNCTIONS = [
    group.split()
    for group in (
        "sum mean", "min max", "argmin argmax", "max argmax", "min argmin", "minimum maximum", "max maximum",
        "min minimum", "log log2 log10 log1p", "std var", "mean median", "any all", "zeros ones",
        "zeros_like ones_like", "floor ceil round", "append extend", "remove pop", "dot multiply outer",
        "sort argsort", "sqrt square abs", "list tuple", "int float round", "sin cos", "hstack vstack",
        "sum cumsum", "softmax log_softmax", "keys values items",
    )
]  # fmt: skip
_REDUCTIONS = {"sum", "mean", "max", "min", "std", "var", "argmax", "argmin", "norm", "prod", "any", "all"}
_UNARY_FUNCTIONS = {"sqrt", "square", "abs", "round", "int"}  # Removing one is tried before replacing it.
_RESHAPES = {"reshape", "squeeze", "flatten", "ravel", "transpose", "view"}


def generate_call_edits(function: FunctionText, node: ast.Call, *, is_numerical: bool) -> Iterator[Edit]:
    name, quoted = get_called_name(node), _quote_callee(function, node)
    name_end = function.get_span(node.func)[1]
    description = f"{quoted} is not the right function here"
    for group in _CONFUSED_FUNCTIONS:
        for other in group if name in group else ():
            edit = Edit(name_end - len(name), name_end, other, node.lineno, 1.4, description)
            yield edit._replace(effect="shape") if "dot" in group else edit
    match node:
        case ast.Call(func=ast.Attribute(value=left, attr="dot"), args=[right]):
            text = f"{function.get_operand_text(left)} * {function.get_operand_text(right)}"
            yield function.replace_node(node, text, 1.4, description, is_compound=True)._replace(
                effect="shape"
            )
    for first, second in combinations(node.args[:4], 2):
        yield function.swap_nodes(first, second, 2.4, f"the arguments of {quoted} are in the wrong order")
    description = f"the call of {quoted} makes the answer wrong"
    if node.args:
        yield function.unwrap_node(node, node.args[0], 1.3 if name in _UNARY_FUNCTIONS else 2.4, description)
        for part in (node.args[0].left, node.args[0].right) if isinstance(node.args[0], ast.BinOp) else ():
            yield function.unwrap_node(node, part, 2.6, description)
    if isinstance(node.func, ast.Attribute) and not function.is_global(node.func.value):
        yield function.unwrap_node(node, node.func.value, 1.0 if name in _RESHAPES else 2.6, description)
    is_value = not isinstance(function.parents[node], ast.Expr)
    if is_value and name in ("sort", "reverse") and isinstance(node.func, ast.Attribute) and not node.args:
        arguments = [function.get_text(node.func.value), *map(function.get_text, node.keywords)]
        text = f"sorted({', '.join(arguments)})" if name == "sort" else f"{arguments[0]}[::-1]"
        yield function.replace_node(node, text, 0.5, f"{quoted} changes the list in place, and returns None")
    if len(node.args) == 1 and name == "set":
        items = f"dict.fromkeys({function.get_text(node.args[0])})"
        text = items if get_called_name(function.parents[node]) else f"list({items})"
        yield function.replace_node(node, text, 1.0, "a set does not keep its items in order")
    if len(node.args) == 1 and name in function.variables:
        text = f"{name}[{function.get_text(node.args[0])}]"
        yield function.replace_node(node, text, 0.5, f"{quoted} is called, but is not a function")
    if len(node.args) == 1 and isinstance(function.parents[node], ast.For | ast.comprehension):
        argument = function.get_text(node.args[0])
        for text in (f"range({function.get_text(node)})", f"range(len({argument}))", f"range(1, {argument})"):
            yield function.replace_node(node, text, 2.0, "the loop runs over the wrong values")
    yield from _edit_arguments(function, node, is_numerical)


def _edit_arguments(function: FunctionText, node: ast.Call, is_numerical: bool) -> Iterator[Edit]:
    """Remove one argument of `node`, or add one keyword argument."""
    name, quoted = get_called_name(node), _quote_callee(function, node)
    arguments: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
    arguments.sort(key=function.get_span)
    for previous, argument in zip([None, *arguments], arguments, strict=False):
        start, end = function.get_span(argument)
        if previous or (isinstance(argument, ast.keyword) and len(arguments) == 1):
            start = function.get_span(previous)[1] if previous else start
            yield Edit(start, end, "", argument.lineno, 2.4, f"an argument of {quoted} is wrong")
    additions = ["reverse=True"] if name in ("sort", "sorted") else []
    if is_numerical and name in _REDUCTIONS:
        additions += ["axis=0", "axis=1", "axis=-1", "keepdims=True", "axis=-1, keepdims=True"]
        additions += ["ddof=1"] if name in ("std", "var") else []
    end = function.get_span(node)[1] - 1
    for addition in additions:
        text = f", {addition}" if arguments else addition
        yield Edit(end, end, text, node.lineno, 2.0, f"the call of {quoted} lacks an argument")


def _quote_callee(function: FunctionText, node: ast.Call) -> str:
    return f"`{name}`" if (name := get_called_name(node)) else function.quote_node(node.func)
