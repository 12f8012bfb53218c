import pytest

from grader import Grader, Submission
from grader.authoring.handout import build_handout_files
from grader.importers.detection import read_source
from tests.importers import oracles
from tests.importers.samples import GRADESCOPE_SOURCE, STACK_MISTAKES, STACK_SOLUTION, write_files

WRONG_STACK = STACK_SOLUTION
for old, new in STACK_MISTAKES.items():
    WRONG_STACK = WRONG_STACK.replace(old, new)

PYTEST_SUITE = {
    "src/text.py": "def shout(text):\n    raise NotImplementedError\n",
    "tests/helpers.py": "WORDS = ['a', 'B', '']\n",
    "tests/test_text.py": """\
import pytest
from helpers import WORDS
from src.text import shout

@pytest.mark.parametrize("word", WORDS)
def test_words(word):
    assert shout(word) == word.upper()

@pytest.mark.points(5)
def test_type():
    with pytest.raises(AttributeError):
        shout(1)

@pytest.mark.skip
def test_later():
    assert shout("?") == "!"
""",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_files(
        tmp_path_factory.mktemp("gradescope"), GRADESCOPE_SOURCE | {"solution/stack.py": STACK_SOLUTION}
    )


def grade_text(grader, text):
    result = grader.grade(Submission("sample", {grader.assignment.file_name: text.encode()}))
    assert result.status == "graded", result.staff.held_reason
    return result


def test_decorators_become_questions(grader):
    result = grade_text(grader, WRONG_STACK)
    assert [(q.id, q.score, q.max_score, q.checks[0].public) for q in result.questions] == [
        ("1.9", 0, 3, False),
        ("1.10", 2, 2, True),
        ("test_files", 0, 0, True),
        ("test_length", 0, 0, True),
        ("test_program", 0, 1, True),
        ("test_reverse", 1, 4, True),
    ]
    assert grade_text(grader, STACK_SOLUTION).score == 10


def test_handout_has_no_hidden_test_of_a_mixed_file(course, run_command, tmp_path):
    run_command(course, "release", "hw", "--out", tmp_path)
    content = b"".join(path.read_bytes() for path in (tmp_path / "hw").rglob("*") if path.is_file())
    assert b"test_empty" in content
    assert not [secret for secret in (b"8101", b"test_order", b"text[::-1]") if secret in content]


def test_pytest_cases_share_points_unless_stated(make_course, run_command, tmp_path):
    write_files(tmp_path, {f"suite/{name}": text for name, text in PYTEST_SUITE.items()})
    write_files(tmp_path, {"answer.py": "def shout(text):\n    return text.upper()\n"})
    arguments = ("import", tmp_path / "suite", "--id", "hw", "--solution", tmp_path / "answer.py")
    course = make_course({})
    assert "test_later is skipped" in run_command(course, *arguments)
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        result = grade_text(grader, "def shout(text):\n    return text\n")
    assert [(q.id, q.score, q.max_score) for q in result.questions] == [
        ("test_words", 2, 3),
        ("test_type", 0, 5),
    ]


@pytest.mark.skipif(
    not oracles.PYTHON, reason="NUMGRADE_TEST_OTHER_GRADERS names no Python with gradescope-utils"
)
@pytest.mark.parametrize("student", ["right", "wrong", "untouched"])
def test_scores_equal_those_of_gradescope_utils(course, grader, source, tmp_path, student):
    starter = (course.root / "student_template/hw.py").read_text()
    text = {"right": STACK_SOLUTION, "wrong": WRONG_STACK, "untouched": starter}[student]
    results = oracles.grade_with_gradescope(
        source, write_files(tmp_path, {"stack.py": text}) / "stack.py", tmp_path / "run"
    )
    expected = {test["name"]: test["score"] for test in results["tests"]}
    assert {q.title: q.score for q in grade_text(grader, text).questions} == expected | {"Length": 0}


def test_script_without_a_main_guard_is_only_run(make_course, run_command, tmp_path):
    test = """\
import subprocess
import sys

def test_double():
    assert subprocess.check_output([sys.executable, "double.py"], input=b"4") == b"8\\n"
"""
    write_files(tmp_path, {"suite/test_it.py": test, "double.py": "print(2 * int(input()))\n"})
    course = make_course({})
    run_command(course, "import", tmp_path / "suite", "--id", "hw", "--solution", tmp_path / "double.py")
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        assert [grade_text(grader, text).score for text in ("print(int(input()) << 1)", "1 / 0")] == [1, 0]


@pytest.mark.parametrize(
    "expression",
    ["'case_%s.json' % size", "f'case_{size}.json'", "'case_' + size + '.json'", "glob('*.json')"],
)
def test_data_file_with_a_computed_name_is_imported(tmp_path, expression):
    test = f"from text import shout\ndef test_case():\n    shout({expression})\n"
    write_files(tmp_path, {"test_text.py": test, "case_small.json": "1", "notes.txt": "Unused."})
    assert read_source(tmp_path, None).data == {"grading": ["case_small.json"]}


def test_package_with_subpackages_and_helpers_is_graded_and_released(make_course, run_command, tmp_path):
    files = {
        "work/__init__.py": "",
        "work/first/__init__.py": "",
        "work/first/scale.py": "from tools import FACTOR\n\ndef scale(x):\n    return FACTOR * x + 0\n",
        "work/second/__init__.py": "",
        "work/second/shift.py": "def shift(x):\n    return x + 4117\n",
        "tools/__init__.py": "from .constants import FACTOR\n",
        "tools/constants.py": "FACTOR = 3\n",
        "tests/test_public.py": "from work.first.scale import scale\ndef test_a(): assert scale(1) == 3",
        "tests/test_more.py": "from work.second.shift import shift\ndef test_b(): assert shift(0) > 4e3",
    }
    course = make_course({})
    run_command(course, "import", write_files(tmp_path / "suite", files), "--id", "hw")
    run_command(course, "release", "hw", "--out", tmp_path / "out")
    handout = tmp_path / "out/hw"
    assert (handout / "work/second/shift.py").read_text() == "def shift(x):\n    raise NotImplementedError\n"
    assert (handout / "tools/constants.py").is_file()


def test_question_that_tests_only_a_helper_is_named(make_course, run_command, tmp_path):
    test = "import bonus, main\ndef test_main():\n    assert main.get_one() == 1\n"
    test += "def test_bonus():\n    assert bonus.get_two() == 2\n"
    files = {
        "test_all.py": test,
        "main.py": "def get_one():\n    return 1",
        "bonus.py": "get_two = lambda: 2",
    }
    arguments = ("import", write_files(tmp_path, files), "--id", "hw", "--solution", tmp_path / "main.py")
    assert "The starter earns all points of test_bonus." in run_command(make_course({}), *arguments)


def test_each_of_several_modules_can_be_imported_by_a_shared_check(make_course, run_command, tmp_path):
    files = {
        "suite/test_all.py": "import first, second\ndef test_both():\n    open('out.txt', 'w').close()\n"
        "    assert first.has_file() and second.get_two() == 2\n",
        "suite/run_autograder": "python3 run_tests.py",
        "solution/first.py": "import os\ndef has_file():\n    return os.path.exists('out.txt')",
        "solution/second.py": "def get_two():\n    return 2",
    }
    arguments = ("--id", "hw", "--solution", write_files(tmp_path, files) / "solution", "--allow-shared")
    output = run_command(make_course({}), "import", tmp_path / "suite", *arguments)
    assert "shared: test_all.py::test_both" in output and "FAILS" not in output
    assert "own runner gives are not read" in output


def test_subpackages_of_libraries_are_preloaded(tmp_path):
    test = "import text\ndef test_it():\n    import scipy as sp\n    from scipy import signal, __version__\n"
    write_files(tmp_path, {"test_text.py": f"{test}    sp.stats.norm\n    from pandas import Series\n"})
    assert read_source(tmp_path, None).options["preload"] == ["pandas", "scipy.signal", "scipy.stats"]


def test_fault_in_a_shared_helper_costs_every_question_as_in_pytest(make_course, run_command, tmp_path):
    solution = "def _twice(x):\n    return x * 2\n"
    solution += "def first(x):\n    return _twice(x) + 1\ndef second(x):\n    return _twice(x) - 1\n"
    test = "from maths import first, second\n"
    test += "def test_first():\n    assert first(5) == 11\ndef test_second():\n    assert second(5) == 9\n"
    write_files(tmp_path, {"test_maths.py": test, "solution/maths.py": solution})
    run_command(course := make_course({}), "import", tmp_path, "--id", "hw")
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        result = grade_text(grader, solution.replace("x * 2", "x + 2"))
    assert result.questions[0].patch
    assert result.score == 0


def test_solution_that_earns_partial_credit_gets_a_handout(make_course, tmp_path):
    test = """\
import unittest
from gradescope_utils.autograder_utils.decorators import partial_credit
from model import get_accuracy

class TestModel(unittest.TestCase):
    @partial_credit(10)
    def test_accuracy(self, set_score=None):
        set_score(10 * get_accuracy())
"""
    write_files(
        tmp_path, {"test_model.py": test, "solution/model.py": "def get_accuracy():\n    return 0.9\n"}
    )
    files = read_source(tmp_path, None).render_files("hw", ())
    course = make_course({name: content.decode() for name, content in files.items()})
    assert "check.py" in build_handout_files(course.assignment("hw"))
