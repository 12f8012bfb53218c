"""Parses CSV files and workbooks, detecting the delimiter, encoding and header row."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from msgspec import Struct

from grader.lms.entries import ZIP_ERRORS, normalize_unicode
from grader.models.errors import GraderError
from grader.models.text import decode_text

MAX_TABLE_BYTES = 64 * 2**20
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".csv.txt")
MAX_ROWS = 200_000
ENCODING_ADVICE = "The file's encoding is not UTF-8. Save it as 'CSV UTF-8' or as .xlsx."
_HEADER_SEARCH_ROWS = 50  # Title rows may precede the header.
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
_FENCE = re.compile(r"\s*```+\s*")  # Ends a table that was copied from Markdown.
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Row(Struct, frozen=True):
    line: int
    cells: list[str]  # As they were saved, and at least as many as the header has.

    def get(self, column: int | None) -> str:
        return "" if column is None else normalize_unicode(self.cells[column].strip())


class Table(Struct, frozen=True):
    name: str
    header: list[str]
    rows: list[Row]  # Without empty ones.
    delimiter: str = ""  # Empty for a workbook.
    quoted: bool = False  # Whether every field is between quotes.
    leading_bytes: bytes = b""  # The first bytes, which hold the BOM if there is one.
    newline: str = "\r\n"
    encoding: str = "utf-8"

    def list_warnings(self) -> list[str]:
        """Quote a non-ASCII cell of a cp1252 file: no check can tell it from every other code page."""
        if self.encoding != "cp1252":
            return []
        cells = (cell for row in self.rows for cell in row.cells if not cell.isascii())
        return [
            f"{self.name} was read as Windows-1252, not UTF-8, which gives '{cell[:60]}'. "
            "If that is garbled, save the file as 'CSV UTF-8' or as .xlsx."
            for cell in islice(cells, 1)
        ]

    def find_columns(self, labels: Collection[str]) -> list[int]:
        return [index for index, cell in enumerate(self.header) if normalize_label(cell) in labels]

    def find_column(self, *labels: str) -> int | None:
        """Return the column with the first of these labels that the header has."""
        for candidate_label in labels:
            indices = self.find_columns([candidate_label])
            if len(indices) > 1:
                raise GraderError(
                    f"{self.name} has two columns called '{self.header[indices[0]]}'. Keep one."
                )
            if indices:
                return indices[0]
        return None

    def make_row_error(self, row: Row, message: object) -> GraderError:
        return GraderError(f"{self.name}:{row.line}: {message}")


def normalize_label(cell: str) -> str:
    """Reduce a heading to lower-case letters and digits."""
    return re.sub(r"[\W_]+", "", normalize_unicode(cell).casefold())


def parse_number(text: str) -> float | None:
    """Read a number with a decimal point or comma, and no thousands separator."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def read_table_bytes(path: Path) -> bytes:
    """Read a table's file, or just enough to tell that it is too large."""
    with path.open("rb") as file:
        return file.read(MAX_TABLE_BYTES + 1)


def parse_table(
    name: str, data: bytes, score_header: Callable[[list[str]], int], header_description: str
) -> Table:
    """Parse `data`, taking as header the row with the highest `score_header`. A score of 0 excludes a row."""
    if len(data) > MAX_TABLE_BYTES:
        raise GraderError(f"{name} is larger than {MAX_TABLE_BYTES >> 20} MB.")
    is_workbook = data.startswith(_WORKBOOK_SIGNATURES)
    text = "" if is_workbook else decode_text(data).lstrip("\ufeff")
    encoding = "utf-8" if is_workbook else _get_encoding(data, text)
    parses = (
        _read_sheets(name, data)
        if is_workbook
        else [
            (candidate_delimiter, _iter_csv_rows(text, candidate_delimiter))
            for candidate_delimiter in ",;\t|"
        ]
    )
    candidates = []
    for delimiter, records in parses:
        first_rows = list(islice(records, _HEADER_SEARCH_ROWS))
        header = max(first_rows, key=lambda row: score_header(row.cells), default=None)
        if header and (header_score := score_header(header.cells)):
            candidates.append(
                (header_score, delimiter, header, first_rows[first_rows.index(header) + 1 :], records)
            )
    if not candidates:
        if not text.strip() and encoding == "cp1252":
            raise GraderError(f"{name} cannot be decoded. {ENCODING_ADVICE}")
        advice = "" if encoding == "utf-8" else f" {ENCODING_ADVICE}"
        raise GraderError(f"{name} has no header row with {header_description}.{advice}")
    best = max(candidates, key=lambda candidate: candidate[0])
    header_score, delimiter, header, rows, records = best
    if is_workbook and sum(candidate[0] == header_score for candidate in candidates) > 1:
        raise GraderError(
            f"{name} has several sheets with {header_description}. Save the one you mean on its own."
        )
    if not is_workbook:  # Read again from the header, strictly, since an open quote would swallow rows.
        rows, records = [], _iter_csv_rows(text, delimiter, skip=header.line - 1, strict_name=name)
        next(records)
    rows += islice(records, MAX_ROWS + 1)
    if len(rows) > MAX_ROWS:
        raise GraderError(f"{name} has more than {MAX_ROWS:,} rows.")
    quoted = not is_workbook and f'"{delimiter}"'.join(header.cells) in text
    newline = "\n" if re.match(r"[^\r\n]*\n", text) else "\r\n"
    table = Table(
        name, header.cells, rows, delimiter, quoted and len(header.cells) > 1, data[:3], newline, encoding
    )
    _pad_rows(table)
    return table


def _get_encoding(data: bytes, text: str) -> str:
    """Return the encoding in which `data` was decoded to `text`."""
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        if data.removeprefix(codecs.BOM_UTF8.decode().encode(encoding)) == text.encode(encoding):
            return encoding
    return "cp1252"


def _pad_rows(table: Table) -> None:
    width = len(table.header)
    table.rows[:] = [
        row for row in table.rows if row.cells != table.header and not _FENCE.fullmatch("".join(row.cells))
    ]
    for row in table.rows:
        if any(map(str.strip, row.cells[width:])):
            message = f"This row has more cells than the header. Put quotes around a {table.delimiter!r}."
            raise table.make_row_error(row, message)
        row.cells.extend([""] * (width - len(row.cells)))


def _iter_csv_rows(text: str, delimiter: str, skip: int = 0, strict_name: str = "") -> Iterator[Row]:
    lines = islice(io.StringIO(text, newline=""), skip, None)
    # Spaces after a separator are skipped only before a quote, so that other cells stay as they were.
    has_space_before_quote = re.search(rf'{re.escape(delimiter)} +"', text[:10_000]) is not None
    reader = csv.reader(
        lines, delimiter=delimiter, strict=bool(strict_name), skipinitialspace=has_space_before_quote
    )
    line = skip + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        if strict_name:
            raise GraderError(f"{strict_name}:{line}: Check the quotes in this row ({error}).") from error


def _read_sheets(name: str, data: bytes) -> list[tuple[str, Iterator[Row]]]:
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > 8 * MAX_TABLE_BYTES:
                    raise GraderError(f"{name} unpacks to more than {MAX_TABLE_BYTES >> 17} MB.")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in workbook.sheet_names
        ]
    except (CalamineError, *ZIP_ERRORS) as error:
        raise GraderError(f"{name} cannot be read as a workbook: {error}") from error
    rows = ([Row(n, list(map(_format_cell, cells))) for n, cells in enumerate(sheet, 1)] for sheet in sheets)
    return [("", (row for row in sheet if any(map(str.strip, row.cells)))) for sheet in rows]


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):  # A workbook fills in the time or the seconds that were not typed.
        return str(value.date()) if value.time() == time() else str(value).removesuffix(":00")
    return str(value)
