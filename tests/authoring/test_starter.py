import ast
import json
import re
from pathlib import Path

import nbformat
import pytest

from grader import load_course
from grader.authoring.starter import (
    generate_starter_notebook,
    generate_starter_script,
    is_stale,
    write_starter,
)
from grader.models.errors import CourseError

COURSE = load_course(Path(__file__).parent)


@pytest.fixture
def make_assignment(make_course):
    def make_assignment(reference, *names):
        question = f"q: {{points: 1, checks: a.py, names: [{', '.join(names)}]}}"
        rubric = f"title: T\nforbid: scipy\nquestions:\n  {question}\n"
        return make_course({"reference/hw.py": reference, "assignments/hw/rubric.yaml": rubric}).assignment(
            "hw"
        )

    return make_assignment


@pytest.mark.parametrize("id", COURSE.list_assignment_ids())
def test_the_bundled_starter_is_up_to_date(id):
    assert not is_stale(COURSE.assignment(id)), f"Run: grader new {id} --starter"
    nbformat.validate(json.loads(generate_starter_notebook(COURSE.assignment(id))))


def test_a_changed_docstring_makes_it_stale(make_assignment):
    homework = make_assignment('def f():\n    """Old."""\n    return 1\n', "f")
    write_starter(homework)
    homework.reference.write_text('def f():\n    """Old."""\n    return 2\n')
    assert not is_stale(homework)
    homework.reference.write_text('def f():\n    """New."""\n    return 2\n')
    assert is_stale(homework)


def test_only_signatures_docstrings_and_what_they_need_remain(make_assignment):
    reference = '''\
"""The task."""

import numpy as np
from scipy.special import expit

Array = np.ndarray
SECRET = 42


# A secret comment.
def helper(x): return x * SECRET


def f(é: Array, key=lambda x: {1: x}) -> Array:  # A secret remark.
    # Another secret.
    """Return it."""
    return helper(é)


def g(x): return SECRET


class Model:
    """A model."""

    def __init__(self):
        self.w = SECRET

    def _step(self):
        return SECRET

    @staticmethod
    def fit(X):
        return SECRET


if __name__ == "__main__":
    print(SECRET)
'''
    assert (
        generate_starter_script(make_assignment(reference, "f", "g", "Model"))
        == '''\
"""The task."""

import numpy as np

Array = np.ndarray


def f(é: Array, key=lambda x: {1: x}) -> Array:
    """Return it."""
    raise NotImplementedError


def g(x):
    raise NotImplementedError


class Model:
    """A model."""

    def __init__(self):
        ...  # Your code goes here, if you need any.

    @staticmethod
    def fit(X):
        raise NotImplementedError
'''
    )


def test_solution_markers_cells_and_written_answers(make_assignment):
    reference = """\
# %% [markdown]
# # Title
# %%
given = 1
# BEGIN SOLUTION
scratch = 42
low, high = scratch, [x for x in range(42)]
# END SOLUTION
# %%
def f(x):
    x = abs(x)
    # BEGIN SOLUTION
    return 42
    # END SOLUTION
# %% [markdown]
# **Answer (why):** Because of 42.
#
# And 42 again.
"""
    homework = make_assignment(reference, "low", "high", "f")
    cells = json.loads(generate_starter_notebook(homework))["cells"]
    assert [(cell["cell_type"], "".join(cell["source"])) for cell in cells] == [
        ("markdown", "# Title"),
        ("code", "given = 1\nlow = ...\nhigh = ..."),
        ("code", "def f(x):\n    x = abs(x)\n    raise NotImplementedError"),
        ("markdown", "**Answer (why):**"),
    ]
    assert "42" not in generate_starter_script(homework)


@pytest.mark.parametrize("start", ["**Answer (why)**:", "answer (why):", "Say why.\n#\n# **Answer (why):**"])
def test_a_model_answer_is_stripped_for_every_label_format(make_course, start):
    files = {
        "reference/hw.py": f"# %% [markdown]\n# {start} Because of 42.\n",
        "assignments/hw/rubric.yaml": "title: T\nquestions:\n  why: {points: 1, written: true}\n",
    }
    assert generate_starter_script(make_course(files).assignment("hw")) == f"# %% [markdown]\n# {start}\n"


def test_cells_without_markers_keep_text_and_drop_comments(make_assignment):
    reference = (
        "# %% [markdown]\n# Read me.\n\n# %%\n# It is 42.\nx = 42\n# So 42.\n# %% [markdown]\n# The end.\n"
    )
    assert generate_starter_script(make_assignment(reference, "x")) == (
        "# %% [markdown]\n# Read me.\n\n# %%\nx = ...\n\n# %% [markdown]\n# The end.\n"
    )


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("x = 1\n# BEGIN SOLUTION\nx = 2\n", "hw.py:2: this region never ends"),
        ("x = 1\n# END SOLUTION\n", "hw.py:2: this mark has no partner"),
        ("x = (\n# BEGIN SOLUTION\n1)\n# END SOLUTION\n", "around whole statements"),
        ("\nx = = 1\n", "hw.py:2: invalid syntax"),
    ],
)
def test_a_reference_that_would_leak_or_break_is_refused(make_assignment, reference, expected):
    with pytest.raises(CourseError, match=expected):
        generate_starter_script(make_assignment(reference, "x"))


MARKED = "def f(x):\n    # BEGIN SOLUTION\n    return x\n    # END SOLUTION\n"
TEXT = "# %% [markdown]\n"


@pytest.mark.parametrize(
    "answer",
    [
        f"{TEXT}# **Answer (why):** It is 42.\n{TEXT}# Part of it is 42.\n{TEXT}# 42\n{TEXT}# ## Next\n",
        f"{TEXT}# **Answer (why):** It is 42.\n#\n# ## More on 42\n# %%\nNext = 1\n",
        f"{TEXT}# <b>Your answer [Why]:</b> 42\n{TEXT}# Question 2. Next\n",
        f"{TEXT}# Next, why? **Answer (why):** 42\n",
        f"{TEXT}# Next, why?\n# **Answer (misspelt):** 42\n",
        f"{TEXT}# Next, why?\n# **Solution:** 42\n",
        f"{TEXT}# Next\n# <!-- BEGIN SOLUTION -->\n# 42\n# <!-- END SOLUTION -->\n",
        f"{TEXT}# Next\n# # BEGIN SOLUTION\n# 42\n# # END SOLUTION\n",
        f"{TEXT}# **Answer (why):**\n# %%\n# It is 42.\nNext = 1\n",
        "# Answer (why): It is 42,\n# and 42.\n\n# Also 42.\nx = 1\n# Next\n",
        "Next = 1  # Answer (why): 42\n",
        '"""\nNext\nAnswer (why): 42\n\n42\n"""\n',
        "# Next\n",
    ],
)
def test_a_model_answer_is_stripped_anywhere_and_its_label_remains(make_course, answer):
    rubric = "title: T\nquestions:\n  f: {points: 1, checks: a.py}\n  why: {points: 1, written: true}\n"
    course = make_course({"reference/hw.py": f"{MARKED}\n{answer}", "assignments/hw/rubric.yaml": rubric})
    script, notebook = (
        generate_starter_script(course.assignment("hw")),
        generate_starter_notebook(course.assignment("hw")),
    )
    assert "42" not in script + notebook
    assert "Next" in script and "Next" in notebook
    ast.parse(script)
    assert len(re.findall(r"(?im)^(# )?(\*\*|<b>Your )?answer .why", script)) == 1


def test_a_graded_function_without_markers_is_rejected(make_assignment):
    with pytest.raises(CourseError, match=r"hw\.py:5: `g` is graded but has no marks"):
        generate_starter_script(make_assignment(f"{MARKED}def g(x):\n    return 42\n", "f", "g"))


def test_what_a_signature_needs_loads_and_holds_no_solution(make_assignment):
    reference = """\
from dataclasses import dataclass
from typing import ClassVar

def _step(x): return 42
def _logged(function): return 42 and function
class _Base:
    def solve(self): return 42
RATE = 0.5
START, OTHER = 0, 42
slope = lambda t: 42 * t
best = _step(42)
x = 42
if RATE:
    rate = RATE
    print(42)

@_logged
def f(step=_step, rate=RATE, start=START, slope=slope, best=best, key=lambda x: x): return 42

class Poly(_Base):
    weights: tuple = (42,)
    class Inner:
        value = 42
    def __add__(self, other): return 42

@dataclass
class Settings:
    TABLE: ClassVar = (42,)
    _memo: int = 42
    size: int = 3
"""
    script = generate_starter_script(make_assignment(reference, "f", "Poly", "Settings"))
    assert "42" not in script
    exec(script, names := {})
    assert (names["RATE"], names["Settings"]().size) == (0.5, 3)
    with pytest.raises(NotImplementedError):
        names["Poly"]() + 1


@pytest.mark.parametrize(
    "staff_text",
    [
        "### BEGIN HIDDEN TESTS\nassert f(1) == 4242\n### END HIDDEN TESTS",
        "# BEGIN TESTS\nassert f(1) == 4242\n# END TESTS",
        "# === BEGIN MARK SCHEME ===\n# 4242 earns full marks.\n# === END MARK SCHEME ===",
        "### HASHED AUTOTEST f(4242)",
        "# %%\n# HIDDEN\nassert f(1) == 4242\n# %%",
        "answer = 4242  # SOLUTION",
        "answer = max(  # SOLUTION\n    4242, 1\n)",
        "def g():\n    a = 4242  # SOLUTION NO PROMPT\n    return a + 4242  # solution",
        "def g():\n    for a in range(4242):  # SOLUTION\n        print(4242)\n    return a",
        "seed = 4242  # SEED",
        '# %% nbgrader={"grade_id": "a", "solution": true}\ndef g():\n    return 4242\n\n# %%',
        '# %% [markdown] nbgrader={"grade_id": "a", "solution": true}\n# It is 4242.\n\n# %%',
        '# + nbgrader={"grade_id": "a", "solution": true}\nanswer = 4242\n# -',
    ],
)
def test_the_markers_of_nbgrader_and_otter_are_stripped(make_assignment, staff_text):
    reference = (
        f"def f(x):\n    # BEGIN SOLUTION\n    return x\n    # END SOLUTION\n{staff_text}\ngiven = 1\n"
    )
    homework = make_assignment(reference, "f")
    for text in (generate_starter_script(homework), generate_starter_notebook(homework)):
        assert "4242" not in text
        assert "given = 1" in text
