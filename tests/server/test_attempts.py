import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

from grader.server import handouts, middleware, uploads
from tests.server.clients import get_page_text, wait_until
from tests.server.mock_platform import LTI
from tests.server.sample_course import HALF, RIGHT, WRONG


def test_a_student_sees_the_report_and_earlier_attempts(course):
    student = course.launch_student("s1", "plain")
    first, second = student.submit_and_wait("plain", RIGHT), student.submit_and_wait("plain", HALF)
    report = student.get_text(second)
    assert "Squaring a secret number" in report
    assert "7351" not in student.get(second).text
    assert "7351" in course.staff.get_text(course.staff.get_review_path("plain", "s1"))
    assert "Attempt 2 Counts" in report
    assert "10 / 10" in report
    assert "2 of 3 attempts used" in student.get_text("a/plain")
    assert (
        zipfile.ZipFile(io.BytesIO(student.get(f"{first}/files.zip").content)).read("plain.py")
        == RIGHT.encode()
    )
    assert course.staff.get_grades("plain")["s1"]["score"] == "4"


def test_the_best_attempt_counts_after_the_late_penalty(course):
    student = course.launch_student("s1", "best")
    student.submit_and_wait("best", RIGHT)
    assert "Attempt 1 Counts" in student.get_text(student.submit_and_wait("best", WRONG))
    course.wait_for_scores("s1", "best", [5])


def test_the_limit_holds_under_concurrent_uploads(course):
    student = course.launch_student("s1", "plain")
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: student.upload("plain", f"{RIGHT}# {n}\n").status_code, range(8))
    assert sorted(answers) == [303] * 3 + [403] * 5
    assert "You have used all 3 attempts" in student.get_text("a/plain")


def test_a_retried_upload_is_not_counted_twice(course):
    student = course.launch_student("s1", "plain")

    def get_attempt_url(code, key):
        return student.upload("plain", code, key).headers["location"].partition("?")[0]

    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(get_attempt_url, [RIGHT] * 4, ["one"] * 4))
    assert get_attempt_url(RIGHT, "after reloading the page") == first
    second = get_attempt_url(HALF, "two")
    assert get_attempt_url(RIGHT, "one") == first
    third = get_attempt_url(RIGHT, "three")
    assert len({first, second, third}) == 3
    assert (
        get_attempt_url(RIGHT, "three") == third
    )  # The limit is reached, and the retry still gets its answer.


def test_ungradable_upload_uses_no_attempt(course):
    student = course.launch_student("s1", "plain")
    for name, content, reason in [
        ("plain.pdf", b"%PDF", "no Python code"),
        ("plain.py", b"", "no Python code"),
        ("plain.zip", b"PK rubbish", "damaged"),
    ]:
        response = student.post("a/plain/attempts", files={"files": (name, content)})
        assert (response.status_code, reason in get_page_text(response)) == (400, True)
    assert student.post("a/plain/attempts").status_code == 400
    assert "0 of 3 attempts used" in student.get_text("a/plain")


def test_several_files_are_one_attempt(course):
    student = course.launch_student("s1", "plain")
    files = [
        ("files", ("plain.py", b"from mine import double, square\n")),
        ("files", ("mine.py", RIGHT.encode())),
    ]
    student.submit_form("a/plain/attempts", files=files)
    course.wait_for_scores("s1", "plain", [10])


def test_uploads_have_limits_of_size_and_rate(course, monkeypatch):
    student = course.launch_student("s1", "best")
    monkeypatch.setattr(middleware, "MAX_UPLOAD_BYTES", 2000)
    assert student.upload("best", RIGHT + "#" * 2000).status_code == 413
    unannounced = iter([b'--b\r\nContent-Disposition: form-data; name="x"\r\n\r\n', b"#" * 3000])
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert (
        student.http.post(
            f"{student.base_path}a/best/attempts", content=unannounced, headers=headers
        ).status_code
        == 413
    )
    monkeypatch.setattr(uploads, "MAX_UPLOADS_PER_MINUTE", 2)
    assert [student.upload("best", code).status_code for code in (RIGHT, HALF, WRONG)] == [303, 303, 429]
    monkeypatch.setattr(uploads, "MAX_STORED_BYTES", 10)
    assert course.launch_student("s2", "best").upload("best", RIGHT).status_code == 413


def test_a_held_result_costs_no_attempt_and_sends_no_grade(course):
    student, staff = course.launch_student("s1", "tracked"), course.staff
    attempt = student.submit_and_wait("tracked", HALF)
    assert "Used no attempt" in student.get_text(attempt)
    assert "0 of 1 attempt used" in student.get_text("a/tracked")
    assert "Held: 1 attempt" in staff.get_text("a/tracked/class")
    assert [staff.get_grades("tracked")["s1"][column] for column in ("status", "score")] == ["held", ""]
    assert "No grade has been sent" in staff.get_text(staff.get_review_path("tracked", "s1"))
    staff.submit_form(f"people/{staff.get_member_id('Sample s1')}/track", {"track": "Advanced"})
    course.wait_for_scores("s1", "tracked", [2])


def test_roster_sets_tracks_before_and_after_first_launch(course):
    course.launch_student("s1", "tracked").submit_and_wait("tracked", HALF)
    roster = "Id;Email;Track\n1;S1@example.org;core\n2;s2@example.org;advanced\ns3;other@example.org;core\n"
    assert "is not granted): 2, s3." in course.staff.import_roster(roster)
    for user in ("s2", "s3"):
        course.launch_student(user, "tracked").submit_and_wait("tracked", HALF)
    course.wait_for_scores("s1", "tracked", [4])
    course.wait_for_scores("s2", "tracked", [2])
    assert course.staff.get_grades("tracked")["s3"]["status"] == "held"  # That id is someone else's.


def test_roster_without_tracks_preserves_existing_tracks(course):
    for roster in (b"Email,Track\ns1@example.org,advanced\n", b"Email\ns2@example.org\n"):
        course.staff.submit_form("people/roster", files={"roster": ("class.csv", roster)})
    course.launch_student("s1", "tracked").submit_and_wait("tracked", HALF)
    assert course.staff.get_grades("tracked")["s1"]["score"] == "2"


def test_a_roster_grants_extensions_for_the_assignment_that_staff_choose(course):
    student, staff = course.launch_student("s1", "best"), course.staff
    student.submit_and_wait("best", RIGHT)
    files = {"roster": ("class.csv", b"Email,Extension\ns1@example.org,2999-07-01\ns2@example.org,2 days\n")}
    assert "were not taken" in get_page_text(staff.submit_form("people/roster", files=files))
    course.wait_for_scores("s1", "best", [5])
    assert '<option value="best">' in staff.get("people").text
    page_text = staff.import_roster(files["roster"][1], "best")
    assert "Other changes: 1 made" in page_text
    assert "is not granted): s2@example.org." in page_text
    course.wait_for_scores("s1", "best", [5, 10])
    assert "Due Tue 01 Jan 2999" in course.launch_student("s1", "timed").get_text("a/timed")


def test_lms_user_id_is_not_matched_as_student_number(course, make_client):
    course.staff.submit_form("people/roster", files={"roster": ("class.csv", b"Id,Track\n42,advanced\n")})
    course.launch_student("42", "best").submit_and_wait("best", RIGHT)
    course.wait_for_scores("42", "best", [5])
    assert "fit nobody here so far: 1" in course.staff.get_text("a/best/class")
    claims = course.platform.build_claims("7", "best") | {LTI + "lis": {"person_sourcedid": "42"}}
    make_client().launch(course.platform, claims).submit_and_wait("best", RIGHT)
    course.wait_for_scores("7", "best", [10])
    assert "fit nobody" not in course.staff.get_text("a/best/class")
    people = course.staff.get_text("people")
    assert "Sample 42 42@example.org not set Sample 7 42 7@example.org advanced" in people


def test_handout_is_cached_and_build_error_is_staff_only(site, course, monkeypatch):
    student = course.launch_student("s1", "plain")
    wait_until(lambda: student.get("a/plain/handout.zip").content == b"handout of plain")

    def failing_build(assignment):
        raise OSError("the reference fails on 7351")

    monkeypatch.setattr(handouts, "build_handout", failing_build)
    readme = site.catalog.root / "assignments/plain/README.md"
    readme.write_text(f"{readme.read_text()}\nEdited for {course.platform.client_id}.\n")
    wait_until(lambda: student.get("a/plain/handout.zip").status_code == 503)
    assert "7351" not in student.get("a/plain/handout.zip").text
    assert "fails on 7351" in course.staff.get_text("a/plain/class")
    assert course.platform.client_id in student.get_text("a/plain")
    monkeypatch.undo()
    monkeypatch.setattr(handouts, "RETRY_SECONDS", 0)
    wait_until(lambda: student.get("a/plain/handout.zip").content == b"handout of plain")
