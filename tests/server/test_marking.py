from tests.server.clients import build_mark_form, get_input_value, get_page_text, wait_until
from tests.server.sample_course import ESSAY, HALF, RIGHT


def test_score_is_sent_once_manual_grading_is_complete(course):
    staff, students = course.staff, [course.launch_student(user, "essay") for user in ("s1", "s2")]
    attempt, _ = (student.submit_and_wait("essay", RIGHT + ESSAY) for student in students)
    review = staff.get_review_path("essay", "s1")
    assert "Because <b>twice</b> is two times" in staff.get_text(review)
    assert "No grade has been sent" in staff.get_text(review)
    assert [staff.get_grades("essay")["s1"][column] for column in ("status", "score")] == ["awaiting", ""]
    next_page = staff.submit_form(
        f"{review}/marks", build_mark_form("why", "3,5", comment="Say more.") | {"then": "next"}
    )
    assert "This is the next to mark. Sample s2" in get_page_text(next_page)
    course.wait_for_scores("s1", "essay", [13.5])
    assert "Say more." in students[0].get_text(attempt)
    assert course.platform.get_scores("s2", "essay") == []


def test_an_override_needs_a_reason_survives_a_regrade_and_stays_with_its_files(course):
    student, staff = course.launch_student("s1", "plain"), course.staff
    attempt, review = student.submit_and_wait("plain", HALF), staff.get_review_path("plain", "s1")
    faults = {("5",): "needs a reason", ("7", "r"): "0 to 6", ("nan", "r"): "number", ("", "r"): "no score"}
    for faulty, reason in faults.items():
        assert reason in get_page_text(staff.post(f"{review}/marks", build_mark_form("square", *faulty)))
    staff.submit_form(f"{review}/marks", build_mark_form("square", "5", "A slip of the pen"))
    staff.regrade("a/plain")
    assert staff.get_grades("plain")["s1"]["score"] == "9"
    assert "A slip of the pen" in student.get_text(attempt)
    assert "A slip of the pen" not in student.get_text(student.submit_and_wait("plain", HALF + "# again\n"))
    assert "do not apply to attempt 2: square: 5" in staff.get_text(review)
    assert "without the override that staff gave: 1 student" in staff.get_text("a/plain/class")
    assert staff.get_grades("plain")["s1"]["score"] == "4"
    staff.submit_form(f"{review}/marks", build_mark_form("square", ""))
    assert "A slip of the pen" not in student.get_text(attempt)


def test_concurrent_manual_edits_do_not_overwrite_each_other(course):
    staff = course.staff
    course.launch_student("s1", "plain").submit_and_wait("plain", HALF)
    review = staff.get_review_path("plain", "s1")
    blank = build_mark_form("double", "") | build_mark_form("square", "")
    blank |= {
        f"checksum:{key}": get_input_value(staff.get(review), f"checksum:{key}")
        for key in ("double", "square")
    }
    staff.submit_form(f"{review}/marks", blank | build_mark_form("double", "1", "Copied"))
    staff.submit_form(f"{review}/marks", blank | build_mark_form("square", "2", "Nearly"))
    assert staff.post(f"{review}/marks", blank | build_mark_form("square", "3", "Close")).status_code == 409
    assert staff.get_grades("plain")["s1"]["score"] == "3"


def test_a_fault_in_grading_holds_the_result_until_staff_give_a_total(course, monkeypatch):
    def raise_disk_error(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("grader.grading.pool.Grader.grade", raise_disk_error)
    student = course.launch_student("s1", "plain")
    assert "No space" not in student.get_text(student.submit_and_wait("plain", RIGHT))
    review = course.staff.get_review_path("plain", "s1")
    assert "No space left on device" in course.staff.get_text(review)
    course.staff.submit_form(f"{review}/marks", build_mark_form("", "8", "Read by staff"))
    course.wait_for_scores("s1", "plain", [8])


def test_an_extension_lifts_the_late_penalty(course):
    student, staff = course.launch_student("s1", "best"), course.staff
    student.submit_and_wait("best", RIGHT)
    course.wait_for_scores("s1", "best", [5])
    extension = staff.get_review_path("best", "s1") + "/extension"
    for text, reason in [
        ("01/02/2999", "more than one date"),
        ("2019-01-01", "not after"),
        ("soon", "not a date"),
    ]:
        assert reason in get_page_text(staff.post(extension, {"until": text}))
    staff.submit_form(extension, {"until": "2999-07-01"})
    course.wait_for_scores("s1", "best", [5, 10])
    assert "Due Mon 01 Jul 2999, 23:59 CEST" in student.get_text("a/best")
    assert "Late work loses 10% for each day begun, up to 50%." in student.get_text("a/best")


def test_valid_rubric_edit_is_reloaded_and_invalid_edit_is_ignored(site, course):
    student, staff = course.launch_student("s1", "essay"), course.staff
    student.submit_and_wait("essay", HALF)
    rubric = site.catalog.root / "assignments/essay/rubric.yaml"
    original = rubric.read_text()
    try:
        rubric.write_text(original.replace("points: 4", "pionts: 4"))
        wait_until(lambda: "pionts" in staff.get_text("a/essay/class"))
        assert "pionts" not in student.get_text("a/essay") + student.get_text()
        rubric.write_text(original.replace("points: 4", "points: 40").replace("  why:", "# why:"))
        wait_until(lambda: "changed since 1 result" in staff.get_text("a/essay/class"))
        staff.regrade(staff.get_review_path("essay", "s1"))
        course.wait_for_scores("s1", "essay", [40])
        assert "changed since" not in staff.get_text("a/essay/class")
    finally:
        rubric.write_text(original)
        wait_until(lambda: "why" in site.catalog.get("essay").assignment.rubric.questions)


def test_class_page_reflects_new_results(course):
    staff, student = course.staff, course.launch_student("s1", "plain")
    course.launch_student("=s2", "plain")
    before = staff.get("a/plain/class/state").text
    student.submit_and_wait("plain", HALF)
    assert staff.get("a/plain/class/state").text != before
    page = staff.get("a/plain/class?similar=1")
    assert staff.get_review_path("plain", "s1") in page.text
    assert "Nothing handed in yet: 1 student Sample =s2" in get_page_text(page)
    assert staff.get_grades("plain")["'=s2"]["status"] == "missing"
