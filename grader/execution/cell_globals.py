"""The globals of a check that runs as a cell of a notebook in another process."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from grader.execution.proxy import is_proxy
from grader.execution.session import Session
from grader.loader.random_state import RandomState, get_random_state

_MAX_CACHED_ARRAY_BYTES = 1 << 16  # Every message compares a shared array with its snapshot.


class UndefinedVariableError(NameError):
    """The notebook, and not the check, lacks a name."""


class CellGlobals(dict[str, Any]):
    """The globals of a check in the judge. Names that it has not bound are read from the notebook."""

    def __init__(
        self, student: Any, replay: Any, session: Session, exports: Collection[str], shadowed: Collection[str]
    ) -> None:
        super().__init__()
        self._student, self._session, self._exports, self._shadowed = student, session, exports, shadowed
        self._replay = replay
        self.value_names: set[str] = set()  # The variables known to be of the kind "value".
        self.cached_values: dict[str, object] | None = None  # None if a call could rebind a variable.
        self.unsent_random_state: RandomState | None = None  # The notebook's, until the check first reads it.

    def call_replay(self, method: str, *args: object) -> Any:
        """Call a method of the solution's NotebookReplay, outside the call log that reports quote."""
        call_count = len(self._session.calls)
        result = self._replay(method, *args)
        del self._session.calls[call_count:]
        return result

    def __missing__(self, name: str) -> Any:
        is_builtin = name.startswith("__") or name in dict.__getitem__(self, "__builtins__")
        kind = "missing" if is_builtin and name not in self._shadowed else self.describe_variable(name)
        if kind != "missing":
            return ... if kind == "ellipsis" else self._read_variable(name, kind)
        if is_builtin:
            raise KeyError(name)
        raise UndefinedVariableError(f"name {name!r} is not defined", name=name)

    def _read_variable(self, name: str, kind: str) -> object:
        if self.unsent_random_state and self.unsent_random_state != get_random_state():
            self._session.resend_generators()
        self.unsent_random_state = None
        if kind == "value" and name in self._exports:  # A proxy by name would follow the reassignment.
            return self.call_replay("get_variable", name)
        if self.cached_values is None:
            return getattr(self._student, name)
        if name in self.cached_values:
            return self.cached_values[name]
        if _is_cheap_to_retain(value := getattr(self._student, name)):
            self.cached_values[name] = value
        return value

    def describe_variable(self, name: str) -> str:
        return "value" if name in self.value_names else str(self.call_replay("describe_variable", name))

    def __setitem__(self, name: str, value: object) -> None:
        super().__setitem__(name, value)
        if name in self._exports:
            self.call_replay("assign_variable", name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        super().pop(name, None)
        self.value_names.discard(name)
        self.cached_values = None
        self.call_replay("delete_variable", name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or self.describe_variable(str(name)) != "missing"

    def __iter__(self) -> Iterator[str]:
        yield from self.keys()

    def keys(self) -> Any:
        names = (name for name in self.call_replay("list_variables") if not name.startswith("__"))
        return dict.fromkeys([*super().keys(), *names]).keys()

    def get(self, name: str, default: Any = None) -> Any:
        if not super().__contains__(name) and self.describe_variable(name) == "value":
            return self._read_variable(name, "value")
        return self[name] if name in self else default  # noqa: SIM401

    def export_variables(self) -> None:
        """Assign the exported variables again, since the check may have changed them in place."""
        for name in self._exports:
            if super().__contains__(name):
                self[name] = self[name]


def _is_cheap_to_retain(value: object) -> bool:
    if type(value) is np.ndarray:
        return value.nbytes <= _MAX_CACHED_ARRAY_BYTES
    return is_proxy(value) or type(value) in (bool, int, float, complex, str, np.float64, np.int64)
