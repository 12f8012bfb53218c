"""Edits that keep an expression and add an operation to it: an offset, a sign, a factor, a conversion."""

import ast
from collections.abc import Iterator

from grader.diagnosis.repair.function_text import Edit, Effect, FunctionText, get_called_name


def generate_wrapping_edits(function: FunctionText, node: ast.expr, *, is_numerical: bool) -> Iterator[Edit]:
    parent = function.parents[node]
    is_callee = isinstance(parent, ast.Call) and parent.func is node
    if is_callee or isinstance(node, ast.Constant | ast.Slice | ast.Starred | ast.Lambda | ast.Tuple):
        return
    if isinstance(parent, ast.Expr) or (isinstance(parent, ast.Attribute) and function.is_global(node)):
        return
    text, operand = function.get_text(node), function.get_operand_text(node)
    quoted = function.quote_node(node)

    def make_edit(
        replacement: str, cost: float, problem: str, effect: Effect = "any", *, is_compound: bool = False
    ) -> Edit:
        edit = function.replace_node(node, replacement, cost, f"{quoted} {problem}", is_compound=is_compound)
        return edit._replace(effect=effect)

    is_condition = getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp)
    is_returned = isinstance(parent, ast.Return) or (
        isinstance(parent, ast.Tuple) and isinstance(function.parents[parent], ast.Return)
    )
    is_result = is_returned or isinstance(parent, ast.Assign | ast.AugAssign | ast.AnnAssign)
    is_index = isinstance(parent, ast.Slice) or getattr(parent, "slice", None) is node
    is_bound = is_index or get_called_name(parent) == "range"
    if is_condition or (is_returned and not is_numerical):
        yield make_edit(f"not {operand}", 2.8, "is the opposite of what is needed", is_compound=True)
    if is_condition:
        return
    if is_bound or is_result or isinstance(parent, ast.Compare) or get_called_name(node) == "len":
        cost = 1.5 if is_bound else 4.0 if is_numerical else 2.0 if is_returned else 3.2
        for offset in ("+ 1", "- 1"):
            yield make_edit(f"{operand} {offset}", cost, "is off by one", is_compound=True)
    if isinstance(parent, ast.For | ast.comprehension):
        for replacement in (f"range(len({text}))", f"range({text})", f"{operand}[::-1]"):
            yield function.replace_node(node, replacement, 2.5, "the loop runs over the wrong values")
        yield make_edit(f"list({text})", 2.4, "is changed while the loop runs over it")
    if is_returned:
        yield make_edit(f"{operand}[-1]", 2.0, "holds more than the task asks for", "shape")
        yield make_edit(f"{operand}[::-1]", 3.0, "is in the wrong order")
    if not is_numerical:
        if is_result or isinstance(parent, ast.BinOp):
            yield make_edit(f"[{text}]", 2.2, "has the wrong type")
            yield make_edit(f"list({text})", 2.4, "has the wrong type")
        if isinstance(node, ast.Name) and isinstance(parent, ast.Compare | ast.Call):
            yield make_edit(f"len({text})", 3.8, "is not the right value here")
            for index in (0, 1):
                yield make_edit(f"{text}[{index}]", 3.8, "is not the right value here")
        return
    if is_result or isinstance(parent, ast.BinOp | ast.Call):
        is_term = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        extra_cost = 0.0 if is_returned else 0.3 if is_result else 0.6 if is_term else 2.2
        extra_cost -= node.lineno / 10_000  # Of equivalent edits, the one nearest the answer is reported.
        # An edit of an operand of a product is equivalent to the same edit of the product.
        is_factor = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Mult | ast.Div | ast.MatMult)
        if not is_factor:
            yield make_edit(f"-{operand}", 1.8 + extra_cost, "has the wrong sign", "values")
        sizes = [f"len({name})" for name in function.parameters if name != "self"][:2]
        for rank, factor in enumerate([] if is_factor else ["2", *sizes]):
            for symbol in "/*":
                cost = 1.7 + extra_cost + 0.3 * rank + (1.5 if rank else 0.3) * (symbol == "*")
                replacement = f"{operand} {symbol} {factor}"
                yield make_edit(replacement, cost, "is off by a factor", "values", is_compound=True)
        yield make_edit(f"{operand}.T", 3.2 + extra_cost / 2, "has the wrong orientation", "shape")
        yield make_edit(f"{operand} ** 2", 3.2 + extra_cost, "lacks an operation", "values", is_compound=True)
        for replacement in (f"abs({text})", f"{operand}.copy()"):
            yield make_edit(replacement, 3.8 + extra_cost, "lacks an operation", "values")
        for replacement in (f"{operand}.sum()", f"{operand}.mean()"):
            yield make_edit(replacement, 3.8 + extra_cost, "lacks an operation", "shape")
