import pytest

from tests.result_helpers import get_finding_codes, get_identified_mistakes, get_question, get_scores

RUBRIC = """
    title: Follow-through
    limits: {cpu_seconds: 0.5}
    questions:
      square: {points: 1, checks: test_square}
      total: {points: 2, checks: test_total}
      root: {points: 4, checks: test_root}
      fit: {points: 8, names: [Scaler.fit], checks: test_fit}
      apply: {points: 16, names: [Scaler.apply], checks: test_apply}
"""
CHECKS = """
    def compare(student, reference, rng, assert_close, name):
        for n in 3, 5, 2000:
            x = rng.normal(size=n)
            assert_close(getattr(student, name)(x), getattr(reference, name)(x))

    def test_square(student, reference, rng, assert_close): compare(student, reference, rng, assert_close, "square")
    def test_total(student, reference, rng, assert_close): compare(student, reference, rng, assert_close, "total")
    def test_root(student, reference, rng, assert_close): compare(student, reference, rng, assert_close, "root")

    def test_fit(student, rng, assert_close):
        for n in 4, 7:
            x = rng.normal(size=n)
            assert_close(student.Scaler().fit(x).centre, x.mean())

    def test_apply(student, rng, assert_close):
        for n in 4, 7:
            x = rng.normal(size=n)
            assert_close(student.Scaler().fit(x).apply(x), x - x.mean())
"""
CORRECT_SOURCE = """
import numpy as np
def square(x): return x * x
def total(x): return np.sum(square(x))
def root(x): return np.sqrt(total(x))
class Scaler:
    def fit(self, x):
        self.centre = np.mean(x)
        return self
    def apply(self, x):
        return x - self.centre
"""
FULL_SCORES = {"square": 1, "total": 2, "root": 4, "fit": 8, "apply": 16}
MISTAKES = '''
    from grader.checks import mistake

    @mistake("Scaler.apply", "added")
    def added(self, x):
        """You add the centre."""
        return x + self.centre
'''


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, CORRECT_SOURCE, modules={"mistakes": MISTAKES})


@pytest.mark.parametrize(
    "fault",
    ["def square(x): return -x * x", "", "def square(x) return x", "def square(x):\n while True: pass"],
)
def test_a_wrong_or_missing_function_costs_only_its_question(grade, fault):
    result = grade(CORRECT_SOURCE.replace("def square(x): return x * x", fault))
    assert get_scores(result) == FULL_SCORES | {"square": 0}
    assert (get_question(result, "root").assumed, get_finding_codes(result, "root")) == (("square",), [])


def test_a_second_mistake_is_diagnosed_as_if_the_first_were_fixed(grade):
    result = grade(CORRECT_SOURCE.replace("x * x", "-x * x").replace("np.sum", "np.mean"))
    assert get_scores(result) == FULL_SCORES | {"square": 0, "total": 0}
    assert get_identified_mistakes(result) == {("square", "negated"), ("total", "factor_n")}


def test_a_sibling_module_gets_the_replacement_too(grade):
    helpers = "import numpy as np\ndef square(x): return x\ndef total(x): return np.sum(square(x))"
    main = CORRECT_SOURCE.replace(
        "def square(x): return x * x\ndef total(x): return np.sum(square(x))", "from helpers import *"
    )
    assert get_scores(grade(main, helpers=helpers)) == FULL_SCORES | {"square": 0}


def test_callback_time_is_not_charged_to_the_student(grade):
    looping_source = CORRECT_SOURCE.replace("x * x", "x").replace(
        "np.sum(square(x))", "sum(square(v) for _ in range(3) for v in x) / 3"
    )
    assert get_scores(grade(looping_source)) == FULL_SCORES | {"square": 0}


def test_repeated_callback_returns_a_new_value(grade):
    source = CORRECT_SOURCE.replace("x * x", "x").replace(
        "np.sum(square(x))", "[square(x).fill(0), square(-x), np.sum(square(x))][-1]"
    )
    assert get_scores(grade(source)) == FULL_SCORES | {"square": 0}


def test_replacement_accepts_lists_and_columns_and_preserves_orientation(grade):
    for argument, use in ("list(x)", "sum"), ("x[:, None]", "(lambda column: column[:, 0].sum())"):
        source = CORRECT_SOURCE.replace("x * x", "x").replace(
            "np.sum(square(x))", f"{use}(square({argument}))"
        )
        assert get_scores(grade(source)) == FULL_SCORES | {"square": 0}


def test_functions_cannot_earn_marks_by_calling_each_other(grade):
    result = grade(
        CORRECT_SOURCE
        + "def square(x): return total(x)\ndef total(x): return root(x) ** 2\ndef root(x): pass"
    )
    assert get_scores(result) == FULL_SCORES | {"square": 0, "total": 0, "root": 0}


def test_the_replacement_reveals_no_source(grade):
    introspecting_source = "def square(x): pass\nimport inspect\ndef total(x):\n print(inspect.getsource(square))\n return square(None)"
    assert "x * x" not in grade(introspecting_source).for_student().to_json().decode()


def test_methods_follow_through_and_are_diagnosed(grade):
    wrong_fit = CORRECT_SOURCE.replace("np.mean", "np.sum")
    result = grade(wrong_fit)
    assert get_scores(result) == FULL_SCORES | {"fit": 0}
    result = grade(wrong_fit.replace("x - self", "x + self"))
    assert ("apply", "added") in get_identified_mistakes(result)
    assert (
        get_question(result, "apply").findings[0].example.call.startswith("it = Scaler()\nit.fit(np.array([")
    )


@pytest.mark.parametrize(("follow_through", "score"), [(True, 1), (False, 0)])
def test_follow_through_can_be_switched_off(homework, follow_through, score):
    solution = "def first(x):\n    return x + 1\ndef second(x):\n    return 2 * first(x)\n"
    rubric = f"""
        title: Switch
        follow_through: {follow_through}
        questions:
          first: {{points: 1, inputs: {{cases: [[1]]}}}}
          second: {{points: 1, inputs: {{cases: [[1]]}}}}
    """
    result = homework(rubric, {}, solution)(solution.replace("+", "-"))
    assert get_scores(result) == {"first": 0, "second": score}
