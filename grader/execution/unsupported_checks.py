"""Rejects checks that would run but give wrong scores, because their setup or verdict would be ignored."""

import ast
import functools
import inspect
import numbers
import re
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pytest

from grader.execution.session import UndecidableError
from grader.execution.session_state import SHARED_ISOLATION_HINT

_ASSERT_MESSAGE = "A check passes unless it raises, so use `assert`, and give its points in rubric.yaml."
_UNSUPPORTED_DECORATORS = {
    "__weight__": "uses gradescope-utils' `@weight` or `@partial_credit`. Set `weight` in rubric.yaml.",
    "__leaderboard_column__": "uses gradescope-utils' `@leaderboard`. Call `report_metric` instead.",
    "__visibility__": "uses gradescope-utils' `@visibility`. List it under `checks` or `public` instead.",
}
_ASSERTING_CALL = re.compile(r"assert|raises|warns|fail|check|verify|expect", re.IGNORECASE)
_PREDICATES = {"allclose", "isclose", "array_equal", "all", "any", "isinstance", "equals"}
_ASSERTION_HANDLERS = {"AssertionError", "Exception", "BaseException"}


def find_unsupported_checks(items: Sequence[pytest.Item], label: str, module_name: str) -> Iterator[str]:
    """Yield an error message for each unsupported check.

    `label` is the display path of the checks, and `module_name` is the submission's.
    """
    for item in items:
        location = f"{label}/{item.nodeid.partition('[')[0]}"
        function = getattr(item, "function", None)
        owners = (function, getattr(item, "cls", None))
        for attribute, reason in _UNSUPPORTED_DECORATORS.items():
            if any(hasattr(owner, attribute) for owner in owners):
                yield f"{location} {reason}"
        if function and _discards_verdict(function):
            yield f"{location} computes a verdict but asserts nothing. {_ASSERT_MESSAGE}"
        if function and (defect := _find_vacuous_pass(function, owners[1])):
            yield f"{location} {defect}"
        if function and _reads_import_output(function, module_name):
            yield f"{location} reads what importing `{module_name}` prints. {SHARED_ISOLATION_HINT}"


def reject_return_values(item: Any) -> None:
    """Wrap the test function of `item`, so that a returned score or verdict holds the result."""
    function = getattr(item, "function", None)
    if function is None or inspect.iscoroutinefunction(function) or hasattr(function, "_rejects_verdicts"):
        return
    nodes = _get_body_nodes(function)
    if not any(isinstance(node, ast.Return | ast.Yield) and node.value for node in nodes):
        return
    has_assertion = _has_assertion(nodes)

    @functools.wraps(function)
    def wrapper(*args: object, **kwargs: object) -> None:
        value = function(*args, **kwargs)
        is_verdict = value is not True and isinstance(value, numbers.Number | np.bool_ | Iterator)
        if value is not None and (is_verdict or not has_assertion):
            raise UndecidableError(f"it returns a value of type {type(value).__name__}. {_ASSERT_MESSAGE}")

    vars(wrapper)["_rejects_verdicts"] = True
    if item.cls is None:
        item.obj = wrapper
    elif inspect.isfunction(inspect.getattr_static(item.cls, item.originalname)):
        setattr(item.cls, item.originalname, wrapper)


@functools.cache
def _get_body_nodes(function: Callable[..., object]) -> list[ast.AST]:
    """Return the nodes in the body of `function`, without those of nested functions and classes."""
    try:
        source = inspect.getsource(function)
        definition = ast.parse(f"if 1:\n{source}" if source[0].isspace() else source).body[0]
    except (OSError, TypeError, SyntaxError):
        return []
    nodes = list(ast.iter_child_nodes(definition.body[0] if isinstance(definition, ast.If) else definition))
    for node in nodes:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


def _get_called_name(node: ast.AST) -> str:
    callee = node.func if isinstance(node, ast.Call) else None
    return getattr(callee, "attr", None) or getattr(callee, "id", "")


def _has_assertion(nodes: list[ast.AST]) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or _ASSERTING_CALL.search(_get_called_name(node))
        for node in nodes
    )


def _discards_verdict(function: Callable[..., object]) -> bool:
    """Return whether `function` asserts nothing, and returns a score or evaluates a bare comparison."""
    nodes = _get_body_nodes(function)
    for node in () if _has_assertion(nodes) else nodes:
        match node:
            case ast.Return(value=ast.Constant(value=None)):
                pass
            case ast.Return(value=ast.Constant()):
                return True
            case ast.Return(value=ast.AST() as value) | ast.Expr(value=value):
                if isinstance(value, ast.Compare) or _get_called_name(value) in _PREDICATES:
                    return True
    return False


def _find_vacuous_pass(function: Callable[..., object], test_class: type | None) -> str:
    """Return why no wrong answer can fail the check `function` and how to fix it, or an empty string."""
    is_awaited = test_class is not None and issubclass(test_class, unittest.IsolatedAsyncioTestCase)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return "is a generator, so its body never runs. Replace `yield` with `assert`, or parametrize it."
    if inspect.iscoroutinefunction(function) and not is_awaited:
        return "is `async`, so its body never runs. Make it a plain `def` that calls `asyncio.run`."
    nodes = _get_body_nodes(function)
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    if statements and all(map(_is_no_op, statements)):
        return f"asserts nothing about the submission. {_ASSERT_MESSAGE}"
    if any(isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple) for node in nodes):
        return "asserts a tuple, which is always true. Remove the outer parentheses after `assert`."
    suppressed = {child for node in nodes for line in _get_suppressed_body(node) for child in ast.walk(line)}
    if _has_assertion(nodes):
        if not _has_assertion([node for node in nodes if node not in suppressed]):
            return "catches its own failed assertions, so it cannot fail. Remove the `try`."
    elif any(
        isinstance(node, ast.If) and node.orelse and _only_prints(node.body + node.orelse) for node in nodes
    ):
        return f"prints a verdict but asserts nothing. {_ASSERT_MESSAGE}"
    return ""


def _reads_import_output(function: Callable[..., object], module_name: str) -> bool:
    """Return whether `function` imports `module_name`, and its next call reads the captured output."""
    nodes = _get_body_nodes(function)
    imports = [node for node in nodes if _imports_module(node, module_name)]
    if not imports:
        return False
    import_line = min(node.lineno for node in imports)  # type: ignore[attr-defined]
    calls = [node for node in nodes if isinstance(node, ast.Call) and node.lineno > import_line]
    next_call = min(calls, key=lambda call: (call.end_lineno, call.end_col_offset), default=None)
    is_discarded = any(isinstance(node, ast.Expr) and node.value is next_call for node in nodes)
    return bool(next_call and _get_called_name(next_call) in ("readouterr", "getvalue") and not is_discarded)


def _imports_module(node: ast.AST, module_name: str) -> bool:
    match node:
        case ast.Import(names=aliases):
            return any(alias.name == module_name for alias in aliases)
        case ast.ImportFrom(module=name):
            return name == module_name
        case ast.Call(args=[ast.Constant(value=value), *_]):
            return value == module_name and _get_called_name(node) in ("import_module", "__import__")
    return False


def _is_no_op(statement: ast.stmt) -> bool:
    """Return whether `statement` has no effect on the verdict."""
    match statement:
        case ast.Pass() | ast.Continue() | ast.Return(value=None) | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assert(test=ast.Constant(value=value)):
            return bool(value)
    return False


def _only_prints(statements: list[ast.stmt]) -> bool:
    return all(
        _is_no_op(statement)
        or (isinstance(statement, ast.Expr) and _get_called_name(statement.value) == "print")
        for statement in statements
    )


def _get_suppressed_body(node: ast.AST) -> list[ast.stmt]:
    """Return the body of `node` if it is a `try` statement that discards an AssertionError."""
    if isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type is None or _ASSERTION_HANDLERS & set(
                re.findall(r"\w+", ast.unparse(handler.type))
            ):
                return node.body if _only_prints(handler.body) else []
    return []
