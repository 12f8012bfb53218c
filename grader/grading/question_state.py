"""What the pipeline knows so far of each question, and which earlier questions each depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.config.rubric import Question
from grader.diagnosis.evidence import build_check_result
from grader.execution.call_log import is_name_or_member
from grader.execution.check_runner import CheckRecord
from grader.execution.check_selection import Check
from grader.grading import follow_through, scoring
from grader.grading.context import GradingContext
from grader.grading.options import GradingOptions
from grader.models.result import CheckResult, Finding, Picture, Plot, QuestionResult
from grader.rpc.load_plan import LoadSummary

_MAX_WRITTEN_ANSWER_LENGTH = 50_000


@dataclass
class QuestionState:
    question_id: str
    question: Question
    points: float
    names: tuple[str, ...]  # What the question grades.
    checks: list[Check]
    called_labels: set[str]  # What its checks call on the reference.
    earlier_states: Sequence["QuestionState"]
    records: list[CheckRecord] = field(default_factory=list)
    replaced_names: follow_through.ReplacedNames = field(default_factory=dict)  # When `records` were made.
    substituted_names: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    behaviour: str = ""
    patch: str = ""
    patch_group: str = ""
    plots: tuple[Plot, ...] = ()
    pictures: tuple[Picture, ...] = ()

    def compute_score(self, records: Sequence[CheckRecord]) -> float:
        return scoring.score_question(self.question, self.points, records)

    def has_failed(self) -> bool:
        return not all(record.passed for record in self.records)

    def grades_any(self, labels: set[str]) -> bool:
        """Return whether a check that calls `labels` tests this question's own names."""
        return not labels or any(is_name_or_member(label, name) for label in labels for name in self.names)

    def returns_columns(self) -> bool:
        return all(record.reshaped for record in self.records if record.kind == "ordinary")

    def get_earlier_names(self, predicate: Callable[["QuestionState"], bool]) -> list[str]:
        """Return the names graded by the earlier questions that satisfy `predicate`."""
        states = filter(predicate, self.earlier_states)
        return list(dict.fromkeys(name for state in states for name in state.names))

    def find_failed_dependencies(
        self, summary: LoadSummary, is_failed: Callable[["QuestionState"], bool] = has_failed
    ) -> list[str]:
        """Return the names that this question uses, of the earlier questions that satisfy `is_failed`."""
        failed_names = self.get_earlier_names(is_failed)
        return follow_through.find_failed_dependencies(failed_names, self.names, self.called_labels, summary)

    def find_root_failures(self, summary: LoadSummary) -> list[str]:
        """Return the failed dependencies that have no failed dependency of their own."""
        return self.find_failed_dependencies(
            summary, lambda other: other.has_failed() and not other.find_failed_dependencies(summary)
        )


def create_question_states(
    context: GradingContext, options: GradingOptions, track: str | None
) -> list[QuestionState]:
    """Return a state for each question that is set on `track`, or for each of `options.question_ids`."""
    rubric, baseline = context.assignment.rubric, context.baseline
    points = rubric.get_points_by_question(track)
    states: list[QuestionState] = []
    for question_id in options.question_ids or points:
        checks = [c for c in context.suite.questions[question_id] if c.public or not options.public_only]
        checks = [check for check in checks if not options.check_ids or check.id in options.check_ids]
        state = QuestionState(
            question_id,
            rubric.questions[question_id],
            points.get(question_id, 0.0),
            baseline.names_by_question[question_id],
            checks,
            called_labels=set().union(*(baseline.labels_by_check[check.id] for check in checks)),
            earlier_states=tuple(states),
        )
        states.append(state)
    return states


def build_question_result(
    state: QuestionState, summary: LoadSummary, options: GradingOptions
) -> QuestionResult:
    question = state.question
    checks = [
        build_check_result(
            record, summary, detailed=options.detailed, omit_calls=options.scores_only or options.omits_calls
        )
        for record in state.records
    ]
    if not scoring.has_ordinary_pass(checks):
        checks = [_annotate_uncounted_pass(check) for check in checks]
    score = 0.0 if options.public_only else state.compute_score(state.records)
    written_answer = summary.written.get(state.question_id, "")[:_MAX_WRITTEN_ANSWER_LENGTH]
    return QuestionResult(
        id=state.question_id,
        title=question.title or state.question_id,
        score=None if question.written else score,
        max_score=state.points,
        findings=state.findings,
        checks=tuple(checks),
        extra_credit=question.extra_credit,
        assumed=state.substituted_names,
        written=written_answer if question.written else None,
        plots=state.plots,
        pictures=state.pictures,
        behaviour=state.behaviour,
        patch=state.patch,
        patch_group=state.patch_group,
    )


def _annotate_uncounted_pass(check: CheckResult) -> CheckResult:
    if check.verdict == "passed" and check.weight:
        return replace(check, message="This counts once an ordinary check passes too.")
    return check
