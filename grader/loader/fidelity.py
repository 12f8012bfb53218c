"""Decides whether a sliced run did everything that the plain run would, which makes that run needless."""

from grader.loader.imports import find_imports
from grader.loader.module import SourceModule
from grader.loader.names import DYNAMIC_LOOKUP_NAMES
from grader.loader.stateless import is_slice_unaffected
from grader.loader.statement_runner import StatementRunner
from grader.loader.statements import FUNCTION_NODES, IMPORT_NODES, Statement


def matches_plain_run(runner: StatementRunner) -> bool:
    """Return True only if `runner` ran its statements as written, and skipped none that could matter."""
    if runner.is_plain:
        return True
    if runner.has_deviated or runner.import_system.has_used_stub or runner.project.is_flattened:
        return False
    if runner.slice.statements.keys() - runner.import_system.module_objects.keys():
        return False  # A function will import a slice of that module.
    executed_statements = [s for statements in runner.executed_statements.values() for s in statements]
    scopes = (scope for statement in executed_statements for scope in statement.names.list_scopes())
    used_names = {name.partition(".")[0] for scope in scopes for name in scope.mentions}
    deviations = [
        statement
        for module in runner.import_system.module_objects
        for statement in module.statements
        if not (
            _is_execution_exact(runner, module, statement)
            if statement in runner.bindings
            else _is_skip_harmless(runner, module, statement, used_names)
        )
    ]
    return not deviations or _are_demonstrations(runner, deviations)


def _are_demonstrations(runner: StatementRunner, statements: list[Statement]) -> bool:
    """Return whether `statements` were all skipped, and can at most call the graded functions."""
    main = runner.main
    if len(runner.project.find_imported_modules(main)) > 1 or runner.project.plan.run_all:
        return False
    if any(s in runner.bindings or isinstance(s.node, IMPORT_NODES) for s in statements):
        return False
    sliced_names = {name for _, name in runner.slice.names}
    return is_slice_unaffected(main, runner.slice.statements[main], sliced_names, statements)


def _is_execution_exact(runner: StatementRunner, module: SourceModule, statement: Statement) -> bool:
    if statement.is_rewritten or (statement.in_main_guard and not module.document.is_notebook):
        return False
    # In Python, an error also ends the enclosing statement, or reaches the importer.
    return statement not in runner.failures or (module.is_main and not statement.is_nested)


def _is_skip_harmless(
    runner: StatementRunner, module: SourceModule, statement: Statement, used_names: set[str]
) -> bool:
    if statement.in_main_guard and not module.document.is_notebook:
        return True
    names = statement.names
    if isinstance(statement.node, FUNCTION_NODES) and names.binds <= runner.replacements.keys():
        return not names.immediate_reads  # The plain run would replace it too.
    if statement.condition:
        return runner.get_namespace(module).get(statement.condition) is False
    if not (module.is_main and module.imports_library(statement)) or statement.is_star_import:
        return False
    # Importing part of a library can change the rest of it, as `sklearn.experimental` does.
    return used_names.isdisjoint(DYNAMIC_LOOKUP_NAMES) and used_names.isdisjoint(
        {*statement.names.binds, find_imports(statement)[0].module.partition(".")[0]}
    )
