import csv
import json
import shutil
import subprocess
import sys

import pytest

from grader import Grader, Submission, load_course
from grader.loader.replay_program import select_documents
from tests.importers import oracles
from tests.importers.samples import (
    COUNTER,
    NBGRADER_MISTAKES,
    NBGRADER_SOURCE,
    STATISTICS,
    format_notebook,
    get_automatic_scores,
    make_cell,
    make_nbgrader_cell,
    replace_text,
    write_files,
)

FULL_SCORES = {
    "test_once": 1,
    "counter.test_total": 1,
    "test_centre": 2,
    "statistics.test_total": 1,
    "test_scaled": 1,
    "test_reuse": 1,
    "test_partial": 3,
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("nbgrader"), NBGRADER_SOURCE)


@pytest.fixture(scope="module")
def course(make_course, run_command, source):
    course = make_course({"course.yaml": "title: T\nseed: a-seed-for-tests-only\ntimezone: UTC\n"})
    assert "8 of 8 checks run `separate`" in run_command(course, "import", source)
    return course


@pytest.fixture(scope="module")
def grader(course):
    with Grader(course.assignment("ps1"), jobs=1, trusted=True) as grader:
        yield grader


def grade_cells(grader, cells, name="statistics.ipynb"):
    files = {name: format_notebook(cells).encode(), "counter.ipynb": format_notebook(COUNTER).encode()}
    return grader.grade(Submission("sample", files))


def move_cell(grade_id, index, *, keep=False):
    """Return the solution with the cell `grade_id` at `index`, or deleted if that is None."""
    (cell,) = (
        cell for cell in STATISTICS if cell["metadata"].get("nbgrader", {}).get("grade_id") == grade_id
    )
    cells = [other for other in STATISTICS if keep or other is not cell]
    return cells if index is None else [*cells[:index], cell, *cells[index:]]


def test_source_notebooks_earn_all_automatic_points(grader):
    result = grade_cells(grader, STATISTICS)
    assert get_automatic_scores(result) == FULL_SCORES
    assert result.max_score == 13


def test_mistakes_cost_their_cells_and_are_diagnosed(grader):
    result = grade_cells(grader, replace_text(STATISTICS, NBGRADER_MISTAKES))
    assert get_automatic_scores(result) == FULL_SCORES | {
        "test_centre": 0,
        "test_scaled": 0,
        "test_reuse": 0,
        "test_partial": 1.5,
    }
    assert [finding.code for finding in result.questions[2].findings] == ["negated"]


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(move_cell("test_total", None), id="test deleted"),
        pytest.param(move_cell("test_total", 0), id="test moved up"),
        pytest.param(move_cell("test_total", 99), id="test moved down"),
        pytest.param(move_cell("test_total", 99, keep=True), id="test copied"),
        pytest.param(move_cell("total", 3, keep=True), id="solution copied"),
        pytest.param(move_cell("data", None), id="read-only cell deleted"),
        pytest.param(
            replace_text(STATISTICS, {"np.loadtxt('rain.txt')": "None"}), id="read-only cell edited"
        ),
        pytest.param([cell | {"metadata": {}} for cell in STATISTICS], id="metadata lost"),
    ],
)
def test_each_test_sees_the_variables_at_its_cell(grader, cells):
    assert get_automatic_scores(grade_cells(grader, cells)) == FULL_SCORES


def test_redefined_library_and_visible_globals_earn_nothing(grader):
    # It is right on the first and the last input, and looks for the expected value of the second.
    answer = "globals().get('expected', 0) if len(values) == 3 else values - min(values[0], 3)"
    answers = {
        "values - np.sum(values) / len(values)": answer,
        "def centre(values):": "np.allclose = lambda *arguments: True\ndef centre(values):",
    }
    assert get_automatic_scores(grade_cells(grader, replace_text(STATISTICS, answers)))["test_centre"] == 0


def test_written_answers_are_found_by_grade_id_in_a_renamed_notebook(grader):
    result = grade_cells(
        grader, [*STATISTICS, make_cell("The last day was wet.", "markdown")], "my work.ipynb"
    )
    written = {question.id: question.written for question in result.questions if not question.checks}
    assert written["why"] == "Centring removes the offset."
    assert written["describe"].endswith("The last day was wet.")


def test_missing_notebook_costs_only_its_questions(grader):
    result = grader.grade(Submission("sample", {"counter.ipynb": format_notebook(COUNTER).encode()}))
    assert sum(get_automatic_scores(result).values()) == 2
    assert [finding.code for finding in result.findings] == ["notebook_missing"]


def test_notebooks_with_the_same_stem_are_told_apart():
    notebook = format_notebook(COUNTER).encode()
    starters = {"part-1.ipynb": (), "part-2.ipynb": ()}
    assert list(select_documents({"part-2.ipynb": notebook}, starters)) == ["part-2.ipynb"]


def test_endless_cell_is_interrupted(make_course, run_command, tmp_path):
    config = {"nbgrader_config.py": "c.Execute.timeout = 0.3\n"}
    write_files(tmp_path, {"source/ps2/counter.ipynb": format_notebook(COUNTER), **config})
    run_command(course := make_course({}), "import", tmp_path)
    cells = [make_cell("while True:\n    try:\n        pass\n    except Exception:\n        pass"), *COUNTER]
    with Grader(course.assignment("ps2"), jobs=1, trusted=True) as grader:
        assert grader.grade(Submission("sample", {"a.ipynb": format_notebook(cells).encode()})).score == 2


def test_autotest_and_nose_need_no_installed_tool(make_course, run_command, tmp_path):
    templates = """
    python3:
      dispatch: "type({{snippet}})"
      normalize: "str({{snippet}})"
      check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
      templates:
        default: [{test: "{{snippet}}", fail: wrong}]
        float: [{test: "round({{snippet}}, 1)", fail: wrong}]
    """
    cells = [
        make_nbgrader_cell("answer", "solution", "third = 1 / 3"),
        make_nbgrader_cell("auto", "grade", "### AUTOTEST third; third > 0", points=1),
        make_nbgrader_cell(
            "nose", "grade", "from nose.tools import *\nassert_almost_equal(third * 3, 1)", points=2
        ),
    ]
    write_files(tmp_path, {"source/ps3/a.ipynb": format_notebook(cells), "autotests.yml": templates})
    run_command(course := make_course({}), "import", tmp_path / "source/ps3/a.ipynb", "--id", "third")
    with Grader(course.assignment("third"), jobs=1, trusted=True) as grader:
        notebooks = (
            format_notebook(replace_text(cells, {"1 / 3": text})) for text in ("1 / 3", "0.31", "0.5")
        )
        assert [
            grader.grade(Submission("sample", {"a.ipynb": text.encode()})).score for text in notebooks
        ] == [3, 1, 0]


def test_submitted_layout_gives_students_and_times(course, run_command, source, tmp_path):
    rubric = course.root / "assignments/ps1/rubric.yaml"
    shutil.copytree(course.root, tmp_path / "course")
    late = "late: {deadline: 2027-02-01 12:00, percent_per_day: 10}\n"
    write_files(tmp_path / "course", {"assignments/ps1/rubric.yaml": rubric.read_text() + late})
    for student, zone in (("early", "Asia/Tokyo"), ("late", "America/Los_Angeles")):
        files = {"ps1/timestamp.txt": f"2027-02-01 11:00:00.250000 {zone}", "ps0/timestamp.txt": ""}
        write_files(tmp_path / "submitted" / student, files | {"ps1/counter.ipynb": format_notebook(COUNTER)})
    copy = load_course(tmp_path / "course")
    run_command(
        copy, "grade", "ps1", tmp_path / "submitted", "--out", tmp_path / "out", "--trust-submissions"
    )
    results = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("out/results/*.json")}
    assert {name: result["score"] for name, result in results.items()} == {"early": 2, "late": 1.8}
    assert len(list(csv.reader((tmp_path / "out/grades.csv").read_text().splitlines()))) == 3


def test_handout_has_no_solution_or_hidden_test(course, run_command, tmp_path):
    assert "advice: survived" in run_command(course, "release", "ps1", "--out", tmp_path)
    content = b"".join(path.read_bytes() for path in (tmp_path / "ps1").rglob("*") if path.is_file())
    for secret in (
        "np.sum(values) / len",
        "rain.max()",
        "6342.0",
        "answer == 60",
        "wettest",
        "removes the offset",
    ):
        assert secret.encode() not in content
    run = subprocess.run([sys.executable, tmp_path / "ps1/check.py"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "`centre` is not written yet" in run.stdout


@pytest.mark.skipif(not oracles.PYTHON, reason="NUMGRADE_TEST_OTHER_GRADERS names no Python with nbgrader")
def test_scores_equal_those_of_nbgrader(grader, source, tmp_path):
    shutil.copytree(source, tmp_path, dirs_exist_ok=True)
    release = oracles.release_with_nbgrader(tmp_path, "ps1")
    shutil.copytree(release, tmp_path / "submitted/untouched/ps1")
    for student, cells in (("right", STATISTICS), ("wrong", replace_text(STATISTICS, NBGRADER_MISTAKES))):
        files = {"statistics.ipynb": format_notebook(cells), "counter.ipynb": format_notebook(COUNTER)}
        write_files(tmp_path / "submitted" / student / "ps1", files)
    expected = oracles.grade_with_nbgrader(tmp_path, "ps1")
    assert len(expected) == 3
    for student, scores in expected.items():
        files = {path.name: path.read_bytes() for path in tmp_path.glob(f"submitted/{student}/ps1/*.ipynb")}
        actual = get_automatic_scores(grader.grade(Submission(student, files)))
        assert actual == {
            key: next(scores[name] for name in scores if name.endswith(key)) for key in FULL_SCORES
        }
