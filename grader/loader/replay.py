"""Runs notebooks cell by cell as Jupyter does, and pauses at each test (`run: cells`)."""

import ast
import builtins
import contextlib
import functools
import importlib
import io
import linecache
import random
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from traceback import walk_tb
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from grader.loader import findings
from grader.loader.magics import parse_cell_magic
from grader.loader.random_state import RandomState, get_random_state, set_random_state
from grader.loader.replay_cells import Step, convert_to_python
from grader.loader.replay_stubs import create_builtins, install_nose
from grader.models.result import Finding, Location, Source
from grader.rpc.load_plan import ReplayPlan

REPLAY_NAME = "numgrade_notebooks"  # The name under which a check finds the solution's NotebookReplay.
# Without one of these, a function cannot bind a global variable to another value.
_REBINDING_WORDS = re.compile(r"\b(?:global|locals|vars|exec|eval|setattr|modules)\b|globals|import __main__")


class _CellTimeout(KeyboardInterrupt):
    """A cell used more than `ReplayPlan.cell_seconds` of CPU time."""


def may_rebind_globals(steps: Sequence[Step]) -> bool:
    return any(_REBINDING_WORDS.search(step.text) for step in steps)


def add_working_directory_to_path() -> str:
    """Return the working directory, after inserting it in `sys.path` before libraries, as Jupyter does."""
    directory = str(Path.cwd())
    if directory not in sys.path:
        libraries = (index for index, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(libraries, len(sys.path)), directory)
    return directory


class NotebookReplay:
    """A solution's notebooks, of which one is run up to some step. Going back starts it again."""

    start_count = 0  # How often this process has started a notebook.

    def __init__(
        self, plan: ReplayPlan, arrangements: Mapping[str, Sequence[Sequence[Step]]], paths: Mapping[str, str]
    ) -> None:
        """`arrangements` and `paths` give the steps and the submitted file of each notebook, by its name."""
        self.plan, self.arrangements, self.paths = plan, arrangements, paths
        self.namespace: dict[str, Any] = {}
        self.is_in_test = False
        self.failures: list[tuple[str, Finding]] = []  # The text of each cell that failed, and why.
        self._steps: Sequence[Step] = ()
        self._position = 0
        self._sources: dict[str, Source] = {}  # By `co_filename`.
        self._timed_out: set[Step] = set()
        self._initial_state = self._random_state = get_random_state()
        self._may_rebind = False

    def __call__(self, method: str, *args: object) -> object:
        """Call `method` in one round trip from the judge, where reading it first would take two."""
        return getattr(self, method)(*args)

    def enter_test(
        self, notebook: str, test: str, arrangement: int, skipped: Sequence[str]
    ) -> tuple[Any, ...]:
        """Run `notebook` up to `test`, or to its end if it has no such step, except the tests in `skipped`.

        Return the state of the random generators, whether a further arrangement of the cells exists, the
        variables of the kind "value", separated by spaces, and whether a call could rebind one of them.
        """
        arrangements = self.arrangements.get(notebook, [()])
        steps = arrangements[arrangement]
        target = max((index for index, step in enumerate(steps) if step.test == test), default=len(steps))
        if steps is not self._steps or target < self._position or not self.namespace:
            self._restart(notebook, steps)
        self._run_until(target, skipped)
        self._seed_cell()
        if target < len(steps) and steps[target].text:  # The check runs this cell, but keeps its imports.
            self._position += 1
            if "import" in steps[target].text:
                self._run_step(_select_imports(steps[target]))
        self.is_in_test = True
        names = " ".join(str(name) for name in self.namespace if self.describe_variable(name) == "value")
        self._random_state = get_random_state()
        return self._random_state, arrangement + 1 < len(arrangements), names, self._may_rebind

    def leave_test(self, random_state: RandomState | None = None) -> None:
        """`random_state` has the generators from which the check, in another process, drew last."""
        if random_state:
            set_random_state(random_state)
        self._random_state = get_random_state()
        self.is_in_test = False
        _close_figures()

    def describe_variable(self, name: str) -> str:
        """Return "missing", "ellipsis", "value", or "module" and the module's name."""
        if name not in self.namespace:
            return "missing"
        value = self.namespace[name]
        if isinstance(value, ModuleType):
            return f"module {value.__name__}"
        return "ellipsis" if value is ... else "value"

    def list_variables(self) -> list[str]:
        return list(self.namespace)

    def get_variable(self, name: str) -> object:
        return self.namespace[name]

    def assign_variable(self, name: str, value: object) -> None:
        self.namespace[name] = value

    def delete_variable(self, name: str) -> None:
        self.namespace.pop(name, None)

    def run_notebook(self, notebook: str, until_defined: str = "") -> None:
        """Run `notebook` to its end, or to the first test that sees the name `until_defined`."""
        steps = self.arrangements[notebook][0]
        self._restart(notebook, steps)
        for index in (*(index for index, step in enumerate(steps) if step.test), len(steps)):
            self._run_until(index, ())
            self._random_state = get_random_state()
            if until_defined in self.namespace:
                return

    def locate_error(self, error: BaseException) -> Location | None:
        for frame, line in reversed(list(walk_tb(error.__traceback__))):
            if source := self._sources.get(frame.f_code.co_filename):
                return findings.get_location(source, line)
        return None

    def _restart(self, notebook: str, steps: Sequence[Step]) -> None:
        directory = add_working_directory_to_path()
        NotebookReplay.start_count += 1
        for name in _find_local_modules(directory):
            del sys.modules[name]
        self._may_rebind = may_rebind_globals(steps)
        install_nose()
        self._module = ModuleType("__main__")
        self.namespace = vars(self._module)
        self.namespace["__builtins__"] = vars(builtins) | create_builtins()
        self._path = self.paths.get(notebook, notebook)
        self._steps, self._position, self.failures = steps, 0, []
        self._random_state = self._initial_state

    def _run_until(self, target: int, skipped: Sequence[str]) -> None:
        set_random_state(self._random_state)
        while self._position < target:
            step = self._steps[self._position]
            self._position += 1
            if step.text.strip():
                self._seed_cell()
                self._run_step(_select_imports(step) if step.test in skipped else step)
                _close_figures()

    def _seed_cell(self) -> None:
        if self.plan.seed_variable:
            self.namespace[self.plan.seed_variable] = self.plan.seed
        elif self.plan.seed is not None:
            np.random.seed(self.plan.seed)
            random.seed(self.plan.seed)

    def _run_step(self, step: Step) -> None:
        """Run the cell up to its first error."""
        source = Source(self._path, step.text, step.number)
        file_name = f"{self._path} [cell {step.number or step.test or 'read-only'}]"
        if step.number:
            self._sources[file_name] = source
        lines = step.text.splitlines(keepends=True)
        linecache.cache[file_name] = (len(step.text), None, lines, file_name)
        # A cell that timed out before gets only the time to repeat its definitions.
        seconds = self.plan.cell_seconds / (10 if step in self._timed_out else 1)
        try:
            with _interrupt_after(seconds), _as_main_module(self._module):
                _write_cell_file(step.text)
                exec(_compile_cell(step.text, file_name), self.namespace)
        except BaseException as error:
            if type(error) is KeyboardInterrupt and not self.plan.cell_seconds:
                raise
            location = self.locate_error(error) or findings.get_location(source, 1)
            if isinstance(error, _CellTimeout):
                self._timed_out.add(step)
                failure = findings.make_statement_stopped(location)
            elif isinstance(error, SyntaxError) and error.filename == file_name:
                failure = findings.make_syntax_error(
                    findings.get_location(source, error.lineno or 1), error.msg
                )
            else:
                failure = findings.make_statement_failed(error, location)
            self.failures += [(step.text, failure)] if step.number else []


def _find_local_modules(directory: str) -> Iterator[str]:
    """Yield the names of the loaded modules whose files are in `directory`."""
    # Reading every module's `__file__` would copy hundreds of pages in a forked process.
    for name in list(sys.modules) if any(map(_may_hold_modules, Path(directory).iterdir())) else ():
        module = sys.modules[name]
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and file.startswith(directory) and "_grader" not in file:
            yield name


def _may_hold_modules(path: Path) -> bool:
    return path.suffix == ".py" or path.is_dir()


@functools.lru_cache(maxsize=1024)  # The hidden checks run the cells again.
def _compile_cell(text: str, file_name: str) -> CodeType:
    with contextlib.suppress(SyntaxError):  # Most cells hold no magic, and need not be parsed twice.
        return compile(text, file_name, "exec", dont_inherit=True)
    return compile(convert_to_python(text), file_name, "exec", dont_inherit=True)


def _select_imports(step: Step) -> Step:
    try:
        statements = ast.parse(convert_to_python(step.text)).body
    except SyntaxError:
        statements = []
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    return Step("\n".join(map(ast.unparse, imports)), test=step.test)


def _write_cell_file(text: str) -> None:
    """Do what `%%writefile` does."""
    magic, arguments, _ = parse_cell_magic(text)
    if magic == "file" and arguments:
        header, _, content = text[text.index("%%") :].partition("\n")
        with Path(arguments[-1]).open("a" if " -a" in header else "w", encoding="utf-8") as file:
            file.write(content.removesuffix("\n") + "\n")
        importlib.invalidate_caches()


def _close_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@contextlib.contextmanager
def _as_main_module(module: ModuleType) -> Iterator[None]:
    """Discard output, and let pickle and `unittest.main` find `module` as `__main__`."""
    saved_module, sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        with contextlib.redirect_stdout(_NullOutput()), contextlib.redirect_stderr(_NullOutput()):
            yield
    finally:
        sys.modules["__main__"] = saved_module


class _NullOutput(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def _raise_cell_timeout(*_: object) -> None:
    raise _CellTimeout


@contextlib.contextmanager
def _interrupt_after(cpu_seconds: float) -> Iterator[None]:
    """Interrupt the block as Jupyter's stop button does. 0 means never."""
    if not cpu_seconds or not hasattr(signal, "SIGVTALRM"):
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, _raise_cell_timeout)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
