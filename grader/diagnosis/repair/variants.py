"""Edited versions of a submission, and the tests that select among them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grader.diagnosis.repair.answer_scores import Score
from grader.diagnosis.repair.function_text import AppliedEdit, Edit, FunctionText
from grader.diagnosis.repair.line_ranking import TestTrace
from grader.rpc.candidates import Candidate


class Variant(NamedTuple):
    candidate: Candidate
    edits: tuple[AppliedEdit, ...] = ()
    cost: float = 0.0  # Of the last edit, with its line's penalty.


class Branch:
    """The variants that add one edit to `parent`, and the tests that select among them."""

    def __init__(self, parent: Variant, traces: Sequence[TestTrace], *, is_numerical: bool) -> None:
        self.parent, self.traces = parent, traces
        by_cost = sorted(range(len(traces)), key=lambda test: traces[test].cost)
        if is_numerical:
            by_cost.sort(key=lambda test: _get_information_rank(traces[test]))
        failing = _interleave_by_coverage([test for test in by_cost if traces[test].has_failed], traces)
        passing = _interleave_by_coverage([test for test in by_cost if not traces[test].has_failed], traces)
        # Floats seldom agree by chance, so fewer tests tell numerical candidates apart.
        screening_count, ranking_count = (1, 4) if is_numerical else (2, 10)
        self.screening, failing = failing[:screening_count], failing[screening_count:]
        failing_count = max(ranking_count - len(passing), ranking_count // 2)
        self.ranking = (failing[:failing_count] + passing)[:ranking_count]
        self.confirming = [test for test in failing + passing if test not in self.ranking]
        self.always_fails = not passing
        self.variants: Iterator[Variant] = iter(())

    def get_parent_scores(self, tests: Sequence[int]) -> list[Score]:
        return [self.traces[test].score for test in tests]


def add_edit(parent: Variant, index: int, function: FunctionText, edit: Edit, cost: float) -> Variant:
    applied_edit = AppliedEdit(index, edit, function, _get_original_line(parent, index, edit.line))
    return Variant(parent.candidate | {index: function.apply_edit(edit)}, (*parent.edits, applied_edit), cost)


def _get_information_rank(trace: TestTrace) -> tuple[bool, bool, int]:
    """Return the lowest rank for the test that shows the most faults.

    The cheapest test may hide one, as a call with no iterations does.
    """
    return trace.has_zero_argument, not trace.score.has_returned, trace.score.correct_parts.bit_count()


def _interleave_by_coverage(tests: Sequence[int], traces: Sequence[TestTrace]) -> list[int]:
    """Return `tests` with one of each distinct coverage first, as those are the most informative."""
    counts: dict[object, int] = {}
    ranks = {}
    for test in tests:
        key = traces[test].covered_lines, traces[test].score.value
        ranks[test] = counts[key] = counts.get(key, 0) + 1
    return sorted(tests, key=ranks.__getitem__)


def _get_original_line(parent: Variant, function_index: int, line: int) -> int:
    """Return the number that `line` of a function had before the edit of `parent`."""
    for index, edit, function, original_line in parent.edits:
        if index == function_index:
            first_line = function.text.count("\n", 0, edit.start) + 1
            inserted_count = edit.replacement.count("\n")
            shift = inserted_count - function.text.count("\n", edit.start, edit.end)
            if line >= first_line + inserted_count:
                return line - shift
            if line >= first_line:
                return original_line
    return line
