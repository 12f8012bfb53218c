"""`grader canvas` against a mock of Canvas's REST API."""

from contextlib import closing

import pytest
from click.testing import CliRunner

from grader.cli import main
from tests.gradebook.classroom import LATE_POLICY, SOURCE_BY_SCORE, SUMS_RUBRIC, read_marks, replace_in_file
from tests.gradebook.mock_canvas import TOKEN, MockCanvas
from tests.lms.samples import write_file

pytest.importorskip("canvasapi", reason="needs the extra `canvas`")

THROTTLED = b"403 Forbidden (Rate Limit Exceeded)"
TWO_DAYS_LATE = "2027-03-03T20:00:00Z"


@pytest.fixture
def canvas(monkeypatch):
    monkeypatch.setattr("grader.lms.canvas_transport.RETRY_DELAYS", (0, 0, 0))
    with closing(MockCanvas()) as mock:
        mock.add_student(101, SOURCE_BY_SCORE[100])
        mock.add_student(102, SOURCE_BY_SCORE[60])
        mock.add_student(103)
        yield mock


@pytest.fixture
def run_canvas(canvas, sums_course, grader_start_options, output_directory):
    def run_command(*options, status=0, token=TOKEN, url=canvas.url, directory=output_directory):
        arguments = ["canvas", "sums", url, "--out", directory, "--course", sums_course, *options]
        result = CliRunner(env={"CANVAS_API_TOKEN": token}).invoke(
            main, list(map(str, arguments)), catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        assert token not in result.output
        return result.output

    return run_command


def test_without_the_flag_nothing_is_posted(run_canvas, canvas, output_directory):
    output = run_canvas()
    assert (
        "To be posted, with --post:\n  101 (Sample Student 101): 50\n  102 (Sample Student 102): 30" in output
    )
    assert read_marks(output_directory) == {"101": 100, "102": 60, "103": "missing"}
    assert {method for method, _ in canvas.requests} == {"GET"}


@pytest.mark.parametrize("upload_status", [201, 302])
def test_repeating_posts_only_what_changed(run_canvas, canvas, tmp_path, upload_status):
    canvas.upload_status = upload_status
    run_canvas("--post")
    assert canvas.get_scores() == {101: 50, 102: 30, 103: None}
    assert "<strong>60</strong> / 100" in canvas.submissions[102]["submission_comments"][0]["report"]
    download_count = len(canvas.file_host_headers)
    assert "Already posted: 2." in run_canvas("--post", "--regrade")
    assert len(canvas.file_host_headers) == download_count
    assert "Already posted: 2." in run_canvas("--post", directory=tmp_path / "another")
    canvas.submit(102, SOURCE_BY_SCORE[40])
    run_canvas("--post")
    assert (canvas.get_scores()[102], canvas.count_comments()) == (20, [1, 2, 0])


def test_the_token_reaches_neither_the_file_host_nor_the_disk(run_canvas, canvas, output_directory):
    run_canvas("--post")
    assert len(canvas.file_host_headers) == 4
    assert not [headers for headers in canvas.file_host_headers if "authorization" in headers.lower()]
    assert not [
        path for path in output_directory.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize("change", [{"entered_score": 45.0}, {"entered_score": None}, {"excused": True}])
def test_a_change_in_canvas_is_kept(run_canvas, canvas, change):
    run_canvas("--post")
    canvas.submit(102, SOURCE_BY_SCORE[40])
    canvas.submissions[102] |= change
    assert "Left as they are in Canvas:\n  102" in run_canvas("--post")
    assert canvas.submissions[102].items() >= change.items()
    assert canvas.count_comments() == [1, 1, 0]
    run_canvas("--post", "--overwrite=102")
    assert canvas.get_scores()[102] == (30 if "excused" in change else 20)


@pytest.mark.parametrize("change", [{"entered_score": 45.0}, {"excused": True}, {"attempt": 2}])
def test_a_change_during_the_run_is_kept(run_canvas, canvas, change):
    canvas.before_request = lambda method, path: method == "PUT" and canvas.submissions[102].update(change)
    run_canvas("--post")
    assert canvas.count_comments() == [1, 0, 0]


def test_a_student_cannot_imitate_our_comment(run_canvas, canvas):
    comment = {"author_id": 101, "comment": "Grade: 0 / 50. Text. [numgrade abc]"}
    canvas.submissions[101] |= {"entered_score": 0.0, "submission_comments": [comment]}
    assert "someone entered 0 in Canvas" in run_canvas("--post")
    assert canvas.get_scores()[101] == 0


@pytest.mark.parametrize("has_own_deadline", [True, False])
def test_each_student_has_their_own_due_date(
    run_canvas, canvas, sums_course, output_directory, has_own_deadline
):
    if not has_own_deadline:
        replace_in_file(sums_course / "course.yaml", LATE_POLICY, "late: {percent_per_day: 10}\n")
    canvas.add_student(104, SOURCE_BY_SCORE[100], submitted_at=TWO_DAYS_LATE)
    canvas.add_student(
        105, SOURCE_BY_SCORE[100], submitted_at=TWO_DAYS_LATE, cached_due_date="2027-03-02T21:00:00Z"
    )
    canvas.add_student(106, SOURCE_BY_SCORE[100], submitted_at=TWO_DAYS_LATE, late_policy_status="none")
    canvas.add_student(107, SOURCE_BY_SCORE[100], submitted_at=TWO_DAYS_LATE, cached_due_date=None)
    canvas.add_student(108, SOURCE_BY_SCORE[100], submitted_at=TWO_DAYS_LATE)
    run_canvas(
        "--roster", write_file(output_directory.parent / "extensions.csv", "id,extension\nS108,2 days\n")
    )
    assert list(read_marks(output_directory).values())[2:7] == [
        80,
        90,
        100,
        80 if has_own_deadline else 100,
        100,
    ]


def test_throttling_and_failures_lose_and_duplicate_nothing(run_canvas, canvas):
    canvas.failures = [
        ("GET", "submissions$", 429, b"", False),
        ("GET", "submissions$", 403, THROTTLED, False),
        ("GET", "download$", 503, b"", False),
        ("GET", "download$", None, b"", False),
        ("POST", "101/comments", 500, b"", False),
        ("PUT", "101$", 403, THROTTLED, False),
        ("PUT", "101$", 504, b"", True),
        ("PUT", "102$", 500, b"", False),
        ("PUT", "102$", None, b"", True),
    ]
    assert "Posted:\n  101 (Sample Student 101): 50\n  102" in run_canvas("--post")
    assert not canvas.failures
    assert (canvas.get_scores(), canvas.count_comments()) == ({101: 50, 102: 30, 103: None}, [1, 1, 0])


def test_one_failure_does_not_stop_the_class(run_canvas, canvas, output_directory):
    canvas.add_student(104, SOURCE_BY_SCORE[40])
    canvas.failures = [
        ("GET", "files/1/", 404, b"", False),
        ("PUT", "102$", 422, b"Closed grading period", False),
    ]
    output = run_canvas("--post", status=1)
    assert "Closed grading period" in output
    assert "secret" not in output
    assert (read_marks(output_directory)["101"], canvas.count_comments()) == ("held", [0, 0, 0, 1])
    run_canvas("--post")
    assert canvas.count_comments() == [1, 1, 0, 1]


def test_a_group_grade_is_posted_only_if_it_suits_every_member(run_canvas, canvas, output_directory):
    for user_id in (102, 103):
        canvas.submissions[user_id] |= {
            key: canvas.submissions[102][key] for key in ("attempt", "submitted_at", "attachments")
        } | {"group": {"id": 7, "name": "Sample team"}}
    run_canvas("--post")
    assert (canvas.get_scores(), canvas.count_comments()) == ({101: 50, 102: 30, 103: 30}, [1, 1, 1])
    write_file(output_directory / "marks.csv", "student,question,score,reason\n103,total,10,Did no work\n")
    assert "to the whole group" in run_canvas("--post")
    assert canvas.get_scores() == {101: 50, 102: 30, 103: 30}
    canvas.assignment["grade_group_students_individually"] = True
    run_canvas("--post")
    assert canvas.get_scores() == {101: 50, 102: 30, 103: 5}


def test_withheld_results_are_not_posted_before_the_last_due_date(run_canvas, canvas, sums_course):
    write_file(
        sums_course / "assignments/sums/rubric.yaml", SUMS_RUBRIC + "attempts: {show_hidden: after_deadline}"
    )
    canvas.submissions[103]["cached_due_date"] = "2999-01-01T00:00:00Z"
    assert "withholds results until 2999" in run_canvas("--post", status=1)
    assert canvas.count_comments() == [0, 0, 0]


def test_errors_name_their_cause(run_canvas, canvas):
    assert "does not accept the token" in run_canvas(token="wrong-token", status=1)
    assert "has a space" in run_canvas(token="two\nlines", status=1)
    assert "not the address of a Canvas assignment" in run_canvas(url=canvas.base_url, status=1)
    assert "no such course" in run_canvas(url=canvas.url.replace("345", "999"), status=1)
    canvas.failures = [("GET", "submissions$", 401, {"errors": []}, False)]
    assert "lacks the permission" in run_canvas(status=1)
    canvas.failures = [("GET", "submissions$", 403, THROTTLED, False)] * 4
    assert "keeps throttling" in run_canvas(status=1)
    canvas.failures = [("GET", "late_policy$", 403, {"errors": []}, False)]
    assert "Reading the late policy failed" in run_canvas(status=1)
    canvas.late_policy = {"late_submission_deduction_enabled": True, "late_submission_deduction": 5.0}
    assert "penalised twice" in run_canvas(status=1)
    canvas.assignment["grading_type"] = "pass_fail"
    assert "not graded in points" in run_canvas(status=1)
