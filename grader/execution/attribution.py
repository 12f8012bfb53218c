"""Inspects a check's exceptions for failures that its verdict alone would misattribute."""

import dis
import subprocess
import traceback

from grader.rpc.exceptions import is_solution_error

_ENVIRONMENT_ERRORS = (OSError, EOFError, MemoryError, ImportError, subprocess.SubprocessError)
# An exception that passes through one of these functions is about a file or an environment variable.
_READERS = {
    "json": {"load"},
    "tomllib": {"load"},
    "yaml": {"load"},
    "numpy": {"load", "loadtxt", "genfromtxt"},
    "scipy": {"loadmat", "load_npz"},
    "pandas": {"read_csv", "read_table", "read_excel", "read_parquet", "read_pickle"},
    "pathlib": {"read_text"},
    "os": {"__getitem__"},
}
_NORMAL_EXITS = ("RETURN_VALUE", "YIELD_VALUE", "RESUME")


def find_environment_error(error: BaseException | None) -> BaseException | None:
    """Return the exception in the context chain of `error` that the check's own environment caused."""
    while error is not None:
        if not (is_solution_error(error) or isinstance(error, AssertionError)) and (
            isinstance(error, _ENVIRONMENT_ERRORS) or _is_from_reader(error)
        ):
            return error
        error = error.__context__
    return None


def _is_from_reader(error: BaseException) -> bool:
    return any(
        frame.f_code.co_name in _READERS.get(frame.f_globals.get("__name__", "").partition(".")[0], ())
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def is_from_raise_statement(error: BaseException) -> bool:
    """Return whether `error` arose within a `raise` statement, so that the check was failing anyway."""
    return any(
        (frame.line or "").startswith("raise ") for frame in traceback.extract_tb(error.__traceback__)[-1:]
    )


def has_ended_iteration(error: BaseException) -> bool:
    """Return whether an iterator such as `map` took `error`, a solution's StopIteration, for its own end.

    Call it after the check has finished. A traceback starts at the last frame that the exception reached.
    If that frame exited normally, Python code caught the exception; otherwise the interpreter consumed it.
    """
    if error.__traceback__ is None:  # `assertRaises` caught it, and removed the traceback.
        return False
    frame = error.__traceback__.tb_frame
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] not in _NORMAL_EXITS
