"""Grades a Canvas assignment through the REST API, and optionally posts the grades."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.config.assignment import Assignment
from grader.gradebook.batch import Outcome, ProgressCallback, run_batch
from grader.gradebook.batch_inputs import BatchInputs, Settings
from grader.gradebook.canvas_posting import GradePoster, Posting
from grader.gradebook.output_directory import STATE_DIRECTORY, OutputDirectory, open_output_directory
from grader.lms import canvas_records
from grader.lms.canvas_api import AttachmentRecord, CanvasAssignment
from grader.lms.roster import read_roster
from grader.lms.roster_matching import merge_rosters
from grader.models.errors import GraderError
from grader.policy.late_penalty import apply_default_deadline
from grader.policy.release import get_release_time, is_release_due

_CACHE_DIRECTORY = f"{STATE_DIRECTORY}/attachments"


def grade_canvas_assignment(
    assignment: Assignment,
    canvas: CanvasAssignment,
    out: Path,
    settings: Settings,
    progress: ProgressCallback,
    *,
    post: bool,
    overwrite_keys: Collection[str],
) -> tuple[Outcome, list[Posting]]:
    """Grade the submissions of `canvas` into `out`. Canvas is changed only if `post` is true."""
    _validate_assignment(assignment, canvas)
    if not (records := canvas.list_submissions()):
        raise GraderError(f"'{canvas.record.name}' has no students in Canvas. Is it published?")
    if unknown_keys := sorted(set(overwrite_keys) - {str(record.user_id) for record in records}):
        raise GraderError(f"--overwrite takes Canvas user ids, and these are not: {', '.join(unknown_keys)}.")
    canvas_roster = canvas_records.build_roster(
        records, has_own_deadline=assignment.late.deadline is not None
    )
    roster = merge_rosters([canvas_roster, *map(read_roster, settings.rosters)])
    due_dates = list(filter(None, map(canvas_records.get_due_date, records)))
    # Later due dates act as extensions.
    assignment = replace(
        assignment, late=apply_default_deadline(assignment.late, min(due_dates, default=None))
    )
    if post:
        _check_release(assignment, due_dates)
    with open_output_directory(out, assignment.id) as directory:
        (cache_path := out / _CACHE_DIRECTORY).mkdir(exist_ok=True)
        download = canvas_records.build_download(records, partial(_fetch_attachment, canvas, directory))
        inputs = BatchInputs(assignment, download, roster, directory, settings)
        outcome = run_batch(inputs, cache_path, progress)
        poster = GradePoster(canvas, records, inputs, overwrite_keys)
        postings = poster.plan_postings(outcome.grades)
        if post:
            postings = [poster.post(posting) if posting.action == "post" else posting for posting in postings]
        return outcome, postings


def _validate_assignment(assignment: Assignment, canvas: CanvasAssignment) -> None:
    record = canvas.record
    if record.anonymize_students or record.moderated_grading:
        raise GraderError(
            f"'{record.name}' has anonymous or moderated grading. Use `grader grade` on its download."
        )
    if record.grading_type in ("not_graded", "pass_fail") or not record.points_possible:
        raise GraderError(f"'{record.name}' is not graded in points. Give it points in Canvas.")
    if assignment.late.percent_per_day and canvas.has_late_deduction():
        raise GraderError(
            "Both the Canvas course's late policy and `late.percent_per_day` deduct points, "
            "so late work would be penalised twice. Switch one of them off."
        )


def _check_release(assignment: Assignment, due_dates: Sequence[datetime]) -> None:
    release_time = get_release_time(assignment, due_dates)
    if release_time and not is_release_due(assignment, datetime.now(UTC), due_dates):
        raise GraderError(
            f"`show_hidden: after_deadline` withholds results until {release_time:%Y-%m-%d %H:%M} UTC, "
            "when the last due date has passed. Post them after that."
        )


def _fetch_attachment(
    canvas: CanvasAssignment, directory: OutputDirectory, attachment: AttachmentRecord
) -> Path:
    """Return the path of `attachment` in the cache. An attachment's content never changes."""
    name = f"{_CACHE_DIRECTORY}/{attachment.id}-{attachment.size}"
    if not (directory.path / name).exists():
        with directory.open_atomic(name) as file:
            canvas.download_attachment(attachment, file)
    return directory.path / name
