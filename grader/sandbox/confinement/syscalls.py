"""Small wrappers of system calls."""

import ctypes
import os
import sys
from collections.abc import Callable

_LIBC = ctypes.CDLL(None, use_errno=True)


def get_libc_function(name: str) -> Callable[..., int]:
    """Return a wrapper of the C function `name` that raises OSError.

    Resolving it early saves each fork the lookup.
    """
    function = getattr(_LIBC, name, None)

    def call(*arguments: object) -> int:
        if function is None:
            raise OSError(f"this system has no {name}()")
        result: int = function(*arguments)
        if result < 0:
            raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
        return result

    return call


prctl = get_libc_function("prctl")


def run_in_fork(target: Callable[[], None]) -> int:
    """Run `target` in a child process that exits afterwards, and return the child's pid."""
    if pid := os.fork():
        return pid
    try:
        target()
        os._exit(0)
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(1)


def list_descriptors_except(excluded_fd: int) -> list[int]:
    """Return the open descriptors other than 0, 1, 2 and `excluded_fd`.

    Call it before confinement, which denies /dev/fd.
    """
    return [
        descriptor
        for descriptor in map(int, os.listdir("/dev/fd"))  # noqa: PTH208
        if descriptor > 2 and descriptor != excluded_fd
    ]


def close_descriptors(descriptors: list[int]) -> None:
    for descriptor in descriptors:  # Unlike close(), closerange() ignores the listing's closed descriptor.
        os.closerange(descriptor, descriptor + 1)
