"""The sub-expressions and statements of the reference, with the student's variable names."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from grader.diagnosis.repair.function_text import FunctionText, is_atom

_MAX_FRAGMENT_TOKENS = 45
_MAX_MAPPINGS = 2
_RETURNED = "returned at"  # The context of a variable that is returned, before its index in the answer.
_MAX_INLINING_DEPTH = 3
TOKEN = re.compile(r"[A-Za-z_]\w*|\d[\d.]*|[-+*/@<>=!%&|\[]+")
_NAME = re.compile(r"(?<![\w.'\"])[A-Za-z_]\w*(?![\w=])|(?<![\w.'\"])[A-Za-z_]\w*(?===)")


class Fragment(NamedTuple):
    text: str
    role: str  # See `get_role`.
    is_compound: bool = False
    item_index: int | None = None  # In the tuple that the reference returns.
    is_term: bool = False  # It is one term of a sum, which a student may compute in a statement of its own.


class ReferenceFunction:
    """The fragments of one function of the reference."""

    def __init__(self, function: FunctionText, helpers: Mapping[str, FunctionText]) -> None:
        """`helpers` has the reference's top-level functions, whose calls are also offered inlined."""
        self.function = function
        self.usages = _get_usages(function)
        fragments = []
        definitions = _get_definitions(function)
        for node in function.expressions:
            if isinstance(node, ast.Constant | ast.Slice | ast.Starred) or is_callee(function, node):
                continue
            expanded = (
                _inline_definitions(node, definitions, {}),
                _inline_definitions(node, definitions, helpers),
            )
            for variant in (node, _inline_definitions(node, {}, helpers), *expanded):
                if not isinstance(variant, ast.Name):
                    role, item_index = get_role(function, node), get_item_index(function, node)
                    fragments.append(Fragment(ast.unparse(variant), role, not is_atom(variant), item_index))
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
                terms = (
                    term for term in (node.left, node.right) if not isinstance(term, ast.Name | ast.Constant)
                )
                fragments += [Fragment(ast.unparse(t), "result", not is_atom(t), is_term=True) for t in terms]
        for statement in function.nodes:
            is_guard = isinstance(statement, ast.If) and len(statement.body) == 1 and not statement.orelse
            if is_guard or isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
                fragments.append(Fragment(ast.unparse(statement), "statement"))
        self.fragments = [
            fragment
            for fragment in dict.fromkeys(fragments)
            if len(TOKEN.findall(fragment.text)) <= _MAX_FRAGMENT_TOKENS
        ]
        self.helper_names = frozenset(helpers)


def is_callee(function: FunctionText, node: ast.expr) -> bool:
    parent = function.parents[node]
    return getattr(parent, "func", None) is node or (
        isinstance(parent, ast.Attribute) and is_callee(function, parent) and isinstance(node, ast.Attribute)
    )


def get_role(function: FunctionText, node: ast.expr) -> str:
    """Return "condition", "iterable", "result" (assigned or returned) or "operand"."""
    parent = function.parents[node]
    if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp):
        return "condition"
    if getattr(parent, "iter", None) is node:
        return "iterable"
    if isinstance(parent, ast.Tuple):
        parent = function.parents[parent]
    return "result" if isinstance(parent, ast.Assign | ast.AugAssign | ast.Return) else "operand"


def get_item_index(function: FunctionText, node: ast.expr) -> int | None:
    """Return the index of `node` in a returned tuple, if it is in one."""
    parent = function.parents[node]
    is_item = isinstance(parent, ast.Tuple) and isinstance(function.parents[parent], ast.Return)
    return parent.elts.index(node) if is_item and isinstance(parent, ast.Tuple) else None


def _get_definitions(function: FunctionText) -> dict[str, ast.expr]:
    """Return the value of each local variable that is assigned once, and is not a container to be filled."""
    store_counts = Counter(
        node.id for node in function.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    )
    definitions = {}
    for node in function.nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if not isinstance(
                value, ast.List | ast.Dict
            ):
                if store_counts[name] == 1 and name not in function.parameters:
                    definitions[name] = value
    return definitions


def _inline_definitions(
    node: ast.expr, definitions: Mapping[str, ast.expr], helpers: Mapping[str, FunctionText], depth: int = 0
) -> ast.expr:
    """Return a copy of `node` with the variables of `definitions` and the calls of `helpers` expanded."""
    if depth > _MAX_INLINING_DEPTH:
        return node
    if isinstance(node, ast.Name) and node.id in definitions:
        return _inline_definitions(definitions[node.id], definitions, helpers, depth + 1)
    expanded = _map_children(node, lambda child: _inline_definitions(child, definitions, helpers, depth))
    match expanded:
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in helpers:
            helper = helpers[name]
            *assignments, last = helper.body
            helper_definitions = _get_definitions(helper)
            is_expression = len(assignments) == len(helper_definitions) and len(arguments) == len(
                helper.parameters
            )
            if is_expression and isinstance(last, ast.Return) and last.value:
                body = _inline_definitions(last.value, helper_definitions, helpers, depth + 1)
                return _substitute_names(body, dict(zip(helper.parameters, arguments, strict=True)))
    return expanded


def _substitute_names(node: ast.expr, values: Mapping[str, ast.expr]) -> ast.expr:
    if isinstance(node, ast.Name):
        return values.get(node.id, node)
    return _map_children(node, lambda child: _substitute_names(child, values))


def _map_children[N: ast.AST](node: N, transform: Callable[[ast.expr], ast.expr]) -> N:
    def map_value(value: object) -> object:
        if isinstance(value, list):
            return [map_value(item) for item in value]
        if isinstance(value, ast.expr):
            return transform(value)
        return (
            _map_children(value, transform) if isinstance(value, ast.keyword | ast.comprehension) else value
        )

    mapped = copy.copy(node)
    for field, value in ast.iter_fields(node):
        setattr(mapped, field, map_value(value))
    return mapped


def _get_usages(function: FunctionText) -> dict[str, set[str]]:
    """Return the syntactic contexts of each variable. Variables with similar contexts play the same part."""
    usages: dict[str, set[str]] = {name: {f"name {name}"} for name in function.variables}
    for node in function.nodes:
        if isinstance(node, ast.Name) and node.id in usages:
            parent = function.parents[node]
            is_first = next(ast.iter_child_nodes(parent)) is node
            context = f"{type(parent).__name__} {is_first} {getattr(parent, 'attr', '')}"
            usages[node.id] |= {context, f"{context} {type(function.parents[parent]).__name__}"}
            item_index = 0 if isinstance(parent, ast.Return) else get_item_index(function, node)
            if item_index is not None:
                usages[node.id].add(f"{_RETURNED} {item_index}")
    return usages


class MappedFragment(NamedTuple):
    """A fragment with the student's variable names."""

    fragment: Fragment
    tokens: frozenset[str]
    cost: float


def map_fragments(
    function: FunctionText, reference: ReferenceFunction, global_names: Collection[str]
) -> list[MappedFragment]:
    """Return the fragments of `reference` that can run in `function`, whose module has `global_names`."""
    usages = _get_usages(function)
    is_counterpart = function.definition.name == reference.function.definition.name
    choices: dict[str, list[str]] = {}
    for name, usage in reference.usages.items():
        scores = {
            other: len(usage & student_usage) / len(usage | student_usage)
            + (other == name)
            + any(context.startswith(_RETURNED) for context in usage & student_usage)
            for other, student_usage in usages.items()
        }
        choices[name] = sorted(scores, key=lambda other: -scores[other])[:2]
    if is_counterpart:
        for name, student_name in zip(reference.function.parameters, function.parameters, strict=False):
            choices[name] = [student_name]
    frozen_choices = tuple((name, tuple(student_names)) for name, student_names in choices.items())
    return _rename_fragments(reference, frozen_choices, reference.helper_names.difference(global_names))


@lru_cache(maxsize=256)
def _rename_fragments(
    reference: ReferenceFunction,
    frozen_choices: tuple[tuple[str, tuple[str, ...]], ...],
    undefined_names: frozenset[str],
) -> list[MappedFragment]:
    choices, mapped_fragments = dict(frozen_choices), []
    for fragment in reference.fragments:
        all_names = dict.fromkeys(_NAME.findall(fragment.text))
        if not undefined_names.isdisjoint(all_names):
            continue
        names = [name for name in all_names if name in choices]
        mappings = (
            chosen
            for chosen in islice(product(*map(choices.__getitem__, names)), 16)
            if len(set(chosen)) == len(chosen)
        )
        for rank, chosen in enumerate(islice(mappings, _MAX_MAPPINGS)):
            text = _rename_variables(fragment.text, dict(zip(names, chosen, strict=True)))
            tokens = frozenset(TOKEN.findall(text))
            cost = 2.0 + 0.9 * rank + 0.03 * len(tokens)
            mapped_fragments.append(MappedFragment(fragment._replace(text=text), tokens, cost))
    return mapped_fragments


def _rename_variables(text: str, mapping: Mapping[str, str]) -> str:
    return _NAME.sub(lambda match: mapping.get(match[0], match[0]), text)
