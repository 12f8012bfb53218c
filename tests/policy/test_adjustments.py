"""Late penalties and manual marks."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from grader.config.policies import LatePolicy
from grader.models.errors import GraderError
from grader.models.result import Provenance, QuestionResult, Result
from grader.policy.late_penalty import apply_late_penalty
from grader.policy.manual_marks import ManualMark, apply_manual_marks

RESULT = Result(
    assignment="a",
    title="",
    student="s1",
    status="graded",
    score=80,
    max_score=100,
    questions=(
        QuestionResult(id="code", title="", score=80, max_score=90),
        QuestionResult(id="why", title="", score=None, max_score=10, written=""),
    ),
    provenance=Provenance("digest", "none", {}),
)
HELD = replace(RESULT, status="held", score=None, questions=())
DUE = datetime(2027, 3, 1, 22)
POLICY = LatePolicy(deadline=DUE, grace_minutes=10, percent_per_day=10, max_percent=25)


def apply_penalty_after(delay, policy=POLICY, result=RESULT, **options):
    return apply_late_penalty(
        result, policy, policy.deadline + timedelta(**delay), "Europe/Berlin", **options
    )


@pytest.mark.parametrize(
    ("delay", "score"),
    [
        ({"days": -3}, 80),
        ({"minutes": 10, "milliseconds": 999}, 80),
        ({"minutes": 10, "seconds": 1}, 72),
        ({"days": 1, "milliseconds": 999}, 72),
        ({"days": 1, "seconds": 1}, 64),
        ({"days": 40}, 60),
    ],
)
def test_late_days_round_up_and_penalty_is_capped(delay, score):
    result = apply_penalty_after(delay)
    assert result.score == score == 80 + sum(change.points for change in result.adjustments)


def test_a_penalty_on_the_possible_points_stops_at_zero():
    policy = replace(POLICY, percent_of="possible", max_percent=None)
    assert [apply_penalty_after({"days": days}, policy).score for days in (1, 9)] == [70, 0]


def test_times_are_compared_across_zones():
    scores = [
        apply_late_penalty(RESULT, POLICY, datetime(2027, 3, 1, h, tzinfo=UTC), "Europe/Berlin").score
        for h in (21, 22)
    ]
    assert scores == [80, 72]
    with pytest.raises(GraderError, match="timezone"):
        apply_late_penalty(RESULT, POLICY, datetime(2027, 3, 1, tzinfo=UTC), None)


def test_dst_change_adds_no_late_day():
    assert apply_penalty_after({"days": 1}, replace(POLICY, deadline=datetime(2027, 10, 30, 22))).score == 72


def test_extension_never_shortens_deadline():
    policy = replace(POLICY, extensions={"S1@Example.org": DUE + timedelta(days=2)})
    assert apply_penalty_after({"days": 2}, policy).score == 64
    assert apply_penalty_after({"days": 2}, policy, names=["s1@example.org"]).score == 80
    assert apply_penalty_after({"days": 2}, extension=timedelta(days=1)).score == 72
    assert apply_penalty_after({"days": -1}, extension=DUE - timedelta(days=5)).score == 80


def test_marks_replace_scores_and_finish_a_result():
    result = apply_manual_marks(
        RESULT, [ManualMark("why", 7.5, comment="Good."), ManualMark("code", 70, "Appeal")]
    )
    assert (RESULT.final, result.final, result.score) == (False, True, 77.5)
    assert [(question.score, question.comment) for question in result.questions] == [(70, ""), (7.5, "Good.")]


@pytest.mark.parametrize("raw_result", [RESULT, HELD])
def test_manual_total_takes_precedence(raw_result):
    result = apply_penalty_after(
        {"days": 2},
        result=apply_manual_marks(raw_result, [ManualMark(None, 50, "Oral exam"), ManualMark("code", 1)]),
    )
    assert (result.final, result.score) == (True, 50)


def test_nothing_but_a_total_gives_a_held_result_a_mark():
    result = apply_penalty_after(
        {"days": 2}, result=apply_manual_marks(HELD, [ManualMark("why", 5), ManualMark(comment="See me.")])
    )
    assert (result.status, result.score, result.comment) == ("held", None, "See me.")


def test_a_mark_on_another_submission_is_stale():
    marks = [ManualMark("why", 1, submission="older"), ManualMark("code", 1, submission="digest")]
    assert [change.stale for change in apply_manual_marks(RESULT, marks).adjustments] == [True, False]


@pytest.mark.parametrize("mark", [("why", 11), ("why", -1), ("why", float("nan")), ("wyh", 1), (None, 101)])
def test_invalid_mark_is_an_error(mark):
    with pytest.raises(GraderError):
        apply_manual_marks(RESULT, [ManualMark(*mark)])
