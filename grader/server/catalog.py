"""The course's assignments, reloaded when their files change."""

import logging
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from markupsafe import Markup

from grader import report
from grader.config import Assignment, load_course
from grader.models.errors import GraderError
from grader.policy.late_penalty import get_last_deadline
from grader.server.errors import make_not_found_error

log = logging.getLogger(__name__)
_IGNORED_DIRECTORIES = ("__pycache__", "sample_class")
FileSignature = tuple[tuple[str, int, int], ...]


@dataclass(eq=False)
class AssignmentVersion:
    """An assignment as loaded from one version of its files."""

    assignment: Assignment
    fingerprint: dict[str, str]
    last_deadline: datetime | None  # Includes the rubric's extensions, but not those in the database.

    @cached_property
    def task_html(self) -> Markup:
        return report.task_fragment(self.assignment)


class Catalog:
    def __init__(self, directory: Path) -> None:
        course = load_course(directory)
        self.root, self.title = course.root, course.title
        self.versions: dict[str, AssignmentVersion] = {}
        self.load_errors: dict[str, str] = {}  # After a load error, the previous version stays in use.
        self._signatures: dict[str, FileSignature] = {}
        self.refresh()

    def get(self, assignment_id: str) -> AssignmentVersion:
        if (version := self.versions.get(assignment_id)) is None:
            raise make_not_found_error()
        return version

    def refresh(self) -> None:
        assignment_ids = sorted(path.parent.name for path in self.root.glob("assignments/*/rubric.yaml"))
        signatures = {key: self._compute_signature(key) for key in assignment_ids}
        versions = {key: version for key, version in self.versions.items() if key in signatures}
        load_errors = {key: self.load_errors[key] for key in assignment_ids if key in self.load_errors}
        for assignment_id in assignment_ids:
            if signatures[assignment_id] == self._signatures.get(assignment_id):
                continue
            try:
                course = load_course(self.root)
                versions[assignment_id] = _build_version(course.assignment(assignment_id))
                self.title = course.title
                load_errors.pop(assignment_id, None)
            except (GraderError, OSError) as error:
                load_errors[assignment_id] = str(error)
                log.warning("%s", error)
        self.versions = dict(sorted(versions.items()))
        self.load_errors, self._signatures = load_errors, signatures

    def _compute_signature(self, assignment_id: str) -> FileSignature:
        paths = [self.root / "course.yaml", *self.root.glob("reference/*.py")]
        for parent in ("assignments", "reference"):
            for directory, subdirectories, files in (self.root / parent / assignment_id).walk():
                subdirectories[:] = [name for name in subdirectories if name not in _IGNORED_DIRECTORIES]
                paths += [directory / file for file in files]
        file_stats = []
        for path in sorted(paths):
            try:
                stat_result = path.stat()
            except OSError:  # An editor's temporary file.
                continue
            file_stats.append((str(path), stat_result.st_mtime_ns, stat_result.st_size))
        return tuple(file_stats)


def _build_version(assignment: Assignment) -> AssignmentVersion:
    return AssignmentVersion(
        assignment, assignment.compute_fingerprint(), get_last_deadline(assignment.late, assignment.timezone)
    )
