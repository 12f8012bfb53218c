"""Routes for classroom members: rosters, tracks and private links."""

from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.responses import Response

from grader.lms.spreadsheets import to_csv_bytes
from grader.server import members, responses, sessions
from grader.server.errors import RequestError, make_not_found_error
from grader.server.request_context import (
    PAGE_METHODS,
    OwnerActionContext,
    RequestContext,
    RowId,
    StaffActionContext,
    StaffPageContext,
)
from grader.server.rosters import RosterImporter
from grader.server.tables import Member, RosterImport

router = APIRouter(prefix="/c/{classroom}/people")


@router.api_route("", methods=PAGE_METHODS)
def show_members(context: StaffPageContext) -> Response:
    with context.service.database.read() as db:
        all_members = members.list_members(db, context.classroom_id, include_removed=True)
    catalog = context.service.catalog
    assignments_with_deadline = [
        version.assignment for version in catalog.versions.values() if version.last_deadline
    ]
    return context.render_page(
        "people",
        members=[member for member in all_members if not member.removed],
        removed_members=[member for member in all_members if member.removed],
        tracks=members.list_course_tracks(catalog),
        assignments_with_deadline=assignments_with_deadline,
    )


@router.api_route("/links.csv", methods=PAGE_METHODS)
def download_links(context: StaffPageContext) -> Response:
    if context.in_lms:
        raise make_not_found_error()
    with context.service.database.read() as db:
        students = members.list_students(db, context.classroom_id)
    rows = [
        [student.key, student.name, student.email, _get_link_url(context, student)] for student in students
    ]
    return responses.make_download_response(
        "links.csv", to_csv_bytes([["student", "name", "email", "link"], *rows])
    )


@router.post("/roster")
def upload_roster(context: StaffActionContext) -> Response:
    """Apply a roster that only adds students. Store any other as a preview."""
    if len(context.files) != 1:
        raise RequestError(400, "Choose one roster, as CSV or xlsx.")
    (file_name, data), assignment_id = context.files[0], context.get_form_value("extension_assignment")
    upload = RosterImport(
        classroom_id=context.classroom_id, file_name=file_name, data=data, assignment=assignment_id
    )
    with context.service.database.write() as db:
        importer = RosterImporter(db, context.service.catalog, upload, context.member.label)
        if importer.plan.needs_preview:
            db.add(upload)
        else:
            message = importer.apply(importer.plan.changes)
    if upload.applied:
        return context.redirect(context.build_url("people"), message)
    return context.redirect(context.build_url("people", "rosters", upload.id))


@router.api_route("/rosters/{roster_id}", methods=PAGE_METHODS)
def show_roster_preview(context: StaffPageContext, roster_id: RowId) -> Response:
    with context.service.database.read() as db:
        upload = _get_roster_preview(context, db, roster_id)
        importer = RosterImporter(db, context.service.catalog, upload, context.member.label)
        return context.render_page("roster", upload=upload, plan=importer.plan)


@router.post("/rosters/{roster_id}/apply")
def apply_roster(context: StaffActionContext, roster_id: RowId) -> Response:
    with context.service.database.write() as db:
        upload = _get_roster_preview(context, db, roster_id)
        if context.get_form_value("discard"):
            db.delete(upload)
            message = "Nothing was changed."
        else:
            importer = RosterImporter(db, context.service.catalog, upload, context.member.label)
            message = importer.apply(
                [change for change in importer.plan.changes if change.id in context.form]
            )
    return context.redirect(context.build_url("people"), message)


@router.post("/add")
def add_member(context: OwnerActionContext) -> Response:
    key = context.get_form_value("key")
    with context.service.database.write() as db:
        if db.scalar(select(Member).filter_by(classroom_id=context.classroom_id, key=key)) and key:
            raise RequestError(409, f"Someone here, or someone who was removed, has the id '{key}'.")
        member = members.add_member(db, context.classroom_id, key)
        member.name = context.get_form_value("name")[: members.MAX_ID_LENGTH]
        member.role = "staff" if context.get_form_value("role") == "staff" else "student"
    return context.redirect(context.build_url("people", member.id))


@router.api_route("/{member_id}", methods=PAGE_METHODS)
def show_member(context: StaffPageContext, member_id: RowId) -> Response:
    with context.service.database.read() as db:
        member = context.get_classroom_member(db, member_id)
    link = _get_link_url(context, member) if _can_access_link(context, member) else None
    return context.render_page(
        "person",
        member=member,
        link=link,
        tracks=members.list_course_tracks(context.service.catalog),
        can_remove=_can_remove(context, member),
    )


@router.post("/{member_id}/track")
def set_track(context: StaffActionContext, member_id: RowId) -> Response:
    catalog = context.service.catalog
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        track = members.resolve_track(catalog, context.get_form_value("track"), member.label)
        members.set_track(db, catalog, member, track, context.member.label)
    return context.redirect(
        context.build_url("people", member_id), "The track is set, and any attempts are graded again."
    )


@router.post("/{member_id}/link")
def replace_link(context: StaffActionContext, member_id: RowId) -> Response:
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        if not _can_access_link(context, member):
            raise RequestError(403, "That link is not yours to replace.")
        sessions.replace_link(db, member, current_login=context.login)
    return context.redirect(
        context.build_url("people", member_id), "The old link no longer works. This is the new one."
    )


@router.post("/{member_id}/removed")
def set_removed(context: StaffActionContext, member_id: RowId) -> Response:
    removed = context.get_form_value("removed") == "yes"
    with context.service.database.write() as db:
        member = context.get_classroom_member(db, member_id)
        if not _can_remove(context, member):
            raise RequestError(403, "Only the owner can remove or restore staff, and the owner stays.")
        members.set_removed(db, context.service.catalog, member, removed)
    return context.redirect(
        context.build_url("people"), f"{member.label} is {'removed' if removed else 'restored'}."
    )


def _can_remove(context: RequestContext, member: Member) -> bool:
    return not member.is_staff or (context.role == "owner" and member.role == "staff")


def _get_roster_preview(context: RequestContext, db: Session, roster_id: int) -> RosterImport:
    upload = db.get(RosterImport, roster_id)
    if upload is None or upload.classroom_id != context.classroom_id:
        raise make_not_found_error()
    if upload.applied:
        raise RequestError(409, f"{upload.file_name} has been applied already.")
    return upload


def _can_access_link(context: RequestContext, member: Member) -> bool:
    """Return whether the session may see the link of `member`, which is a full credential for that member."""
    is_own_link = member.id == context.member.id
    return not (context.in_lms or member.removed) and (
        is_own_link or not member.is_staff or context.member.role == "owner"
    )


def _get_link_url(context: RequestContext, member: Member) -> str:
    return context.service.config.public_url + sessions.get_link_path(context.service.keys, member)
