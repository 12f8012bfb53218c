"""A later cell that mutates an answer may either complete it or consume it."""

import pytest

from tests.result_helpers import get_causes, get_question, get_scores

RUBRIC = """
    title: Variables
    questions:
      primes: {points: 1, checks: test_primes}
      squares: {points: 2, names: [last, squares], checks: test_squares}
"""
CHECKS = """
    def test_primes(student, assert_close):
        assert_close(student.primes, [2, 3, 5])

    def test_squares(student, assert_close):
        assert_close(student.squares, [1, 4, 9])
        assert_close(student.last, 9)
"""


@pytest.fixture(scope="module")
def grade(homework):
    grade_source = homework(RUBRIC, CHECKS, "primes = [2, 3, 5]\nsquares = [1, 4, 9]\nlast = 9")
    return lambda *cells: grade_source("".join(f"# %%\n{cell}\n" for cell in cells))


@pytest.mark.parametrize(
    "primes", [["primes = [2]", "primes.extend([3, 5])"], ["primes = [2, 3, 5]", "primes.pop()"]]
)
@pytest.mark.parametrize(
    "squares",
    [
        ["import numpy as np\nsquares = np.zeros(3)", "squares[:] = 1, 4, 9", "last = 9"],
        ["squares = [1, 4, 9]", "last = squares.pop()"],
    ],
)
def test_each_variable_is_read_at_the_cell_where_it_is_correct(grade, primes, squares):
    assert get_scores(grade(*primes, *squares)) == {"primes": 1, "squares": 2}


def test_intermediate_values_score_zero(grade):
    assert get_scores(grade("primes = [2, 3]", "primes.append(5)", "primes.append(7)"))["primes"] == 0


def test_finding_names_the_failed_variable(grade):
    [finding] = get_causes(get_question(grade("squares = [1, 4]\nlast = 4"), "squares"))
    assert "`squares`" in finding.message


def test_a_function_keeps_the_helper_of_its_own_cell(homework):
    rubric = "title: Helpers\nrun: all\nquestions: {double: {points: 1, checks: test_double}}"
    checks = "def test_double(student): assert student.double(3) == 6"
    correct_source = "def factor(): return 2\ndef double(x): return factor() * x"
    grade = homework(rubric, checks, correct_source)
    assert get_scores(grade(f"# %%\n{correct_source}\n# %%\ndef factor(n): return n")) == {"double": 1}
    assert get_scores(
        grade(f"# %%\n{correct_source}\ndef factor(): return 3\n# %%\ndef factor(): return 4")
    ) == {"double": 0}
