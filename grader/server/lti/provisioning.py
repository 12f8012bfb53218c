"""Creates or updates the classroom, member, enrolment and line item of a verified launch."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.server import members
from grader.server.catalog import Catalog
from grader.server.config import get_origin
from grader.server.deadlines import format_time
from grader.server.errors import RequestError
from grader.server.grade_state import get_grade_state, get_offering
from grader.server.lti.claims import DUE_DATE_PARAMETER, RESULT_SCOPE
from grader.server.lti.launch import LaunchClaims
from grader.server.tables import Classroom, Delivery, Member, Platform, ResourceLink


def get_or_create_classroom(db: Session, platform: Platform, launch: LaunchClaims) -> Classroom:
    """Return the classroom of `launch`. A new one has `admitted` false until the owner approves it."""
    filters = {
        "platform_id": platform.id,
        "deployment": str(launch.deployment),
        "context": str(launch.context.id) if launch.context else "",
    }
    classroom = db.scalar(select(Classroom).filter_by(**filters)) or Classroom(**filters)
    classroom.title = (launch.context and launch.context.title) or classroom.title or ""
    if launch.role == "staff" and not classroom.requested_by:
        classroom.requested_by = " ".join(filter(None, (launch.name, launch.email))) or str(launch.sub)
    if launch.memberships and get_origin(launch.memberships.context_memberships_url):
        classroom.memberships_url = launch.memberships.context_memberships_url
    classroom.keeps_pending_scores = launch.tool_platform.get("product_family_code") == "canvas"
    db.add(classroom)
    db.flush()
    return classroom


def get_or_create_member(db: Session, catalog: Catalog, classroom: Classroom, launch: LaunchClaims) -> Member:
    if launch.role is None:
        raise RequestError(
            403, "The LMS says that you are neither a student nor an instructor in this course."
        )
    existing_member = db.scalar(select(Member).filter_by(classroom_id=classroom.id, key=str(launch.sub)))
    member = existing_member or members.add_member(db, classroom.id, str(launch.sub))
    # Moodle's "Switch role to student" is indistinguishable from a demotion, so staff confirm the latter.
    member.launched_as_learner = member.is_staff and launch.role == "student"
    if member.removed:  # The LMS decides who is in the course.
        members.set_removed(db, catalog, member, False)
    if not member.launched_as_learner:
        member.role = launch.role
    identity = read_identity(launch.name, launch.email, launch.lis.get("person_sourcedid"))
    members.set_identity(db, catalog, member, **identity)
    if not existing_member:
        members.apply_stored_roster(member)
    db.flush()
    return member


def read_identity(name: str | None, email: str | None, student_number: object) -> dict[str, str]:
    """Return those fields of a `Member` for which the LMS has sent a value."""
    if str(student_number).startswith("$"):  # Canvas sends a variable's name when it has no value.
        student_number = None
    fields = {"name": name, "email": email, "student_number": student_number}
    return {key: str(value) for key, value in fields.items() if value}


def resolve_assignment_id(db: Session, classroom: Classroom, launch: LaunchClaims) -> str | None:
    resource_link = db.get(ResourceLink, (classroom.id, str(launch.link.id))) if launch.link else None
    return (
        str(launch.custom.get("assignment") or "").strip()
        or (resource_link and resource_link.assignment)
        or None
    )


def enrol_member(db: Session, assignment: Assignment, member: Member, launch: LaunchClaims) -> None:
    offering = get_offering(db, member.classroom_id, assignment.id, add=True)
    offering.line_item = launch.line_item or offering.line_item or ""
    grade_state = get_grade_state(db, assignment, member, enrol=True)
    grade_state.enrolment.launched = True
    deliveries = grade_state.enrolment.deliveries
    if launch.grades and launch.line_item and launch.role == "student":
        delivery = next((existing for existing in deliveries if existing.line_item == launch.line_item), None)
        if delivery is None:
            deliveries.append(delivery := Delivery(line_item=launch.line_item))
        delivery.results_readable = RESULT_SCOPE in launch.grades.scope
    has_due_date = launch.role == "student" and DUE_DATE_PARAMETER in launch.custom
    if has_due_date and launch.due_date != grade_state.enrolment.lms_deadline:
        is_first_date = grade_state.enrolment.lms_deadline is None
        grade_state.enrolment.lms_deadline = launch.due_date
        due_text = format_time(launch.due_date, assignment) if launch.due_date else "not set"
        grade_state.record_change("LMS", f"The due date is {due_text}.", if_grade_changed=is_first_date)
    else:
        grade_state.update_deliveries()
