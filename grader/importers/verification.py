"""Runs an imported assignment's checks on its solution, to find the isolation that each needs."""

import contextlib
import dataclasses
import re
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

from grader.authoring.audit.imported import read_solution_files, read_starter_files
from grader.authoring.files import write_files
from grader.config import Course, load_course
from grader.grading import judge
from grader.grading.context import GradingContext
from grader.grading.course_modules import suppress_output
from grader.grading.options import GradingOptions
from grader.grading.pool import Grader
from grader.importers.draft import Draft, SourceError
from grader.loader.replay import REPLAY_NAME, NotebookReplay
from grader.models.errors import CourseError
from grader.models.result import CheckResult
from grader.models.submission import Submission


class Verification(NamedTuple):
    """Reasons by selector."""

    needs_shared: dict[str, str]
    failing: dict[str, str]  # The solution fails these with either isolation.


class _StagedAssignment(contextlib.ExitStack):
    """A draft in temporary courses, one for each set of shared checks that is tried."""

    def __init__(self, course: Course, assignment_id: str, draft: Draft) -> None:
        super().__init__()
        self._assignment_id, self._draft = assignment_id, draft
        self._settings = yaml.safe_dump({"title": course.title, "seed": course.seed}).encode()
        self._graders: dict[frozenset[str], Grader] = {}
        self.selectors = [
            check.selector for question in draft.questions.values() for check in question.checks
        ]

    def _open_grader(self, shared: frozenset[str]) -> Grader:
        if shared not in self._graders:
            directory = Path(self.enter_context(TemporaryDirectory(prefix="numgrade-import-")))
            files = self._draft.render_files(self._assignment_id, shared)
            write_files(directory, files | {"course.yaml": self._settings})
            assignment = load_course(directory).assignment(self._assignment_id)
            self._graders[shared] = self.enter_context(Grader(assignment, jobs=1, trusted=True))
        return self._graders[shared]

    def find_failures(self, shared: Collection[str], *, of_starter: bool = False) -> dict[str, str]:
        """Return why each check fails on the solution or the starter, with the checks in `shared` shared."""
        grader = self._open_grader(frozenset(shared))
        grader.prepare()
        files = (read_starter_files if of_starter else read_solution_files)(grader.assignment)
        if not (files and self._draft.solution):
            return {}
        return _assign_to_selectors(
            grader.run(_list_failures, Submission("sample", files), of_starter), self.selectors
        )

    def list_cell_errors(self) -> list[str]:
        return self._open_grader(frozenset()).run(_list_cell_errors)


def verify_draft(course: Course, assignment_id: str, draft: Draft) -> Verification:
    with _StagedAssignment(course, assignment_id, draft) as staged:
        needs_shared, failing = _verify_solution(staged)
        if failing and draft.options.get("run") == "cells":
            draft.notes += staged.list_cell_errors()
        # A check that looks at the wrong process may pass whatever the submission does.
        explained = staged.find_failures(needs_shared, of_starter=True) | needs_shared | failing
        if draft.solution and (passed := [key for key in staged.selectors if key not in explained]):
            shared_failures = staged.find_failures(staged.selectors, of_starter=True)
            reason = "the starter passes it, but fails it in one process."
            needs_shared |= {selector: reason for selector in passed if selector in shared_failures}
            _note_free_points(draft, set(passed) - shared_failures.keys())
    return Verification(needs_shared, failing)


def _note_free_points(draft: Draft, passed_selectors: Collection[str]) -> None:
    """Name the questions that the starter passes: a file that students write may have become a helper."""
    keys = [
        key
        for key, question in draft.questions.items()
        if question.points
        and question.checks
        and all(c.selector in passed_selectors for c in question.checks)
    ]
    if keys:
        advice = " If they test a file that students write, give --solution a directory with all such files."
        draft.notes.append(
            f"The starter earns all points of {', '.join(keys)}.{advice * ('run' not in draft.options)}"
        )


def _verify_solution(staged: _StagedAssignment) -> Verification:
    selectors, find_failures = staged.selectors, staged.find_failures
    refused: dict[str, str] = {}
    try:
        separate = find_failures(refused)
    except CourseError as error:
        refused = _assign_to_selectors(re.split(r"\n(?=assignments/)", str(error)), selectors)
        separate = find_failures(refused)
    needs_shared, failures = dict(refused), separate
    while failures.keys() - needs_shared.keys():  # A run reports only the first of many refusals.
        needs_shared = failures | needs_shared
        failures = find_failures(needs_shared)
    failing = failures
    if failures and len(needs_shared) < len(selectors):
        failing = {key: reason for key, reason in find_failures(selectors).items() if key in failures}
    if dependent := [selector for selector in selectors if selector in failures and selector not in failing]:
        earlier = selectors[: selectors.index(dependent[-1]) + 1]
        needs_shared = dict.fromkeys(earlier, f"it shares state with {dependent[-1]}.") | needs_shared
    needs_shared = {
        key: reason for key, reason in needs_shared.items() if key in refused or key not in failing
    }
    return Verification(needs_shared, failing)


def _assign_to_selectors(messages: Collection[str], selectors: Collection[str]) -> dict[str, str]:
    """Return the text after each of `selectors` that one of `messages` names, alone or by its file."""
    reasons: dict[str, str] = {}
    for message in messages:
        for selector in selectors:
            file_line = rf"{re.escape(selector.partition('::')[0])}(?::\d+|(?=:))"
            pattern = rf"(?:^|[/ ])(?:{re.escape(selector)}(?:\[.*?\])?|{file_line}):? "
            if match := re.search(pattern, message):
                reasons.setdefault(selector, " ".join(message[match.end() :].split())[:400])
    if messages and not reasons:
        raise SourceError("\n".join(["The imported checks cannot be run.", *messages]))
    return reasons


def _list_failures(context: GradingContext, solution: Submission, counts_unrun: bool) -> list[str]:
    """Return a message for each check that fails on `solution`, in the sandbox or in the reference run.

    With `counts_unrun`, so do the checks that a held question kept from running.
    """
    messages = context.baseline.hold_reason.splitlines()
    context = dataclasses.replace(context, baseline=dataclasses.replace(context.baseline, hold_reason=""))
    remaining = dict(context.suite.questions)
    while remaining:
        options = GradingOptions(scores_only=True, question_ids=tuple(remaining))
        result = judge.grade_submission(context, solution, options)
        if result.status == "graded":
            return messages + [
                f"{check.staff.id} fails: {check.staff.message or check.message or _format_error(check)}"
                for question in result.questions
                for check in question.checks
                if check.verdict not in ("passed", "partial") and check.staff
            ]
        reason = result.staff.held_reason if result.staff else ""
        messages.append(reason)
        held = [key for key, checks in remaining.items() if any(f"{check.id} " in reason for check in checks)]
        if not held:
            raise SourceError(f"The solution cannot be graded: {reason}")
        for key in held:  # Whether its other checks pass is unknown.
            others = (check for check in remaining.pop(key) if f"{check.id} " not in reason)
            messages += [f"{check.id} is not run: {reason}" for check in others if counts_unrun]
    return messages


def _list_cell_errors(context: GradingContext) -> list[str]:
    """Return the first errors of each solution notebook. They explain the names that its checks miss."""
    replay: NotebookReplay = getattr(context.reference_module, REPLAY_NAME)
    messages = []
    with suppress_output():
        for name in replay.arrangements:
            replay.run_notebook(name)
            errors = (finding.message.partition(" If it is a file")[0] for _, finding in replay.failures[:3])
            messages += [f"The solution's {name} has an error. {error}" for error in errors]
    return messages


def _format_error(check: CheckResult) -> str:
    calls = [check.example, *(check.staff.calls if check.staff else ())]
    return next((call.error for call in calls if call and call.error), check.error)
