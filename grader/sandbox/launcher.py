"""Starts sandbox processes for a judge. It may also be used from a fork of that judge."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from grader.models.errors import GraderError, NoConfinementError
from grader.sandbox import scratch
from grader.sandbox.process import SandboxProcess
from grader.sandbox.startup import SandboxConfig, StartupStatus

if TYPE_CHECKING:
    from grader.config.rubric import Limits
    from grader.sandbox.fork_client import ForkServerClient
    from grader.sandbox.spawn import Spawner

CAN_FORK = hasattr(os, "fork")
NO_CONFINEMENT_ADVICE = (
    "There are two ways on: grade in a container (numgrade's Dockerfile builds one), or, if you trust "
    "every submission with all that you can read and change, pass --trust-submissions."
)


class Launcher:
    """The constructor does not block, so that the fork server's imports overlap the judge's."""

    def __init__(self, *, preload: Sequence[str], limits: "Limits", trusted: bool, private: Sequence[Path]):
        self._trusted = trusted
        self._owner_pid = os.getpid()
        self._readiness: StartupStatus | None = None
        self._root = Path(tempfile.mkdtemp(prefix="numgrade-")).resolve()
        settings = SandboxConfig(
            preload=tuple(preload),
            memory_mb=limits.memory_mb,
            scratch_mb=limits.scratch_mb,
            scratch_files=limits.scratch_files,
            private_paths=tuple(str(Path(path).resolve()) for path in private),
            working_directory=str(Path.cwd()),
            root=str(self._root),
            judge_pid=self._owner_pid,
        )
        self._backend: ForkServerClient | Spawner
        if CAN_FORK:
            from grader.sandbox import fork_client

            self._backend = fork_client.ForkServerClient(settings)
        else:
            from grader.sandbox import spawn

            self._backend = spawn.Spawner(settings)

    @property
    def readiness(self) -> StartupStatus:
        """The result of the startup probe. Blocks until it is available."""
        if self._readiness is None:
            self._readiness = self._backend.wait_until_ready()
        if self._readiness.error:
            raise GraderError(self._readiness.error)
        return self._readiness

    @property
    def confinement(self) -> str:
        """The back end in use: "landlock", "uid" or, only for trusted code, "none"."""
        if self.readiness.confinement == "none" and not self._trusted:
            reasons = [f"  - {reason}" for reason in self.readiness.failure_reasons]
            heading = "This machine cannot confine other people's code, so nothing was graded."
            raise NoConfinementError("\n".join([heading, *reasons, NO_CONFINEMENT_ADVICE]))
        return self.readiness.confinement

    def start(self) -> SandboxProcess:
        """Return a new confined process with a new scratch directory."""
        _ = self.confinement
        return self._backend.start(scratch.create_directory(self._root))

    def get_free_megabytes(self) -> int:
        """Return the free space for scratch directories, which is 0 if no file can be written there."""
        try:
            with tempfile.TemporaryFile(dir=self._root, buffering=0) as file:
                file.write(bytes(4096))  # Fails on an exhausted quota or inode table.
        except OSError:
            return 0
        return shutil.disk_usage(self._root).free >> 20

    def pin_to_core(self, core: int) -> None:
        """Pin the judge and its sandboxes to `core`.

        They never run concurrently, and waking another core is slow.
        """
        with suppress(OSError):
            for pid in (0, getattr(self._backend, "pid", 0)):
                os.sched_setaffinity(pid, {core})

    def close(self) -> None:
        if os.getpid() == self._owner_pid:
            self._backend.close(force=self._readiness is None)
            scratch.remove_directory(self._root)
