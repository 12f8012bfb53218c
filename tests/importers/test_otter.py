import io
import json
import pickle
import zipfile

import pytest

from grader import Grader, Submission, read_submission
from grader.authoring.handout import build_handout_files
from grader.importers.detection import read_source
from grader.selfcheck import ENGINE_DIRECTORY_NAME, RECORDING_FILE_NAME
from tests.importers import oracles
from tests.importers.samples import (
    OTTER_DOCTESTS,
    OTTER_FUNCTIONS,
    OTTER_MISTAKES,
    format_notebook,
    get_automatic_scores,
    make_cell,
    make_otter_question,
    replace_text,
    write_files,
)

OK_TEST = """OK_FORMAT = True
test = {"name": "q1", "points": 3, "suites": [{"cases": [
    {"code": ">>> np.isclose(half(3), 1.5)\\nTrue", "hidden": False},
    {"code": ">>> half('3')\\nTraceback (most recent call last):\\nTypeError: no text"},
]}]}
"""
FUNCTION_TEST = """from otter.test_files import test_case
OK_FORMAT = False
name = "q2"
LIMIT = 2

@test_case(points=2, hidden=True)
def test_small(half):
    assert half(3) < LIMIT
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    files = {"hw.ipynb": format_notebook(OTTER_DOCTESTS), "rain.txt": "2\n4\n6\n"}
    return write_files(tmp_path_factory.mktemp("otter"), files) / "hw.ipynb"


def grade_cells(grader, cells):
    return grader.grade(Submission("sample", {"hw.ipynb": format_notebook(cells).encode()}))


def test_master_earns_all_automatic_points(grader):
    result = grade_cells(grader, OTTER_DOCTESTS)
    assert (get_automatic_scores(result), result.max_score) == ({"q1": 4, "q2": 2, "q3": 1}, 10)


def test_points_and_messages_follow_the_test_cases(grader):
    result = grade_cells(grader, replace_text(OTTER_DOCTESTS, OTTER_MISTAKES))
    assert get_automatic_scores(result) == {"q1": 1, "q2": 0, "q3": 1}
    first, second, hidden = result.for_student().questions[0].checks
    assert first.feedback == "One is right."
    assert "Mind the sign." in second.feedback
    assert "5177717" not in repr(hidden)


def test_starter_has_no_solution_and_its_answer_is_found(course, grader):
    text = (course.root / "assignments/hw/notebooks/hw.ipynb").read_text()
    assert not [secret for secret in ("x * x", "tolist", "randint", "It rained", "5177717") if secret in text]
    cells = replace_text(
        json.loads(text)["cells"], {"_Type your answer here, replacing this text._": "It is wet."}
    )
    result = grade_cells(grader, cells)
    assert (result.score, result.questions[2].written) == (0, "It is wet.")


def test_submission_zip_is_checked_at_its_check_cells(grader, tmp_path):
    sources = ["import otter\nimport numpy as np\ngrader = otter.Notebook()", "answer = [6.0, 4.0, 2.0]"]
    sources += ['grader.check("q2")', "answer = int(np.random.randint(1000))", "grader.export(pdf=False)"]
    with zipfile.ZipFile(tmp_path / "hw_2027_01_05T10_00_00.zip", "w") as archive:
        archive.writestr("hw.ipynb", format_notebook([make_cell(source) for source in sources]))
        for name in ("hw.pdf", ".OTTER_LOG", "__zip_filename__"):
            archive.writestr(name, b"\x80\x00")
    assert get_automatic_scores(grader.grade(read_submission(archive.filename))) == {
        "q1": 0,
        "q2": 2,
        "q3": 1,
    }


def test_autograder_zip_with_both_test_formats(make_course, run_command, tmp_path):
    solution = "import numpy as np\ndef half(x):\n    if isinstance(x, str):\n"
    solution += "        raise TypeError('no text')\n    return x / 2\n"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in {
            "otter_config.json": '{"plugins": ["a.B"]}',
            "tests/q1.py": OK_TEST,
            "tests/q2.py": FUNCTION_TEST,
        }.items():
            archive.writestr(name, text)
    (tmp_path / "autograder.zip").write_bytes(buffer.getvalue())
    write_files(tmp_path, {"hw.py": solution})
    arguments = ("import", tmp_path / "autograder.zip", "--id", "hw", "--solution", tmp_path / "hw.py")
    course = make_course({})
    assert "`plugins` is not carried over" in run_command(course, *arguments)
    assert "x / 2" not in (course.root / "assignments/hw/notebooks/hw.ipynb").read_text()
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        for old, new, expected in (("", "", {"q1": 3, "q2": 2}), ("x / 2", "x", {"q1": 1.5, "q2": 0})):
            assert (
                get_automatic_scores(
                    grader.grade(Submission("sample", {"hw.py": solution.replace(old, new).encode()}))
                )
                == expected
            )


@pytest.mark.skipif(
    not oracles.PYTHON, reason="NUMGRADE_TEST_OTHER_GRADERS names no Python with otter-grader"
)
@pytest.mark.parametrize(
    ("cells", "mistakes", "students"),
    [
        (OTTER_DOCTESTS, OTTER_MISTAKES, ("right", "wrong", "untouched")),
        (OTTER_FUNCTIONS, {"**2": "*2"}, ("wrong",)),
    ],
    ids=["doctests", "functions"],
)
def test_scores_equal_those_of_otter(make_course, run_command, tmp_path, cells, mistakes, students):
    write_files(tmp_path, {"hw.ipynb": format_notebook(cells), "rain.txt": "2\n4\n6\n"})
    starter, solution, archive = oracles.release_with_otter(tmp_path / "hw.ipynb")
    wrong = format_notebook(replace_text(json.loads(solution.read_text())["cells"], mistakes))
    notebooks = {"right": solution.read_text(), "wrong": wrong, "untouched": starter.read_text()}
    write_files(tmp_path / "class", {f"{student}/hw.ipynb": notebooks[student] for student in students})
    expected = oracles.grade_with_otter(archive, sorted(tmp_path.glob("class/*/*")))
    course = make_course({})
    run_command(course, "import", tmp_path / "hw.ipynb", "--id", "master")
    run_command(course, "import", archive, "--id", "archive", "--solution", solution)
    for assignment_id in ("master", "archive"):
        with Grader(course.assignment(assignment_id), jobs=1, trusted=True) as grader:
            for student in students:
                result = grader.grade(read_submission(tmp_path / f"class/{student}/hw.ipynb"))
                actual = {
                    q.id: [q.score, [c.verdict == "passed" for c in q.checks]]
                    for q in result.questions
                    if q.checks
                }
                assert actual == expected[student]


LEGACY_MASTER = [
    make_cell("```\nBEGIN ASSIGNMENT\ngenerate: {seed: 7}\n```", "markdown"),
    make_cell("import numpy as np"),
    make_cell("Draw a number.\n```\nBEGIN QUESTION\nname: draw\npoints: 2\n```", "markdown"),
    make_cell("answer = int(np.random.randint(1000)) # SOLUTION"),
    make_cell("## Test ##\n0 <= answer < 1000", output="True"),
    make_cell("## Hidden Test ##\nanswer", output="175"),
    make_cell("```\nBEGIN QUESTION\nname: why\nmanual: true\npoints: 3\n```\nWhy seed it?", "markdown"),
    make_cell("**SOLUTION:** To repeat the run.", "markdown"),
    make_cell("```\nBEGIN QUESTION\nname: why\nmanual: true\n```\nWhy not?", "markdown"),
    make_cell("**SOLUTION:** To vary the run.", "markdown"),
    make_cell("```\nBEGIN QUESTION\nname: square\n```", "markdown"),
    make_cell("answer = 31 * 31 # SOLUTION"),
    make_cell("# HIDDEN TEST\nanswer", output="961"),
]


def test_master_of_otter_3(make_course, run_command, tmp_path):
    write_files(tmp_path, {"hw.ipynb": format_notebook(LEGACY_MASTER)})
    run_command(course := make_course({}), "import", tmp_path / "hw.ipynb", "--id", "hw")
    starter = (course.root / "assignments/hw/notebooks/hw.ipynb").read_text()
    assert not [secret for secret in ("randint", "175", "the run", "31 * 31", "961") if secret in starter]
    assert list(course.assignment("hw").rubric.questions) == ["draw", "why", "why_2", "square"]
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        assert get_automatic_scores(grade_cells(grader, LEGACY_MASTER)) == {"draw": 2, "square": 1}
        wrong = replace_text(LEGACY_MASTER, {"randint(1000)": "randint(10)"})
        assert get_automatic_scores(grade_cells(grader, wrong)) == {"draw": 1, "square": 1}


@pytest.mark.parametrize("path", ["dist", "dist/autograder/hw.ipynb", "dist/student/hw.ipynb"])
def test_tests_in_the_metadata_of_a_distributed_notebook(tmp_path, path):
    def format_with_tests(answer, *other_cells):
        sources = ["rain = open('rain.txt').read()", answer, "grader.check('q1')"]
        notebook = json.loads(format_notebook([*map(make_cell, sources), *other_cells]))
        test = {"name": "q1", "points": 2, "suites": [{"cases": [{"code": ">>> size\n6", "hidden": False}]}]}
        notebook["metadata"]["otter"] = {"OK_FORMAT": True, "tests": {"q1": test}}
        return json.dumps(notebook)

    solved = format_with_tests("size = len(rain) # SOLUTION", make_cell("**SOLUTION** Count it.", "markdown"))
    files = {"autograder/hw.ipynb": solved, "student/hw.ipynb": format_with_tests("size = ...")}
    files |= {f"{side}/rain.txt": "2\n4\n6\n" for side in ("autograder", "student")}
    write_files(tmp_path / "dist", files | {"autograder/hw-sol.pdf": "The answers."})
    write_files(tmp_path, {"solved.ipynb": solved.replace(" # SOLUTION", "")})
    draft = read_source(tmp_path / path, tmp_path / "solved.ipynb" if "student" in path else None)
    assert (draft.questions["q1"].points, draft.data) == (2, {"students": ["rain.txt"]})
    assert b"len(rain)" in draft.solution["hw.ipynb"]
    starter = draft.files["notebooks/hw.ipynb"].decode()
    assert "size = ..." in starter and "len(rain)" not in starter and "Count it" not in starter


def test_autograder_value_of_the_seed_is_not_in_the_handout(make_course, tmp_path):
    config = "# ASSIGNMENT CONFIG\nseed: {variable: seed, autograder_value: 40961, student_value: 5}"
    tests = [make_cell("answer > 0", output="True"), make_cell("# HIDDEN\nanswer", output="40962")]
    cells = [make_cell(config, "raw"), make_cell("seed = 40961")]
    cells += make_otter_question("name: q1", make_cell("answer = seed + 1 # SOLUTION"), tests)
    files = read_source(write_files(tmp_path, {"hw.ipynb": format_notebook(cells)}), None).render_files(
        "hw", ()
    )
    course = make_course({name: content.decode() for name, content in files.items()})
    handout = build_handout_files(course.assignment("hw"))
    _, rubric, recording = pickle.loads(handout[f"{ENGINE_DIRECTORY_NAME}/{RECORDING_FILE_NAME}"])
    assert rubric.cell_seed is None
    assert pickle.BININT2 + (40961).to_bytes(2, "little") not in recording
    assert b"seed = 5" in handout["hw.ipynb"] and b"4096" not in handout["hw.ipynb"]


def test_unanswered_variable_fails_its_first_test_and_holds_nothing(make_course, run_command, tmp_path):
    tests = [make_cell("0 <= share <= 1", output="True"), make_cell("# HIDDEN\nshare * 4", output="1.0")]
    cells = make_otter_question("name: q1", make_cell("share = 1 / 4 # SOLUTION"), tests)
    write_files(tmp_path, {"hw.ipynb": format_notebook(cells)})
    output = run_command(course := make_course({}), "import", tmp_path / "hw.ipynb", "--id", "hw")
    assert "2 of 2 checks run `separate`" in output
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        assert get_automatic_scores(grade_cells(grader, [make_cell("share = ...")])) == {"q1": 0}
