"""grader new"""

from pathlib import Path

import click

from grader.authoring.new_assignment import new_assignment
from grader.authoring.package_starter import write_package_starter
from grader.authoring.starter import write_starter
from grader.cli.options import course_option
from grader.config import load_course


@click.command("new")
@click.argument("id")
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The model solution. By default, reference/ID.py if it exists, or else an example.",
)
@click.option("--starter", is_flag=True, help="Only write an existing assignment's starter again.")
@course_option
def command(id: str, source: Path | None, starter: bool, course_directory: Path) -> None:
    """Draft the assignment ID from its solution."""
    if starter and source:
        raise click.UsageError("--starter reads reference/ID.py, so leave out --from.")
    course = load_course(course_directory)
    if starter:
        assignment = course.assignment(id)
        path = (write_package_starter if assignment.reference_directory else write_starter)(assignment)
        click.echo(f"Wrote {path.relative_to(course.root)}")
        return
    draft = new_assignment(course, id, source)
    for path in draft.files:
        click.echo(f"Wrote {path.relative_to(course.root)}")
    if draft.incomplete_questions:
        click.echo(
            f"These need inputs from you before they can run: {', '.join(draft.incomplete_questions)}."
        )
    click.echo(f"Next: look over the inputs and checks in assignments/{id}, then run `grader audit {id}`.")
