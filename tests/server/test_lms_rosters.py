"""Rosters, due dates and provisional scores from and to the LMS."""

import pytest

from tests.server.clients import BrowserClient, get_page_text, wait_until
from tests.server.markers import canvas_only
from tests.server.mock_platform import INSTRUCTOR, LEARNER, NRPS
from tests.server.sample_course import ESSAY, RIGHT


def make_membership(user, role=LEARNER, **fields):
    return {"user_id": user, "roles": [role], "name": f"Sample {user}", "email": None, **fields}


def offer_roster(course, members):
    """Let the platform offer `members`, and launch as staff, which tells the service."""
    course.platform.scopes.append(NRPS + "scope/contextmembership.readonly")
    course.platform.members = members
    claims = course.platform.build_claims("instructor", "best", [INSTRUCTOR])
    BrowserClient(course.owner.url).launch(course.platform, claims)
    wait_until(lambda: "Sample s1" in course.staff.get_text("people"))


def test_a_student_who_never_launched_gets_a_zero_or_an_extension(course):
    members = [
        make_membership("s1"),
        make_membership("teacher", INSTRUCTOR),
        make_membership("dropped", status="Inactive"),
        make_membership("s2", "Learner", status="Active"),
        make_membership("s3", lis_person_sourcedid="0099"),
    ]
    offer_roster(course, members)
    staff = course.staff
    assert {key: row["status"] for key, row in staff.get_grades("best").items()} == dict.fromkeys(
        ("s1", "s2", "s3"), "missing"
    )
    assert "0099" in staff.get_text("people")
    staff.submit_form(f"{staff.get_review_path('best', 's1')}/missing", {"score": "0"})
    course.wait_for_scores("s1", "best", [0])
    staff.submit_form(f"{staff.get_review_path('best', 's2')}/extension", {"until": "2999-01-01"})
    course.launch_student("s2", "best").submit_and_wait("best", RIGHT)
    course.wait_for_scores("s2", "best", [10])
    course.launch_student("s1", "best").submit_and_wait("best", RIGHT)
    course.wait_for_scores("s1", "best", [0, 5])
    assert not course.platform.rejections


def test_a_student_number_that_gives_an_extension_updates_the_lms(course):
    offer_roster(course, [make_membership("s1")])
    course.launch_student("s1", "best").submit_and_wait("best", RIGHT)
    course.wait_for_scores("s1", "best", [5])
    course.platform.members = [make_membership("s1", lis_person_sourcedid="42")]
    course.staff.submit_form("sync-roster")
    course.wait_for_scores("s1", "best", [5, 10])


def test_an_update_removes_nobody_and_reports_failures(course):
    offer_roster(course, [make_membership("s1"), make_membership("s2")])
    platform, staff = course.platform, course.staff
    platform.members = [make_membership("s2"), make_membership("s3")]
    text = get_page_text(staff.submit_form("sync-roster"))
    assert "New here: 1. No longer in the LMS, and kept here: Sample s1." in text
    other_host = platform.url.replace("localhost", "127.0.0.1")
    platform.scripted["/members"] = [
        (503, "Down", {}),
        (200, {"members": [make_membership("s4")]}, {"Link": f'<{other_host}/members>; rel="next"'}),
    ]
    assert "answered 503" in get_page_text(staff.post("sync-roster"))
    assert "another host" in get_page_text(staff.post("sync-roster"))
    assert list(staff.get_grades("best")) == ["s1", "s2", "s3"]


@canvas_only
def test_the_due_date_from_canvas_extends_the_deadline(course):
    due_dates = course.platform.due_dates
    due_dates["s1"] = "$Canvas.assignment.dueAt.iso8601"
    course.launch_student("s1", "best").submit_and_wait("best", RIGHT)
    course.wait_for_scores("s1", "best", [5])
    due_dates["s1"] = "2998-06-01T10:00:00Z"
    assert "01 Jun 2998, 12:00" in course.launch_student("s1", "best").get_text("a/best")
    course.wait_for_scores("s1", "best", [5, 10])
    assert "The due date is" in course.staff.get_text(course.staff.get_review_path("best", "s1"))


@canvas_only
def test_the_due_date_from_canvas_stands_in_for_a_missing_deadline_and_delays_release(course):
    course.platform.due_dates = {"s1": "2020-06-01T10:00:00Z", "s2": "3000-06-01T10:00:00Z"}
    assert "01 Jun 2020, 12:00 CEST . The deadline has passed" in course.launch_student(
        "s1", "plain"
    ).get_text("a/plain")
    course.launch_student("s2", "timed")
    text = course.launch_student("s1", "timed").get_text("a/timed")
    assert "Due Tue 01 Jan 2999" in text
    assert "shown after Sun 01 Jun 3000" in text


@pytest.mark.parametrize(
    ("platform", "expected"),
    [("canvas", [(10, "PendingManual"), (10, "FullyGraded")]), ("moodle", [(10, "FullyGraded")])],
    indirect=["platform"],
)
def test_pending_manual_is_sent_only_where_the_score_is_kept(course, expected):
    course.launch_student("s1", "essay").submit_and_wait("essay", RIGHT + ESSAY)
    if expected[1:]:
        course.wait_for_scores("s1", "essay", [10])
    course.staff.submit_form(
        f"{course.staff.get_review_path('essay', 's1')}/marks", {"attempt": 1, "score:why": "0"}
    )
    course.wait_for_scores("s1", "essay", [10] * len(expected))
    scores = course.platform.gradebook["/items/essay", "s1"]
    assert [(score["scoreGiven"], score["gradingProgress"]) for score in scores] == expected
    assert not course.platform.rejections
