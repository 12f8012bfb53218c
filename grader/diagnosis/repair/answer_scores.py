"""Scores a candidate's answer to one call by how close it comes to the reference's."""

import math
from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from grader.diagnosis.behaviour import is_non_finite
from grader.diagnosis.probes import Answer, AnswerKey
from grader.execution.call_log import CallSequence
from grader.execution.comparison import Array, Comparison, active_tolerances, to_numeric_array
from grader.rpc import codec
from grader.rpc.candidates import LIMIT_ERRORS, Outcome

PASSED = 1.0
_CORRECT_PART_SCORE = 0.9
_CORRECT_KEY = b"="  # Of every right item, so that rounding errors do not tell two of them apart.
_SCORES_BY_ASPECT = {"kind": 0.05, "shape": 0.15, "values": 0.25}
# Wrong values score this much more for each factor of 3 by which their relative error is below 1.
_SCORE_PER_ERROR_LEVEL = 0.02
_MAX_ERROR_LEVEL = 6


class Score(NamedTuple):
    value: float  # `PASSED`, or less.
    correct_parts: int = 0  # A bit for each item of a returned tuple that has the expected shape and values.
    # Equal for equal items of a returned tuple, or for equal answers. Empty for one that is not finite.
    part_keys: tuple[bytes, ...] = ()
    has_expected_shapes: bool = False  # Each item of a wrong answer has the expected kind and shape.

    @property
    def has_returned(self) -> bool:
        return self.value >= _SCORES_BY_ASPECT["kind"]

    def accepts_item(self, index: int) -> bool:
        """Return whether item `index` is right, even if only after reshaping."""
        return self.value == PASSED or self.part_keys[index : index + 1] == (_CORRECT_KEY,)


def get_common_correct_parts(scores: Iterable[Score]) -> int:
    return reduce(and_, (score.correct_parts for score in scores), -1)


class CallTest:
    """A call that is replayed in the sandbox, and whose answer is compared with the reference's."""

    def __init__(self, sequence: CallSequence, expected: Answer, answer_key: AnswerKey) -> None:
        self.sequence, self.expected, self._answer_key = sequence, expected, answer_key
        self.script = [(r.operation, r.receiver_index, r.path, r.payload) for r in sequence]
        self.byte_count = sum(len(record.payload) for record in sequence)
        self._scores: dict[bytes, Score] = {}
        arguments = [self.expected.value]
        for record in sequence:
            args, kwargs = record.decode_arguments()
            arguments += [*args, *kwargs.values()]
        self.is_numerical = any(map(_is_numerical, arguments))
        # An argument of 0 may be a count or a coefficient that switches a part of the code off.
        self.has_zero_argument = any(type(value) in (int, float) and not value for value in arguments[1:])
        self.has_empty_argument = any(type(v) in (list, tuple, str, dict) and not v for v in arguments[1:])

    def score_outcome(self, outcome: Outcome) -> Score:
        if raised := self.expected.raised:
            is_same_error = outcome.error and any(
                n.endswith(f".{outcome.error}") for n in raised.mro_names[:1]
            )
            return Score(PASSED if is_same_error else 0.0)
        if outcome.error in LIMIT_ERRORS:
            return Score(0.0)
        if outcome.error:  # An error on a later line is progress.
            return Score(min(outcome.error_line[1] / 10_000, 0.01) if outcome.error_line else 0.0)
        if outcome.value == self.expected.encoded:
            return Score(PASSED, -1)
        if outcome.value not in self._scores:
            try:
                with np.errstate(all="ignore"):
                    self._scores[outcome.value] = self._score_answer(outcome.value)
            except Exception:  # An answer can be anything.
                self._scores[outcome.value] = Score(0.0)
        return self._scores[outcome.value]

    def _score_answer(self, encoded: bytes) -> Score:
        actual, expected = codec.decode(encoded), self.expected.value
        pairs = [(actual, expected)]
        if (
            isinstance(expected, tuple)
            and isinstance(actual, tuple | list)
            and 0 < len(actual) == len(expected)
        ):
            pairs = list(zip(actual, expected, strict=True))
        parts = [_score_part(*pair) for pair in pairs]
        if all(part.score == _CORRECT_PART_SCORE for part in parts) or (
            self.sequence[-1].label in self._answer_key.registry.equivalences
            and self._answer_key.are_equivalent(self.sequence, Answer(actual), self.expected)
        ):
            return Score(PASSED, -1)
        return Score(
            math.fsum(part.score for part in parts) / len(parts),
            sum(part.is_exact << index for index, part in enumerate(parts)),
            tuple(encoded if part.key is None else part.key for part in parts),
            all(part.score >= _SCORES_BY_ASPECT["values"] for part in parts),
        )


class _PartScore(NamedTuple):
    score: float
    is_exact: bool = False  # It is right without being reshaped.
    key: bytes | None = None  # With None, the whole answer identifies it.


def _is_numerical(value: object) -> bool:
    return isinstance(value, float) or hasattr(value, "dtype")


def _score_part(actual: object, expected: object) -> _PartScore:
    is_numerical = _is_numerical(expected)
    if is_numerical and (score := _score_array(to_numeric_array(actual), to_numeric_array(expected))):
        return score
    comparison = Comparison(active_tolerances.get())
    if difference := comparison.find_difference(actual, expected):
        is_unknown = is_numerical and is_non_finite(Answer(actual))
        return _PartScore(_SCORES_BY_ASPECT[difference.aspect], key=b"" if is_unknown else None)
    return _PartScore(_CORRECT_PART_SCORE, not comparison.reshaped, _CORRECT_KEY)


def _score_array(actual: Array | None, expected: Array | None) -> _PartScore | None:
    """Return the score of `actual`, or None if only a comparison of each entry can decide it."""
    if actual is None or expected is None or actual.shape != expected.shape:
        return None
    rtol, atol = active_tolerances.get()
    error, scale = float(abs(actual - expected).max(initial=0)), float(abs(expected).max(initial=0))
    if error <= atol:
        return _PartScore(_CORRECT_PART_SCORE, True, _CORRECT_KEY)
    if not atol + rtol * scale < error < math.inf:
        return None
    key = actual.astype(np.complex64).tobytes()  # Rounded, so that the order of a sum does not change it.
    level = min(int(math.log(max(scale / error, 1), 3)), _MAX_ERROR_LEVEL)
    return _PartScore(_SCORES_BY_ASPECT["values"] + _SCORE_PER_ERROR_LEVEL * level, key=key)
