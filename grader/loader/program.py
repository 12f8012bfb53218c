"""The worker's interface to a loaded submission."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from inspect import getattr_static
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from grader.loader import findings
from grader.models.result import Finding, Location
from grader.rpc.load_plan import LoadSummary

NameKind = Literal["callable", "value"]


class Program(ABC):
    summary: LoadSummary
    load_output = ""  # What it printed to stdout while it was loaded.
    namespace: dict[str, Any] = {}  # noqa: RUF012 (a subclass with a main module sets its live globals)

    @abstractmethod
    def get_value(self, name: str) -> object:
        """Return the value of the top-level `name`, graded or not. Raises NameUnavailableError."""

    def import_module(self, name: str) -> ModuleType | None:
        """Return the submission's own module or package of the dotted `name`, or None if it has none."""
        return None

    def get_script(self, name: str | None) -> tuple[Path, bytes | None]:
        """Return the path and the source of the file `name`, or of the main file. None if it is missing."""
        return Path(name or ""), None

    def locate_error(self, error: BaseException) -> Location | None:
        """Return the innermost line of the student's code that the error passed through."""
        return None

    def explain_error(self, error: BaseException) -> Finding | None:
        """Return the cause of the error, if loading knows it."""
        return findings.explain_numpy_incompatibility(error, self.locate_error(error))


class UnreadableProgram(Program):
    """A submission with nothing that can be graded."""

    def __init__(self, reason: str) -> None:
        self.summary = LoadSummary(unreadable_reason=reason)

    def get_value(self, name: str) -> object:
        raise findings.NameUnavailableError(
            Finding("missing", "unclear_submission", self.summary.unreadable_reason)
        )


def get_name_kind(value: object) -> NameKind:
    """Classify `value`. An exception class counts as a value, because the judge needs the class itself."""
    is_exception = isinstance(value, type) and issubclass(value, BaseException)
    return "callable" if callable(value) and not is_exception else "value"


def find_missing_name(
    name: str, namespace: Mapping[str, object], graded_names: tuple[str, ...]
) -> Finding | None:
    """Return a finding if `name` (or `Class.method`) is not in `namespace`, or is still the
    starter's `...`.
    """
    top_level_name, _, method = name.partition(".")
    if top_level_name not in namespace:
        return findings.make_missing_name(top_level_name, namespace.keys() - _split_names(graded_names))
    value = namespace[top_level_name]
    if value is ...:
        return findings.make_unanswered(top_level_name)
    if method and isinstance(value, type) and getattr_static(value, method, None) is None:
        return findings.make_missing_name(name, set(dir(value)) - _split_names(graded_names))
    return None


def _split_names(dotted_names: tuple[str, ...]) -> set[str]:
    return {part for name in dotted_names for part in name.split(".")}
