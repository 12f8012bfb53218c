"""However a batch stops, the same command finishes it with the same marks."""

import errno
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from tests.gradebook.classroom import SOURCE_BY_SCORE, build_arguments, read_marks
from tests.lms.samples import write_directory, write_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def make_class(directory, size):
    scores = dict(zip((f"s{number:03}" for number in range(size)), itertools.cycle(SOURCE_BY_SCORE)))
    return write_directory(
        directory, {f"{key}.py": SOURCE_BY_SCORE[score] for key, score in scores.items()}
    ), scores


def read_output_files(output_directory):
    paths = [
        output_directory / "grades.csv",
        *output_directory.glob("results/*"),
        *output_directory.glob("reports/*"),
        *output_directory.glob("staff/*"),
    ]
    return {str(path.relative_to(output_directory)): path.read_bytes() for path in paths}


def start_batch(course, source, output_directory):
    command = [
        sys.executable,
        "-m",
        "grader",
        *build_arguments(course, "sums", source, output_directory, "--jobs=1"),
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)


def wait_for_results(process, output_directory, count, timeout_seconds=300):
    deadline = time.monotonic() + timeout_seconds
    while (
        process.poll() is None
        and time.monotonic() < deadline
        and len(list(output_directory.glob("results/*"))) < count
    ):
        time.sleep(0.003)


@posix_only
def test_a_batch_killed_twenty_times_ends_with_the_same_marks(sums_course, grade, tmp_path, output_directory):
    source, scores = make_class(tmp_path / "class", 300)
    rng = random.Random(0)
    for _ in range(20):
        result_count = len(list(output_directory.glob("results/*")))
        with start_batch(sums_course, source, output_directory) as process:
            if rng.random() < 0.25:  # While it starts, and reads what earlier runs left.
                wait_for_results(
                    process, output_directory, result_count + 1, timeout_seconds=rng.uniform(0.1, 0.5)
                )
            else:
                wait_for_results(process, output_directory, result_count + rng.randint(1, 5))
                time.sleep(rng.uniform(0, 0.01))
            # Half of the time its judge is left behind, and must not keep the directory locked.
            rng.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
            assert process.wait() == -signal.SIGKILL, process.stdout.read()
        results = [json.loads(path.read_bytes()) for path in output_directory.glob("results/*")]
        assert len(results) >= result_count
        assert all(result["score"] == scores[result["student"]] for result in results)

    remaining_count = len(scores) - len(list(output_directory.glob(".numgrade/raw/*")))
    assert 0 < remaining_count < len(scores)
    assert f"This run graded {remaining_count} " in grade("sums", source, output_directory)
    grade("sums", source, tmp_path / "undisturbed")
    assert read_marks(output_directory) == scores
    assert read_output_files(output_directory) == read_output_files(tmp_path / "undisturbed")


@posix_only
def test_sigint_stops_cleanly_and_concurrent_run_is_rejected(sums_course, grade, tmp_path, output_directory):
    source, scores = make_class(tmp_path / "class", 100)
    with start_batch(sums_course, source, output_directory) as process:
        wait_for_results(process, output_directory, 1)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "Another run" in grade("sums", source, output_directory, status=1)
        finally:
            os.killpg(process.pid, signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        assert process.stdout.read().decode().strip() == "Stopped. The same command continues from here."
    assert process.returncode == 130
    grade("sums", source, output_directory)
    assert read_marks(output_directory) == scores


def test_a_full_disk_at_any_write_loses_nothing_and_leaves_no_stale_grades(grade, tmp_path, monkeypatch):
    source, _ = make_class(tmp_path / "class", 2)
    replace = os.replace

    def make_failing_replace(count):
        writes = itertools.count()

        def replace_or_fail(draft, target):
            if next(writes) >= count:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(draft, target)

        return replace_or_fail

    grade("sums", source, output_directory := tmp_path / "out")
    expected = read_output_files(output_directory)
    # A regrade writes four files for the student and six for the class.
    for count in range(10):
        write_file(source / "s000.py", SOURCE_BY_SCORE[0])
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", make_failing_replace(count))
            assert "the same command continues" in grade("sums", source, output_directory, status=1)
        assert not (output_directory / "grades.csv").exists() or read_marks(output_directory)["s000"] == 0
        write_file(source / "s000.py", SOURCE_BY_SCORE[100])
        grade("sums", source, output_directory)
        assert read_output_files(output_directory) == expected
