"""Runs a command, and records the CPU time of all its descendants: supervisor.py REPORT CORES COMMAND...

The kernel adds a process's time to whoever waits for it. As a subreaper, this one also waits for orphans.
"""

import contextlib
import ctypes
import json
import os
import resource
import signal
import sys
import time
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_ORPHAN_TIMEOUT_SECONDS = 30


def main(report_path: str, core_count: str, *command: str) -> None:
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        sys.exit("Orphaned processes cannot be adopted here, so their time would be lost.")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(core_count)])
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    child = os.posix_spawnp(command[0], command, os.environ)
    while (ended := os.wait())[0] != child:
        pass
    wall = time.perf_counter() - start
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The command left a process running."))
    signal.alarm(_ORPHAN_TIMEOUT_SECONDS)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    Path(report_path).write_text(json.dumps([os.waitstatus_to_exitcode(ended[1]), cpu, wall]))


if __name__ == "__main__":
    main(*sys.argv[1:])
