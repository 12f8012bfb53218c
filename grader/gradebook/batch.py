"""Incremental grading of a class into an output directory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader import report
from grader.config.assignment import Assignment
from grader.gradebook.batch_inputs import BatchInputs, Settings
from grader.gradebook.export_comparison import ExportComparison, compare_with_export
from grader.gradebook.exports import describe_unmatched, write_exports
from grader.gradebook.grades import GradeChange, list_grade_changes
from grader.gradebook.marks_file import MARKS_FILE_NAME, append_mark_rows
from grader.gradebook.output_directory import EXPORT_NAME_PATTERN, open_output_directory
from grader.lms.class_source import open_download
from grader.lms.grader_exports import read_grader_export
from grader.lms.raw_submission import RawSubmission
from grader.lms.roster import read_roster
from grader.lms.roster_matching import merge_rosters
from grader.lms.spreadsheets import Cell
from grader.lms.student_submissions import Student
from grader.models.errors import GraderError
from grader.models.grade import Grade
from grader.models.result import Provenance, Result
from grader.models.submission import Submission
from grader.policy.manual_marks import hold_result

__all__ = ["Outcome", "ProgressCallback", "Settings", "grade_class", "run_batch"]

ProgressCallback = Callable[[int, int], None]  # Called with the completed count and the total count.


class Outcome(Struct, frozen=True):
    layout: str
    grades: list[Grade]  # One for each student, including those without a submission.
    graded_count: int  # How many submissions this run had to grade.
    moves: list[GradeChange]  # Since the last completed run.
    unmatched: list[str]
    notices: list[str]
    files: list[str]  # The grade files in the directory.
    absent: list[str]  # Keys of the students who have a manual total and no submission.
    comparison: ExportComparison | None = None  # With `Settings.compare`.


def grade_class(
    assignment: Assignment,
    source: str | Path,
    out: str | Path,
    settings: Settings | None = None,
    progress: ProgressCallback = lambda done, total: None,
) -> Outcome:
    """Grade a directory or an LMS's download, and write results, reports and grade files to `out`."""
    source, out, settings = Path(source), Path(out), settings or Settings()
    _check_paths(source, out, [*settings.rosters, *filter(None, [settings.compare])])
    names = assignment.id, assignment.rubric.title
    export = read_grader_export(Path(settings.compare), names) if settings.compare else None
    roster = merge_rosters([read_roster(path) for path in settings.rosters]) if settings.rosters else None
    if (settings.column or settings.out_of) and not (roster and roster.lms):
        raise GraderError("--column and --out-of need an LMS's gradebook download, given with --roster.")
    with (
        open_download(
            source,
            assignment,
            layout=settings.layout,
            prefix=settings.prefix,
            is_known_id=lambda key: bool(roster and roster.find_all(key)),
            excluded_path=out,
        ) as download,
        open_output_directory(out, assignment.id) as directory,
    ):
        inputs = BatchInputs(assignment, download, roster, directory, settings)
        outcome = run_batch(inputs, source, progress)
        return replace(outcome, comparison=compare_with_export(inputs, export)) if export else outcome


def run_batch(inputs: BatchInputs, source: Path, progress: ProgressCallback) -> Outcome:
    """Grade what has changed in `inputs` and write the exports. The sandbox cannot read `source`."""
    batch = _Batch(inputs)
    if pending := batch.publish_cached_results():
        batch.grade_pending(pending, source, progress)
    return batch.finish(graded_count=len(pending))


def _check_paths(source: Path, out: Path, tables: Sequence[str | Path]) -> None:
    source, out = source.resolve(), out.resolve()
    if source == out or any(source.is_relative_to(out / name) for name in ("results", "reports", "staff")):
        raise GraderError(
            "The submissions would be mixed with the results. Choose another directory for --out."
        )
    for path in (source, *(Path(table).resolve() for table in tables)):
        if path.parent == out and EXPORT_NAME_PATTERN.fullmatch(path.name):
            raise GraderError(f"{path} would be overwritten. Move it out of that directory.")


class _Batch:
    def __init__(self, inputs: BatchInputs) -> None:
        self.inputs = inputs
        self.directory = inputs.directory
        self.grades: dict[str, Grade] = {}

    def publish_cached_results(self) -> list[list[Student]]:
        """Publish the cached and held results.

        Return the remaining students, grouped by submission and track.
        """
        inputs = self.inputs
        self.directory.archive_removed_students(inputs.stems.values())
        pending: dict[tuple[RawSubmission, str | None], list[Student]] = defaultdict(list)
        for student in inputs.class_submissions.students:
            track, track_error = inputs.resolve_track(student)
            raw_result = self.directory.load_raw_result(inputs.stems[student.key])
            submission = student.read_submission(track)
            if reason := submission.refusal or track_error:
                self._hold_submission(student, submission, reason, raw_result)
            elif raw_result and not inputs.settings.regrade and self._is_current(raw_result, submission):
                self._publish_result(student, raw_result)
            else:  # The submission is read again for grading, to bound memory use.
                pending[student.raw_submission, track].append(student)
        return list(pending.values())

    def grade_pending(self, pending: list[list[Student]], source: Path, progress: ProgressCallback) -> None:
        from grader.grading.pool import Grader

        inputs, settings = self.inputs, self.inputs.settings
        students_by_key = {students[0].key: students for students in pending}
        submissions = (first.read_submission(inputs.resolve_track(first)[0]) for first, *_ in pending)
        progress(0, len(pending))
        with Grader(
            inputs.assignment,
            jobs=settings.jobs,
            trusted=settings.trusted or inputs.assignment.is_course_code(source),
            private=(source, self.directory.path),
            scheduler=settings.scheduler,
        ) as grader:
            grader.prepare()
            self.directory.begin_changes()
            for completed_count, result in enumerate(grader.grade_all(submissions), 1):
                for student in students_by_key[result.student]:
                    raw_result = replace(result, student=student.key)
                    self._publish_result(
                        student, self.directory.save_raw_result(inputs.stems[student.key], raw_result)
                    )
                progress(completed_count, len(pending))

    def finish(self, graded_count: int) -> Outcome:
        inputs = self.inputs
        grades = [self.grades[student.key] for student in inputs.class_submissions.students]
        grades += [Grade(person.key, person.name, "missing") for person in inputs.class_submissions.missing]
        try:
            append_mark_rows(self.directory, list(self._iter_ungraded_rows(grades)))
        except (GraderError, PermissionError) as error:  # Someone may be editing it right now.
            inputs.notices.append(
                f"Rows for unmarked answers could not be added to {MARKS_FILE_NAME}: {error}"
            )
        if stale_keys := sorted(inputs.stale_students):
            inputs.notices.append(
                f"Stale rows of {MARKS_FILE_NAME} are not applied until you edit or delete them. "
                f"The submission has changed since staff marked it, for: {', '.join(stale_keys)}."
            )
        files = write_exports(inputs, grades)
        changed_inputs = [
            key for key, value in inputs.fingerprint.items() if inputs.last_run.inputs.get(key) != value
        ]
        changes = list_grade_changes(inputs.last_run.grades, self.grades, changed_inputs)
        return Outcome(
            inputs.layout,
            grades,
            graded_count,
            changes,
            list(describe_unmatched(inputs.class_submissions)),
            inputs.notices,
            files,
            inputs.absent_students,
        )

    def _is_current(self, raw_result: Result, submission: Submission) -> bool:
        return (
            (raw_result.status, raw_result.student, raw_result.track)
            == ("graded", submission.student, submission.track)
            and raw_result.provenance is not None
            and raw_result.provenance.inputs == self.inputs.fingerprint
            and raw_result.provenance.submission == submission.digest()
        )

    def _hold_submission(
        self, student: Student, submission: Submission, reason: str, stored_result: Result | None
    ) -> None:
        from grader.grading.scoring import build_held_result

        provenance = Provenance(student.get_digest(submission), "", self.inputs.fingerprint)
        raw_result = replace(
            build_held_result(self.inputs.assignment, submission, reason),
            track=submission.track,
            provenance=provenance,
        )
        if student.hold_reason:  # It may name other students.
            raw_result = hold_result(raw_result, reason, "Staff must confirm which submission is yours.")
        elif not submission.refusal:
            raw_result = hold_result(raw_result, reason, "Staff must enter which track you are on.")
        if stored_result is None or stored_result != raw_result:
            stored_result = self.directory.save_raw_result(self.inputs.stems[student.key], raw_result)
        self._publish_result(student, stored_result)

    def _publish_result(self, student: Student, raw_result: Result) -> None:
        inputs, directory = self.inputs, self.directory
        result = inputs.adjust_result(student, raw_result)
        self.grades[student.key] = Grade.from_result(result, student.name)

        stem, data = inputs.stems[student.key], result.to_json()
        previous_data = directory.read_bytes(f"results/{stem}.json")
        previous_grade = inputs.last_run.grades.get(student.key)
        is_unchanged = (
            previous_data == data
            and not directory.was_interrupted
            and previous_grade
            and previous_grade.name == student.name
        )
        if (
            is_unchanged
            and directory.has_file(f"reports/{stem}.html")
            and directory.has_file(f"staff/{stem}.html")
        ):
            return
        directory.begin_changes()
        if previous_data and previous_data != data:
            directory.archive_result(stem)
        directory.write_bytes(f"reports/{stem}.html", report.html(result, name=student.name).encode())
        directory.write_bytes(
            f"staff/{stem}.html", report.html(result, staff=True, name=student.name).encode()
        )
        if previous_data != data:
            directory.write_bytes(f"results/{stem}.json", data)

    def _iter_ungraded_rows(self, grades: list[Grade]) -> Iterator[dict[str, Cell]]:
        questions = self.inputs.assignment.rubric.questions
        for grade in (grade for grade in grades if grade.score is None):
            for key, score in grade.questions.items():
                if score is None and (grade.student, key) not in self.inputs.listed_questions:
                    points = questions[key].get_points(grade.track)
                    yield {"student": grade.student, "name": grade.name, "question": key, "outof": points}
