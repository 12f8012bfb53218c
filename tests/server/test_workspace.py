"""Written answers in the service: the workspace, concurrent markers, and what a mark is bound to."""

import html
import re

import pytest

from tests.server.clients import build_mark_form, get_page_text
from tests.server.markers import sqlite_only
from tests.server.mock_platform import INSTRUCTOR
from tests.server.sample_course import HALF, RIGHT
from tests.server.workspace_client import WORKSPACE, WorkspacePage, build_essay, get_scores, submit_essays


@pytest.fixture
def assistant(course, make_client):
    return make_client().launch(
        course.platform, course.platform.build_claims("assistant", "essay", [INSTRUCTOR])
    )


def test_identical_and_blank_answers_are_marked_together_and_follow_comment_edits(course):
    staff = course.staff
    students = submit_essays(
        course, *map(build_essay, ["<b>Twice</b> x", "<b>Twice</b>  x", "Other"]), RIGHT, HALF
    )
    pages = {}
    for _ in range(3):
        page = WorkspacePage(staff, f"{WORKSPACE}?names=hidden")
        assert "Sample s" not in page.response.text
        pages[page.answer] = page
        if "Twice" in page.answer:
            page.save_mark(text="Say why", deduction="2")
        else:
            page.save_mark(["Say why"] if page.answer == "Other" else [], note="A note")
    assert "2 students with this answer" in pages["(No answer was found.)"].text
    assert "Marked 4 of 5" in pages["Other"].text
    assert get_scores(staff) == ["13", "13", "13", "10", "4"]
    page = WorkspacePage(staff, WORKSPACE)
    assert page.post_comment("Say why", delete="yes").status_code == 409
    assert "use it: 3" in page.edit_comment("Say why", text="Give the reason", deduction="0.5").text
    assert get_scores(staff) == ["14.5", "14.5", "14.5", "10", "4"]
    course.wait_for_scores("s4", "essay", [10])
    assert "13 / 15 → 14.5 / 15 Sample instructor" in students[0].get_text("a/essay/grade")
    assert "Give the reason (-0.5)" in staff.get_text(staff.get_review_path("essay", "s3"))


@sqlite_only
def test_invalid_input_saves_nothing_and_one_student_can_be_marked_alone(course):
    submit_essays(course, *[build_essay("Same")] * 2)
    page = WorkspacePage(course.staff, WORKSPACE)
    for fields, message in [
        ({"base_score": "6"}, "from 0 to 5"),
        ({"base_score": "nan"}, "not a plain number"),
        ({"text": "Vague", "deduction": "-1"}, "without a sign"),
        ({"deduction": "1"}, "needs a text"),
        ({"comment:999": "on"}, "has been deleted"),
        ({"note": "x" * 20_001}, "at most"),
    ]:
        assert message in get_page_text(page.post_mark(**fields))
    assert course.staff.get("a/essay/workspace/square").status_code == 404
    assert get_scores(course.staff) == ["", ""]
    link = html.unescape(re.search(r'href="([^"]*alone=1)"', page.response.text)[1])
    next_page = WorkspacePage(course.staff, link).save_mark(base_score="2", note="Personal")
    assert "Personal" not in next_page.text
    assert get_scores(course.staff) == ["12", ""]
    assert next_page.build_form()["base_score"] == "2"


@sqlite_only
def test_two_markers_get_different_students_and_lose_no_text(course, assistant):
    staff = course.staff
    submit_essays(course, *map(build_essay, ["One", "Two", "Three", "Four"]))
    first, second = WorkspacePage(staff, WORKSPACE), WorkspacePage(assistant, WORKSPACE)
    assert first.answer != second.answer
    conflicting_page = WorkspacePage(assistant, f"{WORKSPACE}?student={first.build_form()['students']}")
    assert "Sample instructor is marking this answer now" in conflicting_page.text
    third = first.save_mark(base_score="1")
    assert third.answer not in (first.answer, second.answer)
    conflict = conflicting_page.post_mark(base_score="4", note="A long comment")
    assert conflict.status_code == 409
    assert "Sample instructor has given this 1 meanwhile" in get_page_text(conflict)
    form = dict(re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', conflict.text))
    assert form["note"] == "A long comment"
    assert assistant.http.post(conflict.url, data=form).status_code == 303
    assert sorted(get_scores(staff)) == ["", "", "", "14"]

    visited = []
    for client in (staff, assistant):
        form = build_mark_form("square", "", comment="Seen") | {"then": "next"}
        visited.append(client.submit_form(staff.get_review_path("essay", "s1") + "/marks", form).url.path)
    assert len(set(visited)) == 2 and all("/students/" in path for path in visited)


@sqlite_only
def test_a_mark_carries_over_only_to_an_unchanged_answer(course):
    staff, student = course.staff, course.launch_student("s1", "essay")
    earliest = student.submit_and_wait("essay", build_essay("Draft"))
    student.submit_and_wait("essay", build_essay("Answer", HALF))
    WorkspacePage(staff, WORKSPACE).save_mark(base_score="3", note="Nearly there")
    assert "Nearly there" not in student.get_text(earliest)
    assert "Nearly there" in student.get_text(student.submit_and_wait("essay", build_essay("Answer")))
    assert get_scores(staff) == ["13"]
    outdated_page = WorkspacePage(staff, f"{WORKSPACE}?list=1")
    link = html.unescape(re.search(r'href="([^"]*\?student=\d+)"', outdated_page.response.text)[1])
    outdated_page = WorkspacePage(staff, link)
    assert "Nearly there" not in student.get_text(student.submit_and_wait("essay", build_essay("Rewritten")))
    assert outdated_page.post_mark(base_score="5").status_code == 409
    assert staff.get_grades("essay")["s1"]["status"] == "awaiting"
    assert WorkspacePage(staff, WORKSPACE).answer == "Rewritten"
