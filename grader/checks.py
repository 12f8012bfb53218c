"""Helpers for an assignment's checks, mistakes.py and feedback.py."""

import inspect
import re
from collections.abc import Callable
from typing import Any, SupportsFloat, TypeVar

import numpy as np

from grader.diagnosis import known_mistakes
from grader.execution import proxy
from grader.execution.comparison import (
    Array,
    Difference,
    MismatchError,
    close,
    reshape_if_compatible,
    to_numeric_array,
)
from grader.execution.doctest_checks import assert_doctest
from grader.execution.fixtures import current_run, get_current_run
from grader.execution.imported_helpers import (
    award_points,
    check_submitted_files,
    pass_set_leaderboard_value,
    pass_set_score,
)
from grader.execution.notebook_checks import at_cell, call_with_variables, require_import
from grader.execution.script_checks import run_script
from grader.execution.value_formatting import ExpectedShape
from grader.worker.figures import describe_figure

__all__ = [
    "adopt_mistake",
    "as_array",
    "assert_doctest",
    "at_cell",
    "award_points",
    "call_with_variables",
    "check_submitted_files",
    "close",
    "examples",
    "figure_data",
    "mistake",
    "pass_set_leaderboard_value",
    "pass_set_score",
    "plot",
    "probe",
    "report_metric",
    "require_import",
    "run_script",
    "same_answer",
    "set_credit",
    "type_names",
]

F = TypeVar("F", bound=Callable[..., Any])


def as_array(value: object, shape: tuple[int, ...] | int) -> Array:
    """Return `value` as a float array of `shape`, from any equivalent form. -1 matches any length."""
    __tracebackhide__ = True
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    array = to_numeric_array(value)
    reshaped = None if array is None or array.dtype.kind == "c" else reshape_if_compatible(array, shape)
    if array is None or reshaped is None:
        expected = ExpectedShape(
            f"an array of shape {shape}".replace("-1", "any") if shape else "a single number"
        )
        raise MismatchError(
            Difference("kind" if array is None else "shape", value, expected), value, expected
        )
    if run := current_run.get(None):
        run.reshaped |= array.size > 1 and array.shape != reshaped.shape
    return reshaped


def set_credit(fraction: SupportsFloat, message: str = "", *, show_hidden: bool = False) -> None:
    """Give the running check `fraction` (0 to 1) of its weight, even if it fails later. The last call wins.

    Only staff see the `message` of a hidden check, which may quote its inputs, unless `show_hidden` is set.
    """
    run = get_current_run()
    run.award = run.award.with_credit(fraction, message, show_hidden)


def report_metric(name: str, value: SupportsFloat | str, *, lower_is_better: bool = False) -> None:
    """Report `value` to the student, the leaderboard and the question's `score`. NaN fails the check."""
    __tracebackhide__ = True
    run = get_current_run()
    run.award = run.award.with_metric(name, value, lower_is_better)


def type_names(answer: object) -> list[str]:
    """Return the classes of `answer` as "module.Class", in method resolution order."""
    if proxy.is_proxy(answer):
        return list(map(str, proxy.apply_operation("type_names", answer)))
    return [f"{value_type.__module__}.{value_type.__name__}" for value_type in type(answer).__mro__[:-1]]


def figure_data(figure: object) -> Any:
    """Return the data and labels of a matplotlib figure or axes."""
    # `plot` gives a list of lines, and `subplots` a pair or a grid.
    parts = figure.ravel().tolist() if isinstance(figure, np.ndarray) else figure
    first, *others = parts if isinstance(parts, list | tuple) and parts else [parts]
    if (run := current_run.get(None)) and run.check.shared:
        return describe_figure(first, *others)
    return proxy.apply_operation("figure_data", first, *others)


def mistake(name: str, code: str, *, stability: bool = False) -> Callable[[F], F]:
    """Register an incorrect implementation of `name`. Its docstring is the student's feedback."""

    def register(function: F) -> F:
        mistakes = known_mistakes.get_active_registry().mistakes
        same_code_messages = [
            other.message for other in mistakes if other.code == code and other.name == name
        ]
        same_code_messages += [other.message for other in mistakes if other.code == code]
        explanation = function.__doc__ != type(function).__doc__ and function.__doc__  # Not `partial`'s own.
        message = " ".join(inspect.cleandoc(explanation or "".join(same_code_messages[:1])).split())
        if not message:
            raise ValueError(f"the mistake '{code}' needs a docstring that explains it")
        mistakes.append(known_mistakes.Mistake(len(mistakes), name, code, message, stability, function))
        return function

    return register


def adopt_mistake(question: str, group: str, *, code: str, message: str) -> None:
    """Give `message` to each student whose patch for `question` is in `group`, an id from the class page."""
    if not re.fullmatch("[0-9a-f]{8}", group):
        raise ValueError(f"'{group}' is not the id of a patch group, which has 8 hexadecimal digits")
    adopted = known_mistakes.AdoptedMistake(code, " ".join(message.split()))
    known_mistakes.get_active_registry().adopted_mistakes[question, group] = adopted


def same_answer(name: str) -> Callable[[F], F]:
    """Declare when two answers of `name` are equally right: `function(a, b, *arguments) -> bool`."""

    def register(function: F) -> F:
        known_mistakes.get_active_registry().equivalences[name] = function
        return function

    return register


def examples(name: str, *calls: tuple[Any, ...], stability: bool = False) -> None:
    """Declare small arguments, the smallest first, with which a report can show a failure of `name`."""
    if not all(isinstance(call, tuple) for call in calls):
        raise TypeError(f"each example of '{name}' must be a tuple of arguments, such as (2.0,)")
    known_mistakes.get_active_registry().examples.setdefault((name, stability), []).extend(calls)


def probe(name: str) -> Callable[[F], F]:
    """Declare `function(solution) -> plain data`, equal for all right solutions, to match mistakes by."""

    def register(function: F) -> F:
        registry = known_mistakes.get_active_registry()
        registry.probes.setdefault(name, []).append(registry.register_probe(function))
        return function

    return register


def plot(question: str, title: str, *, x: str = "", y: str = "") -> Callable[[F], F]:
    """Declare `function(solution) -> (xs, ys)`, which the report draws over the reference's curve."""

    def register(function: F) -> F:
        registry = known_mistakes.get_active_registry()
        registry.plots.setdefault(question, []).append(
            known_mistakes.PlotSpec(title, x, y, registry.register_probe(function))
        )
        return function

    return register
