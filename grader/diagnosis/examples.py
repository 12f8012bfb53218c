"""The generated calls of each graded name: examples for reports, and fresh inputs to confirm a diagnosis."""

import random
from collections.abc import Iterable, Iterator

import numpy as np

from grader.diagnosis.baseline import Baseline
from grader.diagnosis.behaviour import is_non_finite
from grader.diagnosis.input_generation import (
    CallGenerator,
    InputModel,
    Mode,
    UnsupportedArgumentError,
    get_call_signature,
)
from grader.diagnosis.probes import AnswerKey
from grader.execution.call_log import CallSequence, build_call_sequence
from grader.execution.check_selection import Check

_EXAMPLE_SIZES = ((2, 1), (3, 2), (4, 3), (6, 2))  # For the longest axis, and for the others.
# Numerical code is tried on the first half only: it is slower, and seldom meant for a single sample.
_FRESH_SIZES = (
    (3, 2),
    (5, 3),
    (2, 1),
    (7, 4),
    (4, 2),
    (6, 3),
    (1, 1),
    (2, 2),
    (1, 1),
    (3, 2),
    (2, 2),
    (4, 3),
)
_CALLS_PER_SIZE = 5
_MAX_SIGNATURES = 5
_MAX_KNOWN_CALLS = 100


class ExampleGenerator:
    def __init__(self, answer_key: AnswerKey, baseline: Baseline, questions: dict[str, list[Check]]) -> None:
        self._answer_key, self._baseline, self._questions = answer_key, baseline, questions
        self.cache: dict[tuple[str, bool], list[CallSequence]] = {}
        self._fresh_calls: dict[tuple[str, str], tuple[list[CallSequence], Iterator[CallSequence]]] = {}

    def get_examples(self, question: str, name: str, *, extreme: bool) -> list[CallSequence]:
        """Return calls that a student may see and that the reference answers, the smallest first."""
        if (name, extreme) not in self.cache:
            declared_examples = self._answer_key.registry.examples.get((name, extreme))
            if declared_examples and "." not in name:
                calls = (build_call_sequence(name, args, {}) for args in declared_examples)
                examples = self._select_answered(calls, must_be_finite=False)
            else:
                mode: Mode = "extreme" if extreme else "round"
                examples = self._select_answered(self._generate_calls(question, name, mode))
            self.cache[name, extreme] = examples
        return self.cache[name, extreme]

    def get_fresh_calls(self, question: str, name: str, count: int) -> list[CallSequence]:
        """Return up to `count` valid calls that no check makes.

        They derive from hidden inputs, so are never shown.
        """
        if (question, name) not in self._fresh_calls:
            self._fresh_calls[question, name] = [], self._generate_calls(question, name, "fresh")
        calls, generator = self._fresh_calls[question, name]
        while len(calls) < count and (call := next(generator, None)):
            if call not in calls:
                calls += self._select_answered([call])
        return calls[:count]

    def _select_answered(
        self, calls: Iterable[CallSequence], *, must_be_finite: bool = True
    ) -> list[CallSequence]:
        answers = {call: self._answer_key.get_expected(call) for call in calls}
        return [
            call
            for call, expected in answers.items()
            if expected and not expected.raised and not (must_be_finite and is_non_finite(expected))
        ]

    def _get_valid_calls(self, checks: Iterable[Check], name: str) -> list[CallSequence]:
        """Return the calls of `name` that the reference answered in `checks`."""
        calls = (
            call.sequence
            for check in checks
            for call in self._baseline.calls.get(check.id, ())
            if call.is_plain_data and call.reply and not call.reply.raised
            if call.call_record.operation in ("call", "get")
            if any(call_record.targets_name(name) for call_record in call.sequence)
        )
        return list(dict.fromkeys(calls))

    def _generate_calls(self, question: str, name: str, mode: Mode) -> Iterator[CallSequence]:
        baseline, checks = self._baseline, self._questions[question]
        if (
            name.partition(".")[0] in (*baseline.plan.variables, *baseline.nondeterministic_names)
            or name in self._answer_key.registry.probes
        ):
            return
        valid_calls = self._get_valid_calls((check for check in checks if check.kind == "ordinary"), name)
        public_calls = set(self._get_valid_calls((check for check in checks if check.public), name))
        known_calls = set(self._get_valid_calls(checks, name))
        excluded_calls = known_calls if mode == "fresh" else known_calls - public_calls
        valid_calls = valid_calls[:: len(valid_calls) // _MAX_KNOWN_CALLS + 1]
        model = InputModel(valid_calls, public_calls)
        # The largest call of each signature is its template, as a call can only be shrunk.
        by_size = sorted(valid_calls, key=lambda call: sum(len(record.payload) for record in call))
        largest = {get_call_signature(call): call for call in by_size}
        signatures = list(dict.fromkeys(map(get_call_signature, valid_calls)))[:_MAX_SIGNATURES]
        rng = random.Random(0)
        for sizes in _FRESH_SIZES if mode == "fresh" else _EXAMPLE_SIZES:
            for signature in (signatures * _CALLS_PER_SIZE)[:_CALLS_PER_SIZE]:
                try:
                    with np.errstate(all="ignore"):
                        call = CallGenerator(model, largest[signature], sizes, mode, rng).generate_call()
                except UnsupportedArgumentError:
                    continue
                if call not in excluded_calls:
                    yield call
