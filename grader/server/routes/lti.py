"""The LTI endpoints that an LMS redirects browsers to.

A launch must finish in the browser that started the login. The browser presents a proof from a cookie or, if
the iframe's cookies are blocked, from the platform's storage. With neither, the login restarts in a new
window.
"""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from grader.server import responses, sessions
from grader.server.errors import RequestError
from grader.server.keys import secrets_equal
from grader.server.lti import deep_linking, provisioning, registration
from grader.server.lti.launch import (
    LOGIN_TIMEOUT_SECONDS,
    LaunchClaims,
    LoginState,
    begin_login,
    decode_login_state,
)
from grader.server.request_context import (
    PAGE_METHODS,
    RequestContext,
    StaffActionContext,
    StaffPageContext,
    build_classroom_url,
    get_service,
    is_same_origin,
    read_urlencoded_form,
    record_anonymous_request,
)
from grader.server.service import Service
from grader.server.tables import Classroom, Platform, ResourceLink, UsedNonce

router = APIRouter()
PICKER_TIMEOUT_SECONDS = 3600
_LOGIN_PARAMETERS = ("iss", "login_hint", "target_link_uri", "client_id", "lti_message_hint")


async def _read_parameters(request: Request) -> dict[str, str]:
    record_anonymous_request(request)
    return {**request.query_params, **await read_urlencoded_form(request)}


RequestParameters = Annotated[dict[str, str], Depends(_read_parameters)]


@router.get("/lti/jwks")
def get_jwks(request: Request) -> Response:
    return JSONResponse(get_service(request).keys.get_jwks())


@router.api_route("/lti/login", methods=["GET", "POST"])
def handle_login(request: Request, parameters: RequestParameters) -> Response:
    service = get_service(request)
    with service.database.read() as db:
        login_state, url = begin_login(db, service.keys, parameters, _get_tool_urls(service)["launch"])
    response: Response = RedirectResponse(url, 303)
    # In an iframe, store the proof before redirecting: a platform may accept a login request only once.
    if request.headers.get("sec-fetch-dest", "iframe" if login_state.storage else "") in ("iframe", "frame"):
        retry_url = "/lti/login?" + urlencode(
            {name: parameters[name] for name in _LOGIN_PARAMETERS if name in parameters}
        )
        response = responses.render_template(
            "login", frame_origins=responses.ANY_ORIGIN, login_state=login_state, url=url, retry_url=retry_url
        )
    responses.set_partitioned_cookie(
        response, login_state.name, login_state.proof, "/lti/", LOGIN_TIMEOUT_SECONDS
    )
    return response


@router.get("/lti/cookie")
def check_login_cookie(request: Request, name: str = "") -> Response:
    return JSONResponse(name.startswith("numgrade_login_") and name in request.cookies)


@router.post("/lti/launch")
def handle_launch(request: Request, parameters: RequestParameters) -> Response:
    service = get_service(request)
    if "error" in parameters:
        raise RequestError(
            401,
            "The LMS refused the login: "
            f"{(parameters.get('error_description') or parameters['error'])[:300]}",
        )
    state, token = parameters.get("state", ""), parameters.get("id_token", "")
    with service.database.read() as db:
        login_state = decode_login_state(db, service.keys, state)
    has_cookies = secrets_equal(request.cookies.get(login_state.name, ""), login_state.proof)
    if not has_cookies and login_state.storage and "proof" not in parameters:
        fields = {"state": state, "id_token": token, "proof": ""}
        return _render_auto_submit_form("/lti/launch", fields, storage=login_state.storage)
    # Check the origin: another site could post its own proof and sign this browser in as another user.
    if not has_cookies and not (
        is_same_origin(request) and secrets_equal(parameters.get("proof", ""), login_state.proof)
    ):
        raise RequestError(
            401, "This launch did not begin in this browser, or it blocks cookies. Open the assignment again."
        )
    claims = service.verifier.verify_launch(login_state, token)
    classroom, url, session_token = _complete_launch(service, login_state, claims)
    if not session_token:
        message = "The owner of this grading service must admit the course first, on its LMS page."
        return responses.render_message("This course is not admitted yet", message, 403)
    if claims.role == "staff" and classroom.memberships_url:
        service.roster_synchronizer.request_sync(classroom.id)
    service.notify_workers()
    if not has_cookies:
        return _render_auto_submit_form(url, {"session": session_token})
    response = RedirectResponse(url, 303)
    responses.set_partitioned_cookie(
        response, responses.SESSION_COOKIE, session_token, build_classroom_url(classroom.id)
    )
    responses.set_partitioned_cookie(response, login_state.name, "", "/lti/", 0)
    return response


@router.api_route("/c/{classroom}/pick", methods=PAGE_METHODS)
def show_picker(context: StaffPageContext, picker_token: str = "") -> Response:
    assignments = [version.assignment for version in context.service.catalog.versions.values()]
    return context.render_page(
        "pick",
        picker_token=picker_token,
        is_deep_linking="link" not in _decode_picker_state(context, picker_token),
        assignments=assignments,
    )


@router.api_route("/c/{classroom}/pick/{assignment}", methods=PAGE_METHODS)
def send_deep_link_response(context: StaffPageContext, assignment: str, picker_token: str = "") -> Response:
    service, picker_state = context.service, _decode_picker_state(context, picker_token)
    version = context.get_assignment_version(assignment)
    if "return_url" not in picker_state:
        raise RequestError(400, "The LMS did not ask for an assignment.")
    with service.database.read() as db:
        platform = db.get_one(Platform, context.member.classroom.platform_id)
    service.handouts.get_or_start_build(version)
    response_token = deep_linking.build_response(
        service.keys, picker_state, platform, version.assignment, _get_tool_urls(service)["launch"]
    )
    return _render_auto_submit_form(
        picker_state["return_url"], {"JWT": response_token}, allow_external_forms=True
    )


@router.post("/c/{classroom}/bind/{assignment}")
def bind_link(context: StaffActionContext, assignment: str) -> Response:
    context.get_assignment_version(assignment)
    link = _decode_picker_state(context, context.get_form_value("picker_token")).get("link")
    if link is None:
        raise RequestError(400, "There is no link to give an assignment to.")
    with context.service.database.write() as db:
        db.merge(ResourceLink(classroom_id=context.classroom_id, link=link, assignment=assignment))
    return context.redirect_to_class(assignment, "The link in the LMS now opens this assignment.")


@router.post("/c/{classroom}/sync-roster")
def sync_roster(context: StaffActionContext) -> Response:
    summary = context.service.roster_synchronizer.sync(context.classroom_id)
    return context.redirect(context.build_url("people"), summary)


@router.get("/lti/register/{invitation}")
def handle_registration(request: Request, invitation: str, parameters: RequestParameters) -> Response:
    service = get_service(request)
    invitation_claims = service.keys.decode_token("register", invitation)
    expired_error = RequestError(
        403, "This registration address has been used or has expired. Ask for a new one."
    )
    with service.database.read() as db:
        if invitation_claims is None or db.get(UsedNonce, invitation_claims["id"]) is not None:
            raise expired_error
    if "openid_configuration" not in parameters:
        return responses.render_message(
            "Registration address", "Paste this address into your LMS. See docs/service.md."
        )
    configuration_url, token = parameters["openid_configuration"], parameters.get("registration_token", "")
    public_url, title = service.config.public_url, service.catalog.title
    platform = registration.register_tool(service.http_client, configuration_url, token, public_url, title)
    with service.database.write() as db:
        if not sessions.consume_nonce(db, invitation_claims["id"], registration.INVITATION_LIFETIME_SECONDS):
            raise expired_error
        registration.save_platform(db, platform)
    return responses.render_template("registered", frame_origins=responses.ANY_ORIGIN, issuer=platform.issuer)


def _complete_launch(
    service: Service, login_state: LoginState, claims: LaunchClaims
) -> tuple[Classroom, str, str]:
    """Return the classroom, the redirect URL and a session token.

    The URL and the token are "" if the classroom is not admitted.
    """
    with service.database.write() as db:
        if not sessions.consume_nonce(db, login_state.nonce, LOGIN_TIMEOUT_SECONDS):
            raise RequestError(401, "This launch has been used. Open the assignment in your LMS again.")
        classroom = provisioning.get_or_create_classroom(db, login_state.platform, claims)
        if not classroom.admitted:
            return classroom, "", ""
        member = provisioning.get_or_create_member(db, service.catalog, classroom, claims)
        assignment_id = provisioning.resolve_assignment_id(db, classroom, claims)
        if assignment_id and not claims.linking:
            if (version := service.catalog.versions.get(assignment_id)) is None:
                raise RequestError(
                    404, f"The assignment '{assignment_id[:100]}' is missing or faulty. Tell staff."
                )
            provisioning.enrol_member(db, version.assignment, member, claims)
            url = build_classroom_url(
                classroom.id, "a", assignment_id, *(["class"] if claims.role == "staff" else [])
            )
        elif claims.role == "staff":
            picker_token = service.keys.encode_token(
                "pick",
                {**deep_linking.build_picker_state(claims), "member": member.id},
                PICKER_TIMEOUT_SECONDS,
            )
            url = f"{build_classroom_url(classroom.id, 'pick')}?picker_token={picker_token}"
        else:
            raise RequestError(403, "Staff have yet to choose an assignment for this link.")
        frame_origins = claims.get_frame_origins(login_state.platform)
        return classroom, url, sessions.create_session(db, service.keys, member, frame_origins)


def _render_auto_submit_form(url: str, fields: dict[str, str], **options: Any) -> Response:
    return responses.render_template(
        "forward", frame_origins=responses.ANY_ORIGIN, url=url, fields=fields, **options
    )


def _decode_picker_state(context: RequestContext, token: str) -> dict[str, Any]:
    picker_state = context.service.keys.decode_token("pick", token)
    if picker_state is None or picker_state["member"] != context.member.id:
        raise RequestError(400, "This choice has expired. Start it again from your LMS.")
    return picker_state


def _get_tool_urls(service: Service) -> dict[str, str]:
    return registration.get_tool_urls(service.config.public_url)
