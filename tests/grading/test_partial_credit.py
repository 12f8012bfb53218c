import pytest

from grader import report
from grader.grading.scoring import redact_hidden_results
from grader.models.result import Metric, Result
from tests.result_helpers import get_question, get_scores

RUBRIC = """
    title: Credit
    limits: {cpu_seconds: 0.2}
    questions:
      staged: {points: 8, checks: test_hidden.py::test_staged, public: test_public.py}
      model:
        points: 10
        checks: test_hidden.py::test_model
        score: {metric: accuracy, thresholds: {0.8: 0.5, 0.9: 1}}
"""
HIDDEN_CHECKS = """
    from grader.checks import report_metric, set_credit

    def test_staged(student):
        credit = student.staged(31337)
        set_credit(credit, "The input was 31337.")
        if credit == 0.25:
            assert student.staged(0) == 1
        if credit == 0.3:
            student.staged(-1)
        if credit == 0.35:
            misspelled_name

    def test_model(student):
        if (accuracy := student.model()) is not None:
            report_metric("accuracy", accuracy)
"""
PUBLIC_CHECKS = """
    from grader.checks import set_credit

    def test_example(student):
        set_credit(student.staged(1) == 1, "Public <b>advice</b>.")
"""


def format_solution(credit="1", accuracy="0.95"):
    return (
        f"def staged(x):\n    while x < 0:\n        pass\n    return {credit}\n"
        f"def model():\n    return {accuracy}\n"
    )


@pytest.fixture(scope="module")
def grade(homework):
    checks = {"test_hidden.py": HIDDEN_CHECKS, "test_public.py": PUBLIC_CHECKS}
    grade_source = homework(RUBRIC, checks, format_solution())
    return lambda **values: grade_source(format_solution(**values))


@pytest.mark.parametrize(
    ("credit", "verdict", "score"),
    [
        ("1", "passed", 8),
        ("sum([0.1] * 3) + 0.7 + 2e-16", "passed", 8),
        ("0.5", "partial", 4),
        ("0.99999", "partial", 7.99),
        ("0", "failed", 0),
        ("0.25", "partial", 2),  # An assertion fails afterwards.
        ("0.3", "timed_out", 0),
    ],
)
def test_credit_sets_the_verdict_and_the_score(grade, credit, verdict, score):
    result = grade(credit=credit)
    question = get_question(result, "staged")
    assert (question.checks[-1].verdict, question.score) == (verdict, score)
    assert Result.from_json(result.to_json()) == result


@pytest.mark.parametrize("credit", ["float('nan')", "1.01", "-0.1", "'1'", "None"])
def test_invalid_credit_holds_the_result(grade, credit):
    result = grade(credit=credit)
    assert (result.status, result.score) == ("held", None)
    assert "not a number from 0 to 1" in result.staff.held_reason


def test_credit_does_not_hide_a_bug_in_the_check(grade):
    assert "NameError" in grade(credit="0.35").staff.held_reason


@pytest.mark.parametrize("credit", ["1", "0.5", "0"])
def test_hidden_message_reaches_only_staff(grade, credit):
    result = grade(credit=credit)
    assert "The input was 31337." in get_question(result, "staged").checks[-1].staff.message
    assert b"31337" not in result.for_student().to_json()
    assert "Public &lt;b&gt;advice" in report.html(result.for_student())


@pytest.mark.parametrize(
    ("accuracy", "score"),
    [("0.79", 0), ("0.7 + 0.1", 5), ("0.85", 7.5), ("0.9", 10), ("float('nan')", 0), ("float('inf')", 0)],
)
def test_metric_is_scored_between_thresholds(grade, accuracy, score):
    assert get_scores(grade(accuracy=accuracy))["model"] == score


@pytest.mark.parametrize("accuracy", ["None", "'0.95'"])
def test_check_without_the_scored_metric_holds_the_result(grade, accuracy):
    assert "report_metric('accuracy'" in grade(accuracy=accuracy).staff.held_reason


def test_metric_is_reported_and_withheld_with_hidden_results(grade):
    result = grade(accuracy="0.7125")
    question = get_question(result, "model")
    assert question.checks[0].metrics == (Metric("accuracy", 0.7125),)
    assert not question.findings
    assert "0.7125. Thresholds of `accuracy`: 0.8 earns 50%" in report.markdown(result.for_student())
    assert b"0.7125" not in redact_hidden_results(result).to_json()
