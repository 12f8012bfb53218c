"""A named cause holds beyond the checks' inputs, and an example is valid and shows that cause."""

import pytest

from grader.grading.judge import grade_mistake
from grader.grading.options import GradingOptions
from tests.result_helpers import get_causes, get_finding_codes, get_question

NAMES = ("search", "fit", "decay", "summarise", "direction", "shrink")
RUBRIC = "title: Messages\nlimits: {cpu_seconds: 0.2}\nquestions:\n" + "".join(
    f"  {name}: {{points: 1, checks: test_{name}}}\n" for name in NAMES
)
RUBRIC += "  apply: {points: 1, names: [Scaler.apply], checks: test_apply}\n"
CHECKS = """
    import numpy as np
    import pytest

    @pytest.mark.parametrize(("x", "items"), [(42, [-5, 1, 3, 7]), (5, [1, 5, 9]), (-5, [1, 5]), (100, [])])
    def test_search(student, reference, x, items):
        assert student.search(x, items) == reference.search(x, items)

    def test_fit(student, reference, assert_close):
        X, y = np.array([[1.0, 2.0], [3.0, 1.0], [0.5, 4.0]]), np.array([1.0, 4.0, 2.0])
        assert_close(student.fit(X, y), reference.fit(X, y))

    def test_decay(student, reference, rng, assert_close):
        w = rng.normal(size=4)
        assert_close(student.decay(w, 3, 0.2), reference.decay(w, 3, 0.2))

    def test_summarise(student, reference, rng, assert_close):
        x = rng.normal(size=5)
        assert_close(student.summarise(x), reference.summarise(x))

    def test_direction(student, rng):
        for shape in [(5, 3), (3, 5)]:
            a = rng.normal(size=shape)
            assert np.isclose(abs(student.direction(a) @ np.linalg.svd(a)[2][0]), 1)

    @pytest.mark.parametrize("w", [[1.5, 2.5], [0.25, -3.5, 1.25]])
    def test_shrink(student, reference, assert_close, w):
        assert_close(student.shrink(np.array(w)), reference.shrink(np.array(w)))

    def test_apply(student, reference, rng, assert_close):
        x, actual, expected = rng.normal(size=4), student.Scaler(), reference.Scaler()
        actual.factor = expected.factor = 3.5
        assert_close(actual.apply(x), expected.apply(x))
"""
REFERENCE = """\
import numpy as np
def search(x, items): return sum(item < x for item in items)
def fit(X, y):
    w = np.linalg.solve(X.T @ X, X.T @ y)
    return w, np.mean((X @ w - y) ** 2) / 2
def decay(w, steps, rate): return w * (1 - rate) ** len(range(steps))
def summarise(x): return x - x.mean(), x.var()
def direction(a): return np.linalg.svd(a)[2][0]
def shrink(w): return w - w / 4
class Scaler:
    def apply(self, x): return self.factor * x
"""
MISTAKES = '''
    from grader.checks import mistake

    @mistake("shrink", "endless")
    def loop_for_ever(w):
        """It never ends."""
        while True:
            pass
'''


@pytest.fixture(scope="module")
def grade(homework):
    return homework(RUBRIC, CHECKS, REFERENCE, modules={"mistakes": MISTAKES})


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("def decay(w, rate, steps): return w * (1 - 2 * rate) ** len(range(steps))", "parameter_order"),
        ("def search(x, items): return size if len(items) > 3 else x * x", "undefined_name"),
        ("def summarise(x): return x.std(), x - x.mean()", "returned_values_swapped"),
    ],
)
def test_a_first_fault_is_named_despite_a_second(grade, source, code):
    assert get_finding_codes(grade(REFERENCE + source), source[4 : source.index("(")]) == [code]


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (
            "def fit(X, y):\n w = np.linalg.solve(X.T @ X, X.T @ y)\n return w, np.mean((X @ w - y) ** 2)",
            "square_only",
        ),
        ("def search(x, items): return -1 if x in (0, 1) else len(items)", "argument_ignored"),
        ("def shrink(w): return -0.75 * w if w[0] in (1.5, 0.25) else w**3", "negated"),
    ],
)
def test_a_relation_that_fresh_inputs_refute_is_not_named(grade, source, code):
    codes = get_finding_codes(grade(REFERENCE + source), source[4 : source.index("(")])
    assert codes and code not in codes


def test_an_example_keeps_the_precondition_and_shows_the_cause(grade):
    source = "def search(x, items): return sum(item < x for item in items) if items else None"
    (finding,) = get_causes(get_question(grade(REFERENCE + source), "search"))
    assert (finding.code, finding.example.got) == ("no_return", "None")
    assert finding.example.call.endswith(", [])") and "100" not in finding.example.call
    source = "def search(x, items): return sum(item < x for item in items) * (len(items) < 3)"
    (finding,) = get_causes(get_question(grade(REFERENCE + source), "search"))
    items = eval(finding.example.call, {"search": lambda x, items: items})
    assert len(items) > 2 and items == sorted(items)


@pytest.mark.parametrize(
    ("question_id", "source"),
    [
        ("shrink", "def shrink(w): return w - abs(w) / 4"),
        ("apply", "class Scaler:\n def apply(self, x): return self.factor * x * x"),
    ],
)
def test_an_example_is_found(grade, question_id, source):
    example = get_question(grade(REFERENCE + source), question_id).findings[0].example
    assert example.got != example.expected


def test_an_accepted_answer_is_not_shown_as_wrong(grade):
    source = "def direction(a): return -np.linalg.svd(a)[2][0] + 0 * a[a.shape[1] - 1, 0]"
    (finding,) = get_causes(get_question(grade(REFERENCE + source), "direction"))
    assert finding.code == "raised"
    assert finding.example is None or finding.example.error


def grade_first_mistake(context):
    return grade_mistake(context, context.mistakes[0], GradingOptions(scores_only=True))


def test_a_known_mistake_runs_under_the_time_limit(grade):
    checks = get_question(grade.grader.run(grade_first_mistake), "shrink").checks
    assert [check.verdict for check in checks] == ["timed_out", "timed_out"]
