"""Selects the top-level statements on which a question's answers depend."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from grader.diagnosis.repair.function_text import PARSE_ERRORS, FunctionText, get_last_line
from grader.models.result import Source

_MAX_STATEMENTS = 20
_MAX_SOURCE_CHARACTERS = 200_000
_MAGIC_LINE = re.compile(r"^[%!].*", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


class TopLevelStatement(NamedTuple):
    source_index: int
    node: ast.stmt
    lines: list[str]
    read_names: set[str]
    written_names: set[str]  # Those that it binds, or may change in place.
    local_names: set[str]  # Of a definition: the parameters and variables in it.

    @property
    def is_executable(self) -> bool:
        return not isinstance(self.node, (*_DEFINITIONS, ast.Import, ast.ImportFrom))


def parse_statements(sources: Sequence[Source]) -> list[TopLevelStatement]:
    """Return the statements of each source that is valid Python apart from magics."""
    statements = []
    for index, source in enumerate(sources):
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(_MAGIC_LINE.sub("", source.text[:_MAX_SOURCE_CHARACTERS]))
        except PARSE_ERRORS:
            continue
        lines = source.text.split("\n")
        for node in tree.body:
            parts = list(ast.walk(node))
            names = [part for part in parts if isinstance(part, ast.Name)]
            read_names = {name.id for name in names if type(name.ctx) is ast.Load}
            local_names = {name.id for name in names if type(name.ctx) is ast.Store}
            local_names |= {part.arg for part in parts if isinstance(part, ast.arg)}
            statement_lines = lines[node.lineno - 1 : get_last_line(node)]
            statements.append(
                TopLevelStatement(
                    index, node, statement_lines, read_names, set(_iter_written(node)), local_names
                )
            )
    return statements


def join_statements(statements: Sequence[TopLevelStatement]) -> FunctionText:
    """Return `statements` as the body of one function. Raises one of `PARSE_ERRORS` if there are none."""
    lines = (line for statement in statements for line in statement.lines)
    return FunctionText("\n".join(["", *lines, ""]), is_top_level=True)


def _iter_written(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
        return
    for node in ast.walk(statement):
        target: ast.AST = node
        match node:
            case ast.alias(name=name, asname=alias):
                yield alias or name.partition(".")[0]
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
                target = owner
            case _ if not isinstance(getattr(node, "ctx", None), ast.Store):
                continue
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id


def select_statements(
    statements: Sequence[TopLevelStatement], names: Collection[str], excluded_names: Collection[str]
) -> list[TopLevelStatement]:
    """Return the executable statements that compute `names`, without those that compute `excluded_names`."""
    return _slice_statements(statements, names, excluded_names)[0]


def find_ungraded_dependencies(
    statements: Sequence[TopLevelStatement], names: Collection[str], graded_names: Collection[str]
) -> set[str]:
    """Return the ungraded top-level names that `names` use, and their classes with an ungraded method."""
    top_names = {name.partition(".")[0] for name in names}
    selected, definitions = _slice_statements(statements, top_names, set(graded_names) - top_names)
    dependencies = {name for statement in selected for name in statement.written_names}
    for node in definitions:
        methods = node.body if isinstance(node, ast.ClassDef) else ()
        if not methods or any(
            isinstance(m, ast.FunctionDef) and f"{node.name}.{m.name}" not in graded_names for m in methods
        ):
            dependencies.add(node.name)
    return dependencies.difference(graded_names)


def _slice_statements(
    statements: Sequence[TopLevelStatement], names: Collection[str], excluded_names: Collection[str]
) -> tuple[list[TopLevelStatement], list[ast.FunctionDef | ast.ClassDef]]:
    """Return the executable statements and the definitions on which `names` depend."""
    imported = {name for s in statements if isinstance(s.node, ast.Import) for name in s.written_names}
    definitions = {s.node.name: s for s in statements if isinstance(s.node, _DEFINITIONS)}
    required_names: set[str] = set()

    def add_names(new_names: Collection[str]) -> None:
        pending = list(new_names)
        for name in pending:
            if name not in required_names and name not in excluded_names and name not in imported:
                required_names.add(name)
                if definition := definitions.get(name):
                    pending += definition.read_names - definition.local_names

    add_names(names)
    for statement in statements:  # After `figure, axes = plt.subplots()`, `axes` affects `figure`.
        if isinstance(statement.node, ast.Assign) and not statement.written_names.isdisjoint(names):
            add_names(statement.written_names)
    selected: dict[tuple[int, int], TopLevelStatement] = {}
    for statement in reversed(statements):
        if statement.is_executable and statement.written_names & required_names - definitions.keys():
            selected[statement.source_index, statement.node.lineno] = statement
            if isinstance(statement.node, ast.Assign):
                required_names -= {
                    target.id for target in statement.node.targets if isinstance(target, ast.Name)
                }
            add_names(statement.read_names)
    nodes = (definition.node for name, definition in definitions.items() if name in required_names)
    return list(selected.values())[:_MAX_STATEMENTS][::-1], [n for n in nodes if isinstance(n, _DEFINITIONS)]


def drop_provided_statements(
    statements: Sequence[TopLevelStatement], provided: Collection[str], function_names: Collection[str]
) -> list[TopLevelStatement]:
    """Drop the statements that no edit affects: those whose text is in `provided`, such as data loading."""
    affected_names = set(function_names)
    retained = []
    for statement in statements:
        if statement.read_names & affected_names or "\n".join(statement.lines) not in provided:
            retained.append(statement)
            affected_names |= statement.written_names
    return retained
