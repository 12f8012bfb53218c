"""Measures the CPU time, wall time and memory of a command and its descendants."""

import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

Command = Sequence[str | Path]
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class BenchmarkError(Exception):
    """A measurement failed or is invalid."""


class ResourceUsage(NamedTuple):
    cpu: float
    wall: float
    machine_cpu: float  # The whole machine's, from /proc/stat, excluding the benchmark's own process.
    peak_mb: float  # Proportional set size, summed. 0 without `measure_memory`.


def build_environment() -> dict[str, str]:
    """Return the same conditions for every grader: cached bytecode, buffered output and one BLAS thread."""
    excluded_prefixes = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "PYTHONPATH", "PYTEST_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)}
    return inherited | dict.fromkeys(_THREAD_VARIABLES, "1")


def get_core_count() -> int:
    return len(os.sched_getaffinity(0))


def measure_command(
    command: Command,
    cwd: Path,
    *,
    env: Mapping[str, str] | None = None,
    allowed_statuses: Container[int] = (0,),
    core_count: int | None = None,
    measure_memory: bool = False,
) -> ResourceUsage:
    """Run `command` and return its usage.

    Raise BenchmarkError if its exit status is not in `allowed_statuses`.
    """
    with tempfile.TemporaryDirectory() as directory, Path(directory, "output").open("w+b") as output:
        report = Path(directory, "usage.json")
        supervisor_command = [
            sys.executable,
            "-IS",
            Path(__file__).with_name("supervisor.py"),
            report,
            core_count or get_core_count(),
        ]
        before, peak, poll_interval = _get_other_processes_cpu(), 0, 0.1
        with subprocess.Popen(
            list(map(str, [*supervisor_command, *command])),
            cwd=cwd,
            env=build_environment() | dict(env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process:
            while measure_memory and process.poll() is None:
                peak = max(peak, _measure_tree_memory(process.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(poll_interval)
                # Back off: each sample takes milliseconds from the cores being measured.
                poll_interval = min(1.1 * poll_interval, 1)
        machine_cpu = _get_other_processes_cpu() - before
        status, cpu, wall = json.loads(report.read_text()) if report.exists() else (None, 0, 0)
        if status not in allowed_statuses:
            output.seek(0)
            output_tail = output.read()[-3000:].decode(errors="replace")
            raise BenchmarkError(
                f"`{shlex.join(map(str, command))}` ended with status {status}:\n{output_tail}"
            )
    return ResourceUsage(cpu, wall, machine_cpu, peak / 1e6)


def get_median_usage(usages: Iterable[ResourceUsage]) -> ResourceUsage:
    return ResourceUsage(*map(statistics.median, zip(*usages, strict=True)))


def sum_usages(usages: Iterable[ResourceUsage]) -> ResourceUsage:
    """Combine the `usages` of commands that ran sequentially."""
    cpu, wall, machine_cpu, peak_mb = zip(*usages, strict=True)
    return ResourceUsage(sum(cpu), sum(wall), sum(machine_cpu), max(peak_mb))


def compute_marginal_cpu(one: ResourceUsage, many: ResourceUsage, count: int) -> float:
    """Return the CPU time of each additional submission, excluding the batch's fixed cost."""
    return (many.cpu - one.cpu) / (count - 1)


def _get_other_processes_cpu() -> float:
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq - time.process_time()


def _measure_tree_memory(supervisor_pid: int) -> int:
    size = 0
    for process in psutil.Process(supervisor_pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            try:
                size += process.memory_full_info().pss
            except psutil.AccessDenied:  # Only root can read a sandbox's PSS. RSS is an upper bound.
                size += process.memory_info().rss
    return size
