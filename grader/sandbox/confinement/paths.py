"""Which files students' code may read."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from grader.sandbox.startup import ENGINE_DIRECTORY, SandboxConfig, get_library_directories

_SYSTEM_PATHS = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/usr/share/fonts", "/usr/share/matplotlib", "/etc/matplotlibrc"),
    *("/etc/localtime", "/etc/mime.types", "/etc/os-release"),
    *(
        "/sys/fs/cgroup/cpu.max",
        "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
        "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    ),
    *("/sys/devices/system/cpu", "/proc/cpuinfo", "/dev/urandom", "/dev/zero"),
)


class FilesystemView(NamedTuple):
    readable_paths: list[Path]  # Unresolved: they may contain symbolic links.
    hidden_paths: list[Path]  # Resolved paths, each inside a readable directory.


def build_filesystem_view(settings: SandboxConfig) -> FilesystemView:
    """Return a view of Python, its libraries and the engine, hiding any course or private path
    inside them.
    """
    native_library_paths = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    conda_data_paths = (f"{sys.base_prefix}/share/{name}" for name in ("zoneinfo", "fonts"))
    candidates = {
        Path(path)
        for path in (*_SYSTEM_PATHS, *sys.path, *native_library_paths, *conda_data_paths)
        if Path(path).is_absolute()
    }
    readable_paths = sorted(
        path
        for path in {*candidates, *get_library_directories(), ENGINE_DIRECTORY}
        if os.access(path, os.R_OK)
    )
    resolved_paths = [path.resolve() for path in readable_paths]
    # A private directory may contain the Python installation, which must stay readable.
    private_paths = [*map(Path, settings.private_paths), *find_bundled_courses()]
    hidden_paths = [
        path
        for path in private_paths
        if any(path != root_path and path.is_relative_to(root_path) for root_path in resolved_paths)
    ]
    return FilesystemView(readable_paths, remove_nested_paths(hidden_paths))


def find_bundled_courses() -> list[Path]:
    """Return the courses that a wheel puts inside the engine."""
    return [
        file.parent for pattern in ("*", "*/*") for file in ENGINE_DIRECTORY.glob(f"{pattern}/course.yaml")
    ]


def remove_nested_paths(paths: Iterable[Path]) -> list[Path]:
    """Return `paths`, sorted, without any path that is inside another."""
    root_paths: list[Path] = []
    for path in sorted(set(paths)):
        if not (root_paths and path.is_relative_to(root_paths[-1])):
            root_paths.append(path)
    return root_paths
