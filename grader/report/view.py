"""The view model of a report: its content and order.

The terminal, Markdown and HTML templates only lay it out.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from grader.models.result import (
    Adjustment,
    CheckKind,
    CheckResult,
    Evidence,
    Finding,
    QuestionResult,
    Result,
)
from grader.report.formatting import format_metric, format_points, pluralize

State = Literal["right", "partly", "wrong", "awaiting", "unchecked"]

# After one of these, no check could say anything more.
_BLOCKING_KINDS = ("missing", "syntax", "forbidden", "blocked")
_HELD_MESSAGE = "Your work was received, and is waiting for the course staff. It is not a zero."
_GRADER_FAULT_MESSAGE = "The automatic marking failed on the course's side. This is not your fault."
_VERDICT_LABELS = {
    "partial": "earned part of the credit",
    "failed": "failed",
    "timed_out": "ran out of time",
    "crashed": "crashed",
    "not_run": "not run",
}
_KIND_LABELS = {"ordinary": "", "edge": "edge case", "stability": "stability"}


class CheckGroup(Struct, frozen=True):
    """The cases of one check."""

    title: str
    state: State
    remark: str
    kind: CheckKind
    details: Finding | None  # What its first failure adds to the question's findings.
    evidence: tuple[tuple[str, Evidence], ...]  # For staff, each with a label.


class QuestionView(Struct, frozen=True):
    question: QuestionResult
    state: State
    score_text: str
    remark: str
    failed: tuple[CheckGroup, ...]
    passed: tuple[CheckGroup, ...]
    pass_summary: str
    is_explained: bool  # Whether its findings name or show the fault, so that the checks are secondary.
    lists_checks: bool  # In text. When all fail for a reason already given, a list adds nothing.
    has_details: bool  # Whether there is more to say than that it is right.


class ReportView(Struct, frozen=True):
    result: Result
    staff: bool
    name: str
    state: State
    score_text: str  # Empty where there is no mark to show.
    headline: str
    remarks: Sequence[str]
    first_finding: Finding | None  # The one thing to fix first,
    first_question: QuestionResult | None  # and its question, unless it is about the whole submission.
    findings: Sequence[Finding]
    adjustments: Sequence[tuple[str, Adjustment]]
    questions: Sequence[QuestionView]


def build_view(result: Result, *, staff: bool, name: str) -> ReportView:
    """Build the view model of `result`. Unless `staff` is true, staff-only fields are removed first."""
    if not staff:
        result = result.for_student()
    is_scored = result.hidden_checks_left is None
    visible_questions = () if result.status == "held" else result.questions
    questions = [_build_question_view(question, result) for question in visible_questions]
    first_finding, first_question = _find_first_to_fix(result, questions)
    score_text, remarks = "", []
    state: State
    if result.status == "held" or (is_scored and result.score is None):
        state, headline = "awaiting", "No mark yet"
        remarks = [result.held_message or _GRADER_FAULT_MESSAGE, _HELD_MESSAGE]
    elif result.hidden_checks_left is not None:
        state, headline, remarks = _summarise_self_check(visible_questions, result.hidden_checks_left)
    else:
        score_text = format_points(result.score or 0)
        if result.has_manual_total:
            state, headline = get_state(result.score, result.max_score), "Staff have set this mark."
            remarks = ["It does not depend on the results below."] * bool(questions)
        else:
            state, headline, remarks = _summarise_progress(questions)
    titles = {question.id: question.title or question.id for question in visible_questions}
    adjustments = [
        (_format_adjustment(adjustment, titles), adjustment)
        for adjustment in result.adjustments
        if score_text
    ]
    findings = [finding for finding in result.findings if first_question or finding != first_finding]
    return ReportView(
        result=result,
        staff=staff,
        name=name or result.student,
        state=state,
        score_text=score_text,
        headline=headline,
        remarks=remarks,
        first_finding=first_finding,
        first_question=first_question,
        findings=findings,
        adjustments=adjustments,
        questions=questions,
    )


def get_state(score: float | None, max_score: float) -> State:
    if score is None:
        return "awaiting"
    return "right" if score >= max_score - 1e-9 else "partly" if score > 0 else "wrong"


def _summarise_self_check(
    questions: Sequence[QuestionResult], hidden_count: int
) -> tuple[State, str, list[str]]:
    passes = [check.verdict == "passed" for q in questions for check in q.checks if check.public]
    remark = "This is not a mark."
    if hidden_count:
        remark += (
            f" {pluralize(hidden_count, 'hidden check')} {'remains' if hidden_count == 1 else 'remain'}."
        )
    if not passes:
        return "unchecked", "No public checks ran", [remark]
    headline = f"{sum(passes)} of {pluralize(len(passes), 'public check')} passed"
    return get_state(sum(passes), len(passes)), headline, [remark]


def _summarise_progress(questions: Sequence[QuestionView]) -> tuple[State, str, list[str]]:
    states = [item.state for item in questions if item.state != "awaiting" and not item.question.extra_credit]
    ungraded_points = [item.question.max_score for item in questions if item.state == "awaiting"]
    extra_credit = sum(item.question.score or 0 for item in questions if item.question.extra_credit)
    correct_count = states.count("right")
    remarks = []
    if ungraded_points:
        answers = (
            f"{pluralize(len(ungraded_points), 'written answer')} worth "
            f"{pluralize(sum(ungraded_points), 'point')}"
        )
        remarks.append(f"{answers} {'is' if len(ungraded_points) == 1 else 'are'} awaiting marking.")
    if extra_credit:
        remarks.append(f"The mark includes {pluralize(extra_credit, 'point')} of extra credit.")
    if not states:
        return "awaiting", "", remarks
    if correct_count == len(states):
        has_unearned_extra = any(item.question.extra_credit and item.state != "right" for item in questions)
        scope = "marked so far " if ungraded_points else "required " if has_unearned_extra else ""
        return "right", f"Everything {scope}is right. Well done.", remarks
    if all(state == "wrong" for state in states):
        return "wrong", "No question earns points yet.", remarks
    return "partly", f"{correct_count} of {pluralize(len(states), 'question')} fully right.", remarks


def _format_adjustment(adjustment: Adjustment, titles: dict[str, str]) -> str:
    label = "Late" if adjustment.kind == "late" else "Marked by staff"
    if adjustment.question:
        label += f" ({titles.get(adjustment.question, adjustment.question)})"
    return f"{label}: {'+' if adjustment.points > 0 else ''}{format_points(adjustment.points)}"


def _build_question_view(question: QuestionResult, result: Result) -> QuestionView:
    is_scored = result.hidden_checks_left is None
    checks = question.checks if is_scored else [check for check in question.checks if check.public]
    passes = sum(check.verdict == "passed" for check in checks)
    finding_kinds = {finding.kind for finding in question.findings} - {"note"}
    if not is_scored and finding_kinds == {"blocked"}:  # Its failures may all come from an earlier function.
        state: State = "unchecked"
        score_text, checks = "cannot be checked yet", []
    elif is_scored and question.score is None and result.has_manual_total:
        state, score_text = "unchecked", "not marked"
    elif is_scored:
        state = get_state(question.score, question.max_score)
        if not question.max_score and state == "right":
            state = get_state(passes, len(checks))
        score_text = (
            f"awaiting marking ({pluralize(question.max_score, 'point')})"
            if question.score is None
            else f"{format_points(question.score)} / {format_points(question.max_score)}"
        )
    elif checks:
        state, score_text = get_state(passes, len(checks)), f"{passes} of {len(checks)} passed"
    else:
        state, score_text = "unchecked", "no public checks" if question.written is None else "marked by staff"
    is_plain_pass = passes == len(checks) and not any(check.staff for check in checks)
    groups = (
        _group_passed_checks(tuple(checks)) if is_plain_pass else _group_checks(checks, question.findings)
    )
    failed = tuple(group for group in groups if group.state != "right")
    checks_ran = state != "wrong" or not any(finding.kind in _BLOCKING_KINDS for finding in question.findings)
    remark = _format_follow_through(question.assumed, state) if checks_ran else ""
    if checks and any(item.kind == "manual" and item.question == question.id for item in result.adjustments):
        remark = "Staff have set the points of this question. They do not depend on the checks."
    elif is_scored and checks_ran and passes and question.max_score and question.score == 0:
        remark = f"{remark} {_explain_zero_score(checks)}".strip()
    remark = " ".join(filter(None, [*_iter_feedback(checks), remark]))
    not_run_count = sum(check.verdict == "not_run" for check in checks)
    is_explained = not checks_ran or any(map(_explains_failure, question.findings))
    details = remark or question.findings or question.comment or question.pictures or failed
    return QuestionView(
        question=question,
        state=state,
        score_text=score_text,
        remark=remark,
        failed=failed,
        passed=tuple(group for group in groups if group.state == "right"),
        pass_summary=f"{passes} of {pluralize(len(checks), 'check')} "
        f"passed{f', {not_run_count} not run' if not_run_count else ''}",
        is_explained=is_explained,
        lists_checks=bool(failed)
        and checks_ran
        and (state != "wrong" or not is_explained or not_run_count > 0),
        has_details=bool(details) or question.written is not None or state in ("partly", "wrong"),
    )


def _iter_feedback(checks: Sequence[CheckResult]) -> Iterator[str]:
    """Yield the metrics and messages of `checks`, each once."""
    metrics = (metric for check in checks for metric in check.metrics)
    yield from dict.fromkeys(f"`{metric.name}`: {format_metric(metric.value)}." for metric in metrics)
    yield from dict.fromkeys(check.feedback for check in checks)


def _explain_zero_score(checks: Sequence[CheckResult]) -> str:
    """Return why the passed `checks` of a question earned no points."""
    passed_kinds = {check.kind for check in checks if check.verdict == "passed" and check.weight}
    if "ordinary" in passed_kinds:
        return "This question earns its points only when all of its checks pass."
    if passed_kinds:
        return "Edge case and stability checks earn points only once a check on ordinary inputs earns some."
    return "The checks that passed carry no points."


def _explains_failure(finding: Finding) -> bool:
    return finding.kind == "mistake" or (finding.example is not None and finding.kind != "note")


def _format_follow_through(substituted_names: Sequence[str], state: State) -> str:
    if not substituted_names:
        return ""
    *others, last = (f"`{name}`" for name in substituted_names)
    names = f"{', '.join(others)} and {last}" if others else last
    if state == "right":
        return f"Right, once your {names} {'are' if others else 'is'} fixed."
    return f"Marked as if your {names} were right, so that one mistake costs you once."


@lru_cache(maxsize=1024)  # They are the same for all students who pass a question.
def _group_passed_checks(checks: tuple[CheckResult, ...]) -> list[CheckGroup]:
    return _group_checks(checks, ())


def _group_checks(checks: Iterable[CheckResult], findings: Sequence[Finding]) -> list[CheckGroup]:
    by_title: dict[tuple[str, bool], list[CheckResult]] = {}
    for check in checks:
        by_title.setdefault((check.title, check.public), []).append(check)
    reported_findings = list(findings)
    groups = []
    for (title, public), cases in by_title.items():
        failures = [case for case in cases if case.verdict != "passed"]
        remarks = ["public" if public else "", _KIND_LABELS[cases[0].kind]]
        state: State = "right"
        details = None
        if failures:
            executed_failures = [case for case in failures if case.verdict != "not_run"]
            earned = len(cases) - len(failures) + sum(case.credit for case in failures)
            state = get_state(earned, len(cases)) if executed_failures else "unchecked"
            remarks.append(_format_outcome(failures, len(cases)))
            if details := _get_new_details((executed_failures or failures)[0], reported_findings):
                reported_findings.append(details)
        elif len(cases) > 1:
            remarks.append(f"{len(cases)} cases")
        evidence = tuple(
            (_format_evidence_label(case, case.staff), case.staff)
            for case in cases
            if case.staff and (case.staff.calls or case.staff.message)
        )
        remark = ", ".join(filter(None, remarks))
        groups.append(CheckGroup(title.removesuffix("."), state, remark, cases[0].kind, details, evidence))
    return groups


def _format_evidence_label(check: CheckResult, evidence: Evidence) -> str:
    label = (
        f"{evidence.id}: {_VERDICT_LABELS.get(check.verdict, check.verdict)}, "
        f"weight {format_points(check.weight)}"
    )
    if evidence.margin is not None:
        label += f", error {evidence.margin:.2g} times the tolerance"
    if evidence.cpu_seconds is not None:
        label += f", {evidence.cpu_seconds:.3f} s"
    return label


def _format_outcome(failures: Sequence[CheckResult], cases: int) -> str:
    outcomes = [f"raised {case.error}" if case.error else _VERDICT_LABELS[case.verdict] for case in failures]
    if cases == 1:
        return "" if outcomes == ["failed"] else outcomes[0]
    return ", ".join(f"{outcomes.count(label)} of {cases} {label}" for label in dict.fromkeys(outcomes))


def _get_new_details(check: CheckResult, reported_findings: Sequence[Finding]) -> Finding | None:
    """Return the details of the failed `check` that `reported_findings` lack, with at most one example per
    question.
    """
    message = "" if any(check.message in finding.message for finding in reported_findings) else check.message
    location = (
        None if any(check.location == finding.location for finding in reported_findings) else check.location
    )
    example = (
        None
        if any(finding.example and finding.kind != "note" for finding in reported_findings)
        else check.example
    )
    return Finding("differs", "", message, location, example) if message or location or example else None


def _find_first_to_fix(
    result: Result, questions: Sequence[QuestionView]
) -> tuple[Finding | None, QuestionResult | None]:
    """Return the earliest cause of lost marks, preferring one that shows on ordinary inputs."""
    failed_questions = [item for item in questions if item.state in ("partly", "wrong")]
    causes = [
        (item, finding)
        for item in failed_questions
        for finding in item.question.findings
        if finding.kind != "note"
    ]

    def get_priority(cause: tuple[QuestionView, Finding]) -> tuple[bool, ...]:
        item, finding = cause
        only_at_edges = item.state == "partly" and all(g.kind != "ordinary" for g in item.failed)
        return finding.kind == "blocked", item.question.extra_credit, only_at_edges

    submission_finding = next((finding for finding in result.findings if finding.kind != "note"), None)
    if not causes:
        return (submission_finding if failed_questions else None), None
    item, finding = min(causes, key=get_priority)
    if submission_finding and (finding.kind in ("missing", "blocked") or finding == submission_finding):
        return submission_finding, None
    return finding, item.question
