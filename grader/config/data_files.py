"""The rubric's `data`, whose entries are files and directories under data/."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec.structs import asdict

from grader.config.assignment import KeyPath
from grader.config.rubric import Data
from grader.models.errors import format_suggestion


def _list_files(directory: Path, entry: str) -> list[str]:
    """Return `entry` if it is a file in `directory`, or else the files under it, without dotfiles."""
    if (directory / entry).is_file():
        return [entry]
    names: list[str] = []
    for parent, subdirectories, file_names in (directory / entry).walk():
        subdirectories[:] = [name for name in subdirectories if name[0] != "." and name != "__pycache__"]
        prefix = f"{parent.relative_to(directory).as_posix()}/".removeprefix("./")
        names += (prefix + name for name in file_names if name[0] != "." and (parent / name).is_file())
    return sorted(names)


def expand_directories(data: Data, directory: Path) -> Data:
    """Return `data` with the files of each listed directory in its place."""
    return Data(
        **{
            group: tuple(name for entry in entries for name in _list_files(directory, entry))
            for group, entries in asdict(data).items()
        }
    )


def validate_data(data: Data, directory: Path) -> Iterator[tuple[KeyPath, str]]:
    groups: dict[PurePosixPath, str] = {}
    for group, entries in asdict(data).items():
        for index, entry in enumerate(entries):
            key_path, path = ("data", group, index), PurePosixPath(entry)
            if path.is_absolute() or not path.parts or ".." in path.parts or "\\" in entry:
                advice = "Give its path from there, with forward slashes."
                yield key_path, f"'{entry}' is not inside data/. {advice}"
                continue
            paths = list(map(PurePosixPath, _list_files(directory, entry)))
            if listed := next((path for path in paths if path in groups), None):
                yield key_path, f"'{listed}' is already listed under '{groups[listed]}'. List each file once."
            elif not paths:
                files = _list_files(directory, "")
                hint = format_suggestion(entry, files) if files else "Put it there."
                yield key_path, f"there is no file data/{entry}. {hint}"
            groups.update((path, group) for path in paths if path not in groups)
