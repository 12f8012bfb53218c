"""What a check sets up or changes must reach the solution, or be refused. It must never be lost."""

import pytest

from tests.result_helpers import get_finding_codes, get_scores

CHECKS = """
    import numpy as np
    import pandas as pd
    import pytest

    import hw

    def test_gradient():
        layer = hw.Layer()
        before, claimed = layer.loss(), layer.gradient()
        W = layer.W
        for _ in range(40):
            layer.gradient()
        W[0] += 1e-6
        assert (layer.loss() - before) / 1e-6 == pytest.approx(claimed[0], rel=1e-3)

    def test_parameters():
        layer = hw.Layer()
        layer.parameters()[0][:] = 0
        assert layer.loss() == 0

    def test_draws():
        rng = np.random.default_rng(0)
        assert hw.draw(rng) != hw.draw(rng)

    def test_overflow():
        with np.errstate(over="raise"):
            assert hw.squash(-1000.0) == 0

    def test_streams(capsys):
        hw.greet()
        assert capsys.readouterr().out == "hello\\n"

    def test_frame():
        frame = pd.DataFrame({"size": pd.Categorical(["s", "l"], ["s", "l"])})
        assert list(hw.coded(frame)) == [0, 1]
        assert list(frame) == ["size"]

    def test_operators():
        assert repr(hw.Length(3) * hw.Length(2) - hw.Length(1)) == "5 m"

    def test_callable():
        assert hw.slope(lambda x: 3 * x) == hw.slope(np.polynomial.Polynomial([1, 3])) == 3
"""
KEYS = ["gradient", "parameters", "draws", "overflow", "streams", "frame", "operators", "callable"]
RUBRIC = "title: Idioms\nquestions:\n" + "".join(f"  {k}: {{points: 1, checks: test_{k}}}\n" for k in KEYS)
CORRECT_SOURCE = """
import sys
import numpy as np
class Layer:
    def __init__(self): self.W = np.array([1.0, 2.0])
    def loss(self): return self.W @ self.W
    def gradient(self): return 2 * self.W
    def parameters(self): return [self.W]
class Length:
    def __init__(self, m): self.m = m
    def __mul__(self, k): return Length(k.m * self.m)
    def __rmul__(self, k): return Length(k * self.m)
    def __sub__(self, k): return Length(self.m - k.m)
    def __repr__(self): return f"{self.m} m"
def draw(rng): return rng.random()
def squash(z): return np.exp(-np.logaddexp(0, -z))
def greet():
    print("debug", file=sys.stderr)
    print("hello")
def coded(frame): return frame["size"].cat.codes
def slope(f): return f(1) - f(0)
"""
FULL_SCORES = dict.fromkeys(KEYS, 1)


@pytest.fixture(scope="module", params=[CORRECT_SOURCE, None], ids=["with a reference", "without"])
def grade(homework, request):
    return homework(RUBRIC, CHECKS, request.param)


def test_correct_code_gets_full_score_and_no_findings(grade):
    result = grade(CORRECT_SOURCE)
    assert get_scores(result) == FULL_SCORES
    assert [key for key in KEYS if get_finding_codes(result, key)] == []


@pytest.mark.parametrize(
    ("key", "old", "new"),
    [
        ("gradient", "2 * self.W", "0 * self.W"),
        ("parameters", "[self.W]", "[self.W.copy()]"),
        ("draws", "rng.random()", "0.5"),
        ("overflow", "np.exp(-np.logaddexp(0, -z))", "1 / (1 + np.exp(-z))"),
        ("streams", 'print("hello")', 'print("hello", file=sys.stderr)'),
        ("frame", 'return frame["size"].cat.codes', 'frame["n"] = [0, 1]; return frame["n"]'),
        ("operators", "k.m * self.m", "k.m + self.m"),
    ],
)
def test_wrong_code_loses_its_own_mark(grade, key, old, new):
    assert get_scores(grade(CORRECT_SOURCE.replace(old, new))) == FULL_SCORES | {key: 0}


ONE_QUESTION = "title: One\nquestions: {f: {points: 1, checks: test_f}}"
TWO_QUESTIONS = "title: T\nquestions: {f: {points: 1, checks: test_f}, g: {points: 2, checks: test_g}}"


XFAIL_CHECKS = """
    import pytest, hw
    def test_value(): assert hw.f(1) == 1
    @pytest.mark.xfail(strict=True)
    def test_strict(): assert hw.f(0) == 1
    @pytest.mark.xfail
    def test_passes_on_reference(): assert hw.f(2) == 2
"""
XFAIL_RUBRIC = "title: One\nquestions: {f: {points: 3, checks: test_hw.py}}"


def test_xfailed_check_counts_as_on_the_reference_and_earns_nothing_alone(homework):
    grade = homework(XFAIL_RUBRIC, XFAIL_CHECKS, "def f(x): return x")
    bodies = ["return x", "return x or 1", "return min(x, 1)", "raise NotImplementedError"]
    assert [grade(f"def f(x): {body}").score for body in bodies] == [3, 2, 2, 0]


def test_xfailed_check_holds_the_result_with_no_reference(homework):
    assert "is xfailed" in homework(XFAIL_RUBRIC, XFAIL_CHECKS)("def f(x): return x").staff.held_reason


def test_a_misspelt_library_function_holds_the_result_with_no_reference(homework):
    check = "import hw, numpy as np\ndef test_f():\n    y = hw.f()\n    assert np.alclose(y, 1)"
    assert homework(ONE_QUESTION, check)("def f(): return 1").status == "held"


@pytest.mark.parametrize("isolation", ["separate", "shared"])
def test_error_that_no_solution_could_avoid_holds_the_result_with_no_reference(homework, isolation):
    check = "import hw, numpy as np\ndef test_f():\n    x, y = hw.f()\n    assert x == np.ones(3).reshape(2)"
    grade = homework(f"isolation: {isolation}\n{ONE_QUESTION}", check)
    assert "cannot reshape" in grade("def f(): return 1, 2").staff.held_reason
    assert grade("def f(): return 1, 2, 3").score == 0


def test_an_operator_with_a_number_needs_a_reference(homework):
    check = "import hw\ndef test_f(): assert (2 * hw.Length(3)).m == 6"
    assert homework(ONE_QUESTION, check, CORRECT_SOURCE)(CORRECT_SOURCE).score == 1
    assert "only a reference" in homework(ONE_QUESTION, check)(CORRECT_SOURCE).staff.held_reason


def test_changing_an_argument_cannot_change_what_is_expected(homework):
    check = "import hw, numpy as np\ndef test_f():\n    x = np.ones(2)\n    assert (hw.f(x) == 2 * x).all()"
    assert homework(ONE_QUESTION, check)("def f(x):\n    x *= 0\n    return x").score == 0


def test_callback_uses_the_students_generator(homework):
    check = """
        import hw, numpy as np
        def test_f(): assert 0 < hw.f(np.random.default_rng(0)) < 1
        def test_g(): assert len(set(hw.g(np.random.default_rng(0)))) == 2
    """
    correct_source = "def f(rng): return rng.random()\ndef g(rng): return f(rng), f(rng)"
    grade = homework(TWO_QUESTIONS, check, correct_source)
    assert get_scores(grade(correct_source.replace("rng.random()", "5"))) == {"f": 0, "g": 2}


def test_a_failed_checks_numpy_setting_does_not_reach_the_next(homework):
    check = """
        import hw, numpy as np
        def test_f():
            old = np.seterr(all="raise")
            assert hw.f() == 1
            np.seterr(**old)
        def test_g(): assert hw.g(1000.0) == np.inf
    """
    correct_source = "from numpy import exp\ndef f(): return 1\ndef g(x): return exp(x)"
    grade = homework(TWO_QUESTIONS, check, correct_source)
    assert get_scores(grade(correct_source.replace("return 1", "return 0"))) == {"f": 0, "g": 2}


def test_exhausted_cases_score_zero_in_follow_through(homework):
    check = """
        import hw
        CASES = iter([3])
        def test_f(): assert hw.f(1) == 2
        def test_g():
            for x in CASES:
                assert hw.g(x) == 4 * x
    """
    grade = homework(TWO_QUESTIONS, check, "def f(x): return 2 * x\ndef g(x): return f(f(x))")
    assert grade("def f(x): return 0\ndef g(x): return f(x)").score == 0
