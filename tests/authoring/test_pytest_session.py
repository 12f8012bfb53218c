"""Plain `pytest assignments/ID`, and `grader check`."""

import json
import os
import subprocess
import sys

import pytest

FILES = {
    "reference/hw.py": "def double(x): return 2 * x\ndef negate(x): return -x\n",
    "assignments/hw/rubric.yaml": """
        title: Standalone
        questions:
          double: {points: 3, checks: test_hw.py}
          negate: {points: 1, inputs: {arguments: {x: [n]}, draws: 2, public_draws: 0}}
    """,
    "assignments/hw/checks/test_hw.py": """
        from hw import double

        def test_literal(): assert double(54321) == 108642
        def test_random(student, reference, rng, assert_close):
            x = rng.normal(size=3)
            assert_close(student.double(x), reference.double(x))
    """,
    "wrong.py": "def double(x): return 3 * x\ndef negate(x): return -x\n",
}


@pytest.fixture(scope="module")
def run_module(make_course):
    root = make_course(FILES).root
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}

    def run_module(*arguments, stdin_text=""):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(
            command, cwd=root, env=environment, input=stdin_text, capture_output=True, text=True
        )

    return run_module


def test_pytest_runs_the_checks_on_the_reference(run_module):
    assert "4 passed" in run_module("pytest", "assignments/hw").stdout


def test_pytest_takes_a_submission_with_k_and_pdb(run_module):
    arguments = "pytest assignments/hw --submission wrong.py --trust-submissions -k random --pdb"
    output = run_module(*arguments.split(), stdin_text="p x.shape\nc\n").stdout
    assert "1 failed, 3 deselected" in output
    assert "(Pdb) (3,)" in output


def test_check_prints_one_result_and_only_staff_see_hidden_calls(run_module):
    command = ["grader", "check", "hw", "wrong.py", "--trust-submissions", "--json"]
    student, staff = run_module(*command), run_module(*command, "--staff")
    result = json.loads(student.stdout)
    assert (student.returncode, student.stderr) == (0, "")
    assert (result["format"], result["student"], result["score"], result["max_score"]) == (1, "wrong", 1, 4)
    assert result["questions"][0]["findings"][0]["kind"] == "mistake"
    assert "54321" not in student.stdout
    assert "double(54321)" in staff.stdout
