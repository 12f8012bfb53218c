"""Budgets, clean-up and faults, with a fork server and with spawned workers."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from grader.models.errors import GraderError
from grader.sandbox import launcher as launcher_module
from grader.sandbox import process as process_module
from grader.sandbox.errors import CpuStarvationError, ForkServerError, SandboxCrashError, SandboxTimeoutError
from tests.conftest import ROOT
from tests.sandbox.direct import evaluate, open_launcher, send_expression, start_loaded_process

BUSY_LOOP = "sum(iter(int, 1))"
needs_fork = pytest.mark.skipif(not launcher_module.CAN_FORK, reason="needs fork")
START_METHODS = [pytest.param(True, id="forked", marks=needs_fork), pytest.param(False, id="spawned")]


@pytest.fixture(scope="module", params=START_METHODS)
def launcher(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(launcher_module, "CAN_FORK", request.param)
        launcher_context = open_launcher()
    with launcher_context as launcher:
        yield launcher


@pytest.fixture
def process(launcher):
    process = start_loaded_process(launcher)
    yield process
    process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_processes_are_identical_and_share_no_directory(launcher, process):
    other = start_loaded_process(launcher)
    assert evaluate(process, "hash('a')") == evaluate(other, "hash('a')")
    evaluate(other, "open('note', 'w').close()")
    assert evaluate(process, "os.listdir()") == []
    directory = Path(evaluate(other, "os.getcwd()"))
    assert (directory / "note").exists()
    other.kill()
    other.kill()
    assert not directory.exists()
    assert not is_running(other.pid)
    assert len(evaluate(process, "bytes(30_000_000)")) == 30_000_000
    assert str(Path.cwd()) not in evaluate(process, "sys.path")


def test_a_budget_covers_many_short_calls(process):
    process.set_cpu_limit(0.2)
    with pytest.raises(SandboxTimeoutError, match="processor time"):
        while True:
            evaluate(process, "sum(range(100_000))")
    assert process.get_cpu_seconds() > 0.2
    with pytest.raises(SandboxCrashError):
        process.receive()


def test_sleep_counts_but_the_judges_own_time_does_not(process):
    process.set_cpu_limit(0.2)
    time.sleep(0.3)
    assert evaluate(process, "1") == 1
    with pytest.raises(SandboxTimeoutError, match="sleeping"):
        evaluate(process, "time.sleep(99)")


def test_sending_to_a_process_that_never_reads_ends(process):
    send_expression(process, BUSY_LOOP)
    process.set_cpu_limit(0.1)
    with pytest.raises(SandboxTimeoutError):
        process.send(bytes(50 << 20))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_process_that_gets_no_core_is_starved(process, monkeypatch):
    monkeypatch.setattr(process_module, "WALL_TIME_MARGIN_SECONDS", 0)
    os.kill(process.pid, signal.SIGSTOP)
    process.set_cpu_limit(0.05)
    with pytest.raises(CpuStarvationError):
        evaluate(process, "1")


@needs_fork
def test_a_dead_fork_server_is_a_grader_error():
    with open_launcher() as launcher:
        process = start_loaded_process(launcher)
        send_expression(process, BUSY_LOOP)
        psutil.Process(process.pid).parent().kill()
        with pytest.raises(ForkServerError):
            process.receive()
        with pytest.raises(ForkServerError):
            launcher.start()


@pytest.mark.parametrize("can_fork", START_METHODS)
def test_a_missing_preload_is_named(can_fork, monkeypatch):
    monkeypatch.setattr(launcher_module, "CAN_FORK", can_fork)
    with (
        open_launcher(preload=["not_installed"]) as launcher,
        pytest.raises(GraderError, match="'not_installed'"),
    ):
        launcher.start()


@pytest.mark.parametrize("can_fork", START_METHODS)
def test_nothing_outlives_a_killed_judge(can_fork, tmp_path):
    script = f"""
from tests.sandbox.direct import *
import grader.sandbox.launcher
grader.sandbox.launcher.CAN_FORK = {can_fork}
with open_launcher() as launcher:
    process = start_loaded_process(launcher)
    evaluate(process, "open('note', 'w').close()")
    send_expression(process, "any(False for _ in iter(int, 1))")
    print(flush=True)
    input()
"""
    pipe = subprocess.PIPE
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=pipe, stdout=pipe, cwd=ROOT, env=environment
    ) as judge:
        judge.stdout.readline()
        descendants = psutil.Process(judge.pid).children(recursive=True)
        assert len(descendants) >= 2
        assert list(tmp_path.rglob("note"))
        judge.kill()
    wait_until(lambda: not any(is_running(descendant.pid) for descendant in descendants))
    assert not list(tmp_path.iterdir())
