import pytest
from click.testing import CliRunner

from grader import Grader
from grader.cli import main
from grader.importers.detection import read_source
from tests.importers.samples import format_notebook, write_files


@pytest.fixture(scope="session")
def run_command():
    """Run `grader ARGUMENTS` in `course`, and return its output after checking the exit status."""

    def run(course, *arguments, exit_code=0):
        result = CliRunner().invoke(
            main, [*map(str, arguments), "--course", str(course.root)], catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result.output

    return run


@pytest.fixture(scope="module")
def course(make_course, run_command, source):
    """A course into which the test module's `source` is imported as `hw`."""
    run_command(course := make_course({}), "import", source, "--id", "hw")
    return course


@pytest.fixture(scope="module")
def grader(course):
    with Grader(course.assignment("hw"), jobs=1, trusted=True) as grader:
        yield grader


@pytest.fixture
def convert_cells(make_course, tmp_path):
    """Return the assignment for the source notebook with `cells`, without the importer's verification."""

    def convert(cells, **other_files):
        write_files(tmp_path, {"a.ipynb": format_notebook(cells), **other_files})
        files = read_source(tmp_path, None).render_files("hw", ())
        return make_course({name: content.decode() for name, content in files.items()}).assignment("hw")

    return convert
