"""grader audit"""

from pathlib import Path

import click

from grader.authoring.audit import DEFAULT_SEEDS, audit
from grader.cli.options import course_option, jobs_option
from grader.config import load_course
from grader.models.errors import CourseError


@click.command("audit")
@click.argument("id", required=False)
@click.option(
    "--seeds",
    type=click.IntRange(0, 1000),
    default=DEFAULT_SEEDS,
    show_default=True,
    help="How many seeds to try besides the course's.",
)
@jobs_option
@course_option
def command(id: str | None, seeds: int, jobs: int | None, course_directory: Path) -> None:
    """Test the assignment ID, or all of them. The exit status is 1 if one is unfit to release."""
    course = load_course(course_directory)
    ids = [id] if id else course.list_assignment_ids()
    if not ids:
        raise CourseError("This course has no assignments yet. Draft one with `grader new ID`.")
    failed_ids = []
    for assignment_id in ids:
        try:
            audit_report = audit(course.assignment(assignment_id), seeds, jobs)
        except CourseError as error:
            if id:
                raise
            click.echo(f"{error}\n{assignment_id} is not fit to release.\n")
            failed_ids.append(assignment_id)
            continue
        click.echo(audit_report.text() + "\n" * (len(ids) > 1))
        failed_ids += [] if audit_report.fit else [assignment_id]
    if len(ids) > 1:
        click.echo(
            f"Not fit to release: {', '.join(failed_ids)}."
            if failed_ids
            else "Every assignment is fit to release."
        )
    if failed_ids:
        raise SystemExit(1)
