"""Executes a module's statements one at a time, continues after errors, and records each result."""

import ast
import contextlib
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from grader.loader import failed_defaults, findings
from grader.loader.dependencies import get_alias_target
from grader.loader.import_system import ImportSystem, has_handler
from grader.loader.imports import find_imports
from grader.loader.module import BUILTINS, SourceModule, get_statement_index
from grader.loader.plotting import find_unused_plot_alias
from grader.loader.project import Project
from grader.loader.shadowing import get_final_writers, is_called
from grader.loader.slicing import ProgramSlice
from grader.loader.snapshots import take_snapshot
from grader.loader.statements import DEFINITION_NODES, FUNCTION_NODES, Statement
from grader.loader.stubs import NOTEBOOK_BUILTINS, NullObject
from grader.loader.tracebacks import TracebackAnalyzer
from grader.models.result import Finding

_MAX_INPUT_CALLS_PER_STATEMENT = 3
_IMPORT_STEP_OFFSET = 1 << 23  # Added to a definition's step, so that skipping its imports does not skip it.
_MAX_NESTING = 40  # Of statements that run early because another one needs them.
_MIN_FREE_BYTES = 16 << 20


class StatementRunner:
    def __init__(self, project: Project, replacements: Mapping[str, object]) -> None:
        self.project, self.main = project, project.main
        self.is_plain = project.plan.mode == "plain"
        self.replacements = {name: value for name, value in replacements.items() if "." not in name}
        self._method_replacements = {name: value for name, value in replacements.items() if "." in name}
        for name, value in list(self.replacements.items()):
            if original := get_alias_target(self.main, name):
                self.replacements[original] = value
        self.slice = ProgramSlice(project, self.replacements)
        self.import_system = ImportSystem(project, self._run_module)
        self.failures: dict[Statement, Finding] = {}
        self.bindings: dict[Statement, dict[str, object]] = {}  # For each statement that has started.
        self.traceback_analyzer = TracebackAnalyzer(project, self.failures)
        self.has_deviated = False  # Set by whatever the plain run would do differently, apart from skips.
        self.restored_names: dict[str, Statement] = {}  # With the statement that had overwritten each.
        self.executed_statements: dict[SourceModule, list[Statement]] = defaultdict(list)
        self._step_stack: list[int] = []

    def get_namespace(self, module: SourceModule) -> dict[str, Any]:
        """Return the globals of `module`, which are empty until it is imported."""
        module_object = self.import_system.module_objects.get(module)
        return vars(module_object) if module_object else {}

    def _run_module(self, module: SourceModule) -> None:
        namespace = self.get_namespace(module)
        for statement in self.executed_statements.get(module, ()):  # The module is being reloaded.
            self.bindings.pop(statement, None)
        for name, value in NOTEBOOK_BUILTINS.items():
            if name not in module.binders and (
                name in module.readers or name in module.referencing_definitions
            ):
                is_foreign = name == "get_ipython" and not module.document.is_notebook
                self.has_deviated |= is_foreign
                if not (is_foreign and self.is_plain):
                    namespace[name] = value
        self.apply_replacements(module, None)
        self.run_statements(module)

    def run_statements(self, module: SourceModule) -> None:
        """Run the statements of `module`, or in sliced mode, those of its slice that have not run."""
        if not self.is_plain:
            for statement in self.slice.select_statements(module):
                if statement not in self.bindings:
                    self._run_with_forward_dependencies(module, statement)
            self.restore_shadowed_names(module)
            return
        for statement in module.statements:
            error = self.execute(module, statement)
            if error and not module.is_main and has_handler():
                raise error  # The importer has a fallback.

    def extend_slice(self, name: str) -> None:
        """Run what the top-level `name` still needs, and keep the values of the names that are in use."""
        saved_values = [
            (namespace, used_name, namespace[used_name])
            for module, used_name in self.slice.names
            if used_name in (namespace := self.get_namespace(module))
        ]
        self.slice.add_name(self.main, name)
        for module in reversed(list(self.import_system.module_objects)):
            self.run_statements(module)
        for namespace, used_name, value in saved_values:
            namespace[used_name] = value

    def _run_with_forward_dependencies(
        self, module: SourceModule, statement: Statement, depth: int = 0
    ) -> None:
        """Run `statement`, after any later statements that bind the names it reads."""
        self.bindings[statement] = {}
        for name in sorted(statement.names.immediate_reads):
            self._run_forward_dependency(module, name, depth)
        error = self.execute(module, statement)
        while isinstance(error, NameError) and self._run_forward_dependency(module, error.name or "", depth):
            error = self.execute(module, statement)
        if statement in self.failures:
            self.rescue_definition(module, statement)

    def _run_forward_dependency(self, module: SourceModule, name: str, depth: int) -> bool:
        """Give an unbound name its first value, and return whether that worked."""
        namespace = self.get_namespace(module)
        if name in namespace or name in BUILTINS or depth > _MAX_NESTING:
            return False
        for writer in module.get_first_writers(name):
            if writer in self.bindings or writer not in self.slice.statements[module]:
                break
            self.has_deviated = True
            self._run_with_forward_dependencies(module, writer, depth + 1)
        return name in namespace

    def rescue_definition(self, module: SourceModule, statement: Statement) -> None:
        """If the failed `statement` is a definition, run it again without the defaults that fail."""
        is_skipped = module.get_step_id(statement) in self.project.plan.skipped_steps
        if isinstance(statement.node, DEFINITION_NODES) and (
            guarded_statement := failed_defaults.guard_defaults(statement, skip_calls=is_skipped)
        ):
            self.has_deviated = True
            self.get_namespace(module)[failed_defaults.EVALUATOR_NAME] = failed_defaults.evaluate_default
            guarded_statement.index += len(module.statements)  # A step of its own.
            if not self.execute(module, guarded_statement) and guarded_statement not in self.failures:
                self.bindings[statement] = self.bindings[guarded_statement]
                del self.failures[statement]
            self.failures.pop(guarded_statement, None)
            self.executed_statements[module].remove(guarded_statement)

    def execute(self, module: SourceModule, statement: Statement) -> BaseException | None:
        """Run `statement`, and return the exception that it raised."""
        namespace, plan = self.get_namespace(module), self.project.plan
        self.bindings[statement] = {}
        self.executed_statements[module].append(statement)
        if statement.condition and not namespace.get(statement.condition):
            if statement.condition not in namespace and (
                cause := self.traceback_analyzer.find_failure_cause(module, statement.condition)
            ):
                self.failures[statement] = cause
            return None
        if (step := module.get_step_id(statement)) in plan.skipped_steps:
            self.failures[statement] = findings.make_statement_stopped(statement.location)
            return None
        if not (self.is_plain or plan.run_all) and (
            alias := find_unused_plot_alias(self.project, statement, self.slice.statements)
        ):
            self.has_deviated = True
            self.bindings[statement][alias] = namespace[alias] = NullObject()
            return None
        earlier_values = dict(namespace) if statement.is_star_import else None
        error = self._execute_step(step, statement, namespace)
        self.apply_replacements(module, statement)
        if error:
            cause = self.traceback_analyzer.explain_error(error)
            self.failures[statement] = cause or findings.make_statement_failed(error, statement.location)
            return error
        self.failures.pop(statement, None)
        bound_names: Iterable[str] = statement.names.binds & namespace.keys()
        if earlier_values is not None:
            bound_names = [name for name, value in namespace.items() if earlier_values.get(name) is not value]
        # Holding on to every value would use more memory than Python does.
        self.bindings[statement] = {
            name: namespace[name] if self._is_tracked(module, name, namespace[name]) else None
            for name in bound_names
        }
        return None

    def _execute_step(
        self, step: int, statement: Statement, namespace: dict[str, Any]
    ) -> BaseException | None:
        self._step_stack.append(step)
        if not _is_instant(statement):
            self.project.report_step(step)
        stdin = self.import_system.stdin
        saved_call_count, stdin.remaining_calls = stdin.remaining_calls, _MAX_INPUT_CALLS_PER_STATEMENT
        try:
            exec(statement.code, namespace)
        except BaseException as error:
            if isinstance(error, MemoryError):
                _exit_if_out_of_memory()
            return error
        finally:
            stdin.remaining_calls = saved_call_count
            self._step_stack.pop()
            if self._step_stack:
                self.project.report_step(self._step_stack[-1])  # Resume the step of the enclosing import.
        return None

    def _is_tracked(self, module: SourceModule, name: str, value: object) -> bool:
        is_restorable = name in module.graded_names or name in module.referencing_definitions
        return _is_definition_value(value) or (is_restorable and not self.is_plain)

    def preload_function_imports(self) -> None:
        """Import what the needed functions import, so that no check is charged for the time."""
        for module, statements in list(self.slice.statements.items()):
            for statement in sorted(statements, key=get_statement_index):
                step = module.get_step_id(statement) + _IMPORT_STEP_OFFSET
                if (
                    not isinstance(statement.node, DEFINITION_NODES)
                    or step in self.project.plan.skipped_steps
                ):
                    continue
                for source in find_imports(statement):
                    is_own_module = bool(self.project.resolve_import(module, source.module))
                    if source.level or source.module in sys.modules or (is_own_module and self.is_plain):
                        continue
                    self.has_deviated |= is_own_module
                    self.project.report_step(step)
                    with contextlib.suppress(Exception):  # The function gets the error itself.
                        self.import_system.import_name(module, source.module)

    def apply_replacements(self, module: SourceModule, after: Statement | None) -> None:
        """Bind the replacements in `module`: all if `after` is None, else those that it may have rebound."""
        namespace = self.get_namespace(module)
        for name, value in self.replacements.items():
            if name not in self.project.plan.variables:
                namespace[name] = value
            elif after is None or name in after.names.binds:
                namespace[name] = take_snapshot(value)  # The student's code may go on to change it in place.
        for name, value in self._method_replacements.items():
            owner, _, method = name.partition(".")
            if isinstance(owner_class := namespace.get(owner), type) and self._is_student_code(owner_class):
                setattr(owner_class, method, value)

    def _is_student_code(self, value: object) -> bool:
        module_object = sys.modules.get(str(getattr(value, "__module__", ""))) if callable(value) else None
        return module_object in self.import_system.module_objects.values()

    def restore_shadowed_names(self, module: SourceModule) -> None:
        """Rebind each name that functions or checks use to its intended value, if the script reused it."""
        namespace = self.get_namespace(module)
        binders_by_name: dict[str, list[Statement]] = defaultdict(list)
        for statement in sorted(set(self.executed_statements[module]), key=get_statement_index):
            for name in self.bindings[statement]:
                if name in module.graded_names or name in module.referencing_definitions:
                    binders_by_name[name].append(statement)
        for name, binders in binders_by_name.items():
            if name in self.replacements or (len(binders) == 1 and name not in BUILTINS):
                continue
            binder = self._select_intended_binder(module, name, binders)
            if binder is binders[-1] or (binder is None and name not in BUILTINS):
                continue
            self.has_deviated = True
            if binder is None:
                namespace.pop(name, None)
            else:
                namespace[name] = self.bindings[binder][name]
                self.restored_names[name] = binders[-1]

    def _select_intended_binder(
        self, module: SourceModule, name: str, binders: list[Statement]
    ) -> Statement | None:
        final_writers, is_function = set(get_final_writers(module, name)), is_called(module, name)
        intended_binder, intended_value = None, vars(sys.modules["builtins"]).get(name)
        for binder in binders:
            value = self.bindings[binder][name]
            if binder.is_star_import:
                is_intended = self._is_student_code(value) or not self._is_student_code(intended_value)
            else:
                is_intended = binder in final_writers
            is_protected = isinstance(intended_value, ModuleType) or (
                is_function and callable(intended_value)
            )
            if is_intended and (_is_definition_value(value) or not is_protected):
                intended_binder, intended_value = binder, value
        return intended_binder


def _is_definition_value(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType)


def _is_instant(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, FUNCTION_NODES):
        return not statement.names.has_calls
    if isinstance(node, ast.Import):
        return all(alias.name in sys.modules for alias in node.names)
    return isinstance(statement.value, ast.Constant)


def _exit_if_out_of_memory() -> None:
    """End the process if a failed statement still holds the memory. The next process skips that step."""
    try:
        bytes(_MIN_FREE_BYTES)
    except MemoryError:
        os._exit(1)
