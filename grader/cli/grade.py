"""`grader grade`: a whole class, from the LMS's download to the file to upload."""

import sys
from pathlib import Path
from typing import Any

import click

from grader.cli import batch_output
from grader.cli.options import add_batch_options, make_roster_option, out_option

_LAYOUTS = ("plain", "canvas", "moodle", "blackboard", "brightspace", "gradescope", "nbgrader")


@click.command("grade")
@click.argument("assignment_id", metavar="ID")
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@out_option
@make_roster_option(
    "The LMS's gradebook download, or a table of tracks, groups and extensions. Repeat it to give both."
)
@click.option("--column", help="The assignment's column in the gradebook download, if its title differs.")
@click.option(
    "--out-of",
    type=click.FloatRange(0, 1_000_000, min_open=True),
    metavar="POINTS",
    help="That column's maximum, if the download does not state it.",
)
@click.option(
    "--layout", type=click.Choice(_LAYOUTS), help="How SOURCE is laid out. By default, it is recognised."
)
@click.option("--prefix", help="Text to drop from the start of names in a plain directory, such as `lab3-`.")
@click.option(
    "--compare",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV export of nbgrader, otter-grader or Gradescope. Lists the marks that differ, and why.",
)
@add_batch_options
def command(assignment_id: str, source: Path, out: Path, course_directory: Path, **options: Any) -> None:
    """Grade a directory of submissions, or an LMS's download of them.

    The exit status is 0 if every submission was graded, whatever the marks, and 3 if any is held.
    """
    from grader.config import load_course
    from grader.gradebook.batch import Settings, grade_class

    assignment = load_course(course_directory).assignment(assignment_id)
    with batch_output.show_progress() as progress:
        outcome = grade_class(assignment, source, out, Settings(**options), progress)
    batch_output.print_lines(batch_output.format_summary(outcome, out))
    if not assignment.is_course_code(source):
        batch_output.warn_of_published_seed(assignment)
    sys.exit(batch_output.get_exit_status(outcome))
