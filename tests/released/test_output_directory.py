"""A released course and output directory open whole, with the same marks."""

import csv
import json

from grader import Result, Settings, grade_class, load_course

EXPECTED_GRADES = {
    "0001": ("graded", 14.5),  # A written answer marked by staff.
    "0002": ("graded", 9),  # An override.
    "0003": ("graded", 12),  # Two days late.
    "0004": ("graded", 15),  # An extension.
    "0005": ("awaiting", None),
    "0006": ("graded", 7),  # A total, with no submission.
    "0007": ("missing", None),
}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def is_subset(stored, loaded):
    if isinstance(stored, dict):
        return all(key in loaded and is_subset(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return all(map(is_subset, stored, loaded, strict=True))
    return stored == loaded


def test_every_assignment_loads(released):
    course = load_course(released / "course")
    for assignment_id in ("batch", "best", "essay", "plain", "tracked"):
        assert course.assignment(assignment_id).rubric.title == f"Sample {assignment_id}"


def test_every_stored_result_loads_with_all_its_fields(released):
    paths = [*released.glob("graded/results/*.json"), *released.glob("graded/history/*/*.json")]
    assert len(paths) == 11
    for path in paths:
        stored = path.read_bytes()
        assert is_subset(json.loads(stored), json.loads(Result.from_json(stored).to_json())), path.name


def test_another_run_keeps_marks_comments_and_history(released):
    output_directory = released / "graded"
    stored_grades = read_rows(output_directory / "grades.csv")
    stored_marks = (output_directory / "marks.csv").read_bytes()
    stored_history = {path: path.read_bytes() for path in output_directory.glob("history/*/*.json")}

    assignment = load_course(released / "course").assignment("batch")
    settings = Settings(rosters=[released / "roster.csv"], jobs=1, trusted=True)
    outcome = grade_class(assignment, released / "submissions", output_directory, settings)

    assert {grade.student: (grade.status, grade.score) for grade in outcome.grades} == EXPECTED_GRADES
    assert not outcome.moves
    columns = ("student", "name", "status", "score", "max_score", "late_penalty", "double", "square", "why")
    for stored, current in zip(stored_grades, read_rows(output_directory / "grades.csv"), strict=True):
        assert [current[column] for column in columns] == [stored[column] for column in columns]
    assert (output_directory / "marks.csv").read_bytes() == stored_marks
    assert {path: path.read_bytes() for path in stored_history} == stored_history
    assert "Very clear code." in (output_directory / "reports/0003.html").read_text(encoding="utf-8")
