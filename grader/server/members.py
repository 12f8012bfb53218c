"""A classroom's members, with their tracks and extensions."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.lms.roster import Person, Roster, parse_roster
from grader.models.errors import format_suggestion
from grader.models.result import Result
from grader.server.catalog import Catalog
from grader.server.deadlines import format_time
from grader.server.errors import RequestError
from grader.server.grade_state import GradeState, get_grade_state
from grader.server.grading_queue import requeue_attempts
from grader.server.regrades import delete_regrade_items
from grader.server.tables import Attempt, Classroom, Enrolment, Member, RosterImport

MAX_ID_LENGTH = 255
parse_stored_roster = lru_cache(maxsize=32)(parse_roster)


def list_members(db: Session, classroom_id: int, *, include_removed: bool = False) -> list[Member]:
    query = select(Member).where(Member.classroom_id == classroom_id)
    if not include_removed:
        query = query.where(~Member.removed)
    return list(db.scalars(query.order_by(Member.role, Member.name, Member.key)))


def list_students(db: Session, classroom_id: int) -> list[Member]:
    return [member for member in list_members(db, classroom_id) if not member.is_staff]


def list_course_tracks(catalog: Catalog) -> list[str]:
    rubrics = [version.assignment.rubric for version in catalog.versions.values()]
    return list(dict.fromkeys(track for rubric in rubrics for track in rubric.tracks))


def resolve_track(catalog: Catalog, requested_track: str | None, member_label: str) -> str | None:
    tracks = list_course_tracks(catalog)
    if not requested_track or not tracks:
        return requested_track or None
    for track in tracks:
        if track.casefold() == requested_track.casefold():
            return track
    raise RequestError(
        400,
        f"{member_label} has the track '{requested_track}', which no rubric has. "
        f"{format_suggestion(requested_track, tracks)}",
    )


def set_track(db: Session, catalog: Catalog, member: Member, track: str | None, author: str) -> None:
    """Set the track of `member`, and grade their attempts at assignments with tracks again."""
    if member.track == track:
        return
    member.track = track
    assignment_ids = [key for key, version in catalog.versions.items() if version.assignment.rubric.tracks]
    # An assignment that cannot be loaded has tracks if its results do. Its attempts wait in the queue.
    query = (
        select(Enrolment.assignment, Attempt.summary).join(Attempt).where(Enrolment.member_id == member.id)
    )
    assignment_ids += [
        key
        for key, summary in db.execute(query.where(Enrolment.assignment.not_in(catalog.versions)))
        if summary and Result.from_json(summary).track
    ]
    conditions = (Member.id == member.id, Enrolment.assignment.in_(assignment_ids))
    requeue_attempts(db, *conditions)
    delete_regrade_items(db, *conditions)  # Their results are for the old track.
    for grade_state in iter_grade_states(db, catalog, member):
        if grade_state.assignment.id in assignment_ids:
            grade_state.record_change(author, f"Set the track to {track or 'none'}.")


def set_extension(grade_state: GradeState, extension: datetime | None, author: str, reason: str) -> None:
    grade_state.enrolment.extension = extension
    action = (
        f"Extended to {format_time(extension, grade_state.assignment)}."
        if extension
        else "Removed the extension."
    )
    grade_state.record_change(author, f"{action} {reason}".strip())


def set_identity(db: Session, catalog: Catalog, member: Member, **fields: str) -> None:
    """Set the `fields` of `member`. With another id, another entry of `late.extensions` may apply."""
    old_ids = member.ids
    for name, value in fields.items():
        setattr(member, name, value)
    if member.id is not None and member.ids != old_ids:
        for grade_state in iter_grade_states(db, catalog, member):
            grade_state.record_change("Grader", "The email or student number changed.", if_grade_changed=True)


def set_removed(db: Session, catalog: Catalog, member: Member, removed: bool) -> None:
    member.removed = removed
    for grade_state in iter_grade_states(db, catalog, member):
        grade_state.record_change("Grader", "Restored to the class.", if_grade_changed=True)


def iter_grade_states(db: Session, catalog: Catalog, member: Member) -> Iterator[GradeState]:
    """Yield the grade state of `member` for each current assignment in which they are enrolled."""
    for assignment_id in db.scalars(select(Enrolment.assignment).filter_by(member_id=member.id)).all():
        if version := catalog.versions.get(assignment_id):
            yield get_grade_state(db, version.assignment, member)


def validate_key(key: str) -> None:
    if not 0 < len(key) <= MAX_ID_LENGTH:
        raise RequestError(400, f"An id must have from 1 to {MAX_ID_LENGTH} characters.")


def add_member(db: Session, classroom_id: int, key: str) -> Member:
    validate_key(key)
    member = Member(classroom=db.get_one(Classroom, classroom_id), key=key, role="student")
    db.add(member)
    return member


def apply_stored_roster(member: Member) -> None:
    """Give the new `member` the track and name from the latest applied roster that has one for them."""
    db = Session.object_session(member)
    assert db
    query = select(RosterImport).filter_by(classroom_id=member.classroom.id, applied=True)
    for upload in db.scalars(query.order_by(RosterImport.id.desc())):
        if person := find_roster_entry(parse_stored_roster(upload.file_name, upload.data), member):
            member.track, member.name = member.track or person.track, member.name or person.name


def list_unmatched_extensions(assignment: Assignment, members: Iterable[Member]) -> list[str]:
    """Return the ids in `late.extensions` that match none of `members`. They may be another classroom's."""
    if not assignment.late.extensions:
        return []
    member_ids = {name.casefold() for member in members for name in member.ids}
    return [name for name in assignment.late.extensions if name.casefold() not in member_ids]


def find_roster_entry(roster: Roster, member: Member) -> Person | None:
    if member.email and (person := roster.find(member.email)):
        return person
    person = roster.find(member.student_number) if member.student_number else None
    # A gradebook export has LMS-internal ids, which may equal another person's student number.
    return None if person and person.email and member.email else person
