"""Edits of the course's files that the service applies while a transaction waits for the write lock."""

import contextlib

import pytest
from sqlalchemy import select

from grader.server.service import Service
from grader.server.tables import GradeEvent
from tests.server.clients import build_mark_form, get_page_text
from tests.server.sample_course import HALF, RIGHT, build_files


@pytest.fixture
def site(serve, make_course, new_database, monkeypatch):
    """A service without background threads, so that each test determines the order of their steps."""
    monkeypatch.setattr(Service, "start", lambda service: None)
    with serve(make_course(build_files(["plain", "best"])), new_database()) as service:
        service._run_periodic_tasks()
        yield service


def grade_queued_attempts(service):
    while service._grade_next():
        pass


def edit_file(service, path, old, new):
    file = service.catalog.root / "assignments" / path
    assert old in file.read_text()
    assert len(old) != len(new), "the size must change, since the modification time may not"
    file.write_text(file.read_text().replace(old, new))
    service._run_periodic_tasks()


@contextlib.contextmanager
def edit_before_next_write(service, path, old, new):
    """Apply an edit after the next caller of `Database.write` has called it, but before it has the lock."""

    def edit_and_write():
        patch.undo()
        edit_file(service, path, old, new)
        return service.database.write()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service.database, "write", edit_and_write)
        yield
        assert service.database.write is not edit_and_write, "no write transaction began"


@pytest.mark.parametrize(
    ("path", "form", "expected_score"),
    [
        ("{review}/marks", build_mark_form("double", "0", "Copied."), 4.5),
        ("{review}/extension", {"until": "2021-01-01"}, 7.5),
        ("{regrade}/apply", {"reason": "The checks were fixed."}, 7.5),
        ("a/best/release", {"released": "yes"}, 7.5),
    ],
    ids=["mark", "extension", "regrade", "release"],
)
def test_a_waiting_request_uses_the_new_late_policy(site, course, path, form, expected_score):
    course.launch_student("s1", "best").upload("best", RIGHT)
    grade_queued_attempts(site)
    staff, review_path = course.staff, course.staff.get_review_path("best", "s1")
    assert staff.get_grades("best")["s1"]["score"] == "5"
    # The preview is outdated by an edit of the checks, but not by one of `late`.
    regrade_path = staff.submit_form("a/best/regrade").url.path
    grade_queued_attempts(site)

    with edit_before_next_write(site, "best/rubric.yaml", "max_percent: 50", "max_percent: 25.0"):
        staff.submit_form(path.format(review=review_path, regrade=regrade_path), form)

    site._run_periodic_tasks()
    assert site.score_sender.send_next()
    assert course.platform.get_scores("s1", "best") == [expected_score]
    assert float(staff.get_grades("best")["s1"]["score"]) == expected_score
    with site.database.read() as db:
        assert (
            db.scalars(select(GradeEvent.after).order_by(GradeEvent.id)).all()[-1] == f"{expected_score} / 10"
        )


def test_a_waiting_upload_is_subject_to_the_new_attempt_limit(site, course):
    student = course.launch_student("s1", "plain")
    student.upload("plain", RIGHT)
    with edit_before_next_write(site, "plain/rubric.yaml", "{limit: 3}", "{limit: 1} "):
        response = student.upload("plain", HALF)
    assert response.status_code == 403
    assert "You have used your one attempt" in get_page_text(response)


def test_an_attempt_held_by_a_fault_that_was_fixed_during_grading_is_graded_again(site, course):
    student = course.launch_student("s1", "plain")
    student.upload("plain", RIGHT)
    checks_path, faulty_call = "plain/checks/test_hidden.py", "reference.undefined"
    edit_file(site, checks_path, "reference.double", faulty_call)
    with edit_before_next_write(site, checks_path, faulty_call, "reference.double"):
        assert site._grade_next()
    site._run_periodic_tasks()
    grade_queued_attempts(site)
    assert course.staff.get_grades("plain")["s1"]["score"] == "10"
