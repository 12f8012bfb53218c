"""Parses a roster: an LMS's gradebook export, or any table with a column that identifies students."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from grader.config.rubric import Rubric
from grader.config.timestamps import parse_extension
from grader.lms.gradebook_formats import (
    Lms,
    MoodleStatus,
    detect_lms,
    is_moodle_header,
    match_moodle_identifiers,
    read_moodle_statuses,
)
from grader.lms.tables import (
    ENCODING_ADVICE,
    Row,
    Table,
    normalize_label,
    parse_number,
    parse_table,
    read_table_bytes,
)
from grader.models.errors import GraderError

# Headers, as returned by `normalize_label`. A person's key is the first id in their row.
_EMAIL_LABELS = ("email", "emailaddress", "studentemail", "mail")
_ID_LABELS = (
    *("id", "studentid", "sid", "userid", "key", "studentnumber", "studentno", "matriculationnumber"),
    *("identifier", "username", "login", "loginid", "netid", "user", "orgdefinedid", "idnumber"),
    *("sisuserid", "sisloginid", "github", "githubusername", "githublogin"),
)
_NAME_LABELS = ("name", "fullname", "studentname", "student")
_FIRST_NAME_LABELS = ("firstname", "givenname", "forename", "first")
_LAST_NAME_LABELS = ("lastname", "surname", "familyname", "last")
_TRACK_LABELS = ("track",)
_GROUP_LABELS = ("group", "groupname", "team", "teamname")
_EXTENSION_LABELS = (
    "extension",
    "extensiondays",
    "extensionhours",
    "extendedto",
    "deadline",
    "extendeddeadline",
)
_SUBMITTED_LABELS = ("submitted", "submittedat", "submissiontime", "lastmodifiedsubmission")
_IDENTITY_LABELS = {*_ID_LABELS, *_EMAIL_LABELS, *_NAME_LABELS, *_LAST_NAME_LABELS}
_KNOWN_LABELS = {
    *_IDENTITY_LABELS,
    *_FIRST_NAME_LABELS,
    *_TRACK_LABELS,
    *_GROUP_LABELS,
    *_EXTENSION_LABELS,
    *_SUBMITTED_LABELS,
}
_BLANK_VALUES = ("", "-", "n/a", "none", "no")
_SUMMARY_LABEL = re.compile(
    r"(class|grand|sub|overall)?(totals?|sum|count|averages?|avg|mean|median|minimum|maximum)(students)?\d*"
)
# In a name read as cp1252: a symbol, a capital after a small letter, or a run of four non-ASCII characters.
_MOJIBAKE = re.compile(r"[^\x00-\x7f\w\s\u2019\xb4\u201c\u201d]|[ªº¹²³¼½¾ƒˆ]\w|[a-z][ŠŒŽŸ]|[^\x00-\x7f]{4}")
_SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


class Person(Struct, frozen=True):
    key: str  # In a gradebook download, the id that its LMS matches uploads by.
    name: str = ""
    ids: tuple[str, ...] = ()  # The key, and every other id and address in their row.
    linked_ids: tuple[str, ...] = ()  # Those of the ids that a second roster gave.
    email: str = ""
    track: str | None = None
    group: str | None = None
    extension: datetime | timedelta | None = None
    submitted: str = ""  # As written; it is read only if there is a deadline.
    line: int = 0  # In the roster's table; 0 for someone whom only a second roster lists.
    lms_deadlines: tuple[str, ...] = ()  # Unparsed extension and due dates from a Moodle worksheet.
    is_draft: bool = False  # The LMS lists their work as not submitted.
    has_unread_deadline: bool = False  # The LMS states an extension or a due date in another language.


class Roster:
    def __init__(
        self,
        people: Iterable[Person],
        *,
        table: Table,
        lms: Lms | None,
        columns: frozenset[str],
        ignored_columns: tuple[str, ...],
        warnings: tuple[str, ...],
    ) -> None:
        self.people = tuple(people)
        self.table = table
        self.lms = lms
        self.columns = columns  # Which of track, group, extension and submitted it has.
        self.ignored_columns = ignored_columns  # Each may be one of `columns` under an unknown heading.
        self.warnings = warnings
        self.has_tracks = "track" in columns
        self._index = IdIndex((person.key, person.ids) for person in self.people)
        self.by_key = {person.key: person for person in self.people}

    @property
    def notices(self) -> list[str]:
        return [f"These columns are not read: {', '.join(self.ignored_columns)}."] * bool(
            self.ignored_columns
        ) + [*self.warnings]

    def find_all(self, text: str) -> list[Person]:
        return [self.by_key[key] for key in self._index.find(text)]

    def find(self, text: str) -> Person | None:
        """Return the one person who has this id or address."""
        matches = self.find_all(text)
        return matches[0] if len(matches) == 1 else None


class IdIndex:
    """Looks up an id exactly, then ignoring case and leading zeros, which spreadsheets change."""

    def __init__(self, owners: Iterable[tuple[str, Iterable[str]]]) -> None:
        self._exact: dict[str, dict[str, None]] = defaultdict(dict)
        self._normalized: dict[str, dict[str, None]] = defaultdict(dict)
        for key, ids in owners:
            for text in ids:
                self._exact[text][key] = self._normalized[_normalize_id(text)][key] = None

    def find(self, text: str) -> list[str]:
        return list(self._exact.get(text) or self._normalized.get(_normalize_id(text), {}))


def read_roster(path: str | Path) -> Roster:
    path = Path(path)
    return parse_roster(path.name, read_table_bytes(path))


def parse_roster(name: str, data: bytes) -> Roster:
    table = parse_table(name, data, _score_header, "a column such as ID, Student, Username, Email or Name")
    table.rows[:] = _drop_summary_rows(table)
    lms = detect_lms(table)
    people: dict[str, Person] = {}
    rows = {row.line: row.cells for row in table.rows}
    for row, person in _iter_people(table, lms):
        if table.encoding == "cp1252" and _MOJIBAKE.search(person.name):
            raise table.make_row_error(row, f"The name reads as '{person.name}'. {ENCODING_ADVICE}")
        first = people.setdefault(person.key, person)
        if row.cells != rows[first.line]:
            raise table.make_row_error(
                row, f"'{person.key}' is also on line {first.line}. Each row needs its own id."
            )
    if not people:
        raise GraderError(f"{name} lists no students.")
    columns = frozenset(
        labels[0]
        for labels in (_TRACK_LABELS, _GROUP_LABELS, _EXTENSION_LABELS, _SUBMITTED_LABELS)
        if table.find_columns(labels)
    )
    unknown_headers = (
        []
        if lms
        else [cell.strip() for cell in table.header if normalize_label(cell) not in ("", *_KNOWN_LABELS)]
    )
    ignored_columns = tuple(f"'{heading}' in {name}" for heading in unknown_headers)
    warnings = table.list_warnings()
    if lms == "moodle" and table.find_column("identifier") is None:
        warnings.append(
            f"{name} is not in English, so its times, extensions and groups are not read, and work with an "
            "unusual status is held as a draft. Set your Moodle language to English and download it again."
        )
    return Roster(
        people.values(),
        table=table,
        lms=lms,
        columns=columns,
        ignored_columns=ignored_columns,
        warnings=tuple(warnings),
    )


def choose_track(rubric: Rubric, requested_track: str | None, *, roster_gives_tracks: bool) -> str | None:
    """Return the track to grade on. Raise GraderError, which holds the result, if it is undetermined."""
    if rubric.tracks and roster_gives_tracks and not requested_track:
        raise GraderError("The roster gives no track for this student.")
    return rubric.resolve_track(requested_track)


def _clean_id(text: str) -> str:
    """Drop the marks that keep an id text in a spreadsheet, and the `.0` that pandas adds."""
    return re.sub(r"^[#']|^=\"|\"$|(?<=\d)\.0$", "", text)


def _normalize_id(text: str) -> str:
    text = _clean_id(text)
    return text.lstrip("0") if text.isdigit() else text.casefold()


def _score_header(cells: list[str]) -> int:
    labels = set(map(normalize_label, cells))
    return len(labels & _KNOWN_LABELS) * bool(labels & _IDENTITY_LABELS) + 2 * is_moodle_header(cells)


def _drop_summary_rows(table: Table) -> list[Row]:
    """Return the rows except those whose id and name cells hold only a label like `Total`, then numbers."""
    columns = table.find_columns({*_IDENTITY_LABELS, *_FIRST_NAME_LABELS})
    id_columns = table.find_columns(_ID_LABELS)

    def is_summary(row: Row) -> bool:
        cells = [row.get(column) for column in (*id_columns, *columns) if row.get(column)]
        is_label = [bool(_SUMMARY_LABEL.fullmatch(normalize_label(cell))) for cell in cells]
        # A login such as `sum2` is an id: a count must be separated from its label.
        if not (cells and is_label[0]) or re.fullmatch(r"[^\W\d]+\d+", cells[0]):
            return False
        return all(flag or parse_number(cell) is not None for flag, cell in zip(is_label, cells, strict=True))

    return [row for row in table.rows if not is_summary(row)]


def _iter_people(table: Table, lms: Lms | None) -> Iterator[tuple[Row, Person]]:
    preferred = {"blackboard": "username", "brightspace": "orgdefinedid", "moodle": "identifier"}
    labels = dict.fromkeys((preferred.get(lms or "", "id"), *_ID_LABELS))
    id_columns = [column for heading in labels if (column := table.find_column(heading)) is not None]
    name_column, email_column = table.find_column(*_NAME_LABELS), table.find_column(*_EMAIL_LABELS)
    if lms == "moodle" and table.find_column("identifier") is None:
        id_columns, (name_column, email_column) = [0], _find_translated_columns(table)
    student_column = table.find_column("student")
    # `Student` holds ids in one roster and names in another.
    if (
        student_column is not None
        and not lms
        and not any(re.search("[ ,]", r.get(student_column)) for r in table.rows)
    ):
        id_columns.insert(0, student_column)
        name_column = table.find_column(*_NAME_LABELS[:-1])
    first_name_column, last_name_column = (
        table.find_column(*_FIRST_NAME_LABELS),
        table.find_column(*_LAST_NAME_LABELS),
    )
    track_column, group_column = table.find_column(*_TRACK_LABELS), table.find_column(*_GROUP_LABELS)
    extension_column, submitted_column = (
        table.find_column(*_EXTENSION_LABELS),
        table.find_column(*_SUBMITTED_LABELS),
    )
    unit = (
        "h"
        if extension_column is not None and "hour" in normalize_label(table.header[extension_column])
        else "d"
    )

    participants = match_moodle_identifiers(table) if lms == "moodle" else {}
    statuses = read_moodle_statuses(table, email_column) if participants else {}
    for row in table.rows:
        row_ids = [text for column in (*id_columns, email_column) if (text := _clean_id(row.get(column)))]
        if (lms and not row_ids) or (lms == "canvas" and not row.get(id_columns[0])):
            continue  # Points Possible, a posting policy or a total.
        if participants:
            if row.line not in participants:
                continue
            row_ids[0] = participants[row.line]["number"]
        parts = (
            (row.get(name_column),)
            if last_name_column is None
            else (row.get(first_name_column) or row.get(name_column), row.get(last_name_column))
        )
        full_name = " ".join(filter(None, parts))
        if not row_ids and not full_name:
            raise table.make_row_error(row, "This row names no student.")
        if row_ids and _SCIENTIFIC_NOTATION_PATTERN.fullmatch(row_ids[0]):
            raise table.make_row_error(
                row, f"A spreadsheet has rounded the id {row_ids[0]}. Save that column as text."
            )
        try:
            parsed_extension = (
                parse_extension(text, unit) if (text := _get_nonblank_cell(row, extension_column)) else None
            )
        except GraderError as error:
            raise table.make_row_error(row, error) from error
        status = statuses.get(row.line, MoodleStatus())
        person = Person(
            key=row_ids[0] if row_ids else full_name,
            name=full_name,
            ids=tuple(row_ids) or (full_name,),
            email=row.get(email_column),
            track=row.get(track_column) or None,
            group=_get_nonblank_cell(row, group_column) or None,
            extension=parsed_extension or None,
            submitted=_get_nonblank_cell(row, submitted_column),
            line=row.line,
            lms_deadlines=status.deadlines,
            is_draft=status.is_draft,
            has_unread_deadline=status.has_unread_deadline,
        )
        yield row, person


def _get_nonblank_cell(row: Row, column: int | None) -> str:
    text = row.get(column)
    return "" if text.casefold() in _BLANK_VALUES else text


def _find_translated_columns(table: Table) -> tuple[int | None, int | None]:
    """Find the name and address in a Moodle worksheet. An anonymous one has neither."""
    for column in range(2, len(table.header)):
        if table.rows and all("@" in row.get(column) for row in table.rows):
            return 1, column
    return None, None
