"""Sample assignments in the other graders' formats, and submissions to them."""

import json
from textwrap import dedent


def make_cell(source, kind="code", output=None, **metadata):
    cell = {"cell_type": kind, "metadata": metadata, "source": dedent(source).strip("\n")}
    if kind == "code":
        result = {"output_type": "execute_result", "data": {"text/plain": output}, "metadata": {}}
        cell |= {"execution_count": 1, "outputs": [result | {"execution_count": 1}] if output else []}
    return cell


def make_nbgrader_cell(grade_id, roles, source, kind="code", **points):
    flags = {role: role in roles.split() for role in ("grade", "solution", "locked", "task")}
    return make_cell(source, kind, nbgrader={"grade_id": grade_id, "schema_version": 3, **flags, **points})


def format_notebook(cells):
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 4}
    )


def get_automatic_scores(result):
    assert result.status == "graded", result.staff.held_reason
    return {question.id: question.score for question in result.questions if question.checks}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content, encoding="utf-8")
    return directory


def replace_text(cells, replacements):
    """Return `cells` with each key of `replacements`, which must occur, replaced by its value."""
    cells = [cell | {"source": "".join(cell["source"])} for cell in cells]
    for old, new in replacements.items():
        assert any(old in cell["source"] for cell in cells), old
        cells = [cell | {"source": cell["source"].replace(old, new)} for cell in cells]
    return cells


STATISTICS = [
    make_cell("# Statistics", "markdown"),
    make_cell("%config InlineBackend.figure_format = 'png'\nimport numpy as np"),
    make_nbgrader_cell("data", "locked", "rain = np.loadtxt('rain.txt')"),
    make_nbgrader_cell(
        "centre",
        "solution",
        """
        def centre(values):
            ### BEGIN SOLUTION
            return values - np.sum(values) / len(values)
            ### END SOLUTION
        """,
    ),
    make_nbgrader_cell(
        "test_centre",
        "grade locked",
        '''
        """The mean is removed."""
        assert np.allclose(centre(np.array([2.0, 2.0])), 0)
        ### BEGIN HIDDEN TESTS
        expected = [-2114.0, -2113.0, 4227.0]
        assert np.allclose(centre(np.array([1.0, 2.0, 6342.0])), expected)
        assert np.allclose(centre(np.array([7.0, 1.0, 1.0, 3.0])), [4, -2, -2, 0])
        ### END HIDDEN TESTS
        ''',
        points=2,
    ),
    make_nbgrader_cell("total", "solution", "answer = rain.sum()"),
    make_nbgrader_cell(
        "test_total",
        "grade locked",
        "from tzdata import TOTAL\nassert 'answer' in dir()\nassert answer == TOTAL\nscale = 10",
        points=1,
    ),
    make_nbgrader_cell("scaled", "solution", "answer = rain.max() * scale"),
    make_nbgrader_cell(
        "test_scaled",
        "grade locked",
        "### BEGIN HIDDEN TESTS\nassert answer == 60\n### END HIDDEN TESTS",
        points=1,
    ),
    make_nbgrader_cell(
        "spread", "solution", "def spread(values):\n    return float(abs(centre(values)).max())"
    ),
    make_nbgrader_cell(
        "test_reuse",
        "grade locked",
        """
        original = centre
        del centre
        try:
            spread(rain)
        except NameError:
            pass
        else:
            raise AssertionError("spread must call centre")
        finally:
            centre = original
        """,
        points=1,
    ),
    make_nbgrader_cell(
        "test_partial",
        "grade locked",
        "score = 0\nfor values, expected in [([0, 0], 0), ([0, 8], 4)]:\n"
        "    score += 1.5 * (spread(np.array(values)) == expected)\nscore",
        points=3,
    ),
    make_nbgrader_cell("why", "grade solution", "Centring removes the offset.", "markdown", points=2),
    make_nbgrader_cell(
        "describe",
        "task locked",
        "Describe the data.\n=== BEGIN MARK SCHEME ===\nThe wettest day.\n=== END MARK SCHEME ===",
        "markdown",
        points=1,
    ),
]
COUNTER = [
    make_nbgrader_cell(
        "counter",
        "solution",
        """
        class Counter:
            count = 0

            def add(self):
                self.count += 1

        counter = Counter()
        """,
    ),
    make_nbgrader_cell("test_once", "grade locked", "counter.add()\nassert counter.count == 1", points=1),
    make_nbgrader_cell("test_total", "grade locked", "counter.add()\nassert counter.count == 2", points=1),
]
NBGRADER_SOURCE = {
    "source/ps1/counter.ipynb": format_notebook(COUNTER),
    "source/ps1/statistics.ipynb": format_notebook(STATISTICS),
    "source/ps1/tzdata.py": "TOTAL = 12  # This module hides an installed library.\n",
    "source/ps1/rain.txt": "2\n4\n6\n",
    "nbgrader_config.py": "c = get_config()\nc.CourseDirectory.course_id = 'sample'\n",
}
NBGRADER_MISTAKES = {
    "return values - np.sum(values) / len(values)": "return np.sum(values) / len(values) - values",
    "answer = rain.max() * scale": "1 / 0\nanswer = rain.max() * scale",
    "float(abs(centre(values)).max())": "0.0",
    "assert answer == TOTAL": "pass",
}


def make_otter_question(config, solution, tests):
    def make_block(name, cells):
        return (
            [make_cell(f"# BEGIN {name}", "raw"), *cells, make_cell(f"# END {name}", "raw")] if cells else []
        )

    return [
        make_cell(f"# BEGIN QUESTION\n{config}", "raw"),
        make_cell(f"Answer the question with the {config.splitlines()[0]}.", "markdown"),
        *make_block("SOLUTION", [solution]),
        *make_block("TESTS", tests),
        make_cell("# END QUESTION", "raw"),
    ]


def make_test_config(settings):
    return f'""" # BEGIN TEST CONFIG\n{settings}\n""" # END TEST CONFIG\n'


OTTER_DOCTESTS = [
    make_cell("# ASSIGNMENT CONFIG\nfiles: [rain.txt]\nexport_cell: false\ngenerate: {seed: 7}", "raw"),
    make_cell("import numpy as np\nrain = np.loadtxt('rain.txt')"),
    *make_otter_question(
        "name: q1\npoints: 4",
        make_cell("def cube(x):\n    return x * x * x # SOLUTION"),
        [
            make_cell(make_test_config("points: 1\nsuccess_message: One is right.") + "cube(1)", output="1"),
            make_cell(make_test_config("failure_message: Mind the sign.") + "cube(-2) < 0", output="True"),
            make_cell("# HIDDEN\nvalue = cube(173)\nvalue", output="5177717"),
        ],
    ),
    *make_otter_question(
        "name: q2\npoints: 2\nall_or_nothing: true",
        make_cell("# BEGIN SOLUTION\nanswer = rain.tolist()[::-1]\n# END SOLUTION"),
        [make_cell("len(answer)", output="3"), make_cell("# HIDDEN\nanswer", output="[6.0, 4.0, 2.0]")],
    ),
    *make_otter_question(
        "name: why\nmanual: true\npoints: 3", make_cell("It rained on each day.", "markdown"), []
    ),
    *make_otter_question(
        "name: q3",
        make_cell("answer = int(np.random.randint(1000)) # SOLUTION"),
        [make_cell("# HIDDEN\nanswer", output="175")],
    ),
]
OTTER_MISTAKES = {"x * x * x": "x * x", "[::-1]": ""}
OTTER_FUNCTIONS = [
    make_cell("# ASSIGNMENT CONFIG\ntests: {ok_format: false}\nexport_cell: false\ngenerate: true", "raw"),
    make_cell("import math"),
    *make_otter_question(
        "name: area\npoints: [1, 2]",
        make_cell("def area(radius):\n    return math.pi * radius**2 # SOLUTION"),
        [
            make_cell(
                "def test_zero(area, absent):\n    assert area(0) == 0 and absent is None\n"
                "test_zero(area, None)"
            ),
            make_cell(
                "# HIDDEN\ndef test_two(math, env):\n    assert math.isclose(env['area'](3), 9 * math.pi)"
            ),
        ],
    ),
]

STACK_SOLUTION = """\
class EmptyError(Exception):
    pass


class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        if not self.items:
            raise EmptyError
        return self.items.pop()


def reverse(text):
    return text[::-1]


if __name__ == "__main__":
    print(reverse(input()))
"""
STACK_MISTAKES = {"self.items.pop()": "self.items.pop(0)", "text[::-1]": "text"}
GRADESCOPE_SOURCE = {
    "run_autograder": "cp /autograder/submission/stack.py /autograder/source/\npython3 run_tests.py\n",
    "tests/__init__.py": "",
    "tests/test_stack.py": '''\
import subprocess
import unittest

from gradescope_utils.autograder_utils.decorators import (
    leaderboard, number, partial_credit, visibility, weight
)
from gradescope_utils.autograder_utils.files import check_submitted_files

from stack import EmptyError, Stack, reverse

POINTS = 2
SECRET_ITEMS = [8101, 8102]


class TestStack(unittest.TestCase):
    def setUp(self):
        self.stack = Stack()

    @weight(0)
    def test_files(self):
        """Files"""
        self.assertEqual(check_submitted_files(["stack.py"]), [])

    @weight(POINTS)
    @number("1.10")
    def test_empty(self):
        """Empty"""
        with self.assertRaises(EmptyError):
            self.stack.pop()

    # The last of 8101 and 8102 comes first.
    @weight(POINTS + 1)
    @number("1.9")
    @visibility("after_due_date")
    def test_order(self):
        """Order"""
        for item in SECRET_ITEMS:
            self.stack.push(item)
        self.assertEqual(self.stack.pop(), SECRET_ITEMS[-1])

    @partial_credit(4)
    def test_reverse(self, set_score=None):
        """Reverse"""
        set_score((reverse("aba") == "aba") + 3 * (reverse("ab") == "ba"))

    @weight(1)
    def test_program(self):
        """Program"""
        command = ["python3", "stack.py"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.assertEqual(process.communicate("abc\\n", 60)[0], "cba\\n")
        self.assertEqual(process.returncode, 0)

    @leaderboard("length", "asc")
    def test_length(self, set_leaderboard_value=None):
        """Length"""
        set_leaderboard_value(len(reverse("abc")))
''',
}
