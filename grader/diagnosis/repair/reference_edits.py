"""Edits that use a fragment of the reference."""

import ast
from collections.abc import Collection, Iterator, Sequence

from grader.diagnosis.repair.function_text import Edit, FunctionText, get_last_line
from grader.diagnosis.repair.reference_fragments import (
    TOKEN,
    MappedFragment,
    get_item_index,
    get_role,
    is_callee,
)

_MAX_LISTED_NAMES = 3


def generate_replacements(
    function: FunctionText, line: int, fragments: Sequence[MappedFragment], helper_names: Collection[str]
) -> Iterator[Edit]:
    """Replace an expression of the statement on `line` by one of `fragments`."""
    for node in function.expressions_by_line.get(line, ()):
        is_leaf = isinstance(node, ast.Name | ast.Constant) and get_role(function, node) == "operand"
        if not (is_leaf or isinstance(node, ast.Slice | ast.Starred) or is_callee(function, node)):
            yield from _replace_expression(function, node, fragments, helper_names)


def _replace_expression(
    function: FunctionText, node: ast.expr, fragments: Sequence[MappedFragment], helper_names: Collection[str]
) -> Iterator[Edit]:
    """An edit costs less the more tokens its fragment has in common with `node`.

    One that bypasses a local variable or one of `helper_names` costs more, as the fault may lie there.
    """
    role, node_tokens = get_role(function, node), set(TOKEN.findall(function.get_text(node)))
    computed_names = sorted(
        name
        for name in node_tokens
        if (name in helper_names or name in function.variables) and name not in function.parameters
    )
    unbound_names = function.find_unbound_names(node.lineno)
    for fragment, tokens, cost in fragments:
        has_same_role = role == fragment.role != "operand"
        if fragment.role == "statement" or (not has_same_role and "condition" in (role, fragment.role)):
            continue
        common_count = len(tokens & node_tokens)
        similarity = common_count / max(len(tokens) + len(node_tokens) - common_count, 1)
        if (has_same_role or similarity >= 0.3) and unbound_names.isdisjoint(tokens):
            bypassed_names = [name for name in computed_names if name not in tokens]
            cost += 1.5 * (1 - similarity) + (not has_same_role) + 0.5 * bool(bypassed_names)
            cost += isinstance(node, ast.Tuple)  # Replacing one of its items says more.
            description = _describe_replacement(function.quote_node(node), role, bypassed_names)
            edit = function.replace_node(
                node, fragment.text, cost, description, is_compound=fragment.is_compound
            )
            is_value = has_same_role and role == "result" and not fragment.is_term
            bypasses_helper = any(name in helper_names for name in bypassed_names)
            yield edit._replace(copies_value=True) if is_value and not bypasses_helper else edit


def generate_item_replacements(
    function: FunctionText, fragments: Sequence[MappedFragment], helper_names: Collection[str]
) -> Iterator[Edit]:
    """Replace an item of a returned tuple by the reference's item at the same index."""
    for node in function.expressions:
        if (item_index := get_item_index(function, node)) is not None:
            item_fragments = [item for item in fragments if item.fragment.item_index == item_index]
            yield from _replace_expression(function, node, item_fragments, helper_names)


def generate_insertions(function: FunctionText, fragments: Sequence[MappedFragment]) -> Iterator[Edit]:
    """Insert one of the reference's statements at the start or the end of a block."""
    for fragment, _, cost in fragments:
        if fragment.role == "statement":
            for edit in _insert_statement(function, fragment.text, cost + 2.0):
                yield edit._replace(adds_step=True)


def _describe_replacement(quoted: str, role: str, bypassed_names: list[str]) -> str:
    if role == "iterable":
        description = "the loop runs over the wrong values"
    elif role == "condition":
        description = f"the condition {quoted} is not the one that is needed"
    else:
        description = f"{quoted} is not the value that is needed here"
    if len(bypassed_names) > _MAX_LISTED_NAMES:
        description += ". The cause is here, or in how one of its inputs is computed"
    elif bypassed_names:
        description += f". The cause is here, or in how `{'` or `'.join(bypassed_names)}` is computed"
    return description


def _insert_statement(function: FunctionText, text: str, cost: float) -> Iterator[Edit]:
    for _, block in function.blocks:
        if not (indentation := function.get_indentation(block[0])) or function.is_elif(block[0]):
            continue
        lines = [indentation + line for line in text.split("\n")]
        last = block[-1]
        if not text.startswith("return"):
            for statement in dict.fromkeys([block[0], last]):
                description = "a step is missing before this line"
                yield function.insert_lines(statement.lineno, lines, statement.lineno, cost, description)
        if not isinstance(last, ast.Return | ast.Break | ast.Continue):
            description = "a step is missing after this statement"
            yield function.insert_lines(get_last_line(last) + 1, lines, last.lineno, cost, description)
