"""Reads a course's students from the LMS with the Names and Role Provisioning Service (NRPS)."""

import logging
import time
from collections.abc import Iterator
from queue import Empty, SimpleQueue

import httpx
from msgspec import Struct

from grader.server import members
from grader.server.catalog import Catalog
from grader.server.config import get_origin
from grader.server.database import Database
from grader.server.errors import RequestError
from grader.server.lti.claims import MEMBERSHIP_SCOPE
from grader.server.lti.http_client import PlatformError
from grader.server.lti.launch import get_course_role
from grader.server.lti.provisioning import read_identity
from grader.server.lti.service_client import ServiceClient
from grader.server.tables import Classroom, Platform

log = logging.getLogger(__name__)
MIN_SYNC_INTERVAL_SECONDS = 600
_MAX_PAGES = 1000
_PAGE_SIZE = 200  # So that a page stays below the client's response size limit.
_HEADERS = {"Accept": "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"}


class _Membership(Struct):
    user_id: str | int
    roles: list[str] = []
    status: str | None = None
    name: str | None = None
    email: str | None = None
    lis_person_sourcedid: str | int | None = None


class _MembershipPage(Struct):
    members: list[_Membership]


class RosterSynchronizer:
    def __init__(self, database: Database, catalog: Catalog, client: ServiceClient) -> None:
        self._database, self._catalog, self._client = database, catalog, client
        self._queue: SimpleQueue[int] = SimpleQueue()
        self._request_times: dict[int, float] = {}  # By classroom id.

    def request_sync(self, classroom_id: int) -> None:
        """Queue a background sync, unless one was requested within MIN_SYNC_INTERVAL_SECONDS."""
        if (
            time.monotonic() - self._request_times.get(classroom_id, float("-inf"))
            > MIN_SYNC_INTERVAL_SECONDS
        ):
            self._request_times[classroom_id] = time.monotonic()
            self._queue.put(classroom_id)

    def sync_next(self) -> bool:
        """Sync one queued classroom. Return False if none is queued."""
        try:
            self.sync(self._queue.get_nowait())
        except Empty:
            return False
        except RequestError as error:
            log.warning("The roster could not be read from the LMS: %s", error)
        return True

    def sync(self, classroom_id: int) -> str:
        """Add the LMS's active students and return a summary. Nobody is removed or promoted."""
        with self._database.read() as db:
            classroom = db.get_one(Classroom, classroom_id)
            if not classroom.memberships_url:
                raise RequestError(400, "The LMS does not offer this course's roster.")
            platform = db.get_one(Platform, classroom.platform_id)
        students = {
            str(membership.user_id): membership
            for membership in self._iter_memberships(platform, classroom.memberships_url)
            if membership.status in (None, "Active") and get_course_role(membership.roles) == "student"
        }
        with self._database.write() as db:
            existing = {
                member.key: member for member in members.list_members(db, classroom_id, include_removed=True)
            }
            for key, membership in students.items():
                member = existing.get(key) or members.add_member(db, classroom_id, key)
                identity = read_identity(membership.name, membership.email, membership.lis_person_sourcedid)
                members.set_identity(db, self._catalog, member, **identity)
                if key not in existing:
                    members.apply_stored_roster(member)
            unlisted = [
                member.label
                for key, member in existing.items()
                if key not in students and not (member.is_staff or member.removed)
            ]
        summary = f"Students in the LMS: {len(students)}. New here: {len(students.keys() - existing.keys())}."
        return summary + (f" No longer in the LMS, and kept here: {', '.join(unlisted)}." if unlisted else "")

    def _iter_memberships(self, platform: Platform, first_url: str) -> Iterator[_Membership]:
        url: str | None = str(httpx.URL(first_url).copy_merge_params({"limit": _PAGE_SIZE}))
        for _ in range(_MAX_PAGES):
            if url is None:
                return
            if get_origin(url) != get_origin(first_url):  # It would receive the access token.
                raise PlatformError("The roster's next page is on another host.")
            response = self._client.request(platform, MEMBERSHIP_SCOPE, "GET", url, _HEADERS)
            yield from response.parse_json(_MembershipPage).members
            url = response.next_url
        raise PlatformError(f"The roster has more than {_MAX_PAGES} pages.")
