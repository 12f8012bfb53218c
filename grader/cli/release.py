"""`grader release`: the handout for students."""

from pathlib import Path

import click

from grader.authoring.audit import is_advisory
from grader.authoring.handout import release
from grader.cli.options import course_option
from grader.config import load_course


@click.command("release")
@click.argument("assignment_id", metavar="ID")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Where to write."
)
@course_option
def command(assignment_id: str, out: Path, course_directory: Path) -> None:
    """Audit an assignment, then write its handout as a directory and as a zip."""
    assignment = load_course(course_directory).assignment(assignment_id)
    directory, archive, audit = release(assignment, out)
    if is_advisory(assignment):  # Its weak checks are advice, which nothing else would show.
        click.echo(audit.text())
    click.echo(f"The audit passed. Give students {archive}. To try it, run `python check.py` in {directory}.")
