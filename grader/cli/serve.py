"""grader serve"""

import logging
import os
import socket
from contextlib import closing
from importlib.util import find_spec
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

import click

from grader.cli.options import course_option, jobs_option, scheduler_option, trust_option
from grader.cli.published_seed import PUBLISHED_SEED, PUBLISHED_SEED_MESSAGE
from grader.config import load_course
from grader.models.errors import GraderError
from grader.server.config import ServerConfig, get_origin, is_loopback

_REQUIRED_MODULES = (
    "alembic",
    "cryptography",
    "fastapi",
    "httpx",
    "jwt",
    "python_multipart",
    "sqlalchemy",
    "uvicorn",
)
_DATABASE_VARIABLE = "NUMGRADE_DATABASE_URL"


@click.command()
@course_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--public-url", metavar="URL", help="Where browsers reach the service, such as its TLS proxy.")
@click.option(
    "--database-url",
    metavar="URL",
    envvar=_DATABASE_VARIABLE,
    show_envvar=True,
    help="postgresql://USER@HOST/NAME. By default, SQLite in the state directory.",
)
@click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    help="A private directory for keys and data. By default, .numgrade in the course.",
)
@click.option(
    "--lms-network",
    "networks",
    metavar="CIDR",
    multiple=True,
    help="A private network in which the LMS may be called, such as 10.1.0.0/16.",
)
@jobs_option
@trust_option
@scheduler_option
def command(
    course_directory: Path,
    port: int,
    host: str,
    public_url: str | None,
    database_url: str | None,
    state: Path | None,
    networks: tuple[str, ...],
    jobs: int | None,
    trusted: bool,
    scheduler: str | None,
) -> None:
    """Run the web service, for an LMS or for private links."""
    require_server_extra()
    from grader.server.app import Server
    from grader.server.service import Service

    os.environ.pop(_DATABASE_VARIABLE, None)  # It may hold a password, and child processes inherit it.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    course = load_course(course_directory)
    root = course.root
    if not public_url and not is_loopback(host):
        raise GraderError(
            "Beyond loopback, say where browsers reach the service, with --public-url https://..."
        )
    with create_listener(host, port) as listener:
        local_url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        public_url = _validate_origin(public_url or local_url)
        if is_loopback(urlsplit(public_url).hostname):  # Only an LMS on this machine could reach it.
            networks += ("127.0.0.0/8", "::1")
        elif not public_url.startswith("https:"):
            click.echo("Warning: without https, others on the network can read private links.", err=True)
        if course.seed == PUBLISHED_SEED:
            if not is_loopback(urlsplit(public_url).hostname):
                raise GraderError(PUBLISHED_SEED_MESSAGE)
            click.echo(f"Warning: {PUBLISHED_SEED_MESSAGE}", err=True)
        try:
            lms_networks = tuple(ip_network(network, strict=False) for network in networks)
        except ValueError as error:
            raise GraderError(f"--lms-network: {error}") from error
        settings = ServerConfig(
            course=root,
            state=(state or root / ".numgrade").resolve(),
            public_url=public_url,
            database_url=database_url,
            jobs=jobs,
            trusted=trusted,
            scheduler=scheduler,
            lms_networks=lms_networks,
        )
        with closing(Service(settings)) as service:
            service.start(check_confinement=True)
            click.echo(f"Serving {service.catalog.title} on {local_url}. Stop it with Ctrl-C.")
            click.echo(f"Your private link, which gives full control:\n\n    {service.get_owner_link()}\n")
            Server(service).serve_on_socket(listener)


def require_server_extra() -> None:
    if not all(map(find_spec, _REQUIRED_MODULES)):
        raise GraderError(
            'This command needs the extra `server`. In numgrade\'s directory, run: pip install ".[server]"'
        )


def create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise GraderError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _validate_origin(url: str) -> str:
    origin = get_origin(url)
    if origin is None or urlsplit(url).path.strip("/"):
        raise GraderError(f"--public-url must be like https://grader.example.edu, with no path, not '{url}'.")
    return origin
