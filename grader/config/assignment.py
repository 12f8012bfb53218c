"""One assignment: its rubric and where its files are."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.config.policies import Attempts, LatePolicy
from grader.config.rubric import Limits, Rubric
from grader.models.version import VERSION

KeyPath = tuple[str | int, ...]  # Keys and indices that lead to a value in a YAML file.
_TEST_LIBRARIES = ("hypothesis", "pandas", "grader.checks")  # Preloaded if a shared check names them.
_REFERENCE_IMPORT = re.compile(rb"(?:from|import) +(?:reference\b|\.)[^\n(]*(?:\([^)]*)?")

_join_path: Callable[..., Path] = cache(Path.joinpath)  # Each run of a check asks for two directories.


class Assignment(Struct, frozen=True):
    id: str
    root: Path  # The course's directory.
    rubric: Rubric
    seed: str  # The course's secret.
    timezone: str | None
    late: LatePolicy  # The course policy, overridden by the rubric's keys.
    lines: dict[KeyPath, int]  # Of rubric.yaml, for error messages.

    @property
    def directory(self) -> Path:
        return self.root / "assignments" / self.id

    @property
    def checks_directory(self) -> Path:
        return _join_path(self.root, "assignments", self.id, "checks")

    @property
    def data_directory(self) -> Path:
        return _join_path(self.root, "assignments", self.id, "data")

    @property
    def reference(self) -> Path:
        """The model solution. The file need not exist."""
        return self.root / "reference" / f"{self.id}.py"

    @property
    def reference_directory(self) -> Path | None:
        """The model solution, if it is a package or a directory of modules."""
        directory = self.root / "reference" / self.id
        is_directory = self.rubric.run != "cells" and not self.reference.is_file() and directory.is_dir()
        return directory if is_directory and any(directory.rglob("*.py")) else None

    @property
    def package_name(self) -> str:
        """The name under which checks import the submission if the reference is a package, or else empty."""
        directory = self.reference_directory
        return Path(self.file_name).stem if directory and (directory / "__init__.py").is_file() else ""

    @property
    def starter_notebooks(self) -> list[Path]:
        """With `run: cells`, the notebooks as students get them."""
        return sorted((self.directory / "notebooks").glob("*.ipynb")) if self.rubric.run == "cells" else []

    @property
    def reference_notebooks(self) -> list[Path]:
        """With `run: cells`, the model solution of each of `starter_notebooks`."""
        directory = self.root / "reference" / self.id
        return sorted(directory.glob("*.ipynb")) if self.rubric.run == "cells" else []

    @property
    def file_name(self) -> str:
        """What students are asked to hand in."""
        return self.rubric.submission or f"{self.id}.py"

    def format_location(self, *key_path: str | int) -> str:
        """Return `file:line` of the rubric value at `key_path`, or of its nearest ancestor."""
        while key_path not in self.lines:
            key_path = key_path[:-1]
        return f"assignments/{self.id}/rubric.yaml:{self.lines[key_path]}"

    def is_course_code(self, path: Path) -> bool:
        """Return whether `path` is the course's own code, which needs no confinement."""
        course_directories = (
            self.reference.parent,
            self.root / "student_template",
            self.directory / "sample_class",
        )
        return any(path.resolve().is_relative_to(directory.resolve()) for directory in course_directories)

    def read_data_files(self, *, grading: bool) -> dict[str, bytes]:
        """Return the files for a submission's working directory.

        With `grading`, include the grading-only files.
        """
        names = self.rubric.data.students + (self.rubric.data.grading if grading else ())
        return {name: (self.data_directory / name).read_bytes() for name in names}

    def get_preloaded_modules(self) -> tuple[str, ...]:
        """Return the modules that the fork server imports, in order."""
        preload = (*self.rubric.preload, *["grader.worker.replay_preload"] * (self.rubric.run == "cells"))
        if not self.rubric.has_shared_checks:
            return preload
        sources = b"\n".join(path.read_bytes() for path in self.checks_directory.rglob("*.py"))
        libraries = [name for name in _TEST_LIBRARIES if name.encode() in sources and find_spec(name)]
        return (*preload, *libraries, "grader.execution.shared.preload")

    def get_sandbox_limits(self) -> Limits:
        """Return the rubric's limits, raised by the size and the number of the data files."""
        limits, names = self.rubric.limits, self.rubric.data.students + self.rubric.data.grading
        megabytes = -(-sum((self.data_directory / name).stat().st_size for name in names) >> 20)
        directories = {parent for name in names for parent in Path(name).parents[:-1]}
        return replace(
            limits,
            memory_mb=limits.memory_mb + 4 * megabytes,
            scratch_mb=limits.scratch_mb + megabytes,
            scratch_files=limits.scratch_files + len(names) + len(directories),
        )

    def find_reference_files(self) -> list[Path]:
        """Return the reference, and all those beside it if the assignment's code imports any of them."""
        if self.rubric.run == "cells":
            return [*self.reference_notebooks, *self.starter_notebooks]
        if directory := self.reference_directory:
            return sorted(
                path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts
            )
        sibling_files = list(self.reference.parent.glob("*.py"))
        source_files = [self.reference, *self.directory.glob("*.py"), *self.checks_directory.rglob("*.py")]
        imports = [
            line
            for path in source_files
            if path.is_file()
            for line in _REFERENCE_IMPORT.findall(path.read_bytes())
        ]
        sibling_names = [path.stem.encode() for path in sibling_files if path != self.reference]
        return (
            sibling_files
            if any(name in line for name in sibling_names for line in imports)
            else [self.reference]
        )

    def read_reference_files(self) -> dict[str, bytes]:
        """Return the reference as the files of a submission."""
        if directory := self.reference_directory:
            return {
                (self.package_name / path.relative_to(directory)).as_posix(): path.read_bytes()
                for path in self.find_reference_files()
            }
        return {self.file_name: self.reference.read_bytes()} if self.reference.is_file() else {}

    def read_grading_files(self) -> dict[str, bytes]:
        """Return all that a judge on another machine needs, by path from the course's directory."""
        paths = [
            *self.find_reference_files(),
            *self.checks_directory.rglob("*"),
            *self.data_directory.rglob("*"),
        ]
        paths += [self.directory / name for name in ("rubric.yaml", "mistakes.py", "feedback.py")]
        files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def get_private_paths(self) -> list[Path]:
        """Return what students' code must not be able to read."""
        paths = [
            self.root,
            self.root / "course.yaml",
            self.reference_directory or self.reference,
            self.checks_directory,
            self.data_directory,
        ]
        paths += [self.directory / name for name in ("rubric.yaml", "mistakes.py", "alternatives.py")]
        return [path for path in paths if path.exists()]

    def compute_fingerprint(self) -> dict[str, str]:
        """Return a hash or version of everything but the submission that a result depends on."""
        grading_rubric = replace(self.rubric, late=None, attempts=Attempts())
        return {
            "rubric": hashlib.sha256(msgspec.json.encode(grading_rubric)).hexdigest()[:16],
            "checks": _hash_files(self.checks_directory.rglob("*")),
            "reference": _hash_files(self.find_reference_files()),
            "feedback": _hash_files([self.directory / "mistakes.py", self.directory / "feedback.py"]),
            "data": _hash_files(self.data_directory.rglob("*")),
            "seed": hashlib.sha256(f"fingerprint {self.seed}".encode()).hexdigest()[:8],
            "numgrade": f"{VERSION}+{_hash_engine_source()}",
            "python": sys.version.split()[0],
            "libraries": _hash_installed_packages(),
        }


@cache
def _hash_engine_source() -> str:
    """Hash every module of the `grader` package: its code can change while `VERSION` does not."""
    return _hash_files(Path(__file__).parents[1].rglob("*.py"))


def _hash_installed_packages() -> str:
    """Hash the names and versions of all installed libraries: a submission may import any of them."""
    directories = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    names = sorted({path.name for directory in directories for path in directory.glob("*.dist-info")})
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:16]


def _hash_files(paths: Iterable[Path]) -> str:
    hasher = hashlib.sha256()
    for path in sorted(paths):
        if path.is_file() and "__pycache__" not in path.parts:
            with path.open("rb") as file:
                hasher.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return hasher.hexdigest()[:16]
