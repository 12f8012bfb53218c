import re
from datetime import timedelta

from grader.server import sessions
from grader.server.app import ROUTE_MODULES
from tests.server.clients import LmsCourse, get_input_value, get_page_text
from tests.server.sample_course import RIGHT

STUDENT_ROUTES = {"show_overview", "show_task", "download_handout", "get_handout_state", "submit_attempt"}
STUDENT_ROUTES |= {"sign_out", "show_attempt", "get_attempt_state", "download_attempt_files"}
STUDENT_ROUTES |= {"show_grade", "show_leaderboard", "create_request", "show_handout"}


def list_authenticated_routes(member_id, attempt="1"):
    """Yield every route behind a session, so that a new one cannot be forgotten here."""
    values = {"assignment": "plain", "member_id": member_id, "attempt_id": attempt}
    values |= {"platform_id": 1, "course_id": 1, "question_id": "why"}
    values |= dict.fromkeys(("regrade_id", "request_id", "comment_id", "roster_id"), 1)
    for module in ROUTE_MODULES:
        for route in module.router.routes:
            if route.path.startswith("/c/{classroom}/"):
                path = route.path.removeprefix("/c/{classroom}/").format(**values)
                yield route.name, min(route.methods), path


def test_routes_reject_anonymous_and_unauthorized_requests(course, make_client):
    student, anonymous_client = course.launch_student("s1", "plain"), make_client()
    routes = list(list_authenticated_routes(course.staff.get_member_id("Sample s1")))
    assert len(routes) > 30
    for name, method, path in routes:
        assert anonymous_client.http.request(method, student.base_path + path).status_code == 401, path
        if name not in STUDENT_ROUTES:
            response = student.http.request(
                method, student.base_path + path, data={"csrf": student.csrf_token}
            )
            assert response.status_code == 403, path
        if path.startswith("lms"):
            assert course.staff.post(path).status_code == 403


def test_every_action_requires_csrf_token(owner):
    for _, method, path in list_authenticated_routes(1):
        if method == "POST":
            response = owner.post(path, {"csrf": "from another site"})
            assert (response.status_code, "earlier session" in get_page_text(response)) == (403, True), path


def test_a_student_sees_only_their_own_work_and_what_the_lms_opened(course):
    attempt, other = (
        course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT),
        course.launch_student("s2", "plain"),
    )
    for path in (attempt, f"{attempt}/state", f"{attempt}/files.zip"):
        assert (other.get(path).status_code, course.staff.get(path).status_code) == (404, 200)
    for path in ("a/exam", "a/exam/handout.zip", "a/none", "attempts/99999999999", "attempts/x"):
        assert other.get(path).status_code == 404
    assert other.upload("exam", RIGHT).status_code == 404
    assert "Sample exam" not in other.get_text()


def test_staff_see_only_their_own_course(owner, course):
    attempt = course.launch_student("s1", "plain").submit_and_wait("plain", RIGHT)
    other_course_staff = LmsCourse(owner, course.platform, "course-2").staff
    member = course.staff.get_member_id("Sample s1")
    for _, method, path in list_authenticated_routes(f"0{member}", f"0{attempt.split('/')[-1]}"):
        if re.search(r"/0\d", path):
            response = other_course_staff.http.request(
                method, other_course_staff.base_path + path, data={"csrf": other_course_staff.csrf_token}
            )
            assert response.status_code == 404, path
    cookie = {"Cookie": f"numgrade_session={other_course_staff.http.cookies['numgrade_session']}"}
    assert (
        other_course_staff.http.get(course.staff.base_path + "a/plain/class", headers=cookie).status_code
        == 401
    )
    assert other_course_staff.get_grades("plain") == {}
    assert "no graded attempt" in get_page_text(other_course_staff.post("a/plain/regrade"))
    preview = course.staff.preview_regrade("a/plain").removeprefix(course.staff.base_path)
    assert (
        other_course_staff.get(preview).status_code
        == other_course_staff.post(f"{preview}/apply").status_code
        == 404
    )


def test_private_links_from_a_roster(owner, make_client):
    roster = "Class list\n\nStudent ID;Name\n007;Sample Student 7\n008;Sample Stüdent 8\n".encode("cp1252")
    assert "2 are new" in get_page_text(
        owner.submit_form("people/roster", files={"roster": ("class.csv", roster)})
    )
    links = owner.get_csv_rows("people/links.csv")
    assert links["008"]["name"] == "Sample Stüdent 8"
    student = make_client().sign_in(links["007"]["link"])
    assert student.get("a/plain").status_code == 404
    owner.submit_form("a/plain/open", {"open": "yes"})
    assert "10 / 10" in student.get_text(student.submit_and_wait("plain", RIGHT))
    assert owner.get_grades("plain")["007"]["score"] == "10"

    later_roster = b"ID,Name\n7,Sample Student 7\n"  # A spreadsheet has dropped the zeros.
    assert "0 are new" in get_page_text(
        owner.submit_form("people/roster", files={"roster": ("class.csv", later_roster)})
    )
    assert owner.get_csv_rows("people/links.csv") == links
    invalid_roster = b"ID,Track\n9,core\n10,advnced\n"
    assert "Did you mean 'advanced'" in get_page_text(
        owner.post("people/roster", files={"roster": ("c.csv", invalid_roster)})
    )
    assert owner.get_csv_rows("people/links.csv") == links

    new_link = get_input_value(
        owner.submit_form(f"people/{owner.get_member_id('Sample Student 7')}/link"), "link"
    )
    assert (student.get().status_code, student.http.get(links["007"]["link"]).status_code) == (401, 401)
    assert "10 / 10" in make_client().sign_in(new_link).get_text()
    assert make_client().http.get(re.sub(r"link/\d+", "link/1", new_link)).status_code == 401


def test_a_later_roster_may_name_students_by_email(owner, make_client):
    def upload_roster(roster):
        return owner.import_roster(roster, "best")

    upload_roster("ID,Name,Email\n21,Sample Student 21,21@example.org\n22,Sample Student 22,22@example.org\n")
    page_text = upload_roster("Email,Extension,Why\n21@example.org,2999-07-01,Ill\n")
    assert "0 are new" in page_text and "not read: 'Why' in class.csv" in page_text
    assert "0 are new" in upload_roster("Username,Name,Email\nsample22,Sample Student 22,22@example.org\n")
    assert "1 are new" in upload_roster("ID,Name,Email\n23,Sample Student 23,22@example.org\n")
    owner.submit_form("a/best/open", {"open": "yes"})
    assert "Jul 2999" in make_client().sign_in(owner.get_csv_rows("people/links.csv")["21"]["link"]).get_text(
        "a/best"
    )


def test_an_assistant_cannot_become_the_owner(owner, make_client):
    added = owner.submit_form("people/add", {"key": "assistant", "name": "Sample Assistant", "role": "staff"})
    assistant, owners_page = (
        make_client().sign_in(get_input_value(added, "link")),
        f"people/{owner.get_member_id('Instructor')}",
    )
    assert assistant.get("a/plain/class").status_code == 200
    assert "/link/" not in assistant.get(owners_page).text
    assert assistant.post(f"{owners_page}/link").status_code == 403
    assert assistant.get("lms").status_code == 403


def test_sessions_expire(site, owner, make_client, monkeypatch):
    owner.submit_form("sign-out")
    assert owner.get().status_code == 401
    monkeypatch.setattr(sessions, "SESSION_LIFETIME", timedelta(0))
    assert make_client().sign_in(site.get_owner_link()).landing_page.status_code == 401


def test_pages_carry_security_headers(site, make_client):
    entry = make_client().http.get(site.get_owner_link())
    assert re.search(r"HttpOnly.*SameSite=lax", entry.headers["set-cookie"])
    headers = make_client().sign_in(site.get_owner_link()).landing_page.headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["cache-control"], headers["x-content-type-options"]) == ("no-store", "nosniff")
    assert make_client().get("/docs").status_code == 404
