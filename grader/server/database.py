"""Connections and transactions with the same semantics on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from grader.config import Assignment
from grader.models.errors import GraderError
from grader.server.catalog import Catalog

_ADVISORY_LOCK_ID = 0x6E756D67  # Arbitrary, but unlikely to be used by other clients.


class Database:
    """Serializes write transactions, so that rows read in one cannot change before it commits."""

    def __init__(self, url: str | None, state_directory: Path, catalog: Catalog | None = None) -> None:
        self._catalog = catalog
        parsed_url = (
            _parse_url(url) if url else URL.create("sqlite", database=str(state_directory / "service.db"))
        )
        is_sqlite = parsed_url.drivername == "sqlite"
        self.sqlite_path = Path(parsed_url.database or "").resolve() if is_sqlite else None
        self._write_lock = threading.Lock()  # Without it, SQLite's busy handler makes threads poll.
        self.engine = create_engine(
            parsed_url,
            pool_size=10,
            max_overflow=50,
            pool_pre_ping=not is_sqlite,
            hide_parameters=True,
            connect_args={"timeout": 30} if is_sqlite else {"connect_timeout": 10},
        )
        if is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        try:
            if self.sqlite_path:
                self.sqlite_path.touch(mode=0o600)
            with self.write() as db:
                command.upgrade(build_migration_config(db.connection()), "head")
        except DBAPIError as error:
            self.close()
            raise GraderError(f"Cannot use the database {parsed_url}: {error.orig}") from error
        except CommandError as error:
            self.close()
            raise GraderError(f"The database {parsed_url} is from a newer numgrade: {error}") from error

    def read(self) -> Session:
        return Session(self.engine, autoflush=False)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Yield a session, and commit durably if the block raises no exception."""
        with self._write_lock, Session(self.engine, expire_on_commit=False) as db, db.begin():
            db.execute(
                text(
                    "BEGIN IMMEDIATE"
                    if self.sqlite_path
                    else f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_ID})"
                )
            )
            db.info["catalog"] = self._catalog
            yield db

    def close(self) -> None:
        self.engine.dispose()


def get_current_assignment(db: Session, assignment: Assignment) -> Assignment:
    """Return the catalog's version of `assignment` if `db` is a write transaction, else `assignment`.

    The service applies an edit to the stored grades once, under the write lock, after the catalog has it.
    A version fetched before the lock may predate that, and nothing would correct what is stored under it.
    A version fetched under the lock is either current, or followed by that transaction.
    """
    catalog: Catalog | None = db.info.get("catalog")
    version = catalog and catalog.versions.get(assignment.id)
    return version.assignment if version else assignment


def build_migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "grader.server:migrations")
    return config


def _parse_url(url: str) -> URL:
    try:
        parsed_url = make_url(url)
    except ArgumentError, ValueError:
        parsed_url = URL.create("unknown")
    if parsed_url.get_backend_name() in ("postgres", "postgresql"):
        return parsed_url.set(drivername="postgresql+psycopg")
    if parsed_url.get_backend_name() == "sqlite" and parsed_url.database not in (None, "", ":memory:"):
        return parsed_url.set(drivername="sqlite")
    raise GraderError("The database URL must be postgresql://USER@HOST/NAME or sqlite:///FILE.")


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
