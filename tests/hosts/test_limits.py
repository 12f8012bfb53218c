"""The hosts' limits: what an export refuses or states, and the total time budget."""

import shutil
import sys

import pytest
from click.testing import CliRunner

from grader.cli import main
from grader.grading.pool import Grader
from grader.hosts.export import export_package
from grader.hosts.job import HostConfig
from grader.models.submission import Submission
from tests.hosts import host_stubs
from tests.hosts.twice_course import COURSE

RUBRIC_PATH = "assignments/twice/rubric.yaml"
TWO_QUESTION_COURSE = COURSE | {
    "reference/twice.py": "def twice(x):\n    return 2 * x\ndef negate(x):\n    return -x\n",
    "assignments/twice/checks/test_negate.py": "def test_it(student):\n    assert student.negate(3) == -3\n",
    RUBRIC_PATH: """
        title: Twice
        limits: {cpu_seconds: 500}
        questions:
          twice: {points: 60, public: test_public.py, checks: test_hidden.py}
          negate: {points: 40, checks: test_negate.py}
    """,
}
HANGING_SOURCE = b"import time\ndef twice(x):\n    time.sleep(9999)\ndef negate(x):\n    return -x\n"


def invoke_export(course, output_path, host, *options):
    arguments = ["export", host, "twice", "--out", str(output_path), "--course", str(course.root), *options]
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize("show_hidden", ["after_deadline", "when_released"])
def test_prairielearn_export_refuses_withheld_results(make_course, tmp_path, show_hidden):
    rubric = COURSE[RUBRIC_PATH].replace("Twice", f"Twice\n        attempts: {{show_hidden: {show_hidden}}}")
    result = invoke_export(make_course(COURSE | {RUBRIC_PATH: rubric}), tmp_path / "a.zip", "prairielearn")
    assert result.exit_code != 0
    assert "cannot regrade" in result.output
    assert not (tmp_path / "a.zip").exists()


@pytest.mark.parametrize(("host", "expected"), [("autolab", "Ubuntu 22.04"), ("vpl", "2048 MB")])
def test_export_states_the_host_requirements(make_course, tmp_path, host, expected):
    result = invoke_export(make_course(COURSE), tmp_path / "a.zip", host, "--timeout", "300")
    assert expected in result.output
    assert "300 s" in result.output


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("timeout"), reason="needs Linux and timeout")
def test_a_hanging_function_costs_only_its_question(make_course, tmp_path):
    assignment = make_course(TWO_QUESTION_COURSE).assignment("twice")
    package = export_package(assignment, HostConfig("gradescope", "twice", timeout_seconds=40))
    host_result = host_stubs.run_gradescope(package, {"twice.py": HANGING_SOURCE}, tmp_path)
    assert host_result.scores == {"twice": 0, "negate": 40}, host_result.raw_output
    assert "total time limit" in host_result.student_output


def test_an_expired_deadline_times_out_every_question(make_course):
    with Grader(make_course(TWO_QUESTION_COURSE).assignment("twice"), jobs=1, trusted=True) as grader:
        result = grader.grade(Submission("s", {"twice.py": HANGING_SOURCE}), deadline=0.0)
    assert [question.checks[0].verdict for question in result.questions] == ["timed_out", "timed_out"]
