"""A chroot built from bind mounts: only the paths that student code may read, and the scratch directories."""

import ctypes
import os
from contextlib import suppress
from pathlib import Path

from grader.sandbox.confinement import paths
from grader.sandbox.confinement.syscalls import get_libc_function

_unshare, _mount, _umount = (
    get_libc_function("unshare"),
    get_libc_function("mount"),
    get_libc_function("umount2"),
)
_NEW_MOUNT_NAMESPACE, _DETACH = 0x20000, 2
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
_PRESERVED_MOUNT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # A remount may not clear these.


class ChrootJail:
    """Raises OSError where mounts are not allowed."""

    def __init__(self, root: Path, view: paths.FilesystemView):
        _unshare(_NEW_MOUNT_NAMESPACE)
        _mount_recursively("none", Path("/"), _PRIVATE)
        self._mount_directory = root / "jail"
        self._mount_directory.mkdir()
        original_directory = Path.cwd()
        original_umask = os.umask(0o066)  # Intermediate directories cannot be listed.
        try:
            _mount_path("tmpfs", self._mount_directory, 0, "mode=755")
            (self._mount_directory / "root").mkdir()
            os.chdir(self._mount_directory / "root")
            self._root_fd = os.open(".", os.O_RDONLY)
            # Older gVisor shows mounts to every process, and makes none read-only. This second tmpfs leaves
            # no path into the jail, so removing the scratch directories can never remove the libraries.
            _mount_path("tmpfs", self._mount_directory, 0, "mode=0")
            _populate_jail(root, view)
        except OSError:
            self.close()
            raise
        finally:
            os.chdir(original_directory)
            os.umask(original_umask)

    def enter(self) -> None:
        os.fchdir(self._root_fd)
        os.chroot(".")

    def close(self) -> None:
        for _ in ("cover", "jail"):
            with suppress(OSError):
                _umount(bytes(self._mount_directory), _DETACH)


def _populate_jail(root: Path, view: paths.FilesystemView) -> None:
    """Mount each path in `view` at its usual location, relative to the current directory."""
    for path in view.readable_paths:
        for link in _find_symlinks(path):
            if not _to_jail_path(link).is_symlink():
                _to_jail_path(link).parent.mkdir(parents=True, exist_ok=True)
                _to_jail_path(link).symlink_to(os.path.relpath(link.resolve(), link.parent))
    for path in paths.remove_nested_paths(
        path.resolve() for path in (*view.readable_paths, Path(os.devnull))
    ):
        _mount_recursively(path, _create_mount_point(path), _BIND)
        with suppress(OSError):  # File modes keep the libraries safe too; this also stops access times.
            preserved_flags = os.statvfs(path).f_flag & _PRESERVED_MOUNT_FLAGS
            _mount_path("none", _to_jail_path(path), _REMOUNT | _BIND | _READ_ONLY | preserved_flags)
    # scikit-learn looks up the loaded libraries here. gVisor's real /proc would show others' environments.
    maps = Path("/proc/self/maps")
    _create_mount_point(maps).write_bytes(maps.read_bytes())
    _to_jail_path(maps).chmod(0o444)
    Path("nothing").touch(0)
    for path in filter(Path.exists, view.hidden_paths):
        if path.is_dir():
            _mount_path("tmpfs", _to_jail_path(path), 0, "mode=0")
        else:
            _mount_path("nothing", _to_jail_path(path), _BIND)
    _mount_path(root, _create_mount_point(root), _BIND)


def _to_jail_path(path: Path) -> Path:
    return path.relative_to("/")


def _create_mount_point(path: Path) -> Path:
    mount_point = _to_jail_path(path)
    if not mount_point.exists():
        mount_point.parent.mkdir(parents=True, exist_ok=True)
        (mount_point.mkdir if path.is_dir() else mount_point.touch)()
    return mount_point


def _find_symlinks(path: Path) -> list[Path]:
    """Return the resolved location of each symbolic link among the components of `path`."""
    return [
        component.parent.resolve() / component.name
        for component in (path, *path.parents)
        if component.is_symlink()
    ]


def _mount_path(source: Path | str, target: Path, flags: int, options: str = "") -> None:
    _mount(os.fsencode(source), bytes(target), b"tmpfs", ctypes.c_ulong(flags), options.encode())


def _mount_recursively(source: Path | str, target: Path, flags: int) -> None:
    try:
        _mount_path(source, target, flags | _RECURSIVE)
    except OSError:  # Older gVisor has no recursive mounts.
        _mount_path(source, target, flags)
