"""The rubric's rules on lateness, attempts and hidden results, as hosts are told them."""

import json
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from grader.config.policies import Attempts, LatePolicy
from grader.hosts import autolab, gradescope, prairielearn, vpl
from grader.hosts.job import MAX_REPORT_LENGTH, HostConfig, HostJob, HostOutcome
from grader.models.result import CheckResult, Finding, Metric, QuestionResult, Result
from tests.hosts.twice_course import COURSE

CHECKS = (CheckResult("Public", "passed", 0, public=True), CheckResult("Secret title", "failed", 1))
QUESTION = QuestionResult(id="twice", title="Twice", score=60, max_score=100, checks=CHECKS)
RESULT = Result(
    assignment="twice",
    title="Twice",
    student="s",
    status="graded",
    score=60,
    max_score=100,
    questions=(QUESTION,),
)
PAST, FUTURE = datetime(2020, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def assignment(make_course):
    return make_course(COURSE).assignment("twice")


@pytest.fixture
def run_host(assignment, tmp_path, monkeypatch):
    """Return a host's output for a fixed result."""

    def run_host(host, attempts=None, late=None, released=False, result=RESULT, **metadata):
        monkeypatch.setattr(HostJob, "grade", lambda *_: HostOutcome(result))
        rubric = replace(assignment.rubric, attempts=attempts or Attempts())
        job = HostJob(
            HostConfig("", "twice", released=released),
            replace(assignment, rubric=rubric, late=late or LatePolicy()),
        )
        metadata = {"created_at": "2020-01-02T10:00:30.5-08:00"} | metadata
        (tmp_path / "submission_metadata.json").write_text(json.dumps(metadata))
        output = host.grade_submission(job, tmp_path, "0", "100")
        return json.loads(output) if host in (gradescope, prairielearn) else output

    return run_host


@pytest.mark.parametrize(
    ("rule", "visibility"), [("after_deadline", "after_due_date"), ("when_released", "after_published")]
)
def test_gradescope_withholds_hidden_results(run_host, rule, visibility):
    results = run_host(gradescope, Attempts(show_hidden=rule))
    public, *others = results["tests"]
    assert results["score"] == 60
    assert {test["visibility"] for test in others} == {visibility}
    assert (public["visibility"], public["status"]) == ("visible", "passed")
    assert "60" not in json.dumps(public)
    assert "Secret title" not in json.dumps([public, results["output"]])


@pytest.mark.parametrize("host", [autolab, vpl])
@pytest.mark.parametrize(
    ("rule", "late", "released", "is_visible"),
    [
        ("when_released", LatePolicy(PAST), False, False),
        ("when_released", None, True, True),
        ("after_deadline", None, False, False),
        ("after_deadline", LatePolicy(PAST), False, True),
        ("after_deadline", LatePolicy(PAST, extensions={"sample-02": FUTURE}), False, False),
    ],
)
def test_other_hosts_get_no_mark_while_it_is_withheld(run_host, host, rule, late, released, is_visible):
    output = str(run_host(host, Attempts(show_hidden=rule), late, released))
    assert ("60" in output, "Secret title" in output, "withheld" not in output) == (is_visible,) * 3


@pytest.mark.parametrize(
    ("user", "score"),
    [
        ({"email": "sample-01@example.org", "assignment": {"due_date": "2020-01-05T00:00:00Z"}}, 48),
        ({"email": "Sample-02@example.org"}, 60),
        ({"assignment": {"due_date": "2020-01-02T00:00:00Z"}}, 54),
        ({"assignment": {"due_date": "2020-01-02T18:00:00Z"}}, 60),
    ],
)
def test_gradescope_computes_lateness_from_submission_time(run_host, user, score):
    late = LatePolicy(PAST, percent_per_day=10, extensions={"sample-02@example.org": FUTURE})
    results = run_host(gradescope, late=late, users=[user], assignment={"due_date": "2020-01-05T00:00:00Z"})
    assert results["score"] == score


@pytest.mark.parametrize(
    ("attempts", "score", "graded"),
    [
        (Attempts(), 60, True),
        (Attempts(counts="best"), 90, True),
        (Attempts(limit=3), 60, True),
        (Attempts(limit=2), 30, False),
        (Attempts(limit=2, counts="best"), 90, False),
    ],
)
def test_gradescope_attempt_count_excludes_autograder_errors(run_host, attempts, score, graded):
    earlier = [
        {"submission_time": "2020-01-01T03:00:00Z", "score": "30.0", "autograder_error": False},
        {"submission_time": "2020-01-01T02:00:00Z", "score": 0, "autograder_error": True},
        {"submission_time": "2020-01-01T01:00:00Z", "score": 90, "autograder_error": False},
    ]
    results = run_host(gradescope, attempts, previous_submissions=earlier)
    assert (results["score"], "not graded" not in results["output"]) == (score, graded)


def test_a_written_answer_is_left_for_staff(run_host):
    essay = QuestionResult(id="essay", title="Essay", score=None, max_score=50, written="Words")
    result = replace(RESULT, max_score=150, questions=(QUESTION, essay))
    assert run_host(prairielearn, result=result)["score"] == 0.6
    assert run_host(autolab, result=result).endswith('{"scores": {"twice": 60}}\n')
    assert "Grade :=>>" not in run_host(vpl, result=result)
    assert [test["name"] for test in run_host(gradescope, result=result)["tests"]] == ["Report", "Twice"]


def test_long_report_is_truncated(run_host):
    notes = (Finding("note", "n", "\U0001f600" * MAX_REPORT_LENGTH),) * 9
    assert len(json.dumps(run_host(prairielearn, result=replace(RESULT, findings=notes)))) < 1_000_000


@pytest.mark.parametrize(
    ("late", "dates", "expected"),
    [
        (LatePolicy(PAST, extensions={"s2": FUTURE}), {"due_date": PAST}, "after_published"),
        (
            LatePolicy(PAST, extensions={"s2": FUTURE}),
            {"due_date": PAST, "late_due_date": FUTURE},
            "after_due_date",
        ),
        (LatePolicy(FUTURE), {"due_date": FUTURE}, "after_due_date"),
        (LatePolicy(FUTURE), {"due_date": PAST}, "after_published"),
        (LatePolicy(FUTURE), {}, "after_published"),
        (LatePolicy(PAST), {"due_date": PAST}, "after_due_date"),
    ],
)
def test_gradescope_releases_nothing_before_the_last_extension_ends(run_host, late, dates, expected):
    iso_dates = {key: date.isoformat() for key, date in dates.items()}
    results = run_host(gradescope, Attempts(show_hidden="after_deadline"), late, assignment=iso_dates)
    assert {test["visibility"] for test in results["tests"][1:]} == {expected}


def test_gradescope_leaderboard_is_withheld_with_hidden_results(run_host):
    check = CheckResult("Secret title", "passed", 1, metrics=(Metric("loss", 0.25, lower_is_better=True),))
    result = replace(RESULT, questions=(replace(QUESTION, checks=(check,)),))
    assert run_host(gradescope, result=result)["leaderboard"] == [
        {"name": "loss", "value": 0.25, "order": "asc"}
    ]
    assert "leaderboard" not in run_host(gradescope, Attempts(show_hidden="when_released"), result=result)
