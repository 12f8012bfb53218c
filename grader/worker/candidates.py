"""Runs edited versions of the student's functions, many for each request, under a step limit.

A candidate replaces the `__code__` of live function objects, so it also reaches methods, aliases and
decorated functions. A step is a jump or a call in the student's code, counted with `sys.monitoring`.
"""

import __future__

import builtins
import contextlib
import gc
import pickle
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from traceback import walk_tb
from types import CodeType, FunctionType
from typing import Any

import msgspec

from grader.loader import NameUnavailableError
from grader.rpc import codec
from grader.rpc.candidates import (
    LIMIT_ERRORS,
    TOP_LEVEL,
    Candidate,
    CandidateRequest,
    FunctionInfo,
    ListFunctions,
    Outcome,
    ReplayedStep,
    RunCandidates,
)
from grader.worker.operations import OPERATIONS

_TOOL_ID = 4  # `sys.monitoring` reserves 0, 1, 2 and 5.
_EVENTS = sys.monitoring.events
_CALL_CPU_SECONDS = 0.25  # Stops what takes few steps but much time, such as a list that doubles.
_SLOW_CALL_SECONDS = 0.05  # Such as one that draws a figure. Hundreds of candidates would take too long.
_MAX_SLOW_CALLS = 3  # Of one candidate whose coverage is recorded. The first may import a library.
_MAX_VALUE_BYTES = 1 << 20
_MAX_MESSAGE_LENGTH = 80
_decode_request = msgspec.msgpack.Decoder(CandidateRequest).decode


class LimitExceeded(BaseException):
    """A candidate exceeded its step limit or `_CALL_CPU_SECONDS`."""


class CandidateRunner:
    def __init__(self, get_global: Callable[[str], object]) -> None:
        """`get_global` returns the value of a top-level name of the submission."""
        self._get_global = get_global
        self._variables: dict[str, Any] = {}  # The names that the candidate's top-level statements bind.
        self._globals: dict[str, Any] = {}  # As submitted, of the `_requested_names` that are defined.
        self._requested_names: set[str] = set()
        self._functions: list[list[FunctionType]] = []
        self._original_codes: list[CodeType] = []
        self._monitored: dict[int, tuple[int, int, CodeType]] = {}  # By id: function index, line offset.
        self._installed_indices: list[int] = []  # Of the functions that have a candidate's code.
        self._events = 0  # Those that are monitored in `_original_codes`.
        self._outcome = Outcome()
        self._step_limit = 0

    def get_value(self, name: str) -> Any:
        """Return the value of a top-level name, as the installed candidate computes it if there is one."""
        return self._variables[name] if name in self._variables else self._get_global(name)

    def handle_request(self, payload: bytes) -> bytes:
        request = _decode_request(payload)
        if isinstance(request, ListFunctions):
            return msgspec.msgpack.encode(self._list_functions(request.filenames))
        self._step_limit = request.step_limit
        with warnings.catch_warnings(action="ignore"):
            if isinstance(request, RunCandidates):
                with _suppress_printing():
                    return msgspec.msgpack.encode([self._run(item, request) for item in request.candidates])
            previous, self._outcome = self._outcome, Outcome()
            with self._capture_error():
                self._install(request.candidate, request.records_coverage)
        return msgspec.msgpack.encode(previous)

    def _list_functions(self, filenames: Sequence[str]) -> list[FunctionInfo]:
        self._restore_functions()  # An earlier search may have used this process.
        self._events = 0
        functions: dict[tuple[str, int, str], list[FunctionType]] = {}
        for value in gc.get_objects():
            code = value.__code__ if type(value) is FunctionType else None
            # A nested function, with "<locals>" in its name, is edited with the one around it.
            if code and code.co_filename in filenames and "<" not in code.co_qualname:
                functions.setdefault((code.co_filename, code.co_firstlineno, code.co_qualname), []).append(
                    value
                )
        keys = sorted(functions)
        self._functions = [functions[key] for key in keys]
        self._original_codes = [group[0].__code__ for group in self._functions]
        if sys.monitoring.get_tool(_TOOL_ID) is None:
            sys.monitoring.use_tool_id(_TOOL_ID, "numgrade")
        sys.monitoring.register_callback(_TOOL_ID, _EVENTS.JUMP, self._count_step)
        sys.monitoring.register_callback(_TOOL_ID, _EVENTS.PY_START, self._count_step)
        sys.monitoring.register_callback(_TOOL_ID, _EVENTS.LINE, self._record_line)
        signal.signal(signal.SIGPROF, _raise_limit_exceeded)
        return [FunctionInfo(*key) for key in keys]

    def _count_step(self, *_: object) -> None:
        self._outcome.step_count += 1
        if self._outcome.step_count > self._step_limit:
            raise LimitExceeded

    def _record_line(self, code: CodeType, line: int) -> None:
        location = self._locate(code, line)
        if location and location not in self._outcome.covered_lines:
            self._outcome.covered_lines.append(location)

    def _locate(self, code: CodeType, line: int) -> tuple[int, int] | None:
        entry = self._monitored.get(id(code))
        return entry and (entry[0], line - entry[1])

    def _monitor(self, index: int, code: CodeType, events: int) -> None:
        line_offset = 0 if index == TOP_LEVEL else code.co_firstlineno - 2
        for part in _walk_code(code):
            self._monitored[id(part)] = index, line_offset, part
            sys.monitoring.set_local_events(_TOOL_ID, part, events)

    def _restore_functions(self) -> None:
        self._variables = {}
        while self._installed_indices:
            index = self._installed_indices.pop()
            for function in self._functions[index]:
                function.__code__ = self._original_codes[index]

    def _install(self, candidate: Candidate, records_coverage: bool) -> None:
        events = _EVENTS.JUMP | _EVENTS.PY_START | (_EVENTS.LINE if records_coverage else 0)
        self._restore_functions()
        if events != self._events:
            self._events = events
            for index, code in enumerate(self._original_codes):
                self._monitor(index, code, events)
        for index in candidate.keys() - {TOP_LEVEL}:
            original = self._original_codes[index]
            parts = _walk_code(_compile(candidate[index], original.co_filename))
            code = next(part for part in parts if part.co_qualname == original.co_qualname)
            self._monitor(index, code, events)
            self._installed_indices.append(index)
            for function in self._functions[index]:
                function.__code__ = code
        if TOP_LEVEL in candidate:
            code = _compile(candidate[TOP_LEVEL], "<candidate>")
            self._monitor(TOP_LEVEL, code, events)
            self._execute_statements(code)

    def _execute_statements(self, code: CodeType) -> None:
        """Run `code` on the submission's globals, and keep what it binds in `self._variables`."""
        for name in sorted(
            {name for part in _walk_code(code) for name in part.co_names} - self._requested_names
        ):
            self._requested_names.add(name)
            with contextlib.suppress(NameUnavailableError):
                self._globals[name] = self._get_global(name)
        namespace, initial = dict(self._globals), self._globals
        try:
            exec(code, namespace)
        finally:
            del namespace["__builtins__"]
            self._variables = {
                name: value for name, value in namespace.items() if value is not initial.get(name)
            }
            for group in self._functions:
                group[0].__globals__.update(self._variables)

    @contextlib.contextmanager
    def _capture_error(self) -> Iterator[None]:
        """Run the block under `_CALL_CPU_SECONDS`, and record its exception in `self._outcome`."""
        try:
            signal.setitimer(signal.ITIMER_PROF, _CALL_CPU_SECONDS)
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException as error:
            self._outcome.error = type(error).__name__
            if error.args and type(error.args[0]) is str:
                self._outcome.error_message = ascii(error.args[0][:_MAX_MESSAGE_LENGTH])
            for frame, line in walk_tb(error.__traceback__):
                self._outcome.error_line = self._locate(frame.f_code, line or 0) or self._outcome.error_line

    def _run(self, candidate: Candidate, request: RunCandidates) -> list[Outcome]:
        setup = self._outcome = Outcome()
        with self._capture_error():
            self._install(candidate, request.records_coverage)
        if setup.error and TOP_LEVEL not in candidate:
            return []
        outcomes, slow_call_count = [], 0
        for script in request.scripts:
            self._outcome = Outcome(error_line=setup.error_line, covered_lines=list(setup.covered_lines))
            outcomes.append(self._outcome)
            start_time = time.process_time()
            with self._capture_error():
                value = codec.encode(self._replay(script))
                self._outcome.value = value if len(value) <= _MAX_VALUE_BYTES else b""
            if request.records_coverage:
                is_slow = time.process_time() - start_time > _SLOW_CALL_SECONDS
                slow_call_count += is_slow and self._outcome.step_count <= self._step_limit
                if slow_call_count == _MAX_SLOW_CALLS:
                    break
            elif self._outcome.error in LIMIT_ERRORS:
                break
        return outcomes

    def _replay(self, script: Sequence[ReplayedStep]) -> object:
        results: list[Any] = []
        for operation, slot, path, payload in script:
            if slot >= 0:
                target = results[slot]
            else:
                target, path = self.get_value(path[0]), path[1:]
            for name in path:
                target = getattr(target, name)
            if operation != "get":
                args, kwargs = pickle.loads(_pickle_arguments(payload))
                target = OPERATIONS[operation](target, *args, **kwargs)
            results.append(target)
        return results[-1]


@contextlib.contextmanager
def _suppress_printing() -> Iterator[None]:
    """Disable `print`, as formatting an array can take longer than computing it."""
    original_print, builtins.print = builtins.print, lambda *args, **kwargs: None
    try:
        yield
    finally:
        builtins.print = original_print


@lru_cache(maxsize=128)
def _pickle_arguments(payload: bytes) -> bytes:
    """Each call needs its own copy of the arguments, and unpickling is faster than `codec.decode`."""
    return pickle.dumps(codec.decode(payload))


@lru_cache(maxsize=128)
def _compile(text: str, filename: str) -> CodeType:
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(text, filename, "exec", flags, dont_inherit=True)
    return code


def _walk_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _walk_code(constant)


def _raise_limit_exceeded(*_: object) -> None:
    raise LimitExceeded
