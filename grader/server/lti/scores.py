"""Grade passback. Each request sends the current score of a `Delivery`, so a stale score is never resent."""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode, urlsplit

import msgspec
from sqlalchemy import ColumnElement, Select, select

from grader.server.database import Database
from grader.server.errors import RequestError
from grader.server.lti.claims import RESULT_SCOPE, SCORE_SCOPE
from grader.server.lti.http_client import HttpResponse
from grader.server.lti.results import LmsResult, describe_discrepancy, describe_possible_cap
from grader.server.lti.service_client import ServiceClient
from grader.server.tables import Classroom, Delivery, Enrolment, Member, Platform, utc_now

# Moodle refuses a second timestamp within one second.
MIN_SEND_INTERVAL = timedelta(seconds=1)
INITIAL_BACKOFF_SECONDS = 2.0
MAX_BACKOFF_SECONDS = 3600.0


class ScoreSender:
    def __init__(self, database: Database, client: ServiceClient) -> None:
        self._database, self._client = database, client
        self._paused_until: dict[int, datetime] = {}  # By platform id: backoff after an outage or throttling.

    def clear_backoff(self) -> None:
        self._paused_until = {}

    def _select_next(self, *conditions: ColumnElement[bool]) -> Select[Delivery, Platform]:
        paused_platform_ids = [
            platform_id for platform_id, until in self._paused_until.items() if until > utc_now()
        ]
        return (
            select(Delivery, Platform)
            .join_from(Delivery, Enrolment)
            .join(Member)
            .join(Classroom)
            .join(Platform)
            .where(*conditions, Classroom.admitted, Platform.id.not_in(paused_platform_ids))
            .order_by(Delivery.due)
            .limit(1)
        )

    def verify_next(self) -> bool:
        """Read one sent score back from the LMS, and return whether any was pending."""
        query = self._select_next(
            Delivery.verification_pending.is_(True),
            Delivery.due.is_(None),
            Delivery.score == Delivery.sent_score,
            Delivery.error == "",
        )
        with self._database.read() as db:
            if (row := db.execute(query).first()) is None:
                return False
            delivery, platform = row
            user_id = delivery.enrolment.member.key
        discrepancy = describe_possible_cap(delivery)
        if delivery.results_readable:
            headers = {"Accept": "application/vnd.ims.lis.v2.resultcontainer+json"}
            url = _build_service_url(delivery.line_item, "results", user_id=user_id)
            try:
                results = self._client.request(platform, RESULT_SCOPE, "GET", url, headers).parse_json(
                    list[LmsResult]
                )
                discrepancy = describe_discrepancy(delivery, user_id, results)
            except RequestError as failure:
                discrepancy = f"The score was sent, but reading it back failed: {failure}"
        with self._database.write() as db:
            current = db.get_one(Delivery, delivery.id)
            if current.due is None:  # Otherwise a newer score is queued, and is verified after it is sent.
                current.discrepancy, current.verification_pending = discrepancy, False
                current.enrolment.changed = utc_now()
        return True

    def send_next(self) -> bool:
        """Send one score that is due. Return False if none is due."""
        query = self._select_next(Delivery.due <= utc_now())
        with self._database.read() as db:
            if db.execute(query).first() is None:
                return False
        with self._database.write() as db:
            if (row := db.execute(query).first()) is None:
                return False
            delivery, platform = row
            # Commit `stamp` before sending, so that timestamps increase across a crash.
            if delivery.stamp and utc_now() < delivery.stamp + MIN_SEND_INTERVAL:
                delivery.due = delivery.stamp + MIN_SEND_INTERVAL
                return True
            delivery.stamp = utc_now()
            user_id = delivery.enrolment.member.key
        error, retry_delay = self._try_send(platform, delivery, user_id)
        with self._database.write() as db:
            current = db.get_one(Delivery, delivery.id)
            if not error:
                current.sent_score, current.sent_submitted = delivery.score, delivery.submitted
                current.verification_pending = not delivery.pending_manual
            # Otherwise the score changed during the request, and is sent next.
            if current.due == delivery.due:
                current.error = error
                current.tries = current.tries + 1 if error else 0
                current.due = None if retry_delay is None else utc_now() + timedelta(seconds=retry_delay)
        return True

    def _try_send(self, platform: Platform, delivery: Delivery, user_id: str) -> tuple[str, float | None]:
        """Send `delivery`. Return the error ("" on success) and the retry delay in seconds (None for no
        retry).
        """
        retry_delay = INITIAL_BACKOFF_SECONDS * 2 ** min(delivery.tries, 20)
        try:
            response = self._post_score(platform, delivery, user_id)
        except RequestError as failure:
            error, platform_delay = str(failure), min(retry_delay, 60)
        else:
            if response.ok:
                return "", None
            # Canvas throttles with 403.
            is_throttled = response.status == 429 or (
                response.status == 403 and b"rate limit" in response.body.lower()
            )
            if not is_throttled and response.status not in (401, 408) and response.status < 500:
                return response.describe(), None
            retry_after = _parse_retry_after(response)
            retry_delay = max(retry_delay, retry_after)
            # A 5xx status for one student must not pause the whole platform.
            platform_delay = max(retry_after, min(retry_delay, 60)) if is_throttled else retry_after
            error = response.describe()
        self._paused_until[platform.id] = utc_now() + timedelta(
            seconds=min(platform_delay, MAX_BACKOFF_SECONDS)
        )
        return error, min(retry_delay, MAX_BACKOFF_SECONDS)

    def _post_score(self, platform: Platform, delivery: Delivery, user_id: str) -> HttpResponse:
        assert delivery.stamp
        score: dict[str, object] = {
            "userId": user_id,
            "timestamp": delivery.stamp.isoformat(timespec="milliseconds"),
            "scoreGiven": delivery.score,
            "scoreMaximum": delivery.maximum,
            "activityProgress": "Completed",
            "gradingProgress": "PendingManual" if delivery.pending_manual else "FullyGraded",
            # Canvas updates submittedAt only for a new submission, which uses one of the student's attempts.
            "https://canvas.instructure.com/lti/submission": {
                "new_submission": delivery.submitted not in (None, delivery.sent_submitted)
            },
        }
        if delivery.submitted:  # None for a total without an attempt, and under the rubric's late penalty.
            score["submission"] = {"submittedAt": delivery.submitted.isoformat(timespec="milliseconds")}
        headers = {"Content-Type": "application/vnd.ims.lis.v1.score+json"}
        url = _build_service_url(delivery.line_item, "scores")
        return self._client.request(platform, SCORE_SCOPE, "POST", url, headers, msgspec.json.encode(score))


def _build_service_url(line_item: str, endpoint: str, **parameters: str) -> str:
    """Append `endpoint` to the path of `line_item` and `parameters` to its query."""
    parts = urlsplit(line_item)
    query = "&".join(filter(None, (parts.query, urlencode(parameters))))
    return parts._replace(path=f"{parts.path.rstrip('/')}/{endpoint}", query=query).geturl()


def _parse_retry_after(response: HttpResponse) -> float:
    header = response.headers.get("Retry-After", "")
    try:
        if header.isdecimal():
            return float(header)
        return max((parsedate_to_datetime(header).astimezone(UTC) - utc_now()).total_seconds(), 0)
    except ValueError, OverflowError:
        return 0
