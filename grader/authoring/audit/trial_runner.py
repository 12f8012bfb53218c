"""Run an audit's trials on all cores, and store the outcomes that later audit steps use."""

from collections.abc import Hashable, Mapping
from concurrent.futures import Executor

from grader.authoring.audit.call_summary import summarize_calls
from grader.authoring.audit.findings import AcceptedFindings
from grader.authoring.audit.solutions import make_submission, make_transformed_solution
from grader.authoring.audit.trials import (
    ExpectedVerdict,
    Trial,
    TrialOutcome,
    find_unstable_indices,
    run_trial,
)
from grader.authoring.source import Solution
from grader.execution.call_log import names_overlap
from grader.grading.pool import Grader


class TrialRunner:
    def __init__(self, grader: Grader, executor: Executor) -> None:
        self._grader, self._executor = grader, executor
        self.assignment = assignment = grader.assignment
        self.accepted_findings = AcceptedFindings(assignment)
        self.outline = grader.prepare()
        self.call_summary = grader.run(summarize_calls)
        self.solution = Solution(assignment.reference) if assignment.reference.is_file() else None
        self.questions = tuple(
            dict.fromkeys(
                check.question
                for check in self.outline.checks
                if check.weight and check.question not in assignment.rubric.prediction_scores
            )
        )
        self._questions_by_name: dict[str, tuple[str, ...]] = {}
        self.correct_outcomes: dict[str, TrialOutcome] = {}  # By a name for the solution.
        self.incorrect_outcomes: dict[str, TrialOutcome] = {}
        self.trivial_outcomes: list[TrialOutcome] = []
        self.expected_verdicts: list[ExpectedVerdict] = []

    def make_trial(self, source: str, questions: tuple[str, ...] = ()) -> Trial:
        return Trial(make_submission(self.assignment, source), questions or self.questions)

    def make_transformed_trial(self, form: str | float, question_id: str | None = None) -> Trial:
        """Return a trial of the reference with its answers converted to `form`, or scaled by that number."""
        assert self.solution
        summary = self.call_summary
        names = self.outline.names_by_question[question_id] if question_id else summary.graded_names
        source = make_transformed_solution(self.solution, names, summary.variables, form)
        return self.make_trial(source, (question_id,) if question_id else ())._replace(is_transformed=True)

    def run_trials[K: Hashable](self, trials: Mapping[K, Trial]) -> dict[K, TrialOutcome]:
        outcomes = self._executor.map(lambda trial: self._grader.run(run_trial, trial), trials.values())
        return dict(zip(trials, outcomes, strict=True))

    def find_unstable_verdicts(self, seeds: list[str]) -> list[tuple[int, str]]:
        """Return (index into `expected_verdicts`, seed) for each verdict that appears to change under one of
        `seeds`.
        """
        indices_by_seed = self._executor.map(
            lambda seed: self._grader.run(find_unstable_indices, seed, self.expected_verdicts), seeds
        )
        return [
            (index, seed) for seed, indices in zip(seeds, indices_by_seed, strict=True) for index in indices
        ]

    def find_questions_grading(self, name: str) -> tuple[str, ...]:
        if name not in self._questions_by_name:
            self._questions_by_name[name] = tuple(
                question_id
                for question_id in self.questions
                if any(names_overlap(name, other) for other in self.outline.names_by_question[question_id])
            )
        return self._questions_by_name[name]

    def locate_question(self, question: str, *keys: str) -> str:
        return self.assignment.format_location("questions", question, *keys)


def describe_first_failure(outcome: TrialOutcome, question: str | None = None) -> str:
    if outcome.held_reason:
        return f"The result is held: {outcome.held_reason}"
    failures = [check for check in outcome.failures if question in (None, check.question)]
    suffix = f" ({len(failures) - 1} more fail.)" if len(failures) > 1 else ""
    return f"{failures[0].id}: {failures[0].message[:300]}{suffix}"


def list_failed_questions(outcome: TrialOutcome) -> list[str]:
    return list(dict.fromkeys(check.question for check in outcome.failures))
