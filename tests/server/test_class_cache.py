"""The cost of loading a class, and what a start of the service stores."""

from contextlib import closing

import pytest
from sqlalchemy import event, select

from grader.models.result import Result
from grader.server import sessions
from grader.server.catalog import Catalog
from grader.server.class_list import ClassCache
from grader.server.database import Database
from grader.server.grade_state import list_grade_states
from grader.server.release import reapply_rules
from grader.server.tables import (
    Attempt,
    Classroom,
    Delivery,
    Enrolment,
    GradeEvent,
    Member,
    Offering,
    utc_now,
)
from tests.server import sample_course

SCORES = (3, 9, 5)


@pytest.fixture(scope="module")
def catalog(make_course):
    return Catalog(make_course(sample_course.build_files(["plain", "exam"])).root)


@pytest.fixture
def database(tmp_path):
    with closing(Database(None, tmp_path)) as database:
        yield database


def add_student(db, classroom, key, assignment_id="plain", role="student", removed=False):
    """Add a member with an attempt for each of `SCORES`, and return the id of their enrolment."""
    member = Member(classroom=classroom, key=key, role=role, removed=removed)
    enrolment = Enrolment(member=member, assignment=assignment_id, deliveries=[Delivery(line_item="column")])
    for number, score in enumerate(SCORES, 1):
        data = Result(
            assignment=assignment_id, title="", student=key, status="graded", score=score, max_score=10
        ).to_json()
        fields = {"request_key": "", "digest": str(number), "file_names": "", "submitted": utc_now()}
        enrolment.attempts.append(Attempt(number=number, summary=data, result=data, **fields))
    db.add(enrolment)
    db.flush()
    return enrolment.id


@pytest.mark.parametrize(
    ("assignment_id", "grade_text", "parse_count"), [("plain", "5 / 10", 2), ("exam", "9 / 10", 4)]
)
def test_a_row_parses_only_the_attempts_that_can_count(
    catalog, database, monkeypatch, assignment_id, grade_text, parse_count
):
    with database.write() as db:
        classroom = sessions.get_or_create_owner(db).classroom
        add_student(db, classroom, "s1", assignment_id)
    parsed, from_json = [], Result.from_json
    monkeypatch.setattr(Result, "from_json", lambda data: parsed.append(data) or from_json(data))
    with database.read() as db:
        (row,) = ClassCache().list_rows(db, catalog.get(assignment_id), classroom.id)
    assert (row.grade_text, len(parsed)) == (grade_text, parse_count)


def test_enrolments_are_looked_up_by_id_and_limited_to_the_classrooms_students(catalog, database):
    statements = []
    with database.write() as db:
        classroom = sessions.get_or_create_owner(db).classroom
        add_student(db, classroom, "not requested")
        enrolment_ids = [
            add_student(db, classroom, "s1"),
            add_student(db, classroom, "other assignment", "exam"),
            add_student(db, classroom, "staff", role="staff"),
            add_student(db, classroom, "removed", removed=True),
            add_student(db, Classroom(), "other classroom"),
            *range(100, 300),
        ]
        event.listen(
            db.connection(), "before_cursor_execute", lambda *arguments: statements.append(arguments[2:4])
        )
        states = list_grade_states(db, catalog.get("plain").assignment, classroom.id, enrolment_ids)
        assert [state.enrolment.member.key for state in states] == ["s1"]
        statement, parameters = next(entry for entry in statements if "FROM enrolments" in entry[0])
        plan = db.connection().exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters).all()
    assert plan[0].detail.startswith("SEARCH enrolments USING INTEGER PRIMARY KEY")


@pytest.mark.parametrize("keeps_change_times", [True, False])
def test_reapplied_rules_record_and_queue_a_grade_once(catalog, database, keeps_change_times):
    with database.write() as db:
        classroom = sessions.get_or_create_owner(db).classroom
        enrolment = db.get_one(Enrolment, add_student(db, classroom, "s1"))
        db.add(Offering(classroom_id=classroom.id, assignment="plain"))
    for _ in range(2):
        with database.write() as db:
            reapply_rules(db, catalog.get("plain").assignment, keeps_change_times=keeps_change_times)
    with database.read() as db:
        assert db.scalars(select(GradeEvent.after)).all() == ["5 / 10"]
        assert db.scalar(select(Delivery.score)) == 5
        assert (db.scalar(select(Enrolment.changed)) == enrolment.changed) == keeps_change_times
