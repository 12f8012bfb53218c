"""Marks and diagnoses on submissions that were written from the task text, without sight of the checks.

A section of a data file starts with `# %% name`, and has one line for each planted mistake:

    # wrong: function: what is wrong [code, plain:code]

The codes are those whose messages were read and found true of that mistake. `plain:` marks the one
given without the assignment's mistakes.py. The labels are model-labelled.
Never edit a submission to suit the grader.
"""

import functools
import re
import shutil
from typing import NamedTuple

import pytest

from grader import Grader, Submission, load_course
from tests.conftest import ROOT
from tests.result_helpers import get_causes

ASSIGNMENTS = ("logreg", "metrics")
LABEL = re.compile(r"# wrong: (\w+): .*?(?: \[([\w:, ]+)\])?")


class Case(NamedTuple):
    assignment: str
    name: str
    labels: list[tuple[str, set[str]]]
    source: str

    @property
    def id(self):
        return f"{self.assignment}-{self.name}"


def read_cases(assignment):
    text = (ROOT / "tests/data/fresh_submissions" / f"{assignment}.txt").read_text(encoding="utf-8")
    for section in re.split(r"^# %% ", text, flags=re.MULTILINE)[1:]:
        name, *lines = section.splitlines()
        labels = []
        while label := LABEL.fullmatch(lines[0]):
            labels.append((label[1], set(re.findall(r"[\w:]+", label[2] or ""))))
            del lines[0]
        yield Case(assignment, name, labels, "\n".join(lines) + "\n")


CASES = [case for assignment in ASSIGNMENTS for case in read_cases(assignment)]
INCORRECT_CASES = [case for case in CASES if case.labels]
CORRECT_CASES = [case for case in CASES if not case.labels]


def get_reviewed_codes(codes, plain):
    return {code.removeprefix("plain:") for code in codes if code.startswith("plain:") == plain}


def grade_cases(grader, assignment, cases):
    submissions = [
        Submission(case.id, {f"{assignment}.py": case.source.encode()})
        for case in cases
        if case.assignment == assignment
    ]
    return {result.student: result for result in grader.grade_all(submissions)}


@pytest.fixture(scope="module")
def results(get_bundled_grader):
    results_by_case = {}
    for assignment in ASSIGNMENTS:
        results_by_case |= grade_cases(get_bundled_grader(assignment), assignment, CASES)
    return results_by_case


@pytest.fixture(scope="module")
def plain_results(tmp_path_factory):
    """Results from a copy of the course that has no mistakes.py.

    To save time, a submission that lacks a reviewed plain code is not graded: it could not count as named.
    """
    cases = [
        case
        for case in INCORRECT_CASES
        if all(get_reviewed_codes(codes, plain=True) for _, codes in case.labels)
    ]
    course = tmp_path_factory.mktemp("plain_course")
    shutil.copy(ROOT / "course.yaml", course)
    for directory in ("assignments", "reference"):
        shutil.copytree(
            ROOT / directory, course / directory, ignore=shutil.ignore_patterns("mistakes.py", "__pycache__")
        )
    results_by_case = {}
    for assignment in ASSIGNMENTS:
        with Grader(load_course(course).assignment(assignment), trusted=True) as grader:
            results_by_case |= grade_cases(grader, assignment, cases)
    return results_by_case


def get_mistake_findings(result):
    return [
        (q.id, finding) for q in result.questions for finding in get_causes(q) if finding.kind == "mistake"
    ]


def compute_identified_fraction(results_by_case, plain=False):
    """The share of wrong submissions in which every planted mistake is named."""

    def is_named(case):
        if case.id not in results_by_case:
            return False
        actual_codes = {
            (question, finding.code) for question, finding in get_mistake_findings(results_by_case[case.id])
        }
        return all(
            any((question, code) in actual_codes for code in get_reviewed_codes(codes, plain))
            for question, codes in case.labels
        )

    return sum(map(is_named, INCORRECT_CASES)) / len(INCORRECT_CASES)


def test_every_submission_is_read():
    assert (len(INCORRECT_CASES), len(CORRECT_CASES)) == (60, 20)
    assert len({case.id for case in CASES}) == len(CASES)


@pytest.mark.parametrize("case", INCORRECT_CASES, ids=lambda case: case.id)
def test_marks_are_lost_on_exactly_the_wrong_questions(case, results):
    failed_questions = {q.id for q in results[case.id].questions if q.score < q.max_score}
    assert failed_questions == {question for question, _ in case.labels}


@pytest.mark.parametrize("case", CORRECT_CASES, ids=lambda case: case.id)
def test_correct_submissions_get_full_marks_and_no_mistake(case, results):
    assert results[case.id].score == 100
    assert get_mistake_findings(results[case.id]) == []


def test_90_percent_of_mistakes_are_identified(results):
    assert compute_identified_fraction(results) >= 0.9


def test_40_percent_are_identified_by_generic_relations(plain_results):
    assert compute_identified_fraction(plain_results, plain=True) >= 0.4


@pytest.mark.parametrize("plain", [False, True], ids=["with_mistakes_py", "plain"])
def test_only_reviewed_codes_are_named_and_only_on_wrong_questions(plain, request):
    results_by_case = request.getfixturevalue("plain_results" if plain else "results")
    unreviewed = [
        (case.id, question, finding.code, finding.message)
        for case in INCORRECT_CASES
        if case.id in results_by_case
        for question, finding in get_mistake_findings(results_by_case[case.id])
        if not any(
            question == faulty_question and finding.code in get_reviewed_codes(codes, plain)
            for faulty_question, codes in case.labels
        )
    ]
    assert unreviewed == []


def test_no_message_is_the_docstring_of_partial(results):
    """A mistake that is declared with `functools.partial` must not take its message from that class."""
    leaked = [
        (name, finding.code)
        for name, result in results.items()
        for _, finding in get_mistake_findings(result)
        if finding.message.split() == functools.partial.__doc__.split()
    ]
    assert leaked == []
