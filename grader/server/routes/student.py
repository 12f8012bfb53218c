"""Student routes: the task, uploads and reports."""

import io
import zipfile

from fastapi import APIRouter
from sqlalchemy.orm import Session
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response

from grader import report
from grader.grading.scoring import redact_hidden_results
from grader.models.result import Result
from grader.report.leaderboard import list_metrics
from grader.server import responses, uploads
from grader.server.catalog import AssignmentVersion
from grader.server.deadlines import get_late_cost
from grader.server.errors import RequestError, make_not_found_error
from grader.server.grade_state import get_grade_state, get_offering
from grader.server.middleware import MAX_UPLOAD_BYTES
from grader.server.release import get_release_time
from grader.server.request_context import PAGE_METHODS, ActionContext, PageContext, RequestContext, RowId
from grader.server.tables import Attempt, utc_now

router = APIRouter(prefix="/c/{classroom}")
_CLOSED_MESSAGE = "Staff have closed this assignment, so it takes no more uploads."


@router.api_route("/", methods=PAGE_METHODS)
def show_overview(context: PageContext) -> Response:
    catalog = context.service.catalog
    with context.service.database.read() as db:
        versions = [version for version in catalog.versions.values() if context.can_view(db, version)]
        return context.render_page(
            "overview",
            grade_states=[get_grade_state(db, version.assignment, context.member) for version in versions],
            open_assignment_ids={
                name for name in catalog.versions if get_offering(db, context.classroom_id, name).open
            },
            problems=catalog.load_errors.values() if context.is_staff else (),
        )


@router.api_route("/a/{assignment}", methods=PAGE_METHODS)
def show_task(context: PageContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    context.service.warm_up(version)
    with context.service.database.read() as db:
        grade_state = get_grade_state(db, version.assignment, context.member)
        now, is_open = utc_now(), context.is_open(db, version)
        closed_reason = uploads.get_closed_reason(grade_state, now) if is_open else _CLOSED_MESSAGE
        return context.render_page(
            "task",
            grade_state=grade_state,
            task=version.task_html,
            closed_reason=closed_reason,
            late_cost=get_late_cost(grade_state, now),
            release_time=get_release_time(db, version, context.classroom_id),
            max_upload_bytes=MAX_UPLOAD_BYTES,
        )


@router.api_route("/a/{assignment}/handout.zip", methods=PAGE_METHODS)
def download_handout(context: PageContext, assignment: str) -> Response:
    version, handouts = context.get_assignment_version(assignment), context.service.handouts
    if path := handouts.get_or_start_build(version):
        return FileResponse(path, headers=responses.make_attachment_headers(f"{assignment}.zip"))
    return show_handout(context, assignment)


@router.api_route("/a/{assignment}/handout", methods=PAGE_METHODS)
def show_handout(context: PageContext, assignment: str) -> Response:
    version, handouts = context.get_assignment_version(assignment), context.service.handouts
    is_ready = handouts.get_or_start_build(version) is not None
    problem = handouts.build_errors.get(version)
    if problem and not context.is_staff:
        problem = "Staff can see why on their page. Please let them know."
    status = 200 if is_ready else 503 if problem else 202
    return context.render_page(
        "handout", status=status, assignment=version.assignment, problem=problem, is_ready=is_ready
    )


@router.get("/a/{assignment}/handout/state")
def get_handout_state(context: PageContext, assignment: str) -> Response:
    version, handouts = context.get_assignment_version(assignment), context.service.handouts
    return PlainTextResponse(
        "done" if handouts.get_or_start_build(version) or version in handouts.build_errors else "waiting"
    )


@router.post("/a/{assignment}/attempts")
def submit_attempt(context: ActionContext, assignment: str) -> Response:
    received_time = utc_now()  # Before validation, which may wait for a judge to start.
    service, version = context.service, context.get_assignment_version(assignment)
    with service.database.read() as db:
        if not context.is_open(db, version):
            raise RequestError(403, _CLOSED_MESSAGE)
    if not context.files:
        raise RequestError(400, "Choose a file to hand in.")
    try:
        attempt = uploads.store_attempt(
            service.database,
            version,
            context.member,
            service.upload_validator.read_upload(version, context.files, context.member.key),
            received_time=received_time,
            request_key=context.get_form_value("key")[:64],
            late_confirmation=context.get_form_value("late"),
        )
    except uploads.UnconfirmedLateUploadError as error:
        if not responses.accepts_json(context.request):
            raise
        return JSONResponse({"error": str(error), "fields": {"late": error.confirmation}}, error.status)
    message = (
        "" if attempt.queued else f"These are the files of attempt {attempt.number}, so no attempt was used."
    )
    return context.redirect(context.build_url("attempts", attempt.id), message)


@router.api_route("/attempts/{attempt_id}", methods=PAGE_METHODS)
def show_attempt(context: PageContext, attempt_id: RowId) -> Response:
    with context.service.database.read() as db:
        version, attempt = _get_authorized_attempt(context, db, attempt_id)
        grade_state = get_grade_state(db, version.assignment, attempt.enrolment.member)
        fragment, is_ranked = None, False
        if attempt.summary and attempt.result:
            raw_result = Result.from_json(attempt.result)
            result = (
                grade_state.adjust_result(attempt, raw_result)
                if grade_state.hidden_results_visible
                else redact_hidden_results(raw_result)
            )
            is_ranked = version.assignment.rubric.leaderboard and bool(list_metrics(result))
            fragment = report.html_fragment(result.for_student(), name=attempt.enrolment.member.label)
        return context.render_page(
            "attempt",
            grade_state=grade_state,
            attempt=attempt,
            report=fragment,
            is_ranked=is_ranked,
            release_time=get_release_time(db, version, context.classroom_id),
        )


@router.get("/attempts/{attempt_id}/state")
def get_attempt_state(context: PageContext, attempt_id: RowId) -> Response:
    with context.service.database.read() as db:
        return PlainTextResponse(
            "waiting" if _get_authorized_attempt(context, db, attempt_id)[1].queued else "done"
        )


@router.api_route("/attempts/{attempt_id}/files.zip", methods=PAGE_METHODS)
def download_attempt_files(context: PageContext, attempt_id: RowId) -> Response:
    with context.service.database.read() as db:
        version, attempt = _get_authorized_attempt(context, db, attempt_id)
        files = uploads.load_attempt_files(db, attempt)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return responses.make_download_response(
        f"{version.assignment.id}-attempt-{attempt.number}.zip", data.getvalue()
    )


def _get_authorized_attempt(
    context: RequestContext, db: Session, attempt_id: int
) -> tuple[AssignmentVersion, Attempt]:
    attempt = db.get(Attempt, attempt_id)
    if attempt is None:
        raise make_not_found_error()
    author = context.get_classroom_member(db, attempt.enrolment.member_id)
    if author.id != context.member.id and not context.is_staff:
        raise make_not_found_error()
    return context.service.catalog.get(attempt.enrolment.assignment), attempt
