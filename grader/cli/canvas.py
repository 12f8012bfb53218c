"""`grader canvas`: a whole class, fetched from Canvas and posted back through its REST API."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from grader.cli import batch_output
from grader.cli.options import add_batch_options, make_roster_option, out_option
from grader.models.errors import GraderError

if TYPE_CHECKING:
    from grader.gradebook.canvas_posting import Posting

TOKEN_VARIABLE = "CANVAS_API_TOKEN"


@click.command("canvas")
@click.argument("assignment_id", metavar="ID")
@click.argument("url")
@out_option
@click.option("--post", is_flag=True, help="Post the grades and reports. By default, only show them.")
@click.option(
    "--overwrite",
    "overwrite_keys",
    multiple=True,
    metavar="USER_ID",
    help="Replace the grade that someone entered in Canvas for this student. It can be repeated.",
)
@make_roster_option("A table of tracks and extensions.")
@add_batch_options
def command(
    assignment_id: str,
    url: str,
    out: Path,
    post: bool,
    overwrite_keys: tuple[str, ...],
    course_directory: Path,
    **options: Any,
) -> None:
    """Fetch and grade the submissions of the Canvas assignment at URL.

    The access token is read from CANVAS_API_TOKEN, or else asked for. The exit status is 1 if a grade could
    not be posted, and otherwise 3 if any submission is held.
    """
    from grader.config import load_course
    from grader.gradebook.batch import Settings

    try:
        from grader.gradebook.canvas_batch import grade_canvas_assignment
        from grader.lms.canvas_api import CanvasAssignment
    except ModuleNotFoundError as error:
        raise GraderError(f"{error.name} is missing. Install numgrade with the extra `canvas`.") from error

    assignment = load_course(course_directory).assignment(assignment_id)
    # Removed from the environment, so that no child process inherits it.
    token = os.environ.pop(TOKEN_VARIABLE, "") or click.prompt("Canvas access token", hide_input=True)
    with closing(CanvasAssignment(url, token)) as canvas, batch_output.show_progress() as progress:
        outcome, postings = grade_canvas_assignment(
            assignment, canvas, out, Settings(**options), progress, post=post, overwrite_keys=overwrite_keys
        )
    batch_output.print_lines(batch_output.format_summary(outcome, out))
    batch_output.print_lines(
        ["", f"In Canvas: {canvas.record.name}, out of {canvas.record.points_possible:g}."]
    )
    batch_output.print_lines(_format_postings(postings))
    batch_output.warn_of_published_seed(assignment)
    sys.exit(
        1
        if any(posting.action == "failed" for posting in postings)
        else batch_output.get_exit_status(outcome)
    )


def _format_postings(postings: Sequence[Posting]) -> Iterator[str]:
    from grader.lms.spreadsheets import format_number

    if unchanged_count := sum(posting.action == "unchanged" for posting in postings):
        yield f"Already posted: {unchanged_count}."
    titles = {
        "posted": "Posted",
        "post": "To be posted, with --post",
        "skipped": "Left as they are in Canvas",
        "failed": "Not posted; run the command again",
    }
    for action, title in titles.items():
        lines = [
            f"{posting.grade.student} ({posting.grade.name}): {format_number(posting.score)}"
            + (f", but {posting.reason}" if posting.reason else "")
            for posting in postings
            if posting.action == action
        ]
        yield from batch_output.format_section(title, lines, limit=None)
