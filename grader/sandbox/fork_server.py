"""The fork server: a new interpreter that imports the libraries once and forks for each submission.

Every child inherits its memory, so it never reads a course's files, a submission, or even the file names in a
scratch directory.
"""

import gc
import os
import select
import signal
import socket
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import msgpack

from grader.models.errors import GraderError
from grader.rpc.channel import Channel
from grader.sandbox import frameworks, heap, path_redirects, process_pools, scratch, startup, usage
from grader.sandbox.confinement import Confinement, select_confinement
from grader.sandbox.confinement.resource_monitor import ResourceMonitor
from grader.sandbox.confinement.syscalls import close_descriptors, list_descriptors_except, run_in_fork
from grader.sandbox.errors import SandboxKilledError

_MONITOR_INTERVAL_SECONDS = 0.03  # CPU time that a child uses between two resource samples.
_WARM_UP_THRESHOLD = 5  # Warming up pays only from about this many processes on.
_OBJECTS_PER_FORK = 1000  # Sealing this many objects takes about the time that a sealed heap saves one fork.
_CRASH_SIGNALS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGABRT, signal.SIGFPE, signal.SIGTRAP}
_EXIT_REASONS: dict[int, str] = {
    **dict.fromkeys(_CRASH_SIGNALS, "Your code crashed the Python interpreter."),
    **dict.fromkeys((signal.SIGKILL, signal.SIGTERM, signal.SIGHUP), SandboxKilledError.default_message),
}


@dataclass(slots=True)
class _ChildProcess:
    pid: int
    directory_fd: int  # Of its scratch directory.
    cpu_at_last_sample: float = 0.0
    limit_violation: str = ""


class _ForkServer:
    def __init__(
        self, server_socket: socket.socket, settings: startup.SandboxConfig, confinement: Confinement
    ):
        from grader.sandbox.preload import warm_up  # Only now is the import path safe.

        self._server_socket = server_socket
        self._judge_pid = settings.judge_pid
        self._confinement = confinement
        libraries = (startup.ENGINE_DIRECTORY, *startup.get_library_directories())
        self._real_directories = [settings.root, *sys.path, *map(str, libraries)]  # They may be in /tmp.
        self._monitor = ResourceMonitor(settings.scratch_mb, settings.scratch_files)
        self._children: dict[int, _ChildProcess] = {}  # By control socket descriptor.
        self._started_count = 0
        self._seal_threshold = _WARM_UP_THRESHOLD + gc.get_freeze_count() // _OBJECTS_PER_FORK
        self._warm_up = warm_up
        self._poller = select.poll()
        self._poller.register(server_socket, select.POLLIN)

    def run(self) -> None:
        next_sample_time = 0.0
        try:
            # A fork of the judge may keep the socket open after the judge has died.
            while os.getppid() == self._judge_pid:
                for descriptor, _ in self._poller.poll(
                    _MONITOR_INTERVAL_SECONDS * 1000 if self._children else 1000
                ):
                    if descriptor in self._children:
                        self._terminate_child(descriptor)
                    elif descriptors := socket.recv_fds(self._server_socket, 1, 3)[1]:
                        self._start_child(*descriptors)
                    else:
                        return
                if time.monotonic() >= next_sample_time:
                    self._enforce_limits()
                    next_sample_time = time.monotonic() + _MONITOR_INTERVAL_SECONDS
        finally:
            for control_fd in list(self._children):
                self._terminate_child(control_fd)
            self._monitor.close()

    def _start_child(self, data_fd: int, control_fd: int, directory_fd: int) -> None:
        self._started_count += 1
        if self._started_count == _WARM_UP_THRESHOLD:
            self._warm_up()
            gc.freeze()
        if self._started_count == self._seal_threshold:
            heap.seal_heap()
        self._children[control_fd] = _ChildProcess(
            run_in_fork(lambda: self._run_child(data_fd)), directory_fd
        )
        self._poller.register(control_fd, select.POLLIN)
        os.close(data_fd)

    def _run_child(self, data_fd: int) -> None:
        from grader.worker import request_loop

        connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, data_fd)
        channel = Channel(connection)
        inherited_fds = list_descriptors_except(data_fd)
        frameworks.limit_jax_threads()
        self._confinement.enter(directory := os.fsdecode(channel.receive()))
        path_redirects.enable_redirects(directory, self._real_directories)
        os.dup2(1, 2)  # The log is shared, so it too becomes the null device.
        close_descriptors(inherited_fds)
        connection.sendall(os.getpid().to_bytes(4))
        request_loop.serve(channel)

    def _terminate_child(self, control_fd: int) -> None:
        child = self._children.pop(control_fd)
        self._poller.unregister(control_fd)
        os.kill(child.pid, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)  # Unconfined code can have children.
        status = os.waitpid(child.pid, 0)[1]
        os.close(child.directory_fd)
        exit_reason = child.limit_violation or _EXIT_REASONS.get(-os.waitstatus_to_exitcode(status), "")
        with socket.socket(fileno=control_fd) as connection, suppress(EOFError, OSError):
            Channel(connection).send(exit_reason.encode())

    def _enforce_limits(self) -> None:
        for child in self._children.values():
            cpu = usage.get_cpu_seconds(child.pid)
            if cpu - child.cpu_at_last_sample >= _MONITOR_INTERVAL_SECONDS and not child.limit_violation:
                child.cpu_at_last_sample = cpu
                child.limit_violation = self._monitor.get_limit_violation(child.pid, child.directory_fd)
                if child.limit_violation:
                    os.kill(child.pid, signal.SIGKILL)


def main() -> None:
    gc.disable()  # Imports make little garbage, and collecting it takes a tenth of their time.
    server_socket = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    channel = Channel(server_socket)
    settings = msgpack.decode(channel.receive(), type=startup.SandboxConfig)
    try:
        path_redirects.wrap_file_functions()
        process_pools.replace_process_pools()
        startup.prepare_interpreter(settings)
        path_redirects.wrap_library_functions()
        confinement, failure_reasons = select_confinement(settings)
        gc.freeze()  # Otherwise a child's first collection would copy every page.
        gc.enable()
        with closing(confinement):
            channel.send(msgpack.encode(startup.StartupStatus(confinement.name, failure_reasons)))
            _ForkServer(server_socket, settings, confinement).run()
    except GraderError as error:
        channel.send(msgpack.encode(startup.StartupStatus(error=str(error))))
    except (EOFError, ConnectionError):
        pass  # The judge has died.
    scratch.remove_directory(Path(settings.root))
    os._exit(0)
