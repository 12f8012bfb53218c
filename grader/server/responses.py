"""Responses: pages, downloads and cookies."""

import hashlib
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response

from grader.lms.spreadsheets import format_number
from grader.report.environment import get_environment
from grader.server.deadlines import format_time, format_time_left
from grader.server.errors import ConflictError, make_not_found_error
from grader.server.middleware import build_content_security_policy
from grader.server.tables import utc_now

PACKAGE_DIRECTORY = Path(__file__).parent
SESSION_COOKIE = "numgrade_session"
# A page without a session is safe from clickjacking, so any origin may frame it.
ANY_ORIGIN = "*"


def render_template(
    template: str, *, frame_origins: str, status: int = 200, allow_external_forms: bool = False, **values: Any
) -> Response:
    values = {
        "request_context": None,
        "flash_message": "",
        "static_version": _compute_static_version(),
        **_TEMPLATE_GLOBALS,
        **values,
    }
    page = (
        get_environment(PACKAGE_DIRECTORY / "templates")
        .get_template(f"service/{template}.html")
        .render(values)
    )
    policy = build_content_security_policy(frame_origins, allow_external_forms=allow_external_forms)
    return HTMLResponse(page.encode(errors="replace"), status, {"Content-Security-Policy": policy})


def render_message(
    title: str, text: str, status: int = 200, links: Mapping[str, str] | None = None
) -> Response:
    """Return a page with `text`, followed by `links`, which maps labels to URLs."""
    return render_template(
        "message", frame_origins=ANY_ORIGIN, status=status, title=title, text=text, links=links or {}
    )


def render_conflict(request: Request, error: Exception) -> Response:
    """Report a `ConflictError` so that the entered text survives, with or without the page's script."""
    assert isinstance(error, ConflictError)
    if accepts_json(request):
        return JSONResponse({"error": str(error), "fields": error.form_updates}, error.status)
    form = error.form | error.form_updates
    return render_template(
        "conflict", frame_origins=ANY_ORIGIN, status=error.status, text=str(error), form=form
    )


def make_redirect(request: Request, url: str) -> Response:
    """Redirect after a form. The page's script asks for JSON, and then navigates itself."""
    return JSONResponse({"next": url}) if accepts_json(request) else RedirectResponse(url, 303)


def make_static_response(name: str) -> Response:
    if name not in (path.name for path in (PACKAGE_DIRECTORY / "static").iterdir()):
        raise make_not_found_error()
    return FileResponse(PACKAGE_DIRECTORY / "static" / name, headers={"Cache-Control": "max-age=86400"})


def make_download_response(file_name: str, data: bytes) -> Response:
    media_type = "text/csv; charset=utf-8" if file_name.endswith(".csv") else "application/zip"
    return Response(data, media_type=media_type, headers=make_attachment_headers(file_name))


def make_attachment_headers(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"}


def set_partitioned_cookie(
    response: Response, name: str, value: str, path: str, max_age: int | None = None
) -> None:
    """Set a partitioned SameSite=None cookie, which browsers accept in an LMS's iframe."""
    response.set_cookie(
        name, value, max_age, path=path, secure=True, httponly=True, samesite="none", partitioned=True
    )


def accepts_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


@cache
def _compute_static_version() -> str:
    files = sorted((PACKAGE_DIRECTORY / "static").iterdir())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


_TEMPLATE_GLOBALS = {
    "format_time_left": lambda deadline: format_time_left(deadline, utc_now()),
    "format_number": format_number,
    "format_time": format_time,
    "generate_request_key": secrets.token_urlsafe,
}
