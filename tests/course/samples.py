"""Reads and grades the bundled assignments' sample classes.

Each test file's `SAMPLES` states the intended results. Unlike tests/golden, it cannot be regenerated.
"""

from grader.lms.submission_files import read_submission
from tests.conftest import ROOT

ASSIGNMENTS = ROOT / "assignments"


def list_sample_names(assignment):
    return {path.name for path in (ASSIGNMENTS / assignment / "sample_class").glob("sample-*")}


def read_sample(assignment, name, track=None):
    return read_submission(ASSIGNMENTS / assignment / "sample_class" / name, track=track)


def grade_sample(grader, submission):
    """Return the score, and the code of each question's first finding that is not a note."""
    result = grader.grade(submission)
    assert result.status == "graded", result.staff.held_reason
    first_findings = {q.id: q.findings[0] for q in result.questions if q.findings}
    return result.score, {
        key: finding.code for key, finding in first_findings.items() if finding.kind != "note"
    }
