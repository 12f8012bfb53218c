"""Reports and the class page agree with the score that they show."""

import re

import pytest

from grader import read_submission, report
from grader.models.result import Example, Finding
from grader.models.submission import Submission
from grader.policy.manual_marks import ManualMark, apply_manual_marks
from grader.report.summary import summarise_result
from tests.conftest import ROOT
from tests.report.results import HELD, PERFECT, make_check, make_failed_question, make_question, make_result

UNMARKED = make_result(make_question("centre"), make_question("essay", None, written="Because.", checks=()))


def render_text(result):
    return " ".join(report.terminal(result).split())


def render_class_page(results, **options):
    return report.class_fragment(map(summarise_result, results), title="", link=str, **options)


@pytest.mark.parametrize("question", [None, "scale"])
def test_a_staff_zero_gets_no_praise(question):
    result = make_result(make_question("centre"), make_question("scale", assumed=("centre",)))
    text = render_text(apply_manual_marks(result, [ManualMark(question, 0, "Copied.")]))
    assert "Well done" not in text
    assert "Staff have set" in text
    assert "Well done" in render_text(PERFECT)


@pytest.mark.parametrize(
    ("passed_check", "expected"),
    [
        (make_check(public=True), "carry no points"),
        (make_check(kind="edge"), "only once a check on ordinary inputs"),
        (make_check(), "only when all of its checks pass"),
    ],
)
def test_zero_points_with_passed_checks_is_explained(passed_check, expected):
    question = make_question("centre", 0.0, checks=(passed_check, make_check("It is exact", "failed")))
    assert expected in render_text(make_result(question))


def test_a_held_report_gives_its_reason(get_bundled_grader):
    assert "on the course's side" in render_text(HELD)
    for submission, expected in (
        (Submission("sample", {}, refusal="'work.rar' is an archive other than a zip."), "other than a zip"),
        (Submission("sample", {"logreg.py": b"%PDF-1.7\n"}), "`logreg.py` is not Python code"),
    ):
        text = render_text(get_bundled_grader("logreg").grade(submission))
        assert expected in text
        assert "not your fault" not in text


def test_a_chart_names_the_function_that_was_replaced(get_bundled_grader):
    submission = read_submission(ROOT / "assignments/logreg/sample_class/sample-01.py")
    [code] = submission.files.values()
    negated = Submission("sample", {"logreg.py": code.replace(b"return -np.mean", b"return np.mean")})
    titles = [
        [plot.title for plot in get_bundled_grader("logreg").grade(work).questions[-1].plots]
        for work in (submission, negated)
    ]
    assert titles == [
        ["Your loss during training"],
        ["Your loss during training, if your compute_loss were right"],
    ]


def test_a_total_leaves_written_answers_unmarked():
    result = apply_manual_marks(UNMARKED, [ManualMark(None, 15, "Agreed.")])
    assert (result.final, result.score, result.questions[1].score) == (True, 15, None)
    assert re.search(r"\(essay\) not marked", render_text(result))
    assert "to mark" not in render_class_page([result])


def test_only_an_override_is_called_adjusted():
    marked = apply_manual_marks(UNMARKED, [ManualMark("essay", 5)])
    assert "adjusted" not in render_class_page([marked])
    assert "adjusted" in render_class_page([apply_manual_marks(marked, [ManualMark("centre", 5, "Appeal.")])])


def test_different_errors_are_in_different_groups():
    def make_failure(student, error):
        finding = Finding("error", "raised", "It raised ValueError.", example=Example("f(1)", error=error))
        return make_result(make_failed_question("centre", finding, behaviour="same"), student=student)

    errors = {"a": "ValueError: shapes differ", "b": "ValueError: empty", "c": "ValueError: empty"}
    page = render_class_page(make_failure(*item) for item in errors.items())
    assert re.findall(r'class="count">(\d+)', page) == ["2", "1"]


def test_students_with_one_name_are_labelled_by_key():
    results = [make_result(make_failed_question("centre"), student=key) for key in "abc"]
    page = render_class_page(results, names={"a": "Sample Twin", "b": "Sample Twin", "c": "Sample Other"})
    assert re.findall(r'#q-centre">([^<]+)', page) == ["Sample Other", "Sample Twin (a)", "Sample Twin (b)"]
