"""Limits that the kernel does not enforce per process: thread count and total size of scratch files."""

import os
import socket
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.sandbox import usage
from grader.sandbox.confinement.syscalls import close_descriptors, list_descriptors_except, run_in_fork

MAX_THREADS = 64


class ResourceMonitor:
    """Measures from a helper process, since a file name could leak a hidden input to later forks."""

    def __init__(self, scratch_mb: int, scratch_files: int):
        self._max_bytes, self._max_file_count = scratch_mb << 20, scratch_files
        self._violation_messages = (
            "",
            f"Your code started more than {MAX_THREADS} threads.",
            f"Your code wrote more than {scratch_mb} MB of files, or more than {scratch_files:,} of them.",
        )
        self._helper_process: tuple[int, socket.socket] | None = None

    def get_limit_violation(self, pid: int, directory_fd: int) -> str:
        """Return a student-facing message if process `pid` exceeds a limit, otherwise an empty string."""
        if self._helper_process is None:
            parent_socket, child_socket = socket.socketpair()
            with child_socket:
                self._helper_process = run_in_fork(lambda: self._serve(child_socket)), parent_socket
        connection = self._helper_process[1]
        socket.send_fds(connection, [pid.to_bytes(4)], [directory_fd])
        return self._violation_messages[connection.recv(1)[0]]

    def close(self) -> None:
        if self._helper_process:
            self._helper_process[1].close()
            os.waitpid(self._helper_process[0], 0)

    def _serve(self, connection: socket.socket) -> None:
        close_descriptors(list_descriptors_except(connection.fileno()))
        while (request := socket.recv_fds(connection, 4, 1))[0]:
            pid, directory_fd = int.from_bytes(request[0]), request[1][0]
            threads = usage.list_thread_directories(pid)
            violation_index = (
                1
                if len(threads) > MAX_THREADS
                else 2
                if self._exceeds_disk_quota(directory_fd, threads)
                else 0
            )
            os.close(directory_fd)
            connection.sendall(bytes([violation_index]))

    def _exceeds_disk_quota(self, directory_fd: int, threads: list[str]) -> bool:
        total_bytes = 0
        try:
            os.fchdir(directory_fd)
            for count, size in enumerate(_iter_file_sizes(threads)):
                total_bytes += size
                if total_bytes > self._max_bytes or count > self._max_file_count:
                    return True
        except OSError:  # An unreadable or too deeply nested directory could hide files of any size.
            return True
        return False


def _iter_file_sizes(threads: list[str]) -> Iterator[int]:
    """Yield the size of each entry under the current directory, and of each deleted file that is
    still open.
    """
    directories = ["."]
    while directories:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    yield entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    directories.append(entry.path)
    for thread in threads[-1:]:  # Threads share descriptors, but the main thread may have exited.
        with suppress(OSError):
            for link in Path(thread, "fd").iterdir():
                with suppress(OSError):
                    status = link.stat()
                    if stat.S_ISREG(status.st_mode) and str(link.readlink()).endswith(" (deleted)"):
                        yield status.st_size
