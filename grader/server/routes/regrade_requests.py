"""Routes for a student's grade history and regrade requests, and for the staff's queue of requests."""

from fastapi import APIRouter
from starlette.responses import Response

from grader.gradebook.marks_file import parse_manual_mark
from grader.server import marks, regrade_requests
from grader.server.errors import RequestError, make_not_found_error
from grader.server.forms import read_text
from grader.server.grade_history import list_grade_events
from grader.server.grade_state import get_grade_state
from grader.server.request_context import (
    PAGE_METHODS,
    ActionContext,
    PageContext,
    RowId,
    StaffActionContext,
    StaffPageContext,
)
from grader.server.tables import RegradeRequest, utc_now

router = APIRouter(prefix="/c/{classroom}/a/{assignment}")
QUEUE_PAGE_SIZE = 50


@router.api_route("/grade", methods=PAGE_METHODS)
def show_grade(context: PageContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        grade_state = get_grade_state(db, version.assignment, context.member)
        return context.render_page(
            "grade",
            grade_state=grade_state,
            events=list_grade_events(db, grade_state.enrolment) if grade_state.hidden_results_visible else [],
            requests=regrade_requests.list_student_requests(db, grade_state.enrolment),
            questions=regrade_requests.list_requestable_questions(grade_state),
        )


@router.post("/grade/requests")
def create_request(context: ActionContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    text = read_text(context.form, "text", required_message="Say why you think that the mark is wrong.")
    with context.service.database.write() as db:
        grade_state = get_grade_state(db, version.assignment, context.member)
        regrade_requests.create_request(db, grade_state, context.get_form_value("question"), text)
    return context.redirect(context.build_url("a", assignment, "grade"), "Sent. The answer will appear here.")


@router.api_route("/requests", methods=PAGE_METHODS)
def show_request_queue(context: StaffPageContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        requests = regrade_requests.list_class_requests(db, context.classroom_id, assignment)
        open_requests = [request for request in requests if not request.resolved]
        return context.render_page(
            "requests",
            assignment=version.assignment,
            open_requests=[
                (request, get_grade_state(db, version.assignment, request.attempt.enrolment.member))
                for request in open_requests[:QUEUE_PAGE_SIZE]
            ],
            open_count=len(open_requests),
            resolved_requests=[request for request in reversed(requests) if request.resolved],
        )


@router.post("/requests/{request_id}")
def resolve_request(context: StaffActionContext, assignment: str, request_id: RowId) -> Response:
    """Store the response. A score in the form applies to the attempt that the student asked about."""
    version, author = context.get_assignment_version(assignment), context.member.label
    with context.service.database.write() as db:
        query = regrade_requests.select_class_requests(context.classroom_id, assignment)
        if (request := db.scalar(query.where(RegradeRequest.id == request_id))) is None:
            raise make_not_found_error()
        if request.resolved:
            raise RequestError(409, f"{request.responder} has answered this meanwhile: {request.response}")
        response = read_text(context.form, "response", required_message="Write an answer for the student.")
        if score := context.get_form_value("score"):
            grade_state = get_grade_state(db, version.assignment, request.attempt.enrolment.member)
            result = grade_state.get_adjusted_result(request.attempt)
            if result.has_manual_total:
                raise RequestError(
                    409, "Staff have set this attempt's total, which a question's score would not change."
                )
            stored_mark = marks.find_marks(grade_state, request.attempt).get(request.question)
            comment = stored_mark.comment if stored_mark else ""
            reason = f"Regrade request: {' '.join(response.split())}"  # A reason is edited as one line.
            mark = parse_manual_mark(
                version.assignment.rubric, result.track, request.question, score, reason, comment
            )
            marks.save_mark(grade_state, request.attempt, mark, author)
        request.response, request.responder, request.resolved = response, author, utc_now()
    return context.redirect(
        context.build_url("a", assignment, "requests"), "The student can read your answer."
    )
