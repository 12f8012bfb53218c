"""The web application, and the server that runs it."""

import logging
import re
import socket
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response

from grader.models.errors import GraderError
from grader.server import middleware, responses
from grader.server.errors import ConflictError, RequestError, make_not_found_error
from grader.server.routes import (
    entry,
    leaderboard,
    lti,
    marking,
    members,
    owner,
    regrade_requests,
    regrades,
    staff,
    student,
    workspace,
)
from grader.server.service import Service

log = logging.getLogger(__name__)
_ERROR_TITLES = {401: "Sign in first", 403: "That is not open to you", 404: "Page not found"}
ROUTE_MODULES = (
    student,
    entry,
    lti,
    staff,
    marking,
    workspace,
    regrades,
    regrade_requests,
    leaderboard,
    members,
    owner,
)


def create_app(service: Service) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.service = service
    app.state.entry_limit = middleware.RateLimiter(middleware.ANONYMOUS_REQUESTS_PER_MINUTE)
    app.state.session_limit = middleware.RateLimiter(middleware.SESSION_REQUESTS_PER_MINUTE)
    app.add_middleware(middleware.SecurityMiddleware, https=service.config.public_url.startswith("https:"))
    for module in ROUTE_MODULES:
        app.include_router(module.router)
    add_exception_handlers(app)
    return app


def add_exception_handlers(app: FastAPI) -> None:
    app.add_exception_handler(ConflictError, responses.render_conflict)
    for exception_type in (
        GraderError,
        HTTPException,
        RequestValidationError,
        OperationalError,
        ClientDisconnect,
        Exception,
    ):
        app.add_exception_handler(exception_type, _handle_exception)


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        self._service = service
        # The access log is disabled because its URLs would contain private link tokens.
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def serve_on_socket(self, listener: socket.socket) -> None:
        with suppress(KeyboardInterrupt):
            self.run([listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        self._service.close()  # uvicorn re-raises the signal after shutdown, so close here.

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._service.stop_event.set()  # SIGINT also reaches the judge processes.
        super().handle_exit(sig, frame)


async def _handle_exception(request: Request, error: Exception) -> Response:
    request_error = _to_request_error(error)
    if responses.accepts_json(request):
        response: Response = JSONResponse(
            {"error": str(request_error).encode(errors="replace").decode()}, request_error.status
        )
    else:
        status = request_error.status
        title = _ERROR_TITLES.get(status, "Something went wrong" if status >= 500 else "That did not work")
        response = responses.render_message(
            title, str(request_error), status, _get_return_links(request, status)
        )
    if request_error.status in (429, 503):
        response.headers["Retry-After"] = "60"
    return response


def _get_return_links(request: Request, status: int) -> dict[str, str]:
    """Return the URLs, by label, of the pages above the one that failed with `status`."""
    match = re.match(r"(/c/\d+/)(a/[\w-]+(?=/))?", request.url.path, re.ASCII)
    if not match or status == 401:
        return {"How to sign in": "/"}
    links = {"Back to the task": match[0]} if match[2] and status != 404 else {}
    return links | {"All assignments": match[1]}


def _to_request_error(error: Exception) -> RequestError:
    match error:
        case RequestError():
            return error
        case GraderError():
            return RequestError(400, str(error))
        case RequestValidationError() | HTTPException(status_code=404):
            return make_not_found_error()
        case HTTPException():
            return RequestError(error.status_code, error.detail)
        case ClientDisconnect():
            return RequestError(400, "The request was cut off.")
        case OperationalError():
            log.error("The database failed: %s", error.orig)
            return RequestError(503, "The database is unavailable, so nothing was stored. Try again shortly.")
    return RequestError(500, "Something went wrong on our side. Try again, and tell staff if it goes on.")
