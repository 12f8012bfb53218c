import pytest

from grader.config.metric_score import MetricScore
from grader.models.errors import CourseError


def test_thresholds_can_fall_and_be_steps():
    loss = MetricScore("loss", {2.0: 0.5, 1.0: 1})
    assert loss.is_lower_better(False)
    assert [loss.compute_credit(value, True) for value in (2.1, 2, 1.5, 1, 0)] == [0, 0.5, 0.75, 1, 1]
    assert MetricScore("loss", loss.thresholds, interpolate=False).compute_credit(1.5, True) == 0.5


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ("{0.8: 0.5}", "no threshold earns all"),
        ("{0.7: 0.5, 0.8: 1, 0.9: 0.6}", "only rise or only fall"),
        ("{high: 1}", "'high' is not a number"),
        ("{0.8: 0.5, 0.80: 1}", "listed twice"),
        ("{0.9: 10}", "at most 1"),
    ],
)
def test_invalid_thresholds_are_rejected(make_course, thresholds, message):
    score = f"{{metric: accuracy, thresholds: {thresholds}}}"
    rubric = f"title: T\nquestions:\n  model: {{points: 10, checks: test_hw.py, score: {score}}}"
    with pytest.raises(CourseError, match=message):
        make_course({"assignments/hw/rubric.yaml": rubric}).assignment("hw")
