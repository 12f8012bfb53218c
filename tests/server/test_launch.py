import re
import time

import jwt

from grader.server.lti import launch
from tests.server.clients import get_input_value, get_page_text
from tests.server.markers import canvas_only
from tests.server.mock_platform import INSTRUCTOR, LEARNER, LTI, ROLES


def test_student_launch_redirects_to_task(course):
    student = course.launch_student("s1", "plain")
    assert "Write double and square" in get_page_text(student.landing_page)
    assert "<math" in student.landing_page.text
    assert (
        f"frame-ancestors {course.platform.url};" in student.landing_page.headers["content-security-policy"]
    )


def test_faulty_launches_are_refused(course, make_client):
    platform, past = course.platform, int(time.time()) - 600
    faults = {
        "expired": {"iat": past, "exp": past + 60},
        "not yet valid": {"iat": past + 1200},
        '"exp"': {"exp": None},
        "Audience": {"aud": "another-tool"},
        "another tool": {"aud": [platform.client_id, "other"], "azp": "other"},
        "issued to another": {"aud": [platform.client_id, "other"]},
        "issuer": {"iss": platform.url + "/other"},
        "another login": {"nonce": "made-up"},
        "deployment": {LTI + "deployment_id": "other"},
        "1.3.0": {LTI + "version": "1.1"},
        "resource link": {LTI + "resource_link": None},
        "neither": {LTI + "message_type": "LtiStartProctoring"},
        "sub": {"sub": None},
        "target_link_uri": {LTI + "target_link_uri": None},
    }
    for reason, change in faults.items():
        response = make_client().try_launch(platform, platform.build_claims("s1", "plain") | change)
        assert (response.status_code, reason in get_page_text(response)) == (401, True), get_page_text(
            response
        )
        assert "numgrade_session" not in response.cookies


def test_a_wrongly_signed_or_unsigned_launch_is_refused(course, make_client):
    platform, student = course.platform, make_client()
    response = student.try_launch(platform, platform.build_claims("s1", "plain"), key_name="other-key")
    assert (response.status_code, "Signature" in get_page_text(response)) == (401, True)
    form = student.begin_launch(platform, platform.build_claims("s1", "plain"))
    claims = jwt.decode(form["id_token"], options={"verify_signature": False})
    for token in (jwt.encode(claims, None, "none", {"kid": "platform"}), "rubbish", ""):
        assert student.http.post("/lti/launch", data=form | {"id_token": token}).status_code == 401
    assert student.http.post("/lti/launch", data=form).status_code == 303


def test_a_replayed_launch_is_refused(course, make_client):
    student = make_client()
    form = student.begin_launch(course.platform, course.platform.build_claims("s1", "plain"))
    cookies = {"Cookie": "; ".join(f"{name}={value}" for name, value in student.http.cookies.items())}
    assert student.http.post("/lti/launch", data=form).status_code == 303
    again = make_client().http.post("/lti/launch", data=form, headers=cookies)
    assert (again.status_code, "has been used" in get_page_text(again)) == (401, True)


def test_launch_is_bound_to_the_login_browser(course, make_client):
    first, second = make_client(), make_client()
    form = first.begin_launch(course.platform, course.platform.build_claims("s1", "plain"))
    (proof,) = first.http.cookies.values()
    assert second.http.post("/lti/launch", data=form).status_code == 401
    for origin, submitted_proof in [(course.platform.url, proof), (first.url, "guess")]:
        response = second.http.post(
            "/lti/launch", data=form | {"proof": submitted_proof}, headers={"Origin": origin}
        )
        assert response.status_code == 401
    assert first.http.post("/lti/launch", data=form | {"state": form["state"][:-4]}).status_code == 400
    assert first.http.post("/lti/launch", data=form).status_code == 303


def test_an_unknown_platform_cannot_log_in(platform, make_client):
    response = make_client().http.get("/lti/login", params=platform.build_login_parameters({}))
    assert (response.status_code, "not registered" in get_page_text(response)) == (400, True)


def test_only_roles_in_the_course_count(course, make_client):
    def get_class_page_status(*roles):
        person = make_client().launch(
            course.platform, course.platform.build_claims("someone", "plain", roles)
        )
        return person.get("a/plain/class").status_code

    assistant = f"{ROLES}membership/Instructor#TeachingAssistant"
    assert get_class_page_status(INSTRUCTOR, assistant) == 200
    assert get_class_page_status(LEARNER, f"{ROLES}institution/person#Instructor") == 403
    assert get_class_page_status(LEARNER, assistant) == 403
    administrator = course.platform.build_claims("someone", "plain", [f"{ROLES}system/person#Administrator"])
    assert make_client().try_launch(course.platform, administrator).status_code == 403


def test_a_course_needs_the_owners_admission(course, owner, make_client):
    other_course_claims = course.platform.build_claims("someone", "plain", [INSTRUCTOR], course="sandbox")
    assert "not admitted" in get_page_text(make_client().try_launch(course.platform, other_course_claims))
    assert "first opened by Sample someone" in owner.get_text("lms")
    owner.submit_form(course.admission_url, {"admitted": "no"})
    assert course.staff.get("a/plain/class").status_code == 401


def test_a_platform_may_change_its_key(course, monkeypatch):
    monkeypatch.setattr(launch, "JWKS_MIN_REFETCH_SECONDS", 0)
    course.launch_student("s1", "plain")
    assert course.platform.requests.count("/jwks") == 1
    course.platform.key_name = "other-key"
    assert course.launch_student("s1", "plain").landing_page.status_code == 200


def test_a_launch_needs_no_name_and_keeps_one_as_text(course, make_client):
    for name in (None, "<script>alert(1)</script>\0"):
        claims = course.platform.build_claims("s1", "plain") | {"name": name, "email": None}
        assert "<script>alert" not in make_client().launch(course.platform, claims).landing_page.text
    assert "<script>alert(1)</script>" in course.staff.get_text("people")


@canvas_only
def test_deep_linking_gives_a_link_that_launches(course, make_client):
    platform = course.platform
    staff = make_client().launch(
        platform, platform.build_claims("instructor", None, [INSTRUCTOR], deep_linking=True)
    )
    choice = re.search(r'href="([^"]*/pick/tracked[^"]*)"', staff.landing_page.text)[1]
    assert staff.http.post(
        f"{platform.url}/picked", data={"JWT": get_input_value(staff.get(choice), "JWT")}
    ).is_success
    (item,) = platform.picked
    assert (item["url"], item["lineItem"]["scoreMaximum"]) == (f"{staff.url}/lti/launch", 10)
    student = course.launch_student("s1", item["custom"]["assignment"])
    assert "Sample tracked" in get_page_text(student.landing_page)
    assert student.get(choice).status_code == 403
    assert (
        make_client().try_launch(platform, platform.build_claims("s1", None, deep_linking=True)).status_code
        == 403
    )


def test_staff_bind_an_assignment_to_an_unbound_link(course, make_client):
    platform = course.platform
    assert "yet to choose" in get_page_text(
        make_client().try_launch(platform, platform.build_claims("s1", None))
    )
    staff = make_client().launch(platform, platform.build_claims("instructor", None, [INSTRUCTOR]))
    staff.submit_form("bind/best", {"picker_token": get_input_value(staff.landing_page, "picker_token")})
    assert "Sample best" in get_page_text(course.launch_student("s1", None).landing_page)
