"""An audit's trials and their outcomes. The functions run inside a judge process."""

from typing import Literal, NamedTuple

from grader.grading import scoring
from grader.grading.context import GradingContext, reseed_context
from grader.grading.judge import grade_mistake, grade_submission
from grader.grading.options import GradingOptions
from grader.models.result import CheckResult
from grader.models.submission import Submission


class KnownMistake(NamedTuple):
    number: int
    name: str
    code: str
    line: int | None  # In mistakes.py.


class Trial(NamedTuple):
    subject: Submission | KnownMistake
    questions: tuple[str, ...]
    fallback_questions: tuple[str, ...] = ()  # Tried too, if the first questions all give full marks.
    seed: str | None = None
    measure: bool = False
    diagnose: bool = False
    is_transformed: bool = False  # A last cell rebinds the answers, so their earlier values must not count.


class ExpectedVerdict(NamedTuple):
    """A verdict that must hold under other seeds."""

    name: str
    verdict: Literal["right", "wrong", "worthless"]
    trial: Trial
    failing_check: CheckOutcome | None = None  # A weighted check that failed under the course's seed.

    def matches_outcome(self, outcome: TrialOutcome) -> bool:
        verdicts = {
            "right": not outcome.failures,
            "wrong": outcome.loses_points,
            "worthless": not outcome.credited_questions,
        }
        return not outcome.held_reason and verdicts[self.verdict]


class CheckOutcome(NamedTuple):
    """The outcome of one check on one solution."""

    id: str
    question: str
    passed: bool
    weighted: bool
    assertion_failed: bool  # An assertion failed, as opposed to an exception or a time-out.
    message: str
    margin: float | None
    cpu_seconds: float | None


class TrialOutcome(NamedTuple):
    held_reason: str
    checks: list[CheckOutcome]
    percent_by_question: dict[str, float]  # Of each question's points.
    diagnosed_codes: list[str]  # The codes of the mistakes that the student would be told of.

    @property
    def failures(self) -> list[CheckOutcome]:
        return [check for check in self.checks if not check.passed]

    @property
    def loses_points(self) -> bool:
        return any(percent < 100 for percent in self.percent_by_question.values())

    @property
    def credited_questions(self) -> list[str]:
        return [key for key, percent in self.percent_by_question.items() if percent]


def run_trial(context: GradingContext, trial: Trial) -> TrialOutcome:
    outcome = _grade_trial(context, trial, trial.questions)
    if trial.fallback_questions and not outcome.held_reason and not outcome.loses_points:
        fallback_outcome = _grade_trial(context, trial, trial.fallback_questions)
        return TrialOutcome(
            fallback_outcome.held_reason,
            outcome.checks + fallback_outcome.checks,
            outcome.percent_by_question | fallback_outcome.percent_by_question,
            [],
        )
    return outcome


def find_unstable_indices(
    context: GradingContext, seed: str, expected_verdicts: list[ExpectedVerdict]
) -> list[int]:
    """Return the indices of `expected_verdicts` that appear to change under `seed`.

    They share one reference run.
    """
    context = reseed_context(context, seed)
    unstable_indices = []
    for index, expected in enumerate(expected_verdicts):
        trial = expected.trial._replace(seed=seed)
        if expected.failing_check and _fails_again(context, trial, expected.failing_check):
            continue
        if not expected.matches_outcome(run_trial(context, trial)):
            unstable_indices.append(index)
    return unstable_indices


def _fails_again(context: GradingContext, trial: Trial, failing_check: CheckOutcome) -> bool:
    """Return whether `failing_check` still fails.

    Running only that check is faster, with hundreds of known mistakes.
    """
    assert isinstance(trial.subject, KnownMistake)
    options = GradingOptions(
        scores_only=True, question_ids=(failing_check.question,), check_ids=frozenset([failing_check.id])
    )
    result = grade_mistake(context, context.mistakes[trial.subject.number], options)
    return result.status == "graded" and any(c.verdict != "passed" for c in result.questions[0].checks)


def _grade_trial(context: GradingContext, trial: Trial, questions: tuple[str, ...]) -> TrialOutcome:
    context = reseed_context(context, trial.seed)
    options = GradingOptions(
        detailed=trial.measure,
        omits_calls=True,
        rereads_variables=not trial.is_transformed,
        scores_only=not trial.diagnose,
        question_ids=questions,
    )
    if isinstance(trial.subject, KnownMistake):
        result = grade_mistake(context, context.mistakes[trial.subject.number], options)
    else:
        result = grade_submission(context, trial.subject, options)
    rubric = context.assignment.rubric
    return TrialOutcome(
        result.staff.held_reason if result.staff else "",
        [
            _make_check_outcome(check.id, question.id, verdict)
            for question in result.questions
            for check, verdict in zip(context.suite.questions[question.id], question.checks, strict=True)
        ],
        {q.id: scoring.score_question(rubric.questions[q.id], 100, q.checks) for q in result.questions},
        [finding.code for q in result.questions for finding in q.findings if finding.kind == "mistake"],
    )


def _make_check_outcome(check_id: str, question: str, check: CheckResult) -> CheckOutcome:
    staff = check.staff
    message = (staff.message if staff else "") or check.message
    assertion_failed = bool(staff and staff.asserted and not check.error)
    if check.error:
        message = f"It raised {(check.example and check.example.error) or check.error}."
    margin, seconds = (staff.margin, staff.cpu_seconds) if staff else (None, None)
    return CheckOutcome(
        check_id,
        question,
        check.verdict == "passed",
        bool(check.weight),
        assertion_failed,
        message,
        margin,
        seconds,
    )
