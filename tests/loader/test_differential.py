"""The grader, through its sandbox, against `import hw` in a new interpreter."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from grader import Grader, Submission
from tests.loader.helpers import make_notebook, split_sections

CORPUS = split_sections(
    Path(__file__).with_name("differential_corpus.txt").read_text(encoding="utf-8"), "==="
)
COURSE = {
    "reference/hw.py": "def answer(): return 0\ndef other(): return 0\ndef get_expected(): return 0",
    "assignments/hw/rubric.yaml": """
        title: Differential
        limits: {load_seconds: 1, memory_mb: 256}
        questions:
          answer: {points: 1, checks: test_hw.py::test_answer}
          other: {points: 2, checks: test_hw.py::test_other}
    """,
    "assignments/hw/checks/test_hw.py": """
        def test_answer(student):
            answer = student.answer()
            assert repr(answer) == (student.get_expected() if answer else "0")

        def test_other(student):
            assert student.other() == 0
    """,
}
needs_confinement = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")


@pytest.fixture(scope="module")
def grade(make_course):
    with Grader(make_course(COURSE).assignment("hw"), jobs=1, trusted=True) as grader:
        yield lambda files: grader.grade(Submission("sample", {k: v.encode() for k, v in files.items()}))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the corpus uses /tmp")
@pytest.mark.parametrize("text", CORPUS.values(), ids=CORPUS)
def test_the_answer_equals_plain_pythons(grade, text):
    with TemporaryDirectory(dir="/tmp") as directory:
        files = split_sections(text.replace("TMP", directory), "---")
        for path, content in files.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(content, encoding="utf-8")
        command = [sys.executable, "-c", "import hw; print(repr(hw.answer()))"]
        expected = subprocess.check_output(command, text=True, timeout=60).splitlines()[-1]
    files["hw.py"] += f"\ndef get_expected(): return {expected!r}\n"
    result = grade(files)
    assert result.status == "graded", result.staff.held_reason
    assert result.questions[0].score == 1, result.questions[0]
    assert result.findings == ()
    assert not Path(directory).exists()


def test_each_question_keeps_its_better_run(grade):
    source = (
        "T = [1]\nlist(map(T.remove, [1]))\ndef answer(): return len(T)\ndef other(): return 0\nother = 5"
    )
    assert grade({"hw.py": source}).score == 3


def test_a_wrong_answer_is_reported_as_python_computes_it(grade):
    source = "T = {}\nlist(map(T.setdefault, 'k', [7]))\ndef answer(): return 0\ndef other(): return T['k']"
    (check,) = grade({"hw.py": source}).questions[1].checks
    assert (check.verdict, check.error) == ("failed", "")


def test_the_second_run_cannot_lower_a_mark_or_hold_it(grade):
    source = "import os\n" + "os._exit(1)\n" * 10 + "def answer(): return 0\ndef other(): return 1"
    assert grade({"hw.py": source}).score == 1


@needs_confinement
def test_a_statement_that_keeps_all_memory_is_skipped(grade):
    source = (
        "rows = []\nwhile True: rows.append(bytes(1 << 20))\n"
        "T = [1]\nlist(map(T.remove, [1]))\ndef answer(): return len(T) + len(bytes(1 << 26)) - (1 << 26)"
    )
    assert grade({"hw.py": source}).questions[0].score == 1


@needs_confinement
def test_colab_paths_land_in_the_working_directory(grade):
    source = """def answer():
    for path in ("/content/a", "/content/drive/MyDrive/b"):
        with open(path, "w") as file: file.write("0")
    return int(open("a").read()) + int(open("/content/drive/MyDrive/b").read())"""
    assert grade({"hw.py": source}).questions[0].score == 1


@needs_confinement
@pytest.mark.parametrize(
    ("code", "expected_text"),
    [
        ("import socket; socket.socket()", "tried to use the network"),
        ("import subprocess; subprocess.run(['true'])", "tried to start another process"),
        ("import multiprocessing as mp; mp.Process(target=int).start()", "tried to start another process"),
        ("import os; os.mkdir('../outputs')", "tried to use `../outputs`"),
    ],
)
def test_a_denied_operation_is_named(grade, code, expected_text):
    finding = grade({"hw.py": f"def answer():\n    {code}"}).questions[0].findings[0]
    assert "During grading, code may not" in finding.message  # A hidden check shows only fixed text.
    (note,) = grade({"hw.py": f"def load():\n    {code}\nK = load()\ndef answer(): return K"}).findings
    assert expected_text in note.message


def test_a_definition_in_a_text_cell_is_pointed_out(grade):
    (finding,) = (
        grade({"hw.ipynb": make_notebook("x = 1", "md:def answer():\n    return 0")}).questions[0].findings
    )
    assert "it is in cell 2, which is a text cell" in finding.message
