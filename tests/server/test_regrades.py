"""Regrades, the grade history and regrade requests."""

import contextlib
import re

from sqlalchemy import event

from tests.server.clients import build_mark_form, get_input_value, get_page_text, wait_until
from tests.server.markers import sqlite_only
from tests.server.sample_course import HALF, RIGHT


@contextlib.contextmanager
def edit_file(site, assignment_id, name, old, new):
    """Replace `old` by `new` in a file of the assignment, and wait for each reload."""
    path = site.catalog.root / "assignments" / assignment_id / name
    original, fingerprint = path.read_text(), site.catalog.get(assignment_id).fingerprint
    path.write_text(original.replace(old, new))
    try:
        wait_until(lambda: site.catalog.get(assignment_id).fingerprint != fingerprint)
        yield
    finally:
        path.write_text(original)
        wait_until(lambda: site.catalog.get(assignment_id).fingerprint == fingerprint)


def get_grade(staff, assignment_id):
    row = staff.get_grades(assignment_id)["s1"]
    return row["score"] or row["status"]


@sqlite_only
def test_a_faulty_check_leaves_earlier_marks(site, course):
    staff = course.staff
    course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    with edit_file(site, "plain", "checks/test_hidden.py", "reference.square(7351)", "undefined_name"):
        preview = staff.preview_regrade("a/plain")
        page_text = staff.get_text(preview)
        assert "Grading failed for 1 attempt, whose earlier marks stand" in page_text
        assert "undefined_name" in page_text and "Apply the regrade" not in page_text
        staff.submit_form(f"{preview}/apply")
        assert get_grade(staff, "plain") == "10"
    course.wait_for_scores("s1", "plain", [10])


def test_a_regrade_is_previewed_applied_and_reverted(site, course):
    staff, student = course.staff, course.launch_student("s1", "plain")
    attempt = student.submit_and_wait("plain", HALF)
    course.wait_for_scores("s1", "plain", [4])
    outdated_preview = staff.preview_regrade(staff.get_review_path("plain", "s1"))
    with edit_file(site, "plain", "checks/test_hidden.py", "square(7351)", "square(2)"):
        assert "has changed since" in get_page_text(staff.post(f"{outdated_preview}/apply"))
        preview = staff.preview_regrade("a/plain")
        assert "Sample s1 4 / 10 → 10 / 10 Squaring: 0 out of 6 → 6 out of 6." in staff.get_text(preview)
        assert get_grade(staff, "plain") == "4"
        assert staff.post(f"{preview}/revert").status_code == 409
        page = staff.submit_form(f"{preview}/apply", {"reason": "Too strict."})
        assert "4 / 10 → 10 / 10" in get_page_text(page)
        assert staff.post(f"{preview}/apply").status_code == 409
        course.wait_for_scores("s1", "plain", [4, 10])
        assert "10 / 10" in student.get_text(attempt)
        later = staff.regrade("a/plain").url.path
    assert "Revert it first" in get_page_text(staff.post(f"{preview}/revert"))
    for path in (later, preview):
        staff.submit_form(f"{path}/revert", {"reason": "It was right."})
    course.wait_for_scores("s1", "plain", [4, 10, 4])
    assert "4 / 10" in student.get_text(attempt)
    assert re.search(
        r"10 / 10 → 4 / 10 Sample instructor, .* Reverted a regrade. It was right. "
        r"4 / 10 → 10 / 10 Sample instructor, .* Regraded. Too strict. Squaring.* "
        r"no grade → 4 / 10 Sample s1, .* Handed in attempt 1.$",
        student.get_text("a/plain/grade"),
    )


@sqlite_only
def test_a_deduction_applies_only_to_the_marked_attempt(course):
    staff, student = course.staff, course.launch_student("s1", "best")
    student.submit_and_wait("best", RIGHT)
    student.submit_and_wait("best", HALF)
    review = staff.get_review_path("best", "s1")
    staff.submit_form(f"{review}/extension", {"until": "2999-01-01", "reason": "Ill."})
    staff.submit_form(f"{review}/marks", build_mark_form("square", "5", "Style"))
    assert re.search(r"Attempt 2 .* 4 / 10 Attempt 1 Counts .* 9 / 10", student.get_text("a/best"))
    page = staff.submit_form(f"{review}/marks", build_mark_form("", "3", "Copied"))
    assert "Attempt 2 now counts" in get_page_text(page)
    history = staff.get_text(review).partition("Grade history")[2]
    for expected in (
        "days late, 50% off",
        "5 / 10 → 10 / 10",
        "23:59 CET. Ill.",
        "'Squaring' of attempt 1 to 5. Style",
    ):
        assert expected in history


@sqlite_only
def test_an_override_needs_confirmation_after_its_points_or_track_change(site, course):
    staff, student = course.staff, course.launch_student("s1", "tracked")
    track_path, review = (
        f"people/{staff.get_member_id('Sample s1')}/track",
        staff.get_review_path("tracked", "s1"),
    )

    def confirm_override():
        assert staff.get_grades("tracked")["s1"]["score"] == ""
        form = build_mark_form("square", "3", "Nearly")
        form["checksum:square"] = get_input_value(staff.get(review), "checksum:square")
        staff.submit_form(f"{review}/marks", form)
        assert get_grade(staff, "tracked") == "held"
        staff.submit_form(f"{review}/marks", form | {"confirm:square": "on"})

    staff.submit_form(track_path, {"track": "core"})
    student.submit_and_wait("tracked", HALF)
    course.wait_for_scores("s1", "tracked", [4])
    staff.submit_form(f"{review}/marks", build_mark_form("square", "3", "Nearly"))
    course.wait_for_scores("s1", "tracked", [4, 7])
    staff.submit_form(track_path, {"track": "advanced"})
    wait_until(lambda: get_grade(staff, "tracked") == "held")
    assert "it was out of 6, and is now out of 8" in staff.get_text(review)
    confirm_override()
    course.wait_for_scores("s1", "tracked", [4, 7, 5])
    with edit_file(site, "tracked", "rubric.yaml", "6, advanced: 8", "78, advanced: 80"):
        assert "5 / 10 → held" in get_page_text(staff.regrade("a/tracked"))
        confirm_override()
        assert staff.get_grades("tracked")["s1"]["max_score"] == "82"


def test_a_regrade_request_is_answered_from_the_queue(course):
    staff, student = course.staff, course.launch_student("s1", "exam")
    student.submit_and_wait("exam", HALF)
    request = {"question": "square", "text": "My <i>answer</i> is right."}
    assert student.post("a/exam/grade/requests", request).status_code == 400
    assert "4 / 10" not in student.get_text("a/exam/grade") + student.get_text("a/exam")
    staff.submit_form("a/exam/release", {"released": "yes"})
    for _ in range(2):
        assert "Waiting for staff" in get_page_text(student.submit_form("a/exam/grade/requests", request))
    assert student.post("a/exam/grade/requests", request | {"text": "Again"}).status_code == 409
    assert student.post("a/exam/grade/requests", request | {"question": "none"}).status_code == 400
    assert "Regrade requests (1 open)" in staff.get_text("a/exam/class")
    queue = staff.get("a/exam/requests")
    assert "Now 0 of 6. My <i>answer</i> is right." in get_page_text(queue)
    action = re.search(r'action="([^"]*/requests/\d+)"', queue.text)[1]
    assert "from 0 to 6" in get_page_text(staff.post(action, {"response": "Yes.", "score": "7"}))
    assert "Open: 0" in get_page_text(staff.submit_form(action, {"response": "Partly.", "score": "2"}))
    assert "has answered this meanwhile" in get_page_text(staff.post(action, {"response": "No."}))
    page_text = student.get_text("a/exam/grade")
    assert "Your grade: 6 / 10" in page_text and "Regrade request: Partly." in page_text


@sqlite_only
def test_polling_the_queue_scans_no_table(site):
    statements = {}

    def record_statement(connection, cursor, statement, parameters, *_):
        if ".queued" in statement.partition("ORDER BY")[2]:
            statements[statement] = parameters

    event.listen(site.database.engine, "before_cursor_execute", record_statement)
    wait_until(lambda: len(statements) >= 2)
    event.remove(site.database.engine, "before_cursor_execute", record_statement)
    with site.database.engine.connect() as connection:
        for statement, parameters in list(statements.items()):
            plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters).all()
            assert [step.detail for step in plan if re.match("SCAN [a-z]", step.detail)] == []
