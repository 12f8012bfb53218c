"""What a student's upload costs, and what the pages say about deadlines."""

import json
import re
import threading
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from grader import read_submission
from grader.authoring.handout.starters import build_starters
from grader.server import handouts
from grader.server.catalog import Catalog
from grader.server.deadlines import format_time_left
from grader.server.errors import RequestError
from grader.server.upload_validation import UploadValidator
from tests.conftest import ROOT
from tests.execution import prediction_course
from tests.lms.samples import make_zip
from tests.loader.helpers import make_notebook
from tests.server import sample_course
from tests.server.clients import BrowserClient, get_input_value, get_page_text, wait_until
from tests.server.sample_course import HALF, RIGHT

LATE = "late: {deadline: 2020-01-01, percent_per_day: 10, max_percent: 10}"
MARKED_REFERENCE = re.sub(r"(    return .*\n)", r"    ### BEGIN SOLUTION\n\1    ### END SOLUTION\n", RIGHT)


@pytest.fixture(scope="module")
def service(serve, make_course):
    files = sample_course.build_files(["plain", "timed", "exam"]) | prediction_course.COURSE
    files["reference/plain.py"] = MARKED_REFERENCE
    files["assignments/timed/rubric.yaml"] = files["assignments/timed/rubric.yaml"].replace("2999", "2020")
    exam_rubric = files["assignments/exam/rubric.yaml"]
    files["assignments/exam/rubric.yaml"] = exam_rubric.replace(sample_course.RULES["exam"], LATE)
    with serve(make_course(files)) as running_service:
        yield running_service


@pytest.fixture(scope="module")
def staff(service):
    return BrowserClient(service.config.public_url).sign_in(service.get_owner_link())


@pytest.fixture
def link(staff, request):
    staff.submit_form("people/add", {"key": request.node.name, "name": request.node.name, "role": "student"})
    for assignment in ("plain", "exam"):
        staff.submit_form(f"a/{assignment}/open", {"open": "yes"})
    return staff.get_csv_rows("people/links.csv")[request.node.name]["link"]


@pytest.fixture
def student(service, link):
    return BrowserClient(service.config.public_url).sign_in(link)


def post_files(student, files, assignment="plain", **fields):
    return student.post(f"a/{assignment}/attempts", fields, [("files", item) for item in files.items()])


def test_a_mistaken_upload_is_refused_for_free_and_the_mark_stands(service, student):
    assignment = service.catalog.get("plain").assignment
    starters = build_starters(assignment)
    starter = starters["plain.py"].decode()
    handout = {
        "plain/plain.py": starter,
        "plain/plain.ipynb": starters["plain.ipynb"],
        "plain/check.py": "_grader",
    }
    empty_notebook = json.dumps({"cells": [{"cell_type": "code", "source": ""}], "nbformat": 4})
    student.submit_and_wait("plain", RIGHT)
    for files, cause, next_step in [
        ({"plain.ipynb": make_notebook(HALF)[:-40]}, "cannot be read as a notebook", "Save your work again"),
        ({"plain.py": b"%PDF-1.7\n%\xe2\xe3"}, "is not Python code", "Save your work again"),
        ({"plain (1).py": RIGHT, "plain (2).py": HALF}, "hold different answers", "Upload only the version"),
        ({"plain.ipynb": empty_notebook}, "no Python code", "hand in plain.py"),
        ({"plain.py": starter.replace("\n", "\r\n")}, "the handout, unchanged", "the copy that you edited"),
        ({"plain.ipynb": starters["plain.ipynb"]}, "the handout, unchanged", "the copy that you edited"),
        ({"plain.zip": make_zip(handout)}, "the handout, unchanged", "the copy that you edited"),
        ({"lab2.py": "def cube(x):\n    return x**3\n"}, "asks for double, square", "Hand in your plain.py"),
        ({"plain.zip": make_zip({"plain.py": HALF})[:-30]}, "cut off", "make a new zip"),
    ]:
        response = post_files(student, files)
        text = get_page_text(response)
        assert (response.status_code, cause in text, next_step in text) == (400, True, True), text
    response = post_files(student, {"plain (1).py": RIGHT})
    assert "no attempt was used" in student.get_text(response.headers["location"])
    text = student.get_text("a/plain")
    assert "1 of 3 attempts used, 2 left" in text
    assert "Your grade: 10 / 10" in text


def test_a_renamed_file_of_predictions_is_graded_again(staff, student):
    staff.submit_form("a/hw/open", {"open": "yes"})
    table = "id,x,label\n1,5,0\n2,3,1\n3,8,2\n4,1,1\n10,2,0\n"
    post_files(student, {"output.csv": table}, "hw")
    wait_until(lambda: "Your grade: 0 / 10" in student.get_text("a/hw"))
    response = post_files(student, {"predictions.csv": table}, "hw")
    assert "no attempt was used" not in student.get_text(response.headers["location"])
    wait_until(lambda: "Your grade: 10 / 10" in student.get_text("a/hw"))


@pytest.mark.parametrize(
    "files",
    [
        {"mine.py": "def Double(x):\n    return 2 * x\n"},
        {"plain.py": "def double(x:\n"},
        {"plain.py": RIGHT, "old/broken.ipynb": "{", "notes.pdf": "%PDF"},
    ],
    ids=["misspelt", "syntax-error", "other-files"],
)
def test_imperfect_work_is_accepted(student, files):
    assert post_files(student, files).status_code == 303


def test_a_late_upload_that_replaces_another_needs_a_confirmation(student):
    assert "gets at most 9 / 10" in student.get_text("a/exam")
    student.submit_and_wait("exam", RIGHT)
    page = student.get("a/exam")
    assert re.search(r"deadline has passed.*It replaces attempt 1 \(9 / 10\).* Late ", get_page_text(page))
    for fields in ({}, {"late": "10"}):
        response = post_files(student, {"exam.py": HALF}, "exam", **fields)
        assert (response.status_code, "at most 9 / 10" in get_page_text(response)) == (409, True)
    assert "Attempt 2" not in student.get_text("a/exam")
    assert (
        post_files(student, {"exam.py": HALF}, "exam", late=get_input_value(page, "late")).status_code == 303
    )


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (2 * 86400 + 3 * 3600 + 59, "2 days 3 hours left"),
        (3660, "1 hour 1 minute left"),
        (59, "Less than a minute left"),
        (-1, "The deadline has passed"),
    ],
)
def test_time_left(seconds, expected):
    now = datetime(2027, 1, 1, tzinfo=UTC)
    assert format_time_left(now + timedelta(seconds=seconds), now) == expected


def test_the_release_time_includes_a_classmates_extension(staff, student):
    staff.submit_form("people/add", {"key": "classmate", "name": "Sample classmate", "role": "student"})
    staff.submit_form(
        f"{staff.get_review_path('timed', 'classmate')}/extension", {"until": "2999-01-02 10:00"}
    )
    staff.submit_form("a/timed/open", {"open": "yes"})
    assert "are shown after Wed 02 Jan 2999, 10:00" in student.get_text("a/timed")


def test_marks_and_reports_stay_after_closing(staff, student):
    attempt = student.submit_and_wait("plain", HALF)
    for assignment in ("plain", "exam"):
        staff.submit_form(f"a/{assignment}/open", {"open": "no"})
    assert re.search("Sample plain .* Closed 4 / 10", student.get_text())
    assert "Sample exam" not in student.get_text()
    assert attempt in student.get("a/plain").text
    response = student.upload("plain", RIGHT)
    assert (response.status_code, "Staff have closed" in get_page_text(response)) == (403, True)


def test_a_second_tab_leaves_the_first_working(student, staff, link):
    first_tab_token = student.csrf_token
    student.sign_in(link)
    assert post_files(student, {"plain.py": RIGHT}, csrf=first_tab_token).status_code == 303
    assert post_files(student, {"plain.py": HALF}, csrf=staff.csrf_token).status_code == 403


def test_error_pages_link_back(service, student):
    for response, target in [
        (student.get("people"), student.base_path),
        (student.get("a/none"), student.base_path),
        (student.upload("plain", ""), f"{student.base_path}a/plain"),
        (BrowserClient(service.config.public_url).get(student.base_path), "/"),
    ]:
        assert f'<a href="{target}">' in response.text
        assert "Forbidden" not in response.text


def test_only_an_edit_that_changes_the_handout_rebuilds_it(service, student, monkeypatch):
    def append_to_file(name, text):
        version = service.catalog.get("plain")
        with (version.assignment.directory / name).open("a") as file:
            file.write(text)
        wait_until(lambda: service.catalog.get("plain") is not version)

    wait_until(lambda: student.get("a/plain/handout.zip").status_code == 200)
    build_gate = threading.Event()
    monkeypatch.setattr(handouts, "build_handout", lambda assignment: build_gate.wait(30) and b"new")
    append_to_file("rubric.yaml", "late: {deadline: 2999-01-01}\n")
    assert student.get("a/plain/handout.zip").content == b"handout of plain"
    append_to_file("README.md", "More.\n")
    assert student.get("a/plain/handout.zip").status_code == 202
    build_gate.set()
    wait_until(lambda: "The handout is ready" in get_page_text(student.get("a/plain/handout")))
    assert student.get("a/plain/handout.zip").content == b"new"


@pytest.mark.parametrize("assignment_id", ["logreg", "metrics", "lab"])
def test_no_sample_submission_that_earns_points_is_refused(get_bundled_grader, assignment_id):
    catalog = Catalog(ROOT)
    version, grader = catalog.get(assignment_id), get_bundled_grader(assignment_id)
    validator = UploadValidator(catalog, SimpleNamespace(acquire=lambda version: nullcontext(grader)))
    refused_scores = []
    for submission in map(read_submission, (version.assignment.directory / "sample_class").iterdir()):
        try:
            validator.read_upload(version, [("work.zip", make_zip(submission.files))], submission.student)
        except RequestError:
            refused_scores.append(grader.grade(submission).score)
    assert not any(refused_scores)
    other_id = "extensions" if assignment_id == "logreg" else "logreg"
    with pytest.raises(RequestError, match="does not look like work for"):
        validator.read_upload(
            version, [(f"{other_id}.py", (ROOT / f"reference/{other_id}.py").read_bytes())], "s1"
        )
