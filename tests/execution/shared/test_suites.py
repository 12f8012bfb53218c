"""`isolation: shared` with a package, with Hypothesis, and without a reference."""

import pytest

from grader import Grader, Submission

PACKAGE = {
    "__init__.py": """
from .layers import apply_relu

def __getattr__(name):
    if name != "__version__":
        raise AttributeError(name)
    return "1"
""",
    "layers.py": "def apply_relu(x):\n    from hw.limits import FLOOR\n    return max(x, FLOOR)\n",
    "limits.py": "FLOOR = 0\n",
}
PACKAGE_CHECK = """
from hypothesis import given, strategies

from hw.layers import apply_relu

@given(strategies.integers())
def test_property(x):
    assert apply_relu(x) in (0, x)

def test_reference(student, reference):
    assert student.apply_relu(-3) == reference.apply_relu(-3) == reference.apply_relu(0)
    assert student.__version__ == "1"
"""


@pytest.fixture(scope="module")
def package_grader(make_course):
    files = {f"reference/hw/{name}": text for name, text in PACKAGE.items()}
    files["assignments/hw/checks/test_hw.py"] = PACKAGE_CHECK
    files["assignments/hw/rubric.yaml"] = (
        "title: T\nisolation: shared\nquestions: {apply_relu: {points: 2, checks: test_hw.py}}"
    )
    with Grader(make_course(files).assignment("hw"), jobs=1, trusted=True) as grader:
        yield grader


@pytest.mark.parametrize(("floor", "verdict"), [(0, "passed"), (1, "failed")])
def test_reference_package_does_not_import_the_submission(package_grader, floor, verdict):
    sources = PACKAGE | {"limits.py": f"FLOOR = {floor}\n"}
    files = {f"hw/{name}": text.encode() for name, text in sources.items()}
    files["conftest.py"] = b"collect_ignore_glob = ['*']"
    result = package_grader.grade(Submission("sample", files))
    assert [check.verdict for check in result.questions[0].checks] == [verdict] * 2


NO_REFERENCE_CHECKS = {
    "expected.txt": "10",
    "test_hw.py": """
        from pathlib import Path

        import matplotlib.figure
        from hw import Module

        from grader.checks import figure_data

        class Constant(Module):
            def forward(self):
                return int(Path("expected.txt").read_text())

        def test_call():
            assert Constant()() == 10

        def test_figure(student):
            axes = matplotlib.figure.Figure().subplots()
            student.draw(axes)
            assert figure_data(axes)["axes"][0]["title"] == "Loss"
            if hasattr(student, "_typo"):
                undefined_name
    """,
}
SOLUTION = """
class Module:
    def __call__(self):
        return self.forward()

def draw(axes):
    axes.set_title("Loss")
"""


def test_suite_without_a_reference(homework):
    rubric = """
        title: T
        isolation: shared
        preload: [matplotlib.figure]
        questions: {Module: {points: 2, checks: test_hw.py}}
    """
    grade = homework(rubric, NO_REFERENCE_CHECKS)
    assert grade(SOLUTION).score == 2
    assert grade(SOLUTION.replace("class Module", "class Other")).score == 1
    assert "NameError" in grade(f"{SOLUTION}\n_typo = 1").staff.held_reason
