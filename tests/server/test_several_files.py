"""Assignments whose reference is a directory: of modules, or of notebooks."""

import pytest

from grader.importers.detection import read_source
from grader.server.catalog import Catalog
from tests.importers.samples import format_notebook, make_nbgrader_cell, write_files
from tests.server.clients import BrowserClient, wait_until

MODULES = {"first.py": "def get_value():\n    return 1\n", "second.py": "def get_value():\n    return 2\n"}
NOTEBOOKS = {
    f"{name}.ipynb": format_notebook(
        [
            make_nbgrader_cell(name, "solution", f"def get_value():\n    return {value}"),
            make_nbgrader_cell(f"test_{name}", "grade", f"assert get_value() == {value}", points=1),
        ]
    )
    for name, value in (("first", 1), ("second", 2))
}
MODULE_COURSE = {
    **{f"reference/hw/{name}": text for name, text in MODULES.items()},
    "assignments/hw/rubric.yaml": """
        title: Modules
        submission: first.py
        questions:
          first: {points: 1, checks: test_first}
          second: {points: 1, checks: test_second}
    """,
    "assignments/hw/checks/test_modules.py": """
        def test_first():
            import first
            assert first.get_value() == 1

        def test_second():
            import second
            assert second.get_value() == 2
    """,
}


@pytest.fixture(params=[MODULES, NOTEBOOKS], ids=["modules", "notebooks"])
def solution(request):
    return request.param


@pytest.fixture
def course(make_course, solution, tmp_path):
    if solution is MODULES:
        return make_course(MODULE_COURSE)
    files = read_source(write_files(tmp_path, solution), None).render_files("hw", ())
    return make_course({name: content.decode() for name, content in files.items()})


def test_an_edit_of_the_reference_is_reloaded(course, solution):
    catalog, path = Catalog(course.root), course.root / "reference/hw" / min(solution)
    old_fingerprint = catalog.get("hw").fingerprint
    path.write_text(path.read_text().replace("return 1", "return 2 - 1"))
    catalog.refresh()
    assert old_fingerprint != catalog.get("hw").fingerprint == course.assignment("hw").compute_fingerprint()


def test_a_file_that_is_renamed_to_another_part_is_graded_again(course, solution, serve):
    first_name, second_name = solution
    with serve(course) as service:
        owner = BrowserClient(service.config.public_url).sign_in(service.get_owner_link())
        for name, grade_text in ((first_name, "0 / 2"), (second_name, "1 / 2")):
            page = owner.submit_form("a/hw/attempts", files={"files": (name, solution[second_name].encode())})
            wait_until(lambda page=page: owner.get(f"{page.url.path}/state").text == "done")
            assert f"Your grade: {grade_text}" in owner.get_text("a/hw")
