"""Connects a submission's files to Python's import system.

Modules get their real names in `sys.modules`. Only their execution is delegated, so that it can go on
after an error.
"""

import builtins
import dis
import importlib
import linecache
import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, resolve_name, spec_from_file_location
from types import FrameType, ModuleType
from typing import Any, ClassVar

from grader.loader.findings import ForbiddenImportError
from grader.loader.imports import match_forbidden_library
from grader.loader.module import SourceModule
from grader.loader.project import Project
from grader.loader.stubs import EmptyStdin, get_stub_module

_ALIAS_PREFIX = "submission_"  # For a file that has a library's name, so that libraries never import it.
_original_import, _original_import_module, _original_input = __import__, importlib.import_module, input


class _StudentLoader(SourceFileLoader):
    def __init__(self, name: str, module: SourceModule, import_system: "ImportSystem") -> None:
        super().__init__(name, import_system.project.get_disk_path(module.path))
        self.source_module, self._import_system = module, import_system

    def exec_module(self, module: ModuleType) -> None:
        self._import_system.execute_module(self.source_module, module)


class ImportSystem:
    """A meta path finder, with the hooks that apply `forbid` and stubs to the student's own imports."""

    _installed: ClassVar["ImportSystem | None"] = None

    def __init__(self, project: Project, run_module: Callable[[SourceModule], None]) -> None:
        self.project, self._run_module = project, run_module
        self.module_objects: dict[SourceModule, ModuleType] = {}
        self.stdin = EmptyStdin()
        self.has_used_stub = False
        self._module_names: set[str] = set()
        self._modules_by_name: dict[str, SourceModule] = {}  # Under the name with which each has run.
        self._importer = project.main

    def install(self) -> None:
        """Add the finder and the hooks to this process, in place of an earlier submission's."""
        self.uninstall()
        ImportSystem._installed = self
        sys.meta_path.insert(0, self)
        vars(builtins).update(__import__=self._handle_import, input=self._handle_input)
        vars(importlib).update(import_module=self._handle_import_module)

    @classmethod
    def uninstall(cls) -> None:
        if installed := cls._installed:
            cls._installed = None
            sys.meta_path.remove(installed)
            vars(builtins).update(__import__=_original_import, input=_original_input)
            vars(importlib).update(import_module=_original_import_module)
            for name in installed._module_names:
                sys.modules.pop(name, None)

    @classmethod
    @contextmanager
    def suspend(cls) -> Iterator[None]:
        """Let Python's own import system and `input` serve the block."""
        installed = cls._installed
        modules = {
            name: sys.modules[name]
            for name in (installed._module_names if installed else ())
            if name in sys.modules
        }
        cls.uninstall()
        try:
            yield
        finally:
            sys.modules.update(modules)
            if installed:
                installed.install()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        project, file_stem = self.project, name.rpartition(".")[2].removeprefix(_ALIAS_PREFIX)
        if module := self._modules_by_name.get(name):  # It is reloaded, or was removed from `sys.modules`.
            return self._create_spec(name, module)
        if not project.may_contain(file_stem) or project.is_installed(name.partition(".")[0]):
            return None
        spec = PathFinder.find_spec(name, path)
        module = project.get_module_on_disk(spec.origin) if spec and spec.origin else None
        if module is None and path is None:
            module = project.resolve_import(self._importer, file_stem)
        if module:
            return self._create_spec(name, module)
        if name.partition(".")[0] in self._module_names:  # A namespace package.
            self._module_names.add(name)
        return None

    def _create_spec(self, name: str, module: SourceModule) -> ModuleSpec:
        loader = _StudentLoader(name, module, self)
        directories = [posixpath.dirname(loader.path)] if module.path.endswith("__init__.py") else None
        spec = spec_from_file_location(
            name,
            loader.path,
            loader=loader,  # type: ignore[arg-type]
            submodule_search_locations=directories,
        )
        assert spec
        self._module_names.add(name)
        return spec

    def import_main(self) -> ModuleType:
        """Import the main module, under the name that the assignment gives it unless that is taken."""
        project = self.project
        name = project.plan.package or posixpath.splitext(posixpath.basename(project.plan.file_name))[0]
        is_taken = project.resolve_import(project.main, name) not in (None, project.main)
        is_library = name in sys.stdlib_module_names or (name in sys.modules and project.is_installed(name))
        if is_taken or is_library or not name.isidentifier():
            name = _ALIAS_PREFIX + re.sub(r"\W", "_", name) + "_main" * is_taken
        return self.import_file(name, project.main)

    def import_file(self, name: str, module: SourceModule) -> ModuleType:
        """Import `module` as `name`, whatever its file is called."""
        sys.modules[name] = module_object = module_from_spec(self._create_spec(name, module))
        self.execute_module(module, module_object)
        return self.module_objects[module]

    def import_name(self, importer: SourceModule, name: str) -> ModuleType:
        """Return the module that `import name` in `importer` loads."""
        return self._import(importer, name, ("__name__",))

    def execute_module(self, module: SourceModule, module_object: ModuleType) -> None:
        name = module_object.__name__
        loaded_object = self.module_objects.get(module)
        if loaded_object and vars(loaded_object) is vars(module_object):  # `importlib.reload`.
            self._run_module(module)
            return
        if loaded_object and vars(loaded_object).get("__name__") != name:
            sys.modules[name] = loaded_object  # One file can have several names, but runs once.
            return
        self._modules_by_name[name] = module
        self.module_objects[module], module_object.__doc__ = module_object, module.docstring
        if name.removeprefix(_ALIAS_PREFIX) in sys.stdlib_module_names:
            # On the student's machine, the standard module may have taken precedence over the file.
            vars(module_object)["__getattr__"] = partial(
                _get_library_attribute, name.removeprefix(_ALIAS_PREFIX)
            )
        for filename, source in module.sources.items():  # For tracebacks, pdb and inspect.getsource.
            lines = [f"{line}\n" for line in source.text.split("\n")]
            for key in (filename, *([] if source.cell else [str(module_object.__file__)])):
                linecache.cache[key] = (len(source.text), None, lines, key)
        try:
            self._run_module(module)
        except BaseException:
            del self.module_objects[module]
            raise

    def _handle_import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        importer = _get_student_module(globals or sys._getframe(1).f_globals)
        if importer is None:
            return _original_import(name, globals, locals, fromlist, level)
        if level == 0:
            return self._import(importer, name, fromlist or ())
        package = getattr((globals or {}).get("__spec__"), "parent", "")
        if not package or package.count(".") < level - 1:
            # The file was imported by itself, not through the package that contains it.
            directory = importer.path
            for _ in range(level):
                directory = posixpath.dirname(directory)
            package = f"{_ALIAS_PREFIX}package_{directory.replace('.', '_')}"
            if package not in sys.modules:
                self.import_file(package, self.project.get_module(posixpath.join(directory, "__init__.py")))
            globals, level = {"__package__": package}, 1
        return _original_import(name, globals, locals, fromlist, level)

    def _handle_import_module(self, name: str, package: str | None = None) -> ModuleType:
        importer = _get_student_module(sys._getframe(1).f_globals)
        if importer is None:
            return _original_import_module(name, package)
        return self.import_name(importer, resolve_name(name, package))

    def _import(self, importer: SourceModule, name: str, fromlist: Sequence[str]) -> ModuleType:
        top_level_name, self._importer = name.partition(".")[0], importer
        if self.project.resolve_import(importer, top_level_name):
            prefix = _ALIAS_PREFIX if self.project.is_installed(top_level_name) else ""
            return _original_import(prefix + name, None, None, fromlist)
        for member in fromlist or ("",):
            if library := match_forbidden_library(f"{name}.{member}", self.project.plan.forbid):
                raise ForbiddenImportError(f"{library} is not allowed in this assignment", name=library)
        stub = get_stub_module(top_level_name)
        if stub and (
            self.project.plan.mode == "sliced"
            or not (self.project.is_installed(top_level_name) or has_handler())
        ):
            self.has_used_stub = True
            return stub
        return _original_import(name, None, None, fromlist)

    def _handle_input(self, prompt: object = "") -> str:
        if _get_student_module(sys._getframe(1).f_globals) is None:
            return _original_input(prompt)
        if sys.stdin is not sys.__stdin__ and not self.project.is_loading:  # A check supplies the input.
            try:
                return _original_input(prompt)
            except OSError:  # pytest's own replacement.
                pass
        return self.stdin(prompt)


def _get_student_module(namespace: Mapping[str, Any]) -> SourceModule | None:
    loader = namespace.get("__loader__")
    return loader.source_module if type(loader) is _StudentLoader else None


def _get_library_attribute(library: str, name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_original_import_module(library), name)


def has_handler() -> bool:
    """Return whether any student code on the call stack is inside a `try` or `with` block."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if _get_student_module(frame.f_globals) and any(
            entry.start <= frame.f_lasti < entry.end
            for entry in vars(dis.Bytecode(frame.f_code))["exception_entries"]
        ):
            return True
    return False
