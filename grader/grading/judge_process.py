"""The judge process. It reads pickled requests from its parent, never from a student."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
import warnings
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

from grader.config import Assignment
from grader.models.errors import GraderError, JudgeDiedError
from grader.sandbox import frameworks
from grader.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from grader.grading.context import LoadedAssignment

_RESTART_EXIT_STATUS = 7  # Exit status of a fork that asks to be replaced.


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    gc.disable()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    devnull = os.open(os.devnull, os.O_RDWR)
    os.dup2(devnull, 0)
    os.dup2(devnull, 1)
    try:
        assignment, trusted, private, core = pickle.load(requests)
    except EOFError:
        return
    launcher = None
    try:
        launcher = Launcher(
            preload=assignment.get_preloaded_modules(),
            limits=assignment.get_sandbox_limits(),
            trusted=trusted,
            private=private,
        )
        # These imports run in parallel with the fork server's.
        import grader.grading.judge  # noqa: F401 (or each fork would import it)
        from grader.grading.context import with_loaded_assignment

        def serve(loaded: "LoadedAssignment") -> None:
            frameworks.prepare_torch()
            _send_reply(replies, launcher.confinement)
            if core is not None:
                launcher.pin_to_core(core)
            _serve_from_forks(loaded, requests, replies)

        with_loaded_assignment(assignment, launcher, serve)
    except GraderError as error:
        _send_reply(replies, error)
    except OSError as error:
        _send_reply(
            replies, JudgeDiedError(f"The judge could not start: {error}. Is the temporary directory full?")
        )
    finally:
        if launcher:
            launcher.close()
    os._exit(0)


def _send_reply(replies: IO[bytes], message: object) -> None:
    with suppress(BrokenPipeError):  # The parent has exited; the next read gets EOF.
        replies.write(pickle.dumps(message))
        replies.flush()


def _serve_from_forks(loaded: "LoadedAssignment", requests: IO[bytes], replies: IO[bytes]) -> None:
    """Keep this process as it was after collection, and replace each fork that the checks have changed."""
    gc.freeze()
    gc.set_threshold(20_000)  # A submission makes thousands of objects, and hardly any cycles.
    gc.enable()
    if not frameworks.is_fork_safe():
        _serve_requests(loaded, requests, replies, is_forked=False)
        return
    # Libraries such as pyarrow start threads on import, and restart them in a fork.
    warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
    while True:
        if (child_pid := os.fork()) == 0:
            status = 1
            try:
                status = _serve_requests(loaded, requests, replies, is_forked=True)
            finally:
                os._exit(status)
        if os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1]) != _RESTART_EXIT_STATUS:
            return


def _serve_requests(
    loaded: "LoadedAssignment", requests: IO[bytes], replies: IO[bytes], *, is_forked: bool
) -> int:
    from grader.grading.context import build_context, compute_context

    context = None
    watchdog_timeout = _compute_watchdog_timeout(
        loaded.assignment, sum(map(len, loaded.suite.questions.values()))
    )
    while True:
        try:
            baseline, function, args, use_watchdog = pickle.load(requests)
        except EOFError:
            return 0
        if use_watchdog:
            faulthandler.dump_traceback_later(watchdog_timeout, exit=True, file=sys.__stderr__ or 2)
        outcome: Any
        try:
            if baseline:
                context = build_context(loaded, pickle.loads(baseline))
            context = context or compute_context(loaded)
            outcome = function(context, *args)
        except Exception as error:
            outcome = error
        faulthandler.cancel_dump_traceback_later()
        needs_restart = loaded.needs_restart()
        _send_reply(replies, (outcome, needs_restart, is_forked))
        if needs_restart:
            return _RESTART_EXIT_STATUS


def _compute_watchdog_timeout(assignment: Assignment, check_count: int) -> float:
    """Return the seconds after which a check itself must be hanging, since student code would have
    timed out.
    """
    rubric = assignment.rubric
    max_cpu_seconds = max(
        question.cpu_seconds or rubric.limits.cpu_seconds for question in rubric.questions.values()
    )
    return 60 + 4 * check_count * max_cpu_seconds + 60 * rubric.limits.load_seconds
