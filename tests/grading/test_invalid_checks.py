"""A check that cannot fail is refused, and a fault in a check holds the result."""

import pytest

from grader.models.errors import CourseError

RUBRIC = "title: T\nquestions: {f: {points: 1, checks: test_hw.py}}"
FUNCTION = "import hw, json, os, pytest\ndef test_f(data):\n "
METHOD = "import hw, unittest\nclass TestF(unittest.TestCase):\n "
CORRECT_SOURCE = "def f(x): return 2 * x"


def test_invalid_checks_are_refused(homework):
    cases = {
        "def test_a(self): yield hw.f(3)": "test_a is a generator",
        "async def test_b(self): assert hw.f(3)": "test_b is `async`",
        "def test_c(self): assert True": "test_c asserts nothing",
        "def test_d(self): hw.f(3) == 6": "test_d computes a verdict",
        "def test_e(self): assert (hw.f(3), 'message')": "test_e asserts a tuple",
        "def test_f(self):\n  try: assert hw.f(3)\n  except Exception: print()": "test_f catches its own",
        "def test_h(self): assert hw.f(3)\n test_h.__weight__ = 2": "test_h uses gradescope-utils' `@weight`",
    }
    with pytest.raises(CourseError) as error:
        homework(RUBRIC, METHOD + "\n ".join(cases)).grader.prepare()
    assert [message for message in cases.values() if message not in str(error.value)] == []


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (METHOD + "def test_f(self): return hw.f(3)", "returns a value of type int"),
        (FUNCTION + "assert hw.f(3) == int((data / 'absent').read_text())", "FileNotFoundError"),
        (
            "def test_f(student, data):\n y = student.f(3)\n assert y == (data / 'x').read_text()",
            "FileNotFoundError",
        ),
        (FUNCTION + "assert hw.f(3) == json.load(open(os.devnull))", "JSONDecodeError"),
        (FUNCTION + "assert hw.f(3) == os.environ['ABSENT_VARIABLE']", "ABSENT_VARIABLE"),
    ],
)
def test_fault_of_the_check_holds_the_result(homework, check, reason):
    result = homework(RUBRIC, check)(CORRECT_SOURCE)
    assert result.status == "held"
    assert reason in result.staff.held_reason


@pytest.mark.parametrize(
    "body",
    [
        "return hw.f(3) == 6",
        "hw.f(3) == 6",
        "np.allclose(hw.f(3), 6)",
        "if hw.f(3) == 6: return True",
    ],
)
def test_a_check_that_discards_its_verdict_is_refused(homework, body):
    with pytest.raises(CourseError, match="asserts nothing"):
        homework(RUBRIC, f"import hw, numpy as np\ndef test_f():\n    {body}").grader.prepare()


@pytest.mark.parametrize(
    "check",
    [
        "def test_f(): return 10 if hw.f(3) == 6 else 0",
        "def test_f():\n    assert hw.f(3)\n    return hw.f(3) / 6",
        "class TestF(unittest.TestCase):\n    def test_f(self): return int(hw.f(3) == 6)",
    ],
)
def test_a_check_that_returns_a_score_holds_the_result(homework, check):
    result = homework(RUBRIC, f"import hw, unittest\n{check}")("def f(x): return x")
    assert result.status == "held"
    assert "returns a value" in result.staff.held_reason


def test_a_check_that_asserts_may_also_return_true(homework):
    grade = homework(RUBRIC, "import hw\ndef test_f():\n    assert hw.f(3) == 6\n    return True")
    assert [grade(source).score for source in (CORRECT_SOURCE, "def f(x): return x")] == [1, 0]


@pytest.mark.parametrize("attribute", ["__weight__", "__visibility__"])
def test_a_decorator_that_would_be_ignored_is_refused(homework, attribute):
    check = f"import hw\ndef test_f(): assert hw.f(3) == 6\ntest_f.{attribute} = 1"
    with pytest.raises(CourseError, match="test_f uses"):
        homework(RUBRIC, check).grader.prepare()
