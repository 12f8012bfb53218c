"""Proves, where it can, that an exception in a check's own code does not depend on the solution.

The analysis is conservative. A name is independent only if it holds a constant, a parameter of
`parametrize`, `rng` or a numerical library, or is computed from such names and never shared with
anything else. The exception is independent if the expression that raises it reads only such names, and no
condition guards it.
"""

import ast
import linecache
import re
import types
from functools import lru_cache
from itertools import islice
from typing import Any

from grader.execution.import_hook import find_referenced_globals

_PURE_PACKAGES = frozenset({"math", "cmath", "statistics", "fractions", "itertools", "numpy", "scipy"})
_PURE_BUILTINS = frozenset(
    """abs all any bool complex dict divmod enumerate filter float frozenset int isinstance len list map max
    min pow range repr reversed round set sorted str sum tuple zip ArithmeticError AssertionError Exception
    IndexError KeyError RuntimeError TypeError ValueError""".split()  # noqa: SIM905
)
_FILE_READER = re.compile("load|read|genfromtxt|fromfile|memmap")  # Such as `np.loadtxt`.
_SCALAR_TYPES = (type(None), bool, int, float, complex, str, bytes)
# Each of these evaluates its parts unconditionally, or once for each item of an iterable.
_UNCONDITIONAL_NODES = (
    *(ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.For, ast.Raise, ast.Assert, ast.Call),
    *(ast.keyword, ast.Compare, ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Subscript, ast.Tuple, ast.List),
)
_POSITION_FIELDS = ("lineno", "end_lineno", "col_offset", "end_col_offset")
_JUMP_NODES = (ast.Return, ast.Break, ast.Continue, ast.Global, ast.Nonlocal)


def is_independent_error(error: BaseException, checks_directory: str) -> bool:
    """Return whether the test function would raise `error` whatever the solution does."""
    entry = error.__traceback__
    while entry and not entry.tb_frame.f_code.co_filename.startswith(checks_directory):
        entry = entry.tb_next
    if entry is None or not entry.tb_frame.f_code.co_name.startswith("test"):
        return False
    frame = entry.tb_frame
    if not (site := _analyze_site(frame.f_code.co_filename, frame.f_code, entry.tb_lasti)):
        return False
    function, statements, read_names = site
    return read_names.isdisjoint(_find_dependent_names(function, statements, frame))


@lru_cache(maxsize=64)
def _parse_file(file_name: str) -> ast.Module:
    try:
        return ast.parse("".join(linecache.getlines(file_name)))
    except SyntaxError:
        return ast.Module([], [])


@lru_cache(maxsize=1024)
def _analyze_site(
    file_name: str, code: types.CodeType, offset: int
) -> tuple[ast.FunctionDef, list[ast.AST], set[str]] | None:
    """Return the function of the instruction at `offset`, what ran before it, and the names that it reads.

    Return None if reaching the instruction may depend on a condition.
    """
    path = _find_path(_parse_file(file_name), next(islice(code.co_positions(), offset // 2, None)))
    function = next((node for node in path if isinstance(node, ast.FunctionDef)), None)
    path = path[path.index(function) + 1 :] if function else []
    if not (function and path and all(isinstance(node, _UNCONDITIONAL_NODES) for node in path)):
        return None
    if any(isinstance(node, ast.Assert) and node.msg in path for node in path):
        return None
    statements: list[Any] = function.body[: function.body.index(path[0]) + 1]
    nodes = [node for statement in statements for node in ast.walk(statement)]
    if any(isinstance(node, _JUMP_NODES) or _FILE_READER.match(getattr(node, "attr", "")) for node in nodes):
        return None
    if not isinstance(path[0], ast.For):  # Only the other parts of the failing statement can have run.
        statements[-1:] = [
            part for node in path[:-1] for part in ast.iter_child_nodes(node) if part not in path
        ]
    read_nodes = [path[-1], *(node.iter for node in path if isinstance(node, ast.For))]
    return function, statements, {name for node in read_nodes for name in _get_names(node, ast.Load)}


def _find_path(tree: ast.AST, position: tuple[int | None, ...]) -> list[Any]:
    """Return the nodes from a child of `tree` down to the outermost one at `position`, or an empty list.

    The target of an assignment is never found, since it fails because of the assigned value.
    """
    for node in ast.iter_child_nodes(tree):
        if tuple(getattr(node, field, None) for field in _POSITION_FIELDS) == position:
            return [] if isinstance(getattr(node, "ctx", None), ast.Store) else [node]
        if path := _find_path(node, position):
            return [node, *path]
    return []


@lru_cache(maxsize=4096)
def _get_names(node: ast.AST, context: type = ast.expr_context) -> frozenset[str]:
    return frozenset(n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context))


def _find_dependent_names(
    function: ast.FunctionDef, statements: list[ast.AST], frame: types.FrameType
) -> set[str]:
    """Return the names in `function` whose values the solution may have influenced in `statements`."""
    namespace, code = frame.f_globals, frame.f_code
    local_names = {*code.co_varnames, *code.co_cellvars}
    pure_names = {name for name in _get_names(function) - local_names if _is_pure_global(name, namespace)}
    constant_names = {name for name, value in frame.f_locals.items() if _is_constant(value)}
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    parameters = set(re.findall(r"\w+", " ".join(re.findall(r"parametrize\('([^']*)", decorators))))
    parameters = set() if "indirect" in decorators else parameters & constant_names
    arguments = set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    # A nested definition or an import binds a name without a `Name` node, and so stays dependent.
    assigned_names = (_get_names(function, ast.Store) & local_names) - arguments
    independent_names = (assigned_names | parameters | (arguments & {"rng"})).difference(code.co_cellvars)
    dependent_names = set(_get_names(function) - pure_names - independent_names)
    # A statement that mentions a dependent name may rebind or mutate any other that it mentions.
    for statement in statements * len(local_names):
        if dependent_names & (names := _get_names(statement)):
            dependent_names |= (names - pure_names - constant_names) | _get_names(statement, ast.Store)
    return dependent_names


def _is_constant(value: object) -> bool:
    return type(value) in _SCALAR_TYPES or (type(value) is tuple and all(map(_is_constant, value)))


def _is_pure_global(name: str, namespace: dict[str, Any]) -> bool:
    value: Any = namespace.get(name)
    is_helper = type(value) is types.FunctionType and value.__globals__ is namespace
    if is_helper and not (value.__closure__ or value.__defaults__ or value.__kwdefaults__ or vars(value)):
        return all(_is_pure_value(other, namespace) for other in find_referenced_globals(value, namespace))
    return _is_pure_value(name, namespace)


def _is_pure_value(name: str, namespace: dict[str, Any]) -> bool:
    if name not in namespace:
        return name in _PURE_BUILTINS
    value = namespace[name]
    return type(value) is types.ModuleType and value.__name__.partition(".")[0] in _PURE_PACKAGES
