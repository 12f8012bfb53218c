"""Checks whose body runs as a cell of the solution's notebook (`run: cells`)."""

import ast
import builtins
import contextlib
import functools
import io
import linecache
import sys
from collections.abc import Callable, Collection, Iterator
from inspect import signature
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from grader.execution.cell_globals import CellGlobals, UndefinedVariableError
from grader.execution.fixtures import current_run
from grader.execution.imported_helpers import give_credit
from grader.execution.proxy import SolutionProxy
from grader.execution.session import Session
from grader.loader.random_state import RandomState, get_random_state, set_random_state
from grader.loader.replay import REPLAY_NAME, NotebookReplay, add_working_directory_to_path
from grader.loader.replay_stubs import create_builtins, install_nose
from grader.worker import seeding

_REPLAY_TIME_FACTOR = 10  # The CPU limit for reaching a cell, as a multiple of the check's.
# The tests that timed out or crashed, which a session's next process must not run on its way.
_fatal_tests: WeakKeyDictionary[Session, list[str]] = WeakKeyDictionary()


def at_cell(
    notebook: str,
    cell: str,
    *,
    exports: Collection[str] = (),
    shadowed_builtins: Collection[str] = (),
    fail_on_stderr: bool = False,
    success_message: str = "",
    failure_message: str = "",
) -> Callable[[Callable[[], None]], Callable[[Any], None]]:
    """Run the body of a check as the test `cell` of `notebook`, with the variables as they are there.

    The notebook sees the assignments to the names in `exports`. `shadowed_builtins` are read from the
    notebook, and other builtins are not. With `fail_on_stderr`, any text on stderr fails the check.
    """

    def decorate(function: Callable[[], None]) -> Callable[[Any], None]:
        code = _compile_body(function)
        helpers = {
            name: value for name, value in function.__globals__.items() if name in find_code_names(code)
        }

        def run_body(namespace: dict[str, Any]) -> None:
            __tracebackhide__ = True
            stderr = io.StringIO()
            with np.printoptions(), contextlib.redirect_stderr(stderr):
                exec(code, namespace)
            if fail_on_stderr and stderr.getvalue():
                raise AssertionError(stderr.getvalue())

        def check(student: Any) -> None:
            __tracebackhide__ = True
            install_nose()
            add_working_directory_to_path()
            for arrangement in (0, 1):
                with _enter_cell(student, notebook, cell, arrangement, exports, shadowed_builtins) as entered:
                    namespace, has_next_arrangement = entered
                    dict.update(namespace, helpers)
                    try:
                        run_body(namespace)
                        break
                    except (Exception, SystemExit) as error:
                        if not has_next_arrangement:
                            _raise_failure(student, error, failure_message)
            if success_message:
                give_credit(1, success_message)

        # Not `functools.wraps`: pytest must see this signature, and not the wrapped function's.
        for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(check, attribute, getattr(function, attribute))
        return check

    return decorate


@contextlib.contextmanager
def _enter_cell(
    student: Any,
    notebook: str,
    cell: str,
    arrangement: int,
    exports: Collection[str],
    shadowed: Collection[str],
) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield the globals at `cell`, and whether the cells have another arrangement to try."""
    if type(replay := _get_replay(student)) is NotebookReplay:  # The notebook is in this process.
        _, has_next_arrangement, *_ = replay.enter_test(notebook, cell, arrangement, ())
        try:
            yield replay.namespace, has_next_arrangement
        finally:
            replay.leave_test()
        return
    run = current_run.get()
    session = run.student
    session.write_back = True
    namespace = CellGlobals(student, replay, session, exports, shadowed)
    dict.update(namespace, __name__="__main__", __builtins__=vars(builtins) | create_builtins())
    fatal_tests = _fatal_tests.setdefault(session, [])
    session.set_cpu_limit(_REPLAY_TIME_FACTOR * run.check.cpu_seconds)
    state, has_next_arrangement, value_names, may_rebind = namespace.call_replay(
        "enter_test", notebook, cell, arrangement, tuple(fatal_tests)
    )
    session.set_cpu_limit(run.check.cpu_seconds)
    namespace.value_names = set(value_names.split())
    namespace.cached_values = None if may_rebind else {}
    set_random_state(state)
    namespace.unsent_random_state = initial_state = get_random_state()
    session.watches_generators, session.random_digest = session.shares_generators, 0
    generation = session.generation
    try:
        yield namespace, has_next_arrangement is True and not arrangement
    finally:
        namespace.cached_values = None
        if session.generation != generation:
            fatal_tests.append(cell)
        else:
            session.watches_generators = False
            namespace.export_variables()
            namespace.call_replay(
                "leave_test", _find_advanced_generators(initial_state, session.random_digest)
            )


def _get_replay(student: Any) -> Any:
    """Return the NotebookReplay of `student`, or its proxy, which is fetched once for each process."""
    if type(student) is not SolutionProxy or (session := current_run.get().student).direct_module:
        return getattr(student, REPLAY_NAME)
    if REPLAY_NAME not in session.top_level_proxies:
        session.top_level_proxies[REPLAY_NAME] = getattr(student, REPLAY_NAME)
        del session.calls[-1:]
    return session.top_level_proxies[REPLAY_NAME]


def _find_advanced_generators(initial_state: RandomState, solution_digest: int) -> RandomState | None:
    """Return the state of each generator from which the check drew later than the solution, or None."""
    state = get_random_state()
    if solution_digest:  # Each reported draw has reseeded Python's and numpy's in this way.
        seeding.follow_solution(solution_digest)
        initial_state = (*get_random_state()[:2], initial_state[2])
    python, numpy, torch = (
        new if new != old else None for new, old in zip(state, initial_state, strict=True)
    )
    return (python, numpy, torch) if python or numpy or torch else None


def _raise_failure(student: Any, error: BaseException, failure_message: str) -> None:
    __tracebackhide__ = True
    if failure_message:
        give_credit(0, failure_message)
    if isinstance(error, UndefinedVariableError):
        with contextlib.suppress(AttributeError):
            getattr(student, error.name or "")  # Raises with the loader's explanation.
        raise AssertionError(f"`{error.name}` is not defined at this point of the notebook.") from None
    raise error


def _compile_body(function: Callable[[], None]) -> CodeType:
    """Compile the body of `function` as top-level code, with its file name and line numbers."""
    code = function.__code__
    (definition,) = (
        node
        for node in ast.walk(_parse_source("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, ast.FunctionDef)
        and node.decorator_list
        and node.decorator_list[0].lineno == code.co_firstlineno
    )
    body = definition.body[ast.get_docstring(definition) is not None :]
    return compile(ast.Module(body, []), code.co_filename, "exec", dont_inherit=True)


_parse_source = functools.lru_cache(maxsize=1)(ast.parse)


def find_code_names(code: CodeType) -> set[str]:
    nested = (find_code_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*nested)


def call_with_variables(function: FunctionType) -> None:
    """Call `function` with the notebook's variable for each parameter, or None. `env` gets them all."""
    __tracebackhide__ = True
    namespace = function.__globals__
    function(
        **{
            name: namespace if name == "env" else namespace.get(name)
            for name in signature(function).parameters
        }
    )


def require_import(name: str, module: str) -> None:
    """Fail unless the notebook has imported `module` as `name`."""
    __tracebackhide__ = True
    namespace = sys._getframe(1).f_globals
    if isinstance(namespace, CellGlobals):
        is_imported = namespace.describe_variable(name) == f"module {module}"
    else:
        is_imported = getattr(namespace.get(name), "__name__", "") == module
    if not is_imported:
        raise AssertionError(f"`{name}` is not the module `{module}` at this point of the notebook.")
