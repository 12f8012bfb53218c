"""Staff routes that preview, apply and revert a regrade."""

from fastapi import APIRouter
from sqlalchemy.orm import Session
from starlette.responses import PlainTextResponse, Response

from grader.server import regrades
from grader.server.errors import make_not_found_error
from grader.server.forms import read_text
from grader.server.grading_queue import requeue_attempts
from grader.server.request_context import (
    PAGE_METHODS,
    RequestContext,
    RowId,
    StaffActionContext,
    StaffPageContext,
)
from grader.server.tables import Attempt, Enrolment, Member, Regrade

router = APIRouter(prefix="/c/{classroom}/a/{assignment}")


@router.post("/regrade")
def start_class_regrade(context: StaffActionContext, assignment: str) -> Response:
    context.get_assignment_version(assignment)
    with context.service.database.write() as db:
        regrade = regrades.start_regrade(db, context.member, assignment)
    return _redirect_to_regrade(context, regrade)


@router.post("/students/{member_id}/regrade")
def start_student_regrade(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    context.get_assignment_version(assignment)
    with context.service.database.write() as db:
        regrade = regrades.start_regrade(
            db, context.member, assignment, context.get_classroom_member(db, member_id).id
        )
    return _redirect_to_regrade(context, regrade)


@router.post("/regrade-held")
def regrade_held_attempts(context: StaffActionContext, assignment: str) -> Response:
    """A held attempt has no score to lose, so it needs no preview."""
    context.get_assignment_version(assignment)
    conditions = (Member.classroom_id == context.classroom_id, Enrolment.assignment == assignment)
    with context.service.database.write() as db:
        count = requeue_attempts(db, *conditions, Attempt.held.is_(True))
    return context.redirect_to_class(assignment, f"Attempts to grade again: {count}.")


@router.api_route("/regrades/{regrade_id}", methods=PAGE_METHODS)
def show_regrade(context: StaffPageContext, assignment: str, regrade_id: RowId) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        regrade = _get_regrade(context, db, assignment, regrade_id)
        item_count, queued_count, graded_count = regrades.count_items(db, regrade)
        return context.render_page(
            "regrade",
            assignment=version.assignment,
            regrade=regrade,
            item_count=item_count,
            queued_count=queued_count,
            graded_count=graded_count,
            faults=regrades.count_faults(db, regrade),
            is_outdated=regrade.status == "preview" and regrades.is_outdated(db, regrade, version),
            differences=[] if queued_count else regrades.list_differences(db, version.assignment, regrade),
        )


@router.get("/regrades/{regrade_id}/state")
def get_regrade_state(context: StaffPageContext, assignment: str, regrade_id: RowId) -> Response:
    with context.service.database.read() as db:
        _, queued_count, _ = regrades.count_items(db, _get_regrade(context, db, assignment, regrade_id))
    return PlainTextResponse(str(queued_count))


@router.post("/regrades/{regrade_id}/apply")
def apply_regrade(context: StaffActionContext, assignment: str, regrade_id: RowId) -> Response:
    version, reason = context.get_assignment_version(assignment), read_text(context.form, "reason")
    with context.service.database.write() as db:
        regrade = _get_regrade(context, db, assignment, regrade_id)
        regrades.apply_regrade(db, version, regrade, context.member.label, reason)
    return _redirect_to_regrade(context, regrade, "The regrade is applied.")


@router.post("/regrades/{regrade_id}/revert")
def revert_regrade(context: StaffActionContext, assignment: str, regrade_id: RowId) -> Response:
    version, reason = context.get_assignment_version(assignment), read_text(context.form, "reason")
    with context.service.database.write() as db:
        regrade = _get_regrade(context, db, assignment, regrade_id)
        regrades.revert_regrade(db, version.assignment, regrade, context.member.label, reason)
    return _redirect_to_regrade(context, regrade, "The earlier results are back.")


@router.post("/regrades/{regrade_id}/discard")
def discard_regrade(context: StaffActionContext, assignment: str, regrade_id: RowId) -> Response:
    with context.service.database.write() as db:
        regrades.discard_regrade(db, _get_regrade(context, db, assignment, regrade_id))
    return context.redirect_to_class(assignment, "The preview is discarded.")


def _get_regrade(context: RequestContext, db: Session, assignment_id: str, regrade_id: int) -> Regrade:
    regrade = db.get(Regrade, regrade_id)
    if regrade is None or (regrade.classroom_id, regrade.assignment) != (context.classroom_id, assignment_id):
        raise make_not_found_error()
    return regrade


def _redirect_to_regrade(context: RequestContext, regrade: Regrade, message: str = "") -> Response:
    return context.redirect(context.build_url("a", regrade.assignment, "regrades", regrade.id), message)
