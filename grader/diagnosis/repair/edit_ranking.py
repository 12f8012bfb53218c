"""Orders the edits of a branch, from the tests' coverage and from trial edits of each statement's value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from grader.diagnosis.repair.answer_scores import Score
from grader.diagnosis.repair.evaluator import SandboxEvaluator
from grader.diagnosis.repair.function_text import Edit, Effect, get_called_name
from grader.diagnosis.repair.line_ranking import (
    Line,
    find_cleared_lines,
    get_line_penalties,
    is_idle_guard,
    perturb_value,
)
from grader.diagnosis.repair.submission_code import SubmissionCode
from grader.diagnosis.repair.variants import Branch, Variant, add_edit

_CLEARED_LINE_PENALTY = 1.2  # For moving or deleting the statement. Its expressions are not edited.
_IDLE_GUARD_PENALTY = 1.5  # For a condition that never holds, such as a test of convergence.
_UNLIKELY_EFFECT_PENALTY = 2.0  # A factor does not repair a shape, and a transpose seldom repairs values.
_EMPTY_CASE_DISCOUNT = 1.0  # If only empty arguments fail, a changed loop bound would blame the wrong thing.
_MAX_COPIED_VALUES = 3  # For each statement.
_EQUAL_VALUE_PENALTY = 1.5  # For a statement whose value equals one of the reference's.
_REPAIRING_VALUE_DISCOUNT = 1.0  # For a statement in which a value of the reference repairs a returned item.


class EditRanker:
    def __init__(self, evaluator: SandboxEvaluator, code: SubmissionCode, branch: Branch) -> None:
        self._evaluator, self._code, self._branch = evaluator, code, branch
        self._penalties = get_line_penalties(branch.traces)
        indices = sorted({index for index, _ in self._penalties})
        functions = {index: code.get_function(index, branch.parent.candidate.get(index)) for index in indices}
        self._functions = {index: function for index, function in functions.items() if function}
        for (index, line), penalty in sorted(self._penalties.items()):
            if function := functions[index]:
                self._penalties.setdefault((index, function.get_statement_line(line)), penalty)

    def iter_variants(self) -> Iterator[Variant]:
        """Yield the parent with one more edit, in order of the edit's cost and its line's penalty."""
        branch, penalties = self._branch, self._penalties
        lines = self._get_screened_lines()
        cleared_lines: set[Line] = set()
        if self._code.is_numerical and branch.traces[branch.screening[0]].score.part_keys:
            cleared_lines = self._find_cleared_lines(lines)
            lines = [line for line in lines if line not in cleared_lines]
            for line, adjustment in self._compare_values(lines).items():
                penalties[line] += adjustment
        if self._code.is_numerical and branch.always_fails:
            for index, number in lines:
                if is_idle_guard(self._functions[index], number, {n for i, n in penalties if i == index}):
                    penalties[index, number] += _IDLE_GUARD_PENALTY
        unlikely_effect = self._get_unlikely_effect()
        ranked: list[tuple[float, int, Edit]] = []
        for index, number in lines:
            for edit in self._get_expression_edits((index, number)):
                penalty = penalties.get((index, edit.line), penalties[index, number])
                penalty += _UNLIKELY_EFFECT_PENALTY * (edit.effect == unlikely_effect)
                ranked.append((edit.cost + penalty, index, edit))
        fails_only_if_empty = all(trace.has_empty_argument for trace in branch.traces if trace.has_failed)
        for index, function in self._functions.items():
            for edit in self._code.get_statement_edits(index, function):
                line = index, function.get_statement_line(edit.trigger_line or edit.line)
                if line in penalties:
                    penalty = _CLEARED_LINE_PENALTY * (line in cleared_lines and not edit.trigger_line)
                    penalty -= _EMPTY_CASE_DISCOUNT * (fails_only_if_empty and edit.effect == "empty case")
                    ranked.append((edit.cost + penalties[line] + penalty, index, edit))
        for cost, index, edit in sorted(ranked, key=lambda entry: entry[:2]):
            yield add_edit(branch.parent, index, self._functions[index], edit, cost)

    def iter_item_replacements(self) -> Iterator[Variant]:
        """Yield the parent with one item of its returned tuple replaced by the reference's."""
        for index, function in self._functions.items():
            for edit in self._code.get_item_replacements(index, function):
                yield add_edit(self._branch.parent, index, function, edit, edit.cost)

    def _get_expression_edits(self, line: Line) -> list[Edit]:
        return self._code.get_expression_edits(line[0], self._functions[line[0]], line[1])

    def _get_unlikely_effect(self) -> Effect | None:
        """Return the effect that does not fit how the first screening test fails, in numerical code."""
        trace = self._branch.traces[self._branch.screening[0]]
        if not self._code.is_numerical or not (trace.score.part_keys or trace.error):
            return None
        return "shape" if trace.score.has_expected_shapes else "values"

    def _get_screened_lines(self) -> list[Line]:
        """Return the statements that a screening test runs. No other expression can change its score."""
        lines = {
            (index, function.get_statement_line(line))
            for test in self._branch.screening
            for index, line in self._branch.traces[test].covered_lines
            if (function := self._functions.get(index))
        }
        return sorted(line for line in lines if line[1] in self._functions[line[0]].statements_by_line)

    def _score_edits(self, edits: Iterable[tuple[Line, Edit]]) -> list[tuple[Line, Score]]:
        """Return the line of each of `edits`, with the first screening test's score after that edit."""
        branch, lines, candidates = self._branch, [], []
        for (index, line), edit in edits:
            lines.append((index, line))
            candidates.append(branch.parent.candidate | {index: self._functions[index].apply_edit(edit)})
        scores = self._evaluator.score_candidates(candidates, branch.screening[:1])
        return [(line, score) for line, (score,) in zip(lines, scores, strict=True)]

    def _find_cleared_lines(self, lines: Iterable[Line]) -> set[Line]:
        """Return those of `lines` that a perturbation of their value shows not to be faulty."""
        traces = self._branch.traces
        edits = ((line, edit) for line in lines if (edit := perturb_value(self._functions[line[0]], line[1])))
        scores = dict(self._score_edits(edits))
        return find_cleared_lines(scores, traces[self._branch.screening[0]].score, traces)

    def _compare_values(self, lines: Sequence[Line]) -> Mapping[Line, float]:
        """Return a change of penalty for `lines`, from trying the reference's most similar values in each."""
        original = self._branch.traces[self._branch.screening[0]].score
        edits: list[tuple[Line, Edit]] = []
        for line in lines:
            copies = [edit for edit in self._get_expression_edits(line) if edit.copies_value]
            edits += [(line, edit) for edit in sorted(copies, key=attrgetter("cost"))[:_MAX_COPIED_VALUES]]
        adjustments: dict[Line, float] = {}
        for line, score in self._score_edits(edits):
            if score.correct_parts & ~original.correct_parts:
                adjustments[line] = -_REPAIRING_VALUE_DISCOUNT
            elif score.part_keys == original.part_keys and all(score.part_keys):
                adjustments.setdefault(line, _EQUAL_VALUE_PENALTY)
        for index, number in [line for line, adjustment in adjustments.items() if adjustment < 0]:
            # The fault may lie in a variable that the statement reads. A helper's own lines say more.
            for input_line in self._functions[index].find_input_lines(number):
                if (index, input_line) in lines and not self._calls_helper(index, input_line):
                    adjustments.setdefault((index, input_line), -_REPAIRING_VALUE_DISCOUNT)
        return adjustments

    def _calls_helper(self, index: int, line: int) -> bool:
        expressions = self._functions[index].expressions_by_line.get(line, ())
        return not self._code.helper_names.isdisjoint(map(get_called_name, expressions))
