"""Reads the CSV files of marks that nbgrader, otter-grader and Gradescope export."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import replace

from grader.lms.tables import Row, Table, normalize_label, parse_number, parse_table, read_table_bytes
from grader.models.errors import GraderError

_HEADER_DESCRIPTION = (
    "the columns of `nbgrader export` (student_id, raw_score), of otter's final_grades.csv (file, "
    "percent_correct), or of one assignment's Download Grades in Gradescope (Total Score, Max Points)"
)
_REQUIRED_LABELS = {
    "nbgrader": {"assignment", "studentid", "rawscore"},
    "otter-grader": {"file", "percentcorrect"},
    "Gradescope": {"totalscore", "maxpoints"},
}
_OTTER_SUMMARY_LABELS = ("", "file", "totalpointsearned", "percentcorrect", "gradingstatus")
_OTTER_POINTS_ROW = "pointsperquestion"
_GRADESCOPE_QUESTION = re.compile(r"([\d.]+)(?::\s*(.*?))?\s*\((-?[\d.,]+) pts?\)", re.IGNORECASE | re.DOTALL)


class ExportedQuestion(Struct, frozen=True):
    name: str
    max_score: float | None = None
    number: str = ""  # In Gradescope's outline.


class ExportedMarks(Struct, frozen=True):
    """One student's row."""

    line: int
    ids: tuple[str, ...]  # For otter, the submitted file's name, with and without its suffix.
    total: float | None  # Before any late penalty. None if there is no mark.
    max_score: float | None
    scores: dict[ExportedQuestion, float | None] = {}
    late_penalty: float | None = None
    error: str = ""  # Why the other grader failed on the submission.


class GraderExport(Struct, frozen=True):
    name: str
    tool: str
    rows: list[ExportedMarks]


def read_grader_export(path: Path, assignment_names: Collection[str]) -> GraderExport:
    """Read the file at `path`. `assignment_names` select the rows of an export of several assignments."""
    table = parse_table(
        path.name, read_table_bytes(path), lambda cells: bool(_detect_tool(cells)), _HEADER_DESCRIPTION
    )
    tool = _detect_tool(table.header)
    if tool == "nbgrader":
        rows = _read_nbgrader_rows(table, assignment_names)
    else:
        rows = _read_gradescope_rows(table) if tool == "Gradescope" else _read_otter_rows(table)
    if not rows:
        raise GraderError(f"{table.name} lists no student.")
    return GraderExport(table.name, tool, rows)


def _detect_tool(header: list[str]) -> str:
    labels = set(map(normalize_label, header))
    return next((tool for tool, required in _REQUIRED_LABELS.items() if required <= labels), "")


def _read_score(table: Table, row: Row | None, column: int | None) -> float | None:
    if row is None or column is None or not (text := row.get(column)):
        return None
    if (score := parse_number(text)) is None:
        raise table.make_row_error(row, f"'{text[:60]}' under '{table.header[column]}' is not a number.")
    return score


def _read_nbgrader_rows(table: Table, assignment_names: Collection[str]) -> list[ExportedMarks]:
    assignment, student, email, total, penalty, max_score = map(
        table.find_column,
        ("assignment", "studentid", "email", "rawscore", "latesubmissionpenalty", "maxscore"),
    )
    names = sorted({row.get(assignment) for row in table.rows})
    labels = set(map(normalize_label, assignment_names))
    selected_names = [name for name in names if name in assignment_names] or [
        name for name in names if normalize_label(name) in labels or len(names) == 1
    ]
    if names and len(selected_names) != 1:
        raise GraderError(
            f"{table.name} has the assignments {', '.join(names[:20])}, and it is unclear which to compare. "
            "Export one with `nbgrader export --assignment NAME`."
        )
    return [
        replace(
            _read_totals(table, row, (student, email), total, max_score),
            late_penalty=_read_score(table, row, penalty),
        )
        for row in table.rows
        if normalize("NFKC", row.get(assignment)) == normalize("NFKC", selected_names[0])
    ]


def _read_totals(
    table: Table, row: Row, id_columns: Iterable[int | None], total_column: int | None, max_column: int | None
) -> ExportedMarks:
    total, max_score = _read_score(table, row, total_column), _read_score(table, row, max_column)
    return ExportedMarks(row.line, tuple(map(row.get, id_columns)), total, max_score)


def _read_otter_rows(table: Table) -> list[ExportedMarks]:
    file, total, status = map(table.find_column, ("file", "totalpointsearned", "gradingstatus"))
    points_row = next(
        (row for row in table.rows if normalize_label(row.get(file)) == _OTTER_POINTS_ROW), None
    )
    questions = {
        column: ExportedQuestion(name.strip(), _read_score(table, points_row, column))
        for column, name in enumerate(table.header)
        if normalize_label(name) not in _OTTER_SUMMARY_LABELS
        and any(parse_number(row.get(column)) is not None for row in table.rows)
    }
    max_score = _read_score(table, points_row, total)
    rows = []
    for row in (row for row in table.rows if row is not points_row and row.get(file).casefold() != "total"):
        scores = {question: _read_score(table, row, column) for column, question in questions.items()}
        name = re.split(r"[/\\]", row.get(file))[-1]
        rows.append(
            ExportedMarks(
                row.line,
                (name, name.rpartition(".")[0]),
                sum(filter(None, scores.values())) if total is None else _read_score(table, row, total),
                max_score,
                scores,
                error=""
                if normalize_label(normalize("NFKC", row.get(status))) == "completed"
                else row.get(status),
            )
        )
    return rows


def _read_gradescope_rows(table: Table) -> list[ExportedMarks]:
    sid, email, total, max_score = map(table.find_column, ("sid", "email", "totalscore", "maxpoints"))
    if sid is None and email is None:
        raise GraderError(f"{table.name} has neither an SID nor an Email column to identify students by.")
    questions = {
        column: ExportedQuestion(match[2] or match[1], parse_number(match[3]), match[1])
        for column, heading in enumerate(table.header)
        if (match := _GRADESCOPE_QUESTION.fullmatch(normalize("NFKC", heading).strip()))
    }
    return [
        replace(
            _read_totals(table, row, (sid, email), total, max_score),
            scores={question: _read_score(table, row, column) for column, question in questions.items()},
        )
        for row in table.rows
        if normalize_label(row.get(0)) != "total"
    ]
