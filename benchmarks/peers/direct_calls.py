"""A lower bound on any grader's cost: the checks' calls, made directly in one warm process."""

import contextlib
import functools
import io
import runpy
import time
import warnings
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from benchmarks.classes import Sample
from benchmarks.peers.peer import Suite, to_script


def measure_direct_calls(suite: Suite, samples: Sequence[Sample]) -> tuple[float, dict[str, bool]]:
    """Return the CPU time inside the submissions' functions, and whether each passes every check.

    Compiling a submission and its top-level code are not counted.
    """
    checks = runpy.run_path(str(suite.directory / "checks.py"))["CHECKS"]
    oracle = SimpleNamespace(**runpy.run_path(str(suite.directory / "numpy_oracle.py")))
    cpu_seconds = 0.0

    def wrap_with_timer(function: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(function)
        def call(*args: object, **kwargs: object) -> object:
            nonlocal cpu_seconds
            start = time.process_time()
            try:
                return function(*args, **kwargs)
            finally:
                cpu_seconds += time.process_time() - start

        return call

    has_full_score = {}
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        for sample in samples:
            namespace: dict[str, Any] = {"__name__": "logreg"}
            exec(to_script(sample), namespace)
            student = SimpleNamespace(
                **{key: wrap_with_timer(namespace[key]) for key in suite.group_by_question()}
            )
            has_full_score[sample.student] = True
            for check in checks.values():
                try:
                    check.run(student, oracle)
                except Exception:
                    has_full_score[sample.student] = False
    return cpu_seconds, has_full_score
