"""The files of one student or group, before they are read or matched to a roster."""

from datetime import datetime

from msgspec import Struct

from grader.lms.entries import FileEntry
from grader.lms.submission_files import CODE_FILE_PATTERN, NON_ZIP_ARCHIVE_PATTERN


class Author(Struct, frozen=True):
    key: str  # The LMS's own id, as text.
    name: str = ""
    email: str = ""


class RawSubmission(Struct, eq=False):
    authors: tuple[Author, ...]
    files: dict[str, FileEntry] = {}  # By path in the download; an entry has the name that the student gave.
    submitted: datetime | None = None
    flagged_late: bool = False
    refusal: str = ""
    feedback_name: str = ""  # The file name that Canvas requires for uploaded feedback.
    needs_code: bool = True  # False if the assignment asks only for tables of predictions.

    def add_file(self, entry: FileEntry, name: str) -> None:
        if entry.name in self.files:
            self.refusal = f"The download has two files called {entry.name!r}."
        self.files[entry.name] = entry.with_name(name)

    @property
    def has_code(self) -> bool:
        """Whether it has a file that the assignment can grade."""
        return (bool(self.files) and not self.needs_code) or any(
            is_code_or_archive(entry.name) for entry in self.files.values()
        )


class Download(Struct):
    """A download's files, grouped by author."""

    raw_submissions: list[RawSubmission] = []
    unused_files: dict[str, str] = {}  # Why each other file is not graded: superseded, unmatched or metadata.
    title: str = ""  # Of the assignment in the LMS, if the names give it.
    layout: str = "plain"


def is_code_or_archive(name: str) -> bool:
    """Tell whether a file is code, or an archive that may hold some."""
    return bool(
        CODE_FILE_PATTERN.search(name)
        or name.lower().endswith(".zip")
        or NON_ZIP_ARCHIVE_PATTERN.search(name)
    )
