"""Converts verdicts to scores. The CLI imports this module, so it has no heavy imports."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec.structs import replace

from grader.config import Assignment
from grader.config.rubric import Question, Rubric
from grader.models.errors import GraderError
from grader.models.result import (
    FAULTY_LINES,
    PARTIAL_FIX,
    CheckKind,
    QuestionResult,
    Result,
    StaffNotes,
    Verdict,
)
from grader.models.submission import Submission


class ScoredCheck(Protocol):
    @property
    def verdict(self) -> Verdict: ...
    @property
    def weight(self) -> float: ...
    @property
    def kind(self) -> CheckKind: ...
    @property
    def credit(self) -> float: ...


def get_credit(check: ScoredCheck) -> float:
    """Return the fraction of its weight that `check` earns."""
    return {"passed": 1.0, "partial": check.credit}.get(check.verdict, 0.0)


def has_ordinary_pass(checks: Sequence[ScoredCheck]) -> bool:
    """Return whether a weighted ordinary check earned credit.

    Edge and stability checks count only then, since `return 0.0` would pass many of them.
    """
    return any(check.weight and check.kind == "ordinary" and get_credit(check) for check in checks)


def score_question(question: Question, points: float, checks: Sequence[ScoredCheck]) -> float:
    weighted_checks = [check for check in checks if check.weight]
    if not has_ordinary_pass(weighted_checks):
        return 0.0
    if all(check.verdict == "passed" for check in weighted_checks):
        return points
    if question.credit == "all_or_nothing":
        return 0.0
    passed_fraction = sum(c.weight * get_credit(c) for c in weighted_checks) / sum(
        c.weight for c in weighted_checks
    )
    return max(min(round(points * passed_fraction, 2), round(points - 0.01, 2)), 0.0)


class SelectedCheck(Protocol):
    @property
    def weight(self) -> float: ...
    @property
    def shared(self) -> bool: ...


def sum_shared_points(
    rubric: Rubric, track: str | None, checks_by_question: Mapping[str, Sequence[SelectedCheck]]
) -> float:
    """Return how many points on `track` depend on checks with `isolation: shared`."""
    total = 0.0
    for key, points in rubric.get_points_by_question(track).items():
        checks = checks_by_question.get(key, ())
        if shared_weight := sum(check.weight for check in checks if check.shared):
            is_partial = rubric.questions[key].credit == "partial"
            total += points * shared_weight / sum(check.weight for check in checks) if is_partial else points
    return round(total, 2)


def sum_scores(questions: Sequence[QuestionResult]) -> float:
    return round(sum((question.score or 0.0 for question in questions), 0.0), 6)


def build_held_result(assignment: Assignment, submission: Submission, reason: str) -> Result:
    """Return a held result, which has no score. `reason` is for staff."""
    rubric = assignment.rubric
    try:
        track = rubric.resolve_track(submission.track)
    except GraderError:
        track = None
    return Result(
        assignment=assignment.id,
        title=rubric.title,
        student=submission.student,
        status="held",
        score=None,
        max_score=rubric.get_max_score(track or next(iter(rubric.tracks), None)),
        track=track,
        held_message=f"Your files cannot be graded as they are. {reason}"
        if reason == submission.refusal
        else "",
        staff=StaffNotes(held_reason=reason),
    )


def redact_hidden_results(result: Result) -> Result:
    """Return what a student may know while hidden results are withheld."""
    result = result.for_student()
    questions: list[QuestionResult] = []
    for question in result.questions:
        public_checks = tuple(check for check in question.checks if check.public)
        # Findings are about the most basic kind of check that failed, which may be a hidden one.
        show_findings = any(check.verdict != "passed" and check.kind == "ordinary" for check in public_checks)
        was_aborted = any(check.verdict in ("timed_out", "crashed") for check in public_checks)
        findings = tuple(
            f
            for f in question.findings
            if show_findings and (was_aborted or f.code not in ("timed_out", "crashed"))
            if f.code not in (FAULTY_LINES, PARTIAL_FIX)  # They are verified on the hidden checks.
        )
        questions.append(
            replace(
                question,
                score=None if question.written is not None else 0.0,
                checks=public_checks,
                findings=findings,
                assumed=question.assumed if any(q.findings for q in questions) else (),
                comment="",
            )
        )
    hidden_count = sum(not check.public for question in result.questions for check in question.checks)
    return replace(
        result,
        score=None if result.score is None else 0.0,
        questions=tuple(questions),
        adjustments=(),
        comment="",
        hidden_checks_left=hidden_count,
    )
