"""The top-level names of a solution, as a check reads, sets and deletes them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any

from grader.loader import NameUnavailableError, Program

_ABSENT = object()


class GlobalNames:
    """A name has the value that the loader chose, until a call or the check rebinds it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._namespace: dict[str, Any] = program.namespace
        self._loaded_values = dict(self._namespace)
        self._assigned_names: set[str] = set()

    def get_value(self, name: str) -> object:
        if name not in self._assigned_names:
            value = self._program.get_value(name)
            current_value = self._namespace.get(name, _ABSENT)
            if self._loaded_values.setdefault(name, current_value) is current_value:
                return value
        if name not in self._namespace:
            raise AttributeError(f"the solution has no `{name}`")
        return self._namespace[name]

    def iter_functions(self, names: Iterable[str]) -> Iterator[tuple[str, FunctionType]]:
        """Yield each of `names` whose value is a usable Python function, with that function."""
        summary = self._program.summary
        for name in names:
            if summary.kinds.get(name) == "callable" and name not in summary.problems:
                with suppress(NameUnavailableError, AttributeError):
                    if type(value := self.get_value(name)) is FunctionType:
                        yield name, value

    def set_global(self, name: str, value: object) -> None:
        self._prepare_assignment(name)
        self._namespace[name] = value

    def delete_global(self, name: str) -> None:
        self._prepare_assignment(name)
        if self._namespace.pop(name, _ABSENT) is _ABSENT:
            raise AttributeError(name)

    def _prepare_assignment(self, name: str) -> None:
        with suppress(NameUnavailableError, AttributeError):
            self.get_value(name)  # The loader may not have run its statement yet.
        self._assigned_names.add(name)

    def list_globals(self, name: str) -> list[str]:
        return sorted({*self._namespace, *self._program.summary.kinds})
