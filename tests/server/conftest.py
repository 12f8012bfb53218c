"""A running service on each database. Tests share it, and are isolated by using separate courses."""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from ipaddress import ip_network
from pathlib import Path

import pytest

pytest.importorskip("fastapi", reason="needs the extra `server`")

import psycopg
from sqlalchemy import make_url

from grader.server import handouts, service
from grader.server.app import Server
from grader.server.config import ServerConfig
from grader.server.lti import scores
from tests.server import sample_course
from tests.server.clients import BrowserClient, LmsCourse
from tests.server.mock_platform import MockPlatform


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server on which databases may be created."""
    if url := os.environ.get("NUMGRADE_TEST_POSTGRES"):
        yield url
        return
    initdb_path = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb_path or os.name != "posix":
        pytest.skip("needs PostgreSQL's programs, or NUMGRADE_TEST_POSTGRES")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_postgres_tool(program, *arguments):
            command = [Path(initdb_path).with_name(program), "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        run_postgres_tool(
            "initdb", "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--locale=C"
        )
        run_postgres_tool(
            "pg_ctl", "start", "--log", f"{directory}/log", "-o", f"-c listen_addresses= -k {directory}"
        )
        yield f"postgresql://tests@/postgres?host={directory}"
        run_postgres_tool("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    """A function that returns the URL of an empty database, or None for the default one."""
    if request.param == "sqlite":
        yield lambda: None
        return
    url, names = request.getfixturevalue("postgres"), []
    with psycopg.connect(url, autocommit=True) as connection:

        def create_database():
            names.append(f"numgrade_test_{secrets.token_hex(6)}")
            connection.execute(f"CREATE DATABASE {names[-1]}")
            return make_url(url).set(database=names[-1]).render_as_string(hide_password=False)

        yield create_database
        for name in names:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def run_server(course, database_url=None, lms_networks=("127.0.0.0/8", "::1"), port=0, public_url=None):
    with socket.create_server(("127.0.0.1", port)) as listener, pytest.MonkeyPatch.context() as patch:
        patch.setattr(handouts, "build_handout", lambda assignment: f"handout of {assignment.id}".encode())
        patch.setattr(scores, "INITIAL_BACKOFF_SECONDS", 0.05)
        patch.setattr(service, "POLL_INTERVAL_SECONDS", 0.4)
        config = ServerConfig(
            course=course.root,
            state=course.root / ".numgrade",
            public_url=public_url or f"http://127.0.0.1:{listener.getsockname()[1]}",
            database_url=database_url,
            jobs=1,
            trusted=True,
            lms_networks=tuple(map(ip_network, lms_networks)),
        )
        running_service = service.Service(config)
        running_service.start()
        server = Server(running_service)
        thread = threading.Thread(target=server.serve_on_socket, args=[listener])
        thread.start()
        try:
            yield running_service
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serve():
    return run_server


@pytest.fixture(scope="session")
def site(make_course, new_database):
    with run_server(make_course(sample_course.build_files()), new_database()) as running_service:
        yield running_service


@pytest.fixture
def make_client(site):
    return lambda: BrowserClient(site.config.public_url)


@pytest.fixture
def owner(site, make_client):
    return make_client().sign_in(site.get_owner_link())


@pytest.fixture
def platform(request, site):
    with contextlib.closing(
        MockPlatform(site.config.public_url, getattr(request, "param", "moodle"))
    ) as mock:
        yield mock


@pytest.fixture
def course(owner, platform):
    owner.submit_form("lms/platforms", platform.details)
    lms_course = LmsCourse(owner, platform)
    yield lms_course
    # Otherwise the service would retry pending grades against the platform's closed port.
    owner.submit_form(lms_course.admission_url, {"admitted": "no"})
