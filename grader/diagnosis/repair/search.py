"""The search over edits. Its budget is counted work, not time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from grader.diagnosis.repair.answer_scores import PASSED, Score, get_common_correct_parts
from grader.diagnosis.repair.edit_ranking import EditRanker
from grader.diagnosis.repair.evaluator import SandboxEvaluator
from grader.diagnosis.repair.function_text import GENERIC_DESCRIPTION, AppliedEdit
from grader.diagnosis.repair.line_ranking import TestTrace
from grader.diagnosis.repair.submission_code import SubmissionCode
from grader.diagnosis.repair.variants import Branch, Variant
from grader.rpc.candidates import Candidate

_BATCH_SIZES = (8, 16)  # The last one repeats.
# Each phase has the share of the budget that is spent at its end, and the number of first edits that it
# extends with a second one. With 0, it tries single edits.
_PHASES = ((0.3, 0), (0.6, 3), (0.75, 0), (1.0, 4))
_NUMERICAL_PHASES = ((0.7, 0), (1.0, 2))  # A wrong float seldom shows that a first edit is right.
# Once a first edit repairs a part of the answer, single edits are tried only up to this much more cost.
_SINGLE_EDIT_COST_MARGIN = 0.35
_MIN_NUMERICAL_GAIN = 0.025  # Many edits bring a wrong number a little nearer by chance.
# An edit as small as a typo's that leads to a later error ranks above one that gives a wrong answer.
_TYPO_COST, _NEXT_ERROR_GAIN = 1.2, 0.35
_REPAIRED_PART_BUDGET_SHARE = 0.35  # For the second edits that follow it.


class _FirstEdit(NamedTuple):
    variant: Variant
    priority: float
    repairs_part: bool  # It makes an item of the returned tuple right.


class PartialRepair(NamedTuple):
    """One edit that makes an item of the returned tuple right, but not the whole answer."""

    variant: Variant
    item_index: int


class RepairSearch:
    def __init__(
        self, evaluator: SandboxEvaluator, code: SubmissionCode, verify: Callable[[Variant], bool]
    ) -> None:
        self._evaluator, self._code, self._verify = evaluator, code, verify
        self._original_traces: list[TestTrace] = []
        self._seen: set[tuple[tuple[int, str], ...]] = set()
        self._first_edits: list[_FirstEdit] = []
        self._behaviours: set[object] = set()  # Of `_first_edits`.
        self.partial_repair: PartialRepair | None = None  # Finding one ends the search.

    def find_repair(self, original: Candidate, traces: list[TestTrace]) -> Variant | None:
        """Return a verified variant of `original`, on which the tests gave `traces`."""
        self._seen.add(tuple(original.items()))
        self._original_traces = traces
        root = self._create_branch(Variant(original), traces)
        for budget_limit, first_edit_count in _NUMERICAL_PHASES if self._code.is_numerical else _PHASES:
            if not first_edit_count and (repair := self._try_variants(root, budget_limit)):
                return repair
            for remaining_count in range(first_edit_count, 0, -1):
                spent = self._evaluator.budget_spent
                if not self._first_edits or spent >= budget_limit:
                    break
                if repair := self._extend_best_edit(spent + (budget_limit - spent) / remaining_count):
                    return self._minimise_repair(root.parent, repair, len(traces))
                if self.partial_repair:
                    return self._replace_item(root)
        return self._try_variants(root, 1.0) or self._replace_item(root)

    def _extend_best_edit(self, budget_limit: float) -> Variant | None:
        best = max(self._first_edits, key=lambda first_edit: first_edit.priority)
        self._first_edits.remove(best)
        branch = self._create_branch(best.variant, self._evaluator.trace_tests(best.variant.candidate))
        if best.repairs_part:
            budget_limit = self._evaluator.budget_spent + _REPAIRED_PART_BUDGET_SHARE
        repair = self._try_variants(branch, budget_limit) or self._replace_item(branch)
        if best.repairs_part and not repair:
            self.partial_repair = self._confirm_partial_repair(branch)
        return repair

    def _confirm_partial_repair(self, branch: Branch) -> PartialRepair | None:
        """Return the parent of `branch` if it repairs an item that was mostly wrong, and breaks no other."""
        old_scores = [trace.score for trace in self._original_traces]
        new_scores = branch.get_parent_scores(range(len(old_scores)))
        repaired_parts = _find_repaired_parts(old_scores, new_scores)
        item_count = max(len(score.part_keys) for score in (*old_scores, *new_scores))
        item_index = next((index for index in range(item_count) if repaired_parts >> index & 1), None)
        if (
            item_index is None
            or item_count < 2
            or 2 * sum(score.has_returned for score in new_scores) <= len(new_scores)
            or 2 * sum(score.accepts_item(item_index) for score in old_scores) > len(old_scores)
            or _find_repaired_parts(new_scores, old_scores)
            or _have_passed(new_scores)  # Verification has rejected it.
            or self._displaces_code(branch.parent)
        ):
            return None
        return PartialRepair(branch.parent, item_index)

    def _replace_item(self, branch: Branch) -> Variant | None:
        """Replace the one wrong item of a returned tuple. That says the least, so it is tried last."""
        scores = [trace.score for trace in branch.traces if trace.score.has_returned]
        if not (branch.screening and scores and get_common_correct_parts(scores)):
            return None
        branch.variants = EditRanker(self._evaluator, self._code, branch).iter_item_replacements()
        return self._try_variants(branch, math.inf)

    def _create_branch(self, parent: Variant, traces: Sequence[TestTrace]) -> Branch:
        branch = Branch(parent, traces, is_numerical=self._code.is_numerical)
        branch.variants = self._iter_unseen(EditRanker(self._evaluator, self._code, branch).iter_variants())
        return branch

    def _iter_unseen(self, variants: Iterable[Variant]) -> Iterator[Variant]:
        for variant in variants:
            index, _, function, _ = variant.edits[-1]
            texts = tuple(variant.candidate.items())
            if variant.candidate[index] != function.text and texts not in self._seen:
                self._seen.add(texts)
                yield variant

    def _try_variants(self, branch: Branch, budget_limit: float) -> Variant | None:
        """Return the first variant of `branch` that passes, and record those that are useful first edits."""
        evaluator = self._evaluator
        parent_scores = branch.get_parent_scores(branch.screening)
        screening_total = _sum_scores(parent_scores) + self._get_min_gain(parent_scores)
        batch_sizes, max_cost = iter(_BATCH_SIZES), math.inf
        while branch.screening and evaluator.budget_spent < budget_limit:
            batch = list(islice(branch.variants, next(batch_sizes, _BATCH_SIZES[-1])))
            screened = zip(batch, self._score_variants(batch, branch.screening), strict=True)
            improved = [
                (variant, scores) for variant, scores in screened if _sum_scores(scores) > screening_total
            ]
            if branch.parent.edits:  # A second edit must repair every test.
                improved = [(variant, scores) for variant, scores in improved if _have_passed(scores)]
            all_ranking_scores = self._score_variants([variant for variant, _ in improved], branch.ranking)
            for (variant, scores), ranking_scores in zip(improved, all_ranking_scores, strict=True):
                scores = scores + ranking_scores
                if _have_passed(scores) and self._is_repair(variant, branch.confirming):
                    return variant
                if not branch.parent.edits and self._record_first_edit(branch, variant, scores):
                    max_cost = min(max_cost, variant.cost + _SINGLE_EDIT_COST_MARGIN)
            if not batch or batch[-1].cost > max_cost:
                break
        return None

    def _record_first_edit(self, root: Branch, variant: Variant, scores: list[Score]) -> bool:
        """Keep `variant` if it gains something new. Return whether it repairs a part of the answer."""
        parent_scores = root.get_parent_scores(root.screening + root.ranking)
        gain = (_sum_scores(scores) - _sum_scores(parent_scores)) / len(scores)
        index, edit, _, _ = variant.edits[0]
        behaviour = index, edit.line, tuple(scores)
        if gain <= self._get_min_gain(parent_scores) or behaviour in self._behaviours:
            return False
        self._behaviours.add(behaviour)
        if edit.cost <= _TYPO_COST and not any(score.has_returned for score in (scores[0], parent_scores[0])):
            gain = max(gain, _NEXT_ERROR_GAIN)
        repairs_part = self._code.is_numerical and bool(_find_repaired_parts(parent_scores, scores))
        self._first_edits.append(_FirstEdit(variant, 10 * gain - 0.1 * edit.cost, repairs_part))
        return repairs_part

    def _get_min_gain(self, parent_scores: Sequence[Score]) -> float:
        has_floats = self._code.is_numerical and all(score.has_returned for score in parent_scores)
        return _MIN_NUMERICAL_GAIN * has_floats

    def _score_variants(self, variants: Sequence[Variant], tests: Sequence[int]) -> list[list[Score]]:
        return self._evaluator.score_candidates([variant.candidate for variant in variants], tests)

    def _is_repair(self, variant: Variant, tests: Sequence[int]) -> bool:
        if not _have_passed(self._score_variants([variant], tests)[0]):
            return False
        return not self._displaces_code(variant) and self._verify(variant)

    def _displaces_code(self, variant: Variant) -> bool:
        """Return whether a step that `variant` adds leaves one of the student's statements unreachable.

        The step then does that statement's job, so it is not true that it was missing. The same holds if the
        other edit removes a statement from its block.
        """
        edits = [item.edit for item in variant.edits]
        if any(e.adds_step for e in edits) and any(
            e.replacement.split()[:1] in ([], ["pass"]) for e in edits
        ):
            return True
        for index, edit, _, _ in variant.edits:
            if edit.adds_step and (original := self._code.get_function(index)):
                lines = variant.candidate[index].split("\n")
                old_lines = _get_covered_text(self._original_traces, index, original.lines)
                new_lines = _get_covered_text(self._evaluator.trace_tests(variant.candidate), index, lines)
                if (old_lines & set(lines)) - new_lines:
                    return True
        return False

    def _minimise_repair(self, root: Variant, repair: Variant, test_count: int) -> Variant:
        """Return the second edit of `repair` alone if that suffices, so that no right line is reported."""
        first, (index, edit, function, line) = repair.edits
        if first.function_index == index:
            function = first.function
            shift = len(first.edit.replacement) - (first.edit.end - first.edit.start)
            if edit.start >= first.edit.end + shift:
                edit = edit._replace(start=edit.start - shift, end=edit.end - shift, line=line)
            elif edit.end > first.edit.start:  # It rewrites the first edit, so neither description holds.
                edits = (
                    e._replace(edit=e.edit._replace(description=GENERIC_DESCRIPTION)) for e in repair.edits
                )
                return repair._replace(edits=tuple(edits))
        single = Variant(
            root.candidate | {index: function.apply_edit(edit)}, (AppliedEdit(index, edit, function, line),)
        )
        return single if self._is_repair(single, range(test_count)) else repair


def _find_repaired_parts(old_scores: Sequence[Score], new_scores: Sequence[Score]) -> int:
    """Return a bit for each returned item that is right in all `new_scores`, but not in all `old_scores`.

    A test that raises an error before and after the edit is ignored.
    """
    pairs = [pair for pair in zip(old_scores, new_scores, strict=True) if any(s.has_returned for s in pair)]
    return get_common_correct_parts(new for _, new in pairs) & ~get_common_correct_parts(
        old for old, _ in pairs
    )


def _get_covered_text(traces: Sequence[TestTrace], index: int, lines: Sequence[str]) -> set[str]:
    """Return those of `lines`, the text of function `index`, that one of `traces` covers."""
    return {
        text
        for number, text in enumerate(lines, 1)
        if any((index, number) in trace.covered_lines for trace in traces)
    }


def _sum_scores(scores: Sequence[Score]) -> float:
    return math.fsum(score.value for score in scores)


def _have_passed(scores: Sequence[Score]) -> bool:
    return all(score.value == PASSED for score in scores)
