"""Plots and figures for the report. Both come from a process that has received no hidden input."""

import io
from functools import lru_cache

import numpy as np

from grader.diagnosis.probes import Answer
from grader.execution.comparison import reshape_if_compatible, to_numeric_array
from grader.execution.proxy import get_top_level_address, perform_operation
from grader.execution.session import MissingNameError
from grader.grading.check_round import CheckRound
from grader.models.result import Curve, Picture, Plot
from grader.rpc import codec
from grader.sandbox.errors import SandboxCrashError, SandboxTimeoutError

_MAX_POINTS = 400
_MAX_CACHED_ANSWER_BYTES = 1 << 16
_MAX_SIDE_PIXELS = 2000


def build_plots(check_round: CheckRound, question: str, dependencies: list[str]) -> tuple[Plot, ...]:
    """Return the plots of `question`. A title names the `dependencies` that the reference replaced."""
    replaced_names = [name for name in dependencies if name in check_round.replaced_names]
    suffix = f", if your {' and '.join(replaced_names)} were right" if replaced_names else ""
    answer_key = check_round.context.diagnosis.answer_key
    plots = []
    for spec in answer_key.registry.plots.get(question, ()):
        actual, expected = (
            _to_curve(check_round.query_public(spec.probe)),
            _to_curve(answer_key.get_expected(spec.probe)),
        )
        if actual and expected:
            plots.append(Plot(spec.title + suffix, spec.x_label, spec.y_label, actual, expected))
    return tuple(plots)


def _to_curve(answer: Answer | None) -> Curve | None:
    if answer is None or answer.raised:
        return None
    if len(answer.encoded) <= _MAX_CACHED_ANSWER_BYTES:
        return _decode_curve(answer.encoded)
    return _build_curve(answer.value)


@lru_cache(maxsize=256)  # Students who are right, or wrong in one way, all have the same curve.
def _decode_curve(encoded: bytes) -> Curve | None:
    return _build_curve(codec.decode(encoded))


def _build_curve(value: object) -> Curve | None:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return None
    x, y = (
        None if (array := to_numeric_array(axis)) is None else reshape_if_compatible(array, (-1,))
        for axis in value
    )
    if x is None or y is None or x.shape != y.shape or "c" in (x.dtype.kind, y.dtype.kind):
        return None
    indices = np.flatnonzero((abs(x) < 1e100) & (abs(y) < 1e100))
    indices = indices[:: len(indices) // _MAX_POINTS + 1]
    return Curve(tuple(x[indices].tolist()), tuple(y[indices].tolist())) if len(indices) > 1 else None


def render_figure(check_round: CheckRound, name: str, title: str) -> tuple[Picture, ...]:
    session = check_round.session
    session.begin_check(0, check_round.context.assignment.rubric.limits.load_seconds, hidden=False)
    try:
        pixels = (
            None
            if session.tainted
            else perform_operation(get_top_level_address(session, name), "figure_pixels")
        )
    except (Exception, SystemExit, MissingNameError, SandboxTimeoutError, SandboxCrashError):
        return ()
    if not isinstance(pixels, np.ndarray) or pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        return ()
    height, width, _ = pixels.shape
    if not (0 < height <= _MAX_SIDE_PIXELS and 0 < width <= _MAX_SIDE_PIXELS):
        return ()
    from PIL import Image  # Installed with matplotlib, which drew the figure.

    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png", compress_level=3)
    return (Picture(title, buffer.getvalue()),)
