"""nbgrader's `submitted/<student>/<assignment>/`, with the time of submission in timestamp.txt."""

import re
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from grader.config.assignment import Assignment
from grader.config.timestamps import parse_time
from grader.lms.entries import FileEntry
from grader.lms.raw_submission import Author, Download, RawSubmission
from grader.models.errors import GraderError
from grader.models.text import decode_text

_PATH = re.compile(r"(?:submitted/)?(?P<student>[^/]+)/(?P<assignment>[^/]+)/(?P<file>.+)")
_TIMESTAMP_FILE = "timestamp.txt"


def is_nbgrader_layout(entries: Sequence[FileEntry], assignment: Assignment) -> bool:
    """Return whether most students' directories hold only assignment directories."""
    if any(entry.name.startswith("submitted/") for entry in entries):
        entries = [entry for entry in entries if entry.name.startswith("submitted/")]
    matches = [match for entry in entries if (match := _PATH.fullmatch(entry.name))]
    students = {entry.name.removeprefix("submitted/").partition("/")[0] for entry in entries}
    is_imported = assignment.rubric.imported_from == "nbgrader"
    conforming = {
        match["student"]
        for match in matches
        if match["file"] == _TIMESTAMP_FILE
        or (is_imported and _names_assignment(match["assignment"], assignment))
    }
    return 2 * len(conforming) > len(students) or (is_imported and bool(conforming))


def _names_assignment(directory: str, assignment: Assignment) -> bool:
    return directory.casefold() in (assignment.id.casefold(), assignment.rubric.title.casefold())


def parse_nbgrader_layout(entries: Sequence[FileEntry], assignment: Assignment) -> Download:
    prefix = "submitted/" if any(entry.name.startswith("submitted/") for entry in entries) else ""
    matches = [(entry, _PATH.fullmatch(entry.name)) for entry in entries if entry.name.startswith(prefix)]
    directories = {match["assignment"] for _, match in matches if match}
    selected = {directory for directory in directories if _names_assignment(directory, assignment)} or {
        match["assignment"] for _, match in matches if match and match["file"] == assignment.file_name
    }
    if directories and len(selected) != 1:
        raise GraderError(
            f"The submissions are for {', '.join(sorted(selected or directories))}. Set the rubric's "
            "`title` to the name of the one to grade."
        )
    raw_submissions: dict[str, RawSubmission] = {}
    unused_files = {}
    for entry, match in matches:
        if not match:
            unused_files[entry.name] = "unmatched"
        elif match["assignment"] in selected:
            student = match["student"]
            raw_submission = raw_submissions.setdefault(student, RawSubmission((Author(student),)))
            if match["file"] == _TIMESTAMP_FILE and not entry.problem:
                unused_files[entry.name] = "metadata"
                try:
                    raw_submission.submitted = _parse_timestamp(decode_text(entry.read()).strip())
                except GraderError as error:
                    raw_submission.refusal = f"{entry.name}: {error}"
            else:
                raw_submission.add_file(entry, match["file"])
    return Download(list(raw_submissions.values()), unused_files)


def _parse_timestamp(text: str) -> datetime:
    """Parse a time that ends in a zone's name, such as `UTC` or `Europe/Berlin`. No zone means UTC."""
    time_text, _, zone_name = text.rpartition(" ")
    try:
        return datetime.fromisoformat(time_text).replace(tzinfo=ZoneInfo(zone_name))
    except (ValueError, KeyError, OSError):
        time = parse_time(text, deadline=False)
    return time if time.tzinfo else time.replace(tzinfo=ZoneInfo("UTC"))
