"""Staff routes for a whole classroom."""

from fastapi import APIRouter
from sqlalchemy import update
from sqlalchemy.orm import Session
from starlette.background import BackgroundTask
from starlette.responses import PlainTextResponse, Response

from grader import report, similarity
from grader.gradebook.grades import iter_grade_rows
from grader.lms.spreadsheets import to_csv_bytes
from grader.server import class_list, marks, regrade_requests, regrades, responses
from grader.server.catalog import AssignmentVersion
from grader.server.errors import RequestError
from grader.server.forms import read_text
from grader.server.grade_state import (
    NO_GRADE,
    GradeState,
    get_offering,
    list_class_grade_states,
    list_grade_states,
    select_student_enrolments,
)
from grader.server.members import iter_grade_states, list_members, list_students, list_unmatched_extensions
from grader.server.release import get_release_time, is_release_due, set_released
from grader.server.request_context import (
    PAGE_METHODS,
    RequestContext,
    RowId,
    StaffActionContext,
    StaffPageContext,
)
from grader.server.tables import Delivery, Enrolment, utc_now
from grader.server.workspace.actions import list_written_questions

router = APIRouter(prefix="/c/{classroom}/a/{assignment}")


@router.api_route("/class", methods=PAGE_METHODS)
def show_class(context: StaffPageContext, assignment: str, similar: bool = False) -> Response:
    service, version = context.service, context.get_assignment_version(assignment)
    classroom_id, rubric = context.classroom_id, version.assignment.rubric
    with service.database.read() as db:
        change_token = class_list.get_change_token(db, classroom_id, assignment)
        rows = {row.member_id: row for row in service.class_cache.list_rows(db, version, classroom_id)}
        members = list_members(db, classroom_id)
        students = {member.id: member for member in members if not member.is_staff}
        graded_rows = {students[key].key: row for key, row in rows.items() if row.summary and key in students}
        pairs = []
        if similar:
            fingerprints = {
                key: service.class_cache.get_fingerprint(db, version, row) for key, row in graded_rows.items()
            }
            pairs = similarity.find_similar_pairs(
                fingerprints, similarity.compute_starter_fingerprint(version.assignment)
            )
        students_url = context.build_url("a", assignment, "students")
        fragment = report.class_fragment(
            [row.summary for row in graded_rows.values() if row.summary],
            title=rubric.title,
            link=lambda key: f"{students_url}/{graded_rows[key].member_id}",
            names={member.key: member.label for member in students.values()},
            pairs=pairs,
            sources=lambda key: class_list.load_sources(db, graded_rows[key]),
        )
        deliveries = class_list.list_deliveries(db, classroom_id, assignment)
        linked_ids = {member_id for _, member_id in deliveries}
        response = context.render_page(
            "class",
            assignment=version.assignment,
            change_token=change_token,
            fragment=fragment if graded_rows else None,
            offering=get_offering(db, classroom_id, assignment),
            release_time=get_release_time(db, version, classroom_id),
            rows=rows,
            staff_as_learners=[member for member in members if member.launched_as_learner],
            absent=[
                member
                for key, member in students.items()
                if not (key in rows and (rows[key].has_attempt or rows[key].is_excused))
            ],
            excused=[member for key, member in students.items() if key in rows and rows[key].is_excused],
            deliveries=[delivery for delivery, _ in deliveries],
            unlinked_count=sum(
                (row.has_attempt or row.grade_text not in (NO_GRADE, "excused")) and key not in linked_ids
                for key, row in rows.items()
            ),
            unmatched_extensions=list_unmatched_extensions(version.assignment, students.values()),
            written_questions=list_written_questions(rubric),
            unmarked_question_ids=[
                key for row in rows.values() for key, answer in row.answers.items() if not answer.mark
            ],
            open_request_count=regrade_requests.count_open_requests(db, classroom_id, assignment),
            regrades=regrades.list_regrades(db, classroom_id, assignment),
            problem=service.catalog.load_errors.get(assignment),
            handout_problem=service.handouts.build_errors.get(version),
            pairs=pairs if similar else None,
        )
    # The build starts after the response is sent, because it would compete with this page for the CPU.
    response.background = BackgroundTask(service.handouts.get_or_start_build, version)
    return response


@router.api_route("/extensions", methods=PAGE_METHODS)
def show_extensions(context: StaffPageContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        grade_states = _list_student_states(context, db, version)
        students = [grade_state.enrolment.member for grade_state in grade_states]
        return context.render_page(
            "extensions",
            assignment=version.assignment,
            grade_states=[grade_state for grade_state in grade_states if grade_state.has_extension],
            unmatched_extensions=list_unmatched_extensions(version.assignment, students),
        )


@router.post("/missing")
def grade_all_missing(context: StaffActionContext, assignment: str) -> Response:
    """Give a total to, or excuse, each student who has neither an attempt nor a grade."""
    version, author = context.get_assignment_version(assignment), context.member.label
    is_excusal, reason = bool(context.get_form_value("excused")), read_text(context.form, "reason")
    score = (
        "" if is_excusal else read_text(context.form, "score", required_message="Give a score, such as 0.")
    )
    graded_count, extended_labels = 0, []
    with context.service.database.write() as db:
        for state in _list_student_states(context, db, version):
            if state.get_grade().status != "missing":
                continue
            if (state.extension or state.has_extension) and not state.is_late(utc_now()):
                extended_labels.append(state.enrolment.member.label)
                continue
            db.add(state.enrolment)
            db.flush()
            if is_excusal:
                marks.set_excused(state, True, reason, author)
            else:
                marks.set_missing_total(state, score, reason, author)
            graded_count += 1
    message = f"Students {'excused' if is_excusal else f'given {score}'}: {graded_count}."
    if extended_labels:
        message += f" Left out, as their extension has not ended: {', '.join(extended_labels)}."
    return context.redirect_to_class(assignment, message)


@router.get("/class/state")
def get_class_state(context: StaffPageContext, assignment: str) -> Response:
    with context.service.database.read() as db:
        return PlainTextResponse(class_list.get_change_token(db, context.classroom_id, assignment))


@router.api_route("/grades.csv", methods=PAGE_METHODS)
def download_grades(context: StaffPageContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.read() as db:
        grade_states = _list_student_states(context, db, version)
        students = [grade_state.enrolment.member for grade_state in grade_states]
        grades = [grade_state.get_grade() for grade_state in grade_states]
    header, *rows = iter_grade_rows(version.assignment.rubric, grades)
    # An LMS user id identifies nobody outside that LMS, so add the email and student number.
    rows = [
        [*row, student.email, student.student_number] for row, student in zip(rows, students, strict=True)
    ]
    return responses.make_download_response(
        "grades.csv", to_csv_bytes([[*header, "email", "student_number"], *rows])
    )


@router.post("/open")
def set_open(context: StaffActionContext, assignment: str) -> Response:
    version, is_open = context.get_assignment_version(assignment), context.get_form_value("open") == "yes"
    with context.service.database.write() as db:
        get_offering(db, context.classroom_id, assignment, add=True).open = is_open
    if is_open:
        context.service.warm_up(version)
    return context.redirect_to_class(
        assignment, "Students can now hand in." if is_open else "Closed to students."
    )


@router.post("/release")
def set_release(context: StaffActionContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    released = context.get_form_value("released") == "yes"
    with context.service.database.write() as db:
        if not released and is_release_due(db, version, context.classroom_id):
            raise RequestError(
                409, "The deadline has passed, so the results would show again at once. Move it first."
            )
        set_released(db, version.assignment, context.classroom_id, released)
    return context.redirect_to_class(
        assignment, "The results are released." if released else "The results are withheld."
    )


@router.post("/resend")
def resend_scores(context: StaffActionContext, assignment: str) -> Response:
    version = context.get_assignment_version(assignment)
    with context.service.database.write() as db:
        for grade_state in list_grade_states(db, version.assignment, context.classroom_id):
            for delivery in grade_state.enrolment.deliveries:
                if delivery.error:
                    delivery.due, delivery.tries = utc_now(), 0
    context.service.score_sender.clear_backoff()
    return context.redirect_to_class(assignment, "Sending those grades again.")


@router.post("/verify")
def verify_scores(context: StaffActionContext, assignment: str) -> Response:
    context.get_assignment_version(assignment)
    with context.service.database.write() as db:
        enrolments = select_student_enrolments(context.classroom_id, assignment).with_only_columns(
            Enrolment.id
        )
        db.execute(
            update(Delivery).where(Delivery.enrolment_id.in_(enrolments)).values(verification_pending=True)
        )
    return context.redirect_to_class(assignment, "Comparing the sent grades with the LMS's gradebook.")


@router.post("/demote/{member_id}")
def demote_member(context: StaffActionContext, assignment: str, member_id: RowId) -> Response:
    """Confirm that a staff member who launched with the Learner role is now a student."""
    context.get_assignment_version(assignment)
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        if not member.launched_as_learner or member.id == context.member.id:
            raise RequestError(
                409, "Only another staff member whose latest launch had the Learner role can be demoted."
            )
        member.role, member.launched_as_learner = "student", False
        for grade_state in iter_grade_states(db, context.service.catalog, member):
            grade_state.record_change(
                context.member.label, "Changed the role to student.", if_grade_changed=True
            )
    return context.redirect_to_class(assignment, f"{member.label} is now a student.")


def _list_student_states(
    context: RequestContext, db: Session, version: AssignmentVersion
) -> list[GradeState]:
    students = list_students(db, context.classroom_id)
    return list_class_grade_states(db, version.assignment, context.classroom_id, students)
