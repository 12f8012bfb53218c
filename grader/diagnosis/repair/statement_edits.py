"""Edits of whole statements: indentation, order, a missing `return`, a missing case."""

import ast
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from grader.diagnosis.repair.expression_edits import EditContext, get_similarity
from grader.diagnosis.repair.function_text import Edit, FunctionText, get_called_name, get_last_line

_LOOPS = (ast.For, ast.While)
_MAX_MOVED_LINES = 5
_MISSING_RETURN = "the function can get past this line without returning its answer"


def generate_statement_edits(function: FunctionText, context: EditContext) -> Iterator[Edit]:
    for owner, block in function.blocks:
        for statement in block:
            yield from _edit_statement(function, statement, is_only_statement=len(block) == 1)
        is_contiguous = not (function.is_top_level and owner is function.definition)
        if is_contiguous and all(function.get_indentation(statement) is not None for statement in block):
            yield from _move_statements(function, owner, block)
    if function.get_indentation(function.body[0]):
        yield from _advance_counters(function)
        yield from _copy_changed_parameters(function)
        yield from _append_return(function)
        yield from _recompute_after_loop(function)
        if not context.is_numerical:
            yield from _insert_empty_case(function)
    parameters = function.definition.args.args
    for first, second in combinations(parameters[parameters[0].arg == "self" :][:6] if parameters else (), 2):
        edit = function.swap_nodes(
            first, second, 2.0 + 0.4 * len(parameters), "the parameters are in the wrong order"
        )
        yield edit._replace(trigger_line=function.body[0].lineno)


def _edit_statement(function: FunctionText, node: ast.stmt, *, is_only_statement: bool) -> Iterator[Edit]:
    line_count = get_last_line(node) - node.lineno + 1
    if line_count <= _MAX_MOVED_LINES and not isinstance(node, ast.Pass):
        cost, description = 2.0 + 0.3 * line_count, "this statement makes the answer wrong"
        if is_only_statement or function.get_indentation(node) is None:
            yield function.replace_node(node, "pass", cost, description)
        else:
            span = function.get_line_span(node.lineno, get_last_line(node))
            yield Edit(*span, "", node.lineno, cost, description)
    match node:
        case ast.Expr(value=ast.Call(args=[*_, printed]) as call) if get_called_name(call) == "print":
            text = f"return {function.get_text(printed)}"
            yield function.replace_node(node, text, 1.0, "the answer is printed, but not returned")
        case ast.Expr(value=value) if not isinstance(value, ast.Constant):
            text, description = function.get_text(value), "the result of this line is not used"
            yield function.replace_node(node, f"return {text}", 1.8, description)
            names = (part.id for part in ast.walk(value) if isinstance(part, ast.Name))
            for name in [name for name in names if name in function.variables][:2]:
                yield function.replace_node(node, f"{name} = {text}", 2.0, description)
            if isinstance(value, ast.Compare) and isinstance(value.ops[0], ast.Eq):
                yield function.replace_node(node, text.replace("==", "=", 1), 0.5, description)
        case ast.Assign(targets=[target], value=value):
            target_text, text = function.get_text(target), function.get_text(value)
            if isinstance(value, ast.Call) and hasattr(list, get_called_name(value)):
                description = f"{function.quote_node(value.func)} does not return the changed list"
                yield function.replace_node(node, text, 0.6, description)
            description = f"{function.quote_node(target)} is updated wrongly"
            for operator in ("+=", "-="):
                yield function.replace_node(node, f"{target_text} {operator} {text}", 3.0, description)
            yield from _edit_target(function, target)
        case ast.AugAssign(target=target, value=value):
            target_text, text = function.get_text(target), function.get_text(value)
            description = f"{function.quote_node(target)} is updated wrongly"
            yield function.replace_node(node, f"{target_text} = {text}", 2.6, description)
            operation = ast.unparse(ast.BinOp(ast.Name(target_text), node.op, value))
            description = f"{function.quote_node(target)} is changed in place"
            yield function.replace_node(node, f"{target_text} = {operation}", 2.2, description)
            if isinstance(value, ast.BinOp):  # `a /= b + c` becomes `a = a / b + c`.
                regrouped = ast.BinOp(
                    ast.BinOp(ast.Name(target_text), node.op, value.left), value.op, value.right
                )
                text = f"{target_text} = {ast.unparse(regrouped)}"
                yield function.replace_node(node, text, 2.4, "the operations are grouped wrongly")
            yield from _edit_target(function, target)
        case ast.Return(value=value):
            cost = 1.0 if value is None or isinstance(value, ast.Constant) else 3.0
            for rank, text in enumerate(_get_return_values(function)):
                description = "this line returns the wrong value"
                yield function.replace_node(node, f"return {text}", cost + 0.8 + 0.1 * rank, description)
        case ast.Break() | ast.Continue():
            text = "continue" if isinstance(node, ast.Break) else "break"
            yield function.replace_node(node, text, 1.5, "the loop goes on wrongly from here")
        case ast.If() | ast.While():
            start = function.get_span(node)[0]
            for old, new in (("if", "while"), ("while", "if"), ("elif", "if"), ("if", "elif")):
                if function.text.startswith(old, start):
                    yield Edit(start, start + len(old), new, node.lineno, 3.0, f"`{old}` is not right here")


def _edit_target(function: FunctionText, target: ast.expr) -> Iterator[Edit]:
    description = "the value is assigned to the wrong variable"
    if isinstance(target, ast.Tuple):
        for first, second in combinations(target.elts[:4], 2):
            yield function.swap_nodes(first, second, 2.0, "the values are in the wrong order")
    elif isinstance(target, ast.Name):
        read_names = function.read_names
        cost = 3.8 if target.id in read_names else 1.2
        if target.id in read_names and function.binding_lines.get(target.id) == [target.lineno]:
            return  # The name would become undefined.
        for name in [name for name in read_names if name in function.variables or cost < 2][:8]:
            yield function.replace_node(target, name, cost - get_similarity(target.id, name) / 2, description)


def _get_return_values(function: FunctionText) -> list[str]:
    parameters = [name for name in function.parameters if name != "self"]
    local_variables = function.variables[len(function.parameters) :]
    lengths = [f"len({name})" for name in parameters[:3]]
    return ["0", "False", "True", *local_variables[:6], *lengths, *function.parameters[:3], "[]"]


def _reindent_lines(function: FunctionText, statement: ast.stmt, indentation: str) -> list[str]:
    old_indentation = function.get_indentation(statement) or ""
    lines = function.lines[statement.lineno - 1 : get_last_line(statement)]
    return [indentation + line.removeprefix(old_indentation) if line.strip() else line for line in lines]


def _replace_lines(
    function: FunctionText,
    first_line: int,
    statement: ast.stmt,
    lines: list[str],
    cost: float,
    description: str,
) -> Edit:
    """Replace the lines from `first_line` to the end of `statement`, and report `statement`."""
    span = function.get_line_span(first_line, get_last_line(statement))
    return Edit(*span, "".join(f"{line}\n" for line in lines), statement.lineno, cost, description)


def _move_statements(function: FunctionText, owner: ast.AST, block: list[ast.stmt]) -> Iterator[Edit]:
    def is_short(statement: ast.stmt) -> bool:
        return get_last_line(statement) - statement.lineno < _MAX_MOVED_LINES

    last = block[-1]
    is_else = block is getattr(owner, "orelse", None)
    # The last statement of a block moves out of each enclosing block that ends with it.
    ancestor = owner
    while isinstance(ancestor, ast.stmt) and ancestor is not function.definition and is_short(last):
        indentation = function.get_indentation(ancestor)
        if get_last_line(ancestor) != get_last_line(last) or indentation is None:
            break
        lines, first_line = _reindent_lines(function, last, indentation), last.lineno
        if len(block) == 1 and is_else and function.lines[last.lineno - 2].strip() == "else:":
            first_line -= 1
        elif len(block) == 1:
            lines.insert(0, f"{function.get_indentation(last)}pass")
        is_loop = isinstance(ancestor, _LOOPS)
        description = (
            "this statement runs before the loop has finished"
            if is_loop
            else "this statement is in the wrong block"
        )
        yield _replace_lines(function, first_line, last, lines, 0.9 if is_loop else 1.8, description)
        ancestor = function.parents[ancestor]
    for first, second in pairwise(block):
        if not is_short(second):
            continue
        statement_lines = function.lines[second.lineno - 1 : get_last_line(second)]
        earlier_lines = function.lines[first.lineno - 1 : second.lineno - 1]
        description = "this statement comes too late"
        edit = _replace_lines(
            function, first.lineno, second, statement_lines + earlier_lines, 3.0, description
        )
        yield edit._replace(trigger_line=first.lineno)
        if isinstance(first, (*_LOOPS, ast.If)):
            indentation = function.get_indentation((first.orelse or first.body)[-1])
            lines = _reindent_lines(function, second, indentation or "")
            yield _replace_lines(
                function, second.lineno, second, lines, 2.2, "this statement is in the wrong block"
            )
    if (
        isinstance(owner, _LOOPS)
        and not is_else
        and len(block) > 1
        and isinstance(first := block[0], ast.Assign)
    ):
        lines = _reindent_lines(function, first, function.get_indentation(owner) or "")
        lines += function.lines[owner.lineno - 1 : first.lineno - 1]
        description = f"{function.quote_node(first.targets[0])} is reset in every iteration"
        yield _replace_lines(function, owner.lineno, first, lines, 2.0, description)


def _append_return(function: FunctionText) -> Iterator[Edit]:
    last = function.body[-1]
    if isinstance(last, ast.Return):
        return
    indentation = function.get_indentation(function.body[0])
    for rank, value in enumerate(_get_return_values(function)):
        lines = [f"{indentation}return {value}"]
        edit = function.insert_lines(
            get_last_line(last) + 1, lines, last.lineno, 1.0 + 0.1 * rank, _MISSING_RETURN
        )
        yield edit._replace(trigger_line=function.body[0].lineno)


def _copy_changed_parameters(function: FunctionText) -> Iterator[Edit]:
    first = function.body[0]
    for node in function.nodes:
        match node:
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()) if name in function.parameters:
                lines = [f"{function.get_indentation(first)}{name} = {name}.copy()"]
                description = f"this changes the caller's `{name}`"
                yield function.insert_lines(first.lineno, lines, node.lineno, 1.0, description)


def _advance_counters(function: FunctionText) -> Iterator[Edit]:
    """Increment a variable of a `while` condition at the end of the loop's body."""
    for loop in function.nodes:
        if isinstance(loop, ast.While) and (indentation := function.get_indentation(loop.body[0])):
            names = (node.id for node in ast.walk(loop.test) if isinstance(node, ast.Name))
            for name in [name for name in names if name in function.variables][:2]:
                lines = [f"{indentation}{name} += 1"]
                description = f"the loop does not advance `{name}` as it should"
                yield function.insert_lines(
                    get_last_line(loop.body[-1]) + 1, lines, loop.lineno, 1.5, description
                )


def _recompute_after_loop(function: FunctionText) -> Iterator[Edit]:
    """Repeat an assignment of a loop's body after the loop, such as a loss that is one step old."""
    for loop in function.body:
        body = loop.body if isinstance(loop, _LOOPS) else []
        for index, statement in enumerate(body):
            if isinstance(statement, ast.Assign) and function.get_indentation(statement) is not None:
                lines = _reindent_lines(function, statement, function.get_indentation(loop) or "")
                target = function.quote_node(statement.targets[0])
                description = f"{target} is computed here, but is not up to date when the loop ends"
                if _get_names([statement.value], ast.Load).isdisjoint(_get_names(body[index:], ast.Store)):
                    description = (
                        f"{target} is computed only inside the loop, so it can be missing or out of date"
                    )
                edit = function.insert_lines(
                    get_last_line(loop) + 1, lines, statement.lineno, 1.2, description
                )
                yield edit._replace(trigger_line=loop.lineno)


def _get_names(nodes: Sequence[ast.AST], context: type[ast.expr_context]) -> set[str]:
    """Return the variables that `nodes` read or bind, as `context` selects."""
    parts = (part for node in nodes for part in ast.walk(node))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, context)}


def _insert_empty_case(function: FunctionText) -> Iterator[Edit]:
    first = function.body[0]
    indentation = function.get_indentation(first) or ""
    step = "\t" if "\t" in indentation else "    "
    for name in function.parameters[:3]:
        for value in ("0", "[]", "False", name):
            lines = [f"{indentation}if len({name}) == 0:", f"{indentation}{step}return {value}"]
            description = f"the code from here on does not handle an empty `{name}`"
            edit = function.insert_lines(first.lineno, lines, first.lineno, 2.3, description)
            yield edit._replace(effect="empty case")
