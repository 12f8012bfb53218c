"""What a notebook and its checks share across processes, and what must not outlast a submission."""

import os
import pickle
import re

import numpy as np
import pytest

from grader import Grader, Submission
from grader.authoring.handout.recorder import record_handout
from grader.checks import assert_doctest
from grader.loader.random_state import get_random_state, set_random_state
from tests.importers.samples import format_notebook, make_cell, make_nbgrader_cell, replace_text

DRAWS = np.random.RandomState(3).rand(4).tolist()
FUNCTIONS = """
import inspect
import numpy as np
np.random.seed(3)
limit = 2
"""
SOLUTION = """
def draw():
    return np.random.rand()
def triple(x):
    product_of_the_factors = 3 * x
    return product_of_the_factors
"""
CELLS = [
    make_cell(FUNCTIONS),
    make_nbgrader_cell("answer", "solution", SOLUTION),
    make_nbgrader_cell("solution_draws", "grade", f"assert draw() == {DRAWS[0]}", points=1),
    make_nbgrader_cell("check_draws", "grade", f"assert np.random.rand() == {DRAWS[1]}", points=1),
    make_nbgrader_cell("both_draw", "grade", f"np.random.rand()\nassert draw() == {DRAWS[3]}", points=1),
    make_nbgrader_cell("limit", "grade", "assert limit == 2\ntriple(1)\nassert limit == 2", points=1),
    make_nbgrader_cell("source", "grade", "assert '+' not in inspect.getsource(triple)", points=1),
]


def get_process_id(context):
    return os.getpid()


def grade_cells(grader, cells):
    return grader.grade(Submission("sample", {"a.ipynb": format_notebook(cells).encode()}))


def list_failed_questions(result):
    assert result.status == "graded", result.staff.held_reason
    return [question.id for question in result.questions if not question.score]


def test_one_judge_grades_several_notebooks_as_jupyter_would(convert_cells):
    with Grader(convert_cells(CELLS), jobs=1, trusted=True) as grader:
        assert list_failed_questions(grade_cells(grader, CELLS)) == []
        process_id = grader.run(get_process_id)
        rebinding = replace_text(CELLS, {"def triple(x):": "def triple(x):\n    global limit\n    limit = 3"})
        assert list_failed_questions(grade_cells(grader, rebinding)) == ["limit"]
        result = grade_cells(
            grader, replace_text(CELLS, {SOLUTION.split("x):")[1].rstrip(): " return x + 2 * x"})
        )
        assert list_failed_questions(result) == ["source"]
        assert grader.run(get_process_id) == process_id
        # The reference's source is not an expected value, in a report or in a handout.
        assert b"product_of_the_factors" not in pickle.dumps(result) + grader.run(record_handout)[0]


@pytest.mark.parametrize(
    "test",
    [
        "with open('log.txt', 'a+') as file:\n    file.write('x')\n    assert file.tell() == 1",
        "import tools\ntools.calls.append(1)\nassert tools.calls == [1]",
    ],
)
def test_state_that_a_check_leaves_does_not_reach_the_next_submission(convert_cells, test):
    cells = [
        make_nbgrader_cell("answer", "solution", "x = 1"),
        make_nbgrader_cell("a", "grade", f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS", points=1),
    ]
    with Grader(convert_cells(cells, **{"tools.py": "calls = []"}), jobs=1, trusted=True) as grader:
        assert [grade_cells(grader, cells).score for _ in range(2)] == [1, 1]


def test_check_reads_the_notebook_as_a_cell_would(convert_cells):
    helper = "def verify(x):\n    if x != 2:\n        raise UndefinedError(x)"
    test = "import pandas as pd\nassert len(pd.DataFrame({'a': [1, 3]}).query('a > @x')) == 1"
    cells = [
        make_nbgrader_cell(
            "answer", "solution", "import os\nx = 2\npool = os.getenv('ARROW_DEFAULT_MEMORY_POOL')"
        ),
        # With any other pool, an installed pyarrow leaves a notebook that uses pandas no memory.
        make_nbgrader_cell("pool", "grade", "assert pool == 'system'", points=1),
        make_nbgrader_cell("query", "grade", test, points=1),
        make_nbgrader_cell("helper", "grade", "from tools import verify\nverify(x)", points=1),
    ]
    with Grader(convert_cells(cells, **{"tools.py": helper}), jobs=1, trusted=True) as grader:
        assert list_failed_questions(grade_cells(grader, replace_text(cells, {"x = 2": "x = 1"}))) == [
            "helper"
        ]


def test_check_imports_the_submodules_that_another_cell_loaded(convert_cells):
    test = make_nbgrader_cell("a", "grade", "assert x is not mpl.patches.Circle and mpl.rcParams", points=1)
    assignment = convert_cells([make_cell("import matplotlib as mpl\nimport matplotlib.pyplot\nx = 1"), test])
    text = (assignment.checks_directory / "test_a_public.py").read_text()
    assert re.findall("import (mat.*)", text) == ["matplotlib.patches", "matplotlib as mpl"]


def test_failed_assertion_in_a_doctest_is_quoted():
    with pytest.raises(AssertionError, match="This is not true: `1 > 2`"):
        assert_doctest(">>> assert 1 > 2")


def test_position_outside_the_key_of_the_generator_is_rejected():
    _, (name, key, _, *rest), _ = get_random_state()
    with pytest.raises(ValueError, match="out of range"):
        set_random_state((None, (name, key, 10**6, *rest), None))
