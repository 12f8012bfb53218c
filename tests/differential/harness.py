"""Runs one suite of checks on several solutions, under plain pytest and under the grader.

A corpus file holds the suite, the reference and its variants, each after a `-- name --` line. A variant's
text is appended to the reference's.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from grader import Grader, Submission
from grader.grading import judge
from grader.grading.options import GradingOptions

CORPUS = Path(__file__).with_name("corpus")
# Forks for each solution, so that the libraries are imported once.
_PLAIN_PYTEST = """
import importlib, json, os, sys, pytest
for name in sys.argv[1].split():
    importlib.import_module(name)
class Recorder(dict):
    __hash__ = object.__hash__
    def pytest_runtest_logreport(self, report):
        self[report.nodeid] = self.get(report.nodeid, True) and report.passed
for directory in sys.argv[2:]:
    if not os.fork():
        os.chdir(directory)
        pytest.main(["-qq", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"], [recorder := Recorder()])
        with open("verdicts.json", "w") as file:
            json.dump(recorder, file)
        os._exit(0)
    os.wait()
"""


def read_corpus_file(name):
    """Return the checks of the corpus file `name`, and the source of each solution."""
    _, *parts = re.split(r"^-- (.+) --\n", (CORPUS / f"{name}.txt").read_text("utf-8"), flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    checks, reference = sections.pop("checks"), sections.pop("reference")
    return checks, {"reference": reference} | {key: reference + text for key, text in sections.items()}


def run_plain_pytest(checks, solutions, directory):
    """Return, for each solution, whether each check passes."""
    for name, source in solutions.items():
        (directory / name).mkdir()
        (directory / name / "hw.py").write_text(source, "utf-8")
        (directory / name / "test_hw.py").write_text(checks, "utf-8")
    libraries = " ".join(re.findall(r"^import (numpy|pandas|torch|sklearn\.\w+)\b", checks, re.MULTILINE))
    subprocess.run(
        [sys.executable, "-c", _PLAIN_PYTEST, libraries, *(directory / name for name in solutions)],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1"},
        check=True,
        capture_output=True,
    )
    return {name: json.loads((directory / name / "verdicts.json").read_text()) for name in solutions}


def create_assignment(make_course, checks, reference, isolation):
    rubric = f"title: Corpus\nisolation: {isolation}\nquestions:\n  all: {{points: 1, checks: test_hw.py}}\n"
    files = {"assignments/hw/rubric.yaml": rubric, "assignments/hw/checks/test_hw.py": checks}
    return make_course(files | {"reference/hw.py": reference}).assignment("hw")


def run_grader(assignment, solutions):
    """Return, for each solution, whether each check passes. A held result fails the test."""
    verdicts, options = {}, GradingOptions(detailed=True, scores_only=True)
    with Grader(assignment, jobs=1, trusted=True) as grader:
        for name, source in solutions.items():
            result = grader.run(judge.grade_submission, Submission(name, {"hw.py": source.encode()}), options)
            assert result.status == "graded", f"{name}: {result.staff.held_reason}"
            verdicts[name] = {
                check.staff.id: check.verdict == "passed" for check in result.questions[0].checks
            }
    return verdicts


def compare_with_pytest(name, isolation, make_course, directory):
    """Assert that every check in the corpus file `name` has plain pytest's verdict on every solution."""
    checks, solutions = read_corpus_file(name)
    expected = run_plain_pytest(checks, solutions, directory)
    assert all(expected["reference"].values()), expected["reference"]
    assert not any(expected["wrong"].values()), expected["wrong"]
    actual = run_grader(create_assignment(make_course, checks, solutions["reference"], isolation), solutions)
    differences = [
        (solution, check, f"plain pytest: {passed}")
        for solution, verdicts in expected.items()
        for check, passed in verdicts.items()
        if actual[solution].get(check) != passed
    ]
    assert not differences, differences
