"""Lets a check say `import homework` or `from homework import mean`, and reach the student's code."""

import contextlib
import dis
import inspect
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

from grader.execution.fixtures import STUDENT, current_run
from grader.execution.proxy import get_global
from grader.execution.session import IsolationError, MissingNameError

_METADATA_NAMES = frozenset({"__all__", "__doc__", "__version__", "__author__"})


def _get_student_value(dotted_name: str) -> Any:
    return reduce(getattr, dotted_name.split("."), STUDENT)


class ImportPlaceholder:
    """A placeholder for a name that a check imported before any submission was loaded."""

    def __init__(self, name: str) -> None:
        vars(self)["_name"] = name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _get_student_value(self._name)(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if current_run.get(None) is None:
            if name.isupper():  # Such as an enum's member, in `parametrize`.
                return ImportPlaceholder(f"{self._name}.{name}")
            raise AttributeError(str(IsolationError(f"`{self._name}.{name}` is read on import")))
        return getattr(_get_student_value(self._name), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_get_student_value(self._name), name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_get_student_value(self._name), name)

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(str(IsolationError(f"a class derives from `{self._name}` outside a test function")))

    def __repr__(self) -> str:
        return str(self._name)


def resolve_placeholders(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return `parameters` with the submission's value in place of each placeholder."""
    return {
        key: _get_student_value(value._name) if type(value) is ImportPlaceholder else value
        for key, value in parameters.items()
    }


class _GlobalsView(Mapping[str, Any]):
    """`vars(module)` during a check, which `monkeypatch` and `mock.patch` read to undo a patch."""

    def __init__(self, module: types.ModuleType, own_namespace: dict[str, Any]) -> None:
        self._module, self._own_namespace = module, own_namespace

    def __getitem__(self, name: str) -> Any:
        if name.startswith("__"):
            return self._own_namespace[name]
        try:
            return getattr(self._module, name)
        except AttributeError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return (name for name in dir(self._module) if not name.startswith("__"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class SubmissionModule(types.ModuleType):
    def __init__(self, name: str, public_names: Iterable[str], prefix: str = "") -> None:
        """For a submodule, `prefix` is its path from the top-level module, with a final dot."""
        super().__init__(name)
        self.__prefix__ = prefix
        self.__all__ = list(public_names)

    def __getattribute__(self, name: str) -> Any:
        # A star import, which only a module's body can hold, gets the reference's names.
        if (
            name not in _METADATA_NAMES
            or not current_run.get(None)
            or sys._getframe(1).f_code.co_name == "<module>"
        ):
            return super().__getattribute__(name)
        if self.__prefix__:
            return getattr(self.__get_target(), name)
        return get_global(current_run.get().student, name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        name = self.__prefix__ + name
        return ImportPlaceholder(name) if current_run.get(None) is None else _get_student_value(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__") or current_run.get(None) is None or isinstance(value, SubmissionModule):
            super().__setattr__(name, value)
        else:
            setattr(self.__get_target(), name, value)

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        namespace = vars(types.ModuleType)["__dict__"].__get__(self)
        return namespace if current_run.get(None) is None else _GlobalsView(self, namespace)

    def __delattr__(self, name: str) -> None:
        delattr(self.__get_target(), name)

    def __dir__(self) -> Iterable[str]:
        return list(vars(self)) if current_run.get(None) is None else dir(self.__get_target())

    def __get_target(self) -> object:
        prefix = self.__prefix__
        return _get_student_value(prefix[:-1]) if prefix else STUDENT


class ImportedNames:
    """The names that one test module has imported from the submission."""

    def __init__(self, test: Callable[..., object] | None, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self.placeholders = {
            key: value for key, value in namespace.items() if type(value) is ImportPlaceholder
        }
        self.imports_submission = bool(self.placeholders) or SubmissionModule in map(type, namespace.values())
        global_names = find_referenced_globals(test, namespace) if test and self.placeholders else ()
        self.used_names = [value._name for key, value in self.placeholders.items() if key in global_names]

    @contextlib.contextmanager
    def bind_to_submission(self) -> Iterator[None]:
        """Replace the placeholders with the submission's values for the duration of one check."""
        session = current_run.get().student
        try:
            for key, placeholder in self.placeholders.items():
                if placeholder._name in self.used_names:
                    self._namespace[key] = _get_student_value(placeholder._name)
                    continue
                # A fixture may need it. If not, it must not fail the check.
                call_count, fetched_callables = len(session.calls), dict(session.fetched_callables)
                with contextlib.suppress(MissingNameError, Exception):
                    self._namespace[key] = _get_student_value(placeholder._name)
                session.fault, session.calls[call_count:] = None, []
                session.fetched_callables = fetched_callables
            yield
        finally:
            self._namespace.update(self.placeholders)


def find_referenced_globals(function: Callable[..., object], namespace: dict[str, Any]) -> set[str]:
    """Return the global names that `function` reads, directly or through helpers in `namespace`."""
    names: set[str] = set()
    pending = [inspect.unwrap(function).__code__]
    while pending:
        code = pending.pop()
        pending += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        for name in {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"} - names:
            names.add(name)
            helper = namespace.get(name)
            if isinstance(helper, types.FunctionType) and helper.__globals__ is namespace:
                pending.append(helper.__code__)
    return names


class UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def disable_bytecode_cache(directory: Path) -> None:
    """Ignore cached bytecode in `directory`: it misses a same-length edit within the same second."""
    sys.path_importer_cache[str(directory)] = FileFinder(str(directory), (UncachedLoader, [".py"]))


def find_modules_under(directory: Path) -> list[types.ModuleType]:
    prefix = f"{directory}{os.sep}"
    return [
        module
        for module in list(sys.modules.values())
        if isinstance(module, types.ModuleType) and str(vars(module).get("__file__")).startswith(prefix)
    ]


def load_module_from_file(path: Path, name: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    exec(UncachedLoader(name, str(path)).get_code(name), vars(module))
    return module
