"""A result never depends on which submissions the judge has graded before."""

import textwrap
from unittest import mock

from benchmarks.classes import generate_class
from grader import Grader, Submission, load_course
from grader.grading import judge
from grader.grading.options import GradingOptions
from tests.conftest import ROOT

RUBRIC = "title: T\nlimits: {cpu_seconds: 0.5}\nquestions:\n  double: {points: 2, checks: test_hw.py}\n"
CORRECT_SOURCE = "def double(x):\n    return 2 * x\n"
TWO_CALLS = """
    def test_values(student):
        assert student.double(1) == 2
        assert student.double(2) == 4
"""


def get_hit_count(context):
    return context.check_cache.hit_count


def grade_without_cache(context, submission):
    was_enabled, context.check_cache.is_enabled = context.check_cache.is_enabled, False
    result = judge.grade_submission(context, submission, GradingOptions())
    context.check_cache.is_enabled = was_enabled
    return result


def get_verdicts(result):
    return [check.verdict for check in result.questions[0].checks]


def test_results_equal_those_without_the_cache():
    samples = generate_class("logreg", 16, seed=5, wrong_share=0.75, textbook=True)
    with Grader(load_course(ROOT).assignment("logreg"), jobs=1, trusted=True) as grader:
        for sample in samples:
            submission = Submission("sample", {"logreg.py": sample.content})
            expected = grader.run(grade_without_cache, submission)
            assert grader.run(judge.grade_submission, submission, GradingOptions()) == expected
        assert grader.run(get_hit_count) > 200


def test_each_call_is_made_once_and_none_after_a_failure(homework):
    checks = (
        TWO_CALLS + "\n    def test_count(student):\n        assert student.double(0) in (0, 'one call')\n"
    )
    grade = homework(RUBRIC, checks, CORRECT_SOURCE)
    assert [grade(CORRECT_SOURCE).score for _ in range(2)] == [2, 2]
    assert grade.grader.run(get_hit_count) == 2
    counting = """
        calls = []
        def double(x):
            calls.append(x)
            return -1 if x else "one call" if calls == [1, 0] else None
    """
    assert get_verdicts(grade(counting)) == ["failed", "passed"]


def test_a_timeout_or_a_crash_after_a_known_reply_is_reported(homework):
    grade = homework(RUBRIC, TWO_CALLS, CORRECT_SOURCE)
    assert grade(CORRECT_SOURCE).score == 2
    for statement, verdict in ("while True: pass", "timed_out"), ("import os; os._exit(0)", "crashed"):
        source = f"def double(x):\n    if x == 2:\n        {statement}\n    return 2 * x\n"
        assert get_verdicts(grade(source)) == [verdict]


def test_a_check_that_measures_time_runs_for_each_submission(homework):
    checks = """
        import time
        def test_speed(student):
            start = time.monotonic()
            assert student.double(1) == 2
            assert time.monotonic() - start < 0.3
    """
    grade = homework(RUBRIC.replace("0.5", "2"), checks, CORRECT_SOURCE)
    grade(CORRECT_SOURCE)
    assert grade("import time\ndef double(x):\n    time.sleep(0.35)\n    return 2 * x\n").score == 0


def test_checks_that_share_an_answer_see_each_submission(homework, tmp_path):
    template = """
        import pathlib, pytest
        state = {{}}
        def test_store(student):
            answer = str(student.double(1))
            {store}
        def test_load(student):
            assert student.double(0) == 0
            assert {load} == "2"
    """
    path = f"pathlib.Path({str(tmp_path / 'answer')!r})"
    for store, load in (
        ("state['answer'] = answer", "state['answer']"),
        ("pytest.answer = answer", "pytest.answer"),
        (f"{path}.write_text(answer)", f"{path}.read_text()"),
    ):
        grade = homework(RUBRIC, textwrap.dedent(template).format(store=store, load=load), CORRECT_SOURCE)
        sources = (CORRECT_SOURCE, CORRECT_SOURCE.replace("2 *", "3 *"), CORRECT_SOURCE)
        assert [get_verdicts(grade(source))[1] for source in sources] == ["passed", "failed", "passed"]


def test_a_check_with_unseeded_inputs_is_graded_again_without_the_cache(homework):
    checks = """
        import random
        def test_value(student):
            x = random.SystemRandom().random()
            assert student.double(x) == 2 * x
    """
    grade = homework(RUBRIC, checks, CORRECT_SOURCE)
    assert grade(CORRECT_SOURCE).score == 2
    assert grade("import numpy as np\ndef double(x):\n    return np.float64(2 * x)\n").score == 2
    assert grade(CORRECT_SOURCE.replace("2 *", "3 *")).score == 0


def test_follow_through_answers_keep_each_submission_s_vector_shape(homework):
    rubric = """
        title: T
        questions:
          double: {points: 1, checks: test_double}
          count_axes: {points: 1, checks: test_axes}
    """
    checks = """
        import numpy as np
        def test_double(student, assert_close):
            assert_close(student.double(np.ones(2)), [2, 2])
        def test_axes(student):
            assert student.count_axes(np.ones(2)) == 5
    """
    template = "def double(x):\n    return {}\ndef count_axes(x):\n    y = double(x)\n    return y.sum() + y.ndim - {}\n"
    grade = homework(rubric, checks, template.format("2 * x", 0))
    flat, column = template.format("3 * x", 0), template.format("3 * x[:, None]", 1)
    assert [grade(source).questions[1].score for source in (flat, column, flat, column)] == [1] * 4


def count_callbacks(context, submission):
    """Return the callback count of each check's record. The search for a fix charges its budget for them."""
    counts, run_check = [], context.check_cache.run_check

    def observe_check(*args):
        counts.append((record := run_check(*args)).callback_count)
        return record

    with mock.patch.object(context.check_cache, "run_check", observe_check):
        judge.grade_submission(context, submission, GradingOptions(searches_for_fixes=False))
    return counts


def test_a_cached_callback_is_counted(homework):
    rubric = "title: T\nquestions:\n  double: {points: 1, checks: test_double}\n  total: {points: 1, checks: test_total}\n"
    checks = "def test_double(student): assert student.double(1) == 2\ndef test_total(student): assert student.total() == 6"
    reference = CORRECT_SOURCE + "def total():\n    return double(1) + double(2)\n"
    grader = homework(rubric, checks, reference).grader
    submission = Submission("sample", {"hw.py": reference.replace("2 *", "3 *").encode()})
    assert [grader.run(count_callbacks, submission) for _ in range(2)] == [[0, 0, 2]] * 2
    assert grader.run(get_hit_count) == 1
