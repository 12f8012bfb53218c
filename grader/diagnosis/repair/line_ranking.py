"""Ranks the lines of a submission by how likely an edit of them is to repair the failing tests."""

import ast
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from grader.diagnosis.repair.answer_scores import PASSED, Score, get_common_correct_parts
from grader.diagnosis.repair.function_text import Edit, FunctionText

Line = tuple[int, int]  # A function's index, and a line number in its text.
_PERTURBATION = "({}) * -1.37 - 0.41"  # It changes the sign, the scale and the offset.


class TestTrace(NamedTuple):
    score: Score
    covered_lines: frozenset[Line]
    cost: float
    error_line: Line | None
    error: str  # The class name and the message. It may quote a hidden input, so it is never shown.
    has_zero_argument: bool
    has_empty_argument: bool

    @property
    def has_failed(self) -> bool:
        return self.score.value < PASSED


def get_line_penalties(traces: Sequence[TestTrace]) -> dict[Line, float]:
    """Return a penalty for each line that a failing test runs, from its Ochiai suspiciousness."""
    failing = [trace for trace in traces if trace.has_failed]
    error_lines = {trace.error_line for trace in failing} - {None}
    penalties = {}
    for line in frozenset().union(*(trace.covered_lines for trace in failing)):
        failing_count = sum(line in trace.covered_lines for trace in failing)
        total_count = sum(line in trace.covered_lines for trace in traces)
        suspiciousness = failing_count / math.sqrt(len(failing) * total_count)
        penalties[line] = 1.5 * (1 - suspiciousness) + 0.8 * bool(error_lines and line not in error_lines)
    return penalties


def perturb_value(function: FunctionText, line: int) -> Edit | None:
    """Return an edit that changes the value of the statement on `line`, if that has one value."""
    match function.statements_by_line[line]:
        case [ast.Assign(value=value) | ast.AugAssign(value=value) | ast.Return(value=value)] if (
            value and not isinstance(value, ast.Tuple | ast.Dict)
        ):
            template = "[]" if isinstance(value, ast.List) else _PERTURBATION
        case [ast.Expr(value=value)]:
            template = "None"
        case [ast.If(test=value), *_]:
            template = "not ({})"
        case _:
            return None
    assert value
    return function.replace_node(value, template.format(function.get_text(value)), 0, "")


def find_cleared_lines(
    perturbed_scores: Mapping[Line, Score], original: Score, traces: Sequence[TestTrace]
) -> set[Line]:
    """Return the statements that need no edit next, given one failing test's score after each is perturbed.

    A statement is cleared if a part of the answer that is right in all `traces` depends on it. So is one on
    which a wrong part does not depend. The largest wrong part is repaired first: a summary such as a loss
    may be right only once the array that it summarises is.
    """
    correct_parts = get_common_correct_parts(trace.score for trace in traces if trace.score.has_returned)
    scores = {line: score for line, score in perturbed_scores.items() if score.has_returned}
    cleared_lines = {line for line, score in scores.items() if correct_parts & ~score.correct_parts}
    wrong_parts = [
        item for item in enumerate(original.part_keys) if not original.correct_parts >> item[0] & 1
    ]
    index, key = max(wrong_parts, key=lambda item: len(item[1]), default=(0, b""))
    return cleared_lines.union(
        line for line, score in scores.items() if key and score.part_keys[index : index + 1] == (key,)
    )


def is_idle_guard(function: FunctionText, line: int, covered_lines: Collection[int]) -> bool:
    """Return whether `line` starts an `if` with no `else`, whose body is not among `covered_lines`."""
    match function.statements_by_line[line]:
        case [ast.If(body=[first, *_], orelse=[])]:
            return first.lineno not in covered_lines
    return False
