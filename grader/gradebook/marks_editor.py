"""Edits the rows of one question in marks.csv, and keeps every other line of the file as it is."""

import codecs
import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from grader.config.rubric import Rubric
from grader.gradebook.marks_file import (
    MARK_DIGESTS_FILE,
    MARKS_FILE_NAME,
    MarkRow,
    append_mark_rows,
    compute_mark_hash,
    parse_manual_mark,
    parse_marks_table,
    read_mark_rows,
)
from grader.gradebook.output_directory import OutputDirectory
from grader.lms.roster import IdIndex
from grader.lms.spreadsheets import Cell, escape_formula, format_number
from grader.lms.tables import Table, normalize_label
from grader.models.errors import GraderError
from grader.models.grade import Grade
from grader.models.text import decode_text
from grader.policy.manual_marks import ManualMark


class QuestionRows:
    """The rows for `question_id`, for the students in `grades`, whose submissions staff are shown."""

    def __init__(
        self, directory: OutputDirectory, rubric: Rubric, question_id: str, grades: Mapping[str, Grade]
    ) -> None:
        self._directory, self._rubric = directory, rubric
        self._question_id, self._grades = question_id, grades
        self._key_index = IdIndex((key, [key]) for key in grades)
        self._read_rows()

    def get_mark(self, key: str) -> tuple[ManualMark | None, bool]:
        """Return any mark in the row of student `key`, and whether it is for their submission."""
        if (row := self._rows.get(key)) is None:
            return None, False
        grade, cells = self._grades[key], (row.question, row.score, row.reason, row.comment, row.out_of)
        try:
            mark = parse_manual_mark(self._rubric, grade.track, *cells)
        except GraderError as error:
            raise GraderError(f"{row.location}: {error}") from error
        return mark, self._digests.get(compute_mark_hash(key, mark), grade.submission) == grade.submission

    def is_marked_elsewhere(self, key: str) -> bool:
        """Return whether the score of student `key` is in a workbook, or in a row under another id."""
        has_own_score = key in self._rows and bool(self._rows[key].score)
        was_scored = self._grades[key].questions.get(self._question_id) is not None
        return key in self._workbook_keys or (self._has_unmatched_scores and was_scored and not has_own_score)

    def write_marks(self, marks: Mapping[str, ManualMark], max_scores: Mapping[str, float]) -> None:
        """Write the mark of each student key, and bind it to the submission that staff were shown."""
        append_mark_rows(self._directory, [])  # Creates a missing file.
        data = self._directory.read_bytes(MARKS_FILE_NAME)
        table = parse_marks_table(MARKS_FILE_NAME, data)
        if not table.delimiter:
            raise GraderError(f"{MARKS_FILE_NAME} is a workbook. Save it as CSV to mark here.")
        comment_column = table.find_column("comment", "comments")
        if comment_column is None and any(mark.comment for mark in marks.values()):
            raise GraderError(f"{MARKS_FILE_NAME} has no column `comment`. Add it, and save again.")
        stored_rows = {f"{MARKS_FILE_NAME}:{row.line}": row for row in table.rows}
        lines = io.StringIO(decode_text(data).lstrip("\ufeff"), newline="").readlines()
        if not lines[-1].endswith(("\n", "\r")):
            lines[-1] += table.newline
        for key, mark in marks.items():
            values: dict[str, Cell] = {"score": mark.score, "outof": max_scores[key]}
            values |= {"reason": "", "reasons": "", "comment": mark.comment, "comments": mark.comment}
            if key in self._rows:
                row = stored_rows[self._rows[key].location]
                _replace_record(lines, row.line - 1, table, _format_record(table, row.cells, values))
            else:
                values |= {"student": key, "name": self._grades[key].name, "question": self._question_id}
                lines.append(_format_record(table, [""] * len(table.header), values))
        self._write_file(_encode_text("".join(lines), table))
        self._read_rows()
        for key in marks:
            if stored_mark := self.get_mark(key)[0]:
                self._digests[compute_mark_hash(key, stored_mark)] = self._grades[key].submission
        self._directory.write_bytes(MARK_DIGESTS_FILE, msgspec.json.encode(self._digests), durable=True)

    def _read_rows(self) -> None:
        self._digests = self._directory.load_json(MARK_DIGESTS_FILE, dict[str, str]) or {}
        self._rows: dict[str, MarkRow] = {}  # The row with the score, or else the first row.
        self._workbook_keys: set[str] = set()
        self._has_unmatched_scores = False
        for row in self._iter_question_rows():
            keys = self._key_index.find(row.student)
            if len(keys) != 1:
                self._has_unmatched_scores |= bool(row.score)
            elif not row.location.startswith(f"{MARKS_FILE_NAME}:"):
                self._workbook_keys.update(keys if row.score else ())
            elif keys[0] not in self._rows or row.score:
                self._rows[keys[0]] = row

    def _iter_question_rows(self) -> Iterator[MarkRow]:
        label = normalize_label(self._question_id)
        for row in read_mark_rows(self._directory, []):
            is_other_id = row.question != self._question_id and row.question in self._rubric.questions
            if not is_other_id and normalize_label(row.question) == label:
                yield row

    def _write_file(self, data: bytes) -> None:
        if (path := self._directory.path / MARKS_FILE_NAME).is_symlink():  # An atomic replace would break it.
            path.write_bytes(data)
        else:
            self._directory.write_bytes(MARKS_FILE_NAME, data, durable=True)


def _format_record(table: Table, cells: list[str], values: Mapping[str, Cell]) -> str:
    """Return `cells` as a CSV record, with `values` in the columns of those labels."""
    cells = list(cells)
    for index, heading in enumerate(table.header):
        if (value := values.get(normalize_label(heading))) is not None:
            cells[index] = escape_formula(value) if isinstance(value, str) else format_number(value)
    record = io.StringIO()
    csv.writer(record, delimiter=table.delimiter, lineterminator=table.newline).writerow(cells)
    return record.getvalue()


def _replace_record(lines: list[str], start: int, table: Table, record: str) -> None:
    """Replace the CSV record that begins at `lines[start]`, without shifting the indices of other lines."""
    reader = csv.reader(
        (lines[index] for index in range(start, len(lines))), delimiter=table.delimiter, skipinitialspace=True
    )
    next(reader)
    lines[start : start + reader.line_num] = [record, *[""] * (reader.line_num - 1)]


def _encode_text(text: str, table: Table) -> bytes:
    """Encode `text` as `table` was, or as UTF-8 with a BOM if its code page lacks a character."""
    if table.encoding.startswith("utf-16"):
        return f"\ufeff{text}".encode(table.encoding)
    if table.encoding == "cp1252":
        with suppress(UnicodeEncodeError):
            return text.encode("cp1252")
    return text.encode("utf-8" if text.isascii() and table.leading_bytes != codecs.BOM_UTF8 else "utf-8-sig")
