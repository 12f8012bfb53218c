"""An instructor's existing pytest file grades submissions unchanged."""

import pytest

from tests.result_helpers import get_finding_codes, get_question, get_scores

CHECKS = """
    import inspect
    import unittest

    import numpy as np
    import pytest

    import hw
    from hw import RATE, Counter, Empty, apply_twice, mean, noise

    def test_mean():
        assert mean([1, 2, 6]) == pytest.approx(3)
        np.testing.assert_allclose(hw.mean(np.array([1.0, 2.0])), 1.5)

    def test_mean_keeps_its_input():
        values = np.array([3.0, 1.0])
        assert mean(values) == 2
        assert values.tolist() == [3.0, 1.0]

    def test_errors():
        with pytest.raises(ValueError, match="no values"):
            mean([])
        with pytest.raises(Empty):
            mean([])

    def test_any_error():
        with pytest.raises(Exception):
            hw.apply_twice(None, 1)

    def test_callable():
        assert apply_twice(lambda x: x + 3, 1) == 7

    def test_details(capsys):
        assert RATE == 0.25
        assert "average" in mean.__doc__
        assert list(inspect.signature(mean).parameters) == ["values"]
        with pytest.warns(UserWarning):
            hw.greet()
        assert capsys.readouterr().out == "hello\\n"

    def test_seeded():
        np.random.seed(0)
        assert noise() == pytest.approx(0.5488135)

    @pytest.fixture(scope="module")
    def counted():
        counter = Counter(5)
        assert counter.add(2) is counter
        return counter

    class TestCounter:
        def test_total(self, counted):
            assert not hasattr(self, "used")
            self.used = True
            assert counted.total == 7
            assert isinstance(counted, Counter)

        def test_length(self, counted):
            assert len(counted) == 7

    class OldStyle(unittest.TestCase):
        def test_mean(self):
            self.assertAlmostEqual(mean([2, 4]), 3)
"""
RUBRIC = """
    title: Plain pytest
    questions:
      mean: {points: 4, checks: [test_mean, test_mean_keeps_its_input, test_errors, OldStyle]}
      apply_twice: {points: 2, checks: [test_callable, test_any_error]}
      details: {points: 1, checks: test_details}
      noise: {points: 1, checks: test_seeded}
      Counter: {points: 2, checks: TestCounter}
"""
CORRECT_SOURCE = '''
import warnings
import numpy as np
RATE = 0.25
class Empty(ValueError):
    pass
def mean(values):
    """The average."""
    if len(values) == 0:
        raise Empty("no values")
    return sum(values) / len(values)
def apply_twice(f, x):
    return f(f(x))
def greet():
    warnings.warn("old")
    print("hello")
def noise():
    return np.random.rand()
class Counter:
    def __init__(self, total):
        self.total = total
    def add(self, amount):
        self.total += amount
        return self
    def __len__(self):
        return self.total
'''
FULL_SCORES = {"mean": 4, "apply_twice": 2, "details": 1, "noise": 1, "Counter": 2}


@pytest.fixture(scope="module", params=[CORRECT_SOURCE, None], ids=["with a reference", "without"])
def grade(homework, request):
    return homework(RUBRIC, CHECKS, request.param)


def test_correct_code_gets_full_marks_each_time(grade):
    assert [get_scores(grade(CORRECT_SOURCE)) for _ in range(2)] == [FULL_SCORES, FULL_SCORES]


def test_an_empty_file_earns_nothing_even_where_any_exception_would_do(grade):
    result = grade("")
    assert set(get_scores(result).values()) == {0}
    assert get_question(result, "mean").findings[0].kind == "missing"


def test_each_fault_costs_its_own_checks(grade):
    assert get_scores(
        grade(CORRECT_SOURCE.replace("sum(values) / len", "sum(values) * len"))
    ) == FULL_SCORES | {"mean": 1}
    assert get_scores(grade(CORRECT_SOURCE.replace("+= amount", "-= amount"))) == FULL_SCORES | {"Counter": 0}
    assert get_scores(grade(CORRECT_SOURCE.replace("0.25", "0.5"))) == FULL_SCORES | {"details": 0}


def test_a_check_for_changed_inputs_still_works(grade):
    result = grade(CORRECT_SOURCE.replace("    return sum", "    values.sort()\n    return sum"))
    assert get_scores(result) == FULL_SCORES | {"mean": 3}
    assert get_finding_codes(result, "mean") == ["changes_input"]


def test_an_object_that_equals_everything_earns_nothing(grade):
    always_equal_source = """
        class Yes:
            __eq__ = __contains__ = __le__ = __lt__ = lambda *args: True
            __sub__ = __rsub__ = __abs__ = lambda *args: 0
        RATE = Yes()
        def mean(values): return Yes()
        def noise(): return Yes()
    """
    assert set(get_scores(grade(always_equal_source)).values()) == {0}
