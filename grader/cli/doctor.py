"""`grader doctor`."""

import platform
from contextlib import closing
from pathlib import Path

import click

from grader.cli.options import course_option
from grader.config.rubric import Limits
from grader.sandbox.launcher import NO_CONFINEMENT_ADVICE, Launcher

_MECHANISM_DESCRIPTIONS = {
    "landlock": "Landlock decides which files it can open, and seccomp which system calls it can make.",
    "uid": "Each process becomes a user who owns nothing, and seccomp decides its system calls.",
}


@click.command()
@course_option
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
def command(course_directory: Path, paths: tuple[Path, ...]) -> None:
    """Say which confinement this machine gives. Exit with 1 if there is none.

    A confined process must fail to read the course and any PATHS, such as the submissions.
    """
    directory = course_directory.resolve()
    courses = [path for path in (directory, *directory.parents) if (path / "course.yaml").is_file()]
    private = [*courses[:1], *paths]
    with closing(Launcher(preload=(), limits=Limits(), trusted=True, private=private)) as launcher:
        readiness = launcher.readiness
    click.echo(f"{platform.system()} {platform.release()}, Python {platform.python_version()}")
    click.echo(f"Confinement: {readiness.confinement}")
    for reason in readiness.failure_reasons:
        click.echo(f"  - {reason}")
    if readiness.confinement == "none":
        click.echo(
            "Other people's code will not be graded here; the course's own code will. "
            f"{NO_CONFINEMENT_ADVICE}"
        )
        raise SystemExit(1)
    click.echo(
        f"Students' code is confined. {_MECHANISM_DESCRIPTIONS[readiness.confinement]}\nA confined "
        "process could not:"
    )
    for path in private:
        click.echo(f"  - read {path}")
    click.echo("  - read another scratch directory, or write outside its own")
    click.echo("  - open a socket, send a signal or start a process")
