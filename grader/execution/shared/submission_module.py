"""Makes the loaded submission importable by the checks."""

import sys
import types
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn
from unittest import mock

from grader.execution.session import MissingNameError
from grader.loader import NameUnavailableError, Program


class SubmissionAccess:
    """Resolves the submission's top-level names, and records which of them the checks read."""

    def __init__(self, program: Program, expected_names: Collection[str] | None) -> None:
        self.program, self._expected_names = program, expected_names
        self.is_collecting = True
        self.used_names: dict[str, None] = {}
        self.imported_names: dict[int, str] = {}  # By the `id` of each value read during collection.
        self.missing_error: MissingNameError | None = None  # Set even if the check catches it.
        self._deleted_names: set[str] = set()

    def get_value(self, name: str) -> object:
        try:
            value = self._resolve_name(name)
        except NameUnavailableError as error:
            is_expected = self._expected_names is None or name in self._expected_names
            if not is_expected or name.startswith(("_", "pytest")):
                raise AttributeError(f"the solution has no `{name}`") from None
            if not self.is_collecting:
                self.raise_missing(MissingNameError(name, error.finding))
            value = _create_placeholder(self, MissingNameError(name, error.finding))
        if not isinstance(value, types.ModuleType):
            self.used_names[name] = None
            if self.is_collecting:
                self.imported_names[id(value)] = name
        return value

    def _resolve_name(self, name: str) -> object:
        namespace = self.get_namespace()
        if problem := self.program.summary.problems.get(name):
            raise NameUnavailableError(problem)
        if name in namespace:
            return namespace[name]
        if name in self._deleted_names:
            raise AttributeError(name)
        return self.program.get_value(name)

    def set_value(self, name: str, value: object) -> None:
        self.get_namespace()[name] = value

    def delete_value(self, name: str) -> None:
        self.get_value(name)
        self.get_namespace().pop(name, None)
        self._deleted_names.add(name)

    def get_namespace(self) -> dict[str, Any]:
        return self.program.namespace

    def list_public_names(self) -> list[str]:
        """Return what `from submission import *` binds."""
        namespace = self.get_namespace()
        names = dict.fromkeys([*namespace, *self.program.summary.kinds, *self.program.summary.problems])
        public_names = (name for name in names if name.isidentifier() and not name.startswith("_"))
        return list(namespace.get("__all__", public_names))

    def raise_missing(self, error: MissingNameError) -> NoReturn:
        self.used_names[error.name] = None
        self.missing_error = error
        raise error


def _create_placeholder(access: SubmissionAccess, error: MissingNameError) -> type:
    """Return a class whose every use raises `error`, so that only the checks that use a missing name fail."""

    def raise_missing(*args: object, **kwargs: object) -> NoReturn:
        access.raise_missing(error)

    def get_attribute(cls: type, name: str) -> NoReturn:
        if access.is_collecting or name.startswith("_"):
            raise AttributeError(name)
        raise_missing()

    def compare(cls: type, other: object) -> bool:
        return cls is other if access.is_collecting else raise_missing()

    operations = ("call", "instancecheck", "iter", "len", "getitem", "float", "sub", "rsub", "lt", "gt")
    members: dict[str, Any] = {f"__{operation}__": raise_missing for operation in operations}
    members |= {"__getattr__": get_attribute, "__eq__": compare, "__hash__": type.__hash__}
    members["__bool__"] = lambda cls: access.is_collecting or raise_missing()
    placeholder: type = type("MissingName", (type,), members)(error.name, (), {"__test__": False})
    return placeholder


def create_submission_module(name: str, access: SubmissionAccess) -> types.ModuleType:
    """Return a module whose attributes are the submission's live globals."""

    class SubmissionModule(types.ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if not name.startswith("__"):
                return access.get_value(name)
            if name == "__dict__":
                return access.get_namespace()
            if name == "__all__":
                return access.list_public_names()
            if name != "__name__" and name in access.get_namespace():
                return access.get_namespace()[name]
            return super().__getattribute__(name)

        def __getattr__(self, name: str) -> Any:
            """Apply the submission's own module-level `__getattr__`, if it has one."""
            if get_attribute := access.get_namespace().get("__getattr__"):
                return get_attribute(name)
            raise AttributeError(f"the solution has no `{name}`")

        def __setattr__(self, name: str, value: object) -> None:
            access.set_value(name, value)

        def __delattr__(self, name: str) -> None:
            access.delete_value(name)

        def __dir__(self) -> list[str]:
            return list({*access.get_namespace(), *access.list_public_names()})

    return SubmissionModule(name)


@contextmanager
def defer_first_import(name: str, load_output: str) -> Iterator[None]:
    """Have the checks' first import of the loaded module `name` print `load_output`, as running it would."""
    module = sys.modules.get(name)
    # A package's own code imports it again, at any time.
    if not (load_output and module) or name in sys.stdlib_module_names or "__path__" in vars(module):
        yield
        return

    loaded_module, is_pending = module, True

    class Importer:
        def find_spec(self, other_name: str, *args: object) -> ModuleSpec | None:
            return ModuleSpec(name, self) if other_name == name and is_pending else None  # type: ignore[arg-type]

        def create_module(self, spec: ModuleSpec) -> None:
            return None

        def exec_module(self, unused_module: types.ModuleType) -> None:
            nonlocal is_pending
            sys.modules[name], is_pending = loaded_module, False
            sys.stdout.write(load_output)

    del sys.modules[name]
    with mock.patch.object(sys, "meta_path", [Importer(), *sys.meta_path]):
        yield
