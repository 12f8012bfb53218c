"""What a check has changed around the solution, and the directory of its temporary files."""

import decimal
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from grader.execution import library_patches
from grader.execution.session_state import IsolationError
from grader.worker.environment import Environment, replace_attribute

_IGNORED_VARIABLES = frozenset({"PYTEST_CURRENT_TEST"})
_SESSION_HANDLERS = ("_LiveLoggingNullHandler", "_FileHandler")
_temporary_directory = ""
_untrusted_roots: list[str] = []  # Where the solution has written during the running check.
_is_unpickling_refused = False  # The solution has written a file or sent bytes during the running check.


@contextmanager
def prepare_checks(checks_directory: Path) -> Iterator[None]:
    """Observe the checks' patches, and make the directory for their temporary files."""
    global _temporary_directory
    parent = "/tmp" if os.access("/tmp", os.W_OK) else None  # The sandbox maps it onto its scratch directory.
    with (
        tempfile.TemporaryDirectory(
            prefix="numgrade-check-", dir=parent, ignore_cleanup_errors=True
        ) as directory,
        library_patches.observe_patches(checks_directory),
    ):
        _temporary_directory = os.path.realpath(directory)
        try:
            yield
        finally:
            _temporary_directory = ""


@contextmanager
def redirect_temporary_files() -> Iterator[None]:
    """Have `tempfile`, and so `tmp_path`, create its files where the solution can be given them."""
    global _is_unpickling_refused
    with replace_attribute(tempfile, "tempdir", (_temporary_directory or tempfile.tempdir,)):
        try:
            yield
        finally:
            _untrusted_roots.clear()
            _is_unpickling_refused = False


def find_mirror_roots(text: str) -> list[str]:
    """Return the temporary files and directories, such as one `tmp_path`, that contain a path in `text`."""
    pattern = rf"{re.escape(_temporary_directory)}(?:/pytest-of-[^/]+/pytest-\d+)?(?:/[^/\s'\"]+)?"
    return re.findall(pattern, text) if _temporary_directory else []


def distrust_data(roots: list[str]) -> None:
    """Until the check ends, refuse to unpickle objects, and to run code from the solution's `roots`."""
    global _is_unpickling_refused
    _install_audit_hook()
    _is_unpickling_refused = True
    _untrusted_roots[:] = roots


@cache
def _install_audit_hook() -> None:
    def reject_untrusted_code(event: str, args: tuple[Any, ...]) -> None:
        if _is_unpickling_refused and event == "pickle.find_class":
            raise IsolationError(
                "the check unpickles an object after the solution has written a file or sent bytes"
            )
        if _untrusted_roots and event == "exec" and args[0].co_filename.startswith(tuple(_untrusted_roots)):
            raise IsolationError("the check runs a file that the solution may have written")

    sys.addaudithook(reject_untrusted_code)


def _get_decimal_context() -> tuple[int, str]:
    context = decimal.getcontext()
    return context.prec, context.rounding


def _get_tracers() -> tuple[object, ...]:
    tracemalloc = sys.modules.get("tracemalloc")
    return sys.gettrace(), sys.getprofile(), tracemalloc and tracemalloc.is_tracing()


def _get_raw_variables() -> Any:
    return getattr(os.environ, "_data", os.environ)  # Comparing the encoded variables is 50 times quicker.


class EnvironmentObserver:
    """Compares the judge's environment with what it was when the observer was created."""

    def __init__(self) -> None:
        self._raw_variables = dict(_get_raw_variables())
        self._decimal_context = _get_decimal_context()
        self._recursion_limit, self._tracers = sys.getrecursionlimit(), _get_tracers()

    def has_new_tracer(self) -> bool:
        """Return whether a check measures this process, in which a sandbox's code does not run."""
        return any(new and not old for new, old in zip(_get_tracers(), self._tracers, strict=True))

    def get_environment(self) -> Environment:
        decimal_context, recursion_limit = _get_decimal_context(), sys.getrecursionlimit()
        directory = os.getcwd()  # noqa: PTH109
        return Environment(
            library_patches.find_patches(),
            self._find_changed_variables(),
            directory if _temporary_directory and directory.startswith(_temporary_directory) else "",
            _get_log_levels(),
            () if decimal_context == self._decimal_context else decimal_context,
            0 if recursion_limit == self._recursion_limit else recursion_limit,
        )

    def _find_changed_variables(self) -> tuple[tuple[str, str | None], ...]:
        if (raw_variables := _get_raw_variables()) == self._raw_variables:
            return ()
        names = {os.fsdecode(name) for name, _ in raw_variables.items() ^ self._raw_variables.items()}
        return tuple((name, os.environ.get(name)) for name in sorted(names - _IGNORED_VARIABLES))


def is_same_environment(first: Environment, second: Environment) -> bool:
    def identify_patches(environment: Environment) -> list[tuple[object, ...]]:
        return [(owner, name, *map(id, values)) for owner, name, values in environment.patches]

    return first[1:] == second[1:] and identify_patches(first) == identify_patches(second)


def _get_log_levels() -> tuple[tuple[str, int], ...]:
    """Return the levels of the loggers, if anything captures log records."""
    # pytest adds a handler while it runs a test, and others that last for its session.
    if not any(type(handler).__name__ not in _SESSION_HANDLERS for handler in logging.root.handlers):
        return ()
    loggers = [
        logger for logger in logging.root.manager.loggerDict.values() if isinstance(logger, logging.Logger)
    ]
    return tuple((logger.name, logger.level) for logger in (logging.root, *loggers) if logger.level)
