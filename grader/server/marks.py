"""Stores manual marks, each bound to the answer or submission that staff saw."""

from grader.gradebook.marks_file import parse_manual_mark
from grader.lms.spreadsheets import format_number
from grader.lms.tables import parse_number
from grader.policy.bound_marks import get_confirmation_reason, get_max_score, get_work_digest, select_marks
from grader.policy.manual_marks import ManualMark, apply_manual_marks, validate_score
from grader.server.grade_state import NO_SUBMISSION, GradeState
from grader.server.tables import Attempt, Mark


def find_marks(grade_state: GradeState, attempt: Attempt) -> dict[str, Mark]:
    """Return the marks that are bound to `attempt`, by question id ("" for the total)."""
    if not grade_state.enrolment.marks:
        return {}
    rows = {(mark.question, mark.submission): mark for mark in grade_state.enrolment.marks}
    selected = select_marks(grade_state.get_raw_result(attempt), attempt.digest, grade_state.bound_marks)
    keys = [(bound.mark.question or "", bound.work_digest) for bound in selected]
    return {key[0]: rows[key] for key in keys}


def get_confirmation_reasons(grade_state: GradeState, attempt: Attempt) -> dict[str, str | None]:
    """Return why each of `find_marks` needs confirmation, or None for a mark that applies."""
    result = grade_state.get_raw_result(attempt)
    return {
        bound.mark.question or "": get_confirmation_reason(result, bound)
        for bound in select_marks(result, attempt.digest, grade_state.bound_marks)
    }


def has_superseded_override(grade_state: GradeState, attempt: Attempt) -> bool:
    """Return whether an attempt before `attempt` has an override for which `attempt` has no mark."""
    earlier_digests = {
        other.digest for other in grade_state.enrolment.attempts if other.number < attempt.number
    }
    marks = find_marks(grade_state, attempt)
    return any(
        mark.score is not None and mark.submission in earlier_digests and mark.question not in marks
        for mark in grade_state.enrolment.marks
    )


def save_mark(
    grade_state: GradeState, attempt: Attempt, mark: ManualMark, author: str, composition: bytes | None = None
) -> None:
    """Store `mark` for the work in `attempt`, and record it in the grade history."""
    result = grade_state.get_raw_result(attempt)
    apply_manual_marks(result, [mark])  # Validates it against the result, which may predate the rubric.
    if (row := find_marks(grade_state, attempt).get(mark.question or "")) is None:
        grade_state.enrolment.marks.append(row := Mark(question=mark.question or ""))
    row.submission = get_work_digest(result, mark.question, attempt.digest)
    row.score, row.reason, row.comment, row.composition = mark.score, mark.reason, mark.comment, composition
    row.max_score, row.track = get_max_score(result, mark.question), result.track
    row.author, row.confirmed = author, True
    subject = f"{_describe_subject(grade_state, row.question)} of attempt {attempt.number}"
    if mark.score is None:
        grade_state.record_change(author, f"Commented on {subject}.")
    else:
        grade_state.record_change(
            author, f"Set {subject} to {format_number(mark.score)}. {mark.reason}".strip()
        )


def remove_mark(grade_state: GradeState, row: Mark, author: str) -> None:
    grade_state.enrolment.marks.remove(row)
    grade_state.record_change(author, f"Removed the mark for {_describe_subject(grade_state, row.question)}.")


def set_missing_total(grade_state: GradeState, score_text: str, reason: str, author: str) -> None:
    """Give a total to a student who has no attempt. It stops applying at their first attempt."""
    result, enrolment = grade_state.build_missing_result(), grade_state.enrolment
    reason, score = reason or "Nothing was handed in.", 0.0
    if parse_number(score_text) != 0:  # Zero is valid even if the student's track is unknown.
        rubric = grade_state.assignment.rubric
        score = parse_manual_mark(rubric, result.track, "total", score_text, reason, "").score or 0
        validate_score(score, result.max_score, "the total")
    if (row := next((mark for mark in enrolment.marks if mark.submission == NO_SUBMISSION), None)) is None:
        enrolment.marks.append(row := Mark(question="", submission=NO_SUBMISSION))
    row.score, row.reason, row.comment, row.author, row.confirmed = score, reason, "", author, True
    row.max_score, row.track = result.max_score if score else None, result.track  # Zero fits every scale.
    enrolment.excused = False
    grade_state.record_change(author, f"Set the total to {format_number(score)}. {reason}")


def set_excused(grade_state: GradeState, excused: bool, reason: str, author: str) -> None:
    grade_state.enrolment.excused = excused
    grade_state.record_change(author, f"{'Excused' if excused else 'No longer excused'}. {reason}".strip())


def _describe_subject(grade_state: GradeState, question_id: str) -> str:
    return f"'{grade_state.get_question_title(question_id)}'" if question_id else "the total"
