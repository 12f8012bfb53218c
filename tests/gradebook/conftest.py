from contextlib import ExitStack, nullcontext
from functools import partial

import pytest

from tests.gradebook import classroom
from tests.gradebook.classroom import ESSAY_NOTEBOOK, SOURCE_BY_SCORE
from tests.lms.samples import make_zip, write_directory, write_file


@pytest.fixture(scope="session")
def get_shared_grader():
    """Return a real Grader for each version of an assignment, started once for all tests."""
    from grader.grading.pool import Grader

    graders = {}

    def get_grader(assignment):
        version = (assignment.id, *assignment.compute_fingerprint().values())
        if version not in graders:
            graders[version] = stack.enter_context(Grader(assignment, jobs=1, trusted=True))
        return graders[version]

    with ExitStack() as stack:
        yield get_grader


@pytest.fixture
def sums_course(tmp_path):
    return classroom.make_course(tmp_path / "course")


@pytest.fixture
def grader_start_options(get_shared_grader, monkeypatch):
    """List the options of each Grader that a batch asks for, and give it the shared one."""
    calls = []

    def start_grader(assignment, **options):
        calls.append(options)
        return nullcontext(get_shared_grader(assignment))

    monkeypatch.setattr("grader.grading.pool.Grader", start_grader)
    return calls


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def grade(sums_course, grader_start_options):
    return partial(classroom.run_grade_command, sums_course)


@pytest.fixture
def grade_download(grade, tmp_path, output_directory):
    def grade_archive(files, *rosters, options=(), status=0):
        paths = [write_file(tmp_path / f"roster-{n}.csv", roster) for n, roster in enumerate(rosters)]
        archive = write_file(tmp_path / "download.zip", make_zip(files))
        return grade(
            "sums",
            archive,
            output_directory,
            *(f"--roster={path}" for path in paths),
            *options,
            status=status,
        )

    return grade_archive


@pytest.fixture
def source(tmp_path):
    files = {
        "007.py": SOURCE_BY_SCORE[100],
        "b/sums.py": SOURCE_BY_SCORE[60],
        "c.zip": make_zip({"sums.py": SOURCE_BY_SCORE[40]}),
    }
    return write_directory(tmp_path / "class", files)


@pytest.fixture
def essays(tmp_path):
    return write_directory(tmp_path / "essays", {f"{key}.ipynb": ESSAY_NOTEBOOK for key in ("007", "sämple")})
