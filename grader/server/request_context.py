"""The context of an authenticated request.

Routes declare it by type: `PageContext`, `StaffActionContext`, etc.

The session token is normally in a cookie. In an iframe whose cookies are blocked, each page embeds it
instead: the script sends it as a bearer token and follows links by POST. Pages therefore accept both GET and
POST.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Path, Request
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.responses import Response

from grader.server import responses, sessions
from grader.server.catalog import AssignmentVersion
from grader.server.errors import RequestError, make_not_found_error
from grader.server.grade_state import get_grade_state, get_offering
from grader.server.keys import secrets_equal
from grader.server.middleware import is_multipart
from grader.server.service import Service
from grader.server.tables import Login, Member, Role
from grader.server.workspace.leases import Marker

RowId = Annotated[int, Path(ge=1, lt=2**31)]
PAGE_METHODS = ["GET", "POST"]
MAX_FILES = 200
MAX_FORM_FIELDS = 50_000  # A roster's preview has a checkbox for each change.


@dataclass
class RequestContext:
    service: Service
    request: Request
    login: Login
    bearer_token: str  # Empty if the session is in a cookie.
    form: dict[str, str] = field(default_factory=dict)
    files: list[tuple[str, bytes]] = field(default_factory=list)

    @property
    def member(self) -> Member:
        return self.login.member

    @property
    def role(self) -> Role:
        """The role of this session. Authorize by this, not by `member.role`."""
        return "student" if self.login.student_view else self.member.role

    @property
    def is_staff(self) -> bool:
        return self.role != "student"

    @property
    def classroom_id(self) -> int:
        return self.member.classroom_id

    @property
    def in_lms(self) -> bool:
        return self.member.classroom.platform_id is not None

    @property
    def csrf_token(self) -> str:
        """Bound to the member, not the session, so that signing in again leaves other tabs working."""
        return self.service.keys.compute_hmac("csrf", self.member.link_salt)

    @property
    def marker(self) -> Marker:
        return Marker(self.login.token_hash, self.member.label)

    def build_url(self, *parts: object) -> str:
        return build_classroom_url(self.classroom_id, *parts)

    def get_form_value(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def can_view(self, db: Session, version: AssignmentVersion) -> bool:
        """Return whether `version` is visible: if it is open to the member, or they have work or a grade."""
        if self.is_open(db, version):
            return True
        enrolment = get_grade_state(db, version.assignment, self.member).enrolment
        return not self.in_lms and bool(enrolment.attempts or enrolment.marks or enrolment.excused)

    def is_open(self, db: Session, version: AssignmentVersion) -> bool:
        """Return whether the member is staff, or `version` was launched from the LMS or opened."""
        if self.is_staff:
            return True
        if self.in_lms:
            return bool(get_grade_state(db, version.assignment, self.member).enrolment.launched)
        return get_offering(db, self.classroom_id, version.assignment.id).open

    def get_assignment_version(self, assignment_id: str) -> AssignmentVersion:
        version = self.service.catalog.get(assignment_id)
        with self.service.database.read() as db:
            if not self.can_view(db, version):
                raise RequestError(404, "This assignment is not open to you.")
        return version

    def get_classroom_member(self, db: Session, member_id: int) -> Member:
        member = db.get(Member, member_id)
        if member is None or member.classroom_id != self.classroom_id:
            raise make_not_found_error()
        return member

    def redirect_to_class(self, assignment_id: str, message: str) -> Response:
        return self.redirect(self.build_url("a", assignment_id, "class"), message)

    def render_page(self, template: str, **values: Any) -> Response:
        flash_payload = self.service.keys.decode_token("flash", self.request.query_params.get("flash", ""))
        return responses.render_template(
            template,
            frame_origins=self.login.frame_origins,
            request_context=self,
            flash_message=flash_payload["text"] if flash_payload else "",
            **values,
        )

    def redirect(self, url: str, message: str = "") -> Response:
        """Wake the workers and redirect to `url`, which shows `message` as a flash message."""
        self.service.notify_workers()
        if message:
            url += "&" if "?" in url else "?"
            url += "flash=" + self.service.keys.encode_token("flash", {"text": message[:800]}, 60)
        return responses.make_redirect(self.request, url)


def build_classroom_url(classroom_id: int, *parts: object) -> str:
    return f"/c/{classroom_id}/" + "/".join(quote(str(part), safe="") for part in parts)


def get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def is_same_origin(request: Request) -> bool:
    allowed_origins = (get_service(request).config.public_url, f"{request.url.scheme}://{request.url.netloc}")
    return request.headers.get("origin") in allowed_origins


async def read_urlencoded_form(request: Request) -> dict[str, str]:
    if request.method != "POST" or is_multipart(request.headers):
        return {}
    return {name: str(value) for name, value in (await request.form(max_fields=MAX_FORM_FIELDS)).items()}


def record_anonymous_request(request: Request) -> None:
    request.app.state.entry_limit.record_request(request.client and request.client.host)


async def _authenticate(request: Request, classroom_id: int) -> RequestContext:
    service, form = get_service(request), await read_urlencoded_form(request)
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    bearer_token = (
        bearer if scheme == "Bearer" else form.get("session", "") if is_same_origin(request) else ""
    )

    def find_login() -> Login | None:
        with service.database.read() as db:
            return sessions.find_session(
                db, service.keys, bearer_token or request.cookies.get(responses.SESSION_COOKIE, "")
            )

    login = await run_in_threadpool(find_login)
    if login is None or login.member.classroom_id != classroom_id:
        record_anonymous_request(request)
        raise RequestError(
            401, "You are not signed in. Open the assignment in your LMS, or your private link."
        )
    request.app.state.session_limit.record_request(login.member_id)
    return RequestContext(service, request, login, bearer_token, form)


async def _read_multipart(context: RequestContext) -> None:
    async with context.request.form(max_files=MAX_FILES) as form:
        for name, value in form.multi_items():
            if not isinstance(value, UploadFile):
                context.form[name] = value
            elif value.filename:
                context.files.append((value.filename, await value.read()))


def _require_roles(*roles: Role, is_action: bool) -> Callable[[Request, int], Awaitable[RequestContext]]:
    async def authorize(request: Request, classroom: RowId) -> RequestContext:
        context = await _authenticate(request, classroom)
        if context.role not in roles:
            raise RequestError(
                403, f"This is for {'staff' if 'staff' in roles else 'the owner of the service'}."
            )
        if is_action and is_multipart(request.headers):
            await _read_multipart(context)
        if is_action and not secrets_equal(context.get_form_value("csrf"), context.csrf_token):
            raise RequestError(403, "This page is from an earlier session. Load it again.")
        return context

    return authorize


PageContext = Annotated[RequestContext, Depends(_require_roles("student", "staff", "owner", is_action=False))]
ActionContext = Annotated[
    RequestContext, Depends(_require_roles("student", "staff", "owner", is_action=True))
]
StaffPageContext = Annotated[RequestContext, Depends(_require_roles("staff", "owner", is_action=False))]
StaffActionContext = Annotated[RequestContext, Depends(_require_roles("staff", "owner", is_action=True))]
OwnerPageContext = Annotated[RequestContext, Depends(_require_roles("owner", is_action=False))]
OwnerActionContext = Annotated[RequestContext, Depends(_require_roles("owner", is_action=True))]
