"""Imports a reference that is a directory: a package, or several top-level modules."""

import re
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path

from grader.config import Assignment
from grader.execution.import_hook import SubmissionModule
from grader.execution.reference_import import import_reference_directory, list_module_names
from grader.loader.packages import SUBMODULE_SUFFIX, import_submodules, list_submodules

# By import name: the path from the top-level module, with a final dot, and the module's public names.
# The empty name stands for the top-level module.
ModuleLayout = dict[str, tuple[str, list[str]]]


def load_reference_package(assignment: Assignment, directory: Path, name: str) -> types.ModuleType:
    """Import a new copy of `directory` as `name`, with the submodules that the checks mention."""
    package = import_reference_directory(directory, name, assignment.package_name)
    module_names = list_module_names(directory)
    check_paths = [*assignment.checks_directory.rglob("*.py"), assignment.directory / "rubric.yaml"]
    mentioned_words = {word for path in check_paths for word in re.findall(rb"\w+", path.read_bytes())}
    expected_names = [
        other
        for other in module_names
        if "__" not in other
        and (f"{name}.{other}" in sys.modules or other.rpartition(".")[2].encode() in mentioned_words)
    ]
    original_values = dict(vars(package))
    for other in expected_names:
        try:
            import_module(f"{name}.{other}")
        except ImportError:
            continue  # An import cycle may work from another entry point. If not, the error recurs below.
    vars(package).update(original_values)
    import_submodules(vars(package), expected_names, lambda other: import_module(f"{name}.{other}"))
    return package


def describe_layout(package: types.ModuleType, package_name: str) -> ModuleLayout:
    """Return the layout of the reference `package`, which checks import as `package_name`."""
    layout = {"": ("", _list_public_names(package))}
    for name in list_submodules(package):
        top_level_name, dot, rest = name.partition(".")
        is_shadowed = (
            vars(package).get(top_level_name) is not sys.modules[f"{package.__name__}.{top_level_name}"]
        )
        layout[f"{package_name}.{name}".lstrip(".")] = (
            f"{top_level_name}{SUBMODULE_SUFFIX * is_shadowed}{dot}{rest}.",
            _list_public_names(sys.modules[f"{package.__name__}.{name}"]),
        )
    return layout


def _list_public_names(module: types.ModuleType) -> list[str]:
    return [name for name in vars(module) if name[0] != "_" and not name.endswith(SUBMODULE_SUFFIX)]


def create_submission_modules(layout: ModuleLayout) -> dict[str, SubmissionModule]:
    """Return, by import name, a module that forwards to the student's for each submodule in `layout`."""
    modules = {
        name: SubmissionModule(name, names, prefix) for name, (prefix, names) in layout.items() if name
    }
    for name, module in modules.items():
        parent_name, _, attribute = name.rpartition(".")
        is_shadowed = layout[name][0].endswith(f"{SUBMODULE_SUFFIX}.")
        if (parent := modules.get(parent_name) or sys.modules.get(parent_name)) and not is_shadowed:
            vars(parent)[attribute] = module
    return modules


class _SubmoduleFinder(Loader):
    def __init__(self, package_name: str) -> None:
        self._prefix = f"{package_name}."

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name.startswith(self._prefix) else None

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return SubmissionModule(spec.name, (), f"{spec.name.removeprefix(self._prefix)}.")

    def exec_module(self, module: types.ModuleType) -> None:
        pass


@contextmanager
def allow_any_submodule(package: types.ModuleType) -> Iterator[None]:
    """Let checks import any submodule of the submission `package`, as no reference says which exist."""
    vars(package)["__path__"] = []
    sys.meta_path.append(finder := _SubmoduleFinder(package.__name__))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        for name in list_submodules(package):
            del sys.modules[f"{package.__name__}.{name}"]
