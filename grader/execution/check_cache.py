"""Skips a check's Python when the solution's replies are byte-identical to ones that were already judged.

A check that depends only on its seed and the replies is a tree: each node sends one request, and each reply
selects a child or the record. The process gets the same messages, one at a time, with or without the cache.
At an unknown reply the check runs from its start, and reads the earlier replies from the `MessageLog`.
"""

import ast
import os
import re
import sys
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grader.config import Assignment
from grader.execution.check_runner import CheckRecord
from grader.execution.comparison import MismatchError
from grader.execution.fixtures import CheckRun
from grader.execution.library_patches import find_assigned_attributes
from grader.execution.message_log import MessageLog, NondeterministicCheckError
from grader.execution.sandbox_session import SandboxSession
from grader.rpc.messages import EMPTY_STATE, Reply, Request

# These give a check no clock and no view of a process, so a slow solution cannot get a fast one's verdict.
PURE_LIBRARIES = frozenset(
    {"__future__", "abc", "bisect", "cmath", "collections", "contextlib", "copy", "csv", "dataclasses"}
    | {"decimal", "enum", "fractions", "functools", "heapq", "inspect", "io", "itertools", "json", "math"}
    | {"numbers", "operator", "pathlib", "random", "re", "statistics", "string", "textwrap", "typing"}
    | {"warnings", "grader", "numpy", "pandas", "pytest", "scipy", "sklearn", "torch"}
)
_IMPURE_NAMES = frozenset({"__import__", "importorskip", "now", "datetime64"})
_IMPORT_PATTERN = re.compile(r"import(\b|_)")  # In text, which `eval` or a doctest may run.
# Below these limits a session credits no CPU time for exchanges, so a cache hit changes no time limit.
_MAX_MESSAGE_COUNT = 400
_MAX_CHECK_BYTES = 1 << 20
_MAX_TOTAL_BYTES = 64 << 20
_RECORD_BYTES = 2000  # An estimate of a record's size, apart from its messages.
_decode_request = msgspec.msgpack.Decoder(Request).decode
_decode_reply = msgspec.msgpack.Decoder(Reply).decode
_file_write_count = 0


class _Node(NamedTuple):
    request: bytes
    children: dict[Hashable, "_Node | CheckRecord"]  # By reply.


class CheckCache:
    def __init__(self, assignment: Assignment, has_state_changed: Callable[[], bool]) -> None:
        """`has_state_changed` returns whether a check has left state that a later check could read."""
        self._assignment, self._has_state_changed = assignment, has_state_changed
        self._roots: dict[Hashable, _Node | CheckRecord] = {}
        self._byte_count = 0
        self.is_enabled = True
        self.hit_count = 0

    def run_check(self, run: CheckRun, write_back: bool, execute: Callable[[], CheckRecord]) -> CheckRecord:
        """Return what `execute` returns, which runs the check of `run`."""
        if not self.is_enabled:
            return execute()
        session, check = run.student, run.check
        if run.collect_metrics or not isinstance(session, SandboxSession):
            return execute()
        if not session.is_stateless():
            return self._execute(execute)
        session.begin_check(0, check.cpu_seconds, hidden=not check.public)
        key = (check.id, write_back, session.tainted, session.load_key)
        log, node = session.create_log(_MAX_CHECK_BYTES, _MAX_MESSAGE_COUNT), self._roots.get(key)
        if node and not self._has_pure_sources:  # Read only now, which a single submission never needs.
            self.is_enabled = False
            return execute()
        while isinstance(node, _Node):
            node = node.children.get(log.exchange(node.request))
        if node:
            session.end_check()
            self.hit_count += 1
            return CheckRecord(**vars(node))
        with session.reread_log(log):
            record = self._execute(execute)
        if log.has_diverged or log.is_rereading:
            self.is_enabled = False
            raise NondeterministicCheckError
        # A traceback would keep a whole submission in memory. Only a mismatch is judged without one.
        is_mismatch = type(record.error) is MismatchError and run.reference and not record.error.__context__
        has_other_error = session.fault or record.expected_failure or (record.error and not is_mismatch)
        if self.is_enabled and not has_other_error and _is_self_contained(log):
            self._store(key, log, record)
        return record

    def _execute(self, execute: Callable[[], CheckRecord]) -> CheckRecord:
        write_count = get_file_write_count()
        record = execute()
        if get_file_write_count() != write_count or self._has_state_changed():
            self.is_enabled = False
        return record

    def _store(self, key: Hashable, log: MessageLog, record: CheckRecord) -> None:
        if self._byte_count > _MAX_TOTAL_BYTES:
            return
        self._byte_count += 2 * log.byte_count + _RECORD_BYTES
        children: Any = self._roots
        for request, reply in zip(log.messages[::2], log.messages[1::2], strict=True):
            children, key = children.setdefault(key, _Node(request, {})).children, reply
        children[key] = stored_record = CheckRecord(**vars(record))
        if isinstance(error := record.error, MismatchError):
            stored_record.error = MismatchError(error.difference, error.actual, error.expected, error.what)

    @cached_property
    def _has_pure_sources(self) -> bool:
        assignment = self._assignment
        paths = [*assignment.checks_directory.rglob("*.py"), *assignment.find_reference_files()]
        local_names = {Path(assignment.file_name).stem, *(path.stem for path in paths)}
        allowed_modules = PURE_LIBRARIES | (local_names - sys.stdlib_module_names)
        return all(path.suffix == ".py" and is_pure_source(path, allowed_modules) for path in paths)


def is_pure_source(path: Path, allowed_modules: frozenset[str]) -> bool:
    """Return whether the file at `path` imports only `allowed_modules`, and stores nothing in a library."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return False
    modules: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                modules += (alias.name for alias in aliases)
            case ast.ImportFrom(module=str(module), level=0):
                modules.append(module)
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in _IMPURE_NAMES:
                return False
            case ast.Constant(value=str(text)) if _IMPORT_PATTERN.search(text):
                return False
    owners = (owner for owner, _ in find_assigned_attributes(tree))
    return _get_packages(modules) <= allowed_modules and _get_packages(owners).isdisjoint(PURE_LIBRARIES)


def _get_packages(dotted_names: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for name in dotted_names}


def _is_self_contained(log: MessageLog) -> bool:
    """Return whether the messages in `log` leave no object and no shared value on either end."""
    return (
        log.is_complete
        and bool(log.messages)
        and all(_decode_reply(reply).state == EMPTY_STATE for reply in log.messages[1::2])
        and not any(_decode_request(request).state.released_handles for request in log.messages[::2])
    )


def get_file_write_count() -> int:
    """Return how many files this process has opened for writing since the first call."""
    _count_file_writes()
    return _file_write_count


@cache
def _count_file_writes() -> None:
    def observe_event(event: str, args: tuple[Any, ...]) -> None:
        global _file_write_count
        if event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and "__pycache__" not in str(args[0]):
            _file_write_count += not os.path.isdir(args[0])  # noqa: PTH112 (`TemporaryFile` makes no name)

    sys.addaudithook(observe_event)
