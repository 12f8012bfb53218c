"""Regrades: preview, apply and revert.

The grading queue writes the new results to `RegradeItem` rows. Applying swaps each item's result with its
attempt's, and reverting swaps them back.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import batched

from msgspec import structs
from sqlalchemy import ColumnElement, delete, func, insert, select
from sqlalchemy.orm import Session, joinedload, undefer

from grader.config import Assignment
from grader.lms.spreadsheets import format_number
from grader.models.result import Result
from grader.server.catalog import AssignmentVersion
from grader.server.errors import RequestError
from grader.server.grade_state import GradeState, get_grade_state, list_grade_states
from grader.server.tables import Attempt, Enrolment, Member, Regrade, RegradeItem, utc_now

_SWAP_BATCH_SIZE = 100  # Bounds the full results in memory.


@dataclass
class GradeDifference:
    """How a regrade changes one student's grade."""

    grade_state: GradeState
    before: str
    after: str
    causes: list[str]


def start_regrade(db: Session, author: Member, assignment_id: str, member_id: int | None = None) -> Regrade:
    """Queue a preview for the classroom of `author`, or only for `member_id`, replacing an earlier one."""
    scope = {"classroom_id": author.classroom_id, "assignment": assignment_id, "member_id": member_id}
    for preview in db.scalars(select(Regrade).filter_by(**scope, status="preview")).all():
        discard_regrade(db, preview)
    query = select(Attempt.id).join(Enrolment).join(Member).where(Attempt.summary.is_not(None))
    query = query.where(Member.classroom_id == author.classroom_id, Enrolment.assignment == assignment_id)
    attempt_ids = db.scalars(query.where(Member.id == member_id) if member_id else query).all()
    if not attempt_ids:
        raise RequestError(409, "There is no graded attempt to regrade.")
    db.add(regrade := Regrade(**scope, author=author.label))
    db.flush()
    values = {"regrade_id": regrade.id, "queued": utc_now()}
    db.execute(insert(RegradeItem), [{**values, "attempt_id": attempt_id} for attempt_id in attempt_ids])
    return regrade


def list_regrades(db: Session, classroom_id: int, assignment_id: str) -> list[Regrade]:
    query = select(Regrade).filter_by(classroom_id=classroom_id, assignment=assignment_id)
    return list(db.scalars(query.order_by(Regrade.id.desc())))


def count_items(db: Session, regrade: Regrade) -> tuple[int, int, int]:
    """Return the number of items of `regrade`, of those still queued, and of those with a result."""
    counts = select(func.count(), func.count(RegradeItem.queued), func.count(RegradeItem.summary))
    total, queued, graded = db.execute(counts.where(RegradeItem.regrade_id == regrade.id)).one()
    return total, queued, graded


def count_faults(db: Session, regrade: Regrade) -> dict[str, int]:
    """Return the number of attempts for which grading failed, by reason."""
    query = (
        select(RegradeItem.fault, func.count())
        .filter_by(regrade_id=regrade.id)
        .where(RegradeItem.fault != "")
    )
    return {fault: count for fault, count in db.execute(query.group_by(RegradeItem.fault))}  # noqa: C416


def is_outdated(db: Session, regrade: Regrade, version: AssignmentVersion) -> bool:
    """Return whether a result in the preview `regrade` came from other files than those of `version`."""
    provenances = (Result.from_json(summary).provenance for summary in _load_summaries(db, regrade).values())
    return any(provenance and provenance.inputs != version.fingerprint for provenance in provenances)


def list_differences(db: Session, assignment: Assignment, regrade: Regrade) -> list[GradeDifference]:
    """Return the students whose grade or question scores differ with and without `regrade`."""
    summaries, differences = _load_summaries(db, regrade), []
    query = select(Attempt.id, Attempt.enrolment_id, Attempt.summary).join(RegradeItem)
    enrolment_ids = {
        enrolment_id
        for attempt_id, enrolment_id, summary in db.execute(query.where(RegradeItem.regrade_id == regrade.id))
        if attempt_id in summaries and _parse_marks(summary) != _parse_marks(summaries[attempt_id])
    }
    for current in _list_affected_states(db, assignment, regrade, enrolment_ids):
        swapped = replace(current, summary_overrides=summaries)
        old, new = (swapped, current) if regrade.status == "applied" else (current, swapped)
        causes = list(_iter_causes(old, new))
        if causes or old.format_grade() != new.format_grade():
            differences.append(GradeDifference(current, old.format_grade(), new.format_grade(), causes))
    return differences


def apply_regrade(
    db: Session, version: AssignmentVersion, regrade: Regrade, author: str, reason: str
) -> None:
    _require_status(regrade, "preview")
    if count_items(db, regrade)[1]:
        raise RequestError(409, "The preview is not finished.")
    if is_outdated(db, regrade, version):
        raise RequestError(409, "The assignment has changed since this preview. Start a new one.")
    _swap_results(db, version.assignment, regrade, author, f"Regraded. {reason}")
    regrade.status, regrade.author, regrade.time, regrade.reason = "applied", author, utc_now(), reason


def revert_regrade(db: Session, assignment: Assignment, regrade: Regrade, author: str, reason: str) -> None:
    _require_status(regrade, "applied")
    attempt_ids = select(RegradeItem.attempt_id).filter_by(regrade_id=regrade.id).correlate(None)
    later_regrades = select(Regrade.id).join(RegradeItem).where(RegradeItem.attempt_id.in_(attempt_ids))
    if later_id := db.scalar(later_regrades.where(Regrade.status == "applied", Regrade.time > regrade.time)):
        raise RequestError(409, f"Regrade {later_id} has replaced these results since. Revert it first.")
    _swap_results(db, assignment, regrade, author, f"Reverted a regrade. {reason}")
    regrade.status, regrade.author, regrade.time, regrade.reason = "reverted", author, utc_now(), reason


def discard_regrade(db: Session, regrade: Regrade) -> None:
    _require_status(regrade, "preview")
    db.execute(delete(RegradeItem).filter_by(regrade_id=regrade.id))
    db.delete(regrade)
    db.flush()


def delete_regrade_items(db: Session, *conditions: ColumnElement[bool]) -> None:
    """Exclude from every regrade the attempts that match `conditions` on Enrolment and Member."""
    attempt_ids = select(Attempt.id).join(Enrolment).join(Member).where(*conditions)
    db.execute(delete(RegradeItem).where(RegradeItem.attempt_id.in_(attempt_ids)))


def _require_status(regrade: Regrade, expected: str) -> None:
    if regrade.status != expected:
        state = "only a preview" if regrade.status == "preview" else f"already {regrade.status}"
        raise RequestError(409, f"This regrade is {state}.")


def _load_summaries(db: Session, regrade: Regrade) -> dict[int, bytes]:
    query = select(RegradeItem.attempt_id, RegradeItem.summary).filter_by(regrade_id=regrade.id)
    return {attempt_id: summary for attempt_id, summary in db.execute(query) if summary}


def _parse_marks(summary: bytes | None) -> Result | None:
    """Return the result in `summary` without its provenance, which every edit of the assignment changes."""
    return structs.replace(Result.from_json(summary), provenance=None) if summary else None


def _list_affected_states(
    db: Session, assignment: Assignment, regrade: Regrade, enrolment_ids: Collection[int] | None = None
) -> list[GradeState]:
    if regrade.member:
        return [get_grade_state(db, assignment, regrade.member)]
    return list_grade_states(db, assignment, regrade.classroom_id, enrolment_ids)


def _swap_results(db: Session, assignment: Assignment, regrade: Regrade, author: str, reason: str) -> None:
    differences = list_differences(db, assignment, regrade)
    reverse = regrade.status == "applied"
    causes = {
        difference.grade_state.enrolment.id: [] if reverse else difference.causes
        for difference in differences
    }
    grade_states = _list_affected_states(db, assignment, regrade)
    query = select(RegradeItem).filter_by(regrade_id=regrade.id)
    query = query.options(
        undefer(RegradeItem.result), joinedload(RegradeItem.attempt).undefer(Attempt.result)
    )
    for attempt_ids in batched(_load_summaries(db, regrade), _SWAP_BATCH_SIZE, strict=False):
        items = db.scalars(query.where(RegradeItem.attempt_id.in_(attempt_ids))).all()
        for item in items:
            attempt = item.attempt
            attempt.result, item.result = item.result, attempt.result
            attempt.summary, item.summary = item.summary, attempt.summary
            attempt.held, item.held = item.held, attempt.held
        db.flush()
        for item in items:
            db.expire(item.attempt, ["result"])
    for grade_state in grade_states:
        student_causes = causes.get(grade_state.enrolment.id)
        text = " ".join([reason.strip(), *(student_causes or ())])
        grade_state.record_change(author, text, if_grade_changed=student_causes is None)


def _iter_causes(old: GradeState, new: GradeState) -> Iterator[str]:
    """Yield the differences between the judge's results for the attempts that count in `old` and `new`."""
    for attempt in dict.fromkeys(filter(None, (old.counted_attempt, new.counted_attempt))):
        prefix = f"Attempt {attempt.number}, " if old.counted_attempt is not new.counted_attempt else ""
        before, after = (
            {
                question.id: f"{'' if question.score is None else format_number(question.score) + ' '}"
                f"out of {format_number(question.max_score)}"
                for question in state.get_raw_result(attempt).questions
            }
            for state in (old, new)
        )
        if not (before and after):  # A held result has no questions.
            continue
        for question_id in before | after:
            if before.get(question_id) != after.get(question_id):
                yield (
                    f"{prefix}{new.get_question_title(question_id)}: {before.get(question_id, 'not set')} → "
                    f"{after.get(question_id, 'not set')}."
                )
