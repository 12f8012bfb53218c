"""Runs a job under pytest in the submission's process. Importing this module registers the entry point."""

import contextlib
import importlib
import importlib.metadata
import io
import os
import re
import sys
import tempfile
import types
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any
from unittest import mock

import msgspec
import pytest

from grader.execution import fixtures
from grader.execution.import_hook import find_modules_under
from grader.execution.reference_import import import_reference_directory, list_module_names
from grader.execution.shared.messages import CONFIG_FILE_NAMES, ENTRY_POINT_NAME, Event, SuiteJob
from grader.execution.shared.plugin import SuitePlugin
from grader.execution.shared.submission_module import (
    SubmissionAccess,
    create_submission_module,
    defer_first_import,
)
from grader.loader import Program
from grader.loader.packages import SUBMODULE_SUFFIX
from grader.rpc.messages import MAX_OUTPUT_CHARS, ExceptionInfo
from grader.worker import request_loop

_ARGUMENTS = ("-qq", "--tb=no", "--no-summary", "--capture=sys", "-pno:faulthandler", "--maxfail=0")
_PYTEST_SECTION = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)


class _PluginDistribution:
    """A distribution whose entry points are parsed once. Its assertions are not rewritten."""

    files = None

    def __init__(self, distribution: importlib.metadata.Distribution) -> None:
        self._distribution = distribution
        entry_points = distribution.entry_points.select(group="pytest11")
        self.entry_points = [entry for entry in entry_points if not entry.value.startswith("grader.")]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._distribution, name)


@cache
def _find_plugin_distributions() -> list[_PluginDistribution]:
    distributions = map(_PluginDistribution, importlib.metadata.distributions())
    return [distribution for distribution in distributions if distribution.entry_points]


class _PluginScanCache:
    """Answers pytest's scan of the installed distributions from memory, until the suite's code starts."""

    def __init__(self) -> None:
        self.patch = mock.patch("importlib.metadata.distributions", _find_plugin_distributions().copy)

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        self.patch.stop()


def _create_fixture_plugin(student: types.ModuleType, assignment_id: str) -> types.ModuleType:
    def get_student() -> types.ModuleType:
        if student.__name__ not in sys.stdlib_module_names:  # See `defer_first_import`.
            sys.modules.setdefault(student.__name__, student)
        return student

    def get_reference() -> types.ModuleType:
        return importlib.import_module(f"reference.{assignment_id}")

    plugin = types.ModuleType(fixtures.PLUGIN.__name__)
    vars(plugin).update(
        {name: getattr(fixtures.PLUGIN, name) for name in fixtures.FIXTURE_PROVIDERS},
        student=pytest.fixture(get_student, name="student", scope="session"),
        reference=pytest.fixture(get_reference, name="reference", scope="session"),
    )
    return plugin


def _configure_hypothesis() -> None:
    """Make a verdict independent of timing and of earlier runs. Shrinking would only waste time."""
    if hypothesis := sys.modules.get("hypothesis"):
        hypothesis.settings.register_profile(
            "default",
            derandomize=True,
            database=None,
            deadline=None,
            phases=(hypothesis.Phase.explicit, hypothesis.Phase.generate, hypothesis.Phase.target),
            suppress_health_check=[hypothesis.HealthCheck.too_slow],
        )
        hypothesis.settings.load_profile("default")
        # Hypothesis draws constants from modules outside site-packages, which must not include the engine's.
        providers = sys.modules.get("hypothesis.internal.conjecture.providers")
        engine_modules = (module for name, module in list(sys.modules.items()) if name.startswith("grader."))
        getattr(providers, "_seen_modules", set[int]()).update(map(id, engine_modules))


def _find_config_file(directory: Path) -> str:
    """Return the suite's configuration file. pytest's own search would reach the submission's files."""
    for name in CONFIG_FILE_NAMES:
        path = directory / name
        if path.is_file() and ("pytest" in name or _PYTEST_SECTION.search(path.read_bytes())):
            return str(path)
    return os.devnull


def _import_reference_package(directory: Path, module_name: str) -> None:
    """Import the reference so that its absolute imports do not reach the submission's modules."""
    name = f"reference.{directory.name}"
    package_name = module_name if (directory / "__init__.py").is_file() else ""
    package = import_reference_directory(directory, name, package_name)
    submodule_names = list_module_names(directory)

    def import_submodule(attribute: str) -> types.ModuleType:
        if attribute not in submodule_names:
            raise AttributeError(f"the reference has no `{attribute}`")
        return importlib.import_module(f"{name}.{attribute}")

    vars(package).setdefault("__getattr__", import_submodule)
    setattr(sys.modules["reference"], directory.name, package)


@contextlib.contextmanager
def _install_files(job: SuiteJob, student: types.ModuleType) -> Iterator[Path]:
    """Write the files of `job`, and yield the checks' directory.

    The interpreter's state is restored on exit, because the process may be a judge or a notebook kernel.
    """
    paths = [PurePosixPath(name) for name in job.files if name.endswith(".py")]
    shadowed_names = {job.module_name, "reference"}
    shadowed_names |= {part.removesuffix(".py") for path in paths for part in path.parts[3:]}
    with contextlib.ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        directory = root / "assignments" / job.assignment_id / "checks"
        directory.mkdir(parents=True)
        for name, content in job.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        for name, key in job.working_files.items():
            with contextlib.suppress(OSError):  # The submission may have a directory of that name.
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(job.files[key])
        saved_modules = {
            name: sys.modules.pop(name)
            for name in shadowed_names & sys.modules.keys() - sys.stdlib_module_names
            if "-packages" not in str(vars(sys.modules[name]).get("__file__"))
        }
        if job.module_name not in sys.stdlib_module_names:
            # Of several top-level modules, `student` is the parent, and one of them has its name.
            top_level_module = (
                None if job.is_package else vars(student).get(job.module_name + SUBMODULE_SUFFIX)
            )
            sys.modules[job.module_name] = top_level_module or student
        package = sys.modules["reference"] = types.ModuleType("reference")
        package.__path__ = [str(root / "reference")]
        stack.enter_context(mock.patch.object(sys, "path", [str(directory), *sys.path]))
        stack.enter_context(mock.patch.dict(os.environ))
        for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        try:
            if (reference_directory := root / "reference" / job.assignment_id).is_dir():
                _import_reference_package(reference_directory, job.module_name)
            yield directory
        finally:
            for name in [job.module_name, "reference", *(m.__name__ for m in find_modules_under(root))]:
                if name not in sys.stdlib_module_names:
                    sys.modules.pop(name, None)
            sys.modules.update(saved_modules)


def _write_main_file(program: Program, module_name: str) -> None:
    """Write the submission's script, which the loader may have kept in memory, for checks that open it."""
    path, source = program.get_script(None)
    if source is not None and "__path__" not in program.namespace:
        for target in (path, path.with_name(f"{module_name}.py")):
            with contextlib.suppress(OSError), target.open("xb") as file:
                file.write(source)


def run_suite(program: Program, encoded_job: bytes, send_bytes: Callable[[bytes], object]) -> None:
    """Run the job on `program`, and pass each encoded `Event` to `send_bytes`."""

    def send_event(event: Event) -> None:
        send_bytes(msgspec.msgpack.encode(event))

    job = msgspec.msgpack.decode(encoded_job, type=SuiteJob)
    access = SubmissionAccess(program, job.expected_names)
    student = create_submission_module(job.module_name, access)
    _write_main_file(program, job.module_name)
    output, scan_cache = io.StringIO(), _PluginScanCache()
    with (
        _install_files(job, student) as directory,
        defer_first_import(job.module_name, program.load_output),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        contextlib.redirect_stderr(output),
        warnings.catch_warnings(),
    ):
        warnings.resetwarnings()
        _configure_hypothesis()
        plugin = SuitePlugin(job, directory, access, send_event)
        arguments = [
            "-c",
            _find_config_file(directory),
            f"--rootdir={directory}",
            f"--confcutdir={directory}",
        ]
        arguments += [*_ARGUMENTS, f"--basetemp={directory.with_name('tmp')}", *job.arguments]
        arguments += [str(directory / name) for name in job.test_files or ("",)]
        plugins = [plugin, scan_cache, _create_fixture_plugin(student, job.assignment_id)]
        scan_cache.patch.start()
        try:
            pytest.main(arguments, plugins)
        except BaseException as error:
            plugin.report_collection_error("", error)
            return
        finally:
            scan_cache.patch.stop()
    if not plugin.has_collected:
        message = output.getvalue().replace(f"{directory}{os.sep}", "").strip()[-MAX_OUTPUT_CHARS:]
        send_event(Event("collection_failed", "", error=ExceptionInfo(("pytest.UsageError",), message)))


request_loop.EXTENSIONS[ENTRY_POINT_NAME] = lambda program: partial(run_suite, program)
