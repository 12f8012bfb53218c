"""A fault of the grading machine is never charged to the student."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a fork server")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

RUBRIC = "title: One\nquestions:\n  f: {points: 1, checks: test_hw.py}"
CORRECT_SOURCE = "def f(x): return 2 * x"
# The check runs unconfined, so it can simulate the OOM killer. `counter` limits the number of kills.
KILLING_CHECK = """
    import os, pathlib, psutil, pytest

    def test_f(student):
        student.f(1)
        counter = pathlib.Path({counter!r})
        judge = psutil.Process().parent()
        if count := int(counter.read_text()):
            (fork_server,) = [child for child in judge.children() if child.pid != os.getpid()]
            workers = fork_server.children()
        if count and workers:
            counter.write_text(str(count - 1))
            ({target}).kill()
        assert student.f(3) == 6
"""


@needs_linux
@pytest.mark.parametrize("target", ["workers[0]", "fork_server", "judge", "psutil.Process()"])
def test_a_process_that_is_killed_once_costs_nothing(homework, tmp_path, target):
    counter = tmp_path / "counter"
    counter.write_text("1")
    grade = homework(RUBRIC, KILLING_CHECK.format(counter=str(counter), target=target), CORRECT_SOURCE)
    assert [grade(CORRECT_SOURCE).score for _ in range(2)] == [1, 1]
    assert counter.read_text() == "0"


@needs_linux
def test_a_kill_that_repeats_at_one_call_is_charged(homework, tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("99")
    check = KILLING_CHECK.format(counter=str(counter), target="workers[0]")
    check = check.replace(".kill()", ".kill(); __import__('time').sleep(0.1)")
    result = homework(RUBRIC, check, CORRECT_SOURCE)(CORRECT_SOURCE)
    assert (result.score, result.questions[0].checks[0].verdict) == (0, "crashed")


@pytest.fixture
def small_filesystem(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "none", tmp_path]
    if os.geteuid() or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs root, to mount a small filesystem")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@needs_linux
@pytest.mark.parametrize("statement", ["write()", "with contextlib.suppress(OSError): write()"])
def test_a_full_temporary_directory_holds_the_result(homework, small_filesystem, monkeypatch, statement):
    monkeypatch.setenv("TMPDIR", str(small_filesystem))
    source = (
        "import contextlib, os\ndef write(): open('cache', 'wb', 0).writelines([bytes(1 << 16)] * 16)\n"
        f"def f(x):\n    {statement}\n    return 2 * x * (os.path.getsize('cache') >> 20)"
    )
    grade = homework(RUBRIC, "def test_f(student): assert student.f(3) == 6")
    assert grade(source).score == 1
    (small_filesystem / "filler").write_bytes(bytes(1_500_000))
    assert "temporary directory" in grade(source).staff.held_reason


@pytest.mark.parametrize("target", ["worker", "worker.parent()"])
def test_a_retry_restores_the_state_of_the_check(homework, tmp_path, target):
    check = f"""
        import pathlib, psutil
        CASES = iter([3])  # An interrupted attempt consumes it.
        def test_f(student):
            x = next(CASES)
            worker, marker = psutil.Process(student.get_pid()), pathlib.Path({str(tmp_path / "killed")!r})
            if not marker.exists():
                marker.touch()
                {target}.kill()
            assert student.f(x) == 6
    """
    grade = homework(RUBRIC, check)
    source = f"import os\ndef get_pid(): return os.getpid()\n{CORRECT_SOURCE}"
    assert [grade(source).score for _ in range(2)] == [1, 1]
    assert (tmp_path / "killed").exists()


def test_repeated_crash_and_false_disk_error_are_charged(homework):
    grade = homework(RUBRIC, "def test_f(student): assert student.f(3) == 6")
    assert grade("import os\ndef f(x): os.abort()").score == 0
    assert grade("def f(x): raise OSError(28, 'No space left on device')").score == 0


def test_a_disk_error_with_no_free_space_holds_the_result(homework):
    check = """
        import shutil, types
        shutil.disk_usage = lambda path: types.SimpleNamespace(total=1 << 30, free=0)
        def test_f(student): assert student.f(3) == 6
    """
    result = homework(RUBRIC, check)("def f(x): raise OSError(28, 'No space left on device')")
    assert result.status == "held"
    assert "0 MB free" in result.staff.held_reason
