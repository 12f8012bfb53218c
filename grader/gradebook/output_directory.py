"""The output directory. Writes are atomic, so an interrupted run leaves no partial file."""

import hashlib
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from grader.lms.entries import normalize_unicode
from grader.models.errors import GraderError
from grader.models.result import Result

# Exports derive from all results, so they are removed before any result changes.
EXPORT_NAME_PATTERN = re.compile(
    r"grades\.(csv|xlsx)|index\.html|files\.csv"
    r"|upload-(canvas|moodle|blackboard|brightspace)\.(csv|xls)|feedback-(canvas|moodle)\.zip"
)
STATE_DIRECTORY = ".numgrade"
_REPORT_DIRECTORIES = ("reports", "staff")
_UNSAFE_CHARACTER_PATTERN = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|~\u202a-\u202e\u2066-\u2069]|^[. ]|[. ]$')
_WINDOWS_DEVICE_PATTERN = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_STEM_BYTES = 120


def make_file_stems(keys: Collection[str]) -> dict[str, str]:
    """Map each of `keys` to a file stem, adding a hash if the key is an invalid name or collides ignoring
    case.
    """
    casefolded_counts = Counter(key.upper().casefold() for key in keys)
    stems = {}
    for key in keys:
        sanitized = _UNSAFE_CHARACTER_PATTERN.sub("_", key).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        if _WINDOWS_DEVICE_PATTERN.match(sanitized):
            sanitized = f"_{sanitized}"
        is_usable = sanitized == key and casefolded_counts[key.upper().casefold()] == 1
        stems[key] = key if is_usable else f"{sanitized}~{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    return stems


class OutputDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = f"{path}{os.sep}"
        self._is_updating = False
        # After an interrupted run, a report may not match its result.
        self.was_interrupted = (path / STATE_DIRECTORY / "changing").exists()

    def read_bytes(self, name: str) -> bytes:
        """Return the content of the file `name`, or b"" if it does not exist."""
        try:
            with open(self._root + name, "rb") as file:  # noqa: PTH123 - a Path costs as much as the read
                return file.read()
        except FileNotFoundError:
            return b""

    def load_json[T](self, name: str, value_type: type[T]) -> T | None:
        """Decode the JSON file `name` as `value_type`. Return None if it is missing or invalid."""
        try:
            return msgspec.json.decode(self.read_bytes(name), type=value_type)
        except msgspec.DecodeError, UnicodeError:
            return None

    def has_file(self, name: str) -> bool:
        try:
            return os.stat(self._root + name).st_size > 0  # noqa: PTH116
        except FileNotFoundError:
            return False

    def write_bytes(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Replace the file `name` atomically. `durable` adds an fsync, for data that cannot be
        regenerated.
        """
        with self.open_atomic(name) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    @contextmanager
    def open_atomic(self, name: str) -> Iterator[BinaryIO]:
        temporary_path = f"{self._root}{STATE_DIRECTORY}/draft"  # The lock makes one name sufficient.
        with open(temporary_path, "wb") as file:  # noqa: PTH123
            yield file
        os.replace(temporary_path, self._root + name)  # noqa: PTH105

    def load_raw_result(self, stem: str) -> Result | None:
        """Return the judge's own result, before any manual mark or penalty."""
        return self.load_json(f"{STATE_DIRECTORY}/raw/{stem}.json", Result)

    def save_raw_result(self, stem: str, result: Result) -> Result:
        """Store `result` and return its JSON round trip, since equal results can encode differently."""
        data = result.to_json()
        self.write_bytes(f"{STATE_DIRECTORY}/raw/{stem}.json", data)
        return Result.from_json(data)

    def begin_changes(self) -> None:
        """Delete the export files, so that stale grades cannot be uploaded."""
        if not self._is_updating:
            (self.path / STATE_DIRECTORY / "changing").touch()
            for name in self.list_exports():
                (self.path / name).unlink()
            self._is_updating = True

    def end_changes(self) -> None:
        (self.path / STATE_DIRECTORY / "changing").unlink(missing_ok=True)

    def list_exports(self) -> list[str]:
        return sorted(
            child.name for child in self.path.iterdir() if EXPORT_NAME_PATTERN.fullmatch(child.name)
        )

    def archive_result(self, stem: str) -> None:
        """Move results/`stem`.json to the student's history directory."""
        result_path = self.path / "results" / f"{stem}.json"
        history_directory = self.path / "history" / stem
        history_directory.mkdir(parents=True, exist_ok=True)
        timestamp = time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime(result_path.stat().st_mtime))
        sequence_number = len(list(history_directory.iterdir())) + 1
        while (target := history_directory / f"{sequence_number:03}-{timestamp}.json").exists():
            sequence_number += 1
        result_path.rename(target)

    def archive_removed_students(self, stems: Iterable[str]) -> None:
        """Archive the result and delete the reports of each student who is not in `stems`."""
        result_stems = self._list_stems("results", ".json")
        removed_stems = (result_stems | self._list_stems(f"{STATE_DIRECTORY}/raw", ".json")).difference(stems)
        for report_directory in _REPORT_DIRECTORIES if removed_stems else ():
            for stem in removed_stems & self._list_stems(report_directory, ".html"):
                self.begin_changes()
                (self.path / report_directory / f"{stem}.html").unlink()
        for stem in removed_stems & result_stems:
            self.begin_changes()
            self.archive_result(stem)

    def _list_stems(self, directory: str, suffix: str) -> set[str]:
        names = os.listdir(self._root + directory)  # noqa: PTH208
        return {normalize_unicode(name.removesuffix(suffix)) for name in names if name.endswith(suffix)}


@contextmanager
def open_output_directory(path: Path, assignment_id: str) -> Iterator[OutputDirectory]:
    """Lock `path` for this run. Raise GraderError if it belongs to an assignment other than
    `assignment_id`.
    """
    from filelock import FileLock, Timeout

    state_directory = path / STATE_DIRECTORY
    if path.exists() and not state_directory.exists():
        for child in path.iterdir():
            is_reserved = child.name in (*_REPORT_DIRECTORIES, "results") and (
                not child.is_dir() or any(child.iterdir())
            )
            if is_reserved or EXPORT_NAME_PATTERN.fullmatch(child.name):
                raise GraderError(
                    f"{child} would be overwritten. Choose an empty or new directory for --out."
                )
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    state_directory.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(state_directory / "lock", timeout=0))
        except Timeout:
            raise GraderError(f"Another run is writing to {path}. Wait for it to finish.") from None
        directory = OutputDirectory(path)
        stored_assignment_id = directory.read_bytes(f"{STATE_DIRECTORY}/assignment").decode(errors="replace")
        if stored_assignment_id and stored_assignment_id != assignment_id:
            raise GraderError(
                f"{path} holds the results of '{stored_assignment_id}'. "
                f"Choose another directory for '{assignment_id}'."
            )
        try:
            if not stored_assignment_id:
                directory.write_bytes(f"{STATE_DIRECTORY}/assignment", assignment_id.encode(), durable=True)
            for name in ("results", *_REPORT_DIRECTORIES, f"{STATE_DIRECTORY}/raw"):
                (path / name).mkdir(exist_ok=True)
            yield directory
        except OSError as error:
            with suppress(OSError):
                (state_directory / "draft").unlink()
            raise GraderError(f"{error}. Once that is put right, the same command continues.") from error
