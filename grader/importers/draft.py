"""An imported assignment in memory, before it is verified and written."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from grader.authoring.schema import MODELINE
from grader.models.errors import GraderError

# The limit of nbgrader for one cell. The other tools have none, so a lower one could change marks.
DEFAULT_CPU_SECONDS = 30
MAX_SOURCE_MEGABYTES = 500
_MAX_LISTED_FILES = 20
_IGNORED_DIRECTORIES = {"__pycache__", "__MACOSX", "node_modules", "site-packages"}


class SourceError(GraderError):
    """The other grader's files cannot be converted."""


class NoQuestionsError(SourceError):
    """The source is valid, and grades nothing."""


@dataclass(frozen=True)
class DraftCheck:
    selector: str
    public: bool
    weight: float = 1.0


@dataclass
class DraftQuestion:
    """A question without `checks` is marked by staff."""

    title: str
    points: float
    checks: list[DraftCheck] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # Further keys of the question in rubric.yaml.


@dataclass
class Draft:
    source_format: str
    title: str
    submission: str
    questions: dict[str, DraftQuestion] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # Further keys of rubric.yaml.
    files: dict[str, bytes] = field(default_factory=dict)  # By path in the assignment's directory.
    solution: dict[str, bytes] = field(default_factory=dict)  # By the file name that students submit.
    data: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # What was changed or left out.

    def add_data(self, audience: str, files: Mapping[str, bytes]) -> None:
        """Add `files` to data/, under the key `audience` of the rubric's `data`."""
        for name, content in files.items():
            if f"data/{name}" not in self.files:
                self.files[f"data/{name}"] = content
                self.data.setdefault(audience, []).append(name)

    def render_files(self, assignment_id: str, shared: Collection[str]) -> dict[str, bytes]:
        """Return the assignment's files by path in the course."""
        files = self.files | {"rubric.yaml": self._render_rubric(shared).encode()}
        package = f"{PurePosixPath(self.submission).stem}/"
        reference = {f"{assignment_id}/{n.removeprefix(package)}": data for n, data in self.solution.items()}
        if list(self.solution) == [self.submission] and self.submission.endswith(".py"):
            reference = {f"{assignment_id}.py": self.solution[self.submission]}
        return {f"assignments/{assignment_id}/{name}": content for name, content in files.items()} | {
            f"reference/{name}": content for name, content in reference.items()
        }

    def _summarize_data(self) -> dict[str, list[str]]:
        """Return `data`, with a large directory in place of its files if they all have one audience."""
        total_counts = _count_files_by_directory(name for names in self.data.values() for name in names)
        summary = {}
        for audience, names in self.data.items():
            counts = _count_files_by_directory(names)
            large_directories = {
                key for key in counts if counts[key] == total_counts[key] > _MAX_LISTED_FILES
            }
            entries = [
                next(filter(large_directories.__contains__, _iter_directories(name)), name) for name in names
            ]
            dotfiles = [name for name in names if "/." in name]  # A directory's entry does not cover them.
            summary[audience] = list(dict.fromkeys(entries + dotfiles))
        return summary

    def _render_rubric(self, shared: Collection[str]) -> str:
        """Return rubric.yaml, with `isolation: shared` on the selectors in `shared`."""
        rubric = {
            "title": self.title,
            "imported_from": self.source_format,
            "submission": self.submission,
            "follow_through": False,
            **self.options,
            **({"data": self._summarize_data()} if self.data else {}),
            "questions": {key: _render_question(key, value, shared) for key, value in self.questions.items()},
        }
        text = yaml.safe_dump(rubric, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
        return MODELINE + text


def _iter_directories(path: str) -> Iterator[str]:
    """Yield the directories that contain `path`, the outermost first, each with a final slash."""
    return (path[: match.end()] for match in re.finditer("/", path))


def _count_files_by_directory(paths: Iterable[str]) -> Counter[str]:
    return Counter(directory for path in paths for directory in _iter_directories(path))


def _render_question(key: str, question: DraftQuestion, shared: Collection[str]) -> dict[str, Any]:
    rendered: dict[str, Any] = {"title": question.title} if question.title != key else {}
    rendered |= {"points": _simplify_number(question.points), **question.options}
    for check in question.checks:
        entry: dict[str, Any] = {"select": check.selector}
        if check.weight != (0 if check.public else 1):
            entry["weight"] = _simplify_number(check.weight)
        if check.selector in shared:
            entry["isolation"] = "shared"
        selections = rendered.setdefault("public" if check.public else "checks", [])
        selections.append(entry if len(entry) > 1 else check.selector)
    return rendered if question.checks else rendered | {"written": True}


def _simplify_number(number: float) -> float:
    return int(number) if number == int(number) else round(number, 6)


def make_identifier(text: str, used_names: Collection[str] = ()) -> str:
    """Return `text` in lower-case letters, digits and underscores, with a number if it is in `used_names`."""
    base = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "unnamed"
    candidates = (base if index == 1 else f"{base}_{index}" for index in range(1, len(used_names) + 2))
    return next(candidate for candidate in candidates if candidate not in used_names)


def read_directory(directory: Path, is_selected: Callable[[str], bool] = bool) -> dict[str, bytes]:
    """Return the files under `directory` by relative path, without caches, dotfiles and environments."""
    paths = []
    for parent, directories, names in directory.walk():
        directories[:] = [
            name
            for name in directories
            if name[0] != "."
            and name not in _IGNORED_DIRECTORIES
            and not (parent / name / "pyvenv.cfg").exists()
        ]
        paths += [parent / name for name in names if name[0] != "." and (parent / name).is_file()]
    paths = [path for path in paths if is_selected(path.relative_to(directory).as_posix())]
    if sum(path.stat().st_size for path in paths) > MAX_SOURCE_MEGABYTES << 20:
        raise SourceError(f"{directory} holds more than {MAX_SOURCE_MEGABYTES} MB. Move unused files away.")
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in sorted(paths)}


def select_subdirectory(files: Mapping[str, bytes], directory: str) -> dict[str, bytes]:
    """Return those of `files` that are under `directory`, by their path from there."""
    paths = {PurePosixPath(name): content for name, content in files.items()}
    return {
        path.relative_to(directory).as_posix(): content
        for path, content in paths.items()
        if path.is_relative_to(directory)
    }
