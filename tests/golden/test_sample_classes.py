"""The sample classes' marks, verdicts, findings and reports equal those stored in `expected/`.

After an intended change, run this file with NUMGRADE_UPDATE_GOLDEN=1 and review the diff.
"""

import csv
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from grader import read_submission, report
from tests.course.samples import ASSIGNMENTS

EXPECTED = Path(__file__).with_name("expected")


def read_tracks(assignment_id):
    roster = ASSIGNMENTS / assignment_id / "roster.csv"
    return dict(csv.reader(roster.read_text(encoding="utf-8").splitlines())) if roster.exists() else {}


def format_result(result):
    lines = [f"{result.status} {result.score} {[finding.code for finding in result.findings]}"]
    for question in result.questions:
        verdicts = "".join(check.verdict[0] for check in question.checks)
        codes = [finding.code for finding in question.findings]
        lines.append(f"{question.id} {question.score} {verdicts} {codes} assumed={list(question.assumed)}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "assignment_id", sorted(path.parent.name for path in ASSIGNMENTS.glob("*/sample_class"))
)
def test_results_and_reports_are_unchanged(get_bundled_grader, assignment_id):
    if assignment_id == "network" and not find_spec("torch"):
        pytest.skip("needs torch: pip install -e '.[torch]'")
    tracks = read_tracks(assignment_id)
    actual = {"results": "", "reports": ""}
    for path in sorted((ASSIGNMENTS / assignment_id / "sample_class").glob("sample-*")):
        result = get_bundled_grader(assignment_id).grade(read_submission(path, track=tracks.get(path.stem)))
        actual["results"] += f"== {path.name}\n{format_result(result)}"
        actual["reports"] += f"== {path.name}\n{report.markdown(result)}\n"
    for kind, text in actual.items():
        golden_path = EXPECTED / f"{assignment_id}-{kind}.txt"
        if os.environ.get("NUMGRADE_UPDATE_GOLDEN"):
            golden_path.write_text(text, encoding="utf-8")
        assert text == golden_path.read_text(encoding="utf-8")
