"""The configuration, environment and initialization of a new interpreter that will run student code."""

import os
import site
import sys
from importlib import import_module
from importlib.util import cache_from_source, find_spec
from pathlib import Path

from msgspec import Struct

from grader.models.errors import GraderError
from grader.sandbox import frameworks

ENGINE_DIRECTORY = Path(__file__).resolve().parent.parent
WORLD_WRITABLE_DIRECTORIES = ("/tmp", "/var/tmp", "/dev/shm", "/dev/mqueue", "/run/lock")
NEEDS_LINUX = "Confinement needs Linux."

# The engine's parent may be a course, so it is on the import path only while `grader` is imported.
_BOOTSTRAP_CODE = (
    "import sys; sys.path.insert(0, {!r}); import grader; del sys.path[0]; import {} as m; m.main()"
)
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "SYSTEMROOT", "WINDIR")
_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(_THREAD_COUNT_VARIABLES, "1")
_SLOW_TO_COMPILE = (
    "scipy/stats/__init__.py",
    "sklearn/linear_model/__init__.py",
    "sklearn/datasets/__init__.py",
    "pandas/plotting/__init__.py",
    "matplotlib/pyplot.py",
)


class SandboxConfig(Struct, frozen=True):
    """Student code can read these values from memory, so they must contain no secret."""

    preload: tuple[str, ...]
    memory_mb: int
    scratch_mb: int
    scratch_files: int
    private_paths: tuple[str, ...]
    working_directory: str
    root: str  # The parent of the scratch directories.
    judge_pid: int


class StartupStatus(Struct, frozen=True):
    confinement: str = "none"
    failure_reasons: tuple[str, ...] = ()  # Why each back end that was tried is not in use.
    error: str = ""


def build_command(module: str) -> list[str]:
    """Return the command that runs a module's `main` in a fresh interpreter."""
    return [sys.executable, "-P", "-c", _BOOTSTRAP_CODE.format(str(ENGINE_DIRECTORY.parent), module)]


def build_environment(home_directory: Path) -> dict[str, str]:
    """Return the same variables on every machine, and what this interpreter needs to find its libraries."""
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return {
        **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
        **SINGLE_THREAD_ENVIRONMENT,
        **frameworks.FRAMEWORK_ENVIRONMENT,
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "MPLCONFIGDIR"), str(home_directory)),
        "PATH": os.environ.get("PATH", "") if os.name == "nt" else os.defpath,  # Windows finds DLLs by it.
        "PYTHONPATH": os.pathsep.join(str(Path(path).resolve()) for path in paths if path),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONNOUSERSITE": "" if site.ENABLE_USER_SITE else "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHON_CPU_COUNT": "2",  # The default size of a pool, which must not depend on the machine.
        "USER": "student",
        "TZ": "UTC",
        "MPLBACKEND": "Agg",
        "MPL_IGNORE_SYSTEM_FONTS": "1",
        "JOBLIB_MULTIPROCESSING": "0",  # So that `n_jobs` works without new processes.
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # Or macOS aborts a fork that loads a framework.
        "MALLOC_ARENA_MAX": "1",  # Each further arena would take 64 MB of the memory limit.
    }


def get_library_directories() -> list[Path]:
    """Return this Python installation's library directories, which count as libraries even inside a
    course.
    """
    prefixes = {sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix}
    directories = [Path(prefix, name) for prefix in prefixes for name in ("lib", "lib64", "Lib", "DLLs")]
    return [
        directory.resolve()
        for directory in (*directories, Path(site.getusersitepackages()))
        if directory.is_dir()
    ]


def prepare_interpreter(settings: SandboxConfig) -> None:
    """Remove course directories from `sys.path`, then import the modules in `settings.preload`."""
    libraries = get_library_directories()
    private_paths = [Path(path) for path in settings.private_paths]

    def is_library(directory: Path) -> bool:
        if any(map(directory.is_relative_to, libraries)):
            return True
        if directory in private_paths or os.path.exists(directory / "course.yaml"):  # noqa: PTH110 (it never raises)
            return False
        if any(directory.glob("*.dist-info")):  # Made by `pip install --target`.
            return True
        return not any(map(directory.is_relative_to, private_paths)) and not any(
            path.is_relative_to(directory) for path in (*private_paths, Path(settings.working_directory))
        )

    sys.path[:] = [entry for entry in sys.path if is_library(Path(entry).resolve())]
    _compile_libraries()
    from grader.worker import request_loop

    for name in settings.preload:
        try:
            import_module(name)
        except Exception as error:
            raise GraderError(
                f"The assignment preloads '{name}', which cannot be imported here ({error}). "
                "Install it, or take it out of `preload` in the rubric."
            ) from error
    frameworks.prepare_torch()
    request_loop.prepare_process()
    sys.dont_write_bytecode = True


def _compile_libraries() -> None:
    """uv installs no bytecode, and confined code can save none: each import would use up a student's time."""
    for file in _SLOW_TO_COMPILE:
        spec = find_spec(file.partition("/")[0])
        if spec and spec.origin:
            source = Path(spec.origin).parent.parent / file
            if os.access(source.parent, os.W_OK) and not Path(cache_from_source(str(source))).exists():
                import subprocess

                module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                subprocess.run([sys.executable, "-P", "-c", f"import {module}"], check=False)
