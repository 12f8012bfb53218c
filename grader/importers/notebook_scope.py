"""Decides which names in a notebook's test belong to the check, and which to the submission.

A test that took `np` or the instructor's `assert_equal` from the submission could be made to pass by
redefining them. So each check repeats the imports and test helpers that it uses.
"""

import ast
import builtins
import contextlib
import importlib
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from grader.importers.libraries import is_library_module
from grader.loader.replay_cells import convert_to_python

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SETTING = re.compile(r"\w+\.(?:set_printoptions|set_option|path\.append|path\.insert)\(")


@dataclass(eq=False)
class SourceCell:
    """A code cell or a test, in the notebook's order."""

    source: str
    released: str  # What students get of it.
    is_test: bool = False

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return parse_statements(self.source)

    @cached_property
    def free_names(self) -> set[str]:
        return _find_free_names(self.statements)


@dataclass
class TestScope:
    """What a check needs besides the text of its test."""

    preamble: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)
    shadowed_builtins: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)  # Those that students write, and the test calls.


def parse_statements(source: str) -> list[ast.stmt]:
    """Return the statements of a cell, or none if it has a syntax error."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(convert_to_python(source)).body
    except SyntaxError, ValueError:
        return []


def find_read_names(nodes: Iterable[ast.AST]) -> set[str]:
    names = (child for node in nodes for child in ast.walk(node) if isinstance(child, ast.Name))
    return {name.id for name in names if not isinstance(name.ctx, ast.Store)}


def find_bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield the global names that `nodes` assign, define, import or delete."""
    for node in nodes:
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            yield from find_bound_names(ast.iter_child_nodes(node))


def _find_free_names(statements: Iterable[ast.stmt]) -> set[str]:
    """Return the global names that `statements` may read before they assign them."""
    free: set[str] = set()
    bound: set[str] = set()
    for statement in statements:
        if isinstance(statement, ast.AugAssign):
            free |= set(find_bound_names([statement.target])) - bound
        read = find_read_names([statement])
        if isinstance(statement, ast.FunctionDef):
            read -= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
            if not any(isinstance(node, ast.Global) for node in ast.walk(statement)):
                read -= set(find_bound_names(statement.body))
        free |= read - bound - _find_assigned_first(statement)
        bound.update(find_bound_names([statement]))
    return free


def _find_assigned_first(statement: ast.stmt) -> set[str]:
    """Return the names that a block assigns on an earlier line than any that reads them."""
    if isinstance(statement, _DEFINITIONS):
        return set()
    nodes = list(ast.walk(statement))
    updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    uses = [
        (node.lineno, isinstance(node.ctx, ast.Store) and node not in updated, node.id)
        for node in nodes
        if isinstance(node, ast.Name)
    ]
    is_assigned = {name: is_store for _, is_store, name in sorted(uses, reverse=True)}
    return {name for name in find_bound_names([statement]) if is_assigned.get(name)}


class NotebookScope:
    def __init__(self, cells: Sequence[SourceCell]) -> None:
        self._cells = cells
        statements = [node for cell in cells if not cell.is_test for node in cell.statements]
        self._binding_counts = Counter(find_bound_names(statements))
        self._notebook_reads = set().union(*(_find_free_names([node]) for node in statements))
        self._provided_statements = {
            node
            for cell in cells
            if (released := {ast.dump(node) for node in parse_statements(cell.released)}) or cell.is_test
            for node in cell.statements
            if cell.is_test or ast.dump(node) in released
        }
        self._student_functions = {
            node.name
            for node in statements
            if isinstance(node, _DEFINITIONS) and node not in self._provided_statements
        }
        self._binders: dict[str, list[ast.stmt]] = {}  # Other than imports.
        for node in (node for cell in cells for node in cell.statements):
            for name in (
                () if isinstance(node, ast.Import | ast.ImportFrom) else set(find_bound_names([node]))
            ):
                self._binders.setdefault(name, []).append(node)
        self._libraries = {
            name
            for cell in cells
            for node in cell.statements
            if isinstance(node, ast.Import | ast.ImportFrom)
            for name in find_bound_names([node])
        }

    def analyze_test(self, test: SourceCell, source: str) -> TestScope:
        """Return the scope of `source`, which is the whole of `test` or its public part."""
        statements = parse_statements(source)
        index = self._cells.index(test)
        providers = self._find_providers(self._cells[:index])
        read = _find_free_names(statements)
        settings = [
            node
            for cell in self._cells[:index]
            for node in cell.statements
            if node in self._provided_statements
            and isinstance(node, ast.Expr)
            and _SETTING.match(ast.unparse(node))
        ]
        settings = [node for node in settings if find_read_names([node]) <= providers.keys()]
        read |= find_read_names(settings)
        while new := set().union(*(_find_free_names(providers.get(name, ())) for name in read)) - read:
            read |= new
        preamble = [*settings, *(node for name in sorted(read) for node in providers.get(name, ()))]
        preamble.sort(key=lambda node: (_is_definition(node), node in settings))
        preamble[:0] = _import_submodules([*preamble, *statements])
        variables = read - providers.keys()
        later_reads = set().union(*(cell.free_names for cell in self._cells[index + 1 :]))
        visible = self._notebook_reads | later_reads | self._find_argument_names(statements)
        bound = set(find_bound_names(statements)) - self._libraries
        earlier = set(find_bound_names(node for cell in self._cells[:index] for node in cell.statements))
        return TestScope(
            preamble=list(dict.fromkeys(map(ast.unparse, preamble))),
            exports=sorted(bound if source == test.released else bound & visible),
            shadowed_builtins=sorted(variables & earlier & vars(builtins).keys()),
            functions=sorted(filter(self._is_constant, variables & self._student_functions)),
        )

    def _is_constant(self, name: str) -> bool:
        """Return whether `name` depends only on imports and on definitions that are never replaced.

        The diagnosis calls functions after the last cell, so only these answer as they did at their test.
        """
        reached = [name]
        for current in reached:
            nodes = self._binders.get(current, [])
            # A test that removes a student's function puts it back.
            nodes = (
                nodes[:1]
                if current in self._student_functions and self._binding_counts[current] == 1
                else nodes
            )
            if len(nodes) > 1 or (nodes and not (_is_definition(nodes[0]) or _is_constant_value(nodes[0]))):
                return False
            reached += sorted(_find_free_names(nodes).difference(reached))
        return True

    def _find_argument_names(self, statements: Sequence[ast.stmt]) -> set[str]:
        """Return the names that `statements` pass to the submission's functions, which see them anyway."""
        calls = (
            node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Call)
        )
        return find_read_names(
            argument
            for call in calls
            if isinstance(call.func, ast.Name) and call.func.id in self._student_functions
            for argument in (*call.args, *call.keywords)
        )

    def _find_providers(self, cells: Sequence[SourceCell]) -> dict[str, list[ast.stmt]]:
        """Return, for each name that a check defines itself after `cells`, the statements that do so."""
        providers: dict[str, list[ast.stmt]] = {}
        for cell in cells:
            for node in cell.statements:
                previous = {name: providers.pop(name, []) for name in find_bound_names([node])}
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        (name,) = find_bound_names([alias])
                        providers[name] = [*previous[name], ast.Import([alias])]
                        if node not in self._provided_statements and not previous[name]:
                            module = alias.name if alias.asname else name
                            providers[name][:0] = ast.parse(f"require_import({name!r}, {module!r})").body
                elif isinstance(node, ast.ImportFrom) and node in self._provided_statements:
                    for alias in _expand_star(node):
                        providers[alias.asname or alias.name] = [
                            ast.ImportFrom(node.module, [alias], node.level)
                        ]
                elif (
                    isinstance(node, _DEFINITIONS)
                    and node in self._provided_statements
                    and self._is_test_helper(node)
                ):
                    providers[node.name] = [node]
        return providers

    def _is_test_helper(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
        """Return whether the function `node` asserts something, or only tests use the definition."""
        children = list(ast.walk(node))
        if any(isinstance(child, ast.Global) for child in children):
            return False
        if isinstance(node, ast.ClassDef):
            return node.name not in self._binding_counts and node.name not in self._notebook_reads
        return node.name not in self._notebook_reads or any(isinstance(c, ast.Assert) for c in children)


def _is_definition(node: ast.stmt) -> bool:
    return isinstance(node, _DEFINITIONS)


def _is_constant_value(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)


def _import_submodules(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Return an import of each submodule that `statements` read as an attribute, as `matplotlib.patches`.

    In the notebook another cell's import may have loaded it. numpy loads its own on first use.
    """
    nodes = [node for statement in statements for node in ast.walk(statement)]
    aliases = (alias for node in nodes if isinstance(node, ast.Import) for alias in node.names)
    packages = {alias.asname or alias.name: alias.name for alias in aliases if alias.name != "numpy"}
    names = {
        f"{packages[node.value.id]}.{node.attr}"
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in packages
    }
    return [
        ast.Import([ast.alias(name)]) for name in sorted(names - packages.keys()) if is_library_module(name)
    ]


def _expand_star(node: ast.ImportFrom) -> list[ast.alias]:
    """Return the names that `node` imports. Those of a module that is not installed are unknown."""
    if node.names[0].name != "*":
        return node.names
    with contextlib.suppress(Exception):
        module = importlib.import_module(node.module or "")
        names = getattr(module, "__all__", [name for name in vars(module) if name[0] != "_"])
        return [ast.alias(name) for name in names]
    return []
