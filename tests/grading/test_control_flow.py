"""A submission's exception fails the check: it is never control flow."""

import pytest

from tests.result_helpers import get_scores

CHECKS = """
    import unittest
    import numpy as np
    import pytest
    import hw

    class TestF(unittest.TestCase):
        def test_method(self):
            self.assertEqual(hw.f(3), 6)
        def test_subtest(self):
            for x in (1, 2):
                with self.subTest(x):
                    self.assertEqual(hw.f(x), 2 * x)
        def test_raises(self):
            self.assertRaises(StopIteration, hw.stop)

    class TestAsync(unittest.IsolatedAsyncioTestCase):
        async def test_awaited(self):
            self.assertEqual(hw.f(3), 6)

    def test_fixture(subtests):
        with subtests.test():
            assert hw.f(3) == 6

    def test_map():
        for actual in map(hw.f, [3]):
            assert actual == 6

    def test_zip():
        for actual, expected in zip(map(hw.f, [1, 2]), [2, 4]):
            assert actual == expected

    def test_lambda():
        assert all(map(lambda x: hw.f(x) == 2 * x, [1, 2]))

    def test_generator():
        assert all(hw.f(x) == 2 * x for x in [1, 2])

    def test_helper():
        def is_correct(x):
            with np.errstate(all="ignore"):
                return hw.f(x) == 2 * x
        assert all(map(is_correct, [1, 2]))

    def test_exhausted():
        with pytest.raises(StopIteration):
            hw.stop()
        assert next(hw.empty(), 7) == 7
        return True
"""
SCORES_WHEN_F_RAISES = dict.fromkeys(
    ["method", "subtest", "awaited", "fixture", "map", "zip", "lambda", "generator", "helper"], 0
)
SCORES_WHEN_F_RAISES |= {"raises": 1, "exhausted": 1}
RUBRIC = "title: T\nquestions:\n" + "".join(
    f"  {k}: {{points: 1, checks: test_{k}}}\n" for k in SCORES_WHEN_F_RAISES
)
REFERENCE = "def stop(): raise StopIteration\ndef empty(): yield from ()\ndef f(x): return 2 * x\n"


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE)


def test_correct_code_gets_full_marks(grade):
    result = grade(REFERENCE)
    assert result.score == len(SCORES_WHEN_F_RAISES), result.staff.held_reason


@pytest.mark.parametrize(
    "error",
    [
        "unittest.case._ShouldStop",
        "unittest.case._UnexpectedSuccess",
        "unittest.SkipTest('x')",
        "type('Skip', (unittest.SkipTest,), {})",
        "type('Skipped', (BaseException,), {'__module__': '_pytest.outcomes'})",
        "type('Exit', (Exception,), {'__module__': '_pytest.outcomes'})",
        "type('Exit', (Exception,), {'__module__': 'pytest'})",
        "StopIteration",
        "StopAsyncIteration",
        "GeneratorExit",
        "SystemExit(0)",
        "ExceptionGroup('', [unittest.SkipTest()])",
        "AssertionError",
        "KeyboardInterrupt",
        "FileNotFoundError",
    ],
)
def test_exception_fails_the_check(grade, error):
    result = grade(f"import unittest\n{REFERENCE}def f(x): raise {error}")
    assert get_scores(result) == SCORES_WHEN_F_RAISES
    assert {
        check.verdict for q in result.questions if not SCORES_WHEN_F_RAISES[q.id] for check in q.checks
    } == {"failed"}
