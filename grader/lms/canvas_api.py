"""One assignment in Canvas's REST API: its submissions, attachments, grades and comments."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, BinaryIO

import canvasapi
import msgspec
import requests
from canvasapi import exceptions
from msgspec import Struct

from grader.lms.canvas_transport import CanvasAdapter
from grader.models.errors import GraderError

_ASSIGNMENT_URL_PATTERN = re.compile(r"(https?://[^/@\s]+)/courses/(\d+)/assignments/(\d+)(?:[/?#].*)?")
_INCLUDED_FIELDS = ["user", "submission_comments", "group"]


class CanvasError(GraderError):
    """A request to Canvas failed. If `is_transient`, it may have taken effect, and a retry may succeed."""

    def __init__(self, message: str, *, is_transient: bool = False) -> None:
        super().__init__(message)
        self.is_transient = is_transient


class AssignmentRecord(Struct, frozen=True):
    name: str
    points_possible: float | None = None
    grading_type: str = "points"
    anonymize_students: bool = False
    moderated_grading: bool = False
    grade_group_students_individually: bool = False


class UserRecord(Struct, frozen=True):
    name: str = ""
    login_id: str | None = None
    sis_user_id: str | None = None


class AttachmentRecord(Struct, frozen=True):
    id: int
    display_name: str
    size: int
    url: str


class CommentRecord(Struct, frozen=True):
    author_id: int | None = None
    comment: str | None = None


class GroupRecord(Struct, frozen=True):
    id: int | None = None


class SubmissionRecord(Struct, frozen=True):
    user_id: int
    user: UserRecord = UserRecord()
    group: GroupRecord = GroupRecord()
    attempt: int | None = None
    submitted_at: datetime | None = None
    cached_due_date: datetime | None = None  # This student's due date, with overrides applied.
    late_policy_status: str | None = None  # Set by a teacher.
    excused: bool | None = None
    entered_score: float | None = None  # Before Canvas's own late deduction.
    attachments: tuple[AttachmentRecord, ...] = ()
    submission_comments: tuple[CommentRecord, ...] = ()  # The oldest first.


class CanvasAssignment:
    def __init__(self, url: str, token: str) -> None:
        """`url` is the address of the assignment's page."""
        if not (match := _ASSIGNMENT_URL_PATTERN.fullmatch(url.strip())):
            raise GraderError(
                f"'{url}' is not the address of a Canvas assignment, "
                "such as https://canvas.example.edu/courses/12/assignments/345."
            )
        if not re.fullmatch(r"[!-~]+", token := token.strip()):  # An HTTP library's error would quote it.
            raise GraderError("The Canvas token is empty, or has a space or a non-ASCII character.")
        base_url, self._course_id, assignment_id = match.groups()
        self._path = f"courses/{self._course_id}/assignments/{assignment_id}"
        with warnings.catch_warnings(action="ignore"):  # The adapter decides where http is allowed.
            canvas = canvasapi.Canvas(base_url, "set-by-adapter")
        self._requester = canvas._Canvas__requester
        self._session: requests.Session = self._requester._session
        for prefix in ("https://", "http://"):
            self._session.mount(prefix, CanvasAdapter(base_url, token))
        with _translate_errors("Reading the assignment"):
            self._assignment = canvas.get_course(self._course_id).get_assignment(assignment_id)
            self.record = _convert(self._assignment, AssignmentRecord)

    def close(self) -> None:
        self._session.close()

    def has_late_deduction(self) -> bool:
        """Return whether the course's late policy deducts points. Raise CanvasError if it is unreadable."""
        with _translate_errors("Reading the late policy"):
            try:
                response = self._requester.request("GET", f"courses/{self._course_id}/late_policy")
            except exceptions.ResourceDoesNotExist:
                return False
            policy = response.json().get("late_policy", {})
        return bool(
            policy.get("late_submission_deduction_enabled") and policy.get("late_submission_deduction")
        )

    def list_submissions(self) -> list[SubmissionRecord]:
        with _translate_errors("Listing the submissions"):
            submissions = self._assignment.get_submissions(include=_INCLUDED_FIELDS)
            return [_convert(submission, SubmissionRecord) for submission in submissions]

    def get_submission(self, user_id: int) -> SubmissionRecord:
        with _translate_errors("Reading the submission"):
            return _convert(
                self._assignment.get_submission(user_id, include=_INCLUDED_FIELDS), SubmissionRecord
            )

    def download_attachment(self, attachment: AttachmentRecord, file: BinaryIO) -> None:
        """Write `attachment` to `file`. Raise CanvasError unless it has its stated size."""
        action = f"Downloading {attachment.display_name!r}"
        with _translate_errors(action), self._session.get(attachment.url, stream=True) as response:
            if not response.ok:
                raise CanvasError(f"{action} failed with status {response.status_code}.")
            for chunk in response.iter_content(1 << 16):
                file.write(chunk)
                if file.tell() > attachment.size:
                    break
        if file.tell() != attachment.size:
            raise CanvasError(f"{action} did not give the {attachment.size} bytes that Canvas lists.")

    def upload_comment_file(self, user_id: int, name: str, data: bytes) -> int:
        """Upload `data` for a comment to `user_id`, and return its file id. No comment is made yet."""
        with _translate_errors("Uploading the report"):
            path = f"{self._path}/submissions/{user_id}/comments/files"
            ticket = self._requester.request("POST", path, name=name, size=len(data)).json()
            response = self._session.post(
                ticket["upload_url"], ticket["upload_params"], files={"file": (name, data)}
            )
            if response.status_code == 201 and "Location" in response.headers:
                response = self._session.get(response.headers["Location"])
            if not response.ok:
                message = f"Uploading the report failed with status {response.status_code}."
                raise CanvasError(message, is_transient=response.status_code >= 500)
            return int(response.json()["id"])

    def post_grade(self, submission: SubmissionRecord, score: str, comment: str, file_id: int) -> None:
        """Set `score` and append `comment` with the file `file_id`, in one request."""
        fields = {"submission[posted_grade]": score, "comment[text_comment]": comment}
        fields["comment[file_ids][]"] = str(file_id)
        if submission.attempt:
            fields["comment[attempt]"] = str(submission.attempt)
        with _translate_errors("Posting the grade"):
            self._requester.request("PUT", f"{self._path}/submissions/{submission.user_id}", **fields)


def _convert[T](canvas_object: Any, record_type: type[T]) -> T:
    def to_plain(value: Any) -> Any:
        """canvasapi wraps attachments in objects of its own."""
        if isinstance(value, list):
            return list(map(to_plain, value))
        if isinstance(value, canvasapi.canvas_object.CanvasObject):
            return {key: to_plain(item) for key, item in vars(value).items() if item is not None}
        return value

    return msgspec.convert(to_plain(canvas_object), record_type, strict=False)


@contextmanager
def _translate_errors(action: str) -> Iterator[None]:
    """Raise CanvasError for a failed `action`. The message has no URL, since a file's URL is a credential."""
    try:
        yield
    except exceptions.InvalidAccessToken:
        raise GraderError("Canvas does not accept the token. Create one under Account > Settings.") from None
    except (exceptions.Unauthorized, exceptions.Forbidden, exceptions.RateLimitExceeded) as error:
        is_throttled = "rate limit" in str(error).lower()
        cause = (
            "Canvas keeps throttling requests" if is_throttled else "the token's user lacks the permission"
        )
        raise CanvasError(f"{action} failed: {cause}.") from None
    except exceptions.ResourceDoesNotExist:
        raise CanvasError(f"{action} failed: Canvas has no such course, assignment or student.") from None
    except exceptions.CanvasException as error:
        is_server_error = type(error) is exceptions.CanvasException
        raise CanvasError(f"{action} failed: {str(error)[:200]}", is_transient=is_server_error) from None
    except (ValueError, KeyError, AttributeError) as error:
        raise CanvasError(
            f"{action} failed: the response is not one of Canvas's ({type(error).__name__})."
        ) from None
    except requests.RequestException as error:
        raise CanvasError(f"{action} failed: {type(error).__name__}.", is_transient=True) from None
