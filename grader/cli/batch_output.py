"""What the commands that grade a class print, and their exit status."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from textwrap import shorten
from typing import TYPE_CHECKING

import click

from grader.cli.published_seed import PUBLISHED_SEED, PUBLISHED_SEED_MESSAGE

if TYPE_CHECKING:
    from grader.config import Assignment
    from grader.gradebook.batch import Outcome, ProgressCallback

HELD_EXIT_STATUS = 3  # click uses 1 for an error and 2 for wrong usage.
_MAX_LINES = 40
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar on a terminal, and exit with status 130 on Ctrl-C."""
    try:
        with _open_progress_bar() as progress:
            yield progress
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command continues from here.", err=True)
        sys.exit(130)


@contextmanager
def _open_progress_bar() -> Iterator[ProgressCallback]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Grading", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def format_summary(outcome: Outcome, out: Path) -> Iterator[str]:
    counts = Counter(grade.status for grade in outcome.grades)
    status_labels = {"graded": "graded", "awaiting": "awaiting marking", "held": "held", "missing": "missing"}
    layout = "" if outcome.layout == "plain" else f"{outcome.layout.title()} download: "
    totals = ", ".join(f"{counts[key]} {text}" for key, text in status_labels.items() if counts[key])
    yield (
        f"{layout}{totals}. This run graded {outcome.graded_count} "
        f"submission{'s' * (outcome.graded_count != 1)}."
    )
    percentages = [
        100 * grade.score / grade.max_score
        for grade in outcome.grades
        if grade.score is not None and grade.max_score and grade.student not in outcome.absent
    ]
    if percentages and not counts["awaiting"]:  # The class page has the provisional figures.
        mean, lowest, highest = (round(function(percentages), 1) for function in (fmean, min, max))
        yield f"Mean {mean:g}%, lowest {lowest:g}%, highest {highest:g}%."

    def format_students(status: str) -> list[str]:
        matching_grades = [grade for grade in outcome.grades if grade.status == status]
        labels = (g.student + f" ({g.name})" * (g.name not in ("", g.student)) for g in matching_grades)
        notes = (grade.note.strip().partition("\n")[0][:300] for grade in matching_grades)
        return [f"{label}: {note}" if note else label for label, note in zip(labels, notes, strict=True)]

    score_changes = [
        f"{move.student}: {move.before} -> {move.after} ({move.reason[:300]})" for move in outcome.moves
    ]
    yield from format_section("Marks that moved", score_changes, limit=None)
    yield from format_section("Held, with no mark", format_students("held"))
    yield from format_section(f"Awaiting marking in {out / 'marks.csv'}", format_students("awaiting"))
    yield from format_section("Handed in nothing", format_students("missing"))
    yield from format_section("Unmatched", outcome.unmatched)
    notices = [shorten(text, 600, placeholder=" ... (more on the class page)") for text in outcome.notices]
    yield from format_section("Notes", notices)
    if outcome.comparison:
        from grader.gradebook.export_comparison import format_comparison

        yield from ("", *format_comparison(outcome.comparison))
    yield ""
    yield f"Class page:  {out / 'index.html'}"
    yield f"Reports:     {out / 'reports'}"
    yield f"Grades:      {out / 'grades.csv'}"
    for name in sorted(outcome.files, reverse=True):
        if name.startswith(("upload", "feedback")):
            yield f"To upload:   {out / name}"


def format_section(title: str, lines: Sequence[str], limit: int | None = _MAX_LINES) -> Iterator[str]:
    if lines:
        yield from ("", f"{title}:")
        yield from (f"  {line}" for line in lines[:limit])
        if limit and len(lines) > limit:
            yield f"  ... and {len(lines) - limit} more, on the class page."


def print_lines(lines: Iterable[str]) -> None:
    """Print `lines`, escaping control and unencodable characters, which a student's file name may contain."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        escaped_line = _CONTROL_CHARACTER_PATTERN.sub(lambda match: ascii(match[0])[1:-1], line)
        click.echo(escaped_line.encode(encoding, "backslashreplace").decode(encoding))


def warn_of_published_seed(assignment: Assignment) -> None:
    if assignment.seed == PUBLISHED_SEED:
        click.echo(f"\nWarning: {PUBLISHED_SEED_MESSAGE}", err=True)


def get_exit_status(outcome: Outcome) -> int:
    return HELD_EXIT_STATUS if any(grade.status == "held" for grade in outcome.grades) else 0
