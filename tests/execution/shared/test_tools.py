"""`isolation: shared` beside separate checks, in the audit, the class page, the handout and a host."""

import json
import subprocess
import sys

import pytest

from grader import report
from grader.authoring.audit import audit
from grader.authoring.files import write_files
from grader.authoring.handout import build_handout_files
from grader.hosts.export import export_package
from grader.hosts.job import HostConfig
from grader.models.errors import CourseError
from grader.report.summary import summarise_result
from tests.hosts import host_stubs

REFERENCE = '''
def double(x):
    """Return twice x."""
    return x * 2

class Layer:
    """A callable."""

    def __call__(self, x):
        """Return forward(x) plus 1."""
        return self.forward(x) + 1
'''
RUBRIC = """
title: Mixed
limits: {cpu_seconds: 5}
questions:
  double:
    points: 6
    checks:
      - test_double.py
      - {select: "test_double.py::test_mock", isolation: shared, weight: 2}
  Layer: {points: 4, isolation: shared, public: test_public.py, checks: test_layer.py}
"""
LAYER_CHECK = """
from hw import Layer

class Scale(Layer):
    def forward(self, x):
        return {factor} * x

def test_call(request):
    "A subclass's `forward` is called."
    assert Scale()(request.config.getini("markers").count("slow") + 2) == {expected}
"""
CHECKS = {
    "pytest.ini": "[pytest]\nmarkers = slow\n",
    "test_double.py": """
        def test_value(student, assert_close):
            assert_close(student.double(-4), -8)

        def test_mock(student):
            from fractions import Fraction
            assert student.double(Fraction(1, 3)) == Fraction(2, 3)
    """,
    "test_public.py": LAYER_CHECK.format(factor=2, expected=7),
    "test_layer.py": LAYER_CHECK.format(factor=5, expected=16),
}
MODULES = {
    "mistakes": """
        from grader.checks import mistake

        @mistake("double", "squared")
        def square(x):
            "You squared it."
            return x * x
    """
}
WRONG_LAYER = REFERENCE.replace("+ 1", "- 1")


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE, modules=MODULES)


def test_result_and_class_page_state_the_shared_points(grade):
    result = grade(WRONG_LAYER)
    assert (result.score, result.staff.shared_points) == (6, 8)
    page = report.class_page([summarise_result(result)], title="Mixed", link=str)
    assert "<code>isolation: shared</code>: 8</h2>" in page


def test_separate_check_runs_in_a_process_without_check_files(grade):
    source = "import pathlib\ndef double(x):\n    return x * 2 if any(pathlib.Path().rglob('test_*')) else 0"
    assert [check.verdict for check in grade(source).questions[0].checks] == ["failed", "passed"]


def test_audit_states_the_shared_points(grade):
    audit_result = audit(grade.assignment, seeds=1, jobs=1)
    assert audit_result.fit, audit_result.text()
    assert "Isolation: 8 of 10 points depend on `isolation: shared`" in audit_result.text()


def test_handout_runs_public_shared_checks(grade, tmp_path):
    files = build_handout_files(grade.assignment)
    assert not any(b"test_layer" in content for content in files.values())
    write_files(tmp_path, files | {"hw.py": WRONG_LAYER.encode()})
    process = subprocess.run([sys.executable, tmp_path / "check.py", "--json"], capture_output=True)
    assert "assert 5 == 7" in json.loads(process.stdout)["questions"][1]["checks"][0]["message"]
    script = f"""
from check import check
{WRONG_LAYER}
assert not check().passed
{REFERENCE}
assert check().passed
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_handout_refuses_a_public_shared_check_that_uses_the_reference(homework):
    rubric = (
        "title: T\nisolation: shared\nquestions: {double: {points: 1, public: test_a.py, checks: test_b.py}}"
    )
    check = "def test_equal(student, reference):\n    assert student.double(2) == reference.double(2)"
    grade = homework(rubric, {"test_a.py": check, "test_b.py": check}, REFERENCE)
    # A message could quote the reference.
    assert grade("def double(x): return 1").questions[0].checks[0].message == ""
    with pytest.raises(CourseError, match="uses the reference"):
        build_handout_files(grade.assignment)


def test_gradescope_package_runs_shared_checks(grade, tmp_path):
    package = export_package(grade.assignment, HostConfig("gradescope", "hw"))
    results = host_stubs.run_gradescope(package, {"hw.py": WRONG_LAYER.encode()}, tmp_path)
    assert results.scores == {"double": 6, "Layer": 0}


def test_pytest_command_runs_shared_checks(grade, tmp_path):
    (tmp_path / "hw.py").write_text(WRONG_LAYER)
    command = [sys.executable, "-m", "pytest", grade.assignment.directory, "--trust-submissions"]
    process = subprocess.run(
        [*command, f"--submission={tmp_path}/hw.py"], capture_output=True, text=True, cwd=tmp_path
    )
    assert "2 failed, 2 passed" in process.stdout, process.stdout


def test_missing_pytest_option_error_names_the_rubric_key(homework):
    checks = {
        "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--size', required=True)",
        "test_a.py": "def test_a(student):\n    assert student.double(1) == 2",
    }
    for isolation in ("separate", "shared"):
        rubric = f"title: T\nisolation: {isolation}\nquestions: {{double: {{points: 1, checks: test_a.py}}}}"
        with pytest.raises(CourseError, match=r"(?s)--size.*pytest_options"):
            homework(rubric, checks, REFERENCE)(REFERENCE)
