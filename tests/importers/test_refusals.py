import pytest
import yaml

from grader import Grader, Submission
from grader.authoring.handout.starters import find_marked_secrets
from grader.importers.detection import read_source
from tests.importers.samples import (
    COUNTER,
    OTTER_DOCTESTS,
    format_notebook,
    make_cell,
    make_nbgrader_cell,
    make_otter_question,
    replace_text,
    write_files,
)

REPORT = [
    make_nbgrader_cell(
        "save", "solution", "from pathlib import Path\nPath('out.txt').write_text('42')\nsize = 2"
    ),
    make_nbgrader_cell("test_file", "grade", "assert open('out.txt').read() == '42'", points=2),
    make_nbgrader_cell("test_size", "grade", "assert size == 2", points=1),
]


def list_files(course):
    return sorted(course.root.rglob("*"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "hello"}, "holds nothing that can be imported"),
        ({"a.ipynb": format_notebook(COUNTER)[:-30]}, "is not a notebook in nbformat 4"),
        ({"a.ipynb": format_notebook(COUNTER).replace('"python"', '"R"')}, "Only Python"),
        ({"a.ipynb": format_notebook(COUNTER + COUNTER[-1:])}, "grade_id 'test_total' too"),
        (
            {"a.ipynb": format_notebook(replace_text(COUNTER, {"count = 0": "# BEGIN SOLUTION"}))},
            "no 'END SOLUTION'",
        ),
        (
            {"a.ipynb": format_notebook(replace_text(COUNTER, {"== 2": "= 2"}))},
            "'test_total' cannot be compiled",
        ),
        ({"a.ipynb": format_notebook(OTTER_DOCTESTS[:-1])}, "no END QUESTION"),
        ({"a.ipynb": format_notebook(OTTER_DOCTESTS)}, "lists 'rain.txt'"),
        *(
            (
                {
                    "a.ipynb": format_notebook(
                        replace_text(OTTER_DOCTESTS, {"files: [rain.txt]": f"{key}: 7"})
                    )
                },
                f"`{key}` must be a {type_name}",
            )
            for key, type_name in (("seed", "mapping"), ("tests", "mapping"), ("files", "list"))
        ),
        (
            {"test_a.py": "import one, two\ndef test_a():\n    assert one.x == two.x"},
            "It could be one or two",
        ),
        ({"source/a/a.ipynb": format_notebook(COUNTER), "source/b/b.ipynb": '{"nbgrader": {'}, "b: b.ipynb"),
    ],
)
def test_bad_input_is_named_and_leaves_the_course_untouched(
    make_course, run_command, tmp_path, files, message
):
    course = make_course({})
    before = list_files(course)
    assert message in run_command(course, "import", write_files(tmp_path, files), "--id", "hw", exit_code=1)
    assert list_files(course) == before


def test_existing_assignment_is_not_overwritten(make_course, run_command, tmp_path):
    course = make_course({"reference/hw.py": "x = 1"})
    write_files(tmp_path, {"a.ipynb": format_notebook(COUNTER)})
    assert "reference/hw.py already exists" in run_command(
        course, "import", tmp_path, "--id", "hw", exit_code=1
    )


def test_shared_isolation_needs_the_option_and_is_set_only_where_needed(make_course, run_command, tmp_path):
    # The source holds the solution's own output, which the check must not take for a student's.
    course, source = (
        make_course({}),
        write_files(tmp_path, {"a.ipynb": format_notebook(REPORT), "out.txt": "42"}),
    )
    before = list_files(course)
    output = run_command(course, "import", source, "--id", "hw", exit_code=1)
    assert "test_file" in output and "out.txt" in output
    assert "test_size" not in output
    assert list_files(course) == before
    assert "1 of 2 checks run `separate`" in run_command(
        course, "import", source, "--id", "hw", "--allow-shared"
    )
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        notebooks = (
            format_notebook(replace_text(REPORT, {"write_text('42')": f"write_text('{n}')"}))
            for n in (42, 41)
        )
        assert [
            grader.grade(Submission("sample", {"a.ipynb": text.encode()})).score for text in notebooks
        ] == [3, 1]


def test_failing_solution_is_listed_and_stops_the_release(make_course, run_command, tmp_path):
    cells = [make_cell("import absent_library"), *replace_text(COUNTER, {"== 2": "== 3"})]
    write_files(tmp_path, {"source/a.ipynb": format_notebook(cells)})
    output = run_command(course := make_course({}), "import", tmp_path / "source/a.ipynb", "--id", "hw")
    assert "FAILS: test_a_public.py::test_total" in output
    assert "cell 1, line 1 raised ModuleNotFoundError: No module named 'absent_library'.\n" in output
    assert "Nothing was released" in run_command(
        course, "release", "hw", "--out", tmp_path / "out", exit_code=1
    )


def test_assignment_without_graded_cells_does_not_stop_its_course(make_course, run_command, tmp_path):
    files = {"source/a/a.ipynb": format_notebook(COUNTER), "source/b/b.ipynb": format_notebook(COUNTER[:1])}
    output = run_command(course := make_course({}), "import", write_files(tmp_path, files))
    assert "No cell is graded in the course's b" in output
    assert [path.name for path in (course.root / "assignments").iterdir()] == ["a"]


def test_paired_script_with_the_solutions_is_not_given_to_students(tmp_path):
    files = {"a.ipynb": format_notebook(COUNTER), "python/a.py": "### BEGIN SOLUTION\n", "rain.txt": "2"}
    draft = read_source(write_files(tmp_path, files), None)
    assert draft.data == {"students": ["rain.txt"]}
    assert draft.notes == ["python/a.py contains '# BEGIN SOLUTION'. It is left out."]


def test_large_directory_is_listed_whole_only_if_it_has_one_audience(tmp_path):
    draft = read_source(write_files(tmp_path, {"a.ipynb": format_notebook(COUNTER)}), None)
    draft.add_data("students", {f"mail/train/{index}.txt": b"" for index in range(30)})
    draft.add_data("grading", {"mail/test/0.txt": b""})
    rubric = yaml.safe_load(draft.render_files("hw", ())["assignments/hw/rubric.yaml"])
    assert rubric["data"] == {"students": ["mail/train/"], "grading": ["mail/test/0.txt"]}


def test_imported_module_that_marks_a_solution_is_a_leak(convert_cells):
    module = {"tools.py": "### BEGIN SOLUTION\ncrop = 1\n### END SOLUTION"}
    assignment = convert_cells([make_cell("from tools import crop"), *COUNTER], **module)
    assert list(find_marked_secrets(assignment)) == ["data/tools.py contains '# BEGIN SOLUTION'."]


def test_hidden_tests_with_misspelt_delimiters_stay_hidden(tmp_path):
    test = "assert counter\n### BEGIN HIDDEN TEST\nassert counter.count != 4242\n### End hidden test"
    cells = [COUNTER[0], make_nbgrader_cell("test_count", "grade", test, points=1)]
    draft = read_source(write_files(tmp_path, {"a.ipynb": format_notebook(cells)}), None)
    assert [name for name, content in draft.files.items() if b"4242" in content] == [
        "checks/test_a_hidden.py"
    ]


@pytest.mark.parametrize("source_format", ["nbgrader", "otter"])
def test_image_in_a_model_answer_is_not_in_the_starter(tmp_path, source_format):
    def attach_image(cell, name, data):
        return cell | {"attachments": {name: {"image/png": data}}}

    task = attach_image(make_cell("![](attachment:the%20task.png)", "markdown"), "the task.png", "TASK")
    answer = attach_image(make_cell("![](attachment:plot.png)", "markdown"), "plot.png", "ANSWER_IMAGE")
    if source_format == "otter":
        cells = make_otter_question("name: why\nmanual: true\npoints: 1", answer, [])
    else:
        cells = [answer | {"metadata": make_nbgrader_cell("why", "grade solution", "", points=1)["metadata"]}]
    draft = read_source(write_files(tmp_path, {"a.ipynb": format_notebook([task, *cells])}), None)
    assert b"ANSWER_IMAGE" in draft.solution["a.ipynb"]
    starter = draft.files["notebooks/a.ipynb"]
    assert b"TASK" in starter and b"ANSWER_IMAGE" not in starter
