"""marks.csv, which staff edit. A batch run reads it and only appends rows."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.config.rubric import Rubric
from grader.gradebook.output_directory import STATE_DIRECTORY, OutputDirectory
from grader.lms.roster import IdIndex
from grader.lms.roster_matching import names_match
from grader.lms.spreadsheets import Cell, to_csv_text
from grader.lms.tables import Row, Table, normalize_label, parse_number, parse_table, read_table_bytes
from grader.models.errors import GraderError, format_suggestion
from grader.models.text import decode_text
from grader.policy.manual_marks import ManualMark, validate_score

MARKS_FILE_NAME = "marks.csv"
MARK_DIGESTS_FILE = f"{STATE_DIRECTORY}/marked.json"  # The submission digest for each mark's hash.
_MARKS_FILE_PATTERN = re.compile(r"marks\.(csv|tsv|txt|xlsx|xls|ods)", re.IGNORECASE)  # After "Save as".
_HEADER = ("student", "name", "question", "score", "out of", "reason", "comment")
_TOTAL_LABELS = ("total", "overall")


class MarkRow(Struct, frozen=True):
    location: str
    student: str
    name: str
    question: str
    score: str
    reason: str
    comment: str
    out_of: str

    @property
    def is_blank(self) -> bool:
        return not (self.score or self.reason or self.comment)


class StudentIdentity(Struct, frozen=True):
    """The ids, name, group and track against which a row is validated."""

    ids: tuple[str, ...]
    name: str = ""
    group: str = ""
    track: str | None = None


def read_mark_rows(directory: OutputDirectory, notices: list[str]) -> list[MarkRow]:
    """Return the rows of each marks file in `directory`, and append encoding warnings to `notices`."""
    rows = []
    for path in sorted(directory.path.iterdir()):
        if _MARKS_FILE_PATTERN.fullmatch(path.name) and (data := read_table_bytes(path)).strip():
            table = parse_marks_table(path.name, data)
            notices += table.list_warnings()
            columns = [
                table.find_column(*labels) for labels in (["student"], ["name"], ["question"], ["score"])
            ]
            columns += [table.find_column("reason", "reasons"), table.find_column("comment", "comments")]
            columns.append(table.find_column("outof"))
            rows += [MarkRow(f"{path.name}:{row.line}", *_read_cells(row, columns)) for row in table.rows]
    return rows


class MarkSheet:
    """The rows, checked against the class and the rubric. Every error is reported at once."""

    def __init__(
        self,
        rows: Sequence[MarkRow],
        people: Mapping[str, StudentIdentity],
        rubric: Rubric,
        former_keys: Iterable[str],
    ) -> None:
        self.notices: list[str] = []
        self.listed_questions: set[tuple[str, str | None]] = set()  # The student and question of each row.
        self._people = people
        self._rubric = rubric
        self._entries: dict[str, list[tuple[MarkRow, ManualMark, bool]]] = defaultdict(list)
        if not rows:
            return
        self._key_index = IdIndex((key, [key]) for key in people)
        self._id_index = IdIndex((key, person.ids) for key, person in people.items())
        self._group_index = IdIndex((key, [person.group]) for key, person in people.items() if person.group)
        self._former_index = IdIndex((key, [key]) for key in former_keys)
        errors = []
        for row in rows:
            try:
                self._add_row(row)
            except GraderError as error:
                if not row.is_blank:
                    errors.append(f"{row.location}: {error}")
        if errors:
            overflow_note = [f"... and {len(errors) - 20} more."] * (len(errors) > 20)
            raise GraderError("\n".join(errors[:20] + overflow_note))

    def bind_to_submissions(
        self, directory: OutputDirectory, get_digest: Callable[[str], str]
    ) -> dict[str, list[ManualMark]]:
        """Return each student's marks, each bound to the submission digest recorded when its row was first
        read.
        """
        stored_digests = directory.load_json(MARK_DIGESTS_FILE, dict[str, str]) or {}
        digests = dict(stored_digests)
        marks: dict[str, list[ManualMark]] = defaultdict(list)
        for key, entries in self._entries.items():
            individual_questions = {
                mark.question
                for _, mark, is_group_row in entries
                if not is_group_row and mark.score is not None
            }
            for _, mark, is_group_row in entries:
                mark_hash = compute_mark_hash(key, mark)
                if mark_hash not in digests:
                    digests[mark_hash] = get_digest(key)
                score = None if is_group_row and mark.question in individual_questions else mark.score
                marks[key].append(replace(mark, score=score, submission=digests[mark_hash]))
        if digests != stored_digests:
            directory.write_bytes(MARK_DIGESTS_FILE, msgspec.json.encode(digests), durable=True)
        return dict(marks)

    def _add_row(self, row: MarkRow) -> None:
        keys = self._key_index.find(row.student) or self._id_index.find(row.student)
        if len(keys) > 1:
            raise GraderError(f"'{row.student}' could be {' or '.join(keys)}.")
        is_group_row = not keys
        keys = keys or self._group_index.find(row.student)
        if not keys and self._former_index.find(row.student):
            if not row.is_blank:
                self.notices.append(f"{row.location} is not used: {row.student} is no longer in the source.")
        elif not keys:
            raise GraderError(f"There is no student '{row.student}'. Use a key from grades.csv.")
        for key in keys:
            name = self._people[key].name
            if row.name and name and not is_group_row and not names_match(row.name, name):
                raise GraderError(f"{row.student} is {name}, not {row.name}. Correct one of the two cells.")
            cells = (row.question, row.score, row.reason, row.comment, row.out_of)
            mark = parse_manual_mark(self._rubric, self._people[key].track, *cells)
            self.listed_questions.add((key, mark.question))
            existing_entries = [
                (entry_row, entry_mark)
                for entry_row, entry_mark, entry_is_group in self._entries.get(key, ())
                if entry_is_group == is_group_row
            ]
            if row.is_blank or any(other == mark for _, other in existing_entries):
                continue
            for other_row, other in existing_entries:
                if other.question == mark.question and None not in (other.score, mark.score):
                    raise GraderError(f"{key} also has a score for this at {other_row.location}. Keep one.")
            self._entries[key].append((row, mark, is_group_row))


def compute_mark_hash(student_key: str, mark: ManualMark) -> str:
    return hashlib.sha256(msgspec.json.encode((student_key, mark))).hexdigest()[:24]


def parse_manual_mark(
    rubric: Rubric, track: str | None, question: str, score: str, reason: str, comment: str, out_of: str = ""
) -> ManualMark:
    """Validate the entered cells and return a mark.

    `question` is an id or `total`, or empty if `score` is empty.
    """
    # A student without a track is held, so accept the questions of every track.
    tracks = [track] if track or not rubric.tracks else rubric.tracks
    points = {
        key: value
        for track_name in tracks
        for key, value in rubric.get_points_by_question(track_name).items()
    }
    matching_keys = [key for key in points if normalize_label(key) == normalize_label(question)]
    key = question if question in points else matching_keys[0] if len(matching_keys) == 1 else None
    if key is None and normalize_label(question) not in _TOTAL_LABELS and (question or score):
        hint = format_suggestion(question, [*points, "total"])
        raise GraderError(f"This student has no question '{question}'. {hint}")
    if not score:
        if reason and not comment:
            raise GraderError(f"'{question}' has a reason but no score. Give one, or make it a comment.")
        return ManualMark(key, None, reason, comment)
    value = parse_number(score)
    maximum = points[key] if key else sum(points.values())
    may_be_thousands = re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", score) and (value or 0) * 1000 <= maximum
    if value is None or score.startswith("+") or may_be_thousands:
        raise GraderError(f"'{score}' is not a plain number. Give the new score itself, such as 7.5.")
    if out_of and (track or not rubric.tracks):
        scale = maximum if key else rubric.get_max_score(track)
        if not math.isclose(parse_number(out_of) or 0, scale, abs_tol=0.005):
            raise GraderError(f"This is out of {scale:g}, not {out_of}. Correct the score and `out of`.")
    validate_score(value, maximum, f"'{key}'" if key else "the total")
    if key is None and rubric.tracks and track is None:
        raise GraderError("This student needs a track in the roster, to tell what the total is out of.")
    if not reason and not (key and rubric.questions[key].written):
        raise GraderError("A score that replaces the judge's needs a reason. The student will read it.")
    return ManualMark(key, value, reason, comment)


def append_mark_rows(directory: OutputDirectory, rows: Sequence[Mapping[str, Cell]]) -> None:
    """Create marks.csv, or append `rows` using its existing encoding, delimiter and column order."""
    data = directory.read_bytes(MARKS_FILE_NAME)
    if not data.strip():
        text = to_csv_text([_HEADER, *([row.get(normalize_label(cell)) for cell in _HEADER] for row in rows)])
        directory.write_bytes(MARKS_FILE_NAME, text.encode("utf-8-sig"), durable=True)
    elif rows and (table := parse_marks_table(MARKS_FILE_NAME, data)).delimiter:
        existing_text = decode_text(data)
        text = to_csv_text(
            ([row.get(normalize_label(cell)) for cell in table.header] for row in rows), table.delimiter
        )
        text = text if existing_text.endswith(("\n", "\r")) else f"\r\n{text}"
        appended_bytes = text.encode(table.encoding, errors="replace")
        if (path := directory.path / MARKS_FILE_NAME).is_symlink():  # An atomic replace would break it.
            with path.open("ab") as file:
                file.write(appended_bytes)
        else:
            directory.write_bytes(MARKS_FILE_NAME, data + appended_bytes, durable=True)


def parse_marks_table(name: str, data: bytes) -> Table:
    def score_header(cells: list[str]) -> int:
        return {"student", "question", "score"} <= set(map(normalize_label, cells))

    return parse_table(name, data, score_header, "the columns student, question and score")


def _read_cells(row: Row, columns: Iterable[int | None]) -> list[str]:
    """Return the cells of `row` in `columns`, without the apostrophe that escapes a formula."""
    return [re.sub(r"^'(?=[=+\-@])", "", row.get(column)).replace("\r\n", "\n") for column in columns]
