"""Releases hidden results, and applies an assignment's current rules to the stored grades."""

from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.policy import release
from grader.server.catalog import AssignmentVersion
from grader.server.grade_state import get_offering, list_grade_states, select_student_enrolments
from grader.server.tables import Enrolment, Offering, utc_now

RULES_AUTHOR = "Course files"


def set_released(
    db: Session, assignment: Assignment, classroom_id: int, released: bool, *, by_deadline: bool = False
) -> None:
    offering = get_offering(db, classroom_id, assignment.id, add=True)
    offering.released, offering.by_deadline = released, by_deadline
    for grade_state in list_grade_states(db, assignment, classroom_id):
        grade_state.update_deliveries()


def reapply_rules(db: Session, assignment: Assignment, *, keeps_change_times: bool) -> None:
    """Apply the current rules of `assignment`. Postponing the deadline revokes an automatic release.

    At start-up, `keeps_change_times` avoids rewriting every enrolment, and loading each `ClassRow` twice.
    """
    is_past_deadline = release.is_release_due(assignment, utc_now())
    for offering in db.scalars(select(Offering).where(Offering.assignment == assignment.id)).all():
        if offering.by_deadline and not is_past_deadline:
            offering.released = offering.by_deadline = False
        for grade_state in list_grade_states(db, assignment, offering.classroom_id):
            is_first_event = grade_state.enrolment.recorded_grade is None
            reason = (
                "The grade when the history began." if is_first_event else "The assignment's rules changed."
            )
            grade_state.update_history(RULES_AUTHOR, reason, if_grade_changed=True)
            grade_state.queue_score()
            if not keeps_change_times:
                grade_state.enrolment.changed = utc_now()


def get_release_time(db: Session, version: AssignmentVersion, classroom_id: int) -> datetime | None:
    """Return the time after which the classroom's results are released automatically, if there is one."""
    return release.get_release_time(version.assignment, _list_last_extensions(db, version, classroom_id))


def is_release_due(db: Session, version: AssignmentVersion, classroom_id: int) -> bool:
    extensions = _list_last_extensions(db, version, classroom_id)
    return release.is_release_due(version.assignment, utc_now(), extensions)


def list_classrooms_due_for_release(db: Session, version: AssignmentVersion) -> list[int]:
    """Return the ids of unreleased classrooms past their release time.

    A stored release survives later extensions.
    """
    if not release.is_release_due(version.assignment, utc_now()):
        return []
    query = select(Offering.classroom_id).filter_by(assignment=version.assignment.id, released=False)
    return [
        classroom_id for classroom_id in db.scalars(query).all() if is_release_due(db, version, classroom_id)
    ]


def _list_last_extensions(db: Session, version: AssignmentVersion, classroom_id: int) -> list[datetime]:
    """Return the classroom's maximum of each column that can extend a deadline."""
    enrolments = select_student_enrolments(classroom_id, version.assignment.id)
    columns = (func.max(Enrolment.extension), func.max(Enrolment.lms_deadline))
    maxima = db.execute(enrolments.with_only_columns(*columns)).one()
    return [time for time in maxima if time]
