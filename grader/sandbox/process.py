"""The judge's handle on one sandbox process. No behaviour of the process can block it past the time limit."""

import select
import socket
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from grader.rpc.channel import MAX_MESSAGE_BYTES, Channel, MessageTooLargeError
from grader.sandbox import usage
from grader.sandbox.errors import (
    CpuStarvationError,
    DeadlineExceeded,
    SandboxCrashError,
    SandboxError,
    SandboxKilledError,
    SandboxTimeoutError,
)

_POLL_INTERVAL_SECONDS = 0.05
_INITIAL_CPU_LIMIT_SECONDS = 10.0
WALL_TIME_FACTOR = 10
WALL_TIME_MARGIN_SECONDS = 10.0


class SandboxProcess:
    """`terminate` kills the process, cleans up, and returns its exit reason, if known."""

    def __init__(self, pid: int, connection: socket.socket, terminate: Callable[[], str]):
        self.pid = pid
        self._connection = connection
        self._terminate = terminate
        self._exit_reason: str | None = None
        self._last_cpu_seconds = 0.0
        self.deadline: float | None = None  # In time.monotonic() seconds. `set_cpu_limit` leaves it.
        connection.setblocking(False)
        self._pollers = _create_poller(connection, writing=False), _create_poller(connection, writing=True)
        self._channel = Channel(connection, self._wait)
        self.set_cpu_limit(_INITIAL_CPU_LIMIT_SECONDS)

    def set_cpu_limit(self, cpu_seconds: float) -> None:
        """Reset the timers, and allow `cpu_seconds` of CPU time from now."""
        self._cpu_limit = cpu_seconds
        self._cpu_at_start = self._cpu_at_last_sample = self.get_cpu_seconds()
        self._wall_seconds = self._sleep_seconds = self._seconds_since_sample = 0.0
        self._next_sample_time = time.monotonic() + _POLL_INTERVAL_SECONDS

    def send(self, message: bytes) -> None:
        if self._exit_reason is not None:
            self._raise_crash()
        try:
            self._channel.send(message)
        except EOFError:
            self._raise_crash()

    def receive(self) -> bytes:
        if self._exit_reason is not None:
            self._raise_crash()
        try:
            return self._channel.receive()
        except EOFError:
            self._raise_crash()
        except MessageTooLargeError:
            self._kill_and_raise(
                SandboxCrashError(f"Your code sent back more than {MAX_MESSAGE_BYTES >> 20} MB at once.")
            )

    def get_cpu_seconds(self) -> float:
        if self._exit_reason is None:
            self._last_cpu_seconds = max(self._last_cpu_seconds, usage.get_cpu_seconds(self.pid))
        return self._last_cpu_seconds

    def kill(self) -> None:
        if self._exit_reason is None:
            self.get_cpu_seconds()
            self._exit_reason = ""
            try:
                self._exit_reason = self._terminate()
            finally:
                self._connection.close()

    def _wait(self, writing: bool) -> None:
        is_ready = False
        while not is_ready:
            start_time = time.monotonic()
            is_ready = bool(self._pollers[writing]())
            now = time.monotonic()
            # A longer wait means that the judge itself was not running.
            self._seconds_since_sample += min(now - start_time, 2 * _POLL_INTERVAL_SECONDS)
            if now >= self._next_sample_time:
                self._next_sample_time = now + _POLL_INTERVAL_SECONDS
                self._enforce_limits(blocked=not is_ready)

    def _enforce_limits(self, *, blocked: bool) -> None:
        elapsed, self._seconds_since_sample = self._seconds_since_sample, 0.0
        cpu = self.get_cpu_seconds()
        cpu_delta, self._cpu_at_last_sample = cpu - self._cpu_at_last_sample, cpu
        self._wall_seconds += elapsed
        # A process that has just replied is always sleeping, so its state counts only while the judge is
        # blocked.
        if blocked and usage.is_sleeping(self.pid, progressed=cpu_delta > 0):
            self._sleep_seconds += max(elapsed - cpu_delta, 0)
        if cpu - self._cpu_at_start > self._cpu_limit * usage.CPU_LIMIT_FACTOR:
            self._kill_and_raise(
                SandboxTimeoutError(
                    f"Your code was still running after {self._cpu_limit:g} s of processor time."
                )
            )
        if self._sleep_seconds > self._cpu_limit:
            self._kill_and_raise(
                SandboxTimeoutError(f"Your code was still sleeping or waiting after {self._cpu_limit:g} s.")
            )
        if self.deadline is not None and time.monotonic() > self.deadline:
            self._kill_and_raise(DeadlineExceeded())
        if self._wall_seconds > WALL_TIME_FACTOR * self._cpu_limit + WALL_TIME_MARGIN_SECONDS:
            self._kill_and_raise(CpuStarvationError())

    def _raise_crash(self) -> NoReturn:
        was_running = self._exit_reason is None
        self.kill()
        if self._exit_reason == SandboxKilledError.default_message:
            raise (SandboxKilledError() if was_running else SandboxCrashError()) from None
        raise SandboxCrashError(self._exit_reason) from None

    def _kill_and_raise(self, error: SandboxError) -> NoReturn:
        self.kill()
        raise error from None


def _create_poller(connection: socket.socket, *, writing: bool) -> Callable[[], object]:
    """Return a function that waits up to _POLL_INTERVAL_SECONDS and returns whether `connection` is ready."""
    if hasattr(select, "poll"):  # select() fails on a descriptor above 1023, but Windows has nothing else.
        poller = select.poll()
        poller.register(connection, select.POLLOUT if writing else select.POLLIN)
        return partial(poller.poll, _POLL_INTERVAL_SECONDS * 1000)
    readers, writers = ([], [connection]) if writing else ([connection], [])
    return lambda: any(select.select(readers, writers, [], _POLL_INTERVAL_SECONDS))
