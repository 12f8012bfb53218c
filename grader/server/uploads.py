"""Stores an upload as an attempt, idempotently and within the assignment's rules."""

import zlib
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.lms.submission_files import CODE_FILE_PATTERN
from grader.models.submission import Submission
from grader.policy.attempts import can_submit_after_release, is_limit_reached
from grader.server.catalog import AssignmentVersion
from grader.server.database import Database
from grader.server.deadlines import LateCost, get_late_cost
from grader.server.errors import RequestError
from grader.server.grade_state import GradeState, get_grade_state, get_offering
from grader.server.tables import Attempt, Member, Upload, utc_now

MAX_UPLOADS_PER_MINUTE = 30
MAX_UNGRADED_ATTEMPTS = 10
MAX_STORED_BYTES = 1 << 30  # For one student and assignment.


class UnconfirmedLateUploadError(RequestError):
    def __init__(self, cost: LateCost) -> None:
        super().__init__(409, f"Nothing was handed in yet. {cost.message} To accept that, hand in again.")
        self.confirmation = cost.confirmation


def store_attempt(
    database: Database,
    version: AssignmentVersion,
    member: Member,
    submission: Submission,
    *,
    received_time: datetime,
    request_key: str,
    late_confirmation: str,
) -> Attempt:
    """Store `submission` as an attempt.

    A retry with `request_key`, or a repeat of the latest files, returns the existing one. A late attempt that
    would replace another needs the `late_confirmation` of its cost.
    """
    digest = submission.digest()
    compressed_files = zlib.compress(msgspec.msgpack.encode(submission.files), 1)
    with database.write() as db:
        grade_state = get_grade_state(db, version.assignment, member, enrol=True)
        attempts = grade_state.enrolment.attempts
        for previous_attempt in attempts:
            if (
                request_key
                and previous_attempt.request_key == request_key
                and previous_attempt.digest == digest
            ):
                return previous_attempt
        latest_files = load_attempt_files(db, attempts[-1]) if attempts and not attempts[-1].held else {}
        if _is_same_submission(version.assignment, latest_files, submission.files):
            return attempts[-1]
        if reason := get_closed_reason(grade_state, received_time):
            raise RequestError(403, reason)
        late_cost = get_late_cost(grade_state, received_time)
        if late_cost and late_cost.confirmation not in ("", late_confirmation):
            raise UnconfirmedLateUploadError(late_cost)
        _check_upload_limits(db, grade_state, len(compressed_files))
        get_offering(db, member.classroom_id, version.assignment.id, add=True)
        attempt = Attempt(
            number=len(attempts) + 1,
            submitted=received_time,
            queued=received_time,
            request_key=request_key,
            digest=digest,
            file_names=", ".join(
                sorted(submission.files, key=lambda name: not CODE_FILE_PATTERN.search(name))
            )[:200],
        )
        attempts.append(attempt)
        grade_state.enrolment.changed = utc_now()
        db.flush()
        db.add(Upload(attempt_id=attempt.id, files=compressed_files))
    return attempt


def _is_same_submission(assignment: Assignment, first: dict[str, bytes], second: dict[str, bytes]) -> bool:
    """Compare two sets of files. Names count if they can decide which module, notebook or table a file is."""
    has_several_parts = assignment.reference_directory or len(assignment.starter_notebooks) > 1
    if len(first) == 1 and not (has_several_parts or assignment.rubric.prediction_files):
        return list(first.values()) == list(second.values())
    return first == second


def load_attempt_files(db: Session, attempt: Attempt) -> dict[str, bytes]:
    compressed_files = db.get_one(Upload, attempt.id).files
    return msgspec.msgpack.decode(zlib.decompress(compressed_files), type=dict[str, bytes])


def get_closed_reason(grade_state: GradeState, time: datetime) -> str | None:
    """Return the reason why the member may not submit at `time`, or None."""
    rules, policy = grade_state.assignment.rubric.attempts, grade_state.late_policy
    if grade_state.enrolment.member.is_staff:
        return None
    if is_limit_reached(rules, grade_state.used_attempt_count):
        return f"You have used {'your one attempt' if rules.limit == 1 else f'all {rules.limit} attempts'}."
    # An attempt that was first held is not charged, but its results are visible once it is graded.
    has_seen_results = any(attempt.charged or not attempt.held for attempt in grade_state.enrolment.attempts)
    if rules.show_hidden == "at_once" or not grade_state.released or not has_seen_results:
        return None
    is_allowed = can_submit_after_release(
        policy, grade_state.deadline, time, has_extension=grade_state.has_extension
    )
    return None if is_allowed else "The results are out, so you can hand in again only with an extension."


def _check_upload_limits(db: Session, grade_state: GradeState, upload_bytes: int) -> None:
    attempts = grade_state.enrolment.attempts
    if (
        sum(attempt.submitted > utc_now() - timedelta(minutes=1) for attempt in attempts)
        >= MAX_UPLOADS_PER_MINUTE
    ):
        raise RequestError(
            429, f"You have handed in {MAX_UPLOADS_PER_MINUTE} times within a minute. Wait a little."
        )
    if sum(attempt.summary is None for attempt in attempts) >= MAX_UNGRADED_ATTEMPTS:
        raise RequestError(
            429, f"{MAX_UNGRADED_ATTEMPTS} of your attempts are still being graded. Wait for them."
        )
    stored_bytes_query = select(func.sum(func.length(Upload.files))).join(Attempt)
    stored_bytes_query = stored_bytes_query.where(Attempt.enrolment_id == grade_state.enrolment.id)
    if (db.scalar(stored_bytes_query) or 0) + upload_bytes > MAX_STORED_BYTES:
        raise RequestError(
            413, f"Your attempts would take more than {MAX_STORED_BYTES >> 20} MB. Leave data out."
        )
