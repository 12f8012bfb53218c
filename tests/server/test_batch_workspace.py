"""The marking workspace on a batch's output directory."""

import contextlib
import shutil
import socket
import threading

import pytest

from grader import Settings, grade_class
from grader.models.errors import GraderError
from grader.server.batch_app import BatchWorkspaceServer
from grader.server.workspace.batch_store import BatchDirectory
from tests.server import sample_course
from tests.server.clients import BrowserClient
from tests.server.workspace_client import WorkspacePage, build_essay

ANSWERS = {"007": "It is twice x.", "008": "It  is twice x.", "009": "No idea."}


class Batch:
    def __init__(self, course, root):
        self.course, self.source, self.output_directory = course, root / "source", root / "graded"
        self.marks_file = self.output_directory / "marks.csv"

    def grade(self):
        settings = Settings(jobs=1, trusted=True)
        outcome = grade_class(self.course.assignment("essay"), self.source, self.output_directory, settings)
        return {
            grade.student: grade.status if grade.score is None else grade.score for grade in outcome.grades
        }

    @contextlib.contextmanager
    def serve(self):
        """Yield a function that opens the workspace in a new browser."""
        server = BatchWorkspaceServer(BatchDirectory(self.course, self.output_directory))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread = threading.Thread(target=server.serve_on_socket, args=[listener])
            thread.start()
            try:
                yield lambda: WorkspacePage(BrowserClient(url), server.start_path)
            finally:
                server.should_exit = True
                thread.join()


@pytest.fixture(scope="module")
def graded_batch(make_course, tmp_path_factory):
    batch = Batch(make_course(sample_course.build_files(["essay"])), tmp_path_factory.mktemp("batch"))
    batch.source.mkdir()
    for key, answer in ANSWERS.items():
        (batch.source / f"{key}.py").write_text(build_essay(answer))
    assert set(batch.grade().values()) == {"awaiting"}
    return batch


@pytest.fixture
def batch(graded_batch, tmp_path):
    shutil.copytree(graded_batch.source.parent, tmp_path, dirs_exist_ok=True)
    return Batch(graded_batch.course, tmp_path)


def test_marks_and_comment_edits_reach_the_next_run(batch):
    with batch.serve() as open_workspace:
        first, second = open_workspace(), open_workspace()
        assert ("2 students with this answer" in first.text, second.answer) == (True, "No idea.")
        assert "Others are marking" in first.save_mark(text="=Say why", deduction="1,5").text
        second = WorkspacePage(second.client, second.response.url.path)
        assert (
            "Every answer is marked" in second.save_mark(["=Say why"], base_score="2", note="Two\nlines").text
        )
        assert first.client.get("/wrong-token/why").status_code == 404
    assert "'=Say why" in batch.marks_file.read_text("utf-8-sig")
    assert batch.grade() == {"007": 13.5, "008": 13.5, "009": 10.5}
    # A row that is edited by hand no longer follows the comment.
    batch.marks_file.write_bytes(batch.marks_file.read_bytes().replace(b"008,,why,3.5", b"008,,why,5"))
    with batch.serve() as open_workspace:
        assert "use it: 2" in open_workspace().edit_comment("=Say why", text="Say why", deduction="3").text
    assert batch.grade() == {"007": 12, "008": 15, "009": 10}
    assert "Say why (-3)" in (batch.output_directory / "reports/009.html").read_text("utf-8")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_other_lines_of_a_saved_file_are_kept(batch, encoding):
    other_lines = (
        'Marks für week 1\n\nQuestion;Student;Score;Comment;Reason;Own\nsquare;9;5,5;"a\nb";Schön;x\n'
    )
    batch.marks_file.write_bytes(f'{other_lines}Why;7;;"c\nd";;own cell\nwhy;9;4;;;'.encode(encoding))
    with batch.serve() as open_workspace:
        page = open_workspace()
        assert "Marked 1 of 3" in page.text
        page.save_mark(base_score="2", note="Größe").save_mark(base_score="3")
    text = batch.marks_file.read_bytes().decode(encoding).removeprefix("\ufeff")
    assert text == f"{other_lines}Why;7;2;Größe;;own cell\nwhy;9;4;;;\nwhy;008;3;;;\n"
    assert batch.grade() == {"007": 12, "008": 13, "009": 13.5}


def test_a_resubmission_is_unmarked_and_can_get_the_same_score(batch):
    with batch.serve() as open_workspace:
        page = open_workspace().save_mark(base_score="4").save_mark(base_score="1")
        assert batch.grade()["009"] == 11
        (batch.source / "009.py").write_text(build_essay("Still no idea."))
        assert batch.grade()["009"] == "held"
        page = WorkspacePage(page.client, page.response.url.path)
        assert page.answer == "Still no idea."
        page.save_mark(base_score="1")
    assert batch.grade() == {"007": 14, "008": 14, "009": 11}


def test_an_invalid_row_is_reported_instead_of_overwritten(batch):
    batch.marks_file.write_text("student,question,score,comment\n007,why,four,Keep this\n")
    directory = BatchDirectory(batch.course, batch.output_directory)
    with pytest.raises(GraderError, match="csv:2: 'four' is not"), directory.open_store("why") as store:
        store.list_answers()


def test_another_directory_is_refused(batch):
    with pytest.raises(GraderError, match="not an output directory"):
        BatchDirectory(batch.course, batch.source)
