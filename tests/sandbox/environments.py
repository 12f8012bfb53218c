"""Commands that run another command as a different kind of machine or user would.

`python environments.py STEP,STEP COMMAND...` takes the steps, then becomes the command.
"""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

RUNSC = ["runsc", "--network=none", "--ignore-cgroups", "do"]
NOBODY = 65534


def build_command_prefix(*steps):
    return [sys.executable, __file__, ",".join(steps)]


@contextmanager
def create_world_writable_directory():
    """A directory that is open to every user, unlike pytest's."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name)


@cache
def _can_run(*command):
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which(command[0]):
        return False
    return subprocess.run([*command, "true"], capture_output=True).returncode == 0


def require_root():
    if not _can_run("unshare", "--mount"):
        pytest.skip("needs root, with mount namespaces")


def require_runsc():
    if not _can_run(*RUNSC):
        pytest.skip("needs runsc, and root")


def _deny_syscall(name, error_number):
    import pyseccomp

    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(error_number), name)
    rules.load()


def disable_landlock():
    _deny_syscall("landlock_create_ruleset", errno.ENOSYS)


def disable_mounts():
    """As in a Docker container."""
    _deny_syscall("unshare", errno.EPERM)


def find_required_directories():
    """Return the repository and Python's prefixes, under each path in the interpreter's symlink chain."""
    executable = Path(sys.executable)
    repository = Path(__file__).parents[2]  # This file runs as a script, without `tests` on `sys.path`.
    directories = {Path(sys.base_prefix), Path(sys.prefix), repository}
    while executable.is_symlink():
        executable = Path(os.path.normpath(executable.parent / executable.readlink()))
        directories.add(executable.parent.parent)
    return sorted(directories | {path.resolve() for path in directories})


def make_paths_traversable():
    """Under runsc, which forgets it afterwards, let every user reach Python and the current directory."""
    assert b"gVisor" in subprocess.check_output("dmesg")
    for path in (*find_required_directories(), Path.cwd()):
        for parent in path.parents:
            parent.chmod(parent.stat().st_mode | 0o001)


def drop_privileges():
    """Become nobody. Python may lie in root's home, so first give this process alone a way to it."""
    from grader.sandbox.confinement.syscalls import get_libc_function

    mount, bind, private_tree = get_libc_function("mount"), 1 << 12, 1 << 18 | 1 << 14
    get_libc_function("unshare")(0x20000)
    mount(b"none", b"/", None, private_tree, None)
    required_paths = find_required_directories()
    for path, descriptor in [(path, os.open(path, os.O_PATH)) for path in required_paths]:
        for parent in reversed(path.parents):
            if parent.exists() and not parent.stat().st_mode & 1:
                mount(b"tmpfs", bytes(parent), b"tmpfs", 0, b"mode=755")
        if not path.exists():
            path.mkdir(parents=True)
            mount(f"/proc/self/fd/{descriptor}".encode(), bytes(path), None, bind, None)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    os.environ |= {"HOME": "/nonexistent", "USER": "nobody", "LOGNAME": "nobody"}


if __name__ == "__main__":
    for step in sys.argv[1].split(","):
        globals()[step]()
    os.execvp(sys.argv[2], sys.argv[2:])
