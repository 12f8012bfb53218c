"""A package, or a directory of modules, as the reference and as the submission."""

import pytest

from grader import Grader, Submission
from grader.models.errors import CourseError

# `tensor` is both a submodule and a function, and `tensor` and `functions` import each other.
PACKAGE = {
    "__init__.py": "from .tensor import *\nfrom .functions import *\n",
    "tensor.py": "import mini\nfrom . import operators\n"
    "class Tensor:\n    def __init__(self, value): self.value = value\n"
    "    def double(self): return mini.functions.double(self)\n",
    "functions.py": "from mini.tensor import Tensor\nfrom .operators import add\n"
    "def tensor(value): return Tensor(value)\ndef double(t): return add(t.value, t.value)\n",
    "operators.py": "def add(a, b): return a + b\n",
    "nn/__init__.py": "",
    "nn/layers.py": "def relu(x):\n    from ..operators import add\n    return max(add(x, 0), 0)\n",
    "gpu.py": "import absent_library\n",
}
CHECKS = """
    import mini
    import mini.nn.layers
    from mini.nn.layers import relu
    from mini.tensor import Tensor
    from mini import operators

    def test_tensor(reference):
        assert Tensor(2).double() == mini.tensor(2).double() == reference.tensor(2).double() == 4
        assert operators.add(1, 2) == 3

    def test_relu():
        assert relu(-1) == mini.nn.layers.relu(-2) == 0
"""
RUBRIC = """
    title: Package
    submission: mini.py
    questions:
      doubling: {points: 1, checks: test_hw.py::test_tensor}
      activation: {points: 2, checks: test_hw.py::test_relu}
"""


def add_prefix(prefix, files):
    return {prefix + path: text for path, text in files.items()}


def make_assignment(make_course, reference, checks=CHECKS, rubric=RUBRIC):
    files = {"assignments/hw/rubric.yaml": rubric, "assignments/hw/checks/test_hw.py": checks}
    return make_course(files | add_prefix("reference/hw/", reference)).assignment("hw")


def grade_files(grader, files):
    return grader.grade(Submission("sample", {path: text.encode() for path, text in files.items()}))


@pytest.fixture(scope="module")
def grader(make_course):
    with Grader(make_assignment(make_course, PACKAGE), jobs=1, trusted=True) as grader:
        yield grader


@pytest.mark.parametrize("prefix", ["mini/", "", "repository/src/mini/", "renamed/"])
def test_the_package_is_found(grader, prefix):
    result = grade_files(grader, add_prefix(prefix, PACKAGE) | {"setup.py": "raise SystemExit"})
    assert (result.score, result.findings) == (3, ()), (result.staff.held_reason, result.questions)


def test_the_reference_files_are_a_submission(grader):
    assert grader.grade(Submission("sample", grader.assignment.read_reference_files())).score == 3


@pytest.mark.parametrize("source", ["def relu(x): return x", "def relu(x: return", "def other(): pass", None])
def test_a_faulty_module_costs_only_its_question(grader, source):
    files = {path: text for path, text in (PACKAGE | {"nn/layers.py": source}).items() if text is not None}
    assert [q.score for q in grade_files(grader, add_prefix("mini/", files)).questions] == [1, 0]


def test_an_error_is_located_in_its_module(grader):
    result = grade_files(grader, add_prefix("mini/", PACKAGE | {"nn/layers.py": "def relu(x):\n    1 / 0"}))
    location = result.questions[1].checks[0].location
    assert (location.file, location.line) == ("mini/nn/layers.py", 2)


def test_two_different_copies_are_held(grader):
    files = add_prefix("a/mini/", PACKAGE) | add_prefix("b/mini/", PACKAGE | {"operators.py": ""})
    assert "unclear which directory" in grade_files(grader, files).staff.held_reason


def test_modules_have_their_own_names_and_can_be_reloaded(make_course):
    checks = """
        import importlib, mini, mini.operators

        def test_tensor(): assert mini.Tensor.__module__ == "mini.tensor" and mini.__name__ == "mini"
        def test_relu():
            add, mini.double = mini.operators.add, None
            assert importlib.reload(mini.operators).add is not add and importlib.reload(mini).double
    """
    assignment = make_assignment(make_course, PACKAGE, checks, f"{RUBRIC}    isolation: shared")
    with Grader(assignment, jobs=1, trusted=True) as grader:
        result = grade_files(grader, add_prefix("mini/", PACKAGE))
    assert result.score == 3, (result.staff.held_reason, result.questions)


def test_top_level_modules(make_course):
    modules = {"shapes.py": "import units\ndef area(x): return x * x * units.SCALE", "units.py": "SCALE = 2"}
    checks = """
        import units
        from shapes import area

        def test_tensor(): assert units.SCALE == 2
        def test_relu(): assert area(3) == 18
    """
    with Grader(make_assignment(make_course, modules, checks), jobs=1, trusted=True) as grader:
        assert grade_files(grader, add_prefix("work/", modules)).score == 3
        assert grade_files(grader, {"units.py": modules["units.py"]}).score == 1


@pytest.mark.parametrize("indent", ["", "    "], ids=["at collection", "in the check"])
def test_checks_import_submodules_without_a_reference(make_course, indent):
    lines = ["from mini.operators import add", "def test_tensor():", "    assert add(1, 2) == 3"]
    lines[:2] = [lines[1], indent + lines[0]] if indent else lines[:2]
    checks = "\n".join([*lines, "def test_relu(student): assert student.tensor(2).double() == 4"])
    with Grader(make_assignment(make_course, {}, checks), jobs=1, trusted=True) as grader:
        result = grade_files(grader, add_prefix("mini/", PACKAGE))
    assert result.score == 3, (result.staff.held_reason, result.questions)


def test_an_error_in_the_reference_names_its_file(make_course):
    assignment = make_assignment(make_course, PACKAGE | {"operators.py": "\n1 / 0"})
    with (
        Grader(assignment, jobs=1, trusted=True) as grader,
        pytest.raises(CourseError, match=r"reference/hw/operators\.py:2: ZeroDivisionError"),
    ):
        grader.prepare()
