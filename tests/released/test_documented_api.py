"""The Python examples of the docs at commit a06d430 keep working. Do not edit their calls."""

import shutil

import grader
from grader import Grader, load_course, read_submission, report
from grader.gradebook.batch import Settings, grade_class
from tests.conftest import ROOT


def test_documented_names_exist():
    from grader import checks
    from grader.authoring.audit import audit

    assert callable(audit)
    names = "Assignment Course Grader GraderError Result Settings Submission"
    assert all(isinstance(getattr(grader, name), type) for name in names.split())
    names = "as_array close examples figure_data mistake plot probe same_answer type_names"
    assert all(callable(getattr(checks, name)) for name in names.split())
    names = "class_fragment class_page html html_fragment markdown notebook_html task_fragment task_page"
    assert all(callable(getattr(report, name)) for name in names.split())


def test_an_audit_has_its_documented_members(make_course):
    from grader.authoring.audit import audit

    files = {"assignments/hw/rubric.yaml": "title: Essay\nquestions:\n  why: {points: 1, written: true}\n"}
    audit_result = audit(make_course(files).assignment("hw"), seeds=3)
    assert (audit_result.fit, audit_result.problems) == (True, [])
    assert audit_result.text().endswith("hw is fit to release.")


def test_grading_one_submission(monkeypatch):
    monkeypatch.chdir(ROOT)
    assignment = load_course(".").assignment("logreg")
    with Grader(assignment, trusted=True) as grader:
        submission = read_submission("assignments/logreg/sample_class/sample-01.py")
        result = grader.grade(submission)
        assert len(list(grader.grade_all([submission]))) == 1
    assert "100 / 100" in report.terminal(result)
    assert (result.format, result.status, result.score, result.max_score) == (1, "graded", 100, 100)
    assert result.for_student().staff is None


def test_grading_a_class(released, monkeypatch):
    monkeypatch.chdir(released / "course")
    shutil.make_archive("submissions", "zip", released / "submissions")
    shutil.copy(released / "roster.csv", "gradebook.csv")
    assignment = load_course(".").assignment("plain")
    outcome = grade_class(assignment, "submissions.zip", "graded/plain", Settings(rosters=["gradebook.csv"]))
    grades = [(grade.student, grade.status, grade.score) for grade in outcome.grades]
    assert grades[:2] == [("0001", "graded", 10), ("0002", "graded", 4)]
    assert (list(outcome.moves), list(outcome.unmatched)) == ([], [])
    assert all(isinstance(notice, str) for notice in outcome.notices)
