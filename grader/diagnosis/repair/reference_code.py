"""The reference's source code, as the edit generators use it."""

import ast
import re
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

from grader.diagnosis.repair.function_text import FunctionText
from grader.diagnosis.repair.reference_fragments import ReferenceFunction
from grader.diagnosis.repair.top_level import join_statements, parse_statements, select_statements
from grader.models.result import Source
from grader.models.text import decode_text

_MAX_NUMBERS = 4
_RANDOMNESS = re.compile(r"rand|rng|seed|shuffle|sample\(|choice\(", re.IGNORECASE)


class ReferenceCode:
    def __init__(self, text: str) -> None:
        self._source = Source("reference", text)
        self.is_random = bool(_RANDOMNESS.search(text))  # It may draw random numbers.
        self._statements = parse_statements([self._source])
        self.provided_statements = {"\n".join(statement.lines) for statement in self._statements}
        self._reference_functions: dict[str, ReferenceFunction] = {}

    @cached_property
    def _functions(self) -> dict[str, FunctionText]:
        functions = {}
        for node in (statement.node for statement in self._statements):
            prefix, members = (f"{node.name}.", node.body) if isinstance(node, ast.ClassDef) else ("", [node])
            for member in (member for member in members if isinstance(member, ast.FunctionDef)):
                if function := FunctionText.extract(self._source, member.lineno, prefix + member.name):
                    functions[prefix + member.name] = function
        return functions

    @cached_property
    def attribute_names(self) -> list[str]:
        nodes = (node for statement in self._statements for node in ast.walk(statement.node))
        return sorted({node.attr for node in nodes if isinstance(node, ast.Attribute)})

    def get_functions(self, qualified_name: str, graded_names: Collection[str]) -> list[ReferenceFunction]:
        """Return the function with `qualified_name`, or else `graded_names` and their helpers."""
        functions = self._functions
        names = [qualified_name] if qualified_name in functions else []
        if not names:
            graded = [name for name in graded_names if name in functions]
            nodes = (node for name in graded for node in functions[name].expressions)
            called = (node.id for node in nodes if isinstance(node, ast.Name) and node.id in functions)
            names = list(dict.fromkeys([*called, *graded]))
        for name in names:
            if name not in self._reference_functions:
                self._reference_functions[name] = ReferenceFunction(functions[name], functions)
        return [self._reference_functions[name] for name in names]

    def get_top_level(
        self, names: Collection[str], excluded_names: Collection[str]
    ) -> list[ReferenceFunction]:
        """Return the statements that compute `names`, as one function, if there are any."""
        statements = select_statements(self._statements, names, excluded_names)
        return [ReferenceFunction(join_statements(statements), {})] if statements else []


def get_numbers(functions: Collection[ReferenceFunction]) -> list[float]:
    """Return the first few numeric literals of `functions`, other than 0 and 1."""
    values = (
        node.value for item in functions for node in item.function.nodes if isinstance(node, ast.Constant)
    )
    numbers = (value for value in values if isinstance(value, int | float) and value not in (0, 1))
    return list(dict.fromkeys(numbers))[:_MAX_NUMBERS]


@cache
def read_reference_code(path: Path) -> ReferenceCode:
    """A judge process serves one version of an assignment, so `path` is read once."""
    return ReferenceCode(decode_text(path.read_bytes()) if path.is_file() else "")
