"""One classroom's results for an assignment, cached for the class page and the workspace."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched
from weakref import WeakKeyDictionary

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from grader import similarity
from grader.models.result import Result, Source
from grader.report.summary import Summary, summarise_result
from grader.server.answers import Answer, iter_answers
from grader.server.catalog import AssignmentVersion
from grader.server.grade_state import GradeState, list_grade_states, select_student_enrolments
from grader.server.marks import has_superseded_override
from grader.server.tables import Attempt, Delivery, Enrolment, Member

_LOAD_BATCH_SIZE = 200  # Bounds the full results in memory.


@dataclass(frozen=True, slots=True)
class ClassRow:
    """What the class page and the workspace show of one enrolment."""

    cache_key: tuple[datetime, str, str]  # Enrolment.changed, Member.name and Member.email.
    member_id: int
    label: str
    grade_text: str
    attempt_id: int | None  # The counted attempt. None for an excused student.
    digest: str  # Of the counted attempt's files.
    summary: Summary | None
    answers: dict[str, Answer]  # By question id.
    has_attempt: bool
    is_queued: bool
    is_outdated: bool  # The counted attempt was graded with other files or libraries.
    is_excused: bool
    has_superseded_override: bool
    held_count: int


class ClassCache:
    """Caches a `ClassRow` for each enrolment, so that a page reads only the changed results."""

    def __init__(self) -> None:
        self._rows: WeakKeyDictionary[AssignmentVersion, dict[int, ClassRow]] = WeakKeyDictionary()
        self._lock = threading.Lock()  # So that concurrent requests do not load the same rows.
        self._preloaded_until = datetime.min.replace(tzinfo=UTC)
        self._fingerprints: WeakKeyDictionary[AssignmentVersion, dict[str, bytes]] = WeakKeyDictionary()

    def get_fingerprint(self, db: Session, version: AssignmentVersion, row: ClassRow) -> bytes:
        """Return the similarity fingerprint of the counted attempt of `row`, computed once per submission."""
        fingerprints = self._fingerprints.setdefault(version, {})
        if row.digest not in fingerprints:
            if not (sources := load_sources(db, row)):  # A held result may have them after a regrade.
                return similarity.compute_fingerprint(())
            fingerprints[row.digest] = similarity.compute_fingerprint(sources)
        return fingerprints[row.digest]

    def preload_rows(self, db: Session, versions: Mapping[str, AssignmentVersion]) -> None:
        """Load the rows of each class in which an enrolment has changed since the previous call."""
        query = select(Enrolment.assignment, Member.classroom_id, func.max(Enrolment.changed)).join(Member)
        query = query.where(Enrolment.changed > self._preloaded_until)
        for assignment_id, classroom_id, changed in db.execute(
            query.group_by(Enrolment.assignment, Member.classroom_id)
        ).all():
            self._preloaded_until = max(self._preloaded_until, changed)
            if version := versions.get(assignment_id):
                self.list_rows(db, version, classroom_id)

    def list_rows(self, db: Session, version: AssignmentVersion, classroom_id: int) -> list[ClassRow]:
        """Return a row for each enrolled student, sorted by name. Call it before `db` changes any."""
        query = select_student_enrolments(classroom_id, version.assignment.id).order_by(
            Member.name, Member.key
        )
        columns = query.with_only_columns(Enrolment.id, Enrolment.changed, Member.name, Member.email)
        cache_keys = {key: tuple(values) for key, *values in db.execute(columns)}
        with self._lock:
            rows = self._rows.setdefault(version, {})
            stale_ids = [
                key for key in cache_keys if key not in rows or rows[key].cache_key != cache_keys[key]
            ]
            for enrolment_ids in batched(stale_ids, _LOAD_BATCH_SIZE, strict=False):
                states = list_grade_states(db, version.assignment, classroom_id, enrolment_ids)
                attempt_ids = [state.counted_attempt.id for state in states if state.counted_attempt]
                result_query = select(Attempt.id, Attempt.result).where(Attempt.id.in_(attempt_ids))
                results = {key: data for key, data in db.execute(result_query) if data}
                rows |= {state.enrolment.id: _build_row(state, version, results) for state in states}
            return [rows[key] for key in cache_keys if key in rows]


def _build_row(state: GradeState, version: AssignmentVersion, results: dict[int, bytes]) -> ClassRow:
    enrolment = state.enrolment
    attempt = None if enrolment.excused else state.counted_attempt
    result = state.adjust_result(attempt, Result.from_json(results[attempt.id])) if attempt else None
    return ClassRow(
        cache_key=(enrolment.changed, enrolment.member.name, enrolment.member.email),
        member_id=enrolment.member_id,
        label=enrolment.member.label,
        has_superseded_override=bool(attempt and has_superseded_override(state, attempt)),
        grade_text=state.format_grade(),
        attempt_id=attempt.id if attempt else None,
        digest=attempt.digest if attempt else "",
        summary=summarise_result(result) if result else None,
        answers=dict(iter_answers(state, attempt))
        if attempt and result and not result.has_manual_total
        else {},
        has_attempt=bool(enrolment.attempts),
        is_queued=state.has_queued_attempt,
        is_outdated=bool(result and result.provenance and result.provenance.inputs != version.fingerprint),
        is_excused=enrolment.excused,
        held_count=sum(attempt.held and not attempt.queued for attempt in enrolment.attempts),
    )


def get_change_token(db: Session, classroom_id: int, assignment_id: str) -> str:
    """Return a string that changes whenever the data on the class page changes."""
    query = select_student_enrolments(classroom_id, assignment_id).outerjoin(Delivery)
    aggregates = (func.max(Enrolment.changed), func.count(Delivery.due), func.sum(Delivery.tries))
    return str(tuple(map(str, db.execute(query.with_only_columns(*aggregates)).one())))


def list_deliveries(db: Session, classroom_id: int, assignment_id: str) -> list[tuple[Delivery, int]]:
    """Return each student's deliveries, with the student's member id."""
    query = select_student_enrolments(classroom_id, assignment_id).join(Delivery).order_by(Member.name)
    return [(delivery, key) for delivery, key in db.execute(query.with_only_columns(Delivery, Member.id))]


def load_sources(db: Session, row: ClassRow) -> tuple[Source, ...]:
    data = db.scalar(select(Attempt.result).filter_by(id=row.attempt_id))
    staff_notes = Result.from_json(data).staff if data else None
    return staff_notes.sources if staff_notes else ()
