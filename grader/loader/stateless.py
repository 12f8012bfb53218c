"""Proves that no skipped statement can affect the graded functions, for the common case of numerical code.

The slice must hold no mutable state and read no file. The file must have no means to change a namespace or a
library's settings, other than binding its own top-level names. Anything unknown counts against the proof.
"""

import ast
from collections.abc import Collection

from grader.loader.imports import find_imports
from grader.loader.module import SourceModule
from grader.loader.names import DYNAMIC_LOOKUP_NAMES
from grader.loader.statements import IMPORT_NODES, Statement

# Apart from `_STATE_CHANGING_NAMES` and the random generators, which every check seeds, these keep no state.
_STATELESS_LIBRARIES = frozenset(
    {"__future__", "collections", "copy", "itertools", "math", "numpy", "random", "scipy", "typing"}
)
# These keep state of their own, but change none in the libraries above.
_SELF_CONTAINED_LIBRARIES = _STATELESS_LIBRARIES | {"matplotlib", "pandas", "seaborn", "sklearn", "time"}
_STATE_CHANGING_NAMES = DYNAMIC_LOOKUP_NAMES | {
    *("delattr", "get_ipython", "getattr", "locals", "setattr"),
    *("set_bit_generator", "set_printoptions", "setbufsize", "seterr", "seterrcall"),
}
_INPUT_NAMES = frozenset(
    {"DataSource", "fromfile", "fromregex", "genfromtxt", "input", "io", "load", "load_npz", "loadtxt"}
    | {"memmap", "open", "open_memmap"}
)
_IMMUTABLE_NODES = (
    *(ast.Attribute, ast.BinOp, ast.Constant, ast.Name, ast.Tuple, ast.UnaryOp),
    *(ast.expr_context, ast.operator, ast.unaryop),
)


def is_slice_unaffected(
    module: SourceModule,
    sliced_statements: Collection[Statement],
    sliced_names: set[str],
    skipped_statements: Collection[Statement],
) -> bool:
    """Return True only if running `skipped_statements` too would not change what the slice computes."""
    imports = [statement for statement in module.statements if isinstance(statement.node, IMPORT_NODES)]
    scopes = [scope for s in module.statements if s not in imports for scope in s.names.list_scopes()]
    mentions = set[str]().union(*(scope.mentions for scope in scopes))
    return (
        all(map(_is_stateless, sliced_statements))
        and all(sliced_names.isdisjoint(statement.names.binds) for statement in skipped_statements)
        and not any(scope.changes_namespaces or scope.has_imports for scope in scopes)
        and all(_is_import_harmless(statement, mentions) for statement in imports)
        and mentions.isdisjoint(_STATE_CHANGING_NAMES)
        and not any(name.startswith("__") for name in mentions - {"__name__"})
    )


def _get_library(statement: Statement) -> str:
    return find_imports(statement)[0].module.partition(".")[0]


def _is_import_harmless(statement: Statement, mentions: set[str]) -> bool:
    if statement.is_star_import or not statement.names.mentions.isdisjoint(_STATE_CHANGING_NAMES):
        return False
    return _get_library(statement) in _SELF_CONTAINED_LIBRARIES or mentions.isdisjoint(statement.names.binds)


def _is_stateless(statement: Statement) -> bool:
    if not statement.names.mentions.isdisjoint(_INPUT_NAMES):
        return False
    match statement.node:
        case ast.Import() | ast.ImportFrom():
            return _get_library(statement) in _STATELESS_LIBRARIES
        case ast.FunctionDef(decorator_list=[], args=arguments):
            return all(map(_is_immutable, filter(None, (*arguments.defaults, *arguments.kw_defaults))))
    return statement.value is not None and _is_immutable(statement.value)


def _is_immutable(expression: ast.expr) -> bool:
    return all(isinstance(node, _IMMUTABLE_NODES) for node in ast.walk(expression))
