"""Tolerant comparison of an actual value with the expected one: type, then shape, then values."""

import math
from collections import deque
from collections.abc import KeysView, Mapping, ValuesView
from contextvars import ContextVar
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.execution.operator_trust import copy_data
from grader.execution.value_formatting import describe_type, format_value
from grader.rpc.codec_stdlib import get_class_member
from grader.rpc.codec_tensors import to_numpy
from grader.rpc.proxies import is_proxy

Array = NDArray[Any]
_MAX_DIMENSIONS = 32
_MAX_DENSE_SIZE = 50_000_000
_BASE_TYPES: tuple[Any, ...] = (set | frozenset, datetime, timedelta)  # pandas derives its times from these.


class Tolerances(NamedTuple):
    rtol: float = 1e-5
    atol: float = 1e-8

    def with_overrides(self, rtol: float | None, atol: float | None) -> "Tolerances":
        return Tolerances(self.rtol if rtol is None else rtol, self.atol if atol is None else atol)


active_tolerances: ContextVar[Tolerances] = ContextVar("active_tolerances", default=Tolerances())  # noqa: B039


class Difference(NamedTuple):
    aspect: str  # "kind", "shape" or "values"
    actual: object  # The parts that differ.
    expected: object
    location: str = ""

    def format_message(self) -> str:
        """Return a sentence that describes the difference and quotes the values."""
        subject = f"The answer's {self.location}" if self.location else "The answer"
        if self.aspect != "values":
            return f"{subject} is {describe_type(self.actual)}, but should be {describe_type(self.expected)}."
        return (
            f"{subject} is {format_value(self.actual, 12)}, but should be {format_value(self.expected, 12)}."
        )


class MismatchError(AssertionError):
    """A comparison failed. The message is formatted lazily, in `__str__`."""

    def __init__(self, difference: Difference, actual: object, expected: object, what: str = "") -> None:
        self.difference, self.actual, self.expected, self.what = difference, actual, expected, what

    def __str__(self) -> str:
        return self._message

    @cached_property
    def _message(self) -> str:
        message = self.difference.format_message()
        return f"For {self.what}: t{message[1:]}" if self.what else message


def to_plain_value(value: Any) -> Any:
    """Return the data that `value` holds, if it is a tensor, a masked array or a proxy for a container."""
    if is_proxy(value):
        value = list(value) if isinstance(value, KeysView) else copy_data(value)
        if is_proxy(value) and isinstance(value, Mapping):
            return dict(value.items())
        if is_proxy(value) and get_class_member(type(value), "__array__"):
            return np.asarray(value)
    if type(value) is np.ma.MaskedArray and value.dtype.kind in "fiub":
        return value.astype(float).filled(np.nan)
    if type(value) is range and value[: _MAX_DENSE_SIZE // 10] == value:
        return list(value)
    return list(value) if isinstance(value, KeysView | ValuesView | deque) else to_numpy(value)


def to_numeric_array(value: Any, depth: int = 0) -> Array | None:
    """Convert `value` to a float or complex array. Return None if it is not numeric."""
    value_type = type(value)
    if value_type is float or value_type is np.float64:
        return np.array(value)
    if value_type is not np.ndarray:
        value = to_plain_value(value)
        value_type = type(value)
        if is_proxy(value):
            return None
        if hasattr(value_type, "toarray"):
            value = value.toarray() if math.prod(value.shape) <= _MAX_DENSE_SIZE else None
        elif issubclass(value_type, list | tuple) and not set(map(type, value)) <= {
            float,
            int,
            bool,
            np.float64,
        }:
            return _stack_rows(value, depth)
        elif not (issubclass(value_type, Number | list | tuple) or hasattr(value_type, "__array__")):
            return None
        try:
            value = np.asarray(value)
        except TypeError:  # It has no numpy dtype, as a JAX key has none.
            return None
    if value.dtype.kind in "fiub":
        return value.astype(float, copy=False)  # type: ignore[no-any-return]
    if value.dtype.kind == "c":
        return value  # type: ignore[no-any-return]
    if value.dtype.kind == "O" and all(isinstance(item, Number | Decimal | np.bool_) for item in value.flat):
        try:
            return value.astype(float)  # type: ignore[no-any-return]
        except (TypeError, ValueError, OverflowError):
            return None
    return None


def _stack_rows(items: Any, depth: int) -> Array | None:
    rows = []
    for item in items:
        if depth > _MAX_DIMENSIONS or (row := to_numeric_array(item, depth + 1)) is None:
            return None
        rows.append(row)
    if len({row.shape for row in rows}) == 1:
        return np.array(rows) if rows[0].ndim < _MAX_DIMENSIONS else None
    return np.array([row.item() for row in rows]) if all(row.size == 1 for row in rows) else None


def reshape_if_compatible(actual: Array, shape: tuple[int, ...]) -> Array | None:
    """Reshape `actual` to `shape` if they differ only by axes of length one; otherwise return None. -1
    matches any length.
    """
    if actual.ndim == len(shape) and all(
        expected_size in (size, -1) for size, expected_size in zip(actual.shape, shape, strict=True)
    ):
        return actual
    if actual.size == 1 and all(expected_size in (1, -1) for expected_size in shape):
        return actual.reshape([1] * len(shape))
    if len(shape) == 1 and actual.size in actual.shape and shape[0] in (actual.size, -1):
        return actual.reshape(actual.size)
    return None


class Comparison:
    """Compares values, and records whether one was reshaped and the largest error margin."""

    def __init__(
        self, tolerances: Tolerances, exact_shape: bool = False, measure_margin: bool = False
    ) -> None:
        self.tolerances, self.exact_shape, self.measure_margin = tolerances, exact_shape, measure_margin
        self.reshaped = False
        self.margin: float | None = None

    def find_difference(self, actual: Any, expected: Any, location: str = "") -> Difference | None:
        if type(actual) is not np.ndarray or type(expected) is not np.ndarray:
            actual, expected = to_plain_value(actual), to_plain_value(expected)
        if isinstance(expected, Mapping):
            if not isinstance(actual, Mapping) or actual.keys() != expected.keys():
                return Difference("kind", actual, expected, location)
            return self._find_first_difference(
                (actual[key], expected[key], f"entry {key!r}") for key in expected
            )
        expected_array = None if isinstance(expected, tuple) else to_numeric_array(expected)
        if expected_array is not None:
            return self._compare_numeric(actual, expected_array, location)
        actual, expected = _to_list(actual), _to_list(expected)
        if isinstance(expected, list):
            if not isinstance(actual, list) or len(actual) != len(expected):
                return Difference(
                    "shape" if isinstance(actual, list) else "kind", actual, tuple(expected), location
                )
            return self._find_first_difference(
                (actual[i], part, f"{location} part {i + 1}".strip()) for i, part in enumerate(expected)
            )
        base_type = next((kind for kind in _BASE_TYPES if isinstance(expected, kind)), type(expected))
        if not isinstance(actual, base_type) or is_proxy(actual) != is_proxy(expected):
            return Difference("kind", actual, expected, location)
        return None if actual == expected else Difference("values", actual, expected, location)

    def _find_first_difference(self, parts: Any) -> Difference | None:
        differences = [difference for part in parts if (difference := self.find_difference(*part))]
        return differences[0] if differences else None

    def _compare_numeric(self, value: object, expected: Array, location: str) -> Difference | None:
        actual = to_numeric_array(value)
        if actual is None:
            return Difference("kind", value, expected, location)
        if actual.shape != expected.shape:
            reshaped = None if self.exact_shape else reshape_if_compatible(actual, expected.shape)
            if reshaped is None:
                return Difference("shape", actual, expected, location)
            self.reshaped |= actual.size > 1
            actual = reshaped
        if (
            not self.measure_margin
            and actual.dtype == expected.dtype
            and actual.tobytes() == expected.tobytes()
        ):
            return None
        with np.errstate(all="ignore"):
            allowed_error = self.tolerances.atol + self.tolerances.rtol * np.abs(expected)
            excess = np.abs(actual - expected) - allowed_error  # NaN wherever `expected` is not finite.
            if not self.measure_margin and not math.isnan(max_excess := excess.max(initial=0)):
                return None if max_excess == 0 else Difference("values", actual, expected, location)
            identical = (actual == expected) | ((actual != actual) & (expected != expected))
            if self.measure_margin:
                ratio = np.nan_to_num(
                    np.where(identical, 0, excess / allowed_error + 1), nan=1e300, posinf=1e300
                )
                self.margin = max(self.margin or 0, float(ratio.max(initial=0)))
        return None if (identical | (excess <= 0)).all() else Difference("values", actual, expected, location)


def _to_list(value: Any) -> Any:
    if not is_proxy(value) and hasattr(type(value), "__array__"):
        array = np.asarray(value)
        return (array.astype(f"{array.dtype.kind}8[ns]") if array.dtype.kind in "mM" else array).tolist()
    return list(value) if isinstance(value, tuple) else value


def close(actual: object, expected: object, rtol: float | None = None, atol: float | None = None) -> bool:
    """Return whether `assert_close` would accept `actual`. NaN equals only NaN."""
    return (
        Comparison(active_tolerances.get().with_overrides(rtol, atol)).find_difference(actual, expected)
        is None
    )
