"""Students without an attempt, roster previews, removal and the list of extensions."""

import re

import pytest

from tests.server import sample_course
from tests.server.clients import BrowserClient, get_page_text, wait_until
from tests.server.sample_course import HALF


@pytest.fixture
def private_owner(serve, make_course):
    """The owner of a new service, whose classroom has private links."""
    with serve(make_course(sample_course.build_files(["best", "tracked"]))) as site:
        yield BrowserClient(site.config.public_url).sign_in(site.get_owner_link())


def get_grades(staff, assignment_id):
    return {key: row["score"] or row["status"] for key, row in staff.get_grades(assignment_id).items()}


def test_missing_students_get_a_total_or_are_excused(course):
    staff = course.staff
    students = [course.launch_student(f"s{number}", "best") for number in range(1, 5)]
    course.launch_student("s5", "plain")
    review = [staff.get_review_path("best", f"s{number}") for number in range(1, 5)]
    assert "from 0 to 10" in get_page_text(staff.post(f"{review[0]}/missing", {"score": "11"}))
    staff.submit_form(f"{review[0]}/missing", {"score": "7,5", "reason": "Oral exam"})
    staff.submit_form(f"{review[1]}/excused", {"excused": "yes", "reason": "Ill"})
    staff.submit_form(f"{review[2]}/extension", {"until": "2999-01-01"})
    page_text = get_page_text(staff.submit_form("a/best/missing", {"score": "0"}))
    assert "given 0: 2. Left out, as their extension has not ended: Sample s3." in page_text
    assert get_grades(staff, "best") == {"s1": "7.5", "s2": "excused", "s3": "missing", "s4": "0", "s5": "0"}
    course.wait_for_scores("s1", "best", [7.5])
    course.wait_for_scores("s4", "best", [0])
    assert "Oral exam" in students[0].get_text("a/best/grade")
    for student in (students[1], students[3]):
        student.submit_and_wait("best", HALF)
    course.wait_for_scores("s4", "best", [0, 2])
    assert staff.post(f"{review[3]}/missing", {"score": "0"}).status_code == 409
    assert (get_grades(staff, "best")["s2"], course.platform.get_scores("s2", "best")) == ("excused", [])
    staff.submit_form(f"{review[0]}/missing", {"score": ""})
    staff.submit_form("a/best/missing", {"excused": "yes"})
    assert get_grades(staff, "best")["s1"] == "excused"


def test_a_later_roster_is_previewed_and_loses_nothing_by_default(private_owner):
    owner = private_owner
    owner.submit_form("people/add", {"key": "ta", "name": "Sample Assistant", "role": "staff"})
    header = "Id,Name,Track,Extension\n"
    owner.import_roster(f"{header}1,Sample One,core,5 days\n2,Sample Two,core,\n", "best")
    later_roster = (
        f"{header}1,Sample One,,1 day\n2,Sample Two,advanced,3 days\nta,Sample Other,core,\n33,,,2\n"
    )
    people, extensions = owner.get_text("people"), owner.get_text("a/best/extensions")
    assert "Sample One Mon 06 Jan 2020, 23:59 CET here" in extensions and "Sample Two" not in extensions
    assert "fit nobody here so far: 42" in extensions

    preview = owner.upload_roster(later_roster, "best")
    for expected in (
        "Sample One Track: core → none Erases the track",
        "→ Thu 02 Jan 2020, 23:59 CET Shortens the extension",
        "33 Add as a student Unknown id",
        "staff, and stay as they are: Sample Assistant (ta)",
    ):
        assert expected in get_page_text(preview)
    owner.submit_form(f"{preview.url.path}/apply", {"discard": "yes"})
    assert (owner.get_text("people"), owner.get_text("a/best/extensions")) == (people, extensions)

    assert "0 are new. Other changes: 2 made, 3 left out" in owner.import_roster(later_roster, "best")
    assert "Sample Assistant staff ta Sample One 1 core Sample Two 2 advanced" in owner.get_text("people")
    assert re.search("Sample Two Sat 04 Jan .* Sample One Mon 06 Jan", owner.get_text("a/best/extensions"))

    preview = owner.upload_roster(later_roster, "best")
    selection = dict.fromkeys(re.findall(r'type="checkbox" name="(\w+)"', preview.text), "on")
    owner.submit_form(f"{preview.url.path}/apply", selection)
    assert owner.post(f"{preview.url.path}/apply", selection).status_code == 409
    assert re.search("Sample One Thu 02 Jan .* 33 Fri 03 Jan", owner.get_text("a/best/extensions"))


def test_a_removed_student_has_no_access_and_can_be_restored(private_owner):
    owner = private_owner
    owner.import_roster("Id,Name\n1,Sample One\n")
    link = owner.get_csv_rows("people/links.csv")["1"]["link"]
    student, person = BrowserClient(owner.url).sign_in(link), f"people/{owner.get_member_id('Sample One')}"
    owner.submit_form("a/best/missing", {"score": "3"})
    owner.submit_form(f"{person}/removed", {"removed": "yes"})
    assert (student.get().status_code, student.http.get(link).status_code) == (401, 401)
    assert owner.get_grades("best") == owner.get_csv_rows("people/links.csv") == {}
    assert "Restore Was removed" in get_page_text(owner.upload_roster("Id,Name\n1,Sample One\n"))
    owner.submit_form(f"{person}/removed", {"removed": "no"})
    assert get_grades(owner, "best") == {"1": "3"}
    assert (
        owner.post(f"people/{owner.get_member_id('Instructor')}/removed", {"removed": "yes"}).status_code
        == 403
    )


def test_a_later_roster_keeps_the_track_of_a_student_who_has_not_launched(course):
    for roster in ("Email,Track\ns1@example.org,advanced\n", "Email,Track\ns2@example.org,core\n"):
        course.staff.import_roster(roster)
    course.launch_student("s1", "tracked")
    assert "s1@example.org advanced" in course.staff.get_text("people")


def test_a_track_that_changes_while_the_rubric_cannot_be_loaded_applies_afterwards(serve, make_course):
    course = make_course(sample_course.build_files(["plain", "tracked"]))
    with serve(course) as service:
        owner = BrowserClient(service.config.public_url).sign_in(service.get_owner_link())
        owner.import_roster("Id,Name,Track\n1,Sample One,core\n")
        student = BrowserClient(owner.url).sign_in(owner.get_csv_rows("people/links.csv")["1"]["link"])
        for assignment_id in ("plain", "tracked"):
            owner.submit_form(f"a/{assignment_id}/open", {"open": "yes"})
            student.submit_and_wait(assignment_id, HALF)
        assert get_grades(owner, "tracked") == {"1": "4"}
    rubrics = {path: path.read_text() for path in course.root.glob("assignments/*/rubric.yaml")}
    for path, text in rubrics.items():
        path.write_text(text.replace("points", "pionts"))
    with serve(course) as service:
        owner = BrowserClient(service.config.public_url).sign_in(service.get_owner_link())
        owner.import_roster("Id,Name,Track\n1,Sample One,advanced\n")
        for path, text in rubrics.items():
            path.write_text(text.replace("points: 4", "points: 40"))
        wait_until(lambda: len(service.catalog.versions) == 2)
        wait_until(lambda: get_grades(owner, "tracked") != {"1": "awaiting"})
        assert get_grades(owner, "tracked") == {"1": "2"}
        assert get_grades(owner, "plain") == {"1": "4"}  # It has no tracks, so it is not graded again.
