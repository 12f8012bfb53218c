"""A real Dask scheduler and two workers, on loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from grader import Grader, GraderError, Submission, load_course
from tests.conftest import ROOT


def start_dask_process(*arguments, directory):
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    devnull = subprocess.DEVNULL
    return subprocess.Popen(
        command, cwd=directory, env=os.environ | {"TMPDIR": str(directory)}, stdout=devnull, stderr=devnull
    )


@contextlib.contextmanager
def run_cluster(directory, worker_count, port="0"):
    file = directory / "scheduler.json"
    file.unlink(missing_ok=True)
    processes = [
        start_dask_process("scheduler", "--port", port, "--scheduler-file", str(file), directory=directory)
    ]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        processes += [
            start_dask_process("worker", address, "--nthreads", "1", "--no-nanny", directory=directory)
            for _ in range(worker_count)
        ]
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with run_cluster(tmp_path, worker_count=2) as address_and_workers:
        yield address_and_workers


def test_grading_continues_after_the_scheduler_restarts(tmp_path):
    files = {"logreg.py": (ROOT / "reference/logreg.py").read_bytes()}
    submissions = [Submission(f"sample-{index}", files) for index in range(12)]
    with contextlib.ExitStack() as first_cluster, contextlib.ExitStack() as stack:
        address, _ = first_cluster.enter_context(run_cluster(tmp_path, worker_count=1))
        grader = Grader(load_course(ROOT).assignment("logreg"), jobs=4, trusted=True, scheduler=address)
        results = grader.grade_all(submissions)
        first_result = next(results)
        first_cluster.close()
        stack.enter_context(run_cluster(tmp_path, worker_count=1, port=address.rpartition(":")[2]))
        stack.enter_context(grader)
        scores = sorted((result.student, result.score) for result in [first_result, *results])
    assert scores == sorted((submission.student, 100) for submission in submissions)


def test_results_match_local_ones_exactly_once_after_a_worker_is_killed(
    cluster, get_bundled_grader, tmp_path
):
    address, workers = cluster
    correct_source = (ROOT / "reference/logreg.py").read_text()
    faults = [f"\ndef compute_loss(X, y, w): return {i}\n" * (i % 2) for i in range(40)]
    submissions = [
        Submission(f"sample-{i}", {"logreg.py": (correct_source + fault).encode()})
        for i, fault in enumerate(faults)
    ]
    local = {result.student: result for result in get_bundled_grader("logreg").grade_all(submissions)}
    remote = []
    with Grader(load_course(ROOT).assignment("logreg"), jobs=8, trusted=True, scheduler=address) as grader:
        grader.prepare()
        while len(list(tmp_path.glob("numgrade-course-*"))) < 2:
            time.sleep(0.05)
        for result in grader.grade_all(submissions):
            remote.append(result)
            if len(remote) == 15:
                workers[0].kill()
    assert sorted(result.student for result in remote) == sorted(local)
    assert all(result == local[result.student] for result in remote)
    assert len(list(tmp_path.glob("numgrade-course-*"))) == 1, "only the killed worker's copy is left"


def test_invalid_address_is_reported():
    with (
        Grader(load_course(ROOT).assignment("logreg"), scheduler="nonsense://127.0.0.1:1") as grader,
        pytest.raises(GraderError, match="No Dask scheduler answers at nonsense"),
    ):
        grader.prepare()
