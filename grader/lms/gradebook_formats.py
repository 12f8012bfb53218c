"""Detects which LMS produced a gradebook export."""

import re
from collections import Counter
from typing import Literal, NamedTuple

from grader.lms.tables import Row, Table, normalize_label, parse_number

Lms = Literal["canvas", "moodle", "blackboard", "brightspace"]

CANVAS_COLUMN = re.compile(r"(?P<title>.*?)\s*\(\d+\)\s*", re.DOTALL)
BLACKBOARD_COLUMN = re.compile(r"(?P<title>.*?)\s*(\[(?P<about>[^\[\]]*)\])?\s*\|\s*\d+\s*", re.DOTALL)
_PARTICIPANT_PATTERN = re.compile(r"(?P<word>\D+?)\s*(?P<number>\d+)")
_MOODLE_EXTENSION = re.compile(r"Extension granted until:?\s*(.+?)(?=\s+-(?:\s|$)|$)", re.IGNORECASE)
_STATUS_SEPARATOR = re.compile(r"\s+-(?:\s|$)")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_MOODLE_UNSUBMITTED = re.compile(r"draft|reopened|entwurf|brouillon|borrador|bozza|rascunho", re.IGNORECASE)


class MoodleStatus(NamedTuple):
    is_draft: bool = False
    deadlines: tuple[str, ...] = ()  # Unparsed extension and due dates.
    has_unread_deadline: bool = False  # The row states an extension or a due date in another language.


def is_moodle_header(cells: list[str]) -> bool:
    """Recognise a worksheet in any language, by its two columns like `Last modified (...)`."""
    return len(cells) >= 6 and bool(_list_moodle_time_columns(cells))


def _list_moodle_time_columns(cells: list[str]) -> list[int]:
    """Return the columns whose headings are equal up to a parenthesis. The first is the submission's."""
    matches = (re.fullmatch(r"(.+?)\s*[(\uff08]\D+[)\uff09]", cell.strip()) for cell in cells)
    prefixes = {column: match[1] for column, match in enumerate(matches) if match}
    counts = Counter(prefixes.values())
    return [column for column, prefix in prefixes.items() if counts[prefix] > 1]


def detect_lms(table: Table) -> Lms | None:
    labels = [normalize_label(cell) for cell in table.header]
    has_assignment_columns = any(map(CANVAS_COLUMN.fullmatch, table.header))
    if {"id", "section"} <= set(labels) and (
        has_assignment_columns or {"sisuserid", "sisloginid"} & set(labels)
    ):
        return "canvas"
    is_worksheet = {"identifier", "grade"} <= set(labels) or is_moodle_header(table.header)
    if is_worksheet and 2 * len(match_moodle_identifiers(table)) > len(table.rows):
        return "moodle"
    if "endoflineindicator" in labels:
        return "brightspace"
    if "username" in labels and any(map(BLACKBOARD_COLUMN.fullmatch, table.header)):
        return "blackboard"
    return None


def match_moodle_identifiers(table: Table) -> dict[int, re.Match[str]]:
    """Return the identifier of each row that has one, by line."""
    column = table.find_column("identifier") or 0
    return {
        row.line: match for row in table.rows if (match := _PARTICIPANT_PATTERN.fullmatch(row.get(column)))
    }


def read_moodle_statuses(table: Table, email_column: int | None) -> dict[int, MoodleStatus]:
    """Return the status of each participant, by line."""
    lines = match_moodle_identifiers(table)
    rows = [row for row in table.rows if row.line in lines]
    if table.find_column("identifier") is None:
        return _read_translated_statuses(table, rows, email_column)
    status_column, due_date_column = table.find_column("status"), table.find_column("duedate")
    statuses = {}
    for row in rows:
        deadlines = (*_MOODLE_EXTENSION.findall(row.get(status_column)), row.get(due_date_column))
        statuses[row.line] = MoodleStatus(
            _MOODLE_UNSUBMITTED.match(row.get(status_column)) is not None,
            tuple(text for text in deadlines if text not in ("", "-")),
        )
    return statuses


def _read_translated_statuses(
    table: Table, rows: list[Row], email_column: int | None
) -> dict[int, MoodleStatus]:
    """Read a worksheet in another language by its structure, which all languages share.

    A status has parts that are separated by dashes. Among rows with a time of submission, a first part other
    than the majority's may mean a draft. The dates before the grade column are extensions and due dates.
    """
    first_column = (email_column or 0) + 1
    grade_column = find_moodle_grade_columns(table)[0] or first_column + 1
    columns = range(first_column, grade_column)
    status_column = next(
        (column for column in columns if all(_STATUS_SEPARATOR.search(row.get(column)) for row in rows)),
        first_column,
    )
    states = {row.line: _STATUS_SEPARATOR.split(row.get(status_column))[0] for row in rows}
    time_column = next(iter(_list_moodle_time_columns(table.header)), None)
    state_counts = Counter(
        states[row.line]
        for row in rows
        if _YEAR.search(row.get(time_column)) and not _MOODLE_UNSUBMITTED.match(states[row.line])
    )
    return {
        row.line: MoodleStatus(
            is_draft=_MOODLE_UNSUBMITTED.match(states[row.line]) is not None
            or 0 < 2 * state_counts[states[row.line]] <= state_counts.total(),
            has_unread_deadline=any(
                _YEAR.search(row.get(column)) for column in columns if column >= status_column
            ),
        )
        for row in rows
    }


def find_moodle_grade_columns(table: Table) -> tuple[int | None, int | None]:
    """Return the columns of the grade and of its maximum."""
    if (grade := table.find_column("grade")) is not None:
        return grade, table.find_column("maximumgrade")
    # In another language, the maximum is the last column with one number throughout, and follows the grade.
    lines = match_moodle_identifiers(table)
    for column in reversed(range(2, len(table.header))):
        values = {row.get(column) for row in table.rows if row.line in lines}
        if len(values) == 1 and parse_number(values.pop()):
            return column - 1, column
    return None, None
