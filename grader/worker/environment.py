"""Reproduces in the sandbox what a check has changed around the solution: patches, variables and logging."""

import decimal
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from typing import Any, NamedTuple

from grader.rpc.library_names import import_value
from grader.rpc.log_records import describe_log_record
from grader.rpc.messages import MAX_LOG_RECORDS, LogRecordInfo

_ABSENT = object()


class Environment(NamedTuple):
    # The owner's "module:name", the attribute, and a tuple that holds its value unless it is deleted.
    patches: tuple[tuple[str, str, tuple[object, ...]], ...] = ()
    variables: tuple[tuple[str, str | None], ...] = ()
    directory: str = ""
    log_levels: tuple[tuple[str, int], ...] = ()  # Empty unless the check captures log records.
    decimal_context: tuple[Any, ...] = ()  # The precision and the rounding.
    recursion_limit: int = 0


@contextmanager
def replace_attribute(owner: object, name: str, values: tuple[object, ...]) -> Iterator[None]:
    """Set the attribute `name` of `owner` to `values[0]`, or delete it if `values` is empty."""

    def assign(value: object) -> None:
        if value is not _ABSENT:
            setattr(owner, name, value)
        elif name in vars(owner):
            delattr(owner, name)

    original = vars(owner).get(name, _ABSENT)
    assign(values[0] if values else _ABSENT)
    try:
        yield
    finally:
        assign(original)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def apply_environment(environment: Environment, log_records: list[LogRecordInfo]) -> ExitStack:
    """Return a context manager that has entered `environment`. Log records are added to `log_records`."""
    with ExitStack() as stack:
        for name, value in environment.variables:
            stack.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        if environment.directory:
            stack.enter_context(chdir(environment.directory))
        if environment.decimal_context:
            precision, rounding = environment.decimal_context
            stack.enter_context(decimal.localcontext(prec=precision, rounding=rounding))
        if environment.recursion_limit:
            stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            sys.setrecursionlimit(environment.recursion_limit)
        if environment.log_levels:
            _capture_log_records(stack, environment.log_levels, log_records)
        for owner_name, name, values in environment.patches:
            if owner_name.partition(":")[0] in sys.modules or _is_importable(owner_name):
                stack.enter_context(replace_attribute(import_value(owner_name), name, values))
        return stack.pop_all()


def _is_importable(owner_name: str) -> bool:
    try:
        import_value(owner_name)
    except ImportError:  # The rubric forbids it, so the solution cannot use it either.
        return False
    return True


def _capture_log_records(stack: ExitStack, levels: Any, log_records: list[LogRecordInfo]) -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if len(log_records) < MAX_LOG_RECORDS:
                log_records.append(describe_log_record(record))

    for name, level in levels:
        logger = logging.getLogger(name)
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(level)
    logging.root.addHandler(handler := Handler())
    stack.callback(logging.root.removeHandler, handler)
