"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

course_option = click.option(
    "--course",
    "course_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The course's directory. By default, the current directory or one above it.",
)
trust_option = click.option(
    "--trust-submissions",
    "trusted",
    is_flag=True,
    help="Grade even where this machine cannot confine code. It can then do anything that you can.",
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(min=1), help="Submissions to grade at once. By default, one a core."
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Grade on the Dask cluster that has this scheduler."
)
out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for results, reports and grade files. Use the same one again to continue or regrade.",
)
_regrade_option = click.option(
    "--regrade", is_flag=True, help="Ignore stored results and grade every submission again."
)


def make_roster_option[F: Callable[..., object]](help_text: str) -> Callable[[F], F]:
    path_type = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option("--roster", "rosters", multiple=True, type=path_type, help=help_text)


def add_batch_options[F: Callable[..., object]](command: F) -> F:
    """Add the options of every command that grades a class."""
    return _regrade_option(jobs_option(trust_option(scheduler_option(course_option(command)))))
