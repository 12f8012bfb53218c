"""Generates small calls that resemble known valid ones, keeping the properties that all of those share.

Round inputs are for reports: they contain no number of a known call, and only the strings of public ones.
Fresh inputs are for confirming a diagnosis: they resample the known values, and are never shown.
"""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from grader.diagnosis.input_properties import InputProperty, find_shared_properties, is_satisfied
from grader.execution.call_log import CallSequence
from grader.rpc.codec_tensors import to_numpy

Mode = Literal["round", "extreme", "fresh"]
# Identifies one argument over all calls: its label and position, then "*" or an index for each nesting level.
Slot = tuple[object, ...]

_EXTREME_VALUE = 1000.0
_MAX_FIXED_LENGTH = 4
_MAX_ATTEMPTS = 30
_MAX_OBSERVED_ITEMS = 200
_MAX_DEPTH = 6


class UnsupportedArgumentError(Exception):
    """No valid small version of an argument can be generated."""


def _to_array(value: Any) -> Any:
    """Return a tensor or a JAX array as an ndarray, and any other value unchanged."""
    if hasattr(value, "new_tensor"):
        return to_numpy(value)
    is_jax_array = type(value).__module__.startswith("jax") and isinstance(
        getattr(value, "dtype", None), np.dtype
    )
    return np.asarray(value) if is_jax_array else value  # A random key has no numpy dtype.


def _convert_like(array: Any, template: Any) -> Any:
    if hasattr(template, "new_tensor"):
        return template.new_tensor(array).requires_grad_(template.requires_grad)
    return array if isinstance(template, np.ndarray) else template.__array_namespace__().asarray(array)


def _iter_arguments(call_sequence: CallSequence) -> Iterator[tuple[Slot, Any]]:
    for record in call_sequence:
        args, kwargs = record.decode_arguments()
        for key, value in (*enumerate(args), *kwargs.items()):
            yield (record.label, record.operation, key), _to_array(value)


def _get_shape(value: object) -> tuple[int, ...]:
    if isinstance(value, np.ndarray):
        return tuple(value.shape)
    return (len(value),) if type(value) is list or type(value) is tuple else ()


def get_call_signature(call_sequence: CallSequence) -> object:
    """Return a key that is equal for calls with the same types of arguments."""
    return tuple(
        (
            slot,
            (value.dtype.kind, value.ndim) if isinstance(value, np.ndarray) else type(value),
            0 in _get_shape(value),
        )
        for slot, value in _iter_arguments(call_sequence)
    )


class _NumberSummary:
    """The finite numbers that the known calls pass for one argument."""

    def __init__(self, numbers: Any) -> None:
        if not (numbers := numbers[np.isfinite(numbers)]).size:
            raise UnsupportedArgumentError
        self._numbers = numbers
        self.low, self.high = numbers.min().item(), numbers.max().item()
        self.is_float = numbers.dtype.kind == "f"
        self.are_whole = not self.is_float or (numbers == numbers.round()).all()
        self.are_signs = (np.abs(numbers) == 1).all()

    @cached_property
    def typical_range(self) -> list[float]:
        return np.quantile(self._numbers, [0.1, 0.9]).tolist()  # type: ignore[no-any-return]


class InputModel:
    """What all the known valid calls of one function have in common."""

    def __init__(self, valid_calls: Sequence[CallSequence], public_calls: Collection[CallSequence]) -> None:
        self.values: dict[Slot, list[Any]] = defaultdict(list)
        self.public_strings: dict[Slot, list[str]] = defaultdict(list)
        # For an int argument: whether it always equals an axis length, and whether it never exceeds one.
        self.is_length: dict[Slot, bool] = {}
        self.is_within_length: dict[Slot, bool] = {}
        self._properties: dict[tuple[Slot, bool], list[InputProperty]] = {}
        self._summaries: dict[tuple[Slot, str], _NumberSummary] = {}
        self.call_count = len(valid_calls)
        for call in valid_calls:
            arguments = list(_iter_arguments(call))
            lengths = [length for _, value in arguments for length in _get_shape(value)]
            for slot, value in arguments:
                self._observe(slot, value, is_public=call in public_calls)
                if type(value) is int:
                    self.is_length[slot] = self.is_length.get(slot, True) and value in lengths
                    is_within = 0 <= value <= max(lengths, default=-1)
                    self.is_within_length[slot] = self.is_within_length.get(slot, True) and is_within

    def _observe(self, slot: Slot, value: Any, *, is_public: bool) -> None:
        self.values[slot].append(value)
        if type(value) is str and is_public:
            self.public_strings[slot].append(value)
        if type(value) in (list, tuple) and len(slot) < _MAX_DEPTH:
            for index, item in enumerate(value[:_MAX_OBSERVED_ITEMS]):
                self._observe((*slot, "*"), _to_array(item), is_public=is_public)
                if len(value) <= _MAX_FIXED_LENGTH:
                    self._observe((*slot, index), _to_array(item), is_public=is_public)

    def get_values(self, slot: Slot, *types: type) -> list[Any]:
        return [value for value in self.values[slot] if isinstance(value, types)]

    def summarize_numbers(self, slot: Slot, dtype_kind: str = "") -> _NumberSummary:
        """Summarize the elements of the arrays of `dtype_kind` at `slot`, or by default its floats."""
        if (slot, dtype_kind) not in self._summaries:
            if dtype_kind:
                arrays = (a for a in self.get_values(slot, np.ndarray) if a.dtype.kind == dtype_kind)
                numbers = np.concatenate([array.ravel()[:_MAX_OBSERVED_ITEMS] for array in arrays])
            else:
                numbers = np.array(self.get_values(slot, float, np.floating))
            self._summaries[slot, dtype_kind] = _NumberSummary(numbers)
        return self._summaries[slot, dtype_kind]

    def get_properties(self, slot: Slot, *, is_array: bool) -> list[InputProperty]:
        if (slot, is_array) not in self._properties:
            values = self.get_values(slot, np.ndarray) if is_array else self.get_values(slot, list, tuple)
            informative = [value for value in values if math.prod(_get_shape(value)) > 1]
            self._properties[slot, is_array] = find_shared_properties(informative) if informative else []
        return self._properties[slot, is_array]

    def get_fixed_lengths(self, slot: Slot) -> set[int]:
        """Return the short axis lengths that never vary, as the 2 of points in the plane."""
        shapes = [_get_shape(value) for value in self.get_values(slot, np.ndarray, list, tuple)]
        if len(shapes) < 2 or len(set(map(len, shapes))) > 1:
            return set()
        return {
            axis[0]
            for axis in zip(*shapes, strict=True)
            if len(set(axis)) == 1 and axis[0] <= _MAX_FIXED_LENGTH
        }


class CallGenerator:
    """Makes one call with the structure of `template`. `sizes` bounds its longest axis and its other axes."""

    def __init__(
        self,
        model: InputModel,
        template: CallSequence,
        sizes: tuple[int, int],
        mode: Mode,
        rng: random.Random,
    ) -> None:
        self._model, self._template, self._mode, self._rng = model, template, mode, rng
        arguments = list(_iter_arguments(template))
        lengths = sorted({length for _, value in arguments for length in _get_shape(value)})
        fixed_lengths = {0, 1}.union(*(model.get_fixed_lengths(slot) for slot, _ in arguments))
        # Equal lengths stay equal, and one that is another plus one, as with an intercept, stays so.
        self._lengths: dict[int, int] = {}
        for length in lengths:
            if length in fixed_lengths:
                self._lengths[length] = length
            elif length - 1 in self._lengths:
                self._lengths[length] = self._lengths[length - 1] + 1
            else:
                size = sizes[length != lengths[-1]]
                self._lengths[length] = min(length, max([size, *self._lengths.values()]))

    def generate_call(self) -> CallSequence:
        records = []
        for record in self._template:
            args, kwargs = record.decode_arguments()
            prefix = record.label, record.operation
            is_assignment = record.operation == "set"  # Its first argument is the attribute's name.
            args = tuple(
                value if is_assignment and not index else self._generate((*prefix, index), value)
                for index, value in enumerate(args)
            )
            kwargs = {name: self._generate((*prefix, name), value) for name, value in kwargs.items()}
            records.append(record.with_arguments(args, kwargs) if record.payload else record)
        return tuple(records)

    def _generate(self, slot: Slot, template: Any) -> Any:
        value = _to_array(template)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | np.integer):
            return self._generate_integer(slot, int(value))
        if isinstance(value, float | np.floating):
            return float(self._draw_numbers(self._model.summarize_numbers(slot), 1)[0])
        if type(value) is str:
            strings = (
                self._model.get_values(slot, str)
                if self._mode == "fresh"
                else self._model.public_strings[slot]
            )
            if strings:
                return self._rng.choice(strings)
        elif type(value) is np.ndarray and value.dtype.kind in "biuf":
            return _convert_like(self._generate_container(slot, value), template)
        elif type(value) in (list, tuple) and len(slot) < _MAX_DEPTH:
            return type(value)(self._generate_container(slot, value))
        raise UnsupportedArgumentError

    def _generate_integer(self, slot: Slot, value: int) -> int:
        model = self._model
        observed = list(map(int, model.get_values(slot, int, np.integer)))
        low, high = min(observed), max(observed)
        if model.is_length.get(slot) and value in self._lengths:
            return self._lengths[value]
        choices = list(range(-1 if low < 0 else min(low, 1), 4))
        if self._mode == "fresh":
            choices = [
                *range(low, min(high, low + 3) + 1 if low > 0 else low + 1),
                *range(max(low, -2), min(high, 5) + 1),
            ]
            choices += observed if len(slot) > 3 else []  # An item of a list is no iteration count.
        if model.is_within_length.get(slot):
            choices = [choice for choice in choices if choice <= max(self._lengths.values())] or [0]
        return self._rng.choice(choices)

    def _generate_container(self, slot: Slot, template: Any) -> Any:
        is_array = isinstance(template, np.ndarray)
        if 0 in _get_shape(template):
            return (
                np.zeros([self._lengths.get(n, n) for n in template.shape], template.dtype)
                if is_array
                else []
            )
        properties = self._model.get_properties(slot, is_array=is_array)
        for _ in range(_MAX_ATTEMPTS):
            value = self._draw_array(slot, template) if is_array else self._draw_items(slot, template)
            try:
                for input_property in properties:
                    if input_property.establish and not is_satisfied(input_property, value):
                        value = input_property.establish(value)
            except (TypeError, ValueError, LookupError):
                break
            value = np.array(value, template.dtype) if is_array else value
            if all(is_satisfied(input_property, value) for input_property in properties):
                return value
        raise UnsupportedArgumentError

    def _draw_items(self, slot: Slot, template: Sequence[Any]) -> list[Any]:
        is_short = len(template) <= _MAX_FIXED_LENGTH
        if is_short and (
            len(template) in self._model.get_fixed_lengths(slot) or len(set(map(type, template))) > 1
        ):
            return [self._generate((*slot, index), item) for index, item in enumerate(template)]  # A record.
        length = self._lengths.get(len(template), min(len(template), _MAX_FIXED_LENGTH))
        items = template[:_MAX_OBSERVED_ITEMS]
        return [self._generate((*slot, "*"), self._rng.choice(items)) for _ in range(length)]

    def _draw_array(self, slot: Slot, template: Any) -> Any:
        shape = tuple(self._lengths.get(length, min(length, _MAX_FIXED_LENGTH)) for length in template.shape)
        observed = self._model.summarize_numbers(slot, template.dtype.kind)
        return np.array(self._draw_numbers(observed, math.prod(shape))).reshape(shape)

    def _draw_numbers(self, observed: _NumberSummary, count: int) -> list[Any]:
        """Return `count` numbers of the kind that `observed` holds: labels, probabilities or any reals."""
        low, high = observed.low, observed.high
        is_integral = not observed.is_float or (count > 1 and observed.are_whole)
        choices: list[Any]
        if is_integral and low >= 0:
            class_count = min(high + 1, self._lengths.get(high + 1, 3))
            choices = (
                [0, 1] if high <= 1 else list(range(min(int(low), 1), max(int(class_count), 2) + (low > 0)))
            )
        elif is_integral and observed.are_signs:
            choices = [-1, 1]
        elif self._mode == "fresh" and not is_integral:
            typical_low, typical_high = observed.typical_range
            return [self._rng.uniform(typical_low, typical_high) for _ in range(count)]
        elif low >= 0 and high <= 1:
            choices = [0.1, 0.2, 0.4, 0.7, 0.9]
        elif self._mode == "extreme":
            choices = [_EXTREME_VALUE] if low > 0 and count > 1 else [_EXTREME_VALUE, -_EXTREME_VALUE]
        elif low >= 0 or high < 0:
            choices = [math.copysign(number, high) for number in (1.0, 2.0, 3.0)]
        else:
            choices = [-2.0, -1.0, 1.0, 2.0] if is_integral else [-1.0, 0.5, 1.0, 2.0]
        return self._rng.sample(choices * math.ceil(count / len(choices)), count)
