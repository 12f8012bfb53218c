"""Decides when a judge that has graded a notebook (`run: cells`) may also grade the next one."""

import re
from collections.abc import Callable, Iterable
from inspect import isroutine
from types import FunctionType, ModuleType

from grader.config import Assignment
from grader.execution.check_cache import PURE_LIBRARIES, get_file_write_count, is_pure_source
from grader.execution.module_state import ModuleSnapshot
from grader.execution.notebook_checks import find_code_names
from grader.execution.suite import Suite
from grader.loader.replay import REPLAY_NAME, NotebookReplay, may_rebind_globals

# pathlib and torch can change the working directory without opening a file in Python.
_STATELESS_LIBRARIES = (PURE_LIBRARIES | {"hashlib", "nose"}) - {"pathlib", "torch"}
_LIBRARY_SETTING = re.compile(rb"set_(?:option|config)|[gs]etcontext")


def watch_replay_state(
    assignment: Assignment, suite: Suite, reference: ModuleType | None
) -> Callable[[], bool] | None:
    """Return a function that tells whether grading has left state in this process, or None if none can.

    A check's globals are new on each run, so only libraries, files and the reference can keep state.
    """
    replay = getattr(reference, REPLAY_NAME, None)
    if not isinstance(replay, NotebookReplay) or not _has_stateless_checks(assignment, suite):
        return None
    if any(may_rebind_globals(steps) for steps, *_ in replay.arrangements.values()):
        return None
    # The diagnosis calls the reference's graded names.
    names = [name for question in assignment.rubric.questions.values() for name in question.names]
    reachable = ModuleType("__main__")
    values = _find_reachable_values(getattr(reference, name.partition(".")[0], None) for name in names)
    vars(reachable).update({str(index): value for index, value in enumerate(values)})
    snapshot, counts = ModuleSnapshot([reachable]), _get_event_counts()
    return lambda: _get_event_counts() != counts or snapshot.has_changed()


def _get_event_counts() -> tuple[int, int]:
    return NotebookReplay.start_count, get_file_write_count()


def _has_stateless_checks(assignment: Assignment, suite: Suite) -> bool:
    return not any(
        suite.uses_reference(check)
        for checks in suite.questions.values()
        for check in checks
        if not check.shared
    ) and all(
        is_pure_source(path, _STATELESS_LIBRARIES) and not _LIBRARY_SETTING.search(path.read_bytes())
        for path in assignment.checks_directory.rglob("*.py")
    )


def _find_reachable_values(roots: Iterable[object]) -> list[object]:
    """Return `roots`, and the notebook's variables that their functions and methods may read."""
    values, pending = {}, list(roots)
    while pending:
        if id(value := pending.pop()) in values:
            continue
        values[id(value)] = value
        if isinstance(value, FunctionType) and value.__module__ == "__main__":
            pending += map(value.__globals__.get, find_code_names(value.__code__))
        elif isinstance(value, type) and value.__module__ == "__main__":
            pending += [*value.__bases__, *filter(isroutine, vars(value).values())]
        elif isinstance(value, staticmethod | classmethod):
            pending.append(value.__func__)
        else:
            pending.append(type(value))
    return list(values.values())
