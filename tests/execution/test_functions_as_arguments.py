"""Solvers take a function from the check. They get diagnosis and follow-through like any other."""

import pytest

from tests.result_helpers import get_identified_mistakes, get_question, get_scores

RUBRIC = """
    title: Integration
    questions:
      step: {points: 1, public: test_public, checks: test_step}
      integrate: {points: 2, checks: [test_integrate, test_own_step]}
"""
PUBLIC = """
    def decay(y): return -0.7 * y

    def test_public(student, reference, assert_close):
        assert_close(student.step(decay, 1.0, 0.5), reference.step(decay, 1.0, 0.5))
"""
HIDDEN = """
    def decay(y): return -0.7 * y

    def test_step(student, reference, rng, assert_close):
        for k in rng.uniform(1, 2, 3):
            arguments = lambda y, k=k: k * y * y, rng.uniform(1, 2, 3), rng.uniform(0.1, 0.3)
            assert_close(student.step(*arguments), reference.step(*arguments))

    def test_integrate(student, reference, assert_close):
        assert_close(student.integrate(decay, 2.0, 0.1, 5), reference.integrate(decay, 2.0, 0.1, 5))

    def test_own_step(student, assert_close):
        assert_close(student.integrate(decay, 2.0, 0.1, 2, lambda f, y, h: f(y)), 0.98)
"""
CORRECT_SOURCE = """
def step(f, y, h): return y + h * f(y)
def integrate(f, y, h, n, method=None):
    for _ in range(n):
        y = (method or step)(f, y, h)
    return y
"""
MISTAKES = '''
    from grader.checks import mistake

    @mistake("step", "no_step_size")
    def without_h(f, y, h):
        """You leave out the step size."""
        return y + f(y)
'''


@pytest.fixture(scope="module")
def grade(homework):
    return homework(
        RUBRIC, {"test_open.py": PUBLIC, "test_hw.py": HIDDEN}, CORRECT_SOURCE, modules={"mistakes": MISTAKES}
    )


def test_function_can_be_returned_to_the_check(grade):
    assert get_scores(grade(CORRECT_SOURCE)) == {"step": 1, "integrate": 2}


@pytest.mark.parametrize(
    ("expression", "code"),
    [("f(y) + y", "no_step_size"), ("-y - h * f(y)", "negated"), ("y + 2 * h * f(y)", None)],
)
def test_wrong_step_is_identified_and_penalised_once(grade, expression, code):
    result = grade(f"{CORRECT_SOURCE}\ndef step(f, y, h): return {expression}")
    assert get_scores(result) == {"step": 0, "integrate": 2}
    assert get_identified_mistakes(result) == ({("step", code)} if code else set())
    assert get_question(result, "step").findings[0].example.call == "step(decay, 1.0, 0.5)"


def test_an_exception_keeps_no_value_shared_between_the_processes(homework):
    checks = """
        from grader.execution.fixtures import get_current_run

        def test_iteration(student):
            def consume():
                items = list(student.generate())
                assert student.count(iter(items)) == 1
            for _ in range(20):
                consume()
            connection = get_current_run().student.connection
            assert len(connection.objects.imported) < 10 and len(connection.objects.exported) < 10
    """
    solution = "def generate():\n    yield [1]\ndef count(items):\n    return len(list(items))\n"
    grade = homework("title: T\nquestions:\n  q: {points: 1, checks: test_hw.py}\n", checks, solution)
    assert grade(solution).score == 1
