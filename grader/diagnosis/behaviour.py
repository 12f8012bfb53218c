"""Detects causes from how a function fails to return a value, or from the order of its inputs and outputs."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from grader.diagnosis.function_evidence import Cause, FunctionEvidence, Observation
from grader.diagnosis.known_mistakes import CustomProbe
from grader.diagnosis.probes import Answer
from grader.execution.call_log import build_call_sequence
from grader.execution.comparison import to_numeric_array

_SIGNATURE_ERROR = re.compile(
    r"\(\) (takes|missing \d+ required|got an unexpected keyword|got multiple values)"
)
_MAX_RETURNED_VALUES = 5


def detect_missing_result(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if the function returns None or raises a recognised exception."""
    name = f"`{evidence.name}`"
    qualifier = "" if len(evidence.wrong_observations) == len(evidence.observations) else " for some inputs"
    signature = f"`{evidence.name}({', '.join(evidence.parameters)})`"
    causes = (
        Cause(
            "printed_not_returned",
            f"{name} prints its answer, but returns None. Use `return`.",
            lambda observation: _returns_none(observation) and _prints_expected_value(observation),
        ),
        Cause(
            "no_return",
            f"{name} returns None{qualifier}. Every path through it needs a `return` with a value.",
            _returns_none,
        ),
        Cause(
            "undefined_name",
            f"{name} reads a variable on a path where nothing has been assigned to it.",
            lambda observation: observation.actual.raised_any("UnboundLocalError"),
        ),
        Cause(
            "undefined_name",
            f"{name} uses a name that is not defined. Is it misspelt, or not imported?",
            lambda observation: observation.actual.raised_any("NameError"),
        ),
        Cause(
            "wrong_signature",
            f"{name} does not take the arguments that the task gives it: {signature}.",
            _rejects_arguments,
        ),
        Cause(
            "division_by_zero",
            f"{name} divides by zero. See what the task asks for in that case.",
            lambda observation: observation.actual.raised_any("ZeroDivisionError"),
        ),
    )
    return next((c for c in causes if all(map(c.is_shown_by, evidence.wrong_observations))), None)


def detect_undefined_name(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if some wrong call reaches an undefined name, whatever is wrong with the others."""
    cause = Cause(
        "undefined_name",
        f"For some inputs, `{evidence.name}` uses a name that has no value there.",
        lambda observation: observation.actual.raised_any("NameError"),
    )
    return cause if any(map(cause.is_shown_by, evidence.wrong_observations)) else None


def _returns_none(observation: Observation) -> bool:
    return observation.actual.raised is None and observation.actual.value is None


def _rejects_arguments(observation: Observation) -> bool:
    raised = observation.actual.raised
    is_type_error = observation.actual.raised_any("TypeError")
    return bool(raised and is_type_error and not raised.location and _SIGNATURE_ERROR.search(raised.message))


def _prints_expected_value(observation: Observation) -> bool:
    expected = to_numeric_array(observation.expected.value)
    if expected is None or not expected.size:
        return (
            bool(observation.actual.output) and str(observation.expected.value) in observation.actual.output
        )
    printed_numbers = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", observation.actual.output), float)
    return bool(
        np.isclose(
            printed_numbers[:, None], expected.flat[0] * np.array([1, 100]), rtol=1e-2, atol=6e-3
        ).any()
    )


def is_non_finite(answer: Answer) -> bool:
    """Return whether `answer` contains NaN or infinity, or is an arithmetic or domain error."""
    if answer.raised:
        return answer.raised_any("ArithmeticError") or bool(
            re.search("math domain|expected a positive", answer.raised.message)
        )
    parts = answer.value if isinstance(answer.value, tuple) else (answer.value,)
    return any(array is not None and not np.isfinite(array).all() for array in map(to_numeric_array, parts))


def detect_non_finite(evidence: FunctionEvidence) -> Cause | None:
    correct_observations = [observation for observation in evidence.observations if not observation.is_wrong]
    if not correct_observations or not all(
        is_non_finite(o.actual) and not is_non_finite(o.expected) for o in evidence.wrong_observations
    ):
        return None

    def is_shown_by(example: Observation) -> bool:
        return is_non_finite(example.actual)

    name = f"`{evidence.name}`"
    if evidence.check_kind == "stability" or min(
        map(_get_max_magnitude, evidence.wrong_observations)
    ) > 3 * max(map(_get_max_magnitude, correct_observations)):
        message = f"{name} is right on ordinary inputs, but gives NaN, infinity or an error on extreme ones."
        return Cause(
            "not_finite_at_extremes", f"{message} Look at each `exp`, `log` and division.", is_shown_by
        )
    if evidence.check_kind == "edge":
        message = f"{name} is right on ordinary inputs, but gives NaN or infinity in an edge case."
        return Cause(
            "not_finite_at_edge", f"{message} Look for a division by zero or the log of zero.", is_shown_by
        )
    return None


def _get_max_magnitude(observation: Observation) -> float:
    arrays = map(to_numeric_array, observation.arguments.values())
    return max((float(np.abs(array).max(initial=0)) for array in arrays if array is not None), default=0)


def detect_swapped_results(evidence: FunctionEvidence) -> Cause | None:
    def is_right(observation: Observation, values: tuple[object, ...]) -> bool:
        return evidence.answer_key.are_equivalent(observation.probe, Answer(values), observation.expected)

    message = "returns the right values in the wrong order: swap values {} and {}."
    return _find_swap(evidence, evidence.observations, is_right, message)


def detect_swapped_shapes(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if two returned values have each other's shape, even if one is also wrong."""

    def has_expected_shapes(observation: Observation, values: tuple[object, ...]) -> bool:
        expected = _get_part_shapes(observation.expected.value)
        actual = _get_part_shapes(observation.actual.value)
        return None not in expected and actual not in ([], expected) and _get_part_shapes(values) == expected

    message = "returns its values in the wrong order: the shapes show that values {} and {} are swapped."
    return _find_swap(evidence, evidence.wrong_observations, has_expected_shapes, message)


def _find_swap(
    evidence: FunctionEvidence,
    observations: list[Observation],
    matches: Callable[[Observation, tuple[object, ...]], bool],
    message: str,
) -> Cause | None:
    """Return the cause if `matches` accepts all `observations` with the same two returned values swapped."""
    expected = evidence.wrong_observations[0].expected.value
    if not isinstance(expected, tuple) or len(expected) > _MAX_RETURNED_VALUES:
        return None

    def is_shown_by(first: int, second: int, observation: Observation) -> bool:
        actual = observation.actual.value
        if not isinstance(actual, tuple | list) or len(values := list(actual)) != len(expected):
            return False
        values[first], values[second] = values[second], values[first]
        return matches(observation, tuple(values))

    for first, second in combinations(range(len(expected)), 2):
        if all(is_shown_by(first, second, observation) for observation in observations):
            text = f"`{evidence.name}` {message.format(first + 1, second + 1)}"
            return Cause("returned_values_swapped", text, partial(is_shown_by, first, second))
    return None


def detect_wrong_value_count(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if the task always returns a tuple of n values, and the function another number."""

    def count_values(answer: Answer) -> int:
        return 0 if answer.raised else len(answer.value) if isinstance(answer.value, tuple | list) else 1

    def has_wrong_count(observation: Observation) -> bool:
        expected = observation.expected.value
        is_record = isinstance(expected, tuple) and len(set(_get_part_shapes(expected))) > 1
        counts = count_values(observation.actual), count_values(observation.expected)
        return is_record and counts == (actual_count, expected_count)

    first = evidence.wrong_observations[0]
    actual_count, expected_count = count_values(first.actual), count_values(first.expected)
    if actual_count in (0, expected_count) or not all(map(has_wrong_count, evidence.observations)):
        return None
    message = (
        f"`{evidence.name}` returns {actual_count} value{'s' * (actual_count > 1)}, but the task asks for a "
        f"tuple of {expected_count}."
    )
    return (
        Cause("wrong_value_count", message, has_wrong_count) if actual_count <= _MAX_RETURNED_VALUES else None
    )


def detect_wrong_item_order(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if every wrong answer is a permutation of the expected list or vector."""

    def is_permutation(observation: Observation) -> bool:
        actual, expected = observation.actual.value, observation.expected.value
        if type(actual) is np.ndarray and type(expected) is np.ndarray and actual.ndim == expected.ndim == 1:
            actual, expected = actual.tolist(), expected.tolist()
        if type(actual) is not list or type(expected) is not list:
            return False
        return Counter(map(repr, actual)) == Counter(map(repr, expected))

    if not all(map(is_permutation, evidence.wrong_observations)):
        return None
    qualifier = "" if len(evidence.wrong_observations) == len(evidence.observations) else "For some inputs, "
    message = f"{qualifier}`{evidence.name}` returns the right items in the wrong order."
    return Cause("wrong_order", message, is_permutation)


def _get_part_shapes(value: object) -> list[tuple[int, ...] | None]:
    parts = map(to_numeric_array, value if isinstance(value, tuple) else ())
    return [None if part is None else part.shape for part in parts]


def detect_parameter_order(evidence: FunctionEvidence) -> Cause | None:
    """Return the cause if the function has the task's parameters at other positions, among any faults."""
    expected_names, name = list(evidence.parameters), evidence.name
    request = build_call_sequence(name, (), {})[0]._replace(operation="parameters")
    answer = evidence.query_student((request,)) if len(expected_names) > 1 else None
    try:
        names = [entry[0] for entry in answer.value[0]]["." in name :] if answer else []
        moved_indices = [
            index for index, item in enumerate(expected_names) if item in names and names.index(item) != index
        ]
        # One moved name may be the student's own name for another parameter.
        if len(moved_indices) < (2 if len(names) == len(expected_names) else 1):
            return None
    except (TypeError, LookupError):  # The sandbox may send anything.
        return None

    def passes_by_position(observation: Observation) -> bool:
        probe = observation.probe
        return not isinstance(probe, CustomProbe) and len(probe[-1].decode_arguments()[0]) > moved_indices[0]

    if not all(map(passes_by_position, evidence.wrong_observations)):
        return None
    signature = f"{name}({', '.join(expected_names)})"
    message = f"`{name}` lists its parameters in another order than the task: `{signature}`."
    if set(names) != set(expected_names):
        moved_name = expected_names[moved_indices[0]]
        message = f"`{name}` takes `{moved_name}` at another position than the task: `{signature}`."
    return Cause("parameter_order", message)


def detect_state_between_calls(evidence: FunctionEvidence) -> Cause | None:
    observation = evidence.wrong_observations[0]
    if not observation.arguments or observation.actual.raised:
        return None
    first, second = (evidence.query_student(observation.probe, again=True) for _ in range(2))
    if not first or not second or evidence.answer_key.are_equivalent(observation.probe, first, second):
        return None
    message = (
        f"`{evidence.name}` gives different answers to the same call: it keeps something from one "
        "call to the next."
    )
    return Cause(
        "state_between_calls", f"{message} Look for a global variable or a default argument that it changes."
    )
