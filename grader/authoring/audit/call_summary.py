"""Summarize the reference's call log. Runs inside a judge process."""

import copy
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from grader.authoring.audit.trials import KnownMistake
from grader.execution.comparison import close
from grader.grading.context import GradingContext
from grader.grading.course_modules import load_reference_copy

_DEPRECATION_CATEGORIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


class CallSummary(NamedTuple):
    """What the checks ask of the reference."""

    graded_names: tuple[str, ...]
    variables: tuple[str, ...]
    run_all: bool
    mistakes: list[KnownMistake]
    tolerances: dict[str, tuple[float, float]]  # rtol and atol, by check.
    public_answers: dict[str, dict[bytes, bytes]]
    never_negative_parameters: list[tuple[str, str]]  # A function and its parameter.
    deprecations: list[str]


def summarize_calls(context: GradingContext) -> CallSummary:
    baseline = context.baseline
    checks = [check for question in context.suite.questions.values() for check in question]
    public_answers: dict[str, dict[bytes, bytes]] = defaultdict(dict)
    for check in checks:
        for record, _, reply, is_plain in baseline.calls.get(check.id, ()) if check.public else ():
            is_direct_call = (
                record.operation == "call" and record.receiver_index < 0 and len(record.path) == 1
            )
            if is_direct_call and is_plain and reply and reply.kind == "value":
                public_answers[record.label][record.payload] = reply.value
    return CallSummary(
        baseline.plan.names,
        baseline.plan.variables,
        baseline.plan.run_all,
        [KnownMistake(m.number, m.name, m.code, _get_definition_line(m.function)) for m in context.mistakes],
        {check.id: (check.tolerances.rtol, check.tolerances.atol) for check in checks},
        dict(public_answers),
        _find_never_negative_parameters(context),
        _collect_deprecations(context),
    )


def _get_definition_line(function: Any) -> int | None:
    code = getattr(function, "__code__", None)
    return code.co_firstlineno if code and code.co_filename.endswith("mistakes.py") else None


def _find_never_negative_parameters(context: GradingContext) -> list[tuple[str, str]]:
    """Return the arrays that could be wrapped in abs() unnoticed, although their signs matter."""
    baseline = context.baseline
    calls_by_parameter: dict[tuple[str, Any], list[tuple[Any, Any, Any]]] = defaultdict(list)
    for question, checks in context.suite.questions.items():
        records = [
            call.call_record for check in checks if check.weight for call in baseline.calls.get(check.id, ())
        ]
        for record in records:
            if record.operation == "call" and any(
                map(record.targets_name, baseline.names_by_question[question])
            ):
                args, kwargs = record.decode_arguments()
                for key, value in (*enumerate(args), *kwargs.items()):
                    if isinstance(value, np.ndarray) and value.dtype.kind in "if" and value.size:
                        calls_by_parameter[record.label, key].append((value, args, kwargs))
    candidates, signed_parameters = [], set()
    for (name, key), calls in calls_by_parameter.items():
        parameters = list(baseline.parameters.get(name, ()))
        parameter = key if isinstance(key, str) else [*parameters[key:], f"argument {key + 1}"][0]
        values = np.concatenate([value.ravel() for value, _, _ in calls])
        is_integral = (values == values.round()).all()
        if (values < 0).any():
            signed_parameters.add((name, parameter))
        # Whole numbers from zero are labels, counts or indices.
        elif not (is_integral and values.min() == 0) and _sign_matters(context, name, key, *calls[0]):
            candidates.append((name, parameter))
    return [use for use in dict.fromkeys(candidates) if use not in signed_parameters]


def _sign_matters(
    context: GradingContext, name: str, key: int | str, value: Any, args: Any, kwargs: Any
) -> bool:
    """Whether the reference accepts the negated array, and gives another answer for it."""
    function = getattr(context.reference_module, name, None)
    if function is None or isinstance(function, type):
        return True
    negated_args = [-value if index == key else argument for index, argument in enumerate(args)]
    negated_kwargs = {keyword: -value if keyword == key else argument for keyword, argument in kwargs.items()}
    try:
        with np.errstate(invalid="raise"), warnings.catch_warnings(action="ignore"):
            negated_result = function(*copy.deepcopy(negated_args), **copy.deepcopy(negated_kwargs))
            return not close(negated_result, function(*args, **kwargs))
    except Exception:
        return False


def _collect_deprecations(context: GradingContext) -> list[str]:
    messages = list(context.baseline.warnings)
    category_names = {f"builtins.{category.__name__}" for category in _DEPRECATION_CATEGORIES}
    replies = [call.reply for calls in context.baseline.calls.values() for call in calls if call.reply]
    messages += [w.message for reply in replies for w in reply.warnings if category_names & set(w.mro_names)]
    if context.reference_module:
        with warnings.catch_warnings(record=True, action="always") as captured_warnings:
            load_reference_copy(context.assignment, "audited")
        messages += [
            str(warning.message)
            for warning in captured_warnings or ()
            if issubclass(warning.category, _DEPRECATION_CATEGORIES)
        ]
    return sorted({" ".join(message.split()) for message in messages})
