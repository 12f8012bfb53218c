"""Staff routes for one student: review, manual marks, extensions and excusal."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter
from starlette.responses import Response

from grader import report
from grader.config.timestamps import parse_extension
from grader.gradebook.marks_file import parse_manual_mark
from grader.lms.spreadsheets import format_number
from grader.policy.late_penalty import get_deadline
from grader.server import marks, members
from grader.server.class_list import ClassRow
from grader.server.errors import ConflictError, RequestError
from grader.server.forms import compute_checksum, read_text
from grader.server.grade_history import list_grade_events
from grader.server.grade_state import GradeState, get_grade_state
from grader.server.request_context import (
    PAGE_METHODS,
    RequestContext,
    RowId,
    StaffActionContext,
    StaffPageContext,
)
from grader.server.tables import Attempt, Mark

router = APIRouter(prefix="/c/{classroom}/a/{assignment}/students/{member_id}")


@dataclass
class MarkFormRow:
    """One row of the manual grading form."""

    question: str  # Empty for the total.
    title: str
    automatic_score: float | None
    max_score: float | None
    written: str | None
    mark: Mark | None
    confirmation_reason: str | None

    @property
    def field_values(self) -> tuple[str, str, str]:
        if self.mark is None:
            return "", "", ""
        return (
            "" if self.mark.score is None else format_number(self.mark.score),
            self.mark.reason,
            self.mark.comment,
        )

    @property
    def checksum(self) -> str:
        return compute_checksum(self.field_values)


@router.api_route("", methods=PAGE_METHODS)
def show_review(context: StaffPageContext, assignment: str, member_id: RowId, attempt: int = 0) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        member = context.get_classroom_member(db, member_id)
        grade_state = get_grade_state(db, version.assignment, member)
        selected_attempt = _find_attempt(grade_state, str(attempt)) or grade_state.counted_attempt
        result = selected_attempt and grade_state.load_result(selected_attempt)
        rows = _build_form_rows(grade_state, selected_attempt) if selected_attempt else []
        lease_keys = (
            [(str(grade_state.enrolment.id), question.id) for question in result.awaiting] if result else []
        )
        return context.render_page(
            "review",
            grade_state=grade_state,
            attempt=selected_attempt,
            report=result and report.html_fragment(result, staff=True, name=member.label),
            rows=rows,
            other_marks=[
                mark for mark in grade_state.enrolment.marks if all(mark is not row.mark for row in rows)
            ],
            other_marker=lease_keys and context.service.leases.acquire(context.marker, lease_keys),
            events=list_grade_events(db, grade_state.enrolment),
        )


@router.post("/marks")
def set_marks(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    """Write only the edited rows, so that two staff members can grade different questions concurrently."""
    service, version = context.service, context.get_assignment_version(assignment)
    with service.database.write() as db:
        grade_state = get_grade_state(db, version.assignment, context.get_classroom_member(db, member_id))
        if (attempt := _find_attempt(grade_state, context.get_form_value("attempt"))) is None:
            raise RequestError(400, "There is no such attempt to mark.")
        previous_attempt = grade_state.counted_attempt
        rows = [row for row in _build_form_rows(grade_state, attempt) if _is_edited(context.form, row)]
        _check_conflicts(context.form, rows)
        for row in rows:
            _save_form_row(context, grade_state, attempt, row)
        counted_attempt = grade_state.counted_attempt
    message = "Saved."
    if counted_attempt and counted_attempt is not previous_attempt:
        message += f" Attempt {counted_attempt.number} now counts."
    if context.get_form_value("then") != "next":
        return _redirect_to_review(context, assignment, member_id, message)
    with service.database.read() as db:
        class_rows = service.class_cache.list_rows(db, version, context.classroom_id)
    if next_row := _lease_next_student(context, class_rows, member_id):
        return _redirect_to_review(
            context, assignment, next_row.member_id, f"{message} This is the next to mark."
        )
    message += " Nobody else awaits marking, apart from any that others are marking now."
    return context.redirect_to_class(assignment, message)


@router.post("/extension")
def set_extension(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    version, text = context.get_assignment_version(assignment), context.get_form_value("until")
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        grade_state = get_grade_state(db, version.assignment, member, enrol=True)
        extension = _parse_deadline(grade_state, text) if text else None
        if extension != grade_state.enrolment.extension:
            members.set_extension(
                grade_state, extension, context.member.label, read_text(context.form, "reason")
            )
    message = "The extension is granted." if extension else "No extension."
    return _redirect_to_review(context, assignment, member_id, message)


@router.post("/missing")
def set_missing_total(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    """Set or, if the score is empty, remove the total of a student who has no attempt."""
    version, author = context.get_assignment_version(assignment), context.member.label
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        grade_state = get_grade_state(db, version.assignment, member, enrol=True)
        if grade_state.enrolment.attempts:
            raise RequestError(409, f"{member.label} has handed in since this page was loaded.")
        if context.get_form_value("score"):
            marks.set_missing_total(
                grade_state, context.get_form_value("score"), read_text(context.form, "reason"), author
            )
        elif grade_state.enrolment.marks:
            marks.remove_mark(grade_state, grade_state.enrolment.marks[0], author)
        else:
            raise RequestError(400, "Give a score, such as 0.")
    return _redirect_to_review(context, assignment, member_id, "Saved.")


@router.post("/excused")
def set_excused(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    version, excused = context.get_assignment_version(assignment), context.get_form_value("excused") == "yes"
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        grade_state = get_grade_state(db, version.assignment, member, enrol=True)
        if excused != grade_state.enrolment.excused:
            marks.set_excused(grade_state, excused, read_text(context.form, "reason"), context.member.label)
    return _redirect_to_review(context, assignment, member_id, "Saved.")


def _parse_deadline(grade_state: GradeState, text: str) -> datetime:
    """Return the extended deadline that `text` gives, as a date or as a duration."""
    policy, timezone = grade_state.late_policy, grade_state.assignment.timezone
    if (deadline := get_deadline(policy, timezone, extension=parse_extension(text))) is None:
        raise RequestError(400, "This assignment has no deadline to extend.")
    if deadline == get_deadline(policy, timezone):
        raise RequestError(400, f"'{text}' is not after the deadline. An extension cannot shorten it.")
    return deadline


def _find_attempt(grade_state: GradeState, number: str) -> Attempt | None:
    return next((attempt for attempt in grade_state.finished_attempts if str(attempt.number) == number), None)


def _lease_next_student(context: RequestContext, rows: list[ClassRow], member_id: int) -> ClassRow | None:
    """Lease and return the first student after `member_id` whose unmarked answers nobody else has leased."""
    start = next((index + 1 for index, row in enumerate(rows) if row.member_id == member_id), 0)
    for row in rows[start:] + rows[:start]:
        keys = [(answer.student_id, key) for key, answer in row.answers.items() if answer.mark is None]
        if keys and not context.service.leases.acquire(context.marker, keys):
            return row
    context.service.leases.release(context.marker)
    return None


def _build_form_rows(grade_state: GradeState, attempt: Attempt) -> list[MarkFormRow]:
    result, stored_marks = grade_state.get_raw_result(attempt), marks.find_marks(grade_state, attempt)
    reasons = marks.get_confirmation_reasons(grade_state, attempt)
    row_fields: dict[str, tuple[str, float | None, float | None, str | None]] = {
        question.id: (question.title, question.score, question.max_score, question.written)
        for question in result.questions
    }
    # Include marks whose question was removed from the rubric, so that staff can delete them.
    row_fields |= {key: (key, None, None, None) for key in stored_marks if key and key not in row_fields}
    row_fields[""] = ("Total", result.score, result.max_score, None)
    return [
        MarkFormRow(key, *fields, stored_marks.get(key), reasons.get(key))
        for key, fields in row_fields.items()
    ]


def _read_fields(form: dict[str, str], row: MarkFormRow) -> tuple[str, ...]:
    return tuple(read_text(form, f"{name}:{row.question}") for name in ("score", "reason", "comment"))


def _is_edited(form: dict[str, str], row: MarkFormRow) -> bool:
    if f"score:{row.question}" not in form:
        return False
    original_checksum = form.get(f"checksum:{row.question}", row.checksum)
    return compute_checksum(_read_fields(form, row)) != original_checksum or bool(
        form.get(f"confirm:{row.question}")
    )


def _check_conflicts(form: dict[str, str], edited_rows: list[MarkFormRow]) -> None:
    conflicts = [
        row
        for row in edited_rows
        if row.checksum
        not in (form.get(f"checksum:{row.question}", row.checksum), compute_checksum(_read_fields(form, row)))
    ]
    if conflicts:
        message = " ".join(
            f"{row.mark.author} has given '{row.title}' {row.field_values[0] or 'a comment'} meanwhile."
            if row.mark
            else f"The mark for '{row.title}' has been removed meanwhile."
            for row in conflicts
        )
        raise ConflictError(message, form, {f"checksum:{row.question}": row.checksum for row in conflicts})


def _save_form_row(
    context: RequestContext, grade_state: GradeState, attempt: Attempt, row: MarkFormRow
) -> None:
    score, reason, comment = _read_fields(context.form, row)
    if score or comment or (reason and not row.mark):
        rubric, track = grade_state.assignment.rubric, grade_state.get_raw_result(attempt).track
        mark = parse_manual_mark(rubric, track, row.question or "total", score, reason, comment)
        marks.save_mark(grade_state, attempt, mark, context.member.label)
    elif row.mark:
        marks.remove_mark(grade_state, row.mark, context.member.label)


def _redirect_to_review(context: RequestContext, assignment: str, member_id: int, message: str) -> Response:
    return context.redirect(context.build_url("a", assignment, "students", member_id), message)
