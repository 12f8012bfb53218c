"""A student's grade state: the stored data, evaluated by `grader.policy`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial

from msgspec.structs import replace
from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager, object_session, selectinload

from grader.config import Assignment
from grader.config.policies import LatePolicy
from grader.grading.scoring import build_held_result
from grader.lms.spreadsheets import format_number
from grader.models.grade import Grade
from grader.models.result import Result, StaffNotes
from grader.models.submission import Submission
from grader.policy.attempts import AttemptScore, filter_countable_attempts, select_counted_attempt
from grader.policy.bound_marks import BoundMark, apply_bound_marks, score_attempt
from grader.policy.late_penalty import apply_default_deadline, apply_late_penalty, get_deadline, is_late
from grader.policy.manual_marks import ManualMark
from grader.policy.release import are_results_visible
from grader.server.database import get_current_assignment
from grader.server.grade_history import describe_late_penalty
from grader.server.tables import Attempt, Delivery, Enrolment, GradeEvent, Member, Offering, utc_now

NO_SUBMISSION = "missing"  # The digest of a total that applies while the student has no attempt.
NO_GRADE = "no grade"


@dataclass
class GradeState:
    assignment: Assignment
    enrolment: Enrolment
    released: bool
    summary_overrides: Mapping[int, bytes] = field(default_factory=dict)  # By attempt id, for a preview.

    @property
    def hidden_results_visible(self) -> bool:
        """Whether the student, and so the LMS, may know the results of hidden checks."""
        return are_results_visible(self.assignment, released=self.released)

    @property
    def extension(self) -> datetime | None:
        """The later of the extension from staff and the LMS's due date. It excludes `late.extensions`."""
        return max(filter(None, (self.enrolment.extension, self.enrolment.lms_deadline)), default=None)

    @property
    def late_policy(self) -> LatePolicy:
        return apply_default_deadline(self.assignment.late, self.enrolment.lms_deadline)

    @property
    def deadline(self) -> datetime | None:
        names, timezone = self.enrolment.member.ids, self.assignment.timezone
        return get_deadline(self.late_policy, timezone, names=names, extension=self.extension)

    @property
    def has_extension(self) -> bool:
        return self.deadline != get_deadline(self.late_policy, self.assignment.timezone)

    def get_question_title(self, question_id: str) -> str:
        """Return the title of `question_id`, or the id if it has none or is no longer in the rubric."""
        question = self.assignment.rubric.questions.get(question_id)
        return (question and question.title) or question_id

    def is_late(self, time: datetime) -> bool:
        return (deadline := self.deadline) is not None and is_late(self.late_policy, deadline, time)

    @property
    def used_attempt_count(self) -> int:
        return sum(attempt.charged for attempt in self.enrolment.attempts)

    @property
    def has_queued_attempt(self) -> bool:
        return any(attempt.queued for attempt in self.enrolment.attempts)

    @cached_property
    def bound_marks(self) -> list[BoundMark]:
        return [
            BoundMark(
                ManualMark(mark.question or None, mark.score, mark.reason, mark.comment),
                mark.submission,
                mark.max_score,
                mark.track,
                mark.confirmed,
            )
            for mark in self.enrolment.marks
        ]

    @property
    def finished_attempts(self) -> list[Attempt]:
        """The attempts that have a result, oldest first."""
        return [attempt for attempt in self.enrolment.attempts if attempt.summary]

    @cached_property
    def _raw_results(self) -> dict[Attempt, Result]:
        return {}

    def get_raw_result(self, attempt: Attempt) -> Result:
        """Return the judge's result of the finished `attempt`, without findings."""
        if attempt not in self._raw_results:
            assert attempt.summary
            summary = self.summary_overrides.get(attempt.id, attempt.summary)
            self._raw_results[attempt] = Result.from_json(summary)
        return self._raw_results[attempt]

    def get_adjusted_result(self, attempt: Attempt) -> Result:
        """Return `get_raw_result(attempt)` after manual marks and the late penalty."""
        return self.adjust_result(attempt, self.get_raw_result(attempt))

    @cached_property
    def counted_attempt(self) -> Attempt | None:
        rules = self.assignment.rubric.attempts
        attempts = filter_countable_attempts(rules, self.finished_attempts)
        counted = select_counted_attempt(rules, map(self._score_attempt, attempts))
        return next((attempt for attempt in attempts if counted and attempt.number == counted.number), None)

    def _score_attempt(self, attempt: Attempt) -> AttemptScore:
        raw_result = self.get_raw_result(attempt)
        marked_result = apply_bound_marks(raw_result, attempt.digest, self.bound_marks)
        apply_penalty = partial(self.apply_late_penalty, submitted=attempt.submitted)
        return score_attempt(attempt.number, raw_result, marked_result, apply_penalty)

    @cached_property
    def counted_result(self) -> Result | None:
        """The summary of the counted attempt, or the total that staff gave in the absence of an attempt."""
        if self.enrolment.excused:
            return None
        if self.enrolment.attempts:
            return self.get_adjusted_result(self.counted_attempt) if self.counted_attempt else None
        if not self.enrolment.marks:
            return None
        return apply_bound_marks(self.build_missing_result(), NO_SUBMISSION, self.bound_marks)

    def build_missing_result(self) -> Result:
        """Return the result to which a total applies if the student has no attempt."""
        member = self.enrolment.member
        return build_held_result(self.assignment, Submission(member.key, {}, member.track), "")

    def get_grade(self) -> Grade:
        member = self.enrolment.member
        if self.enrolment.excused:
            return Grade(member.key, member.name, "excused")
        if self.has_queued_attempt:
            return Grade(member.key, member.name, "awaiting", note="Being graded.")
        if self.counted_result:
            return Grade.from_result(self.counted_result, member.name)
        return Grade(member.key, member.name, "missing")

    def format_grade(self) -> str:
        """Return the grade as the history shows it, such as "9 / 10" or "held"."""
        if (result := self.counted_result) is None:
            return "excused" if self.enrolment.excused else NO_GRADE
        if result.score is None:
            return "held"
        return f"{format_number(result.score)} / {format_number(result.max_score)}" + (
            "" if result.final else " so far"
        )

    def load_result(self, attempt: Attempt) -> Result | None:
        """Return the full adjusted result of `attempt`, including staff-only fields."""
        result_json, db = attempt.result, object_session(attempt)
        assert db
        db.expire(attempt, ["result"])  # A class's results would otherwise all stay in memory.
        return self.adjust_result(attempt, Result.from_json(result_json)) if result_json else None

    def adjust_result(self, attempt: Attempt, result: Result) -> Result:
        marked_result = apply_bound_marks(result, attempt.digest, self.bound_marks)
        return self.apply_late_penalty(marked_result, attempt.submitted)

    def apply_late_penalty(self, result: Result, submitted: datetime) -> Result:
        policy, timezone = self.late_policy, self.assignment.timezone
        if policy.deadline is None:
            return result
        names = self.enrolment.member.ids
        return apply_late_penalty(result, policy, submitted, timezone, names=names, extension=self.extension)

    def record_change(self, author: str, reason: str, *, if_grade_changed: bool = False) -> None:
        """Append to the grade history and queue the score for the LMS.

        Call this in each transaction that can change the grade. The student may read `reason`.
        """
        for name in _CACHED_PROPERTIES:
            vars(self).pop(name, None)
        self.update_history(author, reason, if_grade_changed=if_grade_changed)
        self.update_deliveries()

    def update_history(self, author: str, reason: str, *, if_grade_changed: bool) -> None:
        """Append the current grade to the history. After a change of stored data, call `record_change`."""
        enrolment, db = self.enrolment, object_session(self.enrolment)
        assert db
        before, after = enrolment.recorded_grade or NO_GRADE, self.format_grade()
        if before != after and self.counted_attempt and self.counted_result:
            if len(self.finished_attempts) > 1:
                reason += f" Attempt {self.counted_attempt.number} counts."
            reason = f"{reason} {describe_late_penalty(db, enrolment, self.counted_result)}".strip()
        if before != after or not if_grade_changed:
            db.add(
                GradeEvent(
                    enrolment_id=enrolment.id, author=author, reason=reason, before=before, after=after
                )
            )
        if enrolment.recorded_grade != after:  # Even an equal value would make the session flush the row.
            enrolment.recorded_grade = after

    def _get_reported_submission_time(self) -> datetime | None:
        """Return the counted attempt's time, or None if the LMS could add its late penalty to ours."""
        if self.counted_attempt is None:
            return None
        submitted, policy = self.counted_attempt.submitted, self.late_policy
        deadlines = (self.enrolment.lms_deadline, get_deadline(policy, self.assignment.timezone))
        is_past_deadline = any(deadline and submitted > deadline for deadline in deadlines)
        return None if policy.percent_per_day and is_past_deadline else submitted

    def update_deliveries(self) -> None:
        """Set `enrolment.changed` and queue the score. After a change of grade, call `record_change`."""
        self.enrolment.changed = utc_now()
        self.queue_score()

    def queue_score(self) -> None:
        """Queue the current score for the LMS, unless its deliveries already have it."""
        member, db = self.enrolment.member, object_session(self.enrolment)
        if db and not self.enrolment.launched and self.enrolment.marks and not self.enrolment.deliveries:
            line_item = get_offering(db, member.classroom_id, self.assignment.id).line_item
            self.enrolment.deliveries += [Delivery(line_item=line_item)] if line_item else []
        if not self.enrolment.deliveries:
            return
        is_exported = self.hidden_results_visible and not (member.is_staff or member.removed)
        result = self.counted_result if is_exported else None
        submitted = self._get_reported_submission_time()
        is_pending = bool(result and result.status == "graded" and result.awaiting)
        is_sendable = result and (result.final or (is_pending and member.classroom.keeps_pending_scores))
        for delivery in self.enrolment.deliveries:
            queued_values = (delivery.score, delivery.maximum, delivery.submitted, delivery.pending_manual)
            if not (result and is_sendable and result.max_score > 0):
                delivery.score = delivery.due = None
                delivery.error = ""
            elif queued_values != (result.score, result.max_score, submitted, is_pending):
                delivery.score, delivery.maximum = result.score, result.max_score
                delivery.pending_manual = is_pending
                delivery.submitted, delivery.due, delivery.tries = submitted, utc_now(), 0
                delivery.error = delivery.discrepancy = ""


_CACHED_PROPERTIES = [name for name, value in vars(GradeState).items() if isinstance(value, cached_property)]


def serialize_summary(result: Result) -> bytes:
    """Return `result` as JSON with only the fields needed to compute its score."""
    questions = tuple(
        replace(question, findings=(), checks=(), plots=(), pictures=()) for question in result.questions
    )
    staff = StaffNotes(held_reason=result.staff.held_reason) if result.staff else None
    return replace(result, questions=questions, findings=(), staff=staff).to_json()


def get_grade_state(
    db: Session, assignment: Assignment, member: Member, *, enrol: bool = False
) -> GradeState:
    """Return the grade state of `member`.

    A missing enrolment is created, and is stored only if `enrol` is true.
    """
    query = select(Enrolment).where(Enrolment.member_id == member.id, Enrolment.assignment == assignment.id)
    enrolment = db.scalar(query)
    if enrolment is None:
        enrolment = Enrolment(member=db.get_one(Member, member.id), assignment=assignment.id)
        if enrol:
            db.add(enrolment)
            db.flush()
    return _build_grade_states(db, assignment, member.classroom_id, [enrolment])[0]


def list_grade_states(
    db: Session, assignment: Assignment, classroom_id: int, enrolment_ids: Collection[int] | None = None
) -> list[GradeState]:
    """Return the grade state of each enrolled student, or only of `enrolment_ids`, sorted by name."""
    relationships = (Enrolment.attempts, Enrolment.marks, Enrolment.deliveries)
    query = select_student_enrolments(classroom_id, assignment.id, enrolment_ids).order_by(
        Member.name, Member.key
    )
    enrolments = db.scalars(
        query.options(contains_eager(Enrolment.member), *map(selectinload, relationships))
    )
    return _build_grade_states(db, assignment, classroom_id, enrolments.all())


def list_class_grade_states(
    db: Session, assignment: Assignment, classroom_id: int, students: Iterable[Member]
) -> list[GradeState]:
    """Return the grade state of each of `students`. A missing enrolment is created, but not stored."""
    stored = {
        state.enrolment.member_id: state.enrolment
        for state in list_grade_states(db, assignment, classroom_id)
    }
    enrolments = (
        stored.get(member.id) or Enrolment(member=member, assignment=assignment.id) for member in students
    )
    return _build_grade_states(db, assignment, classroom_id, enrolments)


def _build_grade_states(
    db: Session, assignment: Assignment, classroom_id: int, enrolments: Iterable[Enrolment]
) -> list[GradeState]:
    """Build every `GradeState` here, so that no write transaction uses a superseded `assignment`."""
    assignment = get_current_assignment(db, assignment)
    released = get_offering(db, classroom_id, assignment.id).released
    return [GradeState(assignment, enrolment, released) for enrolment in enrolments]


def select_student_enrolments(
    classroom_id: int, assignment_id: str, enrolment_ids: Collection[int] | None = None
) -> Select[Enrolment]:
    query = select(Enrolment).join(Member)
    query = query.where(Enrolment.assignment == assignment_id, Member.role == "student", ~Member.removed)
    if enrolment_ids is None:
        return query.where(Member.classroom_id == classroom_id)
    # `+ 0` disables the index on `classroom_id`, with which SQLite would look up each id for each member.
    return query.where(Enrolment.id.in_(enrolment_ids), Member.classroom_id + 0 == classroom_id)


def get_offering(db: Session, classroom_id: int, assignment_id: str, *, add: bool = False) -> Offering:
    offering = db.get(Offering, (classroom_id, assignment_id))
    if offering is None:
        offering = Offering(classroom_id=classroom_id, assignment=assignment_id, open=False, released=False)
        if add:
            db.add(offering)
            db.flush()
    return offering
