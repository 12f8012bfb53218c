import threading
from datetime import datetime

import pytest

from grader.server.lti.results import LmsResult, describe_discrepancy, describe_possible_cap
from grader.server.tables import Delivery
from tests.server.clients import wait_until
from tests.server.markers import canvas_only
from tests.server.mock_platform import AGS, CANVAS, INSTRUCTOR, LEARNER
from tests.server.sample_course import HALF, RIGHT, WRONG

SCORES = "/items/plain/scores"


@pytest.mark.parametrize("platform", ["moodle", "canvas"], indirect=True)
def test_quick_changes_of_grade_respect_the_platforms_rules(course):
    student, platform = course.launch_student("s1", "plain"), course.platform
    student.submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    student.submit_and_wait("plain", HALF)
    course.wait_for_scores("s1", "plain", [10, 4])
    assert platform.rejections == []
    assert platform.requests.count("/token") == 1
    assert list(platform.attempts_used.values()) == ([2] if platform.flavour == "canvas" else [])


def test_send_is_retried_after_outage_throttling_and_revoked_token(course):
    platform = course.platform
    platform.scripted["/token"] = [(400, "try later", {})]
    platform.scripted[SCORES] = [(503, "", {}), (401, "", {}), (403, "Rate Limit Exceeded", {})]
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    assert platform.requests.count("/token") == 3
    wait_until(lambda: "Grades sent to the LMS: 1" in course.staff.get_text("a/plain/class"))


def test_retry_after_is_honoured_and_staff_see_the_wait(course):
    course.platform.scripted[SCORES] = [(429, "slow down", {"Retry-After": "600"})]
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    wait_until(lambda: "Retrying" in course.staff.get_text("a/plain/class"))
    course.launch_student("s2", "plain").submit_and_wait("plain", HALF)
    assert "Under way: 2" in course.staff.get_text("a/plain/class")
    assert course.platform.requests.count(SCORES) == 1
    course.staff.submit_form("a/plain/resend")
    course.wait_for_scores("s1", "plain", [10])
    course.wait_for_scores("s2", "plain", [4])


def test_a_refused_grade_is_shown_to_staff_and_not_retried(course):
    course.platform.scripted[SCORES] = [(422, "<b>This assignment is unpublished</b>", {})]
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    wait_until(lambda: "1 grade did not reach the LMS" in course.staff.get_text("a/plain/class"))
    assert "Refused" in course.staff.get_text(course.staff.get_review_path("plain", "s1"))
    assert "<b>This assignment is unpublished</b>" in course.staff.get_text("a/plain/class")
    assert "Under way: 0" in course.staff.get_text("a/plain/class")
    course.staff.submit_form("a/plain/resend")
    course.wait_for_scores("s1", "plain", [10])


def test_grade_changed_during_send_is_sent_again(course):
    student, platform = course.launch_student("s1", "plain"), course.platform
    proceed = threading.Event()
    platform.before_score = proceed.wait
    student.submit_and_wait("plain", RIGHT)
    wait_until(lambda: SCORES in platform.requests)
    student.submit_and_wait("plain", WRONG)
    student.submit_and_wait("plain", HALF)
    proceed.set()
    course.wait_for_scores("s1", "plain", [10, 4])


def test_score_includes_submission_time_and_is_not_sent_for_staff(course):
    course.staff.submit_and_wait("plain", RIGHT)
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    ((score,),) = course.platform.gradebook.values()
    assert datetime.fromisoformat(score["submission"]["submittedAt"]) < datetime.fromisoformat(
        score["timestamp"]
    )
    assert list(course.staff.get_grades("plain")) == ["s1"]


def test_a_grade_waits_for_a_gradebook_column(course, make_client):
    claims = course.platform.build_claims("s1", "plain") | {AGS + "claim/endpoint": None}
    make_client().launch(course.platform, claims).submit_and_wait("plain", RIGHT)
    assert "no gradebook column for 1 student" in course.staff.get_text("a/plain/class")
    course.launch_student("s1", "plain")
    course.wait_for_scores("s1", "plain", [10])


@canvas_only
def test_canvas_gets_a_new_submission_per_attempt_but_not_per_resend(course, site):
    student = course.launch_student("s1", "plain")
    student.submit_and_wait("plain", RIGHT)
    course.wait_for_scores("s1", "plain", [10])
    student.submit_and_wait("plain", RIGHT + "\nunused = 1\n")
    course.wait_for_scores("s1", "plain", [10, 10])
    wait_until(lambda: "Under way: 0" in course.staff.get_text("a/plain/class"))
    with site.database.write() as db:
        delivery = db.query(Delivery).filter(Delivery.line_item.startswith(course.platform.url)).one()
        delivery.due = delivery.stamp
    course.wait_for_scores("s1", "plain", [10, 10, 10])
    (scores,) = course.platform.gradebook.values()
    assert [score[CANVAS]["new_submission"] for score in scores] == [True, True, False]
    assert scores[0]["submission"]["submittedAt"] < scores[1]["submission"]["submittedAt"]


@canvas_only
def test_canvas_gets_no_late_submission_if_the_rubric_has_a_late_penalty(course):
    course.platform.due_dates = dict.fromkeys(("s1", "s2"), "2020-06-01T10:00:00Z")
    for user_id, assignment_id, expected_score in (("s1", "best", 5), ("s2", "plain", 10)):
        course.launch_student(user_id, assignment_id).submit_and_wait(assignment_id, RIGHT)
        course.wait_for_scores(user_id, assignment_id, [expected_score])
    (penalized,), (unpenalized,) = course.platform.gradebook.values()
    assert (penalized[CANVAS]["new_submission"], "submission" in penalized) == (False, False)
    assert (unpenalized[CANVAS]["new_submission"], "submission" in unpenalized) == (True, True)


def test_staff_see_an_override_until_it_is_removed(course):
    course.platform.scopes.append(AGS + "scope/result.readonly")
    course.platform.overrides["s1"] = 55
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    expected = "10 / 10 was sent, but the LMS has 55 / 100"
    wait_until(lambda: expected in course.staff.get_text("a/plain/class"))
    assert "Grades sent to the LMS: 0" in course.staff.get_text("a/plain/class")
    assert expected in course.staff.get_text(course.staff.get_review_path("plain", "s1"))
    course.platform.overrides.clear()
    course.staff.submit_form("a/plain/verify")
    wait_until(lambda: "Grades sent to the LMS: 1" in course.staff.get_text("a/plain/class"))
    assert course.platform.rejections == []


def test_a_capped_or_missing_score_is_a_discrepancy():
    delivery = Delivery(score=11, maximum=10)
    assert "capped" in describe_discrepancy(delivery, "7", [LmsResult(7, 100, 100)])
    assert "no score" in describe_discrepancy(delivery, "7", [LmsResult(8, 110, 100)])
    assert describe_discrepancy(delivery, "7", [LmsResult(7, 110, 100)]) == ""
    assert "capped" in describe_possible_cap(delivery)


def test_staff_see_a_refusal_reason_from_the_status_line(course):
    course.platform.scripted[SCORES] = [((400, "Incorrect score received"), "", {})]
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    wait_until(lambda: "400 Incorrect score received" in course.staff.get_text("a/plain/class"))


def test_a_role_switch_limits_only_its_session_until_staff_confirm_a_demotion(course, make_client):
    teacher, switched = (
        make_client().launch(course.platform, course.platform.build_claims("t2", "plain", [role]))
        for role in (INSTRUCTOR, LEARNER)
    )
    switched.submit_and_wait("plain", RIGHT)
    assert "student view" in switched.get_text("a/plain")
    assert switched.get("a/plain/class").status_code == 403
    assert teacher.get("a/plain/class").status_code == 200
    assert course.staff.get_grades("plain") == {}
    assert course.platform.gradebook == {}
    assert "Sample t2 is staff here" in course.staff.get_text("a/plain/class")
    course.staff.submit_form(f"a/plain/demote/{course.staff.get_member_id('Sample t2')}")
    course.wait_for_scores("t2", "plain", [10])
    assert teacher.get("a/plain/class").status_code == 403
