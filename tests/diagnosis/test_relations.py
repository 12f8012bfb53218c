import numpy as np
import pytest

from tests.result_helpers import get_causes, get_finding_codes, get_identified_mistakes, get_question

RUBRIC = """
    title: Diagnosis
    questions:
      squash: {points: 1, checks: [test_squash, {select: test_extreme, kind: stability}]}
      residual: {points: 1, checks: test_residual}
      error: {points: 1, checks: test_error}
      outer: {points: 1, checks: test_outer}
      walk: {points: 1, checks: test_walk}
"""
CHECKS = """
    import numpy as np

    def problems(rng):
        return [(rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=d)) for n, d in [(7, 3), (11, 4), (5, 2)]]

    def test_squash(student, reference, rng, assert_close):
        for n in 6, 9:
            z = rng.normal(size=n)
            assert_close(student.squash(z), reference.squash(z))

    def test_extreme(student):
        assert np.isfinite(student.squash(np.array([-900.0, 900.0]))).all()

    def test_residual(student, reference, rng, assert_close):
        for X, y, w in problems(rng):
            assert_close(student.residual(X, y, w), reference.residual(X, y, w))

    def test_error(student, reference, rng, assert_close):
        for n in 7, 12, 5:
            a, b, scale = rng.normal(size=n), rng.normal(size=n), rng.uniform(2.5, 5)
            assert_close(student.error(a, b, scale), reference.error(a, b, scale))

    def test_outer(student, reference, rng, assert_close):
        for n in 3, 5:
            a, b = rng.normal(size=n), rng.normal(size=n + 4)
            assert_close(student.outer(a, b), reference.outer(a, b))

    def test_walk(student, reference, rng, assert_close):
        for steps in 5, 8:
            start = rng.uniform(1, 2)
            assert_close(student.walk(start, steps), reference.walk(start, steps))
"""
CORRECT_SOURCE = """
import math
import numpy as np
def squash(z): return np.tanh(z)
def residual(X, y, w): return (X @ w - y) / len(X)
def error(a, b, scale): return np.mean(scale * (a - 2 * b) ** 2)
def outer(a, b): return np.outer(a, b)
def walk(start, steps): return start * 0.7**steps, start * 0.7 ** np.arange(steps)
"""
MISTAKES = '''
    import numpy as np
    from grader.checks import mistake

    @mistake("squash", "hard_clip")
    def clipped(z):
        """You clip."""
        return np.clip(z, -1, 1)

    @mistake("squash", "sign_a")
    def sign_a(z):
        """Only the sign is left. You divided by the size."""
        return z / abs(z)

    @mistake("squash", "sign_b")
    def sign_b(z):
        """Only the sign is left. You called sign."""
        return np.sign(z)
'''
TERMS = "scale * (a - 2 * b) ** 2"


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, CORRECT_SOURCE, modules={"mistakes": MISTAKES})


def test_right_code_has_no_findings(grade):
    assert [q.findings for q in grade(CORRECT_SOURCE).questions] == [()] * 5


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        ("def squash(z): return [max(-1, min(1, v)) for v in z]", "hard_clip"),
        ("def squash(z): return -np.tanh(z)", "negated"),
        ("def squash(z): return 1 - np.tanh(z)", "one_minus"),
        ("def squash(z): return 100 * np.tanh(z)", "factor_100"),
        ("def squash(z): return np.tanh(z) / 2", "factor_2"),
        ("def squash(z): return np.tanh(z) / np.log(2)", "factor_ln2"),
        ("def squash(z): return np.tanh(z) / np.log(10)", "factor_ln10"),
        ("def squash(z): return 3.7 * np.tanh(z)", "constant_factor"),
        ("def squash(z): return np.tanh(z) + 0.3", "constant_offset"),
        ("def squash(z): return np.tanh(z)[::-1]", "reversed"),
        ("def squash(z): return np.roll(np.tanh(z), 1)", "shifted"),
        ("def squash(z): return np.tanh(z)[1:]", "first_missing"),
        ("def squash(z): return np.tanh(z).round(2)", "rounded"),
        ("def squash(z): return np.tanh(z).sum()", "summed"),
        ("def squash(z): return 0.5", "constant"),
        ("def squash(z): print(np.tanh(z))", "printed_not_returned"),
        ("def squash(z): np.tanh(z)", "no_return"),
        ("def squash(z): return math.tanh(z)", "scalars_only"),
        ("def squash(z): return np.tanh(Z)", "undefined_name"),
        ("def squash(z, k): return np.tanh(z)", "wrong_signature"),
        ("def squash(z): return np.sinh(z) / np.cosh(z)", "not_finite_at_extremes"),
        (
            "def squash(z, calls=[]):\n calls.append(0)\n return np.tanh(z * len(calls))",
            "state_between_calls",
        ),
        ("def residual(X, y, w): return X @ w - y", "factor_n"),
        ("def residual(X, y, w): return (X @ w - y) / (len(X) - 1)", "factor_n_over_n_minus_1"),
        ("def residual(X, y, w): return (X @ w - y) / X.size", "factor_d"),
        ("def residual(X, y, w): return X @ w / len(X)", "argument_ignored"),
        (
            "def residual(X, y, w): return np.array([X[i] @ w - y[i] for i in range(len(w))]) / len(X)",
            "square_only",
        ),
        (f"def error(a, b, scale): return {TERMS}", "not_reduced"),
        (f"def error(a, b, scale): return -np.sum({TERMS})", "factor_n"),
        (f"def error(a, b, scale): return int(np.mean({TERMS}))", "truncated"),
        (f"def error(a, b, scale): return scale * np.mean({TERMS})", "factor_argument"),
        (f"def error(b, a, scale): return np.mean({TERMS})", "arguments_swapped"),
        ("def outer(a, b): return np.outer(b, a)", "transposed"),
        (
            "def walk(start, steps): return start * 0.7 ** np.arange(steps), start * 0.7**steps",
            "returned_values_swapped",
        ),
        (
            "def walk(start, steps): return start * 0.7 ** (steps + 1), start * 0.7 ** np.arange(steps + 1)",
            "off_by_one",
        ),
    ],
)
def test_cause_is_identified(grade, wrong, code):
    assert get_identified_mistakes(grade(CORRECT_SOURCE + wrong)) == {(wrong[4 : wrong.index("(")], code)}


@pytest.mark.parametrize(
    "wrong",
    [
        "def squash(z): return np.arctan(z)",
        "def squash(z): return np.where(z > 0, np.tanh(z), -np.tanh(z))",
        "def squash(z): return 2 * np.tanh(z) + 0.3",
        "def error(a, b, scale): return np.mean(scale * abs(a - 2 * b))",
        "def outer(a, b): return np.outer(a, b)[len(a)]",
    ],
)
def test_unmatched_behaviour_has_no_identified_cause(grade, wrong):
    result = grade(CORRECT_SOURCE + wrong)
    assert get_identified_mistakes(result) == set()
    (finding,) = get_causes(get_question(result, wrong[4 : wrong.index("(")]))
    assert finding.example.call


def test_two_matching_mistakes_report_only_shared_sentences(grade):
    (finding,) = get_causes(
        get_question(grade(CORRECT_SOURCE + "def squash(z): return np.sign(z)"), "squash")
    )
    assert (finding.kind, finding.message) == ("differs", "Only the sign is left.")


def test_the_example_is_small_and_can_be_pasted(grade):
    wrong = CORRECT_SOURCE + f"def error(a, b, scale):\n print('checking')\n return np.sum({TERMS})"
    (finding,) = get_causes(get_question(grade(wrong), "error"))
    example, student_namespace, reference_namespace = finding.example, {}, {}
    exec(wrong, student_namespace)
    exec(CORRECT_SOURCE, reference_namespace)
    assert len(example.call) < 70
    assert np.isclose(eval(example.call, student_namespace), float(example.got))
    assert np.isclose(eval(example.call, reference_namespace), float(example.expected))
    assert example.output == "checking\n"
    assert "factor is 2 in" in finding.message


def test_an_exception_shows_its_line_and_message(grade):
    (finding,) = get_causes(
        get_question(grade(CORRECT_SOURCE + "def outer(a, b):\n  return {}['key']"), "outer")
    )
    assert (finding.location.line, finding.location.text) == (10, "return {}['key']")
    assert finding.example.error == "KeyError: 'key'"


def test_a_column_and_a_changed_argument_get_notes_and_full_marks(grade):
    result = grade(CORRECT_SOURCE + "def squash(z): return np.tanh(z, out=z)[:, None]")
    assert (result.score, get_identified_mistakes(result)) == (5, set())
    assert get_finding_codes(result, "squash") == ["changes_input", "extra_axis"]


def test_unnamed_answers_that_behave_alike_are_grouped(grade):
    bodies = ["np.arctan(z)", "[math.atan(v) for v in z]", "np.sin(z)"]
    first, same, other = (
        get_question(grade(f"{CORRECT_SOURCE}def squash(z): return {b}"), "squash").behaviour for b in bodies
    )
    assert first == same != other


def test_ignored_flag_is_not_reported_as_off_by_one(homework):
    checks = """
        import pytest

        @pytest.mark.parametrize("ddof", [1, 0, 1, 1])
        def test_spread(student, reference, rng, assert_close, ddof):
            x = rng.normal(size=7)
            assert_close(student.spread(x, ddof), reference.spread(x, ddof))
    """
    rubric = "title: Spread\nquestions: {spread: {points: 1, checks: test_spread}}"
    grade = homework(rubric, checks, "def spread(x, ddof): return x.var(ddof=ddof)")
    assert get_finding_codes(grade("def spread(x, ddof): return x.var()"), "spread") == ["argument_ignored"]
