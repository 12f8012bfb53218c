"""Imports assignments into a course: all of them, or on any error none."""

import keyword
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from grader.authoring.files import write_files
from grader.authoring.new_assignment import validate_id
from grader.authoring.schema import write_schema
from grader.authoring.starter import write_starter
from grader.config import Course
from grader.importers.detection import find_course_assignments, read_source
from grader.importers.draft import Draft, NoQuestionsError, SourceError
from grader.importers.verification import Verification, verify_draft
from grader.models.errors import GraderError


@dataclass(frozen=True)
class ImportedAssignment:
    id: str
    draft: Draft
    verification: Verification

    def format_summary(self) -> str:
        questions = self.draft.questions.values()
        check_count = sum(len(question.checks) for question in questions)
        manual_points = sum(question.points for question in questions if not question.checks)
        separate_count = check_count - len(self.verification.needs_shared)
        heading = (
            f"{self.id}: {len(questions)} questions from {self.draft.source_format}, "
            f"{sum(question.points for question in questions):g} points ({manual_points:g} marked by staff)."
        )
        if self.draft.solution:
            heading += f" {separate_count} of {check_count} checks run `separate`."
        lines = [
            heading,
            *(
                f"  shared: {selector}: {reason}"
                for selector, reason in self.verification.needs_shared.items()
            ),
            *(f"  note: {note}" for note in self.draft.notes),
            *(f"  FAILS: {selector} {reason}" for selector, reason in self.verification.failing.items()),
        ]
        if self.verification.failing:
            lines.append("  The solution fails these checks, so results are held until it or they are fixed.")
        return "\n".join(lines)


def import_assignments(
    course: Course,
    path: Path,
    assignment_id: str | None,
    solution: Path | None = None,
    *,
    allow_shared: bool = False,
) -> list[ImportedAssignment]:
    """Write the assignments at `path` into `course`.

    Those of an nbgrader course keep their names, with `assignment_id` as a prefix if there are several.
    """
    path = path.resolve()
    readers = find_course_assignments(path)
    if not readers or solution:
        if not assignment_id:
            raise GraderError(f"{path.name} is one assignment. Name it with --id.")
        readers = {assignment_id: lambda: read_source(path, solution)}
    if assignment_id and len(readers) == 1:
        ids = [assignment_id]
    else:
        ids = [_make_assignment_id(f"{assignment_id}_{name}" if assignment_id else name) for name in readers]
    for identifier in ids:
        _require_unused_id(course, identifier, ids)
    imported, errors = [], []
    ungraded_names: list[str] = []
    for identifier, (name, read_draft) in zip(ids, readers.items(), strict=True):
        try:
            draft = read_draft()
            imported.append(ImportedAssignment(identifier, draft, verify_draft(course, identifier, draft)))
        except GraderError as error:
            if isinstance(error, NoQuestionsError) and len(ungraded_names) + 1 < len(ids):
                ungraded_names.append(name)
            else:
                errors.append(f"{name}: {error}" if len(ids) > 1 else str(error))
    if not allow_shared:
        errors += filter(None, map(_format_refusal, imported))
    if errors:
        raise SourceError("\n".join([*errors, "Nothing was imported."]))
    _write_assignments(course, imported)
    if ungraded_names:
        note = f"No cell is graded in the course's {', '.join(ungraded_names)}, which is left out."
        imported[-1].draft.notes.append(note)
    return imported


def _make_assignment_id(name: str) -> str:
    identifier = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    is_usable = identifier[:1].isalpha() and not keyword.iskeyword(identifier)
    return (
        identifier if is_usable and identifier not in sys.stdlib_module_names else f"assignment_{identifier}"
    )


def _list_paths(course: Course, assignment_id: str) -> list[Path]:
    """Return the existing files and directories of the assignment `assignment_id`."""
    patterns = ("assignments/{}", "reference/{}", "reference/{}.py", "student_template/{}.*")
    return [path for pattern in patterns for path in course.root.glob(pattern.format(assignment_id))]


def _require_unused_id(course: Course, assignment_id: str, ids: list[str]) -> None:
    validate_id(assignment_id)
    if ids.count(assignment_id) > 1:
        raise GraderError(f"Two assignments would have the id '{assignment_id}'. Import them one by one.")
    if paths := _list_paths(course, assignment_id):
        raise GraderError(f"{paths[0].relative_to(course.root)} already exists. Choose another --id.")


def _format_refusal(imported: ImportedAssignment) -> str:
    reasons = [f"  {selector}: {reason}" for selector, reason in imported.verification.needs_shared.items()]
    heading = f"{imported.id}: these checks do not work with `isolation: separate`."
    advice = (
        "With --allow-shared, they alone run in the student's process, where hostile code could read them "
        "and forge their verdicts."
    )
    return "\n".join([heading, *reasons, advice]) if reasons else ""


def _write_assignments(course: Course, imported: list[ImportedAssignment]) -> None:
    try:
        for assignment in imported:
            draft = assignment.draft
            write_files(course.root, draft.render_files(assignment.id, assignment.verification.needs_shared))
            loaded = course.assignment(assignment.id)
            if not draft.solution:
                draft.notes.append(
                    "There is no solution, so no check has been run, and `release` cannot make a handout. "
                    "Import again with --solution."
                )
            elif loaded.reference.is_file():
                write_starter(loaded)
        write_schema(course.root)
    except BaseException:
        for path in (path for assignment in imported for path in _list_paths(course, assignment.id)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise
