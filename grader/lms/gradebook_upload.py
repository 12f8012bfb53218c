"""Builds the upload file: the LMS's gradebook export with one grade column filled in."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from grader.lms.gradebook_formats import BLACKBOARD_COLUMN, CANVAS_COLUMN, find_moodle_grade_columns
from grader.lms.roster import Roster
from grader.lms.spreadsheets import escape_formula, format_number
from grader.lms.tables import Row, Table, normalize_label, parse_number
from grader.models.errors import GraderError, format_suggestion
from grader.models.grade import Grade

_BRIGHTSPACE_COLUMN = re.compile(r"(?P<title>.*?) Points Grade\s*(<(?P<about>.*)>)?\s*", re.I | re.DOTALL)
_DELIMITERS = {"canvas": ",;", "moodle": ",;\t", "blackboard": ",\t", "brightspace": ","}
_EXCUSED_VALUES = ("ex", "excused", "exempt", "n/a")
# Exported cells are copied unchanged unless they could run as a formula: students can choose their names.
_UNSAFE_FORMULA_PATTERN = re.compile(r"\s*(=|[+\-@].*([\w\]]\(|[|!])|[+\-@][\d\s.]+[+\-*/])", re.DOTALL)


class GradeColumn(Struct, frozen=True):
    index: int
    title: str
    maximum: str  # As the download spells it; empty if it does not say.


class UploadTarget(Struct, frozen=True):
    """The gradebook column that receives the scores."""

    roster: Roster
    column: GradeColumn
    maximum: float

    @property
    def delimiter(self) -> str:
        accepted = _DELIMITERS[self.roster.lms or ""]
        return next((delimiter for delimiter in accepted if delimiter == self.roster.table.delimiter), ",")

    @property
    def file_name(self) -> str:
        # Blackboard tells tabs from commas by the suffix.
        suffix = "xls" if self.roster.lms == "blackboard" and self.delimiter == "\t" else "csv"
        return f"upload-{self.roster.lms}.{suffix}"


def find_upload_target(
    roster: Roster, titles: Iterable[str], column: str | None, out_of: float | None
) -> UploadTarget:
    """Return the assignment's column and maximum.

    Raise GraderError if ambiguous, to avoid overwriting other grades.
    """
    table = roster.table
    first_labels = [normalize_label(cell) for cell in table.header[:3]]
    if (
        roster.lms == "canvas"
        and first_labels[:2] != ["student", "id"]
        and first_labels != ["lastname", "firstname", "id"]
    ):
        raise GraderError(f"Canvas needs {table.name} to start with Student and ID. Download it again.")
    columns = _list_grade_columns(roster)
    if not columns:
        raise GraderError(f"{table.name} has no column for an assignment. Create it, and download again.")
    if column is not None:
        matches = [
            candidate for candidate in columns if table.header[candidate.index].strip() == column.strip()
        ]
        matches = matches or _filter_by_title(columns, [column])
    elif roster.lms == "moodle":
        matches = columns
    else:
        matches = _filter_by_title(columns, titles)
        if not matches and len(columns) == 1 and not _has_scores(roster, columns[0]):
            matches = columns
    if len(matches) != 1:
        choices = format_suggestion(
            column or "", [table.header[candidate.index] for candidate in matches or columns]
        )
        raise GraderError(f"Say which column of {table.name} is this assignment's with --column. {choices}")
    stated_maximum = parse_number(matches[0].maximum)
    location = f"'{matches[0].title}' in {table.name}"
    if matches[0].maximum and not (stated_maximum and stated_maximum > 0):
        raise GraderError(f"{location} is not marked in points: its maximum is '{matches[0].maximum}'.")
    if stated_maximum and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", matches[0].maximum):
        stated_maximum = None  # The separator may be one of thousands.
    if stated_maximum and out_of and stated_maximum != out_of:
        raise GraderError(f"{location} is out of {stated_maximum:g}, not {out_of:g}.")
    if not (maximum := stated_maximum or out_of):
        raise GraderError(f"It is not clear what {location} is out of. Give its maximum with --out-of.")
    return UploadTarget(roster, matches[0], maximum)


def build_upload_file(target: UploadTarget, grades: Mapping[int, Grade]) -> tuple[bytes, list[str]]:
    """Return the upload file's content and notices for staff. `grades` is keyed by line number in
    the export.
    """
    table, index = target.roster.table, target.column.index
    uses_decimal_comma = "," in target.column.maximum or _has_decimal_commas(table, index)
    excused, capped, replaced, penalized, scales = [], [], [], [], set()
    rows = [table.header]
    for row in table.rows:
        cells = list(row.cells)
        grade = grades.get(row.line)
        if grade and (grade.score is None or not grade.max_score):
            continue  # A blank cell would erase a mark.
        if grade and row.get(index).casefold() in _EXCUSED_VALUES:
            excused.append(grade.student)
        elif grade and grade.max_score and (value := grade.scale_score(target.maximum)) is not None:
            scales.add(grade.max_score)
            if target.roster.lms == "moodle" and value > target.maximum:  # Moodle would skip the row.
                capped.append(grade.student)
                value = target.maximum
            if target.roster.lms == "canvas" and grade.get_adjustments("late"):
                penalized.append(grade.student)
            if parse_number(row.get(index)) not in (None, value):
                replaced.append(grade.student)
            cells[index] = format_number(value).replace(".", "," if uses_decimal_comma else ".")
        rows.append(cells)

    rescaled = " and ".join(f"{scale:g}" for scale in sorted(scales - {target.maximum}))
    notices = [
        f"{target.file_name} fills in '{target.column.title}', out of {target.maximum:g}"
        + (f", rescaled from {rescaled}." if rescaled else ".")
    ]
    for students, description in (
        (excused, "Excused in the gradebook, and left so"),
        (capped, "Extra credit capped, since Moodle takes nothing above the maximum"),
        (replaced, "The upload replaces a different mark for"),
        (penalized, "Switch off Canvas's late policy before the upload, or it deducts a second penalty for"),
    ):
        notices += [f"{description}: {', '.join(students)}."] * bool(students)
    return _encode_rows(target, rows), notices


def _list_grade_columns(roster: Roster) -> list[GradeColumn]:
    table = roster.table
    if roster.lms == "moodle":
        grade, maximum = find_moodle_grade_columns(table)
        maxima = " or ".join(sorted({row.get(maximum) for row in _list_student_rows(roster)} - {""}))
        return [] if grade is None else [GradeColumn(grade, table.header[grade], maxima)]
    columns = []
    points_row = next((row for row in table.rows if "pointspossible" in normalize_label(row.get(0))), None)
    for index, heading in enumerate(table.header):
        if roster.lms == "canvas" and (match := CANVAS_COLUMN.fullmatch(heading)):
            columns.append(GradeColumn(index, match["title"], points_row.get(index) if points_row else ""))
        elif roster.lms == "blackboard" and (match := BLACKBOARD_COLUMN.fullmatch(heading)):
            # A column shown as a percentage or a letter would read our points as such.
            details = re.sub(r"^[^:]*:\s*|\s+Score$", "", match["about"] or "", flags=re.IGNORECASE)
            if normalize_label(match["title"]) not in ("total", "weightedtotal", "overallgrade"):
                columns.append(GradeColumn(index, match["title"], details))
        elif roster.lms == "brightspace" and (match := _BRIGHTSPACE_COLUMN.fullmatch(heading)):
            max_points_match = re.search(r"MaxPoints:\s*([\d.,]+)", match["about"] or "", re.IGNORECASE)
            columns.append(
                GradeColumn(index, match["title"], max_points_match[1] if max_points_match else "")
            )
    return columns


def _filter_by_title(columns: list[GradeColumn], titles: Iterable[str]) -> list[GradeColumn]:
    def tokenize(title: str) -> list[str]:  # Keeps "Lab 1.1" apart from "Lab 11".
        return re.findall(r"\d+|[^\W\d_]+", title.casefold())

    title_tokens = [tokenize(title) for title in titles if title]
    return [column for column in columns if tokenize(column.title) in title_tokens]


def _list_student_rows(roster: Roster) -> list[Row]:
    lines = {person.line for person in roster.people}
    return [row for row in roster.table.rows if row.line in lines]


def _has_scores(roster: Roster, column: GradeColumn) -> bool:
    return any(parse_number(row.get(column.index)) is not None for row in _list_student_rows(roster))


def _has_decimal_commas(table: Table, index: int) -> bool:
    return any(re.fullmatch(r"\d+,\d\d?", row.get(index)) for row in table.rows)


def _encode_rows(target: UploadTarget, rows: list[list[str]]) -> bytes:
    table = target.roster.table
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=target.delimiter,
        quoting=csv.QUOTE_ALL if table.quoted else csv.QUOTE_MINIMAL,
        lineterminator=table.newline,
    )
    writer.writerows(
        [escape_formula(cell) if _UNSAFE_FORMULA_PATTERN.match(cell) else cell for cell in row]
        for row in rows
    )
    if target.file_name.endswith(".xls") and table.leading_bytes[:2] in (
        codecs.BOM_UTF16_LE,
        codecs.BOM_UTF16_BE,
    ):
        return text.getvalue().encode("utf-16")
    return text.getvalue().encode("utf-8-sig" if table.leading_bytes == codecs.BOM_UTF8 else "utf-8")
