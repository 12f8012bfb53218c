"""The grading queue. It is stored in the database, so a crash loses only the grading in progress."""

import logging
import threading
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, and_, select, update
from sqlalchemy.orm import Session

from grader.grading.scoring import build_held_result
from grader.lms.roster import choose_track
from grader.models.errors import GraderError
from grader.models.result import Result
from grader.models.submission import Submission
from grader.server.catalog import AssignmentVersion, Catalog
from grader.server.database import Database, get_current_assignment
from grader.server.grade_state import get_grade_state, serialize_summary
from grader.server.grader_cache import GraderCache
from grader.server.tables import Attempt, Enrolment, Member, RegradeItem, utc_now
from grader.server.uploads import load_attempt_files

log = logging.getLogger(__name__)
_EPOCH = datetime.fromtimestamp(0, UTC)


def requeue_attempts(db: Session, *conditions: ColumnElement[bool]) -> int:
    """Queue the attempts that match `conditions` on Attempt, Enrolment and Member. Return their count."""
    attempt_ids = select(Attempt.id).join(Enrolment).join(Member).where(*conditions).correlate(None)
    statement = (
        update(Attempt).where(Attempt.id.in_(attempt_ids)).values(queued=utc_now()).returning(Attempt.id)
    )
    return len(db.scalars(statement, execution_options={"synchronize_session": False}).all())


class GradingQueue:
    def __init__(
        self, database: Database, catalog: Catalog, graders: GraderCache, stop_event: threading.Event
    ) -> None:
        self._database, self._catalog = database, catalog
        self._graders, self._stop_event = graders, stop_event
        self._lock = threading.Lock()
        self._active_enrolment_ids: set[int] = set()  # So that one student cannot occupy every judge.

    def grade_next(self) -> bool:
        """Grade one queued attempt, or else one item of a regrade. Return False if none is queued."""
        versions = self._catalog.versions
        with self._lock, self._database.read() as db:
            is_available = (
                Enrolment.id.not_in(self._active_enrolment_ids),
                Enrolment.assignment.in_(versions),
            )
            # With a join or with IS NOT NULL, SQLite scans a whole table instead of the index of `queued`.
            is_gradable = Attempt.enrolment.has(and_(*is_available))
            attempts = select(Attempt).where(Attempt.queued > _EPOCH, is_gradable)
            attempt = db.scalar(attempts.order_by(Attempt.summary.is_not(None), Attempt.queued).limit(1))
            items = select(RegradeItem).where(
                RegradeItem.queued > _EPOCH, RegradeItem.attempt.has(is_gradable)
            )
            item = None if attempt else db.scalar(items.order_by(RegradeItem.queued).limit(1))
            if (attempt := item.attempt if item else attempt) is None:
                return False
            version, member = versions[attempt.enrolment.assignment], attempt.enrolment.member
            self._active_enrolment_ids.add(attempt.enrolment_id)
        try:
            result = self._grade_attempt(version, attempt, member)
            if self._stop_event.is_set():  # Shutdown may have killed the judge during grading.
                return True
            if item:
                self._store_preview(item, result)
            else:
                self._store_result(version, attempt, member, result)
        finally:
            with self._lock:
                self._active_enrolment_ids.remove(attempt.enrolment_id)
        return True

    def _store_preview(self, graded_item: RegradeItem, result: Result) -> None:
        with self._database.write() as db:
            item = db.get(RegradeItem, (graded_item.regrade_id, graded_item.attempt_id))
            if item is None or item.queued != graded_item.queued:  # It was discarded during grading.
                return
            item.queued = None
            if result.status == "held":  # A fault never replaces an earlier result.
                item.fault = (result.staff and result.staff.held_reason) or "Grading failed."
            else:
                item.result, item.summary = result.to_json(), serialize_summary(result)

    def _grade_attempt(self, version: AssignmentVersion, attempt: Attempt, member: Member) -> Result:
        assignment, rubric = version.assignment, version.assignment.rubric
        with self._database.read() as db:
            files = load_attempt_files(db, attempt)
        requested_track = member.track or (next(iter(rubric.tracks), None) if member.is_staff else None)
        try:
            track = choose_track(
                rubric,
                requested_track,
                roster_gives_tracks=member.classroom.roster_gives_tracks and not member.is_staff,
            )
        except GraderError as error:
            return build_held_result(
                assignment, Submission(member.key, files), f"{error} Staff can set one under People."
            )
        submission = Submission(member.key, files, track)
        try:
            with self._graders.acquire(version) as grader:
                result = grader.grade(submission)
            result.to_json()  # A result that cannot be serialized would block the queue.
            return result
        except Exception as error:
            log.exception("Grading failed")
            return build_held_result(assignment, submission, str(error) or type(error).__name__)

    def _store_result(
        self, version: AssignmentVersion, graded_attempt: Attempt, member: Member, result: Result
    ) -> None:
        result_json, summary = result.to_json(), serialize_summary(result)
        with self._database.write() as db:
            attempt = db.get_one(Attempt, graded_attempt.id)
            if attempt.queued != graded_attempt.queued:  # A regrade was requested during grading.
                return
            is_superseded = get_current_assignment(db, version.assignment) is not version.assignment
            if result.status == "held" and is_superseded:
                return  # The attempt stays queued, since the edit may have fixed the cause.
            attempt.held = result.status == "held"
            is_first_result = attempt.summary is None
            if attempt.held and is_first_result:
                attempt.charged = False
            attempt.result, attempt.summary, attempt.queued = result_json, summary, None
            grade_state = get_grade_state(db, version.assignment, member)
            if is_first_result:
                grade_state.record_change(member.label, f"Handed in attempt {attempt.number}.")
            else:
                reason = f"Attempt {attempt.number} was graded again."
                grade_state.record_change("Grader", reason, if_grade_changed=True)
        if attempt.held and result.staff:
            log.warning(
                "Attempt %d at %s is held: %s", attempt.id, result.assignment, result.staff.held_reason
            )
