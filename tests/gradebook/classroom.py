"""A two-question course, and ways to grade a class of it."""

import csv
import io
import json
import zipfile
from pathlib import Path

from click.testing import CliRunner

from grader.cli import main
from tests.lms.samples import write_directory
from tests.loader.helpers import make_notebook

DOUBLE, SQUARE = "def double(x):\n    return 2 * x\n", "def square(x):\n    return x * x\n"
SOURCE_BY_SCORE = {
    100: DOUBLE + SQUARE,
    60: DOUBLE + SQUARE.replace("x * x", "x"),
    40: DOUBLE.replace("2 * x", "x") + SQUARE,
    0: "def double(x):\n    return x\ndef square(x):\n    return x\n",
}
ESSAY_NOTEBOOK = make_notebook(SOURCE_BY_SCORE[60], "md:**Answer (why):** Because.")
CHECKS = '''
def test_double(student):
    """It doubles."""
    assert student.double(3) == 6

def test_square(student):
    """It squares."""
    assert student.square(3) == 9
'''
SUMS_RUBRIC = """
title: Simple sums
questions:
  double: {points: 60, checks: "test_sums.py::test_double"}
  square: {points: 40, checks: "test_sums.py::test_square"}
"""
ESSAY_RUBRIC = """
title: Sums in words
submission: essay.ipynb
tracks: [core, advanced]
default_track: core
questions:
  double: {points: {core: 90, advanced: 50}, checks: "test_sums.py::test_double"}
  square: {points: {advanced: 40}, checks: "test_sums.py::test_square"}
  why: {points: 10, written: true}
"""
MARKS_HEADER = "student,question,score,reason,comment\n"
LATE_POLICY = "late: {deadline: 2027-03-01 22:00, grace_minutes: 10, percent_per_day: 10, max_percent: 30}\n"


def make_course(directory):
    files = {
        "course.yaml": f"title: Sample course\nseed: {'5e' * 16}\ntimezone: Europe/Berlin\n{LATE_POLICY}"
    }
    for name, rubric in (("sums", SUMS_RUBRIC), ("essay", ESSAY_RUBRIC)):
        files[f"assignments/{name}/rubric.yaml"] = rubric
        files[f"assignments/{name}/checks/test_sums.py"] = CHECKS
        files[f"reference/{name}.py"] = SOURCE_BY_SCORE[100]
    return write_directory(directory, files)


def build_arguments(course, assignment, source, output_directory, *options):
    arguments = ["grade", assignment, source, "--out", output_directory, "--course", course]
    return list(map(str, [*arguments, "--trust-submissions", *options]))


def run_grade_command(course, assignment, source, output_directory, *options, status=0):
    cli_result = CliRunner().invoke(
        main, build_arguments(course, assignment, source, output_directory, *options), catch_exceptions=False
    )
    assert cli_result.exit_code == status, cli_result.output
    return cli_result.output


def read_csv_rows(path: Path, encoding="utf-8-sig", **dialect):
    return list(csv.reader(io.StringIO(path.read_bytes().decode(encoding), newline=""), **dialect))


def read_marks(output_directory):
    """Return each student's score in grades.csv, or their status if they have none."""
    header, *body = read_csv_rows(output_directory / "grades.csv")
    records = [dict(zip(header, row, strict=True)) for row in body]
    return {row["student"]: float(row["score"]) if row["score"] else row["status"] for row in records}


def read_feedback(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def load_result(output_directory, key):
    return json.loads((output_directory / "results" / f"{key}.json").read_bytes())


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def take_snapshot(output_directory):
    files = (path for path in output_directory.rglob("*") if path.is_file() and path.name != "lock")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}
